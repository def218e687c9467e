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

/// Rows and batches become the pulls that they equal.
pub fn steps(case: &Case) -> Vec<Step> {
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
        let remark = || Step::Remark(format!("{call:?}").chars().take(110).collect());
        match *call {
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
                steps.extend((0..rows as u64).map(|offset| row(first.wrapping_add(offset))));
            }
            HostCall::FillAt(ref places) => {
                steps.push(remark());
                let row = |row| Step::At(places.iter().map(|column: &Vec<u64>| column[row]).collect(), names.clone());
                steps.extend((0..places.first().map_or(0, Vec::len)).map(row));
            }
            _ => steps.push(remark()),
        }
        open.extend(matches!(call, HostCall::Fork | HostCall::Enter(..) | HostCall::Select(_)).then_some(call));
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

/// Each step's answer, if it has one. The steps within an activation that could not be entered have none.
pub fn answers<T: Implementation>(workshop: &Workshop, case: &Case, steps: &[Step]) -> Answer<Vec<Option<String>>> {
    let (mut host, mut skipped) = (T::compile(workshop, case)?, 0);
    let row = |host: &mut T, names: &[String]| {
        Ok(Vec::from_iter(names.iter().map(|name| host.pull(name).unwrap_or_else(|_| "error".into()))).join(" ; "))
    };
    let answer = |step: &Step| {
        let done = |()| "ok".to_owned();
        let answer = match step {
            Step::Enter(..) | Step::Leave if skipped > 0 => {
                skipped += if matches!(step, Step::Leave) { -1 } else { 1 };
                return None;
            }
            _ if skipped > 0 => return None,
            Step::Remark(_) => Ok(String::new()),
            Step::Compile => Ok(done(())),
            Step::At(place, names) => {
                host.set_inputs(place);
                row(&mut host, names)
            }
            Step::Cycle(cycle, names) => {
                host.cycle(*cycle);
                row(&mut host, names)
            }
            Step::Pull(names) => row(&mut host, names),
            Step::Set(name, value) => host.set(name, value).map(done),
            Step::Narrow(name, index) => host.narrow(name, *index).map(done),
            Step::Init => host.init().map(done),
            Step::Enter(traversal, index) => {
                host.enter(*traversal, *index).map(|cycles| format!("{cycles} cycles")).inspect_err(|_| skipped = 1)
            }
            Step::Leave => {
                host.leave();
                Ok(String::new())
            }
        };
        Some(answer.unwrap_or_else(|_| "error".into()))
    };
    Ok(steps.iter().map(answer).collect())
}

pub struct Interpreter {
    root: Box<dyn Kernel>,
    entered: Vec<Activation>,
}

impl Interpreter {
    fn kernel(&mut self) -> &mut dyn Kernel {
        self.entered.last_mut().map_or(&mut *self.root, Activation::kernel)
    }
}

pub fn text(error: impl ToString) -> String {
    error.to_string()
}

impl Implementation for Interpreter {
    fn compile(workshop: &Workshop, case: &Case) -> Answer<Self> {
        let source = workshop.source(case);
        let root = Compiler::new(&source).options(workshop.options().clone()).compile_with(Engine::Interpreter);
        Ok(Self { root: root.map_err(text)?, entered: Vec::new() })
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

/// The lines of a `.case` file after its name, with our interpreter's answers.
pub fn case_file(workshop: &Workshop, case: &Case) -> String {
    let (mut file, steps) = (String::new(), steps(case));
    for (name, contents) in Workshop::FILES {
        if case.source.contains(name.trim_end_matches(".polydat")) {
            _ = writeln!(file, "file {name} {}", quoted(contents));
        }
    }
    case.source.lines().for_each(|line| _ = writeln!(file, "| {line}"));
    let run = std::panic::AssertUnwindSafe(|| answers::<Interpreter>(workshop, case, &steps));
    match std::panic::catch_unwind(run).unwrap_or_else(|_| Ok(vec![Some("?".into()); steps.len()])) {
        Err(_) => file += "compile => error\n",
        Ok(answers) => {
            for (step, answer) in steps.iter().zip(answers).filter_map(|(step, answer)| Some((step, answer?))) {
                _ = if answer.is_empty() { writeln!(file, "{step}") } else { writeln!(file, "{step} => {answer}") };
            }
        }
    }
    file
}
