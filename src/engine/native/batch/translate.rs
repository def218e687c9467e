//! Translates a batch's two loops, and completes its plan with the columns and sinks that they turn out to need.

use std::mem::offset_of;

use rustc_hash::FxHashMap;

use super::plan::{BatchPlan, CHUNK, ColumnId, ColumnRole, Delivery, LONGEST_BATCHED_TEXT, NoLoops, WideLoop};
use super::stages::Stages;
use crate::codegen::Processor;
use crate::codegen::micro::{Builder, Dialect, Id, IntOp, Op, PassShape, RegClass, Rope, TEXT_OVERRUN};
use crate::engine::native::row::MOST_STEPS_A_FUNCTION;
use crate::engine::native::translate::{Knowledge, Translator, reads_of};
use crate::engine::native::translation::{Coordinates, Purpose, Translation, Variant};
use crate::nodes::Product;
use crate::plan::{Cone, Graph};
use crate::runtime::{Frame, Header, Slot, SlotId, StepId};
use crate::value::PortType;

struct BatchTranslator<'a> {
    graph: &'a Graph,
    cone: &'a Cone,
    delivery: Delivery<'a>,
    variant: Variant,
    stages: Stages<'a>,
    row_steps: Vec<StepId>,
    output_columns: Vec<ColumnId>,
    coordinate_columns: Vec<ColumnId>,
    /// The column of each value that the wide loop computes and leaves, and the greatest word in it.
    handed: FxHashMap<SlotId, (ColumnId, u64)>,
    plan: BatchPlan,
    translation: Translation,
}

/// The addresses of the columns, loaded ahead of a loop. Those that are not used are dropped.
struct Addresses(Vec<Id>);

impl Addresses {
    fn load(builder: &Builder, count: usize) -> Self {
        let table = builder.value(Op::Load { at: offset_of!(Header, columns) as u32 }, RegClass::Int, &[]);
        let lookup = Op::Lookup { skip: 0, length: u32::MAX };
        Self(
            (0..count as u64)
                .map(|index| builder.value(lookup, RegClass::Int, &[table, builder.word(index)]))
                .collect(),
        )
    }

    fn of(&self, column: ColumnId) -> Id {
        self.0[column.0]
    }

    fn store(&self, builder: &Builder, column: ColumnId, value: Id) {
        builder.effect(Op::StoreColumn { skip: 0 }, &[self.of(column), value]);
    }
}

fn end_rows(builder: &Builder) {
    builder.mark(None);
    builder.effect(Op::NextRow { rows: 1, at: offset_of!(Header, row_end) as u32 }, &[]);
}

fn check_fit(graph: &Graph, cone: &Cone, delivery: Delivery) -> Result<(), NoLoops> {
    if cone.obstacle.is_some() {
        return Err(NoLoops::RowsArePulls);
    }
    if cone.steps.len() > MOST_STEPS_A_FUNCTION {
        return Err(NoLoops::TooManySteps(MOST_STEPS_A_FUNCTION));
    }
    let mut ports = cone.outputs.iter().map(|&slot| graph.port(slot));
    let misfit = match delivery {
        Delivery::Columns if ports.clone().filter(|&port| port == PortType::Str).count() > graph.sinks.len() => {
            return Err(NoLoops::TooManyTexts(graph.sinks.len()));
        }
        Delivery::Columns => ports.find(|&port| !port.is_word() && port != PortType::Str),
        Delivery::Text(_) => ports.find(|port| port.may_hold_host_code()),
    };
    misfit.map_or(Ok(()), |port| Err(NoLoops::Output(port)))
}

pub(in crate::engine::native) fn translate(
    graph: &Graph,
    cone: &Cone,
    delivery: Delivery,
    variant: Variant,
    processor: &dyn Processor,
    dialect: Dialect,
) -> Result<(Translation, BatchPlan), NoLoops> {
    check_fit(graph, cone, delivery)?;
    let shape = processor.shape();
    let wide_dialect = Dialect { vectors: shape.vectors, ..dialect };
    let mut stages = Stages::new(graph, cone, variant, shape, wide_dialect);
    let is_all_wide = matches!(delivery, Delivery::Columns)
        && stages.row_steps.is_empty()
        && cone.outputs.iter().all(|&slot| stages.is_wide(slot));
    // Without vector lanes, the wide loop only pays where it is the only one.
    let has_wide_loop = is_all_wide || shape.vectors.is_some() && !stages.wide_steps.is_empty();
    if !has_wide_loop {
        stages.give_up_lanes(cone);
    }

    let mut plan = BatchPlan::default();
    let mut batch = BatchTranslator {
        graph,
        cone,
        delivery,
        variant,
        row_steps: stages.row_steps.iter().map(|&(step, _)| step).collect(),
        stages,
        output_columns: (0..cone.outputs.len()).map(|place| plan.add_column(ColumnRole::Output(place))).collect(),
        coordinate_columns: graph
            .coordinates
            .iter()
            .map(|input| plan.add_column(ColumnRole::Coordinate(input)))
            .collect(),
        handed: FxHashMap::default(),
        plan,
        translation: Translation::default(),
    };
    if has_wide_loop {
        batch.wide_loop(shape, wide_dialect);
    }
    if !is_all_wide {
        batch.row_loop(dialect)?;
    }
    let Stages { wide_steps, row_steps, .. } = batch.stages;
    Ok((batch.translation, BatchPlan { wide_steps, row_steps, ..batch.plan }))
}

impl BatchTranslator<'_> {
    /// Whether a wide loop stores an output straight in the host's column.
    fn is_delivered_wide(&self, slot: SlotId) -> bool {
        matches!(self.delivery, Delivery::Columns) && self.stages.is_wide(slot)
    }

    /// Opens a loop, and gives the coordinates their values.
    fn start_rows(&self, translator: &mut Translator, addresses: &Addresses) {
        let builder = translator.builder;
        let first_cycle = builder.value(Op::Load { at: offset_of!(Header, first_cycle) as u32 }, RegClass::Int, &[]);
        builder.effect(Op::RowLoop { at: offset_of!(Header, first_row) as u32 }, &[]);
        let cycle = builder.int_op(IntOp::Add, builder.value(Op::Row, RegClass::Int, &[]), first_cycle);
        for (input, &column) in self.graph.coordinates.iter().zip(&self.coordinate_columns) {
            let value = match self.variant.coordinates {
                Coordinates::Cycle => cycle,
                Coordinates::Given => builder.value(Op::LoadColumn { skip: 0 }, RegClass::Int, &[addresses.of(column)]),
            };
            translator.define(input.slot(), value);
        }
    }

    /// The columns that the wide loop stores each slot in: the host's, or else one for the row loop.
    fn wide_stores(&mut self) -> FxHashMap<SlotId, Vec<ColumnId>> {
        let mut stores = FxHashMap::<_, Vec<_>>::default();
        for (&slot, &column) in self.cone.outputs.iter().zip(&self.output_columns) {
            if self.is_delivered_wide(slot) {
                stores.entry(slot).or_default().push(column);
            }
        }
        for slot in reads_of(self.graph, &self.row_steps).chain(self.cone.outputs.iter().copied()) {
            if self.stages.wide_slots.contains(&slot) {
                stores.entry(slot).or_insert_with(|| vec![self.plan.add_column(ColumnRole::Handed(slot))]);
            }
        }
        stores
    }

    fn wide_loop(&mut self, shape: PassShape, dialect: Dialect) {
        let mut stores = self.wide_stores();
        let violations = dialect.checked.then(|| self.plan.add_column(ColumnRole::Violations));
        let (graph, cone, steps) = (self.graph, self.cone, &self.stages.wide_steps);
        let (builder, mut knowledge) =
            (Builder::for_wide_loop(dialect, steps.len()), Knowledge::of(cone, self.variant));
        let mut translator = Translator::new(graph, &builder, &mut knowledge, std::iter::empty());
        let addresses = Addresses::load(&builder, self.plan.columns.len());
        for &slot in cone.externs.iter().chain(&cone.settled).filter(|&&slot| self.stages.is_given_word(slot)) {
            translator.read(slot);
        }
        self.start_rows(&mut translator, &addresses);

        let mut store = |translator: &mut Translator, slot: SlotId| {
            let Some(columns) = stores.remove(&slot) else { return };
            let Product::Register(value) = translator.read(slot).value else { unreachable!("it is a number") };
            for &column in &columns {
                addresses.store(&builder, column, value);
            }
            if self.stages.wide_slots.contains(&slot) {
                self.handed.insert(slot, (columns[0], builder.greatest(value)));
            }
        };
        for &step in steps {
            translator.step(step, |_| false);
            for slot in graph.steps[step].results.iter() {
                store(&mut translator, slot);
            }
        }
        for &slot in &cone.outputs {
            store(&mut translator, slot);
        }
        if let Some(column) = violations {
            addresses.store(&builder, column, builder.violations());
        }
        end_rows(&builder);

        let (function, rows_a_pass) = builder.finish_wide(shape);
        let function = self.translation.push(Purpose::WideLoop { rows_a_pass }, function);
        self.plan.wide_loop = Some(WideLoop { function, rows_a_pass });
    }

    fn row_loop(&mut self, dialect: Dialect) -> Result<(), NoLoops> {
        let (graph, cone) = (self.graph, self.cone);
        let is_left = |&(_, slot): &(usize, SlotId)| self.plan.wide_loop.is_none() || !self.is_delivered_wide(slot);
        let undelivered: Vec<_> = cone.outputs.iter().copied().enumerate().filter(is_left).collect();
        let (builder, mut knowledge) = (Builder::new(dialect, self.row_steps.len()), Knowledge::of(cone, self.variant));
        let reads = reads_of(graph, &self.row_steps).chain(cone.outputs.iter().copied());
        let mut translator = Translator::new(graph, &builder, &mut knowledge, reads);
        // Any output may turn out to need a mask.
        let addresses = Addresses::load(&builder, self.plan.columns.len() + undelivered.len());
        self.start_rows(&mut translator, &addresses);
        translator.guards = cone.guards.as_ref();
        for (&slot, &(column, greatest)) in &self.handed {
            translator.columns.insert(slot, (addresses.of(column), greatest));
        }

        for &step in &self.row_steps {
            translator.step(step, |_| false);
        }
        builder.mark(None);
        for (_, slot) in undelivered.iter().filter(|(_, slot)| self.handed.contains_key(slot)) {
            translator.read(*slot);
        }
        match self.delivery {
            Delivery::Text(template) => {
                let expanded = translator.expand(&cone.outputs, true, |e| e.give(template.rope(e, true)));
                let [Product::Text(rope)] = &expanded.results[..] else { unreachable!("it gives one text") };
                self.append(&translator, rope)?;
            }
            Delivery::Columns => {
                for (place, slot) in undelivered {
                    self.deliver(&mut translator, &addresses, place, slot)?;
                }
            }
        }
        end_rows(&builder);

        self.plan.row_loop = Some(self.translation.push(Purpose::RowLoop, builder.finish()));
        self.translation.preparation = knowledge.preparation;
        Ok(())
    }

    /// Stores an output in its column, and in a mask if it can be `None`.
    fn deliver(
        &mut self,
        translator: &mut Translator,
        addresses: &Addresses,
        place: usize,
        slot: SlotId,
    ) -> Result<(), NoLoops> {
        let (builder, output) = (translator.builder, translator.read(slot));
        let word = match &output.value {
            Product::Register(word) => *word,
            Product::Text(rope) => {
                self.append(translator, &Rope::choice(builder.as_int(output.none), Rope::default(), rope.clone()))?
            }
            Product::Opaque => unreachable!("`check_fit` leaves only numbers and text"),
        };
        addresses.store(builder, self.output_columns[place], word);
        if !translator.is_never_none(&output) {
            addresses.store(builder, self.plan.add_column(ColumnRole::Mask(place)), output.none);
        }
        Ok(())
    }

    /// Appends text to the next sink, and gives the sink's length.
    fn append(&mut self, translator: &Translator, rope: &Rope) -> Result<Id, NoLoops> {
        if rope.room() > LONGEST_BATCHED_TEXT {
            return Err(NoLoops::LongText);
        }
        let sink = self.graph.sinks.iter().nth(self.plan.rooms.len()).expect("`check_fit` counted the texts");
        let room = rope.room() * CHUNK + TEXT_OVERRUN;
        self.plan.rooms.push(room);
        translator.append(sink, rope, room);
        Ok(translator.builder.value(Op::Load { at: Frame::offset(sink) + Slot::LOW }, RegClass::Int, &[]))
    }
}
