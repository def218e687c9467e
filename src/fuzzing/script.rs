//! Host calls, and a generator of them for any program.

use super::choices::Choices;
use crate::ir::{Function, Input, InputKind, Module, OperationKind, Origin};
use crate::nodes::RowFormat;
use crate::value::{PortType, Value};

/// One call of a host. Any list of them is a script: a call that makes no sense where it stands does nothing.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum HostCall {
    /// Writes the coordinates.
    At(Vec<u64>),
    /// Pulls each output, whether or not the one before failed.
    Pull(Vec<String>),
    /// Writes an input.
    Set(String, Value),
    /// Writes the cell of a root's `shared` binding, past the kernel.
    Publish(String, Value),
    /// Attaches a new cell that holds this value.
    Attach(String, Value),
    /// Narrows a cursor to the partition of this index.
    Narrow(String, usize),
    /// Captures the consts again.
    Init,
    /// Brings every output up to date.
    Eval,
    /// Makes every step stale.
    Invalidate,
    /// Directs the calls up to the matching `Leave` to a fork.
    Fork,
    /// Directs them to an activation: of which traversal, and which one, modulo their number.
    Enter(usize, u64),
    /// Directs them to a selection.
    Select(Vec<String>),
    /// Ends a `Fork`, an `Enter`, a `Select` or a `Function`.
    Leave,
    /// Computes a selection's row at a cycle, or moves an activation there.
    Cycle(u64),
    /// Computes a selection's row at these coordinates.
    Row(Vec<u64>),
    /// Fills a selection's columns: from which cycle, how many rows, and whether with validity masks.
    Fill(u64, usize, bool),
    /// Fills them at given coordinates, a column for each.
    FillAt(Vec<Vec<u64>>),
    /// Writes a selection's rows: in which format, from which cycle, and how many.
    Write(RowFormat, u64, usize),
    /// Writes the innermost rows of a traversal's first activations as CSV, through an `ActivationBatch`: of which
    /// traversal, how many rows at a time, and which outputs.
    WriteActivations(usize, usize, Vec<String>),
    /// Writes some columns of a table's rows.
    WriteTable {
        /// The table.
        name: String,
        /// How its rows are written.
        format: RowFormat,
        /// The first top row, modulo their number, and how many.
        top_rows: (u64, u64),
        /// How many rows it writes at a time.
        rows_a_call: usize,
        /// The columns.
        columns: Vec<String>,
    },
    /// Prepares a selection, or puts a function's clone in its place.
    Prepare,
    /// Directs the calls up to the matching `Leave` to a new function of these inputs and outputs. A name that ends in `?` is
    /// an `Option`.
    Function(Vec<String>, Vec<String>),
    /// Calls a function.
    Call(Vec<Value>),
    /// Calls it on columns: of how many rows, in the layouts of which seed, and for each the values that it repeats.
    CallColumns(usize, u64, Vec<Vec<Value>>),
}

impl HostCall {
    /// Whether a `Leave` matches it.
    pub fn opens(&self) -> bool {
        matches!(self, Self::Fork | Self::Enter(..) | Self::Select(_) | Self::Function(..))
    }
}

/// The most outputs that one `Pull` names.
const MOST_PULLED: usize = 48;

struct Script<'a> {
    choices: Choices<'a>,
    functions: &'a [Function],
    /// The program's own constants. What it compares an input with is seldom drawn by chance.
    constants: Vec<&'a Value>,
    calls: Vec<HostCall>,
}

/// A script of calls for a program. It pulls outputs, and takes some by rows, as columns and as text, between writes. Last it
/// calls a function.
pub fn script(module: &Module, seed: u64) -> Vec<HostCall> {
    let functions = &module.unit().functions;
    let mut script =
        Script { choices: Choices::Seeded(!seed), functions, constants: constants(functions), calls: Vec::new() };
    script.kernel(&functions[0], true);
    for table in &module.unit().tables {
        script.table(&table.name, &functions[table.function as usize]);
    }
    script.function(&functions[0]);
    script.calls
}

fn constants(functions: &[Function]) -> Vec<&Value> {
    let mut found = Vec::new();
    for operation in functions.iter().flat_map(|function| function.body.all_operations()) {
        match &operation.kind {
            OperationKind::Constant(value) => found.push(value),
            OperationKind::Call { constants, .. } => found.extend(constants),
            _ => {}
        }
    }
    found
}

/// A constant, or the value that lies `step` (-1, 0 or 1) from it, as an input of this type takes it.
fn neighbour(constant: &Value, step: i64, port: PortType) -> Option<Value> {
    let (word, float) = match *constant {
        Value::U64(number) => (number, number as f64),
        Value::I64(number) => (number as u64, number as f64),
        Value::F64(number) => (if number < 0.0 { number as i64 as u64 } else { number as u64 }, number),
        Value::Str(ref text) if matches!(port, PortType::Str | PortType::Dyn) => {
            let shorter = text.char_indices().last().map_or("", |(end, _)| &text[..end]);
            return Some([shorter, text, &format!("{text} ")][(step + 1) as usize].into());
        }
        _ => return None,
    };
    let word = word.wrapping_add_signed(step);
    match if port == PortType::Dyn { constant.as_ref().kind()? } else { port } {
        PortType::U8 | PortType::U16 | PortType::U32 | PortType::U64 => Some(word.into()),
        PortType::I8 | PortType::I16 | PortType::I32 | PortType::I64 => Some((word as i64).into()),
        PortType::F32 | PortType::F64 => Some([float.next_down(), float, float.next_up()][(step + 1) as usize].into()),
        _ => None,
    }
}

fn coordinates(function: &Function) -> usize {
    function.inputs.iter().filter(|input| input.kind == InputKind::Coordinate).count()
}

impl Script<'_> {
    fn kernel(&mut self, function: &Function, is_root: bool) {
        let unset =
            function.inputs.iter().filter(|input| input.kind == InputKind::Extern && input.default == Value::None);
        for input in unset.filter(|input| is_root || input.name.starts_with('e')) {
            if self.choices.percent(85) {
                let value = self.value(function.types[input.wire.index()]);
                self.calls.push(HostCall::Set(input.name.to_string(), value));
            }
        }
        let (rounds, selections) = (self.choices.between(3, 6), self.choices.between(0, 8));
        for round in 0..rounds {
            if round == selections % rounds || round == 0 && selections == 8 {
                self.selection(function);
            }
            while self.choices.percent(35) {
                self.change(function);
            }
            if round == 0 || self.choices.percent(80) {
                let call = if is_root { HostCall::At(self.place(function)) } else { HostCall::Cycle(self.cycle()) };
                self.calls.push(call);
            }
            let (is_whole, is_fork) = (round + 1 == rounds || self.choices.percent(60), self.choices.percent(4));
            let pull = HostCall::Pull(if is_whole { self.all(function) } else { self.some(function, false) });
            self.calls.extend(is_fork.then(|| [HostCall::Fork, pull.clone(), HostCall::Leave]).into_iter().flatten());
            self.calls.push(pull);
        }
        for (index, traversal) in function.traversals.iter().enumerate() {
            if self.choices.percent(60) {
                self.write_activations(index, &self.functions[traversal.body as usize]);
            }
            for _ in 0..if is_root { self.choices.between(1, 2) } else { 1 } {
                self.calls.push(HostCall::Enter(index, self.choices.word()));
                self.kernel(&self.functions[traversal.body as usize], false);
                self.calls.push(HostCall::Leave);
            }
        }
    }

    fn table(&mut self, name: &str, function: &Function) {
        for share in [100, 30] {
            let columns = function.columns().iter().filter(|_| self.choices.percent(share));
            let columns = columns.map(|column| column.name.to_string()).collect();
            let (format, first) = (*self.choices.pick(&[RowFormat::Csv, RowFormat::JsonLines]), self.cycle());
            let (top_rows, rows_a_call) =
                ((first, self.rows().min(150) as u64), *self.choices.pick(&[1, 30, 200, 5000]));
            self.calls.push(HostCall::WriteTable { name: name.into(), format, top_rows, rows_a_call, columns });
        }
    }

    fn write_activations(&mut self, traversal: usize, body: &Function) {
        let mut innermost = body;
        while let Some(inner) = innermost.traversals.first() {
            innermost = &self.functions[inner.body as usize];
        }
        let (rows, names) = (*self.choices.pick(&[1, 7, 64, 200]), self.some(innermost, false));
        self.calls.push(HostCall::WriteActivations(traversal, rows, names));
    }

    /// Now and then one of the program's constants or a neighbour of it.
    fn near_a_constant(&mut self, port: PortType) -> Option<Value> {
        if self.constants.is_empty() || !self.choices.percent(30) {
            return None;
        }
        neighbour(self.constants[self.choices.below(self.constants.len())], *self.choices.pick(&[0, 0, -1, 1]), port)
    }

    fn value(&mut self, port: PortType) -> Value {
        self.near_a_constant(port).unwrap_or_else(|| self.choices.value(port))
    }

    fn cycle(&mut self) -> u64 {
        if let Some(Value::U64(cycle)) = self.near_a_constant(PortType::U64) {
            return cycle;
        }
        if self.choices.percent(25) { self.choices.below(2000) as u64 } else { self.choices.word() }
    }

    fn place(&mut self, function: &Function) -> Vec<u64> {
        let count = if self.choices.percent(5) { self.choices.below(4) } else { coordinates(function) };
        (0..count).map(|_| self.cycle()).collect()
    }

    fn all(&mut self, function: &Function) -> Vec<String> {
        let outputs = function.outputs.iter().filter(|output| output.origin != Origin::Input);
        let mut names: Vec<_> = outputs.map(|output| output.name.to_string()).collect();
        while names.len() > MOST_PULLED {
            names.swap_remove(self.choices.below(names.len()));
        }
        if self.choices.percent(40) {
            names.reverse();
        }
        names
    }

    /// A few outputs, the later ones more often, since they have the larger cones.
    fn some(&mut self, function: &Function, only_columns: bool) -> Vec<String> {
        let has_column = |port: PortType| port.is_word() || port == PortType::Str;
        let outputs = function.outputs.iter().rev();
        let outputs = outputs.filter(|output| !only_columns || has_column(function.types[output.wire.index()]));
        let mut names = Vec::new();
        let least = usize::from(!self.choices.percent(3));
        for _ in 0..self.choices.between(least, 6) {
            let reach = *self.choices.pick(&[1, 3, 6, usize::MAX]);
            let name = self.choices.among(outputs.clone().take(reach)).map(|output| output.name.to_string());
            names.extend(name.filter(|name| !names.contains(name) || self.choices.percent(10)));
        }
        names
    }

    fn change(&mut self, function: &Function) {
        let writable = function.inputs.iter().filter(|input| input.kind != InputKind::Coordinate);
        let (input, cursor) = (self.choices.among(writable), self.choices.among(function.cursors.iter()));
        let call = match (self.choices.below(12), input, cursor) {
            (0..4, _, Some(cursor)) => HostCall::Narrow(cursor.name.to_string(), self.choices.below(3)),
            (0..9, Some(input), _) => {
                let (name, port) = (input.name.to_string(), function.types[input.wire.index()]);
                let value = match self.choices.below(30) {
                    0..3 => Value::None,
                    3 => self.choices.value(PortType::Dyn),
                    _ => self.value(port),
                };
                match self.choices.below(4) {
                    0 | 1 if input.kind == InputKind::Shared => HostCall::Publish(name, value),
                    2 if input.kind == InputKind::Shared => HostCall::Attach(name, value),
                    _ => HostCall::Set(name, value),
                }
            }
            _ => self.choices.pick(&[HostCall::Init, HostCall::Eval, HostCall::Invalidate]).clone(),
        };
        self.calls.push(call);
    }

    /// Around the lengths at which a batch takes another path: one pass of a vector loop, and one or several chunks.
    fn rows(&mut self) -> usize {
        match self.choices.below(40) {
            0..6 => self.choices.below(10),
            6..18 => self.choices.between(15, 34),
            18..31 => self.choices.between(63, 70),
            31..34 => self.choices.between(120, 170),
            34..38 => *self.choices.pick(&[256, 256, 512, 1024]) + self.choices.below(5) - 2,
            _ => self.choices.between(171, 1400),
        }
    }

    fn first_cycle(&mut self) -> u64 {
        self.cycle().wrapping_sub(self.choices.below(20) as u64)
    }

    fn selection(&mut self, function: &Function) {
        let only_columns = self.choices.percent(75);
        let mut names = self.some(function, only_columns);
        if self.choices.percent(4) {
            // More columns than there are registers for their addresses.
            for _ in 0..5 {
                names.extend(self.some(function, only_columns));
            }
        }
        self.calls.push(HostCall::Select(names));
        if self.choices.percent(2) {
            self.calls.push(HostCall::Prepare);
        }
        let start = self.choices.below(3);
        for way in (start..).take(self.choices.between(3, 4)) {
            while self.choices.percent(20) {
                self.change(function);
            }
            let call = match (way % 3, self.choices.percent(30)) {
                (0, false) => {
                    let cycles = [self.cycle(), self.cycle(), self.cycle()];
                    self.calls.extend(cycles.map(HostCall::Cycle));
                    HostCall::Cycle(self.cycle())
                }
                (0, true) => HostCall::Row(self.place(function)),
                (1, false) => HostCall::Fill(self.first_cycle(), self.rows(), self.choices.percent(75)),
                (1, true) => {
                    let rows = self.rows();
                    HostCall::FillAt(
                        (0..coordinates(function)).map(|_| (0..rows).map(|_| self.cycle()).collect()).collect(),
                    )
                }
                _ => {
                    let formats = RowFormat::ALL;
                    HostCall::Write(*self.choices.pick(&formats), self.first_cycle(), self.rows())
                }
            };
            self.calls.push(call);
            if self.choices.percent(15) {
                let names = self.some(function, false);
                self.calls.push(HostCall::Pull(names));
            }
        }
        self.calls.push(HostCall::Leave);
    }

    /// Some of the inputs that can be arguments, in any order, each with its type and whether it is optional.
    fn parameters<'f>(&mut self, function: &'f Function) -> Vec<(&'f Input, PortType, bool)> {
        let (share, optional_share) = (*self.choices.pick(&[50, 90, 100]), *self.choices.pick(&[0, 40, 100]));
        let mut parameters = Vec::new();
        for input in &function.inputs {
            if matches!(input.kind, InputKind::Coordinate | InputKind::Extern) && self.choices.percent(share) {
                let is_optional = input.kind == InputKind::Extern && self.choices.percent(optional_share);
                let place = self.choices.below(parameters.len() + 1);
                parameters.insert(place, (input, function.types[input.wire.index()], is_optional));
            }
        }
        parameters
    }

    fn argument(&mut self, port: PortType, is_optional: bool) -> Value {
        if is_optional && self.choices.percent(25) { Value::None } else { self.value(port) }
    }

    fn function(&mut self, function: &Function) {
        let parameters = self.parameters(function);
        let marked = |name: &str, is_optional| format!("{name}{}", if is_optional { "?" } else { "" });
        let inputs = parameters.iter().map(|&(input, _, is_optional)| marked(&input.name, is_optional)).collect();
        let only_columns = self.choices.percent(75);
        let outputs = self.some(function, only_columns);
        let outputs = outputs.iter().map(|name| marked(name, self.choices.percent(50))).collect();
        self.calls.push(HostCall::Function(inputs, outputs));
        let is_unset = |input: &&Input| input.kind == InputKind::Extern && input.default == Value::None;
        for input in function.inputs.iter().filter(is_unset) {
            if self.choices.percent(85) {
                let value = self.value(function.types[input.wire.index()]);
                self.calls.push(HostCall::Set(input.name.to_string(), value));
            }
        }
        for _ in 0..self.choices.between(4, 9) {
            let call = match self.choices.below(20) {
                0..2 => {
                    self.change(function);
                    continue;
                }
                2 => HostCall::Pull(self.some(function, false)),
                3 => HostCall::Prepare,
                4..9 => {
                    let has_gaps = self.choices.percent(70);
                    let column = |&(_, port, is_optional): &(_, _, bool)| {
                        (0..*self.choices.pick(&[1, 2, 3, 5, 7, 11]))
                            .map(|_| self.argument(port, is_optional && has_gaps))
                            .collect()
                    };
                    let columns = parameters.iter().map(column).collect();
                    HostCall::CallColumns(self.rows().min(520), self.choices.word(), columns)
                }
                _ => HostCall::Call(
                    parameters.iter().map(|&(_, port, is_optional)| self.argument(port, is_optional)).collect(),
                ),
            };
            self.calls.push(call);
        }
        self.calls.push(HostCall::Leave);
    }
}
