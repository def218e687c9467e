//! Shorter ways to a step's result, found while a graph is built from the [`Shape`]s that bodies declare.
//!
//! A shortcut must not show. It reads the wires that the step would have, in their order, and fails as that would. A
//! program that is built for the interpreter takes none, so the oracle runs the steps as they are written.

mod encoded;
mod json;
mod known;
mod listing;
mod sets;
mod size_check;

pub(super) use known::Shortcuts;

use super::budget::SHORTCUT_ITEM;
use super::graph::{Appearance, Demand, Life, WrittenBy};
use super::set_up::{GraphBuilder, NewStep};
use crate::diagnostic::Diagnostic;
use crate::ir::{Name, Operation};
use crate::map::Set;
use crate::nodes::{Body, Purity, Shape, choice};
use crate::runtime::{SlotId, StepId};
use crate::value::PortType;

impl GraphBuilder<'_> {
    /// Adds a call, by a shortcut if it has one.
    pub(super) fn add_call_or_shortcut(
        &mut self,
        call: &Operation,
        node: &Name,
        (body, purity): (Body, Purity),
    ) -> Result<(), Diagnostic> {
        let operands = self.slots_of(&call.operands);
        let may_be_cut = purity == Purity::Pure && !body.traits.each_row && self.may_cut(call, &operands);
        let shape = body.shape.clone().filter(|_| self.setting.takes_shortcuts && !call.volatile);
        match shape.as_deref().filter(|_| may_be_cut) {
            Some(Shape::Listed { strings, index }) => return self.add_listed(call, node, operands, strings, index),
            Some(Shape::Selected { of_words }) => {
                if let Some(arms) = self.joined_arms(&operands) {
                    return self.add_listed_choice(call, NewStep::pure(node, operands, of_words.clone()), arms);
                }
            }
            _ => {}
        }
        let step = self.add_call(call, node, operands, (body, purity))?;
        match shape.as_deref() {
            Some(Shape::Json(builder)) => self.note_json(step, builder),
            Some(encoder @ Shape::Encoder(_)) => self.cut_encoder(call, step, encoder)?,
            Some(Shape::JsonText) => self.cut_json_text(call, step)?,
            Some(Shape::OverJson { .. }) => {
                let text = self.cut_template(call, self.steps[step].results.start)?;
                self.mark_if_unread(call, text);
                self.wire_slots[call.results[0].index()] = text;
            }
            _ if may_be_cut => self.tabulate(call, step)?,
            _ => {}
        }
        Ok(())
    }

    /// Gives the slot that stands for the text of a template, which has just been added.
    pub(super) fn cut_template(&mut self, operation: &Operation, text: SlotId) -> Result<SlotId, Diagnostic> {
        let WrittenBy::Step(step) = self.written_by[text] else { return Ok(text) };
        match self.steps[step].site.body.shape.clone().as_deref() {
            Some(Shape::OverJson { template, tile_operands }) => {
                self.cut_json_holes(operation, step, template, *tile_operands)
            }
            _ => Ok(text),
        }
    }

    /// Adds a choice, by a shortcut if it has one.
    pub(super) fn add_choose_or_shortcut(&mut self, choose: &Operation) -> Result<(), Diagnostic> {
        let operands = self.slots_of(&choose.operands);
        let may_be_cut = self.may_cut(choose, &operands);
        if may_be_cut && let Some(arms) = self.joined_arms(&operands) {
            let step = NewStep::pure(&"choose".into(), operands, choice(PortType::U64));
            return self.add_listed_choice(choose, NewStep { demand: Demand::Chosen, ..step }, arms);
        }
        let step = self.add_choose(choose)?;
        if may_be_cut {
            self.note_link(step);
        }
        Ok(())
    }

    /// Gives a text to each output of JSON or bytes that has a shorter way to one, for the rows that are only written.
    /// Gives the slots of both.
    pub(super) fn add_output_texts(&mut self) -> Result<Vec<(SlotId, SlotId)>, Diagnostic> {
        let (function, mut pairs) = (self.function, Vec::new());
        let wires = function.outputs.iter().map(|output| output.wire.index());
        let outputs: Set<_> =
            wires.filter(|&wire| matches!(function.types[wire], PortType::Json | PortType::Bytes)).collect();
        for operation in &function.body.operations {
            let Some(wire) = operation.results.first().filter(|wire| outputs.contains(&wire.index())) else { continue };
            let slot = self.wire_slots[wire.index()];
            if self.json_text_of(slot).is_some() {
                pairs.push((slot, self.add_json_text(operation, slot, None)?));
            } else if let Some(spelling) = self.spelling(slot, &Shape::HEX) {
                pairs.push((slot, self.add_hidden(operation, spelling, PortType::Str)?));
            }
        }
        Ok(pairs)
    }

    /// Takes on `work` more, if there is room for it.
    pub(in crate::plan) fn afford(&mut self, work: usize) -> bool {
        let (cost, purse) = (SHORTCUT_ITEM * work as f64, &self.setting.build.outside.shortcuts_purse);
        let fits = work <= known::MOST_WORK - self.shortcuts.work && purse.spend_if_left(cost);
        if fits {
            self.shortcuts.work += work;
        }
        fits
    }

    /// What is folded gains nothing.
    fn may_cut(&self, operation: &Operation, operands: &[SlotId]) -> bool {
        let varies = operands.iter().any(|&slot| self.lives[slot] != Life::Constant);
        self.setting.takes_shortcuts && varies && !operation.volatile && operation.results.len() == 1
    }

    /// Whether a slot holds its value already, before anything is folded.
    fn is_literal(&self, slot: SlotId) -> bool {
        self.lives[slot] == Life::Constant && self.written_by[slot] == WrittenBy::Other
    }

    /// Adds a step that serves a shortcut, and gives the slot of its result.
    fn add_hidden(&mut self, operation: &Operation, step: NewStep, port: PortType) -> Result<SlotId, Diagnostic> {
        let slot = self.add_part(operation, step, port)?;
        self.show(slot, Appearance::Hidden);
        Ok(slot)
    }

    fn show(&mut self, slot: SlotId, appearance: Appearance) {
        if let WrittenBy::Step(step) = self.written_by[slot] {
            self.steps[step].appearance = appearance;
        }
    }

    /// Makes `slot` the result of an operation.
    fn give(&mut self, operation: &Operation, slot: SlotId) {
        self.show(slot, Appearance::Shortcut);
        self.mark_if_unread(operation, slot);
        self.wire_slots[operation.results[0].index()] = slot;
    }

    /// Has `slot` stand for the result of `step`. Tiles go by that step's traits still, so that they are laid out, and
    /// logged, alike on every engine.
    fn replace(&mut self, step: StepId, slot: SlotId) {
        let step = &mut self.steps[step];
        (step.appearance, step.is_unread) = (Appearance::Hidden, false);
        self.traits[slot] = self.traits[step.results.start];
    }
}
