//! Walks a grid in the order of `diagonal`, `antidiagonal`, `shells` or `extrema`, visiting only what it gives.
//!
//! Each of these sorts tuples into levels, and takes a level's tuples in lex order. So a walk picks, axis by axis,
//! just the coordinates from which the level can still be reached.

use std::ops::ControlFlow;

use crate::syntax::comprehension::OrderKind;

/// Takes a tuple's position and its level, and says whether to go on.
pub(super) type Visitor<'a> = dyn FnMut(u64, u64) -> ControlFlow<()> + 'a;

/// `kind` must be geometric, and the product of `sizes` must fit a `u64`.
pub(super) fn walk(kind: OrderKind, sizes: &[u64], visitor: &mut Visitor) {
    if !sizes.contains(&0) {
        let _ = Walk { sizes, level: 0, visitor }.levels(kind);
    }
}

struct Walk<'a, 'b> {
    sizes: &'a [u64],
    level: u64,
    visitor: &'a mut Visitor<'b>,
}

/// The greatest sum of coordinates.
fn reach(sizes: &[u64]) -> u64 {
    sizes.iter().map(|size| size - 1).sum()
}

/// How many axes have coordinates that are neither first nor last.
fn interiors(sizes: &[u64]) -> u64 {
    sizes.iter().filter(|&&size| size > 2).count() as u64
}

/// Whether an axis has a coordinate at exactly this doubled distance from its centre.
fn touches(size: u64, radius: u64) -> bool {
    radius < size && (size - 1 - radius).is_multiple_of(2)
}

impl Walk<'_, '_> {
    fn levels(&mut self, kind: OrderKind) -> ControlFlow<()> {
        let last = match kind {
            OrderKind::Extrema => interiors(self.sizes),
            OrderKind::Shells => self.sizes.iter().max().map_or(0, |size| size - 1),
            _ => reach(self.sizes),
        };
        for level in 0..=last {
            self.level = level;
            match kind {
                OrderKind::Extrema => self.extrema(self.sizes, 0, level)?,
                OrderKind::Shells => self.shell(self.sizes, 0, last - level, false)?,
                OrderKind::Antidiagonal => self.diagonal(self.sizes, 0, last - level)?,
                _ => self.diagonal(self.sizes, 0, level)?,
            }
        }
        ControlFlow::Continue(())
    }

    /// The tuples whose remaining coordinates add up to `sum`.
    fn diagonal(&mut self, sizes: &[u64], position: u64, sum: u64) -> ControlFlow<()> {
        let Some((&size, later)) = sizes.split_first() else { return (self.visitor)(position, self.level) };
        (sum.saturating_sub(reach(later))..=sum.min(size - 1))
            .try_for_each(|coordinate| self.diagonal(later, position * size + coordinate, sum - coordinate))
    }

    /// The tuples with `interior` more coordinates that are neither first nor last.
    fn extrema(&mut self, sizes: &[u64], position: u64, interior: u64) -> ControlFlow<()> {
        let Some((&size, later)) = sizes.split_first() else { return (self.visitor)(position, self.level) };
        let (first, may_be_end) = (position * size, interior <= interiors(later));
        if may_be_end {
            self.extrema(later, first, interior)?;
        }
        if interior > 0 {
            (1..size - 1).try_for_each(|coordinate| self.extrema(later, first + coordinate, interior - 1))?;
        }
        if may_be_end && size > 1 {
            self.extrema(later, first + size - 1, interior)?;
        }
        ControlFlow::Continue(())
    }

    /// The tuples that lie within `radius` of the centre on every axis, and at it on one.
    fn shell(&mut self, sizes: &[u64], position: u64, radius: u64, touched: bool) -> ControlFlow<()> {
        let Some((&size, later)) = sizes.split_first() else { return (self.visitor)(position, self.level) };
        let low = (size - 1).saturating_sub(radius).div_ceil(2);
        let high = size - 1 - low;
        let mut descend = |coordinate| {
            let touched = touched || touches(size, radius) && (coordinate == low || coordinate == high);
            self.shell(later, position * size + coordinate, radius, touched)
        };
        if touched || later.iter().any(|&size| touches(size, radius)) {
            (low..=high).try_for_each(descend)
        } else if touches(size, radius) {
            descend(low)?;
            if high > low { descend(high) } else { ControlFlow::Continue(()) }
        } else {
            ControlFlow::Continue(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn walks_equal_a_stable_sort_of_the_whole_grid() {
        for code in 0..6u64.pow(3) {
            let sizes = [code % 6, code / 6 % 6, code / 36];
            for kind in [OrderKind::Diagonal, OrderKind::Antidiagonal, OrderKind::Shells, OrderKind::Extrema] {
                let mut sorted: Vec<u64> = (0..sizes.iter().product()).collect();
                sorted.sort_by_key(|position| {
                    let coordinates =
                        [position / (sizes[1] * sizes[2]), position / sizes[2] % sizes[1], position % sizes[2]];
                    let axes = coordinates.into_iter().zip(sizes).map(|(c, size)| (c as i64, size as i64 - 1));
                    match kind {
                        OrderKind::Diagonal => axes.map(|(c, _)| c).sum(),
                        OrderKind::Antidiagonal => axes.map(|(c, _)| -c).sum(),
                        OrderKind::Shells => axes.map(|(c, last)| -(2 * c - last).abs()).min().unwrap(),
                        _ => axes.filter(|&(c, last)| c != 0 && c != last).count() as i64,
                    }
                });
                let mut walked = Vec::new();
                walk(kind, &sizes, &mut |position, _| {
                    walked.push(position);
                    ControlFlow::Continue(())
                });
                assert_eq!(walked, sorted, "{kind:?} of {sizes:?}");
            }
        }
    }
}
