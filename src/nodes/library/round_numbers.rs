//! Rounding to powers, to one significant digit and to Fibonacci numbers.

use std::sync::LazyLock;

use super::primitives::{count_below, count_below_inline};
use crate::micro::{Float, Int, Table};
use crate::nodes::{Body, Node};

/// The powers of a base, from below the least float to above the greatest.
struct Powers {
    base: f64,
    logarithm: extern "C" fn(f64, f64) -> f64,
    /// The index of the power 0.
    origin: u64,
    table: Table<f64>,
}

extern "C" fn log10(x: f64, _: f64) -> f64 {
    x.log10()
}

extern "C" fn log2(x: f64, _: f64) -> f64 {
    x.log2()
}

static TENS: LazyLock<Powers> = LazyLock::new(|| Powers::new(10.0, log10, 325));
static TWOS: LazyLock<Powers> = LazyLock::new(|| Powers::new(2.0, log2, 1075));

/// 0, and then the Fibonacci floats from 1 to infinity.
static FIBONACCI: LazyLock<Table<f64>> = LazyLock::new(|| {
    let pairs = std::iter::successors(Some((1.0f64, 2.0)), |&(a, b)| a.is_finite().then_some((b, a + b)));
    std::iter::once(0.0).chain(pairs.map(|(a, _)| a)).collect()
});

impl Powers {
    fn new(base: f64, logarithm: extern "C" fn(f64, f64) -> f64, origin: u64) -> Self {
        // Polydat's powers come from repeated squaring, and so are not always the nearest floats.
        let power = |index: u64| {
            let squares = std::iter::successors(Some(base), |square| Some(square * square));
            let chosen = squares.take(11).enumerate().filter(|(bit, _)| index.abs_diff(origin) >> bit & 1 == 1);
            let product: f64 = chosen.map(|(_, square)| square).product();
            if index < origin { 1.0 / product } else { product }
        };
        Self { base, logarithm, origin, table: (0..=2 * origin).map(power).collect() }
    }

    /// The greatest power up to `x`, which is finite and above 0. The logarithm can be off by one either way.
    fn floor(&self, x: f64) -> f64 {
        let index = ((self.logarithm)(x, x).floor() + self.origin as f64) as usize;
        let guess = self.table[index];
        self.table[if guess > x { index - 1 } else { index + usize::from(guess * self.base <= x) }]
    }

    fn floor_inline<'b>(&self, x: Float<'b>) -> Float<'b> {
        let index = x.call(self.logarithm, x).floor().to_signed() + self.origin;
        let guess = self.table.at(index);
        self.table.at(guess.gt(x).select(index - 1, index + (guess * self.base).le(x)))
    }
}

#[derive(Clone, Copy)]
enum Family {
    Power(&'static LazyLock<Powers>),
    Decade,
    Fibonacci,
}

#[derive(Clone, Copy)]
enum Direction {
    Down,
    Up,
    Closest,
}

fn rounded(x: f64, family: Family, direction: Direction) -> f64 {
    if !(x > 0.0 && x.is_finite()) {
        return 0.0;
    }
    let (low, high) = match family {
        Family::Power(powers) => {
            let low = powers.floor(x);
            (low, if low == x { x } else { low * powers.base })
        }
        Family::Fibonacci => {
            let index = count_below(&FIBONACCI, x);
            (if FIBONACCI[index] == x { x } else { FIBONACCI[index - 1] }, FIBONACCI[index])
        }
        Family::Decade => {
            let step = TENS.floor(x);
            return match direction {
                Direction::Down => (x / step).floor() * step,
                Direction::Up => (x / step).ceil() * step,
                Direction::Closest => (x / step).round() * step,
            };
        }
    };
    match direction {
        Direction::Up => high,
        Direction::Closest if (high - x).abs() < (x - low).abs() => high,
        _ => low,
    }
}

/// For an `x` that is finite and above 0.
fn rounded_inline<'b>(x: Float<'b>, family: Family, direction: Direction, zero: Int<'b>) -> Float<'b> {
    let (low, high) = match family {
        Family::Power(powers) => {
            let low = powers.floor_inline(x);
            (low, low.eq(x).select_float(x, low * powers.base))
        }
        Family::Fibonacci => {
            let (below, high) = FIBONACCI.pair_at(count_below_inline(&FIBONACCI, x, zero) - 1);
            (high.eq(x).select_float(x, below), high)
        }
        Family::Decade => {
            let step = TENS.floor_inline(x);
            return match direction {
                Direction::Down => (x / step).floor() * step,
                Direction::Up => (x / step).ceil() * step,
                Direction::Closest => (x / step).round() * step,
            };
        }
    };
    match direction {
        Direction::Down => low,
        Direction::Up => high,
        Direction::Closest => (high - x).abs().lt((x - low).abs()).select_float(high, low),
    }
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    for (suffix, what, family) in [
        ("base10", "power of ten", Family::Power(&TENS)),
        ("binomial", "power of two", Family::Power(&TWOS)),
        ("decade", "number of one significant digit", Family::Decade),
        ("fibonacci", "Fibonacci number", Family::Fibonacci),
    ] {
        for (prefix, side, direction) in [
            ("floor", "at or below", Direction::Down),
            ("ceiling", "at or above", Direction::Up),
            ("closest", "on either side of", Direction::Closest),
        ] {
            let body = Body::new(move |x: f64| rounded(x, family, direction)).expand(move |e| {
                let x = e.float(0);
                let result = rounded_inline(x, family, direction, e.word(0));
                e.give((x.gt(0.0) & x.lt(f64::INFINITY)).select_float(result, 0.0));
            });
            let doc = format!("The nearest {what} {side} `x`; 0.0 unless `x` is finite and above 0.");
            nodes.push(Node::with_body(&format!("{prefix}_{suffix}(x: f64) -> f64"), &doc, body));
        }
    }
}
