//! The rows of the innermost bodies of `for` statements, in the order in which they run.

use std::ops::Range;
use std::sync::Arc;

use super::results::Wanted;
use crate::engine::Column;
use crate::kernel::{Activation, Program, Traversal};
use crate::plan::EvalError;
use crate::value::Value;

/// What is still to be done of a `for`, or of one of its activations.
enum Level {
    Traversal(Arc<Traversal>, Range<u64>),
    /// One whose body has `for` statements. Each cycle opens each of them.
    Outer {
        activation: Activation,
        cycles: Range<u64>,
        statement: usize,
    },
    Innermost(Activation, Range<u64>),
}

pub(super) struct Activations {
    /// The last is done first.
    levels: Vec<Level>,
    names: Vec<String>,
    most_cycles: u64,
    /// For each output, the values of the last rows.
    pub values: Vec<Vec<Value>>,
}

/// The columns that these outputs are, which must be the same in each innermost body of `program`.
pub(super) fn columns_of(program: &Program, names: &[&str]) -> Result<Vec<Wanted>, EvalError> {
    let (mut waiting, mut innermost) = (Vec::from_iter(program.bodies()), Vec::new());
    while let Some(body) = waiting.pop() {
        let before = waiting.len();
        waiting.extend(body.bodies());
        if waiting.len() == before {
            innermost.push(body);
        }
    }
    let column = |&name: &&str| {
        let mut types = innermost.iter().map(|body| Some((body.output_type(name)?, body.output_logical_type(name))));
        match types.next().flatten() {
            Some(first) if types.all(|other| other == Some(first)) => Ok(Wanted::new(name, first.0, first.1)),
            _ => Err(EvalError::refused(format_args!("`{name}` is no output of one type in every innermost `for`"))),
        }
    };
    names.iter().map(column).collect()
}

impl Activations {
    pub fn new(traversals: Vec<(Arc<Traversal>, Range<u64>)>, names: &[&str], most_cycles: u64) -> Self {
        let within = |(traversal, range): (Arc<Traversal>, Range<u64>)| {
            let range = range.start..range.end.min(traversal.len());
            Level::Traversal(traversal, range)
        };
        Self {
            levels: traversals.into_iter().rev().map(within).collect(),
            names: names.iter().map(|&name| name.into()).collect(),
            most_cycles,
            values: vec![Vec::new(); names.len()],
        }
    }

    /// Takes up to `most` rows off the activation that has the next, and gives their cycles.
    fn next_cycles(&mut self, most: u64) -> Result<Option<(&mut Activation, Range<u64>)>, EvalError> {
        while let Some(level) = self.levels.last_mut() {
            let inner = match level {
                Level::Innermost(_, cycles) if !cycles.is_empty() => break,
                Level::Traversal(traversal, left) if !left.is_empty() => {
                    left.start += 1;
                    Level::of(traversal.activation(left.start - 1)?, self.most_cycles)
                }
                Level::Outer { activation, cycles, statement } if !cycles.is_empty() => {
                    let traversal = activation.cycle(cycles.start).traverse(*statement)?;
                    *statement = (*statement + 1) % statements_of(activation);
                    cycles.start += u64::from(*statement == 0);
                    let all = 0..traversal.len();
                    Level::Traversal(traversal.into(), all)
                }
                _ => {
                    self.levels.pop();
                    continue;
                }
            };
            self.levels.push(inner);
        }
        let Some(Level::Innermost(activation, left)) = self.levels.last_mut() else { return Ok(None) };
        let taken = left.start..left.start + most.min(left.end - left.start);
        left.start = taken.end;
        Ok(Some((activation, taken)))
    }

    /// It starts the activations, since only that tells how many rows they have.
    pub fn skip(&mut self, mut rows: u64) -> Result<(), EvalError> {
        while rows > 0
            && let Some((_, cycles)) = self.next_cycles(rows)?
        {
            rows -= cycles.end - cycles.start;
        }
        Ok(())
    }

    /// Puts up to `most` rows into `values`, and says how many there were.
    pub fn gather(&mut self, most: usize) -> Result<usize, EvalError> {
        let (mut values, owned_names) = (std::mem::take(&mut self.values), self.names.clone());
        let (names, mut rows) = (Vec::from_iter(owned_names.iter().map(String::as_str)), 0);
        for column in &mut values {
            column.resize(most, Value::None);
        }
        while rows < most
            && let Some((activation, cycles)) = self.next_cycles((most - rows) as u64)?
        {
            let count = (cycles.end - cycles.start) as usize;
            let mut columns =
                Vec::from_iter(values.iter_mut().map(|column| Column::from(&mut column[rows..][..count])));
            activation.kernel().select(&names)?.fill(cycles.start, count, &mut columns)?;
            rows += count;
        }
        self.values = values;
        Ok(rows)
    }
}

fn statements_of(activation: &mut Activation) -> usize {
    activation.kernel().program().bodies().count()
}

impl Level {
    fn of(mut activation: Activation, most_cycles: u64) -> Self {
        let cycles = 0..activation.cycle_count().min(most_cycles);
        match statements_of(&mut activation) {
            0 => Self::Innermost(activation, cycles),
            _ => Self::Outer { activation, cycles, statement: 0 },
        }
    }
}
