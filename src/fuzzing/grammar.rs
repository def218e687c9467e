//! The rules of `grammar.txt` and the nodes of the registry, as one kind of program may use them.

use rustc_hash::FxHashMap;

use super::Dialect;
use crate::nodes::{Need, Node, Purity, Registry, Role, adapter_name};
use crate::value::PortType::{self, *};

/// The types that a program keeps to, by and large. A narrow theme gives dense code of one kind, which is what fills
/// registers and runs in vector lanes.
pub(super) const THEMES: [&[PortType]; 6] = [
    &[U64],
    &[U64, F64],
    &[U64, F64, Bool, U8, U16, U32, I8, I16, I32, I64, F16, F32],
    &[U64, F64, Bool, Str],
    &[U64, F64, I16, I64, Reg128, RegI8x16, RegI16x8, RegI32x4, RegI64x2, RegF16x8, RegF32x4, RegF64x2],
    PortType::ALL,
];

#[derive(Debug)]
pub(super) struct Grammar {
    pub ports: &'static [PortType],
    /// Each alternative as many times as it weighs.
    rules: FxHashMap<&'static str, Vec<&'static str>>,
    /// The nodes whose result type is fixed, adapters apart.
    pub nodes: Vec<Callable>,
    pub adapters: Vec<Callable>,
    /// How a call of each node that is not pure starts.
    pub impure: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Callable {
    pub node: Node,
    /// For a node with a result for each constant, the first.
    pub results: Vec<PortType>,
    pub recipe: Option<&'static str>,
    /// Whether the node has other forms, which an argument of another type might choose.
    pub is_overloaded: bool,
    pub is_adapter: bool,
}

impl Callable {
    /// Whether no other node may read the result. An `ext` could be of any kind, and `leaf.ext` makes those that are read.
    pub fn is_last(&self) -> bool {
        self.results[0] == Ext
    }
}

/// An alternative's text and weight, and whether Polydat agrees on it.
fn alternative(text: &str) -> (&str, usize, bool) {
    let (text, common) = text.trim().strip_prefix("! ").map_or((text.trim(), true), |rest| (rest, false));
    let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
    match first.strip_suffix('x').and_then(|digits| digits.parse().ok()) {
        Some(weight) => (rest, weight, common),
        None => (text, 1, common),
    }
}

fn rules(ports: &[PortType], dialect: Dialect) -> FxHashMap<&'static str, Vec<&'static str>> {
    let is_themed = |text: &str| {
        let named = text.split('`').skip(1).step_by(2);
        named.filter_map(|name| PortType::from_keyword(name.trim_matches(['@', '?']))).all(|port| ports.contains(&port))
    };
    let (mut rules, mut names) = (FxHashMap::<_, Vec<_>>::default(), "");
    for line in include_str!("grammar.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let header = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        if let Some(header) = header.filter(|header| header.starts_with(|first: char| first.is_ascii_lowercase())) {
            names = header;
            for name in names.split(' ') {
                rules.entry(name).or_default();
            }
            continue;
        }
        for (name, (text, weight, common)) in
            names.split(' ').flat_map(|name| line.split(";;").map(move |text| (name, alternative(text))))
        {
            let kept = (common || dialect == Dialect::Full) && (!name.starts_with("form.") || is_themed(text));
            rules.entry(name).or_default().extend(std::iter::repeat_n(text, if kept { weight } else { 0 }));
        }
    }
    rules
}

/// A result that has the type of an argument is left out.
fn results_of(node: &Node) -> Vec<PortType> {
    let written = node.signature().rsplit_once("->").map_or("", |(_, written)| written);
    written.split(|letter: char| " (),.".contains(letter)).filter_map(PortType::from_keyword).collect()
}

/// Whether Polydat has the node, and gives values that can be compared with ours.
fn is_common(node: &Node) -> bool {
    let varies = node.purity() == Purity::Nondeterministic && !node.counts_rows() || node.needs.contains(&Need::Clock);
    let is_from_dyn = results_of(node).first().is_some_and(|&result| node.name() == adapter_name(Dyn, result));
    !(node.ours || node.from_host || varies || is_from_dyn)
}

impl Grammar {
    pub fn new(ports: &'static [PortType], dialect: Dialect, registry: &Registry) -> Self {
        let rules = rules(ports, dialect);
        let callable = |node: &Node, place: usize, is_overloaded: bool| {
            let results = results_of(node);
            let wires = node.signature.wires().filter_map(|wire| match wire.role {
                Role::Wire(port) => port,
                Role::Constant(_) => None,
            });
            let is_themed = wires.chain(results.iter().copied()).all(|port| ports.contains(&port));
            let name =
                if place == 0 { format!("call.{}", node.name()) } else { format!("call.{}.{place}", node.name()) };
            let recipe = rules.get_key_value(&*name);
            // Polydat's nodes have one form.
            let is_allowed = (dialect == Dialect::Full || is_common(node) && place == 0)
                && recipe.is_none_or(|(_, alternatives)| !alternatives.is_empty());
            let recipe = recipe.map(|(&name, _)| name);
            (is_themed && is_allowed && !results.is_empty()).then(|| Callable {
                node: node.clone(),
                results,
                recipe,
                is_overloaded,
                is_adapter: Registry::is_adapter(node),
            })
        };
        let mut all = Vec::new();
        for node in registry.nodes() {
            let is_overloaded = node.forms().count() > 1;
            all.extend(node.forms().enumerate().filter_map(|(place, form)| callable(form, place, is_overloaded)));
        }
        let (adapters, nodes) = all.into_iter().partition(|callable| callable.is_adapter);
        let impure = registry.nodes().into_iter().filter(|node| node.purity() != Purity::Pure);
        Self { ports, rules, nodes, adapters, impure: impure.map(|node| format!("{}(", node.name())).collect() }
    }

    pub fn rule(&self, name: &str) -> &[&'static str] {
        self.rules.get(name).map_or(&[], Vec::as_slice)
    }
}
