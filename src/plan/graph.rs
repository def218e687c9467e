//! A function whose nodes are set up, whose wires have slots, and whose constants are folded.

use std::ops::Range;

use smallvec::SmallVec;

use crate::diagnostic::Position;
use crate::ir::{Name, Wire};
use crate::runtime::{Frame, Slot};
use crate::nodes::{Purity, Site};
use crate::value::{PortType};

/// What can make a value change. A step has the latest of its operands' lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Life {
    /// Nothing: it is folded.
    Constant,
    /// A write to an extern, a cell or a const.
    Extern,
    /// A write to a coordinate, too.
    Row,
    /// Every pull.
    Volatile,
}

/// What writes a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// Input `n` has slot `n`.
    Input,
    Step(u32),
    /// A literal, a projection's element, or scratch state.
    Other,
}

/// Which of its operands a step needs. Its *first* operands are needed whenever it is, and its *later* ones may not be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Demand {
    All,
    /// The first operand is a condition, which says which of the other two is needed.
    Chosen,
    /// The step asks for each of its last operands when it needs it. For each, `certain` says whether it always does.
    Asked {
        certain: Box<[bool]>,
    },
}

/// One call, operator, adapter, choice or tile.
pub(crate) struct Step {
    pub site: Site,
    pub operands: SmallVec<[u32; 4]>,
    pub results: Range<u32>,
    pub life: Life,
    pub purity: Purity,
    pub label: Label,
    pub demand: Demand,
    /// Whether some later operand is not harmless, and so must not be evaluated until it is needed.
    pub is_lazy: bool,
    /// Whether it lies upstream of such an operand, so that a row may pass over it, or over what it reads.
    pub is_guarded: bool,
    /// Whether it is stale at every pull, whatever its operands are.
    pub(super) is_volatile: bool,
    /// Whether it reads an element or an operand of an unrolled tile. If it fails when it is folded, it fails the rows
    /// that need it, as it would in the tile's loop, and not the build.
    pub(super) waits: bool,
    /// Whether no operation reads it. It is then folded as an output would be.
    pub(super) is_unread: bool,
}

/// What failures and listings call a step.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub node: Name,
    pub binding: Name,
    pub position: Option<Position>,
    /// The call of `env` or its kin that the step is computed from. Messages show it in place of any value.
    pub secret: Option<Name>,
}

pub(crate) struct Graph {
    pub context: Name,
    /// Every step comes after those that it reads.
    pub steps: Vec<Step>,
    /// What a new kernel's frame starts as.
    pub start: Frame,
    pub sources: Vec<Source>,
    pub lives: Vec<Life>,
    pub inputs: u32,
    /// These are the first inputs.
    pub coordinates: u32,
    /// The slots that something other than a step reads.
    pub exposed: Vec<u32>,
    /// Text slots that no step uses, through which a batch reaches the host's buffers.
    pub sinks: Range<u32>,
    pub(super) wire_slots: Vec<u32>,
}

impl Step {
    /// Whether running it early, twice or not at all could never show.
    pub fn is_quiet(&self) -> bool {
        self.purity == Purity::Pure && !self.site.body.traits.fails
    }

    pub fn is_inline(&self) -> bool {
        self.site.body.expand.is_some()
    }

    /// Whether it is so cheap and quiet that it may as well run when it is not needed.
    pub fn is_harmless(&self) -> bool {
        self.is_quiet() && !self.is_branched_over()
    }

    /// Whether it can take long, so that a row's function must not run it unless it is needed.
    pub fn is_branched_over(&self) -> bool {
        !self.is_inline() || self.site.body.traits.loops
    }

    pub fn first_operands(&self) -> &[u32] {
        match &self.demand {
            Demand::All => &self.operands,
            Demand::Chosen => &self.operands[..1],
            Demand::Asked { certain } => &self.operands[..self.operands.len() - certain.len()],
        }
    }

    pub fn later_operands(&self) -> &[u32] {
        &self.operands[self.first_operands().len()..]
    }
}

impl Graph {
    pub fn slot(&self, wire: Wire) -> u32 {
        self.wire_slots[wire.index()]
    }

    /// The slot as a new kernel holds it: for a constant, with its value.
    pub fn start_slot(&self, slot: u32) -> &Slot {
        &self.start.slots()[slot as usize]
    }

    pub fn port(&self, slot: u32) -> PortType {
        self.start_slot(slot).port()
    }

    /// The step that writes `slot` at run time, if one does.
    pub fn writer(&self, slot: u32) -> Option<u32> {
        match self.sources[slot as usize] {
            Source::Step(step) if self.lives[slot as usize] != Life::Constant => Some(step),
            _ => None,
        }
    }

    /// Walks upstream from `slot` in visit order. `enter` sees each slot that is read, and says whether to go into the
    /// step that writes it; `leave` gets each step entered, after its operands.
    pub fn walk(&self, slot: u32, mut enter: impl FnMut(u32, Option<u32>) -> bool, mut leave: impl FnMut(u32)) {
        let mut open = SmallVec::<[(u32, usize); 16]>::new();
        let mut next = Some(slot);
        loop {
            if let Some(slot) = next {
                let writer = self.writer(slot);
                open.extend(writer.filter(|_| enter(slot, writer)).map(|step| (step, 0)));
                if writer.is_none() {
                    enter(slot, None);
                }
            }
            let Some((step, operand)) = open.last_mut() else { return };
            next = self.steps[*step as usize].operands.get(*operand).copied();
            *operand += 1;
            if next.is_none() {
                leave(*step);
                open.pop();
            }
        }
    }
}
