//! An opened `for` statement, and its activations.

use std::fmt;

use super::instance::Instance;
use super::program::Program;
use crate::engine::{Engine, UsedSelections};
use crate::ir;
use crate::plan::{EvalError, EvalErrorKind};
use crate::runtime::InputId;
use crate::traversal::Tuples;
use crate::value::{Value, ValueRef};

/// An opened `for` statement. Its activations can be made in any order, on any thread and on any engine.
///
/// ```
/// use dynadat::Value;
///
/// let mut kernel = dynadat::compile("for k in 1..1000000000 { square := k * k }")?;
/// let traversal = kernel.traverse(0)?;
/// assert_eq!(traversal.activation(11)?.cycle(0).pull("square")?, Value::U64(144));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Traversal {
    /// The program that holds the statement.
    outer: Program,
    index: usize,
    tuples: Tuples,
    cascaded: Vec<Value>,
    used: UsedSelections,
}

/// A fresh kernel of a `for` body, for one tuple.
pub struct Activation {
    pub(super) instance: Instance,
    elements: usize,
    cycles: u64,
}

/// A body's first input is `cycle`. Its elements follow, and then the wires that it takes from outside.
pub(super) fn input_after_cycle(place: usize) -> InputId {
    InputId(1 + place as u32)
}

fn failed(statement: &ir::Traversal, why: impl fmt::Display) -> EvalError {
    let place = statement.position.map_or_else(String::new, |position| format!(" at {position}"));
    EvalError::new(EvalErrorKind::Traversal, format_args!("the `for`{place}: {why}"))
}

impl Traversal {
    pub(super) fn open(instance: &mut Instance, index: usize) -> Result<Self, EvalError> {
        let outer = instance.owner.program.clone();
        let statement = outer.ir().traversals.get(index).ok_or_else(|| EvalError::unknown("traversal", index))?;
        let mut cascaded = Vec::with_capacity(statement.cascaded.len());
        for &wire in &statement.cascaded {
            cascaded.push(instance.pull_wire(wire)?.to_value());
        }
        let mut values = Vec::with_capacity(statement.reads.len());
        for (_, wire) in &statement.reads {
            // A volatile wire is pulled once, so that the sources and the body agree on it.
            values.push(match statement.cascaded.iter().position(|cascaded| cascaded == wire) {
                Some(place) => cascaded[place].clone(),
                None => instance.pull_wire(*wire)?.to_value(),
            });
        }
        let reads: Vec<_> =
            statement.reads.iter().zip(&values).map(|((name, _), value)| (&**name, value.as_ref())).collect();
        let tuples = outer.open(&statement.comprehension, &reads);
        let used = instance.owner.used.clone();
        Ok(Self { tuples: tuples.map_err(|why| failed(statement, why))?, index, cascaded, used, outer })
    }

    pub(super) fn is_of(&self, outer: &Program, index: usize) -> bool {
        std::ptr::eq(self.outer.ir(), outer.ir()) && self.index == index
    }

    /// The number of its `for` statement, as [`Kernel::traverse`](crate::Kernel::traverse) was given it.
    pub fn statement(&self) -> usize {
        self.index
    }

    pub(super) fn tuples(&self) -> &Tuples {
        &self.tuples
    }

    pub(super) fn element_count(&self) -> usize {
        self.outer.ir().traversals[self.index].comprehension.elements().len()
    }

    pub(super) fn cascaded(&self) -> &[Value] {
        &self.cascaded
    }

    /// The number of tuples.
    pub fn len(&self) -> u64 {
        self.tuples.len()
    }

    /// Whether there are no tuples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// An activation on the engine of the kernel that opened this.
    ///
    /// # Errors
    /// As for [`Traversal::activation_on`].
    pub fn activation(&self, index: u64) -> Result<Activation, EvalError> {
        self.activation_on(index, self.outer.engine())
    }

    /// An activation on any engine. The body is compiled once an engine.
    ///
    /// # Errors
    /// If there is no such tuple, a value is not of its element's type, a cursor does not resolve to one partition, a
    /// const fails, or the engine cannot run here.
    pub fn activation_on(&self, index: u64, engine: Engine) -> Result<Activation, EvalError> {
        let statement = &self.outer.ir().traversals[self.index];
        if index >= self.len() {
            return Err(failed(statement, format_args!("expected an activation below {}, found {index}", self.len())));
        }
        let body = self.outer.shared.program(statement.body as usize, engine).map_err(|why| failed(statement, why))?;
        let (mut instance, elements) = (Instance::new(body.clone()), statement.comprehension.elements());
        instance.owner.used = self.used.clone();
        let mut misfit = None;
        let mut write = |element: usize, value: ValueRef| {
            let (name, port) = &elements[element];
            if let Err(why) = body.graph().admit(input_after_cycle(element), value) {
                misfit = Some(format!("the element `{name}` {why}"));
            } else if !instance.state.write(input_after_cycle(element), value) {
                misfit = Some(format!("expected {port} for the element `{name}`, found `{value}`"));
            }
        };
        self.tuples.get(index, &mut write).and(misfit.map_or(Ok(()), Err)).map_err(|why| failed(statement, why))?;
        for (place, value) in (elements.len()..).zip(&self.cascaded) {
            let input = input_after_cycle(place);
            let too_large = |why| failed(statement, format_args!("`{}` {why}", body.ir().inputs[input.index()].name));
            body.graph().admit(input, value.as_ref()).map_err(too_large)?;
            instance.write(input, value.as_ref());
        }
        let cycles = start(&mut instance)?;
        Ok(Activation { instance, elements: elements.len(), cycles })
    }
}

/// Narrows the cursors and captures the consts. Gives the length of the shortest slice, which drives the activation.
fn start(instance: &mut Instance) -> Result<u64, EvalError> {
    if instance.owner.program.ir().cursors.is_empty() {
        return instance.initialize_all().map(|()| 1);
    }
    let program = instance.owner.program.clone();
    let (function, mut shortest) = (program.ir(), None);
    let mut staged = program.staged_initializers().iter().peekable();
    for stage in 0..=function.cursors.len() {
        while let Some(&(_, place)) = staged.next_if(|&&(own, _)| own == stage) {
            instance.initialize(&function.initializers[place])?;
        }
        if let Some(cursor) = function.cursors.get(stage) {
            let (start, length) = instance.take_slice(cursor)?;
            if shortest.is_none_or(|shortest| length < shortest) {
                shortest = Some(length);
                instance.state.drive(InputId(cursor.ordinal), start);
            }
        }
    }
    Ok(shortest.unwrap_or(1))
}

impl Activation {
    /// The length of its shortest cursor's slice, or 1 if it has no cursor.
    pub fn cycle_count(&self) -> u64 {
        self.cycles
    }

    /// The name and value of each element.
    pub fn elements(&self) -> impl Iterator<Item = (&str, ValueRef<'_>)> {
        let inputs = (0..).map(InputId).zip(&self.instance.owner.program.ir().inputs).skip(1).take(self.elements);
        inputs.map(|(input, declared)| (&*declared.name, self.instance.state.input(input).get()))
    }
}

impl fmt::Debug for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Traversal({} tuples)", self.len())
    }
}

impl fmt::Debug for Activation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.elements()).finish()
    }
}
