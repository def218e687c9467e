//! Makes each stage's function: its micro-ops go through the simplifier again, now for a machine, inside a loop.

use std::mem::offset_of;

use rustc_hash::FxHashSet;

use super::handing::Handing;
use super::nature::Nature;
use super::order::{Assigned, Job, Order};
use super::sketch::RowSketch;
use super::stage::{SplitStage, Work};
use crate::codegen::micro::bounds::Bounds;
use crate::codegen::micro::builder::{Builder, Dialect, Vectors};
use crate::codegen::micro::divide::Reciprocal;
use crate::codegen::micro::function::{Id, Instruction, RegClass, Stub};
use crate::codegen::micro::op::{IntOp, Op, Relation};
use crate::map::Map;
use crate::runtime::Header;
use crate::sorting;

struct Rebuilder<'a> {
    sketch: &'a RowSketch,
    natures: &'a [Nature],
    handing: &'a Handing,
    stage: &'a Assigned,
    builder: Builder,
    /// What each value of the sketch has become, while that is in scope.
    values: Map<Id, Id>,
    /// Each open region's start, and the values of the sketch that it has made.
    regions: Vec<(usize, Vec<Id>)>,
    /// By the divisor, which is fixed.
    reciprocals: Map<Id, Reciprocal>,
    /// In lanes, what has been loaded of each of the host's columns, by its address. Many inputs share one for their gaps.
    given: Map<(Id, u32), Id>,
}

pub(super) fn stages(
    sketch: &RowSketch,
    natures: &[Nature],
    order: &Order,
    handing: &Handing,
    dialect: Dialect,
) -> Vec<SplitStage> {
    let columns = |ids: &[Id]| ids.iter().filter_map(|id| handing.columns.get(id).copied()).collect();
    let mut stages = Vec::with_capacity(order.stages.len());
    for stage in &order.stages {
        let build = |vectors| {
            let builder = Builder::new(dialect, stage.members.len() / 8);
            let (values, regions, reciprocals, given) = Default::default();
            Rebuilder { sketch, natures, handing, stage, builder, values, regions, reciprocals, given }.build(vectors)
        };
        let work = match stage.job {
            Job::Lanes(shape) => {
                let (function, rows_a_pass) = build(shape.vectors).finish_wide(shape);
                Work::Lanes { function, rows_a_pass, has_vectors: shape.vectors.is_some() }
            }
            Job::Rows { draws } => Work::Rows { function: build(None).finish(), draws },
            Job::RareRows { flag } => Work::RareRows { function: build(None).finish(), flags: handing.columns[&flag] },
            Job::Call(place) => {
                let call = &sketch.calls[place];
                Work::Call { place, operands: columns(&call.operands), results: columns(&call.results) }
            }
        };
        stages.push(SplitStage { work, writes: columns(&stage.members) });
    }
    stages
}

impl Rebuilder<'_> {
    fn build(mut self, vectors: Option<Vectors>) -> Builder {
        self.builder.mark(None);
        self.make_what_is_fixed(vectors);
        self.builder.start_rows(offset_of!(Header, first_row) as u32, vectors);
        // These are final only once the region that assigns to them has ended.
        let mut assigned = Vec::new();
        for &member in &self.stage.members {
            let origin = self.sketch.function.origin(member);
            if origin != self.builder.origin.get() {
                self.builder.mark(origin);
            }
            self.make(member);
            match self.sketch.op(member) {
                Op::Copy | Op::Variable => assigned.push(member),
                _ => self.hand_on(member),
            }
        }
        self.builder.mark(None);
        for member in assigned {
            self.hand_on(member);
        }
        self.builder.effect(Op::NextRow { rows: 1, at: offset_of!(Header, row_end) as u32 }, &[]);
        self.builder
    }

    fn make_what_is_fixed(&mut self, vectors: Option<Vectors>) {
        let (sketch, mut fixed, mut pending) = (self.sketch, FxHashSet::default(), vec![self.sketch.own_columns]);
        for &member in &self.stage.members {
            sketch.function.each_use(sketch.instruction(member), |used| pending.push(used));
        }
        while let Some(id) = pending.pop() {
            let nature = self.natures[id.index()];
            if nature == Nature::Given || nature == Nature::Fixed && fixed.insert(id) {
                pending.extend(sketch.instruction(id).operands());
            }
        }
        let mut fixed: Vec<_> = fixed.into_iter().collect();
        sorting::sort(&mut fixed);
        for id in fixed {
            self.make(id);
        }

        // AVX-512 divides by way of floats.
        if vectors == Some(Vectors::Avx512) {
            return;
        }
        for &member in &self.stage.members {
            let Instruction { op, operands: [_, divisor, ..], .. } = *sketch.instruction(member);
            if matches!(op, Op::Int(IntOp::Div | IntOp::Rem))
                && self.natures[divisor.index()] == Nature::Fixed
                && self.builder.constant(self.values[&divisor]).is_none()
            {
                self.reciprocals.insert(divisor, self.builder.reciprocal(self.values[&divisor]));
            }
        }
    }

    fn skip_to(&self, id: Id) -> Option<u32> {
        self.handing.columns.get(&id).map(|&column| self.handing.chunk.start(column) as u32)
    }

    fn hand_on(&self, id: Id) {
        if let Some(skip) = self.skip_to(id) {
            self.builder.effect(Op::StoreColumn { skip }, &[self.values[&self.sketch.own_columns], self.values[&id]]);
        }
    }

    fn remember(&mut self, id: Id, value: Id) -> Id {
        self.values.insert(id, value);
        if let Some((_, made)) = self.regions.last_mut() {
            made.push(id);
        }
        value
    }

    /// A value that another stage has made is loaded where it is first needed.
    fn value(&mut self, id: Id) -> Id {
        if let Some(&value) = self.values.get(&id) {
            return value;
        }
        let Some(skip) = self.skip_to(id) else { return self.make(id) };
        let (class, base) = (self.sketch.instruction(id).class, self.values[&self.sketch.own_columns]);
        let value = self.builder.push(Op::LoadColumn { skip }, class, &[base], self.sketch.bounds[id.index()]);
        self.remember(id, value)
    }

    fn make(&mut self, id: Id) -> Id {
        let instruction = *self.sketch.instruction(id);
        let mut operands = instruction.operands;
        for operand in operands.iter_mut().take_while(|operand| **operand != Id::ABSENT) {
            *operand = self.value(*operand);
        }
        if matches!(instruction.op, Op::Otherwise | Op::EndWhen | Op::RepeatIf(_)) {
            self.close_region();
        }
        let value = self.simplified(id, Instruction { operands, ..instruction });
        if matches!(instruction.op, Op::When { .. } | Op::Otherwise | Op::Loop) {
            self.regions.push((self.builder.length(), Vec::new()));
        }
        // The sketch may know more, from the node's own reasoning.
        match (self.sketch.bounds[id.index()], self.builder.bounds(value)) {
            (Bounds::AtMost(greatest), found) if greatest < found.greatest() => self.builder.limit(value, greatest),
            (known @ Bounds::Between(..), Bounds::Unknown) => self.builder.assume(value, known),
            _ => value,
        };
        self.remember(id, value)
    }

    fn close_region(&mut self) {
        let (start, made) = self.regions.pop().expect("the builder balances regions");
        self.builder.end_region(start);
        for id in made {
            self.values.remove(&id);
        }
    }

    fn simplified(&mut self, id: Id, instruction: Instruction) -> Id {
        let (builder, [a, b, c, d]) = (&self.builder, instruction.operands);
        let reciprocal = self.reciprocals.get(&self.sketch.instruction(id).operands[1]);
        match (instruction.op, reciprocal) {
            (Op::Constant(bits), _) if instruction.class == RegClass::Float => {
                builder.float_constant(f64::from_bits(bits))
            }
            (Op::Constant(word), _) => builder.word(word),
            (Op::Hand, _) => a,
            (Op::LoadColumn { skip }, _) if matches!(self.stage.job, Job::Lanes(_)) => {
                *self.given.get_or_insert_with((a, skip), || builder.value(instruction.op, instruction.class, &[a]))
            }
            (Op::Int(op @ (IntOp::Div | IntOp::Rem)), Some(&reciprocal)) => builder.by_fixed(op, a, reciprocal),
            (Op::Int(op), _) => builder.int_op(op, a, b),
            (Op::Float(op), _) => builder.float_op(op, a, b),
            (Op::Unary(op), _) => builder.unary(op, a),
            (Op::Lookup { skip, length }, _) => builder.lookup(skip, length, instruction.class, [a, b]),
            (Op::Test(relation), _) => builder.test(relation, a, b),
            (Op::Select(relation), _) => builder.select(builder.test(relation, a, b), c, d),
            (Op::FailIf(relation, stub), _) => {
                let stub = self.stub(stub as usize);
                if relation == Relation::Equal && self.builder.constant(b) == Some(0) {
                    self.builder.nonzero.set(Some(a));
                }
                let (relation, operands) = self.builder.looked_through(relation, [a, b]);
                self.builder.leave_if(relation, operands, stub)
            }
            (Op::When { relation, cold }, _) => {
                let (relation, operands) = builder.looked_through(relation, [a, b]);
                builder.value(Op::When { relation, cold }, RegClass::Effect, &operands)
            }
            (op, _) => {
                let mut callees = self.sketch.function.callees.iter().flatten();
                match callees.find(|&&(call, _)| call == id) {
                    Some(&(_, callee)) => builder.call(op, instruction.class, instruction.operands(), callee),
                    None => builder.value(op, instruction.class, instruction.operands()),
                }
            }
        }
    }

    /// Only the loop that draws explains its own failure. Any other is replayed, and so need store nothing.
    fn stub(&mut self, place: usize) -> Stub {
        let mut stub = self.sketch.function.stubs[place].clone();
        if self.stage.job != (Job::Rows { draws: true }) {
            return Stub::new(stub.status);
        }
        for (_, stored) in stub.words.iter_mut().chain(&mut stub.flags) {
            *stored = self.value(*stored);
        }
        stub
    }
}
