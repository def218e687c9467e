//! Finds the inputs and outputs that a host names for a function.

use super::program::Program;
use crate::engine::{FieldType, Signature};
use crate::ir::InputKind;
use crate::plan::EvalError;
use crate::runtime::InputId;
use crate::value::PortType;

impl Program {
    fn find_argument(&self, name: &str) -> Result<InputId, EvalError> {
        let place = self.place_of_input(name).ok_or_else(|| EvalError::unknown("input", name))?;
        let what = match self.ir().inputs[place].kind {
            InputKind::Coordinate | InputKind::Extern => return Ok(InputId(place as u32)),
            InputKind::Shared => "shared, and is written through its cell",
            _ => "part of a const",
        };
        Err(EvalError::refused(format_args!("`{name}` cannot be an argument, since it is {what}")))
    }

    fn output_port(&self, place: usize) -> PortType {
        self.ir().types[self.ir().outputs[place].wire.index()]
    }

    /// The inputs' own types. `is_optional` is asked for each that can be, by its place.
    pub(crate) fn argument_types(
        &self,
        names: &[&str],
        is_optional: impl Fn(usize) -> bool,
    ) -> Result<Vec<FieldType>, EvalError> {
        let (graph, mut types) = (self.graph(), Vec::with_capacity(names.len()));
        for (place, name) in names.iter().enumerate() {
            let slot = self.find_argument(name)?.slot();
            types.push(FieldType::new(graph.port(slot), !graph.is_coordinate(slot) && is_optional(place)));
        }
        Ok(types)
    }

    /// The outputs' own types.
    pub(crate) fn result_types(
        &self,
        names: &[&str],
        is_optional: impl Fn(usize) -> bool,
    ) -> Result<Vec<FieldType>, EvalError> {
        let outputs = self.find_outputs(names)?.into_iter().enumerate();
        Ok(outputs.map(|(place, output)| FieldType::new(self.output_port(output), is_optional(place))).collect())
    }

    /// With the places of the outputs.
    pub(crate) fn signature(
        &self,
        inputs: &[&str],
        arguments: &[FieldType],
        outputs: &[&str],
        results: &[FieldType],
    ) -> Result<(Signature, Vec<usize>), EvalError> {
        for (what, names, types) in
            [("arguments", inputs.len(), arguments.len()), ("results", outputs.len(), results.len())]
        {
            if names != types {
                let message = format_args!("expected as many names as types for the {what}, found {names} and {types}");
                return Err(EvalError::refused(message));
            }
        }
        let (function, places) = (self.ir(), self.find_outputs(outputs)?);
        let mut named = Vec::with_capacity(inputs.len());
        for (name, &given) in inputs.iter().zip(arguments) {
            let input = self.find_argument(name)?;
            named.push((input, function.inputs[input.index()].name.clone(), given));
        }
        let result = |(&place, &expected): (&usize, &FieldType)| {
            (function.outputs[place].name.clone(), self.output_port(place), expected)
        };
        Ok((Signature::new(self.graph(), named, places.iter().zip(results).map(result).collect())?, places))
    }
}
