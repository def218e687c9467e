//! Translates steps to micro-ops. A value stays in a register, and text stays a rope, until a slot must hold it: because
//! something outside the function reads it, a call does, or a failure's message will.
//!
//! `None` is a mask beside each value. An inline step runs whether or not its operands are `None`, and their masks become
//! its own. Where a mask is known to be 0, which is nearly everywhere, the simplifier leaves no trace of it.

use std::cell::Cell;
use std::mem::offset_of;

use smallvec::SmallVec;

use super::translation::{Preparation, Variant};
use crate::codegen::micro::{
    Builder, Id, IntOp, LONGEST_BLOCK_COPY, Op, Piece, RegClass, Rope, Sink, Stub, TEXT_OVERRUN, USUAL_TEXT,
};
use crate::map::Map;
use crate::nodes::{Expanded, Expansion, Extent, Product, Site, UNCOUNTED_LENGTH, WireValue, class_of};
use crate::plan::{Cone, Graph, GuardId, Guards, Life, WrittenBy};
use crate::runtime::{Frame, Header, Slot, SlotId, Status, StepId, Watch};
use crate::value::{PortType, ValueRef};

/// A rope of more pieces is written where it is made, so that a chain of strings stays linear.
const MOST_PIECES_IN_PLACE: usize = 256;

/// What holds of a slot whenever the code of one translation needs it.
#[derive(Clone, Copy)]
struct Known {
    present: bool,
    greatest: u64,
    longest: Option<usize>,
    plain: bool,
}

impl Known {
    const NOTHING: Self = Self { present: false, greatest: u64::MAX, longest: None, plain: false };
    const PRESENT: Self = Self { present: true, ..Self::NOTHING };
}

/// What the functions of one translation share: what each may take for granted of a slot, and what the frame needs.
#[derive(Default)]
pub(super) struct Knowledge {
    slots: Map<SlotId, Known>,
    pub preparation: Preparation,
}

impl Knowledge {
    /// That these slots are not `None`.
    pub fn present(slots: impl Iterator<Item = SlotId>) -> Self {
        Self { slots: slots.map(|slot| (slot, Known::PRESENT)).collect(), ..Self::default() }
    }

    /// What a variant of a selection's code starts from.
    pub fn of(cone: &Cone, variant: Variant) -> Self {
        if variant.all_present {
            Self::present(cone.externs.iter().chain(&cone.settled).copied())
        } else {
            Self::default()
        }
    }
}

pub(super) fn is_short(rope: &Rope) -> bool {
    rope.longest().is_some_and(|longest| longest <= UNCOUNTED_LENGTH)
}

/// The slots that some steps read, each as often as they do.
pub(super) fn reads_of<'a>(graph: &'a Graph, steps: &'a [StepId]) -> impl Iterator<Item = SlotId> + 'a {
    steps.iter().flat_map(|&step| graph.steps[step].operands.iter().copied())
}

/// A slot's value within one function.
#[derive(Clone)]
pub(super) struct Translated {
    pub value: Product,
    pub none: Id,
    in_slot: bool,
}

/// An argument of a function: a number, its two halves, or a buffer's address and length; and 1 where it is `None`.
#[derive(Clone, Copy)]
pub(super) struct Received {
    pub parts: [Id; 2],
    pub none: Id,
}

pub(super) struct Translator<'a> {
    pub graph: &'a Graph,
    pub builder: &'a Builder,
    knowledge: &'a mut Knowledge,
    held: Map<SlotId, Translated>,
    /// How often the function reads each text slot.
    text_reads: Map<SlotId, u32>,
    /// Makes the value of an input that is an argument, when it is first read.
    pub arguments: Option<&'a dyn Fn(SlotId) -> Option<Received>>,
    /// The address and the length of each argument that is a buffer. Its slot is lent them, and is given no copy.
    loans: Map<SlotId, [Id; 2]>,
    /// For a row with lazy steps, when it needs each step.
    pub guards: Option<&'a Guards>,
    pub guard_values: Map<GuardId, Id>,
    /// The taint of each slot that may have one.
    pub taints: Map<SlotId, Id>,
    /// Whether a row that fails is run again by its pulls, so that a stub need explain nothing.
    pub is_replayed: bool,
    /// Whether the steps are those of a tile's script, which may raise the flag of any of their slots.
    pub is_in_tile: bool,
}

impl<'a> Translator<'a> {
    /// `reads` are the slots that the function will read, each as often as it will.
    pub fn new(
        graph: &'a Graph,
        builder: &'a Builder,
        knowledge: &'a mut Knowledge,
        reads: impl Iterator<Item = SlotId>,
    ) -> Self {
        let mut text_reads = Map::default();
        for slot in reads.filter(|&slot| graph.port(slot) == PortType::Str) {
            *text_reads.get_or_insert_with(slot, Default::default) += 1;
        }
        let held = Map::with_capacity(28);
        let (guard_values, taints) = Default::default();
        Self {
            graph,
            builder,
            knowledge,
            held,
            text_reads,
            arguments: None,
            loans: Map::default(),
            guards: None,
            guard_values,
            taints,
            is_replayed: false,
            is_in_tile: false,
        }
    }

    /// Says that a slot's value, which is not `None`, is in a register.
    pub fn define(&mut self, slot: SlotId, value: Id) {
        self.held
            .insert(slot, Translated { value: Product::Register(value), none: self.builder.word(0), in_slot: false });
    }

    /// The ordinal that the cursor which drives the kernel has at a cycle. The sum saturates.
    pub fn ordinal_at(&self, cycle: Id) -> Id {
        let start = self.builder.value(Op::Load { at: offset_of!(Header, first_ordinal) as u32 }, RegClass::Int, &[]);
        let start = self.builder.as_int(start);
        (start + self.builder.as_int(cycle).min(!start)).id
    }

    /// Leaves the function, which has done nothing yet, if one of the cells at these places has news.
    pub fn watch(&self, places: &[u32]) {
        if places.is_empty() {
            return;
        }
        let builder = self.builder;
        let watches = builder.value(Op::Load { at: offset_of!(Header, watches) as u32 }, RegClass::Int, &[]);
        for &place in places {
            let field = |offset: usize| {
                builder.word_past(watches, (place as usize * size_of::<Watch>() + offset) / 8, RegClass::Int)
            };
            let version = builder.as_int(builder.word_past(field(offset_of!(Watch, version)), 0, RegClass::Int));
            let has_news = version.ne(builder.as_int(field(offset_of!(Watch, seen))));
            builder.fail_if(has_news.id, Stub::new(Status::NOT_RUN));
        }
    }

    pub fn is_never_none(&self, held: &Translated) -> bool {
        self.builder.constant(held.none) == Some(0)
    }

    pub fn read(&mut self, slot: SlotId) -> Translated {
        if let Some(held) = self.held.get(&slot) {
            return held.clone();
        }
        if let Some(received) = self.arguments.and_then(|receive| receive(slot)) {
            return self.receive(slot, received);
        }
        let held = if self.graph.lives[slot] == Life::Constant { self.constant(slot) } else { self.load(slot) };
        if self.graph.port(slot) == PortType::Str && self.graph.lives[slot] != Life::Constant {
            self.knowledge.preparation.capacities.push((slot, USUAL_TEXT));
        }
        self.held.insert(slot, held.clone());
        held
    }

    fn receive(&mut self, slot: SlotId, Received { parts, none }: Received) -> Translated {
        let (port, [first, second]) = (self.graph.port(slot), parts.map(|part| self.builder.as_int(part)));
        let value = match class_of(port) {
            Some(RegClass::Lanes) => first.join(second).into(),
            Some(_) => Product::Register(first.id),
            None if port == PortType::Str => {
                let [address, length] = parts;
                Rope::from(Piece::Borrowed { address, length, longest: None, plain: false, is_padded: false }).into()
            }
            None => Product::Opaque,
        };
        if port.is_buffer() {
            self.loans.insert(slot, parts);
        }
        self.hold(slot, value, none);
        self.held[&slot].clone()
    }

    fn constant(&self, id: SlotId) -> Translated {
        let (builder, slot) = (self.builder, &self.graph.start[id]);
        let value = match (class_of(slot.port()), slot.get()) {
            (Some(RegClass::Float), _) => Product::Register(builder.float_constant(f64::from_bits(slot.word()))),
            (Some(RegClass::Int), _) => Product::Register(builder.word(slot.word())),
            (Some(_), _) => {
                let half = |word| builder.as_int(builder.word(word));
                half(slot.word()).join(half((slot.double_word() >> 64) as u64)).into()
            }
            (_, ValueRef::Str(text)) if text.len() <= UNCOUNTED_LENGTH && slot.port() == PortType::Str => {
                Rope::from(text).into()
            }
            (_, ValueRef::None) if slot.port() == PortType::Str => Rope::default().into(),
            _ => self.in_slot(id, Known::NOTHING),
        };
        Translated { value, none: builder.word(slot.none.into()), in_slot: true }
    }

    fn in_slot(&self, slot: SlotId, Known { longest, plain, .. }: Known) -> Product {
        match self.graph.port(slot) {
            PortType::Str => Rope::from(Piece::Stored { at: Frame::offset(slot), longest, plain }).into(),
            _ => Product::Opaque,
        }
    }

    fn load(&self, slot: SlotId) -> Translated {
        let (builder, port, at) = (self.builder, self.graph.port(slot), Frame::offset(slot));
        let mut known = self.knowledge.slots.get(&slot).copied().unwrap_or(Known::NOTHING);
        known.present |= self.graph.is_coordinate(slot);
        // Only inline code can leave a word outside its type, and then only under `None`.
        if known.present || self.graph.written_by[slot] == WrittenBy::Input {
            known.greatest = known.greatest.min(port.greatest_word());
        }
        let value = match class_of(port) {
            Some(RegClass::Int) => {
                // SAFETY: the slot holds a word of its type, or one that this translation has stored with this bound.
                Product::Register(unsafe { builder.bounded(Op::Load { at: at + Slot::LOW }, &[], known.greatest) })
            }
            Some(class) => Product::Register(builder.value(Op::Load { at: at + Slot::LOW }, class, &[])),
            None => self.in_slot(slot, known),
        };
        let none = if known.present { builder.word(0) } else { builder.flag(at + Slot::NONE) };
        Translated { value, none, in_slot: true }
    }

    /// A pull brings up only the late operands that its step needs. Another may hold any word that a row with guards
    /// left there, so no bound is claimed for them.
    fn read_late_operands(&mut self, index: StepId) {
        for &slot in self.graph.steps[index].later_operands() {
            let is_loaded = !self.held.contains_key(&slot) && self.graph.lives[slot] != Life::Constant;
            if is_loaded && class_of(self.graph.port(slot)) == Some(RegClass::Int) {
                let value = Product::Register(self.load_word(slot, Slot::LOW));
                let is_present = self.graph.is_coordinate(slot)
                    || self.knowledge.slots.get(&slot).is_some_and(|known| known.present);
                let none =
                    if is_present { self.builder.word(0) } else { self.builder.flag(Frame::offset(slot) + Slot::NONE) };
                self.held.insert(slot, Translated { value, none, in_slot: true });
            }
        }
    }

    fn load_word(&self, slot: SlotId, field: u32) -> Id {
        self.builder.value(Op::Load { at: Frame::offset(slot) + field }, RegClass::Int, &[])
    }

    /// Appends `rope` to a text slot that has `room` bytes free, and gives its length.
    pub fn append(&self, slot: SlotId, rope: &Rope, room: usize) -> Id {
        let end = self.builder.int_op(IntOp::Add, self.load_word(slot, Slot::POINTER), self.load_word(slot, Slot::LOW));
        self.write(slot, end, rope, room)
    }

    /// Writes `rope` at an address in a text slot's buffer, and ends the text there.
    fn write(&self, slot: SlotId, start: Id, rope: &Rope, room: usize) -> Id {
        let (builder, at) = (self.builder, Frame::offset(slot));
        builder.effect(Op::SetCursor, &[start]);
        builder.write(rope, Sink { at, room });
        // A call may have moved the buffer.
        let end = builder.value(Op::Cursor, RegClass::Int, &[]);
        let length = builder.int_op(IntOp::Sub, end, self.load_word(slot, Slot::POINTER));
        builder.effect(Op::Store { at: at + Slot::LOW }, &[length]);
        length
    }

    /// Makes a slot hold its value.
    pub fn fill(&mut self, slot: SlotId) {
        let Some(mut held) = self.held.get(&slot).filter(|held| !held.in_slot).cloned() else { return };
        let (builder, at) = (self.builder, Frame::offset(slot));
        let mut known = Known { present: self.is_never_none(&held), ..Known::NOTHING };
        match &held.value {
            _ if self.loans.contains_key(&slot) => {
                let [address, length] = self.loans[&slot];
                builder.effect(Op::Store { at: at + Slot::POINTER }, &[address]);
                builder.effect(Op::Store { at: at + Slot::LOW }, &[length]);
            }
            &Product::Register(id) if self.graph.port(slot) == PortType::VecF32 => {
                let lanes = builder.as_lanes(id);
                builder
                    .effect(Op::SetCursor, &[builder.value(Op::Load { at: at + Slot::POINTER }, RegClass::Int, &[])]);
                builder.effect(Op::Put { to: 0, bytes: 8 }, &[lanes.low_half().id]);
                builder.effect(Op::Put { to: 8, bytes: 8 }, &[lanes.high_half().id]);
                builder.effect(Op::Store { at: at + Slot::LOW }, &[builder.word(4)]);
                self.knowledge.preparation.capacities.push((slot, 4));
                held.value = Product::Opaque;
            }
            Product::Register(id) => {
                builder.effect(Op::Store { at: at + Slot::LOW }, &[*id]);
                known.greatest = builder.greatest(*id);
            }
            Product::Text(rope) => {
                let room = rope.room() + TEXT_OVERRUN;
                self.write(slot, self.load_word(slot, Slot::POINTER), rope, room);
                // Its readers copy a short text in whole blocks, even if a call has written it.
                let in_blocks = rope.longest().filter(|&longest| longest <= LONGEST_BLOCK_COPY);
                self.knowledge.preparation.capacities.push((slot, room.max(in_blocks.unwrap_or(0) + TEXT_OVERRUN)));
                // A bound that doubled with each string would be reserved in full, whatever the limit on text.
                known.longest = rope.longest().filter(|&longest| longest <= UNCOUNTED_LENGTH);
                known.plain = rope.is_plain();
                held.value = self.in_slot(slot, known);
            }
            Product::Opaque => unreachable!("an expansion gives only what native code can hold"),
        }
        // Explaining a failure runs the step's body, which may raise the flag. So may a row that passes over it.
        let writer = self.graph.writer(slot).map(|step| &self.graph.steps[step]);
        match known.present
            && !self.is_in_tile
            && writer.is_none_or(|step| !step.site.body.traits.fails && !step.is_guarded)
        {
            true => self.knowledge.preparation.present.push(slot),
            false => builder.effect(Op::StoreFlag { at: at + Slot::NONE }, &[held.none]),
        }
        self.knowledge.slots.insert(slot, known);
        self.held.insert(slot, Translated { in_slot: true, ..held });
    }

    /// Runs `expand` on the values of `slots`, and fills those that it reads from memory.
    pub fn expand(&mut self, slots: &[SlotId], takes_none: bool, expand: &dyn Fn(&Expansion)) -> Expanded {
        let builder = self.builder;
        let mut operands = SmallVec::<[WireValue; 3]>::new();
        for &slot in slots {
            let Translated { value, none, .. } = self.read(slot);
            let (port, at) = (self.graph.port(slot), Frame::offset(slot));
            operands.push(WireValue { port, value, none, at, wanted_in_slot: Cell::new(false) });
        }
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
    pub fn step(&mut self, index: StepId, escapes: &dyn Fn(SlotId) -> bool) {
        let step = &self.graph.steps[index];
        self.builder.mark(Some(index));
        if step.is_lazy && self.guards.is_none() {
            self.read_late_operands(index);
        }
        let guard = self.guards.map_or(GuardId::ALWAYS, |guards| guards.of(step.results.start));
        let is_certain = guard == GuardId::ALWAYS;
        let traits = step.site.body.traits;
        let stays_inline = is_certain || !step.is_branched_over() || traits.heeds_guard;
        let Some(expand) = step.site.body.expand.as_ref().filter(|_| stays_inline) else {
            return self.call(index, guard);
        };
        let is_tested = is_certain && self.test_divisor(index);
        let wanted = (traits.heeds_guard && !is_certain).then(|| self.guard_value(guard));
        self.lay_out_bytes(index);
        let Expanded { results, failure, none } = self.expand(&step.operands, traits.takes_none, &|e| {
            if let Some(wanted) = wanted {
                e.want_only_if(wanted);
            }
            expand.call(e);
        });
        let failure = if is_tested { self.builder.word(0) } else { failure };
        if self.guards.is_some() {
            self.taint_or_leave(index, guard, failure);
        } else if self.builder.constant(failure) != Some(0) {
            self.builder.fail_if(failure, self.stub(index));
        }
        assert_eq!(results.len(), step.results.len(), "`{}` gives each of its results", step.label.node);
        for (slot, mut value) in step.results.iter().zip(results) {
            if let (Product::Text(rope), false) = (&mut value, is_certain)
                && !is_short(rope)
                && !rope.is_view()
            {
                *rope = Rope::choice(self.is_wanted(slot, guard), std::mem::take(rope), Rope::default());
            }
            self.hold(slot, value, none);
            if escapes(slot) {
                self.fill(slot);
            }
        }
    }

    /// Gives a slot its value, which stays out of it if it can.
    pub fn hold(&mut self, slot: SlotId, value: Product, none: Id) {
        let can_wait = self.can_wait(slot, &value);
        self.held.insert(slot, Translated { value, none, in_slot: false });
        if !can_wait {
            self.fill(slot);
        }
    }

    /// Takes a slot's value to be as `read` once gave it.
    pub fn put_back(&mut self, slot: SlotId, held: Translated) {
        self.held.insert(slot, held);
    }

    /// Reads a number now, and stores it again for whatever needs it in its slot later.
    pub fn take_from_slot(&mut self, slot: SlotId) {
        let held = self.read(slot);
        self.held.insert(slot, Translated { in_slot: false, ..held });
    }

    /// Whether a value can stay out of its slot: a number or a view can, and so can a small rope that is read only
    /// once, or that is a few copies from tables.
    fn can_wait(&self, slot: SlotId, value: &Product) -> bool {
        let Product::Text(rope) = value else { return class_of(self.graph.port(slot)).is_some() };
        if rope.is_view() {
            return true;
        }
        let is_read_once = self.text_reads.get(&slot).is_none_or(|&reads| reads < 2);
        is_short(rope)
            && rope.size() <= MOST_PIECES_IN_PLACE
            && (is_read_once || matches!(rope.0[..], [Piece::Entry { .. }]) || rope.is_cheap())
    }

    /// Puts in its slot each text whose bytes a step reads, unless they lie in memory already.
    pub fn lay_out_bytes(&mut self, index: StepId) {
        let step = &self.graph.steps[index];
        if !step.site.body.traits.reads_bytes {
            return;
        }
        for &slot in &step.operands {
            let must_be_written = match self.read(slot).value {
                Product::Text(rope) => {
                    !matches!(rope.0[..], [] | [Piece::Literal(_) | Piece::Stored { .. } | Piece::Borrowed { .. }])
                }
                Product::Register(_) => false,
                Product::Opaque => true,
            };
            if must_be_written {
                self.fill(slot);
            }
        }
    }

    /// Makes a division's test ahead of it, if no operand can be `None`. Gives whether it did.
    fn test_divisor(&mut self, index: StepId) -> bool {
        let step = &self.graph.steps[index];
        if !(step.site.body.traits.divides && step.site.body.traits.fails) {
            return false;
        }
        let [dividend, divisor] = [0, 1].map(|place| self.read(step.operands[place]));
        let Product::Register(word) = divisor.value else { return false };
        let can =
            self.is_never_none(&dividend) && self.is_never_none(&divisor) && self.builder.constant(word).is_none();
        if can {
            let stub = if self.guards.is_some() { Stub::new(Status::failed(index)) } else { self.stub(index) };
            self.builder.fail_if_zero(word, stub);
        }
        can
    }

    /// A stub that leaves the step's operands in their slots, for its body to explain the failure.
    fn stub(&mut self, index: StepId) -> Stub {
        let mut stub = Stub::new(Status::unexplained(index));
        if self.is_replayed {
            return stub;
        }
        for &slot in &self.graph.steps[index].operands {
            match self.read(slot) {
                Translated { value: Product::Register(id), none, in_slot: false } => {
                    stub.words.push((Frame::offset(slot) + Slot::LOW, id));
                    stub.flags.push((Frame::offset(slot) + Slot::NONE, none));
                }
                _ => self.fill(slot),
            }
        }
        stub
    }

    fn call(&mut self, index: StepId, guard: GuardId) {
        let (builder, step) = (self.builder, &self.graph.steps[index]);
        let mut present = !step.site.body.traits.may_be_none;
        for &slot in &step.operands {
            let held = self.read(slot);
            present &= self.is_never_none(&held);
            self.fill(slot);
        }
        // SAFETY: an executable keeps its graph, and a function lives for ever.
        let [site, thunk] =
            [std::ptr::from_ref(&step.site).cast(), Site::call as *const ()].map(|at| unsafe { builder.address(at) });
        let call = || _ = builder.call(Op::CallStep, RegClass::Effect, &[thunk, site], "the node's body");
        let is_needed = if self.guards.is_some() { self.must_call(index, guard).id } else { builder.word(1) };
        // In a pull, a lazy tile has yet to ask for its later operands.
        let outline = step.outline.as_deref().filter(|_| self.guards.is_some() || !step.is_lazy);
        builder.branch(is_needed, false, |is_needed| match (is_needed, outline) {
            (false, _) => {}
            (true, None) => call(),
            (true, Some(outline)) => builder.when(self.outlined_tile(outline).id, call),
        });
        // A variadic body may leave a result unset, so only a typed one is believed.
        let present = present && step.site.body.traits.typed;
        let Extent { longest, plain } = step.site.body.traits.extent;
        let longest = longest.filter(|&longest| longest <= LONGEST_BLOCK_COPY);
        if let (Some(longest), PortType::Str) = (longest, self.graph.port(step.results.start)) {
            self.knowledge.preparation.capacities.push((step.results.start, longest + TEXT_OVERRUN));
        }
        let known = Known { present, longest, plain, ..Known::NOTHING };
        self.knowledge.slots.extend(step.results.iter().map(|slot| (slot, known)));
    }
}
