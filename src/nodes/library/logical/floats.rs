//! Between decimals and floats. A float means the shortest decimal that gives it, as it does to `round`.

use std::fmt::Write;

use super::exact::{Exact, Inexact, ROOMY, carries_of, logical_type, power, scale_of, standings};
use crate::codegen::micro::Float;
use crate::nodes::library::primitives::DIVISION_BY_ZERO;
use crate::nodes::library::signed::{IntWire, with_sign};
use crate::nodes::{Body, Call, Carries, Expansion, Facts, Node, Word};
use crate::value::{LogicalText, LogicalType, Numeral, PortType};

/// Every integer up to here is a float, so one division of it is rounded once.
const EXACT_AS_FLOAT: u64 = 1 << 53;

fn to_float(units: i64, scale: u8) -> f64 {
    if units.unsigned_abs() <= EXACT_AS_FLOAT {
        return units as f64 / power(scale) as f64;
    }
    let mut text = LogicalText::default();
    _ = write!(text, "{units}e-{scale}");
    text.as_str().parse().unwrap_or(0.0)
}

/// The units come as the bits of the first float.
extern "C" fn to_float_of_bits(units: f64, scale: f64) -> f64 {
    to_float(units.to_bits() as i64, scale as u8)
}

fn float_body(call: &Call) -> Result<Body, String> {
    let (wire, scale) = (IntWire::of(call.facts(), 0), logical_type(call.facts())?.scale());
    Ok(Body::new(move |units: i64| to_float(units, scale)).expand(move |e| {
        let near = wire.to_float(e) / power(scale) as f64;
        if scale == 0 || wire.greatest_magnitude() <= EXACT_AS_FLOAT.into() {
            return e.give(near);
        }
        let exactly = || e.int(0).bits_as_float().call(to_float_of_bits, f64::from(scale));
        e.give(near.unless_rarely(wire.magnitude(e).gt(EXACT_AS_FLOAT), (-1e18, 1e18), exactly));
    }))
}

/// What is added to `floor(size * 10^scale)` to give the units of a float that has no digits to spare.
extern "C" fn correction(size: f64, scale: f64) -> f64 {
    let mut text = LogicalText::default();
    _ = write!(text, "{size:e}");
    let units = Numeral::read(text.as_str()).ok().and_then(|number| number.units_at(scale as u8));
    let estimate = (size * power(scale as u8) as f64).floor();
    if estimate <= ROOMY as f64 { (units.unwrap_or(0) - estimate as i64) as f64 } else { 0.0 }
}

/// Below this many units, a half between two of them has at most 15 digits, and so is the decimal of its own float.
const MOST_STEPS: f64 = 1e14;

/// The estimate is off by under 2^-52 of `ROOMY`, and the shortest decimal by as much again.
const MOST_CORRECTION: f64 = 4096.0;

/// A float times a constant, rounded to the units of a type. For an interval, the product is seconds.
#[derive(Clone, Copy)]
pub(super) struct Rounding {
    factor: f64,
    scale: u8,
    /// The greatest magnitude of the units, if the float is known to be finite.
    reach: Option<f64>,
    may_be_negative: bool,
    pub result: Exact,
}

impl Rounding {
    pub fn new(facts: Facts, factor: f64, to: LogicalType) -> Self {
        let scale = if to == LogicalType::Interval { 6 } else { to.scale() };
        let ends = facts.wires[0].finite().map(|ends| [ends.0, ends.1].map(|x| x * factor * power(scale) as f64));
        let [low, high] = ends.unwrap_or([f64::MIN, f64::MAX]);
        let slack = |end: f64| 1.0 + end.abs() * 1e-15;
        let least = if low >= 0.0 { 0 } else { (low - slack(low)) as i128 };
        let result = Exact::new(Some(to), (least, (high.max(0.0) + slack(high.max(0.0))) as i128));
        let reach = ends.map(|[low, high]| low.abs().max(high.abs()));
        Self { factor, scale, reach, may_be_negative: low < 0.0, result }
    }

    #[inline]
    fn units(self, x: f64) -> Option<i64> {
        let (size, unit) = (x.abs() * self.factor, power(self.scale) as f64);
        let steps = Some(size * unit).filter(|&steps| steps <= ROOMY as f64)?;
        // The product may fall on either side of a half, so the half itself decides.
        let near = steps.floor();
        let up = if steps < MOST_STEPS {
            ((near + 0.5) / unit <= size).into()
        } else {
            correction(size, self.scale.into()) as i64
        };
        Some(if x < 0.0 { -(near as i64 + up) } else { near as i64 + up })
    }

    fn inline(self, e: &Expansion) {
        let (x, unit) = (e.float(0), power(self.scale) as f64);
        let size = if self.factor == 1.0 { x.abs() } else { x.abs() * self.factor };
        let steps = size * unit;
        let near = steps.floor();
        let mut up = ((near + 0.5) / unit).le(size).select_float(1.0, 0.0);
        let (least, most) = self.result.ends();
        // In a narrower type so many steps fail, however they are rounded.
        if most.max(-least) as f64 >= MOST_STEPS {
            let exactly = || size.call(correction, f64::from(self.scale));
            up = up.unless_rarely(steps.ge(MOST_STEPS), (-MOST_CORRECTION, MOST_CORRECTION), exactly);
        }
        if !self.reach.is_some_and(|reach| reach < ROOMY as f64 / 2.0) {
            e.fail_if(steps.le(ROOMY as f64).eq(0));
        }
        let units = near.to_signed() + up.to_signed();
        self.result.give(e, if self.may_be_negative { with_sign(units, x.bits().signed_shr(63)) } else { units });
    }

    pub fn body(self) -> Body {
        let body = Body::new(move |x: f64| match x.is_nan() {
            true => Err(Inexact::Because("it is not a number")),
            false => self.result.checked(self.units(x)),
        });
        body.expand(move |e| self.inline(e)).unfailing_if(self.reach.is_some() && self.result.always_fits())
    }
}

fn rounding_of(facts: Facts) -> Result<Rounding, String> {
    match logical_type(facts)? {
        to @ (LogicalType::Decimal { .. } | LogicalType::Interval) => Ok(Rounding::new(facts, 1.0, to)),
        other => Err(format!("expected a decimal or `interval`, found `{other}`")),
    }
}

/// Both come to one scale first, so that 0.3 / 0.1 is 30 / 10.
fn quotient(call: &Call) -> Result<Body, String> {
    let [first, second] = standings(call.facts())?;
    let scale = scale_of(first).max(scale_of(second));
    let [a, b] = [(0, first), (1, second)]
        .map(|(index, standing)| (IntWire::of(call.facts(), index), power(scale - scale_of(standing)) as f64));
    let body = Body::new(move |dividend: Word, divisor: Word| match divisor.0 {
        0 => Err(DIVISION_BY_ZERO),
        _ => Ok(a.0.read(dividend) as f64 * a.1 / (b.0.read(divisor) as f64 * b.1)),
    });
    fn scaled<'b>(e: &Expansion<'b>, (wire, factor): (IntWire, f64)) -> Float<'b> {
        if factor == 1.0 { wire.to_float(e) } else { wire.to_float(e) * factor }
    }
    let body = body.expand(move |e| {
        e.fail_if(e.int(1).eq(0));
        e.give(scaled(e, a) / scaled(e, b));
    });
    Ok(body.unfailing_if(call.carries[1].is_never_zero()).showing([first, second]))
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new("__logical_float(input: i64, #type: str) -> f64", "The float nearest to a decimal.", float_body)
            .weighing(24)
            .working(600)
            .giving(|facts| match (logical_type(facts), IntWire::of(facts, 0).ends()) {
                (Ok(from), (low, high)) => Carries::spanning([low, high].map(|end| to_float(end as i64, from.scale()))),
                _ => Carries::unknown(PortType::F64),
            }),
        Node::new(
            "__logical_round(input: f64, #type: str) -> i64",
            "The nearest decimal of that type, or interval of so many seconds. Fails if there is none.",
            |call| Ok(rounding_of(call.facts())?.body()),
        )
        .weighing(48)
        .working(800)
        .giving(|facts| carries_of(rounding_of(facts).map(|rounding| rounding.result))),
        Node::new(
            "__logical_div(a: int, b: int, #of_a: str, #of_b: str) -> f64",
            "`a / b`, for wires of the types that are named. Fails if `b` is 0.",
            quotient,
        ),
    ]);
}
