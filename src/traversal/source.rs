//! Opens one source.

use super::computed::Computer;
use super::environment::Environment;
use super::generator::Generator;
use super::tuples::Tuples;
use super::{ExpressionError, Outcome, Source};
use crate::syntax::comprehension::{Literal, RangeText, scan};
use crate::value::{PartitionList, Value, ValueRef};

/// The extent of `partitions` where none is given.
const DEFAULT_EXTENT: u64 = 100;

/// The form of a source that is not a plain list, range or name.
pub(super) enum Deferred<'a> {
    Range(RangeText<'a>),
    Partitions {
        spec: &'a str,
        extent: Option<&'a str>,
    },
    Subdivide {
        partition: &'a str,
        parts: &'a str,
    },
    /// `w.partitions`
    PartitionsField(String),
    Generator(&'static Generator, Vec<&'a str>),
    List(Vec<&'a str>),
    Expression,
}

impl<'a> Deferred<'a> {
    pub fn of(text: &'a str) -> Self {
        if let Some(range) = RangeText::split(text) {
            return Self::Range(range);
        }
        if let Some(inner) = scan::enclosed(text, '[', ']') {
            return Self::List(scan::items(inner).collect());
        }
        if let Some(wire) = text.strip_suffix(".partitions").and_then(scan::wire_name) {
            return Self::PartitionsField(wire);
        }
        let Some((name, arguments)) = scan::call(text) else { return Self::Expression };
        match (name, &arguments[..]) {
            ("partitions", &[spec]) => Self::Partitions { spec, extent: None },
            ("partitions", &[spec, extent]) => Self::Partitions { spec, extent: Some(extent) },
            ("subdivide", &[partition, parts]) => Self::Subdivide { partition, parts },
            _ => Generator::named(name).map_or(Self::Expression, |generator| Self::Generator(generator, arguments)),
        }
    }
}

/// The wires and elements that a deferred source reads.
pub(super) fn deferred_names(text: &str) -> Vec<String> {
    let mut names: Vec<_> = scan::placeholders(text).map(|(_, name)| name).collect();
    match Deferred::of(text) {
        Deferred::Partitions { spec: wire, .. } | Deferred::Subdivide { partition: wire, .. } => {
            names.extend(scan::wire_name(wire));
        }
        Deferred::PartitionsField(wire) => names.push(wire),
        Deferred::List(items) => {
            names.extend(items.into_iter().filter(|item| Literal::parse(item).is_none()).filter_map(scan::wire_name));
        }
        Deferred::Range(_) | Deferred::Generator(..) | Deferred::Expression => {}
    }
    names
}

/// The wires and elements that a source reads. One that reads any is late.
pub(super) fn names(source: &Source) -> Vec<String> {
    match source {
        Source::Values(_) | Source::Range(_) | Source::Continuous(_) => Vec::new(),
        Source::Items(name) | Source::Pieces(name) | Source::Reread(name) => vec![name.clone()],
        Source::Deferred(text) => deferred_names(text),
    }
}

/// The text of a source that goes to the evaluator when the traversal opens.
pub(super) fn evaluated_text(source: &Source) -> Option<&str> {
    match source {
        Source::Deferred(text) if matches!(Deferred::of(text), Deferred::List(_) | Deferred::Expression) => Some(text),
        _ => None,
    }
}

pub(super) fn open(source: &Source, environment: &Environment) -> Outcome<Tuples> {
    let items = |name, token: fn(&str) -> Value| {
        Tuples::of_values(environment.value(name).map_or_else(Vec::new, |value| items(value, token)))
    };
    Ok(match source {
        Source::Values(values) => Tuples::of_values(values.clone()),
        Source::Range(range) => Tuples::of_range(*range)?,
        Source::Continuous(_) => return Err("an interval or a measure has no values of its own".into()),
        Source::Items(name) => items(name, typed_token),
        Source::Pieces(name) => items(name, |token| token.into()),
        Source::Reread(name) => match environment.value(name) {
            Some(value) => Tuples::of_values(reread(value.to_string().trim(), environment)?),
            None => Tuples::of_values([]),
        },
        Source::Deferred(text) => match environment.substituted(text) {
            Some(text) => open_deferred(&text, environment)?,
            None => Tuples::of_values([]),
        },
    })
}

fn reread(text: &str, environment: &Environment) -> Outcome<Vec<Value>> {
    let computer = Computer(environment);
    if text.is_empty() {
        return Err("the source's text is blank".into());
    }
    if Computer::knows(text) || RangeText::split(text).is_some() {
        return computer.values(text, 0);
    }
    match computer.expression(text) {
        Err(ExpressionError::ReadsWire(_)) if scan::is_bare(text) => Ok(scan::tokens(text).map(typed_token).collect()),
        Err(ExpressionError::ReadsWire(_)) => Ok(Vec::new()),
        result => Ok(result?),
    }
}

fn open_deferred(text: &str, environment: &Environment) -> Outcome<Tuples> {
    let limit = environment.limits.partitions;
    let whole = |number: &str| {
        number.parse::<u64>().map_err(|_| format!("expected a plain integer in `{text}`, found `{number}`"))
    };
    let resolve = |spec: &str, extent| PartitionList::resolve_within(spec, extent, limit);
    let partitions = match Deferred::of(text) {
        Deferred::Range(range) => {
            return Tuples::of_range(range.integers().ok_or_else(|| format!("expected integers in `{text}`"))?);
        }
        Deferred::Partitions { spec, extent } => {
            let extent = extent.map_or(Ok(DEFAULT_EXTENT), whole)?;
            match scan::wire_name(spec) {
                Some(wire) => environment.value(&wire).map(|spec| resolve(&spec.to_string(), extent)),
                None => Some(resolve(scan::quoted(spec).unwrap_or(spec), extent)),
            }
        }
        Deferred::Subdivide { partition, parts } => {
            let unfit = || format!("expected the name of a partition in `{text}`, found `{partition}`");
            match environment.value(&scan::wire_name(partition).ok_or_else(unfit)?) {
                Some(value) => Some(value.as_partition().ok_or_else(unfit)?.subdivide(whole(parts)?, limit)),
                None => None,
            }
        }
        Deferred::PartitionsField(wire) => match environment.value(&wire) {
            Some(ValueRef::Str(spec)) => Some(resolve(spec, DEFAULT_EXTENT)),
            Some(value) => {
                let unfit = || format!("expected a spec or a partition list in `{wire}`");
                Some(Ok(value.as_partition_list().ok_or_else(unfit)?.clone()))
            }
            None => None,
        },
        Deferred::Generator(..) | Deferred::List(_) | Deferred::Expression => {
            return Computer(environment).values(text, 0).map(Tuples::of_values);
        }
    };
    let partitions = partitions.transpose().map_err(|error| format!("`{text}`: {error}"))?.unwrap_or_default();
    Ok(Tuples::of_values(partitions.iter().map(|&partition| partition.into()).collect::<Vec<_>>()))
}

/// A token of a wire or of a computed string, as the first type that reads it.
pub(super) fn typed_token(token: &str) -> Value {
    (token.parse().map(Value::U64).ok())
        .or_else(|| token.parse().map(Value::F64).ok())
        .or_else(|| token.parse().map(Value::Bool).ok())
        .unwrap_or_else(|| token.into())
}

/// The values that one value stands for as a source.
pub(super) fn items(value: ValueRef, token: fn(&str) -> Value) -> Vec<Value> {
    fn lanes<Lane: Copy + Into<Wide>, Wide: Into<Value>>(lanes: &[Lane]) -> Vec<Value> {
        lanes.iter().map(|&lane| lane.into().into()).collect()
    }
    match value {
        ValueRef::None => Vec::new(),
        ValueRef::Str(text) => scan::tokens(text).map(token).collect(),
        ValueRef::VecI8(vector) => lanes::<_, i64>(vector),
        ValueRef::VecI16(vector) => lanes::<_, i64>(vector),
        ValueRef::VecI32(vector) => lanes::<_, i64>(vector),
        ValueRef::VecI64(vector) => lanes::<_, i64>(vector),
        ValueRef::VecF16(vector) => lanes::<_, f64>(vector),
        ValueRef::VecF32(vector) => lanes::<_, f64>(vector),
        ValueRef::VecF64(vector) => lanes::<_, f64>(vector),
        #[cfg(feature = "json")]
        ValueRef::Json(json) if json.is_array() => {
            json.as_array().into_iter().flatten().map(|member| Value::Json(member.clone().into())).collect()
        }
        _ => match value.as_partition_list() {
            Some(list) => list.iter().map(|&partition| partition.into()).collect(),
            None => vec![value.to_value()],
        },
    }
}

/// The values of a written list. A negative integer wraps, unless it stands among floats.
pub(super) fn literal_values(literals: &[Literal]) -> Vec<Value> {
    let has_float = literals.iter().any(|literal| matches!(literal, Literal::Float(_)));
    let value = |literal: &Literal| match *literal {
        Literal::Bool(truth) => Value::Bool(truth),
        Literal::Integer(number) if has_float => Value::F64(number as f64),
        Literal::Integer(number) => Value::U64(number as u64),
        Literal::Float(number) => Value::F64(number),
        Literal::Text(ref text) => text.as_str().into(),
    };
    literals.iter().map(value).collect()
}
