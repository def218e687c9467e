//! Opens one source.

use bumpalo::Bump;

use super::computed::{Computer, Leaves};
use super::environment::Environment;
use super::prices::cost_of_partitions;
use super::tuples::Tuples;
use super::{Argument, Outcome, Recipe, Source, prices};
use crate::diagnostic::{Limits, Offset, Purse};
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::comprehension::{List, Literal, Range, RangeOf, SourceKind, scan};
use crate::syntax::{Delimiters, Parser};
use crate::value::{PartitionList, PortType, Value, ValueRef};

/// The extent of `partitions` where none is given.
const DEFAULT_EXTENT: u64 = 100;

/// Opens the source of element number `element`.
pub(super) fn open(source: &Source, element: usize, environment: &mut Environment) -> Outcome<Tuples> {
    let is_signed = environment.element_type(element) == PortType::I64;
    environment.purse.spend(prices::SOURCE)?;
    let (recipe, arguments) = match source {
        Source::Values(values) => return Ok(Tuples::of_values(values.clone())),
        Source::Range(range) => return Tuples::of_range(*range, is_signed),
        Source::Continuous(_) | Source::Written(_) => return Err("this source has no values of its own".into()),
        Source::Late(recipe, arguments) => (*recipe, arguments),
    };
    // A nested `for` opens its range once for each outer row, so this allocates nothing.
    if let (Recipe::Range { includes_high }, [low, high, step]) = (recipe, &arguments[..]) {
        let (low, high, step) = (environment.value(low)?, environment.value(high)?, environment.value(step)?);
        let range = RangeOf { low, high, includes_high, step: Some(step) }.try_map(integer)?;
        return late_range(range.into(), is_signed);
    }
    let arguments = arguments.iter().map(|argument| environment.value(argument)).collect::<Outcome<Vec<_>>>()?;
    let (limits, purse) = (environment.limits, environment.purse);
    let mut values = match (recipe, &arguments[..]) {
        (Recipe::Items, [value]) => items(value.as_ref(), typed_token, purse)?,
        (Recipe::Pieces, [value]) => items(value.as_ref(), |token| token.into(), purse)?,
        (Recipe::Reread, [value]) => {
            purse.spend(prices::ITEM * value.as_ref().size() as f64)?;
            reread(value.to_string().trim(), limits, purse)?
        }
        (Recipe::List, _) => arguments,
        (Recipe::Generator(generator), _) => generator.values(&arguments, limits.table_entries)?,
        _ => {
            let list = partitions(recipe, &arguments, limits.partitions)?;
            purse.spend(prices::PARTITION * list.len() as f64)?;
            list.iter().map(|&partition| partition.into()).collect()
        }
    };
    purse.spend(prices::of_values(&values))?;
    for value in values.iter_mut().filter(|_| is_signed) {
        if let Some(number) = value.as_ref().as_u64().and_then(|number| i64::try_from(number).ok()) {
            *value = Value::I64(number);
        }
    }
    Ok(Tuples::of_values(values))
}

/// An integer of any type, or a text that spells one.
pub(crate) fn integer(value: &Value) -> Outcome<i128> {
    match *value {
        Value::U64(number) => Ok(number.into()),
        Value::I64(number) => Ok(number.into()),
        _ => value.to_string().trim().parse().map_err(|_| format!("expected an integer, found `{value}`").into()),
    }
}

fn late_range(range: Range, is_signed: bool) -> Outcome<Tuples> {
    range.check_step()?;
    range.check_ends(is_signed)?;
    Tuples::of_range(range, is_signed)
}

impl Range {
    pub(crate) fn check_step(self) -> Outcome<()> {
        match self.step {
            1.. => Ok(()),
            step => {
                Err(format!("expected a step above 0, found {step}; to count down, use `order reverse_lex`").into())
            }
        }
    }

    /// Fails unless all its values are of their element's type.
    pub(crate) fn check_ends(self, is_signed: bool) -> Outcome<()> {
        let (least, most, port) = match is_signed {
            true => (i64::MIN.into(), i64::MAX.into(), PortType::I64),
            false => (0, u64::MAX.into(), PortType::U64),
        };
        let Self { low, high, .. } = self;
        match low >= high || (low >= least && high - 1 <= most) {
            true => Ok(()),
            false => Err(format!("expected a range of {port} values, found {low}..{high}").into()),
        }
    }
}

/// How many partitions a spec gives, if its arguments are constants and they are few enough to count at once.
/// Gives nothing once `purse` is empty.
pub(super) fn partition_count(arguments: &[Argument], purse: &Purse) -> Option<u64> {
    const MOST_COUNTED: usize = 1 << 16;
    purse.check().ok()?;
    let constant = |argument: &Argument| if let Argument::Value(value) = argument { Some(value.clone()) } else { None };
    let constants = arguments.iter().map(constant).collect::<Option<Vec<_>>>()?;
    let count = partitions(Recipe::Partitions, &constants, MOST_COUNTED).ok().map(|list| list.len());
    purse.spend(cost_of_partitions(count.unwrap_or(MOST_COUNTED))).ok()?;
    Some(count? as u64)
}

fn partitions(recipe: Recipe, arguments: &[Value], limit: usize) -> Outcome<PartitionList> {
    let count = |value: &Value| -> Outcome<u64> {
        u64::try_from(integer(value)?).map_err(|_| format!("expected a count, found `{value}`").into())
    };
    let resolve = |spec: &Value, extent| PartitionList::resolve_within(&spec.to_string(), extent, limit);
    let list = match (recipe, arguments) {
        (Recipe::Partitions, [spec]) | (Recipe::PartitionsOf, [spec @ Value::Str(_)]) => resolve(spec, DEFAULT_EXTENT),
        (Recipe::Partitions, [spec, extent]) => resolve(spec, count(extent)?),
        (Recipe::Subdivide, [whole, parts]) => {
            let unfit = || format!("expected a partition to subdivide, found `{whole}`");
            whole.as_ref().as_partition().ok_or_else(unfit)?.subdivide(count(parts)?, limit)
        }
        (Recipe::PartitionsOf, [list]) => {
            let unfit = || format!("expected a spec or a partition list, found `{list}`");
            Ok(list.as_ref().as_partition_list().ok_or_else(unfit)?.clone())
        }
        _ => return Err(format!("this source cannot take {} arguments", arguments.len()).into()),
    };
    list.map_err(|why| why.to_string().into())
}

/// A value is never read as code, so a list in a string holds only literals.
struct OnlyLiterals;

impl<'a> Leaves<'a> for OnlyLiterals {
    fn value(&mut self, leaf: &'a Expr<'a>) -> Outcome<Value> {
        match leaf.kind {
            ExprKind::Integer(number) => Ok(number.into()),
            ExprKind::Float(number) => Ok(number.into()),
            ExprKind::Text(text) => Ok(text.into()),
            ExprKind::Interpolation(interpolation) => Ok(interpolation.written.into()),
            _ => Err("expected only numbers and quoted strings in a list that a string spells".into()),
        }
    }
}

/// The values of a text that spells a list, such as `["a b", "c"]`, or else its tokens.
fn reread(text: &str, limits: &Limits, purse: &Purse) -> Outcome<Vec<Value>> {
    purse.spend(prices::REREAD_BYTE * text.len() as f64)?;
    if text.is_empty() {
        return Err("the source's text is blank".into());
    }
    let tokens = |text| Ok(scan::tokens(text).map(typed_token).collect());
    if let Some(quoted) = scan::quoted(text) {
        return tokens(quoted);
    }
    if scan::is_bare(text) || text.len() > limits.source_bytes {
        return tokens(text);
    }
    let arena = Bump::new();
    let source = Parser::new(&arena, text, Offset(0), Delimiters::default(), limits.nesting).whole_source();
    match source.map(|source| source.kind) {
        Ok(SourceKind::Literals(literals)) => Ok(literals.iter().map(|&literal| literal.into()).collect()),
        Ok(SourceKind::Computed(List::Expression(_))) => tokens(text),
        Ok(SourceKind::Computed(list)) => Computer { leaves: &mut OnlyLiterals, limits, purse }.values(&list),
        Err(fault) if text.starts_with('[') => Err(fault.message.into()),
        _ => tokens(text),
    }
}

impl From<Literal<'_>> for Value {
    fn from(literal: Literal) -> Self {
        match literal {
            Literal::Bool(truth) => Value::Bool(truth),
            Literal::Integer(number) => u64::try_from(number).map_or(Value::I64(number as i64), Value::U64),
            Literal::Float(number) => Value::F64(number),
            Literal::Text(text) => text.into(),
        }
    }
}

/// The type of the `items` of a value of this type, but for a string.
pub(crate) fn item_type(port: PortType) -> PortType {
    match port {
        PortType::VecF16 | PortType::VecF32 | PortType::VecF64 => PortType::F64,
        vector if vector.is_vector() => PortType::I64,
        other => other,
    }
}

/// A token of a wire or of a computed string, as the first type that reads it.
pub(super) fn typed_token(token: &str) -> Value {
    (token.parse().map(Value::U64).ok())
        .or_else(|| token.parse().map(Value::F64).ok())
        .or_else(|| token.parse().map(Value::Bool).ok())
        .unwrap_or_else(|| token.into())
}

/// The values that one value stands for as a source.
pub(super) fn items(value: ValueRef, token: fn(&str) -> Value, purse: &Purse) -> Outcome<Vec<Value>> {
    fn lanes<Lane: Copy + Into<Wide>, Wide: Into<Value>>(lanes: &[Lane]) -> Vec<Value> {
        lanes.iter().map(|&lane| lane.into().into()).collect()
    }
    purse.spend(prices::ITEM * most_items(value) + prices::BYTE * (2 * value.size()) as f64)?;
    Ok(match value {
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
    })
}

fn most_items(value: ValueRef) -> f64 {
    match (value, value.elements()) {
        (ValueRef::Str(text), _) => text.len() as f64 / 2.0,
        (_, Some(elements)) => elements.count() as f64,
        _ => (value.size() / crate::value::OPAQUE_SIZE) as f64,
    }
}
