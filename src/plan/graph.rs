//! A function whose nodes are set up, whose wires have slots, and whose constants are folded.

use smallvec::SmallVec;

use super::input_bound::{InputBound, TooLarge};
use super::tile_outline::TileOutline;
use crate::diagnostic::{Cost, Position};
use crate::ir::{Name, Wire};
use crate::nodes::{Purity, Site};
use crate::runtime::{Ids, InputId, Per, Slot, SlotId, StepId};
use crate::value::{PortType, ValueRef};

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
pub(crate) enum WrittenBy {
    /// Input `n` has slot `n`.
    Input,
    Step(StepId),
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
    pub operands: SmallVec<[SlotId; 4]>,
    pub results: Ids<SlotId>,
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
    pub appearance: Appearance,
    /// For a scripted tile, what native code can run in place of the script.
    pub outline: Option<Box<TileOutline>>,
}

/// How a step appears in a report, which has the same lines whether or not shortcuts are taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Appearance {
    Written,
    /// It gives an operation's result by a shortcut. Its readers may take another past it.
    Shortcut,
    /// It serves a shortcut, or one has replaced it.
    Hidden,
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

/// The most that a function takes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ceilings {
    /// The work of a row, and the bytes of a kernel.
    pub row: Cost,
    /// The part of that work that no meter counts.
    pub unmetered_work: f64,
    /// The greatest size of an input, but for those that the host has stated.
    pub input_size: usize,
    /// Whether no step has a meter.
    pub is_known: bool,
}

pub(crate) struct Graph {
    pub context: Name,
    /// Every step comes after those that it reads.
    pub steps: Per<StepId, Step>,
    /// What a new kernel's frame starts as. A constant has its value here.
    pub start: Per<SlotId, Slot>,
    pub written_by: Per<SlotId, WrittenBy>,
    pub lives: Per<SlotId, Life>,
    pub inputs: Ids<InputId>,
    /// These are the first inputs.
    pub coordinates: Ids<InputId>,
    /// The most bytes that the host may write to some inputs of text, in their order.
    pub(super) longest_inputs: Vec<(InputId, usize)>,
    pub ceilings: Ceilings,
    /// The slots that something other than a step reads.
    pub exposed: Vec<SlotId>,
    /// Text slots that no step uses, through which a batch reaches the host's buffers.
    pub sinks: Ids<SlotId>,
    pub(super) wire_slots: Vec<SlotId>,
    /// The texts that steps read in place of JSON values, in order.
    pub(super) json_texts: Vec<SlotId>,
    /// Outputs of JSON or bytes, in order, each with a slot that has its text by a shorter way.
    pub(super) output_texts: Vec<(SlotId, SlotId)>,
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

    pub fn first_operands(&self) -> &[SlotId] {
        match &self.demand {
            Demand::All => &self.operands,
            Demand::Chosen => &self.operands[..1],
            Demand::Asked { certain } => &self.operands[..self.operands.len() - certain.len()],
        }
    }

    pub fn later_operands(&self) -> &[SlotId] {
        &self.operands[self.first_operands().len()..]
    }
}

impl Graph {
    pub fn slot(&self, wire: Wire) -> SlotId {
        self.wire_slots[wire.index()]
    }

    /// A slot with the display text of an output, if that is to be had without the output.
    pub fn output_text(&self, output: SlotId) -> Option<SlotId> {
        let place = self.output_texts.binary_search_by_key(&output, |&(tree, _)| tree).ok()?;
        Some(self.output_texts[place].1)
    }

    pub fn is_coordinate(&self, slot: SlotId) -> bool {
        slot < self.coordinates.end.slot()
    }

    /// What bounds an input whose values differ in size. Its default always fits.
    pub fn input_bound(&self, input: InputId) -> Option<InputBound> {
        if let Ok(place) = self.longest_inputs.binary_search_by_key(&input, |&(input, _)| input) {
            return Some(InputBound { largest: self.longest_inputs[place].1, is_stated: true });
        }
        let default = Some(&self.start[input.slot()]).filter(|default| default.port().is_sized())?;
        Some(InputBound { largest: self.ceilings.input_size.max(default.get().size()), is_stated: false })
    }

    /// Refuses a value that is too large for an input.
    #[inline]
    pub fn admit(&self, input: InputId, value: ValueRef) -> Result<(), TooLarge> {
        match value.size() {
            0 => Ok(()),
            size if size <= self.ceilings.input_size && self.longest_inputs.is_empty() => Ok(()),
            size => self.input_bound(input).map_or(Ok(()), |bound| bound.admit(size)),
        }
    }

    /// What a listing calls a step, or the code of no step.
    pub fn heading(&self, step: Option<StepId>) -> String {
        let Some(step) = step else { return "entry, outputs and exit".into() };
        let Label { binding, node, .. } = &self.steps[step].label;
        format!("{}: {node}", binding.escape_debug())
    }

    pub fn port(&self, slot: SlotId) -> PortType {
        self.start[slot].port()
    }

    /// The step that writes `slot` at run time, if one does.
    pub fn writer(&self, slot: SlotId) -> Option<StepId> {
        match self.written_by[slot] {
            WrittenBy::Step(step) if self.lives[slot] != Life::Constant => Some(step),
            _ => None,
        }
    }

    /// Walks upstream from `slot` in visit order. `enter` sees each slot that is read, and says whether to go into the
    /// step that writes it; `leave` gets each step entered, after its operands.
    pub fn walk(
        &self,
        slot: SlotId,
        mut enter: impl FnMut(SlotId, Option<StepId>) -> bool,
        mut leave: impl FnMut(StepId),
    ) {
        let mut open = SmallVec::<[(StepId, usize); 16]>::new();
        let mut next = Some(slot);
        loop {
            if let Some(slot) = next {
                let writer = self.writer(slot);
                if let (true, Some(step)) = (enter(slot, writer), writer) {
                    open.push((step, 0));
                }
            }
            let Some((step, operand)) = open.last_mut() else { return };
            next = self.steps[*step].operands.get(*operand).copied();
            *operand += 1;
            if next.is_none() {
                leave(*step);
                open.pop();
            }
        }
    }
}
