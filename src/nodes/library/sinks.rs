//! Side channels: lines for the host's log, and rows for the host to collect.

use std::cell::RefCell;
use std::io::Write;
use std::sync::Arc;

use parking_lot::RwLock;
use rustc_hash::FxHashSet;

use super::bills;
use super::diagnostics::write_debug;
use crate::nodes::template::widened;
use crate::nodes::{Bill, Body, Call, Contact, Need, Node, Part, Purity, RowColumn, RowFormat, Style, Template};
use crate::value::{PortType, ValueRef};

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
                let listener = call.world().listener;
                Ok(passing_on(call, move |value, line| {
                    line.push_str(&prefix);
                    write_debug(value, line);
                    write_line(line, listener);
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
            emit_row,
        )
        .emitting_rows()
        .needs(Need::Allocation),
    ];
    nodes.extend(channels.map(|node| node.with_purity(Purity::SideChannel)));
}

/// A body that gives its input, after showing it to `report` with an empty buffer.
fn passing_on(call: &Call, report: impl Fn(ValueRef, &mut String) + Send + Sync + 'static) -> Body {
    let is_heard = call.build.outside.contact == Contact::Full || call.world().listener.is_some();
    /// Of a write to standard error.
    const WRITING: f64 = 5000.0;
    let (port, label) = (call.wires()[0], call.str(0).len() as f64 + 32.0);
    call.cost(move |sizes| {
        let line = bills::of_debug_text(sizes, 0);
        Bill::new(WRITING + line.work + 2.0 * (label + line.size), sizes.bytes(0))
            .with_scratch(2.0 * (label + line.size))
    });
    let body = Body::with_scratch(move |line: &mut String, arguments, results| {
        if is_heard {
            line.clear();
            report(widened(port, arguments.get(0)), line);
        }
        results.set(0, arguments.get(0));
    });
    body.taking_none()
}

fn write_line(line: &mut String, listener: Option<fn(&str)>) {
    line.push('\n');
    if let Some(listener) = listener {
        return listener(line);
    }
    // One write keeps the lines of different threads apart, and a closed standard error is no reason to fail a row.
    _ = std::io::stderr().write_all(line.as_bytes());
}

fn log(name: &'static str, tag: &'static str, level: LogLevel) -> Node {
    let report = move |value: ValueRef, line: &mut String, listener: Option<fn(&str)>| {
        line.extend([tag, name, ": "]);
        value.write_display(line);
        let sink = LOG_SINK.read().clone().filter(|_| listener.is_none());
        match sink {
            Some(sink) => sink(level, &line[tag.len()..]),
            None => write_line(line, listener),
        }
    };
    let doc = "The value, which it also writes to the host's log sink, or else to standard error.";
    Node::new(&format!("{name}(value: any) -> same"), doc, move |call| {
        let listener = call.world().listener;
        Ok(passing_on(call, move |value, line| report(value, line, listener)))
    })
    .needs(Need::Blocking)
}

fn emit_row(call: &Call) -> Result<Body, String> {
    let template = row_template(call)?;
    let rates = template.rates();
    // The row is made in one buffer, and waits for the host in another.
    call.cost(move |sizes| {
        let row = rates.at(sizes);
        Bill::of_work(row.work + row.bytes).with_scratch(4.0 * row.bytes)
    });
    let body = Body::with_scratch(move |row: &mut String, values, results| {
        row.clear();
        template.render(values, row);
        EMITTED.with_borrow_mut(|rows| {
            rows.text.push_str(row.strip_suffix('\n').unwrap_or(row));
            rows.ends.push(rows.text.len());
        });
        results.set(0, ValueRef::U64(values.len() as u64));
    });
    Ok(body.taking_none().each_row())
}

fn row_template(call: &Call) -> Result<Template, String> {
    let (format, names) = match &*call.str(0).trim().to_ascii_lowercase() {
        "csv" => (RowFormat::Csv, vec![""; call.wires().len()]),
        "json" | "jsonl" => (RowFormat::JsonLines, column_names(call)?),
        "map" => (RowFormat::Map, column_names(call)?),
        "text" => return Ok(one_value_a_line(call.wires())),
        other => return Err(format!("expected the format `csv`, `jsonl`, `map` or `text`, found `{other}`")),
    };
    let columns: Vec<_> =
        names.into_iter().zip(call.wires()).map(|(name, &port)| RowColumn { name, port, logical: None }).collect();
    Ok(format.template(&columns, &call.build.csv, ""))
}

fn column_names<'a>(call: &Call<'a>) -> Result<Vec<&'a str>, String> {
    let names: Vec<_> = call.str(1).split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    if names.len() != call.wires().len() {
        return Err(format!("expected a name for each of {} values, found {}", call.wires().len(), names.len()));
    }
    let mut seen = FxHashSet::default();
    match names.iter().find(|&&name| !seen.insert(name)) {
        Some(name) => Err(format!("the name `{name}` is given twice; rename one")),
        None => Ok(names),
    }
}

fn one_value_a_line(wires: &[PortType]) -> Template {
    let mut template = Template::default();
    for (wire, &port) in wires.iter().enumerate() {
        template.push(Part::Hole { wire, port, style: Style::Display });
        template.literal("\n");
    }
    template
}
