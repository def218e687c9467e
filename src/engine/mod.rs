//! How a step runs, and nothing else: through its body over values, through its closure over slots, or as native code.

#[cfg(feature = "jit")]
mod native;

use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;

#[cfg(feature = "jit")]
pub(crate) use native::{Fused, FusedKey, Native, Purpose, Warmth};

use crate::runtime::{Header, Status};
use crate::nodes::{Site};
use crate::options::Options;
use crate::plan::{Fusion, Graph, Schedule, Segment};

/// What runs a program. An engine changes how fast that is, and nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// Native code where this machine can run it, and otherwise closures, which the compile log then says.
    #[default]
    Auto,
    /// Node bodies over values, one step at a time. It is the oracle.
    Interpreter,
    /// Node bodies over typed slots.
    Closures,
    /// Emitted x86-64 or AArch64 code.
    Native,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Interpreter => "interpreter",
            Self::Closures => "closures",
            Self::Native => "native",
        })
    }
}

/// Why native code cannot run here, if it cannot.
pub(crate) fn native_obstacle() -> Option<String> {
    #[cfg(feature = "jit")]
    return native::obstacle();
    #[cfg(not(feature = "jit"))]
    return Some("dynadat was built without its `jit` feature".into());
}

/// One function on one engine.
pub(crate) struct Runner {
    /// It is never `Auto`.
    pub engine: Engine,
    pub schedule: Schedule,
    /// The site of each step in the schedule's order.
    sites: Box<[NonNull<Site>]>,
    #[cfg(feature = "jit")]
    pub native: Option<Native>,
    /// Emitted code holds the addresses of its steps.
    pub graph: Arc<Graph>,
}

// SAFETY: `sites` only reads what `graph` keeps, and a `Site` is `Sync`.
unsafe impl Send for Runner {}
// SAFETY: as for `Send`.
unsafe impl Sync for Runner {}

impl Runner {
    #[cfg_attr(not(feature = "jit"), expect(unused_variables))]
    pub fn new(graph: Arc<Graph>, engine: Engine, options: &Options) -> Self {
        let schedule = Schedule::new(&graph, if engine == Engine::Interpreter { Fusion::None } else { Fusion::Early });
        Self {
            engine,
            sites: schedule.order.iter().map(|&step| NonNull::from(&graph.steps[step as usize].site)).collect(),
            schedule,
            #[cfg(feature = "jit")]
            native: (engine == Engine::Native).then(|| Native::new(options)).flatten(),
            graph,
        }
    }

    /// Runs a segment on the interpreter, where it is one step.
    ///
    /// # Safety
    /// The segment is one of this schedule's but the first, `frame` is one of this graph's, and nothing else borrows it.
    #[inline(always)]
    pub unsafe fn interpret(&self, segment: &Segment, frame: *mut Header) -> Status {
        // SAFETY: the caller's promise.
        unsafe { self.sites.get_unchecked(segment.steps.start as usize).as_ref().interpret(frame) }
    }

    /// Runs a segment's closures.
    ///
    /// # Safety
    /// As for `interpret`.
    #[inline(always)]
    pub unsafe fn call(&self, segment: &Segment, frame: *mut Header) -> Status {
        // SAFETY: the caller's promise.
        unsafe {
            let sites = self.sites.get_unchecked(segment.steps.start as usize..segment.steps.end as usize);
            let mut statuses = sites.iter().map(|site| Site::call(frame, site.as_ref()));
            statuses.find(|&status| status != Status::OK).unwrap_or(Status::OK)
        }
    }
}
