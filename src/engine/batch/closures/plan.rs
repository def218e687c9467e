//! Chooses the steps that run a column at a time, and gives their wires columns.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use crate::engine::batch::step::{ColumnStep, WirePlace};
use crate::map::Map;
use crate::nodes::{ColumnForm, Purity};
use crate::plan::{Cone, Graph, GuardId, Life, Step};
use crate::runtime::{ChunkShape, InputId, OwnColumn, SlotId, StepId};
use crate::sorting;

/// A wire that the tail, or the host, reads.
#[derive(Clone, Copy)]
pub(super) struct Left {
    pub slot: SlotId,
    pub place: WirePlace,
    /// For text, the column of its lengths.
    pub lengths: Option<OwnColumn>,
}

pub(in crate::engine) struct ClosureBatch {
    /// The wires that are the same throughout a batch, and the inputs that are not.
    pub(super) fixed: Vec<(SlotId, WirePlace)>,
    pub(super) inputs: Vec<(InputId, WirePlace)>,
    pub(super) steps: Vec<ColumnStep>,
    pub(super) left: Vec<Left>,
    pub(super) tail: Vec<StepId>,
    /// Each output's columns, if all have some and are numbers.
    pub(super) outputs: Option<Vec<WirePlace>>,
    pub(super) chunk: ChunkShape,
    pub(super) texts: usize,
}

fn guard_of(cone: &Cone, step: &Step) -> GuardId {
    cone.guards.as_ref().map_or(GuardId::ALWAYS, |guards| guards.of(step.results.start))
}

fn gives_text(step: &Step) -> bool {
    matches!(step.site.body.column_form, Some(ColumnForm::Text(_)))
}

/// The steps that run by columns, and the tail. With `draws_ahead`, a draw that has a column form may be among the first.
fn divide(graph: &Graph, cone: &Cone, all_present: bool, draws_ahead: bool) -> (Vec<StepId>, Vec<StepId>) {
    let (mut ahead, mut tail, mut in_tail) = (Vec::new(), Vec::new(), FxHashSet::default());
    let mut may_have_gaps = FxHashSet::default();
    for &id in &cone.steps {
        let step = &graph.steps[id];
        let is_number = |slot: SlotId| graph.port(slot).is_word() && !in_tail.contains(&slot);
        let is_certain = guard_of(cone, step) == GuardId::ALWAYS;
        let reads_gaps =
            step.operands.iter().any(|slot| may_have_gaps.contains(slot) || may_be_unset(graph, *slot, all_present));
        let may_run_early = match step.purity {
            Purity::Pure => is_certain || !step.is_branched_over(),
            _ => draws_ahead && is_certain && step.operands.is_empty() && step.site.body.column_form.is_some(),
        };
        let fits_columns = if gives_text(step) { !reads_gaps } else { step.results.iter().all(is_number) };
        if may_run_early && fits_columns && step.operands.iter().copied().all(is_number) {
            if reads_gaps || makes_gaps(step, is_certain) {
                may_have_gaps.extend(step.results.iter());
            }
            ahead.push(id);
        } else {
            in_tail.extend(step.results.iter());
            tail.push(id);
        }
    }
    (ahead, tail)
}

/// Whether a slot that no step of the row writes can be `None`.
fn may_be_unset(graph: &Graph, slot: SlotId, all_present: bool) -> bool {
    match graph.lives[slot] {
        Life::Constant => graph.start[slot].none,
        Life::Extern => !all_present,
        Life::Row | Life::Volatile => false,
    }
}

fn makes_gaps(step: &Step, is_certain: bool) -> bool {
    let traits = step.site.body.traits;
    // A choice gives `None` only if an operand is.
    let gives_none = traits.may_be_none && step.later_operands().is_empty() || !traits.typed && !step.is_inline();
    gives_none || traits.fails && !is_certain
}

/// Moves the draws, and all that read them, behind the other steps. Gives whether none of those can fail.
fn put_draws_last(graph: &Graph, steps: &mut [StepId]) -> bool {
    let mut drawn = FxHashSet::default();
    // A choice may bring a failure to light that has waited until then.
    let failure_may_wait =
        steps.iter().any(|&step| graph.steps[step].site.body.traits.fails && graph.steps[step].is_guarded);
    for step in steps.iter().map(|&step| &graph.steps[step]) {
        if step.purity != Purity::Pure || step.operands.iter().any(|slot| drawn.contains(slot)) {
            if step.site.body.traits.fails || step.purity == Purity::Pure && (failure_may_wait || !step.is_inline()) {
                return false;
            }
            drawn.extend(step.results.iter());
        }
    }
    sorting::sort_by_key(steps, |&step| drawn.contains(&graph.steps[step].results.start));
    true
}

#[derive(Default)]
struct ColumnPool {
    count: usize,
    free: Vec<OwnColumn>,
}

impl ColumnPool {
    /// A column that no earlier step has used.
    fn fresh(&mut self) -> OwnColumn {
        self.count += 1;
        OwnColumn(self.count - 1)
    }

    fn any(&mut self) -> OwnColumn {
        self.free.pop().unwrap_or_else(|| self.fresh())
    }
}

impl ClosureBatch {
    /// Gives why there is none, if a batch is no more than its rows.
    pub fn new(graph: &Graph, cone: &Cone, all_present: bool) -> Result<Self, &'static str> {
        if cone.batch_obstacle.is_some() || cone.has_side_channel {
            return Err("only its pulls can order its steps");
        }
        let (mut ahead, mut tail) = divide(graph, cone, all_present, true);
        if cone.has_effects && !(tail.is_empty() && put_draws_last(graph, &mut ahead)) {
            (ahead, tail) = divide(graph, cone, all_present, false);
        }
        let needs_a_guard = |step: &Step| step.is_lazy || guard_of(cone, step) != GuardId::ALWAYS;
        if tail.iter().any(|&step| needs_a_guard(&graph.steps[step])) {
            return Err("a choice guards a call, or text");
        }
        if cone.guards.is_some()
            && cone.has_effects
            && tail.iter().any(|&step| graph.steps[step].site.body.traits.fails)
        {
            return Err("a step can fail among its draws, which guards have put out of order");
        }

        let mut last_reader: Map<SlotId, usize> = Map::default();
        for (place, &step) in ahead.iter().enumerate() {
            last_reader.extend(graph.steps[step].operands.iter().map(|&slot| (slot, place)));
        }
        let read_late = tail.iter().flat_map(|&step| &graph.steps[step].operands).chain(&cone.outputs);
        last_reader.extend(read_late.map(|&slot| (slot, usize::MAX)));

        let (chunk, (fixed, inputs, steps, left)) = (ChunkShape::new(0, 0), Default::default());
        let mut batch = Self { fixed, inputs, steps, left, tail, outputs: None, chunk, texts: 0 };
        let (mut pool, mut places) = (ColumnPool::default(), Map::default());
        for (number, &id) in ahead.iter().enumerate() {
            let step = &graph.steps[id];
            let place_of = |&slot: &SlotId| batch.place_of(graph, cone, all_present, slot, &mut places, &mut pool);
            let operands: Vec<_> = step.operands.iter().map(place_of).collect();
            let is_certain = guard_of(cone, step) == GuardId::ALWAYS;
            let has_gaps = operands.iter().any(|operand| operand.gaps.is_some()) || makes_gaps(step, is_certain);
            let mut result = || WirePlace { words: pool.any(), gaps: has_gaps.then(|| pool.any()) };
            let results: Vec<_> = (0..step.results.len() + usize::from(gives_text(step))).map(|_| result()).collect();
            for (slot, &place) in step.results.iter().zip(&results) {
                places.insert(slot, place);
                if last_reader.get(&slot) == Some(&usize::MAX) {
                    batch.left.push(Left { slot, place, lengths: gives_text(step).then(|| results[1].words) });
                }
            }
            for slot in &step.operands {
                if cone.computes(*slot) && last_reader.get(slot) == Some(&number) {
                    pool.free
                        .extend(places.remove(slot).iter().flat_map(|place| [Some(place.words), place.gaps]).flatten());
                }
            }
            batch.steps.push(ColumnStep { step: id, operands, results, text: batch.texts, is_guarded: !is_certain });
            batch.texts += usize::from(gives_text(step));
        }
        if batch.tail.is_empty() && cone.outputs.iter().all(|&slot| graph.port(slot).is_word()) {
            let place_of = |&slot: &SlotId| batch.place_of(graph, cone, all_present, slot, &mut places, &mut pool);
            batch.outputs = Some(cone.outputs.iter().map(place_of).collect());
        }
        batch.chunk = ChunkShape::new(pool.count, 0);
        Ok(batch)
    }

    /// Where a wire lies. One that no step of the batch writes gets its columns here.
    fn place_of(
        &mut self,
        graph: &Graph,
        cone: &Cone,
        all_present: bool,
        slot: SlotId,
        places: &mut Map<SlotId, WirePlace>,
        pool: &mut ColumnPool,
    ) -> WirePlace {
        *places.get_or_insert_with(slot, || {
            let place =
                WirePlace { words: pool.fresh(), gaps: may_be_unset(graph, slot, all_present).then(|| pool.fresh()) };
            if cone.varies(graph, slot) {
                self.inputs.push((InputId(slot.0), place));
            } else {
                self.fixed.push((slot, place));
            }
            place
        })
    }

    /// Which steps run where, for people.
    pub fn explain(&self, graph: &Graph) -> String {
        let mut text = format!("chunks of {} rows\n", self.chunk.rows);
        for step in &self.steps {
            _ = writeln!(text, "  column  {}", graph.heading(Some(step.step)));
        }
        for &step in &self.tail {
            _ = writeln!(text, "  row     {}", graph.heading(Some(step)));
        }
        text
    }
}
