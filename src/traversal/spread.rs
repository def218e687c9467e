//! `interval_seq`: at each turn, the first of the items that are furthest behind their shares.
//!
//! An item's lag is a line in time, `ratio * turn / total - used`. A knock-out tournament finds the highest line, and
//! each match records the first turn at which its loser could catch up. So a turn replays only the matches that are due.

#[derive(Clone, Copy)]
struct Match {
    winner: usize,
    /// The first turn at which this match, or one below it, must be played again.
    due: u64,
}

struct Tournament<'a> {
    ratios: &'a [u64],
    used: Vec<u64>,
    total: u64,
    /// A heap: match `m` is between the winners of `2m` and `2m + 1`, and the items are its last row.
    matches: Vec<Match>,
}

impl Tournament<'_> {
    fn lag(&self, item: usize, turn: u64) -> f64 {
        self.ratios[item] as f64 * turn as f64 / self.total as f64 - self.used[item] as f64
    }

    /// The first later turn at which the exact lag of `loser` is no less than that of `winner`. Exact lags that differ
    /// do so by `1 / total`, far more than their floats are off; where they are equal, the floats decide.
    fn catches_up(&self, winner: usize, loser: usize, turn: u64) -> u64 {
        let difference = |counts: &[u64]| i128::from(counts[loser]) - i128::from(counts[winner]);
        let (gain, handicap) = (difference(self.ratios), difference(&self.used) * i128::from(self.total));
        match gain {
            1.. => u64::try_from(handicap / gain).unwrap_or(0).max(turn + 1),
            ..=-1 if gain * i128::from(turn) >= handicap => turn + 1,
            _ => u64::MAX,
        }
    }

    fn play(&mut self, place: usize, turn: u64) {
        if self.matches[place].due > turn {
            return;
        }
        self.play(2 * place, turn);
        self.play(2 * place + 1, turn);
        let (left, right) = (self.matches[2 * place], self.matches[2 * place + 1]);
        let (winner, loser) = match self.lag(right.winner, turn) > self.lag(left.winner, turn) {
            true => (right.winner, left.winner),
            false => (left.winner, right.winner),
        };
        self.matches[place] = Match { winner, due: self.catches_up(winner, loser, turn).min(left.due).min(right.due) };
    }
}

/// The item of each turn.
pub(super) fn spread_evenly(ratios: &[u64]) -> Vec<usize> {
    // Items that are never behind fill the last row up.
    let width = ratios.len().next_power_of_two();
    let total = ratios.iter().sum();
    let padded: Vec<_> = ratios.iter().copied().chain(std::iter::repeat(0)).take(width).collect();
    let mut matches = vec![Match { winner: 0, due: 0 }; width];
    matches.extend((0..width).map(|winner| Match { winner, due: u64::MAX }));
    let mut tournament = Tournament { ratios: &padded, used: vec![0; width], total, matches };
    let mut chosen = Vec::with_capacity(total as usize);
    for turn in 1..=total {
        tournament.play(1, turn);
        let winner = tournament.matches[1].winner;
        chosen.push(winner);
        tournament.used[winner] += 1;
        let mut place = (width + winner) / 2;
        while place > 0 {
            tournament.matches[place].due = 0;
            place /= 2;
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::numeric::mix;

    #[test]
    fn the_tournament_chooses_as_a_scan_of_every_item_does() {
        for seed in 0..300 {
            let most = [2, 7, 60][seed as usize % 3];
            let ratios: Vec<_> = (0..1 + seed % 19).map(|item| mix(seed * 100 + item) % most).collect();
            let (total, mut used) = (ratios.iter().sum::<u64>(), vec![0.0; ratios.len()]);
            let mut expected = Vec::new();
            for turn in 1..=total {
                let lag = |item: usize| ratios[item] as f64 * turn as f64 / total as f64 - used[item];
                let best = (1..ratios.len()).fold(0, |best, item| if lag(item) > lag(best) { item } else { best });
                used[best] += 1.0;
                expected.push(best);
            }
            assert_eq!(spread_evenly(&ratios), expected, "{ratios:?}");
        }
    }
}
