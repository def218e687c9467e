//! Reads and respells what follows `in`.

use std::fmt;

use super::scan;

/// A source, as far as its spelling tells.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SourceSyntax {
    List(Vec<Literal>),
    Range(Range),
    Continuous(Continuous),
    /// `w`
    Name(String),
    /// `{w}`
    Placeholder(String),
    /// A call, a computed source, or a range with a `{name}` in it, as written.
    Other(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(String),
}

/// The integers from `low` that lie below `high`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Range {
    pub low: i128,
    pub high: i128,
    pub step: i128,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Interval {
    pub low: f64,
    pub high: f64,
    pub includes_high: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Continuous {
    Interval(Interval),
    Measure { law: Law, parameters: [f64; 2], on: Option<Interval> },
}

keywords! {
    /// The name of a measure.
    Law {
        Uniform "uniform01",
        Normal "normal",
        LogNormal "log_normal",
        Exponential "exponential",
        Pareto "pareto",
        Gamma "gamma",
        Beta "beta",
    }
}

impl Law {
    fn defaults(self) -> &'static [f64] {
        match self {
            Self::Uniform => &[],
            Self::Normal | Self::LogNormal => &[0.0, 1.0],
            Self::Exponential => &[1.0],
            Self::Pareto | Self::Gamma | Self::Beta => &[1.0, 1.0],
        }
    }
}

fn integer(text: &str) -> Option<i128> {
    text.parse().ok().filter(|number| (i128::from(i64::MIN)..=u64::MAX.into()).contains(number))
}

impl Literal {
    /// A boolean, a quoted string or a number.
    pub fn parse(text: &str) -> Option<Self> {
        let boolean = [("true", true), ("false", false)].into_iter().find(|(word, _)| text.eq_ignore_ascii_case(word));
        (boolean.map(|(_, truth)| Self::Bool(truth)))
            .or_else(|| scan::quoted(text).map(|text| Self::Text(text.into())))
            .or_else(|| integer(text).map(Self::Integer))
            .or_else(|| text.parse().ok().map(Self::Float))
    }

    fn or_text(text: &str) -> Self {
        Self::parse(text).unwrap_or_else(|| Self::Text(text.into()))
    }
}

/// The parts of `low..high`, `low..=high` and their step, before any is read as a number.
pub(crate) struct RangeText<'a> {
    pub low: &'a str,
    pub high: &'a str,
    pub includes_high: bool,
    pub step: Option<&'a str>,
}

impl<'a> RangeText<'a> {
    pub fn split(text: &'a str) -> Option<Self> {
        let (low, rest) = scan::split_once(text, "..")?;
        let (includes_high, rest) = rest.strip_prefix('=').map_or((false, rest), |rest| (true, rest));
        let (high, step) = scan::split_once(rest, " step ")
            .or_else(|| scan::split_once(rest, ".."))
            .map_or((rest, None), |(high, step)| (high, Some(step.trim())));
        Some(Self { low: low.trim(), high: high.trim(), includes_high, step })
    }

    pub fn integers(&self) -> Option<Range> {
        let high = integer(self.high)? + i128::from(self.includes_high);
        Some(Range { low: integer(self.low)?, high, step: self.step.map_or(Some(1), integer)? })
    }

    fn interval(&self) -> Option<Interval> {
        let (low, high) = (self.low.parse().ok()?, self.high.parse().ok()?);
        let has_float = [self.low, self.high].iter().any(|bound| bound.parse::<i128>().is_err());
        let has_whole_step = self.step.is_none_or(|step| integer(step).is_some());
        (has_float && has_whole_step).then_some(Interval { low, high, includes_high: self.includes_high })
    }

    fn is_late(&self) -> bool {
        let is_part = |text: &str| integer(text).is_some() || scan::placeholder(text).is_some();
        is_part(self.low) && is_part(self.high) && self.step.is_none_or(is_part)
    }
}

pub(crate) fn parse(text: &str) -> Result<SourceSyntax, String> {
    if text.is_empty() {
        return Err("expected a source after `in`".into());
    }
    if let Some(list) = list(text)? {
        return Ok(SourceSyntax::List(list));
    }
    if let Some(measure) = measure(text)? {
        return Ok(SourceSyntax::Continuous(measure));
    }
    let Some(range) = RangeText::split(text) else {
        return Ok(match scan::placeholder(text) {
            Some(wire) => SourceSyntax::Placeholder(wire),
            None if scan::wire_name(text).is_some() && !text.ends_with(".partitions") => {
                SourceSyntax::Name(text.into())
            }
            None => SourceSyntax::Other(text.into()),
        });
    };
    match (range.integers(), range.interval()) {
        (Some(range), _) => Ok(SourceSyntax::Range(range)),
        (_, Some(interval)) if interval.low.is_finite() && interval.high.is_finite() => {
            Ok(SourceSyntax::Continuous(Continuous::Interval(interval)))
        }
        (_, Some(_)) => Err(format!("expected finite bounds, found `{text}`")),
        _ if range.is_late() => Ok(SourceSyntax::Other(text.into())),
        _ => Err(format!("expected plain numbers or `{{name}}` as bounds, and a whole step, found `{text}`")),
    }
}

fn list(text: &str) -> Result<Option<Vec<Literal>>, String> {
    Ok(match (scan::quoted(text), scan::enclosed(text, '[', ']')) {
        (Some(string), _) if string.contains('{') => {
            return Err(format!(
                "a quoted source cannot hold `{{`, found {text}; bind the string and write `{{name}}`"
            ));
        }
        (Some(string), _) if text.starts_with('"') => Some(scan::tokens(string).map(Literal::or_text).collect()),
        (Some(string), _) => Some(vec![Literal::Text(string.into())]),
        (_, Some(inner)) => scan::items(inner).map(Literal::parse).collect(),
        _ if !scan::is_bare(text) => None,
        _ if text.contains(',') => Some(scan::items(text).map(Literal::or_text).collect()),
        _ => Literal::parse(text).map(|literal| vec![literal]),
    })
}

fn measure(text: &str) -> Result<Option<Continuous>, String> {
    let (call, on) = scan::split_once(text, " on ").map_or((text, None), |(call, on)| (call.trim(), Some(on)));
    let Some((name, arguments)) = scan::call(call) else { return Ok(None) };
    let Some(law) = Law::from_keyword(name) else { return Ok(None) };
    let numbers = arguments.iter().map(|text| text.parse::<f64>().ok().filter(|number| number.is_finite()));
    let (numbers, arity) = (numbers.collect::<Option<Vec<_>>>(), law.defaults().len());
    let mut parameters = [0.0; 2];
    parameters[..arity].copy_from_slice(match numbers.as_deref() {
        Some([]) => law.defaults(),
        Some(numbers) if numbers.len() == arity => numbers,
        _ => return Err(format!("expected {arity} finite numbers or none as parameters, found `{call}`")),
    });
    let interval = |on: &str| {
        (RangeText::split(on).and_then(|range| range.interval()))
            .ok_or_else(|| format!("expected an interval with a float bound after `on`, found `{}`", on.trim()))
    };
    Ok(Some(Continuous::Measure { law, parameters, on: on.map(interval).transpose()? }))
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}..{}{:?}", self.low, if self.includes_high { "=" } else { "" }, self.high)
    }
}

impl fmt::Display for Continuous {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interval(interval) => write!(f, "{interval}"),
            Self::Measure { law, parameters, on } => {
                let parameters = parameters[..law.defaults().len()].iter().map(|&number| Literal::Float(number));
                write!(f, "{}({})", law.keyword(), super::joined(parameters))?;
                on.iter().try_for_each(|interval| write!(f, " on {interval}"))
            }
        }
    }
}

/// Whether a string would be read as itself in a bare list.
fn reads_back(text: &str) -> bool {
    let is_cut = text.contains([',', '#']) || [" where ", " order ", " in "].iter().any(|word| text.contains(word));
    !text.is_empty() && text.trim() == text && scan::is_bare(text) && !is_cut && Literal::parse(text).is_none()
}

impl fmt::Display for SourceSyntax {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(items) => {
                if !items
                    .iter()
                    .any(|item| matches!(item, Literal::Text(text) if items.len() == 1 || !reads_back(text)))
                {
                    return f.write_str(&super::joined(items));
                }
                let quoted = |item: &Literal| match item {
                    Literal::Text(text) if text.contains('"') => format!("'{text}'"),
                    Literal::Text(text) => format!("\"{text}\""),
                    other => other.to_string(),
                };
                write!(f, "[{}]", super::joined(items.iter().map(quoted)))
            }
            Self::Range(Range { low, high, step: 1 }) => write!(f, "{low}..{high}"),
            Self::Range(Range { low, high, step }) => write!(f, "{low}..{high}..{step}"),
            Self::Continuous(continuous) => write!(f, "{continuous}"),
            Self::Placeholder(wire) => write!(f, "{{{wire}}}"),
            Self::Name(text) | Self::Other(text) => f.write_str(text),
        }
    }
}
