//! Runs a program everywhere, and finds the first difference from the interpreter.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use super::host::{Host, Seen, Transcript};
use super::rehearsal;
use super::{HostCall, census};
use crate::diagnostic::BuildError;
use crate::engine::{Engine, native_obstacle};
use crate::ir::{LoadOptions, Module};
use crate::kernel::Compiler;
use crate::options::{Cpu, Options, Provenance};
use crate::plan::EvalError;

const MODES: [Provenance; 5] =
    [Provenance::Auto, Provenance::Raw, Provenance::Push, Provenance::Pull, Provenance::PushPull];

/// Which set-ups a program is run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Breadth {
    /// Every combination of an engine or CPU level, a provenance mode, and lowered or stored IR.
    Exhaustive,
    /// Each of those at least once, in five runs. The number picks the combinations.
    Covering(u64),
    /// Native code alone, once at each CPU level, for where running is slow. The number picks the provenance mode, and
    /// whether the IR is stored.
    Native(u64),
}

/// One place to run a program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Setup {
    engine: Engine,
    cpu: Cpu,
    provenance: Provenance,
    is_stored: bool,
    is_checked: bool,
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.engine)?;
        if self.engine == Engine::Native && cfg!(target_arch = "x86_64") {
            write!(f, " at {:?}", self.cpu)?;
        }
        if self.is_checked {
            write!(f, ", checked")?;
        }
        write!(f, ", provenance {:?}{}", self.provenance, if self.is_stored { ", from bytecode" } else { "" })
    }
}

/// What is known of a program that behaved the same everywhere.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Agreement {
    /// The set-ups that were held against the interpreter.
    pub setups: usize,
    /// The values, lines and effects that each one gave.
    pub observations: usize,
    /// How many of those were failures.
    pub failures: usize,
}

/// Why a comparison did not end in an agreement.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum CompareError {
    /// The program does not build, anywhere, so no call was made.
    Refused(BuildError),
    /// A const or a shared binding fails as a kernel is made, everywhere alike, so no call was made.
    Unstarted(Box<EvalError>),
    /// Some set-up is not as the interpreter.
    Differs(Box<Difference>),
}

impl CompareError {
    /// The difference, if it is one.
    pub fn difference(self) -> Option<Box<Difference>> {
        if let Self::Differs(difference) = self { Some(difference) } else { None }
    }
}

impl From<Box<Difference>> for CompareError {
    fn from(difference: Box<Difference>) -> Self {
        Self::Differs(difference)
    }
}

impl fmt::Display for CompareError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(error) => write!(f, "the program does not build: {error}"),
            Self::Unstarted(error) => write!(f, "the program does not start: {error}"),
            Self::Differs(difference) => write!(f, "a difference {difference}"),
        }
    }
}

impl std::error::Error for CompareError {}

/// The first thing that was not as on the interpreter.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// Where it showed.
    pub place: String,
    /// The call that showed it, unless the build did.
    pub call: Option<HostCall>,
    /// What the interpreter gave.
    pub expected: String,
    /// What was given instead.
    pub found: String,
    /// The set-up that gave it, if running the program showed it.
    pub(super) setup: Option<Setup>,
}

impl Difference {
    pub(super) fn of_build(place: &str, expected: impl ToString, found: impl ToString) -> Box<Self> {
        let (expected, found) = (expected.to_string(), found.to_string());
        Box::new(Self { place: place.into(), call: None, expected, found, setup: None })
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let call = self.call.as_ref().map_or_else(|| "the build".into(), HostCall::to_string);
        write!(f, "on {}\n  in       {call}\n  expected {}\n  found    {}", self.place, self.expected, self.found)
    }
}

impl std::error::Error for Difference {}

/// A panic is a difference too, since no program may cause one.
pub(super) fn guarded<T>(place: impl fmt::Display, run: impl FnOnce() -> T) -> Result<T, Box<Difference>> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Difference::of_build(&place.to_string(), "no panic", format_args!("a panic: {}", text.unwrap_or("?")))
    })
}

/// Takes a module to IR text, back, to bytecode and back again, and checks that neither form changed on the way.
///
/// # Errors
/// If one did, or could not be written or read.
pub fn round_trip(module: &Module, options: &Options) -> Result<Module, Box<Difference>> {
    let loading = LoadOptions { registry: module.registry().clone(), ..super::case::loading(options) };
    let trip = || -> Result<_, BuildError> {
        let text = module.to_text()?;
        let bytes = Module::from_text(&text, &loading)?.to_bytecode()?;
        let stored = Module::from_bytecode(&bytes, &loading)?;
        Ok((bytes == module.to_bytecode()?, stored.to_text()?, text, stored))
    };
    let place = "the way through IR text and bytecode";
    match guarded(place, trip)? {
        Err(error) => Err(Difference::of_build(place, "a module", error)),
        Ok((_, after, before, _)) if after != before => Err(Difference::of_build(place, before, after)),
        Ok((false, ..)) => Err(Difference::of_build(place, "the same bytecode", "other bytes")),
        Ok((.., stored)) => Ok(stored),
    }
}

pub(super) fn setups(breadth: Breadth) -> Vec<Setup> {
    static HAS_NATIVE: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| native_obstacle().is_none());
    let levels: &[_] = match (*HAS_NATIVE, cfg!(target_arch = "x86_64")) {
        (false, _) => &[],
        (true, false) => &[Cpu::Avx512],
        (true, true) => &[Cpu::Baseline, Cpu::Avx2, Cpu::Avx512],
    };
    let plain = [Engine::Interpreter, Engine::Closures].map(|engine| (engine, Cpu::default()));
    let engines: Vec<_> = plain.into_iter().chain(levels.iter().map(|&cpu| (Engine::Native, cpu))).collect();
    // The checks change what is fused and spilled, so native code runs both with and without them.
    let setup = |engine: usize, mode: usize, route: usize, check: usize| {
        let ((engine, cpu), provenance) = (engines[engine % engines.len()], MODES[mode % MODES.len()]);
        Setup {
            engine,
            cpu,
            provenance,
            is_stored: route % 2 == 1,
            is_checked: engine == Engine::Native && check % 2 == 1,
        }
    };
    match breadth {
        Breadth::Exhaustive => {
            let combination = |index| setup(index / 2 / MODES.len(), index / 2, index, index / 2);
            (0..engines.len() * MODES.len() * 2).map(combination).collect()
        }
        Breadth::Native(turn) => {
            let turn = (turn % 40) as usize;
            let level = |engine| setup(engine, engine + turn, usize::from(turn < 5), engine + turn);
            (plain.len()..engines.len()).map(level).collect()
        }
        Breadth::Covering(turn) => {
            let turn = (turn % 60) as usize;
            let run = |index: usize| {
                let engine = (index + turn) % engines.len();
                setup(engine, index + turn / 6, index + turn / 3, engine + turn / 30 + turn)
            };
            (0..MODES.len()).map(run).collect()
        }
    }
}

pub(super) struct Comparison<'a> {
    pub options: &'a Options,
    pub calls: &'a [HostCall],
    /// A file that the program may write.
    pub output: Option<&'a Path>,
    /// The outputs that must be valid JSON.
    pub documents: &'a [String],
}

/// What a host saw of a program on one set-up, and why it could make no call, if it could not.
struct Run {
    transcript: Transcript,
    obstacle: Option<CompareError>,
}

impl Comparison<'_> {
    fn run_on(&self, module: &Module, setup: Setup, is_oracle: bool) -> Result<Run, Box<Difference>> {
        let Setup { provenance, cpu, is_checked, .. } = setup;
        let options = Options {
            provenance,
            cpu,
            checked: is_checked,
            label: module.label().into(),
            world: rehearsal::start(),
            #[cfg(feature = "jit")]
            witness: Some(super::tally::count),
            ..self.options.clone()
        };
        let mut host = Host::new(self.calls, self.documents, is_oracle);
        let outcome = guarded(setup, || {
            let program =
                Compiler::from_module(module.clone().shaped_by(&options)).options(options).program(setup.engine);
            let program = program.map_err(CompareError::Refused)?;
            for event in program.log() {
                host.note("the event", format_args!("{:?} {event}", event.kind));
            }
            host.note("the costs", format_args!("{:?}", program.costs()));
            host.run(&mut *program.create_kernel().map_err(|error| CompareError::Unstarted(error.into()))?);
            Ok(())
        })?;
        if let Some((call, text)) = host.invalid_document.take() {
            let (place, expected, call) = (setup.to_string(), "valid JSON".into(), self.calls.get(call).cloned());
            return Err(Box::new(Difference { place, call, expected, found: text, setup: None }));
        }
        if let Err(obstacle) = &outcome {
            host.note("the refusal", obstacle);
        }
        host.side_effects();
        census::credit(setup.cpu);
        if let Some((path, Ok(text))) = self.output.map(|path| (path, std::fs::read_to_string(path))) {
            host.note("the file", text);
            _ = std::fs::remove_file(path);
        }
        Ok(Run { transcript: host.transcript, obstacle: outcome.err() })
    }

    fn hold_against(&self, expected: &Run, module: &Module, setup: Setup) -> Result<(), Box<Difference>> {
        let (expected, found) = (&expected.transcript, self.run_on(module, setup, false)?.transcript);
        let Some(at) = (0..expected.len().max(found.len())).find(|&at| expected.get(at) != found.get(at)) else {
            return Ok(());
        };
        let sides = [expected.get(at), found.get(at)];
        let call = sides.iter().flatten().map(|(call, _)| *call).min().flatten();
        let [expected, found] = sides.map(|side| match side {
            Some((shown_by, seen)) if *shown_by == call => seen.to_string(),
            _ => "nothing more".into(),
        });
        let call = call.and_then(|call| self.calls.get(call)).cloned();
        Err(Box::new(Difference { place: setup.to_string(), call, expected, found, setup: Some(setup) }))
    }

    pub fn run(&self, module: &Module, setups: &[Setup]) -> Result<Agreement, CompareError> {
        let (engine, cpu, provenance) = (Engine::Interpreter, Cpu::default(), Provenance::Push);
        let oracle = Setup { engine, cpu, provenance, is_stored: false, is_checked: true };
        let expected = self.run_on(module, oracle, true)?;
        let stored =
            setups.iter().any(|setup| setup.is_stored).then(|| round_trip(module, self.options)).transpose()?;
        for &setup in setups {
            self.hold_against(&expected, stored.as_ref().filter(|_| setup.is_stored).unwrap_or(module), setup)?;
        }
        if let Some(obstacle) = expected.obstacle {
            return Err(obstacle);
        }
        census::count_nodes(module);
        let failures = expected.transcript.iter().filter(|(_, seen)| matches!(seen, Seen::Note("the failure", _)));
        Ok(Agreement { setups: setups.len(), observations: expected.transcript.len(), failures: failures.count() })
    }
}

/// Makes the calls on each engine, provenance mode and CPU level, directly and through IR text and bytecode. Values,
/// `None`, the text of failures, side effects and the compile log must all be the interpreter's.
///
/// Meanwhile, on this thread, clocks stand still, random nodes give the same numbers in each run, and log lines and
/// emitted rows are compared in place of being delivered.
///
/// # Errors
/// The first difference, or else why no call could be made.
pub fn compare(
    module: &Module,
    options: &Options,
    calls: &[HostCall],
    breadth: Breadth,
) -> Result<Agreement, CompareError> {
    Comparison { options, calls, output: None, documents: &[] }.run(module, &setups(breadth))
}
