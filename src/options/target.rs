//! What a place where programs run allows.

use crate::diagnostic::{Code, Diagnostic};
use crate::nodes::{Need, Node};

/// What a program may use. The default allows every node, within the [`Grants`](crate::Grants).
///
/// ```
/// use dynadat::{Code, Compiler, Target};
///
/// let module = Compiler::new("home := env('HOME')").lower()?;
/// let refusal = module.check_target(&Target::default().sandbox()).unwrap_err();
/// assert_eq!(refusal.diagnostics()[0].code, Code::Forbidden);
/// # Ok::<(), dynadat::BuildError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    sandbox: bool,
    realtime: bool,
    missing_features: Vec<String>,
    host_nodes: Option<Vec<String>>,
}

impl Target {
    /// Also forbids files, the environment and the clock.
    #[must_use]
    pub fn sandbox(self) -> Self {
        Self { sandbox: true, ..self }
    }

    /// Also forbids allocation, locks and system calls in a warm row.
    #[must_use]
    pub fn realtime(self) -> Self {
        Self { realtime: true, ..self }
    }

    /// Says that the target is built without a Cargo feature, such as `regex`.
    #[must_use]
    pub fn without_feature(mut self, feature: &str) -> Self {
        self.missing_features.push(feature.into());
        self
    }

    /// Says that the target has these host nodes and no others.
    #[must_use]
    pub fn with_host_nodes(self, names: &[&str]) -> Self {
        Self { host_nodes: Some(names.iter().map(|&name| name.into()).collect()), ..self }
    }

    /// Why the target refuses what needs a Cargo feature, if it does.
    pub(crate) fn lacks(&self, feature: &str) -> Option<String> {
        let is_missing = self.missing_features.iter().any(|missing| missing == feature);
        is_missing.then(|| format!("needs the `{feature}` feature, which the target lacks"))
    }

    /// Why the target forbids `need`, if it does.
    pub(crate) fn forbids(&self, need: Need) -> Option<&'static str> {
        let why = match need {
            Need::Files | Need::Writing => "uses a file, which a sandbox target forbids",
            Need::Environment => "reads the environment, which a sandbox target forbids",
            Need::Clock => "reads the clock, which a sandbox target forbids",
            Need::Allocation => "may allocate in a warm row, which a realtime target forbids",
            Need::Blocking => "may lock or make a system call, which a realtime target forbids",
        };
        let forbidden = if need.leaves_sandbox() { self.sandbox } else { self.realtime };
        forbidden.then_some(why)
    }

    /// The one gate that every node passes before it is set up.
    pub(crate) fn admit(&self, node: &Node) -> Result<(), Diagnostic> {
        let name = node.name();
        let refuse = |code, why: &str| Err(Diagnostic::new(code, format!("`{name}` {why}")));
        if let Some(why) = node.needs.iter().find_map(|&need| self.forbids(need)) {
            return refuse(Code::Forbidden, why);
        }
        if let Some(why) = node.feature.and_then(|feature| self.lacks(feature)) {
            return refuse(Code::Unavailable, &why);
        }
        match &self.host_nodes {
            Some(names) if node.from_host && !names.iter().any(|known| known == name) => {
                refuse(Code::Unavailable, "is a host node that the target lacks")
            }
            _ => Ok(()),
        }
    }
}
