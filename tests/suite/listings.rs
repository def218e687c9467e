//! Both back ends' code, read on any host. `UPDATE_EXPECT=1 cargo test --test suite listings` records a change.

use std::fmt::Write;

use dynadat::{Architecture, Cpu, Engine, Listing, Module};
use expect_test::expect_file;

use crate::common::{lowered, path};
use crate::machines::{Workload, built, node_programs};

const TARGETS: [(&str, Architecture, Cpu); 4] = [
    ("x86_64-baseline", Architecture::X86_64, Cpu::Baseline),
    ("x86_64-avx2", Architecture::X86_64, Cpu::Avx2),
    ("x86_64-avx512", Architecture::X86_64, Cpu::Avx512),
    ("aarch64", Architecture::Aarch64, Cpu::Baseline),
];

/// Small programs that between them use each kind of template. The output is `out`.
const FAMILIES: &str = include_str!("../../benches/families.txt");

/// A row's code, and a batch's if it has any.
fn listings(module: &Module, names: &[&str], architecture: Architecture, cpu: Cpu) -> Vec<Listing> {
    let program = built(module, Engine::Interpreter, cpu);
    let row = program.disassemble(names, architecture, false).unwrap();
    [row].into_iter().chain(program.disassemble(names, architecture, true).ok()).collect()
}

/// The lines of a listing, without the offsets that would make every line after a change differ.
fn instructions(listing: &Listing) -> Vec<String> {
    let line = |line: &str| match line.trim_start().split_once("  ") {
        Some((_, instruction)) if line.starts_with(' ') => format!("    {instruction}"),
        _ => line.into(),
    };
    listing.to_string().lines().map(line).collect()
}

#[test]
fn each_family_of_templates_is_as_recorded() {
    for (target, architecture, cpu) in TARGETS {
        let mut text = String::new();
        for (family, expression) in FAMILIES.lines().filter_map(|line| line.split_once('\t')) {
            let module = lowered(&format!("input n: u64\nout := {expression}"));
            writeln!(text, "== {family}: {expression}").unwrap();
            for listing in listings(&module, &["out"], architecture, cpu) {
                // A batch that only loops over the row's code shows nothing new after the first.
                let lines = instructions(&listing);
                if !lines[0].contains("a row a pass") || family == "failure" {
                    writeln!(text, "{}\n", lines.join("\n")).unwrap();
                }
            }
        }
        expect_file![path(&format!("tests/listings/{target}.txt"))].assert_eq(&text);
    }
}

/// A ceiling is a twentieth above the size that it was recorded at, so small changes pass and growth does not add up.
#[test]
fn no_workload_outgrows_its_ceiling() {
    let file = path("tests/listings/ceilings.txt");
    let (recorded, mut fresh) = (std::fs::read_to_string(&file).unwrap_or_default(), String::new());
    let mut outgrown = Vec::new();
    for workload in Workload::all() {
        let module = lowered(&workload.source);
        for (target, architecture, cpu) in TARGETS {
            for (listing, kind) in
                listings(&module, &workload.outputs(), architecture, cpu).iter().zip(["row", "batch"])
            {
                let name = format!("{} {kind} {target} ", workload.name);
                let ceiling = recorded.lines().find_map(|line| line.strip_prefix(&name)?.parse::<usize>().ok());
                if ceiling.is_none_or(|ceiling| listing.bytes > ceiling) {
                    outgrown.push(format!("{name}is {} bytes, and its ceiling is {ceiling:?}", listing.bytes));
                }
                writeln!(fresh, "{name}{}", listing.bytes + listing.bytes / 20).unwrap();
            }
        }
    }
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        return std::fs::write(file, fresh).unwrap();
    }
    assert!(outgrown.is_empty(), "{}", outgrown.join("\n"));
}

/// Says what is wrong with a listing.
fn broken_rule(listing: &Listing, architecture: Architecture, cpu: Cpu) -> Option<String> {
    const FUSED: [&str; 9] = ["vfmadd", "vfmsub", "vfnm", "fmadd", "fmsub", "fnmadd", "fnmsub", "fmla", "fmls"];
    const PAST_SSE2: [&str; 12] =
        ["v", "mulx", "shlx", "shrx", "sarx", "rorx", "andn ", "lzcnt", "popcnt", "pshufb", "pmulld", "round"];
    let lines = instructions(listing);
    for function in lines.chunk_by(|_, next| next.starts_with(' ')) {
        let code: Vec<_> = function.iter().filter_map(|line| line.strip_prefix("    ")).collect();
        let is_wide = code.iter().any(|text| text.contains("ymm") || text.contains("zmm"));
        for (index, text) in code.iter().enumerate() {
            let starts = |mnemonics: &[&str]| mnemonics.iter().any(|mnemonic| text.starts_with(mnemonic));
            let why = match (architecture, cpu) {
                _ if text.contains("(bad)") => "does not decode",
                _ if starts(&FUSED) => "is a fused multiply-add",
                _ if is_wide && starts(&["call", "ret"]) && code[index - 1] != "vzeroupper" => "needs `vzeroupper`",
                (Architecture::X86_64, Cpu::Baseline) if starts(&PAST_SSE2) => "is not SSE2",
                (Architecture::X86_64, Cpu::Avx2) if text.contains("zmm") || text.contains("{k") => "is not AVX2",
                (Architecture::Aarch64, _) if text.contains(" x18") || text.contains(" w18") => "uses x18",
                _ => continue,
            };
            return Some(format!("`{text}` {why}"));
        }
    }
    None
}

#[test]
#[cfg_attr(target_arch = "aarch64", ignore = "listings are the same on every host, and this is slow under QEMU")]
fn the_code_of_every_node_keeps_the_rules() {
    let mut wide = 0;
    for (node, module) in node_programs() {
        for (target, architecture, cpu) in TARGETS {
            for listing in listings(&module, &["out"], architecture, cpu) {
                assert_eq!(broken_rule(&listing, architecture, cpu), None, "{node} on {target}:\n{listing}");
                wide += usize::from(listing.to_string().contains("zmm"));
            }
        }
    }
    assert!(wide > 100, "only {wide} nodes run in vector lanes");
}

#[test]
fn code_stands_under_its_binding_and_node_and_is_counted() {
    let module = lowered("input n: u64\nmixed := hash(n)\nout := div_wire(mixed, n)");
    for (_, architecture, cpu) in TARGETS {
        let row = &listings(&module, &["out"], architecture, cpu)[0];
        let lines = instructions(row);
        let under = |heading: &str| {
            let rest = lines.iter().skip_while(|line| line.trim() != heading).skip(1);
            rest.take_while(|line| line.starts_with("    ")).cloned().collect::<String>()
        };
        assert!(under("; mixed: hash").contains("mul") && under("; out: div_wire").contains("div"), "{row}");
        assert_eq!(lines.iter().filter(|line| line.starts_with("    ")).count(), row.instructions);
        assert_eq!(lines.last(), Some(&format!("{} instructions, {} bytes", row.instructions, row.bytes)));
        assert!(architecture != Architecture::Aarch64 || row.bytes == 4 * row.instructions);
    }
}
