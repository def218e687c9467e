//! Further names for a node.

use crate::nodes::Node;

/// Declares `names` as other names of the node `original`, which is already among `nodes`.
pub(super) fn alias(nodes: &mut Vec<Node>, original: &str, names: &[&str]) {
    for &name in names {
        let mut node = nodes.iter().rfind(|node| node.name() == original).expect("it is declared first").clone();
        node.rename(name);
        nodes.push(node);
    }
}

/// The same for a name that Polydat lacks.
pub(super) fn our_alias(nodes: &mut Vec<Node>, original: &str, name: &str) {
    alias(nodes, original, &[name]);
    nodes.last_mut().expect("it was just added").ours = true;
}
