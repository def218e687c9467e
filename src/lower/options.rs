//! What a host can say about a build.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Cpu, Provenance};
use crate::diagnostic::Limits;
use crate::nodes::{Registry, Target};

/// The options of a build. Start from the default and set fields.
///
/// ```
/// let mut options = dynadat::Options::default();
/// options.strict = true;
/// options.library_paths.push("modules".into());
/// options.assignments.push(("rows".into(), "10M".into()));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// What diagnostics and failures call the program: usually its file.
    pub label: Arc<str>,
    /// The first folder searched for modules, and for data files with relative names.
    pub source_dir: Option<PathBuf>,
    /// Further folders searched for modules, in order.
    pub library_paths: Vec<PathBuf>,
    /// Refuses implicit conversions, inferred coordinates, unlabelled module arguments and what `pragma strict` does.
    pub strict: bool,
    /// Makes every warning an error.
    pub deny_warnings: bool,
    /// If there are any, only these bindings stay outputs, and what they do not need is dropped.
    pub required_outputs: Vec<String>,
    /// What opens and closes a hole in the program's own tiles, in place of `${` and `}`.
    pub tile_delimiters: Option<(String, String)>,
    /// What starts a directive in the program's own tiles, in place of `@`.
    pub tile_sigil: Option<String>,
    /// Names of declared externs or inputs, each with the text of its new default. An input becomes an extern. The
    /// last for a name wins.
    pub assignments: Vec<(String, String)>,
    /// The sizes past which a program is refused.
    pub limits: Limits,
    /// The nodes that the program can call.
    pub registry: Registry,
    /// What the program may use.
    pub target: Target,
    /// How kernels keep track of what is stale.
    pub provenance: Provenance,
    /// A cap on the instructions that native code uses.
    pub cpu: Cpu,
    /// Appends the name of each emitted function to `/tmp/perf-PID.map`, so that `perf` can attribute its samples.
    pub perf_map: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            label: "program".into(),
            source_dir: None,
            library_paths: Vec::new(),
            strict: false,
            deny_warnings: false,
            required_outputs: Vec::new(),
            tile_delimiters: None,
            tile_sigil: None,
            assignments: Vec::new(),
            limits: Limits::default(),
            registry: Registry::default(),
            target: Target::default(),
            provenance: Provenance::default(),
            cpu: Cpu::default(),
            perf_map: false,
        }
    }
}
