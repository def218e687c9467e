//! Says how a selection's rows and batches run, and why, so that no fallback is silent.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::batch::plan::{BatchPlan, ColumnRole, Duty};
use super::batch::translate::translate;
use super::generator::Generator;
use super::row::MOST_STEPS_A_FUNCTION;
use crate::codegen::micro::split::Scalar;
use crate::engine::outputs::Outputs;
use crate::nodes::RowFormat;
use crate::plan::{Cone, Graph};
use crate::sorting;

pub(in crate::engine) fn explain(outputs: &Outputs, generator: &Generator) -> String {
    let (graph, cone) = (&*outputs.graph, &outputs.cone);
    let (single, batches) = match outputs.signature() {
        Some(_) => ("call", &[("call_columns", None)][..]),
        None => ("row", &[("fill", None), ("write_rows, as CSV", Some(RowFormat::Csv))][..]),
    };
    let mut text = format!("{single}: {}\n", row(graph, cone, outputs.signature().is_some()));
    if let Some(signature) = outputs.signature().filter(|_| cone.obstacle.is_none()) {
        _ = writeln!(text, "  its arguments come in {}", if signature.in_registers { "registers" } else { "memory" });
    }
    for &(call, format) in batches {
        match translate(outputs.request(format, outputs.usual_variant()), generator.backend(), generator.dialect()) {
            Ok((_, plan)) => _ = write!(text, "{call}: {}", batch(outputs, &plan)),
            Err(why) => _ = writeln!(text, "{call}: a row at a time, since {why}"),
        }
    }
    if cone.batch_obstacle.is_none() {
        text.extend(conditions(cone).iter().map(|condition| format!("but {condition}\n")));
    }
    text
}

fn row(graph: &Graph, cone: &Cone, is_call: bool) -> String {
    match (cone.obstacle, &cone.guards, cone.steps.len()) {
        (Some((step, why)), ..) => format!("its pulls, since `{}` {why}", graph.heading(Some(step))),
        (None, Some(_), steps) => format!("one call, of {steps} steps with guards; a row that fails is replayed"),
        (None, None, steps) if is_call || steps <= MOST_STEPS_A_FUNCTION => format!("one call, of {steps} steps"),
        (None, None, steps) => format!("{} calls, of {steps} steps", steps.div_ceil(MOST_STEPS_A_FUNCTION)),
    }
}

/// What only shows when the selection runs.
fn conditions(cone: &Cone) -> Vec<&'static str> {
    let conditions = [
        (!cone.settled.is_empty(), "while a step that only externs reach fails, a row is its pulls"),
        (!cone.settles_quietly, "a row is its pulls until one has run each step that only externs reach"),
        (cone.has_effects, "a batch runs a row at a time if an output can be None and its column has no mask"),
        (
            true,
            "a batch that puts numbers or text in a column of `Value`s, or of under an eighth of a pass, runs a row at a time",
        ),
    ];
    conditions.into_iter().filter_map(|(holds, condition)| holds.then_some(condition)).collect()
}

pub(super) fn batch(outputs: &Outputs, plan: &BatchPlan) -> String {
    let graph = &*outputs.graph;
    let mut text = match plan.stages.len() {
        _ if plan.is_one_loop => "one loop\n".into(),
        1 => format!("one stage, on chunks of {} rows\n", plan.chunk.rows),
        stages => format!("{stages} stages, on chunks of {} rows\n", plan.chunk.rows),
    };
    let mut placed = plan.placed.clone();
    sorting::sort_by_key(&mut placed, |placed| placed.stage);
    let mut placed = placed.into_iter().peekable();
    for (place, stage) in plan.stages.iter().enumerate() {
        let (title, tag) = match stage.duty {
            Duty::Lanes { rows_a_pass, has_vectors: true, .. } => {
                (format!("{rows_a_pass} rows a pass, in vectors"), "lanes")
            }
            Duty::Lanes { rows_a_pass, .. } => (format!("{rows_a_pass} rows a pass, in scalar copies"), "lanes"),
            Duty::Rows { .. } => ("a row a pass".into(), "row"),
            Duty::RareRows { .. } => ("only the rows that need it".into(), "rare"),
            Duty::Column(_) => ("one call of Rust".into(), "column"),
        };
        _ = writeln!(text, "  stage {}: {title}; columns handed on: {}", place + 1, stage.writes.len());
        while let Some(here) = placed.next_if(|placed| placed.stage == place) {
            let why = here.why.map_or(String::new(), |why| format!(", since {}", reason(why)));
            _ = writeln!(text, "    {tag:6} {}{why}", graph.heading(Some(here.step)));
        }
    }
    let with_code: FxHashSet<_> = plan.placed.iter().map(|placed| placed.step).collect();
    for &step in outputs.cone.steps.iter().filter(|step| !with_code.contains(step)) {
        _ = writeln!(text, "  no code of its own: {}", graph.heading(Some(step)));
    }
    for &role in &plan.columns {
        if let ColumnRole::Mask(place) = role {
            _ = writeln!(text, "  a mask says where `{}` is None", outputs.names[place]);
        }
    }
    text
}

fn reason(why: Scalar) -> String {
    match why {
        Scalar::Calls => "it is a call of Rust".into(),
        Scalar::CallsMaths => "it calls a maths function".into(),
        Scalar::Appends => "it writes text".into(),
        Scalar::Loops => "it loops".into(),
        Scalar::Reads => "it reads the bytes of a text".into(),
        Scalar::Needs(op) => format!("lanes have no `{op}` for it"),
        Scalar::Branches => "it branches".into(),
        Scalar::Memory => "it reads or writes a slot".into(),
        Scalar::Between => "it lies between steps that must share this loop".into(),
        Scalar::NoVectors => "a second loop does not pay without vector lanes".into(),
    }
}
