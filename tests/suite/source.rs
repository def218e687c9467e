//! Helpers for the tests of program text.

use dynadat::{BuildError, Code, Compiler, Engine, Module, Options, Value};

/// The default options, as changed by `change`.
pub fn options(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

pub fn lower(source: &str, options: &Options) -> Result<Module, BuildError> {
    Compiler::new(source).options(options.clone()).lower()
}

/// The error of a program that must not lower.
#[track_caller]
pub fn refusal(source: &str, options: &Options) -> BuildError {
    lower(source, options).err().unwrap_or_else(|| panic!("this was accepted:\n{source}"))
}

#[track_caller]
pub fn codes(source: &str, options: &Options) -> Vec<Code> {
    refusal(source, options).diagnostics().iter().map(|diagnostic| diagnostic.code).collect()
}

/// The output `y` when the first coordinate is 7.
#[track_caller]
pub fn y_at_seven(source: &str, options: &Options) -> Value {
    let kernel = Compiler::new(source).options(options.clone()).compile_with(Engine::Interpreter);
    let mut kernel = kernel.unwrap_or_else(|error| panic!("{error}"));
    kernel.set_inputs(&[7]);
    kernel.pull("y").unwrap()
}
