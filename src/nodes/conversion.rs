//! Which types convert to which, how a program reaches each conversion, and the name of its node.

use crate::value::PortType;

/// What the conversions need to know of an integer type.
#[derive(Clone, Copy)]
pub(super) struct IntegerType {
    pub signed: bool,
    /// Bits of magnitude: the greatest value is `2^bits - 1`.
    pub bits: u32,
}

/// Bytes in a number or `bool`.
#[inline]
pub(super) fn width(port: PortType) -> usize {
    use PortType::*;
    match port {
        U8 | I8 | Bool => 1,
        U16 | I16 | F16 => 2,
        U32 | I32 | F32 => 4,
        U128 | I128 => 16,
        _ => 8,
    }
}

impl IntegerType {
    #[inline]
    pub fn of(port: PortType) -> Option<Self> {
        let signed = port >= PortType::I8;
        (port <= PortType::I128).then(|| Self { signed, bits: 8 * width(port) as u32 - u32::from(signed) })
    }

    #[inline]
    pub fn greatest(self) -> u128 {
        u128::MAX >> (128 - self.bits)
    }

    #[inline]
    pub fn least(self) -> i128 {
        if self.signed { -1 << self.bits } else { 0 }
    }

    pub fn contains(self, other: Self) -> bool {
        self.bits >= other.bits && self.signed >= other.signed
    }
}

/// Whether an adapter converts a value of type `from` to the different type `to`.
pub(super) fn converts(from: PortType, to: PortType) -> bool {
    let is_scalar = |port| port <= PortType::Json;
    let is_sequence = |port| (PortType::Str..=PortType::VecF64).contains(&port);
    let both = |test: &dyn Fn(PortType) -> bool| test(from) && test(to);
    from != to && (both(&is_scalar) || both(&is_sequence) || both(&PortType::is_register))
}

/// How an adapter can be reached. Each way includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    ByName,
    /// Through `as`.
    Cast,
    /// Wherever a wire meets a port of the other type.
    Implicit,
}

/// How the adapter between two different types can be reached, if there is one. `dyn` has none of these.
pub(crate) fn conversion(from: PortType, to: PortType) -> Option<Reach> {
    use PortType::*;
    let element = |port| match port {
        VecI8 => I8,
        VecI16 => I16,
        VecI32 => I32,
        VecI64 => I64,
        VecF16 => F16,
        VecF32 => F32,
        VecF64 => F64,
        other => other,
    };
    let (source, target) = (element(from), element(to));
    let is_implicit = match (IntegerType::of(source), target) {
        (Some(source), F16) => source.bits <= 8,
        (Some(source), F32) => source.bits <= 31,
        (Some(source), _) => IntegerType::of(target).is_none_or(|target| target.contains(source)),
        (None, _) if source.is_numeric() => target > source && target != Json && !(from.is_vector() && to == Str),
        (None, _) => from == Bool || from.is_register() || (from, to) == (Json, Str),
    };
    let explicit = if (from, to) == (Str, U64) { Reach::Cast } else { Reach::ByName };
    converts(from, to).then_some(if is_implicit { Reach::Implicit } else { explicit })
}

/// The nodes that `x as T` applies in turn, if there is such a conversion.
pub(crate) fn cast(from: PortType, to: PortType) -> Option<Vec<String>> {
    match from {
        _ if from == to => Some(Vec::new()),
        // Only the adapters from `f64` truncate before they check the range.
        PortType::F16 | PortType::F32 if IntegerType::of(to).is_some() => {
            Some(vec![adapter_name(from, PortType::F64), adapter_name(PortType::F64, to)])
        }
        _ if from == PortType::Dyn || to == PortType::Dyn || converts(from, to) => {
            Some(vec![adapter_name(if to == PortType::Dyn { to } else { from }, to)])
        }
        _ => None,
    }
}

/// The name of the node that would convert between two types. From `dyn`, that is `__dyn_to_T`.
pub(crate) fn adapter_name(from: PortType, to: PortType) -> String {
    match (from, to) {
        (PortType::F64, PortType::U64) => "__f64_to_u64_checked".into(),
        (PortType::Json, PortType::Str) => "json_to_str".into(),
        (_, PortType::Str) if from.is_numeric() => format!("__{from}_to_string"),
        (_, PortType::Reg128) if from.is_register() => "__reg_view_raw".into(),
        _ if from.is_register() && to.is_register() => format!("__reg_view_{}", &to.keyword()["reg_".len()..]),
        _ => format!("__{from}_to_{to}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From each type, in rows, to each type, in columns: implicit (W), by `as` (A), by name (n), or not at all.
    const MATRIX: &str = "
        u8      =WWWWnWWWWWWWWWWW.......
        u16     n=WWWnnWWWnWWWWWW.......
        u32     nn=WWnnnWWnnWWWWW.......
        u64     nnn=WnnnnWnnWWWWW.......
        u128    nnnn=nnnnnnnWWWWW.......
        i8      nnnnn=WWWWWWWWWWW.......
        i16     nnnnnn=WWWnWWWWWW.......
        i32     nnnnnnn=WWnWWWWWW.......
        i64     nnnnnnnn=WnnWWWWW.......
        i128    nnnnnnnnn=nnWWWWW.......
        f16     nnnnnnnnnn=WWWWWn.......
        f32     nnnnnnnnnnn=WWWWn.......
        f64     nnnnnnnnnnnn=WWWn.......
        bool    WWWWWWWWWWWWW=WWW.......
        str     nnnAnnnnnnnnnn=nnnnnnnnn
        bytes   nnnnnnnnnnnnnnn=nnnnnnnn
        json    nnnnnnnnnnnnnnWn=nnnnnnn
        vec_i8  ..............WWW=WWWWWW
        vec_i16 ..............WWWn=WWnWW
        vec_i32 ..............WWWnn=WnWW
        vec_i64 ..............WWWnnn=nnW
        vec_f16 ..............nWnnnnn=WW
        vec_f32 ..............nWnnnnnn=W
        vec_f64 ..............nWnnnnnnn=";

    #[test]
    fn each_pair_is_reached_as_in_polydat() {
        for (row, &from) in MATRIX.trim().lines().zip(PortType::ALL) {
            let letter = |&to| match conversion(from, to) {
                Some(Reach::Implicit) => 'W',
                Some(Reach::Cast) => 'A',
                Some(Reach::ByName) => 'n',
                None if from == to => '=',
                None => '.',
            };
            let letters: String = PortType::ALL[..=PortType::VecF64 as usize].iter().map(letter).collect();
            assert_eq!(row.trim(), format!("{:7} {letters}", from.keyword()));
        }
    }
}
