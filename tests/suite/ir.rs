//! IR text, the verifier and the assembler.

use std::fmt;
use std::fs::read_to_string;
use std::sync::Arc;

use dynadat::{
    Assembler, Code, Compiler, Engine, Extension, Form, LoadOptions, Module, Node, Options, PortType, Value,
};
use expect_test::{expect, expect_file};
use quickcheck::{Arbitrary, Gen};

use crate::common::{behaviour, engines, files, lowered, path};

fn parsed(text: &str) -> Result<Module, dynadat::BuildError> {
    Module::from_text(text, &LoadOptions::default())
}

/// Goes from text to IR to bytecode to IR to text, and checks that nothing changed.
fn round_trip(module: &Module) -> Module {
    let (text, bytes) = (module.to_text().unwrap(), module.to_bytecode().unwrap());
    assert_eq!((Form::of(text.as_bytes()), Form::of(&bytes)), (Form::Text, Form::Bytecode));
    assert_eq!(parsed(&text).unwrap_or_else(|error| panic!("{error}")).to_bytecode().unwrap(), bytes, "{text}");
    let loaded = Module::from_bytecode(&bytes, &LoadOptions::default()).unwrap();
    assert_eq!(loaded.to_text().unwrap(), text);
    loaded
}

fn run(module: &Module, engine: Engine) -> Option<String> {
    Some(behaviour(&mut *Compiler::from_module(module.clone()).compile_with(engine).ok()?))
}

/// The conformance runner checks that each reloaded program gives its recorded answers.
#[test]
fn every_conformance_program_and_workload_round_trips() {
    let mut sources: Vec<_> =
        files("benches/workloads", "polydat").iter().map(|file| read_to_string(file).unwrap()).collect();
    for file in files("tests/conformance/cases", "case") {
        let program =
            |case: &str| case.lines().filter_map(|line| line.strip_prefix("| ")).collect::<Vec<_>>().join("\n");
        sources.extend(read_to_string(file).unwrap().split("\ncase ").map(program));
    }
    let modules: Vec<_> = sources.iter().filter_map(|source| Compiler::new(source).lower().ok()).collect();
    assert!(modules.len() > 1000);
    modules.iter().for_each(|module| drop(round_trip(module)));
}

#[test]
fn random_programs_round_trip_and_behave_the_same() {
    const STATEMENTS: &[&str] = &[
        "NEW := hash(OLD) % (NUMBER | 1)",
        "NEW := if OLD > NUMBER { OLD } else { div_wire(OLD, OLD) }",
        "extern NEW: u64 = NUMBER",
        "extern NEW: u64",
        "shared NEW := NUMBER",
        "extern e_NEW: u64 = NUMBER\nconst NEW := e_NEW + 1",
        "volatile NEW := OLD",
        "f_NEW := OLD * 1e-NUMBER\nNEW := OLD",
        "s_NEW := 'a\"\\\\\\n\u{1}é{OLD}'\nNEW := OLD",
        "tile t_NEW : json := [\"${OLD | 08}\", @if OLD { @for k in 0..3 { \"${k + OLD}\" } } @else { 0 }]\nNEW := OLD",
        "cursor c_NEW = range(0, 100) over \"10%..30%\"\nNEW := mod_in(OLD, c_NEW.cursor)",
        "for k in 0..9, m in 'a b' where {k} < {OLD} order lhs/3 { v := k + OLD }\nNEW := OLD",
    ];
    let mut random = Gen::from_size_and_seed(12, 6);
    for _ in 0..60 {
        let mut source = String::from("input w0: u64\n");
        for index in 1..12 {
            let mut statement = random.choose(STATEMENTS).unwrap().replace("NEW", &format!("w{index}"));
            while statement.contains("OLD") || statement.contains("NUMBER") {
                statement = statement.replacen("OLD", &format!("w{}", usize::arbitrary(&mut random) % index), 1);
                statement = statement.replacen("NUMBER", &u8::arbitrary(&mut random).to_string(), 1);
            }
            source += &(statement + "\n");
        }
        let module = lowered(&source);
        let (loaded, expected) = (round_trip(&module), run(&module, Engine::Interpreter));
        assert!(expected.is_some(), "{source}");
        engines().into_iter().for_each(|engine| assert_eq!(run(&loaded, engine), expected, "{source}"));
    }
}

/// Each file is named after its code, and has each message under its line. `UPDATE_EXPECT=1` rewrites those.
#[test]
fn each_invalid_file_fails_where_it_says() {
    const MARK: &str = "# ^ ";
    for file in files("tests/ir/invalid", "ir") {
        let text = read_to_string(&file).unwrap();
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with(MARK)).collect();
        let error = parsed(&lines.join("\n")).unwrap_err();
        let mut annotated = String::new();
        for (line, number) in lines.iter().zip(1..) {
            annotated += &format!("{line}\n");
            for fault in error.diagnostics().iter().filter(|fault| fault.position.unwrap().line == number) {
                assert!(file.file_name().unwrap().to_str().unwrap().starts_with(fault.code.as_str()), "{fault}");
                annotated += &format!("{MARK}{} {}\n", fault.code, fault.message);
            }
        }
        expect_file![file].assert_eq(&annotated);
    }
}

#[test]
fn the_manual_s_example_runs_with_a_byte_order_mark_and_crlf() {
    let manual = read_to_string(path("docs/ir.md")).unwrap();
    let text = manual.split("```ir\n").nth(1).unwrap().split("```").next().unwrap();
    let module = round_trip(&parsed(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap());
    let mut kernel = Compiler::from_module(module).compile_with(Engine::Auto).unwrap();
    assert_eq!(kernel.pull("line").unwrap(), "you#0535,#0535".into());
}

#[test]
fn damaged_text_is_refused_or_verifies() {
    for file in files("tests/ir/v1", "polydat") {
        let text = lowered(&read_to_string(file).unwrap()).to_text().unwrap();
        let mut refused = 0;
        for (start, character) in text.char_indices().step_by(3) {
            let without = [&text[..start], &text[start + character.len_utf8()..]].concat();
            for error in [parsed(&text[..start]), parsed(&without)].into_iter().filter_map(Result::err) {
                assert!(!error.to_string().is_empty());
                refused += 1;
            }
        }
        assert!(refused > text.len() / 3);
    }
}

#[test]
fn deep_nesting_is_refused_by_its_limit() {
    let function = |body: String| {
        format!("dynadat ir 1 entry \"main\" = @0 function @0 \"main\" {{ %c: u64 = constant 1 {body} }}")
    };
    let regions =
        |depth| function(format!("%t: str = tile(%c) {{ {}{} }}", "if(%c) {".repeat(depth), "}".repeat(depth)));
    let deepest = round_trip(&parsed(&regions(256)).unwrap());
    engines().into_iter().for_each(|engine| assert!(run(&deepest, engine).is_some()));
    for text in [regions(257), regions(100_000), function(format!("%v: u64 = constant {}", "json(".repeat(100_000)))] {
        assert_eq!(parsed(&text).unwrap_err().diagnostics()[0].code, Code::Limit);
    }
}

#[test]
fn diagnostics_come_as_json() {
    let error = parsed("dynadat ir 1\nentry \"a\\\"\\n\" = @none function @0 \"main\" {}").unwrap_err();
    expect![[r#"[{"code":"V007","class":"verification","message":"expected a function for `a\"\n`, found none","file":"<ir>","line":2,"column":1,"offset":null,"hint":null},{"code":"V007","class":"verification","message":"expected the entry point `main` to name the first function","file":"<ir>","line":2,"column":23,"offset":null,"hint":null}]"#]].assert_eq(&error.to_json());
    assert!(serde_json::from_str::<serde_json::Value>(&error.to_json()).is_ok());
}

#[test]
#[cfg(feature = "json")]
fn every_kind_of_value_is_stored_exactly() {
    let partitions = dynadat::PartitionList::resolve("1,*", 3).unwrap();
    let json = serde_json::json!({"z": [null, true, -1, u64::MAX, 1.0715660391465826e-75, 1.0], "a": {"": "\u{0}"}});
    let values: [(PortType, Value); 15] = [
        (PortType::Str, Value::None),
        (PortType::U64, u64::MAX.into()),
        (PortType::I8, (-128i64).into()),
        (PortType::U128, u128::MAX.into()),
        (PortType::I128, i128::MIN.into()),
        (PortType::F64, (-0.0).into()),
        (PortType::Dyn, (-f64::NAN).into()),
        (PortType::Str, "\"\\\u{8}\u{c}\r\n\t\u{7f}😀".into()),
        (PortType::Bytes, vec![0u8, 255].into()),
        (PortType::Json, Arc::new(json).into()),
        (PortType::VecF32, vec![0.1f32, f32::NEG_INFINITY, 1e-45].into()),
        (PortType::VecI16, Vec::<i16>::new().into()),
        (PortType::RegF32x4, Value::Reg(PortType::RegF32x4, [0xAB; 16])),
        (PortType::Ext, partitions[1].into()),
        (PortType::Ext, partitions.into()),
    ];
    for (port, value) in values {
        let mut graph = Assembler::new("values");
        let constant = graph.constant(port, value.clone());
        graph.output("constant", constant);
        graph.external("default", port, value.clone());
        let mut kernel =
            Compiler::from_module(round_trip(&graph.finish().unwrap())).compile_with(Engine::Auto).unwrap();
        assert_eq!([kernel.pull("constant").unwrap(), kernel.pull("default").unwrap()], [value.clone(), value]);
    }
}

#[test]
fn a_host_s_opaque_constant_runs_but_is_not_stored() {
    #[derive(Debug)]
    struct Opaque;
    impl fmt::Display for Opaque {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("opaque")
        }
    }
    impl Extension for Opaque {}

    let mut graph = Assembler::new("host");
    let constant = graph.constant(PortType::Ext, Value::Ext(Arc::new(Opaque)));
    graph.output("thing", constant);
    let module = graph.finish().unwrap();
    assert!(run(&module, Engine::Auto).unwrap().contains("opaque"));
    let error = module.to_bytecode().unwrap_err();
    assert_eq!(module.to_text().unwrap_err(), error);
    expect!["host: [B007] expected plain data in `thing`, found a host's extension value, which cannot be stored"]
        .assert_eq(&error.to_string());
}

#[test]
fn an_assembled_graph_equals_its_source() {
    let mut graph = Assembler::new("graph");
    let base = graph.external("base", PortType::U64, 5u64);
    let cycle = graph.coordinate("cycle");
    let total = graph.shared("total", PortType::U64, 2u64);
    let sum = graph.call("u64_add", &[cycle, base], &[]).unwrap();
    let digits = graph.call_for_all("mixed_radix", &[sum], &[3u64.into(), 0u64.into()]).unwrap();
    graph.output("low", digits[0]);
    graph.output("high", digits[1]);
    let wave = graph.call("sin", &[total], &[]).unwrap();
    let limited = graph.call("clamp_f64", &[wave], &[0u64.into(), 0.5.into()]).unwrap();
    graph.output("wave", limited);
    let narrow = graph.convert(sum, PortType::U8).unwrap();
    let fresh = graph.volatile(narrow).unwrap();
    graph.output("narrow", fresh);
    let module = graph.finish().unwrap();
    let source =
        "input cycle: u64\nextern base: u64 = 5\nshared total := 2\n(low, high) := mixed_radix(cycle + base, 3, 0)
        wave := clamp_f64(sin(total), 0, 0.5)\nvolatile narrow := __u64_to_u8(cycle + base)";
    let expected = run(&lowered(source), Engine::Interpreter);
    engines().into_iter().for_each(|engine| assert_eq!(run(&round_trip(&module), engine), expected));
    assert_eq!(module.log().len(), 1);
}

#[test]
fn the_assembler_refuses_what_does_not_fit() {
    let mut graph = Assembler::new("graph").strict();
    let (cycle, text) = (graph.coordinate("cycle"), graph.constant(PortType::Str, "a"));
    let foreign = Assembler::new("other").call("hash", &[text], &[]);
    let calls = [
        graph.call("nope", &[], &[]),
        graph.call("hash", &[], &[]),
        graph.call("u64_not", &[text], &[]),
        graph.call("sin", &[cycle], &[]),
        graph.call("mod", &[cycle], &[]),
        graph.call("hash", &[cycle], &[1u64.into()]),
        graph.convert(cycle, PortType::Handle),
        foreign,
    ];
    graph.output("cycle", text);
    let errors = calls.into_iter().map(Result::unwrap_err).chain(graph.finish().err());
    expect![[r#"
        [V202] expected the name of a node, found `nope`
        [V205] `hash(input: u64) -> u64` cannot take 0 wires
        [V206] expected u64 for `input` of `u64_not`, found str
        [V213] expected f64 for `input` of `sin`, found u64
        [V205] `mod(input: u64, #modulus: u64) -> u64` expects a constant of type u64 for `modulus`
        [V205] `hash(input: u64) -> u64` cannot take 1 constants
        [V206] expected a type that converts to handle, found u64
        [V001] expected a wire of this assembler, found another's
        graph: [V006] expected a new name for the output, found `cycle` again
    "#]]
    .assert_eq(&errors.map(|error| format!("{error}\n")).collect::<String>());
}

#[test]
fn a_module_keeps_the_registry_it_was_verified_against() {
    let mut loading = LoadOptions::default();
    loading.registry.register(Node::function("twice(n: u64) -> u64", "Twice.", |n: u64| n * 2)).unwrap();
    let mut graph = Assembler::new("host").with_registry(loading.registry.clone());
    let number = graph.constant(PortType::U64, 21u64);
    let result = graph.call("twice", &[number], &[]).unwrap();
    graph.output("result", result);
    let bytes = graph.finish().unwrap().to_bytecode().unwrap();
    assert_eq!(
        Module::from_bytecode(&bytes, &LoadOptions::default()).unwrap_err().diagnostics()[0].code,
        Code::UnknownOperation
    );

    let mut options = Options::default();
    options.registry.register(Node::function("twice(s: str) -> u64", "Another.", |s: &str| s.len() as u64)).unwrap();
    let compiler = Compiler::from_module(Module::from_bytecode(&bytes, &loading).unwrap()).options(options);
    assert_eq!(compiler.compile_with(Engine::Auto).unwrap().pull("result").unwrap(), Value::U64(42));
}

#[test]
fn cascading_a_name_keeps_a_body_s_consts_and_cursors() {
    let source = "top := 7\nfor k in 2..4 { const c := k + 1\ncursor q = range(0, c)\nfor j in 1 { v := j } }";
    let module = round_trip(&lowered(source).cascading(&["top", "k", "absent"]));
    let mut kernel = Compiler::from_module(module).compile_with(Engine::Auto).unwrap();
    let mut outer = kernel.traverse(0).unwrap().activation(1).unwrap();
    assert_eq!((outer.cycle_count(), outer.cycle(2).pull("q__ordinal").unwrap()), (4, Value::U64(2)));
    let mut inner = outer.kernel().traverse(0).unwrap().activation(0).unwrap();
    assert_eq!(["top", "k", "v"].map(|name| inner.kernel().pull(name).unwrap()), [7, 3, 1].map(Value::U64));
}

const ADJUSTABLE: &str = r#"dynadat ir 1
    entry "main" = @root
    function @root "main" {
      input coordinate "cycle" %cycle: u64
      input extern "scale" %scale: u64 = 2
      %h: u64 = call hash(%cycle)
      %y: u64 = call u64_mul(%cycle, %scale)
      output binding "h" = %h
      output binding "y" = %y
    }"#;

fn adjusted(adjust: impl FnOnce(&mut Options)) -> Result<Box<dyn dynadat::Kernel>, dynadat::BuildError> {
    let mut options = Options::default();
    adjust(&mut options);
    Compiler::from_module(parsed(ADJUSTABLE).unwrap()).options(options).compile_with(Engine::Auto)
}

#[test]
fn options_apply_to_a_module() {
    let mut kernel = adjusted(|options| {
        options.assignments = vec![("scale".into(), "1K".into()), ("cycle".into(), "7".into())];
        options.required_outputs.push("y".into());
    })
    .unwrap();
    assert_eq!(kernel.output_names(), ["y"]);
    assert_eq!(kernel.pull("y").unwrap(), Value::U64(7000));
}

#[test]
fn a_module_takes_the_options_that_it_was_lowered_with() {
    let mut options = Options::default();
    options.assignments.push(("size".into(), "7".into()));
    options.tile_delimiters = Some(("<".into(), ">".into()));
    let module = Compiler::new("param size = 1\ntile y := '<size>'").options(options.clone()).lower().unwrap();
    let build =
        |options: &Options| Compiler::from_module(module.clone()).options(options.clone()).program(Engine::Auto);
    assert_eq!(build(&options).unwrap().create_kernel().unwrap().pull("y").unwrap(), "7".into());
    options.assignments[0].1 = "8".into();
    assert_eq!(build(&options).unwrap_err().diagnostics()[0].code, Code::Default);
}

#[test]
fn options_that_a_module_cannot_meet_are_refused() {
    let refusal = |adjust: fn(&mut Options)| adjusted(adjust).err().unwrap().diagnostics()[0].clone();
    assert_eq!(refusal(|options| options.assignments.push(("sclae".into(), "1".into()))).code, Code::Default);
    assert_eq!(refusal(|options| options.assignments.push(("scale".into(), "x".into()))).code, Code::Default);
    assert_eq!(refusal(|options| options.required_outputs.push("z".into())).code, Code::UnknownName);
    assert_eq!(refusal(|options| options.strict = true).code, Code::Strict);
    assert_eq!(refusal(|options| options.tile_sigil = Some("%".into())).code, Code::Misplaced);
    assert_eq!(refusal(|options| options.limits.operations = 1).code, Code::Limit);
    let renamed = refusal(|options| (options.label, options.strict) = ("renamed".into(), true));
    assert_eq!(renamed.file.as_deref(), Some("renamed"));
}

#[test]
fn a_program_gives_the_ir_of_its_own_source_and_options() {
    let source =
        "param size: u64 = 5\ninput n: u64\nother := n + 1\ny := twice(hash(n) % size)\nfor k in 0..3 { z := k + y }";
    let options = |label: &str, size: &str| {
        let mut options = Options::default();
        (options.label, options.assignments) = (label.into(), vec![("size".into(), size.into())]);
        options.registry.register(Node::function("twice(n: u64) -> u64", "", |n: u64| 2 * n)).unwrap();
        options
    };
    // The first two share their options, and all three live at once.
    let all = [options("a", "7"), options("b", "7"), options("b", "9")];
    let programs = all.clone().map(|options| Compiler::new(source).options(options).program(Engine::Auto).unwrap());
    for (options, program) in all.into_iter().zip(programs) {
        let expected = Compiler::new(source).options(options).lower().unwrap().to_text().unwrap();
        assert_eq!(program.bodies().next().unwrap().module().to_text().unwrap(), expected);
        assert_eq!(program.module().to_text().unwrap(), expected);
    }
}
