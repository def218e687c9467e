//! Side channels: lines for the host's log, and rows for the host to collect.

use std::cell::RefCell;
use std::io::Write;
use std::sync::Arc;

use parking_lot::RwLock;

use super::diagnostics::write_debug;
use crate::nodes::{Arguments, Body, Call, Need, Node, Purity, rehearsal};
use crate::value::{ValueRef, write_csv_cell};

/// Which of the `log_*` nodes a message comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum LogLevel {
    /// `log_debug`
    Debug,
    /// `log_info`
    Info,
    /// `log_warn`
    Warn,
    /// `log_error`
    Error,
}

type LogSink = Arc<dyn Fn(LogLevel, &str) + Send + Sync>;

static LOG_SINK: RwLock<Option<LogSink>> = RwLock::new(None);

/// Sends the messages of the `log_*` nodes, from every program in the process, to `sink` in place of standard error
/// or an earlier sink. It is called on the evaluating thread.
pub fn set_log_sink(sink: impl Fn(LogLevel, &str) + Send + Sync + 'static) {
    *LOG_SINK.write() = Some(Arc::new(sink));
}

/// Rows laid end to end, so that the buffers are reused.
#[derive(Default)]
struct Rows {
    text: String,
    ends: Vec<usize>,
}

thread_local! {
    static EMITTED: RefCell<Rows> = RefCell::default();
}

/// Gives `each` the rows that `emit_row` has made on this thread since the last call, in order and with no line
/// ending. Rows pile up until they are drained.
pub fn drain_emitted_rows(mut each: impl FnMut(&str)) {
    // The buffers are taken out meanwhile, because `each` may evaluate a program.
    let mut rows = EMITTED.take();
    let mut start = 0;
    for end in rows.ends.drain(..) {
        each(&rows.text[start..end]);
        start = end;
    }
    rows.text.clear();
    EMITTED.with_borrow_mut(|newer| {
        if newer.ends.is_empty() {
            *newer = rows;
        }
    });
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    let channels = [
        Node::new(
            "inspect(input: any, #label: str = \"inspect\") -> same",
            "The input, which it also writes to standard error as `debug_repr` does.",
            |call| {
                let prefix = format!("[inspect:{}] ", call.str(0));
                Ok(passing_on(move |value, line| {
                    line.push_str(&prefix);
                    write_debug(value, line);
                    write_to_stderr(line);
                }))
            },
        )
        .needs(Need::Blocking),
        log("log_debug", "DBG ", LogLevel::Debug),
        log("log_info", "INF ", LogLevel::Info),
        log("log_warn", "WRN ", LogLevel::Warn),
        log("log_error", "ERR ", LogLevel::Error),
        Node::new(
            "emit_row(#format: str, #names: str, values: any...) -> u64",
            "The number of values, which it makes into a `csv`, `jsonl`, `text` or `map` row for the host to drain.",
            |call| Ok(emit_row(call)),
        )
        .doubting(doubt_row)
        .needs(Need::Allocation),
    ];
    nodes.extend(channels.map(|node| node.with_purity(Purity::SideChannel)));
}

/// A body that gives its input, after showing it to `report` with an empty buffer.
fn passing_on(report: impl Fn(ValueRef, &mut String) + Send + Sync + 'static) -> Body {
    let body = Body::with_scratch(move |line: &mut String, arguments, results| {
        line.clear();
        report(arguments.get(0), line);
        results.set(0, arguments.get(0));
    });
    body.taking_none()
}

fn write_to_stderr(line: &mut String) {
    line.push('\n');
    if rehearsal::is_on() {
        return rehearsal::keep_line(line);
    }
    // One write keeps the lines of different threads apart, and a closed standard error is no reason to fail a row.
    _ = std::io::stderr().write_all(line.as_bytes());
}

fn log(name: &'static str, tag: &'static str, level: LogLevel) -> Node {
    let body = passing_on(move |value, line| {
        line.extend([tag, name, ": "]);
        value.write_display(line);
        let sink = LOG_SINK.read().clone().filter(|_| !rehearsal::is_on());
        match sink {
            Some(sink) => sink(level, &line[tag.len()..]),
            None => write_to_stderr(line),
        }
    });
    let doc = "The value, which it also writes to the host's log sink, or else to standard error.";
    Node::with_body(&format!("{name}(value: any) -> same"), doc, body).needs(Need::Blocking)
}

/// How `emit_row` writes a row: each cell's wire behind its prefix, and then an ending.
struct Layout {
    cells: Vec<(String, usize)>,
    ending: &'static str,
    write: fn(ValueRef, &mut String, &mut String),
}

impl Layout {
    fn new(format: &str, names: &str, wires: usize) -> Self {
        let pairs = listed(names).zip(0..wires);
        let joined = |separator: &str| (0..wires).map(|wire| (separator.repeat(wire.min(1)), wire)).collect();
        let display: fn(ValueRef, &mut String, &mut String) = |value, _, out| value.write_display(out);
        match format.trim().to_ascii_lowercase().as_str() {
            "text" => Self { cells: joined("\n"), ending: "", write: display },
            "csv" => Self {
                cells: joined(","),
                ending: "",
                write: |value, cell, out| {
                    cell.clear();
                    value.write_display(cell);
                    write_csv_cell(cell, out);
                },
            },
            "json" | "jsonl" => {
                let cells = json_members(pairs);
                let ending = if cells.is_empty() { "{}" } else { "}" };
                Self { cells, ending, write: |value, _, out| value.write_json(out) }
            }
            _ => {
                let cells = pairs.map(|(name, wire)| (format!("{}{name}=", " ".repeat(wire.min(1))), wire)).collect();
                Self { cells, ending: "", write: display }
            }
        }
    }

    fn write_row(&self, values: Arguments, cell: &mut String, out: &mut String) {
        for (prefix, wire) in &self.cells {
            out.push_str(prefix);
            (self.write)(values.get(*wire), cell, out);
        }
        out.push_str(self.ending);
    }
}

fn listed(names: &str) -> impl Iterator<Item = &str> {
    names.split(',').map(str::trim).filter(|name| !name.is_empty())
}

fn doubt_row(call: &Call) -> Option<String> {
    let (names, values) = (listed(call.str(1)).count(), call.wires().len());
    match &*call.str(0).trim().to_ascii_lowercase() {
        "csv" | "text" => None,
        "json" | "jsonl" | "map" => (names != values).then(|| {
            format!(
                "expected as many names as values, found {names} and {values}, so the rest are dropped; name each value"
            )
        }),
        other => Some(format!("the format `{other}` is written as `map`; the others are `csv`, `jsonl` and `text`")),
    }
}

/// A repeated name keeps its first place and its last wire, as in any JSON object here.
fn json_members<'a>(pairs: impl Iterator<Item = (&'a str, usize)>) -> Vec<(String, usize)> {
    let (mut members, mut places) = (Vec::new(), rustc_hash::FxHashMap::default());
    for (name, wire) in pairs {
        let place = *places.entry(name).or_insert_with(|| {
            let mut prefix = String::from(if members.is_empty() { "{" } else { "," });
            ValueRef::Str(name).write_json(&mut prefix);
            members.push((prefix + ":", wire));
            members.len() - 1
        });
        members[place].1 = wire;
    }
    members
}

fn emit_row(call: &Call) -> Body {
    let layout = Layout::new(call.str(0), call.str(1), call.wires().len());
    Body::with_scratch(move |(row, cell): &mut (String, String), values, results| {
        row.clear();
        layout.write_row(values, cell, row);
        EMITTED.with_borrow_mut(|rows| {
            rows.text.push_str(row);
            rows.ends.push(rows.text.len());
        });
        results.set(0, ValueRef::U64(values.len() as u64));
    })
}
