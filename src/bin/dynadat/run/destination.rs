//! Where the rows go.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::report::{Failure, Outcome};

/// A run that ends sooner shows no progress bar.
const LONG_RUN: Duration = Duration::from_millis(500);

pub struct Destination {
    writer: Box<dyn Write + Send>,
    name: String,
    progress: Option<ProgressBar>,
}

impl Destination {
    pub fn open(path: Option<&Path>, quiet: bool) -> Outcome<Self> {
        let name = path.map_or_else(|| "standard output".into(), |path| path.to_string_lossy().into_owned());
        let writer: Box<dyn Write + Send> = match path {
            Some(path) => Box::new(File::create(path).map_err(|error| Failure::of_write(error, &name))?),
            None => Box::new(io::stdout()),
        };
        let is_file = || fs::metadata(path.unwrap_or("/dev/stdout".as_ref())).is_ok_and(|metadata| metadata.is_file());
        let progress = (!quiet && io::stderr().is_terminal() && is_file()).then(|| {
            let style =
                ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left").expect("the template is valid");
            ProgressBar::hidden().with_style(style).with_finish(ProgressFinish::AndClear)
        });
        Ok(Self { writer, name, progress })
    }

    pub fn write(&mut self, text: &str) -> Outcome {
        let written = self.writer.write_all(text.as_bytes()).and_then(|()| self.writer.flush());
        written.map_err(|error| Failure::of_write(error, &self.name))
    }

    /// Says how many items the run has.
    pub fn expect(&self, items: u64) {
        self.progress.iter().for_each(|bar| bar.set_length(items));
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
