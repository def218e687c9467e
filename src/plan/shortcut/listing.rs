//! A choice among constant strings is an index until its bytes are needed.
//!
//! The step that chooses becomes two: one gives the index, and the other its entry. A pure step that reads only such an
//! entry, and literals, is run at build on each string, and becomes a table over the index.

use smallvec::smallvec;

use super::known::Listed;
use crate::codegen::micro::Strings;
use crate::diagnostic::Diagnostic;
use crate::ir::{Name, Operation};
use crate::nodes::{Body, Site, entry_body, lookup_body, offset_body};
use crate::plan::budget::shortcut_items;
use crate::plan::graph::{Life, Step, WrittenBy};
use crate::plan::set_up::{GraphBuilder, NewStep, Slots};
use crate::runtime::{Frame, Ids, Slot, SlotId, Status, StepId};
use crate::value::{PortType, ValueRef};

/// The most strings that choices are joined into. Each choice copies those of its arms.
const MOST_JOINED: usize = 256;

/// No longer string is put in a table.
const LONGEST_TABULATED: usize = 256;

/// What a step gives for each string.
enum Answers {
    Words(Vec<u64>),
    Texts(Strings),
}

impl GraphBuilder<'_> {
    pub(super) fn add_listed(
        &mut self,
        call: &Operation,
        node: &Name,
        operands: Slots,
        strings: &Strings,
        index: &Body,
    ) -> Result<(), Diagnostic> {
        let index = self.add_hidden(call, NewStep::pure(node, operands, index.clone()), PortType::U64)?;
        self.add_entry(call, node, Listed { index, strings: strings.clone() }).map(drop)
    }

    /// Adds the step that gives an operation's text from its index.
    fn add_entry(&mut self, operation: &Operation, node: &Name, listing: Listed) -> Result<SlotId, Diagnostic> {
        let step = NewStep::pure(node, smallvec![listing.index], entry_body(&listing.strings));
        let text = self.add_hidden(operation, step, PortType::Str)?;
        self.shortcuts.listings.insert(text, listing);
        self.give(operation, text);
        Ok(text)
    }

    /// The strings that a slot can hold, if they are known and short.
    fn strings_of(&self, slot: SlotId) -> Option<Vec<&str>> {
        let strings: Vec<_> = match self.shortcuts.listings.get(&slot) {
            Some(listing) => listing.strings.iter().take(MOST_JOINED).map(|string| &**string).collect(),
            None if self.is_literal(slot) => vec![self.slots[slot].as_str()?],
            None => return None,
        };
        strings.iter().all(|string| string.len() <= LONGEST_TABULATED).then_some(strings)
    }

    /// The strings of both arms of a choice, and how many are the first's.
    pub(super) fn joined_arms(&mut self, operands: &[SlotId]) -> Option<(Strings, usize)> {
        let (first, second) = (self.strings_of(operands[1])?, self.strings_of(operands[2])?);
        let count = first.len() + second.len();
        let joined = (first.iter().chain(&second).copied().collect(), first.len());
        (count <= MOST_JOINED && self.afford(count)).then_some(joined)
    }

    /// `choice` has the operands of a choice between texts, and the body of one between words.
    pub(super) fn add_listed_choice(
        &mut self,
        operation: &Operation,
        mut choice: NewStep,
        (strings, in_first): (Strings, usize),
    ) -> Result<(), Diagnostic> {
        let node = choice.node.clone();
        for (place, offset) in [(1, 0), (2, in_first as u64)] {
            let text = choice.operands[place];
            let index = match self.shortcuts.listings.get(&text) {
                Some(listing) => {
                    let step = NewStep::pure(&node, smallvec![listing.index], offset_body(offset));
                    self.add_hidden(operation, step, PortType::U64)?
                }
                None => self.add_literal_word(offset),
            };
            self.traits[index] = self.traits[text];
            choice.operands[place] = index;
        }
        let index = self.add_hidden(operation, choice, PortType::U64)?;
        self.add_entry(operation, &node, Listed { index, strings }).map(drop)
    }

    fn add_literal_word(&mut self, word: u64) -> SlotId {
        let slot = self.add_slot(PortType::U64, Life::Constant, WrittenBy::Other);
        let fits = self.slots[slot].set(ValueRef::U64(word));
        debug_assert!(fits);
        slot
    }

    /// Replaces a pure call by a table, if one index decides its result.
    pub(super) fn tabulate(&mut self, call: &Operation, id: StepId) -> Result<(), Diagnostic> {
        let Some((index, count)) = self.deciding_index(&self.steps[id]) else { return Ok(()) };
        let work = self.ledger.work_of(call).max(self.rationing.ceiling(call).unwrap_or(0.0));
        if !self.afford(count.saturating_mul(shortcut_items(work))) {
            return Ok(());
        }
        let step = &self.steps[id];
        let (node, port) = (step.label.node.clone(), self.port(step.results.start));
        let result = match self.answers(step, count) {
            None => return Ok(()),
            Some(Answers::Texts(strings)) => self.add_entry(call, &node, Listed { index, strings })?,
            Some(Answers::Words(words)) => {
                self.add_hidden(call, NewStep::pure(&node, smallvec![index], lookup_body(words, port)), port)?
            }
        };
        self.replace(id, result);
        self.give(call, result);
        Ok(())
    }

    /// The index of which each operand but the literals is an entry, and how many values it has.
    fn deciding_index(&self, step: &Step) -> Option<(SlotId, usize)> {
        let mut listings = step.operands.iter().filter(|&&slot| !self.is_literal(slot));
        let first = self.shortcuts.listings.get(listings.next()?)?;
        let shares_it = |slot| self.shortcuts.listings.get(slot).is_some_and(|other| other.index == first.index);
        let node = self.setting.registry.get(&step.label.node)?;
        let port = self.port(step.results.start);
        let can_be_run = node.is_foldable() && !node.from_host && !step.site.body.traits.takes_none;
        let can_be_held = port.is_word() || port == PortType::Str;
        (listings.all(shares_it) && can_be_run && can_be_held).then_some((first.index, first.strings.len()))
    }

    /// Runs a step on each string, in a frame of its own. Gives up at a failure, a `None` or a long text.
    fn answers(&self, step: &Step, count: usize) -> Option<Answers> {
        let mut slots: Vec<_> = step.operands.iter().map(|&slot| self.slots[slot].clone()).collect();
        let operands: Slots = Ids::first(slots.len()).iter().collect();
        let (result, port) = (SlotId(slots.len() as u32), self.port(step.results.start));
        slots.extend([port, PortType::Handle].map(Slot::new));
        let site = Site::bind(step.site.body.clone(), StepId::default(), &slots, &operands, Ids::from(result, 1))?;
        let (mut frame, mut words, mut texts) = (Frame::new(&slots), Vec::new(), Vec::<Box<str>>::new());
        for place in 0..count {
            for (&own, slot) in operands.iter().zip(&step.operands) {
                if let Some(listing) = self.shortcuts.listings.get(slot) {
                    let fits = frame[own].set(ValueRef::Str(&listing.strings[place]));
                    debug_assert!(fits);
                }
            }
            // SAFETY: the site was bound to the slots that this frame is a copy of.
            if unsafe { Site::call(frame.as_ptr(), &site) } != Status::OK || frame[result].none {
                return None;
            }
            match frame[result].as_str() {
                Some(text) if text.len() > LONGEST_TABULATED => return None,
                Some(text) => texts.push(text.into()),
                None => words.push(frame[result].word()),
            }
        }
        Some(if port == PortType::Str { Answers::Texts(texts.into_iter().collect()) } else { Answers::Words(words) })
    }
}
