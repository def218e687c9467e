//! What several topics need.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use dynadat::{Compiler, Engine, Kernel, Module, Node, Options, Provenance};

pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The files of a folder that have this extension, in order of name.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let mut files: Vec<_> = std::fs::read_dir(path(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files.sort();
    assert!(!files.is_empty(), "{folder} has no .{extension} file");
    files
}

/// Every engine that can run here.
pub fn engines() -> Vec<Engine> {
    let mut engines = vec![Engine::Interpreter, Engine::Closures, dynadat::compile("").unwrap().engine()];
    engines.dedup();
    engines
}

/// The default options, with a host's nodes.
pub fn with_nodes(nodes: impl IntoIterator<Item = Node>) -> Options {
    let mut options = Options::default();
    nodes.into_iter().for_each(|node| options.registry.register(node).unwrap());
    options
}

#[track_caller]
pub fn kernel(source: &str, options: &Options, engine: Engine) -> Box<dyn Kernel> {
    Compiler::new(source).options(options.clone()).compile_with(engine).unwrap_or_else(|error| panic!("{error}"))
}

/// A kernel on each engine in each provenance mode. Each is built when it is asked for, and named in a failure's output.
pub fn kernels(source: &str, options: &Options) -> impl Iterator<Item = Box<dyn Kernel>> {
    let modes = [Provenance::Raw, Provenance::Push, Provenance::Pull, Provenance::PushPull];
    engines().into_iter().flat_map(move |engine| modes.map(|mode| (engine, mode))).map(move |(engine, mode)| {
        println!("on {engine}, {mode:?}");
        let mut options = options.clone();
        options.provenance = mode;
        kernel(source, &options, engine)
    })
}

/// The value of a `u64` output.
#[track_caller]
pub fn number(kernel: &mut dyn Kernel, name: &str) -> u64 {
    kernel.pull(name).unwrap().as_ref().as_u64().unwrap()
}

pub fn lowered(source: &str) -> Module {
    Compiler::new(source).lower().unwrap_or_else(|error| panic!("{error}"))
}

/// Every output at three cycles, the first rows of each table, and the same of the first activations of each traversal.
pub fn behaviour(kernel: &mut dyn Kernel) -> String {
    let names: Vec<_> = kernel.output_names().into_iter().map(String::from).collect();
    let mut text = String::new();
    for cycle in 0..3 {
        kernel.set_inputs(&[cycle]);
        for name in &names {
            let value = kernel.pull(name).map_or_else(|_| "error".into(), |value| value.to_string());
            write!(text, "{name}={value:?} ").unwrap();
        }
        text.pop();
        text.push('\n');
    }
    for table in kernel.program().tables() {
        let names: Vec<_> = table.columns().iter().map(|column| &*column.name).collect();
        let written = table.read(&names, table.top_rows()).unwrap().write_rows(dynadat::RowFormat::Map, 70, &mut text);
        text += if written.is_ok() { "" } else { "\"error\"\n" };
    }
    for index in 0..kernel.traversal_count() {
        let Ok(traversal) = kernel.traverse(index) else {
            text += "for: error\n";
            continue;
        };
        writeln!(text, "for: {} activations", traversal.len()).unwrap();
        for activation in (0..traversal.len().min(2)).map(|index| traversal.activation(index)) {
            text += &activation.map_or_else(|_| "error\n".into(), |mut activation| behaviour(activation.kernel()));
        }
    }
    text
}
