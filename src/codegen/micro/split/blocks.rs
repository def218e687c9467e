//! Cuts a sketch into *blocks*: runs whose serial micro-ops must share a loop. A slot holds one row's value, so what
//! passes through one cannot pass between stages. Neither can a region, nor 16 bytes.
//!
//! A floating micro-op runs after the last block that it needs and before the first that needs it. If those are one
//! block it is caught there, and becomes serial.

use std::ops::Range;

use super::nature::{Nature, Scalar, ground};
use super::sketch::RowSketch;
use crate::codegen::micro::function::{Id, RegClass};
use crate::codegen::micro::op::Op;

/// A block's number. They rise through the sketch.
pub(super) type Block = u32;

/// What needs no block comes after this.
pub(super) const START: Block = 0;
/// The column calls that draw count as a block, ahead of all others.
pub(super) const DRAWN: Block = 1;
/// What no block needs comes before this.
pub(super) const END: Block = Block::MAX;

pub(super) struct Blocks {
    /// For a serial micro-op its own block; for any other, the last that it needs.
    pub after: Vec<Block>,
    /// For a floating one, the first block that needs it.
    pub before: Vec<Block>,
    /// For each micro-op, the block that its place lies in.
    pub numbers: Vec<Block>,
    /// The block that holds every serial draw.
    pub drawing: Option<Block>,
}

/// The places of column calls that cannot be made, since each needs a row loop's result and that loop needs its own.
pub(crate) struct Tangled(pub Vec<usize>);

/// The draws, and each later place where a row can fail after a serial micro-op. Rows that have drawn cannot be
/// replayed, so all of that is one loop, in which the first failure is the interpreter's.
fn drawing_run(sketch: &RowSketch, natures: &[Nature]) -> Option<Range<usize>> {
    let mut run = sketch.draws.clone()?;
    let mut follows_serial = vec![false; natures.len()];
    for id in sketch.ids() {
        let mut follows = natures[id.index()].is_serial();
        sketch.each_need(natures, id, &mut |need| follows |= follows_serial[need.index()]);
        follows_serial[id.index()] = follows;
        if follows && sketch.is_failure(id) {
            run.end = run.end.max(id.index() + 1);
        }
    }
    Some(run)
}

/// The block that each place of the sketch lies in.
fn numbers(sketch: &RowSketch, natures: &[Nature], drawing: Option<Range<usize>>) -> Vec<Block> {
    // For each place, the end of the longest tie that starts there.
    let mut tied_until = vec![0; natures.len()];
    let mut tie = |run: Range<usize>| {
        if !run.is_empty() {
            tied_until[run.start] = tied_until[run.start].max(run.end);
        }
    };
    for run in sketch.ties.iter().cloned().chain(drawing) {
        tie(run);
    }
    for id in sketch.ids().filter(|id| natures[id.index()] != Nature::Dead) {
        let instruction = sketch.instruction(id);
        sketch.function.each_use(instruction, |used| {
            let is_assigned = instruction.op == Op::Assign && used == instruction.operands[0];
            if is_assigned || sketch.instruction(used).class == RegClass::Lanes {
                tie(used.index()..id.index() + 1);
            }
        });
    }
    let (depths, mut block, mut reach) = (sketch.depths(), DRAWN, 0);
    let mut numbers = Vec::with_capacity(natures.len());
    for (place, &until) in tied_until.iter().enumerate() {
        block += Block::from(place >= reach && depths[place] == 0 || place == 0);
        reach = reach.max(until);
        numbers.push(block);
    }
    numbers
}

pub(super) fn find(sketch: &RowSketch, natures: &mut [Nature]) -> Result<Blocks, Tangled> {
    let numbers = numbers(sketch, natures, drawing_run(sketch, natures));
    let drawing = sketch.draws.as_ref().map(|run| numbers[run.start]);
    let after = last_needed(sketch, natures, &numbers);
    let before = first_needing(sketch, natures, &after, drawing);

    let is_caught = |id: Id| natures[id.index()].floats() && after[id.index()] >= before[id.index()];
    let is_late = |id: Id| after[id.index()] != START;
    let fails_late = sketch.ids().any(|id| natures[id.index()] != Nature::Dead && sketch.is_failure(id) && is_late(id))
        || sketch.calls.iter().any(|call| call.can_fail && is_late(call.results[0]));
    let tangled =
        sketch.calls.iter().enumerate().filter(|(_, call)| is_caught(call.results[0]) || call.draws && fails_late);
    let tangled: Vec<_> = tangled.map(|(place, _)| place).collect();
    if !tangled.is_empty() {
        return Err(Tangled(tangled));
    }

    let caught: Vec<_> = sketch.ids().filter(|&id| is_caught(id)).collect();
    let mut blocks = Blocks { after, before, numbers, drawing };
    for id in caught {
        if let Nature::Rare { end, .. } = natures[id.index()] {
            let block = blocks.after[id.index()];
            blocks.after[id.index()..=end.index()].fill(block);
        }
        ground(natures, id, Scalar::Between);
    }
    // Or a later stage would only copy one column to another.
    for id in sketch.ids().filter(|&id| matches!(sketch.op(id), Op::StoreColumn { .. })) {
        if natures[id.index()].floats() && natures[sketch.instruction(id).operands[1].index()].is_serial() {
            ground(natures, id, Scalar::Memory);
        }
    }
    Ok(blocks)
}

/// A column call also waits for each test ahead of it, since a host's node must not be given what a test refuses.
fn last_needed(sketch: &RowSketch, natures: &[Nature], numbers: &[Block]) -> Vec<Block> {
    let (mut after, mut after_tests) = (vec![START; natures.len()], START);
    for id in sketch.ids() {
        let mut last = match natures[id.index()] {
            Nature::Serial(_) => numbers[id.index()],
            Nature::Call(place) if sketch.calls[place].draws => after_tests.max(DRAWN),
            Nature::Call(_) => after_tests,
            _ => START,
        };
        sketch.each_need(natures, id, &mut |need| last = last.max(after[need.index()]));
        if matches!(sketch.op(id), Op::FailIf(..)) && sketch.is_failure(id) {
            after_tests = after_tests.max(last);
        }
        after[id.index()] = last;
    }
    after
}

/// A test is needed by all that is serial or called after it. Whatever can fail is needed by the draws.
fn first_needing(sketch: &RowSketch, natures: &[Nature], after: &[Block], drawing: Option<Block>) -> Vec<Block> {
    let (mut before, mut next_serial, mut before_calls) = (vec![END; natures.len()], END, END);
    for id in sketch.ids().rev() {
        let mut first = before[id.index()];
        match natures[id.index()] {
            Nature::Serial(_) => (first, next_serial) = (after[id.index()], after[id.index()]),
            Nature::Call(place) => {
                first = first.min(drawing.filter(|_| sketch.calls[place].can_fail).unwrap_or(END));
                before_calls = before_calls.min(first);
            }
            Nature::Floating if sketch.is_failure(id) => {
                first = next_serial.min(before_calls).min(drawing.unwrap_or(END));
            }
            Nature::Floating if matches!(sketch.op(id), Op::FailIf(..)) => first = next_serial,
            _ => {}
        }
        before[id.index()] = first;
        sketch.each_need(natures, id, &mut |need| before[need.index()] = before[need.index()].min(first));
    }
    before
}
