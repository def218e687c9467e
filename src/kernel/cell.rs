//! Shared cells, and what a host may write to an input.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use half::f16;
use parking_lot::RwLock;

use crate::engine::State;
use crate::plan::{EvalError, EvalErrorKind};
use crate::runtime::{InputId, Slot};
use crate::value::{PortType, Value, ValueRef};

/// A host's value in the form that a slot of type `port` holds, or what is wrong with it. Nothing is parsed or
/// widened, but an unsigned number may go to a signed slot, and an `f64` to a narrower float.
pub(super) fn coerced(port: PortType, value: ValueRef) -> Result<ValueRef, String> {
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

struct Inner {
    port: PortType,
    /// It changes only while `value` is locked for writing, so a reader that holds the lock sees the two together.
    revision: AtomicU64,
    value: RwLock<Slot>,
}

/// The value of a `shared` binding: thread-safe, with a revision that every write raises. Clones are the same cell.
///
/// A completed write is seen by the next pull of every kernel that the cell is attached to. A pull that finds no new
/// revision takes no lock.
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
        Self::holding(Slot::new(port))
    }

    fn holding(slot: Slot) -> Self {
        Self(Arc::new(Inner { port: slot.port(), revision: AtomicU64::new(0), value: RwLock::new(slot) }))
    }

    /// The type of its values.
    pub fn port(&self) -> PortType {
        self.0.port
    }

    /// How often it has been written.
    pub fn revision(&self) -> u64 {
        self.0.revision.load(Ordering::Acquire)
    }

    /// A copy of its value.
    pub fn get(&self) -> Value {
        self.0.value.read().get().to_value()
    }

    /// Writes it.
    ///
    /// # Errors
    /// If the value is not of its type.
    pub fn set(&self, value: ValueRef) -> Result<(), EvalError> {
        let refused = |why| EvalError::new(EvalErrorKind::Refused, format_args!("the cell {why}"));
        self.write_if(coerced(self.port(), value).map_err(refused)?, |_| true);
        Ok(())
    }

    /// Gives it its computed start, unless it has been written.
    pub(super) fn start(&self, value: ValueRef) {
        self.write_if(value, |revision| revision == 0);
    }

    fn write_if(&self, value: ValueRef, wanted: impl FnOnce(u64) -> bool) {
        let mut slot = self.0.value.write();
        if wanted(self.revision()) && slot.set(value) {
            self.0.revision.fetch_add(1, Ordering::Release);
        }
    }
}

impl fmt::Debug for SharedCell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SharedCell({:?} at revision {})", self.get(), self.revision())
    }
}

/// A cell as one kernel sees it.
#[derive(Clone)]
pub(super) struct Attached {
    pub input: InputId,
    pub cell: SharedCell,
    /// The revision that the kernel's slot holds.
    seen: Option<u64>,
}

impl Attached {
    pub fn fresh(input: InputId, start: &Slot) -> Self {
        Self { input, cell: SharedCell::holding(start.clone()), seen: Some(0) }
    }

    pub fn replace(&mut self, name: &str, cell: SharedCell) -> Result<(), EvalError> {
        let (expected, found) = (self.cell.port(), cell.port());
        if expected != found {
            return Err(EvalError::new(
                EvalErrorKind::Refused,
                format_args!("`{name}` takes a cell of {expected}, not of {found}"),
            ));
        }
        (self.cell, self.seen) = (cell, None);
        Ok(())
    }

    #[inline]
    pub fn has_news(&self) -> bool {
        self.seen != Some(self.cell.revision())
    }

    /// Writes a new revision to the cell's input, if there is one.
    #[inline]
    pub fn refresh(&mut self, state: &mut State) {
        if self.has_news() {
            let value = self.cell.0.value.read();
            self.seen = Some(self.cell.revision());
            let fits = state.write(self.input, value.get());
            debug_assert!(fits, "a cell is of its input's type");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use crate::{Compiler, Engine};

    #[test]
    fn a_row_that_finds_no_new_revision_takes_no_lock() {
        for engine in [Engine::Interpreter, Engine::Closures, Engine::Auto] {
            let program = Compiler::new("input n\nshared s := 2\ny := n * s").program(engine).unwrap();
            let mut selection = program.create_selection(&["y"]).unwrap();
            let (_, cell) = selection.kernel().shared_cells().remove(0);
            let (_locked, (sender, receiver)) = (cell.0.value.write(), mpsc::channel());
            std::thread::spawn(move || {
                for cycle in 0..4 {
                    selection.row(cycle).unwrap();
                }
                sender.send(selection.kernel().pull("y").unwrap())
            });
            assert_eq!(receiver.recv_timeout(Duration::from_secs(60)), Ok(6u64.into()));
        }
    }
}
