//! Translates one row of a batch, from its inputs to the host's columns, and notes what splitting it must respect.

use std::mem::offset_of;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::plan::{ColumnRole, Delivery, MOST_ROWS_A_CALL, Room};
use crate::codegen::micro::split::{ColumnCall, RowSketch};
use crate::codegen::micro::{Builder, Dialect, Id, Op, Piece, RegClass, Rope, TEXT_OVERRUN};
use crate::engine::column::GAPS_A_WORD;
use crate::engine::native::translate::{Knowledge, Received, Translator};
use crate::engine::native::translation::{Coordinates, Preparation, Variant};
use crate::engine::signature::Signature;
use crate::map::Map;
use crate::nodes::{ColumnForm, Extent, Product, Purity, class_of};
use crate::plan::{Cone, Graph, GuardId, Step};
use crate::runtime::{ChunkShape, Frame, Header, InputId, Slot, SlotId, StepId};
use crate::value::PortType;

/// A sink is given room for as many rows as fit in this, so that one with a generous bound stays small.
const ROOM_A_CALL: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(in crate::engine) struct Request<'a> {
    pub graph: &'a Graph,
    pub cone: &'a Cone,
    pub delivery: Delivery<'a>,
    pub variant: Variant,
    /// That of a function.
    pub signature: Option<&'a Signature>,
}

/// A step that runs a column at a time, and which of its operands and results have a column of gaps.
pub(super) struct CalledByColumn {
    pub step: StepId,
    pub operand_gaps: Vec<bool>,
    pub result_gaps: bool,
}

#[derive(Default)]
pub(super) struct Needs {
    pub columns: Vec<ColumnRole>,
    pub rooms: Vec<Room>,
    /// For each of the sketch's column calls.
    pub steps: Vec<CalledByColumn>,
    pub by_value: Vec<(usize, SlotId)>,
    pub preparation: Preparation,
}

impl Needs {
    /// Gives the new column's address. `table` is that of the table of addresses.
    fn add_column(&mut self, builder: &Builder, table: Id, role: ColumnRole) -> Id {
        self.columns.push(role);
        let place = builder.word(self.columns.len() as u64 - 1);
        builder.value(Op::Lookup { skip: 0, length: u32::MAX }, RegClass::Int, &[table, place])
    }
}

/// The addresses of an argument's columns, and its bit in that of the gaps.
struct ArgumentColumns {
    words: Id,
    lengths: Option<Id>,
    gap: Option<(Id, u64)>,
}

/// The columns of each argument that is read.
fn argument_columns(request: Request, builder: &Builder, table: Id, needs: &mut Needs) -> Map<SlotId, ArgumentColumns> {
    let (mut columns, mut groups) = (Map::default(), Map::default());
    let (Some(signature), Coordinates::Passed { has_gaps }) = (request.signature, request.variant.coordinates) else {
        return columns;
    };
    let is_read: FxHashSet<_> = request.cone.reads(request.graph).collect();
    let mut add = |role| needs.add_column(builder, table, role);
    for (place, parameter) in signature.parameters.iter().enumerate() {
        if !is_read.contains(&parameter.input.slot()) {
            continue;
        }
        let words = add(ColumnRole::Argument(place));
        let lengths = parameter.port.is_buffer().then(|| add(ColumnRole::ArgumentLengths));
        let gap = parameter.gap.filter(|_| has_gaps).map(|gap| {
            let group = gap / GAPS_A_WORD;
            (*groups.get_or_insert_with(group, || add(ColumnRole::Gaps(group))), 1 << (gap % GAPS_A_WORD))
        });
        columns.insert(parameter.input.slot(), ArgumentColumns { words, lengths, gap });
    }
    columns
}

impl ArgumentColumns {
    fn load(&self, builder: &Builder, port: PortType) -> Received {
        let word = |column| builder.value(Op::LoadColumn { skip: 0 }, RegClass::Int, &[column]);
        let first = load_word(builder, self.words, port);
        let none = self.gap.map_or(builder.word(0), |(gaps, bit)| (builder.as_int(word(gaps)) & bit).ne(0).id);
        Received { parts: [first, self.lengths.map_or(Id::ABSENT, word)], none }
    }
}

/// The row's word of an input that comes in a column.
fn load_word(builder: &Builder, column: Id, port: PortType) -> Id {
    let load = Op::LoadColumn { skip: 0 };
    match class_of(port) {
        // SAFETY: a coordinate is any word, and a `GatheredColumn` or a `Passed` gives only words of its input's type.
        Some(RegClass::Int) => unsafe { builder.bounded(load, &[column], port.greatest_word()) },
        class => builder.value(load, class.unwrap_or(RegClass::Int), &[column]),
    }
}

struct Sketcher<'a> {
    request: Request<'a>,
    translator: Translator<'a>,
    /// The address of the table of addresses.
    table: Id,
    needs: Needs,
    calls: Vec<ColumnCall>,
    ties: Vec<Range<usize>>,
    draws: Option<Range<usize>>,
    /// For each value that is no number and rests on a slot's, where the first of those was written.
    in_slots_since: Map<SlotId, usize>,
}

/// `may_call` says whether a step may run a column at a time.
pub(super) fn sketch(request: Request, dialect: Dialect, may_call: impl Fn(StepId) -> bool) -> (RowSketch, Needs) {
    let Request { graph, cone, variant, .. } = request;
    let builder = Builder::new(Dialect { is_sketch: true, marks_steps: true, ..dialect }, cone.steps.len());
    let mut knowledge = Knowledge::of(cone, variant);
    let table = builder.value(Op::Load { at: offset_of!(Header, columns) as u32 }, RegClass::Int, &[]);
    let mut needs = Needs::default();
    let own_columns = needs.add_column(&builder, table, ColumnRole::Own);
    let arguments = argument_columns(request, &builder, table, &mut needs);
    let argument = |slot| Some(arguments.get(&slot)?.load(&builder, graph.port(slot)));
    let mut translator = Translator::new(graph, &builder, &mut knowledge, cone.reads(graph));
    (translator.guards, translator.is_replayed) = (cone.guards.as_deref(), !cone.has_effects);
    let (calls, ties, draws, in_slots_since) = Default::default();
    let mut sketcher = Sketcher { request, translator, table, needs, calls, ties, draws, in_slots_since };

    match request.signature {
        Some(_) => sketcher.translator.arguments = Some(&argument),
        None => sketcher.define_inputs(),
    }
    sketcher.steps_and_outputs(may_call);

    let Sketcher { needs, calls, ties, draws, .. } = sketcher;
    let mut sketch = builder.finish_sketch(own_columns);
    let inputs = graph.coordinates.iter().chain(cone.varying.iter().copied()).map(|input| input.slot());
    // A function's other coordinates stay as they are.
    let inputs = inputs.filter(|slot| request.signature.is_none() || arguments.contains_key(slot));
    let results = cone.steps.iter().flat_map(|&step| graph.steps[step].results.iter());
    let outlines = cone.steps.iter().filter_map(|&step| graph.steps[step].outline.as_ref());
    let results = results.chain(outlines.flat_map(|outline| outline.slots.iter()));
    let fields = |slot| [Slot::LOW, Slot::CAPACITY, Slot::POINTER, Slot::NONE].map(|field| Frame::offset(slot) + field);
    sketch.varying = inputs.chain(results).chain(graph.sinks.iter()).flat_map(fields).collect::<FxHashSet<_>>();
    (sketch.calls, sketch.ties, sketch.draws) = (calls, ties, draws);
    (sketch, Needs { preparation: knowledge.preparation, ..needs })
}

impl<'a> Sketcher<'a> {
    fn builder(&self) -> &'a Builder {
        self.translator.builder
    }

    /// Gives the new column's address.
    fn add_column(&mut self, role: ColumnRole) -> Id {
        self.needs.add_column(self.builder(), self.table, role)
    }

    fn store(&mut self, role: ColumnRole, value: Id) {
        let address = self.add_column(role);
        self.builder().effect(Op::StoreColumn { skip: 0 }, &[address, value]);
    }

    fn define_inputs(&mut self) {
        let (Request { graph, cone, variant, .. }, builder) = (self.request, self.builder());
        let load = |field: usize| builder.as_int(builder.value(Op::Load { at: field as u32 }, RegClass::Int, &[]));
        // SAFETY: no call of a loop takes more rows.
        let row = unsafe { builder.bounded(Op::Row, &[], MOST_ROWS_A_CALL as u64 - 1) };
        let cycle = builder.as_int(builder.counter(load(offset_of!(Header, first_cycle)).id, row));
        let is_read: FxHashSet<_> = cone.reads(graph).filter(|&slot| !cone.computes(slot)).collect();
        for input in
            graph.coordinates.iter().chain(cone.varying.iter().copied()).filter(|input| is_read.contains(&input.slot()))
        {
            let value = match (variant.coordinates, graph.coordinates.contains(input)) {
                (Coordinates::Cycle, true) => cycle.id,
                (Coordinates::Cycle, false) => self.translator.ordinal_at(cycle.id),
                (Coordinates::Given, false) => self.translator.ordinal_at(builder.word(0)),
                (Coordinates::Given, true) | (Coordinates::Gathered | Coordinates::Passed { .. }, _) => {
                    self.load_input(input);
                    continue;
                }
            };
            self.translator.define(input.slot(), value);
        }
    }

    fn load_input(&mut self, input: InputId) {
        let (builder, port, load) = (self.builder(), self.request.graph.port(input.slot()), Op::LoadColumn { skip: 0 });
        let (start, column) = (builder.length(), self.add_column(ColumnRole::Input(input)));
        let value = match class_of(port) {
            Some(_) => Product::Register(load_word(builder, column, port)),
            None => {
                let [buffer, lengths] =
                    [ColumnRole::Buffer(input), ColumnRole::Lengths(input)].map(|role| self.add_column(role));
                let [offset, length] = [column, lengths].map(|column| builder.value(load, RegClass::Int, &[column]));
                let address = (builder.as_int(offset) + builder.as_int(buffer)).id;
                Rope::from(Piece::Borrowed { address, length, longest: None, plain: false, is_padded: false }).into()
            }
        };
        self.translator.hold(input.slot(), value, builder.word(0));
        self.close(start, &[], [input.slot()].into_iter());
    }

    fn steps_and_outputs(&mut self, may_call: impl Fn(StepId) -> bool) {
        let Request { graph, cone, delivery, .. } = self.request;
        // A number is stored as soon as it is known, so that it holds no register.
        let mut numbers = Map::<SlotId, Vec<usize>>::default();
        for (place, &slot) in cone.outputs.iter().enumerate() {
            if matches!(delivery, Delivery::Columns) && graph.port(slot).is_word() && cone.computes(slot) {
                numbers.get_or_insert_with(slot, Default::default).push(place);
            }
        }
        for &id in &cone.steps {
            let (step, start) = (&graph.steps[id], self.builder().length());
            if may_call(id) && self.suits_columns(step) {
                self.column_call(id);
            } else {
                self.translator.step(id, &|_| false);
                if step.purity != Purity::Pure {
                    self.draws = Some(self.draws.take().map_or(start, |run| run.start)..self.builder().length());
                }
            }
            self.close(start, &step.operands, step.results.iter());
            for &place in step.results.iter().filter_map(|slot| numbers.get(&slot)).flatten() {
                self.deliver(place);
            }
        }
        self.builder().mark(None);
        if let Delivery::Text(template) = delivery {
            let start = self.builder().length();
            let expanded = self.translator.expand(&cone.outputs, true, &|e| e.give(template.rope(e, true)));
            let [Product::Text(rope)] = &expanded.results[..] else { unreachable!("it gives one text") };
            self.append(rope);
            return self.close(start, &cone.outputs, std::iter::empty());
        }
        for (place, &slot) in cone.outputs.iter().enumerate().filter(|(_, slot)| !numbers.contains_key(slot)) {
            if !graph.port(slot).has_column() {
                self.needs.by_value.push((place, slot));
                continue;
            }
            let start = self.builder().length();
            self.deliver(place);
            self.close(start, &[slot], std::iter::empty());
        }
        let (start, slots) =
            (self.builder().length(), Vec::from_iter(self.needs.by_value.iter().map(|&(_, slot)| slot)));
        for &slot in &slots {
            self.translator.read(slot);
            self.translator.fill(slot);
        }
        self.close(start, &slots, std::iter::empty());
    }

    /// Ends the micro-ops of a step, which began at `start`. Its numbers leave their slots, and it is tied to whatever
    /// wrote the slots that its other values rest on.
    fn close(&mut self, start: usize, operands: &[SlotId], results: impl Iterator<Item = SlotId>) {
        let Request { graph, cone, .. } = self.request;
        let slots = operands.iter().copied().filter(|&slot| cone.varies(graph, slot)).chain(results);
        let (numbers, others): (Vec<_>, Vec<_>) = slots.partition(|&slot| graph.port(slot).is_word());
        for slot in numbers {
            self.translator.take_from_slot(slot);
        }
        let (builder, end) = (self.builder(), self.builder().length());
        let uses_slots = (start..end).any(|place| {
            let op = builder.instruction(Id(place as u32)).op;
            matches!(op, Op::Store { .. } | Op::StoreFlag { .. } | Op::CallStep) || op.is_call() && !op.is_pure()
        });
        let since = others.iter().filter_map(|slot| self.in_slots_since.get(slot).copied());
        let since = since.chain(uses_slots.then_some(start)).min();
        self.ties.push(since.unwrap_or(start)..end);
        if let Some(since) = since {
            self.in_slots_since.extend(others.into_iter().map(|slot| (slot, since)));
        }
    }

    fn suits_columns(&mut self, step: &Step) -> bool {
        let (graph, body) = (self.request.graph, &step.site.body);
        if step.is_inline() && !body.traits.prefers_columns
            || body.column_form.is_none() && body.typed_columns.is_none()
        {
            return false;
        }
        let is_certain = self.guard_of(step) == GuardId::ALWAYS;
        let mut is_present = |&slot: &SlotId| {
            let held = self.translator.read(slot);
            self.translator.is_never_none(&held)
        };
        step.operands.iter().all(|&slot| graph.port(slot).is_word())
            && match &body.column_form {
                _ if step.purity != Purity::Pure => {
                    is_certain && body.column_form.is_some() && step.operands.is_empty()
                }
                Some(ColumnForm::Text(_)) => is_certain && step.operands.iter().all(&mut is_present),
                Some(ColumnForm::Words(_)) => is_certain || step.is_harmless(),
                Some(ColumnForm::Stateful(_)) | None => {
                    is_certain && step.results.iter().all(|slot| graph.port(slot).is_word())
                }
            }
    }

    fn guard_of(&self, step: &Step) -> GuardId {
        self.translator.guards.map_or(GuardId::ALWAYS, |guards| guards.of(step.results.start))
    }

    fn column_call(&mut self, id: StepId) {
        let (graph, builder) = (self.request.graph, self.builder());
        let (step, mut operands, mut operand_gaps) = (&graph.steps[id], Vec::new(), Vec::new());
        let (body, slot) = (&step.site.body, step.results.start);
        builder.mark(Some(id));
        if self.translator.guards.is_some() {
            self.translator.taint_or_leave(id, self.guard_of(step), builder.word(0));
        }
        for &operand in &step.operands {
            let held = self.translator.read(operand);
            let Product::Register(word) = held.value else { unreachable!("it is a number") };
            let has_gaps = !self.translator.is_never_none(&held);
            operands.extend([word].into_iter().chain(has_gaps.then_some(held.none)).map(|value| builder.hand(value)));
            operand_gaps.push(has_gaps);
        }
        let result_gaps = body.traits.may_be_none || operand_gaps.contains(&true);
        let Extent { longest, plain } = body.traits.extent;
        let greatest = if result_gaps { u64::MAX } else { graph.port(slot).greatest_word() };
        // SAFETY: `ColumnStep` gives words of their type where there is no gap, gaps of 0 or 1 where no failure waits,
        // and lengths within the extent.
        let mut results = unsafe {
            match class_of(graph.port(slot)) {
                Some(class) => vec![builder.received(class, greatest)],
                None => [u64::MAX, longest.map_or(u64::MAX, |longest| longest as u64)]
                    .map(|greatest| builder.received(RegClass::Int, greatest))
                    .into(),
            }
        };
        let value = match results[..] {
            [address, length] => {
                Rope::from(Piece::Borrowed { address, length, longest, plain, is_padded: true }).into()
            }
            _ => Product::Register(results[0]),
        };
        // SAFETY: as above.
        let none = if result_gaps { unsafe { builder.received(RegClass::Int, 1) } } else { builder.word(0) };
        results.extend(result_gaps.then_some(none));
        self.translator.hold(slot, value, none);
        // A host's body may panic, and a form for text may decline.
        let can_fail = !matches!(body.column_form, Some(ColumnForm::Words(_)));
        self.calls.push(ColumnCall { operands, results, can_fail, draws: step.purity != Purity::Pure });
        self.needs.steps.push(CalledByColumn { step: id, operand_gaps, result_gaps });
    }

    /// Stores an output in its column, and in a mask if it can be `None`.
    fn deliver(&mut self, place: usize) {
        let (builder, output) = (self.builder(), self.translator.read(self.request.cone.outputs[place]));
        let none = builder.as_int(output.none);
        let word = match &output.value {
            &Product::Register(word) if builder.instruction(word).class == RegClass::Float => {
                none.select_float(0.0, builder.as_float(word)).id
            }
            &Product::Register(word) => none.select(0, builder.as_int(word)).id,
            Product::Text(rope) => self.append(&Rope::choice(none, Rope::default(), rope.clone())),
            Product::Opaque => unreachable!("it is a number or text"),
        };
        self.store(ColumnRole::Output(place), word);
        if !self.translator.is_never_none(&output) {
            self.store(ColumnRole::Mask(place), output.none);
        }
    }

    /// Appends text to the next sink, and gives the sink's length.
    fn append(&mut self, rope: &Rope) -> Id {
        let sink = self.request.graph.sinks.iter().nth(self.needs.rooms.len()).expect("`check_fit` counted the texts");
        let rows = (ROOM_A_CALL / rope.room().max(1)).clamp(1, ChunkShape::MOST_ROWS);
        let room = rope.room() * rows + TEXT_OVERRUN;
        self.needs.rooms.push(Room { sink, rows, bytes: room });
        self.translator.append(sink, rope, room)
    }
}
