//! The conditions that the flags can hold after a comparison, and the instructions that act on each.

use dynasmrt::{DynamicLabel, DynasmLabelApi};

use super::encoder::{Encoder, RAX};
use super::pool::Datum;
use crate::codegen::Operand;
use crate::codegen::micro::Relation;

macro_rules! conditions {
    ($($name:ident $jump:ident $set:ident $move:ident, $opposite:ident $jump_not:ident $set_not:ident $move_not:ident;)*) => {
        #[derive(Clone, Copy)]
        pub(super) enum Condition { $($name, $opposite,)* }

        impl Condition {
            pub fn opposite(self) -> Self {
                match self { $(Self::$name => Self::$opposite, Self::$opposite => Self::$name,)* }
            }
        }

        conditions! { @templates $($name $jump $set $move $opposite $jump_not $set_not $move_not)* }
    };
    (@templates $($name:ident $jump:ident $set:ident $move:ident)*) => {
        impl Encoder {
            pub(super) fn jump_if(&mut self, condition: Condition, to: DynamicLabel) {
                match (condition, self.is_near(to)) { $(
                    (Condition::$name, true) => x64!(self; $jump BYTE =>to),
                    (Condition::$name, false) => x64!(self; $jump =>to),
                )* }
            }

            /// Writes only the lowest byte.
            pub(super) fn set_if(&mut self, condition: Condition, to: u8) {
                match (condition, to) { $(
                    (Condition::$name, RAX) => x64!(self; $set al),
                    (Condition::$name, _) => x64!(self; $set Rb(to)),
                )* }
            }

            /// A constant is read from the pool.
            pub(super) fn move_if(&mut self, condition: Condition, to: u8, from: Operand) {
                match (condition, from) { $(
                    (Condition::$name, Operand::Reg(from)) => x64!(self; $move Rq(to), Rq(from.number())),
                    (Condition::$name, Operand::Constant(word)) => {
                        let word = self.datum(Datum::Word(word));
                        x64!(self; $move Rq(to), [=>word]);
                    }
                )* }
            }
        }
    };
}

conditions! {
    Equal je sete cmove, NotEqual jne setne cmovne;
    Below jb setb cmovb, AboveOrEqual jae setae cmovae;
    Above ja seta cmova, BelowOrEqual jbe setbe cmovbe;
    Less jl setl cmovl, GreaterOrEqual jge setge cmovge;
    Greater jg setg cmovg, LessOrEqual jle setle cmovle;
}

impl From<Relation> for Condition {
    /// What the flags say after `compare` when the relation holds.
    fn from(relation: Relation) -> Self {
        match relation {
            Relation::Equal | Relation::NoBit | Relation::Clear | Relation::FloatNotEqual => Self::Equal,
            Relation::NotEqual | Relation::AnyBit | Relation::Set | Relation::FloatEqual => Self::NotEqual,
            Relation::Below | Relation::FloatNotLessOrEqual => Self::Below,
            Relation::BelowOrEqual | Relation::FloatNotLess => Self::BelowOrEqual,
            Relation::Above | Relation::FloatLess => Self::Above,
            Relation::AboveOrEqual | Relation::FloatLessOrEqual => Self::AboveOrEqual,
            Relation::SignedLess => Self::Less,
            Relation::SignedLessOrEqual => Self::LessOrEqual,
            Relation::SignedGreater => Self::Greater,
            Relation::SignedGreaterOrEqual => Self::GreaterOrEqual,
        }
    }
}
