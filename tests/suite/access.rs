//! A program reaches only the files and variables that its host grants, and a variable's value is not shown.

use std::path::Path;

use dynadat::{BuildError, Code, Compiler, Engine, Grants, LoadOptions, Module, Options, Program, Target};
use tempfile::TempDir;

use crate::source::options;

/// Cargo sets this for every test.
const VARIABLE: &str = "CARGO_PKG_NAME";

/// Builds from source, and checks that the stored module fares the same.
fn build(source: &str, options: &Options) -> Result<Program, BuildError> {
    let compiler = || Compiler::new(source).options(options.clone());
    let bytecode = compiler().lower()?.to_bytecode()?;
    let stored = Module::from_bytecode(&bytecode, &LoadOptions::default())?;
    let outcome = compiler().program(Engine::Auto);
    assert_eq!(Compiler::from_module(stored).options(options.clone()).program(Engine::Auto).is_ok(), outcome.is_ok());
    outcome
}

/// The message and the fix of a refusal for want of a grant.
#[track_caller]
fn denial(source: &str, options: &Options) -> String {
    let error = build(source, options).unwrap_err();
    assert_eq!(error.diagnostics()[0].code, Code::Forbidden, "{error}");
    assert!(error.diagnostics()[0].position.is_some());
    error.to_string()
}

/// A folder with `own/inside.txt` and `other/outside.txt`, and options for a program in `own`.
fn folders() -> (TempDir, Options) {
    let top = tempfile::tempdir().unwrap();
    for (folder, file) in [("own", "inside.txt"), ("other", "outside.txt")] {
        std::fs::create_dir(top.path().join(folder)).unwrap();
        std::fs::write(top.path().join(folder).join(file), format!("secret-{folder}\n")).unwrap();
    }
    let options = options(|options| options.source_dir = Some(top.path().join("own")));
    (top, options)
}

#[test]
fn a_variable_is_read_only_when_granted() {
    for (call, name) in
        [(format!("env('{VARIABLE}')"), VARIABLE), ("env_or('A', 'b')".into(), "A"), ("tmp_dir()".into(), "TMPDIR")]
    {
        let source = format!("y := {call}");
        let line = format!("options.grants.variables.push(\"{name}\".into());");
        assert!(denial(&source, &Options::default()).contains(&line));
        denial(&source, &options(|options| options.grants.variables.push("OTHER".into())));
        build(&source, &options(|options| options.grants.variables.push(name.into()))).unwrap();
        build(&source, &options(|options| options.grants.environment = true)).unwrap();
        denial(
            &source,
            &options(|options| (options.grants, options.target) = (Grants::all(), Target::default().sandbox())),
        );
    }
}

#[test]
#[cfg(feature = "data-files")]
fn a_file_is_read_only_in_a_granted_folder() {
    let (top, own) = folders();
    let reading = |name: &Path| format!("input n: u64\ny := csv_field(n, {name:?}, 'secret-other')");
    let line = |name: &Path| format!("input n: u64\ny := file_line_at(n, {name:?})");
    build(&line("inside.txt".as_ref()), &own).unwrap();
    build(&line(&top.path().join("other/../own/inside.txt")), &own).unwrap();
    denial(&line("Cargo.toml".as_ref()), &Options::default());
    let outside = top.path().join("other/outside.txt");
    for name in [&outside, Path::new("../other/outside.txt"), Path::new("absent/../../other/outside.txt")] {
        assert!(!denial(&line(name), &own).contains("secret-"));
        denial(&reading(name), &own);
    }
    let fix = format!("options.grants.read.push({:?}.into());", top.path().join("other"));
    assert!(denial(&line(&outside), &own).contains(&fix));
    let absent = denial(&line(&top.path().join("other/outsidX.txt")), &own);
    assert_eq!(absent.replace('X', "e"), denial(&line(&outside), &own).replace('X', "e"));

    let with = |change: &dyn Fn(&mut Options)| {
        let mut options = own.clone();
        change(&mut options);
        build(&line(&outside), &options).is_ok()
    };
    assert!(with(&|options| options.grants.read.push(top.path().into())));
    assert!(with(&|options| options.grants.read.push(outside.clone())));
    assert!(with(&|options| options.library_paths.push(top.path().join("other"))));
    assert!(!with(&|options| options.grants.read.push(top.path().join("oth"))));
    assert!(!with(&|options| options.grants.write.push(top.path().into())));
}

#[test]
#[cfg(all(unix, feature = "data-files"))]
fn links_are_followed_before_a_path_is_judged() {
    let (top, mut own) = folders();
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(target, top.path().join(name)).unwrap();
    link("../other", "own/door");
    link("../other/new.jsonl", "own/dangling.jsonl");
    link("inside.txt", "own/alias.txt");
    link("round", "own/round");
    std::fs::write(top.path().join("other/m.polydat"), "m(a: u64) -> (r: u64) := { r := a }").unwrap();
    link("../other/m.polydat", "own/m.polydat");
    own.grants.write.push(top.path().join("own"));
    build("input n: u64\ny := file_line_at(n, 'alias.txt')", &own).unwrap();
    denial("input n: u64\ny := file_line_at(n, 'door/outside.txt')", &own);
    denial("input n: u64\ny := file_line_at(n, 'round')", &own);
    denial(&analysis(&top.path().join("own/dangling.jsonl")), &own);
    assert!(build("y := m(1)", &own).unwrap_err().to_string().contains("options.grants.read"));
    own.grants.read.push(top.path().join("other"));
    build("y := m(1)", &own).unwrap();
}

fn analysis(file: &Path) -> String {
    format!("input n: u64\nvolatile y := fft_analyze(n * 1.0, {file:?}, 2)")
}

#[test]
fn a_file_is_written_only_when_granted_and_never_over_other_data() {
    let (top, mut own) = folders();
    let (fresh, taken) = (top.path().join("own/spectra.jsonl"), top.path().join("own/inside.txt"));
    assert!(denial(&analysis(&fresh), &own).contains("options.grants.write.push("));
    own.grants.write.push(top.path().join("own"));
    denial(&analysis(&top.path().join("other/spectra.jsonl")), &own);
    assert!(build(&analysis(&taken), &own).unwrap_err().to_string().contains("holds no spectra"));
    let twice = format!(
        "{}\nvolatile z := fft_analyze(1.0, {:?}, 4)",
        analysis(&fresh),
        top.path().join("own/./spectra.jsonl")
    );
    assert!(build(&twice, &own).unwrap_err().to_string().contains("a file of its own"));

    for dry_run in [true, false, false] {
        own.dry_run = dry_run;
        let mut selection = build(&analysis(&fresh), &own).unwrap().create_selection(&["y"]).unwrap();
        selection.row(0).and_then(|()| selection.row(1)).unwrap();
        assert_eq!(std::fs::read_to_string(&fresh).ok().map(|text| text.lines().count()), (!dry_run).then_some(1));
    }
    assert_eq!(std::fs::read_to_string(taken).unwrap(), "secret-own\n");
}

#[test]
fn messages_name_a_variable_in_place_of_what_is_computed_from_it() {
    let granted = options(|options| options.grants.environment = true);
    let (value, shown) = (std::env::var(VARIABLE).unwrap(), format!("env(\"{VARIABLE}\")"));
    let start = format!("input n: u64\ns := env('{VARIABLE}')\n");
    let program = build(&format!("{start}t := \"<{{s}}>\"\ntile u := \"${{s}}\"\nopen := 6 * 7"), &granted).unwrap();
    let log: String = program.log().iter().map(|event| format!("{event}\n")).collect();
    assert!(!log.contains(&value) && log.matches(&shown).count() == 3 && log.contains("42"), "{log}");
    assert!(!program.module().to_text().unwrap().replace("dynadat ir", "").contains(&value));

    let first_failure = |source: &str| -> Result<(), Box<dyn std::error::Error>> {
        let mut kernel = build(&format!("{start}{source}"), &granted)?.create_kernel()?;
        match kernel.traversal_count() {
            0 => kernel.pull("y")?,
            _ => kernel.traverse(0)?.activation(0)?.cycle(0).pull("y")?,
        };
        Ok(())
    };
    for source in [
        "y := __str_to_u64(s)",
        "y := __str_to_u64(\"{s}{n}\")",
        "extern k: u64 = 1\nconst c := \"{s}{k}\"\ny := __str_to_u64(c)",
        "tile t := \"@for k in 0..2 {${s}}\"\ny := __str_to_u64(t)",
        "for k in 0..2 { y := __str_to_u64(s) }",
        "for k in [s] { y := __str_to_u64(k) }",
    ] {
        let message = first_failure(source).unwrap_err().to_string();
        assert!(message.contains(&shown) && !message.contains(&value), "{source}: {message}");
    }
}
