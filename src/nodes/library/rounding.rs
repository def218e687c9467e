//! Rounding to a multiple of a step. The step, and the number, mean the decimals that they are written as.

use super::alias;
use super::selection::identity;
use super::signed::{IntWire, NO_I64};
use crate::codegen::micro::Float;
use crate::nodes::{Body, Call, Carries, Facts, Node, Word};
use crate::value::PortType;

#[derive(Clone, Copy)]
enum Direction {
    Down,
    Up,
    /// A half goes away from zero.
    Nearest,
    TowardsZero,
}

use Direction::*;

impl Direction {
    #[inline]
    fn whole(self, x: f64) -> f64 {
        match self {
            Down => x.floor(),
            Up => x.ceil(),
            Nearest => x.round(),
            TowardsZero => x.trunc(),
        }
    }

    fn whole_inline(self, x: Float) -> Float {
        match self {
            Down => x.floor(),
            Up => x.ceil(),
            Nearest => x.round(),
            TowardsZero => x.trunc(),
        }
    }
}

/// Every power of ten up to here is a float.
const MOST_DECIMALS: u32 = 22;

/// From this many steps on, a step is within the last places of the number, which is then left as it is.
const MOST_STEPS: f64 = (1u64 << 50) as f64;

/// A step of `units / scale`. Both are whole, so `count * units / scale` is the float nearest to that multiple.
/// A scale of 1 is a step that needs no such care, or that has no short decimal.
#[derive(Clone, Copy)]
struct Step {
    units: f64,
    scale: f64,
}

impl Step {
    /// `size` is finite and above 0.
    fn of(size: f64) -> Self {
        let plain = Self { units: size, scale: 1.0 };
        let is_power_of_two = size.to_bits() << 12 == 0;
        if size.fract() == 0.0 || is_power_of_two {
            return plain;
        }
        let mut scale = 1.0;
        for _ in 0..MOST_DECIMALS {
            scale *= 10.0;
            let units = (size * scale).round();
            if units >= 1e15 {
                break;
            }
            if units / scale == size {
                return Self { units, scale };
            }
        }
        plain
    }

    /// The step of the last of so many decimals. Past the range of floats it is the nearest that they have.
    fn of_digits(digits: f64) -> Self {
        let power = super::round_numbers::power_of_ten(digits.abs().min(308.0) as usize);
        if digits > 0.0 { Self { units: 1.0, scale: power } } else { Self { units: power, scale: 1.0 } }
    }

    #[inline]
    fn round(self, x: f64, direction: Direction) -> f64 {
        if self.scale == 1.0 {
            return direction.whole(x / self.units) * self.units;
        }
        let multiple = |count: f64| count * self.units / self.scale;
        let unless = |holds: bool, step: f64| if holds { step } else { 0.0 };
        // The estimate may fall on either side of a whole number, so the multiple itself decides.
        let signed = if matches!(direction, Down | Up) { x } else { x.abs() };
        let steps = signed * (self.scale / self.units);
        let near = if matches!(direction, Nearest) { steps.floor() } else { (steps + 0.5).floor() };
        let count = near
            + match direction {
                Down | TowardsZero => unless(multiple(near) > signed, -1.0),
                Up => unless(multiple(near) < signed, 1.0),
                Nearest => unless(multiple(near + 0.5) <= signed, 1.0),
            };
        if steps.abs() < MOST_STEPS { multiple(count).copysign(x) } else { x }
    }

    fn round_inline(self, x: Float, direction: Direction) -> Float {
        if self.scale == 1.0 {
            let whole = |x| direction.whole_inline(x);
            return if self.units == 1.0 { whole(x) } else { whole(x / self.units) * self.units };
        }
        let multiple = |count| if self.units == 1.0 { count / self.scale } else { count * self.units / self.scale };
        let is_positive = x.bounds().is_some_and(|(low, _)| low > 0.0);
        let signed = if matches!(direction, Down | Up) || is_positive { x } else { x.abs() };
        let steps = signed * (self.scale / self.units);
        let near = if matches!(direction, Nearest) { steps.floor() } else { (steps + 0.5).floor() };
        let count = near
            + match direction {
                Down | TowardsZero => multiple(near).gt(signed).select_float(-1.0, 0.0),
                Up => multiple(near).lt(signed).select_float(1.0, 0.0),
                Nearest => multiple(near + 0.5).le(signed).select_float(1.0, 0.0),
            };
        let result = multiple(count);
        let result = if is_positive { result } else { (result.abs().bits() | (x.bits() & (1 << 63))).bits_as_float() };
        steps.abs().lt(MOST_STEPS).select_float(result, x)
    }

    fn body(self, direction: Direction) -> Body {
        Body::new(move |x: f64| self.round(x, direction))
            .expand(move |e| e.give(self.round_inline(e.float(0), direction)))
    }

    /// A result is within a step of the number, but for an overflow on the way.
    fn carries(self, x: Carries) -> Carries {
        let Some((low, high)) = x.finite() else { return Carries::unknown(PortType::F64) };
        let reach = low.abs().max(high.abs());
        if (reach / self.units).is_infinite() {
            return Carries::number();
        }
        let slack = 2.0 * self.units / self.scale + reach * 1e-9;
        Carries::spanning([if low >= 0.0 { 0.0 } else { low - slack }, high + slack])
    }
}

/// The functions that native code calls where the step changes from row to row.
macro_rules! called {
    ($function:ident, $direction:ident) => {{
        extern "C" fn call(x: f64, step: f64) -> f64 {
            $function(x, step, $direction)
        }
        call
    }};
}

type Called = extern "C" fn(f64, f64) -> f64;

fn is_step(interval: f64) -> bool {
    interval > 0.0 && interval.is_finite()
}

fn to_interval(x: f64, interval: f64, direction: Direction) -> f64 {
    if is_step(interval) { Step::of(interval).round(x, direction) } else { x }
}

fn to_digits(x: f64, digits: f64, direction: Direction) -> f64 {
    Step::of_digits(digits).round(x, direction)
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        interval_node("round_floor", "down", Down, called!(to_interval, Down)),
        interval_node("round_ceiling", "up", Up, called!(to_interval, Up)),
        interval_node("round_nearest", "either way", Nearest, called!(to_interval, Nearest)),
        Node::new("quantize(input: f64, #step: f64 in .. = 1) -> f64", "The nearest multiple of `step`.", |call| {
            match call.f64(0).abs() {
                0.0 => Err("expected a `step` other than 0".into()),
                size => Ok(Step::of(size).body(Nearest)),
            }
        })
        .giving(|facts| Step::of(facts.f64(0).abs()).carries(facts.wires[0])),
        whole_node("floor", "The greatest whole number up to `x`.", Down),
        whole_node("ceil", "The least whole number from `x` up.", Up),
        with_digits(
            whole_node("round", "The nearest whole number; a half goes away from zero.", Nearest),
            Nearest,
            called!(to_digits, Nearest),
        ),
        with_digits(
            whole_node("trunc", "`x` without its fraction.", TowardsZero),
            TowardsZero,
            called!(to_digits, TowardsZero),
        ),
    ]);
    alias(nodes, "ceil", &["ceiling"]);
}

fn interval_node(name: &str, way: &str, direction: Direction, called: Called) -> Node {
    const NO_INTERVAL: &str = "the interval is negative or NaN";
    let fixed = |facts: Facts| facts.wires[1].exact_float().filter(|&size| is_step(size)).map(Step::of);
    let doc =
        format!("`x` rounded {way} to a multiple of `interval`; `x` if that is 0. Fails if it is negative or NaN.");
    let node = Node::new(&format!("{name}(x: f64, interval: f64) -> f64"), &doc, move |call| {
        if let Some(step) = fixed(call.facts()) {
            let body = Body::new(move |x: f64, _: f64| step.round(x, direction));
            return Ok(body.expand(move |e| e.give(step.round_inline(e.float(0), direction))));
        }
        let body = Body::new(move |x: f64, interval: f64| match interval >= 0.0 {
            true => Ok(to_interval(x, interval, direction)),
            false => Err(NO_INTERVAL),
        });
        let body = body.expand(move |e| {
            e.fail_if(e.float(1).ge(0.0).eq(0));
            e.give(e.float(0).call(called, e.float(1)));
        });
        Ok(body.unfailing_if(call.carries[1].is_within(0.0, f64::INFINITY)))
    });
    node.giving(move |facts| fixed(facts).map_or(Carries::unknown(PortType::F64), |step| step.carries(facts.wires[0])))
}

/// A function of a float, which leaves an integer as it is.
fn whole_node(name: &str, doc: &str, direction: Direction) -> Node {
    let of_integer = |port: PortType| {
        let node = Node::with_body(&format!("{name}(x: {port}) -> {port}"), "`x`.", identity(port));
        node.ours().giving(|facts| facts.wires[0])
    };
    Node::with_body(&format!("{name}(x: f64) -> f64"), doc, Step::of(1.0).body(direction))
        .ours()
        .giving(move |facts| facts.wires[0].through(|x| direction.whole(x)))
        .or(of_integer(PortType::U64))
        .or(of_integer(PortType::I64))
}

fn with_digits(node: Node, direction: Direction, called: Called) -> Node {
    let name = node.name().to_owned();
    let fixed = |facts: Facts| facts.wires[1].exact().map(|digits| Step::of_digits(digits as f64));
    let doc = "The same to `digits` decimals; below 0, to tens, hundreds and so on.";
    let of_float = Node::new(&format!("{name}(x: f64, digits: int) -> f64"), doc, move |call| {
        let (digits, step) = (IntWire::of(call.facts(), 1), fixed(call.facts()));
        let body = Body::new(move |x: f64, count: Word| {
            step.unwrap_or_else(|| Step::of_digits(digits.read(count) as f64)).round(x, direction)
        });
        Ok(body.expand(move |e| match step {
            Some(step) => e.give(step.round_inline(e.float(0), direction)),
            None if digits.ends().0 < 0 => e.give(e.float(0).call(called, e.int(1).signed_to_float())),
            None => e.give(e.float(0).call(called, e.int(1).to_float())),
        }))
    });
    let carries =
        move |facts: Facts| fixed(facts).map_or(Carries::unknown(PortType::F64), |step| step.carries(facts.wires[0]));
    let of_integer = |port: PortType| {
        let doc = "The same of an integer. Fails if the result is outside its type.";
        let signature = format!("{name}(x: {port}, digits: int) -> {port}");
        Node::new(&signature, doc, move |call| Ok(integer_to_digits(call, direction))).ours()
    };
    node.or(of_float.ours().giving(carries)).or(of_integer(PortType::U64)).or(of_integer(PortType::I64))
}

fn integer_to_digits(call: &Call, direction: Direction) -> Body {
    let (number, digits) = (IntWire::of(call.facts(), 0), IntWire::of(call.facts(), 1));
    let rounded = move |x: Word, count: Word| {
        let (x, step) = (number.read(x), 10i128.pow((-digits.read(count)).clamp(0, 30) as u32));
        let lead = if matches!(direction, Nearest) { x.signum() * (step / 2) } else { 0 };
        (x + lead) / step * step
    };
    let body = match call.wires()[0] {
        PortType::I64 => Body::new(move |x: Word, count: Word| i64::try_from(rounded(x, count)).map_err(|_| NO_I64)),
        _ => Body::new(move |x: Word, count: Word| {
            u64::try_from(rounded(x, count)).map_err(|_| super::integers::OVERFLOW)
        }),
    };
    body.unfailing_if(matches!(direction, TowardsZero) || number.greatest_magnitude() < 1 << 62)
}
