//! Huge and deep programs end in a module or a diagnostic, on a thread's usual stack.

use dynadat::{BuildError, Code, Module, Options};

use crate::source::{lower, options};

fn lower_on_a_thread(source: &str, options: &Options) -> Result<Module, BuildError> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(2 << 20);
        thread.spawn_scoped(scope, || lower(source, options)).unwrap().join().unwrap()
    })
}

#[track_caller]
fn assert_refused_by(limit: &str, source: &str, options: &Options) {
    let error = lower_on_a_thread(source, options).err().unwrap_or_else(|| panic!("accepted: {source:.200}"));
    let [diagnostic] = error.diagnostics() else { panic!("{error}") };
    assert!(diagnostic.code == Code::Limit && diagnostic.message.contains(&format!("`{limit}`")), "{error}");
    assert!(error.to_string().len() < 1000, "the whole line is quoted");
}

#[track_caller]
fn assert_lowers(source: &str) {
    if let Err(error) = lower_on_a_thread(source, &Options::default()) {
        panic!("{error}");
    }
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn wrapped(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

/// One program of each kind of nesting, that deep.
fn nestings(depth: usize) -> Vec<String> {
    let expression = |open, close| format!("input n\ny := {}", wrapped(open, "n", close, depth));
    let tile = |open, close| format!("input n\ntile t := \"{}\"", wrapped(open, "${n}", close, depth));
    let modules = |body: &str| {
        let module = |i| format!("m{}(a: u64) -> (r: u64) := {{ {} }}", i + 1, body.replace("NEXT", &format!("m{i}")));
        format!("m0(a: u64) -> (r: u64) := {{ r := 1 }}\n{}y := m{depth}(n)", lines(depth, module))
    };
    vec![
        expression("(", ")"),
        expression("1 | 2 + 3 * hash(", ")"),
        expression("if n { 1 + ", " } else { 0 }"),
        expression("hashed_id(1 + ", ", 9)"),
        expression("draw.int(0, ", ")"),
        expression("draw.choice(1, ", ")"),
        tile("@if n {", "}"),
        tile("@for k in 1 {", "}"),
        format!("input n\n{}", wrapped("for k in 1 {\n", "y := n", "}", depth)),
        modules("r := NEXT(1) + a"),
    ]
}

#[test]
fn nesting_within_the_limit_is_lowered() {
    nestings(250).iter().for_each(|source| assert_lowers(source));
}

#[test]
fn nesting_past_the_limit_is_refused() {
    for source in nestings(2000).iter().chain([&format!("y := {}", "(".repeat(100_000))]) {
        assert_refused_by("nesting", source, &Options::default());
    }
    let tiles = |i| format!("m{}(a: u64) -> (t: str) := {{ tile t := \"${{'<{{m{i}(a)}}>' + 1}}\" }}", i + 1);
    assert_refused_by("nesting", &format!("{}y := m999(1)", lines(999, tiles)), &Options::default());
    let modules = wrapped("m(a: u64) -> (r: u64) := {\n", "", "}", 2000);
    assert_refused_by("nesting", &modules, &Options::default());
    assert_refused_by("nesting", "y := hash(hash(hash(n)))", &options(|options| options.limits.nesting = 2));
}

#[test]
fn depth_adds_up_across_files_and_the_sources_of_comprehensions() {
    let folder = tempfile::tempdir().unwrap();
    let options = options(|options| options.source_dir = Some(folder.path().into()));
    let calls = |inner| wrapped("1 + hash(", inner, ")", 250);
    std::fs::write(folder.path().join("deep.polydat"), format!("deep := {}", calls("a"))).unwrap();
    assert_refused_by("nesting", &format!("y := {}", calls("deep(1)")), &options);

    let source = format!("@for j in {} {{ }}", calls("1"));
    let tile = format!("tile t := \"{}\"", wrapped("@for k in 1 {", &source, "}", 250));
    assert!(lower_on_a_thread(&tile, &options).unwrap_err().to_string().contains("`nesting`"));

    let circle = "circle(a: u64) -> (r: u64) := {\n p := for k in circle(1)\n r := a }";
    std::fs::write(folder.path().join("circle.polydat"), circle).unwrap();
    assert!(lower_on_a_thread("y := circle(1)", &options).unwrap_err().to_string().contains("calls itself"));
}

#[test]
fn chains_of_bindings_cost_no_stack() {
    const COUNT: usize = 100_000;
    assert_lowers(&lines(COUNT, |i| format!("v{} := hash(v{i})", i + 1)));
    assert_lowers(&lines(COUNT, |i| format!("v{i} := hash(v{})", i + 1)));

    let circle = lines(COUNT / 10, |i| format!("v{i} := hash(v{})", (i + 1) % (COUNT / 10)));
    let error = lower_on_a_thread(&circle, &Options::default()).unwrap_err();
    assert_eq!(error.diagnostics().iter().map(|diagnostic| diagnostic.code).collect::<Vec<_>>(), [Code::Cycle]);
}

#[test]
fn chains_of_operators_cost_no_stack() {
    for link in [" + n", " - n + 1", " ** 1.0", " as u64", " + 's'", " && n"] {
        assert_lowers(&format!("y := n{}", link.repeat(10_000)));
    }
    assert_lowers(&format!("y := {}n", "!".repeat(10_000)));
    assert_lowers(&format!("y := {}{{ 0 }}", "if n { 1 } else ".repeat(10_000)));
    assert_lowers(&format!("tile t0 := \"x\"\n{}", lines(500, |i| format!("tile t{} := \"${{t{i}}}\"", i + 1))));
}

#[test]
fn doubling_is_refused_at_the_limit_on_operations() {
    let small = options(|options| options.limits.operations = 20_000);
    let modules = |first: &str| {
        let double = |i| format!("m{}(a: u64) -> (r: dyn) := {{ s := m{i}(a) r := m{i}(a) }}", i + 1);
        format!("m0(a: u64) -> (r: dyn) := {{ r := {first} }}\n{}y := m40(n)", lines(40, double))
    };
    for first in ["hash(a)", "a", &format!("\"{}\"", "x".repeat(1 << 20))] {
        assert_refused_by("operations", &modules(first), &small);
    }
    for first in ["", "text"] {
        let tiles = lines(40, |i| format!("tile t{} := \"${{t{i}}}${{t{i}}}\"", i + 1));
        assert_refused_by("operations", &format!("tile t0 := \"{first}\"\n{tiles}"), &small);
    }
}

#[test]
fn a_long_source_is_refused_unread() {
    let small = options(|options| options.limits.source_bytes = 10);
    assert_refused_by("source_bytes", "y := 1 # and a comment", &small);
}
