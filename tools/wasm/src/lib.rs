//! Runs conformance cases on `wasm32-unknown-unknown`, which has no clock, no files and 32-bit addresses.

#![cfg(target_arch = "wasm32")]

// The cases' host asks this crate for its folder.
extern crate self as tempfile;

#[path = "../../../tests/conformance/host.rs"]
mod host;
#[path = "../../../tests/conformance/spelling.rs"]
mod spelling;

use std::path::Path;

use dynadat::{Cpu, Engine, Provenance};
use host::{Setup, Way};

const DIFFERENCES: &str = include_str!("../differences.txt");

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    fn print(text: *const u8, length: usize);
    /// Copies the text of all the cases there.
    fn read_cases(place: *mut u8);
}

fn say(text: &str) {
    // SAFETY: the host only reads the text.
    unsafe { print(text.as_ptr(), text.len()) };
}

/// A folder that is never used, since no case that needs one is run.
struct TempDir;

impl TempDir {
    fn new() -> Option<Self> {
        Some(Self)
    }

    fn path(&self) -> &Path {
        Path::new("/none")
    }
}

/// Gives the number of failures. The text of the cases has this length.
#[unsafe(no_mangle)]
extern "C" fn run_cases(length: usize) -> usize {
    std::panic::set_hook(Box::new(|panic| say(&panic.to_string())));
    let mut text = vec![0; length];
    // SAFETY: there is room for what the host writes.
    unsafe { read_cases(text.as_mut_ptr()) };
    let text = String::from_utf8(text).expect("cases are UTF-8");
    let lines = Vec::from_iter(text.lines());
    let (mut passed, mut failed, mut differed, mut left_out) = (0, 0, 0, 0);
    for case in lines.chunk_by(|_, next| !next.starts_with("case ")).filter(|case| case[0].starts_with("case ")) {
        if case.iter().any(|line| line.starts_with("file ") || line.contains("$DIR")) {
            left_out += 1;
            continue;
        }
        let run = |engine, way| {
            host::run(&case[1..], Setup { engine, provenance: Provenance::Auto, cpu: Cpu::default(), way })
        };
        let outcome = run(Engine::Interpreter, Way::Bytecode)
            .and_then(|()| run(Engine::Auto, Way::Pulls))
            .and_then(|()| run(Engine::Auto, Way::Selections));
        match outcome {
            Ok(()) => passed += 1,
            Err(_) if DIFFERENCES.lines().any(|name| name == &case[0]["case ".len()..]) => differed += 1,
            Err(why) => {
                say(&format!("{}: {why}", case[0]));
                failed += 1;
            }
        }
    }
    say(&format!("{passed} cases passed, {failed} failed, {differed} differed as expected and {left_out} need files"));
    failed + usize::from(passed == 0)
}
