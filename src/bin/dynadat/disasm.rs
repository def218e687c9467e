//! `disasm`: shows the machine code of a program's rows, calls or batches.

use clap::{Args, ValueEnum};
use dynadat::{Architecture, Engine};

use crate::arguments::{CpuName, HostNodes, Source};
use crate::inspect::{Selected, selections};
use crate::load::Loaded;
use crate::report::{Outcome, print};

#[derive(Args)]
pub struct Disasm {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    host_nodes: HostNodes,
    /// The architecture
    #[arg(long, default_value = if cfg!(target_arch = "aarch64") { "aarch64" } else { "x86_64" })]
    arch: ArchitectureName,
    /// The newest x86-64 instructions to use, whatever this machine has
    #[arg(long, default_value = "avx512")]
    cpu: CpuName,
    /// Show the loop that fills columns, in place of the code of one row
    #[arg(long)]
    batch: bool,
    /// Show each instruction's micro-op and template, what each call calls, each step's count, and the constants
    #[arg(long)]
    annotate: bool,
    /// Outputs of the root [default: every binding and tile, and then those of each `for` body]
    #[arg(long, value_name = "A,B")]
    outputs: Option<String>,
    /// Show a typed function of these inputs; one that ends in `?` can be None
    #[arg(long, value_name = "A,B?", value_delimiter = ',', requires = "outputs")]
    inputs: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ArchitectureName {
    #[value(name = "x86_64", alias = "x86-64")]
    X86_64,
    Aarch64,
}

pub fn disasm(arguments: &Disasm) -> Outcome {
    let mut loaded = Loaded::declaring(&arguments.source, &arguments.host_nodes)?;
    loaded.options.cpu = arguments.cpu.into();
    // The code is never run, so the engine need not be native.
    let program = loaded.compiler().program(Engine::Closures).map_err(|error| loaded.refusal(error))?;
    let architecture = match arguments.arch {
        ArchitectureName::X86_64 => Architecture::X86_64,
        ArchitectureName::Aarch64 => Architecture::Aarch64,
    };
    let mut text = String::new();
    for Selected { block, program, names } in selections(&program, arguments.outputs.as_deref()) {
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let listing = match &Vec::from_iter(arguments.inputs.iter().map(|name| name.trim()))[..] {
            [] => program.disassemble(&names, architecture, arguments.batch)?,
            inputs => program.disassemble_function(inputs, &names, architecture, arguments.batch)?,
        };
        if arguments.outputs.is_none() {
            text += &format!("# {block}: {}\n", names.join(", "));
        }
        text += &if arguments.annotate { listing.annotated() } else { listing.to_string() };
    }
    print(text)
}
