//! Where the generator's decisions come from, and the values at which code tends to go wrong.

use std::sync::Arc;

use half::f16;

use crate::value::numeric::little_endian;
use crate::value::{PartitionList, PortType, Value};

pub(super) enum Choices<'a> {
    /// Each decision takes the next bytes, so a small change of them is a small change of the program. Past the end,
    /// every decision is the simplest.
    Bytes(&'a [u8]),
    Seeded(u64),
}

impl Choices<'_> {
    fn draw(&mut self, bytes: usize) -> u64 {
        match self {
            Self::Bytes(rest) => {
                let taken = rest.split_off(..bytes.min(rest.len())).unwrap_or_default();
                little_endian(taken)
            }
            Self::Seeded(state) => {
                *state = xxhash_rust::xxh3::xxh3_64(&state.to_le_bytes());
                *state
            }
        }
    }

    pub fn bits(&mut self) -> u64 {
        self.draw(8)
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.draw(count.ilog2() as usize / 8 + 1) % count as u64) as usize
    }

    pub fn between(&mut self, least: usize, most: usize) -> usize {
        least + self.below(most - least + 1)
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) >= 100 - chance
    }

    pub fn pick<'t, T>(&mut self, items: &'t [T]) -> &'t T {
        &items[self.below(items.len())]
    }

    /// Any of the items, if there is one.
    pub fn among<T>(&mut self, mut items: impl Iterator<Item = T> + Clone) -> Option<T> {
        let count = items.clone().count();
        items.nth(self.below(count.max(1)))
    }

    pub fn word(&mut self) -> u64 {
        let edge = match self.below(12) {
            0 | 1 => return self.below(12) as u64,
            10 => return self.below(5000) as u64,
            11 => return (self.below(5000) as u64).wrapping_neg(),
            2 => return self.bits(),
            3 => return self.bits() >> self.below(64),
            4 => 10u64.pow(self.below(20) as u32),
            5 => 1 << self.below(64),
            6 => (1u64 << self.below(64)).wrapping_neg(),
            _ => *self.pick(&[0, 64, 128, 256, 4096, 1 << 15, 1 << 16, 1 << 31, 1 << 32, 1 << 53, 1 << 63]),
        };
        edge.wrapping_add_signed(*self.pick(&[0, 0, -1, 1]))
    }

    /// It is never NaN, which has no literal.
    pub fn float(&mut self) -> f64 {
        let magnitude = match self.below(8) {
            0 | 1 => self.below(12) as f64 / 2.0,
            2 => self.below(100_000) as f64 / 1000.0,
            3 => self.word() as f64,
            4 => self.word() as f64 + *self.pick(&[0.5, -0.5, 0.25]),
            5 => f64::from_bits((self.word() as f64).to_bits().saturating_add_signed(*self.pick(&[-1, 1]))),
            6 => f64::from_bits(self.bits() % f64::INFINITY.to_bits()),
            _ => *self.pick(&[
                0.0,
                0.1,
                0.5f64.next_down(),
                1e-5,
                1e16,
                65504.0,
                5e-324,
                1e-40,
                f32::MAX.into(),
                f64::MIN_POSITIVE,
                f64::MAX,
                f64::INFINITY,
            ]),
        };
        if self.percent(30) { -magnitude } else { magnitude }
    }

    fn float_or_nan(&mut self) -> f64 {
        if self.percent(5) { f64::NAN } else { self.float() }
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..*self.pick(&[4, 4, 0, 1, 9])).map(|_| item(self)).collect()
    }

    /// A value that a host may write to an input of this type.
    pub fn value(&mut self, port: PortType) -> Value {
        use PortType::*;
        const TEXTS: [&str; 8] =
            ["", "7", "a,\"b\"\n", "é€😀", "[1,2]", "red green", "*/2", "a text of more than 16 bytes"];
        match port {
            U8 | U16 | U32 | U64 => (self.word() & port.greatest_word()).into(),
            I8 => i64::from(self.word() as i8).into(),
            I16 => i64::from(self.word() as i16).into(),
            I32 => i64::from(self.word() as i32).into(),
            I64 => (self.word() as i64).into(),
            U128 => (u128::from(self.word()) << self.below(65)).into(),
            I128 => (i128::from(self.word() as i64) << self.below(65)).into(),
            F16 | F32 | F64 => self.float_or_nan().into(),
            Bool => self.percent(50).into(),
            Str => (*self.pick(&TEXTS)).into(),
            Bytes => self.list(|choices| choices.word() as u8).into(),
            Json => Value::Json(serde_json::json!({ "a": [self.word(), self.pick(&TEXTS)], "n": 1.5 }).into()),
            VecI8 => self.list(|choices| choices.word() as i8).into(),
            VecI16 => self.list(|choices| choices.word() as i16).into(),
            VecI32 => self.list(|choices| choices.word() as i32).into(),
            VecI64 => self.list(|choices| choices.word() as i64).into(),
            VecF16 => self.list(|choices| f16::from_f64(choices.float_or_nan())).into(),
            VecF32 => self.list(|choices| choices.float_or_nan() as f32).into(),
            VecF64 => self.list(Self::float_or_nan).into(),
            Ext => {
                let list = PartitionList::resolve("*/3", self.between(3, 999) as u64).expect("the spec is valid");
                Value::Ext(Arc::new(list[self.below(3)]))
            }
            Handle => Value::Handle(Arc::new(())),
            Dyn => {
                let port = *self.pick(&[U64, U64, U64, F64, I64, Bool, Str, Bytes, Json, VecF32, RegI8x16]);
                self.value(port)
            }
            _ => Value::Reg(port, bytemuck::cast([self.bits(), self.word()])),
        }
    }
}
