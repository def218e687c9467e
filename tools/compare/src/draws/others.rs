//! Runs the generators that are timed in processes of their own. Each prints its figures as JSON.

use std::process::{Command, Stdio};

use measure::{Failure, root};

fn output_of(command: &mut Command) -> Result<Vec<u8>, Failure> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(output.stdout)
}

/// Builds a package of `tools` for the processor at hand, and runs it.
pub fn native(package: &str, rounds: u32) -> Result<Vec<u8>, Failure> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--release", "--quiet", "-p", package, "--target-dir"]);
    cargo.arg(std::env::current_exe()?.with_file_name("native")).arg(rounds.to_string());
    cargo.current_dir(root().join("tools")).env("RUSTFLAGS", "-Ctarget-cpu=native");
    // So that the generator is inlined wherever that helps.
    cargo.env("CARGO_PROFILE_RELEASE_LTO", "true").env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1");
    output_of(&mut cargo)
}

/// Runs a script of `tools/compare`, if `PYTHON` names an interpreter.
pub fn python(script: &str) -> Result<Option<Vec<u8>>, Failure> {
    let Some(python) = std::env::var_os("PYTHON") else { return Ok(None) };
    output_of(Command::new(python).arg(root().join("tools/compare").join(script))).map(Some)
}
