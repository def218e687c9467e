//! The native engine. Each kind of code is emitted when it is first needed, and is then shared by every kernel.

use std::sync::OnceLock;

use super::Runner;
use crate::arch;
use crate::codegen::{self, Backend, BatchPlan, Code, Coordinates, Delivery, Entry, Feed, SpillLine, Unit};
use crate::codegen::micro::Dialect;
use crate::runtime::{Frame};
use crate::nodes::{Template};
use crate::options::Options;
use crate::plan::Cone;

pub(super) fn obstacle() -> Option<String> {
    if arch::host(Default::default()).is_none() {
        return Some("native code is emitted only for x86-64 and AArch64 on Unix".into());
    }
    jit::probe().err().map(|error| format!("the system denies executable memory ({error})"))
}

pub(crate) struct Native {
    backend: &'static dyn Backend,
    perf_map: bool,
    /// `None` where the system refused memory after the build. The closures then run instead.
    segments: OnceLock<Option<Code>>,
}

/// What a selection's code is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Row,
    Columns,
    /// Rows through the selection's template of this index.
    Text(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FusedKey {
    pub purpose: Purpose,
    pub coordinates: Coordinates,
    /// Whether nothing that the cone reads from externs is `None`.
    pub present: bool,
}

/// A selection's code.
pub(crate) struct Fused {
    pub code: Code,
    pub batch: BatchPlan,
}

/// What one kernel needs to run native code.
#[derive(Default)]
pub(crate) struct Warmth {
    /// The function of each segment, once the kernel's frame is prepared for them. They live as long as its runner.
    pub entries: Option<&'static [Entry]>,
    pub spill: Vec<SpillLine>,
}

impl Native {
    pub(super) fn new(options: &Options) -> Option<Self> {
        Some(Self { backend: arch::host(options.cpu)?, perf_map: options.perf_map, segments: OnceLock::new() })
    }

    fn dialect(&self) -> Dialect {
        Dialect { marks_steps: jit::is_guarded(), ..self.backend.dialect() }
    }

    fn map(&self, unit: Unit, name: impl Fn(usize) -> String) -> Option<Code> {
        let code = Code::new(unit, self.backend).ok()?;
        if self.perf_map {
            // A profile with no names is no reason to stop the program.
            _ = code.write_perf_map(name);
        }
        Some(code)
    }

    /// Prepares a kernel for pulls.
    ///
    /// # Safety
    /// `warmth` does not outlive `runner`, which is this one's.
    #[cold]
    pub unsafe fn warm(&self, runner: &Runner, frame: &mut Frame, warmth: &mut Warmth) {
        let Runner { graph, schedule, .. } = runner;
        let name = |segment: usize| {
            let last = schedule.steps(segment as u32).last();
            let binding = last.map_or("", |&step| &graph.steps[step as usize].label.binding);
            format!("dynadat {} pull {binding}", graph.context)
        };
        let emit = || self.map(Unit::segments(graph, schedule, self.dialect()), name);
        if let Some(code) = self.segments.get_or_init(emit) {
            code.prepare(frame, &mut warmth.spill);
            // SAFETY: the caller's promise.
            warmth.entries = Some(unsafe { &*std::ptr::from_ref(&*code.entries) });
        }
    }

    /// `template` is the one that the key's purpose names.
    pub fn fuse(&self, runner: &Runner, cone: &Cone, key: FusedKey, template: Option<&Template>) -> Option<Fused> {
        let (graph, dialect) = (&runner.graph, self.dialect());
        let FusedKey { purpose, coordinates, present } = key;
        let (unit, batch) = match purpose {
            Purpose::Row => (Unit::row(graph, cone, coordinates, present, dialect), BatchPlan::default()),
            _ => {
                let feed = Feed { coordinates, delivery: template.map_or(Delivery::Columns, Delivery::Text), present };
                Unit::batch(graph, cone, feed, self.backend, dialect)?
            }
        };
        let kind = |index| match batch.wide {
            _ if purpose == Purpose::Row => "row",
            Some((wide, _)) if wide == index => "batch lanes",
            _ => "batch rows",
        };
        let code = self.map(unit, |index| format!("dynadat {} {}", graph.context, kind(index)))?;
        Some(Fused { code, batch })
    }
}
