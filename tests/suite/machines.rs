//! One program on every engine, and on the native one at every CPU level.

#[path = "../engine_parity/node_programs.rs"]
mod node_programs;

use dynadat::{Compiler, Cpu, Engine, Module, Options, Program};

use crate::common::{engines, files, lowered};

/// The levels that differ on this architecture.
pub const LEVELS: &[Cpu] =
    if cfg!(target_arch = "x86_64") { &[Cpu::Avx512, Cpu::Avx2, Cpu::Baseline] } else { &[Cpu::Baseline] };

pub fn built(module: &Module, engine: Engine, cpu: Cpu) -> Program {
    let mut options = Options::default();
    options.grants = dynadat::Grants::all();
    options.cpu = cpu;
    Compiler::from_module(module.clone()).options(options).program(engine).unwrap_or_else(|error| panic!("{error}"))
}

/// Each with its name. The interpreter comes first.
pub fn everywhere(source: &str) -> Vec<(String, Program)> {
    let module = lowered(source);
    let levels = |engine| LEVELS[..if engine == Engine::Native { LEVELS.len() } else { 1 }].iter();
    let setups = engines().into_iter().flat_map(|engine| levels(engine).map(move |&cpu| (engine, cpu)));
    setups.map(|(engine, cpu)| (format!("{engine} at {cpu:?}"), built(&module, engine, cpu))).collect()
}

pub struct Workload {
    #[cfg_attr(not(feature = "disasm"), expect(dead_code))]
    pub name: String,
    pub source: String,
}

impl Workload {
    /// Those whose outputs are the root's.
    pub fn all() -> Vec<Self> {
        let read = |file: std::path::PathBuf| Self {
            name: file.file_stem().unwrap().to_string_lossy().into(),
            source: std::fs::read_to_string(file).unwrap(),
        };
        files("benches/workloads", "polydat").into_iter().map(read).filter(|it| !it.source.contains("\nfor ")).collect()
    }

    pub fn outputs(&self) -> Vec<&str> {
        self.source.lines().find_map(|line| line.strip_prefix("# outputs:")).unwrap().split_whitespace().collect()
    }
}

/// A program for each node that this build has and that gives the same in every run, with its result as `out`.
pub fn node_programs() -> impl Iterator<Item = (&'static str, Module)> {
    let registry = dynadat::Registry::default();
    node_programs::all().filter_map(move |(node, source)| {
        if registry.get(node)?.purity() != dynadat::Purity::Pure || node.starts_with("session_") {
            return None;
        }
        Some((node, node_programs::compiler(&source).lower().unwrap_or_else(|error| panic!("{node}: {error}"))))
    })
}
