//! The functions that a batch runs: one that takes the pure steps through vector lanes and leaves columns, and one
//! that loops over the rest of each row. Either may have nothing to do.
//!
//! Columns are numbered: first the outputs, then the coordinates, then those that pass between the two functions.

use std::mem::offset_of;

use rustc_hash::{FxHashMap, FxHashSet};

use super::functions::{MOST_STEPS_A_FUNCTION, assumptions, operands};
use super::translate::{Known, Preparation, Translator};
use super::{Coordinates, Machine, Unit};
use crate::codegen::micro::{Builder, Class, Dialect, Id, IntOp, Op, Shape, TEXT_OVERRUN};
use crate::runtime::{Frame, Header, Slot};
use crate::nodes::{Product, Template};
use crate::plan::{Cone, Graph, Life};
use crate::value::{PortType};

/// The most rows that the looping function runs in one call. Their columns stay in the first-level cache.
pub(crate) const CHUNK: usize = 128;

/// Text that can be longer is written a row at a time, since room is made for a whole chunk of it.
const LONGEST_BATCHED_TEXT: usize = 1 << 14;

/// Where the rows go.
#[derive(Clone, Copy)]
pub(crate) enum Delivery<'a> {
    /// To a column for each output. That of a text output holds where each row's text ends in its sink.
    Columns,
    /// Through this template, to the first sink.
    Text(&'a Template),
}

/// What a batch is compiled for.
#[derive(Clone, Copy)]
pub(crate) struct Feed<'a> {
    pub coordinates: Coordinates,
    pub delivery: Delivery<'a>,
    /// Whether nothing that the cone reads from externs is `None`.
    pub present: bool,
}

#[derive(Clone, Default)]
pub(crate) struct BatchPlan {
    /// The index of the wide function, and the rows that one of its passes covers.
    pub wide: Option<(usize, usize)>,
    pub looping: Option<usize>,
    /// How many columns pass between the two, or carry masks.
    pub temporaries: usize,
    /// For each output that can be `None`, the column that is 1 where it is.
    pub masks: Vec<Option<usize>>,
    /// The room that each sink needs for a chunk.
    pub rooms: Vec<usize>,
}

struct Planner<'a> {
    graph: &'a Graph,
    cone: &'a Cone,
    feed: Feed<'a>,
    /// The column of each value that the wide function leaves, with what is known of it.
    handed: FxHashMap<u32, (usize, u64)>,
    plan: BatchPlan,
    unit: Unit,
}

/// The addresses of the columns, loaded ahead of the loop. Those that are not used are dropped.
fn load_columns(builder: &Builder, count: usize) -> Vec<Id> {
    let table = builder.value(Op::Load { at: offset_of!(Header, columns) as u32 }, Class::Int, &[]);
    let load =
        |index| builder.value(Op::Lookup { skip: 0, length: u32::MAX }, Class::Int, &[table, builder.word(index)]);
    (0..count as u64).map(load).collect()
}

fn next_row(builder: &Builder) {
    builder.mark(u32::MAX);
    builder.effect(Op::NextRow { rows: 1, at: offset_of!(Header, row_end) as u32 }, &[]);
}

impl Unit {
    /// The batch functions of a cone, unless it needs what only a row at a time can give.
    pub fn batch(
        graph: &Graph,
        cone: &Cone,
        feed: Feed,
        machine: &dyn Machine,
        dialect: Dialect,
    ) -> Option<(Self, BatchPlan)> {
        (cone.steps.len() <= MOST_STEPS_A_FUNCTION).then_some(())?;
        if let Delivery::Columns = feed.delivery {
            let ports = || cone.outputs.iter().map(|&slot| graph.port(slot));
            let texts = ports().filter(|&port| port == PortType::Str).count();
            (texts <= graph.sinks.len() && ports().all(|port| port.is_word() || port == PortType::Str)).then_some(())?;
        }
        let plan = BatchPlan { masks: vec![None; cone.outputs.len()], ..BatchPlan::default() };
        let mut planner = Planner { graph, cone, feed, handed: FxHashMap::default(), plan, unit: Self::default() };
        let shape = machine.shape();
        let wide_dialect = Dialect { vectors: shape.vectors, ..dialect };
        let (mut wide, mut rest) = planner.partition(shape, wide_dialect);
        let all_wide = matches!(feed.delivery, Delivery::Columns)
            && rest.is_empty()
            && planner.undelivered(&planner.results(&wide)).next().is_none();
        // Without vector lanes, a second loop only pays where it is the only one.
        if !all_wide && (shape.vectors.is_none() || wide.is_empty()) {
            (wide, rest) = (Vec::new(), cone.steps.clone());
        } else {
            planner.wide_function(&wide, &rest, shape, wide_dialect);
        }
        if !all_wide {
            planner.looping_function(&wide, &rest, dialect)?;
        }
        Some((planner.unit, planner.plan))
    }
}

impl Planner<'_> {
    fn is_fixed_word(&self, slot: u32) -> bool {
        let present = match self.graph.lives[slot as usize] {
            Life::Constant => !self.graph.start_slot(slot).none,
            Life::Extern => self.feed.present,
            _ => slot < self.graph.coordinates,
        };
        present && self.graph.port(slot).is_word()
    }

    fn results(&self, steps: &[u32]) -> FxHashSet<u32> {
        steps.iter().flat_map(|&step| self.graph.steps[step as usize].results.clone()).collect()
    }

    /// The outputs that the wide function cannot deliver by itself, by their place.
    fn undelivered<'s>(&'s self, wide: &'s FxHashSet<u32>) -> impl Iterator<Item = (usize, u32)> + 's {
        let to_columns = matches!(self.feed.delivery, Delivery::Columns);
        let outputs = self.cone.outputs.iter().copied().enumerate();
        outputs.filter(move |&(_, slot)| !(to_columns && (wide.contains(&slot) || self.is_fixed_word(slot))))
    }

    /// The steps that run wide, and the rest. Each is tried by itself, to see what it expands to.
    fn partition(&self, shape: Shape, dialect: Dialect) -> (Vec<u32>, Vec<u32>) {
        let mut wide = FxHashSet::default();
        self.cone.steps.iter().partition(|&&index| {
            let step = &self.graph.steps[index as usize];
            let ready = step.operands.iter().all(|slot| wide.contains(slot) || self.is_fixed_word(*slot));
            if !(ready && step.is_inline() && step.results.clone().all(|slot| self.graph.port(slot).is_word())) {
                return false;
            }
            let (builder, mut preparation) = (Builder::new(dialect, 1), Preparation::default());
            let mut known = step.operands.iter().map(|&slot| (slot, Known::PRESENT)).collect();
            let mut translator =
                Translator::new(self.graph, &builder, &mut known, &mut preparation, std::iter::empty());
            translator.step(index, |_| false);
            let held = translator.read(step.results.start);
            let fits = translator.is_never_none(&held) && builder.finish().code.iter().all(|code| shape.supports(code));
            wide.extend(step.results.clone().filter(|_| fits));
            fits
        })
    }

    fn column_count(&self) -> usize {
        self.cone.outputs.len() + self.graph.coordinates as usize + self.plan.temporaries
    }

    fn add_temporary(&mut self) -> usize {
        self.plan.temporaries += 1;
        self.column_count() - 1
    }

    /// Opens the loop, and gives the coordinates their values.
    fn start_rows(&self, translator: &mut Translator, columns: &[Id]) {
        let builder = translator.builder;
        let first_cycle = builder.value(Op::Load { at: offset_of!(Header, first_cycle) as u32 }, Class::Int, &[]);
        builder.effect(Op::RowLoop { at: offset_of!(Header, first_row) as u32 }, &[]);
        let cycle = builder.int_op(IntOp::Add, builder.value(Op::Row, Class::Int, &[]), first_cycle);
        for slot in 0..self.graph.coordinates {
            let given = || {
                builder.value(
                    Op::LoadColumn { skip: 0 },
                    Class::Int,
                    &[columns[self.cone.outputs.len() + slot as usize]],
                )
            };
            translator.define(slot, if self.feed.coordinates == Coordinates::Cycle { cycle } else { given() });
        }
    }

    fn wide_function(&mut self, steps: &[u32], rest: &[u32], shape: Shape, dialect: Dialect) {
        let (graph, results) = (self.graph, self.results(steps));
        let undelivered: FxHashMap<_, _> = self.undelivered(&results).collect();
        let mut stores = FxHashMap::<u32, Vec<usize>>::default();
        for (column, &slot) in
            self.cone.outputs.iter().enumerate().filter(|(place, _)| !undelivered.contains_key(place))
        {
            stores.entry(slot).or_default().push(column);
        }
        let outputs = self.cone.outputs.iter().copied();
        for slot in operands(graph, rest).chain(outputs.clone()).filter(|slot| results.contains(slot)) {
            stores.entry(slot).or_insert_with(|| vec![self.add_temporary()]);
        }
        let (builder, mut preparation) = (Builder::new(dialect, steps.len()), Preparation::default());
        let mut known = assumptions(self.cone, self.feed.present);
        let mut translator = Translator::new(graph, &builder, &mut known, &mut preparation, std::iter::empty());
        let columns = load_columns(&builder, self.column_count());
        for &slot in self.cone.externs.iter().chain(&self.cone.settled).filter(|&&slot| self.is_fixed_word(slot)) {
            translator.read(slot);
        }
        self.start_rows(&mut translator, &columns);
        let mut store = |translator: &mut Translator, slot: u32| {
            let Some((places, Product::Register(value))) =
                stores.remove(&slot).map(|places| (places, translator.read(slot).value))
            else {
                return;
            };
            places.iter().for_each(|&column| builder.effect(Op::StoreColumn { skip: 0 }, &[columns[column], value]));
            self.handed.insert(slot, (places[0], builder.greatest(value)));
        };
        for &step in steps {
            translator.step(step, |_| false);
            graph.steps[step as usize].results.clone().for_each(|slot| store(&mut translator, slot));
        }
        outputs.for_each(|slot| store(&mut translator, slot));
        next_row(&builder);
        let (function, rows) = builder.finish_wide(shape);
        self.plan.wide = Some((self.unit.functions.len(), rows as usize));
        self.unit.functions.push(function);
    }

    fn looping_function(&mut self, wide: &[u32], steps: &[u32], dialect: Dialect) -> Option<()> {
        let (graph, cone, wide) = (self.graph, self.cone, self.results(wide));
        let undelivered: Vec<_> = match self.plan.wide {
            Some(_) => self.undelivered(&wide).collect(),
            None => cone.outputs.iter().copied().enumerate().collect(),
        };
        let (builder, mut preparation) = (Builder::new(dialect, steps.len()), Preparation::default());
        let mut known = assumptions(cone, self.feed.present);
        let reads = operands(graph, steps).chain(cone.outputs.iter().copied());
        let mut translator = Translator::new(graph, &builder, &mut known, &mut preparation, reads);
        // Any output may turn out to need a mask.
        let columns = load_columns(&builder, self.column_count() + undelivered.len());
        self.start_rows(&mut translator, &columns);
        translator.guards = cone.guards.as_ref();
        let handed = self.handed.iter().filter(|(slot, _)| wide.contains(slot));
        translator.columns = handed.map(|(&slot, &(column, greatest))| (slot, (columns[column], greatest))).collect();
        for &step in steps {
            translator.step(step, |_| false);
        }
        builder.mark(u32::MAX);
        for &(_, slot) in undelivered.iter().filter(|(_, slot)| wide.contains(slot)) {
            translator.read(slot);
        }
        match self.feed.delivery {
            Delivery::Text(template) => {
                let (results, ..) = translator.expand(&cone.outputs, true, |e| e.give(template.rope(e, true)));
                self.append(&translator, &results[0])?;
            }
            Delivery::Columns => {
                for (column, slot) in undelivered {
                    let held = translator.read(slot);
                    let word = match held.value {
                        Product::Register(word) => word,
                        ref text => {
                            let text = translator
                                .expand(&[], true, |e| {
                                    e.give(e.select(
                                        builder.as_int(held.none),
                                        crate::codegen::micro::Rope::default().into(),
                                        text.clone(),
                                    ))
                                })
                                .0;
                            self.append(&translator, &text[0])?
                        }
                    };
                    builder.effect(Op::StoreColumn { skip: 0 }, &[columns[column], word]);
                    if !translator.is_never_none(&held) {
                        let mask = self.add_temporary();
                        self.plan.masks[column] = Some(mask);
                        builder.effect(Op::StoreColumn { skip: 0 }, &[columns[mask], held.none]);
                    }
                }
            }
        }
        next_row(&builder);
        self.plan.looping = Some(self.unit.functions.len());
        self.unit.functions.push(builder.finish());
        self.unit.preparation = preparation;
        Some(())
    }

    /// Appends text to the next sink, and gives the sink's length.
    fn append(&mut self, translator: &Translator, text: &Product) -> Option<Id> {
        let Product::Text(rope) = text else { return None };
        let room = Some(rope.room()).filter(|&room| room <= LONGEST_BATCHED_TEXT)? * CHUNK + TEXT_OVERRUN;
        let sink = self.graph.sinks.start + self.plan.rooms.len() as u32;
        self.plan.rooms.push(room);
        translator.write(sink, rope, room, true);
        Some(translator.builder.value(Op::Load { at: Frame::offset(sink) + Slot::LOW }, Class::Int, &[]))
    }
}
