//! Runs a program everywhere, and finds the first difference from the interpreter.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use super::host::{Host, Seen, Transcript};
use super::{HostCall, census};
use crate::diagnostic::BuildError;
use crate::engine::{Engine, native_obstacle};
use crate::ir::{LoadOptions, Module};
use crate::kernel::Compiler;
use crate::nodes::rehearsal;
use crate::options::{Cpu, Options, Provenance};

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
struct Setup {
    engine: Engine,
    cpu: Cpu,
    provenance: Provenance,
    is_stored: bool,
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.engine)?;
        if self.engine == Engine::Native && cfg!(target_arch = "x86_64") {
            write!(f, " at {:?}", self.cpu)?;
        }
        write!(f, ", provenance {:?}{}", self.provenance, if self.is_stored { ", from bytecode" } else { "" })
    }
}

/// What is known of a program that behaved the same everywhere.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Agreement {
    /// Why it does not build, anywhere.
    pub refusal: Option<String>,
    /// The set-ups that were held against the interpreter.
    pub setups: usize,
    /// The values, lines and effects that each one gave.
    pub observations: usize,
    /// How many of those were failures.
    pub failures: usize,
}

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
}

impl Difference {
    pub(super) fn of_build(place: &str, expected: impl ToString, found: impl ToString) -> Box<Self> {
        Box::new(Self { place: place.into(), call: None, expected: expected.to_string(), found: found.to_string() })
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let call = self.call.as_ref().map_or_else(|| "the build".into(), |call| format!("{call:?}"));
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
    let loading = LoadOptions { registry: module.registry().clone(), limits: options.limits, compatibility: false };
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

fn setups(breadth: Breadth) -> Vec<Setup> {
    static HAS_NATIVE: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| native_obstacle().is_none());
    let levels: &[_] = match (*HAS_NATIVE, cfg!(target_arch = "x86_64")) {
        (false, _) => &[],
        (true, false) => &[Cpu::Avx512],
        (true, true) => &[Cpu::Baseline, Cpu::Avx2, Cpu::Avx512],
    };
    let plain = [Engine::Interpreter, Engine::Closures].map(|engine| (engine, Cpu::default()));
    let engines: Vec<_> = plain.into_iter().chain(levels.iter().map(|&cpu| (Engine::Native, cpu))).collect();
    let setup = |engine: usize, mode: usize, route: usize| {
        let (engine, cpu) = engines[engine % engines.len()];
        Setup { engine, cpu, provenance: MODES[mode % MODES.len()], is_stored: route % 2 == 1 }
    };
    match breadth {
        Breadth::Exhaustive => {
            (0..engines.len() * MODES.len() * 2).map(|index| setup(index / 2 / MODES.len(), index / 2, index)).collect()
        }
        Breadth::Native(turn) => {
            let turn = (turn % 40) as usize;
            (plain.len()..engines.len()).map(|engine| setup(engine, engine + turn, usize::from(turn < 5))).collect()
        }
        Breadth::Covering(turn) => {
            let turn = (turn % 30) as usize;
            (0..MODES.len()).map(|index| setup(index + turn, index + turn / 6, index + turn / 3)).collect()
        }
    }
}

pub(super) struct Comparison<'a> {
    pub options: &'a Options,
    pub calls: &'a [HostCall],
    /// A file that the program may write.
    pub output: Option<&'a Path>,
}

impl Comparison<'_> {
    fn transcript(&self, module: &Module, setup: Setup, is_oracle: bool) -> Result<Transcript, Box<Difference>> {
        let options = Options { provenance: setup.provenance, cpu: setup.cpu, ..self.options.clone() };
        let (mut host, _rehearsal) = (Host::new(self.calls, is_oracle), rehearsal::start());
        guarded(setup, || match Compiler::from_module(module.clone()).options(options).program(setup.engine) {
            Err(error) => host.note("the refusal", error),
            Ok(program) => {
                program.log().iter().for_each(|event| host.note("the event", format_args!("{:?} {event}", event.kind)));
                match program.create_kernel() {
                    Ok(mut kernel) => host.run(&mut *kernel),
                    Err(error) => host.note("the refusal", error),
                }
            }
        })?;
        host.side_effects();
        census::credit(setup.cpu);
        if let Some((path, Ok(text))) = self.output.map(|path| (path, std::fs::read_to_string(path))) {
            host.note("the file", text);
            _ = std::fs::remove_file(path);
        }
        Ok(host.transcript)
    }

    pub fn run(&self, module: &Module, breadth: Breadth) -> Result<Agreement, Box<Difference>> {
        let oracle =
            Setup { engine: Engine::Interpreter, cpu: Cpu::default(), provenance: Provenance::Push, is_stored: false };
        let (expected, setups) = (self.transcript(module, oracle, true)?, setups(breadth));
        let stored =
            setups.iter().any(|setup| setup.is_stored).then(|| round_trip(module, self.options)).transpose()?;
        for &setup in &setups {
            let found = self.transcript(stored.as_ref().filter(|_| setup.is_stored).unwrap_or(module), setup, false)?;
            if let Some(at) = (0..expected.len().max(found.len())).find(|&at| expected.get(at) != found.get(at)) {
                let sides = [expected.get(at), found.get(at)];
                let call = sides.iter().flatten().map(|(call, _)| *call).min().flatten();
                let [expected, found] = sides.map(|side| match side {
                    Some((shown_by, seen)) if *shown_by == call => seen.to_string(),
                    _ => "nothing more".into(),
                });
                let call = call.and_then(|call| self.calls.get(call)).cloned();
                return Err(Box::new(Difference { place: setup.to_string(), call, expected, found }));
            }
        }
        let notes = |wanted: &'static str| {
            expected.iter().filter_map(move |(_, seen)| match seen {
                Seen::Note(kind, text) if *kind == wanted => Some(text),
                _ => None,
            })
        };
        let (refusal, failures) = (notes("the refusal").next().cloned(), notes("the failure").count());
        if refusal.is_none() {
            census::count_nodes(module);
        }
        Ok(Agreement { refusal, setups: setups.len(), observations: expected.len(), failures })
    }
}

/// Makes the calls on each engine, provenance mode and CPU level, directly and through IR text and bytecode. Values,
/// `None`, the text of failures, side effects and the compile log must all be the interpreter's.
///
/// Meanwhile, on this thread, clocks stand still, random nodes give the same numbers in each run, and log lines and
/// emitted rows are compared in place of being delivered.
///
/// # Errors
/// The first difference.
pub fn compare(
    module: &Module,
    options: &Options,
    calls: &[HostCall],
    breadth: Breadth,
) -> Result<Agreement, Box<Difference>> {
    Comparison { options, calls, output: None }.run(module, breadth)
}
