//! `disasm`.

use clap::{Args, ValueEnum};
use dynadat::{Architecture, Cpu, Engine, Origin, Outline, Program};

use crate::arguments::{self, Source};
use crate::load::Loaded;
use crate::report::{Outcome, print};

#[derive(Args)]
pub struct Disasm {
    #[command(flatten)]
    source: Source,
    /// The architecture
    #[arg(long, default_value = if cfg!(target_arch = "aarch64") { "aarch64" } else { "x86_64" })]
    arch: ArchitectureName,
    /// The newest x86-64 instructions to use, whatever this machine has
    #[arg(long, default_value = "avx512")]
    cpu: CpuName,
    /// Show the loop that fills columns, in place of the code of one row
    #[arg(long)]
    batch: bool,
    /// Outputs of the root [default: every binding and tile, and then those of each `for` body]
    #[arg(long, value_name = "A,B")]
    outputs: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ArchitectureName {
    #[value(name = "x86_64", alias = "x86-64")]
    X86_64,
    Aarch64,
}

#[derive(Clone, Copy, ValueEnum)]
enum CpuName {
    Baseline,
    Avx2,
    Avx512,
}

pub fn disasm(arguments: &Disasm) -> Outcome {
    let mut loaded = Loaded::new(&arguments.source, &[])?;
    loaded.options.cpu = match arguments.cpu {
        CpuName::Baseline => Cpu::Baseline,
        CpuName::Avx2 => Cpu::Avx2,
        CpuName::Avx512 => Cpu::Avx512,
    };
    // The code is never run, so the engine need not be native.
    let program = loaded.compiler().program(Engine::Interpreter).map_err(|error| loaded.refusal(error))?;
    print(match &arguments.outputs {
        Some(list) => arguments.listing(&program, &arguments::names(list))?,
        None => arguments.listings("the root", &program, loaded.module.outline())?,
    })
}

impl Disasm {
    fn listing(&self, program: &Program, names: &[&str]) -> Outcome<String> {
        let architecture = match self.arch {
            ArchitectureName::X86_64 => Architecture::X86_64,
            ArchitectureName::Aarch64 => Architecture::Aarch64,
        };
        Ok(program.disassemble(names, architecture, self.batch)?.to_string())
    }

    /// The code of one block's bindings and tiles, and then that of its bodies.
    fn listings(&self, block: &str, program: &Program, outline: Outline) -> Outcome<String> {
        let outputs = outline.outputs().into_iter().filter(|output| output.origin != Origin::Input);
        let names: Vec<_> = outputs.map(|output| output.name).filter(|name| !name.starts_with("__")).collect();
        let mut text = match names.is_empty() {
            true => String::new(),
            false => format!("# {block}: {}\n{}", names.join(", "), self.listing(program, &names)?),
        };
        for (index, (body, outline)) in program.bodies().zip(outline.bodies()).enumerate() {
            text += &self.listings(&format!("`for` {index} of {block}"), &body, outline)?;
        }
        Ok(text)
    }
}
