//! Makes a script's calls of a function. The oracle takes each as the writes and pulls that it is defined to equal.

use super::HostCall;
use super::choices::Choices;
use super::layouts::{GivenColumn, TakenColumn, shown};
use crate::engine::{FieldType, coerced};
use crate::kernel::{Kernel, Program, UntypedFunction};
use crate::plan::EvalError;
use crate::value::{PortType, Value, ValueRef};

struct Named<'a> {
    name: &'a str,
    is_optional: bool,
}

fn named(names: &[String]) -> Vec<Named<'_>> {
    names
        .iter()
        .map(|name| Named { name: name.strip_suffix('?').unwrap_or(name), is_optional: name.ends_with('?') })
        .collect()
}

pub(super) struct Requests<'a> {
    function: UntypedFunction,
    inputs: Vec<Named<'a>>,
    outputs: Vec<Named<'a>>,
    /// Whether calls are taken as their writes and pulls.
    by_pulls: bool,
    largest_input: Option<u64>,
}

impl<'a> Requests<'a> {
    pub fn new(
        program: &Program,
        inputs: &'a [String],
        outputs: &'a [String],
        is_oracle: bool,
    ) -> Result<Self, EvalError> {
        let (inputs, outputs) = (named(inputs), named(outputs));
        let [input_names, output_names] = [&inputs, &outputs].map(|all| Vec::from_iter(all.iter().map(|it| it.name)));
        let arguments = program.argument_types(&input_names, |place| inputs[place].is_optional)?;
        let results = program.result_types(&output_names, |place| outputs[place].is_optional)?;
        let (signature, places) = program.signature(&input_names, &arguments, &output_names, &results)?;
        let is_untyped = outputs.iter().all(|output| output.is_optional);
        let function =
            program.untyped_function_of(if is_untyped { signature.through_memory() } else { signature }, &places)?;
        let optional = |(input, given): (Named<'a>, &FieldType)| Named { is_optional: given.is_optional, ..input };
        let inputs = inputs.into_iter().zip(&arguments).map(optional).collect();
        // A call draws a volatile value once, where its pulls would each draw it.
        let (by_pulls, largest_input) = (is_oracle && !program.is_volatile(), program.costs().input_bytes);
        Ok(Self { function, inputs, outputs, by_pulls, largest_input })
    }

    pub fn kernel(&mut self) -> &mut dyn Kernel {
        self.function.kernel()
    }

    /// Makes a `Call`, a `CallColumns` or a `Prepare`, and lends `see` each value that it shows.
    pub fn make(&mut self, call: &HostCall, see: &mut dyn FnMut(ValueRef)) -> Result<(), EvalError> {
        match call {
            HostCall::Call(arguments) => {
                for value in self.call(arguments)? {
                    see(value.as_ref());
                }
            }
            HostCall::CallColumns(rows, seed, columns) => self.call_columns(*rows, *seed, columns, see)?,
            _ => self.function = self.function.clone(),
        }
        Ok(())
    }

    /// Whether a call would get as far as its writes. Any other is the function's to refuse.
    fn takes<'v>(&self, arguments: impl ExactSizeIterator<Item = &'v Value>) -> bool {
        let fits = |((input, port), value): ((&Named, PortType), &Value)| {
            let is_small = self.largest_input.is_none_or(|largest| value.as_ref().size() as u64 <= largest);
            (input.is_optional || *value != Value::None) && is_small && coerced(port, value.as_ref()).is_ok()
        };
        arguments.len() == self.inputs.len()
            && self.inputs.iter().zip(self.function.input_types()).zip(arguments).all(fits)
    }

    fn call(&mut self, arguments: &[Value]) -> Result<Vec<Value>, EvalError> {
        if !(self.by_pulls && self.takes(arguments.iter())) {
            let arguments: Vec<_> = arguments.iter().map(Value::as_ref).collect();
            return Ok(self.function.call(&arguments)?.iter().map(|value| value.to_value()).collect());
        }
        let results = self.write_and_pull(arguments)?;
        match self.outputs.iter().zip(&results).find(|(output, value)| !output.is_optional && **value == Value::None) {
            Some((output, _)) => Err(EvalError::absent(&output.name.into())),
            None => Ok(results),
        }
    }

    fn write_and_pull(&mut self, arguments: &[Value]) -> Result<Vec<Value>, EvalError> {
        let kernel = self.function.kernel();
        let own: Vec<_> = self.inputs.iter().filter_map(|input| kernel.input_value(input.name)).collect();
        let outcome = write(kernel, &self.inputs, arguments)
            .and_then(|()| self.outputs.iter().map(|output| kernel.pull(output.name)).collect());
        write(kernel, &self.inputs, &own)?;
        outcome
    }

    fn call_columns(
        &mut self,
        rows: usize,
        seed: u64,
        columns: &[Vec<Value>],
        see: &mut dyn FnMut(ValueRef),
    ) -> Result<(), EvalError> {
        let repeated = |values: &Vec<Value>| Vec::from_iter(values.iter().cycle().take(rows).cloned());
        let (columns, mut choices) = (Vec::from_iter(columns.iter().map(repeated)), Choices::Seeded(seed));
        let (rows, is_masked) = (columns.first().map_or(0, Vec::len), choices.percent(80));
        let taking = |port| TakenColumn::new(port, rows, is_masked, &mut choices);
        let mut taken: Vec<_> = self.function.output_types().map(taking).collect();

        let is_whole = rows > 0 && columns.iter().all(|column| column.len() == rows);
        let row_of = |row: usize| columns.iter().map(move |column| &column[row]);
        if self.by_pulls && is_masked && is_whole && (0..rows).all(|row| self.takes(row_of(row))) {
            for row in 0..rows {
                let results = self.write_and_pull(&Vec::from_iter(row_of(row).cloned()));
                for (column, value) in taken.iter().zip(results.map_err(|error| error.at_cycle(row as u64))?) {
                    see(column.showing(value.as_ref()));
                }
            }
            return Ok(());
        }

        let ports = self.function.input_types().chain(std::iter::repeat(PortType::Dyn));
        let given: Vec<_> =
            ports.zip(&columns).map(|(port, values)| GivenColumn::new(port, values, &mut choices)).collect();
        let inputs: Vec<_> = given.iter().map(GivenColumn::column).collect();
        let outcome =
            self.function.call_columns(&inputs[..], &mut Vec::from_iter(taken.iter_mut().map(TakenColumn::column))[..]);
        // A refusal of the arguments delivers nothing, whichever row it names.
        let were_taken = is_whole && (0..rows).all(|row| self.takes(row_of(row)));
        let delivered = outcome.as_ref().map_or_else(|error| error.cycle().map(|row| row as usize), |()| Some(rows));
        let Some(delivered) = delivered.filter(|_| were_taken) else { return outcome };
        for row in 0..delivered {
            for (value, is_valid) in taken.iter().map(|column| column.get(row)) {
                see(shown(value, is_valid));
            }
        }
        if !taken.iter().all(|column| column.ends_at(delivered)) {
            see(ValueRef::Str("rows past the last that was delivered"));
        }
        outcome
    }
}

/// Writes some inputs, and every coordinate.
fn write(kernel: &mut dyn Kernel, inputs: &[Named], values: &[Value]) -> Result<(), EvalError> {
    let count = kernel.program().module().outline().coordinates().count();
    let held = |name: &&str| kernel.input_value(name).and_then(|value| value.as_ref().as_u64()).unwrap_or_default();
    let mut coordinates: Vec<_> = kernel.input_names().iter().take(count).map(held).collect();
    for (input, value) in inputs.iter().zip(values) {
        match kernel.input_index(input.name).and_then(|index| coordinates.get_mut(index)) {
            Some(coordinate) => *coordinate = value.as_ref().as_u64().unwrap_or_default(),
            None => kernel.set_input(input.name, value.clone())?,
        }
    }
    kernel.set_inputs(&coordinates);
    Ok(())
}
