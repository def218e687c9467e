//! Perlin and simplex noise.
//!
//! Each formula is written once, over [`Real`], so that the body and the expansion round alike.

use std::ops;

use crate::codegen::micro::{Float, Int, LookupTable};
use crate::diagnostic::Cost;
use crate::nodes::library::primitives::xx_chain;
use crate::nodes::{Body, Call, Carries, Facts, Node, Refusal};
use crate::value::PortType;

/// Floats from here on are multiples of 256, so the table reads each as it does cell 0.
const FARTHEST_CELL: f64 = (1u64 << 62) as f64;

/// The micro-ops of an octave in one dimension, and in two.
const OCTAVE: [f32; 2] = [70.0, 170.0];

/// `f64`, or a `Float` under construction.
trait Real:
    Copy
    + ops::Add<Output = Self>
    + ops::Sub<Output = Self>
    + ops::Mul<Output = Self>
    + ops::Add<f64, Output = Self>
    + ops::Sub<f64, Output = Self>
    + ops::Mul<f64, Output = Self>
    + ops::Div<f64, Output = Self>
{
    /// A signed number that is far from overflowing.
    type Cell: Copy + ops::Add<Output = Self::Cell>;

    fn with(self, constant: f64) -> Self;
    fn rounded_down(self) -> Self;
    /// The cell of a whole float. Only its low byte shows, so the noise repeats every 256 cells.
    fn cell(self) -> Self::Cell;
    /// 1.0 for 1, and 0.0 for 0.
    fn from_bit(bit: Self::Cell) -> Self;
    fn next(cell: Self::Cell) -> Self::Cell;
    fn permuted(permutation: &LookupTable<u64>, cell: Self::Cell) -> Self::Cell;
    /// This, negated if that bit of `hash` is set.
    fn signed_by(self, hash: Self::Cell, bit: u64) -> Self;
    /// 1 if this is above `other`, else 0.
    fn above(self, other: Self) -> Self::Cell;
    /// `value` if this is above 0, else 0.
    fn if_positive(self, value: Self) -> Self;
    /// 1 for 0, and 0 for 1.
    fn opposite(bit: Self::Cell) -> Self::Cell;
}

impl Real for f64 {
    type Cell = i64;

    fn with(self, constant: f64) -> f64 {
        constant
    }

    fn rounded_down(self) -> f64 {
        self.floor()
    }

    fn cell(self) -> i64 {
        if self.abs() < FARTHEST_CELL { self as i64 } else { 0 }
    }

    fn from_bit(bit: i64) -> f64 {
        bit as f64
    }

    fn next(cell: i64) -> i64 {
        cell + 1
    }

    fn permuted(permutation: &LookupTable<u64>, cell: i64) -> i64 {
        permutation[usize::from(cell as u8)] as i64
    }

    fn signed_by(self, hash: i64, bit: u64) -> f64 {
        f64::from_bits(self.to_bits() ^ (hash as u64 >> bit) << 63)
    }

    fn above(self, other: f64) -> i64 {
        (self > other).into()
    }

    fn if_positive(self, value: f64) -> f64 {
        if self > 0.0 { value } else { 0.0 }
    }

    fn opposite(bit: i64) -> i64 {
        bit ^ 1
    }
}

impl<'b> Real for Float<'b> {
    type Cell = Int<'b>;

    fn with(self, constant: f64) -> Self {
        self.constant(constant)
    }

    fn rounded_down(self) -> Self {
        self.floor()
    }

    fn cell(self) -> Int<'b> {
        self.abs().lt(FARTHEST_CELL).select(self.to_signed(), 0)
    }

    fn from_bit(bit: Int<'b>) -> Self {
        bit.to_float()
    }

    fn next(cell: Int<'b>) -> Int<'b> {
        cell + 1
    }

    fn permuted(permutation: &LookupTable<u64>, cell: Int<'b>) -> Int<'b> {
        permutation.at(cell & 0xff)
    }

    fn signed_by(self, hash: Int<'b>, bit: u64) -> Self {
        (self.bits() ^ (hash >> bit) << 63).bits_as_float()
    }

    fn above(self, other: Self) -> Int<'b> {
        self.gt(other)
    }

    fn if_positive(self, value: Self) -> Self {
        self.gt(0.0).select_float(value, 0.0)
    }

    fn opposite(bit: Int<'b>) -> Int<'b> {
        bit ^ 1
    }
}

/// Perlin's noise is 0 at the corners of its cells.
fn off_the_grid(call: &Call) -> Result<(), Refusal> {
    match call.f64(1).fract() {
        0.0 => Err(Refusal::new("at a whole `frequency` this noise is always 0").fix("use a frequency such as 0.01")),
        _ => Ok(()),
    }
}

/// Loose bounds, where no coordinate overflows on the way.
fn noise_carries(facts: Facts) -> Carries {
    if facts.f64(1).abs() < 1e100 { Carries::spanning([-4.0, 4.0]) } else { Carries::unknown(PortType::F64) }
}

fn fade<R: Real>(t: R) -> R {
    t * t * t * (t * (t * 6.0 - 15.0) + 10.0)
}

fn between<R: Real>(t: R, a: R, b: R) -> R {
    a + t * (b - a)
}

fn gradient<R: Real>(hash: R::Cell, x: R, y: R) -> R {
    x.signed_by(hash, 0) + y.signed_by(hash, 1)
}

/// The cell that holds `x`, and how far into it `x` lies.
fn locate<R: Real>(x: R) -> (R::Cell, R) {
    let edge = x.rounded_down();
    (edge.cell(), x - edge)
}

#[derive(Clone)]
struct Noise {
    permutation: LookupTable<u64>,
    frequency: f64,
    octaves: u64,
}

impl Noise {
    fn new(call: &Call) -> Self {
        let octaves = if call.constants().len() > 2 { call.u64(2) } else { 1 };
        let mut permutation: Vec<u64> = (0..256).collect();
        for (index, hash) in (1..256).rev().zip(xx_chain(call.u64(0))) {
            permutation.swap(index, (hash % (index as u64 + 1)) as usize);
        }
        Self { permutation: permutation.into(), frequency: call.f64(1), octaves }
    }

    fn hash<R: Real>(&self, cell: R::Cell) -> R::Cell {
        R::permuted(&self.permutation, cell)
    }

    fn perlin_1d<R: Real>(&self, x: R, frequency: f64) -> R {
        let (i, u) = locate(x * frequency);
        between(fade(u), u.signed_by(self.hash::<R>(i), 0), (u - 1.0).signed_by(self.hash::<R>(R::next(i)), 0))
    }

    fn perlin_2d<R: Real>(&self, x: R, y: R, frequency: f64) -> R {
        let ((i, u), (j, v)) = (locate(x * frequency), locate(y * frequency));
        let (left, right, across) = (self.hash::<R>(i), self.hash::<R>(R::next(i)), fade(u));
        let row = |j: R::Cell, v: R| {
            between(across, gradient(self.hash::<R>(left + j), u, v), gradient(self.hash::<R>(right + j), u - 1.0, v))
        };
        between(fade(v), row(j, v), row(R::next(j), v - 1.0))
    }

    fn simplex_2d<R: Real>(&self, x: R, y: R) -> R {
        const SKEW: f64 = 0.366_025_403_784_438_6;
        const UNSKEW: f64 = 0.211_324_865_405_187_13;
        let (x, y) = (x * self.frequency, y * self.frequency);
        let skew = (x + y) * SKEW;
        let (left, bottom) = ((x + skew).rounded_down(), (y + skew).rounded_down());
        let (i, j, unskew) = (left.cell(), bottom.cell(), (left + bottom) * UNSKEW);
        let (u, v) = (x - (left - unskew), y - (bottom - unskew));
        let corner = |x: R, y: R, i: R::Cell, j: R::Cell| {
            let reach = x.with(0.5) - x * x - y * y;
            let hash = self.hash::<R>(i + self.hash::<R>(j));
            reach.if_positive((reach * reach) * (reach * reach) * gradient(hash, x, y))
        };
        let (a, b) = (u.above(v), R::opposite(u.above(v)));
        let middle = corner(u - R::from_bit(a) + UNSKEW, v - R::from_bit(b) + UNSKEW, i + a, j + b);
        let far = corner(u - 1.0 + 2.0 * UNSKEW, v - 1.0 + 2.0 * UNSKEW, R::next(i), R::next(j));
        (corner(u, v, i, j) + middle + far) * 70.0
    }

    /// The weighted mean of `octave` at each frequency, each twice the last and of half its weight.
    fn fractal<R: Real>(&self, zero: R, octave: impl Fn(f64) -> R) -> R {
        let (mut sum, mut weights, mut weight, mut frequency) = (zero, 0.0, 1.0, self.frequency);
        for _ in 0..self.octaves {
            (sum, weights) = (sum + octave(frequency) * weight, weights + weight);
            (weight, frequency) = (weight / 2.0, frequency * 2.0);
        }
        sum / weights
    }
}

/// The set-up of a node whose wires are the coordinates of `$formula`.
macro_rules! noise {
    ($($check:ident,)? |$noise:ident, $x:ident $(, $y:ident)?| $formula:expr) => {
        |call| {
            $($check(call)?;)?
            call.spend(Cost::new(4000.0, 4200.0))?;
            let $noise = Noise::new(call);
            call.weigh(OCTAVE[call.wires().len() - 1] * $noise.octaves as f32);
            let inline = $noise.clone();
            let body = Body::new(move |$x: u64 $(, $y: u64)?| {
                let $x = $x as f64;
                $(let $y = $y as f64;)?
                $formula
            });
            Ok(body.expand(move |e| {
                let ($noise, $x) = (&inline, e.int(0).to_float());
                $(let $y = e.int(1).to_float();)?
                e.give($formula);
            }))
        }
    };
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::checked(
            "perlin_1d(input: u64 @counter, #seed: u64, #frequency: f64 in ..) -> f64",
            "Smooth noise from -1 to 1, which is 0 wherever `input * frequency` is whole.",
            noise!(off_the_grid, |noise, x| noise.perlin_1d(x, noise.frequency)),
        )
        .giving(noise_carries),
        Node::checked(
            "perlin_2d(x: u64 @counter, y: u64 @counter, #seed: u64, #frequency: f64 in ..) -> f64",
            "Smooth noise from -1 to 1 over a square grid.",
            noise!(off_the_grid, |noise, x, y| noise.perlin_2d(x, y, noise.frequency)),
        )
        .giving(noise_carries),
        Node::checked(
            "simplex_2d(x: u64 @counter, y: u64 @counter, #seed: u64, #frequency: f64 in ..) -> f64",
            "Smooth noise from about -1 to 1 over a triangular grid.",
            noise!(|noise, x, y| noise.simplex_2d(x, y)),
        ),
        Node::checked(
            "fractal_noise_1d(input: u64 @counter, #seed: u64, #frequency: f64 in .., #octaves: u64 in 1..=64 = 4) -> f64",
            "Octaves of `perlin_1d`, each of twice the frequency and half the weight.",
            noise!(off_the_grid, |noise, x| noise.fractal(x.with(0.0), |frequency| noise.perlin_1d(x, frequency))),
        )
        .giving(noise_carries),
        Node::checked(
            "fractal_noise_2d(x: u64 @counter, y: u64 @counter, #seed: u64, #frequency: f64 in .., #octaves: u64 in 1..=64 = 4) -> f64",
            "Octaves of `perlin_2d`, each of twice the frequency and half the weight.",
            noise!(off_the_grid, |noise, x, y| noise.fractal(x.with(0.0), |frequency| noise.perlin_2d(x, y, frequency))),
        )
        .giving(noise_carries),
    ]);
}
