//! A step runs only when something needs its result: on every engine, by pulls, rows and batches.

mod model;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use dynadat::{
    Body, BuildError, Compiler, Engine, EvalError, Kernel, LoadOptions, Module, Node, Options, Program, Provenance,
    Purity, RowFormat, Value,
};

use crate::common::{engines, number};
use crate::random::Random;
use model::{Graph, Ingredients, Row, Wire};

/// What the host's nodes have done.
#[derive(Default)]
struct Witness {
    probed: Mutex<Vec<Wire>>,
    draws: AtomicU64,
    notes: AtomicU64,
}

struct Host {
    witness: Arc<Witness>,
    loading: LoadOptions,
}

impl Host {
    fn new() -> Self {
        let (witness, mut loading) = (Arc::<Witness>::default(), LoadOptions::default());
        let [for_probe, for_draw, for_note] = [(); 3].map(|()| witness.clone());
        let probe = Node::new("probe(n: u64, #wire: u64) -> u64", "Fails on 4, and is None for 3.", move |call| {
            let (witness, wire) = (for_probe.clone(), call.u64(0) as Wire);
            Ok(Body::new(move |n: u64| {
                witness.probed.lock().unwrap().push(wire);
                if n == 4 { Err("four") } else { Ok(Some(n).filter(|&n| n != 3)) }
            }))
        });
        let draw = Node::function("draw() -> u64", "Counts.", move || (for_draw.draws.fetch_add(1, Relaxed) + 1) % 3);
        let note = Node::function("note(n: u64) -> u64", "Notes.", move |n: u64| {
            for_note.notes.fetch_add(1, Relaxed);
            n
        });
        for node in [probe, draw.with_purity(Purity::Nondeterministic), note.with_purity(Purity::SideChannel)] {
            loading.registry.register(node).unwrap();
        }
        Self { witness, loading }
    }

    fn program(&self, text: &str, engine: Engine, options: Options) -> Result<Program, BuildError> {
        Compiler::from_module(Module::from_text(text, &self.loading)?).options(options).program(engine)
    }

    /// A kernel on each engine, of a function with the coordinate `%n` and this body.
    fn kernels(&self, body: &str) -> impl Iterator<Item = Box<dyn Kernel>> {
        let kernel = move |engine| self.program(&function(body), engine, Options::default()).unwrap().create_kernel();
        engines().into_iter().map(move |engine| kernel(engine).unwrap())
    }

    fn probed(&self) -> Vec<Wire> {
        std::mem::take(&mut self.witness.probed.lock().unwrap())
    }
}

fn function(body: &str) -> String {
    format!("dynadat ir 1 entry \"main\" = @root function @root \"main\" {{ input coordinate \"n\" %n: u64 {body} }}")
}

fn failed_wire(error: &EvalError) -> Wire {
    error.binding().and_then(|binding| binding[1..].parse().ok()).unwrap_or_else(|| panic!("{error}"))
}

const CYCLES: u64 = 7;

struct Trial<'a> {
    host: &'a Host,
    graph: &'a Graph,
    with: Ingredients,
    names: Vec<&'a str>,
    external: Value,
}

impl Trial<'_> {
    fn row(&self, cycle: u64) -> Row<'_> {
        Row::new(self.graph, cycle, &self.external, self.host.witness.draws.load(Relaxed))
    }

    fn outputs(&self, row: &mut Row) -> Result<Vec<Value>, Wire> {
        self.graph.outputs.iter().map(|&wire| row.value(wire)).collect()
    }

    /// No call that the row did not need has run, and none has run twice.
    fn check_effects(&self, row: &Row, has_succeeded: bool) {
        assert_eq!(self.host.witness.draws.load(Relaxed), row.draws);
        let mut probed = self.host.probed();
        probed.retain(|wire| has_succeeded && self.graph.probes.contains(wire));
        assert!(probed.iter().all(|wire| row.values.contains_key(wire)), "{probed:?} ran");
        // A row that only a loop can judge may be replayed, and a pure call may then run again.
        let is_repeated = |wire: &Wire| probed.iter().filter(|&other| other == wire).count() > 1;
        assert!(self.with.loops || !probed.iter().any(is_repeated), "{probed:?} ran");
    }

    fn pulls(&self, kernel: &mut dyn Kernel) {
        for cycle in 0..CYCLES {
            kernel.set_inputs(&[cycle]);
            for (name, &wire) in self.names.iter().zip(&self.graph.outputs).rev() {
                let mut row = self.row(cycle);
                let expected = row.value(wire);
                assert_eq!(kernel.pull(name).map_err(|error| failed_wire(&error)), expected, "{name} at {cycle}");
                self.check_effects(&row, expected.is_ok());
            }
        }
    }

    fn rows(&self, kernel: &mut dyn Kernel) {
        let mut selection = kernel.select(&self.names).unwrap();
        for cycle in (0..CYCLES).rev() {
            let mut row = self.row(cycle);
            let expected = self.outputs(&mut row);
            let found = selection.row(cycle).map_err(|error| failed_wire(&error));
            let found = found.map(|()| (0..self.names.len()).map(|place| selection.get(place).to_value()).collect());
            assert_eq!(found, expected, "row {cycle}");
            self.check_effects(&row, expected.is_ok());
        }
    }

    fn batch(&self, kernel: &mut dyn Kernel, first: u64) {
        let (mut expected, mut failure, mut draws) = (String::new(), None, self.row(0).draws);
        for cycle in first..first + 70 {
            let mut row = Row::new(self.graph, cycle, &self.external, draws);
            match self.outputs(&mut row) {
                Ok(values) => expected.extend(values.iter().map(Value::to_string).chain(["\n".into()])),
                Err(wire) => {
                    failure = Some((Some(cycle), wire));
                    break;
                }
            }
            draws = row.draws;
        }
        let mut found = String::new();
        let outcome = kernel.select(&self.names).unwrap().write_rows(RowFormat::Text, first, 70, &mut found);
        assert_eq!((found, outcome.err().map(|error| (error.cycle(), failed_wire(&error)))), (expected, failure));
        self.host.probed();
    }
}

fn agrees_with_the_model(seed: u64, with: Ingredients) {
    let (host, mut random) = (Host::new(), Random::new(seed));
    let programs = std::env::var("DYNADAT_GUARD_PROGRAMS").map_or(80, |count| count.parse().unwrap());
    for _ in 0..programs {
        let graph = Graph::random(&mut random, with);
        let names = ["o0", "o1", "o2"][..graph.outputs.len()].to_vec();
        let mut options = Options::default();
        options.provenance = random.pick(&[Provenance::Raw, Provenance::Push, Provenance::Pull, Provenance::PushPull]);
        for engine in engines() {
            let report = Report(format!("on {engine}, {:?}:\n{}", options.provenance, graph.text));
            let mut kernel = host.program(&graph.text, engine, options.clone()).unwrap().create_kernel().unwrap();
            host.probed();
            for external in [Value::U64(1), Value::None, Value::U64(0), Value::U64(4)] {
                kernel.set_input("e", external.clone()).unwrap();
                let trial = Trial { host: &host, graph: &graph, with, names: names.clone(), external };
                trial.rows(&mut *kernel);
                trial.pulls(&mut *kernel);
                trial.batch(&mut *kernel, 1);
                trial.batch(&mut *kernel, 5);
                trial.pulls(&mut *kernel);
            }
            drop(report);
        }
    }
}

/// Prints the program if its trial fails.
struct Report(String);

impl Drop for Report {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.0);
        }
    }
}

const INLINE: Ingredients = Ingredients { calls: false, draws: false, tiles: false, loops: false };

#[test]
fn guarded_inline_steps_agree_with_the_model() {
    agrees_with_the_model(1, INLINE);
}

#[test]
fn guarded_calls_agree_with_the_model() {
    agrees_with_the_model(2, Ingredients { calls: true, ..INLINE });
}

#[test]
fn unrolled_tiles_agree_with_the_model() {
    agrees_with_the_model(3, Ingredients { calls: true, tiles: true, ..INLINE });
}

#[test]
fn looping_tiles_agree_with_the_model() {
    agrees_with_the_model(4, Ingredients { calls: true, tiles: true, loops: true, ..INLINE });
}

#[test]
fn draws_agree_with_the_model() {
    agrees_with_the_model(5, Ingredients { calls: true, draws: true, tiles: true, loops: true });
}

const GUARDED_DIVISION: &str = r#"
    %ten: u64 = constant 10  %other: u64 = constant 99
    %q: u64 = call div_wire(%ten, %n) in "q"
    %y: u64 = choose(%n, %q, %other) in "y"
    output binding "q" = %q  output binding "y" = %y"#;

#[test]
fn an_output_fails_only_for_those_that_need_it() {
    for mut kernel in Host::new().kernels(GUARDED_DIVISION) {
        assert_eq!(number(&mut *kernel, "y"), 99);
        assert_eq!(kernel.pull("q").unwrap_err().binding(), Some("q"));
        let (mut column, mut selection) = ([0u64; 4], kernel.select(&["y"]).unwrap());
        selection.fill(0, 4, &mut [column[..].as_mut().into()]).unwrap();
        assert_eq!(column, [99, 10, 5, 3]);
        assert_eq!(kernel.select(&["y", "q"]).unwrap().row(0).unwrap_err().binding(), Some("q"));
    }
}

#[test]
fn a_choice_takes_any_type_and_is_none_sees_any() {
    let body = r#"
        %some: bytes = constant bytes("00ff")  %none: bytes = constant none
        %y: bytes = choose(%n, %some, %none)  %is: bool = call is_none(%y)
        output binding "y" = %y  output binding "is" = %is"#;
    for mut kernel in Host::new().kernels(body) {
        let mut text = String::new();
        kernel.select(&["y", "is"]).unwrap().write_rows(RowFormat::Csv, 0, 2, &mut text).unwrap();
        assert_eq!(text, ",true\n00ff,false\n");
    }
}

#[test]
fn folding_runs_only_what_a_constant_condition_takes() {
    let host = Host::new();
    let choice = |condition: &str| {
        function(&format!(
            r#"%zero: u64 = constant 0  %none: u64 = constant none  %seven: u64 = constant 7
            %noted: u64 = call note(%zero)  %bad: u64 = call div_wire(%seven, %noted) in "bad"
            %y: u64 = choose({condition}, %bad, %seven)  output binding "y" = %y"#
        ))
    };
    for engine in engines() {
        let value = |condition| {
            let program = host.program(&choice(condition), engine, Options::default());
            program.map(|program| program.create_kernel().unwrap().pull("y").unwrap())
        };
        assert_eq!((value("%zero").unwrap(), value("%none").unwrap()), (Value::U64(7), Value::None));
        assert_eq!(host.witness.notes.load(Relaxed), 0);
        for condition in ["%seven", "%n"] {
            assert!(value(condition).unwrap_err().to_string().contains("in `bad`"));
        }
        host.witness.notes.store(0, Relaxed);
    }
}

#[test]
fn a_side_channel_runs_again_after_a_write_to_the_operand_not_taken() {
    let host = Host::new();
    let body = r#"input extern "e" %e: u64 = 1
        %h: u64 = call hash(%e)  %c: u64 = choose(%n, %h, %n)  %y: u64 = call note(%c)  output binding "y" = %y"#;
    for mut kernel in host.kernels(body) {
        kernel.pull("y").unwrap();
        kernel.set_input("e", Value::U64(2)).unwrap();
        kernel.pull("y").unwrap();
        kernel.pull("y").unwrap();
        assert_eq!(host.witness.notes.swap(0, Relaxed), 2);
    }
}

#[test]
fn a_volatile_choice_has_one_value_in_a_row_and_another_at_each_pull() {
    let host = Host::new();
    let body = r#"%d: u64 = call draw()  %y: u64 = choose(%n, %n, %d) volatile  %z: u64 = call u64_add(%y, %n)
        output binding "y" = %y volatile  output binding "z" = %z"#;
    for mut kernel in host.kernels(body) {
        host.witness.draws.store(0, Relaxed);
        let mut selection = kernel.select(&["y", "z"]).unwrap();
        selection.row(0).unwrap();
        assert_eq!((selection.u64(0), selection.u64(1)), (Some(1), Some(1)));
        assert_eq!((number(&mut *kernel, "y"), number(&mut *kernel, "z")), (2, 0));
    }
}

#[test]
fn long_work_that_is_not_needed_is_not_done() {
    // Each text is twice the one before, so the last could never be written.
    let mut body = String::from("%t0: str = call printf(%n) with(\"{}\")\n");
    for index in 1..60 {
        body += &format!("%t{index}: str = call str_concat(%t{0}, %t{0})\n", index - 1);
    }
    body += "%y: str = choose(%n, %t59, %t1) output binding \"y\" = %y";
    for mut kernel in Host::new().kernels(&body) {
        let mut text = String::new();
        kernel.select(&["y"]).unwrap().write_rows(RowFormat::Text, 0, 1, &mut text).unwrap();
        assert_eq!(text, "00\n");
    }
}

#[test]
fn a_for_over_none_fails() {
    let body = r#"input extern "e" %e: u64
        %t: str = tile() in "t" {
          for(%k: u64) reads("e" = %e) tuples(elements(u64("k")), source_reads("e"), predicate_reads, deferred("0..{e}")) {}
        }
        output tile "t" = %t"#;
    for mut kernel in Host::new().kernels(body) {
        assert!(kernel.pull("t").unwrap_err().to_string().contains("`e`, which a `@for` reads, is None"));
    }
}

#[test]
fn a_module_with_a_tile_can_be_reached_from_a_projection() {
    let module = "input n: u64\nitem(k: u64) -> (t: str) := { tile t := \"<${k}>\" }\n";
    for (count, end) in [(2, "<0><1>"), (3000, "<2998><2999>")] {
        let source = format!("{module}tile doc := \"@for k in 0..{count} {{${{item(k)}}}}\"");
        for engine in engines() {
            let text = Compiler::new(&source).compile_with(engine).unwrap().pull("doc").unwrap().to_string();
            assert!(text.starts_with("<0><1>") && text.ends_with(end), "{text}");
        }
    }
}

/// Programs of `size` choices: an else-if chain, guards inside guards, and a value that both arms read.
#[cfg(feature = "disasm")]
fn chains(size: usize) -> [String; 3] {
    let links = [
        "%c#: u64 = call mod(%n) with(#) %a#: u64 = call probe(%c#) with(0) %y#: u64 = choose(%c#, %y@, %a#)",
        "%c#: u64 = call mod(%n) with(#) %a#: u64 = call div_wire(%y@, %c#) %y#: u64 = choose(%c#, %a#, %n)",
        "%c#: u64 = call mod(%n) with(#) %a#: u64 = call probe(%y@) with(0) %b#: u64 = call is_positive(%y@) with(\"y\") \
         %y#: u64 = choose(%c#, %a#, %b#)",
    ];
    links.map(|link| {
        let link = |index: usize| link.replace('#', &index.to_string()).replace('@', &(index - 1).to_string()) + "\n";
        let links: String = (2..size + 2).map(link).collect();
        function(&format!("%y1: u64 = call hash(%n) {links} output binding \"y\" = %y{}", size + 1))
    })
}

#[cfg(feature = "disasm")]
#[test]
fn a_row_with_guards_is_one_function_of_linear_size() {
    let host = Host::new();
    let instructions = |text: &String| {
        let program = host.program(text, Engine::Auto, Options::default()).unwrap();
        let listing = program.disassemble(&["y"], dynadat::Architecture::X86_64, false).unwrap();
        assert!(listing.to_string().starts_with("row:"));
        _ = program.create_selection(&["y"]).unwrap().row(1);
        listing.instructions
    };
    for (short, long) in chains(200).iter().zip(&chains(2000)) {
        assert!(instructions(long) < 11 * instructions(short));
    }
}

#[cfg(feature = "disasm")]
#[test]
fn a_choice_between_quiet_steps_is_a_select() {
    let host = Host::new();
    let listing = |head: &str, batch| {
        let body = format!("%h: u64 = call hash(%n) %c: u64 = call mod(%h) with(3) %y: u64 = {head}(%c, %h, %n)");
        let program = host.program(&function(&(body + " output binding \"y\" = %y")), Engine::Auto, Options::default());
        program.unwrap().disassemble(&["y"], dynadat::Architecture::X86_64, batch).unwrap().to_string()
    };
    for batch in [false, true] {
        assert_eq!(listing("choose", batch), listing("call select_u64", batch).replace("select_u64", "choose"));
    }
}
