//! Weighted choice in constant time, by Walker's alias method.

use std::collections::VecDeque;
use std::hint::select_unpredictable;

use crate::codegen::micro::{Int, LookupTable};
use crate::nodes::library::primitives::Divisor;

/// An alias table whose buffers are reused from one list of weights to the next.
#[derive(Default)]
pub(super) struct Columns {
    /// The weights, which `build` uses up.
    pub weights: Vec<f64>,
    /// A word below its column's threshold keeps that column's own index.
    thresholds: Vec<u64>,
    aliases: Vec<usize>,
    small: VecDeque<usize>,
    large: VecDeque<usize>,
}

/// The least word whose high half, as a share of `u32::MAX`, is not below `bias`. So a draw needs no float.
fn threshold(bias: f64) -> u64 {
    const SCALE: f64 = u32::MAX as f64;
    let mut high = ((bias * SCALE) as u64).saturating_sub(1);
    while (high as f64 / SCALE) < bias {
        high += 1;
    }
    high << 32
}

pub(super) fn is_weight(weight: f64) -> bool {
    weight >= 0.0 && weight.is_finite()
}

impl Columns {
    pub fn build(&mut self) -> Result<(), &'static str> {
        let Self { weights: shares, thresholds, aliases, small, large } = self;
        let sum: f64 = shares.iter().sum();
        if !shares.iter().all(|&weight| is_weight(weight)) {
            return Err("expected each weight to be finite and at least 0 (a value of weight 0 never comes)");
        }
        if sum == 0.0 || sum.is_infinite() {
            return Err("expected weights whose sum is finite and above 0");
        }
        let scale = shares.len() as f64 / sum;
        shares.iter_mut().for_each(|share| *share *= scale);
        thresholds.clear();
        thresholds.resize(shares.len(), 0);
        aliases.clear();
        aliases.extend(0..shares.len());
        small.clear();
        large.clear();
        for (index, &share) in shares.iter().enumerate() {
            if share < 1.0 { small.push_back(index) } else { large.push_back(index) }
        }
        while let (Some(short), Some(donor)) = (small.pop_front(), large.pop_front()) {
            (thresholds[short], aliases[short]) = (threshold(shares[short]), donor);
            shares[donor] -= 1.0 - shares[short];
            if shares[donor] < 1.0 { small.push_back(donor) } else { large.push_back(donor) }
        }
        Ok(())
    }

    /// The index that `hash` draws, once `build` has succeeded.
    pub fn draw(&self, hash: u64) -> usize {
        let column = (hash % self.aliases.len() as u64) as usize;
        select_unpredictable(hash < self.thresholds[column], column, self.aliases[column])
    }
}

/// An alias table that is fixed at build, with its labels written into its columns.
#[derive(Clone)]
pub(super) struct AliasTable {
    count: Divisor,
    thresholds: LookupTable<u64>,
    own: LookupTable<u64>,
    other: LookupTable<u64>,
    /// The first label, if each is one more than the last.
    counting_from: Option<u64>,
}

impl AliasTable {
    pub fn new(labelled_weights: impl IntoIterator<Item = (u64, f64)>) -> Result<Self, &'static str> {
        let (labels, weights): (Vec<_>, Vec<_>) = labelled_weights.into_iter().unzip();
        let count = Divisor::length_of(&labels).ok_or("expected at least one weight")?;
        let mut columns = Columns { weights, ..Columns::default() };
        columns.build()?;
        Ok(Self {
            count,
            thresholds: columns.thresholds.into(),
            other: columns.aliases.iter().map(|&index| labels[index]).collect(),
            counting_from: Some(labels[0])
                .filter(|_| labels.windows(2).all(|two| two[0].checked_add(1) == Some(two[1]))),
            own: labels.into(),
        })
    }

    #[inline]
    pub fn draw(&self, hash: u64) -> u64 {
        let column = self.count.index(hash);
        select_unpredictable(hash < self.thresholds[column], self.own[column], self.other[column])
    }

    pub fn draw_inline<'b>(&self, hash: Int<'b>) -> Int<'b> {
        let column = hash % self.count.get();
        let own = self.counting_from.map_or_else(|| self.own.at(column), |first| column + first);
        hash.lt(self.thresholds.at(column)).select(own, self.other.at(column))
    }
}
