//! Reads a partition spec: `CHUNKING [in WINDOW] [ORDER]`.

use super::error::{PartitionError, TOO_MANY};
use super::recipe;
use crate::value::has_part;

// The `Debug` text of `Size` and `Entry` seeds the `random` order, so their names must stay as they are.

#[derive(Clone, Copy, Debug)]
pub(super) enum Size {
    Pct(f64),
    Frac(f64),
    Ord(u64),
}

#[derive(Clone)]
pub(super) enum Entry {
    Size(Size),
    Gap(Size),
    /// `*`
    Star,
    /// `...`
    Fill,
    /// `*/N`
    StarSplit(u64),
    /// `*/recipe`, as percentages.
    StarShaped(Vec<f64>),
}

impl std::fmt::Debug for Entry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Size(size) => write!(f, "{size:?}"),
            Self::Gap(size) => write!(f, "Gap({size:?})"),
            Self::Star => f.write_str("Star"),
            Self::Fill => f.write_str("Fill"),
            Self::StarSplit(parts) => write!(f, "StarSplit({parts})"),
            Self::StarShaped(percentages) => write!(f, "StarShaped({percentages:?})"),
        }
    }
}

pub(super) enum Chunking {
    Range(Size, Size),
    List(Vec<Entry>),
}

#[derive(Clone, Copy)]
pub(super) enum Visiting {
    Unchanged,
    SmallestFirst,
    LargestFirst,
    Random,
}

pub(super) struct Spec {
    pub chunking: Chunking,
    pub window: Option<(Size, Size)>,
    pub order: Visiting,
}

fn is_word(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
}

pub(super) fn parse(text: &str, limit: usize) -> Result<Spec, PartitionError> {
    let mut words: Vec<&str> = text.split_whitespace().collect();
    let has_several = words.len() > 1;
    let order = match words.pop_if(|last| has_several && *last != "in" && is_word(last)) {
        None | Some("unchanged") => Visiting::Unchanged,
        Some("smallest_first") => Visiting::SmallestFirst,
        Some("largest_first") => Visiting::LargestFirst,
        Some("random") => Visiting::Random,
        Some(_) => {
            return Err(PartitionError(
                "expected the order `unchanged`, `smallest_first`, `largest_first` or `random`",
            ));
        }
    };
    let ends_number = |word: &str| word.ends_with(|last: char| last.is_ascii_digit() || last == '%');
    if words.windows(2).any(|pair| ends_number(pair[0]) && pair[1].starts_with(|first: char| first.is_ascii_digit())) {
        return Err(PartitionError("two numbers have only a space between them (write a comma)"));
    }
    let mut sides = words.split(|word| *word == "in").map(|side| side.concat().replace(['[', ']', '(', ')'], ""));
    let chunking = chunking(&sides.next().unwrap_or_default(), limit)?;
    let window = sides.next().map(|side| range(&side)).transpose()?;
    match sides.next() {
        Some(_) => Err(PartitionError("a spec has at most one `in`")),
        None => Ok(Spec { chunking, window, order }),
    }
}

fn chunking(text: &str, limit: usize) -> Result<Chunking, PartitionError> {
    if let Some((name, arguments)) = text.split_once(':').filter(|(name, _)| is_word(name)) {
        let percentages = recipe::percentages(name, arguments, limit)?;
        Ok(Chunking::List(percentages.into_iter().map(|share| Entry::Size(Size::Pct(share))).collect()))
    } else if has_part(text, "..") && !text.contains(',') && !text.starts_with("*/") {
        range(text).map(|(start, end)| Chunking::Range(start, end))
    } else {
        list(text, limit).map(Chunking::List)
    }
}

fn size(text: &str) -> Result<Size, PartitionError> {
    let within = |text: &str, most: f64| text.parse().ok().filter(|number| (0.0..=most).contains(number));
    match text.strip_suffix('%') {
        Some(number) => within(number, 100.0).map(Size::Pct),
        None if text.contains('.') => within(text, 1.0).map(Size::Frac),
        None => text.parse().ok().map(Size::Ord),
    }
    .ok_or(PartitionError("expected a size: a count, a fraction from 0.0 to 1.0, or a percentage up to 100%"))
}

fn range(text: &str) -> Result<(Size, Size), PartitionError> {
    let (start, end) = text.split_once("..").ok_or(PartitionError("expected a range such as `0..50%` after `in`"))?;
    Ok((size(start)?, size(end)?))
}

fn list(text: &str, limit: usize) -> Result<Vec<Entry>, PartitionError> {
    // The arguments of a shaped tail hold commas, so that tail is cut off first.
    let (head, last) = match text.split_once("*/") {
        Some(("", last)) => (None, Some(last)),
        Some((head, last)) if head.ends_with(',') => (head.strip_suffix(','), Some(last)),
        _ => (Some(text), None),
    };
    let mut entries = Vec::new();
    for piece in head.into_iter().flat_map(|head| head.split(',')) {
        push_entry(&mut entries, piece, limit)?;
    }
    entries.extend(last.map(|last| split_tail(last, limit)).transpose()?);

    let misplaced_fill = |(index, entry): (usize, &Entry)| {
        matches!(entry, Entry::Fill) && (index + 1 < entries.len() || !matches!(entries[..index], [.., Entry::Size(_)]))
    };
    if entries.iter().filter(|entry| !matches!(entry, Entry::Size(_) | Entry::Gap(_))).count() > 1 {
        Err(PartitionError("a list has at most one of `*`, `...` and `*/`"))
    } else if entries.iter().enumerate().any(misplaced_fill) {
        Err(PartitionError("`...` must come last, directly after a size"))
    } else if entries.iter().all(|entry| matches!(entry, Entry::Gap(_))) {
        Err(PartitionError("a list of nothing but gaps has no partition"))
    } else {
        Ok(entries)
    }
}

fn push_entry(entries: &mut Vec<Entry>, text: &str, limit: usize) -> Result<(), PartitionError> {
    match (text, text.strip_prefix('~'), text.split_once('x')) {
        ("*" | "*%", ..) => entries.push(Entry::Star),
        ("...", ..) => entries.push(Entry::Fill),
        (_, Some(gap), _) => entries.push(Entry::Gap(size(gap)?)),
        (_, _, Some((repeated, times))) => {
            let times = (times.parse::<usize>().ok())
                .filter(|&number| number > 0 && !times.starts_with('+'))
                .ok_or(PartitionError("expected a count of at least 1 after `x`"))?;
            if times > limit.saturating_sub(entries.len()) {
                return Err(TOO_MANY);
            }
            entries.extend(std::iter::repeat_n(Entry::Size(size(repeated)?), times));
        }
        _ => entries.push(Entry::Size(size(text)?)),
    }
    Ok(())
}

/// Reads what follows `*/`.
fn split_tail(text: &str, limit: usize) -> Result<Entry, PartitionError> {
    match text.split_once(':') {
        Some(("linear", _)) => Err(PartitionError("write `*/N` in place of `*/linear:N`")),
        Some((name, arguments)) => recipe::percentages(name, arguments, limit).map(Entry::StarShaped),
        None => (text.parse().ok().filter(|&parts| parts > 0).map(Entry::StarSplit))
            .ok_or(PartitionError("expected a count of at least 1 or a recipe after `*/`, at the end of the list")),
    }
}
