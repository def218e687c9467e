//! The options that change what a source means: where modules are found, assignments, outputs and tile defaults.

use std::fs;

use dynadat::{Code, EventKind, Options, Target, Value};
use tempfile::TempDir;

use crate::source::{codes, lower, options, refusal, y_at_seven};

fn constant_module(name: &str, value: u64) -> String {
    format!("{name}(a: u64) -> (r: u64) := {{ r := {value} }}")
}

/// Three empty folders, and options that search them in order.
fn folders() -> ([TempDir; 3], Options) {
    let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let options = options(|options| {
        options.source_dir = Some(folders[0].path().into());
        options.library_paths =
            vec![folders[0].path().join("missing"), folders[1].path().into(), folders[2].path().into()];
    });
    (folders, options)
}

#[test]
fn each_place_of_the_search_hides_those_after_it() {
    let (folders, options) = folders();
    assert_eq!(y_at_seven("y := sawtooth(n, 14)", &options), Value::F64(0.5));
    let source = "y := sawtooth(n)";
    let places = [(2, "sawtooth"), (1, "b"), (1, "a"), (1, "Z"), (1, "sawtooth"), (0, "sawtooth")];
    for (value, (folder, file)) in (1..).zip(places) {
        fs::write(folders[folder].path().join(format!("{file}.polydat")), constant_module("sawtooth", value)).unwrap();
        assert_eq!(y_at_seven(source, &options), Value::U64(value), "{folder}/{file}");
    }
    assert_eq!(y_at_seven(&format!("{source} {}", constant_module("sawtooth", 99)), &options), Value::U64(99));
}

#[test]
fn unreadable_files_are_passed_over_unless_named_for_the_module() {
    let (folders, options) = folders();
    fs::write(folders[0].path().join("a.polydat"), b"m \xFF").unwrap();
    fs::create_dir(folders[0].path().join("b.polydat")).unwrap();
    fs::write(folders[1].path().join("c.polydat"), constant_module("m", 3)).unwrap();
    assert_eq!(y_at_seven("y := m(n)", &options), Value::U64(3));
    assert_eq!(codes("y := a(n)\nz := b(n)", &options), [Code::ModuleFile; 2]);
}

#[test]
fn a_fault_in_a_module_file_names_that_file_and_the_call() {
    let (folders, options) = folders();
    let path = folders[1].path().join("m.polydat");
    fs::write(&path, "m(a: u64) -> (r: u64) := {\n  r := hash(0.5)\n}").unwrap();
    let error = refusal("y := m(n)\nz := m(n)", &options);
    let [diagnostic] = error.diagnostics() else { panic!("{error}") };
    assert_eq!(diagnostic.file.as_deref(), path.to_str());
    assert_eq!(diagnostic.source_line.as_deref(), Some("  r := hash(0.5)"));
    assert!(error.to_string().contains("`m` is called at program:1:6"), "{error}");
}

#[test]
fn a_sandbox_reads_no_module_file() {
    let (folders, mut options) = folders();
    fs::write(folders[0].path().join("all.polydat"), constant_module("m", 1) + &constant_module("sawtooth", 1))
        .unwrap();
    options.target = Target::default().sandbox();
    assert_eq!(codes("y := m(n)", &options), [Code::UnknownFunction]);
    assert_eq!(y_at_seven("y := sawtooth(n, 14)", &options), Value::F64(0.5));
}

#[test]
fn tile_defaults_reach_the_program_but_not_module_files() {
    let (folders, mut options) = folders();
    fs::write(folders[0].path().join("m.polydat"), "m(a: u64) -> (t: str) := { tile t := \"${a}<a>\" }").unwrap();
    options.tile_delimiters = Some(("<".into(), ">".into()));
    options.tile_sigil = Some("%".into());
    let source = "input n\ntile own (sigil \"#\") := \"#if n { <n> }\"\ntile y := \"%if n { <m(n)> } <own> @\"";
    assert_eq!(y_at_seven(source, &options), "7<a> 7 @".into());
    options.tile_sigil = Some(String::new());
    assert_eq!(codes(source, &options), [Code::Template]);
}

fn assigning(pairs: &[(&str, &str)]) -> Options {
    options(|options| options.assignments = pairs.iter().map(|&(name, text)| (name.into(), text.into())).collect())
}

#[test]
fn assignments_replace_defaults_and_pin_inputs() {
    let source =
        "input (a, n) extern u: u64 = 1 extern x: f64 extern b: bool extern s: dyn\ny := \"{a} {n} {u} {x} {b} {s}\"";
    let pairs = [("u", "2"), ("u", "+4Ki"), ("a", "10M"), ("x", "-.5"), ("b", "TRUE"), ("s", "{n}")];
    assert_eq!(y_at_seven(source, &assigning(&pairs)), "10000000 7 4096 -0.5 true {n}".into());
    for pair in [("u", "0x10"), ("u", "1_"), ("u", "5m"), ("u", "20000P"), ("b", "yes"), ("y", "1"), ("z", "1")] {
        assert_eq!(codes(source, &assigning(&[pair])), [Code::Default], "{pair:?}");
    }
}

#[test]
fn required_outputs_keep_only_what_they_need() {
    let source = "input n extern e: u64 = 2
        const used := e + 1
        const unused := div_wire(e, 0)
        broken := div_wire(1, 0)
        (low, high) := mixed_radix(n, 4, 0)
        y := high + used";
    let requiring = |name: &str| options(|options| options.required_outputs = vec![name.into()]);
    assert_eq!(y_at_seven(source, &requiring("y")), Value::U64(4));
    let text = lower(source, &requiring("y")).unwrap().to_text().unwrap();
    assert!(!text.contains("div_wire") && !text.contains("__const_unused"), "{text}");
    assert_eq!(refusal(source, &requiring("borken")).diagnostics()[0].hint.as_deref(), Some("did you mean `broken`?"));
}

#[test]
fn the_log_notes_adapters_and_externs_without_a_default() {
    let source = "input n\nextern e: u64\ncursor q = range(0, 9) over \"*/2\"\ny := sqrt(n) + n";
    let module = lower(source, &Options::default()).unwrap();
    let log: Vec<_> = module.log().iter().map(|event| (event.kind, event.position.unwrap().line)).collect();
    assert_eq!(log, [(EventKind::ExternWithoutDefault, 2), (EventKind::Adapter, 4)]);
}
