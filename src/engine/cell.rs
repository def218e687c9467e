//! Shared cells, and what a host may write to an input.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use half::f16;
use parking_lot::RwLock;

use crate::plan::{EvalError, Graph, InputBound, TooLarge};
use crate::runtime::{InputId, Slot, Watch};
use crate::value::{PortType, Value, ValueRef};

/// A host's value in the form that a slot of type `port` holds, or what is wrong with it. Nothing is parsed or
/// widened, but an unsigned number may go to a signed slot, and an `f64` to a narrower float.
pub(crate) fn coerced(port: PortType, value: ValueRef) -> Result<ValueRef, String> {
    let stored = match (port, value) {
        (PortType::F32, ValueRef::F64(x)) => ValueRef::U64((x as f32).to_bits().into()),
        (PortType::F16, ValueRef::F64(x)) => ValueRef::U64(f16::from_f32(x as f32).to_bits().into()),
        (_, ValueRef::U64(n)) if port.kind() == PortType::I64 => n.try_into().map_or(value, ValueRef::I64),
        _ => value,
    };
    match value.kind() {
        Some(kind) if !port.holds(stored) && kind.is_numeric() => Err(format!("takes {port}, not the {kind} {value}")),
        Some(kind) if !port.holds(stored) => Err(format!("takes {port}, not {kind}")),
        _ => Ok(stored),
    }
}

/// A version is a revision, above two bits that say where the value of a number is.
const REVISION: u64 = 1 << 2;
const IS_NONE: u64 = 0;
const WAS_WRITTEN: u64 = 1;
const WAS_STARTED: u64 = 2;

struct Inner {
    port: PortType,
    version: AtomicU64,
    /// A number of up to 64 bits. Its start has a word of its own, so that it cannot overwrite a write that races it.
    written: AtomicU64,
    started: AtomicU64,
    /// Any other value. The version changes only while this is locked for writing, so a reader sees the two together.
    value: RwLock<Slot>,
    /// The greatest size that every kernel it was attached to takes. It changes only while `value` is locked for writing.
    largest: AtomicUsize,
}

/// The value of a `shared` binding: thread-safe, with a revision that every write raises. Clones are the same cell.
///
/// A completed write is seen by the next pull of every kernel that the cell is attached to. A `bool`, or a number of up
/// to 64 bits, is read and written with no lock, and a reader never waits. Any other value is locked while a kernel
/// copies a new revision.
///
/// ```
/// use dynadat::{Value, ValueRef};
///
/// let mut kernel = dynadat::compile("shared rate := 5\ndoubled := rate * 2")?;
/// let (_, cell) = kernel.shared_cells().remove(0);
/// std::thread::spawn(move || cell.set(ValueRef::U64(21))).join().unwrap()?;
/// assert_eq!(kernel.pull("doubled")?, Value::U64(42));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct SharedCell(Arc<Inner>);

impl SharedCell {
    /// A cell that holds `None`, at revision 0.
    pub fn new(port: PortType) -> Self {
        Self::holding(Slot::new(port), None)
    }

    fn holding(slot: Slot, bound: Option<InputBound>) -> Self {
        let version = if slot.none { IS_NONE } else { WAS_WRITTEN }.into();
        let (written, started) = (slot.word().into(), 0.into());
        let largest = bound.map_or(usize::MAX, |bound| bound.largest).into();
        Self(Arc::new(Inner { port: slot.port(), version, written, started, value: RwLock::new(slot), largest }))
    }

    /// Refuses any larger value from now on, unless the one that it holds is larger.
    pub(crate) fn hold_to(&self, bound: InputBound) -> Result<(), TooLarge> {
        let slot = self.0.value.write();
        bound.admit(slot.get().size())?;
        self.0.largest.fetch_min(bound.largest, Ordering::Relaxed);
        Ok(())
    }

    /// The type of its values.
    pub fn port(&self) -> PortType {
        self.0.port
    }

    /// How often it has been written.
    pub fn revision(&self) -> u64 {
        self.version() / REVISION
    }

    /// A copy of its value.
    pub fn get(&self) -> Value {
        self.read(|_, value| value.to_value())
    }

    /// Writes it.
    ///
    /// # Errors
    /// If the value is not of its type, or is larger than a kernel that the cell has been attached to
    /// [takes](crate::Costs::input_bytes).
    pub fn set(&self, value: ValueRef) -> Result<(), EvalError> {
        let refused = |why| EvalError::refused(format_args!("the cell {why}"));
        let value = coerced(self.port(), value).map_err(refused)?;
        if !self.port().is_word() {
            let (size, mut slot) = (value.size(), self.0.value.write());
            let bound = InputBound { largest: self.0.largest.load(Ordering::Relaxed), is_stated: false };
            bound.admit(size).map_err(|why| refused(why.to_string()))?;
            self.write_locked(&mut slot, value);
            return Ok(());
        }
        let place = put_number(&self.0.written, WAS_WRITTEN, value);
        let next = |version| Some((version / REVISION + 1) * REVISION + place);
        _ = self.0.version.fetch_update(Ordering::AcqRel, Ordering::Acquire, next);
        Ok(())
    }

    /// Gives it its computed start, unless it has been written.
    pub(crate) fn start(&self, value: ValueRef) {
        let (mut slot, version) = (self.0.value.write(), self.version());
        if version >= REVISION {
            return;
        }
        if !self.port().is_word() {
            return self.write_locked(&mut slot, value);
        }
        let place = put_number(&self.0.started, WAS_STARTED, value);
        _ = self.0.version.compare_exchange(version, REVISION + place, Ordering::AcqRel, Ordering::Acquire);
    }

    fn version(&self) -> u64 {
        self.0.version.load(Ordering::Acquire)
    }

    fn write_locked(&self, slot: &mut Slot, value: ValueRef) {
        if slot.set(value) {
            self.0.version.fetch_add(REVISION, Ordering::Release);
        }
    }

    /// Lends a version, and a value that is at least as new.
    pub(super) fn read<R>(&self, take: impl FnOnce(u64, ValueRef) -> R) -> R {
        if !self.port().is_word() {
            let slot = self.0.value.read();
            return take(self.version(), slot.get());
        }
        let version = self.version();
        let word = if version % REVISION == WAS_STARTED { &self.0.started } else { &self.0.written };
        let word = word.load(Ordering::Acquire);
        // A word that follows a `None` does not count until its own version does.
        let is_none = version % REVISION == IS_NONE || self.version() % REVISION == IS_NONE;
        take(version, if is_none { ValueRef::None } else { self.port().value_of(word) })
    }
}

/// Stores a number in the word of `place`, and gives where the value then is.
fn put_number(word: &AtomicU64, place: u64, value: ValueRef) -> u64 {
    let Some(number) = value.word() else { return IS_NONE };
    word.store(number, Ordering::Release);
    place
}

impl fmt::Debug for SharedCell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SharedCell({:?} at revision {})", self.get(), self.revision())
    }
}

/// A kernel's cells, in the order of their inputs.
#[derive(Clone)]
pub(super) struct AttachedCells {
    cells: Vec<(InputId, SharedCell)>,
    /// One for each cell, and then as many that never have news.
    watches: Vec<Watch>,
}

// SAFETY: a watch points to an atomic that is static, or that the cell beside it keeps.
unsafe impl Send for AttachedCells {}

impl AttachedCells {
    /// New cells that hold what these inputs do.
    pub fn new<'a>(graph: &Graph, inputs: impl Iterator<Item = (InputId, &'a Slot)>) -> Self {
        static STILL: AtomicU64 = AtomicU64::new(0);
        let cell =
            |(input, start): (InputId, &Slot)| (input, SharedCell::holding(start.clone(), graph.input_bound(input)));
        let cells: Vec<_> = inputs.map(cell).collect();
        let watches = cells.iter().map(|(_, cell)| Watch { version: &cell.0.version, seen: cell.version() });
        let watches = watches.chain(cells.iter().map(|_| Watch { version: &STILL, seen: 0 })).collect();
        Self { cells, watches }
    }

    pub fn all(&self) -> &[(InputId, SharedCell)] {
        &self.cells
    }

    pub fn place(&self, input: InputId) -> Option<usize> {
        self.cells.binary_search_by_key(&input, |&(input, _)| input).ok()
    }

    /// What emitted code compares: the cells' own watches, or those that never have news. They do not move.
    pub fn watches(&self, can_have_news: bool) -> *const Watch {
        self.watches.as_ptr().wrapping_add(if can_have_news { 0 } else { self.cells.len() })
    }

    /// The two cells are of one type.
    pub fn replace(&mut self, place: usize, cell: SharedCell) {
        assert_eq!(self.cells[place].1.port(), cell.port());
        self.watches[place] = Watch { version: &cell.0.version, seen: u64::MAX };
        self.cells[place].1 = cell;
    }

    /// Whether a cell has been written since its kernel took it up.
    #[inline(always)]
    pub fn has_news(&self, place: usize) -> bool {
        self.watches[place].seen != self.cells[place].1.version()
    }

    /// Lends a cell's value, which the kernel takes up.
    pub fn take_up(&mut self, place: usize, write: impl FnOnce(ValueRef)) {
        self.watches[place].seen = self.cells[place].1.read(|version, value| {
            write(value);
            version
        });
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use crate::{Compiler, Engine};

    #[test]
    fn a_row_takes_no_lock_for_a_new_number_or_an_old_text() {
        for engine in [Engine::Interpreter, Engine::Closures, Engine::Auto] {
            let source = "input n\nshared s := 1\nshared t := \"ab\"\ny := \"{t}{n * s}\"";
            let mut selection = Compiler::new(source).program(engine).unwrap().create_selection(&["y"]).unwrap();
            let cells: Vec<_> = selection.kernel().shared_cells().into_iter().map(|(_, cell)| cell).collect();
            let (_locked, (sender, receiver)) = ([0, 1].map(|at| cells[at].0.value.write()), mpsc::channel());
            let number = cells[0].clone();
            std::thread::spawn(move || {
                for cycle in 0..4 {
                    number.set(crate::ValueRef::U64(cycle + 2)).unwrap();
                    selection.row(cycle).unwrap();
                }
                sender.send(selection.kernel().pull("y").unwrap())
            });
            assert_eq!(receiver.recv_timeout(Duration::from_secs(60)), Ok("ab15".into()));
        }
    }
}
