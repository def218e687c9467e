//! The choice of an engine.

use std::fmt;

/// What runs a program. An engine changes how fast that is, and nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// Native code where this machine can run it, and otherwise closures, which the compile log then says.
    #[default]
    Auto,
    /// Node bodies, one step at a time. It is the oracle.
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
