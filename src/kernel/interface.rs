//! The trait `Kernel`, its one implementation, and the ways to get one from the other handles.

use std::fmt;

use super::cursor::CursorSchema;
use super::instance::Instance;
use super::program::Program;
use super::report::Plan;
use super::selection::Selection;
use super::traversal::{Activation, Traversal};
use crate::engine::{At, Engine, Holder, SharedCell};
use crate::plan::EvalError;
use crate::runtime::InputId;
use crate::value::{LogicalType, Partition, PortType, Value, ValueRef};

/// An input that a host sets by name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Extern<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its type.
    pub port: PortType,
    /// What it starts as.
    pub default: &'a Value,
}

mod sealed {
    pub trait Sealed {}
}

/// One thread's state over a [`Program`]: its inputs, and the steps that are current.
///
/// A pull runs the stale steps that its output needs, and no others. A failure is a value, and leaves the kernel
/// usable. The calls that end in `_at` take an index and borrow their values, so once warm they allocate nothing.
///
/// ```
/// use dynadat::Value;
///
/// let mut kernel = dynadat::compile("input cycle: u64\nh := hash(cycle)\nq := div_wire(h, cycle)")?;
/// kernel.set_inputs(&[0]);
/// assert!(kernel.pull("q").is_err());
/// assert_eq!(kernel.pull("h")?, Value::U64(16294208416658607535));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Kernel: Send + sealed::Sealed {
    /// The program that this kernel runs.
    fn program(&self) -> &Program;

    /// Writes the first coordinates. With too few the rest keep their values, and extra ones are ignored.
    fn set_inputs(&mut self, coordinates: &[u64]);

    /// Writes an extern, a shared binding or a const's fallback. `None` unsets it.
    ///
    /// # Errors
    /// If there is no such input, it is a coordinate or a const's slot, or the value is not of its type.
    fn set_input_at(&mut self, index: usize, value: ValueRef) -> Result<(), EvalError>;

    /// The value of an output, borrowed from the kernel.
    ///
    /// # Errors
    /// If there is no such output, or a step that it needs fails.
    fn pull_at(&mut self, index: usize) -> Result<ValueRef<'_>, EvalError>;

    /// Brings every output up to date, in order.
    ///
    /// # Errors
    /// At the first step that fails.
    fn eval(&mut self) -> Result<(), EvalError>;

    /// Makes every step that was not folded run again when it is next needed.
    fn invalidate_all(&mut self);

    /// Captures the `const` bindings again, from the inputs as they are now.
    ///
    /// # Errors
    /// If one fails. Those before it keep their new values, and those after it their old.
    fn init(&mut self) -> Result<(), EvalError>;

    /// The value that an input holds.
    fn input_value(&self, name: &str) -> Option<Value>;

    /// Names the outputs that a hot loop reads.
    ///
    /// # Errors
    /// If one is not an output.
    fn select(&mut self, names: &[&str]) -> Result<Selection<'_>, EvalError>;

    /// The same, as a selection that owns this kernel.
    ///
    /// # Errors
    /// As there.
    fn into_selection(self: Box<Self>, names: &[&str]) -> Result<Selection<'static>, EvalError>;

    /// A copy with the same inputs, consts and current steps, which shares this kernel's cells.
    fn fork(&self) -> Box<dyn Kernel>;

    /// Each `shared` binding's name and cell, in source order.
    fn shared_cells(&self) -> Vec<(&str, SharedCell)>;

    /// Makes a `shared` binding use `cell`, which may come from any program or engine.
    ///
    /// # Errors
    /// If there is no such binding, or the cell is of another type.
    fn attach_shared_cell(&mut self, name: &str, cell: SharedCell) -> Result<(), EvalError>;

    /// The partitions that a cursor's `over` clause gives at the current inputs.
    ///
    /// # Errors
    /// If there is no such cursor, or its extent or clause fails or does not resolve.
    fn cursor_partitions(&mut self, name: &str) -> Result<Vec<Partition>, EvalError>;

    /// Narrows a cursor to a partition.
    ///
    /// # Errors
    /// If there is no such cursor, or it has no `over` clause.
    fn set_cursor(&mut self, name: &str, partition: &Partition) -> Result<(), EvalError>;

    /// Opens a `for` statement, counted from 0, on a snapshot of the wires that it reads.
    ///
    /// # Errors
    /// If there is no such statement, or one of those wires, a source or a predicate fails.
    fn traverse(&mut self, index: usize) -> Result<Traversal, EvalError>;

    /// As [`Kernel::set_input_at`], by name.
    ///
    /// # Errors
    /// As there.
    fn set_input(&mut self, name: &str, value: Value) -> Result<(), EvalError> {
        let index = self.input_index(name).ok_or_else(|| EvalError::unknown("input", name))?;
        self.set_input_at(index, value.as_ref())
    }

    /// The value of an output, as a copy that belongs to the host.
    ///
    /// # Errors
    /// As for [`Kernel::pull_at`].
    fn pull(&mut self, name: &str) -> Result<Value, EvalError> {
        let index = self.program().find_output(name)?;
        self.pull_at(index).map(ValueRef::to_value)
    }

    /// The engine that runs this kernel. It is never [`Engine::Auto`].
    fn engine(&self) -> Engine {
        self.program().engine()
    }

    /// What the engine does with each step.
    fn plan(&self) -> Plan {
        self.program().plan()
    }

    /// The inputs: coordinates, then externs and shared bindings, then those that captured consts add.
    fn input_names(&self) -> Vec<&str> {
        self.program().ir().inputs.iter().map(|input| &*input.name).collect()
    }

    /// The outputs: inputs, then bindings and tiles.
    fn output_names(&self) -> Vec<&str> {
        self.program().ir().outputs.iter().map(|output| &*output.name).collect()
    }

    /// An input's place among [`Kernel::input_names`].
    fn input_index(&self, name: &str) -> Option<usize> {
        self.program().place_of_input(name)
    }

    /// An output's place among [`Kernel::output_names`].
    fn output_index(&self, name: &str) -> Option<usize> {
        self.program().place_of_output(name)
    }

    /// An output's type.
    fn output_type(&self, name: &str) -> Option<PortType> {
        self.program().output_type(name)
    }

    /// What an `i64` output stands for, if it is a decimal, a date or a time. An extern is an output too.
    fn output_logical_type(&self, name: &str) -> Option<LogicalType> {
        self.program().output_logical_type(name)
    }

    /// The externs, a cursor's fields included, in order.
    fn externs(&self) -> Vec<Extern<'_>> {
        let function = self.program().ir();
        let externs = function.inputs.iter().filter(|input| input.kind == crate::ir::InputKind::Extern);
        externs
            .map(|input| Extern {
                name: &input.name,
                port: function.types[input.wire.index()],
                default: &input.default,
            })
            .collect()
    }

    /// The cursors, in source order.
    fn cursor_schemas(&self) -> Vec<CursorSchema<'_>> {
        self.program().ir().cursors.iter().map(CursorSchema::of).collect()
    }

    /// The number of `for` statements.
    fn traversal_count(&self) -> usize {
        self.program().ir().traversals.len()
    }

    /// Gives up the kernel for its program, from which each thread can create its own.
    fn into_program(self: Box<Self>) -> Program {
        self.program().clone()
    }
}

impl sealed::Sealed for Instance {}

impl Instance {
    #[inline(never)]
    fn pull_slowly(&mut self, index: usize) -> Result<ValueRef<'_>, EvalError> {
        self.state.poll_cells();
        self.state.pull_output(index)
    }
}

impl Kernel for Instance {
    fn program(&self) -> &Program {
        &self.owner.program
    }

    #[inline]
    fn set_inputs(&mut self, coordinates: &[u64]) {
        self.state.set_coordinates(coordinates);
    }

    #[inline(always)]
    fn set_input_at(&mut self, index: usize, value: ValueRef) -> Result<(), EvalError> {
        if self.state.write_number(index, &value) { Ok(()) } else { self.set(index, value) }
    }

    fn pull_at(&mut self, index: usize) -> Result<ValueRef<'_>, EvalError> {
        if index < self.state.quick_outputs() { self.state.pull_quickly(index) } else { self.pull_slowly(index) }
    }

    fn eval(&mut self) -> Result<(), EvalError> {
        self.state.poll_cells();
        self.state.pull_all()
    }

    fn invalidate_all(&mut self) {
        self.state.invalidate_all();
    }

    fn init(&mut self) -> Result<(), EvalError> {
        self.initialize_all()
    }

    fn input_value(&self, name: &str) -> Option<Value> {
        let input = InputId(self.input_index(name)? as u32);
        Some(self.state.cell(input).map_or_else(|| self.state.input(input).get().to_value(), SharedCell::get))
    }

    fn select(&mut self, names: &[&str]) -> Result<Selection<'_>, EvalError> {
        let places = self.program().find_outputs(names)?;
        let selection = Selection::new(Holder::Borrowed(self), places);
        selection.session.keep_in(&selection.session.hosted().owner.used);
        Ok(selection)
    }

    fn into_selection(self: Box<Self>, names: &[&str]) -> Result<Selection<'static>, EvalError> {
        let places = self.program().find_outputs(names)?;
        Ok(Selection::new(Holder::Owned(self), places))
    }

    fn fork(&self) -> Box<dyn Kernel> {
        Box::new(Self { state: self.state.fork(), owner: self.owner.clone() })
    }

    fn shared_cells(&self) -> Vec<(&str, SharedCell)> {
        let inputs = &self.program().ir().inputs;
        self.state.cells().iter().map(|(input, cell)| (&*inputs[input.index()].name, cell.clone())).collect()
    }

    fn attach_shared_cell(&mut self, name: &str, cell: SharedCell) -> Result<(), EvalError> {
        let input = self.input_index(name).map(|index| InputId(index as u32));
        let Some((input, attached)) = input.and_then(|input| Some((input, self.state.cell(input)?))) else {
            return Err(EvalError::unknown("shared binding", name));
        };
        let (expected, found) = (attached.port(), cell.port());
        if expected != found {
            let message = format_args!("`{name}` takes a cell of {expected}, not of {found}");
            return Err(EvalError::refused(message));
        }
        if let Some(bound) = self.owner.program.graph().input_bound(input) {
            cell.hold_to(bound).map_err(|why| EvalError::about(&name.into(), &why))?;
        }
        self.state.attach(input, cell);
        Ok(())
    }

    fn cursor_partitions(&mut self, name: &str) -> Result<Vec<Partition>, EvalError> {
        self.state.poll_cells();
        self.partitions(&self.program().find_cursor(name)?.clone())
    }

    fn set_cursor(&mut self, name: &str, partition: &Partition) -> Result<(), EvalError> {
        self.narrow(&self.program().find_cursor(name)?.clone(), partition)
    }

    fn traverse(&mut self, index: usize) -> Result<Traversal, EvalError> {
        self.state.poll_cells();
        Traversal::open(self, index)
    }
}

impl fmt::Debug for dyn Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({:?})", self.program())
    }
}

impl Program {
    /// A kernel that starts afresh: coordinates 0, externs at their defaults, cells of its own, consts captured.
    /// Nothing is compiled again.
    ///
    /// # Errors
    /// If a captured const or a shared binding's start fails.
    pub fn create_kernel(&self) -> Result<Box<dyn Kernel>, EvalError> {
        Ok(Instance::initialized(self.clone())?)
    }

    /// A selection that owns a new kernel.
    ///
    /// # Errors
    /// As for [`Program::create_kernel`] and [`Kernel::select`].
    pub fn create_selection(&self, names: &[&str]) -> Result<Selection<'static>, EvalError> {
        self.create_kernel()?.into_selection(names)
    }
}

impl Selection<'_> {
    /// The kernel, for writing an extern or pulling another output.
    #[inline]
    pub fn kernel(&mut self) -> &mut (dyn Kernel + 'static) {
        self.session.hosted_mut()
    }
}

impl Activation {
    /// Sets `cycle`, and the driving cursor's ordinal with it. A selection's rows move the same way.
    pub fn cycle(&mut self, cycle: u64) -> &mut (dyn Kernel + 'static) {
        self.instance.state.go(At::Cycle(cycle));
        &mut self.instance
    }

    /// Its kernel, wherever that stands.
    pub fn kernel(&mut self) -> &mut (dyn Kernel + 'static) {
        &mut self.instance
    }
}
