//! Which segments of one kernel are current, and the visit that runs the others.
//!
//! A segment is current while its stamp equals the epoch of its life, so a new epoch makes a whole life stale at once.
//! Whatever has needed a stale segment is stale too, which lets both walks stop early.

use super::graph::Life;
use super::grouping::Late;
use super::schedule::{NO_STEPS, Schedule, Segment};
use crate::runtime::{Dialogue, Header, InputId, Per, SegmentId, Slot, Status};

/// The walks keep their stacks in these, so neither allocates or recurses.
#[derive(Clone, Copy, Default)]
struct Link {
    segment: SegmentId,
    next_need: u32,
}

#[derive(Clone)]
pub(crate) struct Currency {
    epochs: [u64; 4],
    stamps: Per<SegmentId, u64>,
    links: Per<SegmentId, Link>,
    /// The stamp of what the last write made stale. It counts down from where no epoch will ever be.
    expired: u64,
}

/// No epoch but that of constants is 0.
const STALE: u64 = 0;

impl Currency {
    pub fn new(schedule: &Schedule) -> Self {
        let (stamps, links) = (Per::like(schedule.segments(), STALE), Per::like(schedule.segments(), Link::default()));
        Self { epochs: [0, 1, 1, 1], stamps, links, expired: u64::MAX }
    }

    /// `life` is the segment's.
    #[inline(always)]
    pub fn is_current(&self, segment: SegmentId, life: Life) -> bool {
        self.stamps[segment] == self.epochs[life as usize]
    }

    /// # Safety
    /// The segment is of the schedule that this was made for.
    #[inline(always)]
    pub unsafe fn is_current_unchecked(&self, segment: SegmentId, life: Life) -> bool {
        // SAFETY: there is a stamp for each of that schedule's segments.
        unsafe { *self.stamps.get_unchecked(segment.index()) == self.epochs[life as usize] }
    }

    /// Records that a segment has run, and hands its status on.
    ///
    /// # Safety
    /// As for `is_current_unchecked`.
    #[inline(always)]
    pub unsafe fn record(&mut self, segment: SegmentId, life: Life, status: Status) -> Status {
        if status == Status::OK {
            // SAFETY: there is a stamp for each of that schedule's segments.
            unsafe { *self.stamps.get_unchecked_mut(segment.index()) = self.epochs[life as usize] };
        }
        status
    }

    /// Makes every segment of one life stale. The later lives must be stale before the next visit.
    #[inline(always)]
    pub fn expire(&mut self, life: Life) {
        self.epochs[life as usize] += 1;
    }

    pub fn expire_all(&mut self) {
        for life in [Life::Extern, Life::Row, Life::Volatile] {
            self.expire(life);
        }
    }

    /// Makes stale what is downstream of an input.
    pub fn expire_readers(&mut self, schedule: &Schedule, input: InputId) {
        let (mut pending, mut readers) = (NO_STEPS, schedule.readers_of_input(input));
        self.expired -= 1;
        loop {
            for &reader in readers {
                let is_new = match schedule.expires_past_stale {
                    true => self.stamps[reader] != self.expired,
                    false => self.is_current(reader, schedule.segments()[reader].life),
                };
                if is_new {
                    (self.stamps[reader], self.links[reader].segment) = (self.expired, pending);
                    pending = reader;
                }
            }
            if pending == NO_STEPS {
                return;
            }
            readers = schedule.readers_of_segment(pending);
            pending = self.links[pending].segment;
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
        target: SegmentId,
        frame: *mut Header,
        mut run: impl FnMut(SegmentId, &Segment) -> Status,
    ) -> Status {
        let (segments, needs) = (&**schedule.segments(), &*schedule.needs);
        // SAFETY: a schedule's ranges, and the late needs after each, lie within its needs. Those and the links are
        // its segments, and a condition is a slot of the frame.
        unsafe {
            let (mut at, mut segment) = (target, segments.get_unchecked(target.index()));
            // A place among the needs. Once a segment has turned to its late ones, it is past their end.
            let mut next = segment.needs.start;
            loop {
                let end = segment.needs.end;
                let place = if next < end {
                    next += 1;
                    next - 1
                } else if let (Late::Chosen { condition }, true) = (segment.late, next == end) {
                    next += 1;
                    let condition = &*frame.byte_add(condition as usize).cast::<Slot>();
                    if condition.none {
                        continue;
                    }
                    end + u32::from(condition.word() == 0)
                } else {
                    if segment.late == Late::Asked {
                        (*frame).dialogue = if next == end { Dialogue::Start } else { Dialogue::Resume };
                        next = end + 1;
                    }
                    let status = self.record(at, segment.life, run(at, segment));
                    if status == Status::OK && at != target {
                        Link { segment: at, next_need: next } = *self.links.get_unchecked(at.index());
                        segment = segments.get_unchecked(at.index());
                        continue;
                    }
                    let Some(later) = status.asked() else { return status };
                    end + later
                };
                let need = *needs.get_unchecked(place as usize);
                let needed = segments.get_unchecked(need.index());
                if !self.is_current_unchecked(need, needed.life) {
                    *self.links.get_unchecked_mut(need.index()) = Link { segment: at, next_need: next };
                    (at, segment, next) = (need, needed, needed.needs.start);
                }
            }
        }
    }
}
