//! Target legality, and each way that a sandboxed program might try to reach outside.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dynadat::{Body, BuildError, Code, Compiler, Engine, Kernel, LoadOptions, Module, Node, Options, Target, Value};
use expect_test::expect;

use crate::common::{engines, lowered};

/// Cargo sets this for every test.
const VARIABLE: &str = r#"env("CARGO_MANIFEST_DIR")"#;

fn on(target: Target, compiler: Compiler, engine: Engine) -> Result<Box<dyn Kernel>, BuildError> {
    let mut options = Options::default();
    (options.target, options.grants) = (target, dynadat::Grants::all());
    compiler.options(options).compile_with(engine)
}

#[test]
fn every_offence_is_reported_with_its_place() {
    let module = lowered(
        r#"input cycle: u64
a := env("A")
tile t := "@for k in a { ${current_epoch_millis()} }"
shared s := "a"
d := regex_match(a, "x")
for k in 0..2 where str_eq(tmp_dir(), "") { line := file_line_at(k, "absent.txt") }"#,
    );
    assert_eq!(module.check_target(&Target::default()), Ok(()));
    let report = |target: Target| module.check_target(&target).unwrap_err().to_string();
    expect![[r#"
        program:2:6: [T001] `env` reads the environment, which a sandbox target forbids
        program:3:28: [T001] `current_epoch_millis` reads the clock, which a sandbox target forbids
        program:6:28: [T001] `tmp_dir` reads the environment, which a sandbox target forbids
        program:6:53: [T001] `file_line_at` uses a file, which a sandbox target forbids"#]]
    .assert_eq(&report(Target::default().sandbox()));
    expect![[r#"
        program:3:17: [T001] a `@for` over a wire may allocate in a warm row, which a realtime target forbids
        program:4:8: [T001] reading the shared str `s` may lock or make a system call, which a realtime target forbids
        program:5:6: [T001] `regex_match` may allocate in a warm row, which a realtime target forbids"#]]
    .assert_eq(&report(Target::default().realtime()));
    expect!["program:5:6: [T002] `regex_match` needs the `regex` feature, which the target lacks"]
        .assert_eq(&report(Target::default().without_feature("regex")));
}

#[test]
fn a_sandbox_refuses_each_way_in_at_build() {
    let folder = tempfile::tempdir().unwrap();
    let (data, written) = (folder.path().join("data.txt"), folder.path().join("written.jsonl"));
    std::fs::write(&data, "line\n").unwrap();
    let sources = [
        format!("x := {VARIABLE}"),
        format!("const x := {VARIABLE}"),
        format!("x := file_line_at(0, {data:?})"),
        format!("x := fft_analyze(cycle * 1.0, {written:?}, 4)"),
        "x := session_start_millis()".into(),
        format!("m(n: u64) -> (s: str) := {{ s := {VARIABLE} }}\nx := m(1)"),
        format!("tile t := <<<@for k in 0..2 {{ ${{{VARIABLE}}} }}>>>"),
        format!("tile t := <<<@for k in {VARIABLE} {{ ${{k}} }}>>>"),
        format!("tile t := <<<@for k in 0..2 where str_eq({VARIABLE}, '') {{ ${{k}} }}>>>"),
        format!("for k in 0..2 {{ for j in 0..2 {{ x := {VARIABLE} }} }}"),
        format!("for k in {VARIABLE} {{ }}"),
        format!("for k in [{VARIABLE}, 'a'] {{ }}"),
        format!("w := 'a'\nfor k in [w, {VARIABLE}] {{ }}"),
        format!("p := for k in [{VARIABLE}]\nfor p {{ }}"),
        format!("for k in 0..2 where str_eq({VARIABLE}, '') {{ }}"),
    ];
    for source in &sources {
        let error = on(Target::default().sandbox(), Compiler::new(source), Engine::Auto).err();
        assert_eq!(error.map(|error| error.diagnostics()[0].code), Some(Code::Forbidden), "{source}");
        assert!(!written.exists());
    }
    for source in &sources {
        on(Target::default(), Compiler::new(source), Engine::Auto).unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
fn a_sandbox_reads_no_module_file() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("outside.polydat"), "outside(x: u64) -> (r: u64) := { r := x }").unwrap();
    let mut options = Options::default();
    options.source_dir = Some(folder.path().into());
    assert!(Compiler::new("y := outside(1)").options(options.clone()).lower().is_ok());
    options.target = Target::default().sandbox();
    assert!(Compiler::new("y := outside(1)").options(options).lower().is_err());
}

#[test]
fn no_value_is_read_as_code_when_a_traversal_opens() {
    let source = "extern w: str\nfor k in {w} { }\nfor k in 0..1 where {w} == 'x' { }\nfor k in 0..1 where str_eq('{w}', '') { }";
    let bytes = lowered(source).to_bytecode().unwrap();
    for engine in engines() {
        let module = Module::from_bytecode(&bytes, &LoadOptions::default()).unwrap();
        let mut kernel = on(Target::default(), Compiler::from_module(module), engine).unwrap();
        kernel.set_input("w", Value::from(VARIABLE)).unwrap();
        let first = kernel.traverse(0).unwrap().activation(0).unwrap().kernel().pull("k").unwrap();
        assert_eq!(first, Value::from(VARIABLE));
        kernel.set_input("w", Value::from(format!("' + {VARIABLE} + '").as_str())).unwrap();
        assert!(kernel.traverse(1).unwrap().is_empty() && kernel.traverse(2).unwrap().is_empty());
        kernel.set_input("w", Value::from(format!("[{VARIABLE}]").as_str())).unwrap();
        assert!(kernel.traverse(0).unwrap_err().to_string().contains("only numbers and quoted strings"));
    }
}

#[test]
fn a_host_node_that_the_target_lacks_is_never_set_up() {
    let was_set_up = Arc::new(AtomicBool::new(false));
    let (mut options, flag) = (Options::default(), was_set_up.clone());
    let node = Node::new("seven() -> u64", "Seven.", move |_| {
        flag.store(true, Ordering::Relaxed);
        Ok(Body::new(|| 7u64))
    });
    options.registry.register(node).unwrap();
    let mut build = |source, names: &[&str]| {
        options.target = Target::default().with_host_nodes(names);
        Compiler::new(source).options(options.clone()).program(Engine::Auto).map(drop)
    };
    assert_eq!(build("x := seven()", &["other"]).unwrap_err().diagnostics()[0].code, Code::Unavailable);
    assert!(build("for k in seven() { }", &[]).is_err());
    assert!(!was_set_up.load(Ordering::Relaxed));
    assert_eq!(build("x := seven()", &["seven"]), Ok(()));
}
