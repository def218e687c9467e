//! Changes to a verified module that keep it so.

use super::{Function, Input, InputKind, Modifiers, Module, Name, Origin, Output, Wire};
use crate::value::{PortType, Value};

impl Module {
    /// Makes these outputs of enclosing blocks outputs of every `for` body too, as if each body read them. A name
    /// that a body has of its own, or that nothing around it binds, is passed over.
    #[doc(hidden)]
    #[must_use]
    pub fn cascading(mut self, names: &[&str]) -> Self {
        let functions = &mut self.unit_mut().functions;
        for index in 0..functions.len() {
            let (outer, later) = functions[index..].split_at_mut(1);
            let Function { traversals, outputs, types, .. } = &mut outer[0];
            for output in outputs.iter().filter(|output| names.contains(&&*output.name)) {
                for traversal in traversals.iter_mut() {
                    let body = &mut later[traversal.body as usize - index - 1];
                    let mut own =
                        body.outputs.iter().map(|own| &own.name).chain(body.inputs.iter().map(|own| &own.name));
                    if !own.any(|name| *name == output.name) {
                        let place = 1 + traversal.comprehension.elements().len() + traversal.cascaded.len();
                        body.insert_extern(place, output.name.clone(), types[output.wire.index()]);
                        traversal.cascaded.push(output.wire);
                    }
                }
            }
        }
        self
    }

    /// The module under another name in failures and diagnostics.
    #[doc(hidden)]
    #[must_use]
    pub fn labelled(mut self, label: &str) -> Self {
        self.unit_mut().label = label.into();
        self
    }

    /// The module without its source positions.
    #[must_use]
    pub fn stripped(mut self) -> Self {
        let unit = self.unit_mut();
        for event in &mut unit.log {
            event.position = None;
        }
        for function in &mut unit.functions {
            for input in &mut function.inputs {
                input.position = None;
            }
            for traversal in &mut function.traversals {
                traversal.position = None;
            }
            function.body.edit_operations(|operation| operation.position = None);
        }
        self
    }
}

impl Function {
    fn insert_extern(&mut self, place: usize, name: Name, port: PortType) {
        let wire = Wire(self.types.len() as u32);
        self.types.push(port);
        self.inputs.insert(
            place,
            Input { name: name.clone(), kind: InputKind::Extern, wire, default: Value::None, position: None },
        );
        self.outputs.push(Output {
            name,
            wire,
            logical: None,
            origin: Origin::Input,
            modifiers: Modifiers::default(),
            statement: 0,
        });
        let written = self
            .initializers
            .iter_mut()
            .flat_map(|initializer| initializer.fallback.iter_mut().chain([&mut initializer.input]));
        for index in written.chain(self.cursors.iter_mut().map(|cursor| &mut cursor.ordinal)) {
            *index += u32::from(*index as usize >= place);
        }
    }
}
