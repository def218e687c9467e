//! The rows of the innermost bodies of `for` statements, in the order in which they run.

use std::ops::Range;
use std::sync::Arc;

use super::results::Wanted;
use crate::engine::Column;
use crate::kernel::{Activation, ActivationBatch, AtMost, Program, Traversal};
use crate::plan::EvalError;
use crate::value::Value;

/// What is still to be done of a `for`, or of one of its activations.
enum Level {
    Traversal {
        traversal: Arc<Traversal>,
        left: Range<u64>,
        is_outermost: bool,
    },
    /// One whose body has `for` statements. Each cycle opens each of them.
    Outer {
        activation: Activation,
        cycles: Range<u64>,
        statements: usize,
    },
    Innermost(Activation, Range<u64>),
}

struct Walk {
    /// The last is done first.
    levels: Vec<Level>,
    most_cycles: u64,
}

struct Outputs {
    names: Vec<String>,
    /// For each outermost statement, unless one of its bodies has several.
    batches: Vec<Option<ActivationBatch>>,
    values: Vec<Vec<Value>>,
}

pub(super) struct Activations {
    walk: Walk,
    wanted: Outputs,
    /// No outputs, for rows that are passed over.
    nothing: Outputs,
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
    pub fn new(
        program: &Program,
        traversals: Vec<(Arc<Traversal>, Range<u64>)>,
        names: &[&str],
        most_cycles: u64,
    ) -> Self {
        let within = |(traversal, range): (Arc<Traversal>, Range<u64>)| {
            let left = range.start..range.end.min(traversal.len());
            Level::Traversal { traversal, left, is_outermost: true }
        };
        let outputs = |names: &[&str]| Outputs {
            names: names.iter().map(|&name| name.into()).collect(),
            batches: (0..program.bodies().count())
                .map(|number| program.batch_activations(number, names).ok())
                .collect(),
            values: vec![Vec::new(); names.len()],
        };
        let walk = Walk { levels: traversals.into_iter().rev().map(within).collect(), most_cycles };
        Self { walk, wanted: outputs(names), nothing: outputs(&[]) }
    }

    /// Computes only what tells how many rows there are.
    pub fn skip(&mut self, rows: u64) -> Result<(), EvalError> {
        self.walk.take(rows as usize, &mut self.nothing).map(drop)
    }

    /// Gives how many rows there were, up to `most`, and the values of each output. Those after the last row are stale.
    pub fn take(&mut self, most: usize) -> Result<(usize, &[Vec<Value>]), EvalError> {
        for column in &mut self.wanted.values {
            column.resize(most, Value::None);
        }
        Ok((self.walk.take(most, &mut self.wanted)?, &self.wanted.values))
    }
}

fn columns_from(values: &mut [Vec<Value>], row: usize) -> Vec<Column<'_>> {
    values.iter_mut().map(|column| Column::from(&mut column[row..])).collect()
}

impl Walk {
    fn take(&mut self, most: usize, outputs: &mut Outputs) -> Result<usize, EvalError> {
        let (names, mut rows) = (Vec::from_iter(outputs.names.iter().map(String::as_str)), 0);
        while rows < most
            && let Some(level) = self.levels.last_mut()
        {
            let room = (most - rows) as u64;
            match level {
                Level::Innermost(activation, cycles) if !cycles.is_empty() => {
                    let count = room.min(cycles.end - cycles.start);
                    let columns = &mut columns_from(&mut outputs.values, rows);
                    activation.kernel().select(&names)?.fill(cycles.start, count as usize, columns)?;
                    cycles.start += count;
                    rows += count as usize;
                }
                Level::Traversal { traversal, left, is_outermost } if !left.is_empty() => {
                    let batch = outputs.batches.get_mut(traversal.statement()).filter(|_| *is_outermost);
                    if let Some(Some(batch)) = batch {
                        let mut most = AtMost::rows(room);
                        most.cycles = self.most_cycles;
                        let done =
                            batch.fill(traversal, left.clone(), most, &mut columns_from(&mut outputs.values, rows))?;
                        left.start += done.activations;
                        rows += done.rows as usize;
                        if done.activations > 0 {
                            continue;
                        }
                    }
                    let inner = Level::of(traversal.activation(left.start)?, self.most_cycles);
                    left.start += 1;
                    self.levels.push(inner);
                }
                Level::Outer { activation, cycles, statements } if !cycles.is_empty() => {
                    let (kernel, count) = (activation.cycle(cycles.start), *statements);
                    cycles.start += 1;
                    let opened: Result<Vec<_>, _> = (0..count).map(|number| kernel.traverse(number)).collect();
                    for traversal in opened?.into_iter().rev() {
                        let left = 0..traversal.len();
                        self.levels.push(Level::Traversal { traversal: traversal.into(), left, is_outermost: false });
                    }
                }
                _ => _ = self.levels.pop(),
            }
        }
        Ok(rows)
    }
}

impl Level {
    fn of(mut activation: Activation, most_cycles: u64) -> Self {
        let cycles = 0..activation.cycle_count().min(most_cycles);
        match activation.kernel().program().bodies().count() {
            0 => Self::Innermost(activation, cycles),
            statements => Self::Outer { activation, cycles, statements },
        }
    }
}
