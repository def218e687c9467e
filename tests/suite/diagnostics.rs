//! The codes of building a lowered program, and the rule that every code has its words on record.

use dynadat::{Code, Compiler, Engine};
use expect_test::expect;

use crate::common::files;

#[test]
fn set_up_folding_and_initialization_name_the_step() {
    let sources = [
        "y := sample_zipf(n, 0)",
        "input n\ny := if(n, 1, is_positive(0))",
        "extern e: u64 = 0\nconst k := div_wire(1, e)",
        "extern e: u64 = 0\nshared s := mod_wire(1, e)",
    ];
    let messages = sources.map(|source| format!("{}\n", dynadat::compile(source).err().unwrap()));
    expect![[r#"
        program:1:6: [V101] `sample_zipf` in `y`: expected `n` to be from 1 to 1000000000000, found 0
          | y := sample_zipf(n, 0)
          |      ^
        program:2:15: [V102] `value` must be above 0: is_positive(0) in `y` of program
          | y := if(n, 1, is_positive(0))
          |               ^
        program:2:12: [V103] initializing `k`: division by zero (guard it with `if`): div_wire(1, 0) in `k` of program
          | const k := div_wire(1, e)
          |            ^
        program:2:13: [V103] initializing `s`: division by zero (guard it with `if`): mod_wire(1, 0) in `s` of program
          | shared s := mod_wire(1, e)
          |             ^
    "#]]
    .assert_eq(&messages.concat());
}

#[test]
#[cfg(not(feature = "jit"))]
fn the_native_engine_is_refused_without_its_feature() {
    let error = Compiler::new("").program(Engine::Native).unwrap_err();
    expect!["program: [T003] the native engine is not available: dynadat was built without its `jit` feature"]
        .assert_eq(&error.to_string());
}

#[test]
fn the_same_faults_give_the_same_diagnostics_on_every_engine() {
    let source = "input n\nab := 1\nac := 2\nad := 3\nx := aa\ny := hsah(n)\nz := 'a' * 2";
    let [first, rest @ ..] = [Engine::Interpreter, Engine::Closures, Engine::Auto]
        .map(|engine| Compiler::new(source).program(engine).unwrap_err());
    assert!(first.diagnostics().len() == 3 && rest.iter().all(|error| error.to_json() == first.to_json()));
}

#[test]
fn every_code_has_a_snapshot() {
    let snapshots = [files("tests/suite", "rs"), files("tests/ir/invalid", "ir")].concat();
    let text: String = snapshots.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let lacks = |code: &&Code| !text.contains(&format!("[{code}] ")) && !text.contains(&format!("# ^ {code} "));
    assert_eq!(Code::ALL.iter().find(lacks), None);
}
