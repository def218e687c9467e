//! A graph's segments, packed into flat lists for the visit of a pull and the walk of a write.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use super::graph::{Graph, Life};
use super::grouping::{Fusion, Group, Grouping, Late, Supplier};
use crate::nodes::{Purity, Site};
use crate::runtime::{Frame, InputId, Per, SegmentId, SlotId, StepId};

/// The first segment is empty and always current. It stands for inputs and constants.
pub(super) const NO_STEPS: SegmentId = SegmentId(0);

// A visit finds one by a shift, where a size of 28 bytes would take three instructions.
#[repr(align(32))]
pub(crate) struct Segment {
    pub(super) life: Life,
    /// Into `Schedule::order`.
    steps: Range<u32>,
    /// Into `Schedule::needs`. The segment of each later operand follows these there.
    pub(super) needs: Range<u32>,
    pub(super) late: Late,
}

/// A slot, and the segment that makes it current.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub slot: SlotId,
    /// The slot's place in a frame.
    pub offset: u32,
    pub segment: SegmentId,
    pub life: Life,
    /// Whether the segment reads only inputs and constants.
    pub needs_nothing: bool,
}

pub(crate) struct Schedule {
    segments: Per<SegmentId, Segment>,
    /// The steps of each segment in turn, and their sites.
    order: Vec<StepId>,
    sites: Vec<NonNull<Site>>,
    /// The segments that each must follow, in visit order.
    pub(super) needs: Vec<SegmentId>,
    segment_of: Per<SlotId, SegmentId>,
    /// Whether the host or another segment reads it.
    escapes: Per<SlotId, bool>,
    /// The segments that read each supplier, and where each supplier's start.
    readers: Vec<SegmentId>,
    reader_starts: Vec<u32>,
    /// Whether a write must look past stale segments for current ones. A choice can be current while the operand that
    /// it did not take is stale, and a side channel beyond it runs again after any write upstream.
    pub(super) expires_past_stale: bool,
    pub(super) has_late_needs: bool,
    graph: Arc<Graph>,
}

// SAFETY: `sites` only reads what `graph` keeps, and a `Site` is `Sync`.
unsafe impl Send for Schedule {}
// SAFETY: as for `Send`.
unsafe impl Sync for Schedule {}

/// The segments that read each supplier, end to end, and where each supplier's start.
fn readers(graph: &Graph, groups: &Per<SegmentId, Group>) -> (Vec<SegmentId>, Vec<u32>) {
    let mut starts = vec![0; graph.inputs.len() + groups.len() + 1];
    for supplier in groups.iter().flat_map(|group| &group.suppliers) {
        starts[supplier.place(graph)] += 1;
    }
    // Each count becomes the end of its run, and then its start as the run is filled backwards.
    let mut total = 0;
    for count in &mut starts {
        total += *count;
        *count = total;
    }
    let mut readers = vec![NO_STEPS; total as usize];
    for (segment, group) in groups.enumerated() {
        for supplier in &group.suppliers {
            let start = &mut starts[supplier.place(graph)];
            *start -= 1;
            readers[*start as usize] = segment;
        }
    }
    (readers, starts)
}

impl Schedule {
    pub fn new(graph: Arc<Graph>, fusion: Fusion) -> Self {
        let Grouping { groups, segment_of, .. } = Grouping::new(&graph, fusion);
        let (mut order, mut needs) = (Vec::with_capacity(graph.steps.len()), Vec::new());
        let (mut segments, mut escapes) = (Per::with_capacity(groups.len()), Per::like(&segment_of, false));
        for &slot in &graph.exposed {
            escapes[slot] = true;
        }
        for (id, group) in groups.enumerated() {
            let (first_step, first_need) = (order.len() as u32, needs.len() as u32);
            order.extend_from_slice(&group.steps);
            for &supplier in &group.suppliers[..group.first_suppliers] {
                if let Supplier::Segment(segment) = supplier {
                    needs.push(segment);
                }
            }
            let (steps, first_needs) = (first_step..order.len() as u32, first_need..needs.len() as u32);
            segments.push(Segment { life: group.life(&graph), steps, needs: first_needs, late: group.late });
            needs.extend(&group.late_needs);
            for &slot in group.steps.iter().flat_map(|&step| &graph.steps[step].operands) {
                escapes[slot] |= segment_of[slot] != id;
            }
        }
        let (readers, reader_starts) = readers(&graph, &groups);
        let sites = order.iter().map(|&step| NonNull::from(&graph.steps[step].site)).collect();
        let has_late_needs = segments.iter().any(|segment| segment.late != Late::Nothing);
        let expires_past_stale = has_late_needs && graph.steps.iter().any(|step| step.purity == Purity::SideChannel);
        Self {
            segments,
            order,
            sites,
            needs,
            segment_of,
            escapes,
            readers,
            reader_starts,
            expires_past_stale,
            has_late_needs,
            graph,
        }
    }

    #[inline(always)]
    pub fn graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    #[inline(always)]
    pub fn segments(&self) -> &Per<SegmentId, Segment> {
        &self.segments
    }

    /// Whether some segment runs the step. One that a tile's script runs has none, nor has one that nothing reads.
    pub fn runs(&self, step: StepId) -> bool {
        self.segment_of[self.graph.steps[step].results.start] != NO_STEPS
    }

    pub fn wanted(&self, slot: SlotId) -> Wanted {
        let segment = self.segment_of[slot];
        let Segment { life, ref needs, late, .. } = self.segments[segment];
        let needs_nothing = needs.is_empty() && late == Late::Nothing;
        Wanted { slot, offset: Frame::offset(slot), segment, life, needs_nothing }
    }

    /// The sites of a segment's steps, which live as long as this does.
    ///
    /// # Safety
    /// The segment is one of this schedule's.
    #[inline(always)]
    pub unsafe fn sites(&self, segment: &Segment) -> &[NonNull<Site>] {
        // SAFETY: the caller's promise.
        unsafe { self.sites.get_unchecked(segment.steps.start as usize..segment.steps.end as usize) }
    }

    pub fn steps(&self, segment: SegmentId) -> &[StepId] {
        let steps = &self.segments[segment].steps;
        &self.order[steps.start as usize..steps.end as usize]
    }

    /// Whether the host, or a segment other than its own, reads a slot.
    #[cfg(feature = "jit")]
    pub fn escapes(&self, slot: SlotId) -> bool {
        self.escapes[slot]
    }

    pub(super) fn readers_of_input(&self, input: InputId) -> &[SegmentId] {
        self.readers_of(Supplier::Input(input))
    }

    pub(super) fn readers_of_segment(&self, segment: SegmentId) -> &[SegmentId] {
        self.readers_of(Supplier::Segment(segment))
    }

    fn readers_of(&self, supplier: Supplier) -> &[SegmentId] {
        let place = supplier.place(&self.graph);
        &self.readers[self.reader_starts[place] as usize..self.reader_starts[place + 1] as usize]
    }
}
