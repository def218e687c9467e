//! The files and variables that a host grants, and the tests of a name against them.

use std::path::{Path, PathBuf};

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
    every_file: bool,
}

impl Grants {
    /// All that the process itself can reach, as a shell grants to a script.
    pub fn all() -> Self {
        Self { environment: true, every_file: true, ..Self::default() }
    }
}

/// One build's grants.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    grants: Grants,
}

impl Access {
    pub fn new<'a>(grants: &Grants, own_folders: impl Iterator<Item = &'a Path>) -> Self {
        let mut grants = grants.clone();
        grants.read.extend(own_folders.map(Path::to_owned));
        Self { grants }
    }

    /// Whether an existing file may be read.
    pub fn may_read(&self, path: &Path) -> bool {
        self.grants.every_file || path.canonicalize().is_ok_and(|real| is_within(&real, &self.grants.read))
    }
}

fn is_within(real: &Path, granted: &[PathBuf]) -> bool {
    // The folder of a bare file name is the empty path, which only names the working directory once joined to it.
    granted.iter().any(|root| Path::new(".").join(root).canonicalize().is_ok_and(|root| real.starts_with(root)))
}
