//! Both back ends' code, read on any host. `UPDATE_EXPECT=1 cargo test --test suite listings` records a change.

use std::fmt::Write;

use dynadat::{Architecture, Compiler, Cpu, Engine, Listing, Module, Options};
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
    let program = built(module, Engine::Closures, cpu);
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
                assert_eq!(broken_rule(&listing, architecture, cpu), None, "{family} on {target}:\n{listing}");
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

/// The instructions of the function that holds a batch's wide loop.
fn wide_loop(listing: &Listing) -> Option<usize> {
    let lines = instructions(listing);
    let function = lines[1..].iter().take_while(|line| line.starts_with(' '));
    lines[0].ends_with(" rows a pass:").then(|| function.filter(|line| line.starts_with("    ")).count())
}

/// A size's ceiling is a twentieth above what it was recorded at, so small changes pass and growth does not add up.
/// Valgrind cannot run AVX-512, so those loops are held here, to a fiftieth more instructions.
#[test]
fn no_workload_outgrows_its_ceiling() {
    let file = path("tests/listings/ceilings.txt");
    let (recorded, mut fresh) = (std::fs::read_to_string(&file).unwrap_or_default(), String::new());
    let mut outgrown = Vec::new();
    let mut hold = |name: String, (size, unit): (usize, &str), slack: usize| {
        let ceiling = recorded.lines().find_map(|line| line.strip_prefix(&name)?.parse::<usize>().ok());
        if ceiling.is_none_or(|ceiling| size > ceiling) {
            outgrown.push(format!("{name}is {size} {unit}, and its ceiling is {ceiling:?}"));
        }
        writeln!(fresh, "{name}{}", size + size / slack).unwrap();
    };
    for workload in Workload::all() {
        let module = lowered(&workload.source);
        for (target, architecture, cpu) in TARGETS {
            for (listing, kind) in
                listings(&module, &workload.outputs(), architecture, cpu).iter().zip(["row", "batch"])
            {
                assert_eq!(broken_rule(listing, architecture, cpu), None, "{} on {target}:\n{listing}", workload.name);
                hold(format!("{} {kind} {target} ", workload.name), (listing.bytes, "bytes"), 20);
                if let Some(count) = wide_loop(listing).filter(|_| cpu == Cpu::Avx512) {
                    hold(format!("{} wide-loop {target} ", workload.name), (count, "instructions"), 50);
                }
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
        let has_vex = code.iter().any(|text| text.starts_with('v'));
        for (index, text) in code.iter().enumerate() {
            let starts = |mnemonics: &[&str]| mnemonics.iter().any(|mnemonic| text.starts_with(mnemonic));
            let why = match (architecture, cpu) {
                _ if text.contains("(bad)") => "does not decode",
                _ if starts(&["{disp32}", "{imm32}"]) => "has four bytes where one would do",
                (Architecture::X86_64, _) if has_vex && text.contains("xmm") && !starts(&["v"]) => "is SSE among VEX",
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

/// Where the plan of a batch puts the steps of one binding.
fn placement(plan: &str, binding: &str) -> String {
    let mut places = Vec::new();
    for line in plan.lines().take_while(|line| !line.starts_with("batch, ")).filter(|line| line.starts_with("    ")) {
        let (place, step) = line.trim().split_once(' ').unwrap();
        if step.trim_start().starts_with(&format!("{binding}: ")) {
            places.push(step.split_once(", since ").map_or(place.into(), |(_, why)| format!("{place} ({why})")));
        }
    }
    places.dedup();
    places.join(", ")
}

/// A line for each node says which stages its program has with AVX-512, and with AVX2 where that differs. A hash of
/// its result must run in lanes, whatever the node does.
#[test]
#[cfg_attr(target_arch = "aarch64", ignore = "plans are the same on every host, and this is slow under QEMU")]
fn where_each_node_runs_in_a_batch_is_as_recorded() {
    let (mut text, mut hashed) = (String::new(), 0);
    for (node, source) in include_str!("../node_programs.txt").lines().filter_map(|line| line.split_once('\t')) {
        let source = source.replace("\\n", "\n");
        let Ok(module) = Compiler::new(&source).lower() else { continue };
        let plan = |module: &Module, name, cpu| {
            let mut options = Options::default();
            options.cpu = cpu;
            let program = Compiler::from_module(module.clone()).options(options);
            let program = program.program(Engine::Closures).map_err(|_| "needs a grant".to_owned())?;
            program.micro_ops(&[name], Architecture::X86_64, true).map_err(|error| error.to_string())
        };
        let [newest, older] = [Cpu::Avx512, Cpu::Avx2]
            .map(|cpu| plan(&module, "out", cpu).map_or_else(|why| why, |plan| placement(&plan, "out")));
        writeln!(text, "{node}: {newest}{}", if newest == older { String::new() } else { format!("; AVX2: {older}") })
            .unwrap();
        if let Ok(module) = Compiler::new(&format!("{source}\nafter := hash(hash(out) + cycle)")).lower()
            && let Ok(plan) = plan(&module, "after", Cpu::Avx512)
        {
            assert!(placement(&plan, "after").ends_with("lanes"), "{node}:\n{plan}");
            hashed += 1;
        }
    }
    assert!(hashed > 200, "only {hashed} results were hashed");
    expect_file![path("tests/listings/stages.txt")].assert_eq(&text);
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

#[test]
fn annotated_code_names_its_micro_ops_templates_callees_and_constants() {
    let module = lowered("input n: u64\nextern k: u64 = 3\nout := sin(to_f64(div_wire(n, k * k)) * 0.3)");
    for (target, architecture, cpu) in TARGETS {
        let text = listings(&module, &["out"], architecture, cpu)[0].annotated();
        let template = format!("src/arch/{}/integer.rs:", target.split('-').next().unwrap());
        let ahead = "run when an extern is written, and not in this code:\n         out: u64_mul";
        for part in [": int = div v0, ", &template, "for sin)", "instructions of each step:", ahead] {
            assert!(text.contains(part), "no `{part}` on {target}:\n{text}");
        }
        assert_eq!(text.contains("constant pool:"), architecture == Architecture::X86_64);
    }
}

/// C returns a status beside a float in `xmm0` on x86-64, and in `x1` on AArch64.
#[test]
fn a_float_is_answered_where_c_looks_for_it() {
    let program = built(&lowered("extern x: f64\nextern z: f64\ny := (z + 1.0) * z"), Engine::Closures, Cpu::Avx2);
    for (architecture, answer) in [(Architecture::X86_64, "vmulsd xmm0, "), (Architecture::Aarch64, "fmov x1, d")] {
        let listing = program.disassemble_function(&["x", "z"], &["y"], architecture, false).unwrap().to_string();
        assert!(listing.contains(answer), "{listing}");
    }
}

#[test]
fn micro_ops_are_printed_under_their_steps() {
    let program = built(&lowered("input n: u64\nout := (n + 7) % 16"), Engine::Interpreter, Cpu::Baseline);
    expect_test::expect![[r#"
        row:
          ; entry, outputs and exit
          v0: int = argument 0x0
          store at=0x1a0 v0
          ; out: u64_add
          v4: int = add v0, 7
          ; out: u64_mod
          v7: int = and v4, 15
          store at=0x220 v7
    "#]]
    .assert_eq(&program.micro_ops(&["out"], Architecture::Aarch64, false).unwrap());
}
