//! Holds what a run reached against what there is.

use std::collections::BTreeSet;

use dynadat::Registry;
use dynadat::fuzzing::Census;

/// The micro-ops are private to the library. Reading their declarations keeps this from missing a new one.
const MICRO_OPS: &str = include_str!("../../../src/codegen/micro/op.rs");

/// The variants in the braces of an enum, a family or a part of the table.
fn variants(of: &str) -> impl Iterator<Item = &'static str> {
    let (_, rest) = MICRO_OPS.split_once(&format!(" {of} {{\n")).expect("it is declared there");
    let lines = rest.lines().map(str::trim).take_while(|line| !line.starts_with('}'));
    lines.filter(|line| line.starts_with(char::is_uppercase)).filter_map(|line| line.split([' ', '(', ',']).next())
}

/// Each template, as the words that a form of it must hold.
fn templates() -> Vec<Vec<&'static str>> {
    // Register allocation turns the first three into copies, or into nothing, and only a sketch has the others.
    let has_template = |op: &&str| !["Argument", "Variable", "Assign", "Hand", "Received"].contains(op);
    let of = |op, family| variants(family).map(move |variant| vec![op, variant]);
    let lanewise = variants("LaneOp").flat_map(|op| variants("Lane").map(move |lane| vec!["Lanewise", op, lane]));
    // Neither architecture has this instruction, so the builder multiplies the halves.
    let lanewise = lanewise.filter(|words| words[1..] != ["Mul", "I64"]);
    let transfers =
        ["Spill", "Reload"].into_iter().flat_map(|op| ["Int", "Float", "Lanes"].map(|class| vec![op, class]));
    let families = [("Int", "IntOp"), ("Float", "FloatOp"), ("Unary", "UnaryOp"), ("Splat", "Lane")];
    let plain = variants("templates").chain(variants("structure")).filter(has_template).map(|op| vec![op]);
    let relations = variants("Relation").map(|relation| vec![relation]);
    plain
        .chain(families.into_iter().flat_map(|(op, family)| of(op, family)))
        .chain(lanewise)
        .chain(relations)
        .chain(transfers)
        .collect()
}

fn print_share(what: &str, all: usize, missed: &[String]) {
    let missed_list = if missed.is_empty() { String::new() } else { format!("; not {}", missed.join(", ")) };
    println!("# reached {} of {all} {what}{missed_list}", all - missed.len());
}

pub fn print(census: &Census, is_verbose: bool) {
    let registry = Registry::default();
    let (nodes, templates) = (registry.nodes(), templates());
    let missed = nodes.iter().map(|node| node.name().to_owned()).filter(|name| !census.nodes.contains_key(name));
    print_share("nodes", nodes.len(), &missed.collect::<Vec<_>>());
    let missed = census.pairs.iter().filter(|(_, is_reached)| !is_reached).map(|(pair, _)| pair.clone());
    print_share("pairs of nested constructs", census.pairs.len(), &missed.collect::<Vec<_>>());
    println!("# {} texts of `json` tiles were valid JSON", census.documents);
    for (kind, count) in &census.batches {
        println!("# {count} batches {kind}");
    }
    let words = |form| str::split(form, |letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let forms: BTreeSet<Vec<_>> = census.templates.keys().map(|(_, form)| words(form).collect()).collect();
    let is_reached = |template: &[&str]| match template {
        [word] if variants("Relation").any(|relation| relation == *word) => {
            forms.iter().any(|form| form.contains(word))
        }
        _ => forms.iter().any(|form| form.starts_with(template)),
    };
    let missed = templates.iter().filter(|template| !is_reached(template)).map(|template| template.join(" "));
    print_share("templates", templates.len(), &missed.collect::<Vec<_>>());
    println!("# in {} forms, by CPU level, class of register and kinds of operands", census.templates.len());
    for ((cpu, form), count) in census.templates.iter().filter(|_| is_verbose) {
        println!("# emitted {count} times at {cpu:?}: {form}");
    }
}
