//! Says how a selection's rows and batches run, and why, so that no fallback is silent.

use std::fmt::Write;

use super::batch::plan::{BatchPlan, ColumnRole, NotWide};
use super::batch::translate::translate;
use super::generator::Generator;
use super::row::MOST_STEPS_A_FUNCTION;
use super::translation::Variant;
use crate::engine::outputs::Outputs;
use crate::nodes::RowFormat;
use crate::plan::{Cone, Graph};
use crate::runtime::SlotId;

pub(in crate::engine) fn explain(outputs: &Outputs, generator: &Generator) -> String {
    let (graph, cone) = (&*outputs.graph, &outputs.cone);
    let mut text = format!("row: {}\n", row(graph, cone));
    for (call, format) in [("fill", None), ("write_rows, as CSV", Some(RowFormat::Csv))] {
        match translate(graph, cone, outputs.delivery(format), Variant::USUAL, generator.backend(), generator.dialect())
        {
            Ok((_, plan)) => _ = write!(text, "{call}: {}", batch(outputs, &plan)),
            Err(why) => _ = writeln!(text, "{call}: a row at a time, since {why}"),
        }
    }
    if cone.obstacle.is_none() {
        text.extend(conditions(graph, cone).iter().map(|condition| format!("but {condition}\n")));
    }
    text
}

fn row(graph: &Graph, cone: &Cone) -> String {
    match (cone.obstacle, &cone.guards, cone.steps.len()) {
        (Some((step, why)), ..) => format!("its pulls, since `{}` {why}", graph.heading(Some(step))),
        (None, Some(_), steps) => format!("one call, of {steps} steps with guards; a row that fails is replayed"),
        (None, None, steps @ ..=MOST_STEPS_A_FUNCTION) => format!("one call, of {steps} steps"),
        (None, None, steps) => format!("{} calls, of {steps} steps", steps.div_ceil(MOST_STEPS_A_FUNCTION)),
    }
}

/// What only shows when the selection runs.
fn conditions(graph: &Graph, cone: &Cone) -> Vec<&'static str> {
    let conditions = [
        (graph.has_cursors, "in an activation that a cursor drives, a row is its pulls, and a batch its rows"),
        (cone.reads_externs(), "while an extern that it reads is None, what reads any extern leaves the lanes"),
        (!cone.settled.is_empty(), "while a step that only externs reach fails, a row is its pulls"),
        (!cone.settles_quietly, "a row is its pulls until one has run each step that only externs reach"),
        (true, "a batch into a column of `Value`s, or of under an eighth of a pass, runs a row at a time"),
    ];
    conditions.into_iter().filter_map(|(holds, condition)| holds.then_some(condition)).collect()
}

fn batch(outputs: &Outputs, plan: &BatchPlan) -> String {
    let graph = &*outputs.graph;
    let wide = plan.wide_loop.map(|wide| format!("a wide loop of {} rows a pass", wide.rows_a_pass));
    let loops: Vec<_> = wide.into_iter().chain(plan.row_loop.map(|_| "a loop of a row a pass".into())).collect();
    let mut text = loops.join(", then ") + "\n";
    for &step in &plan.wide_steps {
        _ = writeln!(text, "  wide  {}", graph.heading(Some(step)));
    }
    for &(step, why) in &plan.row_steps {
        _ = writeln!(text, "  row   {}, since {}", graph.heading(Some(step)), reason(graph, why));
    }
    for &role in &plan.columns {
        match role {
            ColumnRole::Handed(slot) => {
                _ = writeln!(text, "  a column of {} hands on {}", graph.port(slot), describe(graph, slot));
            }
            ColumnRole::Mask(place) => _ = writeln!(text, "  a mask says where `{}` is None", outputs.names[place]),
            ColumnRole::Output(_) | ColumnRole::Coordinate(_) | ColumnRole::Violations => {}
        }
    }
    text
}

fn describe(graph: &Graph, slot: SlotId) -> String {
    match graph.writer(slot) {
        Some(step) => format!("`{}`", graph.heading(Some(step))),
        None if graph.start[slot].none && graph.port(slot).is_word() => "None".into(),
        None => format!("a value of type {}", graph.port(slot)),
    }
}

fn reason(graph: &Graph, why: NotWide) -> String {
    match why {
        NotWide::Called => "it is a call of Rust".into(),
        NotWide::Gives(port) => format!("it gives {port}"),
        NotWide::Reads(slot) => format!("it reads {}", describe(graph, slot)),
        NotWide::MayFail => "it can fail".into(),
        NotWide::MayBeNone => "it can give None".into(),
        NotWide::Needs(op) => format!("lanes have no `{op}`"),
        NotWide::NoVectors => "a second loop does not pay without vector lanes".into(),
    }
}
