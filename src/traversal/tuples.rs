//! An opened comprehension: its tuples, each found from its number.

use std::sync::Arc;

use super::Outcome;
use crate::syntax::comprehension::Range;
use crate::value::{Value, ValueRef};

pub(crate) struct Tuples {
    len: u64,
    /// The number of elements.
    pub(super) width: usize,
    pub(super) layout: Layout,
}

pub(super) enum Layout {
    Range {
        first: u64,
        step: u64,
        is_signed: bool,
    },
    /// Whole tuples, one after another.
    Rows(Arc<[Value]>),
    Product(Vec<Tuples>),
    Zip(Vec<Tuples>),
    /// Each member, with the number of its first tuple.
    Union(Vec<(u64, Tuples)>),
    /// A union whose members each extend the tuple of `prefix` that `positions` names.
    Dependent {
        prefix: Box<Tuples>,
        positions: Vec<u64>,
        members: Vec<(u64, Tuples)>,
    },
    /// The first tuples of another sequence.
    Leading(Box<Tuples>),
    Reversed(Box<Tuples>),
    /// Some positions of another sequence.
    Picked(Box<Tuples>, Vec<u64>),
}

pub(super) const TOO_MANY_TUPLES: &str = "the comprehension has 2^64 tuples or more";

pub(super) fn range_length(Range { low, high, step }: Range) -> u128 {
    if high > low { high.abs_diff(low).div_ceil(step.max(1) as u128) } else { 0 }
}

/// The member that holds a tuple, its index, and the tuple's number within it.
fn locate(members: &[(u64, Tuples)], index: u64) -> (&Tuples, usize, u64) {
    let member = members.partition_point(|&(start, _)| start <= index) - 1;
    (&members[member].1, member, index - members[member].0)
}

impl Tuples {
    pub(super) fn new(len: u64, width: usize, layout: Layout) -> Self {
        Self { len, width, layout }
    }

    pub(super) fn of_values(values: impl Into<Arc<[Value]>>) -> Self {
        let values = values.into();
        Self::new(values.len() as u64, 1, Layout::Rows(values))
    }

    pub(super) fn of_range(range: Range, is_signed: bool) -> Outcome<Self> {
        let len = range_length(range).try_into().map_err(|_| TOO_MANY_TUPLES)?;
        Ok(Self::new(len, 1, Layout::Range { first: range.low as u64, step: range.step.max(1) as u64, is_signed }))
    }

    pub(super) fn product(mut clauses: Vec<Tuples>) -> Outcome<Self> {
        if clauses.len() == 1 {
            return Ok(clauses.remove(0));
        }
        let len = match clauses.iter().any(|clause| clause.len == 0) {
            true => 0,
            false => clauses.iter().try_fold(1u64, |len, clause| len.checked_mul(clause.len)).ok_or(TOO_MANY_TUPLES)?,
        };
        Ok(Self::new(len, clauses.iter().map(|clause| clause.width).sum(), Layout::Product(clauses)))
    }

    pub(super) fn picked(self, positions: Vec<u64>) -> Self {
        Self::new(positions.len() as u64, self.width, Layout::Picked(Box::new(self), positions))
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Gives each element of a tuple with its index, in no set order.
    pub fn get(&self, index: u64, each: &mut dyn FnMut(usize, ValueRef)) -> Result<(), String> {
        if index >= self.len {
            return Err(format!("expected an activation below {}, found {index}", self.len));
        }
        self.visit(index, 0, each);
        Ok(())
    }

    /// Copies a tuple into `row`.
    pub(super) fn copy(&self, index: u64, row: &mut [Value]) {
        self.visit(index, 0, &mut |element, value| row[element] = value.to_value());
    }

    /// `first` is the index of this part's first element in the whole tuple.
    pub(super) fn visit(&self, mut index: u64, first: usize, each: &mut dyn FnMut(usize, ValueRef)) {
        match &self.layout {
            Layout::Range { first: low, step, is_signed } => {
                let word = low.wrapping_add(index.wrapping_mul(*step));
                each(first, if *is_signed { ValueRef::I64(word as i64) } else { ValueRef::U64(word) })
            }
            Layout::Rows(values) => {
                let row = &values[index as usize * self.width..][..self.width];
                for (value, element) in row.iter().zip(first..) {
                    each(element, value.as_ref());
                }
            }
            Layout::Product(clauses) => {
                let mut element = first + self.width;
                for clause in clauses.iter().rev() {
                    element -= clause.width;
                    clause.visit(index % clause.len, element, each);
                    index /= clause.len;
                }
            }
            Layout::Zip(sources) => {
                for (source, element) in sources.iter().zip(first..) {
                    source.visit(index % source.len, element, each);
                }
            }
            Layout::Union(members) => {
                let (member, _, within) = locate(members, index);
                member.visit(within, first, each);
            }
            Layout::Dependent { prefix, positions, members } => {
                let (member, place, within) = locate(members, index);
                prefix.visit(positions[place], first, each);
                member.visit(within, first + prefix.width, each);
            }
            Layout::Leading(input) => input.visit(index, first, each),
            Layout::Reversed(input) => input.visit(input.len - 1 - index, first, each),
            Layout::Picked(input, positions) => input.visit(positions[index as usize], first, each),
        }
    }

    /// Gives values of the elements, among which are the largest and the greatest of each.
    pub fn extremes(&self, first: usize, each: &mut dyn FnMut(usize, ValueRef)) {
        match &self.layout {
            _ if self.len == 0 => {}
            Layout::Range { .. } => self.visit(self.len - 1, first, each),
            Layout::Rows(_) => {
                for index in 0..self.len {
                    self.visit(index, first, each);
                }
            }
            Layout::Product(parts) | Layout::Zip(parts) => {
                let mut element = first;
                for part in parts {
                    part.extremes(element, each);
                    element += part.width;
                }
            }
            Layout::Union(members) => {
                for (_, member) in members {
                    member.extremes(first, each);
                }
            }
            Layout::Dependent { prefix, members, .. } => {
                prefix.extremes(first, each);
                for (_, member) in members {
                    member.extremes(first + prefix.width, each);
                }
            }
            Layout::Leading(input) | Layout::Reversed(input) | Layout::Picked(input, _) => input.extremes(first, each),
        }
    }

    /// About how many layouts finding one tuple goes through. A search among members counts as two.
    pub fn depth(&self) -> usize {
        match &self.layout {
            Layout::Range { .. } | Layout::Rows(_) | Layout::Zip(_) => 1,
            Layout::Product(clauses) => clauses.iter().map(Self::depth).sum(),
            Layout::Union(members) => 2 + members.iter().map(|(_, member)| member.depth()).max().unwrap_or(0),
            Layout::Dependent { prefix, .. } => 3 + prefix.depth(),
            Layout::Leading(input) | Layout::Reversed(input) | Layout::Picked(input, _) => 1 + input.depth(),
        }
    }

    /// The work of finding one tuple.
    pub(super) fn visit_work(&self) -> f64 {
        super::prices::VISIT * (self.depth() + self.width) as f64
    }

    /// About how many values a clause keeps in memory.
    pub(super) fn footprint(&self) -> u64 {
        match &self.layout {
            Layout::Rows(values) => values.len() as u64,
            Layout::Zip(sources) => sources.iter().map(Tuples::footprint).sum(),
            _ => 1,
        }
    }
}
