//! `--rate`. Row `n` is due at `n / rate` seconds from the first, so a late row makes no later one late.

use std::time::{Duration, Instant};

/// So that a tiny rate still gives a time that there is.
const LONGEST_SLEEP: f64 = 3600.0;

pub struct Pace {
    rows_a_second: f64,
    start: Option<Instant>,
    written: u64,
}

impl Pace {
    pub fn new(rows_a_second: f64) -> Self {
        Self { rows_a_second, start: None, written: 0 }
    }

    /// How many rows are due so long after the first or, if none is, how long it is until one is.
    fn due(&self, elapsed: Duration) -> Result<u64, Duration> {
        let ahead = self.written as f64 / self.rows_a_second - elapsed.as_secs_f64();
        if ahead > 0.0 {
            return Err(Duration::from_secs_f64(ahead.min(LONGEST_SLEEP)));
        }
        Ok(((-ahead * self.rows_a_second) as u64).saturating_add(1))
    }

    /// Sleeps until some rows are due, and gives how many. They are computed afterwards, so their clocks are fresh.
    pub fn wait(&self) -> u64 {
        // The clock starts once the first row is out, since that row pays for compiling.
        let Some(start) = self.start else { return 1 };
        loop {
            match self.due(start.elapsed()) {
                Ok(rows) => return rows,
                Err(rest) => std::thread::sleep(rest),
            }
        }
    }

    pub fn count(&mut self, rows: u64) {
        self.written += rows;
        if self.written > 0 {
            self.start.get_or_insert_with(Instant::now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_due_by_the_first_and_not_by_the_last() {
        let (mut pace, at) = (Pace::new(4.0), Duration::from_millis);
        pace.count(1);
        assert_eq!([pace.due(at(125)), pace.due(at(250)), pace.due(at(1100))], [Err(at(125)), Ok(1), Ok(4)]);
        pace.count(4);
        assert_eq!(pace.due(at(1125)), Err(at(125)));
        pace.count(4_000_000);
        assert_eq!(pace.due(at(1_000_001_000)), Err(at(250)));
    }
}
