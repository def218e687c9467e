//! How a step runs, and nothing else: through its body over values, through its closure over slots, or as native code.

#[cfg(feature = "jit")]
mod native;

use std::fmt;
use std::sync::Arc;

#[cfg(feature = "jit")]
pub(crate) use native::{Fused, FusedKey, Native, Purpose, Warmth};

use crate::lower::Options;
use crate::nodes::{Header, Site, Status};
use crate::plan::{Fusion, Graph, Schedule};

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
    #[cfg(feature = "jit")]
    pub native: Option<Native>,
    /// Emitted code holds the addresses of its steps.
    pub graph: Arc<Graph>,
}

impl Runner {
    #[cfg_attr(not(feature = "jit"), expect(unused_variables))]
    pub fn new(graph: Arc<Graph>, engine: Engine, options: &Options) -> Self {
        let fusion = match engine {
            Engine::Interpreter => Fusion::None,
            Engine::Closures => Fusion::Trees,
            Engine::Native | Engine::Auto => Fusion::Early,
        };
        Self {
            engine,
            schedule: Schedule::new(&graph, fusion),
            #[cfg(feature = "jit")]
            native: (engine == Engine::Native).then(|| Native::new(options)).flatten(),
            graph,
        }
    }

    /// Runs a segment on the interpreter.
    ///
    /// # Safety
    /// `frame` is one of this graph's, and nothing else borrows it.
    #[inline(always)]
    pub unsafe fn interpret(&self, segment: u32, frame: *mut Header) -> Status {
        // SAFETY: the caller's promise.
        self.each_site(segment, |site| unsafe { site.interpret(frame) })
    }

    /// Runs a segment's closures.
    ///
    /// # Safety
    /// As for `interpret`.
    #[inline(always)]
    pub unsafe fn call(&self, segment: u32, frame: *mut Header) -> Status {
        // SAFETY: the caller's promise.
        self.each_site(segment, |site| unsafe { Site::call(frame, site) })
    }

    #[inline(always)]
    fn each_site(&self, segment: u32, mut run: impl FnMut(&Site) -> Status) -> Status {
        let mut statuses = self.schedule.steps(segment).iter().map(|&step| run(&self.graph.steps[step as usize].site));
        statuses.find(|&status| status != Status::OK).unwrap_or(Status::OK)
    }
}
