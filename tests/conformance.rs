//! Runs every `.case` file on every engine and provenance mode. `DYNADAT_CASES` names another folder of cases, and
//! any other argument keeps only the files and cases whose names hold it. The format is in `conformance/README.md`.
//! With `DYNADAT_EMULATED` set, only the setups that emit different code run, since an emulator is slow.
//! With `DYNADAT_QUICK` set, only three do.

#[path = "conformance/host.rs"]
mod host;
#[path = "conformance/spelling.rs"]
mod spelling;

use std::path::PathBuf;
use std::process::ExitCode;

use dynadat::{Cpu, Engine, Provenance};
use host::{Setup, Way};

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

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if arguments.iter().any(|argument| argument == "--list") {
        return ExitCode::SUCCESS;
    }
    let mut options = arguments.iter().take_while(|argument| *argument != "--skip");
    let filter = options.find(|argument| !argument.starts_with('-')).map_or("", String::as_str);
    let own = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/cases");
    let folder = std::env::var_os("DYNADAT_CASES").map_or_else(own, PathBuf::from);
    let entries = std::fs::read_dir(&folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "case"));
    files.sort();
    dynadat::set_log_sink(|_, _| {});
    let (setups, mut passed, mut failed) = (setups(), 0, 0);
    for file in files {
        let (text, file) = (std::fs::read_to_string(&file).unwrap(), file.file_name().unwrap().to_string_lossy());
        let lines: Vec<_> = text.lines().collect();
        for case in lines.chunk_by(|_, next| !next.starts_with("case ")) {
            let Some(name) = case[0].strip_prefix("case ") else { continue };
            if !(file.contains(filter) || name.contains(filter)) {
                continue;
            }
            let run = |setup: &Setup| {
                let outcome = std::panic::catch_unwind(|| host::run(&case[1..], *setup));
                Some((*setup, outcome.unwrap_or_else(|_| Err("panicked".into())).err()?))
            };
            match setups.iter().find_map(run) {
                None => passed += 1,
                Some((setup, why))
                    if maths_library_differs()
                        && run(&Setup { engine: Engine::Interpreter, ..setup })
                            .is_some_and(|(_, same)| same == why) =>
                {
                    println!("{file}: {name} differs from the record as it does on the interpreter");
                }
                Some((setup, why)) => {
                    println!("FAILED {file}: {name}\n  on {setup:?}\n  {why}");
                    failed += 1;
                }
            }
        }
    }
    println!("{passed} passed, {failed} failed");
    if failed == 0 && (passed > 0 || !filter.is_empty()) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
