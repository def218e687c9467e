//! The hot path: outputs named once, and one direct call a row.

use std::fmt;

use super::instance::Belongings;
use crate::engine::{At, Holder, Session, Stopped};
use crate::nodes::RowFormat;
use crate::plan::EvalError;
use crate::runtime::Slot;
use crate::value::{LogicalType, PortType, ValueRef};

/// A kernel's named outputs, computed together.
///
/// A row equals `set_inputs` and then a pull of each output in order, up to the first failure, except that
/// a volatile value is drawn once for the whole row. On the native engine
/// it is one direct call of a function for exactly those outputs, with no allocation, lock or system call once warm.
/// The same handle fills columns and writes rows as text. Outputs are read by their place in the selection, and are all
/// `None` until a row succeeds: at first, after a row has failed, and after a batch.
///
/// ```
/// let mut kernel = dynadat::compile("input cycle: u64\nshard := hash(cycle) % 48\nkey := \"user:{cycle}\"")?;
/// let mut selection = kernel.select(&["shard", "key"])?;
/// selection.row(7)?;
/// assert_eq!((selection.u64(0), selection.str(1)), (Some(39), Some("user:7")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Selection<'k> {
    pub(super) session: Session<'k, Belongings>,
}

/// Keeps a branch out of the way, without having what it calls compiled for size.
#[cold]
#[inline(always)]
fn cold_path() {}

impl<'k> Selection<'k> {
    /// Selects the outputs at these places.
    pub(super) fn new(holder: Holder<'k, Belongings>, places: Vec<usize>) -> Self {
        Self { session: Session::new(holder, places) }
    }

    /// Emits the code of its rows, of its columns and of each format, and makes room for all that. Its first use of each is
    /// then warm, on any thread. Without this, each is compiled when it is first needed.
    pub fn prepare(&mut self) {
        self.session.prepare();
    }

    /// Computes the row where every coordinate is `cycle`.
    ///
    /// # Errors
    /// The first failure among the outputs' steps.
    #[inline(always)]
    pub fn row(&mut self, cycle: u64) -> Result<(), EvalError> {
        match self.session.direct_row(cycle) {
            Ok(()) => Ok(()),
            Err(stopped) => {
                cold_path();
                self.finish_row(stopped, cycle)
            }
        }
    }

    #[inline(never)]
    fn finish_row(&mut self, stopped: Stopped, cycle: u64) -> Result<(), EvalError> {
        if !stopped.has_not_run() {
            return self.compute_row(stopped, cycle);
        }
        self.poll_cells();
        match self.session.resumed_row(cycle) {
            Ok(()) => Ok(()),
            Err(stopped) => self.compute_row(stopped, cycle),
        }
    }

    #[inline(never)]
    fn compute_row(&mut self, stopped: Stopped, cycle: u64) -> Result<(), EvalError> {
        if !stopped.has_not_run() {
            return self.session.conclude(stopped);
        }
        self.session.row(At::Cycle(cycle))
    }

    /// Computes the row at these coordinates, which are written as [`Kernel::set_inputs`](crate::Kernel::set_inputs)
    /// writes them.
    ///
    /// # Errors
    /// As for [`Selection::row`].
    pub fn row_at(&mut self, coordinates: &[u64]) -> Result<(), EvalError> {
        self.poll_cells();
        self.session.row(At::Coordinates(coordinates))
    }

    #[inline(always)]
    pub(super) fn poll_cells(&mut self) {
        if self.session.hosted().state.has_news() {
            self.session.hosted_mut().state.poll_cells();
        }
    }

    /// The names of the outputs, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.session.outputs().names.iter().map(|name| &**name)
    }

    /// The types of the outputs, in order.
    pub fn types(&self) -> &[PortType] {
        &self.session.outputs().ports
    }

    /// What an `i64` output stands for, if it is a decimal, a date or a time.
    pub fn logical_type(&self, place: usize) -> Option<LogicalType> {
        self.session.outputs().logical_type(place)
    }

    /// An output of the last row, or `None` past the last.
    #[inline(always)]
    pub fn get(&self, place: usize) -> ValueRef<'_> {
        self.session.slot(place).get()
    }

    /// An output of the last row, if its type is `u64` and it is not `None`.
    #[inline(always)]
    pub fn u64(&self, place: usize) -> Option<u64> {
        Some(self.session.slot(place)).filter(|slot| slot.holds_a(PortType::U64)).map(Slot::word)
    }

    /// An output of the last row, if its type is `i64` and it is not `None`.
    #[inline(always)]
    pub fn i64(&self, place: usize) -> Option<i64> {
        Some(self.session.slot(place)).filter(|slot| slot.holds_a(PortType::I64)).map(|slot| slot.word() as i64)
    }

    /// An output of the last row, if it is not `None` and is a `bool`, or a `u64` such as a comparison's, which holds unless it is 0.
    #[inline(always)]
    pub fn bool(&self, place: usize) -> Option<bool> {
        let is_truth = |slot: &&Slot| slot.holds_a(PortType::Bool) || slot.holds_a(PortType::U64);
        Some(self.session.slot(place)).filter(is_truth).map(|slot| slot.word() != 0)
    }

    /// An output of the last row, if its type is `f64` and it is not `None`.
    #[inline(always)]
    pub fn f64(&self, place: usize) -> Option<f64> {
        Some(self.session.slot(place))
            .filter(|slot| slot.holds_a(PortType::F64))
            .map(|slot| f64::from_bits(slot.word()))
    }

    /// An output of the last row, if its type is `str` and it is not `None`.
    #[inline(always)]
    pub fn str(&self, place: usize) -> Option<&str> {
        self.session.slot(place).as_str()
    }

    /// Appends the header line, for a format that has one.
    pub fn write_header(&self, format: RowFormat, out: &mut String) {
        format.write_header(self.names(), &self.session.outputs().csv, out);
    }

    /// Appends the last row, if it succeeded.
    pub fn write_row(&self, format: RowFormat, out: &mut String) {
        self.session.write_row(format, out);
    }
}

impl fmt::Debug for Selection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Selection").field(&self.session.outputs().names).finish()
    }
}
