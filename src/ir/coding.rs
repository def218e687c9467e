//! Gives a column that chooses among constant strings a twin, which is the place of its string among them.
//!
//! The twin is a hidden output. It costs nothing unless it is selected, and then no text is made.

use std::sync::Arc;

use super::{Function, Module, Operation, OperationKind, Wire};
use crate::map::Map;
use crate::value::{PortType, Value};

const TEXTS: &str = "fixed_values_str";
const NUMBERS: &str = "fixed_values_u64";

/// A column gets no twin if it takes more operations than this, or its table more strings.
const MOST_OPERATIONS: usize = 64;
const MOST_STRINGS: usize = 1 << 14;

/// A column with a twin.
#[derive(Clone)]
pub(crate) struct Coded {
    /// The index of the column's output, and of the twin's.
    pub outputs: [usize; 2],
    pub choices: Arc<[String]>,
}

/// The twin of one column, while it is made.
struct Twin<'f> {
    makers: &'f Map<Wire, &'f Operation>,
    first_wire: usize,
    operations: Vec<Operation>,
    visited: usize,
    strings_left: usize,
    places: Map<&'f str, u64>,
    choices: Vec<String>,
}

impl<'f> Twin<'f> {
    fn place_of(&mut self, constant: &'f Value) -> Option<Value> {
        let Value::Str(text) = constant else { return matches!(constant, Value::None).then_some(Value::None) };
        self.strings_left = self.strings_left.checked_sub(1)?;
        let place = self.places.get_or_insert_with(text, || {
            self.choices.push(text.to_string());
            self.choices.len() as u64 - 1
        });
        Some(Value::U64(*place))
    }

    /// The wire that gives the place of this one's text.
    fn of(&mut self, wire: Wire) -> Option<Wire> {
        self.visited += 1;
        let maker = *self.makers.get(&wire).filter(|maker| !maker.volatile && self.visited <= MOST_OPERATIONS)?;
        let (kind, operands) = match (&maker.kind, &maker.operands[..]) {
            (OperationKind::Constant(constant), _) => (OperationKind::Constant(self.place_of(constant)?), Vec::new()),
            (OperationKind::Call { node, constants }, &[place]) if **node == *TEXTS => {
                let constants = constants.iter().map(|constant| self.place_of(constant)).collect::<Option<_>>()?;
                (OperationKind::Call { node: NUMBERS.into(), constants }, vec![place])
            }
            (OperationKind::Choose, &[condition, a, b]) => {
                (OperationKind::Choose, vec![condition, self.of(a)?, self.of(b)?])
            }
            _ => return None,
        };
        let result = Wire((self.first_wire + self.operations.len()) as u32);
        let (operands, results, binding) = (operands[..].into(), [result][..].into(), maker.binding.clone());
        self.operations.push(Operation { kind, operands, results, binding, ..*maker });
        Some(result)
    }
}

/// For each text output that can have a twin: its index, the twin's operations, and its choices.
fn twins(function: &Function) -> Vec<(usize, Vec<Operation>, Vec<String>)> {
    let operations = function.body.operations.iter();
    let makers = &operations.filter_map(|operation| Some((*operation.results.first()?, operation))).collect();
    let (mut twins, mut first_wire, mut strings_left) = (Vec::new(), function.types.len(), MOST_STRINGS);
    for (index, output) in function.outputs.iter().enumerate() {
        if function.types[output.wire.index()] != PortType::Str {
            continue;
        }
        let (operations, visited, places, choices) = Default::default();
        let mut twin = Twin { makers, first_wire, operations, visited, strings_left, places, choices };
        if twin.of(output.wire).is_some() && !twin.choices.is_empty() {
            first_wire += twin.operations.len();
            twins.push((index, twin.operations, twin.choices));
        }
        strings_left = twin.strings_left;
    }
    twins
}

impl Module {
    /// Changes the root, which is a table's function.
    pub(crate) fn with_coding(mut self) -> (Self, Vec<Coded>) {
        let is_ours = |name| self.registry().get(name).is_some_and(|node| !node.from_host);
        let twins = if is_ours(TEXTS) && is_ours(NUMBERS) { twins(&self.unit().functions[0]) } else { Vec::new() };
        let (function, mut coded) = (&mut self.unit_mut().functions[0], Vec::new());
        for (column, operations, choices) in twins {
            coded.push(Coded { outputs: [column, function.outputs.len()], choices: choices.into() });
            function.types.extend(operations.iter().map(|_| PortType::U64));
            function.body.operations.extend(operations);
            function.add_hidden_output(Wire(function.types.len() as u32 - 1));
        }
        (self, coded)
    }
}
