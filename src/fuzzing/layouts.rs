//! The buffers that a host passes to a function's columns, in a layout that a seed picks.

use super::buffer::Buffer;
use super::choices::Choices;
use crate::engine::{Column, InputColumn, coerced};
use crate::value::{PortType, Value, ValueRef};

/// Bitmaps start in the middle of a byte, as a slice of an Arrow array may.
const FIRST_BITS: [usize; 4] = [0, 0, 3, 13];

fn bitmap(first: usize, bits: impl Iterator<Item = bool>) -> Vec<u8> {
    let bits: Vec<_> = std::iter::repeat_n(true, first).chain(bits).collect();
    bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |bits, &bit| bits << 1 | u8::from(bit))).collect()
}

/// The rows end to end, after one element of no row, and their offsets.
fn joined<E: Clone, O: TryFrom<usize>>(rows: impl Iterator<Item = Vec<E>>, junk: E) -> (Vec<O>, Vec<E>) {
    let (mut ends, mut elements) = (vec![1], vec![junk]);
    for row in rows {
        elements.extend(row);
        ends.push(elements.len());
    }
    (ends.into_iter().filter_map(|end| O::try_from(end).ok()).collect(), elements)
}

enum Given<'a> {
    Values(&'a [Value]),
    U8(Vec<u8>),
    U32(Vec<u32>),
    U64(Vec<u64>),
    I16(Vec<i16>),
    I64(Vec<i64>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    Optional(Vec<Option<f64>>),
    Flags(Vec<bool>),
    Bits(Vec<u8>),
    Strs(Vec<&'a str>),
    Text(Vec<i32>, String),
    Bytes((Vec<i64>, Vec<u8>)),
    Singles((Vec<u32>, Vec<f32>)),
}

pub(super) struct GivenColumn<'a> {
    given: Given<'a>,
    rows: usize,
    first_bit: usize,
    validity: Option<Vec<u8>>,
}

fn numbers<T: TryFrom<W>, W>(words: &[u64], of_word: fn(u64) -> W) -> Option<Vec<T>> {
    words.iter().map(|&word| T::try_from(of_word(word)).ok()).collect()
}

/// `values` are as the input holds them. A `None` gets a value that the function must not see.
fn laid_out<'a>(port: PortType, values: &[ValueRef<'a>], is_compact: bool, first_bit: usize) -> Option<Given<'a>> {
    use PortType::*;
    let words: Vec<_> = values.iter().map(|value| value.word().unwrap_or(1)).collect();
    let floats = || words.iter().map(|&word| f64::from_bits(word));
    let texts = || values.iter().map(|value| value.as_str().unwrap_or("é?"));
    let (unsigned, signed) = (|word| word, |word| word as i64);
    match (port, is_compact) {
        (U64, false) => Some(Given::U64(words)),
        (U8 | U16 | U32 | U64, _) => {
            let wider = || numbers(&words, unsigned).filter(|_| port >= U32).map(Given::U32);
            numbers(&words, unsigned).map(Given::U8).or_else(wider)
        }
        (I64, false) => numbers(&words, signed).map(Given::I64),
        (I16 | I32 | I64, _) => numbers(&words, signed).map(Given::I16),
        (F32, _) => Some(Given::F32(words.iter().map(|&word| f32::from_bits(word as u32)).collect())),
        (F64, false) => Some(Given::F64(floats().collect())),
        (F64, true) if floats().all(|float| f64::from(float as f32) == float) => {
            Some(Given::F32(floats().map(|float| float as f32).collect()))
        }
        (F64, true) if values.iter().any(|value| value.is_none()) => {
            Some(Given::Optional(values.iter().map(|value| value.as_f64()).collect()))
        }
        (Bool, false) => Some(Given::Flags(words.iter().map(|&word| word == 1).collect())),
        (Bool, true) => Some(Given::Bits(bitmap(first_bit, words.iter().map(|&word| word == 1)))),
        (Str, false) => Some(Given::Strs(texts().collect())),
        (Str, true) => {
            let (offsets, bytes) = joined(texts().map(|text| text.into()), b'!');
            Some(Given::Text(offsets, String::from_utf8(bytes).ok()?))
        }
        (Bytes, _) => {
            let rows =
                values.iter().map(|value| if let ValueRef::Bytes(bytes) = value { bytes.to_vec() } else { vec![7] });
            Some(Given::Bytes(joined(rows, 7)))
        }
        (VecF32, _) => {
            let rows =
                values.iter().map(|value| if let ValueRef::VecF32(row) = value { row.to_vec() } else { vec![7.0] });
            Some(Given::Singles(joined(rows, 7.0)))
        }
        _ => None,
    }
}

impl<'a> GivenColumn<'a> {
    pub fn new(port: PortType, values: &'a [Value], choices: &mut Choices) -> Self {
        let (is_compact, first_bit, is_typed) = (choices.percent(50), *choices.pick(&FIRST_BITS), choices.percent(90));
        let held: Option<Vec<_>> = values.iter().map(|value| coerced(port, value.as_ref()).ok()).collect();
        let given = held.filter(|_| is_typed).and_then(|held| laid_out(port, &held, is_compact, first_bit));
        let is_present = |value: &Value| !value.as_ref().is_none();
        let has_bitmap = !matches!(given, None | Some(Given::Optional(_))) && !values.iter().all(is_present);
        let validity = has_bitmap.then(|| bitmap(first_bit, values.iter().map(is_present)));
        Self { given: given.unwrap_or(Given::Values(values)), rows: values.len(), first_bit, validity }
    }

    pub fn column(&self) -> InputColumn<'_> {
        const SOUND: &str = "the offsets are those of the rows";
        let column = match &self.given {
            &Given::Values(values) => values.into(),
            Given::U8(numbers) => numbers[..].into(),
            Given::U32(numbers) => numbers[..].into(),
            Given::U64(numbers) => numbers[..].into(),
            Given::I16(numbers) => numbers[..].into(),
            Given::I64(numbers) => numbers[..].into(),
            Given::F32(numbers) => numbers[..].into(),
            Given::F64(numbers) => numbers[..].into(),
            Given::Optional(numbers) => numbers[..].into(),
            Given::Flags(flags) => flags[..].into(),
            Given::Bits(bitmap) => InputColumn::bits(bitmap, self.first_bit, self.rows),
            Given::Strs(texts) => texts[..].into(),
            Given::Text(offsets, text) => InputColumn::texts(offsets, text).expect(SOUND),
            Given::Bytes((offsets, bytes)) => InputColumn::lists(offsets, bytes).expect(SOUND),
            Given::Singles((offsets, floats)) => InputColumn::lists(offsets, floats).expect(SOUND),
        };
        self.validity.as_ref().map_or(column, |validity| column.with_validity(validity, self.first_bit))
    }
}

enum Taken {
    Plain(Buffer),
    U32(Vec<u32>),
    I32(Vec<i32>),
    F32(Vec<f32>),
    Optional(Vec<Option<f64>>),
    Bits(Vec<u8>),
    Indices(Vec<u32>),
    Text(Vec<i32>, String),
    Bytes(Vec<i64>, Vec<u8>),
}

enum Mask {
    Absent,
    Flags(Vec<bool>),
    Bits(Vec<u8>),
}

pub(super) struct TakenColumn {
    port: PortType,
    taken: Taken,
    mask: Mask,
}

/// What a row of a batch shows. Under a mask a column holds zero, so anything else is left to show.
pub(super) fn shown(value: ValueRef, is_valid: bool) -> ValueRef {
    let zeros = || [0u64.into(), 0i64.into(), 0f64.into(), false.into(), "".into(), Value::Bytes(Vec::new())];
    if !is_valid && zeros().contains(&value.to_value()) { ValueRef::None } else { value }
}

fn bit(bitmap: &[u8], row: usize) -> bool {
    bitmap[row / 8] >> (row % 8) & 1 == 1
}

impl TakenColumn {
    /// Its buffers start with what no batch would leave in them.
    pub fn new(port: PortType, rows: usize, is_masked: bool, choices: &mut Choices) -> Self {
        use PortType::*;
        let bits = || vec![0b0110_1001; rows.div_ceil(8)];
        let taken = match (port, choices.below(4)) {
            (U8 | U16 | U32, 1..) => Taken::U32(vec![7; rows]),
            (I8 | I16 | I32, 1..) => Taken::I32(vec![7; rows]),
            (F32, 1..) => Taken::F32(vec![7.0; rows]),
            (F64, 0) => Taken::Optional(vec![Some(7.0); rows]),
            (U64, 0) | (Bool, 0 | 1) if choices.percent(50) => Taken::Bits(bits()),
            (U64, 0) | (Bool, 0 | 1) => Taken::Indices(vec![7]),
            (Str, 2..) => Taken::Text(vec![7, 9], "old".into()),
            (Bytes, 1..) => Taken::Bytes(vec![7], vec![7]),
            _ => Taken::Plain(Buffer::new(port, rows)),
        };
        let mask = match choices.percent(50) {
            _ if !is_masked => Mask::Absent,
            true => Mask::Flags(vec![false; rows]),
            false => Mask::Bits(bits()),
        };
        Self { port, taken, mask }
    }

    pub fn column(&mut self) -> Column<'_> {
        let column = match &mut self.taken {
            Taken::Plain(buffer) => buffer.column(),
            Taken::U32(numbers) => numbers[..].as_mut().into(),
            Taken::I32(numbers) => numbers[..].as_mut().into(),
            Taken::F32(numbers) => numbers[..].as_mut().into(),
            Taken::Optional(numbers) => numbers[..].as_mut().into(),
            Taken::Bits(bitmap) => Column::bits(bitmap),
            Taken::Indices(indices) => Column::indices(indices),
            Taken::Text(offsets, text) => Column::texts(offsets, text),
            Taken::Bytes(offsets, bytes) => Column::lists(offsets, bytes),
        };
        match &mut self.mask {
            Mask::Absent => column,
            Mask::Flags(flags) => column.with_validity(flags),
            Mask::Bits(bitmap) => column.with_validity_bits(bitmap),
        }
    }

    /// What a row holds, and whether its mask lets it count.
    pub fn get(&self, row: usize) -> (ValueRef<'_>, bool) {
        let value = match &self.taken {
            Taken::Plain(buffer) => buffer.get(self.port, row),
            Taken::U32(numbers) => ValueRef::U64(numbers[row].into()),
            Taken::I32(numbers) => ValueRef::I64(numbers[row].into()),
            Taken::F32(numbers) => ValueRef::U64(numbers[row].to_bits().into()),
            Taken::Optional(numbers) => numbers[row].map_or(ValueRef::None, ValueRef::F64),
            Taken::Bits(bitmap) => ValueRef::Bool(bit(bitmap, row)),
            Taken::Indices(indices) => ValueRef::Bool(indices.binary_search(&(row as u32)).is_ok()),
            Taken::Text(offsets, text) => ValueRef::Str(&text[offsets[row] as usize..offsets[row + 1] as usize]),
            Taken::Bytes(offsets, bytes) => ValueRef::Bytes(&bytes[offsets[row] as usize..offsets[row + 1] as usize]),
        };
        let is_valid = match &self.mask {
            Mask::Absent => true,
            Mask::Flags(flags) => flags[row],
            Mask::Bits(bitmap) => bit(bitmap, row),
        };
        (value, is_valid)
    }

    /// A pull's value as this column shows it.
    pub fn showing<'v>(&self, value: ValueRef<'v>) -> ValueRef<'v> {
        match (&self.taken, value) {
            (Taken::Bits(_) | Taken::Indices(_), ValueRef::U64(word)) => ValueRef::Bool(word != 0),
            _ => value,
        }
    }

    /// Whether it holds nothing past so many rows, if it is one that grows.
    pub fn ends_at(&self, rows: usize) -> bool {
        match &self.taken {
            Taken::Indices(indices) => indices.last().is_none_or(|&last| (last as usize) < rows),
            Taken::Text(offsets, text) => offsets.len() == rows + 1 && offsets[rows] as usize == text.len(),
            Taken::Bytes(offsets, bytes) => offsets.len() == rows + 1 && offsets[rows] as usize == bytes.len(),
            _ => true,
        }
    }
}
