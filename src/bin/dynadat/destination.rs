//! Where the rows go.

use std::fs;
use std::path::Path;

use crate::replacement::Replacement;
use crate::report::{Failure, Outcome, print};

pub struct Destination {
    /// There is none for standard output.
    file: Option<Replacement>,
    name: String,
    /// Whether what is written so far is of no use by itself.
    pub is_unusable: bool,
    pub bytes: u64,
}

/// Whether the rows go where a progress bar could not get among them.
pub fn is_file(path: Option<&Path>) -> bool {
    match fs::metadata(path.unwrap_or("/dev/stdout".as_ref())) {
        Ok(metadata) => metadata.is_file() || metadata.is_dir(),
        Err(_) => path.is_some(),
    }
}

impl Destination {
    pub fn open(path: Option<&Path>) -> Outcome<Self> {
        let name = path.map_or_else(String::new, |path| path.to_string_lossy().into_owned());
        let file = path.map(Replacement::open).transpose().map_err(|error| Failure::of_write(error, &name))?;
        Ok(Self { file, name, is_unusable: false, bytes: 0 })
    }

    pub fn write(&mut self, contents: impl AsRef<[u8]>) -> Outcome {
        self.bytes += contents.as_ref().len() as u64;
        let Some(file) = &mut self.file else { return print(contents) };
        let written = file.write(contents.as_ref());
        self.is_unusable |= written.is_err();
        written.map_err(|error| Failure::of_write(error, &self.name))
    }

    /// Gives the contents their name.
    pub fn commit(self) -> Outcome {
        self.file.map_or(Ok(()), Replacement::commit).map_err(|error| Failure::of_write(error, &self.name))
    }

    pub fn discard(self) {
        if let Some(file) = self.file {
            file.discard();
        }
    }

    /// Ends a run. Only one that succeeded replaces the file.
    pub fn close<T>(self, outcome: Outcome<T>) -> Outcome<T> {
        match outcome {
            Ok(result) => self.commit().map(|()| result),
            Err(Failure::Message(message)) if !self.is_unusable => {
                Err(Failure::Message(match self.file.and_then(Replacement::keep_partial) {
                    Some(partial) => format!("{message}\nnote: the earlier rows are in {}", partial.display()),
                    None => message,
                }))
            }
            Err(failure) => {
                self.discard();
                Err(failure)
            }
        }
    }
}
