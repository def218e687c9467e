//! The distributions of the hand-written side: a table of quantiles, and the law itself past the table's ends.

use std::cell::Cell;

#[derive(Clone, Copy)]
pub enum Law {
    Normal { mean: f64, deviation: f64 },
    Exponential { rate: f64 },
}

pub struct Quantiles {
    law: Law,
    /// Taken from the peer, so that only the lookup is written here.
    points: Box<[f64; 1001]>,
    /// Set by a read in a tail, which Polydat cuts off.
    pub reached_tail: Cell<bool>,
}

impl Quantiles {
    pub fn new(law: Law, points_of: impl Fn(&str) -> [f64; 1001]) -> Self {
        let call = match law {
            Law::Normal { mean, deviation } => format!("dist_normal(p, {mean:?}, {deviation:?})"),
            Law::Exponential { rate } => format!("dist_exponential(p, {rate:?})"),
        };
        Self { law, points: Box::new(points_of(&call)), reached_tail: Cell::new(false) }
    }

    /// `FIRST` is the first step that is in no tail.
    #[inline(always)]
    pub fn read<const FIRST: u32>(&self, p: f64) -> f64 {
        let place = p * 1000.0;
        let step = place as u32;
        if !(FIRST..999).contains(&step) {
            return self.tail(p);
        }
        let share = place - f64::from(step);
        self.points[step as usize] * (1.0 - share) + self.points[step as usize + 1] * share
    }

    #[cold]
    fn tail(&self, p: f64) -> f64 {
        self.reached_tail.set(true);
        let above = (1.0 - p).max(f64::EPSILON / 4.0);
        match self.law {
            Law::Normal { mean, deviation } if p < 0.5 => (mean - deviation * deviations(p)).min(self.points[1]),
            Law::Normal { mean, deviation } => (mean + deviation * deviations(above)).max(self.points[999]),
            Law::Exponential { rate } => (-above.ln() / rate).max(self.points[999]),
        }
    }
}

/// How many deviations out a normal tail of this share starts, by Wichura's algorithm AS 241.
fn deviations(share: f64) -> f64 {
    let root = (-share.max(f64::MIN_POSITIVE).ln()).sqrt();
    let (x, [numerator, denominator]) = if root <= 5.0 { (root - 1.6, NEAR) } else { (root - 5.0, FAR) };
    let polynomial = |coefficients: [f64; 8]| coefficients.iter().fold(0.0, |sum, coefficient| sum * x + coefficient);
    polynomial(numerator) / polynomial(denominator)
}

const NEAR: [[f64; 8]; 2] = [
    [
        0.0007745450142783414,
        0.022723844989269184,
        0.2417807251774506,
        1.2704582524523684,
        3.6478483247632045,
        5.769497221460691,
        4.630337846156546,
        1.4234371107496835,
    ],
    [
        1.0507500716444169e-9,
        0.0005475938084995345,
        0.015198666563616457,
        0.14810397642748008,
        0.6897673349851,
        1.6763848301838038,
        2.053191626637759,
        1.0,
    ],
];
const FAR: [[f64; 8]; 2] = [
    [
        2.0103343992922881e-7,
        2.7115555687434876e-5,
        0.0012426609473880784,
        0.026532189526576124,
        0.29656057182850487,
        1.7848265399172913,
        5.463784911164114,
        6.657904643501103,
    ],
    [
        2.0442631033899397e-15,
        1.421511758316446e-7,
        1.8463183175100548e-5,
        0.0007868691311456133,
        0.014875361290850615,
        0.1369298809227358,
        0.599832206555888,
        1.0,
    ],
];
