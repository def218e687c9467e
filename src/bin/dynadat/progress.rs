//! The bar that a long command shows on a terminal.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

/// A command that ends sooner shows no bar.
const LONG_RUN: Duration = Duration::from_millis(500);

pub struct Progress {
    bar: ProgressBar,
    rows: u64,
    bytes: u64,
}

impl Progress {
    /// There is none unless standard error is a terminal.
    pub fn new() -> Option<Self> {
        let style = ProgressStyle::with_template("{prefix}{wide_bar} {percent}%, {msg}, {eta} left");
        let bar = ProgressBar::hidden().with_style(style.expect("the template is valid"));
        io::stderr().is_terminal().then(|| Self { bar: bar.with_finish(ProgressFinish::AndClear), rows: 0, bytes: 0 })
    }

    /// Says about how many items there are in all.
    pub fn expect(&self, items: u64) {
        self.bar.set_length(items);
    }

    pub fn name(&self, name: &str) {
        self.bar.set_prefix(format!("{name} "));
    }

    pub fn advance(&mut self, items: u64, rows: u64, bytes: usize) {
        (self.rows, self.bytes) = (self.rows + rows, self.bytes + bytes as u64);
        if self.bar.is_hidden() && self.bar.elapsed() > LONG_RUN {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_message(format!("{} rows, {}", HumanCount(self.rows), HumanBytes(self.bytes)));
        self.bar.inc(items);
    }
}
