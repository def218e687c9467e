//! Runs every `.case` file on every engine and provenance mode. `DYNADAT_CASES` names another folder of cases, and
//! the arguments are those of any test, with `FILE::CASE` for a name. The format is in `conformance/README.md`.
//! With `DYNADAT_EMULATED` set, only the setups that emit different code run, since an emulator is slow.
//! With `DYNADAT_QUICK` set, only three do.

#[path = "conformance/host.rs"]
mod host;
#[path = "conformance/spelling.rs"]
mod spelling;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::LazyLock;

use dynadat::{Cpu, Engine, Provenance};
use host::{Setup, Way};
use libtest_mimic::{Arguments, Failed, FormatSetting, Trial};

fn setups() -> Vec<Setup> {
    let modes = [Provenance::Auto, Provenance::Raw, Provenance::Push, Provenance::Pull, Provenance::PushPull];
    let has_native = dynadat::compile("").is_ok_and(|kernel| kernel.engine() == Engine::Native);
    let engines = [Engine::Interpreter, Engine::Closures].into_iter().chain(has_native.then_some(Engine::Native));
    let mut setups = Vec::new();
    for engine in engines {
        let plain = Setup { engine, provenance: Provenance::Auto, cpu: Cpu::default(), way: Way::Pulls };
        setups.extend(modes.map(|provenance| Setup { provenance, ..plain }));
        setups.extend([Way::Selections, Way::Bytecode].map(|way| Setup { way, ..plain }));
        if engine == Engine::Native && cfg!(target_arch = "x86_64") {
            setups.extend([Cpu::Baseline, Cpu::Avx2].map(|cpu| Setup { cpu, way: Way::Selections, ..plain }));
        }
    }
    if std::env::var_os("DYNADAT_QUICK").is_some() {
        let quick =
            [(Engine::Interpreter, Way::Bytecode), (Engine::Native, Way::Pulls), (Engine::Native, Way::Selections)];
        setups.retain(|&Setup { engine, provenance, cpu, way }| {
            quick.contains(&(engine, way)) && (provenance, cpu) == (Provenance::Auto, Cpu::default())
        });
    }
    if std::env::var_os("DYNADAT_EMULATED").is_some() {
        setups.retain(|&Setup { engine, provenance, cpu, way }| {
            (engine, provenance, cpu) == (Engine::Native, Provenance::Auto, Cpu::default()) && way != Way::Bytecode
        });
        assert!(!setups.is_empty(), "there is no native engine here");
    }
    setups
}

/// With no fused multiply-add, glibc's `sin`, `exp` and their kin round some values differently from the recorded ones.
/// On such an emulated processor, native code is right where it differs just as the interpreter does.
fn maths_library_differs() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::env::var_os("DYNADAT_EMULATED").is_some() && !is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    return false;
}

fn check(steps: &[String]) -> Result<(), Failed> {
    static SETUPS: LazyLock<Vec<Setup>> = LazyLock::new(setups);
    let steps: Vec<_> = steps.iter().map(String::as_str).collect();
    let run = |setup| std::panic::catch_unwind(|| host::run(&steps, setup)).unwrap_or_else(|_| Err("panicked".into()));
    for &setup in &*SETUPS {
        let Err(why) = run(setup) else { continue };
        if !(maths_library_differs()
            && run(Setup { engine: Engine::Interpreter, ..setup }).err().as_ref() == Some(&why))
        {
            return Err(format!("on {setup:?}\n{why}").into());
        }
    }
    Ok(())
}

fn trials(file: &Path) -> Vec<Trial> {
    let (text, stem) = (std::fs::read_to_string(file).unwrap(), file.file_stem().unwrap().display());
    let (lines, mut trials) = (Vec::from_iter(text.lines().map(String::from)), Vec::new());
    for case in lines.chunk_by(|_, next| !next.starts_with("case ")) {
        let Some(name) = case[0].strip_prefix("case ") else { continue };
        let steps = case[1..].to_vec();
        trials.push(Trial::test(format!("{stem}::{name}"), move || check(&steps)));
    }
    trials
}

fn main() -> ExitCode {
    let mut arguments = Arguments::from_args();
    // Cargo does not pass `--quiet` on to a harness of ours, and there are thousands of cases.
    arguments.format.get_or_insert(FormatSetting::Terse);
    let own = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/cases");
    let folder = std::env::var_os("DYNADAT_CASES").map_or_else(own, PathBuf::from);
    let entries = std::fs::read_dir(&folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "case"));
    files.sort();
    dynadat::set_log_sink(|_, _| {});
    let conclusion = libtest_mimic::run(&arguments, files.iter().flat_map(|file| trials(file)).collect());
    if conclusion.num_passed + conclusion.num_failed == 0 && !arguments.list && !arguments.ignored {
        eprintln!("error: no case of {} was tried. To filter other tests, name them: `--test suite`", folder.display());
        return ExitCode::FAILURE;
    }
    conclusion.exit_code()
}
