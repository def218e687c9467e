//! Groups steps into segments, each of which is current or runs as a whole.
//!
//! Fusion must not show. So a step that can fail or has an effect ends its segment, after the quiet steps that only it
//! reads; and every step that something outside a segment reads has the same provenance as the segment. A lazy step is
//! a segment by itself, and so is each of its operands: that is what lets a pull pass over one.

use smallvec::SmallVec;

use super::graph::{Demand, Graph, Life, Step, WrittenBy};
use crate::runtime::{Frame, InputId, Per, SegmentId, SlotId, StepId};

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

/// What a segment needs besides the segments of its first operands.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Late {
    #[default]
    Nothing,
    /// One of two, by the slot at this frame offset.
    Chosen { condition: u32 },
    /// Those that it asks for.
    Asked,
}

/// What a segment reads from outside. Later things sort later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Supplier {
    Input(InputId),
    Segment(SegmentId),
}

impl Supplier {
    /// Its place in a list of the inputs and then the segments.
    pub fn place(self, graph: &Graph) -> usize {
        match self {
            Self::Input(input) => input.index(),
            Self::Segment(segment) => graph.inputs.len() + segment.index(),
        }
    }
}

/// A segment while it may still grow.
#[derive(Default)]
pub(super) struct Group {
    pub steps: SmallVec<[StepId; 4]>,
    /// In the order of its visit. Those that only later operands read come last.
    pub suppliers: SmallVec<[Supplier; 4]>,
    /// How many of them it always needs.
    pub first_suppliers: usize,
    pub late: Late,
    /// For a lazy step, the segment of each later operand.
    pub late_needs: Vec<SegmentId>,
    is_cheap: bool,
    /// Whether it, or anything upstream, can fail or has an effect.
    shows: bool,
}

impl Group {
    pub fn life(&self, graph: &Graph) -> Life {
        self.steps.last().map_or(Life::Constant, |&step| graph.steps[step].life)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Unread,
    /// It runs in the segment of its one reader.
    Member,
    /// It ends a tree of members.
    Root,
}

pub(super) struct Grouping<'a> {
    graph: &'a Graph,
    fusion: Fusion,
    standings: Per<StepId, Standing>,
    /// The first is empty, and stands for inputs and constants.
    pub groups: Per<SegmentId, Group>,
    pub segment_of: Per<SlotId, SegmentId>,
    entered: Per<StepId, bool>,
    /// For each supplier, the last root whose tree read it.
    last_reader: Vec<Option<StepId>>,
}

fn standings(graph: &Graph, fusion: Fusion) -> Per<StepId, Standing> {
    let mut standings = Per::like(&graph.steps, Standing::Unread);
    let mut readers = Per::like(&graph.steps, StepId::default());
    for step in graph.exposed.iter().filter_map(|&slot| graph.writer(slot)) {
        standings[step] = Standing::Root;
    }
    for (id, step) in graph.steps.enumerated().rev() {
        if standings[id] == Standing::Unread {
            continue;
        }
        for read in step.operands.iter().filter_map(|&slot| graph.writer(slot)) {
            let writer = &graph.steps[read];
            let is_shared =
                standings[read] == Standing::Root || standings[read] == Standing::Member && readers[read] != id;
            let is_lazy = step.is_lazy || writer.is_lazy;
            let is_apart = fusion == Fusion::None || is_lazy || !writer.is_quiet() || writer.life != step.life;
            standings[read] = if is_shared || is_apart { Standing::Root } else { Standing::Member };
            readers[read] = id;
        }
    }
    standings
}

impl<'a> Grouping<'a> {
    pub fn new(graph: &'a Graph, fusion: Fusion) -> Self {
        let mut grouping = Self {
            graph,
            fusion,
            standings: standings(graph, fusion),
            groups: Per::with_capacity(4),
            segment_of: Per::like(&graph.lives, SegmentId::default()),
            entered: Per::like(&graph.steps, false),
            last_reader: vec![None; graph.inputs.len() + graph.steps.len() + 1],
        };
        grouping.groups.push(Group::default());
        for step in graph.steps.ids() {
            if grouping.standings[step] == Standing::Root {
                let tree = grouping.tree(step);
                grouping.add(tree);
            }
        }
        grouping
    }

    /// Whether a step's later operands wait until they are needed. As the rule is stated, they all do.
    fn defers(&self, step: &Step) -> bool {
        step.is_lazy || self.fusion == Fusion::None && step.demand != Demand::All
    }

    /// Notes that the tree of `root` reads a slot, and gives whether that is a new member's.
    fn read(&mut self, root: StepId, slot: SlotId, suppliers: &mut SmallVec<[Supplier; 4]>) -> bool {
        let supplier = match (self.graph.writer(slot), self.graph.written_by[slot]) {
            (Some(step), _) if step == root || self.standings[step] == Standing::Member => {
                return self.entered.insert(step);
            }
            (Some(_), _) => Supplier::Segment(self.segment_of[slot]),
            (None, WrittenBy::Input) => Supplier::Input(InputId(slot.0)),
            (None, _) => return false,
        };
        if self.last_reader[supplier.place(self.graph)].replace(root) != Some(root) {
            suppliers.push(supplier);
        }
        false
    }

    fn tree(&mut self, root: StepId) -> Group {
        let (graph, mut tree) = (self.graph, Group::default());
        let step = &graph.steps[root];
        if self.defers(step) {
            tree.steps.push(root);
            for &slot in step.first_operands() {
                self.read(root, slot, &mut tree.suppliers);
            }
            tree.first_suppliers = tree.suppliers.len();
            for &slot in step.later_operands() {
                self.read(root, slot, &mut tree.suppliers);
                tree.late_needs.push(self.segment_of[slot]);
            }
            tree.late = match step.demand {
                Demand::Chosen => Late::Chosen { condition: Frame::offset(step.operands[0]) },
                _ => Late::Asked,
            };
        } else {
            let Group { steps, suppliers, .. } = &mut tree;
            graph.walk(step.results.start, |slot, _| self.read(root, slot, suppliers), |step| steps.push(step));
            tree.first_suppliers = tree.suppliers.len();
            tree.is_cheap = self.fusion == Fusion::Early && tree.steps.iter().all(|&step| self.is_cheap(step));
        }
        let is_loud = |&step: &StepId| !graph.steps[step].is_quiet();
        tree.shows = tree.steps.iter().any(is_loud) || self.showing(&tree.suppliers).next().is_some();
        tree
    }

    fn add(&mut self, tree: Group) {
        let host = self.host(&tree);
        let segment = host.unwrap_or(self.groups.next_id());
        for slot in tree.steps.iter().flat_map(|&step| self.graph.steps[step].results.iter()) {
            self.segment_of[slot] = segment;
        }
        match host {
            Some(host) => self.groups[host].steps.extend(tree.steps),
            None => _ = self.groups.push(tree),
        }
    }

    fn is_cheap(&self, step: StepId) -> bool {
        let step = &self.graph.steps[step];
        step.is_harmless() && step.results.iter().all(|slot| self.graph.port(slot).is_word())
    }

    /// The suppliers whose order could show.
    fn showing(&self, suppliers: &[Supplier]) -> impl Iterator<Item = Supplier> {
        suppliers.iter().copied().filter(|supplier| matches!(*supplier, Supplier::Segment(id) if self.groups[id].shows))
    }

    /// The segment that `tree` can join: one that it reads, and that already reads everything else that it does, in the
    /// order that `tree` would visit it.
    fn host(&self, tree: &Group) -> Option<SegmentId> {
        let latest = *tree.suppliers.iter().max()?;
        let Supplier::Segment(id) = latest else { return None };
        let host = &self.groups[id];
        let are_alike = tree.is_cheap && host.is_cheap && host.life(self.graph) == tree.life(self.graph);
        let are_few = host.steps.len() + tree.steps.len() <= MOST_RUN_EARLY && host.suppliers.len() <= MOST_RUN_EARLY;
        if !are_alike || !are_few || !tree.suppliers.iter().all(|one| *one == latest || host.suppliers.contains(one)) {
            return None;
        }
        let visited_first = self.showing(&tree.suppliers).take_while(|&supplier| supplier != latest);
        visited_first.zip(self.showing(&host.suppliers)).all(|(ours, theirs)| ours == theirs).then_some(id)
    }
}
