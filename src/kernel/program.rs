//! A compiled program, which every thread shares.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::names::NameIndex;
use super::stages::staged_initializers;
use crate::diagnostic::{BuildError, Code, Cost, Diagnostic, Event, EventKind};
use crate::engine::{Engine, Runner, native_obstacle};
use crate::ir::{Coded, Cursor, Function, Handed, Module, Name, TableDefinition, check_grants};
use crate::nodes::{Build, Children, Contact};
use crate::options::{Options, Target};
use crate::plan::{EvalError, Graph, Life, Setting};
use crate::runtime::Once;
use crate::traversal::Formula;
use crate::value::{LogicalType, PortType};

/// The functions of a module that are programs of their own.
#[derive(Default)]
pub(super) struct BuiltParts {
    /// By the index of its function, each formula of the root and the bodies.
    pub formulas: Vec<Option<Arc<dyn Formula>>>,
    /// The same for their folds.
    pub children: Vec<Option<Arc<dyn Children>>>,
    pub tables: Vec<Part>,
    /// The warnings of their builds.
    pub log: Vec<Event>,
}

/// The program of a table, or of the value that a fold takes of each child.
#[derive(Clone)]
pub(super) struct Part {
    pub program: Program,
    pub handed: Arc<[Handed]>,
    pub coded: Arc<[Coded]>,
}

impl Part {
    /// One for the row, and one for each of its ancestors.
    pub fn generations(&self) -> usize {
        self.program.graph().coordinates.len()
    }

    /// The twin of the output at this index, if it has one.
    pub fn coded_at(&self, output: usize) -> Option<&Coded> {
        self.coded.binary_search_by_key(&output, |coded| coded.outputs[0]).ok().map(|place| &self.coded[place])
    }

    /// A table's first count, unless that is no constant.
    pub fn top_rows(&self) -> Option<u64> {
        let graph = self.program.graph();
        let count = graph.slot(self.program.ir().outputs[0].wire);
        graph.start[count].get().as_u64().filter(|_| graph.lives[count] == Life::Constant)
    }
}

/// What every part of one build shares. It also computes the values that the checker must know.
#[derive(Clone)]
pub(crate) struct Constants(Arc<Building>);

struct Building {
    options: Options,
    build: Build,
    has_evaluated: AtomicBool,
}

impl Constants {
    pub fn new(options: Options) -> Self {
        let build = options.start_build();
        Self::of(options, build)
    }

    pub fn of(options: Options, build: Build) -> Self {
        Self(Arc::new(Building { options, build, has_evaluated: AtomicBool::new(false) }))
    }

    /// For what runs outside any row, in a program that has passed its target's gate or is yet to. It gets one of so
    /// many parts of a row's budgets.
    pub fn for_formula(&self, parts: u8) -> Self {
        self.for_part(Build { is_formula: true, ..self.build().clone() }, parts.into(), parts.into())
    }

    /// For a part of such a program, with one of so many parts of the work of a row, and of the bytes of a kernel.
    pub fn for_part(&self, mut build: Build, work_parts: u64, byte_parts: usize) -> Self {
        build.limits.row_work /= work_parts;
        build.limits.kernel_bytes /= byte_parts;
        // The host's provenance mode would decide which steps run again, and so what the build is charged.
        let (target, provenance, longest_texts) = Default::default();
        Self::of(Options { target, provenance, longest_texts, ..self.options().clone() }, build)
    }

    pub fn for_table(&self, name: &Name) -> Self {
        let part = self.for_part(self.build().clone(), 1, 1);
        Self::of(Options { table: Some(name.clone()), ..part.options().clone() }, part.build().clone())
    }

    pub fn with_longest_texts(&self, longest_texts: Vec<(String, usize)>) -> Self {
        Self::of(Options { longest_texts, ..self.options().clone() }, self.build().clone())
    }

    pub fn options(&self) -> &Options {
        &self.0.options
    }

    pub fn build(&self) -> &Build {
        &self.0.build
    }

    /// Notes that the checker has run part of the program.
    pub fn note_evaluation(&self) {
        self.0.has_evaluated.store(true, Relaxed);
    }

    /// Whether lowering the same source again is sure to give the same IR, and to do nothing else: it has run no node, and
    /// can have read no module's file.
    pub fn lowering_repeats(&self) -> bool {
        !self.0.has_evaluated.load(Relaxed) && self.options().module_folders().next().is_none()
    }
}

/// A compiled program. It is immutable, cheap to clone, and `Send + Sync`; each thread creates its own kernel of it.
///
/// ```
/// let program = dynadat::compile("key := hash(cycle)")?.into_program();
/// std::thread::scope(|threads| {
///     for cycle in 0..2 {
///         let program = &program;
///         threads.spawn(move || program.create_selection(&["key"])?.row(cycle));
///     }
/// });
/// # Ok::<(), dynadat::BuildError>(())
/// ```
#[derive(Clone)]
pub struct Program {
    pub(super) shared: Arc<Shared>,
    compiled: Arc<Compiled>,
}

/// What does not depend on the engine.
pub(super) struct Shared {
    /// With `source`, its functions have no operations left.
    pub module: Module,
    pub source: Option<KeptSource>,
    options: Arc<Options>,
    /// On the build.
    pub spent: Cost,
    formulas: Vec<Option<Arc<dyn Formula>>>,
    tables: Vec<Part>,
    log: Vec<Event>,
    functions: Vec<Planned>,
    native_obstacle: Once<Option<String>>,
}

/// Only a build reads the operations, and source is much smaller. It is lowered again if the host asks for the IR.
pub(super) struct KeptSource {
    pub text: Box<str>,
    pub module: Once<Box<Module>>,
}

struct Planned {
    graph: Arc<Graph>,
    inputs: NameIndex,
    outputs: NameIndex,
    cursors: NameIndex,
    /// By engine, so that a body is compiled once an engine however many activations there are.
    compiled: [Once<Arc<Compiled>>; 3],
}

/// One function on one engine.
struct Compiled {
    index: usize,
    staged_initializers: Vec<(usize, usize)>,
    runner: Arc<Runner>,
}

impl Compiled {
    fn new(index: usize, function: &Function, runner: Runner) -> Self {
        Self { index, staged_initializers: staged_initializers(function, runner.graph()), runner: Arc::new(runner) }
    }
}

impl Shared {
    /// `parts` is called once the module has passed its target and its grants. With a `source`, lowering that
    /// again gives the module.
    pub fn build(
        module: Module,
        source: Option<&str>,
        constants: Constants,
        engine: Engine,
        parts: fn(&Module, &Constants, Engine) -> Result<BuiltParts, BuildError>,
    ) -> Result<Program, BuildError> {
        let (unit, options) = (module.unit(), constants.options());
        if options.target != Target::default() {
            module.check_target(&options.target)?;
        }
        let (registry, target, build) = (module.registry(), &options.target, constants.build());
        let outside_calls = module.outside_calls();
        if build.outside.contact != Contact::None {
            check_grants(&outside_calls, &build.outside, &build.limits)?;
        }
        let BuiltParts { formulas, children, tables, log: warnings } = parts(&module, &constants, engine)?;
        let secrets = module.secrets(&outside_calls);
        let (mut log, mut functions) = (unit.log.clone(), Vec::with_capacity(unit.functions.len()));
        log.extend(warnings);
        for (index, (function, is_formula)) in unit.functions.iter().zip(unit.formula_flags()).enumerate() {
            // A part is set up in a program of its own.
            let function = if is_formula { &Function::default() } else { function };
            let secrets = secrets.get(index).filter(|_| !is_formula);
            let longest_texts = if index == 0 { &options.longest_texts[..] } else { &[] };
            let (context, formulas, children) = (&unit.label, &formulas, &children);
            let takes_shortcuts = engine != Engine::Interpreter;
            let setting = Setting {
                context,
                registry,
                target,
                build,
                secrets,
                longest_texts,
                formulas,
                children,
                takes_shortcuts,
            };
            let graph = Arc::new(Graph::new(function, &setting, &mut log)?);
            let (inputs, outputs, cursors, compiled) = Default::default();
            functions.push(Planned { graph, inputs, outputs, cursors, compiled });
        }
        let denied = log.iter().filter(|event| options.deny_warnings && event.kind == EventKind::Warning);
        let diagnostics: Vec<_> =
            denied.map(|event| Diagnostic::new(Code::Warning, &event.message).at(event.position)).collect();
        if !diagnostics.is_empty() {
            return Err(BuildError { diagnostics });
        }
        let mut shared = Self {
            module: if source.is_some() { module.without_operations() } else { module },
            source: source.map(|text| KeptSource { text: text.into(), module: Once::new() }),
            options: options.kept(),
            spent: build.purse().spent(),
            formulas,
            tables,
            log,
            functions,
            native_obstacle: Once::new(),
        };
        if let Some(why) = (engine == Engine::Auto).then(|| shared.obstacle().map(str::to_owned)).flatten() {
            shared.log.push(Event::new(EventKind::Fallback, format!("running on closures: {why}"), None));
        }
        let unavailable = |why| Diagnostic::new(Code::EngineUnavailable, why);
        let program = Arc::new(shared).program(0, engine).map_err(unavailable)?;
        #[cfg(feature = "jit")]
        if program.engine() == Engine::Native {
            crate::engine::start_profiling(program.options()).map_err(unavailable)?;
        }
        Ok(program)
    }

    fn obstacle(&self) -> Option<&str> {
        self.native_obstacle.get_or_init(native_obstacle).as_deref()
    }

    /// A function on an engine, or why that engine cannot run here.
    pub fn program(self: &Arc<Self>, index: usize, engine: Engine) -> Result<Program, String> {
        let (engine, place) = match engine {
            Engine::Interpreter => (engine, 0),
            Engine::Closures => (engine, 1),
            _ => match (engine, self.obstacle()) {
                (_, None) => (Engine::Native, 2),
                (Engine::Auto, Some(_)) => (Engine::Closures, 1),
                (_, Some(why)) => return Err(format!("the native engine is not available: {why}")),
            },
        };
        let (planned, options) = (&self.functions[index], &*self.options);
        let compile = || {
            let function = &self.module.unit().functions[index];
            Arc::new(Compiled::new(index, function, Runner::new(function, planned.graph.clone(), engine, options)))
        };
        Ok(Program { shared: self.clone(), compiled: planned.compiled[place].get_or_init(compile).clone() })
    }
}

impl Program {
    /// The engine that runs this program. It is never [`Engine::Auto`].
    pub fn engine(&self) -> Engine {
        self.runner().engine()
    }

    /// The compile log, which is the same on every engine.
    pub fn log(&self) -> &[Event] {
        &self.shared.log
    }

    /// The type of an output.
    pub fn output_type(&self, name: &str) -> Option<PortType> {
        Some(self.ir().types[self.ir().outputs[self.place_of_output(name)?].wire.index()])
    }

    /// What an `i64` output stands for, if it is a decimal, a date or a time.
    pub fn output_logical_type(&self, name: &str) -> Option<LogicalType> {
        self.ir().outputs[self.place_of_output(name)?].logical
    }

    /// The body of each `for` statement, on the same engine, for looking at its plan or its code. To run one, open its
    /// traversal on a kernel.
    pub fn bodies(&self) -> impl Iterator<Item = Program> {
        let body = |index: u32| self.shared.program(index as usize, self.engine()).expect("this engine can run here");
        self.ir().traversals.iter().map(move |traversal| body(traversal.body))
    }

    /// Whether some step is stale at every pull.
    #[cfg(feature = "fuzzing")]
    pub(crate) fn is_volatile(&self) -> bool {
        self.runner().is_volatile()
    }

    #[cfg(feature = "fuzzing")]
    pub(crate) fn has_side_channel(&self) -> bool {
        self.runner().has_side_channel()
    }

    pub(super) fn formula(&self, index: u32) -> Option<&dyn Formula> {
        self.shared.formulas[index as usize].as_deref()
    }

    pub(super) fn table_parts(&self) -> impl Iterator<Item = (&TableDefinition, &Part)> {
        self.shared.module.unit().tables.iter().zip(&self.shared.tables)
    }

    pub(super) fn options(&self) -> &Options {
        &self.shared.options
    }

    pub(super) fn ir(&self) -> &Function {
        &self.shared.module.unit().functions[self.compiled.index]
    }

    pub(super) fn graph(&self) -> &Graph {
        self.runner().graph()
    }

    pub(super) fn runner(&self) -> &Arc<Runner> {
        &self.compiled.runner
    }

    pub(super) fn staged_initializers(&self) -> &[(usize, usize)] {
        &self.compiled.staged_initializers
    }

    fn planned(&self) -> &Planned {
        &self.shared.functions[self.compiled.index]
    }

    pub(super) fn place_of_input(&self, name: &str) -> Option<usize> {
        self.planned().inputs.find(&self.ir().inputs, |input| &input.name, name)
    }

    pub(super) fn place_of_output(&self, name: &str) -> Option<usize> {
        self.planned().outputs.find(&self.ir().outputs, |output| &output.name, name)
    }

    pub(super) fn find_output(&self, name: &str) -> Result<usize, EvalError> {
        self.place_of_output(name).ok_or_else(|| EvalError::unknown("output", name))
    }

    pub(super) fn find_outputs(&self, names: &[&str]) -> Result<Vec<usize>, EvalError> {
        names.iter().map(|name| self.find_output(name)).collect()
    }

    pub(super) fn find_cursor(&self, name: &str) -> Result<&Cursor, EvalError> {
        let place = self.planned().cursors.find(&self.ir().cursors, |cursor| &cursor.name, name);
        Ok(&self.ir().cursors[place.ok_or_else(|| EvalError::unknown("cursor", name))?])
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({} on {})", self.graph().context, self.engine())
    }
}
