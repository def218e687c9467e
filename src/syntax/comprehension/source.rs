//! Reads and respells what follows `in`.

use crate::value::has_part;
use std::fmt;

use super::reader::Reader;
use super::{Continuous, MAX_DEPTH, continuous, scan};
use crate::diagnostic::{Code, Offset};
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::lexer::{Kind, token_at};
use crate::syntax::number::plain_digits;
use crate::syntax::parser::Parsed;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Source<'a> {
    pub kind: SourceKind<'a>,
    pub text: &'a str,
    pub at: Offset,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum SourceKind<'a> {
    Literals(&'a [Literal<'a>]),
    Range(Range),
    /// A range with a `{name}` in it.
    ComputedRange(RangeOf<&'a Expr<'a>>),
    Continuous(Continuous),
    /// `w`
    Name(&'a Expr<'a>),
    /// `{w}`
    Placeholder(&'a Expr<'a>),
    /// `partitions(spec, extent)`
    Partitions(&'a Expr<'a>, Option<&'a Expr<'a>>),
    /// `subdivide(partition, parts)`
    Subdivide(&'a Expr<'a>, &'a Expr<'a>),
    /// `w.partitions`
    PartitionsField(&'a Expr<'a>),
    Computed(List<'a>),
}

/// A list that is computed from expressions or other lists.
#[derive(Clone, Copy, Debug)]
pub(crate) enum List<'a> {
    /// `[a, b...]`
    Items(&'a [Item<'a>]),
    Range(RangeOf<&'a Expr<'a>>),
    Generator(Generator, &'a [&'a Expr<'a>]),
    Operator(ListOperator, &'a [List<'a>]),
    /// The items of an expression's value.
    Expression(&'a Expr<'a>),
    /// Bare text that is no expression, or an operator's `3:a, 1:b`.
    Words(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Item<'a> {
    One(&'a Expr<'a>),
    /// A name without braces.
    Named(&'a Expr<'a>),
    Spread(&'a Expr<'a>),
}

keywords! {
    /// A named sequence of numbers.
    Generator {
        Fib "fib",
        FibUntil "fib_until",
        Pow2 "pow2",
        Pow2Until "pow2_until",
        Binomial "binomial",
        Geometric "geometric",
        GeometricUntil "geometric_until",
        LinearStarts "linear_starts",
        LinearSteps "linear_steps",
        LogSteps "log_steps",
    }
}

keywords! {
    /// A way to make a list of others.
    ListOperator {
        Concat "concat",
        Unique "unique",
        Intersect "intersect",
        Subtract "subtract",
        Interleave "interleave",
        Cycle "cycle",
        Reverse "reverse",
        Take "take",
        Skip "skip",
        ConcatSeq "concat_seq",
        Bucket "bucket",
        IntervalSeq "interval_seq",
    }
}

impl ListOperator {
    /// Whether it repeats items by ratio.
    pub fn takes_ratios(self) -> bool {
        matches!(self, Self::ConcatSeq | Self::Bucket | Self::IntervalSeq)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Literal<'a> {
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(&'a str),
}

/// The integers from `low` that lie below `high`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Range {
    pub low: i128,
    pub high: i128,
    pub step: i128,
}

/// The parts of `low..high` or `low..=high`, and its step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RangeOf<T> {
    pub low: T,
    pub high: T,
    pub includes_high: bool,
    pub step: Option<T>,
}

impl<T> RangeOf<T> {
    pub fn parts(&self) -> impl Iterator<Item = &T> {
        [&self.low, &self.high].into_iter().chain(&self.step)
    }

    pub fn try_map<U, E>(&self, mut convert: impl FnMut(&T) -> Result<U, E>) -> Result<RangeOf<U>, E> {
        let (low, high) = (convert(&self.low)?, convert(&self.high)?);
        Ok(RangeOf { low, high, includes_high: self.includes_high, step: self.step.as_ref().map(convert).transpose()? })
    }
}

impl<'a> RangeOf<&'a str> {
    pub(super) fn split(text: &'a str) -> Option<Self> {
        let (low, rest) = scan::split_once(text, "..")?;
        let (includes_high, rest) = rest.strip_prefix('=').map_or((false, rest), |rest| (true, rest));
        let (high, step) = scan::split_once(rest, " step ")
            .or_else(|| scan::split_once(rest, ".."))
            .map_or((rest, None), |(high, step)| (high, Some(step.trim())));
        Some(Self { low: low.trim(), high: high.trim(), includes_high, step })
    }
}

impl From<RangeOf<i128>> for Range {
    fn from(RangeOf { low, high, includes_high, step }: RangeOf<i128>) -> Self {
        Self { low, high: high + i128::from(includes_high), step: step.unwrap_or(1) }
    }
}

fn integer(text: &str) -> Option<i128> {
    text.parse().ok().filter(|number| (i128::from(i64::MIN)..=u64::MAX.into()).contains(number))
}

/// An integer where no word could stand, so that `1_000` can only be a number.
fn separated_integer(text: &str) -> Option<i128> {
    integer(&plain_digits(text)?)
}

impl Source<'_> {
    /// Whether it is written with a negative integer, which makes its element signed.
    pub fn has_negative_integer(&self) -> bool {
        match self.kind {
            SourceKind::Literals(literals) => literals.iter().any(|literal| matches!(literal, Literal::Integer(..0))),
            SourceKind::Range(range) => range.low < 0,
            _ => false,
        }
    }
}

impl<'a> Literal<'a> {
    /// A boolean, a quoted string or a number.
    pub fn parse(text: &'a str) -> Option<Self> {
        let boolean = [("true", true), ("false", false)].into_iter().find(|(word, _)| text.eq_ignore_ascii_case(word));
        (boolean.map(|(_, truth)| Self::Bool(truth)))
            .or_else(|| scan::quoted(text).map(Self::Text))
            .or_else(|| integer(text).map(Self::Integer))
            .or_else(|| text.parse().ok().map(Self::Float))
    }
}

/// Whether the language reads the text as a number, as it does `1K` and `0x10`.
fn is_number_token(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let token = token_at(unsigned, 0);
    matches!(token.kind, Kind::Integer(_) | Kind::Float(_)) && token.end == unsigned.len()
}

fn has_leading_zero(text: &str) -> bool {
    matches!(text.strip_prefix('-').unwrap_or(text).as_bytes(), [b'0', b'0'..=b'9', ..])
}

impl<'a> Reader<'_, 'a> {
    pub fn source(&self, text: &'a str) -> Parsed<Source<'a>> {
        Ok(Source { kind: self.source_kind(text)?, text, at: self.place(text) })
    }

    fn source_kind(&self, text: &'a str) -> Parsed<SourceKind<'a>> {
        if text.is_empty() {
            return Err(self.fault(text, "expected a source after `in`"));
        }
        if let Some(literals) = self.literals(text)? {
            return Ok(SourceKind::Literals(self.parser.arena.alloc_slice_copy(&literals)));
        }
        if let Some(continuous) = continuous::parse(text).map_err(|why| self.fault(text, why))? {
            return Ok(SourceKind::Continuous(continuous));
        }
        if let Some(range) = RangeOf::split(text) {
            return self.range(range, text);
        }
        if scan::is_placeholder(text) {
            return Ok(SourceKind::Placeholder(self.expression(text)?));
        }
        if scan::is_path(text) {
            return Ok(match text.strip_suffix(".partitions") {
                Some(wire) => SourceKind::PartitionsField(self.name(wire)?),
                None => SourceKind::Name(self.name(text)?),
            });
        }
        let (name, arguments) = scan::call(text).unwrap_or_default();
        Ok(match (name, &arguments[..]) {
            ("partitions", &[spec]) => SourceKind::Partitions(self.spec(spec)?, None),
            ("partitions", &[spec, extent]) => SourceKind::Partitions(self.spec(spec)?, Some(self.number(extent)?)),
            ("subdivide", &[partition, parts]) => SourceKind::Subdivide(self.name(partition)?, self.number(parts)?),
            _ => SourceKind::Computed(self.list(text, 0)?),
        })
    }

    fn literals(&self, text: &'a str) -> Parsed<Option<Vec<Literal<'a>>>> {
        if let Some(inner) = scan::enclosed(text, '[', ']') {
            return Ok(scan::items(inner).map(Literal::parse).collect());
        }
        let words: Vec<_> = match scan::quoted(text) {
            Some(string) if string.contains('{') => {
                let fault = self.fault(text, format!("a quoted source cannot hold `{{`, found {text}"));
                return Err(fault.hint("bind the string, and write `{name}`").into());
            }
            Some(string) if text.starts_with('"') => scan::tokens(string).collect(),
            Some(string) => return Ok(Some(vec![Literal::Text(string)])),
            None if scan::is_bare(text) && (text.contains(',') || Literal::parse(text).is_some()) => {
                self.refuse_numbers_as_words(text)?;
                scan::items(text).collect()
            }
            None if text.starts_with(['"', '\'']) && scan::items(text).all(|item| Literal::parse(item).is_some()) => {
                let fault = self.fault(text, "expected brackets around a list of quoted strings, found none");
                return Err(fault.hint(format!("write `[{text}]`")).into());
            }
            None => return Ok(None),
        };
        if let Some(word) = words.iter().find(|word| has_leading_zero(word) && Literal::parse(word).is_some()) {
            let fault = self.fault(word, format!("`{word}` would be read as a number, and lose its leading zeros"));
            let hint =
                format!("write `[\"{word}\"]` for a string; a number has no leading zero and no comma, as in `1000`");
            return Err(fault.hint(hint).into());
        }
        Ok(Some(words.into_iter().map(|word| Literal::parse(word).unwrap_or(Literal::Text(word))).collect()))
    }

    /// `1K, 2K` could be meant as numbers or as words.
    fn refuse_numbers_as_words(&self, text: &'a str) -> Parsed<()> {
        let unread = scan::items(text).find(|item| Literal::parse(item).is_none());
        let Some(word) = unread.filter(|_| scan::items(text).all(is_number_token)) else { return Ok(()) };
        let fault = self.fault(word, format!("expected a plain number or a word in a bare list, found `{word}`"));
        Err(fault.hint(format!("write `[{text}]` for numbers, or `\"{text}\"` for strings")).into())
    }

    fn range(&self, range: RangeOf<&'a str>, text: &'a str) -> Parsed<SourceKind<'a>> {
        if let Ok(range) = range.try_map(|part| separated_integer(part).ok_or(())) {
            return Ok(SourceKind::Range(range.into()));
        }
        if range.parts().any(|part| separated_integer(part).is_none() && !part.contains('{')) {
            let message = format!("expected plain numbers or `{{name}}` as bounds, and a whole step, found `{text}`");
            return Err(self.fault(text, message));
        }
        range.try_map(|part| self.expression(part)).map(SourceKind::ComputedRange)
    }

    /// A name, with or without braces.
    fn name(&self, text: &'a str) -> Parsed<&'a Expr<'a>> {
        Ok(self.expression_with_words(text)?.0)
    }

    fn node(&self, kind: ExprKind<'a>, text: &str) -> &'a Expr<'a> {
        self.parser.node(kind, self.place(text))
    }

    /// A partition spec may be bare text, such as `fib:2`.
    fn spec(&self, text: &'a str) -> Parsed<&'a Expr<'a>> {
        match scan::is_path(text) || scan::is_placeholder(text) || scan::quoted(text).is_some() {
            true => self.name(text),
            false if text.contains('{') => {
                let quoted = self.parser.arena.alloc_str(&format!("\"{text}\""));
                self.parser.expression_in(&self.parser.text_at(quoted, self.place(text)))
            }
            false => Ok(self.node(ExprKind::Text(text), text)),
        }
    }

    /// A plain number, or an expression over `{name}`s.
    fn number(&self, text: &'a str) -> Parsed<&'a Expr<'a>> {
        if let Some(whole) = separated_integer(text).and_then(|number| u64::try_from(number).ok()) {
            return Ok(self.node(ExprKind::Integer(whole), text));
        }
        match text.parse() {
            Ok(number) => Ok(self.node(ExprKind::Float(number), text)),
            Err(_) if text.contains('{') || scan::is_path(text) => self.expression(text),
            Err(_) => Err(self.fault(text, format!("expected a plain number or `{{name}}`, found `{text}`"))),
        }
    }

    fn list(&self, text: &'a str, depth: usize) -> Parsed<List<'a>> {
        if depth > MAX_DEPTH {
            let mut fault = self.fault(text, format!("a source nests deeper than the limit of {MAX_DEPTH}"));
            fault.code = Code::Limit;
            return Err(fault);
        }
        if let Some(inner) = scan::enclosed(text, '[', ']') {
            return self.each(scan::items(inner), |item| self.item(item)).map(List::Items);
        }
        if let Some(range) = RangeOf::split(text) {
            return range.try_map(|part| self.expression(part)).map(List::Range);
        }
        let (name, arguments) = scan::call(text).unwrap_or_default();
        if let Some(generator) = Generator::from_keyword(name) {
            return Ok(List::Generator(generator, self.each(arguments, |argument| self.number(argument))?));
        }
        let Some(operator) = ListOperator::from_keyword(name) else { return self.expression_or_words(text, depth) };
        let lists = match arguments[..] {
            [ratios] if operator.takes_ratios() => {
                self.parser.arena.alloc([List::Words(scan::quoted(ratios).unwrap_or(ratios))])
            }
            _ => self.each(arguments, |argument| self.list(argument, depth + 1))?,
        };
        Ok(List::Operator(operator, lists))
    }

    fn each<T: Copy>(
        &self,
        texts: impl IntoIterator<Item = &'a str>,
        read: impl Fn(&'a str) -> Parsed<T>,
    ) -> Parsed<&'a [T]> {
        let items = texts.into_iter().map(read).collect::<Parsed<Vec<_>>>()?;
        Ok(self.parser.arena.alloc_slice_copy(&items))
    }

    fn expression_or_words(&self, text: &'a str, depth: usize) -> Parsed<List<'a>> {
        match self.expression_with_words(text) {
            Err(fault) if fault.code != Code::Limit && scan::is_bare(text) => Ok(List::Words(text)),
            Ok((expression, _)) if self.in_tile && depth == 0 => Ok(List::Expression(expression)),
            _ => self.expression(text).map(List::Expression),
        }
    }

    fn item(&self, text: &'a str) -> Parsed<Item<'a>> {
        if let Some(spread) = text.strip_suffix("...") {
            let (name, _) = scan::call(spread).unwrap_or_default();
            if Generator::from_keyword(name).is_some() || ListOperator::from_keyword(name).is_some() {
                let fault = self.fault(text, format!("`...` spreads only a constant expression, found `{spread}`"));
                return Err(fault.hint("use `concat`").into());
            }
            return self.expression(spread).map(Item::Spread);
        }
        match Literal::parse(text) {
            Some(Literal::Bool(truth)) => {
                Ok(Item::One(self.node(ExprKind::Name(if truth { "true" } else { "false" }), text)))
            }
            Some(Literal::Float(number)) => Ok(Item::One(self.node(ExprKind::Float(number), text))),
            None if scan::is_path(text) => self.name(text).map(Item::Named),
            _ => self.expression(text).map(Item::One),
        }
    }
}

impl fmt::Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// Whether a string would be read as itself in a bare list.
fn reads_back(text: &str) -> bool {
    let is_cut = text.contains([',', '#']) || [" where ", " order ", " in "].iter().any(|word| has_part(text, word));
    !text.is_empty() && text.trim() == text && scan::is_bare(text) && !is_cut && Literal::parse(text).is_none()
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            SourceKind::Literals(items) => {
                let needs_quotes =
                    |item: &Literal| matches!(item, Literal::Text(text) if items.len() == 1 || !reads_back(text));
                if !items.iter().any(needs_quotes) {
                    return f.write_str(&super::joined(items));
                }
                let quoted = |item: &Literal| match item {
                    Literal::Text(text) if text.contains('"') => format!("'{text}'"),
                    Literal::Text(text) => format!("\"{text}\""),
                    other => other.to_string(),
                };
                write!(f, "[{}]", super::joined(items.iter().map(quoted)))
            }
            SourceKind::Range(Range { low, high, step: 1 }) => write!(f, "{low}..{high}"),
            SourceKind::Range(Range { low, high, step }) => write!(f, "{low}..{high}..{step}"),
            SourceKind::Continuous(continuous) => write!(f, "{continuous}"),
            _ => f.write_str(self.text),
        }
    }
}
