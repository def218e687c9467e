//! Has a batch's row sketched and split, and makes its plan and its functions of the stages.

use rustc_hash::FxHashSet;

use super::plan::{BatchPlan, BatchStage, ColumnRole, Delivery, Duty, NoLoops};
use super::sketch::{CalledByColumn, Needs, Request, sketch};
use crate::codegen::Processor;
use crate::codegen::micro::split::{Split, SplitStage, Tangled, Work};
use crate::codegen::micro::{Dialect, Op};
use crate::engine::batch::{ColumnStep, WirePlace};
use crate::engine::column::has_words;
use crate::engine::native::translation::{Purpose, Translation};
use crate::map::Map;
use crate::plan::Obstacle;
use crate::runtime::{ChunkShape, Frame, InputId, OwnColumn, Slot, SlotId};
use crate::value::PortType;

/// Calling one step a row at a time can tangle another. After so many tries all are, which keeps the work linear.
const MOST_TRIES: usize = 3;

fn check_fit(Request { graph, cone, delivery, signature, .. }: Request) -> Result<(), NoLoops> {
    if let Some((_, obstacle)) = cone.batch_obstacle {
        return Err(NoLoops::Obstacle(obstacle));
    }
    let is_argument = |slot: SlotId| signature.is_some_and(|signature| signature.place_of(InputId(slot.0)).is_some());
    if let Some(slot) = cone.reads(graph).find(|&slot| is_argument(slot) && !has_words(graph.port(slot))) {
        return Err(NoLoops::Argument(graph.port(slot)));
    }
    let mut ports = cone.outputs.iter().map(|&slot| graph.port(slot));
    match delivery {
        Delivery::Columns if ports.clone().filter(|&port| port == PortType::Str).count() > graph.sinks.len() => {
            Err(NoLoops::TooManyTexts(graph.sinks.len()))
        }
        Delivery::Columns => Ok(()),
        Delivery::Text(_) => {
            ports.find(|port| port.may_hold_host_code()).map_or(Ok(()), |port| Err(NoLoops::Output(port)))
        }
    }
}

pub(in crate::engine::native) fn translate(
    request: Request,
    processor: &dyn Processor,
    dialect: Dialect,
) -> Result<(Translation, BatchPlan), NoLoops> {
    check_fit(request)?;
    let (mut tangled, mut tries) = (FxHashSet::default(), 0);
    loop {
        tries += 1;
        let may_call = |step| tries <= MOST_TRIES && !tangled.contains(&step);
        let (sketch, needs) = sketch(request, dialect, may_call);
        match sketch.split(processor.shape(), dialect, needs.columns.len()) {
            Ok(split) if split.tests_among_draws && request.cone.guards.is_some() => {
                return Err(NoLoops::Obstacle(Obstacle::DrawsAmongGuards));
            }
            Ok(split) => return Ok(plan(split, needs)),
            Err(Tangled(calls)) => tangled.extend(calls.into_iter().map(|place| needs.steps[place].step)),
        }
    }
}

/// Pairs each wire's column with that of its gaps, which follows it if it has one.
fn places(columns: Vec<OwnColumn>, has_gaps: impl IntoIterator<Item = bool>) -> Vec<WirePlace> {
    let (mut columns, mut has_gaps, mut places) = (columns.into_iter(), has_gaps.into_iter(), Vec::new());
    while let Some(words) = columns.next() {
        places.push(WirePlace { words, gaps: if has_gaps.next() == Some(true) { columns.next() } else { None } });
    }
    places
}

fn plan(Split { stages, chunk, placed, .. }: Split, needs: Needs) -> (Translation, BatchPlan) {
    let Needs { columns, rooms, steps, by_value, preparation } = needs;
    let mut translation = Translation { preparation, ..Translation::default() };
    let is_of_arguments = |role: &&ColumnRole| {
        matches!(role, ColumnRole::Argument(_) | ColumnRole::ArgumentLengths | ColumnRole::Gaps(_))
    };
    let mut plan = BatchPlan {
        stages: Vec::with_capacity(stages.len()),
        placed,
        is_one_loop: stages.len() == 1
            && rooms.is_empty()
            && !columns.iter().any(|role| matches!(role, ColumnRole::Mask(_) | ColumnRole::Gaps(_))),
        chunk: ChunkShape { columns: chunk.columns + columns.len(), ..chunk },
        argument_columns: columns.iter().filter(is_of_arguments).count(),
        columns,
        by_value,
        texts: 0,
        has_sinks: !rooms.is_empty(),
        longest_pass: 1,
    };
    let mut rooms: Map<_, _> = rooms.into_iter().map(|room| (Frame::offset(room.sink) + Slot::LOW, room)).collect();
    for SplitStage { work, writes } in stages {
        // Only an append stores a sink's length.
        let code = if let Work::Rows { function, .. } = &work { &function.code[..] } else { &[] };
        let room_of = |op| if let Op::Store { at } = op { rooms.remove(&at) } else { None };
        let rooms = code.iter().map(|instruction| instruction.op).filter_map(room_of).collect();
        let duty = match work {
            Work::Lanes { function, rows_a_pass, has_vectors } => {
                plan.longest_pass = plan.longest_pass.max(rows_a_pass);
                let function = translation.push(Purpose::WideLoop { rows_a_pass }, function);
                Duty::Lanes { function, rows_a_pass, has_vectors }
            }
            Work::Rows { function, draws } => {
                Duty::Rows { function: translation.push(Purpose::RowLoop, function), draws }
            }
            Work::RareRows { function, flags } => {
                Duty::RareRows { function: translation.push(Purpose::RareLoop, function), flags }
            }
            Work::Call { place, operands, results } => {
                let CalledByColumn { step, operand_gaps, result_gaps } = &steps[place];
                let (operands, results) =
                    (places(operands, operand_gaps.iter().copied()), places(results, [*result_gaps]));
                let text = plan.texts;
                plan.texts += usize::from(results.len() > 1);
                plan.is_one_loop = false;
                Duty::Column(ColumnStep { step: *step, operands, results, text, is_guarded: false })
            }
        };
        plan.stages.push(BatchStage { duty, writes, rooms });
    }
    (translation, plan)
}
