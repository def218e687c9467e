//! What each micro-op of a sketch is, by itself and its operands.

use super::sketch::RowSketch;
use crate::codegen::micro::builder::Vectors;
use crate::codegen::micro::definition::{InBatch, Role};
use crate::codegen::micro::function::{Id, Instruction, RegClass};
use crate::codegen::micro::interleave::PassShape;
use crate::codegen::micro::op::{IntOp, Op};
use crate::codegen::micro::widen;

/// Why a micro-op runs a row at a time. Of a step's several reasons, the last of these says most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scalar {
    /// Without vector lanes, a second loop does not pay.
    NoVectors,
    /// It needs one serial micro-op, and another of the same loop needs it.
    Between,
    /// It reads or writes a slot.
    Memory,
    Branches,
    /// Lanes have no micro-op of this name.
    Needs(&'static str),
    Loops,
    /// It reads the bytes of a text.
    Reads,
    Appends,
    CallsMaths,
    Calls,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Nature {
    Dead,
    /// The same in every row. Each stage that needs it makes it, ahead of its loop.
    Fixed,
    /// The row's index or cycle, or what the host gave for it. Each stage that needs it makes it, in its loop.
    Given,
    Floating,
    /// The `Copy` that a cold region patches, up to the region's `end`. They float together.
    Rare {
        flag: Id,
        end: Id,
    },
    /// The first result of the column call at this place.
    Call(usize),
    /// It goes wherever that `Rare` or `Call` goes.
    With(Id),
    Serial(Scalar),
}

impl Nature {
    pub fn floats(self) -> bool {
        matches!(self, Self::Floating | Self::Rare { .. } | Self::Call(_))
    }

    pub fn is_serial(self) -> bool {
        matches!(self, Self::Serial(_))
    }

    /// Whether one stage computes it, and others read it from a column.
    pub fn has_one_stage(self) -> bool {
        !matches!(self, Self::Dead | Self::Fixed | Self::Given)
    }
}

/// AVX-512 permutes a table of this many entries in registers. A longer one is loaded lane by lane.
const LONGEST_PERMUTED: u32 = 16;

impl RowSketch {
    /// Calls `visit` with what must be known before a micro-op, or the group that it heads, can run.
    pub(super) fn each_need(&self, natures: &[Nature], id: Id, visit: &mut dyn FnMut(Id)) {
        match natures[id.index()] {
            Nature::Dead => {}
            Nature::With(head) => visit(head),
            Nature::Call(place) => {
                for &operand in &self.calls[place].operands {
                    visit(operand);
                }
            }
            Nature::Rare { end, .. } => {
                for inner in (id.0..=end.0).map(Id).filter(|inner| natures[inner.index()] != Nature::Dead) {
                    self.function.each_use(self.instruction(inner), |used| {
                        if used < id {
                            visit(used);
                        }
                    });
                }
            }
            _ => self.function.each_use(self.instruction(id), visit),
        }
    }

    /// If `copy` is followed by a cold region that only computes its value, the region's flag and its end.
    fn rare_region(&self, copy: Id) -> Option<(Id, Id)> {
        let mut rest =
            (copy.0 + 1..self.function.code.len() as u32).map(Id).filter(|&id| !matches!(self.op(id), Op::Constant(_)));
        let opening = self.instruction(rest.next()?);
        let flag = opening.operands[0];
        if !matches!(opening.op, Op::When { cold: true, .. }) || self.op(flag) != Op::Hand {
            return None;
        }
        let only_computes = |id| match self.op(id) {
            Op::Assign | Op::Otherwise => true,
            Op::FailIf(..) => !self.is_failure(id),
            op => op.is_pure(),
        };
        let end = rest.find(|&id| !only_computes(id))?;
        (self.op(end) == Op::EndWhen).then_some((flag, end))
    }

    fn fits_lanes(&self, instruction: &Instruction, natures: &[Nature], vectors: Option<Vectors>) -> bool {
        let [first, second, ..] = instruction.operands;
        let is_fixed = |id: Id| natures[id.index()] == Nature::Fixed;
        match (instruction.op, instruction.op.definition().in_batch, vectors) {
            _ if instruction.class == RegClass::Lanes => false,
            (_, InBatch::Never, _) => false,
            // Only a table is sure to have a word after its last, and to be the same in a later stage.
            (Op::Lookup { .. }, ..) => matches!(self.op(first), Op::Constant(_)),
            (.., None) => true,
            (Op::Int(IntOp::Div | IntOp::Rem), _, Some(vectors)) => {
                is_fixed(second) || widen::divides(vectors, self.bounds[first.index()].greatest())
            }
            (_, in_batch, _) => in_batch != InBatch::Scalar,
        }
    }
}

fn why_serial(op: Op) -> Scalar {
    match op {
        Op::CallStep => Scalar::Calls,
        Op::CallMath(_) => Scalar::CallsMaths,
        Op::CallWords(_) => Scalar::Reads,
        Op::Loop | Op::Variable | Op::RepeatIf(_) => Scalar::Loops,
        Op::Load { .. } | Op::LoadFlag { .. } | Op::Store { .. } | Op::StoreFlag { .. } => Scalar::Memory,
        Op::StoreColumn { .. } => Scalar::Memory,
        _ => match op.role() {
            Role::Pure | Role::PureCall => Scalar::Needs(op.definition().name),
            Role::Access | Role::Call => Scalar::Appends,
            Role::Structure => Scalar::Branches,
        },
    }
}

pub(super) fn classify(sketch: &RowSketch, shape: PassShape) -> Vec<Nature> {
    let roots = sketch.calls.iter().flat_map(|call| call.operands.iter().chain(&call.results).copied());
    let live = sketch.function.live_with(roots.chain([sketch.own_columns]));
    let depths = sketch.depths();
    let mut natures = vec![Nature::Dead; live.len()];
    for (place, call) in sketch.calls.iter().enumerate() {
        for &result in &call.results {
            natures[result.index()] = Nature::With(call.results[0]);
        }
        natures[call.results[0].index()] = Nature::Call(place);
    }

    // The depth of the outermost cold arm that is open. What it computes is seldom wanted, so none of that floats.
    let mut cold_depth = None;
    let mut open_rare: Option<(Id, Id)> = None;
    for id in sketch.ids().filter(|id| live[id.index()]) {
        let (instruction, depth) = (sketch.instruction(id), depths[id.index()]);
        match instruction.op {
            Op::When { cold: true, .. } if cold_depth.is_none() => cold_depth = Some(depth),
            Op::Otherwise if cold_depth == Some(depth) => cold_depth = None,
            _ => {}
        }
        let operand = |place: usize| natures.get(instruction.operands[place].index()).copied();
        let is_fixed = instruction.class != RegClass::Lanes
            && instruction.operands().iter().all(|operand| natures[operand.index()] == Nature::Fixed);
        let nature = match (instruction.op, open_rare) {
            (Op::Received, _) => continue,
            (Op::Constant(_), _) => Nature::Fixed,
            (_, Some((head, end))) if id <= end => Nature::With(head),
            (Op::Load { at } | Op::LoadFlag { at }, _) if is_fixed && !sketch.varying.contains(&at) => Nature::Fixed,
            (Op::Row | Op::LoadColumn { .. }, _) => Nature::Given,
            (Op::Int(IntOp::Add), _)
                if sketch.op(instruction.operands[0]) == Op::Row && operand(1) == Some(Nature::Fixed) =>
            {
                Nature::Given
            }
            // It may not leave the region that makes it safe.
            (Op::Read { .. }, _) => Nature::Serial(Scalar::Reads),
            (op, _) if op.role() == Role::Pure && is_fixed => Nature::Fixed,
            (Op::Copy, _) if depth == 0 => match sketch.rare_region(id) {
                Some((flag, end)) => {
                    open_rare = Some((id, end));
                    Nature::Rare { flag, end }
                }
                None => Nature::Serial(Scalar::Branches),
            },
            (Op::FailIf(..) | Op::StoreColumn { .. } | Op::Hand, _) if depth == 0 => Nature::Floating,
            (Op::CallWords(_), _) if cold_depth.is_some() => Nature::Serial(Scalar::Branches),
            (op, _) if op.role() == Role::Pure && cold_depth.is_some() => Nature::Serial(Scalar::Branches),
            (op, _) if op.role() == Role::Pure && sketch.fits_lanes(instruction, &natures, shape.vectors) => {
                Nature::Floating
            }
            (op, _) => Nature::Serial(why_serial(op)),
        };
        natures[id.index()] = nature;
    }

    keep_loads_beside_their_readers(sketch, &mut natures);
    keep_loads_beside_their_branches(sketch, &mut natures);
    if shape.vectors.is_none() && natures.iter().any(|nature| nature.is_serial()) {
        sink_all_that_can(sketch, &mut natures);
    }
    natures
}

fn keep_loads_beside_their_readers(sketch: &RowSketch, natures: &mut [Nature]) {
    for id in sketch.ids() {
        if !matches!(sketch.op(id), Op::Put { .. }) || natures[id.index()] == Nature::Dead {
            continue;
        }
        let word = sketch.instruction(id).operands[0];
        if let (Op::Lookup { length, .. }, Nature::Floating) = (sketch.op(word), natures[word.index()])
            && length > LONGEST_PERMUTED
        {
            natures[word.index()] = Nature::Serial(Scalar::Appends);
        }
    }
}

/// A float from a long table is loaded lane by lane. If its step then branches on it a row at a time, lanes save nothing.
fn keep_loads_beside_their_branches(sketch: &RowSketch, natures: &mut [Nature]) {
    for branch in sketch.ids() {
        if !matches!(sketch.op(branch), Op::When { cold: true, .. }) || !natures[branch.index()].is_serial() {
            continue;
        }
        let step = sketch.function.origin(branch);
        for id in (0..branch.0).rev().map(Id).take_while(|&id| step.is_some() && sketch.function.origin(id) == step) {
            match sketch.instruction(id) {
                // Each load is looked at for one branch only.
                Instruction { op: Op::When { cold: true, .. }, .. } => break,
                &Instruction { op: Op::Lookup { length, .. }, class: RegClass::Float, .. }
                    if length > LONGEST_PERMUTED && natures[id.index()] == Nature::Floating =>
                {
                    natures[id.index()] = Nature::Serial(Scalar::Branches);
                }
                _ => {}
            }
        }
    }
}

/// Makes a floating micro-op, or the group that it heads, serial.
pub(super) fn ground(natures: &mut [Nature], id: Id, why: Scalar) {
    if let Nature::Rare { end, .. } = natures[id.index()] {
        for inner in natures[id.index()..=end.index()].iter_mut().filter(|inner| **inner == Nature::With(id)) {
            *inner = Nature::Serial(why);
        }
    }
    natures[id.index()] = Nature::Serial(why);
}

/// Leaves floating only what a column call waits for.
fn sink_all_that_can(sketch: &RowSketch, natures: &mut [Nature]) {
    let mut is_awaited = vec![false; natures.len()];
    let mut call_follows = sketch.calls.iter().any(|call| call.draws);
    for id in sketch.ids().rev() {
        let nature = natures[id.index()];
        call_follows |= matches!(nature, Nature::Call(_));
        let is_test = nature == Nature::Floating && sketch.is_failure(id);
        if is_awaited[id.index()] || matches!(nature, Nature::Call(_)) || is_test && call_follows {
            sketch.each_need(natures, id, &mut |need| is_awaited[need.index()] = true);
        } else if nature.floats() {
            ground(natures, id, Scalar::NoVectors);
        }
    }
}
