//! Where only the text of a JSON value is wanted, a template writes it from the wires that it is built of, its *leaves*.
//!
//! The steps that build the tree stay in the graph for those that want the tree. They fail if it is too large, which the
//! extents of the leaves rule out for most. For any other a [`SizeCheck`] stands where the step would have run.

use std::sync::Arc;

use super::known::{Built, JsonForm};
use super::size_check::{SizeCheck, fixed_weight, weight_of_text};
use crate::diagnostic::Diagnostic;
use crate::ir::Operation;
use crate::map::Map;
use crate::nodes::{Body, JsonBuilder, JsonText, Part, Site, Style, Template};
use crate::plan::graph::Life;
use crate::plan::set_up::{GraphBuilder, NewStep, Slots};
use crate::runtime::{Frame, SlotId, StepId};
use crate::value::{PortType, ValueRef};

/// The most steps on a path to a leaf. The functions here recurse so deep.
const DEEPEST: usize = 32;

/// What a value is made of.
#[derive(Default)]
struct Makings {
    /// Its leaves and checks, in the order that the steps would reach them.
    wires: Slots,
    /// The leaves whose weight has no bound, each as often as it stands in the value.
    unbounded: Vec<SlotId>,
    /// The steps that build it, in order.
    steps: Vec<StepId>,
}

impl GraphBuilder<'_> {
    /// Notes what a step builds, if that is known and cannot be too large by its form alone.
    pub(super) fn note_json(&mut self, step: StepId, builder: &JsonBuilder) {
        let operands = self.steps[step].operands.clone();
        let key = if let JsonBuilder::Member(key) = builder { key.len() } else { 0 };
        let (mut weight, mut size, mut depth) = (weight_of_text(key).saturating_add(weight_of_text(0)), 1usize, 1);
        for &slot in &operands {
            match self.shortcuts.trees.get(&slot) {
                Some(part) => {
                    weight = weight.saturating_add(part.weight);
                    (size, depth) = (size.saturating_add(part.size), depth.max(part.depth + 1));
                }
                None if self.port(slot).may_hold_host_code() => return,
                None => (weight, size) = (weight.saturating_add(self.weight(slot).unwrap_or(0)), size + 1),
            }
        }
        // The lanes of a register are one level more.
        let fits = weight <= self.json_room() && depth < self.setting.build.limits.nesting.min(DEEPEST);
        if fits
            && self.afford(size)
            && let Some(form) = self.form(builder, &operands)
        {
            let built = Built { step, form, weight, size, depth, check: None };
            self.shortcuts.trees.insert(self.steps[step].results.start, built);
        }
    }

    fn json_room(&self) -> usize {
        self.setting.build.limits.json_bytes.min(self.setting.build.limits.text_bytes)
    }

    fn weight(&self, leaf: SlotId) -> Option<usize> {
        fixed_weight(self.port(leaf), self.extent(leaf))
    }

    fn form_of(&self, slot: SlotId) -> JsonForm {
        self.shortcuts.trees.get(&slot).map_or(JsonForm::Leaf(slot), |built| built.form.clone())
    }

    fn form(&self, builder: &JsonBuilder, operands: &[SlotId]) -> Option<JsonForm> {
        Some(match builder {
            JsonBuilder::Value => self.form_of(operands[0]),
            JsonBuilder::Member(key) => JsonForm::Object([(key.clone(), self.form_of(operands[0]))].into()),
            JsonBuilder::Array => JsonForm::Array(operands.iter().map(|&slot| self.form_of(slot)).collect()),
            JsonBuilder::Merged => {
                let (mut members, mut places) = (Vec::new(), Map::<Arc<str>, _>::default());
                for &slot in operands {
                    let JsonForm::Object(part) = self.form_of(slot) else { return None };
                    // A later member takes the place of one of its name.
                    for member in part.iter().cloned() {
                        match *places.get_or_insert_with(member.0.clone(), || members.len()) {
                            place if place < members.len() => members[place] = member,
                            _ => members.push(member),
                        }
                    }
                }
                JsonForm::Object(members.into())
            }
        })
    }

    /// What kind of text a slot's JSON would have, if it can be written with no tree.
    pub(super) fn json_text_of(&mut self, slot: SlotId) -> Option<JsonText> {
        let built = self.shortcuts.trees.get(&slot).filter(|_| self.lives[slot] != Life::Constant)?;
        let kind = if let JsonForm::Leaf(_) = built.form { JsonText::OfAny } else { JsonText::OfContainer };
        let work = built.size * built.depth;
        self.afford(work).then_some(kind)
    }

    /// Replaces a step that gives the compact text of its one operand.
    pub(super) fn cut_json_text(&mut self, call: &Operation, step: StepId) -> Result<(), Diagnostic> {
        let tree = self.steps[step].operands[0];
        if self.json_text_of(tree).is_none() {
            return Ok(());
        }
        let text = self.add_json_text(call, tree, Some(step))?;
        self.replace(step, text);
        self.give(call, text);
        Ok(())
    }

    /// Replaces a template's step by one that reads the texts of its JSON operands. Gives the slot of the result.
    pub(super) fn cut_json_holes(
        &mut self,
        operation: &Operation,
        step: StepId,
        template: &Template,
        tile_operands: Option<usize>,
    ) -> Result<SlotId, Diagnostic> {
        let mut operands = self.steps[step].operands.clone();
        let mut template = template.clone();
        for (wire, slot) in operands.iter_mut().enumerate() {
            if self.json_text_of(*slot).is_some_and(|kind| template.take_json_text(wire, kind)) {
                *slot = self.add_json_text(operation, *slot, None)?;
                self.shortcuts.json_texts.push(*slot);
            }
        }
        if operands == self.steps[step].operands {
            return Ok(self.steps[step].results.start);
        }
        let ports: Vec<_> = operands.iter().map(|&slot| self.port(slot)).collect();
        let limit = self.setting.build.limits.text_bytes;
        let body = match tile_operands {
            Some(count) => template.into_tile(&ports, count, limit),
            None => template.into_body(&ports, limit),
        };
        let new = NewStep::pure(&self.steps[step].label.node, operands, body);
        let text = self.add_part(operation, new, PortType::Str)?;
        self.replace(step, text);
        Ok(text)
    }

    /// Adds the step that writes a tree's text. `reader` is a step that fails if that is too long.
    pub(super) fn add_json_text(
        &mut self,
        operation: &Operation,
        tree: SlotId,
        reader: Option<StepId>,
    ) -> Result<SlotId, Diagnostic> {
        let mut makings = Makings::default();
        self.gather(operation, tree, &mut makings)?;
        if let Some(reader) = reader.filter(|_| !makings.unbounded.is_empty()) {
            makings.steps.push(reader);
            let check = self.add_check(operation, tree, &makings)?;
            makings.wires.push(check);
        }
        let places = makings.wires.iter().enumerate().map(|(place, &slot)| (slot, place)).collect();
        let mut template = Template::default();
        self.write_form(&self.form_of(tree), &places, &mut template);
        let ports: Vec<_> = makings.wires.iter().map(|&slot| self.port(slot)).collect();
        let body = template.into_tile(&ports, 0, usize::MAX).unfailing_if(true);
        let node = &self.steps[reader.unwrap_or(self.shortcuts.trees[&tree].step)].label.node;
        self.add_hidden(operation, NewStep::pure(node, makings.wires, body), PortType::Str)
    }

    fn gather(&mut self, operation: &Operation, slot: SlotId, into: &mut Makings) -> Result<(), Diagnostic> {
        let Some(&Built { step, check, .. }) = self.shortcuts.trees.get(&slot) else {
            into.wires.push(slot);
            into.unbounded.extend(self.weight(slot).is_none().then_some(slot));
            return Ok(());
        };
        let mut own = Makings::default();
        for operand in self.steps[step].operands.clone() {
            self.gather(operation, operand, &mut own)?;
        }
        own.steps.push(step);
        if !own.unbounded.is_empty() && !self.steps[step].is_quiet() {
            let check = check.map_or_else(|| self.add_check(operation, slot, &own), Ok)?;
            if let Some(built) = self.shortcuts.trees.get_mut(&slot) {
                built.check = Some(check);
            }
            own.wires.push(check);
        }
        into.wires.extend(own.wires);
        into.unbounded.extend(own.unbounded);
        into.steps.extend(own.steps);
        Ok(())
    }

    fn add_check(&mut self, operation: &Operation, tree: SlotId, makings: &Makings) -> Result<SlotId, Diagnostic> {
        let built = &self.shortcuts.trees[&tree];
        let check = SizeCheck {
            leaves: makings.unbounded.iter().map(|&slot| Frame::offset(slot)).collect(),
            room: self.json_room() - built.weight,
            depth: self.setting.build.limits.nesting - built.depth,
            sites: makings.steps.iter().map(|&step| Site::clone(&self.steps[step].site)).collect(),
        };
        let step = NewStep::pure(&self.steps[built.step].label.node, makings.wires.clone(), Body::driver(check));
        self.add_hidden(operation, step, PortType::Str)
    }

    fn write_form(&self, form: &JsonForm, places: &Map<SlotId, usize>, template: &mut Template) {
        match form {
            JsonForm::Leaf(slot) => {
                let port = self.port(*slot);
                let style = if port == PortType::Bytes { Style::Base64Json } else { Style::Json };
                template.push(Part::Hole { wire: places[slot], port, style });
            }
            JsonForm::Array(items) => {
                template.literal("[");
                for (place, item) in items.iter().enumerate() {
                    template.literal(if place == 0 { "" } else { "," });
                    self.write_form(item, places, template);
                }
                template.literal("]");
            }
            JsonForm::Object(members) => {
                template.literal("{");
                for (place, (key, member)) in members.iter().enumerate() {
                    let mut lead = String::from(if place == 0 { "" } else { "," });
                    ValueRef::Str(key).write_json(&mut lead);
                    template.literal(&(lead + ":"));
                    self.write_form(member, places, template);
                }
                template.literal("}");
            }
        }
    }
}
