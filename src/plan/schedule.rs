//! Groups steps into segments, each of which is current or runs as a whole.
//!
//! Fusion must not show. So a step that can fail or has an effect ends its segment, after the quiet steps that only it
//! reads; and every step that something outside a segment reads has the same provenance as the segment.
//!
//! A lazy step is a segment by itself, and so is each of its operands: that is what lets a pull pass over one.

use std::ops::Range;

use smallvec::SmallVec;

use super::graph::Step;
use super::{Demand, Graph, Life, Source};
use crate::runtime::{Frame};
use crate::nodes::{Purity};

/// How much may share a segment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fusion {
    /// Nothing: this is the rule as it is stated, and so the oracle.
    None,
    /// A step, the quiet steps that only it reads, and cheap ones with the same provenance, which then may run early.
    Early,
}

/// About the cost of two trips through the scheduler: running that much early can lose little.
const MOST_RUN_EARLY: usize = 24;

/// What a segment needs besides its `needs`. The segments of its later operands follow those in `Schedule::needs`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Late {
    #[default]
    Nothing,
    /// One of two, by the slot at this frame offset.
    Chosen { condition: u32 },
    /// Those that it asks for.
    Asked,
}

#[derive(Clone)]
pub(crate) struct Segment {
    pub life: Life,
    /// Into `Schedule::order`.
    pub steps: Range<u32>,
    /// Into `Schedule::needs`.
    pub needs: Range<u32>,
    pub late: Late,
}

pub(crate) struct Schedule {
    /// Segment 0 is empty and always current. It stands for inputs and constants.
    pub segments: Vec<Segment>,
    /// The steps of each segment in turn.
    pub order: Vec<u32>,
    /// The segments that each must follow, in visit order.
    pub(super) needs: Vec<u32>,
    /// For each slot, the segment that writes it.
    segment_of: Vec<u32>,
    /// For each slot, whether the host or another segment reads it.
    pub escapes: Vec<bool>,
    /// The segments that read each input, then those that need each segment.
    readers: Vec<u32>,
    reader_starts: Vec<u32>,
    inputs: u32,
    /// Whether a write must look past stale segments for current ones. A choice can be current while the operand that
    /// it did not take is stale, and a side channel beyond it runs again after any write upstream.
    pub(super) expires_past_stale: bool,
}

/// A segment while it may still grow.
#[derive(Default)]
struct Draft {
    steps: SmallVec<[u32; 4]>,
    /// Inputs by their index, and segments by theirs plus the number of inputs.
    reads: SmallVec<[u32; 4]>,
    cheap: bool,
    /// Whether it, or anything upstream, can fail or has an effect.
    shows: bool,
    late: Late,
    /// For a lazy step, the segment of each later operand.
    late_needs: Vec<u32>,
    /// How many of the last `reads` are only for later operands.
    late_reads: usize,
}

impl Fusion {
    /// Whether a step's later operands wait until they are needed. As the rule is stated, they all do.
    fn defers(self, step: &Step) -> bool {
        step.is_lazy || self == Self::None && step.demand != Demand::All
    }
}

/// For each step: whether it ends a tree, belongs to its reader's, or is never read.
fn roots(graph: &Graph, fusion: Fusion) -> Vec<Option<bool>> {
    let mut is_root = vec![None; graph.steps.len()];
    let mut reader = vec![0; graph.steps.len()];
    for step in graph.exposed.iter().filter_map(|&slot| graph.writer(slot)) {
        is_root[step as usize] = Some(true);
    }
    for (index, step) in graph.steps.iter().enumerate().rev() {
        if is_root[index].is_none() {
            continue;
        }
        for read in step.operands.iter().filter_map(|&slot| graph.writer(slot)).map(|step| step as usize) {
            let shared = is_root[read].is_some_and(|root| root || reader[read] != index);
            let writer = &graph.steps[read];
            let is_lazy = step.is_lazy || writer.is_lazy;
            let apart = fusion == Fusion::None || is_lazy || !writer.is_quiet() || writer.life != step.life;
            (is_root[read], reader[read]) = (Some(shared || apart), index);
        }
    }
    is_root
}

impl Schedule {
    pub fn new(graph: &Graph, fusion: Fusion) -> Self {
        let is_root = roots(graph, fusion);
        let mut segment_of = vec![0; graph.sources.len()];
        let mut drafts = vec![Draft::default()];
        let mut entered = vec![false; graph.steps.len()];
        let mut last_reader = vec![u32::MAX; graph.inputs as usize + graph.steps.len() + 1];
        for root in (0..graph.steps.len() as u32).filter(|&step| is_root[step as usize] == Some(true)) {
            let mut tree = Draft::default();
            let mut enter = |reads: &mut SmallVec<_>, slot: u32, writer: Option<u32>| {
                let read = match writer {
                    Some(step) if step == root || is_root[step as usize] == Some(false) => {
                        return !std::mem::replace(&mut entered[step as usize], true);
                    }
                    Some(_) => graph.inputs + segment_of[slot as usize],
                    None if graph.sources[slot as usize] == Source::Input => slot,
                    None => return false,
                };
                if std::mem::replace(&mut last_reader[read as usize], root) != root {
                    reads.push(read);
                }
                false
            };
            let step = &graph.steps[root as usize];
            if fusion.defers(step) {
                tree.steps.push(root);
                for &slot in step.first_operands() {
                    enter(&mut tree.reads, slot, graph.writer(slot));
                }
                let first_reads = tree.reads.len();
                for &slot in step.later_operands() {
                    enter(&mut tree.reads, slot, graph.writer(slot));
                    tree.late_needs.push(segment_of[slot as usize]);
                }
                tree.late_reads = tree.reads.len() - first_reads;
                tree.late = match step.demand {
                    Demand::Chosen => Late::Chosen { condition: Frame::offset(step.operands[0]) },
                    _ => Late::Asked,
                };
            } else {
                let (reads, steps) = (&mut tree.reads, &mut tree.steps);
                graph.walk(step.results.start, |slot, writer| enter(reads, slot, writer), |step| steps.push(step));
            }
            tree.cheap =
                fusion == Fusion::Early && !step.is_lazy && tree.steps.iter().all(|&step| is_cheap(graph, step));
            tree.shows = tree.steps.iter().any(|&step| !graph.steps[step as usize].is_quiet())
                || showing(graph, &drafts, &tree.reads).next().is_some();
            let index = host(graph, &drafts, &tree).unwrap_or(drafts.len());
            for slot in tree.steps.iter().flat_map(|&step| graph.steps[step as usize].results.clone()) {
                segment_of[slot as usize] = index as u32;
            }
            match drafts.get_mut(index) {
                Some(draft) => draft.steps.extend(tree.steps),
                None => drafts.push(tree),
            }
        }
        Self::pack(graph, &drafts, segment_of)
    }

    fn pack(graph: &Graph, drafts: &[Draft], segment_of: Vec<u32>) -> Self {
        let (mut steps, mut needs) = (Vec::with_capacity(graph.steps.len()), Vec::new());
        let mut escapes = vec![false; segment_of.len()];
        graph.exposed.iter().for_each(|&slot| escapes[slot as usize] = true);
        let mut reader_starts = vec![0; graph.inputs as usize + drafts.len() + 1];
        let mut segments = Vec::with_capacity(drafts.len());
        for (index, draft) in drafts.iter().enumerate() {
            let starts = (steps.len() as u32, needs.len() as u32);
            steps.extend_from_slice(&draft.steps);
            let first_reads = &draft.reads[..draft.reads.len() - draft.late_reads];
            needs.extend(first_reads.iter().filter_map(|read| read.checked_sub(graph.inputs)));
            let life = draft.steps.last().map_or(Life::Constant, |&step| graph.steps[step as usize].life);
            segments.push(Segment {
                life,
                steps: starts.0..steps.len() as u32,
                needs: starts.1..needs.len() as u32,
                late: draft.late,
            });
            needs.extend(&draft.late_needs);
            for &slot in draft.steps.iter().flat_map(|&step| &graph.steps[step as usize].operands) {
                escapes[slot as usize] |= segment_of[slot as usize] != index as u32;
            }
            draft.reads.iter().for_each(|&read| reader_starts[read as usize] += 1);
        }
        // Each count becomes the end of its run, and then its start as the run is filled backwards.
        let total = reader_starts.iter_mut().fold(0, |sum, count| {
            *count += sum;
            *count
        });
        let mut readers = vec![0; total as usize];
        for (index, draft) in drafts.iter().enumerate() {
            for &read in &draft.reads {
                reader_starts[read as usize] -= 1;
                readers[reader_starts[read as usize] as usize] = index as u32;
            }
        }
        let expires_past_stale = segments.iter().any(|segment| segment.late != Late::Nothing)
            && graph.steps.iter().any(|step| step.purity == Purity::SideChannel);
        let inputs = graph.inputs;
        Self { segments, order: steps, needs, segment_of, escapes, readers, reader_starts, inputs, expires_past_stale }
    }

    pub fn segment_of(&self, slot: u32) -> u32 {
        self.segment_of[slot as usize]
    }

    #[cfg(feature = "jit")]
    pub fn steps(&self, segment: u32) -> &[u32] {
        let steps = &self.segments[segment as usize].steps;
        &self.order[steps.start as usize..steps.end as usize]
    }

    pub(super) fn readers_of_input(&self, input: u32) -> &[u32] {
        &self.readers[self.reader_starts[input as usize] as usize..self.reader_starts[input as usize + 1] as usize]
    }

    pub(super) fn readers_of_segment(&self, segment: u32) -> &[u32] {
        self.readers_of_input(self.inputs + segment)
    }
}

fn is_cheap(graph: &Graph, step: u32) -> bool {
    let step = &graph.steps[step as usize];
    let gives_words = step.results.clone().all(|slot| graph.port(slot).is_word());
    step.is_harmless() && gives_words
}

/// The reads whose order could show.
fn showing<'a>(graph: &'a Graph, drafts: &'a [Draft], reads: &'a [u32]) -> impl Iterator<Item = u32> + 'a {
    reads.iter().copied().filter(|read| read.checked_sub(graph.inputs).is_some_and(|read| drafts[read as usize].shows))
}

/// The segment that `tree` can join: one that it reads, and that already reads everything else that it does, in the
/// order that `tree` would visit it.
fn host(graph: &Graph, drafts: &[Draft], tree: &Draft) -> Option<usize> {
    let latest = *tree.reads.iter().max().filter(|_| tree.cheap)?;
    let index = latest.checked_sub(graph.inputs)? as usize;
    let draft = &drafts[index];
    let life = |draft: &Draft| draft.steps.last().map(|&step| graph.steps[step as usize].life);
    let fits = draft.cheap && life(draft) == life(tree) && draft.steps.len() + tree.steps.len() <= MOST_RUN_EARLY;
    let few = draft.reads.len() <= MOST_RUN_EARLY;
    (fits && few && tree.reads.iter().all(|read| *read == latest || draft.reads.contains(read))).then_some(())?;
    let visited_first = showing(graph, drafts, &tree.reads).take_while(|&read| read != latest);
    visited_first.zip(showing(graph, drafts, &draft.reads)).all(|(ours, theirs)| ours == theirs).then_some(index)
}
