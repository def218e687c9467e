//! Collects the figures, and prints each as it comes.

use measure::{Failure, cell};

pub struct Line {
    pub workload: String,
    pub measure: &'static str,
    /// Nanoseconds for dynadat, Polydat and hand-written Rust.
    pub figures: [Option<f64>; 3],
}

pub struct Report {
    pub rounds: u32,
    pub lines: Vec<Line>,
    tsv: bool,
    /// All, if there are none.
    measures: Vec<String>,
}

impl Report {
    pub fn new(tsv: bool, rounds: u32, measures: Vec<String>) -> Self {
        let report = Self { rounds, lines: Vec::new(), tsv, measures };
        report.print(["workload", "measure", "dynadat_ns", "polydat_ns", "rust_ns", "polydat/ours", "ours/rust"]);
        report
    }

    fn print(&self, cells: [&str; 7]) {
        let [workload, measure, ours, peer, by_hand, lead, lag] = cells;
        match self.tsv {
            true => println!("{}", cells[..5].join("\t")),
            false => println!("{workload:<24} {measure:<14} {ours:>13} {peer:>13} {by_hand:>9} {lead:>13} {lag:>10}"),
        }
    }

    pub fn wants(&self, measure: &str) -> bool {
        self.measures.is_empty() || self.measures.iter().any(|wanted| wanted == measure)
    }

    pub fn add(
        &mut self,
        workload: &str,
        measure: &'static str,
        time: impl FnOnce() -> Result<[Option<f64>; 3], Failure>,
    ) -> Result<(), Failure> {
        if !self.wants(measure) {
            return Ok(());
        }
        let figures @ [ours, peer, by_hand] = time()?;
        let ratio = |a: Option<f64>, b: Option<f64>| Some(a? / b?);
        let [a, b, c, d, e] = [ours, peer, by_hand, ratio(peer, ours), ratio(ours, by_hand)].map(cell);
        self.print([&workload.escape_debug().to_string(), measure, &a, &b, &c, &d, &e]);
        self.lines.push(Line { workload: workload.into(), measure, figures });
        Ok(())
    }
}
