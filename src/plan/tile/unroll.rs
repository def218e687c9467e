//! Unrolls a tile into ordinary steps and a template over their results.
//!
//! A template needs all its wires. So an `if` stays in the template only if both arms read harmless wires. Otherwise
//! each arm becomes a text of its own, and a choice takes one.

use smallvec::smallvec;

use super::Survey;
use super::render::Tuples;
use crate::diagnostic::Diagnostic;
use crate::ir::{Block, Encoding, HoleFormat, HoleStyle, Operation, OperationKind, Projection};
use crate::map::Map;
use crate::nodes::{Part, Style, Template, all_present, truth};
use crate::plan::graph::{Life, WrittenBy};
use crate::plan::set_up::{GraphBuilder, SlotTraits, Slots};
use crate::runtime::SlotId;
use crate::value::{PortType, ValueRef};

/// A part of a template, over slots.
enum Sketch<'a> {
    Literal(&'a str),
    Hole(SlotId, HoleStyle),
    If(SlotId, [Vec<Sketch<'a>>; 2]),
}

/// How a tile takes the text of an arm.
const ARM: HoleStyle = HoleStyle { format: HoleFormat::Base, encoding: Encoding::Raw, required: true };

/// The slots that a template reads, and the place of each among them.
#[derive(Default)]
struct TemplateWires {
    slots: Slots,
    places: Map<SlotId, usize>,
}

impl TemplateWires {
    fn place(&mut self, slot: SlotId) -> usize {
        *self.places.get_or_insert_with(slot, || {
            self.slots.push(slot);
            self.slots.len() - 1
        })
    }
}

struct Unroller<'b, 's> {
    builder: &'b mut GraphBuilder<'s>,
    survey: &'b Survey,
    appends: usize,
}

impl GraphBuilder<'_> {
    /// Gives the number of appends.
    pub(super) fn add_unrolled_tile(
        &mut self,
        tile: &Operation,
        region: &Block,
        survey: &Survey,
    ) -> Result<usize, Diagnostic> {
        let mut unroller = Unroller { builder: self, survey, appends: 0 };
        let text = unroller.tile(tile, region)?;
        let appends = unroller.appends;
        self.traits[text].waits = false;
        Ok(appends)
    }
}

impl Unroller<'_, '_> {
    /// Gives the slot of the tile's text.
    fn tile(&mut self, tile: &Operation, region: &Block) -> Result<SlotId, Diagnostic> {
        // Inside the region the operands have been evaluated, whatever they are.
        let operands = self.builder.slots_of(&tile.operands);
        let outside: Vec<_> = operands.iter().map(|&slot| self.builder.traits[slot]).collect();
        for &slot in &operands {
            self.builder.traits[slot] = SlotTraits::AT_HAND;
        }
        let mut sketch = Vec::new();
        self.region(tile, region, &mut sketch)?;
        let needs_gate = !operands.is_empty() && !self.is_harmless(&sketch);
        for (&slot, traits) in operands.iter().zip(outside) {
            self.builder.traits[slot] = traits;
        }

        let mut text = self.text(tile, &operands, &sketch)?;
        if needs_gate {
            // If an operand is `None`, nothing else is needed.
            let is_present = self.builder.add_helper(tile, operands, all_present(), PortType::U64)?;
            let none = self.builder.add_slot(PortType::Str, Life::Constant, WrittenBy::Other);
            text = self.builder.add_choice(tile, smallvec![is_present, text, none])?;
        }
        if tile.volatile {
            self.builder.make_volatile(text);
        }
        self.builder.mark_if_unread(tile, text);
        self.builder.wire_slots[tile.results[0].index()] = text;
        Ok(text)
    }

    fn region<'a>(
        &mut self,
        tile: &Operation,
        region: &'a Block,
        sketch: &mut Vec<Sketch<'a>>,
    ) -> Result<(), Diagnostic> {
        for operation in &region.operations {
            let operands = self.builder.slots_of(&operation.operands);
            match &operation.kind {
                OperationKind::Constant(value) => self.builder.add_constant(operation, value),
                OperationKind::Call { node, .. } => {
                    self.builder.add_call_or_shortcut(
                        operation,
                        node,
                        self.builder.body_in_tile(operation, self.survey),
                    )?;
                }
                OperationKind::Choose => self.builder.add_choose_or_shortcut(operation)?,
                OperationKind::Tile(inner) => _ = self.tile(operation, inner)?,
                OperationKind::Append(text) => sketch.push(Sketch::Literal(text)),
                OperationKind::Hole(style) => sketch.push(Sketch::Hole(operands[0], *style)),
                OperationKind::If { then, otherwise } => {
                    sketch.push(self.branch(tile, operands[0], [then, otherwise])?);
                }
                OperationKind::For(projection) => self.projection(tile, projection, sketch)?,
            }
        }
        Ok(())
    }

    fn branch<'a>(
        &mut self,
        tile: &Operation,
        condition: SlotId,
        regions: [&'a Block; 2],
    ) -> Result<Sketch<'a>, Diagnostic> {
        let mut arms = [Vec::new(), Vec::new()];
        for (region, arm) in regions.into_iter().zip(&mut arms) {
            self.region(tile, region, arm)?;
        }
        if arms.iter().all(|arm| self.is_harmless(arm)) {
            return Ok(Sketch::If(condition, arms));
        }
        let body = truth(self.builder.port(condition));
        let condition = self.builder.add_helper(tile, smallvec![condition], body, PortType::U64)?;
        let operands = smallvec![condition, self.text(tile, &[], &arms[0])?, self.text(tile, &[], &arms[1])?];
        Ok(Sketch::Hole(self.builder.add_choice(tile, operands)?, ARM))
    }

    fn projection<'a>(
        &mut self,
        tile: &Operation,
        projection: &'a Projection,
        sketch: &mut Vec<Sketch<'a>>,
    ) -> Result<(), Diagnostic> {
        let Tuples::Fixed(tuples) = self.survey.tuples(projection) else {
            unreachable!("a tile whose tuples are not at hand is not unrolled")
        };
        for index in 0..tuples.len() {
            if index > 0 {
                sketch.push(Sketch::Literal(&projection.separator));
            }
            // The survey has checked every tuple.
            _ = tuples.get(index, &mut |element, value: ValueRef| {
                let slot = self.builder.define(projection.elements[element], value, Life::Constant, WrittenBy::Other);
                self.builder.traits[slot] = SlotTraits::AT_HAND;
            });
            self.region(tile, &projection.body, sketch)?;
        }
        Ok(())
    }

    fn is_harmless(&self, sketch: &[Sketch]) -> bool {
        sketch.iter().all(|part| match *part {
            Sketch::Literal(_) => true,
            // The arms of a branch that stays in the template are harmless.
            Sketch::Hole(slot, _) | Sketch::If(slot, _) => self.builder.traits[slot].is_harmless,
        })
    }

    /// Adds the step that writes a sketch, and gives `None` if one of `operands` is.
    fn text(&mut self, tile: &Operation, operands: &[SlotId], sketch: &[Sketch]) -> Result<SlotId, Diagnostic> {
        let mut wires = TemplateWires::default();
        for &slot in operands {
            wires.place(slot);
        }
        let distinct_operands = wires.slots.len();
        let template = self.template(sketch, &mut wires);
        self.appends += template.appends();
        let ports: Vec<_> = wires.slots.iter().map(|&slot| self.builder.port(slot)).collect();
        let body = template.into_tile(&ports, distinct_operands, self.builder.setting.build.limits.text_bytes);
        let text = self.builder.add_helper(tile, wires.slots, body, PortType::Str)?;
        self.builder.cut_template(tile, text)
    }

    fn template(&self, sketch: &[Sketch], wires: &mut TemplateWires) -> Template {
        let mut template = Template::default();
        for part in sketch {
            match *part {
                Sketch::Literal(text) => template.literal(text),
                Sketch::Hole(slot, style) => {
                    let port = self.builder.port(slot);
                    template.push(Part::Hole { wire: wires.place(slot), port, style: Style::Tile(style) });
                }
                Sketch::If(condition, ref arms) => {
                    let wire = wires.place(condition);
                    let [then, otherwise] = arms.each_ref().map(|arm| self.template(arm, wires));
                    template.push(Part::If { wire, then, otherwise });
                }
            }
        }
        template
    }
}
