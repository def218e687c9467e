//! A script as the steps of a conformance case, and the answers that an implementation gives to them.

use std::fmt::{self, Write};

use dynadat::fuzzing::{Case, HostCall, Workshop};
use dynadat::{Activation, Compiler, Engine, Kernel, Value};

use crate::spelling::{quoted, spell};

pub enum Step {
    /// A call that the format has no step for, or the batch that the next steps stand for.
    Remark(String),
    Compile,
    At(Vec<u64>, Vec<String>),
    Cycle(u64, Vec<String>),
    Pull(Vec<String>),
    Set(String, Value),
    Narrow(String, usize),
    Init,
    Enter(usize, u64),
    Leave,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Remark(text) => write!(f, "# {text}"),
            Self::Compile => write!(f, "compile"),
            Self::At(place, names) => {
                write!(f, "at {}: {}", Vec::from_iter(place.iter().map(u64::to_string)).join(" "), names.join(" "))
            }
            Self::Cycle(cycle, names) => write!(f, "cycle {cycle}: {}", names.join(" ")),
            Self::Pull(names) => write!(f, "pull {}", names.join(" ")),
            Self::Set(name, value) => write!(f, "set {name} {}", spell(value.as_ref())),
            Self::Narrow(name, index) => write!(f, "narrow {name} {index}"),
            Self::Init => write!(f, "init"),
            Self::Enter(traversal, index) => write!(f, "enter {traversal} {index}"),
            Self::Leave => write!(f, "leave"),
        }
    }
}

/// Rows become the pulls that they equal, and so do the first `most_rows` of a batch.
pub fn steps(case: &Case, most_rows: usize) -> Vec<Step> {
    let coordinates = if case.source.contains("lane: u64") { 2 } else { 1 };
    let (mut steps, mut open) = (vec![Step::Compile], Vec::<&HostCall>::new());
    for call in &case.calls {
        let names = if let Some(HostCall::Select(names)) = open.last().copied() { names.clone() } else { Vec::new() };
        let is_entered = open.iter().any(|call| matches!(call, HostCall::Enter(..)));
        let row = |cycle| {
            if is_entered {
                Step::Cycle(cycle, names.clone())
            } else {
                Step::At(vec![cycle; coordinates], names.clone())
            }
        };
        let remark = || Step::Remark(call.to_string().chars().take(110).collect());
        // A function has a kernel of its own, for which the format has no step.
        let is_in_function = open.iter().any(|call| matches!(call, HostCall::Function(..)));
        match *call {
            _ if is_in_function && *call != HostCall::Leave => steps.push(remark()),
            HostCall::At(ref place) => steps.push(Step::At(place.clone(), Vec::new())),
            HostCall::Row(ref place) => steps.push(Step::At(place.clone(), names)),
            HostCall::Cycle(cycle) => steps.push(row(cycle)),
            HostCall::Pull(ref names) => steps.push(Step::Pull(names.clone())),
            HostCall::Set(_, Value::Reg(..) | Value::Ext(_) | Value::Handle(_)) => steps.push(remark()),
            HostCall::Set(ref name, ref value) => steps.push(Step::Set(name.clone(), value.clone())),
            HostCall::Narrow(ref name, index) => steps.push(Step::Narrow(name.clone(), index)),
            HostCall::Init => steps.push(Step::Init),
            HostCall::Enter(traversal, index) => steps.push(Step::Enter(traversal, index % 3)),
            HostCall::Leave => steps.extend(matches!(open.pop(), Some(HostCall::Enter(..))).then_some(Step::Leave)),
            HostCall::Fill(first, rows, _) | HostCall::Write(_, first, rows) => {
                steps.push(remark());
                steps.extend((0..rows.min(most_rows) as u64).map(|offset| row(first.wrapping_add(offset))));
            }
            HostCall::FillAt(ref places) => {
                steps.push(remark());
                let row = |row| Step::At(places.iter().map(|column: &Vec<u64>| column[row]).collect(), names.clone());
                steps.extend((0..places.first().map_or(0, Vec::len)).take(most_rows).map(row));
            }
            _ => steps.push(remark()),
        }
        if call.opens() {
            open.push(call);
        }
    }
    steps
}

pub type Answer<T = ()> = Result<T, String>;

/// An implementation of the language. Calls go to the activation that was entered last, or else to the root.
pub trait Implementation: Sized {
    fn compile(workshop: &Workshop, case: &Case) -> Answer<Self>;
    fn set_inputs(&mut self, coordinates: &[u64]);
    fn cycle(&mut self, cycle: u64);
    fn pull(&mut self, name: &str) -> Answer<String>;
    fn set(&mut self, name: &str, value: &Value) -> Answer;
    fn narrow(&mut self, cursor: &str, index: usize) -> Answer;
    fn init(&mut self) -> Answer;
    /// Gives the activation's number of cycles.
    fn enter(&mut self, traversal: usize, index: u64) -> Answer<u64>;
    fn leave(&mut self);
}

impl Step {
    /// The outputs that it pulls, once `act` has been done.
    pub fn names(&self) -> &[String] {
        match self {
            Self::At(_, names) | Self::Cycle(_, names) | Self::Pull(names) => names,
            _ => &[],
        }
    }

    /// Does all but its pulls, and gives the answer to that.
    pub fn act(&self, host: &mut impl Implementation) -> Answer<String> {
        let done = |()| "ok".to_owned();
        match self {
            Self::Remark(_) | Self::Pull(_) => {}
            Self::Compile => return Ok(done(())),
            Self::At(place, _) => host.set_inputs(place),
            Self::Cycle(cycle, _) => host.cycle(*cycle),
            Self::Set(name, value) => return host.set(name, value).map(done),
            Self::Narrow(name, index) => return host.narrow(name, *index).map(done),
            Self::Init => return host.init().map(done),
            Self::Enter(traversal, index) => {
                return host.enter(*traversal, *index).map(|count| format!("{count} cycles"));
            }
            Self::Leave => host.leave(),
        }
        Ok(String::new())
    }
}

/// Passes over the steps of an activation that could not be entered, and its `Leave`.
pub fn skip_activation<'a>(steps: &mut impl Iterator<Item = &'a Step>) {
    while let Some(step) = steps.next() {
        match step {
            Step::Enter(..) => skip_activation(steps),
            Step::Leave => return,
            _ => {}
        }
    }
}

pub struct Interpreter {
    root: Box<dyn Kernel>,
    entered: Vec<Activation>,
}

impl Interpreter {
    pub fn kernel(&mut self) -> &mut dyn Kernel {
        self.entered.last_mut().map_or(&mut *self.root, Activation::kernel)
    }
}

pub fn text(error: impl ToString) -> String {
    error.to_string()
}

impl Implementation for Interpreter {
    /// A refusal starts with its code.
    fn compile(workshop: &Workshop, case: &Case) -> Answer<Self> {
        let source = workshop.source(case);
        let root = Compiler::new(&source).options(workshop.options().clone()).compile_with(Engine::Interpreter);
        let root =
            root.map_err(|error| format!("{} {}", error.diagnostics()[0].code, error.diagnostics()[0].message))?;
        Ok(Self { root, entered: Vec::new() })
    }

    fn set_inputs(&mut self, coordinates: &[u64]) {
        self.kernel().set_inputs(coordinates);
    }

    fn cycle(&mut self, cycle: u64) {
        self.entered.last_mut().map(|activation| activation.cycle(cycle));
    }

    fn pull(&mut self, name: &str) -> Answer<String> {
        self.kernel().pull(name).map(|value| spell(value.as_ref())).map_err(text)
    }

    fn set(&mut self, name: &str, value: &Value) -> Answer {
        self.kernel().set_input(name, value.clone()).map_err(text)
    }

    fn narrow(&mut self, cursor: &str, index: usize) -> Answer {
        let partitions = self.kernel().cursor_partitions(cursor).map_err(text)?;
        self.kernel().set_cursor(cursor, partitions.get(index).ok_or("no such partition")?).map_err(text)
    }

    fn init(&mut self) -> Answer {
        self.kernel().init().map_err(text)
    }

    fn enter(&mut self, traversal: usize, index: u64) -> Answer<u64> {
        let activation = self.kernel().traverse(traversal).map_err(text)?.activation(index).map_err(text)?;
        let cycles = activation.cycle_count();
        self.entered.push(activation);
        Ok(cycles)
    }

    fn leave(&mut self) {
        self.entered.pop();
    }
}

/// The steps of a case, each with our interpreter's answer.
fn answered(workshop: &Workshop, case: &Case) -> String {
    let mut host = match Interpreter::compile(workshop, case) {
        Ok(host) => host,
        Err(why) => return format!("compile => error {}\n", why.split(' ').next().unwrap_or_default()),
    };
    let (steps, mut lines) = (steps(case, usize::MAX), String::new());
    let mut rest = steps.iter();
    while let Some(step) = rest.next() {
        let acted = step.act(&mut host);
        if acted.is_err() && matches!(step, Step::Enter(..)) {
            skip_activation(&mut rest);
        }
        let cells = step.names().iter().map(|name| host.pull(name)).chain([acted]);
        let cells = cells.map(|cell| cell.unwrap_or_else(|_| "error".into())).filter(|cell| !cell.is_empty());
        _ = match Vec::from_iter(cells).join(" ; ") {
            answer if answer.is_empty() => writeln!(lines, "{step}"),
            answer => writeln!(lines, "{step} => {answer}"),
        };
    }
    lines
}

/// The lines of a `.case` file after its name.
pub fn case_file(workshop: &Workshop, case: &Case) -> String {
    let mut file = String::new();
    for (name, contents) in Workshop::FILES {
        if case.source.contains(name.trim_end_matches(".polydat")) {
            _ = writeln!(file, "file {name} {}", quoted(contents));
        }
    }
    for line in case.source.lines() {
        _ = writeln!(file, "| {line}");
    }
    let steps = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| answered(workshop, case)));
    file + &steps.unwrap_or_else(|_| steps_alone(case))
}

/// For a program on which the interpreter panics.
fn steps_alone(case: &Case) -> String {
    steps(case, usize::MAX).iter().map(|step| format!("{step}\n")).collect()
}
