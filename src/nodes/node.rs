//! The declaration of a node, and what its set-up sees.

use std::cell::RefCell;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use super::{Body, Function, Hint, Signature};
use crate::diagnostic::Limits;
use crate::value::{PortType, Value};

/// When a node may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purity {
    /// Its results depend only on its arguments. It is folded, cached or run again as an engine sees fit.
    Pure,
    /// It runs once in every pull, or row of a selection, that reaches it.
    Nondeterministic,
    /// It runs once after each write upstream, at the first pull that reaches it.
    SideChannel,
}

/// Something that a node needs, which a target may forbid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    Files,
    Environment,
    Clock,
    /// In a warm row.
    Allocation,
    /// A lock or a system call, in a warm row.
    Blocking,
}

impl Need {
    /// Whether a sandbox target forbids it. A realtime target forbids the others.
    pub fn leaves_sandbox(self) -> bool {
        matches!(self, Self::Files | Self::Environment | Self::Clock)
    }
}

type SetUp = dyn Fn(&Call) -> Result<Body, String> + Send + Sync;

/// A function that programs can call.
///
/// ```
/// use dynadat::{Body, Node, Registry};
///
/// let mut registry = Registry::default();
/// registry.register(Node::function("double(n: u64) -> u64", "Twice `n`.", |n: u64| n.wrapping_mul(2)))?;
/// registry.register(Node::new("tagged(n: u64, #tag: str) -> str", "`n` behind a tag.", |call| {
///     let tag = call.str(0).to_uppercase();
///     Ok(Body::writer(move |text: &mut String, n: u64| text.push_str(&format!("{tag}{n}"))))
/// }))?;
/// # Ok::<(), dynadat::BuildError>(())
/// ```
#[derive(Clone)]
pub struct Node {
    pub(crate) signature: Signature,
    pub(crate) malformed: Option<String>,
    doc: Box<str>,
    purity: Purity,
    pub(crate) needs: Vec<Need>,
    pub(crate) set_up: Arc<SetUp>,
    /// The feature that the node belongs to, if it can be compiled out.
    pub(crate) feature: Option<&'static str>,
    /// Whether Polydat has no such node.
    pub(crate) ours: bool,
    pub(crate) from_host: bool,
    /// Whether string literals among its arguments are never interpolated.
    pub(crate) verbatim: bool,
}

impl Node {
    /// Declares a pure node. `set_up` runs at build, once for each call in a program: it checks the constants and
    /// makes the tables and state that the body holds. Its error is a build error.
    ///
    /// The signature is `name(parameters) -> results`:
    ///
    /// | Written | Means |
    /// |---|---|
    /// | `x: f64`, `x: any` | a wire of that type, or of any |
    /// | `#n: u64`, `#n: u64 = 4`, `#s: str = "a"` | a constant (`u64`, `f64` or `str`), with its default |
    /// | `x: u64...`, `#n: u64...` | any number of them |
    /// | `x: u64 @hash`, `@counter`, `@unit` | what the wire should carry, for warnings and the reference |
    /// | `-> u64`, `-> (a: u64, b: f64)` | the results |
    /// | `-> same`; `-> u64...` | the type of the first `any` wire; one result for each constant |
    ///
    /// A malformed signature is reported when the node is registered.
    pub fn new(
        signature: &str,
        doc: &str,
        set_up: impl Fn(&Call) -> Result<Body, String> + Send + Sync + 'static,
    ) -> Self {
        Self::with_set_up(signature, doc, Arc::new(set_up))
    }

    fn with_set_up(signature: &str, doc: &str, set_up: Arc<SetUp>) -> Self {
        let (signature, malformed) =
            Signature::parse(signature).map_or_else(|why| (Signature::default(), Some(why)), |parsed| (parsed, None));
        let (doc, purity, needs) = (doc.into(), Purity::Pure, Vec::new());
        let (ours, from_host, verbatim) = (false, false, false);
        Self { signature, malformed, doc, purity, needs, set_up, feature: None, ours, from_host, verbatim }
    }

    /// Declares a pure node that has no constants, from a closure as [`Body::new`] takes.
    pub fn function<Marker>(signature: &str, doc: &str, function: impl Function<Marker>) -> Self {
        Self::with_body(signature, doc, Body::new(function))
    }

    /// Declares a pure node whose calls all share one body.
    pub fn with_body(signature: &str, doc: &str, body: Body) -> Self {
        Self::new(signature, doc, move |_| Ok(body.clone()))
    }

    /// Says when the node may run.
    #[must_use]
    pub fn with_purity(self, purity: Purity) -> Self {
        Self { purity, ..self }
    }

    /// The name that programs call.
    pub fn name(&self) -> &str {
        &self.signature.name
    }

    /// The signature, in the notation of [`Node::new`].
    pub fn signature(&self) -> &str {
        &self.signature.text
    }

    /// What the node gives.
    pub fn doc(&self) -> &str {
        &self.doc
    }

    /// When the node may run.
    pub fn purity(&self) -> Purity {
        self.purity
    }

    /// What a reference page adds to [`Node::doc`], as short phrases: what each wire should carry, when the node runs,
    /// what it needs, and whether Polydat lacks it. The wording may change.
    #[doc(hidden)]
    pub fn remarks(&self) -> Vec<String> {
        let hints = self.signature.wires().filter_map(|wire| {
            let carried = match wire.hint? {
                Hint::Counter => "counter",
                Hint::Hash => "hash",
                Hint::Unit => "unit float",
            };
            Some(format!("`{}` takes a {carried}", wire.name))
        });
        let purity = match self.purity {
            Purity::Pure => None,
            Purity::Nondeterministic => Some("nondeterministic"),
            Purity::SideChannel => Some("side channel"),
        };
        let sandbox = self.needs.iter().any(|need| need.leaves_sandbox()).then_some("not in a sandbox");
        let realtime = self.needs.iter().any(|need| !need.leaves_sandbox()).then_some("not realtime");
        let refusals = sandbox.into_iter().chain(realtime);
        let phrases = purity.into_iter().chain(refusals).chain(self.ours.then_some("dynadat only"));
        hints.chain(phrases.map(String::from)).chain(self.feature.map(|name| format!("feature `{name}`"))).collect()
    }

    pub(crate) fn needs(mut self, need: Need) -> Self {
        self.needs.push(need);
        self
    }

    /// Adds a check for constants that set-up accepts but that are probably a mistake. What it gives is a warning.
    pub(crate) fn doubting(self, doubt: fn(&Call) -> Option<String>) -> Self {
        let set_up = self.set_up;
        let checked = move |call: &Call| set_up(call).inspect(|_| call.warnings.borrow_mut().extend(doubt(call)));
        Self { set_up: Arc::new(checked), ..self }
    }

    pub(crate) fn ours(self) -> Self {
        Self { ours: true, ..self }
    }

    pub(crate) fn verbatim(self) -> Self {
        Self { verbatim: true, ..self }
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.signature())
    }
}

/// What every set-up of one program shares.
#[derive(Clone, Debug)]
pub(crate) struct Build {
    pub vector_unit: super::VectorUnit,
    pub limits: Limits,
    pub source_dir: Option<PathBuf>,
    /// One reading of the clocks, taken when the build starts.
    pub started: (SystemTime, Instant),
}

/// One call of a node, as its set-up sees it. Constants are numbered from 0 among themselves, and have the types
/// that the signature gives them; asking for another type gives 0 or the empty string.
pub struct Call<'a> {
    pub(crate) constants: &'a [Value],
    pub(crate) wires: &'a [PortType],
    pub(crate) build: &'a Build,
    pub(crate) warnings: RefCell<Vec<String>>,
}

impl<'a> Call<'a> {
    /// The constants, with defaults filled in.
    pub fn constants(&self) -> &'a [Value] {
        self.constants
    }

    /// The type of each wire.
    pub fn wires(&self) -> &'a [PortType] {
        self.wires
    }

    /// A `u64` constant.
    pub fn u64(&self, index: usize) -> u64 {
        self.constants.get(index).and_then(|value| value.as_ref().as_u64()).unwrap_or(0)
    }

    /// An `f64` constant.
    pub fn f64(&self, index: usize) -> f64 {
        self.constants.get(index).and_then(|value| value.as_ref().as_f64()).unwrap_or(0.0)
    }

    /// A `str` constant.
    pub fn str(&self, index: usize) -> &'a str {
        self.constants.get(index).and_then(|value| value.as_ref().as_str()).unwrap_or("")
    }

    /// The limits that the program is built under.
    pub fn limits(&self) -> &'a Limits {
        &self.build.limits
    }

    /// Adds a warning to the compile log, at the call's place.
    pub fn warn(&self, message: impl Into<String>) {
        self.warnings.borrow_mut().push(message.into());
    }
}
