//! What a build that lacks a Cargo feature says. Each test has a half for each side of its feature.

use dynadat::{Code, Compiler, Engine, EventKind, Target};

use crate::source::options;

#[test]
fn a_node_that_is_compiled_out_is_refused_with_its_feature_s_name() {
    for (feature, is_on, source) in [
        ("json", cfg!(feature = "json"), "y := to_json(n)"),
        ("json", cfg!(feature = "json"), "y := __u64_to_json(n)"),
        ("regex", cfg!(feature = "regex"), "y := regex_match('a', 'a')"),
        ("digests", cfg!(feature = "digests"), "y := sha256(u64_to_bytes(n))"),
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
