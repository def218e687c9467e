//! Computed sources: lists of constant expressions, and the operators that combine lists.

use std::iter::{repeat_n, successors};

use super::source::{items, typed_token};
use super::spread::spread_evenly;
use super::{Outcome, ensure_room, prices, tuples};
use crate::diagnostic::{Limits, Purse};
use crate::map::Set;
use crate::syntax::ast::Expr;
use crate::syntax::comprehension::{Item, List, ListOperator, Range, RangeOf, scan};
use crate::value::{PortType, Value};

/// What gives the expressions in a list their values.
pub(crate) trait Leaves<'a> {
    fn value(&mut self, leaf: &'a Expr<'a>) -> Outcome<Value>;
}

pub(crate) struct Computer<'c, 'a> {
    pub leaves: &'c mut dyn Leaves<'a>,
    pub limits: &'c Limits,
    pub purse: &'c Purse,
}

impl<'a> Computer<'_, 'a> {
    /// A list is paid for once it is made. What could be longer than its parts, and than `table_entries`, pays ahead too.
    pub fn values(&mut self, list: &List<'a>) -> Outcome<Vec<Value>> {
        let values = self.compute(list)?;
        self.purse.spend(prices::of_values(&values))?;
        Ok(values)
    }

    fn compute(&mut self, list: &List<'a>) -> Outcome<Vec<Value>> {
        match *list {
            List::Items(items) => self.items(items),
            List::Range(range) => {
                let range = range.try_map(|part| self.leaves.value(part))?;
                self.range(&range)
            }
            List::Generator(generator, arguments) => {
                let arguments = arguments.iter().map(|argument| self.leaves.value(argument));
                generator.values(&arguments.collect::<Outcome<Vec<_>>>()?, self.limits.table_entries)
            }
            List::Operator(operator, arguments) => self.operator(operator, arguments),
            List::Expression(expression) => items(self.leaves.value(expression)?.as_ref(), typed_token, self.purse),
            List::Words(text) => Ok(scan::tokens(text).map(typed_token).collect()),
        }
    }

    fn pay_for_copies(&self, values: &[Value], copies: usize) -> Outcome<()> {
        let bytes = values.iter().map(|value| value.as_ref().size()).sum::<usize>();
        Ok(self.purse.spend(prices::BYTE * (bytes as f64 * copies as f64))?)
    }

    /// Pays for telling each of the values from others.
    fn compared(&self, values: Vec<Value>) -> Outcome<Vec<Value>> {
        self.pay_for_copies(&values, 16)?;
        self.purse.spend(prices::IDENTITY * values.len() as f64)?;
        Ok(values)
    }

    fn room(&self, count: u64) -> Outcome<()> {
        ensure_room(count, self.limits.table_entries)
    }

    fn items(&mut self, list: &[Item<'a>]) -> Outcome<Vec<Value>> {
        let mut values = Vec::new();
        for &item in list {
            match item {
                Item::One(expression) | Item::Named(expression) => {
                    let value = self.leaves.value(expression)?;
                    self.purse.spend(prices::BYTE * value.as_ref().size() as f64)?;
                    values.push(value);
                }
                Item::Spread(expression) => values.extend(self.values(&List::Expression(expression))?),
            }
            self.room(values.len() as u64)?;
        }
        Ok(values)
    }

    fn range(&self, range: &RangeOf<Value>) -> Outcome<Vec<Value>> {
        if range.step.as_ref().and_then(as_float) == Some(0.0) {
            return Err("the step of a range cannot be 0".into());
        }
        if let Ok(whole) = range.try_map(|part| part.as_ref().as_u64().map(i128::from).ok_or(())) {
            let whole = Range::from(whole);
            let count = u64::try_from(tuples::range_length(whole)).unwrap_or(u64::MAX);
            self.room(count)?;
            return Ok((0..count).map(|index| Value::U64(whole.low as u64 + index * whole.step as u64)).collect());
        }
        let RangeOf { low: first, high: end, includes_high, step } =
            range.try_map(|part| as_float(part).ok_or("expected numbers in a range"))?;
        let step = step.unwrap_or(1.0);
        self.room(((end - first) / step) as u64)?;
        let is_inside = |&x: &f64| match (step > 0.0, includes_high) {
            (true, false) => x < end - 1e-12,
            (true, true) => x <= end + 1e-12,
            (false, false) => x > end + 1e-12,
            (false, true) => x >= end - 1e-12,
        };
        let terms = successors(Some(first), |x| Some(x + step)).take_while(is_inside);
        self.room(terms.clone().take(self.limits.table_entries.saturating_add(1)).count() as u64)?;
        Ok(terms.map(Value::F64).collect())
    }

    fn lists(&mut self, arguments: &[List<'a>]) -> Outcome<Vec<Vec<Value>>> {
        let (mut lists, mut total) = (Vec::new(), 0);
        for argument in arguments {
            let values = self.values(argument)?;
            total += values.len() as u64;
            self.room(total)?;
            lists.push(values);
        }
        Ok(lists)
    }

    fn count(&mut self, argument: &List<'a>, operator: ListOperator) -> Outcome<usize> {
        let count = match *argument {
            List::Expression(expression) => self.leaves.value(expression)?.as_ref().as_u64(),
            _ => None,
        };
        let count = count.ok_or_else(|| format!("expected a whole number as the count of `{}`", operator.keyword()))?;
        Ok(usize::try_from(count).unwrap_or(usize::MAX))
    }

    fn operator(&mut self, operator: ListOperator, arguments: &[List<'a>]) -> Outcome<Vec<Value>> {
        use ListOperator::*;
        Ok(match (operator, arguments) {
            (Concat, _) => self.lists(arguments)?.concat(),
            (Unique, _) => {
                let values = self.lists(arguments)?.concat();
                distinct(self.compared(values)?)
            }
            (Intersect, [first, others @ ..]) => {
                let first = self.values(first)?;
                let mut kept = distinct(self.compared(first)?);
                for other in self.lists(others)? {
                    let other = identities(&self.compared(other)?);
                    kept = self.compared(kept)?;
                    kept.retain(|value| other.contains(&identity(value)));
                }
                kept
            }
            (Subtract, [first, second]) => {
                let (second, first) = (self.values(second)?, self.values(first)?);
                let removed = identities(&self.compared(second)?);
                self.compared(first)?.into_iter().filter(|value| !removed.contains(&identity(value))).collect()
            }
            (Interleave, _) => in_rounds(self.lists(arguments)?.into_iter().map(Vec::into_iter).collect()),
            (Cycle, [list, times]) => {
                let list = self.values(list)?;
                let count = list.len().saturating_mul(self.count(times, operator)?);
                self.room(count as u64)?;
                self.pay_for_copies(&list, count / list.len().max(1))?;
                list.into_iter().cycle().take(count).collect()
            }
            (Reverse, [list]) => self.values(list)?.into_iter().rev().collect(),
            (Take, [list, count]) => self.values(list)?.into_iter().take(self.count(count, operator)?).collect(),
            (Skip, [list, count]) => self.values(list)?.into_iter().skip(self.count(count, operator)?).collect(),
            (ConcatSeq | Bucket | IntervalSeq, _) => {
                let weighted = self.weighted(arguments)?;
                let total = weighted.iter().fold(0, |sum: usize, (_, times)| sum.saturating_add(*times));
                self.room(total as u64)?;
                for (value, times) in &weighted {
                    self.pay_for_copies(std::slice::from_ref(value), *times)?;
                }
                self.purse.spend(prices::SPREADING * total as f64)?;
                let runs = weighted.iter().map(|(value, times)| repeat_n(value.clone(), *times));
                match operator {
                    ConcatSeq => runs.flatten().collect(),
                    Bucket => in_rounds(runs.collect()),
                    _ => {
                        let ratios: Vec<_> = weighted.iter().map(|&(_, times)| times as u64).collect();
                        spread_evenly(&ratios).into_iter().map(|item| weighted[item].0.clone()).collect()
                    }
                }
            }
            _ => return Err(format!("`{}` does not take {} arguments", operator.keyword(), arguments.len()).into()),
        })
    }

    /// Items with how often each occurs, from two lists or from one text such as `3:a, 1:b`.
    fn weighted(&mut self, arguments: &[List<'a>]) -> Outcome<Vec<(Value, usize)>> {
        let pair = |text: &str| {
            let parts = text.split_once(':').and_then(|(times, item)| Some((times.trim().parse().ok()?, item.trim())));
            let (times, item) = parts.ok_or_else(|| format!("expected `COUNT:ITEM`, found `{text}`"))?;
            Ok((typed_token(item), times))
        };
        match arguments {
            [List::Words(text)] => text.split(',').map(str::trim).filter(|text| !text.is_empty()).map(pair).collect(),
            [list, ratios] => {
                let (list, ratios) = (self.values(list)?, self.values(ratios)?);
                let ratios: Option<Vec<_>> =
                    ratios.iter().map(|ratio| usize::try_from(ratio.as_ref().as_u64()?).ok()).collect();
                let ratios = ratios.filter(|ratios| ratios.len() == list.len());
                Ok(list.into_iter().zip(ratios.ok_or("expected one whole ratio for each item")?).collect())
            }
            _ => Err("expected items and their ratios, or one text such as \"3:a, 1:b\"".into()),
        }
    }
}

pub(super) fn as_float(value: &Value) -> Option<f64> {
    match *value {
        Value::U64(number) => Some(number as f64),
        Value::I64(number) => Some(number as f64),
        Value::F64(number) => Some(number),
        _ => None,
    }
}

fn identity(value: &Value) -> (Option<PortType>, String) {
    (value.as_ref().kind(), value.to_string())
}

fn identities(values: &[Value]) -> Set<(Option<PortType>, String)> {
    values.iter().map(identity).collect()
}

fn distinct(mut values: Vec<Value>) -> Vec<Value> {
    let mut seen = Set::default();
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
