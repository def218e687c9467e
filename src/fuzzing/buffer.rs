//! What a host keeps a batch of one output in.
//!
//! The benchmarks and the timing tools include this file too, so it uses only the public API, and takes that from its parent.

use super::{Column, PortType, TextColumn, Value, ValueRef};

/// A column in the most specific form that its type has.
pub enum Buffer {
    Unsigned(Vec<u64>),
    Signed(Vec<i64>),
    Floats(Vec<f64>),
    Text(TextColumn),
    Values(Vec<Value>),
}

impl Buffer {
    /// Its numbers start at 7, so that one that a batch leaves unwritten does not pass for a 0.
    pub fn new(port: PortType, rows: usize) -> Self {
        use PortType::{Bool, F16, F32, F64, I8, I16, I32, I64, Str, U8, U16, U32, U64};
        match port {
            U8 | U16 | U32 | U64 | F16 | F32 | Bool => Self::Unsigned(vec![7; rows]),
            I8 | I16 | I32 | I64 => Self::Signed(vec![7; rows]),
            F64 => Self::Floats(vec![7.0; rows]),
            Str => Self::Text(TextColumn::default()),
            _ => Self::Values(vec![Value::None; rows]),
        }
    }

    pub fn column(&mut self) -> Column<'_> {
        match self {
            Self::Unsigned(cells) => cells.as_mut_slice().into(),
            Self::Signed(cells) => cells.as_mut_slice().into(),
            Self::Floats(cells) => cells.as_mut_slice().into(),
            Self::Text(cells) => cells.into(),
            Self::Values(cells) => cells.as_mut_slice().into(),
        }
    }

    /// What a row holds, for an output of type `port`.
    pub fn get(&self, port: PortType, row: usize) -> ValueRef<'_> {
        match self {
            Self::Unsigned(cells) if port == PortType::Bool && cells[row] < 2 => ValueRef::Bool(cells[row] == 1),
            Self::Unsigned(cells) => ValueRef::U64(cells[row]),
            Self::Signed(cells) => ValueRef::I64(cells[row]),
            Self::Floats(cells) => ValueRef::F64(cells[row]),
            Self::Text(cells) => cells.get(row).map_or(ValueRef::Str("no such row"), ValueRef::Str),
            Self::Values(cells) => cells[row].as_ref(),
        }
    }
}
