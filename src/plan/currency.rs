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
    /// Whether no segment has been visited yet. A kernel that only runs emitted rows stays so.
    is_blank: bool,
}

/// No epoch but that of constants is 0.
const STALE: u64 = 0;

impl Currency {
    pub fn new(schedule: &Schedule) -> Self {
        let (stamps, links) = (Per::like(schedule.segments(), STALE), Per::like(schedule.segments(), Link::default()));
        Self { epochs: [0, 1, 1, 1], stamps, links, expired: u64::MAX, is_blank: true }
    }

    /// Whether it is known that nothing is current, so that a write has nothing to make stale.
    #[inline(always)]
    pub fn is_blank(&self) -> bool {
        self.is_blank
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
        self.is_blank = false;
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
        self.expired -= 1;
        self.expire_downstream(schedule, input, schedule.expires_past_stale);
    }

    /// The same for several inputs in one walk, even where a choice has not needed them.
    pub fn expire_all_readers(&mut self, schedule: &Schedule, inputs: &[InputId]) {
        self.expired -= 1;
        for &input in if self.is_blank { &[] } else { inputs } {
            self.expire_downstream(schedule, input, true);
        }
    }

    #[inline(always)]
    fn expire_downstream(&mut self, schedule: &Schedule, input: InputId, passes_stale: bool) {
        let (mut pending, mut readers) = (NO_STEPS, schedule.readers_of_input(input));
        loop {
            for &reader in readers {
                let is_new = match passes_stale {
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
        run: impl FnMut(SegmentId, &Segment) -> Status,
    ) -> Status {
        // SAFETY: the caller's promise.
        unsafe {
            match schedule.has_late_needs {
                true => self.visit_in::<true>(schedule, target, frame, run),
                false => self.visit_in::<false>(schedule, target, frame, run),
            }
        }
    }

    /// Most schedules have no late need, and their visits leave out the tests for one.
    ///
    /// # Safety
    /// As for `visit`.
    #[inline(always)]
    unsafe fn visit_in<const HAS_LATE_NEEDS: bool>(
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
            let mut at = Visited::start(segments, target);
            loop {
                while at.next < at.segment.needs.end {
                    let need = *needs.get_unchecked(at.next as usize);
                    at.next += 1;
                    self.descend(segments, &mut at, need);
                }
                if HAS_LATE_NEEDS
                    && at.segment.late != Late::Nothing
                    && let Some(place) = at.turn_to_late_needs(frame)
                {
                    self.descend(segments, &mut at, *needs.get_unchecked(place as usize));
                    continue;
                }
                let status = self.record(at.id, at.segment.life, run(at.id, at.segment));
                if status != Status::OK {
                    let Some(later) = status.asked().filter(|_| HAS_LATE_NEEDS) else { return status };
                    let need = *needs.get_unchecked((at.segment.needs.end + later) as usize);
                    self.descend(segments, &mut at, need);
                    continue;
                }
                if at.id == target {
                    return status;
                }
                let Link { segment: id, next_need: next } = *self.links.get_unchecked(at.id.index());
                at = Visited { id, segment: segments.get_unchecked(id.index()), next };
            }
        }
    }

    /// Moves a visit to `need` if that is stale, and notes the way back.
    ///
    /// # Safety
    /// This was made for `segments`, and `need` is one of them.
    #[inline(always)]
    unsafe fn descend<'a>(&mut self, segments: &'a [Segment], at: &mut Visited<'a>, need: SegmentId) {
        // SAFETY: the caller's promise.
        unsafe {
            if !self.is_current_unchecked(need, segments.get_unchecked(need.index()).life) {
                *self.links.get_unchecked_mut(need.index()) = Link { segment: at.id, next_need: at.next };
                *at = Visited::start(segments, need);
            }
        }
    }
}

/// Where a visit is.
struct Visited<'a> {
    id: SegmentId,
    segment: &'a Segment,
    /// A place among the needs. Once the segment has turned to its late ones, it is past their end.
    next: u32,
}

impl<'a> Visited<'a> {
    /// # Safety
    /// `id` is one of `segments`.
    #[inline(always)]
    unsafe fn start(segments: &'a [Segment], id: SegmentId) -> Self {
        // SAFETY: the caller's promise.
        let segment = unsafe { segments.get_unchecked(id.index()) };
        Self { id, segment, next: segment.needs.start }
    }

    /// Gives the place of the operand that a choice takes, once. Tells a segment that asks whether it starts or resumes.
    ///
    /// # Safety
    /// `frame` is the one that the segment runs on, and nothing borrows it.
    #[inline(always)]
    unsafe fn turn_to_late_needs(&mut self, frame: *mut Header) -> Option<u32> {
        let end = self.segment.needs.end;
        let is_first = std::mem::replace(&mut self.next, end + 1) == end;
        match self.segment.late {
            Late::Chosen { condition } if is_first => {
                // SAFETY: the caller's promise; a condition is a slot of the frame.
                let condition = unsafe { &*frame.byte_add(condition as usize).cast::<Slot>() };
                (!condition.none).then(|| end + u32::from(condition.word() == 0))
            }
            Late::Asked => {
                // SAFETY: the caller's promise.
                unsafe { (*frame).dialogue = if is_first { Dialogue::Start } else { Dialogue::Resume } };
                None
            }
            Late::Chosen { .. } | Late::Nothing => None,
        }
    }
}
