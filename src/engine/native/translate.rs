//! Translates steps to micro-ops. A value stays in a register, and text stays a rope, until a slot must hold it.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::codegen::micro::{Builder, Class, Failure, Id, IntOp, Op, Piece, Rope, Sink, TEXT_OVERRUN};
pub(super) use crate::nodes::class_of;
use crate::runtime::{Frame, Slot, Status};
use crate::nodes::{Expansion, Operand, Product, Site, UNCOUNTED_LENGTH};
use crate::plan::{Graph, GuardId, Guards, Life, Source};
use crate::value::{PortType, ValueRef};

/// A rope of more pieces is written where it is made, so that a chain of strings stays linear.
const MOST_PIECES_IN_PLACE: usize = 256;

/// What holds of a slot whenever code of one unit reads it.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub present: bool,
    pub greatest: u64,
    longest: Option<usize>,
    plain: bool,
}

impl Known {
    pub const NOTHING: Self = Self { present: false, greatest: u64::MAX, longest: None, plain: false };
    pub const PRESENT: Self = Self { present: true, ..Self::NOTHING };
}

/// What must be done to a frame before a unit's code runs on it.
#[derive(Clone, Default)]
pub(crate) struct Preparation {
    /// Slots of text or `vec_f32`, and the capacity that each needs.
    pub(super) capacities: Vec<(u32, usize)>,
    /// Slots that the code fills and that are never `None`, so it leaves their flags alone.
    pub(super) present: Vec<u32>,
}

#[derive(Clone)]
pub(super) struct Held {
    pub value: Product,
    pub none: Id,
    in_slot: bool,
}

pub(super) struct Translator<'a> {
    pub graph: &'a Graph,
    pub builder: &'a Builder,
    pub known: &'a mut FxHashMap<u32, Known>,
    pub preparation: &'a mut Preparation,
    held: FxHashMap<u32, Held>,
    /// How often the function reads each text slot.
    text_reads: FxHashMap<u32, u32>,
    /// For a row with lazy steps, when it needs each step.
    pub guards: Option<&'a Guards>,
    pub guard_values: FxHashMap<GuardId, Id>,
    /// The taint of each slot that may have one.
    pub taints: FxHashMap<u32, Id>,
    /// In a batch, the address of the column that holds a slot's value, and the greatest word in it.
    pub columns: FxHashMap<u32, (Id, u64)>,
}

impl<'a> Translator<'a> {
    /// `reads` are the slots that the function will read, each as often as it will.
    pub fn new(
        graph: &'a Graph,
        builder: &'a Builder,
        known: &'a mut FxHashMap<u32, Known>,
        preparation: &'a mut Preparation,
        reads: impl Iterator<Item = u32>,
    ) -> Self {
        let mut text_reads = FxHashMap::default();
        reads
            .filter(|&slot| graph.port(slot) == PortType::Str)
            .for_each(|slot| *text_reads.entry(slot).or_default() += 1);
        let held = FxHashMap::with_capacity_and_hasher(28, Default::default());
        let (guard_values, taints, columns) = Default::default();
        Self { graph, builder, known, preparation, held, text_reads, guards: None, guard_values, taints, columns }
    }

    /// Says that a slot's value, which is not `None`, is in a register.
    pub fn define(&mut self, slot: u32, value: Id) {
        self.held.insert(slot, Held { value: Product::Register(value), none: self.builder.word(0), in_slot: false });
    }

    pub fn is_never_none(&self, held: &Held) -> bool {
        self.builder.constant(held.none) == Some(0)
    }

    pub fn read(&mut self, slot: u32) -> Held {
        if let Some(held) = self.held.get(&slot) {
            return held.clone();
        }
        if let Some((column, greatest)) = self.columns.remove(&slot) {
            let load = Op::LoadColumn { skip: 0 };
            let value = match class_of(self.graph.port(slot)) {
                Some(Class::Float) => self.builder.value(load, Class::Float, &[column]),
                _ => self.builder.bounded(load, &[column], greatest),
            };
            self.define(slot, value);
            return self.read(slot);
        }
        let held =
            if self.graph.lives[slot as usize] == Life::Constant { self.constant(slot) } else { self.load(slot) };
        self.held.insert(slot, held.clone());
        held
    }

    fn constant(&self, index: u32) -> Held {
        let (builder, slot) = (self.builder, self.graph.start_slot(index));
        let value = match (class_of(slot.port()), slot.get()) {
            (Some(Class::Float), _) => Product::Register(builder.float_constant(f64::from_bits(slot.word()))),
            (Some(Class::Int), _) => Product::Register(builder.word(slot.word())),
            (Some(_), _) => {
                let half = |word| builder.as_int(builder.word(word));
                half(slot.word()).join(half((slot.double_word() >> 64) as u64)).into()
            }
            (_, ValueRef::Str(text)) if text.len() <= UNCOUNTED_LENGTH && slot.port() == PortType::Str => {
                Rope::from(text).into()
            }
            (_, ValueRef::None) if slot.port() == PortType::Str => Rope::default().into(),
            _ => self.in_slot(index, Known::NOTHING),
        };
        Held { value, none: builder.word(slot.none.into()), in_slot: true }
    }

    fn in_slot(&self, slot: u32, Known { longest, plain, .. }: Known) -> Product {
        match self.graph.port(slot) {
            PortType::Str => Rope::from(Piece::Stored { at: Frame::offset(slot), longest, plain }).into(),
            _ => Product::Opaque,
        }
    }

    fn load(&self, slot: u32) -> Held {
        let (builder, port, at) = (self.builder, self.graph.port(slot), Frame::offset(slot));
        let mut known = self.known.get(&slot).copied().unwrap_or(Known::NOTHING);
        known.present |= slot < self.graph.coordinates;
        // Only inline code can leave a word outside its type, and then only under `None`.
        if known.present || self.graph.sources[slot as usize] == Source::Input {
            known.greatest = known.greatest.min(port.greatest_word());
        }
        let value = match class_of(port) {
            Some(Class::Int) => {
                Product::Register(builder.bounded(Op::Load { at: at + Slot::LOW }, &[], known.greatest))
            }
            Some(class) => Product::Register(builder.value(Op::Load { at: at + Slot::LOW }, class, &[])),
            None => self.in_slot(slot, known),
        };
        let none =
            if known.present { builder.word(0) } else { builder.bounded(Op::LoadFlag { at: at + Slot::NONE }, &[], 1) };
        Held { value, none, in_slot: true }
    }

    /// Appends `rope` to a text slot that has `room` bytes free, or writes it from the start.
    pub fn write(&self, slot: u32, rope: &Rope, room: usize, appending: bool) {
        let (builder, at) = (self.builder, Frame::offset(slot));
        let load = |field| builder.value(Op::Load { at: at + field }, Class::Int, &[]);
        let start = if appending {
            builder.int_op(IntOp::Add, load(Slot::POINTER), load(Slot::LOW))
        } else {
            load(Slot::POINTER)
        };
        builder.effect(Op::SetCursor, &[start]);
        builder.write(rope, Sink { at, room });
        // A call may have moved the buffer.
        let length = builder.int_op(IntOp::Sub, builder.value(Op::Cursor, Class::Int, &[]), load(Slot::POINTER));
        builder.effect(Op::Store { at: at + Slot::LOW }, &[length]);
    }

    /// Makes a slot hold its value.
    pub fn fill(&mut self, slot: u32) {
        let Some(mut held) = self.held.get(&slot).filter(|held| !held.in_slot).cloned() else { return };
        let (builder, at) = (self.builder, Frame::offset(slot));
        let mut known = Known { present: self.is_never_none(&held), ..Known::NOTHING };
        match &held.value {
            &Product::Register(id) if self.graph.port(slot) == PortType::VecF32 => {
                let lanes = builder.as_lanes(id);
                builder.effect(Op::SetCursor, &[builder.value(Op::Load { at: at + Slot::POINTER }, Class::Int, &[])]);
                builder.effect(Op::Put { to: 0, bytes: 8 }, &[lanes.low_half().id]);
                builder.effect(Op::Put { to: 8, bytes: 8 }, &[lanes.high_half().id]);
                builder.effect(Op::Store { at: at + Slot::LOW }, &[builder.word(4)]);
                self.preparation.capacities.push((slot, 4));
                held.value = Product::Opaque;
            }
            Product::Register(id) => {
                builder.effect(Op::Store { at: at + Slot::LOW }, &[*id]);
                known.greatest = builder.greatest(*id);
            }
            Product::Text(rope) => {
                let room = rope.room() + TEXT_OVERRUN;
                self.write(slot, rope, room, false);
                self.preparation.capacities.push((slot, room));
                // A bound that doubled with each string would be reserved in full, whatever the limit on text.
                known.longest = rope.longest().filter(|&longest| longest <= UNCOUNTED_LENGTH);
                known.plain = rope.is_plain();
                held.value = self.in_slot(slot, known);
            }
            Product::Opaque => unreachable!("an expansion gives only what native code can hold"),
        }
        // Explaining a failure runs the step's body, which may raise the flag. So may a row that passes over it.
        let writer = self.graph.writer(slot).map(|step| &self.graph.steps[step as usize]);
        match known.present && writer.is_none_or(|step| !step.site.body.traits.fails && !step.is_guarded) {
            true => self.preparation.present.push(slot),
            false => builder.effect(Op::StoreFlag { at: at + Slot::NONE }, &[held.none]),
        }
        self.known.insert(slot, known);
        self.held.insert(slot, Held { in_slot: true, ..held });
    }

    /// Runs `expand` on the values of `slots`, and fills those that it reads from memory.
    pub fn expand(
        &mut self,
        slots: &[u32],
        takes_none: bool,
        expand: impl FnOnce(&Expansion),
    ) -> (SmallVec<[Product; 2]>, Id, Id) {
        let builder = self.builder;
        let operand = |&slot: &u32| {
            let Held { value, none, .. } = self.read(slot);
            Operand {
                port: self.graph.port(slot),
                value,
                none,
                at: Frame::offset(slot),
                wanted_in_slot: Cell::new(false),
            }
        };
        let operands: SmallVec<[Operand; 3]> = slots.iter().map(operand).collect();
        let masks = operands.iter().map(|operand| operand.none).filter(|_| !takes_none);
        let skipped = masks.reduce(|a, b| builder.int_op(IntOp::Or, a, b)).unwrap_or_else(|| builder.word(0));
        let expansion = Expansion::new(builder, &operands, skipped);
        expand(&expansion);
        let outcome = expansion.finish();
        for (&slot, _) in slots.iter().zip(&operands).filter(|(_, operand)| operand.wanted_in_slot.get()) {
            self.fill(slot);
        }
        outcome
    }

    /// Translates a step, and fills those of its results that `escape`.
    pub fn step(&mut self, index: u32, escapes: impl Fn(u32) -> bool) {
        let step = &self.graph.steps[index as usize];
        self.builder.mark(index);
        let guard = self.guards.map_or(GuardId::ALWAYS, |guards| guards.of(step.results.start));
        let is_certain = guard == GuardId::ALWAYS;
        let Some(expand) = step.site.body.expand.as_ref().filter(|_| is_certain || !step.is_branched_over()) else {
            return self.call(index, guard);
        };
        let (results, failure, none) = self.expand(&step.operands, step.site.body.traits.takes_none, &**expand);
        if self.guards.is_some() {
            let taint = self.inherited_taint(index) | self.builder.as_int(failure).ne(0);
            if is_certain {
                self.leave_if(taint, index);
            } else {
                self.taints.extend(step.results.clone().map(|slot| (slot, taint.id)));
            }
        } else if self.builder.constant(failure) != Some(0) {
            self.fail_if(failure, index);
        }
        assert_eq!(results.len(), step.results.len(), "`{}` gives each of its results", step.label.node);
        for (slot, mut value) in step.results.clone().zip(results) {
            // Text that may be long is written only if it is wanted.
            if let (Product::Text(rope), Some(guards), false) = (&mut value, self.guards, is_certain)
                && rope.longest().is_none_or(|longest| longest > UNCOUNTED_LENGTH)
            {
                let is_wanted = self.guard_value(guards, guard) & self.builder.as_int(self.taints[&slot]).eq(0);
                *rope = Rope::choice(is_wanted, std::mem::take(rope), Rope::default());
            }
            let in_place = match &value {
                Product::Text(rope) => {
                    let short = rope.longest().is_some_and(|longest| longest <= UNCOUNTED_LENGTH);
                    short
                        && rope.size() <= MOST_PIECES_IN_PLACE
                        && self.text_reads.get(&slot).is_none_or(|&reads| reads < 2)
                }
                _ => class_of(self.graph.port(slot)).is_some(),
            };
            self.held.insert(slot, Held { value, none, in_slot: false });
            if escapes(slot) || !in_place {
                self.fill(slot);
            }
        }
    }

    fn fail_if(&mut self, condition: Id, index: u32) {
        let status = Status::failed(index).0 | Status::UNEXPLAINED;
        let mut failure = Failure { status, words: SmallVec::new(), flags: SmallVec::new() };
        for &slot in &self.graph.steps[index as usize].operands {
            match self.read(slot) {
                Held { value: Product::Register(id), none, in_slot: false } => {
                    failure.words.push((Frame::offset(slot) + Slot::LOW, id));
                    failure.flags.push((Frame::offset(slot) + Slot::NONE, none));
                }
                _ => self.fill(slot),
            }
        }
        self.builder.fail_if(condition, failure);
    }

    fn call(&mut self, index: u32, guard: GuardId) {
        let (builder, step) = (self.builder, &self.graph.steps[index as usize]);
        let mut present = !step.site.body.traits.may_be_none;
        for &slot in &step.operands {
            let held = self.read(slot);
            present &= self.is_never_none(&held);
            self.fill(slot);
        }
        let site = builder.address(std::ptr::from_ref(&step.site).cast());
        let call = || builder.effect(Op::CallStep, &[builder.address(Site::call as *const ()), site]);
        match self.guards {
            None => call(),
            Some(guards) => {
                let is_needed = self.guard_value(guards, guard);
                let taint = self.inherited_taint(index);
                self.leave_if(is_needed & taint, index);
                builder.when(is_needed.id, call);
            }
        }
        // A variadic body may leave a result unset, so only a typed one is believed.
        let known = Known { present: present && step.site.body.traits.typed, ..Known::NOTHING };
        self.known.extend(step.results.clone().map(|slot| (slot, known)));
    }
}
