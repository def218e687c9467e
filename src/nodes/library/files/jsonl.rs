//! The values at some paths in each record of a JSON Lines file, from one pass that builds no tree.

use serde_json::{Map, Value as Tree};
use smallvec::SmallVec;

use super::text::filled_lines;
use super::texts::Texts;
use super::{Column, listed};
use crate::value::{JsonReader, JsonToken, ValueRef, write_json_number};

type Read<T = ()> = Result<T, &'static str>;

/// The keys that a refusal lists come from this many records.
const LISTED_RECORDS: usize = 100;

/// The search of one line.
struct Search<'a> {
    line: &'a str,
    reader: JsonReader<'a>,
    paths: &'a [Vec<&'a str>],
    /// For each path, its value as it is written.
    found: SmallVec<[Option<&'a str>; 16]>,
}

impl<'a> Search<'a> {
    fn run(line: &'a str, paths: &'a [Vec<&'a str>], depth: usize) -> Result<Self, String> {
        let (line, found) = (line.trim(), smallvec::smallvec![None; paths.len()]);
        let mut search = Self { line, reader: JsonReader::new(line, depth), paths, found };
        let all: SmallVec<[usize; 16]> = (0..paths.len()).collect();
        match search.value(&all, 0).and_then(|()| search.reader.finish()) {
            Ok(()) => Ok(search),
            Err(cause) => Err(format!("{cause} at column {}", line[..search.reader.offset()].chars().count() + 1)),
        }
    }

    /// Reads the value that the first `steps` steps of the `wanted` paths lead to.
    fn value(&mut self, wanted: &[usize], steps: usize) -> Read {
        let start = self.reader.offset();
        // Of two members with one key, the later counts.
        for &path in wanted {
            self.found[path] = None;
        }
        match self.reader.token()? {
            JsonToken::Array => {
                let mut index = 0;
                while self.reader.has_item()? {
                    self.entry(wanted, steps, |step| step.parse::<usize>() == Ok(index))?;
                    index += 1;
                }
            }
            JsonToken::Object => {
                while let Some(key) = self.reader.key()? {
                    self.entry(wanted, steps, |step| step == key)?;
                }
            }
            _ => {}
        }
        for &path in wanted.iter().filter(|&&path| self.paths[path].len() == steps) {
            self.found[path] = Some(&self.line[start..self.reader.offset()]);
        }
        Ok(())
    }

    fn entry(&mut self, wanted: &[usize], steps: usize, leads_here: impl Fn(&str) -> bool) -> Read {
        let goes_on = |&path: &usize| self.paths[path].get(steps).is_some_and(|step| leads_here(step));
        let inner: SmallVec<[usize; 8]> = wanted.iter().copied().filter(goes_on).collect();
        self.value(&inner, steps + 1)
    }
}

/// A column for each path. The outer error is a fault of the file.
pub(super) fn columns(text: &str, paths: &[&str], depth: usize) -> Result<Vec<Column>, String> {
    let steps: Vec<Vec<_>> = paths.iter().map(|path| path.split('.').collect()).collect();
    let mut columns: Vec<_> = paths.iter().map(|_| (Texts::default(), false)).collect();
    let mut field = String::new();
    for (number, line) in filled_lines(text) {
        let search = Search::run(line, &steps, depth).map_err(|cause| {
            format!("line {number} is not one whole JSON value, as each must be in JSON Lines: {cause}")
        })?;
        for ((texts, is_ever_found), written) in columns.iter_mut().zip(search.found) {
            field.clear();
            if let Some(written) = written {
                write_field(written, depth, &mut field).map_err(|cause| format!("line {number}: {cause}"))?;
                *is_ever_found = true;
            }
            texts.push(&field);
        }
    }
    let checked = |((texts, is_ever_found), path): ((Texts, bool), &&str)| match is_ever_found || texts.len() == 0 {
        true => Ok(texts),
        false => Err(absence(text, path, depth)),
    };
    Ok(columns.into_iter().zip(paths).map(checked).collect())
}

fn write_field(written: &str, depth: usize, out: &mut String) -> Read {
    let mut reader = JsonReader::new(written, depth);
    match reader.token()? {
        JsonToken::Null => {}
        JsonToken::Text(text) => out.push_str(&text),
        token => write_compact(token, &mut reader, out)?,
    }
    Ok(())
}

fn write_compact(token: JsonToken, reader: &mut JsonReader, out: &mut String) -> Read {
    match token {
        JsonToken::Null => out.push_str("null"),
        JsonToken::Bool(truth) => ValueRef::Bool(truth).write_json(out),
        JsonToken::Text(text) => ValueRef::Str(&text).write_json(out),
        JsonToken::Number(written) => write_json_number(written, out),
        JsonToken::Array => {
            out.push('[');
            let start = out.len();
            while reader.has_item()? {
                out.push_str(if out.len() == start { "" } else { "," });
                write_compact(reader.token()?, reader, out)?;
            }
            out.push(']');
        }
        JsonToken::Object => write_object(reader, out)?,
    }
    Ok(())
}

/// A repeated key keeps its first place and its last value.
fn write_object(reader: &mut JsonReader, out: &mut String) -> Read {
    let mut members = Map::new();
    while let Some(key) = reader.key()? {
        let mut text = String::new();
        write_compact(reader.token()?, reader, &mut text)?;
        members.insert(key.into_owned(), text.into());
    }
    out.push('{');
    for (place, (key, text)) in members.iter().enumerate() {
        out.push_str(if place == 0 { "" } else { "," });
        ValueRef::Str(key).write_json(out);
        out.extend([":", text.as_str().unwrap_or_default()]);
    }
    out.push('}');
    Ok(())
}

/// Why no record has a path, with the keys at the furthest place that it reaches.
fn absence(text: &str, path: &str, depth: usize) -> String {
    let steps: Vec<_> = path.split('.').collect();
    let starts: Vec<_> = (0..steps.len().min(depth + 1)).map(|length| steps[..length].to_vec()).collect();
    let lines = filled_lines(text).take(LISTED_RECORDS);
    let searches: Vec<_> = lines.filter_map(|(_, line)| Search::run(line, &starts, depth).ok()).collect();
    for (length, start) in starts.iter().enumerate().rev() {
        let mut keys = Map::new();
        for written in searches.iter().filter_map(|search| search.found[length]) {
            _ = add_keys(written, depth, &mut keys);
        }
        if keys.is_empty() {
            continue;
        }
        let place = if start.is_empty() { String::new() } else { format!(" in `{}`", start.join(".")) };
        let has_dot = keys.keys().any(|key| key.contains('.'));
        let remark = if has_dot { ". A path cannot reach a key that holds a dot; rename the key" } else { "" };
        return format!(
            "no record has `{path}`; the keys{place} are {}{remark}",
            listed(keys.keys().map(|key| &**key))
        );
    }
    format!("no record has `{path}`; the first records have no keys")
}

fn add_keys(written: &str, depth: usize, keys: &mut Map<String, Tree>) -> Read {
    let mut reader = JsonReader::new(written, depth);
    if let JsonToken::Object = reader.token()? {
        while let Some(key) = reader.key()? {
            keys.insert(key.into_owned(), Tree::Null);
            write_compact(reader.token()?, &mut reader, &mut String::new())?;
        }
    }
    Ok(())
}
