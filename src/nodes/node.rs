//! The declaration of a node, and what its set-up sees.

use std::cell::RefCell;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use super::callback::{callback, shared};
use super::tariff::CostRule;
use super::{
    Accepted, Arguments, Bill, Body, Carries, Children, Facts, Function, Hint, Refusal, Signature, Sizes, Tariff, World,
};
use crate::diagnostic::{Cost, Limits, Purse};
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
    /// To read the file that its first constant names.
    Files,
    /// To write that file.
    Writing,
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
        matches!(self, Self::Files | Self::Writing | Self::Environment | Self::Clock)
    }
}

callback!(trait SetUp(call: &Call) -> Result<Body, Refusal>);

callback! {
    /// What a result carries.
    pub(super) trait Rule(facts: Facts) -> Carries
}

/// A set-up whose refusals name no fix.
struct Plain<F>(F);

impl<F: Fn(&Call) -> Result<Body, String> + Send + Sync + 'static> SetUp for Plain<F> {
    fn call(&self, call: &Call) -> Result<Body, Refusal> {
        self.0(call).map_err(Refusal::new)
    }
}

/// Whether a node's result is its wires' values in another shape.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Passage {
    Computes,
    Renders,
    Converts,
}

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
pub struct Node(Box<Declaration>);

/// What a [`Node`] holds. It is boxed, since the library moves each node many times to declare it.
#[derive(Clone)]
pub struct Declaration {
    pub(crate) signature: Signature,
    pub(crate) malformed: Option<String>,
    doc: Box<str>,
    purity: Purity,
    pub(crate) needs: Vec<Need>,
    set_up: Arc<dyn SetUp>,
    pub(crate) tariff: Tariff,
    /// The fix for a constant outside its range.
    span_fix: Option<&'static str>,
    pub(super) rule: Option<Arc<dyn Rule>>,
    /// What the node asks of its wires that its signature cannot say.
    pub(super) acceptance: Option<fn(Facts) -> Accepted>,
    /// Whether a call is right although a wire is not as its signature asks.
    pub(super) excuse: Option<fn(Facts) -> bool>,
    pub(super) other_forms: Vec<Node>,
    passage: Passage,
    takes_lists: bool,
    has_table_wire: bool,
    counts_rows: bool,
    emits_rows: bool,
    /// The feature that the node belongs to, if it can be compiled out.
    pub(crate) feature: Option<&'static str>,
    /// Whether Polydat 0.7 has no such node, or none with these values.
    pub(crate) ours: bool,
    /// What the reference says of a node of ours that has a namesake in Polydat.
    kinship: Option<&'static str>,
    pub(crate) from_host: bool,
    /// Whether string literals among its arguments are never interpolated.
    pub(crate) verbatim: bool,
}

#[doc(hidden)]
impl Deref for Node {
    type Target = Declaration;

    fn deref(&self) -> &Declaration {
        &self.0
    }
}

#[doc(hidden)]
impl DerefMut for Node {
    fn deref_mut(&mut self) -> &mut Declaration {
        &mut self.0
    }
}

impl Node {
    /// Declares a pure node. `set_up` runs at build, once for each call in a program: it checks the constants and
    /// makes the tables and state that the body holds. Its error is a build error.
    ///
    /// The signature is `name(parameters) -> results`:
    ///
    /// | Written | Means |
    /// |---|---|
    /// | `x: f64`, `x: int`, `x: any` | a wire of that type; of `u64` or `i64`; of any |
    /// | `#n: u64`, `#n: u64 = 4`, `#s: str = "a"` | a constant (`u64`, `f64` or `str`), with its default |
    /// | `#n: u64 in 1..`, `#p: f64 in 0..=1 = 0.5`, `in 0<..` | its range; a float with a range is finite |
    /// | `x: u64...`, `#n: u64...` | any number of them |
    /// | `x: u64 @hash`, `@counter`, `@unit` | what the wire must carry: a small number is refused for a hash, and an integer for a unit float |
    /// | `x: date`, `timestamp`, `interval`; `-> date` | a wire, or the one result, of that [logical type](crate::LogicalType), which the body sees as an `i64` |
    /// | `-> u64`, `-> (a: u64, b: f64)` | the results |
    /// | `-> same`; `-> u64...` | the type of the first `any` wire; one result for each constant |
    /// | `draw.name(word: u64, …)`, `fake.name(word: u64, …)` | a draw: programs leave `word` out, and it gets 64 random bits |
    ///
    /// A malformed signature is reported when the node is registered.
    pub fn new(
        signature: &str,
        doc: &str,
        set_up: impl Fn(&Call) -> Result<Body, String> + Send + Sync + 'static,
    ) -> Self {
        Self::with_set_up(signature, doc, Box::new(Plain(set_up)))
    }

    /// As [`Node::new`], for a set-up whose refusals can name a fix.
    pub(crate) fn checked(
        signature: &str,
        doc: &str,
        set_up: impl Fn(&Call) -> Result<Body, Refusal> + Send + Sync + 'static,
    ) -> Self {
        Self::with_set_up(signature, doc, Box::new(set_up))
    }

    #[inline(never)]
    fn with_set_up(signature: &str, doc: &str, set_up: Box<dyn SetUp>) -> Self {
        let (signature, malformed) =
            Signature::parse(signature).map_or_else(|why| (Signature::default(), Some(why)), |parsed| (parsed, None));
        Self(Box::new(Declaration {
            signature,
            malformed,
            doc: doc.into(),
            purity: Purity::Pure,
            needs: Vec::new(),
            set_up: set_up.into(),
            tariff: Tariff::USUAL,
            span_fix: None,
            rule: None,
            acceptance: None,
            excuse: None,
            other_forms: Vec::new(),
            passage: Passage::Computes,
            takes_lists: false,
            has_table_wire: false,
            counts_rows: false,
            emits_rows: false,
            feature: None,
            ours: false,
            kinship: None,
            from_host: false,
            verbatim: false,
        }))
    }

    /// Declares a pure node that has no constants, from a closure as [`Body::new`] takes.
    pub fn function<Marker>(signature: &str, doc: &str, function: impl Function<Marker>) -> Self {
        Self::with_body(signature, doc, Body::new(function))
    }

    /// Declares a pure node whose calls all share one body.
    #[inline(never)]
    pub fn with_body(signature: &str, doc: &str, body: Body) -> Self {
        Self::new(signature, doc, move |_| Ok(body.clone()))
    }

    /// Whether its second parameter is a wire that it divides by.
    pub(crate) fn divides_by_wire(&self) -> bool {
        self.signature.parameters.get(1).is_some_and(|parameter| parameter.hint == Some(Hint::Divisor))
    }

    /// Says when the node may run.
    #[must_use]
    pub fn with_purity(mut self, purity: Purity) -> Self {
        self.purity = purity;
        self
    }

    /// Declares the most that a run costs: its work, and the size of its result. The rule must not fall as sizes grow.
    /// For a cost that depends on the constants, use [`Call::declare_cost`].
    ///
    /// A node that declares nothing counts as a few units, and three for each byte that it reads. If it gives text,
    /// bytes, a vector or JSON, that is weighed after each run.
    ///
    /// ```
    /// use dynadat::{Body, Compiler, Cost, Limits, Node, Options};
    ///
    /// let stars = Body::writer(|out: &mut String, count: u64| out.extend((0..count).map(|_| '*')));
    /// let stars = Node::with_body("stars(count: u64) -> str", "So many stars.", stars);
    /// let mut options = Options::default();
    /// options.limits = Limits::untrusted();
    /// options.registry.register(stars.with_cost(|sizes| Cost::new(2.0 * sizes.of(0), sizes.of(0))))?;
    /// let mut kernel = Compiler::new("input n: u64\ny := stars(n)").options(options).compile_with(Default::default())?;
    /// kernel.set_inputs(&[1 << 40]);
    /// assert!(kernel.pull("y").unwrap_err().to_string().contains("the limit `row_work`"));
    /// # Ok::<(), dynadat::BuildError>(())
    /// ```
    #[must_use]
    pub fn with_cost(self, rule: impl Fn(Sizes) -> Cost + Send + Sync + 'static) -> Self {
        self.costing(move |sizes| rule(sizes).into())
    }

    pub(crate) fn costing(self, rule: impl Fn(Sizes) -> Bill + Send + Sync + 'static) -> Self {
        self.with_cost_rule(Box::new(rule))
    }

    #[inline(never)]
    fn with_cost_rule(mut self, rule: Box<dyn CostRule>) -> Self {
        self.tariff.set_rule(rule.into());
        self
    }

    /// Declares so much work, and a result of up to `growth` bytes, for each byte that it reads.
    pub(crate) fn linear(self, work: f64, growth: f64) -> Self {
        self.costing(move |sizes| Bill::new(work * sizes.total(), growth * sizes.total()))
    }

    /// Declares a result of up to so many bytes, and no work that depends on what it reads.
    pub(crate) fn giving_bytes(self, most: usize) -> Self {
        self.costing(move |_| Bill::new(most as f64, most as f64))
    }

    /// Declares about how many micro-ops its expansion has, if that is more than a dozen.
    pub(crate) fn weighing(mut self, micro_ops: u16) -> Self {
        self.tariff.weight = micro_ops.into();
        self
    }

    /// Declares the most work of a run, if its weight does not cover that.
    pub(crate) fn working(mut self, work: u16) -> Self {
        self.tariff.work = work.into();
        self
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
                Hint::Share | Hint::Chance | Hint::Bits | Hint::Divisor | Hint::Shift => return None,
            };
            Some(format!("`{}` takes a {carried}", wire.name))
        });
        let spans = self.signature.constants();
        let spans =
            spans.filter_map(|(parameter, constant)| Some(format!("`{}` is {}", parameter.name, constant.span?)));
        let purity = match self.purity {
            Purity::Pure => None,
            Purity::Nondeterministic => Some("nondeterministic"),
            Purity::SideChannel => Some("side channel"),
        };
        let sandbox = self.needs.iter().any(|need| need.leaves_sandbox()).then_some("not in a sandbox");
        let realtime = self.needs.iter().any(|need| !need.leaves_sandbox()).then_some("not realtime");
        let refusals = sandbox.into_iter().chain(realtime);
        let phrases = purity.into_iter().chain(refusals).chain(self.kinship.or(self.ours.then_some("dynadat only")));
        hints
            .chain(spans)
            .chain(phrases.map(String::from))
            .chain(self.feature.map(|name| format!("feature `{name}`")))
            .collect()
    }

    /// Checks the constants of one call, and gives its body.
    pub(crate) fn set_up(&self, call: &Call) -> Result<Body, Refusal> {
        let with_fix = |refusal| Refusal { fix: self.span_fix.map(String::from), ..refusal };
        self.signature.check_spans(call.constants).map_err(with_fix)?;
        self.set_up.call(call)
    }

    /// Whether a call of constants can be run while a program is checked: it is pure, and reaches nothing outside.
    pub(crate) fn is_foldable(&self) -> bool {
        self.purity == Purity::Pure && !self.needs.iter().any(|need| need.leaves_sandbox())
    }

    /// Whether the result only shows or converts the wires' values.
    pub(crate) fn renders(&self) -> bool {
        self.passage >= Passage::Renders
    }

    pub(crate) fn is_conversion(&self) -> bool {
        self.passage == Passage::Converts
    }

    /// Whether a list literal is passed to it as the text `[a, b]`.
    pub(crate) fn takes_lists(&self) -> bool {
        self.takes_lists
    }

    /// Whether it builds a table from its last wire, which a strict build therefore wants to be constant.
    /// Where it is a literal, `accepts` is given it as the constant.
    pub(crate) fn has_table_wire(&self) -> bool {
        self.has_table_wire
    }

    /// Whether its value depends on how many rows came before in this process.
    #[doc(hidden)]
    pub fn counts_rows(&self) -> bool {
        self.counts_rows
    }

    /// Whether it writes rows of its own, in the format that its first constant names.
    #[doc(hidden)]
    pub fn emits_rows(&self) -> bool {
        self.emits_rows
    }

    /// Declares what each result carries. The bounds must hold of every value that the node gives.
    pub(crate) fn giving(self, rule: impl Fn(Facts) -> Carries + Send + Sync + 'static) -> Self {
        self.with_rule(Box::new(rule))
    }

    #[inline(never)]
    fn with_rule(mut self, rule: Box<dyn Rule>) -> Self {
        self.rule = Some(rule.into());
        self
    }

    pub(crate) fn accepting(mut self, acceptance: fn(Facts) -> Accepted) -> Self {
        self.acceptance = Some(acceptance);
        self
    }

    pub(crate) fn excusing(mut self, excuse: fn(Facts) -> bool) -> Self {
        self.excuse = Some(excuse);
        self
    }

    /// Names the fix for a constant outside its range.
    pub(crate) fn with_fix(mut self, fix: &'static str) -> Self {
        self.span_fix = Some(fix);
        self
    }

    pub(crate) fn rendering(mut self) -> Self {
        self.passage = Passage::Renders;
        self
    }

    pub(crate) fn converting(mut self) -> Self {
        self.passage = Passage::Converts;
        self
    }

    pub(crate) fn taking_lists(mut self) -> Self {
        self.takes_lists = true;
        self
    }

    pub(crate) fn with_table_wire(mut self) -> Self {
        self.has_table_wire = true;
        self
    }

    pub(crate) fn counting_rows(mut self) -> Self {
        self.counts_rows = true;
        self
    }

    pub(crate) fn emitting_rows(mut self) -> Self {
        self.emits_rows = true;
        self
    }

    #[inline(never)]
    pub(crate) fn needs(mut self, need: Need) -> Self {
        self.needs.push(need);
        self
    }

    /// Says that a Cargo feature can compile it out.
    pub(crate) fn of_feature(mut self, feature: &'static str) -> Self {
        self.feature = Some(feature);
        self
    }

    pub(crate) fn ours(mut self) -> Self {
        self.ours = true;
        self
    }

    /// As [`Node::ours`], with what the reference says in place of "dynadat only".
    pub(crate) fn akin(mut self, kinship: &'static str) -> Self {
        self.ours = true;
        self.kinship = Some(kinship);
        self
    }

    /// For a node that was written from the documentation of Polydat 0.8.
    pub(crate) fn of_later_polydat(self) -> Self {
        self.akin("from Polydat 0.8, not checked against it")
    }

    /// Gives the signature that programs see, where the checker makes the call out of other arguments.
    #[inline(never)]
    pub(crate) fn written_as(mut self, signature: &str) -> Self {
        self.signature.text = signature.into();
        self
    }

    pub(crate) fn verbatim(mut self) -> Self {
        self.verbatim = true;
        self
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
    pub vector_unit: crate::arch::VectorUnit,
    pub limits: Limits,
    pub world: World,
    pub csv: crate::value::CsvDialect,
    pub outside: Arc<super::Outside>,
    /// One reading of the clocks, taken when the build starts, if the system has any.
    pub started: Option<(SystemTime, Instant)>,
    /// Whether this part is a formula, or an expression that the checker must know. It gets no code, and what it
    /// really costs is tallied as it runs.
    pub is_formula: bool,
    /// Whether the interpreter holds each library node to the size that it declares.
    pub is_checked: bool,
}

impl Build {
    pub fn purse(&self) -> &Purse {
        &self.outside.purse
    }
}

/// One call of a node, as its set-up sees it. Constants are numbered from 0 among themselves, and have the types
/// that the signature gives them; asking for another type gives 0 or the empty string.
pub struct Call<'a> {
    pub(crate) constants: &'a [Value],
    pub(crate) wires: &'a [PortType],
    /// What each wire carries, so that a check that cannot fire is left out.
    pub(crate) carries: &'a [Carries],
    pub(crate) build: &'a Build,
    /// By the index of its function, what each fold reads.
    pub(crate) children: &'a [Option<Arc<dyn Children>>],
    pub(crate) warnings: RefCell<Vec<String>>,
    /// The node's, and what set-up adds to it.
    pub(crate) tariff: RefCell<Tariff>,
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
    #[inline(never)]
    pub fn u64(&self, index: usize) -> u64 {
        self.facts().u64(index)
    }

    /// An `f64` constant.
    #[inline(never)]
    pub fn f64(&self, index: usize) -> f64 {
        self.facts().f64(index)
    }

    /// A `str` constant.
    #[inline(never)]
    pub fn str(&self, index: usize) -> &'a str {
        self.facts().str(index)
    }

    pub(crate) fn facts(&self) -> Facts<'a> {
        Facts { wires: self.carries, constants: self.constants, result: 0 }
    }

    pub(crate) fn world(&self) -> World {
        self.build.world
    }

    /// The limits that the program is built under.
    pub fn limits(&self) -> &'a Limits {
        &self.build.limits
    }

    /// Pays for what set-up is about to do, and for the bytes of the tables that it makes.
    ///
    /// # Errors
    /// If that is past `build_work` or `program_bytes`. The program is then refused, so pass the error on.
    pub fn spend(&self, cost: Cost) -> Result<(), String> {
        self.build.purse().spend(Bill::from(cost).cost()).map_err(|budget| budget.to_string())
    }

    /// As [`Call::spend`], for a small amount. If it is too much, the program is refused once this call is set up.
    #[inline(never)]
    pub(crate) fn owe(&self, cost: Cost) {
        _ = self.build.purse().spend(cost);
    }

    /// As [`Node::with_cost`], for this call alone.
    pub fn declare_cost(&self, rule: impl Fn(Sizes) -> Cost + Send + Sync + 'static) {
        self.cost(move |sizes| rule(sizes).into());
    }

    pub(crate) fn cost(&self, rule: impl Fn(Sizes) -> Bill + Send + Sync + 'static) {
        self.cost_by(shared(rule));
    }

    #[inline(never)]
    fn cost_by(&self, rule: Arc<dyn CostRule>) {
        self.tariff.borrow_mut().set_rule(rule);
    }

    /// Adds a way to a lower bill than the rule's, from the values themselves.
    pub(crate) fn cost_closely(&self, look: impl Fn(Arguments, Cost) -> Bill + Send + Sync + 'static) {
        self.tariff.borrow_mut().set_closer_look(look);
    }

    /// Adds to the micro-ops of its expansion.
    #[inline(never)]
    pub(crate) fn weigh(&self, micro_ops: f32) {
        self.tariff.borrow_mut().weight += micro_ops;
    }

    /// Adds to the bytes that a kernel keeps for it.
    pub(crate) fn keep(&self, bytes: f64) {
        self.tariff.borrow_mut().kept += bytes as f32;
    }

    /// Adds to the work of each run.
    #[inline(never)]
    pub(crate) fn work(&self, units: f64) {
        self.tariff.borrow_mut().work += units as f32;
    }

    /// Adds a warning to the compile log, at the call's place.
    pub fn warn(&self, message: impl Into<String>) {
        self.warnings.borrow_mut().push(message.into());
    }
}
