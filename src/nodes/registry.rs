//! Finds nodes by name.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Node, library};
use crate::diagnostic::{BuildError, Code, Diagnostic};
use crate::runtime::Lazy;
use crate::sorting;

type Nodes = FxHashMap<Box<str>, Node>;

static LIBRARY: Lazy<Nodes> = Lazy::new(|| {
    let entry = |node: Node| {
        debug_assert_eq!(node.malformed, None);
        (node.name().into(), node)
    };
    let mut nodes = library::nodes();
    super::template::add(&mut nodes);
    nodes.into_iter().map(entry).collect()
});

/// The nodes that programs can call: the library, and those that a host adds. Cloning is cheap.
#[derive(Clone, Debug, Default)]
pub struct Registry {
    host: Option<Arc<Nodes>>,
}

impl Registry {
    /// Adds a host's node. It hides a library node of the same name, so a later release's new node changes nothing.
    ///
    /// # Errors
    /// If its signature is malformed, or the host has already registered that name.
    pub fn register(&mut self, mut node: Node) -> Result<(), BuildError> {
        let host = Arc::make_mut(self.host.get_or_insert_default());
        let taken = host.contains_key(node.name()).then(|| format!("`{}` is already registered", node.name()));
        if let Some(why) = node.malformed.take().or(taken) {
            return Err(Diagnostic::new(Code::NodeSetUp, why).into());
        }
        node.from_host = true;
        host.insert(node.name().into(), node);
        Ok(())
    }

    /// The node of that name.
    pub fn get(&self, name: &str) -> Option<&Node> {
        if let Some(node) = self.host.as_ref().and_then(|host| host.get(name)) {
            return Some(node);
        }
        match name.starts_with("__") {
            true => library::adapter(name).or_else(|| LIBRARY.get(name)),
            false => LIBRARY.get(name),
        }
    }

    /// Every node, in order of name.
    pub fn nodes(&self) -> Vec<&Node> {
        let names = self.host.iter().flat_map(|host| host.keys()).chain(LIBRARY.keys());
        let names = names.chain(library::all_adapters().map(|node| &node.signature.name));
        let mut names: Vec<_> = names.collect();
        sorting::sort(&mut names);
        names.dedup();
        names.into_iter().filter_map(|name| self.get(name)).collect()
    }

    /// Whether a node is one of the library's that only convert from one type to another.
    #[cfg(feature = "fuzzing")]
    pub(crate) fn is_adapter(node: &Node) -> bool {
        !node.from_host && library::adapter(node.name()).is_some()
    }

    /// Why a name that Polydat has is not a node here: it is compiled out, or not included.
    pub(crate) fn refusal(&self, name: &str) -> Option<Diagnostic> {
        let why = library::refusal(name).filter(|_| self.get(name).is_none())?;
        Some(Diagnostic::new(Code::Unavailable, why))
    }
}
