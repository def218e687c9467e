//! Regular expressions and globs.

use std::sync::Arc;

use regex::Regex;

use super::primitives::TextLimit;
use crate::nodes::{Body, Call, Need, Node, Refusal};

pub(super) fn add(nodes: &mut Vec<Node>) {
    let patterns = [
        Node::new("regex_match(input: str, #pattern: str) -> bool", "Whether the regex matches anywhere.", |call| {
            compile(call.str(0)).map(tester)
        }),
        Node::new(
            "pattern_match(input: str, #pattern: str) -> bool",
            "Whether the whole input fits: as a regex if the pattern has any of its signs but `*`, else as a glob.",
            pattern_match,
        ),
        Node::new("matches(input: str, #pattern: str) -> str", "The input. Fails unless the regex matches.", |call| {
            let regex = compile(call.str(0))?;
            let cause = Arc::<str>::from(format!("the text does not match `{regex}`"));
            Ok(Body::writer(move |out: &mut String, text: &str| {
                regex.is_match(text).then(|| out.push_str(text)).ok_or_else(|| cause.clone())
            }))
        }),
        Node::new(
            "regex_extract(input: str, #pattern: str) -> str",
            "Group 1 of the first match, or else all of that match, or else `\"\"`.",
            |call| {
                let regex = compile(call.str(0))?;
                Ok(Body::writer(move |out: &mut String, text: &str| {
                    let found = match regex.captures_len() {
                        1 => regex.find(text),
                        _ => regex.captures(text).and_then(|groups| groups.get(1).or(groups.get(0))),
                    };
                    out.push_str(found.map_or("", |found| found.as_str()));
                }))
            },
        ),
        Node::checked(
            "regex_replace(input: str, #pattern: str, #replacement: str) -> str",
            "Replaces every match. In the replacement, `$1` or `${name}` is a group and `$$` is `$`.",
            regex_replace,
        ),
    ];
    // A regex grows its caches as it meets new text, and takes them from a pool behind a lock.
    nodes.extend(patterns.map(|node| node.verbatim().needs(Need::Allocation)));
}

fn compile(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| {
        let report = error.to_string();
        let cause = report.lines().next_back().unwrap_or_default().trim_start_matches("error: ");
        format!("`{pattern}` is not a valid regex: {cause}")
    })
}

fn tester(regex: Regex) -> Body {
    Body::new(move |text: &str| regex.is_match(text))
}

fn pattern_match(call: &Call) -> Result<Body, String> {
    let pattern = call.str(0).to_owned();
    let regex = match pattern.contains(['.', '+', '?', '(', ')', '|', '[', ']', '{', '}', '^', '$', '\\']) {
        true => pattern,
        false if pattern.contains('*') => pattern.split('*').map(regex::escape).collect::<Vec<_>>().join(".*"),
        false => return Ok(Body::new(move |text: &str| text == pattern)),
    };
    compile(&format!("^(?:{regex})$")).map(tester)
}

/// Refuses a `$` that names no group, for which the regex would write nothing.
fn check_groups(regex: &Regex, mut replacement: &str) -> Result<(), Refusal> {
    while let Some((_, after)) = replacement.split_once('$') {
        let is_in_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let name;
        (name, replacement) = match after.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            Some(braced) => braced,
            None if after.starts_with('$') => ("", &after[1..]),
            None => after.split_at(after.find(|character| !is_in_name(character)).unwrap_or(after.len())),
        };
        let exists = match name.parse::<usize>() {
            Ok(number) => number < regex.captures_len(),
            Err(_) => name.is_empty() || regex.capture_names().any(|group| group == Some(name)),
        };
        if !exists {
            let fix = "write `${1}x` for a group before a letter, or `$$` for a dollar sign";
            return Err(Refusal::new(format!("the pattern has no group `{name}`")).fix(fix));
        }
    }
    Ok(())
}

fn regex_replace(call: &Call) -> Result<Body, Refusal> {
    let (regex, replacement, limit) = (compile(call.str(0))?, call.str(1).to_owned(), TextLimit::of(call));
    check_groups(&regex, &replacement)?;
    let references = replacement.matches('$').count();
    // `replace_all` would build its whole result before the limit could be checked.
    Ok(Body::writer(move |out: &mut String, text: &str| {
        let mut copied = 0;
        let mut skip = |found: regex::Match, out: &mut String| {
            out.push_str(&text[std::mem::replace(&mut copied, found.end())..found.start()]);
            limit.check(out.len().saturating_add(references.saturating_mul(found.len())))
        };
        if references == 0 {
            for found in regex.find_iter(text) {
                skip(found, out)?;
                out.push_str(&replacement);
            }
        } else {
            for groups in regex.captures_iter(text) {
                groups.get(0).map_or(Ok(()), |found| skip(found, out))?;
                groups.expand(&replacement, out);
            }
        }
        out.push_str(&text[copied..]);
        limit.check(out.len())
    }))
}
