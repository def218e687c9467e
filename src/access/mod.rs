//! What a program may reach outside itself. Every file and variable that a program names is judged here.
//!
//! A path is judged by where it leads once links are followed, whether or not anything is there, so a refusal does not
//! tell what exists outside the grants.

mod grants;

use std::path::{Component, Path, PathBuf};

pub use grants::Grants;

use crate::diagnostic::{Code, Diagnostic};

/// Linux gives up on a chain of links of this length.
const MOST_LINKS: usize = 40;

/// One build's grants.
#[derive(Debug)]
pub(crate) struct Access {
    grants: Grants,
    source_dir: Option<PathBuf>,
}

impl Access {
    pub fn new(grants: &Grants, source_dir: Option<&Path>, library_paths: &[PathBuf]) -> Self {
        let (mut grants, source_dir) = (grants.clone(), source_dir.map(Path::to_owned));
        grants.read.extend(source_dir.iter().chain(library_paths).cloned());
        Self { grants, source_dir }
    }

    pub fn admit_variable(&self, name: &str) -> Result<(), Diagnostic> {
        if self.grants.environment || self.grants.variables.iter().any(|granted| granted == name) {
            return Ok(());
        }
        let fix = format!(
            "grant it with `options.grants.variables.push({name:?}.into());`, or every variable with \
             `options.grants.environment = true;`"
        );
        Err(forbidden(&format!("reading the environment variable `{name}`"), &fix))
    }

    pub fn may_read(&self, path: &Path) -> bool {
        self.grants.every_file || is_within(path, &self.grants.read)
    }

    /// The file that a program means by `name`: the one in the working directory, or the one beside the program.
    pub fn file_to_read(&self, name: &str) -> Result<PathBuf, Diagnostic> {
        let here = PathBuf::from(name);
        let beside = self.source_dir.as_ref().filter(|_| here.is_relative()).map(|folder| folder.join(name));
        let granted = beside.as_ref().filter(|beside| self.may_read(beside));
        let refused = |message| Diagnostic::new(Code::NodeSetUp, message);
        if let Some(beside) = granted.filter(|beside| beside.exists()) {
            if here.exists() && real_path(&here) != real_path(beside) {
                let (here, beside) = (Path::new(".").join(name), beside.display());
                let message =
                    format!("`{name}` could be `{}` or `{beside}`, which are different files", here.display());
                return Err(refused(message).with_hint("rename one of them, or write the full path"));
            }
            return Ok(beside.clone());
        }
        if !self.may_read(&here) {
            let absence = granted.map_or_else(String::new, |beside| format!(" (there is no `{}`)", beside.display()));
            return Err(forbidden(&format!("reading `{name}`{absence}"), &granting_line("read", &here)));
        }
        match (granted, &self.source_dir) {
            (Some(_), Some(folder)) if !here.exists() => {
                Err(refused(format!("there is no file `{name}` in the working directory or in `{}`", folder.display())))
            }
            (None, _) if !here.exists() && beside.is_some() => {
                Err(forbidden(&format!("reading `{name}`"), &granting_line("read", &beside.unwrap_or(here))))
            }
            _ => Ok(here),
        }
    }

    /// The file that a program writes as `name`, which no later change of the working directory moves.
    pub fn file_to_write(&self, name: &str) -> Result<PathBuf, Diagnostic> {
        let path = std::path::absolute(name).unwrap_or_else(|_| name.into());
        if self.grants.every_file || is_within(&path, &self.grants.write) {
            return Ok(path);
        }
        Err(forbidden(&format!("writing `{name}`"), &granting_line("write", name.as_ref())))
    }
}

fn forbidden(deed: &str, fix: &str) -> Diagnostic {
    Diagnostic::new(Code::Forbidden, format!("the host has not granted {deed}")).with_hint(fix)
}

fn granting_line(field: &str, file: &Path) -> String {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    format!("grant its folder with `options.grants.{field}.push({folder:?}.into());`, or for a link its target's")
}

fn is_within(path: &Path, granted: &[PathBuf]) -> bool {
    let Some(real) = real_path(path) else { return false };
    granted.iter().filter_map(|root| real_path(root)).any(|root| real.starts_with(root))
}

/// The absolute path, with no links, of what opening or creating `path` would reach. There is none if the links go
/// round, or if `..` follows a folder that is missing.
#[doc(hidden)]
pub fn real_path(path: &Path) -> Option<PathBuf> {
    // The folder of a bare file name is the empty path, which names the working directory only once joined to it.
    let mut path = Path::new(".").join(path);
    for _ in 0..MOST_LINKS {
        let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
        let missing = path.strip_prefix(existing).ok()?;
        if missing.components().any(|part| part == Component::ParentDir) {
            return None;
        }
        let joined = |start: PathBuf| missing.iter().fold(start, |path, part| path.join(part));
        match existing.canonicalize() {
            Ok(real) => return Some(joined(real)),
            // A link that leads to nothing yet.
            Err(_) => path = joined(existing.parent()?.join(existing.read_link().ok()?)),
        }
    }
    None
}
