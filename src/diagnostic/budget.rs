//! Work and memory, and the purses that they are paid from before they are used.

use std::cell::Cell;
use std::fmt;
use std::ops::{Add, AddAssign, Mul};
use std::sync::atomic::{AtomicU64, Ordering};

use super::limits::how_to_raise;
use super::{Code, Diagnostic, Limits};

/// Units of work, and bytes of memory. They are floats so that no formula overflows.
///
/// A unit is about a nanosecond, in the worst case.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Cost {
    /// Units of work.
    pub work: f64,
    /// Bytes of memory.
    pub bytes: f64,
}

impl Cost {
    /// So much work, and so many bytes.
    pub const fn new(work: f64, bytes: f64) -> Self {
        Self { work, bytes }
    }

    pub(crate) const fn of_work(work: f64) -> Self {
        Self::new(work, 0.0)
    }

    pub(crate) fn min(self, other: Self) -> Self {
        Self::new(self.work.min(other.work), self.bytes.min(other.bytes))
    }

    pub(crate) fn max(self, other: Self) -> Self {
        Self::new(self.work.max(other.work), self.bytes.max(other.bytes))
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.work + other.work, self.bytes + other.bytes)
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<f64> for Cost {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        Self::new(self.work * times, self.bytes * times)
    }
}

/// A field of [`Limits`] that bounds a total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Budget {
    BuildWork,
    RowWork,
    ProgramBytes,
    KernelBytes,
}

impl Budget {
    /// The budgets of work and of memory that a build pays from.
    pub const OF_BUILD: [Self; 2] = [Self::BuildWork, Self::ProgramBytes];
    pub const OF_ROW: [Self; 2] = [Self::RowWork, Self::KernelBytes];

    pub fn name(self) -> &'static str {
        match self {
            Self::BuildWork => "build_work",
            Self::RowWork => "row_work",
            Self::ProgramBytes => "program_bytes",
            Self::KernelBytes => "kernel_bytes",
        }
    }

    pub fn of(self, limits: &Limits) -> u64 {
        match self {
            Self::BuildWork => limits.build_work,
            Self::RowWork => limits.row_work,
            Self::ProgramBytes => limits.program_bytes as u64,
            Self::KernelBytes => limits.kernel_bytes as u64,
        }
    }

    pub fn unit(self) -> &'static str {
        if matches!(self, Self::BuildWork | Self::RowWork) { "units of work" } else { "bytes" }
    }

    /// The refusal of a program whose `part` does not fit.
    pub fn refusal(self, part: impl fmt::Display, limits: &Limits) -> Diagnostic {
        let (name, limit, unit) = (self.name(), self.of(limits), self.unit());
        let message = format!("{part} is past the limit `{name}` of {limit} {unit}");
        Diagnostic::new(Code::Budget, message).with_hint(how_to_raise(name))
    }
}

/// Why a step, or the opening of a comprehension, fails.
impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name();
        write!(f, "this needs more than is left of the limit `{name}` (raise it in the options, or with `--limits`)")
    }
}

impl Limits {
    pub(crate) fn of_build(&self) -> Cost {
        Cost::new(self.build_work as f64, self.program_bytes as f64)
    }

    pub(crate) fn of_row(&self) -> Cost {
        Cost::new(self.row_work as f64, self.kernel_bytes as f64)
    }
}

/// Counts what one build, or one opening, has spent. Only one thread spends from it; a program that keeps it is shared.
#[derive(Debug)]
pub(crate) struct Purse {
    most: Cost,
    budgets: [Budget; 2],
    /// The bits of the work and of the bytes.
    spent: [AtomicU64; 2],
}

impl Purse {
    pub fn new(most: Cost, budgets: [Budget; 2]) -> Self {
        Self { most, budgets, spent: Default::default() }
    }

    #[inline]
    pub fn spent(&self) -> Cost {
        let [work, bytes] = self.spent.each_ref().map(|bits| f64::from_bits(bits.load(Ordering::Relaxed)));
        Cost::new(work, bytes)
    }

    /// Gives whether it has spent it.
    pub fn spend_if_left(&self, cost: Cost) -> bool {
        let Cost { work, bytes } = self.spent() + cost;
        work <= self.most.work && bytes <= self.most.bytes && self.spend(cost).is_ok()
    }

    /// Once it has failed it always does, so that a caller who passes over a failure cannot go on spending.
    #[inline(never)]
    pub fn spend(&self, cost: Cost) -> Result<(), Budget> {
        let spent = self.spent() + cost;
        self.spent[0].store(spent.work.to_bits(), Ordering::Relaxed);
        self.spent[1].store(spent.bytes.to_bits(), Ordering::Relaxed);
        self.check()
    }

    #[inline]
    pub fn check(&self) -> Result<(), Budget> {
        let spent = self.spent();
        if spent.bytes > self.most.bytes {
            return Err(self.budgets[1]);
        }
        if spent.work > self.most.work { Err(self.budgets[0]) } else { Ok(()) }
    }

    /// Gives back memory that has been freed.
    pub fn release(&self, bytes: f64) {
        if self.check().is_ok() {
            _ = self.spend(Cost::new(0.0, -bytes));
        }
    }
}

thread_local! {
    static TALLY: Cell<[u64; 2]> = const { Cell::new([0; 2]) };
}

/// Notes what a metered step has really cost, for [`tallied`].
#[inline]
pub(crate) fn tally(cost: Cost) {
    let [work, bytes] = TALLY.get();
    TALLY.set([work.wrapping_add(cost.work as u64), bytes.wrapping_add(cost.bytes as u64)]);
}

/// Gives what the metered steps that `run` runs have cost. It is for folding and for formulas, which run the same steps
/// on every engine; rows do not.
pub(crate) fn tallied<R>(run: impl FnOnce() -> R) -> (R, Cost) {
    let before = TALLY.get();
    let result = run();
    let after = TALLY.get();
    (result, Cost::new(after[0].wrapping_sub(before[0]) as f64, after[1].wrapping_sub(before[1]) as f64))
}

/// Runs steps whose cost has been counted in another way.
pub(crate) fn untallied<R>(run: impl FnOnce() -> R) -> R {
    let before = TALLY.get();
    let result = run();
    TALLY.set(before);
    result
}
