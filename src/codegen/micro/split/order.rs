//! Puts each micro-op of a sketch in a stage, as early as it can go.
//!
//! Stages come in *rounds*: lanes, then column calls and rare rows, then one loop of a row a pass. Blocks share a loop
//! until one needs something that has floated out of it.
//!
//! A long row is first cut into *sections*, each with rounds of its own. So a column is read while it is still in the
//! cache, and a loop writes few of the host's.

use rustc_hash::FxHashMap;

use super::blocks::{Blocks, END};
use super::nature::Nature;
use super::sketch::RowSketch;
use crate::codegen::micro::builder::Vectors;
use crate::codegen::micro::function::Id;
use crate::codegen::micro::interleave::PassShape;
use crate::codegen::micro::op::{FloatOp, IntOp, Op, UnaryOp};
use crate::sorting;

/// A longer run of lanes is cut, so that each loop's copies fit a processor's cache of decoded instructions.
const MOST_OPS_A_LOOP: usize = 384;

/// Copies multiply the code. A long row gets fewer, so that it has about this many micro-ops, or two copies.
const MOST_COPIED_OPS: usize = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Job {
    Lanes(PassShape),
    Rows { draws: bool },
    RareRows { flag: Id },
    Call(usize),
}

pub(super) struct Assigned {
    pub job: Job,
    /// In the sketch's order.
    pub members: Vec<Id>,
}

pub(super) struct Order {
    pub stages: Vec<Assigned>,
    pub stage_of: Vec<Option<usize>>,
}

/// When in its round a stage runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    #[default]
    Lanes,
    /// Each is a stage by itself. They run in the order of these numbers.
    Apart(usize),
    Rows,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    section: u32,
    round: u32,
    phase: Phase,
}

impl Turn {
    /// The first round of a section in which `phase` can read what this turn has made.
    fn round_for(self, section: u32, phase: Phase) -> u32 {
        if self.section < section { 0 } else { self.round + u32::from(self.phase > phase) }
    }
}

/// Each micro-op's section. A draw waits for tests that come after it, so a row with one is a single section.
fn sections(sketch: &RowSketch, natures: &[Nature], blocks: &Blocks) -> Vec<u32> {
    let can_cut = sketch.draws.is_none() && !sketch.calls.iter().any(|call| call.draws);
    let total = natures.iter().filter(|nature| nature.has_one_stage()).count();
    let length = total.div_ceil(total.div_ceil(MOST_OPS_A_LOOP).max(1));
    let (mut sections, mut section, mut filled) = (Vec::with_capacity(natures.len()), 0, 0);
    for (place, nature) in natures.iter().enumerate() {
        if can_cut && filled >= length && place > 0 && blocks.numbers[place] != blocks.numbers[place - 1] {
            (section, filled) = (section + 1, 0);
        }
        filled += usize::from(nature.has_one_stage());
        sections.push(section);
    }
    sections
}

fn turns(sketch: &RowSketch, natures: &[Nature], blocks: &Blocks) -> Vec<Turn> {
    // Each block comes before what floats after it, so all that a micro-op needs has its turn by then.
    let mut ids: Vec<_> = sketch.ids().filter(|id| natures[id.index()].has_one_stage()).collect();
    let sections = sections(sketch, natures, blocks);
    sorting::sort_by_key(&mut ids, |id| {
        (sections[id.index()], blocks.after[id.index()], !natures[id.index()].is_serial())
    });
    let mut turns = vec![Turn::default(); natures.len()];
    let (mut last_rows, mut last_failure) = (Turn::default(), Turn::default());
    let mut least_round_of_block = FxHashMap::default();
    for (number, id) in ids.into_iter().enumerate() {
        let section = sections[id.index()];
        let turn = match natures[id.index()] {
            Nature::Serial(_) => {
                let least = least_round_of_block.get(&(section, blocks.after[id.index()])).copied();
                let round = last_rows.round_for(section, Phase::Rows).max(least.unwrap_or(0));
                last_rows = Turn { section, round, phase: Phase::Rows };
                last_rows
            }
            Nature::With(head) => turns[head.index()],
            nature => {
                let phase = if nature == Nature::Floating { Phase::Lanes } else { Phase::Apart(number) };
                let mut round = if let Nature::Call(_) = nature { last_failure.round_for(section, phase) } else { 0 };
                sketch.each_need(natures, id, &mut |need| {
                    round = round.max(turns[need.index()].round_for(section, phase))
                });
                if blocks.before[id.index()] != END {
                    let least = least_round_of_block.entry((section, blocks.before[id.index()])).or_default();
                    *least = round.max(*least);
                }
                Turn { section, round, phase }
            }
        };
        let can_fail = match natures[id.index()] {
            Nature::Call(place) => sketch.calls[place].can_fail,
            _ => matches!(sketch.op(id), Op::FailIf(..)) && sketch.is_failure(id),
        };
        if can_fail {
            last_failure = last_failure.max(turn);
        }
        turns[id.index()] = turn;
    }
    turns
}

/// Where a chain of 64-bit products turns into one of floats with a division, as when a hash goes into a logarithm. AVX2 has
/// too few registers for the copies that would hide both latencies, and the passes of two short loops overlap by themselves.
fn start_of_logarithm(sketch: &RowSketch, members: &[Id]) -> Option<usize> {
    const MOST_OPS_BEFORE_DIVIDING: usize = 16;
    let product = members.iter().position(|&id| sketch.op(id) == Op::Int(IntOp::Mul))?;
    let is_division = |&id: &Id| {
        let divisor = sketch.instruction(id).operands[1];
        sketch.op(id) == Op::Float(FloatOp::Div) && matches!(sketch.op(divisor), Op::Float(_))
    };
    (product..members.len()).find(|&place| {
        sketch.op(members[place]) == Op::Unary(UnaryOp::UnsignedToFloat)
            && members[place..].iter().take(MOST_OPS_BEFORE_DIVIDING).any(is_division)
    })
}

impl Order {
    pub fn new(sketch: &RowSketch, natures: &[Nature], blocks: &Blocks, mut shape: PassShape) -> Self {
        let turns = turns(sketch, natures, blocks);
        let mut staged: Vec<_> = sketch.ids().filter(|id| natures[id.index()].has_one_stage()).collect();
        sorting::sort_by_key(&mut staged, |id| turns[id.index()]);
        let floating = natures.iter().filter(|&&nature| nature == Nature::Floating).count();
        while shape.copies > 2 && floating * shape.copies as usize > MOST_COPIED_OPS {
            shape.copies /= 2;
        }

        let mut order = Self { stages: Vec::new(), stage_of: vec![None; natures.len()] };
        for members in staged.chunk_by(|a, b| turns[a.index()] == turns[b.index()]) {
            let (turn, members) = (turns[members[0].index()], members.to_vec());
            match (turn.phase, natures[members[0].index()]) {
                (Phase::Lanes, _) => {
                    let length = members.len().div_ceil(members.len().div_ceil(MOST_OPS_A_LOOP));
                    for part in members.chunks(length) {
                        order.add_lanes(sketch, natures, part, shape);
                    }
                }
                (Phase::Apart(_), Nature::Call(place)) => order.add(Job::Call(place), members),
                (Phase::Apart(_), Nature::Rare { flag, .. }) => order.add(Job::RareRows { flag }, members),
                (Phase::Apart(_), _) => unreachable!("only a call or a rare region stands apart"),
                (Phase::Rows, _) => {
                    let draws = members.iter().any(|id| Some(blocks.after[id.index()]) == blocks.drawing);
                    order.add(Job::Rows { draws }, members);
                }
            }
        }
        order
    }

    fn add(&mut self, job: Job, members: Vec<Id>) {
        for id in &members {
            self.stage_of[id.index()] = Some(self.stages.len());
        }
        self.stages.push(Assigned { job, members });
    }

    fn add_lanes(&mut self, sketch: &RowSketch, natures: &[Nature], members: &[Id], shape: PassShape) {
        if shape.vectors == Some(Vectors::Avx2)
            && let Some(cut) = start_of_logarithm(sketch, members)
        {
            self.add(Job::Lanes(shape), members[..cut].to_vec());
            return self.add_lanes(sketch, natures, &members[cut..], shape);
        }
        if shape.vectors != Some(Vectors::Neon) {
            return self.add(Job::Lanes(shape), members.to_vec());
        }
        let (scalar, neon) = super::neon::divide(sketch, natures, members);
        if !scalar.is_empty() {
            self.add(Job::Lanes(PassShape::SCALAR), scalar);
        }
        if !neon.is_empty() {
            self.add(Job::Lanes(shape), neon);
        }
    }
}
