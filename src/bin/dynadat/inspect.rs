//! The commands that describe a program, or the library, without running it.

use std::io::Write;
use std::process::{Command, Stdio};

use dynadat::{Costs, Declaration, Engine, Origin, Outline, Program, Registry};
use serde_json::json;

use crate::arguments::{Check, Drawing, Explain, Format, Phase, Reports, Viz, names};
use crate::load::Loaded;
use crate::report::{Failure, Outcome, print};

fn log_lines(program: &Program) -> impl Iterator<Item = String> {
    program.log().iter().map(|event| format!("{:?}: {event}", event.kind))
}

/// What `--stats` and `--events` print.
pub fn reports(program: &Program, reports: &Reports) -> String {
    let mut text = String::new();
    if reports.stats {
        let outline = program.module().outline();
        let (operations, outputs, traversals) =
            (outline.operation_count(), outline.outputs().len(), outline.bodies().len());
        text += &format!("{operations} operations, {outputs} outputs, {traversals} traversals\n{}\n", program.plan());
        let Costs { build_work, program_bytes, row_work, kernel_bytes, input_bytes, is_known, .. } = program.costs();
        let how = if is_known { "known at build" } else { "checked as it runs" };
        text += &format!("build: {build_work} units of work, {program_bytes} bytes\n");
        text += &format!("worst row: {row_work} units of work, in a kernel of {kernel_bytes} bytes; {how}\n");
        text.extend(input_bytes.map(|bytes| format!("largest input: {bytes} bytes\n")));
    }
    text.extend(log_lines(program).filter(|_| reports.events).map(|line| line + "\n"));
    text
}

fn modifiers(output: &Declaration) -> Vec<&'static str> {
    let all = [(output.constant, "const"), (output.shared, "shared"), (output.volatile, "volatile")];
    all.into_iter().filter_map(|(is_set, word)| is_set.then_some(word)).collect()
}

pub fn check(arguments: &Check) -> Outcome {
    let mut loaded = Loaded::new(&arguments.source, &[])?;
    let program = loaded.program(&arguments.tuning)?;
    program.create_kernel()?;
    let outline = loaded.module.outline();
    let mut outputs = outline.outputs();
    outputs.retain(|output| !output.name.starts_with("__"));
    let (coordinates, traversals) = (outline.coordinates().count(), outline.bodies().len());
    if arguments.format == Format::Text {
        let (label, count) = (&loaded.options.label, outputs.len());
        let tables =
            if outline.table_count() == 0 { String::new() } else { format!(", tables: {}", outline.table_count()) };
        let mut text =
            format!("ok: {label} (coordinates: {coordinates}, outputs: {count}, traversals: {traversals}{tables})\n");
        for output in outputs.iter().filter(|_| arguments.manifest) {
            let modifiers: String = modifiers(output).iter().map(|word| format!("{word} ")).collect();
            text += &format!("  {modifiers}{}: {}\n", output.name, output.port);
        }
        return print(text + &reports(&program, &arguments.reports));
    }
    let mut result =
        json!({"ok": true, "coordinates": coordinates, "outputs": outputs.len(), "traversals": traversals});
    if outline.table_count() > 0 {
        result["tables"] = outline.table_count().into();
    }
    if arguments.manifest {
        let entry = |output: &Declaration| json!({"name": output.name, "type": output.port.keyword(), "modifiers": modifiers(output)});
        result["manifest"] = outputs.iter().map(entry).collect();
    }
    if arguments.reports.stats {
        let costs = program.costs();
        result["stats"] = json!({
            "operations": outline.operation_count(),
            "plan": program.plan().to_string(),
            "build_work": costs.build_work,
            "program_bytes": costs.program_bytes,
            "row_work": costs.row_work,
            "kernel_bytes": costs.kernel_bytes,
            "input_bytes": costs.input_bytes,
            "is_known": costs.is_known,
        });
    }
    if arguments.reports.events {
        result["events"] = log_lines(&program).collect();
    }
    print(format!("{result}\n"))
}

pub fn explain(arguments: &Explain) -> Outcome {
    let mut loaded = Loaded::declaring(&arguments.source, &arguments.host_nodes)?;
    loaded.options.cpu = arguments.cpu.into();
    let on = |engine| loaded.compiler().program(engine).map_err(|error| loaded.refusal(error));
    let (mut text, outputs) = (String::new(), arguments.outputs.as_deref());
    let phases =
        if arguments.phases.is_empty() { &[Phase::Ir, Phase::Log, Phase::Plan] } else { &arguments.phases[..] };
    for phase in phases {
        text += if text.is_empty() { "" } else { "\n" };
        match phase {
            Phase::Ir => text += &format!("# IR\n{}", loaded.module.to_text()?),
            Phase::Log => {
                text += &format!("# Log\n{}", reports(&on(Engine::Auto)?, &Reports { stats: false, events: true }))
            }
            Phase::Plan => {
                let mut programs = vec![on(Engine::Interpreter)?, on(Engine::Closures)?, on(Engine::Auto)?];
                programs.dedup_by_key(|program| program.engine());
                plans("the root", &programs, &mut text);
                for Selected { block, program, names } in selections(&programs[programs.len() - 1], outputs) {
                    let names: Vec<_> = names.iter().map(String::as_str).collect();
                    let rows = program.explain_selection(&names)?;
                    text += &format!("\n# Rows of {block}, on {}: {}\n{rows}", program.engine(), names.join(", "));
                }
                activations("the root", &programs[programs.len() - 1], &mut text);
            }
            #[cfg(feature = "jit")]
            Phase::Micro => text += &micro_ops(&on(Engine::Closures)?, outputs)?,
        }
    }
    print(text)
}

/// Some outputs of the root or of a `for` body.
pub struct Selected {
    pub block: String,
    pub program: Program,
    pub names: Vec<String>,
}

/// The root's `outputs`, or else the bindings and tiles of each block that has any.
pub fn selections(root: &Program, outputs: Option<&str>) -> Vec<Selected> {
    fn add(block: String, program: Program, outline: Outline, all: &mut Vec<Selected>) {
        let outputs = outline.outputs().into_iter().filter(|output| output.origin != Origin::Input);
        let names = outputs.map(|output| output.name).filter(|name| !name.starts_with("__")).map(Into::into).collect();
        all.push(Selected { block: block.clone(), program: program.clone(), names });
        for (index, (body, outline)) in program.bodies().zip(outline.bodies()).enumerate() {
            add(format!("`for` {index} of {block}"), body, outline, all);
        }
    }
    let (block, program, mut all) = ("the root".into(), root.clone(), Vec::new());
    if let Some(list) = outputs {
        return vec![Selected { block, program, names: names(list).into_iter().map(Into::into).collect() }];
    }
    add(block, program, root.module().outline(), &mut all);
    for table in root.tables() {
        let names = table.columns().iter().map(|column| column.name.clone()).collect();
        all.push(Selected { block: format!("the table `{}`", table.name()), program: table.program().clone(), names });
    }
    all.retain(|selected| !selected.names.is_empty());
    all
}

#[cfg(feature = "jit")]
fn micro_ops(root: &Program, outputs: Option<&str>) -> Outcome<String> {
    use dynadat::Architecture;
    let architecture = if cfg!(target_arch = "aarch64") { Architecture::Aarch64 } else { Architecture::X86_64 };
    let mut text = String::new();
    for Selected { block, program, names } in selections(root, outputs) {
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let row = program.micro_ops(&names, architecture, false)?;
        let batch = program.micro_ops(&names, architecture, true).unwrap_or_else(|why| format!("{why}\n"));
        text += &format!("# Micro-ops of {block}: {}\n{row}{batch}", names.join(", "));
    }
    Ok(text)
}

/// Whether the activations of each `for` statement can be rows of one batch.
fn activations(block: &str, program: &Program, text: &mut String) {
    for (index, body) in program.bodies().enumerate() {
        let name = format!("`for` {index} of {block}");
        let why = match program.batch_activations(index, &[]) {
            Ok(batch) => batch.obstacle().map(str::to_owned),
            Err(error) => Some(error.to_string()),
        };
        let how = why.map_or("many in one batch".into(), |why| format!("one at a time: {why}"));
        *text += &format!("\n# Activations of {name}\n{how}\n");
        activations(&name, &body, text);
    }
}

/// A table of what each engine does with each step of one block, and then those of its bodies.
fn plans(block: &str, programs: &[Program], text: &mut String) {
    let columns: Vec<_> = programs.iter().map(Program::plan).collect();
    *text += &format!("# Plan of {block}\n");
    text.extend(columns.iter().map(|plan| format!("{plan}\n")));
    let mut rows = vec![vec!["BINDING".to_owned(), "NODE".to_owned()]];
    rows[0].extend(columns.iter().map(|plan| plan.engine.to_string().to_uppercase()));
    for (index, step) in columns[0].steps.iter().enumerate() {
        let executions = columns.iter().filter_map(|plan| plan.steps.get(index)).map(|step| step.execution.to_string());
        rows.push([step.binding.clone(), step.node.clone()].into_iter().chain(executions).collect());
    }
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(String::len).max().unwrap_or(0).min(40);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    for row in &rows {
        let cells: String = row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:width$}")).collect();
        *text += &format!("{}\n", cells.trim_end());
    }
    let bodies: Vec<Vec<_>> = programs.iter().map(|program| program.bodies().collect()).collect();
    for index in 0..bodies[0].len() {
        let on_each_engine: Vec<_> = bodies.iter().map(|bodies| bodies[index].clone()).collect();
        text.push('\n');
        plans(&format!("`for` {index} of {block}"), &on_each_engine, text);
    }
}

pub fn viz(arguments: &Viz) -> Outcome {
    let module = Loaded::declaring(&arguments.source, &arguments.host_nodes)?.module;
    match arguments.format {
        Drawing::Dot => print(module.to_dot()),
        Drawing::Mermaid => print(module.to_mermaid()),
        Drawing::Svg => {
            let failed = |why| Failure::of(format!("cannot run Graphviz's `dot`, which `--format svg` needs: {why}"));
            let mut dot = Command::new("dot")
                .arg("-Tsvg")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .map_err(failed)?;
            // `dot` reads all of its input before it writes.
            let sent = dot.stdin.take().map_or(Ok(()), |mut input| input.write_all(module.to_dot().as_bytes()));
            let output = dot.wait_with_output().and_then(|output| sent.map(|()| output)).map_err(failed)?;
            if output.status.success() {
                print(output.stdout)
            } else {
                Err(Failure::of(format!("Graphviz's `dot` failed: {}", output.status)))
            }
        }
    }
}

pub fn nodes(word: &str) -> Outcome {
    let (registry, word) = (Registry::default(), word.to_lowercase());
    let mut found = registry.nodes();
    // Adapters are many, and are rarely called by name.
    found.retain(|node| !node.name().starts_with("__") || word.starts_with("__"));
    found.retain(|node| [node.signature(), node.doc()].iter().any(|text| text.to_lowercase().contains(&word)));
    found.sort_by_key(|node| (node.name() != word, !node.name().contains(&word)));
    if found.is_empty() {
        return Err(Failure::of(format!("no node's signature or description holds `{word}`")));
    }
    let entries = found.iter().flat_map(|node| node.forms()).map(|node| {
        let remarks = node.remarks().join("; ");
        let remarks = if remarks.is_empty() { remarks } else { format!("    ({remarks})\n") };
        format!("{}\n    {}\n{remarks}", node.signature(), node.doc())
    });
    print(entries.collect::<String>())
}
