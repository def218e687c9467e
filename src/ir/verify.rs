//! The structural verifier. What it accepts, a plan may index without checks.
//!
//! | Code | Rule |
//! |---|---|
//! | V001 | A wire is defined before it is used, and is not used outside its region. |
//! | V002 | A wire is defined once. |
//! | V003 | Operands, results, constants and defaults have the types that their operation, input, cursor or body takes. |
//! | V004 | An operation has as many operands, results and elements as its kind or its node takes. |
//! | V005 | A call has its node's constants, a comprehension has a legal shape, and only a call, a choice or a tile is volatile. |
//! | V006 | A call names a node. Inputs, outputs, cursors and reads each have distinct names. Coordinates come first. An initializer, a cursor and a body have the inputs that they write. |
//! | V007 | Entry points have distinct names and name functions, and `main` names the first. |
//! | V008 | `append`, `hole`, `if` and `for` stand only in a tile. Every function but the first is a table's, or the body of one traversal, the formula of one comprehension or the function of one fold, of an earlier function. |
//! | P002 | Regions and bodies nest within the limit `nesting`, and the operations are within the limit `operations`. |
//! | V009 | A table and a folded function take only coordinates, one more than the parent. A table's name is fit for a file, its first outputs are its counts, and its keys name columns. |

use smallvec::SmallVec;

use super::{
    Block, Cursor, Function, HAS_TABLES, HoleFormat, HoleStyle, Initializer, InputKind, MOST_GENERATIONS, Name,
    Operation, OperationKind, Projection, Traversal, Unit, Wire,
};
use crate::diagnostic::{Code, Diagnostic, Limits, Position, lacking};
use crate::map::Set;
use crate::nodes::{Parameter, Registry};
use crate::traversal::Comprehension;
use crate::value::{PortType, Value};

/// More faults than this are not reported.
const MAX_FAULTS: usize = 64;

/// The types of the seven inputs that hold a cursor's partition.
const PARTITION_INPUTS: [PortType; 7] =
    [PortType::Ext, PortType::U64, PortType::U64, PortType::F64, PortType::F64, PortType::U64, PortType::U64];

/// Where a fault lies, for a stored form to turn into a line or an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub function: usize,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    EntryPoint(usize),
    Table(usize),
    Function,
    Input(usize),
    /// Numbered through the whole function, each before those of its regions.
    Operation(usize),
    Output(usize),
    Initializer(usize),
    Cursor(usize),
    Traversal(usize),
}

const UNKNOWN_NODE: &str = "expected the name of a node";

/// What to do about a node that stored IR names and the registry lacks.
pub(super) const HOST_NODE_HINT: &str =
    "if it is a host's node, pass the registry that has it: `LoadOptions::registry`";

type Fault = (Code, String);
type Checked<T = ()> = Result<T, Fault>;

macro_rules! ensure {
    ($holds:expr, $code:ident, $($message:tt)*) => {
        if !$holds {
            return Err((Code::$code, format!($($message)*)));
        }
    };
}

#[derive(Clone, Copy, PartialEq)]
enum WireState {
    Undefined,
    InScope,
    /// Its region has ended.
    Ended,
}

pub(super) fn verify(unit: &Unit, registry: &Registry, limits: &Limits) -> Findings {
    let Some(root) = unit.functions.first() else {
        let place = Place { function: 0, part: Part::Function };
        let fault = Diagnostic::new(Code::EntryPoint, "expected a function, found none");
        return Findings { faults: vec![(place, fault)], has_needs: false };
    };
    let mut verifier = Verifier {
        unit,
        registry,
        limits,
        faults: Vec::new(),
        has_needs: false,
        depths: SmallVec::from_elem(None, unit.functions.len()),
        names: Set::default(),
        total_operations: 0,
        index: 0,
        function: root,
        states: Vec::new(),
        tile_depth: 0,
        operation_count: 0,
    };
    verifier.entry_points();
    verifier.depths[0] = Some(0);
    verifier.tables();
    for index in 0..unit.functions.len() {
        verifier.function(index);
    }
    Findings { faults: verifier.faults, has_needs: verifier.has_needs }
}

pub(super) struct Findings {
    pub faults: Vec<(Place, Diagnostic)>,
    /// Whether a node that is called needs something that a target or a host may forbid.
    pub has_needs: bool,
}

struct Verifier<'a> {
    unit: &'a Unit,
    registry: &'a Registry,
    limits: &'a Limits,
    faults: Vec<(Place, Diagnostic)>,
    has_needs: bool,
    /// How many bodies lie around each function, once its traversal has been seen.
    depths: SmallVec<[Option<usize>; 4]>,
    /// The names of the list being checked.
    names: Set<&'a str>,
    total_operations: usize,
    index: usize,
    function: &'a Function,
    states: Vec<WireState>,
    tile_depth: u32,
    operation_count: usize,
}

fn same_type(what: &str, expected: PortType, found: PortType) -> Checked {
    ensure!(expected == found, OperandType, "expected `{expected}` for {what}, found `{found}`");
    Ok(())
}

fn same_count(what: &str, expected: usize, found: usize) -> Checked {
    ensure!(expected == found, Arity, "expected {expected} as the number of {what}, found {found}");
    Ok(())
}

fn fits(what: &str, port: PortType, value: &Value) -> Checked {
    let value = value.as_ref();
    ensure!(
        value.is_none() || port.holds(value),
        OperandType,
        "expected a value of type `{port}` for {what}, found `{value}`"
    );
    Ok(())
}

impl<'a> Verifier<'a> {
    #[inline]
    fn report(&mut self, part: Part, position: Option<Position>, result: Checked) {
        if let Err((code, message)) = result
            && self.faults.len() < MAX_FAULTS
        {
            let hint = message.starts_with(UNKNOWN_NODE).then(|| HOST_NODE_HINT.into());
            let fault = Diagnostic { hint, ..Diagnostic::new(code, message).at(position) };
            self.faults.push((Place { function: self.index, part }, fault));
        }
    }

    /// Checks each item of a list whose names must differ.
    fn each<T>(&mut self, items: &'a [T], part: fn(usize) -> Part, check: impl Fn(&mut Self, usize, &'a T) -> Checked) {
        self.names = Set::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            let result = check(self, index, item);
            self.report(part(index), None, result);
        }
    }

    fn distinct(&mut self, what: &str, name: &'a str) -> Checked {
        ensure!(self.names.insert(name), Symbol, "expected a new name for the {what}, found `{name}` again");
        Ok(())
    }

    fn entry_points(&mut self) {
        let Unit { entry_points, functions, .. } = self.unit;
        self.each(entry_points, Part::EntryPoint, |verifier, _, (name, function)| {
            ensure!(
                verifier.names.insert(name),
                EntryPoint,
                "expected a new name for the entry point, found `{name}` again"
            );
            ensure!((*function as usize) < functions.len(), EntryPoint, "expected a function for `{name}`, found none");
            Ok(())
        });
        if !entry_points.iter().any(|(name, function)| &**name == "main" && *function == 0) {
            let message = "expected the entry point `main` to name the first function";
            self.report(Part::Function, None, Err((Code::EntryPoint, message.into())));
        }
    }

    fn function(&mut self, index: usize) {
        let function = &self.unit.functions[index];
        (self.index, self.function, self.operation_count) = (index, function, 0);
        self.states = vec![WireState::Undefined; function.types.len()];
        if self.depths[index].is_none() {
            let message =
                format!("expected a traversal of an earlier function to open `{}`, found none", function.name);
            self.report(Part::Function, None, Err((Code::Nesting, message)));
        }
        self.each(&function.inputs, Part::Input, |verifier, index, _| verifier.input(index));
        self.block(&function.body, 0);
        self.each(&function.outputs, Part::Output, |verifier, _, output| {
            let port = verifier.read(output.wire, "the output")?;
            if let Some(logical) = output.logical {
                ensure!(port == PortType::I64, OperandType, "expected `i64` for a {logical}, found `{port}`");
            }
            verifier.distinct("output", &output.name)
        });
        self.each(&function.initializers, Part::Initializer, |verifier, _, initializer| {
            verifier.initializer(initializer)
        });
        self.each(&function.cursors, Part::Cursor, |verifier, _, cursor| verifier.cursor(cursor));
        for (index, traversal) in function.traversals.iter().enumerate() {
            let result = self.traversal(traversal);
            self.report(Part::Traversal(index), traversal.position, result);
        }
    }

    fn define(&mut self, wire: Wire) -> Checked<PortType> {
        let state = self
            .states
            .get_mut(wire.index())
            .ok_or_else(|| (Code::OperandType, "expected a type for the wire".into()))?;
        ensure!(*state == WireState::Undefined, Redefinition, "expected a new wire, found one that is already defined");
        *state = WireState::InScope;
        Ok(self.function.types[wire.index()])
    }

    #[inline]
    fn read(&self, wire: Wire, what: &str) -> Checked<PortType> {
        let found = match self.states.get(wire.index()) {
            Some(WireState::InScope) => return Ok(self.function.types[wire.index()]),
            None | Some(WireState::Undefined) => "one that is not defined before it",
            Some(WireState::Ended) => "one whose region has ended",
        };
        Err((Code::UndefinedWire, format!("expected a wire in scope for {what}, found {found}")))
    }

    fn input(&mut self, index: usize) -> Checked {
        let inputs = &self.function.inputs;
        let (input, name) = (&inputs[index], &inputs[index].name);
        let port = self.define(input.wire)?;
        self.distinct("input", name)?;
        if input.kind == InputKind::Coordinate {
            let leads = inputs[..index].last().is_none_or(|previous| previous.kind == InputKind::Coordinate);
            ensure!(leads, Symbol, "expected the coordinate `{name}` before every other kind of input");
            same_type("a coordinate", PortType::U64, port)?;
            ensure!(input.default == Value::U64(0), OperandType, "expected the coordinate `{name}` to start at 0");
        }
        fits("the default", port, &input.default)
    }

    fn block(&mut self, block: &'a Block, depth: usize) {
        for operation in &block.operations {
            self.head(operation, depth);
            if depth <= self.limits.nesting && operation.regions().next().is_some() {
                self.regions(operation, depth);
            }
        }
    }

    /// Checks an operation but for its regions. It is apart from `block` to keep that recursion's frames small.
    fn head(&mut self, operation: &'a Operation, depth: usize) {
        let part = Part::Operation(self.operation_count);
        self.operation_count += 1;
        self.total_operations += 1;
        if self.is_plainly_right(operation) {
            self.states[operation.results[0].index()] = WireState::InScope;
            return;
        }
        if self.is_plain_piece(operation) {
            return;
        }
        let checked = self.operation(operation, depth);
        // Whatever else is wrong, the wires are defined, so that one fault is not reported at each of their uses.
        let mut defined = Ok(());
        for &wire in operation.results.iter().chain(operation.elements()) {
            defined = defined.and(self.define(wire).map(drop));
        }
        self.report(part, operation.position, defined.and(checked));
    }

    /// A quick yes for the usual operation: a call or a constant with one new result. After a no, `operation` decides.
    #[inline]
    fn is_plainly_right(&self, operation: &Operation) -> bool {
        let typed = |wire: &Wire, state| {
            (self.states.get(wire.index()) == Some(&state)).then(|| self.function.types[wire.index()])
        };
        let [result] = &operation.results[..] else { return false };
        let Some(result) =
            typed(result, WireState::Undefined).filter(|_| self.total_operations <= self.limits.operations)
        else {
            return false;
        };
        match &operation.kind {
            OperationKind::Call { node, constants } => self.registry.get(node).is_some_and(|node| {
                let operands = operation.operands.iter().map(|wire| typed(wire, WireState::InScope));
                node.needs.is_empty() && node.signature.plainly_fits(operands, constants, result)
            }),
            OperationKind::Constant(value) => {
                operation.operands.is_empty() && !operation.volatile && result.holds(value.as_ref())
            }
            _ => false,
        }
    }

    /// The same for the usual piece of a tile: text, or a hole of a number or a string.
    fn is_plain_piece(&self, operation: &Operation) -> bool {
        let is_shown = |wire: Wire| {
            self.states.get(wire.index()) == Some(&WireState::InScope)
                && self.function.types[wire.index()] <= PortType::Str
        };
        let has_its_operands = match (&operation.kind, &operation.operands[..]) {
            (OperationKind::Append(_), []) => true,
            (OperationKind::Hole(style), &[wire]) => is_shown(wire) && !matches!(style.format, HoleFormat::Logical(_)),
            _ => false,
        };
        has_its_operands
            && self.tile_depth > 0
            && operation.results.is_empty()
            && !operation.volatile
            && self.total_operations <= self.limits.operations
    }

    fn regions(&mut self, operation: &'a Operation, depth: usize) {
        let outside = self.tile_depth;
        self.tile_depth += u32::from(matches!(operation.kind, OperationKind::Tile(_)));
        for region in operation.regions() {
            self.block(region, depth + 1);
            for inner in &region.operations {
                self.end(&inner.results);
            }
        }
        self.end(operation.elements());
        self.tile_depth = outside;
    }

    fn end(&mut self, wires: &[Wire]) {
        for wire in wires {
            if let Some(state) = self.states.get_mut(wire.index()) {
                *state = WireState::Ended;
            }
        }
    }

    fn types_of(&self, wires: &[Wire]) -> SmallVec<[PortType; 8]> {
        wires.iter().filter_map(|wire| self.function.types.get(wire.index()).copied()).collect()
    }

    fn operation(&mut self, operation: &Operation, depth: usize) -> Checked {
        let Limits { nesting, operations: most, .. } = *self.limits;
        ensure!(self.total_operations - 1 != most, Limit, "more operations than the limit `operations` of {most}");
        let is_too_deep = depth > nesting && operation.regions().next().is_some();
        ensure!(!is_too_deep, Limit, "regions nest deeper than the limit `nesting` of {nesting}");
        let (name, mut operands) = (operation.name(), SmallVec::<[PortType; 8]>::new());
        for &wire in &operation.operands {
            operands.push(self.read(wire, "an operand")?);
        }
        let results = self.types_of(&operation.results);
        let counts = |operand_count, result_count| {
            same_count("operands", operand_count, operands.len()).and(same_count(
                "results",
                result_count,
                results.len(),
            ))
        };
        match &operation.kind {
            OperationKind::Call { node, constants } => {
                if let Some(function) = operation.folded_function() {
                    self.fold(function)?;
                }
                return self.call(node, &operands, constants, &results);
            }
            OperationKind::Tile(_) => {
                return counts(operands.len(), 1).and_then(|()| same_type("a tile", PortType::Str, results[0]));
            }
            OperationKind::Choose => {
                counts(3, 1)?;
                same_type("a choice's condition", PortType::U64, operands[0])?;
                return operands[1..].iter().try_for_each(|&found| same_type("a choice's operand", results[0], found));
            }
            OperationKind::Constant(_) => {}
            _ => ensure!(self.tile_depth > 0, Nesting, "expected `{name}` inside a tile, found it outside"),
        }
        ensure!(
            !operation.volatile,
            Attribute,
            "expected `volatile` only on a call, a choice or a tile, found it on `{name}`"
        );
        match &operation.kind {
            OperationKind::Constant(value) => counts(0, 1).and_then(|()| fits("the constant", results[0], value)),
            OperationKind::Hole(_) | OperationKind::If { .. } => {
                counts(1, 0)?;
                let is_opaque = matches!(operands[0], PortType::Ext | PortType::Handle) || operands[0].is_register();
                ensure!(
                    !is_opaque,
                    OperandType,
                    "expected a type that a tile can show for `{name}`, found `{}`",
                    operands[0]
                );
                if let OperationKind::Hole(HoleStyle { format: HoleFormat::Logical(logical), .. }) = operation.kind {
                    ensure!(
                        operands[0] == PortType::I64,
                        OperandType,
                        "expected `i64` for a {logical}, found `{}`",
                        operands[0]
                    );
                }
                Ok(())
            }
            OperationKind::For(projection) => {
                counts(projection.reads.len(), 0).and_then(|()| self.projection(projection))
            }
            _ => counts(0, 0),
        }
    }

    fn call(&mut self, name: &str, operands: &[PortType], constants: &[Value], results: &[PortType]) -> Checked {
        let unknown = || match self.registry.refusal(name) {
            Some(refusal) => (refusal.code, refusal.message),
            None => (Code::Symbol, format!("{UNKNOWN_NODE}, found `{name}`")),
        };
        let node = self.registry.get(name).ok_or_else(unknown)?;
        self.has_needs |= !node.needs.is_empty();
        let signature = &node.signature;
        let (_, expected) = node.check(operands, constants).map_err(|message| {
            let takes = |(parameter, &port): (&Parameter, _)| parameter.takes(port);
            let code =
                match signature.wire_parameters(operands.len()).map(|parameters| parameters.zip(operands).all(takes)) {
                    None => Code::Arity,
                    Some(false) => Code::OperandType,
                    Some(true) => Code::Attribute,
                };
            (code, message)
        })?;
        same_count("results", expected.len(), results.len())?;
        expected.iter().zip(results).try_for_each(|(&expected, &found)| same_type("a result", expected, found))
    }

    /// Takes a later function as that of a table or of a fold.
    fn claim_rows(&mut self, function: u32, role: &str) -> Checked<&'a Function> {
        let function = self.claim(function, role)?;
        let takes_rows = (1..=MOST_GENERATIONS).contains(&function.inputs.len())
            && function.coordinate_count() == function.inputs.len()
            && function.traversals.is_empty()
            && function.cursors.is_empty()
            && !function.outputs.is_empty();
        ensure!(
            takes_rows,
            Table,
            "expected 1 to {MOST_GENERATIONS} coordinates, operations and outputs in `{}`",
            function.name
        );
        Ok(function)
    }

    fn fold(&mut self, function: u32) -> Checked {
        self.claim_rows(function, "function of a fold")?;
        let is_shallow = self.depths[function as usize] <= Some(2 * MOST_GENERATIONS);
        ensure!(is_shallow, Limit, "sums of children nest deeper than the limit of {}", 2 * MOST_GENERATIONS);
        Ok(())
    }

    fn tables(&mut self) {
        let Unit { tables, functions, .. } = self.unit;
        if !HAS_TABLES {
            if !tables.is_empty() {
                self.report(Part::Table(0), None, Err((Code::Unavailable, lacking("a table", "tables"))));
            }
            return;
        }
        let by_name = tables.iter().map(|table| (table.name.to_ascii_lowercase(), table)).collect();
        for (index, table) in tables.iter().enumerate() {
            let checked = self.claim_rows(table.function, "function of a table").and_then(|function| {
                table.check(function, &by_name, functions).map_err(|message| (Code::Table, message))
            });
            self.report(Part::Table(index), None, checked);
        }
    }

    fn projection(&mut self, projection: &Projection) -> Checked {
        let elements = projection.comprehension.elements();
        self.comprehension(&projection.comprehension, projection.reads.iter())?;
        same_count("elements", elements.len(), projection.elements.len())?;
        let found = self.types_of(&projection.elements);
        elements.iter().zip(found).try_for_each(|((_, expected), found)| same_type("an element", *expected, found))
    }

    /// The type of an input of a function, which must be of one of these kinds.
    fn input_type(function: &Function, index: usize, kinds: &[InputKind], what: &str) -> Checked<PortType> {
        let input = function.inputs.get(index).filter(|input| kinds.contains(&input.kind));
        let port = input.and_then(|input| function.types.get(input.wire.index()));
        port.copied()
            .ok_or_else(|| (Code::Symbol, format!("expected input {index} of `{}` to be {what}", function.name)))
    }

    fn initializer(&self, initializer: &Initializer) -> Checked {
        let port = self.read(initializer.value, "the initializer")?;
        let kinds = [InputKind::ConstSlot, InputKind::Shared];
        let slot =
            Self::input_type(self.function, initializer.input as usize, &kinds, "a const slot or a shared input")?;
        same_type("the initializer", slot, port)?;
        initializer.fallback.iter().try_for_each(|&index| {
            same_type(
                "the fallback",
                slot,
                Self::input_type(self.function, index as usize, &[InputKind::Fallback], "a fallback")?,
            )
        })
    }

    fn cursor(&mut self, cursor: &'a Cursor) -> Checked {
        self.distinct("cursor", &cursor.name)?;
        for &bound in cursor.start.iter().chain([&cursor.end]) {
            same_type("a cursor's bound", PortType::U64, self.read(bound, "a cursor's bound")?)?;
        }
        let over = cursor.over.map(|wire| self.read(wire, "`over`")).transpose()?;
        if let Some(port) = over {
            ensure!(
                matches!(port, PortType::Str | PortType::Ext),
                OperandType,
                "expected `str` or `ext` for `over`, found `{port}`"
            );
        }
        let fields = [PortType::U64].into_iter().chain(over.into_iter().flat_map(|_| PARTITION_INPUTS));
        fields.zip(cursor.ordinal as usize..).try_for_each(|(expected, index)| {
            let found = Self::input_type(self.function, index, &[InputKind::Extern], "an extern for the cursor")?;
            same_type("a cursor's input", expected, found)
        })
    }

    /// Takes a later function as a body or a formula of this one.
    fn claim(&mut self, function: u32, role: &str) -> Checked<&'a Function> {
        let index = function as usize;
        let is_free = index > self.index && self.depths.get(index) == Some(&None);
        ensure!(is_free, Nesting, "expected a later function that no other traversal opens as the {role}");
        let (depth, nesting) = (self.depths[self.index].unwrap_or(0) + 1, self.limits.nesting);
        self.depths[index] = Some(depth);
        ensure!(depth <= nesting, Limit, "bodies nest deeper than the limit `nesting` of {nesting}");
        Ok(&self.unit.functions[index])
    }

    /// The types of a formula's outputs. Opening checks those of its inputs as it writes them.
    fn formula(&mut self, comprehension: &Comprehension) -> Checked<Vec<PortType>> {
        let Some(function) = comprehension.formula else { return Ok(Vec::new()) };
        let formula = self.claim(function, "formula")?;
        let is_plain = formula.traversals.is_empty() && formula.cursors.is_empty() && formula.initializers.is_empty();
        ensure!(is_plain, Nesting, "expected only operations and outputs in the formula `{}`", formula.name);
        let elements = comprehension.elements().iter().map(|(name, _)| name);
        let known: Set<_> = elements.chain(comprehension.reads()).collect();
        if let Some(input) = formula.inputs.iter().find(|input| !known.contains(&input.name)) {
            return Err((
                Code::Symbol,
                format!("expected an element or a read as the formula's input, found `{}`", input.name),
            ));
        }
        Ok(formula.outputs.iter().map_while(|output| formula.types.get(output.wire.index()).copied()).collect())
    }

    fn comprehension<'n>(&mut self, comprehension: &Comprehension, reads: impl Iterator<Item = &'n Name>) -> Checked {
        let outputs = self.formula(comprehension)?;
        comprehension.verify(&outputs).map_err(|message| (Code::Attribute, message))?;
        let mut names = Set::default();
        for name in reads {
            ensure!(names.insert(name), Symbol, "expected a new name for the read, found `{name}` again");
        }
        match comprehension.reads().iter().find(|name| !names.contains(name)) {
            Some(name) => Err((Code::Symbol, format!("expected a wire for `{name}`, which the comprehension reads"))),
            None => Ok(()),
        }
    }

    fn traversal(&mut self, traversal: &Traversal) -> Checked {
        let body = self.claim(traversal.body, "body")?;
        self.comprehension(&traversal.comprehension, traversal.reads.iter().map(|(name, _)| name))?;
        traversal.reads.iter().try_for_each(|(_, wire)| self.read(*wire, "a read").map(drop))?;
        Self::input_type(body, 0, &[InputKind::Coordinate], "a coordinate")?;
        let is_alone = body.inputs.get(1).is_some_and(|input| input.kind != InputKind::Coordinate);
        ensure!(is_alone, Symbol, "expected one coordinate and then the elements as the inputs of `{}`", body.name);
        let elements = traversal.comprehension.elements().iter().map(|&(_, port)| Ok(port));
        let cascaded = traversal.cascaded.iter().map(|&wire| self.read(wire, "a cascade"));
        elements.chain(cascaded).zip(1..).try_for_each(|(expected, index)| {
            let found = Self::input_type(body, index, &[InputKind::Extern], "an extern for an element or a cascade")?;
            same_type("an input of the body", expected?, found)
        })
    }
}
