//! What a build that lacks a Cargo feature says. Each test has a half for each side of its feature.

use dynadat::{Code, Compiler, Engine, EventKind, LoadOptions, Module, Node, Target, Value};

use crate::source::options;

#[test]
fn a_node_that_is_compiled_out_is_refused_with_its_feature_s_name() {
    for (feature, is_on, source) in [
        ("json", cfg!(feature = "json"), "y := to_json(n)"),
        ("json", cfg!(feature = "json"), "y := __u64_to_json(n)"),
        ("regex", cfg!(feature = "regex"), "y := regex_match('a', 'a')"),
        ("digests", cfg!(feature = "digests"), "y := sha256(u64_to_bytes(n))"),
        ("sql", cfg!(feature = "sql"), "y := trim('a')"),
        ("sql", cfg!(feature = "sql"), "y := year(date('2025-01-31'))"),
        ("sql", cfg!(feature = "sql"), "y := n as decimal(15, 2)"),
        ("draws", cfg!(feature = "draws"), "y := draw.int(1, 6)"),
        ("tables", cfg!(feature = "tables"), "table t rows 3 { y := 1 }"),
        ("fake", cfg!(feature = "fake"), "y := fake.email('a', 'b')"),
        ("fake", cfg!(feature = "fake"), "y := state_codes(n)"),
        ("data-files", cfg!(feature = "data-files"), "y := csv_row(n, 'tests/data/people.csv')"),
    ] {
        let granted = options(|options| options.grants.read.push("tests/data".into()));
        assert_eq!(Compiler::new(source).options(granted).program(Engine::Auto).is_ok(), is_on, "{source}");
        let options = options(|options| options.target = Target::default().without_feature(feature));
        let error = Compiler::new(source).options(options).program(Engine::Auto).unwrap_err();
        assert_eq!(error.diagnostics()[0].code, Code::Unavailable, "{error}");
        assert!(error.to_string().contains(&format!("needs the `{feature}` feature")), "{error}");
    }
}

#[test]
fn without_native_code_closures_run_and_the_log_says_so() {
    let has_native = cfg!(all(feature = "jit", any(target_arch = "x86_64", target_arch = "aarch64")));
    let program = Compiler::new("y := hash(n)").program(Engine::Auto).unwrap();
    assert_eq!(program.engine(), if has_native { Engine::Native } else { Engine::Closures });
    assert_eq!(program.log().iter().any(|event| event.kind == EventKind::Fallback), !has_native);
    let refusal = Compiler::new("y := hash(n)").program(Engine::Native).err();
    assert_eq!(refusal.map(|error| error.diagnostics()[0].code), (!has_native).then_some(Code::EngineUnavailable));
}

#[test]
fn a_file_s_module_hides_a_sql_function_with_its_feature_or_without() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("trim.polydat"), "trim(n: u64) -> (y: u64) := { y := n % 10 }").unwrap();
    let options = options(|options| options.library_paths.push(folder.path().into()));
    let mut kernel = Compiler::new("y := trim(1234)").options(options).compile_with(Engine::Auto).unwrap();
    assert_eq!(kernel.pull("y").unwrap(), Value::U64(4));
}

#[test]
fn a_stored_table_is_refused_by_a_build_without_tables() {
    let stored = Module::from_text(include_str!("../ir/table.ir"), &LoadOptions::default());
    let refusal = stored.err().map(|error| error.to_string());
    assert_eq!(refusal.is_some_and(|why| why.contains("needs the `tables` feature")), !cfg!(feature = "tables"));
}

#[test]
fn a_host_s_node_of_dates_needs_the_sql_feature() {
    let node = Node::function("epoch(n: u64) -> date", "So many days after 1969.", |n: u64| n as i64);
    let options = options(|options| options.registry.register(node).unwrap());
    let refusal = Compiler::new("y := epoch(n)").options(options).program(Engine::Auto).err();
    assert_eq!(refusal.map(|error| error.diagnostics()[0].code), (!cfg!(feature = "sql")).then_some(Code::Unavailable));
}
