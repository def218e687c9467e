//! Calls each form of each node as often as the budgets allow: once for its code, and once for its rows.

use std::collections::HashMap;
use std::fmt::Write;

use dynadat::{Costs, Engine, Node, PortType, Program, Registry};
use measure::{Failure, Silence, Workload};

use crate::tally::{Tally, Worst};
use crate::trial::{Bench, ENGINES, Inputs, Stored, time_of_pull};
use crate::values::{ANY, Random, value};

/// Set-up refuses these whatever they are given, or source cannot name them.
const NEVER_CALLED: [&str; 2] = ["limit", "__refused"];

/// How many calls of a form are drawn, and how many of those that are accepted are measured.
const DRAWS: usize = 120;
const MOST_CALLS: usize = 6;

/// How many sets of values are tried on a call that takes text, and on any other.
const VALUES: [usize; 2] = [40, 12];

const INTEGERS: &[u64] = &[1, 2, 8, 64, 128, 1000, 4096, 65535, 100_000, 1 << 22, 0xB400, 1 << 40, u64::MAX];
const FLOATS: &[&str] = &["0.5", "0.001", "1.0", "1.1", "3.0", "1e-300", "1e300"];

/// Each text is repeated, with `#` for its number.
const TEXTS: &[&str] =
    &["a", "#:1;", "#;", "a-z;", "%F", "%B", "{}", "{:.9}", "a?", "[a-z]", "(a|#)", "\\w", "#\n", "$0"];

struct Parameter {
    port: String,
    is_constant: bool,
    is_variadic: bool,
}

struct Form {
    name: String,
    parameters: Vec<Parameter>,
    result: String,
    /// The numbers and the strings of the node's own program, which it is known to take.
    literals: Vec<String>,
}

#[derive(Clone, PartialEq)]
enum Argument {
    Wire(PortType),
    Constant(String),
}

/// The literals of a source, from its last call of `name` on.
fn literals(source: &str, name: &str) -> Vec<String> {
    let call = &source[source.rfind(&format!("{name}(")).map_or(0, |start| start + name.len())..];
    let (mut found, mut depth, mut word, mut quote) = (Vec::new(), 0, String::new(), None);
    for character in call.chars() {
        match character {
            _ if quote.is_some() => quote = quote.filter(|&open| open != character || word.ends_with('\\')),
            '"' | '\'' => quote = Some(character),
            '(' | ')' | ',' => {
                let literal = word.trim().starts_with(|first: char| first.is_ascii_digit() || "\"'-".contains(first));
                found.extend((literal && depth == 1).then(|| word.trim().to_owned()));
                depth += i32::from(character == '(') - i32::from(character == ')');
                word.clear();
                continue;
            }
            _ => {}
        }
        word.push(character);
    }
    found
}

impl Form {
    fn of(node: &Node, program: &str) -> Option<Self> {
        let (parameters, result) = node.signature().split_once('(')?.1.split_once(") -> ")?;
        let parameter = |written: &str| {
            let port = written.split_once(": ")?.1.split(' ').next()?;
            let (is_constant, is_variadic) = (written.starts_with('#'), port.ends_with("..."));
            Some(Parameter { port: port.trim_end_matches('.').into(), is_constant, is_variadic })
        };
        let parameters = parameters.split(", ").filter_map(parameter).collect();
        Some(Self {
            name: node.name().into(),
            parameters,
            result: result.into(),
            literals: literals(program, node.name()),
        })
    }

    /// Each constant is the one of the node's own program with the chance `faithful`, in sixths.
    fn draw(&self, random: &mut Random, faithful: usize) -> Vec<Argument> {
        let (mut arguments, mut literals) = (Vec::new(), self.literals.iter());
        let any = random.pick(&[&ANY[..], &[PortType::Dyn]].concat());
        let many = random.pick(&[1, 2, 2, 16, 64, 300]);
        for parameter in &self.parameters {
            let count = match parameter.is_variadic {
                true if parameter.is_constant && faithful == 6 => literals.len(),
                true if parameter.is_constant => many,
                true => many.min(64),
                false => 1,
            };
            for place in 0..count {
                arguments.push(match (parameter.is_constant, parameter.port.as_str()) {
                    (true, port) => {
                        let own = literals.next().filter(|_| random.below(6) < faithful).cloned();
                        Argument::Constant(own.unwrap_or_else(|| constant(random, port, parameter.is_variadic, place)))
                    }
                    (false, "any") => Argument::Wire(any),
                    (false, "int") => Argument::Wire(random.pick(&[PortType::U64, PortType::I64])),
                    (false, port) => Argument::Wire(PortType::from_keyword(port).unwrap_or(any)),
                });
            }
        }
        arguments
    }

    /// `wire` names the operand at a place.
    fn call(&self, arguments: &[Argument], wire: impl Fn(usize) -> String) -> String {
        let written = arguments.iter().enumerate().map(|(place, argument)| match argument {
            Argument::Wire(_) if self.name == "draw.weighted" => format!("{}: {}", wire(place), place + 1),
            Argument::Wire(_) => wire(place),
            Argument::Constant(text) => text.clone(),
        });
        format!("{}({})", self.name, written.collect::<Vec<_>>().join(", "))
    }

    /// Binds `name` to the first result of a call.
    fn binding(&self, name: &str, call: &str, arguments: &[Argument]) -> String {
        let constants = arguments.iter().filter(|argument| matches!(argument, Argument::Constant(_))).count();
        let count = if self.result.ends_with("...") { constants } else { self.result.matches(':').count() };
        if count < 2 {
            return format!("{name} := {call}\n");
        }
        format!("({name}{}) := {call}\n", (1..count).map(|result| format!(", {name}_{result}")).collect::<String>())
    }

    /// `count` calls on the same externs. Their results are read by the cheapest of nodes, and are no outputs.
    fn for_rows(&self, arguments: &[Argument], count: usize) -> String {
        let (mut source, call) = (externs(arguments), self.call(arguments, |place| format!("w{place}")));
        let mut tests = Vec::new();
        for copy in 0..count {
            if self.result.starts_with('(') || self.result.ends_with("...") {
                source += &self.binding(&format!("r{copy}"), &call, arguments);
                tests.push(format!("is_none(r{copy})"));
            } else if self.result == "u64" {
                // This takes even the bits that `chance` gives.
                tests.push(format!("u64_and({call}, 1)"));
            } else {
                tests.push(format!("is_none({call})"));
            }
        }
        source + &format!("out := sum({})\n", tests.join(", "))
    }

    /// `count` calls that a coordinate reaches, no two on the same operands. Each reads the last one's result if it can.
    fn for_code(&self, arguments: &[Argument], count: usize) -> String {
        const NESTED: usize = 8;
        let first = arguments.iter().position(|argument| matches!(argument, Argument::Wire(_)));
        let chains = first.is_some_and(|place| {
            self.result == "same"
                || PortType::from_keyword(&self.result).map(Argument::Wire).as_ref() == arguments.get(place)
        });
        let mut source = format!("input n: u64\n{}", externs(arguments));
        if let Some(Argument::Wire(port)) = first.map(|place| &arguments[place]) {
            _ = writeln!(source, "extern other: {port}");
        }
        let chosen = |copy: usize| format!("if n == {copy} {{ other }} else {{ w{} }}", first.unwrap_or(0));
        let mut last = chosen(0);
        for copy in 0..count {
            let operand = if chains { last } else { chosen(copy) };
            last =
                self.call(arguments, |place| if Some(place) == first { operand.clone() } else { format!("w{place}") });
            if !chains || copy % NESTED == NESTED - 1 || copy + 1 == count {
                source += &self.binding(&format!("r{copy}"), &last, arguments);
                last = format!("r{copy}");
            }
        }
        source
    }
}

fn constant(random: &mut Random, port: &str, is_variadic: bool, place: usize) -> String {
    match port {
        "u64" if is_variadic => (2 + place * 7 % 13 + place / 16 * 1000).to_string(),
        "u64" => random.pick(INTEGERS).to_string(),
        "f64" => random.pick(FLOATS).into(),
        _ if is_variadic => format!("\"{}{place}\"", "a".repeat(random.pick(&[1, 60]))),
        _ => {
            let (piece, count) = (random.pick(TEXTS), random.pick(&[1, 2, 16, 64, 300]));
            format!("{:?}", (1..=count).map(|number| piece.replace('#', &number.to_string())).collect::<String>())
        }
    }
}

fn wires(arguments: &[Argument]) -> impl Iterator<Item = (String, PortType)> {
    let wire = |(place, argument): (usize, &Argument)| match argument {
        Argument::Wire(port) => Some((format!("w{place}"), *port)),
        Argument::Constant(_) => None,
    };
    arguments.iter().enumerate().filter_map(wire)
}

fn externs(arguments: &[Argument]) -> String {
    wires(arguments).map(|(name, port)| format!("extern {name}: {port}\n")).collect()
}

struct Search<'a> {
    bench: &'a Bench,
    form: &'a Form,
    random: Random,
    worst: Worst,
}

impl Search<'_> {
    fn costs(&self, source: String) -> Result<Costs, String> {
        let built = self.bench.build(&Stored::Source(source), Engine::Interpreter);
        built.map(|program| program.costs()).map_err(|error| error.to_string())
    }

    /// Calls that differ and are accepted, or why none is.
    fn calls(&mut self) -> Result<Vec<Vec<Argument>>, String> {
        let (mut calls, mut tried, mut why) = (Vec::new(), Vec::new(), String::new());
        for draw in 0..DRAWS {
            let arguments = self.form.draw(&mut self.random, if calls.is_empty() && draw % 2 == 0 { 6 } else { 2 });
            if calls.len() == MOST_CALLS || tried.contains(&arguments) {
                continue;
            }
            match self.costs(self.form.for_rows(&arguments, 1)) {
                Ok(_) => calls.push(arguments.clone()),
                Err(refusal) if why.is_empty() => why = refusal,
                Err(_) => {}
            }
            tried.push(arguments);
        }
        if calls.is_empty() { Err(why) } else { Ok(calls) }
    }

    /// The source of about the most copies, up to `most`, that are accepted.
    fn filled(&self, source: impl Fn(usize) -> String, most: usize) -> Option<Stored> {
        let (one, limits) = (self.costs(source(1)).ok()?, &self.bench.options.limits);
        let Ok(nine) = self.costs(source(9)) else { return Some(Stored::Source(source(1))) };
        let fitting = |budget: u64, one: u64, nine: u64| 1 + 8 * (budget - one) / nine.saturating_sub(one).max(1);
        let by_work = fitting(limits.build_work, one.build_work, nine.build_work);
        let by_bytes = fitting(limits.program_bytes as u64, one.program_bytes, nine.program_bytes);
        let mut count = most.min(by_work.min(by_bytes) as usize);
        while count > 9 && self.costs(source(count)).is_err() {
            count -= count.div_ceil(4);
        }
        Some(Stored::Source(source(count.max(9))))
    }

    fn draw_values(&mut self, arguments: &[Argument], program: &Program) -> Inputs {
        let most = program.costs().input_bytes.unwrap_or(0) as usize;
        wires(arguments).map(|(name, port)| (name, value(&mut self.random, port, most))).collect()
    }

    /// The values on which the interpreter is slowest.
    fn slowest_values(&mut self, arguments: &[Argument], stored: &Stored) -> Option<Inputs> {
        let program = self.bench.build(stored, Engine::Interpreter).ok()?;
        let (mut kernel, mut slowest) = (program.create_kernel().ok()?, (0.0, self.draw_values(arguments, &program)));
        for round in 0..VALUES[usize::from(program.costs().input_bytes.is_none() && program.costs().is_known)] {
            let mut inputs = self.draw_values(arguments, &program);
            // Later rounds keep some of the slowest values so far.
            for (input, kept) in inputs.iter_mut().zip(&slowest.1).filter(|_| round > 8 && slowest.1.len() > 1) {
                if self.random.below(2) == 0 {
                    input.clone_from(kept);
                }
            }
            let mut time = time_of_pull(&mut *kernel, &inputs);
            if time > slowest.0 {
                time = time.min(time_of_pull(&mut *kernel, &inputs));
            }
            if time > slowest.0 {
                slowest = (time, inputs);
            }
        }
        Some(slowest.1)
    }

    /// Each figure is scaled to a program that is charged the whole of the preset's budget.
    fn measure(&mut self, arguments: &[Argument]) {
        const COPIES_IN_A_ROW: usize = 128;
        /// To read the clock, and to enter a row after a write.
        const WORK_OF_TIMING: f64 = 5000.0;
        let (form, bench) = (self.form, self.bench);
        let (whole, call) = (dynadat::Limits::untrusted(), form.call(arguments, |place| describe(&arguments[place])));
        if let Some(stored) = self.filled(|count| form.for_code(arguments, count), usize::MAX) {
            let inputs: Inputs = wires(arguments).map(|(name, port)| (name, value(&mut Random(1), port, 8))).collect();
            let [first, second] = [(); 2].map(|()| bench.run(&stored, Engine::Auto, &|_| inputs.clone()));
            if let Some(costs) = first.costs {
                let shares = [
                    costs.build_work as f64 / whole.build_work as f64,
                    costs.program_bytes as f64 / whole.program_bytes as f64,
                ];
                let share = shares[0].max(shares[1]);
                self.worst.note([first.build.min(second.build) / share, first.build_memory / share, 0.0, 0.0], || {
                    call.clone()
                });
            }
        }
        let Some(stored) = self.filled(|count| form.for_rows(arguments, count), COPIES_IN_A_ROW) else { return };
        let Some(inputs) = self.slowest_values(arguments, &stored) else { return };
        for engine in ENGINES {
            let taken = bench.run(&stored, engine, &|_| inputs.clone());
            let Some(costs) = taken.costs else { continue };
            let scale = whole.row_work as f64 / (costs.row_work as f64 + WORK_OF_TIMING);
            let mut row = taken.row * scale;
            // The machine's noise only adds.
            if row > 2.0 {
                row = row.min(bench.run(&stored, engine, &|_| inputs.clone()).row * scale);
            }
            let memory = taken.kernel_memory * whole.kernel_bytes as f64 / costs.kernel_bytes as f64;
            let values =
                || inputs.iter().take(3).map(|(_, value)| format!("{:.24}", format!("{value:?}"))).collect::<Vec<_>>();
            self.worst.note([0.0, 0.0, row, memory], || format!("{call:.70} on {engine}, of {}", values().join(" ")));
        }
    }
}

fn describe(argument: &Argument) -> String {
    if let Argument::Wire(port) = argument { port.to_string() } else { String::new() }
}

pub fn search(
    bench: &Bench,
    is_wanted: &dyn Fn(usize, &str) -> bool,
    seed: u64,
    tally: &mut Tally,
) -> Result<(), Failure> {
    let programs: HashMap<_, _> =
        Workload::of_nodes()?.into_iter().map(|program| (program.name, program.source)).collect();
    let registry = Registry::default();
    let forms = registry.nodes().into_iter().flat_map(Node::forms).filter(|node| !NEVER_CALLED.contains(&node.name()));
    for (place, node) in forms.enumerate().filter(|(place, node)| is_wanted(*place, node.name())) {
        let program = programs.get(node.name()).map_or("", String::as_str);
        let form = Form::of(node, program).ok_or_else(|| format!("cannot read `{}`", node.signature()))?;
        let mut search =
            Search { bench, form: &form, random: Random(seed << 32 | place as u64), worst: Worst::default() };
        let outcome = Silence::during(|| {
            for arguments in search.calls()? {
                search.measure(&arguments);
            }
            Ok(())
        });
        match outcome {
            Ok(()) => tally.add(&format!("{:.60}", node.signature()), search.worst),
            Err(why) => tally.add_unreached(node.signature(), &why.to_string()),
        }
    }
    Ok(())
}
