//! Writes a file so that its name holds all of the old contents or all of the new, however the command ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use dynadat::real_path;

/// Names of files that are already open. Such a file is shared with whoever opened it, so it is not replaced.
const DESCRIPTORS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];

pub struct Replacement {
    file: File,
    /// There are none for a device or a pipe, which is written directly.
    names: Option<Names>,
}

pub struct Names {
    /// Where the contents are until they are whole.
    pub partial: PathBuf,
    pub whole: PathBuf,
}

impl Names {
    pub fn of(path: &Path) -> Option<Self> {
        if DESCRIPTORS.iter().any(|name| path.starts_with(name)) || path.exists() && !path.is_file() {
            return None;
        }
        // Renaming onto a link would destroy it.
        let whole = if path.is_symlink() { real_path(path)? } else { path.into() };
        Some(Self { partial: whole.with_added_extension("partial"), whole })
    }
}

impl Replacement {
    pub fn open(path: &Path) -> io::Result<Self> {
        let Some(names) = Names::of(path) else {
            return Ok(Self { file: File::options().append(true).open(path)?, names: None });
        };
        // A file that may not be written may not be replaced either.
        let permissions = match File::options().write(true).open(&names.whole) {
            Ok(existing) => Some(existing.metadata()?.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let file = claim(&names.partial)?;
        if let Some(permissions) = permissions {
            file.set_permissions(permissions)?;
        }
        Ok(Self { file, names: Some(names) })
    }

    pub fn write(&mut self, contents: &[u8]) -> io::Result<()> {
        self.file.write_all(contents)
    }

    /// Waits until the disk has the contents.
    pub fn sync(&self) -> io::Result<()> {
        if self.names.is_some() { self.file.sync_all() } else { Ok(()) }
    }

    /// Gives the contents their name.
    pub fn commit(self) -> io::Result<()> {
        self.names.map_or(Ok(()), |names| fs::rename(names.partial, names.whole))
    }

    /// Leaves the contents where they are, and says where that is.
    pub fn keep_partial(self) -> Option<PathBuf> {
        self.names.map(|names| names.partial)
    }

    pub fn discard(self) {
        if let Some(names) = self.names {
            _ = fs::remove_file(names.partial);
        }
    }
}

/// A new, locked file, in place of any that an earlier command left.
fn claim(partial: &Path) -> io::Result<File> {
    let in_use = || io::Error::other(format!("another command is writing {}", partial.display()));
    if partial.is_file() && matches!(File::open(partial)?.try_lock(), Err(TryLockError::WouldBlock)) {
        return Err(in_use());
    }
    _ = fs::remove_file(partial);
    let file = File::create_new(partial)?;
    // Some file systems have no locks, and are written without one.
    if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) { Err(in_use()) } else { Ok(file) }
}
