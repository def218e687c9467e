//! Values that are awkward for some node, of any type and size.

use std::sync::Arc;

use dynadat::{PartitionList, PortType, Value};
use half::f16;
use serde_json::{Value as Tree, json};

pub struct Random(pub u64);

impl Random {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ z >> 31
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.word() % count as u64) as usize
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }
}

/// Each is a start, what is repeated, and an end.
const TEXTS: &[[&str; 3]] = &[
    ["", "a", ""],
    ["", "a", "b"],
    ["", "b", "a"],
    ["", "ab", ""],
    ["", "a ", ""],
    ["", " ", "1"],
    ["", "\u{1}", ""],
    ["", "\u{1f}\"'", ""],
    ["", "Σ", ""],
    ["", "ΐ", ""],
    ["", "\u{10ffff}", ""],
    ["", "AA", ""],
    ["", "%41", ""],
    ["", "&", ""],
    ["", "&#39;", ""],
    ["", ",", ""],
    ["0.", "1", "e-300"],
    ["2.2250738585072011", "9", "e-308"],
    ["[", "1,", "1]"],
    ["[", "1e-300,", "1]"],
    ["[", "2.47032822920623272088e-324,", "1]"],
    ["[", "[],", "[]]"],
    ["[", "{\"\":0},", "0]"],
    ["[", "\"a\",", "0]"],
    ["", "a:1;", "b:2"],
    ["", "1,", "*"],
    ["zipf:1.1,2000 smallest_first", "", ""],
    ["linear:400", "", ""],
];

const FLOATS: &[f64] =
    &[0.5, 1.0, 3.0, -1.5, 0.999_999_9, 1e-9, 1e22, 1.234_567_890_123_456_7e300, f64::MAX, 1.5e-300, 5e-324];

pub fn text(shape: usize, size: usize) -> String {
    let [start, repeated, end] = TEXTS[shape % TEXTS.len()];
    let count = size.saturating_sub(start.len() + end.len()) / repeated.len().max(1);
    [start, &repeated.repeat(count), end].concat()
}

fn tree(random: &mut Random, size: usize) -> Tree {
    match random.below(7) {
        0 => "\u{1}".repeat(size.saturating_sub(80)).into(),
        1 => vec![random.pick(FLOATS); size.saturating_sub(80) / 80].into(),
        2 => vec![7; size.saturating_sub(80) / 80].into(),
        3 => Tree::Object((0..size.saturating_sub(80) / 215).map(|key| (key.to_string(), json!(1))).collect()),
        4 => vec![json!({"a": 1}); size.saturating_sub(80) / 290].into(),
        5 => (0..60).fold(vec![1; size.saturating_sub(5000) / 80].into(), |inner, _| Tree::Array(vec![inner])),
        _ => text(random.below(99), size.saturating_sub(80)).into(),
    }
}

/// A value of up to `most` bytes. An integer's bits are as likely to be few as many.
pub fn value(random: &mut Random, port: PortType, most: usize) -> Value {
    let size = random.pick(&[most, most, most, most / 2, most.isqrt(), 1]);
    let (float, is_uniform) = (random.pick(FLOATS), random.below(2) == 0);
    let word = random.word() >> random.pick(&[0, 1, 32, 44, 46, 48, 49, 50, 51, 52, 53, 54, 56, 58, 60, 62, 63]);
    let mut words =
        |bytes: usize| Vec::from_iter((0..size / bytes).map(|_| if is_uniform { 1 } else { random.word() }));
    match port {
        PortType::U8 => (word & 0xff).into(),
        PortType::U16 => (word & 0xffff).into(),
        PortType::U32 => (word & 0xffff_ffff).into(),
        PortType::U64 => word.into(),
        PortType::U128 => (u128::from(word) * u128::from(word)).into(),
        PortType::I8 => i64::from(word as i8).into(),
        PortType::I16 => i64::from(word as i16).into(),
        PortType::I32 => i64::from(word as i32).into(),
        PortType::I64 => (if is_uniform { word as i64 } else { (word as i64).wrapping_neg() }).into(),
        PortType::I128 => (i128::from(word as i64) << 60).into(),
        PortType::F16 | PortType::F32 | PortType::F64 => float.into(),
        PortType::Bool => is_uniform.into(),
        PortType::Str => text(random.below(TEXTS.len()), size).into(),
        PortType::Bytes => text(random.below(TEXTS.len()), size).into_bytes().into(),
        PortType::Json => Arc::new(tree(random, size)).into(),
        PortType::VecI8 => Vec::from_iter(words(1).into_iter().map(|word| word as i8)).into(),
        PortType::VecI16 => Vec::from_iter(words(2).into_iter().map(|word| word as i16)).into(),
        PortType::VecI32 => Vec::from_iter(words(4).into_iter().map(|word| word as i32)).into(),
        PortType::VecI64 => Vec::from_iter(words(8).into_iter().map(|word| word as i64)).into(),
        // The word 1 is the least subnormal float of each width.
        PortType::VecF16 => {
            Vec::from_iter(words(2).into_iter().map(|word| f16::from_bits(word as u16 & 0xbfff))).into()
        }
        PortType::VecF32 => Vec::from_iter(words(4).into_iter().map(|word| f32::from_bits(word as u32 >> 1))).into(),
        PortType::VecF64 => Vec::from_iter(words(8).into_iter().map(|word| f64::from_bits(word & !(1 << 62)))).into(),
        PortType::Ext => {
            let list =
                PartitionList::resolve(&format!("*/{}", (size / 64).max(1)), u64::MAX / 3).expect("it is a spec");
            if is_uniform { list[0].into() } else { list.into() }
        }
        PortType::Handle => Value::Handle(Arc::new(())),
        PortType::Dyn => {
            let port = random.pick(&ANY);
            value(random, port, most)
        }
        register => Value::Reg(register, (u128::from(random.word()) << 64 | u128::from(word)).to_le_bytes()),
    }
}

/// The types that stand for `any`.
pub const ANY: [PortType; 13] = [
    PortType::U64,
    PortType::F64,
    PortType::I128,
    PortType::Str,
    PortType::Str,
    PortType::Bytes,
    PortType::Json,
    PortType::Json,
    PortType::VecI8,
    PortType::VecF16,
    PortType::VecF64,
    PortType::RegF16x8,
    PortType::Ext,
];
