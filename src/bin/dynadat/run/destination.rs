//! Where the rows go.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::replacement::Replacement;
use crate::report::{Failure, Outcome, print};

/// A run that ends sooner shows no progress bar.
const LONG_RUN: Duration = Duration::from_millis(500);

pub struct Destination {
    /// There is none for standard output.
    file: Option<Replacement>,
    name: String,
    has_failed: bool,
    progress: Option<ProgressBar>,
}

impl Destination {
    pub fn open(path: Option<&Path>, quiet: bool) -> Outcome<Self> {
        let name = path.map_or_else(String::new, |path| path.to_string_lossy().into_owned());
        let file = path.map(Replacement::open).transpose().map_err(|error| Failure::of_write(error, &name))?;
        let is_file = || match fs::metadata(path.unwrap_or("/dev/stdout".as_ref())) {
            Ok(metadata) => metadata.is_file(),
            Err(_) => path.is_some(),
        };
        let progress = (!quiet && io::stderr().is_terminal() && is_file()).then(|| {
            let style =
                ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left").expect("the template is valid");
            ProgressBar::hidden().with_style(style).with_finish(ProgressFinish::AndClear)
        });
        Ok(Self { file, name, has_failed: false, progress })
    }

    pub fn write(&mut self, text: &str) -> Outcome {
        let Some(file) = &mut self.file else { return print(text) };
        let written = file.write(text.as_bytes());
        self.has_failed |= written.is_err();
        written.map_err(|error| Failure::of_write(error, &self.name))
    }

    /// Ends a run. Only one that succeeded replaces the file.
    pub fn close<T>(self, outcome: Outcome<T>) -> Outcome<T> {
        let Some(file) = self.file else { return outcome };
        match outcome {
            Ok(result) => file.commit().map(|()| result).map_err(|error| Failure::of_write(error, &self.name)),
            Err(Failure::Message(message)) if !self.has_failed => Err(Failure::Message(match file.keep_partial() {
                Some(partial) => format!("{message}\nnote: the earlier rows are in {}", partial.display()),
                None => message,
            })),
            Err(failure) => {
                file.discard();
                Err(failure)
            }
        }
    }

    /// Says how many items the run has.
    pub fn expect(&self, items: u64) {
        if let Some(bar) = &self.progress {
            bar.set_length(items);
        }
    }

    /// Says that the text of some more items is written.
    pub fn advance(&self, items: u64) {
        let Some(bar) = &self.progress else { return };
        if bar.is_hidden() && bar.elapsed() > LONG_RUN {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.inc(items);
    }
}
