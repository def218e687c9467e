//! A compiled program, which every thread shares.

use std::fmt;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::compiler::Constants;
use super::machine::{Machine, unknown};
use super::selection::{Holder, Selected};
use super::{Kernel, Selection, cursor};
use crate::diagnostic::{BuildError, Code, Diagnostic, Event, EventKind};
use crate::engine::{Engine, Runner, native_obstacle};
use crate::ir::{Function, InputKind, Module, Name, check_grants};
use crate::runtime::{Frame};
use crate::nodes::{Contact, Purity};
use crate::options::Target;
use crate::options::{Options, Provenance};
use crate::plan::{EvalError, Graph, Late, Life, Segment, Setting};
use crate::traversal::Evaluator;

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
    pub(super) compiled: Arc<Compiled>,
}

/// What does not depend on the engine.
pub(super) struct Shared {
    module: Module,
    pub constants: Constants,
    log: Vec<Event>,
    functions: Vec<Prepared>,
    native_obstacle: OnceLock<Option<String>>,
}

struct Prepared {
    graph: Arc<Graph>,
    names: OnceLock<Names>,
    /// By engine, so that a body is compiled once an engine however many activations there are.
    compiled: [OnceLock<Arc<Compiled>>; 3],
}

pub(super) struct Names {
    pub inputs: FxHashMap<Name, usize>,
    pub outputs: FxHashMap<Name, usize>,
}

/// A slot, and the segment that makes it current.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub slot: u32,
    /// The slot's place in a frame.
    pub offset: u32,
    pub segment: u32,
    pub life: Life,
    /// Whether the segment reads only inputs and constants.
    #[cfg_attr(not(feature = "jit"), expect(dead_code))]
    pub needs_nothing: bool,
}

/// One function on one engine.
pub(super) struct Compiled {
    pub index: usize,
    pub outputs: Box<[Wanted]>,
    /// It is never `Auto`, and is `Raw` only where that cannot show.
    pub provenance: Provenance,
    pub is_volatile: bool,
    pub shared_inputs: Vec<u32>,
    /// For each initializer, the cursor that an activation must run it before, or the number of cursors.
    pub stages: Vec<usize>,
    /// By the indices of their outputs.
    pub selections: Mutex<FxHashMap<Vec<usize>, Arc<Selected>>>,
    pub runner: Runner,
}

impl Compiled {
    fn new(index: usize, function: &Function, runner: Runner, provenance: Provenance) -> Self {
        let steps = || runner.graph.steps.iter();
        let shared = (0..).zip(&function.inputs).filter(|(_, input)| input.kind == InputKind::Shared);
        Self {
            index,
            outputs: function
                .outputs
                .iter()
                .map(|output| Wanted::new(&runner, runner.graph.slot(output.wire)))
                .collect(),
            provenance: match provenance {
                Provenance::Raw if steps().any(|step| step.purity == Purity::SideChannel) => Provenance::Push,
                Provenance::Auto => Provenance::PushPull,
                chosen => chosen,
            },
            is_volatile: steps().any(|step| step.life == Life::Volatile),
            shared_inputs: shared.map(|(index, _)| index).collect(),
            stages: cursor::initializer_stages(function, &runner.graph),
            selections: Mutex::default(),
            runner,
        }
    }
}

impl Wanted {
    pub fn new(runner: &Runner, slot: u32) -> Self {
        let segment = runner.schedule.segment_of(slot);
        let Segment { life, ref needs, late, .. } = runner.schedule.segments[segment as usize];
        Self {
            slot,
            offset: Frame::offset(slot),
            segment,
            life,
            needs_nothing: needs.is_empty() && late == Late::Nothing,
        }
    }
}

impl Shared {
    pub fn build(module: Module, constants: Constants, engine: Engine) -> Result<Program, BuildError> {
        let (unit, options) = (module.unit(), constants.options());
        if options.target != Target::default() {
            module.check_target(&options.target)?;
        }
        let evaluator: Arc<dyn Evaluator + Send + Sync> = Arc::new(constants.clone());
        let (registry, target, build) = (module.registry(), &options.target, constants.build());
        let outside_calls = module.outside_calls();
        if build.outside.contact != Contact::None {
            check_grants(&outside_calls, &build.outside)?;
        }
        let secrets = module.secrets(&outside_calls);
        let (mut log, mut functions) = (unit.log.clone(), Vec::with_capacity(unit.functions.len()));
        for (index, function) in unit.functions.iter().enumerate() {
            let secrets = secrets.get(index);
            let setting = Setting { context: &unit.label, registry, target, build, secrets, evaluator: &evaluator };
            let graph = Arc::new(Graph::new(function, &setting, &mut log)?);
            functions.push(Prepared { graph, names: OnceLock::new(), compiled: Default::default() });
        }
        let denied = log.iter().filter(|event| options.deny_warnings && event.kind == EventKind::Warning);
        let diagnostics: Vec<_> =
            denied.map(|event| Diagnostic::new(Code::Warning, &event.message).at(event.position)).collect();
        if !diagnostics.is_empty() {
            return Err(BuildError { diagnostics });
        }
        let mut shared = Self { module, constants, log, functions, native_obstacle: OnceLock::new() };
        if let Some(why) = (engine == Engine::Auto).then(|| shared.obstacle().map(str::to_owned)).flatten() {
            shared.log.push(Event::new(EventKind::Fallback, format!("running on closures: {why}"), None));
        }
        Arc::new(shared).program(0, engine).map_err(|why| Diagnostic::new(Code::EngineUnavailable, why).into())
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
        let (prepared, options) = (&self.functions[index], self.constants.options());
        let compile = || {
            let runner = Runner::new(prepared.graph.clone(), engine, options);
            Arc::new(Compiled::new(index, &self.module.unit().functions[index], runner, options.provenance))
        };
        Ok(Program { shared: self.clone(), compiled: prepared.compiled[place].get_or_init(compile).clone() })
    }
}

impl Program {
    /// A kernel that starts afresh: coordinates 0, externs at their defaults, cells of its own, consts captured.
    /// Nothing is compiled again.
    ///
    /// # Errors
    /// If a captured const or a shared binding's start fails.
    pub fn create_kernel(&self) -> Result<Box<dyn Kernel>, EvalError> {
        Ok(self.create_machine()?)
    }

    fn create_machine(&self) -> Result<Box<Machine>, EvalError> {
        let mut machine = Box::new(Machine::new(self.clone()));
        machine.init()?;
        Ok(machine)
    }

    /// A selection that owns a new kernel.
    ///
    /// # Errors
    /// As for [`Program::create_kernel`] and [`Kernel::select`].
    pub fn create_selection(&self, names: &[&str]) -> Result<Selection<'static>, EvalError> {
        Selection::new(Holder::Owned(self.create_machine()?), names)
    }

    /// The engine that runs this program. It is never [`Engine::Auto`].
    pub fn engine(&self) -> Engine {
        self.compiled.runner.engine
    }

    /// The compile log, which is the same on every engine.
    pub fn log(&self) -> &[Event] {
        &self.shared.log
    }

    /// The body of each `for` statement, on the same engine, for looking at its plan or its code. To run one, open its
    /// traversal on a kernel.
    pub fn bodies(&self) -> impl Iterator<Item = Program> {
        let body = |index: u32| self.shared.program(index as usize, self.engine()).expect("this engine can run here");
        self.function().traversals.iter().map(move |traversal| body(traversal.body))
    }

    /// The IR that this was compiled from.
    pub fn module(&self) -> &Module {
        &self.shared.module
    }

    /// Whether some step is stale at every pull.
    #[cfg(feature = "fuzzing")]
    pub(crate) fn is_volatile(&self) -> bool {
        self.compiled.is_volatile
    }

    pub(super) fn options(&self) -> &Options {
        self.shared.constants.options()
    }

    pub(super) fn function(&self) -> &Function {
        &self.shared.module.unit().functions[self.compiled.index]
    }

    pub(super) fn graph(&self) -> &Graph {
        &self.compiled.runner.graph
    }

    pub(super) fn names(&self) -> &Names {
        self.shared.functions[self.compiled.index].names.get_or_init(|| Names {
            inputs: self.function().inputs.iter().map(|input| input.name.clone()).zip(0..).collect(),
            outputs: self.function().outputs.iter().map(|output| output.name.clone()).zip(0..).collect(),
        })
    }

    pub(super) fn find_output(&self, name: &str) -> Result<usize, EvalError> {
        self.names().outputs.get(name).copied().ok_or_else(|| unknown("output", name))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({} on {})", self.graph().context, self.engine())
    }
}
