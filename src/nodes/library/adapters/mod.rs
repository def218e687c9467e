//! The adapters between types. There are some five hundred, so each is declared when it is first asked for.

mod inline;
mod meaning;
mod number;
mod scalar;
mod vector;

pub(super) use meaning::{convert, number_of, wire_or_kind};
use number::{Check, IntegerType};
pub(super) use number::{Number, always_fits};
pub(crate) use scalar::parse as parse_scalar;

use super::primitives::TextLimit;
use super::{floats, selection};
use crate::nodes::conversion::converts;
use crate::nodes::{Body, Call, Need, Node, Returned, Word, adapter_name};
use crate::runtime::{Lazy, Once};
use crate::value::{PortType, ValueRef};

const TYPES: usize = PortType::ALL.len();

/// By the two types. As a plain static, it would lie whole in the executable.
static DECLARED: Lazy<Vec<Once<Node>>> = Lazy::new(|| std::iter::repeat_with(Once::new).take(TYPES * TYPES).collect());

/// The types of the adapter `name`. One that takes any register view has its own view as both.
fn types_of(name: &str) -> Option<(PortType, PortType)> {
    let name = name.strip_prefix("__")?;
    let port = |keyword: &str| PortType::ALL.iter().copied().find(|port| port.keyword() == keyword);
    if let Some(view) = name.strip_prefix("reg_view_") {
        return if view == "raw" { Some(PortType::Reg128) } else { port(&format!("reg_{view}")) }.map(|to| (to, to));
    }
    // `split_once` would first prepare a search, which costs more than these few bytes do.
    let middle = name.as_bytes().windows(4).position(|four| four == b"_to_")?;
    let (from, to) = (&name[..middle], &name[middle + 4..]);
    let from = port(from)?;
    let to = match (from, to) {
        (_, "string") if from.is_numeric() => PortType::Str,
        (_, "str") if from.is_numeric() || from == PortType::Json => return None,
        (PortType::F64, "u64_checked") => PortType::U64,
        (PortType::F64, "u64") => return None,
        _ => port(to)?,
    };
    (from == PortType::Dyn || converts(from, to) && !from.is_register()).then_some((from, to))
}

fn uses_json(from: PortType, to: PortType) -> bool {
    from == PortType::Json || to == PortType::Json || from == PortType::Str && to.is_vector()
}

/// Whether `name` is an adapter that belongs to the `json` feature.
pub(super) fn needs_json(name: &str) -> bool {
    types_of(name).is_some_and(|(from, to)| uses_json(from, to))
}

/// The adapter of that name.
pub(in crate::nodes) fn adapter(name: &str) -> Option<&'static Node> {
    let (from, to) = types_of(name).filter(|&(from, to)| cfg!(feature = "json") || !uses_json(from, to))?;
    Some(DECLARED[from as usize * TYPES + to as usize].get_or_init(|| declare(name, from, to)))
}

/// Every adapter, some more than once.
pub(in crate::nodes) fn all_adapters() -> impl Iterator<Item = &'static Node> {
    PortType::ALL.iter().flat_map(|&from| PortType::ALL.iter().filter_map(move |&to| adapter(&adapter_name(from, to))))
}

/// Declares a node `name` that converts as the adapter does.
pub(super) fn declare(name: &str, from: PortType, to: PortType) -> Node {
    let node = if from == PortType::Dyn {
        let doc = format!("Converts a value to `{to}` by the adapter from its kind. Fails if there is none.");
        Node::new(&format!("{name}(input: any) -> {to}"), &doc, move |call| Ok(by_kind(call, to)))
    } else if from.is_register() {
        Node::new(&format!("{name}(input: any) -> {to}"), "The same 16 bytes, under this view.", move |call| match call
            .wires()[0]
        {
            from if from.is_register() || from == PortType::Dyn => Ok(by_kind(call, to)),
            other => Err(format!("expected a register, found {other}")),
        })
    } else {
        let doc = format!("Converts `{from}` to `{to}`.");
        let hint = if matches!(to, PortType::Bool | PortType::Bytes) { " @bits" } else { "" };
        Node::new(&format!("{name}(input: {from}{hint}) -> {to}"), &doc, move |call| {
            Ok(body(from, to, TextLimit::of_wire(call)).unfailing_if(always_fits(call.carries[0], to)))
        })
    };
    // To a strict build, a node that parses or prints under a name of its own is no step of a round trip.
    let node = if name.starts_with("__") { node.converting() } else { node };
    let mut node = node.giving(move |facts| facts.wires[0].converted(to)).weighing(30);
    if from.is_sized() || to.is_sized() {
        node = node.costing(move |sizes| super::bills::of_conversion(sizes, 0, to));
    }
    // Reading a vector from text allocates only to report bad syntax.
    let allocates = to == PortType::Json || to.is_vector() && matches!(from, PortType::Str | PortType::Dyn);
    let mut node = if allocates { node.needs(Need::Allocation) } else { node };
    node.feature = uses_json(from, to).then_some("json");
    node
}

fn by_kind(call: &Call, to: PortType) -> Body {
    match call.wires()[0] {
        wire if wire == to || wire.is_register() && to.is_register() => selection::identity(to),
        wire if wire == wire.kind() => body(wire, to, TextLimit::of_wire(call)),
        _ => general(PortType::Dyn, to, TextLimit::of(call)),
    }
}

fn general(from: PortType, to: PortType, limit: TextLimit) -> Body {
    Body::variadic(move |arguments, results| {
        let value = arguments.get(0);
        convert(value, wire_or_kind(from, value), to, limit, results)
    })
}

fn body(from: PortType, to: PortType, limit: TextLimit) -> Body {
    match (from, to) {
        (PortType::U64, PortType::F64) => floats::to_f64(),
        _ if from.is_word() && to.is_word() => {
            between_words(from, to).expand(move |e| inline::between_words(e, from, to))
        }
        (_, PortType::Str) if from.is_word() => {
            Body::writer(move |out: &mut String, value: ValueRef| meaning::write_scalar(value, from, out))
                .expand(move |e| e.give(inline::text(e, from)))
        }
        (PortType::U128 | PortType::I128, PortType::F16 | PortType::F32 | PortType::F64) => wide_to_float(from, to),
        (PortType::F16 | PortType::F32 | PortType::F64, PortType::U128) => float_to_wide(from, to, |bits| bits),
        (PortType::F16 | PortType::F32 | PortType::F64, PortType::I128) => float_to_wide(from, to, |bits| bits as i128),
        _ if from.max(to) <= PortType::Bool => general(from, to, limit).expand(move |e| inline::with_wide(e, from, to)),
        // Reading a wire as its own Rust type is faster than as a value.
        (_, PortType::Bytes) if from.is_word() && limit.check(size_of::<u64>()).is_ok() => {
            Body::writer(move |out: &mut Vec<u8>, word: Word| meaning::write_number_bytes(word.0.into(), from, out))
        }
        (PortType::U128, PortType::Bytes) if limit.check(size_of::<u128>()).is_ok() => {
            Body::writer(move |out: &mut Vec<u8>, n: u128| meaning::write_number_bytes(n, from, out))
        }
        (PortType::I128, PortType::Bytes) if limit.check(size_of::<i128>()).is_ok() => {
            Body::writer(move |out: &mut Vec<u8>, n: i128| meaning::write_number_bytes(n as u128, from, out))
        }
        (PortType::Bytes, _) if to.is_word() => {
            Body::new(move |bytes: &[u8]| scalar::from_bytes(bytes, to).map(number::word_of).map(Word))
        }
        #[cfg(feature = "json")]
        (PortType::Json, _) if to.is_word() => {
            Body::new(move |tree: &serde_json::Value| scalar::from_tree(tree, to).map(number::word_of).map(Word))
        }
        #[cfg(feature = "json")]
        (PortType::Json, PortType::Str) => general(from, to, limit).shaped(crate::nodes::Shape::JsonText),
        _ => general(from, to, limit),
    }
}

fn wide_to_float(from: PortType, to: PortType) -> Body {
    let convert = move |n: Number| n.narrowed().convert(to, Check::Truncated).map(number::word_of).map(Word);
    let body = match from {
        PortType::U128 => Body::new(move |n: u128| convert(Number::WideUnsigned(n))),
        _ => Body::new(move |n: i128| convert(Number::WideSigned(n))),
    };
    body.unfailing_if(to == PortType::F64)
}

fn float_to_wide<T: Returned>(
    from: PortType,
    to: PortType,
    typed: impl Fn(u128) -> T + Copy + Send + Sync + 'static,
) -> Body {
    let (target, check) = (IntegerType::of(to).expect("it is an integer"), Check::between(from, to));
    Body::new(move |x: Word| {
        Number::from_word(x.0, from).to_integer(target, check).map(typed).ok_or(number::OUT_OF_RANGE)
    })
}

fn between_words(from: PortType, to: PortType) -> Body {
    let check = Check::between(from, to);
    let convert = move |word: Word| Number::from_word(word.0, from).convert(to, check).map(number::word_of).map(Word);
    match (IntegerType::of(from), IntegerType::of(to)) {
        (Some(from), Some(to)) if to.contains(from) => Body::new(|word: Word| word),
        (_, Some(_)) if from == PortType::Bool => Body::new(|word: Word| word),
        (_, Some(_)) => Body::new(convert),
        _ if matches!(to, PortType::F16 | PortType::F32) => Body::new(convert),
        _ => Body::new(move |word: Word| convert(word).unwrap_or(Word(0))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_back_its_types() {
        for (&from, &to) in PortType::ALL.iter().flat_map(|from| PortType::ALL.iter().map(move |to| (from, to))) {
            if converts(from, to) && (from, to) != (PortType::Json, PortType::Str) {
                assert_eq!(types_of(&adapter_name(from, to)), Some((if from.is_register() { to } else { from }, to)));
            }
        }
        for name in ["__u64_to_str", "__f64_to_u64", "__json_to_str", "__u8_to_u8", "__Str_to_u8", "__reg128_to_bytes"]
        {
            assert_eq!(types_of(name), None);
        }
    }
}
