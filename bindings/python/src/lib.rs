//! `dynadat._native`, which the classes of the Python package stand on. It uses only the library's public API.

#[path = "../../../src/bin/dynadat/main.rs"]
#[allow(dead_code, reason = "Python has its own `main`")]
mod command;
mod doubling;
mod errors;
mod interrupt;
mod program;
mod rows;
mod stream;

// The command's modules name each other from the root of their crate.
use command::*;
use pyo3::pymodule;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::{self, Write};

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::program::Program;
    #[pymodule_export]
    use crate::rows::{Results, Rows};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and gives its exit status.
    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| {
            let status = crate::command::status_of(arguments);
            // Rust does this only when its own `main` returns.
            let _ = io::stdout().flush();
            status
        })
    }
}
