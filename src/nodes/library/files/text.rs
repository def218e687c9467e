//! From a file to its lines.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::diagnostic::Limits;

/// What DOS programs end a file with.
const CONTROL_Z: char = '\u{1a}';

/// The file's text, with no byte order mark, and with an LF at the end of each line but perhaps the last.
pub(super) fn read(path: &Path, limits: &Limits) -> Result<String, String> {
    let bytes = bytes(path, limits.text_bytes).map_err(|error| format!("cannot read it: {error}"))?;
    let bytes = bytes.ok_or_else(|| format!("it is longer than the limit `text_bytes`, {}", limits.text_bytes))?;
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        format!("line {line} is not UTF-8; save the file as UTF-8")
    })?;
    if text.lines().next().is_some_and(|line| line.contains('\0')) || text.starts_with("\n\0") {
        return Err("line 1 holds a NUL, as UTF-16 does; save the file as UTF-8".into());
    }
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if let Some(kept) = text.trim_end_matches(['\r', '\n']).strip_suffix(CONTROL_Z) {
        text.truncate(kept.len());
    }
    // An editor may add one LF to a file whose lines end in CR.
    let body = text.strip_suffix('\n').unwrap_or(&text);
    if !body.contains('\n') && body.contains('\r') {
        text = body.replace('\r', "\n");
    }
    if text.lines().nth(limits.table_entries).is_some() {
        return Err(format!("it has more lines than the limit `table_entries`, {}", limits.table_entries));
    }
    Ok(text)
}

/// Gives nothing if there are more than `most`.
fn bytes(path: &Path, most: usize) -> io::Result<Option<Vec<u8>>> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    if length > most as u64 {
        return Ok(None);
    }
    // A pipe has no length.
    let mut bytes = Vec::with_capacity(length as usize);
    file.take((most as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= most).then_some(bytes))
}

/// The lines that are not blank, with their numbers.
pub(super) fn filled_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
}
