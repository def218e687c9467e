//! Reads the text after `for`, and respells it as a producer's display text.

/// Declares an enum whose variants are spelt by keywords.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $keyword:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name { $($variant,)* }

        impl $name {
            pub const KEYWORDS: &[&str] = &[$($keyword,)*];

            pub fn keyword(self) -> &'static str {
                Self::KEYWORDS[self as usize]
            }

            pub fn from_keyword(word: &str) -> Option<Self> {
                match word {
                    $($keyword => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

mod order;
pub(crate) mod scan;
mod source;

use std::fmt;

pub(crate) use order::{Order, OrderKind, WrittenOrder, parse as parse_order};
pub(crate) use source::{Continuous, Interval, Law, Literal, Range, RangeText, SourceSyntax, parse as parse_source};

/// How deep unions, derivations, computed sources and predicates may nest.
pub(crate) const MAX_DEPTH: usize = 32;

/// How many elements a tuple may have.
pub(crate) const MAX_ELEMENTS: usize = 256;

/// All that follows a `for`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Header {
    pub base: Base,
    pub predicate: Option<String>,
    pub order: Option<WrittenOrder>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Base {
    Producer(String),
    Product(Vec<Clause>),
    Union(Vec<Header>),
}

/// `NAME in SOURCE`, or a zip of several.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Clause {
    pub zip: Option<ZipMode>,
    pub sources: Vec<(String, SourceSyntax)>,
}

keywords! {
    /// What a zip does with sources of different lengths.
    ZipMode {
        Exact "",
        Truncate "zip_truncate",
        Cycle "zip_cycle",
    }
}

pub(crate) fn parse(text: &str) -> Result<Header, String> {
    header(&scan::flattened(text), 0)
}

fn header(text: &str, depth: usize) -> Result<Header, String> {
    if depth > MAX_DEPTH {
        return Err(format!("unions nest deeper than the limit of {MAX_DEPTH}"));
    }
    let cut =
        |text, keyword| scan::split_once(text, keyword).map_or((text, None), |(head, tail)| (head, Some(tail.trim())));
    let (text, order) = cut(text.trim(), " order ");
    let (text, predicate) = cut(text, " where ");
    let text = text.trim();
    let base = match scan::enclosed(text, '[', ']') {
        Some(members) => Base::Union(union(members, depth)?),
        None if depth == 0 && scan::is_identifier(text) => Base::Producer(text.into()),
        None => clauses(text)?,
    };
    if predicate == Some("") {
        return Err("expected a predicate after `where`".into());
    }
    Ok(Header { base, predicate: predicate.map(Into::into), order: order.map(order::parse).transpose()? })
}

fn union(text: &str, depth: usize) -> Result<Vec<Header>, String> {
    let text = text.trim();
    let starts_member = |&offset: &usize| {
        (offset == 0 || text[..offset].ends_with([' ', ',']))
            && text[offset..].strip_prefix("for").is_some_and(|rest| rest.starts_with([' ', '[', '(']))
    };
    let starts: Vec<_> = scan::top_level(text).filter(starts_member).collect();
    if starts.first() != Some(&0) {
        return Err(format!("expected `for` to start each member of a union, found `{text}`"));
    }
    let ends = starts[1..].iter().copied().chain([text.len()]);
    let member = |(&start, end)| header(text[start + "for".len()..end].trim_end_matches([' ', ',']), depth + 1);
    starts.iter().zip(ends).map(member).collect()
}

/// The names and the rest, if the text starts as a clause does.
fn clause_head(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let length = match text.starts_with('(') {
        true => scan::top_level(text).nth(1)? + 1,
        false => text.find(|character| !scan::is_word_character(character))?,
    };
    let (names, rest) = text.split_at(length);
    let source = rest.strip_prefix(' ')?.trim_start().strip_prefix("in")?;
    let is_head =
        (names.starts_with('(') || scan::is_identifier(names)) && (source.is_empty() || source.starts_with(' '));
    is_head.then_some((names, source))
}

fn clauses(text: &str) -> Result<Base, String> {
    let starts_clause = |&offset: &usize| text[offset..].strip_prefix(',').and_then(clause_head).is_some();
    let (mut clauses, mut start) = (Vec::new(), 0);
    for end in scan::top_level(text).filter(starts_clause).chain([text.len()]) {
        clauses.push(clause(&text[start..end])?);
        start = end + 1;
    }
    let mut names: Vec<_> = clauses.iter().flat_map(Clause::names).collect();
    let count = names.len();
    names.sort_unstable();
    names.dedup();
    if names.len() == count {
        return Ok(Base::Product(clauses));
    }
    let member = |clause| Header { base: Base::Product(vec![clause]), predicate: None, order: None };
    Ok(Base::Union(clauses.into_iter().map(member).collect()))
}

fn clause(text: &str) -> Result<Clause, String> {
    let (names, rest) =
        clause_head(text).ok_or_else(|| format!("expected `NAME in SOURCE`, found `{}`", text.trim()))?;
    let rest = rest.trim();
    let Some(names) = scan::enclosed(names, '(', ')') else {
        return Ok(Clause { zip: None, sources: vec![(names.into(), source::parse(rest)?)] });
    };
    let (mode, sources) = rest.split_at(rest.find('(').unwrap_or(0));
    let (Some(mode), Some(sources)) = (ZipMode::from_keyword(mode.trim()), scan::enclosed(sources, '(', ')')) else {
        return Err(format!("expected `(…)`, `zip_truncate(…)` or `zip_cycle(…)` after the names, found `{rest}`"));
    };
    let (names, sources): (Vec<_>, Vec<_>) = (scan::items(names).collect(), scan::items(sources).collect());
    if let Some(name) = names.iter().find(|name| !scan::is_identifier(name)) {
        return Err(format!("expected a name in the zip, found `{name}`"));
    }
    if names.len() < 2 || names.len() != sources.len() {
        let (names, sources) = (names.len(), sources.len());
        return Err(format!("expected two or more names and as many sources in a zip, found {names} and {sources}"));
    }
    let sources = names.into_iter().zip(sources).map(|(name, text)| Ok((name.into(), source::parse(text)?)));
    Ok(Clause { zip: Some(mode), sources: sources.collect::<Result<_, String>>()? })
}

impl Clause {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().map(|(name, _)| name.as_str())
    }
}

impl Header {
    /// The producer that it names in place of clauses.
    pub fn producer(&self) -> Option<&str> {
        if let Base::Producer(name) = &self.base { Some(name) } else { None }
    }
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (names, sources) = (joined(self.names()), joined(self.sources.iter().map(|(_, source)| source)));
        match self.zip {
            Some(mode) => write!(f, "({names}) in {}({sources})", mode.keyword()),
            None => write!(f, "{names} in {sources}"),
        }
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.base {
            Base::Producer(name) => write!(f, "for {name}")?,
            Base::Product(clauses) => write!(f, "for {}", joined(clauses))?,
            Base::Union(members) => write!(f, "for [ {} ]", joined(members))?,
        }
        self.predicate.iter().try_for_each(|predicate| write!(f, " where {predicate}"))?;
        match &self.order {
            Some(written) if self.producer().is_some() => write!(f, " order {}", written.text),
            Some(written) => write!(f, " order {}", written.order),
            None => Ok(()),
        }
    }
}
