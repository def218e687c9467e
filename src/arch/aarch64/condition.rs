//! The conditions that the flags can hold after a comparison, and the instructions that act on each.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::encoder::{Encoder, is_small};
use crate::codegen::Operand;
use crate::codegen::micro::{RegClass, Relation};

macro_rules! conditions {
    ($($name:ident $code:ident, $opposite:ident $code_not:ident;)*) => {
        #[derive(Clone, Copy)]
        pub(super) enum Condition { $($name, $opposite,)* }

        impl Condition {
            pub(super) fn opposite(self) -> Self {
                match self { $(Self::$name => Self::$opposite, Self::$opposite => Self::$name,)* }
            }
        }

        conditions! { @templates $($name $code $opposite $code_not)* }
    };
    (@templates $($name:ident $code:ident)*) => {
        impl Encoder {
            pub(super) fn jump_near_if(&mut self, condition: Condition, to: DynamicLabel) {
                match condition { $(Condition::$name => a64!(self; b.$code =>to),)* }
            }

            pub(super) fn set_if(&mut self, condition: Condition, to: u8) {
                match condition { $(Condition::$name => a64!(self; cset X(to), $code),)* }
            }

            /// Compares where `condition` holds, and elsewhere sets the flags to `otherwise`.
            fn compare_if(&mut self, condition: Condition, is_float: bool, [a, b]: [Operand; 2], otherwise: u32) {
                let a = a.number();
                match (condition, b) { $(
                    (Condition::$name, _) if is_float => a64!(self; fccmp D(a), D(b.number()), otherwise, $code),
                    (Condition::$name, Operand::Reg(b)) => a64!(self; ccmp X(a), X(b.number()), otherwise, $code),
                    (Condition::$name, Operand::Constant(b)) => a64!(self; ccmp X(a), b as u32, otherwise, $code),
                )* }
            }

            pub(super) fn select(&mut self, condition: Condition, class: RegClass, to: u8, yes: u8, no: u8) {
                match (condition, class) { $(
                    (Condition::$name, RegClass::Int) => a64!(self; csel X(to), X(yes), X(no), $code),
                    (Condition::$name, _) => a64!(self; fcsel D(to), D(yes), D(no), $code),
                )* }
            }
        }
    };
}

conditions! {
    Equal eq, NotEqual ne;
    Below lo, AboveOrEqual hs;
    Above hi, BelowOrEqual ls;
    Less lt, GreaterOrEqual ge;
    Greater gt, LessOrEqual le;
    Minus mi, Plus pl;
}

impl Condition {
    /// Flags under which it holds, as `NZCV`.
    fn example(self) -> u32 {
        const N: u32 = 8;
        const Z: u32 = 4;
        const C: u32 = 2;
        match self {
            Self::NotEqual | Self::Below | Self::BelowOrEqual | Self::GreaterOrEqual | Self::Greater | Self::Plus => 0,
            Self::Equal | Self::LessOrEqual => Z,
            Self::AboveOrEqual | Self::Above => C,
            Self::Less | Self::Minus => N,
        }
    }
}

impl Encoder {
    /// What the flags say after `compare` when the relation holds. `mi` and `ls` are false with a NaN.
    pub(super) fn condition(&self, relation: Relation) -> Condition {
        match relation {
            Relation::Equal | Relation::NoBit | Relation::FloatEqual => Condition::Equal,
            Relation::NotEqual | Relation::AnyBit | Relation::FloatNotEqual => Condition::NotEqual,
            Relation::Below => Condition::Below,
            Relation::BelowOrEqual | Relation::FloatLessOrEqual => Condition::BelowOrEqual,
            Relation::Above | Relation::FloatNotLessOrEqual => Condition::Above,
            Relation::AboveOrEqual => Condition::AboveOrEqual,
            Relation::SignedLess => Condition::Less,
            Relation::SignedLessOrEqual => Condition::LessOrEqual,
            Relation::SignedGreater => Condition::Greater,
            Relation::SignedGreaterOrEqual => Condition::GreaterOrEqual,
            Relation::FloatLess => Condition::Minus,
            Relation::FloatNotLess => Condition::Plus,
            Relation::Set => self.condition(self.last_link),
            Relation::Clear => self.condition(self.last_link).opposite(),
        }
    }

    /// A chain has set the flags already.
    pub(super) fn set_flags(&mut self, relation: Relation, a: Operand, b: Operand) {
        let (a, tests_bits) = (a.number(), matches!(relation, Relation::AnyBit | Relation::NoBit));
        match b {
            _ if relation.reads_mask() => {}
            Operand::Constant(_) if relation.is_float() => a64!(self; fcmp D(a), 0.0),
            Operand::Reg(b) if relation.is_float() => a64!(self; fcmp D(a), D(b.number())),
            Operand::Constant(bits) if tests_bits => a64!(self; tst X(a), bits),
            Operand::Reg(b) if tests_bits => a64!(self; tst X(a), X(b.number())),
            Operand::Constant(word) if is_small(word) => a64!(self; cmp XSP(a), word as u32),
            Operand::Constant(word) => a64!(self; cmn XSP(a), word.wrapping_neg() as u32),
            Operand::Reg(b) => a64!(self; cmp X(a), X(b.number())),
        }
    }

    pub(super) fn start_chain(&mut self, relation: Relation, a: Operand, b: Operand) {
        self.set_flags(relation, a, b);
        self.last_link = relation;
    }

    pub(super) fn add_link(&mut self, relation: Relation, operands: [Operand; 2], when: bool, otherwise: bool) {
        let holding = |condition: Condition, holds| if holds { condition } else { condition.opposite() };
        let (earlier, own) = (self.condition(Relation::Set), self.condition(relation));
        self.compare_if(holding(earlier, when), relation.is_float(), operands, holding(own, otherwise).example());
        self.last_link = relation;
    }
}
