//! Generators: the named number sequences that a source may call.

use std::iter::successors;

use super::computed::as_float;
use super::source::integer;
use super::{Outcome, ensure_room};
use crate::syntax::comprehension::Generator;
use crate::value::{PortType, Value};

impl Generator {
    fn parameters(self) -> &'static [&'static str] {
        match self {
            Self::Fib | Self::Pow2 | Self::Binomial => &["n"],
            Self::FibUntil | Self::Pow2Until => &["max"],
            Self::Geometric => &["a", "r", "n"],
            Self::GeometricUntil => &["a", "r", "max"],
            Self::LinearStarts | Self::LinearSteps | Self::LogSteps => &["a", "b", "n"],
        }
    }

    pub(crate) fn element_type(self) -> PortType {
        match self {
            Self::Fib | Self::FibUntil | Self::Pow2 | Self::Pow2Until | Self::Binomial => PortType::U64,
            _ => PortType::F64,
        }
    }

    pub(crate) fn check_arity(self, found: usize) -> Outcome<()> {
        if found == self.parameters().len() {
            return Ok(());
        }
        Err(format!("expected `{}({})`, found {found} arguments", self.keyword(), self.parameters().join(", ")).into())
    }

    pub(super) fn values(self, arguments: &[Value], limit: usize) -> Outcome<Vec<Value>> {
        self.check_arity(arguments.len())?;
        let call = Call { generator: self, arguments, limit };
        match self {
            Self::Fib => call.collect(fibonacci().take(call.at_most(93)?)),
            Self::FibUntil => call.until(fibonacci()),
            Self::Pow2 => call.collect(powers_of_two().take(call.at_most(64)?)),
            Self::Pow2Until => call.until(powers_of_two()),
            Self::Binomial => binomial(&call),
            Self::Geometric => call.collect(geometric(call.float(0)?, call.finite_above(1, 0.0)?).take(call.count(2)?)),
            Self::GeometricUntil => geometric_until(&call),
            Self::LinearStarts => {
                let (first, last, count) = (call.float(0)?, call.float(1)?, call.count(2)?);
                call.collect((0..count).map(|index| first + (last - first) / count as f64 * index as f64))
            }
            Self::LinearSteps => linear_steps(&call),
            Self::LogSteps => log_steps(&call),
        }
    }
}

struct Call<'a> {
    generator: Generator,
    arguments: &'a [Value],
    limit: usize,
}

impl Call<'_> {
    fn argument<T>(&self, index: usize, expected: &str, read: impl Fn(&Value) -> Option<T>) -> Outcome<T> {
        let (value, name, parameter) =
            (&self.arguments[index], self.generator.keyword(), self.generator.parameters()[index]);
        read(value).ok_or_else(|| format!("expected {expected} for `{parameter}` of `{name}`, found `{value}`").into())
    }

    fn whole(&self, index: usize) -> Outcome<u64> {
        self.argument(index, "a whole number", |value| integer(value).ok()?.try_into().ok())
    }

    fn float(&self, index: usize) -> Outcome<f64> {
        self.argument(index, "a number", |value| as_float(value).or_else(|| value.to_string().trim().parse().ok()))
    }

    fn float_where(&self, index: usize, expected: &str, fits: impl Fn(f64) -> bool) -> Outcome<f64> {
        let number = self.float(index)?;
        self.argument(index, expected, |_| fits(number).then_some(number))
    }

    fn finite_above(&self, index: usize, least: f64) -> Outcome<f64> {
        self.float_where(index, &format!("a finite number above {least}"), |x| x.is_finite() && x > least)
    }

    fn count(&self, index: usize) -> Outcome<usize> {
        let count = self.whole(index)?;
        ensure_room(count, self.limit).map(|()| count as usize)
    }

    /// The only argument, which may not ask for terms past `u64`.
    fn at_most(&self, most: u64) -> Outcome<usize> {
        let count = self.whole(0)?;
        self.argument(0, &format!("at most {most}"), |_| (count <= most).then_some(count as usize))
    }

    fn until(&self, terms: impl Iterator<Item = u64>) -> Outcome<Vec<Value>> {
        let most = self.whole(0)?;
        self.collect(terms.take_while(|&term| term <= most))
    }

    fn collect(&self, terms: impl Iterator<Item = impl Into<Value>>) -> Outcome<Vec<Value>> {
        // Numbers are far smaller than values, and one too many of those would double the buffer.
        let terms: Vec<_> = terms.take(self.limit.saturating_add(1)).collect();
        ensure_room(terms.len() as u64, self.limit).map(|()| terms.into_iter().map(Into::into).collect())
    }
}

fn fibonacci() -> impl Iterator<Item = u64> {
    successors(Some((0u64, 1u64)), |&(before, term)| Some((term, before.checked_add(term)?))).map(|(_, term)| term)
}

fn powers_of_two() -> impl Iterator<Item = u64> {
    (0..64).map(|exponent| 1 << exponent)
}

fn geometric(first: f64, ratio: f64) -> impl Iterator<Item = f64> {
    successors(Some(first), move |term| Some(term * ratio))
}

fn geometric_until(call: &Call) -> Outcome<Vec<Value>> {
    let (first, ratio, most) = (call.finite_above(0, 0.0)?, call.finite_above(1, 1.0)?, call.float(2)?);
    if most == f64::INFINITY {
        ensure_room(u64::MAX, call.limit)?;
    }
    call.collect(geometric(first, ratio).take_while(|&term| term <= most))
}

fn binomial(call: &Call) -> Outcome<Vec<Value>> {
    let n = call.at_most(67)? as u128;
    let row = successors(Some((0, 1u128)), |&(k, term)| (k < n).then(|| (k + 1, term * (n - k) / (k + 1))));
    call.collect(row.map(|(_, term)| term as u64))
}

fn linear_steps(call: &Call) -> Outcome<Vec<Value>> {
    let (first, last, count) = (call.float(0)?, call.float(1)?, call.count(2)?);
    let step = (last - first) / count.saturating_sub(1).max(1) as f64;
    call.collect(
        (0..count).map(|index| if index > 0 && index + 1 == count { last } else { first + step * index as f64 }),
    )
}

fn log_steps(call: &Call) -> Outcome<Vec<Value>> {
    let positive = |index| call.float_where(index, "a number above 0", |x| x > 0.0);
    let (first, last, count) = (positive(0)?, positive(1)?, call.count(2)?);
    call.collect((0..count).map(|index| match index {
        0 => first,
        _ if index + 1 == count => last,
        _ => (first.ln() + (last.ln() - first.ln()) / (count - 1) as f64 * index as f64).exp(),
    }))
}
