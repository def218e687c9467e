//! The hot path: outputs named once, and one direct call a row.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::machine::Machine;
use super::program::{Compiled, Wanted};
use super::{Kernel, RowFormat};
use crate::ir::Name;
use crate::runtime::{Frame, Header, Slot, Status};
use crate::nodes::{Arguments, Template};
use crate::plan::{Cone, EvalError};
use crate::value::{CsvDialect, PortType, ValueRef};

/// What every selection of the same outputs of one program shares.
pub(super) struct Selected {
    pub names: Vec<Name>,
    pub ports: Vec<PortType>,
    pub wanted: Vec<Wanted>,
    pub cone: Cone,
    /// The frame offset that each output is read at.
    pub offsets: Box<[u32]>,
    pub csv: CsvDialect,
    pub templates: [OnceLock<Template>; RowFormat::COUNT],
    #[cfg(feature = "jit")]
    pub code: super::fused::SharedCode,
}

impl Selected {
    pub fn new(compiled: &Compiled, indices: &[usize], names: Vec<Name>, csv: CsvDialect) -> Self {
        let wanted: Vec<_> = indices.iter().map(|&index| compiled.outputs[index]).collect();
        let (graph, slots) = (&compiled.runner.graph, || wanted.iter().map(|wanted| wanted.slot));
        Self {
            names,
            ports: slots().map(|slot| graph.port(slot)).collect(),
            cone: Cone::new(graph, slots().collect()),
            offsets: slots().map(Frame::offset).collect(),
            csv,
            templates: Default::default(),
            #[cfg(feature = "jit")]
            code: Default::default(),
            wanted,
        }
    }
}

pub(super) enum Holder<'k> {
    Borrowed(&'k mut Machine),
    Owned(Box<Machine>),
}

impl Holder<'_> {
    #[inline(always)]
    pub fn get(&mut self) -> &mut Machine {
        match self {
            Self::Borrowed(machine) => machine,
            Self::Owned(machine) => machine,
        }
    }
}

/// A kernel's named outputs, computed together.
///
/// A row equals `set_inputs` and then a pull of each output in order, up to the first failure, except that
/// a volatile value is drawn once for the whole row. On the native engine
/// it is one direct call of a function for exactly those outputs, with no allocation, lock or system call once warm.
/// The same handle fills columns and writes rows as text. Outputs are read by their place in the selection, and what
/// they hold is unspecified until a row has succeeded, and after a batch.
///
/// ```
/// let mut kernel = dynadat::compile("input cycle: u64\nshard := hash(cycle) % 48\nkey := \"user:{cycle}\"")?;
/// let mut selection = kernel.select(&["shard", "key"])?;
/// selection.row(7)?;
/// assert_eq!((selection.u64(0), selection.str(1)), (Some(39), Some("user:7")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Selection<'k> {
    /// The function for a row while nothing else need be done before it, and otherwise `not_ready`. Every step that a
    /// coordinate reaches is stale meanwhile, so a row has no bookkeeping.
    pub(super) direct: unsafe extern "C" fn(*mut Header, u64) -> Status,
    /// The kernel's frame.
    frame: *mut Header,
    /// The slots of the first outputs, or `NO_OUTPUT`, so that reading one takes no bounds check.
    first_slots: [*const Slot; 16],
    #[cfg(feature = "jit")]
    pub(super) local: super::fused::LocalCode,
    pub(super) selected: Arc<Selected>,
    pub(super) machine: Holder<'k>,
}

static NO_OUTPUT: Slot = Slot::NO_WORD;

extern "C" fn not_ready(_: *mut Header, _: u64) -> Status {
    Status::NOT_RUN
}

// SAFETY: the pointers lead only into frames that the selection owns or borrows exclusively.
unsafe impl Send for Selection<'_> {}

/// Where one row is.
#[derive(Clone, Copy)]
pub(super) enum At<'a> {
    Cycle(u64),
    Coordinates(&'a [u64]),
    /// A place in a slice for each coordinate.
    Place(&'a [&'a [u64]], usize),
}

impl Machine {
    #[inline(always)]
    pub(super) fn go(&mut self, at: At) {
        match at {
            At::Cycle(cycle) => self.move_to(cycle),
            At::Coordinates(coordinates) => self.set_inputs(coordinates),
            At::Place(columns, row) => self.write_coordinates(columns.len(), |index| columns[index][row]),
        }
    }
}

impl<'k> Selection<'k> {
    pub(super) fn new(mut holder: Holder<'k>, names: &[&str]) -> Result<Self, EvalError> {
        let machine = holder.get();
        let selected = machine.program.selected(names)?;
        let frame = machine.frame.as_ptr();
        let slot = |&offset: &u32| frame.wrapping_byte_add(offset as usize).cast_const().cast();
        Ok(Self {
            direct: not_ready,
            frame,
            first_slots: std::array::from_fn(|place| selected.offsets.get(place).map_or(&raw const NO_OUTPUT, slot)),
            #[cfg(feature = "jit")]
            local: Default::default(),
            selected,
            machine: holder,
        })
    }

    /// Computes the row where every coordinate is `cycle`.
    ///
    /// # Errors
    /// The first failure among the outputs' steps.
    #[inline(always)]
    pub fn row(&mut self, cycle: u64) -> Result<(), EvalError> {
        // SAFETY: `direct` is emitted code only while the kernel's frame, which is then `frame`, is prepared for it.
        match unsafe { (self.direct)(self.frame, cycle) } {
            Status::OK => Ok(()),
            status => self.finish_row(status, cycle),
        }
    }

    #[cold]
    #[inline(never)]
    fn finish_row(&mut self, status: Status, cycle: u64) -> Result<(), EvalError> {
        if status != Status::NOT_RUN {
            return self.explain(status);
        }
        self.poll_cells();
        self.run(At::Cycle(cycle))
    }

    /// Computes the row at these coordinates, which are written as [`Kernel::set_inputs`] writes them.
    ///
    /// # Errors
    /// As for [`Selection::row`].
    pub fn row_at(&mut self, coordinates: &[u64]) -> Result<(), EvalError> {
        self.poll_cells();
        self.run(At::Coordinates(coordinates))
    }

    /// Makes the next row check again what its code assumes.
    fn forget_readiness(&mut self) {
        self.direct = not_ready;
        #[cfg(feature = "jit")]
        self.local.forget_readiness();
    }

    #[inline(always)]
    pub(super) fn poll_cells(&mut self) {
        if !self.machine.get().cells.is_empty() && self.machine.get().poll_cells() {
            self.forget_readiness();
        }
    }

    pub(super) fn error(&mut self, status: Status) -> EvalError {
        if status == Status::FAULT {
            self.forget_readiness();
        }
        self.machine.get().error(status)
    }

    /// Finishes a row whose code has stopped. Code with guards does not know which failure comes first, or even that
    /// there is one, so that row is computed again by its pulls.
    #[cold]
    pub(super) fn explain(&mut self, status: Status) -> Result<(), EvalError> {
        #[cfg(feature = "jit")]
        if self.selected.cone.guards.is_some() && status != Status::FAULT {
            self.forget_readiness();
            let machine = self.machine.get();
            machine.start_pull()?;
            return self.selected.wanted.iter().try_for_each(|&wanted| machine.replay(wanted));
        }
        Err(self.error(status))
    }

    /// Computes a row, with the cells as they were last polled.
    #[inline(always)]
    pub(super) fn run(&mut self, at: At) -> Result<(), EvalError> {
        self.machine.get().go(at);
        #[cfg(feature = "jit")]
        if let Some(status) = self.run_fused(at) {
            return if status == Status::OK { Ok(()) } else { self.explain(status) };
        }
        self.run_pulls()
    }

    fn run_pulls(&mut self) -> Result<(), EvalError> {
        self.forget_readiness();
        let machine = self.machine.get();
        machine.start_pull()?;
        self.selected.wanted.iter().try_for_each(|&wanted| machine.bring_up(wanted))
    }

    /// The kernel, for writing an extern or pulling another output.
    pub fn kernel(&mut self) -> &mut (dyn Kernel + 'static) {
        self.forget_readiness();
        self.machine.get()
    }

    /// The names of the outputs, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.selected.names.iter().map(|name| &**name)
    }

    /// The types of the outputs, in order.
    pub fn types(&self) -> &[PortType] {
        &self.selected.ports
    }

    #[inline]
    pub(super) fn outputs(&self) -> Arguments<'_> {
        // SAFETY: the offsets are those of slots of `frame`, which is written only through `&mut self`.
        unsafe { Arguments::new(self.frame, &self.selected.offsets) }
    }

    #[inline(always)]
    pub(super) fn slot(&self, place: usize) -> &Slot {
        match self.first_slots.get(place) {
            // SAFETY: as for `outputs`.
            Some(&slot) => unsafe { &*slot },
            None => self.outputs().slot(place).unwrap_or(&NO_OUTPUT),
        }
    }

    /// An output of the last row, or `None` past the last.
    #[inline(always)]
    pub fn get(&self, place: usize) -> ValueRef<'_> {
        self.slot(place).get()
    }

    /// An output of the last row, if its type is `u64` and it is not `None`.
    #[inline(always)]
    pub fn u64(&self, place: usize) -> Option<u64> {
        Some(self.slot(place)).filter(|slot| slot.holds_a(PortType::U64)).map(Slot::word)
    }

    /// An output of the last row, if its type is `f64` and it is not `None`.
    #[inline(always)]
    pub fn f64(&self, place: usize) -> Option<f64> {
        Some(self.slot(place)).filter(|slot| slot.holds_a(PortType::F64)).map(|slot| f64::from_bits(slot.word()))
    }

    /// An output of the last row, if its type is `str` and it is not `None`.
    #[inline(always)]
    pub fn str(&self, place: usize) -> Option<&str> {
        // SAFETY: the type is checked.
        Some(self.slot(place)).filter(|slot| slot.holds_a(PortType::Str)).map(|slot| unsafe { slot.text() })
    }
}

impl super::Program {
    pub(super) fn selected(&self, names: &[&str]) -> Result<Arc<Selected>, EvalError> {
        let indices = names.iter().map(|name| self.find_output(name)).collect::<Result<Vec<_>, _>>()?;
        let new = |indices: &Vec<usize>| {
            let names = indices.iter().map(|&index| self.function().outputs[index].name.clone());
            Arc::new(Selected::new(&self.compiled, indices, names.collect(), self.options().csv.clone()))
        };
        Ok(self.compiled.selections.lock().entry(indices).or_insert_with_key(new).clone())
    }
}

impl fmt::Debug for Selection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Selection").field(&self.selected.names).finish()
    }
}
