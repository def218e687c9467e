//! Draws a module's graph, for Graphviz or Mermaid.

use std::collections::BTreeSet;

use super::{Block, Function, Module, Operation, OperationKind, Origin, Wire};

/// A label is cut to this many characters.
const LABEL_LENGTH: usize = 48;

struct Vertex {
    id: String,
    lines: Vec<String>,
    is_input: bool,
}

/// One function.
struct Cluster {
    title: String,
    vertices: Vec<Vertex>,
}

fn shortened(text: String) -> String {
    let text = text.replace(char::is_control, " ");
    text.char_indices().nth(LABEL_LENGTH).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

fn describe(operation: &Operation) -> String {
    match &operation.kind {
        OperationKind::Constant(value) => value.to_string(),
        OperationKind::Call { node, constants } if !constants.is_empty() => {
            format!("{node}({})", constants.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
        }
        _ => operation.name().into(),
    }
}

/// Adds a function's vertices and the edges into them and into its bodies.
fn cluster(index: usize, function: &Function, edges: &mut Vec<(String, String)>) -> Cluster {
    let mut vertices = Vec::new();
    // A wire of a tile's region has no vertex.
    let mut vertex_of = vec![usize::MAX; function.types.len()];
    let mut add = |wires: &[Wire], label: String, is_input| {
        for wire in wires {
            vertex_of[wire.index()] = vertices.len();
        }
        vertices.push(Vertex { id: format!("f{index}n{}", vertices.len()), lines: vec![shortened(label)], is_input });
    };
    for input in &function.inputs {
        add(&[input.wire], format!("{}: {}", input.name, function.types[input.wire.index()]), true);
    }
    for operation in &function.body.operations {
        add(&operation.results, describe(operation), false);
    }
    for output in function.outputs.iter().filter(|output| output.origin != Origin::Input) {
        let line = format!("{}: {}", output.name, function.types[output.wire.index()]);
        vertices[vertex_of[output.wire.index()]].lines.push(shortened(line));
    }
    let id = |wire: &Wire| vertices[vertex_of[wire.index()]].id.clone();
    for operation in &function.body.operations {
        let inner = operation.regions().flat_map(Block::all_operations).flat_map(|inner| &inner.operands);
        let is_outer = |wire: &&Wire| vertex_of[wire.index()] != usize::MAX && !operation.operands.contains(wire);
        let outer: BTreeSet<_> = inner.filter(is_outer).map(id).collect();
        let sources = operation.operands.iter().map(id).chain(outer);
        edges.extend(sources.map(|source| (source, id(&operation.results[0]))));
    }
    for traversal in &function.traversals {
        let targets =
            (1 + traversal.comprehension.elements().len()..).map(|input| format!("f{}n{input}", traversal.body));
        edges.extend(traversal.cascaded.iter().map(id).zip(targets));
    }
    Cluster { title: shortened(function.name.to_string()), vertices }
}

/// Mermaid acts on these wherever they stand in a line, even inside quotes.
const MERMAID_KEYWORDS: [&str; 3] = ["direction", "style", "classDef"];

/// Mermaid reads HTML and Markdown in a label, so whatever could mean something there is written as an entity.
fn mermaid_label(text: &str) -> String {
    let mut label = String::new();
    for (at, character) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        let is_between = |is_it: fn(char) -> bool| before.ends_with(is_it) && rest[1..].starts_with(is_it);
        let is_plain = match character {
            '_' => is_between(char::is_alphanumeric),
            '.' => is_between(|c| c.is_ascii_digit()),
            // At the start of a label these would begin a block of code, or a list.
            ' ' => at > 0,
            ')' => before.contains('('),
            ':' | ',' | '(' => true,
            _ => character.is_alphanumeric() && !MERMAID_KEYWORDS.iter().any(|word| rest.starts_with(word)),
        };
        if is_plain { label.push(character) } else { label += &format!("#{};", u32::from(character)) }
    }
    if label.is_empty() { " ".into() } else { label }
}

impl Module {
    fn drawing(&self) -> (Vec<Cluster>, Vec<(String, String)>) {
        let mut edges = Vec::new();
        let functions = self.unit().functions.iter().enumerate();
        (functions.map(|(index, function)| cluster(index, function, &mut edges)).collect(), edges)
    }

    /// The graph in Graphviz's DOT language, with a cluster for the root and for each `for` body.
    pub fn to_dot(&self) -> String {
        let escaped = |text: &String| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let (clusters, edges) = self.drawing();
        let mut dot = String::from("digraph program {\n  rankdir=LR\n  node [shape=box]\n");
        for (index, Cluster { title, vertices }) in clusters.iter().enumerate() {
            dot += &format!("  subgraph cluster_{index} {{\n    label=\"{}\"\n", escaped(title));
            for Vertex { id, lines, is_input } in vertices {
                let label = lines.iter().map(escaped).collect::<Vec<_>>().join("\\n");
                dot += &format!("    {id} [label=\"{label}\"{}]\n", if *is_input { " shape=ellipse" } else { "" });
            }
            dot += "  }\n";
        }
        dot.extend(edges.iter().map(|(from, to)| format!("  {from} -> {to}\n")));
        dot + "}\n"
    }

    /// The same graph as a Mermaid flowchart.
    pub fn to_mermaid(&self) -> String {
        let escaped = |text: &String| mermaid_label(text);
        let (clusters, edges) = self.drawing();
        let mut chart = String::from("flowchart LR\n");
        for (index, Cluster { title, vertices }) in clusters.iter().enumerate() {
            chart += &format!("  subgraph f{index} [\"{}\"]\n", escaped(title));
            for Vertex { id, lines, is_input } in vertices {
                let label = lines.iter().map(escaped).collect::<Vec<_>>().join("<br>");
                let (open, close) = if *is_input { ("([", "])") } else { ("[", "]") };
                chart += &format!("    {id}{open}\"{label}\"{close}\n");
            }
            chart += "  end\n";
        }
        chart.extend(edges.iter().map(|(from, to)| format!("  {from} --> {to}\n")));
        chart
    }
}

#[cfg(test)]
mod tests {
    use super::mermaid_label;

    #[test]
    fn a_mermaid_label_holds_no_keyword_or_markup() {
        for (text, label) in [
            ("go direction LR", "go #100;irection LR"),
            ("style:\"x", "#115;tyle:#34;x"),
            ("classDef:<", "#99;lassDef:#60;"),
            ("1. __a_b__ 1.5", "1#46; #95;#95;a_b#95;#95; 1.5"),
            (" 1) mod(é)", "#32;1#41; mod(é)"),
        ] {
            assert_eq!(mermaid_label(text), label);
        }
    }
}
