//! Generators: the named number sequences that a source may call.

use std::iter::successors;

use super::{Outcome, ensure_room};
use crate::value::{PortType, Value};

pub(super) struct Generator {
    name: &'static str,
    parameters: &'static [&'static str],
    pub element_type: PortType,
    values: fn(&Call) -> Outcome<Vec<Value>>,
}

const fn generator(
    name: &'static str,
    parameters: &'static [&'static str],
    element_type: PortType,
    values: fn(&Call) -> Outcome<Vec<Value>>,
) -> Generator {
    Generator { name, parameters, element_type, values }
}

static GENERATORS: [Generator; 10] = [
    generator("fib", &["n"], PortType::U64, |call| call.collect(fibonacci().take(call.at_most(93)?))),
    generator("fib_until", &["max"], PortType::U64, |call| call.until(fibonacci())),
    generator("pow2", &["n"], PortType::U64, |call| call.collect(powers_of_two().take(call.at_most(64)?))),
    generator("pow2_until", &["max"], PortType::U64, |call| call.until(powers_of_two())),
    generator("binomial", &["n"], PortType::U64, binomial),
    generator("geometric", &["a", "r", "n"], PortType::F64, |call| {
        call.collect(geometric(call.float(0)?, call.finite_above(1, 0.0)?).take(call.count(2)?))
    }),
    generator("geometric_until", &["a", "r", "max"], PortType::F64, |call| {
        let (first, ratio, most) = (call.float(0)?, call.finite_above(1, 1.0)?, call.float(2)?);
        if first > 0.0 && most == f64::INFINITY {
            ensure_room(u64::MAX, call.limit)?;
        }
        call.collect(geometric(first, ratio).take_while(|&term| first > 0.0 && term <= most))
    }),
    generator("linear_starts", &["a", "b", "n"], PortType::F64, |call| {
        let (first, last, count) = (call.float(0)?, call.float(1)?, call.count(2)?);
        call.collect((0..count).map(|index| first + (last - first) / count as f64 * index as f64))
    }),
    generator("linear_steps", &["a", "b", "n"], PortType::F64, |call| {
        let (first, last, count) = (call.float(0)?, call.float(1)?, call.count(2)?);
        let step = (last - first) / count.saturating_sub(1).max(1) as f64;
        call.collect(
            (0..count).map(|index| if index > 0 && index + 1 == count { last } else { first + step * index as f64 }),
        )
    }),
    generator("log_steps", &["a", "b", "n"], PortType::F64, log_steps),
];

impl Generator {
    pub fn named(name: &str) -> Option<&'static Self> {
        GENERATORS.iter().find(|generator| generator.name == name)
    }

    pub fn values(&'static self, arguments: &[&str], limit: usize) -> Outcome<Vec<Value>> {
        if arguments.len() != self.parameters.len() {
            let (name, parameters, found) = (self.name, self.parameters.join(", "), arguments.len());
            return Err(format!("expected `{name}({parameters})`, found {found} arguments").into());
        }
        (self.values)(&Call { generator: self, arguments, limit })
    }
}

struct Call<'a> {
    generator: &'static Generator,
    arguments: &'a [&'a str],
    limit: usize,
}

impl Call<'_> {
    fn argument<T: std::str::FromStr>(&self, index: usize, expected: &str, fits: impl Fn(&T) -> bool) -> Outcome<T> {
        let (text, name, parameter) = (self.arguments[index], self.generator.name, self.generator.parameters[index]);
        let unfit = || format!("expected {expected} for `{parameter}` of `{name}`, found `{text}`").into();
        text.parse().ok().filter(fits).ok_or_else(unfit)
    }

    fn whole(&self, index: usize) -> Outcome<u64> {
        self.argument(index, "a plain integer or `{name}`", |_| true)
    }

    fn float(&self, index: usize) -> Outcome<f64> {
        self.argument(index, "a plain number or `{name}`", |_| true)
    }

    fn count(&self, index: usize) -> Outcome<usize> {
        let count = self.whole(index)?;
        ensure_room(count, self.limit).map(|()| count as usize)
    }

    /// The only argument, which may not ask for terms past `u64`.
    fn at_most(&self, most: usize) -> Outcome<usize> {
        self.whole(0)?;
        self.argument(0, &format!("at most {most}"), |&count| count <= most)
    }

    fn finite_above(&self, index: usize, least: f64) -> Outcome<f64> {
        self.argument(index, &format!("a finite number above {least}"), |&number: &f64| {
            number.is_finite() && number > least
        })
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

fn binomial(call: &Call) -> Outcome<Vec<Value>> {
    let n = call.at_most(67)? as u128;
    let row = successors(Some((0, 1u128)), |&(k, term)| (k < n).then(|| (k + 1, term * (n - k) / (k + 1))));
    call.collect(row.map(|(_, term)| term as u64))
}

fn log_steps(call: &Call) -> Outcome<Vec<Value>> {
    let positive = |index| call.argument(index, "a number above 0", |&number: &f64| number > 0.0);
    let (first, last, count) = (positive(0)?, positive(1)?, call.count(2)?);
    call.collect((0..count).map(|index| match index {
        0 => first,
        _ if index + 1 == count => last,
        _ => (first.ln() + (last.ln() - first.ln()) / (count - 1) as f64 * index as f64).exp(),
    }))
}
