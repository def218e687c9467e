//! Ships programs as bytecode, and runs only those that are legal where they arrive.
//!
//! `cargo run --example load_bytecode`

use std::error::Error;

use dynadat::{BuildError, Compiler, Engine, LoadOptions, Module, Options, Program, Target};

/// What a build step does, as `dynadat compile FILE -o OUT` would.
fn ship(label: &str, source: &str) -> Result<Vec<u8>, BuildError> {
    let mut options = Options::default();
    options.label = label.into();
    Compiler::new(source).options(options).lower()?.to_bytecode()
}

/// What the service does. Loading checks the format and verifies the graph; the target is checked before any node is set up.
fn receive(bytes: &[u8]) -> Result<Program, BuildError> {
    let module = Module::from_bytecode(bytes, &LoadOptions::default())?;
    let mut options = Options::default();
    options.target = Target::default().sandbox().realtime();
    Compiler::from_module(module).options(options).program(Engine::Auto)
}

/// Runs one program, and shows why two others are refused.
pub fn main() -> Result<(), Box<dyn Error>> {
    let keys = ship("keys.polydat", "input cycle: u64\nkey := \"user:{hash(cycle) % 1000}\"")?;
    let mut selection = receive(&keys)?.create_selection(&["key"])?;
    selection.row(7)?;
    println!("{} bytes give {}", keys.len(), selection.get(0));

    let nosy = ship("nosy.polydat", "input cycle: u64\nhome := env(\"HOME\")\nkey := log_info(cycle)")?;
    for bytes in [&nosy[..], &keys[..keys.len() - 1]] {
        let refusal = receive(bytes).err().ok_or("this should have been refused")?;
        println!("{refusal}");
    }
    Ok(())
}
