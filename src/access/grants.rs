//! The files and variables that a host grants.

use std::path::PathBuf;

/// The files and variables that a program may reach. The default grants none.
///
/// Besides these, a program may read in `source_dir` and `library_paths`. A folder is granted with all that is below
/// it. Symbolic links are followed before a path is judged. A sandbox target overrides every grant.
///
/// ```
/// let mut options = dynadat::Options::default();
/// options.grants.read.push("data".into());
/// options.grants.write.push("spectra".into());
/// options.grants.variables.push("REGION".into());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grants {
    /// The folders and files that may be read.
    pub read: Vec<PathBuf>,
    /// The folders and files that may be written.
    pub write: Vec<PathBuf>,
    /// The environment variables that may be read.
    pub variables: Vec<String>,
    /// Whether every environment variable may be read.
    pub environment: bool,
    pub(super) every_file: bool,
}

impl Grants {
    /// All that the process itself can reach, as a shell grants to a script.
    pub fn all() -> Self {
        Self { environment: true, every_file: true, ..Self::default() }
    }
}
