//! What a draw's arguments may be. One declaration refuses a program where the build can tell, and fails a row elsewhere.

use std::fmt;

use crate::codegen::micro::Int;
use crate::nodes::{Accepted, Body, Call, Carries, Expansion, Facts, Refusal};
use crate::value::PortType;

/// The range of the number on one wire, with both ends.
#[derive(Clone, Copy)]
pub(super) struct Allowed {
    pub wire: usize,
    pub ends: (f64, f64),
    pub expected: &'static str,
    pub fix: &'static str,
}

impl fmt::Display for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "expected {} ({})", self.expected, self.fix)
    }
}

impl Allowed {
    pub const fn probability(wire: usize) -> Self {
        Self { wire, ends: (0.0, 1.0), expected: "a probability from 0 to 1", fix: "write 0.25 for 25%" }
    }

    #[inline]
    pub fn check(&'static self, x: f64) -> Result<f64, &'static Self> {
        if (self.ends.0..=self.ends.1).contains(&x) { Ok(x) } else { Err(self) }
    }

    pub fn is_proved(&self, call: &Call) -> bool {
        call.carries[self.wire].is_within(self.ends.0, self.ends.1)
    }

    pub fn is_broken<'b>(&self, e: &Expansion<'b>) -> Int<'b> {
        (e.float(self.wire).ge(self.ends.0) & e.float(self.wire).le(self.ends.1)).eq(0)
    }

    /// The least and the greatest value of the wire in a row that does not fail.
    pub fn bounds(&self, facts: Facts) -> (f64, f64) {
        let (least, greatest) = self.ends;
        let (low, high) = facts.wires[self.wire].floats().unwrap_or(self.ends);
        (low.clamp(least, greatest), high.clamp(least, greatest))
    }
}

fn shown(x: f64) -> String {
    format!("{x:?}").trim_end_matches(".0").into()
}

/// Refuses a call in which some wire has no value that is allowed.
pub(super) fn accept(arguments: &[Allowed], facts: Facts) -> Accepted {
    for allowed in arguments {
        let Some((low, high)) = facts.wires[allowed.wire].converted(PortType::F64).floats() else { continue };
        let found = match allowed.ends {
            (least, greatest) if high >= least && low <= greatest => continue,
            _ if low == high => shown(low),
            _ => format!("one from {} to {}", shown(low), shown(high)),
        };
        let cause = format!("expected {}, found {found}", allowed.expected);
        return Err((Some(allowed.wire), Refusal::new(cause).fix(allowed.fix)));
    }
    Ok(())
}

impl Body {
    /// Adds an expansion, with the tests that the body makes of its arguments.
    pub(super) fn expand_allowing(
        self,
        call: &Call,
        arguments: &'static [Allowed],
        expand: impl Fn(&Expansion) + Send + Sync + 'static,
    ) -> Self {
        let body = self.expand(move |e| {
            for allowed in arguments {
                e.fail_if(allowed.is_broken(e));
            }
            expand(e);
        });
        body.unfailing_if(arguments.iter().all(|allowed| allowed.is_proved(call)))
    }
}

/// What is wrong with a pair of bounds.
pub(super) struct BadBounds {
    expected: &'static str,
    fix: &'static str,
}

pub(super) const REVERSED: &BadBounds =
    &BadBounds { expected: "`min` to be at most `max`", fix: "the bounds are reversed; swap them" };

pub(super) const USED_UP: &BadBounds =
    &BadBounds { expected: "a number for each row, and they are used up", fix: "widen the range, or make fewer rows" };

pub(super) const TOO_FAR: &BadBounds =
    &BadBounds { expected: "`min` and `max` to be a finite distance apart", fix: "draw from a smaller range" };

impl fmt::Display for BadBounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "expected {} ({})", self.expected, self.fix)
    }
}

/// Refuses bounds, on this wire and the next, that are the wrong way round or too far apart in every row.
pub(super) fn in_order(facts: Facts, wire: usize) -> Accepted {
    let (min, max) = (facts.wires[wire], facts.wires[wire + 1]);
    let floats = |bound: Carries| bound.converted(PortType::F64).floats();
    let (bad, min, max) = match (min.integers().zip(max.integers()), floats(min).zip(floats(max))) {
        (Some(((min, _), (_, max))), _) if min > max => (REVERSED, min.to_string(), max.to_string()),
        (None, Some(((min, _), (_, max)))) if min > max => (REVERSED, shown(min), shown(max)),
        (None, Some(((_, min), (max, _)))) if max - min == f64::INFINITY => (TOO_FAR, shown(min), shown(max)),
        _ => return Ok(()),
    };
    Err((Some(wire), Refusal::new(format!("expected {}, found {min} and {max}", bad.expected)).fix(bad.fix)))
}
