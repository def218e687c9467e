//! The conditions that the flags can hold after a comparison, and the instructions that act on each.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::encoder::Encoder;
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

impl From<Relation> for Condition {
    /// What the flags say after `compare` when the relation holds. `mi` and `ls` are false with a NaN.
    fn from(relation: Relation) -> Self {
        match relation {
            Relation::Equal | Relation::FloatEqual => Self::Equal,
            Relation::NotEqual | Relation::FloatNotEqual => Self::NotEqual,
            Relation::Below => Self::Below,
            Relation::BelowOrEqual | Relation::FloatLessOrEqual => Self::BelowOrEqual,
            Relation::Above => Self::Above,
            Relation::AboveOrEqual => Self::AboveOrEqual,
            Relation::SignedLess => Self::Less,
            Relation::SignedGreater => Self::Greater,
            Relation::FloatLess => Self::Minus,
        }
    }
}
