//! Times named contenders, and prints a line for each.

use measure::cell;
use measure::clock::{Contender, race};

/// Contenders by name. The first is ours.
pub type Entrants<'a> = Vec<(&'static str, Contender<'a>)>;

pub struct Table {
    rounds: u32,
    /// Measures; all, if there are none.
    only: Vec<String>,
}

fn line([group, measure, contender, figure, ratio]: [&str; 5]) {
    println!("{group:<8} {measure:<14} {contender:<24} {figure:>13} {ratio:>11}");
}

impl Table {
    /// `heading` says what the first column holds.
    pub fn new(heading: &str, rounds: u32, only: Vec<String>) -> Self {
        line([heading, "measure", "contender", "ns", "over first"]);
        Self { rounds, only }
    }

    pub fn wants(&self, measure: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|wanted| wanted == measure)
    }

    /// `others` have been timed elsewhere.
    pub fn add(&self, group: &str, measure: &str, entrants: Entrants, others: Vec<(String, f64)>) {
        if !self.wants(measure) {
            return;
        }
        let (names, mut contenders): (Vec<_>, Vec<_>) = entrants.into_iter().unzip();
        let figures = race(&mut contenders, self.rounds);
        let ours = figures[0];
        for (name, figure) in names.into_iter().map(String::from).zip(figures).chain(others) {
            line([group, measure, &name, &format!("{figure:.3}"), &cell(Some(figure / ours))]);
        }
    }
}
