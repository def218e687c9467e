//! A function under construction, and putting its inputs, outputs and initializers in the order that hosts see.

use rustc_hash::FxHashMap;

use super::operand::{Operand, Reach};
use crate::diagnostic::Position;
use crate::ir::{Function, Initializer, Input, InputKind, Modifiers, Name, Origin, Output, Wire};
use crate::syntax::ast::{Module, Word};
use crate::value::{PortType, Value};

pub(super) struct Frame<'a> {
    /// Its inputs are not in order yet, so its cursors and initializers name each input by its wire.
    pub function: Function,
    pub scope: usize,
    pub modules: FxHashMap<&'a str, &'a Module<'a>>,
    /// Each input's rank, and the wire of its output.
    ranks: Vec<(Rank, Wire)>,
    initializers: Vec<(InitializerRank, Initializer)>,
    /// Calls of nondeterministic nodes that have no wires.
    pub free_running: Vec<(Wire, Word<'a>)>,
    /// The values of `volatile` and `const` bindings, which say that such a call is meant.
    pub marked: Vec<Wire>,
    /// Whether operations were dropped, which leaves wires that nothing defines.
    pub has_gaps: bool,
}

/// The groups of inputs, in order. A number is a statement's place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rank {
    Coordinate,
    Element,
    /// With the enclosing block's wire.
    Cascaded(Wire),
    Extern(u32),
    Shared(u32),
    ConstSlot(u32),
    Fallback(u32),
}

/// Consts go before shared starts within a round.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct InitializerRank {
    pub round: u32,
    pub is_shared: bool,
    pub statement: u32,
}

impl Rank {
    fn kind(self) -> InputKind {
        match self {
            Self::Coordinate => InputKind::Coordinate,
            Self::Element | Self::Cascaded(_) | Self::Extern(_) => InputKind::Extern,
            Self::Shared(_) => InputKind::Shared,
            Self::ConstSlot(_) => InputKind::ConstSlot,
            Self::Fallback(_) => InputKind::Fallback,
        }
    }

    fn group_and_statement(self) -> (u8, u32) {
        match self {
            Self::Coordinate => (0, 0),
            Self::Element => (1, 0),
            Self::Cascaded(_) => (2, 0),
            Self::Extern(statement) | Self::Shared(statement) => (3, statement),
            Self::ConstSlot(statement) => (4, statement),
            Self::Fallback(statement) => (5, statement),
        }
    }
}

impl Frame<'_> {
    pub fn new(name: Name, scope: usize) -> Self {
        Self {
            function: Function { name, ..Function::default() },
            scope,
            modules: FxHashMap::default(),
            ranks: Vec::new(),
            initializers: Vec::new(),
            free_running: Vec::new(),
            marked: Vec::new(),
            has_gaps: false,
        }
    }

    pub fn new_wire(&mut self, port: PortType) -> Wire {
        self.function.types.push(port);
        Wire(self.function.types.len() as u32 - 1)
    }

    pub fn add_input(
        &mut self,
        name: &str,
        port: PortType,
        rank: Rank,
        default: Value,
        position: Option<Position>,
    ) -> Operand {
        let wire = self.new_wire(port);
        self.function.inputs.push(Input { name: name.into(), kind: rank.kind(), wire, default, position });
        self.ranks.push((rank, wire));
        Operand::new(wire, port, Reach { coordinate: rank == Rank::Coordinate, ..Reach::INPUT })
    }

    /// Makes the output of the newest input a conversion of it.
    pub fn show_newest_input_as(&mut self, wire: Wire) {
        self.ranks.last_mut().into_iter().for_each(|(_, output)| *output = wire);
    }

    pub fn add_initializer(
        &mut self,
        rank: InitializerRank,
        name: Name,
        value: Wire,
        slot: Wire,
        fallback: Option<Wire>,
    ) {
        self.initializers
            .push((rank, Initializer { name, value, input: slot.0, fallback: fallback.map(|wire| wire.0) }));
    }

    /// Orders the inputs and initializers, and makes outputs of the inputs that are. Gives the cascaded wires.
    pub fn order_inputs(&mut self) -> Vec<Wire> {
        let function = &mut self.function;
        let mut inputs: Vec<_> = self.ranks.drain(..).zip(function.inputs.drain(..)).collect();
        inputs.sort_by(|((a, _), first), ((b, _), second)| match (a, b) {
            (Rank::Cascaded(_), Rank::Cascaded(_)) => first.name.cmp(&second.name),
            _ => a.group_and_statement().cmp(&b.group_and_statement()),
        });
        let mut cascaded = Vec::new();
        for ((rank, wire), input) in inputs {
            if let Rank::Cascaded(outer) = rank {
                cascaded.push(outer);
            }
            if !matches!(rank, Rank::ConstSlot(_) | Rank::Fallback(_)) {
                let shared = input.kind == InputKind::Shared;
                let origin = if shared { Origin::Binding } else { Origin::Input };
                let (modifiers, statement) =
                    (Modifiers { shared, ..Modifiers::default() }, rank.group_and_statement().1);
                function.outputs.push(Output { name: input.name.clone(), wire, origin, modifiers, statement });
            }
            function.inputs.push(input);
        }
        self.initializers.sort_by_key(|&(rank, _)| rank);
        function.initializers = self.initializers.drain(..).map(|(_, initializer)| initializer).collect();
        cascaded
    }

    /// Makes cursors and initializers name their inputs by index, once no input will be dropped.
    pub fn index_inputs(&mut self) {
        let Function { inputs, cursors, initializers, .. } = &mut self.function;
        if cursors.is_empty() && initializers.is_empty() {
            return;
        }
        let indices: FxHashMap<u32, u32> = inputs.iter().map(|input| input.wire.0).zip(0..).collect();
        let written =
            initializers.iter_mut().flat_map(|each| std::iter::once(&mut each.input).chain(&mut each.fallback));
        for input in written.chain(cursors.iter_mut().map(|cursor| &mut cursor.ordinal)) {
            *input = indices[input];
        }
    }
}
