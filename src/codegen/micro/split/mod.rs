//! Splits one row of a batch into *stages*, each of which takes a whole chunk of rows before the next starts.
//!
//! The row comes as a *sketch*: micro-ops that are not yet rewritten for any machine, with no loop around them. What is
//! pure *floats*: it runs in lanes, as early as its operands allow. What touches a slot, calls, branches or appends is
//! *serial*: it keeps its order, and runs a row at a time. A value that passes between stages does so in a column.
//!
//! ```text
//! h = hash(n); s = sin(h); t = hash(s); "{t}"
//!
//! lanes: h ─▶ rows: call sin ─▶ lanes: t and its digits ─▶ rows: append the digits
//! ```
//!
//! | File | Decides |
//! |---|---|
//! | `nature` | whether each micro-op can float |
//! | `blocks` | which serial ones must share a loop, and which floating ones are caught between them |
//! | `order`, `neon` | the stages, and each micro-op's |
//! | `handing` | the columns |
//! | `rebuild` | each stage's function |

mod blocks;
mod handing;
mod nature;
mod neon;
mod order;
mod rebuild;
mod sketch;
mod stage;

pub(crate) use blocks::Tangled;
use handing::Handing;
use nature::Nature;
pub(crate) use nature::Scalar;
use order::{Job, Order};
pub(crate) use sketch::{ColumnCall, RowSketch};
pub(crate) use stage::{SplitStage, Work};

use super::builder::Dialect;
use super::interleave::PassShape;
use super::op::Op;
use crate::runtime::{ChunkShape, StepId};

/// Where some of a step's micro-ops have gone.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub step: StepId,
    pub stage: usize,
    /// In a loop of a row a pass, why.
    pub why: Option<Scalar>,
}

pub(crate) struct Split {
    pub stages: Vec<SplitStage>,
    pub chunk: ChunkShape,
    /// In the sketch's order.
    pub placed: Vec<Placed>,
    /// Whether the stage that draws can leave by a test of its own.
    pub tests_among_draws: bool,
}

impl RowSketch {
    /// `other_columns` is how many columns of the host's the stages touch.
    pub fn split(mut self, shape: PassShape, dialect: Dialect, other_columns: usize) -> Result<Split, Tangled> {
        let mut natures = nature::classify(&self, shape);
        let blocks = blocks::find(&self, &mut natures)?;
        let order = Order::new(&self, &natures, &blocks, shape);
        let handing = Handing::new(&self, &natures, &order, other_columns);
        let mut stages = rebuild::stages(&self, &natures, &order, &handing, dialect);
        // The stages live and die together, so any may keep what the addresses point into.
        let first = stages.iter_mut().find_map(|stage| match &mut stage.work {
            Work::Lanes { function, .. } | Work::Rows { function, .. } | Work::RareRows { function, .. } => {
                Some(function)
            }
            Work::Call { .. } => None,
        });
        if let Some(function) = first {
            function.keep.append(&mut self.function.keep);
        }
        let tests_among_draws = order
            .stages
            .iter()
            .filter(|stage| stage.job == Job::Rows { draws: true })
            .any(|stage| stage.members.iter().any(|&id| self.is_failure(id) && self.op(id) != Op::CallStep));
        Ok(Split { placed: self.placed(&natures, &order), stages, chunk: handing.chunk, tests_among_draws })
    }

    fn placed(&self, natures: &[Nature], order: &Order) -> Vec<Placed> {
        let mut placed = Vec::<Placed>::new();
        for id in self.ids() {
            let (Some(step), Some(stage)) = (self.function.origin(id), order.stage_of[id.index()]) else { continue };
            // These only pass a value on.
            if matches!(self.op(id), Op::Hand | Op::StoreColumn { .. }) {
                continue;
            }
            let why = if let Nature::Serial(why) = natures[id.index()] { Some(why) } else { None };
            let mut of_step = placed.iter_mut().rev().take_while(|known| known.step == step);
            match of_step.find(|known| known.stage == stage) {
                Some(known) => known.why = known.why.max(why),
                None => placed.push(Placed { step, stage, why }),
            }
        }
        placed
    }
}
