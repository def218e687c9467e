//! The ways in which we mean to differ from Polydat, as `docs/coming-from-polydat.md` lists them, and how each is known.

use std::fmt;

use crate::steps::Answer;

pub const UNFIT_INPUT: &str = "a number that does not fit its input is refused";

/// A binding that differs, though all that it reads agrees.
pub struct Evidence<'a> {
    /// Its right side.
    pub text: &'a str,
    /// The bodies of the modules that it calls.
    pub modules: &'a str,
    /// The value of each name that it reads, in order.
    pub operands: &'a [Answer<String>],
    pub theirs: &'a Answer<String>,
    pub ours: &'a Answer<String>,
}

impl fmt::Display for Evidence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |cell: &Answer<String>| match cell {
            Ok(value) => value.chars().take(200).collect(),
            Err(why) => format!("error ({why})"),
        };
        let operands = Vec::from_iter(self.operands.iter().map(show)).join(" ; ");
        write!(f, " := {}\n  of       {operands}", self.text)?;
        write!(f, "\n  expected {}\n  found    {}", show(self.theirs), show(self.ours))
    }
}

pub fn of_failure(why: &str) -> Option<&'static str> {
    why.contains("division by zero").then_some("division by zero fails the row")
}

pub fn of_refusal(why: &str) -> Option<&'static str> {
    of_failure(why)
}

impl Evidence<'_> {
    pub fn kind(&self) -> Option<&'static str> {
        match (self.theirs, self.ours) {
            (Ok(_), Err(why)) => of_failure(why),
            (Ok(a), Ok(b)) if differ_in_bits_of_nans(a, b) => Some("nan"),
            _ => None,
        }
    }
}

/// Our NaN and the bits of infinity, for each width in bytes.
const NANS: [(usize, u64, u64); 3] =
    [(2, 0x7e00, 0x7c00), (4, 0x7fc0_0000, 0x7f80_0000), (8, 0x7ff8 << 48, 0x7ff << 52)];

fn differ_in_bits_of_nans(expected: &str, found: &str) -> bool {
    let bytes = |cell: &str| match cell.split_once(" x") {
        Some(("reg" | "bytes", hex)) => data_encoding::HEXLOWER.decode(hex.as_bytes()).ok(),
        _ => cell.parse::<u32>().ok().map(|bits| bits.to_le_bytes().into()),
    };
    let word = |lane: &[u8]| lane.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    let alike = |(theirs, ours): (Vec<u8>, Vec<u8>)| {
        let at_width = |&(width, nan, infinity): &(usize, u64, u64)| {
            let is_nan = |bits: u64| bits & !(1 << (8 * width - 1)) > infinity;
            theirs.chunks(width).zip(ours.chunks(width)).all(|(a, b)| a == b || is_nan(word(a)) && word(b) == nan)
        };
        theirs.len() == ours.len() && NANS.iter().any(at_width)
    };
    expected.split(" ; ").zip(found.split(" ; ")).all(|(a, b)| a == b || bytes(a).zip(bytes(b)).is_some_and(alike))
}
