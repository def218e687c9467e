//! Nodes that read a data file, once, at build.

mod csv;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::Value as Tree;

use self::csv::Sheet;
use super::primitives::{constant_word, cycled_strings};
use crate::micro::Strings;
use crate::nodes::{Body, Call, Need, Node};

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        reader("file_line_at(index: u64 @counter, #filename: str) -> str", "Line `index % count`.", file_line_at),
        reader(
            "jsonl_row(ordinal: u64 @counter, #filename: str) -> str",
            "Line `ordinal % count` of those that are not blank, as written.",
            |_, text| entries(filled_lines(text).map(|(_, line)| line).collect()),
        ),
        reader("jsonl_row_count(#filename: str) -> u64", "How many lines are not blank.", |_, text| {
            Ok(constant_word(filled_lines(text).count() as u64))
        }),
        reader(
            "jsonl_field(ordinal: u64 @counter, #filename: str, #path: str) -> str",
            "The value at a path such as `user.tags.0` in record `ordinal % count`; `\"\"` if there is none.",
            jsonl_field,
        ),
        reader(
            "csv_row(ordinal: u64 @counter, #filename: str) -> str",
            "Record `ordinal % count` below the header, as written.",
            |call, text| entries(sheet(call, text)?.records.into_iter().map(|record| record.written).collect()),
        ),
        reader("csv_row_count(#filename: str) -> u64", "How many records lie below the header.", |call, text| {
            Ok(constant_word(sheet(call, text)?.records.len() as u64))
        }),
        reader(
            "csv_field(ordinal: u64 @counter, #filename: str, #column: str) -> str",
            "The field of record `ordinal % count` in a column, given by its name or as `\"0\"`, `\"1\"` and so on.",
            csv_field,
        ),
    ]);
}

/// A node whose first constant names a file, and whose set-up takes that file's text.
fn reader(signature: &str, doc: &str, set_up: fn(&Call, &str) -> Result<Body, String>) -> Node {
    let node = Node::new(signature, doc, move |call| {
        read(call).and_then(|text| set_up(call, &text)).map_err(|why| format!("`{}`: {why}", call.str(0)))
    });
    node.needs(Need::Files)
}

/// The file's text, with no byte order mark, and with an LF at the end of each line but perhaps the last.
fn read(call: &Call) -> Result<String, String> {
    let (name, limits) = (Path::new(call.str(0)), call.limits());
    let beside_source = call.build.source_dir.as_ref().map(|folder| folder.join(name)).filter(|_| !name.exists());
    let mut bytes = Vec::new();
    let most = (limits.text_bytes as u64).saturating_add(1);
    let opened = File::open(beside_source.as_deref().unwrap_or(name));
    opened.and_then(|file| file.take(most).read_to_end(&mut bytes)).map_err(|error| match &call.build.source_dir {
        Some(folder) if name.is_relative() && error.kind() == std::io::ErrorKind::NotFound => {
            format!("there is no such file in the working directory or in `{}`", folder.display())
        }
        _ => format!("cannot read it: {error}"),
    })?;
    if bytes.len() > limits.text_bytes {
        return Err(format!("it is longer than the limit `text_bytes`, {}", limits.text_bytes));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        format!("line {line} is not UTF-8; save the file as UTF-8")
    })?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    let text = if text.contains('\n') { text.to_owned() } else { text.replace('\r', "\n") };
    if text.lines().nth(limits.table_entries).is_some() {
        return Err(format!("it has more lines than the limit `table_entries`, {}", limits.table_entries));
    }
    Ok(text)
}

fn entries(strings: Strings) -> Result<Body, String> {
    cycled_strings(strings).ok_or_else(|| "it holds no data".into())
}

/// The lines that are not blank, with their numbers.
fn filled_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
}

fn file_line_at(call: &Call, text: &str) -> Result<Body, String> {
    let name = call.str(0);
    if text.lines().next_back().is_some_and(|line| line.trim().is_empty()) {
        call.warn(format!("`{name}` ends in a blank line, which is a value like the others; delete it"));
    } else if let Some((number, _)) = filled_lines(text).find(|(_, line)| line.ends_with(char::is_whitespace)) {
        call.warn(format!("line {number} of `{name}` ends in white space, which is part of its value; delete that"));
    }
    entries(text.lines().collect())
}

fn jsonl_field(call: &Call, text: &str) -> Result<Body, String> {
    let path = call.str(1);
    let mut is_ever_found = false;
    let field = |(number, line): (usize, &str)| {
        let record: Tree = serde_json::from_str(line.trim()).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 column ", " at column ");
            format!("line {number} is not one whole JSON value, as each must be in JSON Lines: {cause}")
        })?;
        let found = path.split('.').try_fold(&record, |tree, step| match tree {
            Tree::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => tree.get(step),
        });
        is_ever_found |= found.is_some();
        Ok(match found {
            None | Some(Tree::Null) => String::new(),
            Some(Tree::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        })
    };
    let body = entries(filled_lines(text).map(field).collect::<Result<_, String>>()?)?;
    if !is_ever_found {
        call.warn(format!("no record of `{}` has `{path}`, so every value is empty; check the path", call.str(0)));
    }
    Ok(body)
}

fn sheet<'a>(call: &Call, text: &'a str) -> Result<Sheet<'a>, String> {
    let sheet = Sheet::read(text)?;
    if let Some(title) = sheet.title {
        call.warn(format!("`{}` starts with the title \"{title}\", which is skipped; delete that line", call.str(0)));
    }
    if let Some(oddity) = sheet.oddity() {
        call.warn(format!("`{}`: {oddity}", call.str(0)));
    }
    Ok(sheet)
}

fn csv_field(call: &Call, text: &str) -> Result<Body, String> {
    let sheet = sheet(call, text)?;
    if let Some(line) = sheet.stray_text {
        return Err(format!("text follows a closing quote on line {line}; write a quote inside a field as `\"\"`"));
    }
    let name = call.str(1);
    let column =
        sheet.column(name).ok_or_else(|| format!("no one column is `{name}`; the header is {:?}", sheet.header))?;
    entries(sheet.records.iter().map(|record| record.fields.get(column).map_or("", String::as_str)).collect())
}
