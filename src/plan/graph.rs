//! A function whose nodes are set up, whose wires have slots, and whose constants are folded.

use std::ops::Range;

use smallvec::SmallVec;

use crate::diagnostic::Position;
use crate::ir::{Name, Wire};
use crate::nodes::{Frame, Purity, Site};
use crate::value::{PortType, Slot};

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

/// One call, operator, adapter or tile.
pub(crate) struct Step {
    pub site: Site,
    pub operands: SmallVec<[u32; 4]>,
    pub results: Range<u32>,
    pub life: Life,
    pub purity: Purity,
    pub label: Label,
}

/// What failures and listings call a step.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub node: Name,
    pub binding: Name,
    pub position: Option<Position>,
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
