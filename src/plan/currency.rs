//! Which segments of one kernel are current, and the visit that runs the others.
//!
//! A segment is current while its stamp equals the epoch of its life, so a new epoch makes a whole life stale at once.
//! Whatever needs a stale segment is stale too, which lets both walks stop early.

use super::{Life, Schedule};
use crate::nodes::Status;

#[derive(Clone, Copy)]
struct Mark {
    stamp: u64,
    /// The walks keep their stacks here, so neither allocates or recurses.
    link: u32,
    next_need: u32,
}

#[derive(Clone)]
pub(crate) struct Currency {
    epochs: [u64; 4],
    marks: Box<[Mark]>,
}

/// No epoch but that of constants is 0.
const STALE: u64 = 0;

impl Currency {
    pub fn new(schedule: &Schedule) -> Self {
        let marks = vec![Mark { stamp: STALE, link: 0, next_need: 0 }; schedule.segments.len()].into();
        Self { epochs: [0, 1, 1, 1], marks }
    }

    /// `life` is the segment's.
    #[inline(always)]
    pub fn is_current(&self, segment: u32, life: Life) -> bool {
        self.marks[segment as usize].stamp == self.epochs[life as usize]
    }

    /// Makes every segment of one life stale. The later lives must be stale before the next visit.
    #[inline(always)]
    pub fn expire(&mut self, life: Life) {
        self.epochs[life as usize] += 1;
    }

    pub fn expire_all(&mut self) {
        [Life::Extern, Life::Row, Life::Volatile].into_iter().for_each(|life| self.expire(life));
    }

    /// Makes stale what is downstream of an input.
    pub fn expire_readers(&mut self, schedule: &Schedule, input: u32) {
        let (mut pending, mut readers) = (0, schedule.readers_of_input(input));
        loop {
            for &reader in readers {
                if self.is_current(reader, schedule.segments[reader as usize].life) {
                    self.marks[reader as usize] = Mark { stamp: STALE, link: pending, next_need: 0 };
                    pending = reader;
                }
            }
            if pending == 0 {
                return;
            }
            readers = schedule.readers_of_segment(pending);
            pending = self.marks[pending as usize].link;
        }
    }

    /// Makes the stale segment `target` current: first what it needs, left to right, and then itself. Stops at the
    /// first failure, which leaves that segment and those waiting on it stale.
    #[inline(always)]
    pub fn visit(&mut self, schedule: &Schedule, target: u32, mut run: impl FnMut(u32) -> Status) -> Status {
        let (mut at, mut next) = (target, schedule.segments[target as usize].needs.start);
        loop {
            let segment = &schedule.segments[at as usize];
            if next < segment.needs.end {
                let need = schedule.needs[next as usize];
                let needed = &schedule.segments[need as usize];
                next += 1;
                if !self.is_current(need, needed.life) {
                    self.marks[need as usize] = Mark { stamp: STALE, link: at, next_need: next };
                    (at, next) = (need, needed.needs.start);
                }
                continue;
            }
            let status = run(at);
            if status != Status::OK {
                return status;
            }
            let mark = &mut self.marks[at as usize];
            mark.stamp = self.epochs[segment.life as usize];
            if at == target {
                return Status::OK;
            }
            (at, next) = (mark.link, mark.next_need);
        }
    }
}
