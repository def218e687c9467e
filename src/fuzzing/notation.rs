//! A host call as a line of text, and back. A value is its kind and its text, as in `f64 0.5` or `vec_i8 1 -2`.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;
use std::sync::Arc;

use half::f16;

use super::HostCall;
use crate::diagnostic::Limits;
use crate::nodes::RowFormat;
use crate::value::{Partition, PortType, Value, bytes_of_hex, hex_of, read_json};

const FORMATS: [(RowFormat, &str); RowFormat::COUNT] = [
    (RowFormat::Csv, "csv"),
    (RowFormat::JsonLines, "jsonl"),
    (RowFormat::Map, "map"),
    (RowFormat::Text, "text"),
    (RowFormat::Sql, "sql"),
];

pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Each item after a space. `Debug` gives a float the digits that read back as it.
fn numbers(items: &[impl Debug]) -> String {
    items.iter().map(|item| format!(" {item:?}")).collect()
}

/// A name in IR text may hold anything, and must stay one word here.
fn spell_name(name: &str) -> String {
    let is_plain = !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "_.?".contains(letter));
    if is_plain {
        name.into()
    } else {
        name.encode_utf16().fold(String::from("\""), |text, unit| format!("{text}\\u{unit:04x}")) + "\""
    }
}

fn spell_names(names: &[String]) -> String {
    names.iter().map(|name| format!(" {}", spell_name(name))).collect()
}

fn spell_value(value: &Value) -> String {
    let Some(kind) = value.as_ref().kind() else { return "none".into() };
    if let Some(&Partition { idx, count, start, end, base, start_pct, end_pct }) = value.as_ref().as_partition() {
        return format!("partition{} {start_pct:?} {end_pct:?}", numbers(&[idx, count, start, end, base]));
    }
    match value {
        Value::Reg(view, bytes) => format!("{view} {}", hex_of(bytes)),
        Value::Bytes(bytes) => format!("bytes {}", hex_of(bytes)).trim_end().into(),
        Value::Str(text) => format!("str {}", quoted(text)),
        Value::Json(tree) => format!("json {tree}"),
        Value::F64(number) => format!("f64 {number:?}"),
        Value::VecI8(items) => format!("{kind}{}", numbers(items)),
        Value::VecI16(items) => format!("{kind}{}", numbers(items)),
        Value::VecI32(items) => format!("{kind}{}", numbers(items)),
        Value::VecI64(items) => format!("{kind}{}", numbers(items)),
        Value::VecF16(items) => format!("{kind}{}", numbers(items)),
        Value::VecF32(items) => format!("{kind}{}", numbers(items)),
        Value::VecF64(items) => format!("{kind}{}", numbers(items)),
        Value::Handle(_) => "handle".into(),
        Value::Ext(_) => format!("ext {}", quoted(&value.to_string())),
        _ => format!("{kind} {value}"),
    }
}

/// Each value is followed by `;`. That and `|` can stand only in a JSON string, where they are escaped.
fn spell_values(values: &[Value]) -> String {
    let spell = |value| spell_value(value).replace(';', "\\u003b").replace('|', "\\u007c");
    values.iter().map(|value| format!(" {} ;", spell(value))).collect()
}

impl Display for HostCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(place) => write!(f, "at{}", numbers(place)),
            Self::Pull(names) => write!(f, "pull{}", spell_names(names)),
            Self::Set(name, value) => write!(f, "set {} {}", spell_name(name), spell_value(value)),
            Self::Publish(name, value) => write!(f, "publish {} {}", spell_name(name), spell_value(value)),
            Self::Attach(name, value) => write!(f, "attach {} {}", spell_name(name), spell_value(value)),
            Self::Narrow(name, index) => write!(f, "narrow {} {index}", spell_name(name)),
            Self::Init => write!(f, "init"),
            Self::Eval => write!(f, "eval"),
            Self::Invalidate => write!(f, "invalidate"),
            Self::Fork => write!(f, "fork"),
            Self::Enter(traversal, index) => write!(f, "enter {traversal} {index}"),
            Self::Select(names) => write!(f, "select{}", spell_names(names)),
            Self::Leave => write!(f, "leave"),
            Self::Cycle(cycle) => write!(f, "cycle {cycle}"),
            Self::Row(place) => write!(f, "row{}", numbers(place)),
            Self::Fill(first, rows, is_masked) => {
                write!(f, "fill {first} {rows}{}", if *is_masked { " masked" } else { "" })
            }
            Self::FillAt(columns) => {
                write!(f, "fill_at")?;
                columns.iter().try_for_each(|column| write!(f, "{} ;", numbers(column)))
            }
            Self::Write(format, first, rows) => write!(f, "write {} {first} {rows}", FORMATS[*format as usize].1),
            Self::WriteActivations(traversal, rows, names) => {
                write!(f, "write_activations {traversal} {rows}{}", spell_names(names))
            }
            Self::WriteTable { name, format, top_rows: (first, count), rows_a_call, columns } => {
                let (name, format) = (spell_name(name), FORMATS[*format as usize].1);
                write!(f, "write_table {name} {format} {first} {count} {rows_a_call}{}", spell_names(columns))
            }
            Self::Prepare => write!(f, "prepare"),
            Self::Function(inputs, outputs) => write!(f, "function{} ->{}", spell_names(inputs), spell_names(outputs)),
            Self::Call(arguments) => write!(f, "call{}", spell_values(arguments)),
            Self::CallColumns(rows, seed, columns) => {
                write!(f, "call_columns {rows} {seed}")?;
                columns.iter().try_for_each(|column| write!(f, "{} |", spell_values(column)))
            }
        }
    }
}

fn read_numbers<T: FromStr>(text: &str) -> Option<Vec<T>> {
    text.split_whitespace().map(|word| word.parse().ok()).collect()
}

fn read_name(word: &str) -> Option<String> {
    if word.starts_with('"') { serde_json::from_str(word).ok() } else { Some(word.into()) }
}

fn read_names(words: &[&str]) -> Option<Vec<String>> {
    words.iter().map(|word| read_name(word)).collect()
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn read_partition(text: &str) -> Option<Value> {
    let words: Vec<_> = text.split_whitespace().collect();
    let [idx, count, start, end, base] = read_numbers(&words.get(..5)?.join(" "))?.try_into().ok()?;
    let [start_pct, end_pct] = read_numbers(&words[5..].join(" "))?.try_into().ok()?;
    Some(Value::Ext(Arc::new(Partition { idx, count, start, end, base, start_pct, end_pct })))
}

fn read_value(text: &str) -> Option<Value> {
    use PortType::*;
    let (kind, text) = first_word(text);
    let port = match kind {
        "none" if text.is_empty() => return Some(Value::None),
        "partition" => return read_partition(text),
        _ => PortType::from_keyword(kind)?,
    };
    let (bytes, limits) = (|| bytes_of_hex(text), Limits::default());
    Some(match port {
        U64 => Value::U64(text.parse().ok()?),
        I64 => Value::I64(text.parse().ok()?),
        U128 => Value::U128(text.parse().ok()?),
        I128 => Value::I128(text.parse().ok()?),
        F64 => Value::F64(text.parse().ok()?),
        Bool => Value::Bool(text.parse().ok()?),
        Str => Value::Str(serde_json::from_str(text).ok()?),
        Bytes => Value::Bytes(bytes()?),
        Json => Value::Json(read_json(text, limits.nesting, limits.json_bytes).ok()?.into()),
        VecI8 => Value::VecI8(read_numbers(text)?),
        VecI16 => Value::VecI16(read_numbers(text)?),
        VecI32 => Value::VecI32(read_numbers(text)?),
        VecI64 => Value::VecI64(read_numbers(text)?),
        VecF16 => Value::VecF16(read_numbers::<f16>(text)?),
        VecF32 => Value::VecF32(read_numbers(text)?),
        VecF64 => Value::VecF64(read_numbers(text)?),
        Handle if text.is_empty() => Value::Handle(Arc::new(())),
        _ if port.is_register() => Value::Reg(port, bytes()?.try_into().ok()?),
        _ => return None,
    })
}

fn read_values(text: &str) -> Option<Vec<Value>> {
    text.trim().split_terminator(';').map(|value| read_value(value.trim())).collect()
}

/// A batch has a cell for each row, so a damaged count must not ask for all the memory there is.
fn read_rows(word: &str) -> Option<usize> {
    word.parse().ok().filter(|&rows| rows <= 1 << 20)
}

fn read_format(word: &str) -> Option<RowFormat> {
    FORMATS.into_iter().find(|&(_, name)| name == word).map(|(format, _)| format)
}

pub(super) fn read_call(line: &str) -> Option<HostCall> {
    let (verb, rest) = first_word(line);
    let words: Vec<_> = rest.split_whitespace().collect();
    let names = || read_names(&words);
    let value = || read_value(first_word(rest).1);
    Some(match (verb, &words[..]) {
        ("at", _) => HostCall::At(read_numbers(rest)?),
        ("pull", _) => HostCall::Pull(names()?),
        ("set", [name, ..]) => HostCall::Set(read_name(name)?, value()?),
        ("publish", [name, ..]) => HostCall::Publish(read_name(name)?, value()?),
        ("attach", [name, ..]) => HostCall::Attach(read_name(name)?, value()?),
        ("narrow", [name, index]) => HostCall::Narrow(read_name(name)?, index.parse().ok()?),
        ("init", []) => HostCall::Init,
        ("eval", []) => HostCall::Eval,
        ("invalidate", []) => HostCall::Invalidate,
        ("fork", []) => HostCall::Fork,
        ("enter", [traversal, index]) => HostCall::Enter(traversal.parse().ok()?, index.parse().ok()?),
        ("select", _) => HostCall::Select(names()?),
        ("leave", []) => HostCall::Leave,
        ("cycle", [cycle]) => HostCall::Cycle(cycle.parse().ok()?),
        ("row", _) => HostCall::Row(read_numbers(rest)?),
        ("fill", [first, rows]) => HostCall::Fill(first.parse().ok()?, read_rows(rows)?, false),
        ("fill", [first, rows, "masked"]) => HostCall::Fill(first.parse().ok()?, read_rows(rows)?, true),
        ("fill_at", _) => HostCall::FillAt(rest.split_terminator(';').map(read_numbers).collect::<Option<_>>()?),
        ("write", [format, first, rows]) => {
            HostCall::Write(read_format(format)?, first.parse().ok()?, read_rows(rows)?)
        }
        ("write_table", [name, format, first, count, rows, columns @ ..]) => HostCall::WriteTable {
            name: read_name(name)?,
            format: read_format(format)?,
            top_rows: (first.parse().ok()?, count.parse().ok()?),
            rows_a_call: read_rows(rows)?,
            columns: read_names(columns)?,
        },
        ("prepare", []) => HostCall::Prepare,
        ("function", _) => {
            let (inputs, outputs) = words.split_at(words.iter().position(|&word| word == "->")?);
            HostCall::Function(read_names(inputs)?, read_names(&outputs[1..])?)
        }
        ("call", _) => HostCall::Call(read_values(rest)?),
        ("call_columns", [rows, seed, ..]) => {
            let columns = first_word(first_word(rest).1).1.split_terminator('|').map(read_values);
            HostCall::CallColumns(read_rows(rows)?, seed.parse().ok()?, columns.collect::<Option<_>>()?)
        }
        ("write_activations", [traversal, rows, names @ ..]) => {
            HostCall::WriteActivations(traversal.parse().ok()?, read_rows(rows)?, read_names(names)?)
        }
        _ => return None,
    })
}
