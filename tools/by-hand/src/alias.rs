//! A weighted choice by the alias method, with no branch and no float in a draw.

use std::collections::VecDeque;
use std::hint::select_unpredictable;

use crate::arithmetic::remainder;

pub struct Alias<const N: usize> {
    /// A draw keeps its slot if its high half is below this.
    limits: [u64; N],
    others: [u64; N],
}

impl<const N: usize> Alias<N> {
    pub fn new(weights: [f64; N]) -> Self {
        let scale = N as f64 / weights.iter().sum::<f64>();
        let mut shares = weights.map(|weight| weight * scale);
        let mut table = Self { limits: [limit(1.0); N], others: std::array::from_fn(|slot| slot as u64) };
        let (mut small, mut large): (VecDeque<_>, VecDeque<_>) = (0..N).partition(|&slot| shares[slot] < 1.0);
        while let (Some(slot), Some(other)) = (small.pop_front(), large.pop_front()) {
            table.limits[slot] = limit(shares[slot]);
            table.others[slot] = other as u64;
            shares[other] -= 1.0 - shares[slot];
            if shares[other] < 1.0 { small.push_back(other) } else { large.push_back(other) }
        }
        table
    }

    /// `SLOTS` is `N`. In lanes, a few selects cost less than two gathers.
    #[inline(always)]
    pub fn draw<const LANES: bool, const SLOTS: u64>(&self, hash: u64) -> u64 {
        const { assert!(SLOTS == N as u64) };
        let slot = remainder::<LANES, SLOTS>(hash);
        if !LANES {
            return select_unpredictable(hash >> 32 < self.limits[slot as usize], slot, self.others[slot as usize]);
        }
        let mut drawn = slot;
        for each in 0..N {
            let is_passed_on = (slot == each as u64) & (hash >> 32 >= self.limits[each]);
            drawn = select_unpredictable(is_passed_on, self.others[each], drawn);
        }
        drawn
    }
}

/// The least high half whose fraction is not below `share`.
fn limit(share: f64) -> u64 {
    const MOST: f64 = u32::MAX as f64;
    let mut half = ((share * MOST) as u64).saturating_sub(2);
    while half as f64 / MOST < share {
        half += 1;
    }
    half
}
