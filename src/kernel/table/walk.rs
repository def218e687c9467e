//! Goes through the rows that descend from a range of a top table's. It holds one batch of parents for each generation, so
//! its memory does not depend on any count.

use std::ops::Range;

use super::rows::{ROWS_A_BATCH, RowBatcher};
use super::spread::Spread;
use crate::engine::GatheredColumn;
use crate::kernel::program::Part;
use crate::plan::EvalError;

/// The first batch of parents is this small, so that a first row comes soon, and each is then twice the last.
const FIRST_PARENTS: usize = 64;

pub(super) struct Walk {
    pub top: Range<u64>,
    /// For each generation but the last, from the top.
    ancestors: Vec<Ancestors>,
}

/// A batch of one generation's rows, and a place among their children.
struct Ancestors {
    counter: RowBatcher,
    coordinates: Vec<Vec<u64>>,
    /// One column.
    counts: Vec<GatheredColumn>,
    spread: Spread,
    wanted: usize,
    /// Why there is no row after these.
    failure: Option<EvalError>,
}

impl Walk {
    pub fn new(part: &Part) -> Self {
        let ancestors = |generation| {
            let (counter, (spread, failure)) =
                (RowBatcher::new(part, vec![generation], generation), Default::default());
            let (coordinates, counts) = (vec![Vec::new(); generation], counter.new_results());
            Ancestors { counter, coordinates, counts, spread, wanted: FIRST_PARENTS, failure }
        };
        Self { top: 0..0, ancestors: (1..part.generations()).map(ancestors).collect() }
    }

    pub fn start(&mut self, top: Range<u64>) {
        self.top = top;
        for ancestors in &mut self.ancestors {
            ancestors.counts[0].truncate(0);
            (ancestors.wanted, ancestors.failure) = (FIRST_PARENTS, None);
        }
    }

    /// Makes `coordinates` those of the next rows, up to `most`. After an error it has the rows before that.
    pub fn take(&mut self, most: usize, coordinates: &mut [Vec<u64>]) -> Result<(), EvalError> {
        take(&mut self.top, &mut self.ancestors, most, coordinates)
    }

    pub fn is_at_end(&mut self) -> Result<bool, EvalError> {
        let Some((parents, above)) = self.ancestors.split_last_mut() else { return Ok(self.top.is_empty()) };
        while parents.provide(&mut self.top, above)? {
            // This passes over the parents that have no child left.
            parents.spread.skip(parents.counts[0].words(), 0);
            if !parents.spread.is_past(parents.counts[0].words()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Passes over rows until `left` is 0, or there are no more.
    pub fn skip(&mut self, left: &mut u64) -> Result<(), EvalError> {
        let Some((parents, above)) = self.ancestors.split_last_mut() else {
            let skipped = (*left).min(self.top.end - self.top.start);
            self.top.start += skipped;
            *left -= skipped;
            return Ok(());
        };
        while *left > 0 && parents.provide(&mut self.top, above)? {
            *left -= parents.spread.skip(parents.counts[0].words(), *left);
        }
        Ok(())
    }
}

fn take(
    top: &mut Range<u64>,
    ancestors: &mut [Ancestors],
    most: usize,
    coordinates: &mut [Vec<u64>],
) -> Result<(), EvalError> {
    for column in coordinates.iter_mut() {
        column.clear();
    }
    let Some((parents, above)) = ancestors.split_last_mut() else {
        coordinates[0].extend(top.by_ref().take(most));
        return Ok(());
    };
    while coordinates[0].len() < most && parents.provide(top, above)? {
        parents.spread.take(parents.counts[0].words(), (most - coordinates[0].len()).min(ROWS_A_BATCH));
        parents.spread.append_to(&parents.coordinates, coordinates);
    }
    Ok(())
}

impl Ancestors {
    /// Takes the next batch if this one is used up. Gives whether there is any.
    fn provide(&mut self, top: &mut Range<u64>, above: &mut [Self]) -> Result<bool, EvalError> {
        if !self.spread.is_past(self.counts[0].words()) {
            return Ok(true);
        }
        if self.failure.is_none() {
            self.failure = take(top, above, self.wanted, &mut self.coordinates).err();
            self.wanted = (2 * self.wanted).min(ROWS_A_BATCH);
            if let Err(error) = self.counter.compute(&self.coordinates, &mut self.counts, &mut Vec::new()) {
                self.failure = Some(self.counter.blame(error, &self.coordinates));
            }
            self.spread.restart();
        }
        match &self.failure {
            _ if !self.spread.is_past(self.counts[0].words()) => Ok(true),
            Some(failure) => Err(failure.clone()),
            None => Ok(false),
        }
    }
}
