//! Regular expressions and globs.

mod pattern;

use std::sync::Arc;

use regex_automata::meta::Regex;
use regex_automata::{Match, PatternID};

use super::primitives::TextLimit;
use crate::nodes::{Bill, Body, Call, Need, Node, Refusal};
use pattern::{Pattern, Scout};

pub(super) fn add(nodes: &mut Vec<Node>) {
    let patterns = [
        Node::new("regex_match(input: str, #pattern: str) -> bool", "Whether the regex matches anywhere.", |call| {
            searcher(call, call.str(0), false).map(tester)
        }),
        Node::new(
            "pattern_match(input: str, #pattern: str) -> bool",
            "Whether the whole input fits: as a regex if the pattern has any of its signs but `*`, else as a glob.",
            pattern_match,
        ),
        Node::new("matches(input: str, #pattern: str) -> str", "The input. Fails unless the regex matches.", |call| {
            let regex = searcher(call, call.str(0), false)?;
            let cause = Arc::<str>::from(format!("the text does not match `{}`", call.str(0)));
            Ok(Body::writer(move |out: &mut String, text: &str| {
                regex.is_match(text).then(|| out.push_str(text)).ok_or_else(|| cause.clone())
            }))
        }),
        Node::new(
            "regex_extract(input: str, #pattern: str) -> str",
            "Group 1 of the first match, or else all of that match, or else `\"\"`.",
            |call| {
                let regex = searcher(call, call.str(0), true)?;
                Ok(Body::writer(move |out: &mut String, text: &str| {
                    out.push_str(first_group(&regex, text).map_or("", |range| &text[range]));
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

/// A regex that searches its wire once, and gives no more than that.
fn searcher(call: &Call, pattern: &str, wants_groups: bool) -> Result<Regex, String> {
    let pattern = Pattern::compile(call, pattern)?;
    let rate = pattern.search_rate(wants_groups);
    call.keep(pattern.kept_bytes());
    call.cost(move |sizes| rate.bill(sizes.of(0), sizes.of(0)));
    Ok(pattern.regex)
}

fn first_group(regex: &Regex, text: &str) -> Option<std::ops::Range<usize>> {
    if regex.captures_len() == 1 {
        return regex.find(text).map(|found| found.range());
    }
    let mut groups = regex.create_captures();
    regex.captures(text, &mut groups);
    groups.get_group(1).or(groups.get_group(0)).map(|span| span.range())
}

fn tester(regex: Regex) -> Body {
    Body::new(move |text: &str| regex.is_match(text))
}

fn pattern_match(call: &Call) -> Result<Body, String> {
    let pattern = call.str(0).to_owned();
    let regex = match pattern.contains(['.', '+', '?', '(', ')', '|', '[', ']', '{', '}', '^', '$', '\\']) {
        true => pattern,
        false if pattern.contains('*') => pattern.split('*').map(regex_syntax::escape).collect::<Vec<_>>().join(".*"),
        false => return Ok(Body::new(move |text: &str| text == pattern)),
    };
    searcher(call, &format!("^(?:{regex})$"), false).map(tester)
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
            Err(_) => name.is_empty() || regex.group_info().to_index(PatternID::ZERO, name).is_some(),
        };
        if !exists {
            let fix = "write `${1}x` for a group before a letter, or `$$` for a dollar sign";
            return Err(Refusal::new(format!("the pattern has no group `{name}`")).fix(fix));
        }
    }
    Ok(())
}

fn declare_replacing(call: &Call, scout: Scout, replacement: f64, references: f64) {
    /// To start a search and to write a match's replacement, beside its bytes.
    const MATCH: f64 = 150.0;
    let rate = scout.rate;
    call.keep(scout.bytes());
    let bill = move |length: f64, searched: f64, matches: f64| {
        let bill = rate.bill(searched, length * (1.0 + references) + matches * replacement);
        Bill { work: bill.work + matches * (MATCH + 20.0 * replacement.min(4.0 * references)), ..bill }
    };
    let worst = move |length: f64| {
        bill(length, (length + 2.0) * (length + 2.0) / 2.0, length + 1.0).sure_of(rate.bill(length, 0.0).work)
    };
    call.cost(move |sizes| worst(sizes.of(0)));
    call.cost_closely(move |wires, most| {
        let text = wires.get(0).as_str().unwrap_or("");
        let length = text.len() as f64;
        // The scout reads what the searches will, so it may take half.
        let Some(found) = scout.follow(text, most.work / 2.0) else {
            let worst = worst(length);
            return if worst.work > most.work { Bill::of_work(worst.work) } else { worst };
        };
        let bill = bill(length, 2.0 * found.searched, found.matches);
        Bill { work: bill.work + scout.work(), ..bill }
    });
}

fn regex_replace(call: &Call) -> Result<Body, Refusal> {
    let (pattern, replacement) = (Pattern::compile(call, call.str(0))?, call.str(1).to_owned());
    check_groups(&pattern.regex, &replacement)?;
    let (references, limit) = (replacement.matches('$').count(), TextLimit::of(call));
    call.keep(pattern.kept_bytes());
    let (rate, Pattern { regex, hir, .. }) = (pattern.search_rate(references > 0), pattern);
    declare_replacing(call, Scout { hir, rate }, replacement.len() as f64, references as f64);
    // `replace_all` would build its whole result before the limit could be checked.
    Ok(Body::writer(move |out: &mut String, text: &str| {
        let mut copied = 0;
        let mut skip = |found: Match, out: &mut String| {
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
                groups.get_match().map_or(Ok(()), |found| skip(found, out))?;
                groups.interpolate_string_into(text, &replacement, out);
            }
        }
        out.push_str(&text[copied..]);
        limit.check(out.len())
    }))
}
