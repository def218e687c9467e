//! A wire, with what lowering knows about where its value comes from.

use std::ops::BitOrAssign;

use super::warning::Carries;
use crate::ir::Wire;
use crate::value::PortType;

#[derive(Clone, Copy, Debug)]
pub(super) struct Operand {
    pub wire: Wire,
    pub port: PortType,
    pub reach: Reach,
    /// One bit for each type that the value had upstream, back through steps that only convert or render it.
    pub earlier_types: u64,
    pub form: Form,
    pub carries: Carries,
}

/// What lies upstream of a wire.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reach {
    pub coordinate: bool,
    /// Any input, a coordinate included.
    pub input: bool,
    pub volatile: bool,
    /// The last round of initialization that writes one of those inputs. Rounds count from 1.
    pub round: u32,
}

/// How a value is written at the place that reads it, where the language gives that a meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    /// The name of a later binding.
    LaterName,
    /// A call of a module, or of a node whose signature does not fix one result.
    LateCall,
    /// A call of a module whose result is a `json` tile.
    JsonTileCall,
}

impl Reach {
    pub const INPUT: Self = Self { coordinate: false, input: true, volatile: false, round: 0 };

    pub fn is_constant(self) -> bool {
        !self.input && !self.volatile
    }
}

impl BitOrAssign for Reach {
    fn bitor_assign(&mut self, other: Self) {
        self.coordinate |= other.coordinate;
        self.input |= other.input;
        self.volatile |= other.volatile;
        self.round = self.round.max(other.round);
    }
}

impl Operand {
    pub fn new(wire: Wire, port: PortType, reach: Reach) -> Self {
        Self { wire, port, reach, earlier_types: 0, form: Form::Plain, carries: Carries::Unknown }
    }

    /// The type that chooses an operator: a late `bool` or narrow unsigned integer counts as `u64`.
    pub fn operator_type(self) -> PortType {
        let narrow = matches!(self.port, PortType::Bool | PortType::U8 | PortType::U16 | PortType::U32);
        if narrow && self.form != Form::Plain { PortType::U64 } else { self.port }
    }

    /// `earlier_types` of a step that only converts or renders this value.
    pub fn types_so_far(self) -> u64 {
        self.earlier_types | 1 << self.port as u8
    }

    pub fn once_was(self, port: PortType) -> bool {
        self.earlier_types & 1 << port as u8 != 0
    }
}
