//! A template as the body of an unrolled tile, which sees `None`: a hole writes it, and an `if` takes it as false.

use std::sync::Arc;

use super::{Part, Style, TOO_LONG, Template, inline, is_true};
use crate::codegen::micro::{Int, Rope};
use crate::nodes::{Arguments, Body, Expansion, Results, UNCOUNTED_LENGTH};
use crate::value::{PortType, ValueRef};

/// 1 where a wire of this type is true as a tile's condition, and otherwise 0.
pub(crate) fn truth(port: PortType) -> Body {
    let body = Body::new(move |value: Option<ValueRef>| u64::from(value.is_some_and(|value| is_true(port, value))));
    if inline::has_inline_truth(port) { body.expand(|e| e.give(truth_inline(e, 0).ne(0))) } else { body }
}

fn truth_inline<'b>(e: &Expansion<'b>, wire: usize) -> Int<'b> {
    e.is_none(wire).select(0, inline::is_true(e, wire))
}

fn is_required(style: Style) -> bool {
    matches!(style, Style::Tile(hole) if hole.required)
}

struct Tile {
    template: Template,
    /// How many of the first wires make the tile `None` if they are.
    operands: usize,
    /// The wire of each hole that holds text.
    strings: Vec<usize>,
    has_required_hole: bool,
    may_fail: bool,
}

impl Template {
    /// Whether rendering reaches a required hole that holds `None`.
    fn lacks_a_value(&self, wires: Arguments) -> bool {
        self.0.iter().any(|part| match part {
            Part::Literal(_) | Part::Cell(_) => false,
            Part::Hole { wire, style, .. } => is_required(*style) && wires.get(*wire).is_none(),
            Part::If { wire, then, otherwise } => {
                let truth = wires.slot(*wire).is_some_and(|slot| is_true(slot.port(), slot.get()));
                if truth { then } else { otherwise }.lacks_a_value(wires)
            }
        })
    }

    /// The text in micro-ops, and the mask of `lacks_a_value`.
    fn tile_inline<'b>(&self, e: &Expansion<'b>, operands: usize) -> (Rope, Int<'b>) {
        let (mut rope, mut lacking) = (Rope::default(), e.word(0));
        for part in &self.0 {
            match *part {
                Part::Literal(ref text) => rope = rope + text.as_str(),
                Part::Cell(ref cell) => rope = rope + cell.rope(e),
                Part::Hole { wire, style, .. } if is_required(style) || wire < operands => {
                    rope = rope + style.rope(e, wire, false);
                    lacking = if wire < operands { lacking } else { lacking | e.is_none(wire) };
                }
                Part::Hole { wire, style, .. } => rope = rope + style.rope(e, wire, true),
                Part::If { wire, ref then, ref otherwise } => {
                    let truth = if wire < operands { inline::is_true(e, wire) } else { truth_inline(e, wire) };
                    let (then, otherwise) = (then.tile_inline(e, operands), otherwise.tile_inline(e, operands));
                    rope = rope + Rope::choice(truth, then.0, otherwise.0);
                    lacking = lacking | truth.select(then.1, otherwise.1);
                }
            }
        }
        (rope, lacking)
    }

    /// A body that gives the text, or `None` if one of the first `operands` wires is. It fails if its long strings
    /// together are longer than `limit`.
    pub fn into_tile(self, wires: &[PortType], operands: usize, limit: usize) -> Body {
        let (mut strings, mut has_required_hole, mut may_fail) = (Vec::new(), false, false);
        self.each_hole(&mut |wire, port, style| {
            strings.extend((port == PortType::Str).then_some(wire));
            has_required_hole |= is_required(style);
            may_fail |= style.may_fail(port);
        });
        let (is_inline, shape) = (self.is_inline(wires), self.shape(wires, Some(operands)));
        let tile = Arc::new(Tile { template: self, operands, strings, has_required_hole, may_fail });
        let held = tile.clone();
        // Without strings it cannot fail, and its type says so.
        let body = if tile.strings.is_empty() && !may_fail {
            Body::variadic(move |wires, results| _ = held.render(wires, results, limit))
        } else {
            Body::variadic(move |wires, results| held.render(wires, results, limit))
        };
        let mut body = body.taking_none().giving_none();
        body.shape = shape;
        if is_inline { body.expand(move |e| tile.expand(e, limit)) } else { body }
    }
}

impl Tile {
    fn render(&self, wires: Arguments, results: &mut Results, limit: usize) -> Result<(), &'static str> {
        let lacks_an_operand = (0..self.operands).any(|wire| wires.slot(wire).is_some_and(|slot| slot.none));
        if lacks_an_operand || self.has_required_hole && self.template.lacks_a_value(wires) {
            return Ok(());
        }
        let lengths = self.strings.iter().map(|&wire| wires.get(wire).as_str().map_or(0, str::len));
        let counted = lengths.filter(|&length| length > UNCOUNTED_LENGTH).sum::<usize>();
        if counted > limit {
            return Err(TOO_LONG);
        }
        if self.may_fail {
            self.template.check(wires)?;
        }
        results.fill(0, |out: &mut String| {
            crate::value::reserve_long(out, counted);
            self.template.render(wires, out);
        });
        Ok(())
    }

    fn expand(&self, e: &Expansion, limit: usize) {
        let lacks_an_operand = (0..self.operands).fold(e.word(0), |any, wire| any | e.is_none(wire));
        let mut counted = e.word(0);
        for &wire in &self.strings {
            if let Some(length) = e.unbounded_length(wire) {
                let length = length.gt(UNCOUNTED_LENGTH as u64).select(length, 0);
                counted = counted + if wire < self.operands { length } else { e.is_none(wire).select(0, length) };
            }
        }
        let too_long = counted.gt(limit as u64);
        let (rope, lacking) = self.template.tile_inline(e, self.operands);
        let none = lacks_an_operand | lacking;
        e.fail_if(none.select(0, too_long));
        e.none_if(none);
        // Text that is too long and does not fail, since the tile is `None`, must not be written either.
        let may_be_wasted = none.known() != Some(0) && too_long.known() != Some(0);
        e.give(if may_be_wasted { Rope::choice(none, Rope::default(), rope) } else { rope });
    }
}
