//! Turns a spec and an extent into partitions.

use super::error::{PartitionError, TOO_MANY};
use super::interval::{Partition, even_split, rounded};
use super::spec::{Chunking, Entry, Size, Spec, Visiting};
use crate::sorting;
use crate::value::numeric::{GOLDEN_GAMMA, mix};

/// The ordinals `low..high` that a chunking divides.
#[derive(Clone, Copy)]
struct Domain {
    low: u64,
    high: u64,
}

impl Domain {
    fn span(self) -> f64 {
        (self.high - self.low) as f64
    }

    fn length(self, size: Size) -> f64 {
        match size {
            Size::Pct(percentage) => percentage / 100.0 * self.span(),
            Size::Frac(fraction) => fraction * self.span(),
            Size::Ord(count) => count as f64,
        }
    }

    fn at(self, offset: u64) -> u64 {
        self.low.saturating_add(offset).min(self.high)
    }

    fn point(self, size: Size) -> u64 {
        self.at(if let Size::Ord(count) = size { count } else { rounded(self.length(size)) })
    }

    /// The ends of a range, unless one is a count that reaches past the domain.
    fn ends(self, start: Size, end: Size) -> Result<(u64, u64), PartitionError> {
        match [start, end].iter().any(|size| matches!(*size, Size::Ord(count) if count > self.high - self.low)) {
            true => Err(PartitionError("the range ends past the extent")),
            false => Ok((self.point(start), self.point(end))),
        }
    }
}

pub(super) fn resolve(spec: &Spec, extent: u64, limit: usize) -> Result<Vec<Partition>, PartitionError> {
    let mut domain = Domain { low: 0, high: extent };
    if let Some((start, end)) = spec.window {
        (domain.low, domain.high) = domain.ends(start, end)?;
        if domain.low > domain.high {
            return Err(PartitionError("the window ends before it starts"));
        }
    }
    let intervals = match &spec.chunking {
        &Chunking::Range(start, end) => match domain.ends(start, end)? {
            (start, end) if start < end => vec![(start, end)],
            _ => return Err(PartitionError("the range is empty or reversed")),
        },
        Chunking::List(entries) => Walk::through(entries, domain, limit)?,
    };
    let count = intervals.len() as u64;
    let percentage = |ordinal: u64| if extent == 0 { 0.0 } else { ordinal as f64 * 100.0 / extent as f64 };
    let label = |((start, end), idx)| Partition {
        idx,
        count,
        start,
        end,
        base: extent,
        start_pct: percentage(start),
        end_pct: percentage(end),
    };
    let mut partitions: Vec<_> = intervals.into_iter().zip(0..).map(label).collect();
    rearrange(&mut partitions, spec);
    Ok(partitions)
}

fn rearrange(partitions: &mut [Partition], spec: &Spec) {
    match (spec.order, &spec.chunking) {
        (Visiting::Unchanged, _) | (_, Chunking::Range(..)) => {}
        (Visiting::SmallestFirst, _) => sorting::sort_by_key(partitions, Partition::size),
        (Visiting::LargestFirst, _) => {
            sorting::sort_by_key(partitions, |partition| std::cmp::Reverse(partition.size()))
        }
        (Visiting::Random, Chunking::List(entries)) => {
            let window = spec.window;
            let key = format!(
                "PartitionSpec {{ chunking: DeltaList {{ deltas: {entries:?} }}, window: {window:?}, order: Random }}"
            );
            let mut state = xxhash_rust::xxh3::xxh3_64(key.as_bytes());
            for last in (1..partitions.len()).rev() {
                partitions.swap(last, (mix(state) % (last as u64 + 1)) as usize);
                state = state.wrapping_add(GOLDEN_GAMMA);
            }
        }
    }
}

/// Moves through a domain. The running sum is rounded, and not each length, so that errors do not add up.
struct Walk {
    domain: Domain,
    travelled: f64,
    boundary: u64,
    intervals: Vec<(u64, u64)>,
    limit: usize,
}

impl Walk {
    fn through(entries: &[Entry], domain: Domain, limit: usize) -> Result<Vec<(u64, u64)>, PartitionError> {
        let length = |entry: &Entry| match *entry {
            Entry::Size(size) | Entry::Gap(size) => domain.length(size),
            _ => 0.0,
        };
        let total: f64 = entries.iter().map(length).sum();
        if total > domain.span() + 1e-6 * domain.span().max(1.0) {
            return Err(PartitionError("the sizes add up to more than the extent"));
        }
        let mut walk = Walk { domain, travelled: 0.0, boundary: domain.low, intervals: Vec::new(), limit };
        let mut previous = 0.0;
        for entry in entries {
            match entry {
                Entry::Size(_) => walk.emit(length(entry))?,
                Entry::Gap(_) => walk.advance(length(entry)),
                Entry::Star => walk.emit(domain.span() - total)?,
                Entry::Fill => walk.fill(previous)?,
                Entry::StarSplit(parts) => walk.split(*parts)?,
                Entry::StarShaped(percentages) => walk.shape(percentages)?,
            }
            previous = length(entry);
        }
        Ok(walk.intervals)
    }

    fn rest(&self) -> Domain {
        Domain { low: self.boundary, high: self.domain.high }
    }

    fn make_room(&self, more: u64) -> Result<(), PartitionError> {
        if more > (self.limit - self.intervals.len()) as u64 { Err(TOO_MANY) } else { Ok(()) }
    }

    fn advance(&mut self, length: f64) {
        self.travelled += length;
        self.boundary = self.boundary.max(self.domain.at(rounded(self.travelled)));
    }

    fn emit(&mut self, length: f64) -> Result<(), PartitionError> {
        self.make_room(1)?;
        let start = self.boundary;
        self.advance(length);
        self.intervals.push((start, self.boundary));
        Ok(())
    }

    fn fill(&mut self, length: f64) -> Result<(), PartitionError> {
        if length < 1.0 {
            return Err(PartitionError("`...` repeats a size of less than one ordinal"));
        }
        self.make_room((self.rest().span() / length - 2.0) as u64)?;
        while self.boundary < self.domain.high {
            self.emit(length)?;
        }
        Ok(())
    }

    fn split(&mut self, parts: u64) -> Result<(), PartitionError> {
        let Domain { low, high } = self.rest();
        if parts > high - low {
            return Err(PartitionError("`*/N` asks for more partitions than there are ordinals left"));
        }
        self.make_room(parts)?;
        self.intervals.extend(even_split(low, high, parts));
        Ok(())
    }

    fn shape(&mut self, percentages: &[f64]) -> Result<(), PartitionError> {
        self.make_room(percentages.len() as u64)?;
        let rest = self.rest();
        let mut sum = 0.0;
        for percentage in percentages {
            sum += percentage;
            let end = rest.point(Size::Pct(sum));
            if end <= self.boundary {
                return Err(PartitionError("the recipe after `*/` leaves a partition empty"));
            }
            self.intervals.push((std::mem::replace(&mut self.boundary, end), end));
        }
        Ok(())
    }
}
