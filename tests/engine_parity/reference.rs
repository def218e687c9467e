//! Generates `docs/nodes.md`.

use std::fmt::Write;

use dynadat::{Execution, Node, PortType};

use crate::{EXECUTIONS, nodes};

const INTRODUCTION: &str = "# Nodes

`dynadat nodes WORD` searches this list. `ENGINE_PARITY=overwrite cargo test --test engine_parity` writes it from the
nodes' declarations.

| Written | Means |
|---|---|
| `x: u64`; `x: any` | a wire: any expression of that type, or of one that [converts](types.md#conversions) to it |
| `x: int` | a wire of any integer type of up to 64 bits, signed or not |
| `#n: u64 = 4` | a value that is known at build, and its default |
| `...` | any number of them |
| `-> same` | the type of the first `any` wire |
| takes a counter | any number will do, such as `cycle`: the node hashes it, or steps through it |
| takes a hash | pass `hash(…)`: a small number is refused |
| takes a unit float | pass `unit_interval(hash(…))` |
| not in a sandbox, not realtime | that [target](ir.md#targets) refuses it |
| **dynadat only** | Polydat has no such node |

A name on several rows has several forms, and the types of the arguments choose one.

The last column says what native code does with a typical call of the first form. An *inlined* node is machine code among that of its
neighbours, and calls out at most for the maths library or to write a float. A *called* one is a direct call of its Rust
body. A *folded* one has no wire, and so runs once, at build. A node gives `None` when a wire is `None`, unless its
meaning says otherwise.

## Operators

[The language](language.md#operators) has their order and their types.

| Written | Gives |
|---|---|
| `+` `-` `*` `/` `%` `**` | arithmetic, which is exact for [decimals, dates and times](decimals-and-dates.md). `+` also joins text |
| `==` `!=` `<` `<=` `>` `>=`; `&&` `\\|\\|` `!` | 1 or 0 |
| `&` `\\|` `^` `<<` `>>` | bits |
| `if c { a } else { b }`, `if c { a }` | a choice; `None` unless `c` |
| `a ?? b` | `b` where `a` is `None` |
| `x as T` | a [conversion](types.md#conversions) |
| `\"{x} and {y:05}\"` | text |
| `t[n].x`, `draw.row(t)`, `rows(t)`, `count(c)`, `sum(c.x)`, `min(c.x)`, `max(c.x)` | what [tables](tables.md) read of each other |
";

/// The functions that a user of SQL expects.
const EVERYDAY: &str = "abs ascii btrim ceil ceiling chr coalesce concat contains cos date day days div ends_with exp floor \
    format_date hash hour hours is_none left length ln log10 log2 lower lpad ltrim max min minute minutes mod month nullif \
    octet_length position power printf repeat replace reverse right round rpad rtrim second seconds sign sin split_part sqrt \
    starts_with strpos substr substring tan timestamp to_json trim trunc upper weekday year";

/// Whether a node of this name is in a section. Each is in the first that takes it.
type Belongs = fn(&str) -> bool;

/// Each section's heading and what it says first.
const SECTIONS: [(&str, &str, Belongs); 4] = [
    ("Draws", "Each is independent of the others, and takes `per:`. [More](draws.md).", |name| {
        name.starts_with("draw.")
    }),
    ("Fake data", "These are draws from [lists](fake-data.md#fake-data).", |name| name.starts_with("fake.")),
    ("Everyday functions", "Most are SQL's.", |name| EVERYDAY.split_whitespace().any(|everyday| everyday == name)),
    ("Polydat's nodes", "With them are those that we added in their style, and those that operators call.", |_| true),
];

const INLINING: &str = "
## What is inline

Some calls are inlined only for what they read: any pure node of one of a few constant strings, which becomes a table; `to_hex`
and its kin of up to 128 hashed bytes; and the text of JSON that is built in the program.

The nodes that test a text read it where it lies, and never outside it. Each is inline up to a size, and beyond that calls Rust,
which neither allocates nor fails. Under a choice, those that go through the text do so only if they are needed.

| Written | Is inline for |
|---|---|
| `==`, `!=`, `starts_with`, `ends_with` | a constant of up to 32 bytes |
| `contains` | a constant of up to 16 bytes, in a text of up to 64 |
| `hash`, `xxh3` of text or bytes | up to 64 bytes |
| `length`, `substring` of text | ASCII. A substring points into its text, and is copied only where it is written out |
| `s == \"a\" \\|\\| s == \"b\" \\|\\| …`, `s != \"a\" && s != \"b\" && …` | any number of literals of up to 48 bytes, or of integers. It is one test: a range, a bit mask or a perfect hash |
";

const ADAPTERS: &str = "
## Adapters

`__FROM_to_TO(x)` [converts](types.md#conversions) between two types. `__dyn_to_TO` converts any value by its kind, and
`__reg_view_VIEW` gives a register's bytes under another view.

| From | Inlined, to | Called, to |
|---|---|---|
";

fn page() -> String {
    let (adapters, mut nodes): (Vec<_>, Vec<_>) = nodes().into_iter().partition(|node| node.name().starts_with("__"));
    let mut page = String::from(INTRODUCTION);
    for (heading, lead, belongs) in SECTIONS {
        writeln!(page, "\n## {heading}\n\n{lead}\n\n| Node | Meaning | Native code |\n|---|---|---|").unwrap();
        let section = nodes.extract_if(.., |node| belongs(node.name()));
        for (place, node) in section.flat_map(|node| node.forms().enumerate()) {
            let remarks = node.remarks().join("; ").replace("dynadat only", "**dynadat only**");
            let meaning = if remarks.is_empty() { node.doc().into() } else { format!("{} ({remarks})", node.doc()) };
            let execution = if place == 0 { EXECUTIONS[node.name()].to_string() } else { String::new() };
            let meaning = meaning.replace('|', "\\|");
            writeln!(page, "| `{}` | {meaning} | {execution} |", node.signature()).unwrap();
        }
    }
    page += INLINING;
    page += ADAPTERS;
    for from in PortType::ALL {
        let targets = |execution| {
            let is_wanted = |node: &&&Node| {
                node.name().starts_with(&format!("__{from}_to_")) && EXECUTIONS[node.name()] == execution
            };
            let target = |node: &&Node| node.signature().rsplit("-> ").next().and_then(PortType::from_keyword);
            let mut ports: Vec<_> = adapters.iter().filter(is_wanted).filter_map(target).collect();
            ports.sort();
            ports.iter().map(|port| format!("`{port}`")).collect::<Vec<_>>().join(" ")
        };
        let (inlined, called) = (targets(Execution::Inlined), targets(Execution::Called));
        if *from != PortType::Dyn && inlined.len() + called.len() > 0 {
            writeln!(page, "| `{from}` | {inlined} | {called} |").unwrap();
        }
    }
    page
}

#[test]
#[cfg_attr(not(feature = "jit"), ignore = "the page says what native code does")]
fn the_reference_is_current() {
    let (path, page) = (concat!(env!("CARGO_MANIFEST_DIR"), "/docs/nodes.md"), page());
    if std::env::var("ENGINE_PARITY").as_deref() == Ok("overwrite") {
        std::fs::write(path, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|stored| stored == page);
    assert!(is_current, "docs/nodes.md is stale; run this test again with ENGINE_PARITY=overwrite");
}
