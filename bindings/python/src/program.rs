//! Builds a program, and describes it.

use std::path::PathBuf;

use dynadat::{Compiler, Engine, EventKind, Form, Limits, LoadOptions, Module, Options, Origin, Table, Target};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors;

/// The fields of `dynadat.Options`.
#[derive(FromPyObject)]
struct Settings {
    engine: String,
    libraries: Vec<PathBuf>,
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
    variables: Vec<String>,
    strict: bool,
    untrusted: bool,
}

impl Settings {
    fn engine(&self) -> PyResult<Engine> {
        match &*self.engine {
            "auto" => Ok(Engine::Auto),
            "native" => Ok(Engine::Native),
            "closures" => Ok(Engine::Closures),
            "interpreter" => Ok(Engine::Interpreter),
            other => Err(PyValueError::new_err(format!(
                "expected the engine `auto`, `native`, `closures` or `interpreter`, found `{other}`"
            ))),
        }
    }

    fn into_options(self) -> Options {
        let mut options = Options::default();
        (options.library_paths, options.strict) = (self.libraries, self.strict);
        (options.grants.read, options.grants.write, options.grants.variables) = (self.read, self.write, self.variables);
        if self.untrusted {
            (options.limits, options.target) = (Limits::untrusted(), Target::default().sandbox());
        }
        options
    }
}

fn build(contents: &[u8], mut options: Options, engine: Engine) -> PyResult<dynadat::Program> {
    let as_text = || {
        str::from_utf8(contents).map_err(|error| {
            let line = contents[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
            PyValueError::new_err(format!("line {line} of {} is not UTF-8; save the file as UTF-8", options.label))
        })
    };
    let mut loading = LoadOptions::default();
    loading.limits = options.limits;
    let stored = match Form::of(contents) {
        Form::Bytecode => Module::from_bytecode(contents, &loading),
        Form::Text => Module::from_text(as_text()?, &loading),
        _ => return Compiler::new(as_text()?).options(options).program(engine).map_err(errors::of_build),
    };
    let module = stored.map_err(errors::of_build)?;
    // Its places are in its source, so it keeps that name.
    options.label = module.label().into();
    Compiler::from_module(module).options(options).program(engine).map_err(errors::of_build)
}

/// A table's parent, its columns, its primary key, its foreign keys, and how many rows it is addressed by.
type Description = (Option<String>, Vec<String>, Vec<String>, Vec<(Vec<String>, String)>, u64);

fn describe(table: Table) -> Description {
    let columns = table.columns().iter().map(|column| column.name.clone()).collect();
    let foreign_keys = table.foreign_keys().iter().map(|key| (key.columns.clone(), key.table.clone())).collect();
    (table.parent().map(Into::into), columns, table.primary_key().to_vec(), foreign_keys, table.top_rows().end)
}

#[pyclass(frozen, module = "dynadat._native")]
pub struct Program(pub dynadat::Program);

#[pymethods]
impl Program {
    #[new]
    fn new(
        py: Python<'_>,
        contents: &[u8],
        label: &str,
        folder: Option<PathBuf>,
        seed: Option<u64>,
        assignments: Vec<(String, String)>,
        settings: Settings,
    ) -> PyResult<Self> {
        let (engine, mut options) = (settings.engine()?, settings.into_options());
        (options.label, options.source_dir, options.seed, options.assignments) =
            (label.into(), folder, seed, assignments);
        py.detach(|| build(contents, options, engine)).map(Self)
    }

    /// The most bytes that any program may have.
    #[staticmethod]
    fn most_bytes() -> usize {
        Limits::default().source_bytes.max(Limits::default().bytecode_bytes)
    }

    fn warnings(&self) -> Vec<String> {
        let warnings =
            self.0.log().iter().filter(|event| matches!(event.kind, EventKind::Warning | EventKind::Fallback));
        warnings.map(ToString::to_string).collect()
    }

    fn table_names(&self) -> Vec<String> {
        self.0.tables().iter().map(|table| table.name().into()).collect()
    }

    fn table(&self, name: &str) -> PyResult<Description> {
        self.0.table(name).map(describe).map_err(errors::of_eval)
    }

    /// Those that `dynadat run` writes.
    fn outputs(&self, py: Python<'_>) -> Vec<&str> {
        let mut outputs = py.detach(|| self.0.module()).outline().outputs();
        outputs
            .retain(|output| matches!(output.origin, Origin::Binding | Origin::Tile) && !output.name.starts_with("__"));
        outputs.iter().map(|output| output.name).collect()
    }

    fn has_traversals(&self) -> bool {
        self.0.bodies().next().is_some()
    }

    /// The cursors that these outputs read.
    fn cursors_of(&self, outputs: Vec<String>) -> Vec<&str> {
        let needs = self.0.module().outline().needs(&Vec::from_iter(outputs.iter().map(String::as_str)));
        [needs.ordinals, needs.partitions].concat()
    }

    /// The coordinates, if there are several and they were never declared. One is then most likely a misspelt name.
    fn inferred_coordinates(&self) -> Vec<&str> {
        let are_inferred = self.0.log().iter().any(|event| event.kind == EventKind::InferredCoordinate);
        self.0.module().outline().coordinates().filter(|_| are_inferred).collect()
    }

    fn to_bytecode(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.module().to_bytecode()).map_err(errors::of_build)
    }
}
