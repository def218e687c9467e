//! What a node accepts on its wires, and the refusals that derive from its declaration.

use super::carries::Kind;
use super::{Accepted, Carries, Facts, Hint, Node, Refusal};
use crate::value::{PortType, Value};

const SCALE_IT: &str = "pass `unit_interval(hash(…))`";

impl Carries {
    /// Refuses a word that means nothing as a number.
    pub fn as_number(self) -> Result<(), Refusal> {
        if self.kind() != Kind::Chance {
            return Ok(());
        }
        let cause = "expected a number, found the bits of a float from `chance`, which serve a condition or `blend`";
        Err(Refusal::new(cause).fix("use `unfair_coin`, which gives 1 or 0"))
    }

    /// What a wire with this hint wants, what it has instead, and the fix.
    fn misfit(self, hint: Hint) -> Option<[&'static str; 3]> {
        let is_integer = || self.integers().is_some() || matches!(self.port(), PortType::U128 | PortType::I128);
        let is_bits = || matches!(self.kind(), Kind::Chance | Kind::Blend) || self.is_zero();
        let is_number = || self.exact().is_some() || self.is_small() || self.is_hash();
        Some(match hint {
            Hint::Hash if self.is_small() => [
                "a hash",
                "a small number, which skews every result",
                "pass `hash(…)` of it, or `already_hashed(…)` if it is one",
            ],
            Hint::Unit if is_integer() && !self.is_within(0.0, 1.0) => {
                ["a float from 0 to 1", "an integer, which is not scaled", SCALE_IT]
            }
            Hint::Share if self.is_hash() || self.kind() == Kind::HashAsFloat => {
                ["a share such as 0.25", "a hash, which is not scaled", SCALE_IT]
            }
            Hint::Chance if is_number() && !is_bits() => {
                ["the result of `chance` or `blend`", "a number", "use arithmetic: `a * (1.0 - mix) + b * mix`"]
            }
            Hint::Divisor if self.is_zero() => {
                ["a divisor other than 0", "0", "correct it, or guard the division with `if`"]
            }
            Hint::Shift if self.exact().is_some_and(|count| count > 63) => {
                ["a shift by 0 to 63", "a greater one", "a word has 64 bits, so write a smaller count"]
            }
            _ => return None,
        })
    }
}

impl Node {
    /// Whether the wires carry what the node needs. They are as they were before any implicit conversion.
    pub(crate) fn accepts(&self, wires: &[Carries], constants: &[Value]) -> Accepted {
        let facts = Facts { wires, constants, result: 0 };
        let Some(parameters) = self.signature.wire_parameters(wires.len()) else { return Ok(()) };
        for (index, (parameter, wire)) in parameters.zip(wires).enumerate() {
            if !matches!(parameter.hint, Some(Hint::Chance | Hint::Bits)) {
                wire.as_number().map_err(|refusal| (Some(index), refusal))?;
            }
            let Some([wanted, found, fix]) = parameter.hint.and_then(|hint| wire.misfit(hint)) else { continue };
            if self.excuse.is_none_or(|excuse| !excuse(facts)) {
                // The name of an operator's node would mean nothing to one who wrote `/` or `<<`.
                let is_operand = matches!(parameter.hint, Some(Hint::Divisor | Hint::Shift));
                let place =
                    if is_operand { String::new() } else { format!(" for `{}` of `{}`", parameter.name, self.name()) };
                let cause = format!("expected {wanted}{place}, found {found}");
                return Err((Some(index), Refusal::new(cause).fix(fix)));
            }
        }
        self.acceptance.map_or(Ok(()), |acceptance| acceptance(facts))
    }

    /// What one result of a call, of type `port`, carries. The wires are of the types that the node takes.
    #[inline]
    pub(crate) fn carries(&self, facts: Facts, port: PortType) -> Carries {
        let declared = self.rule.as_ref().map(|rule| rule.call(facts));
        declared.filter(|declared| declared.port() == port).unwrap_or_else(|| Carries::unknown(port))
    }
}
