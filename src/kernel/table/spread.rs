//! From how many children each of some parents has, to the children's rows.

/// Most families are this small, and are then written with no branch on their size.
const GROUP: usize = 8;

/// A place among the children of a list of parents, and the children that were last taken.
#[derive(Default)]
pub(super) struct Spread {
    parent: usize,
    /// The next child of that parent.
    child: u64,
    /// Each child's parent, as a place in the list; and its row in that parent. Both have room past `taken`.
    parents: Vec<u32>,
    rows: Vec<u64>,
    taken: usize,
}

impl Spread {
    pub fn restart(&mut self) {
        (self.parent, self.child) = (0, 0);
    }

    pub fn is_past(&self, counts: &[u64]) -> bool {
        self.parent >= counts.len()
    }

    /// Takes up to `most` children, and gives how many.
    pub fn take(&mut self, counts: &[u64], most: usize) -> usize {
        if self.rows.len() < most + GROUP {
            self.parents.resize(most + GROUP, 0);
            self.rows.resize(most + GROUP, 0);
        }
        let (mut taken, mut parent, mut child) = (0, self.parent, self.child);
        while let Some(&count) = counts.get(parent) {
            let family = (count - child).min((most - taken) as u64) as usize;
            let mut written = 0;
            loop {
                let group = taken + written..taken + written + GROUP;
                self.parents[group.clone()].fill(parent as u32);
                for (row, next) in self.rows[group].iter_mut().zip(0..) {
                    *row = child.wrapping_add(written as u64 + next);
                }
                written += GROUP;
                if written >= family {
                    break;
                }
            }
            taken += family;
            child += family as u64;
            if child < count {
                break;
            }
            (parent, child) = (parent + 1, 0);
        }
        (self.parent, self.child, self.taken) = (parent, child, taken);
        taken
    }

    /// Passes over up to `most` children, and gives how many.
    pub fn skip(&mut self, counts: &[u64], most: u64) -> u64 {
        let mut left = most;
        while let Some(&count) = counts.get(self.parent) {
            if count - self.child > left {
                self.child += left;
                return most;
            }
            left -= count - self.child;
            (self.parent, self.child) = (self.parent + 1, 0);
        }
        most - left
    }

    /// Of each child that was taken.
    pub fn parents(&self) -> &[u32] {
        &self.parents[..self.taken]
    }

    /// Appends the coordinates of the children that were taken, given those of the list of parents.
    pub fn append_to(&self, parents: &[impl AsRef<[u64]>], coordinates: &mut [Vec<u64>]) {
        for (column, of_parents) in coordinates.iter_mut().zip(parents) {
            let of_parents = of_parents.as_ref();
            column.extend(self.parents().iter().map(|&parent| of_parents[parent as usize]));
        }
        coordinates[parents.len()].extend_from_slice(&self.rows[..self.taken]);
    }
}
