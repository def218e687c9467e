//! Every registered node on every engine.

#[path = "engine_parity/expansions.rs"]
mod expansions;
#[path = "engine_parity/node_programs.rs"]
mod node_programs;
#[path = "engine_parity/operators.rs"]
mod operators;
#[path = "suite/random.rs"]
mod random;
#[path = "engine_parity/reference.rs"]
mod reference;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use dynadat::{Engine, EvalError, Execution, Kernel, Node, PortType, Purity, Registry, Value};

static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::default);

static PROGRAMS: LazyLock<BTreeMap<&str, String>> = LazyLock::new(|| node_programs::all().collect());

/// What native code does with each node in that node's program. It is empty where there is no native code.
static EXECUTIONS: LazyLock<BTreeMap<&str, Execution>> = LazyLock::new(|| {
    let execution = |(&name, source): (&&'static str, &String)| {
        let plan = node_programs::compiler(source).program(Engine::Native).ok()?.plan();
        let step = plan.steps.iter().rfind(|step| step.node == name);
        Some((name, step.unwrap_or_else(|| panic!("the program of `{name}` does not call it")).execution))
    };
    PROGRAMS.iter().filter_map(execution).collect()
});

/// Every node that source can reach. The others are declared so that stored calls of them open.
fn nodes() -> Vec<&'static Node> {
    let is_only_stored = |node: &Node| matches!(node.name(), "limit" | "default_or" | "__refused");
    REGISTRY.nodes().into_iter().filter(|node| !is_only_stored(node)).collect()
}

fn kernel(name: &str, engine: Engine) -> Box<dyn Kernel> {
    node_programs::compiler(&PROGRAMS[name])
        .compile_with(engine)
        .unwrap_or_else(|error| panic!("{name} on {engine}: {error}"))
}

fn outcome(result: Result<Value, EvalError>) -> Result<Value, String> {
    result.map_err(|error| error.to_string())
}

/// The parameters of a node, each as it is written in the signature.
fn parameters(node: &Node) -> impl Iterator<Item = &str> {
    let list = node.signature().split_once('(').unwrap().1.split_once(") ->").unwrap().0;
    list.split(", ").filter(|parameter| parameter.contains(": "))
}

#[test]
fn every_node_has_a_program_and_every_program_a_node() {
    let names: Vec<_> = nodes().into_iter().map(Node::name).collect();
    let lacking: Vec<_> = names.iter().filter(|name| !PROGRAMS.contains_key(*name)).collect();
    assert!(lacking.is_empty(), "add a line to tests/node_programs.txt for {lacking:?}");
    assert_eq!(PROGRAMS.keys().find(|name| !names.contains(name)), None);
}

#[test]
fn a_node_s_program_draws_no_warning() {
    let is_warned = |(name, source): &(&&str, &String)| {
        let program = node_programs::compiler(source).program(Engine::Interpreter).unwrap();
        // An adapter's program may convert a value there and back, and none binds `out` as volatile.
        let is_exempt = name.starts_with("__") || REGISTRY.get(name).unwrap().purity() == Purity::Nondeterministic;
        !is_exempt && program.log().iter().any(|event| event.kind == dynadat::EventKind::Warning)
    };
    assert_eq!(PROGRAMS.iter().filter(is_warned).map(|(&name, _)| name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_engine_gives_the_same_values_and_failures() {
    let cycles = || (0..12).chain([999, 1 << 32, (1 << 63) - 1, 1 << 63, u64::MAX]);
    let mut failing = 0;
    for node in nodes() {
        let name = node.name();
        let varies = node.purity() == Purity::Nondeterministic || name == "session_start_millis";
        let comparable = |result: Result<Value, EvalError>| match outcome(result) {
            Ok(value) if varies => Ok(Value::from(value.as_ref().kind().unwrap().keyword())),
            other => other,
        };
        let pulls = |kernel: &mut dyn Kernel| -> Vec<_> {
            let pull = |cycle| {
                kernel.set_inputs(&[cycle]);
                comparable(kernel.pull("out"))
            };
            cycles().map(pull).collect()
        };
        let expected = pulls(&mut *kernel(name, Engine::Interpreter));
        assert!(expected.iter().any(Result::is_ok), "the program of `{name}` always fails: {expected:?}");
        failing += usize::from(expected.iter().any(Result::is_err));
        for engine in [Engine::Closures, Engine::Auto] {
            let mut kernel = kernel(name, engine);
            assert_eq!(pulls(&mut *kernel), expected, "{name}, pulled on {engine}");
            let mut selection = kernel.select(&["out"]).unwrap();
            let rows = cycles().map(|cycle| comparable(selection.row(cycle).map(|()| selection.get(0).to_value())));
            assert_eq!(rows.collect::<Vec<_>>(), expected, "{name}, selected on {engine}");
        }
    }
    assert!(failing > 0, "no failure was compared");
}

/// In a checked build the interpreter fails a step whose result is larger than its node declares, or has no declared size.
#[test]
fn every_node_declares_the_size_of_what_it_gives() {
    for (name, source) in &*PROGRAMS {
        let mut options = dynadat::Options::default();
        (options.grants, options.checked, options.dry_run) = (dynadat::Grants::all(), true, true);
        let built = dynadat::Compiler::new(source).options(options).compile_with(Engine::Interpreter);
        let mut kernel = built.unwrap_or_else(|error| panic!("{name}: {error}"));
        for cycle in (0..12).chain([999, 1 << 32, u64::MAX]) {
            kernel.set_inputs(&[cycle]);
            let failure = kernel.pull("out").err().map(|error| error.to_string());
            assert!(!failure.as_ref().is_some_and(|failure| failure.contains("declares")), "{name}: {failure:?}");
        }
    }
}

/// A pure node from words, floats and registers to the same has no reason to be a call, and nor has a choice among
/// strings that are known at build.
#[test]
fn native_code_inlines_every_scalar_and_register_node_and_every_table() {
    const TABLES: &str = "one_of one_of_weighted weighted_strings fixed_values_str hashed_line_to_string select_str \
        csv_field csv_row jsonl_field jsonl_row file_line_at pick identity none_at_rate \
        reg_gather_f32 vec_to_reg_f32 reg_to_vec_f32";
    // A rejection loop that calls the maths library several times a round, a look-up in a hash set, and what runs a batch
    // of children.
    const CALLED: [&str; 5] = ["sample_zipf", "__among_floats", "__fold_f64", "__fold_i64", "__fold_u64"];
    let is_scalar = |written: &str| {
        let keyword = written.rsplit(": ").next().unwrap().trim_end_matches(['.', ')']);
        let is_word = |port| port <= PortType::Bool && !matches!(port, PortType::U128 | PortType::I128);
        keyword.starts_with("reg") || PortType::from_keyword(keyword).is_some_and(is_word)
    };
    let must_inline = |node: &Node| {
        let mut wires = parameters(node).filter(|parameter| !parameter.starts_with('#'));
        let is_numeric = wires.all(is_scalar) && is_scalar(node.signature().rsplit("-> ").next().unwrap());
        node.purity() == Purity::Pure && (is_numeric || TABLES.split(' ').any(|name| name == node.name()))
    };
    let called = EXECUTIONS.iter().filter(|&(_, &execution)| execution == Execution::Called).map(|(&name, _)| name);
    let offenders = called.filter(|&name| !CALLED.contains(&name) && must_inline(REGISTRY.get(name).unwrap()));
    assert_eq!(offenders.collect::<Vec<_>>(), [""; 0]);
}
