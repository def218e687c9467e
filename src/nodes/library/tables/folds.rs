//! The `sum`, `min` and `max` of one value of a row's children. As in SQL, they pass over `None`.
//!
//! In a batch, the children of a whole chunk of rows are computed together, so that short families still fill the lanes.

use std::cmp::Ordering;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::nodes::children::{Brood, Broods, Children};
use crate::nodes::{Arguments, Bill, Body, Call, Carries, FAILED, FOLD_PREFIX, NONE, Need, Node, Results, WireColumn};
use crate::runtime::Locked;
use crate::value::{PortType, ValueRef};

/// To start a batch of children, however few they are.
const WORK_A_PARENT: u16 = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Reduction {
    Sum,
    /// Keeps a value that compares so with the one that it has.
    Extreme(Ordering),
}

struct Fold {
    children: Arc<dyn Children>,
    port: PortType,
    reduction: Reduction,
    /// It fails past this magnitude, if it is of `u64`s or a sum of `i64`s.
    most: u64,
}

/// What a kernel keeps for one fold.
#[derive(Default)]
struct Folding {
    /// It is never locked, since a kernel has it to itself.
    broods: Locked<Option<Box<dyn Broods>>>,
    counts: Vec<u64>,
    /// For each parent, a sum of integers or the word of any other result.
    totals: Vec<Option<i128>>,
    text: String,
}

impl Fold {
    /// Leaves each parent's result in `totals`. Text is folded for one parent at a time.
    fn run(&self, state: &mut Folding, parents: &[&[u64]]) -> Result<(), String> {
        let Folding { broods, counts, totals, text } = state;
        totals.clear();
        totals.resize(counts.len(), matches!(self.reduction, Reduction::Sum).then_some(0));
        let broods = broods.get_mut().get_or_insert_with(|| self.children.start());
        broods.visit(counts, parents, &mut |brood| match (self.port, self.reduction) {
            (PortType::Str, Reduction::Extreme(wanted)) => keep_text(brood, wanted, &mut totals[0], text),
            (PortType::U64, Reduction::Sum) => combine(brood, totals, |sum, word| sum + i128::from(word)),
            (PortType::I64, Reduction::Sum) => combine(brood, totals, |sum, word| sum + i128::from(word as i64)),
            (_, Reduction::Sum) => {
                combine(brood, totals, |sum, word| (f64::from_bits(sum as u64) + f64::from_bits(word)).to_bits().into())
            }
            (port, Reduction::Extreme(wanted)) => {
                combine(
                    brood,
                    totals,
                    |kept, word| {
                        if compare(port, word, kept as u64) == wanted { word.into() } else { kept }
                    },
                )
            }
        })
    }

    /// The word of a result, unless it is a sum that is too large.
    fn word(&self, total: i128) -> Option<u64> {
        let most = match (self.reduction, self.port) {
            (Reduction::Sum, PortType::I64) => self.most.min(i64::MAX as u64),
            (_, PortType::U64) => self.most,
            _ => u64::MAX,
        };
        (total.unsigned_abs() <= most.into()).then_some(total as u64)
    }

    fn of_row(&self, state: &mut Folding, wires: Arguments, results: &mut Results) -> Result<(), String> {
        let words: SmallVec<[u64; 8]> = wires.iter().filter_map(ValueRef::as_u64).collect();
        words[..1].clone_into(&mut state.counts);
        self.run(state, &words[1..].chunks(1).collect::<SmallVec<[_; 8]>>())?;
        match (state.totals[0], self.port) {
            (None, _) => {}
            (Some(_), PortType::Str) => results.set(0, ValueRef::Str(&state.text)),
            (Some(total), port) => results.set(0, port.value_of(self.word(total).ok_or("the sum overflows")?)),
        }
        Ok(())
    }

    /// After a failure every row is marked, so that each runs again by itself and the first to fail says why.
    fn of_columns(&self, state: &mut Folding, wires: &[WireColumn], words: &mut [u64], gaps: &mut [u64]) {
        wires[0].words.clone_into(&mut state.counts);
        for wire in wires {
            for (count, &gap) in state.counts.iter_mut().zip(wire.gaps) {
                *count = if gap == 0 { *count } else { 0 };
            }
        }
        if self.run(state, &wires[1..].iter().map(|wire| wire.words).collect::<SmallVec<[_; 8]>>()).is_err() {
            words.fill(0);
            return gaps.fill(FAILED);
        }
        for ((word, gap), total) in words.iter_mut().zip(gaps).zip(&state.totals) {
            (*word, *gap) = match total.map(|total| self.word(total)) {
                Some(Some(word)) => (word, 0),
                Some(None) => (0, FAILED),
                None => (0, NONE),
            };
        }
    }
}

/// A parent with no total yet takes its first value.
#[inline]
fn combine(brood: Brood, totals: &mut [Option<i128>], combined: impl Fn(i128, u64) -> i128) {
    for ((&parent, &word), &is_present) in brood.parents.iter().zip(brood.words).zip(brood.is_present) {
        let total = &mut totals[parent as usize];
        if is_present {
            *total = Some(total.map_or(word.into(), |total| combined(total, word)));
        }
    }
}

/// NaN is the greatest float, as in SQL.
#[inline]
fn compare(port: PortType, a: u64, b: u64) -> Ordering {
    match port {
        PortType::U64 => a.cmp(&b),
        PortType::I64 => (a as i64).cmp(&(b as i64)),
        _ => {
            let (a, b) = (f64::from_bits(a), f64::from_bits(b));
            a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
        }
    }
}

fn keep_text(brood: Brood, wanted: Ordering, total: &mut Option<i128>, kept: &mut String) {
    for child in (0..brood.parents.len()).filter(|&child| brood.is_present[child]) {
        let text = (brood.text)(child);
        if total.replace(0).is_none() || text.cmp(kept) == wanted {
            text.clone_into(kept);
        }
    }
}

fn set_up(call: &Call, port: PortType) -> Result<Body, String> {
    let reduction = match call.str(1) {
        "sum" if port != PortType::Str => Reduction::Sum,
        "min" => Reduction::Extreme(Ordering::Less),
        "max" => Reduction::Extreme(Ordering::Greater),
        other => return Err(format!("expected `min`, `max` or, of numbers, `sum`; found {other:?}")),
    };
    let fits = |children: &Arc<dyn Children>| {
        (children.port(), 1 + children.parent_coordinates()) == (port, call.wires().len())
    };
    let children = call.children.get(call.u64(0) as usize).cloned().flatten().filter(fits);
    let children = children.ok_or_else(|| format!("expected a function that gives a {port} of each child"))?;
    let each = children.cost();
    call.keep(each.bytes);
    // No text is longer than the kernel that made it.
    let size = if port == PortType::Str { each.bytes } else { 0.0 };
    call.cost(move |sizes| Bill::new(sizes.of(0) * each.work, size));

    let fold = Arc::new(Fold { children, port, reduction, most: call.u64(2) });
    let of_rows = fold.clone();
    let mut body = Body::with_scratch(move |state: &mut Folding, wires, results| of_rows.of_row(state, wires, results))
        .setting_all();
    if !matches!(reduction, Reduction::Sum) {
        body = body.giving_none();
    }
    Ok(match port {
        PortType::Str => body,
        _ => body.by_stateful_columns(move |state: &mut Folding, wires, words, gaps| {
            fold.of_columns(state, wires, words, gaps)
        }),
    })
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    for port in [PortType::U64, PortType::I64, PortType::F64, PortType::Str] {
        let parameters = "count: u64, parent: u64..., #function: u64, #reduction: str, #most: u64";
        let doc = "The `sum`, `min` or `max` of what a function gives for each child of a row.";
        let node =
            Node::new(&format!("{FOLD_PREFIX}{port}({parameters}) -> {port}"), doc, move |call| set_up(call, port));
        let node = if port == PortType::U64 { node.giving(|facts| Carries::unsigned(0, facts.u64(2))) } else { node };
        nodes.push(node.working(WORK_A_PARENT).needs(Need::Allocation));
    }
}
