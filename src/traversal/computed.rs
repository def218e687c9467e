//! Computed sources: lists of constant expressions, and the operators that combine lists.

use std::iter::{repeat_n, successors};

use rustc_hash::FxHashSet;

use super::environment::Environment;
use super::generator::Generator;
use super::source::{items, typed_token};
use super::{ComprehensionError, ExpressionError, Outcome, ensure_room, tuples};
use crate::syntax::comprehension::{Literal, MAX_DEPTH, Range, RangeText, scan};
use crate::value::{PortType, Value};

const OPERATORS: [&str; 12] = [
    "concat",
    "unique",
    "intersect",
    "subtract",
    "interleave",
    "cycle",
    "reverse",
    "take",
    "skip",
    "concat_seq",
    "bucket",
    "interval_seq",
];

/// How many comparisons `interval_seq` may make, since it looks at every item for each value.
const MAX_INTERVAL_STEPS: u64 = 1 << 28;

pub(super) struct Computer<'a>(pub &'a Environment<'a>);

impl Computer<'_> {
    /// Whether the text is a list, a generator or an operator, as opposed to an expression of the language.
    pub fn knows(text: &str) -> bool {
        let is_known = |(name, _)| OPERATORS.contains(&name) || Generator::named(name).is_some();
        scan::enclosed(text, '[', ']').is_some() || scan::call(text).is_some_and(is_known)
    }

    pub fn values(&self, text: &str, depth: usize) -> Outcome<Vec<Value>> {
        if depth > MAX_DEPTH {
            return Err(ComprehensionError::limit(format!("a source nests deeper than the limit of {MAX_DEPTH}")));
        }
        if let Some(inner) = scan::enclosed(text, '[', ']') {
            return self.list(inner);
        }
        if let Some(range) = RangeText::split(text) {
            return self.range(&range);
        }
        let (name, arguments) = scan::call(text).unwrap_or_default();
        match Generator::named(name) {
            Some(generator) => generator.values(&arguments, self.0.limits.table_entries),
            None if OPERATORS.contains(&name) => self.operator(name, &arguments, depth + 1),
            None => Ok(self.expression(text)?),
        }
    }

    /// The items of a constant expression, or the tokens of bare text that is none.
    pub fn expression(&self, text: &str) -> Result<Vec<Value>, ExpressionError> {
        match self.constant(text) {
            Err(ExpressionError::Malformed(_)) if scan::is_bare(text) => {
                Ok(scan::tokens(text).map(typed_token).collect())
            }
            result => Ok(items(result?.as_ref(), typed_token)),
        }
    }

    fn constant(&self, text: &str) -> Result<Value, ExpressionError> {
        match text.parse() {
            Ok(number) if !text.starts_with('+') => Ok(Value::U64(number)),
            _ => self.0.evaluator.evaluate(text),
        }
    }

    fn room(&self, count: u64) -> Outcome<()> {
        ensure_room(count, self.0.limits.table_entries)
    }

    fn list(&self, inner: &str) -> Outcome<Vec<Value>> {
        let mut values = Vec::new();
        for item in scan::items(inner) {
            match (item.strip_suffix("..."), Literal::parse(item), scan::wire_name(item)) {
                (Some(spread), ..) if Self::knows(spread) && !spread.starts_with('[') => {
                    return Err(
                        format!("`...` spreads only a constant expression, found `{spread}`; use `concat`").into()
                    );
                }
                (Some(spread), ..) => values.extend(items(self.constant(spread)?.as_ref(), typed_token)),
                (_, Some(Literal::Bool(truth)), _) => values.push(Value::Bool(truth)),
                (_, None, Some(name)) => match self.0.value(&name) {
                    Some(value) => values.push(value.to_value()),
                    None => return Ok(Vec::new()),
                },
                _ => values.push(self.constant(item)?),
            }
            self.room(values.len() as u64)?;
        }
        Ok(values)
    }

    fn range(&self, range: &RangeText) -> Outcome<Vec<Value>> {
        let step = range.step.map_or(Ok(Value::U64(1)), |step| self.constant(step))?;
        let parts = [self.constant(range.low)?, self.constant(range.high)?, step];
        let floats = parts.each_ref().map(|part| match *part {
            Value::U64(number) => Some(number as f64),
            Value::F64(number) => Some(number),
            _ => None,
        });
        let [Some(first), Some(end), Some(step)] = floats else { return Err("expected numbers in a range".into()) };
        if step == 0.0 {
            return Err("the step of a range cannot be 0".into());
        }
        if let [Value::U64(low), Value::U64(high), Value::U64(step)] = parts {
            let high = i128::from(high) + i128::from(range.includes_high);
            let count = tuples::range_length(Range { low: low.into(), high, step: step.into() });
            let count = u64::try_from(count).unwrap_or(u64::MAX);
            self.room(count)?;
            return Ok((0..count).map(|index| Value::U64(low + index * step)).collect());
        }
        self.room(((end - first) / step) as u64)?;
        let is_inside = |&x: &f64| match (step > 0.0, range.includes_high) {
            (true, false) => x < end - 1e-12,
            (true, true) => x <= end + 1e-12,
            (false, false) => x > end + 1e-12,
            (false, true) => x >= end - 1e-12,
        };
        let terms = successors(Some(first), |x| Some(x + step)).take_while(is_inside);
        self.room(terms.clone().take(self.0.limits.table_entries.saturating_add(1)).count() as u64)?;
        Ok(terms.map(Value::F64).collect())
    }

    fn lists(&self, arguments: &[&str], depth: usize) -> Outcome<Vec<Vec<Value>>> {
        let mut total = 0;
        let list = |argument: &&str| {
            let values = self.values(argument, depth)?;
            total += values.len() as u64;
            self.room(total).map(|()| values)
        };
        arguments.iter().map(list).collect()
    }

    fn operator(&self, name: &str, arguments: &[&str], depth: usize) -> Outcome<Vec<Value>> {
        let values = |text| self.values(text, depth);
        let whole = |text: &str| {
            text.parse::<usize>().map_err(|_| format!("expected a plain integer in `{name}`, found `{text}`"))
        };
        Ok(match (name, arguments) {
            ("concat", _) => self.lists(arguments, depth)?.concat(),
            ("unique", _) => distinct(self.lists(arguments, depth)?.concat()),
            ("intersect", [first, others @ ..]) => {
                let mut kept = distinct(values(first)?);
                for other in self.lists(others, depth)? {
                    let other = identities(&other);
                    kept.retain(|value| other.contains(&identity(value)));
                }
                kept
            }
            ("subtract", [first, second]) => {
                let removed = identities(&values(second)?);
                values(first)?.into_iter().filter(|value| !removed.contains(&identity(value))).collect()
            }
            ("interleave", _) => in_rounds(self.lists(arguments, depth)?.into_iter().map(Vec::into_iter).collect()),
            ("cycle", [list, times]) => {
                let list = values(list)?;
                let count = list.len().saturating_mul(whole(times)?);
                self.room(count as u64)?;
                list.into_iter().cycle().take(count).collect()
            }
            ("reverse", [list]) => values(list)?.into_iter().rev().collect(),
            ("take", [list, count]) => values(list)?.into_iter().take(whole(count)?).collect(),
            ("skip", [list, count]) => values(list)?.into_iter().skip(whole(count)?).collect(),
            ("concat_seq" | "bucket" | "interval_seq", [_] | [_, _]) => {
                let weighted = self.weighted(arguments, depth)?;
                let total = weighted.iter().fold(0, |sum: usize, (_, times)| sum.saturating_add(*times));
                self.room(total as u64)?;
                let runs = weighted.iter().map(|(value, times)| repeat_n(value.clone(), *times));
                match name {
                    "concat_seq" => runs.flatten().collect(),
                    "bucket" => in_rounds(runs.collect()),
                    _ => spread_evenly(&weighted, total)?,
                }
            }
            _ => return Err(format!("`{name}` does not take {} arguments", arguments.len()).into()),
        })
    }

    /// Items with how often each occurs, from two lists or from one string such as `"3:a, 1:b"`.
    fn weighted(&self, arguments: &[&str], depth: usize) -> Outcome<Vec<(Value, usize)>> {
        if let [list, ratios] = arguments {
            let (list, ratios) = (self.values(list, depth)?, self.values(ratios, depth)?);
            let ratios: Option<Vec<_>> =
                ratios.iter().map(|ratio| usize::try_from(ratio.as_ref().as_u64()?).ok()).collect();
            let ratios = ratios.filter(|ratios| ratios.len() == list.len());
            return Ok(list.into_iter().zip(ratios.ok_or("expected one whole ratio for each item")?).collect());
        }
        let pair = |text: &str| {
            let parts = text.split_once(':').and_then(|(times, item)| Some((times.trim().parse().ok()?, item.trim())));
            let (times, item) = parts.ok_or_else(|| format!("expected `COUNT:ITEM`, found `{text}`"))?;
            Ok((typed_token(item), times))
        };
        let text = scan::quoted(arguments[0]).unwrap_or(arguments[0]);
        text.split(',').map(str::trim).filter(|text| !text.is_empty()).map(pair).collect()
    }
}

fn identity(value: &Value) -> (Option<PortType>, String) {
    (value.as_ref().kind(), value.to_string())
}

fn identities(values: &[Value]) -> FxHashSet<(Option<PortType>, String)> {
    values.iter().map(identity).collect()
}

fn distinct(mut values: Vec<Value>) -> Vec<Value> {
    let mut seen = FxHashSet::default();
    values.retain(|value| seen.insert(identity(value)));
    values
}

/// One value from each list in turn, until all are used up.
fn in_rounds(mut lists: Vec<impl Iterator<Item = Value>>) -> Vec<Value> {
    let mut values = Vec::new();
    while !lists.is_empty() {
        lists.retain_mut(|list| list.next().map(|value| values.push(value)).is_some());
    }
    values
}

/// At each turn, the item that is furthest behind its share.
fn spread_evenly(weighted: &[(Value, usize)], total: usize) -> Outcome<Vec<Value>> {
    if (weighted.len() as u64).saturating_mul(total as u64) > MAX_INTERVAL_STEPS {
        let message = format!("items times values of `interval_seq` exceed the limit of {MAX_INTERVAL_STEPS}");
        return Err(ComprehensionError::limit(message));
    }
    let mut used = vec![0usize; weighted.len()];
    let next = |turn: usize| {
        let lag = |item: usize| weighted[item].1 as f64 * turn as f64 / total as f64 - used[item] as f64;
        let chosen = (1..weighted.len()).fold(0, |best, item| if lag(item) > lag(best) { item } else { best });
        used[chosen] += 1;
        weighted[chosen].0.clone()
    };
    Ok((1..=total).map(next).collect())
}
