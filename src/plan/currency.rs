//! Which segments of one kernel are current, and the visit that runs the others.
//!
//! A segment is current while its stamp equals the epoch of its life, so a new epoch makes a whole life stale at once.
//! Whatever has needed a stale segment is stale too, which lets both walks stop early.

use super::{Late, Life, Schedule, Segment};
use crate::runtime::{Dialogue, Header, Slot, Status};

/// The walks keep their stacks in these, so neither allocates or recurses.
#[derive(Clone, Copy, Default)]
struct Link {
    segment: u32,
    next_need: u32,
}

#[derive(Clone)]
pub(crate) struct Currency {
    epochs: [u64; 4],
    stamps: Box<[u64]>,
    links: Box<[Link]>,
    /// The stamp of what the last write made stale. It counts down from where no epoch will ever be.
    expired: u64,
}

/// No epoch but that of constants is 0.
const STALE: u64 = 0;

impl Currency {
    pub fn new(schedule: &Schedule) -> Self {
        let count = schedule.segments.len();
        Self {
            epochs: [0, 1, 1, 1],
            stamps: vec![STALE; count].into(),
            links: vec![Link::default(); count].into(),
            expired: u64::MAX,
        }
    }

    /// `life` is the segment's.
    #[inline(always)]
    pub fn is_current(&self, segment: u32, life: Life) -> bool {
        self.stamps[segment as usize] == self.epochs[life as usize]
    }

    /// # Safety
    /// The segment is of the schedule that this was made for.
    #[inline(always)]
    pub unsafe fn is_current_unchecked(&self, segment: u32, life: Life) -> bool {
        // SAFETY: there is a stamp for each of that schedule's segments.
        unsafe { *self.stamps.get_unchecked(segment as usize) == self.epochs[life as usize] }
    }

    /// Records that a segment has run, and hands its status on.
    ///
    /// # Safety
    /// As for `is_current_unchecked`.
    #[inline(always)]
    pub unsafe fn record(&mut self, segment: u32, life: Life, status: Status) -> Status {
        if status == Status::OK {
            // SAFETY: there is a stamp for each of that schedule's segments.
            unsafe { *self.stamps.get_unchecked_mut(segment as usize) = self.epochs[life as usize] };
        }
        status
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
        self.expired -= 1;
        loop {
            for &reader in readers {
                let is_new = match schedule.expires_past_stale {
                    true => self.stamps[reader as usize] != self.expired,
                    false => self.is_current(reader, schedule.segments[reader as usize].life),
                };
                if is_new {
                    (self.stamps[reader as usize], self.links[reader as usize].segment) = (self.expired, pending);
                    pending = reader;
                }
            }
            if pending == 0 {
                return;
            }
            readers = schedule.readers_of_segment(pending);
            pending = self.links[pending as usize].segment;
        }
    }

    /// Makes the stale segment `target` current: first what it needs, left to right, and then itself. Stops at the
    /// first failure, which leaves that segment and those waiting on it stale.
    ///
    /// # Safety
    /// This was made for `schedule`, `target` is one of its segments, and `frame` is the one that `run` runs them on.
    #[inline(always)]
    pub unsafe fn visit(
        &mut self,
        schedule: &Schedule,
        target: u32,
        frame: *mut Header,
        mut run: impl FnMut(u32, &Segment) -> Status,
    ) -> Status {
        let (segments, needs) = (&*schedule.segments, &*schedule.needs);
        // SAFETY: a schedule's ranges, and the late needs after each, lie within its needs. Those and the links are
        // indices of its segments, and a condition is a slot of the frame.
        unsafe {
            let (mut at, mut segment) = (target, segments.get_unchecked(target as usize));
            // A place among the needs. Once a segment has turned to its late ones, it is past the end.
            let mut next = segment.needs.start;
            loop {
                let end = segment.needs.end;
                let place = match segment.late {
                    _ if next < end => {
                        next += 1;
                        next - 1
                    }
                    Late::Chosen { condition } if next == end => {
                        next += 1;
                        let condition = &*frame.byte_add(condition as usize).cast::<Slot>();
                        if condition.none {
                            continue;
                        }
                        end + u32::from(condition.word() == 0)
                    }
                    late => {
                        if late == Late::Asked {
                            (*frame).dialogue = if next == end { Dialogue::Start } else { Dialogue::Resume };
                            next = end + 1;
                        }
                        match self.record(at, segment.life, run(at, segment)) {
                            Status::OK if at != target => {
                                Link { segment: at, next_need: next } = *self.links.get_unchecked(at as usize);
                                segment = segments.get_unchecked(at as usize);
                                continue;
                            }
                            status => match status.asked() {
                                Some(later) => end + later,
                                None => return status,
                            },
                        }
                    }
                };
                let need = *needs.get_unchecked(place as usize);
                let needed = segments.get_unchecked(need as usize);
                if !self.is_current_unchecked(need, needed.life) {
                    *self.links.get_unchecked_mut(need as usize) = Link { segment: at, next_need: next };
                    (at, segment, next) = (need, needed, needed.needs.start);
                }
            }
        }
    }
}
