//! Reads and respells a continuous axis: an interval, or a measure.

use std::fmt;

use super::source::RangeOf;
use super::{Literal, scan};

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

/// A range with a float bound.
fn interval(text: &str) -> Result<Option<Interval>, String> {
    let Some(RangeOf { low, high, includes_high, step }) = RangeOf::split(text) else { return Ok(None) };
    let has_float = [low, high].iter().any(|bound| bound.parse::<i128>().is_err());
    let (Ok(low), Ok(high), true) = (low.parse(), high.parse(), has_float) else { return Ok(None) };
    if step.is_some() {
        return Err(format!("an interval has no step, found `{text}`; write `linear_steps(a, b, n)` for even steps"));
    }
    Ok(Some(Interval { low, high, includes_high }))
}

/// Gives nothing if the text is a source of another kind.
pub(crate) fn parse(text: &str) -> Result<Option<Continuous>, String> {
    if let Some(measure) = measure(text)? {
        return Ok(Some(measure));
    }
    match interval(text)? {
        Some(interval) if !(interval.low.is_finite() && interval.high.is_finite()) => {
            Err(format!("expected finite bounds, found `{text}`"))
        }
        interval => Ok(interval.map(Continuous::Interval)),
    }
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
    let on = match on {
        Some(on) => {
            let unfit = || format!("expected an interval with a float bound after `on`, found `{}`", on.trim());
            Some(interval(on)?.ok_or_else(unfit)?)
        }
        None => None,
    };
    Ok(Some(Continuous::Measure { law, parameters, on }))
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
