//! Text as a list of appends: the one mechanism behind interpolation, `+` on strings, tiles and the row writers.

mod body;
mod cell;
mod hole;
mod inline;
mod insert;
mod json;
mod logical;
mod nodes;
mod rates;
mod row;
mod tile;

pub(crate) use hole::{Style, has_truth, is_true, widened};
pub(crate) use json::JsonText;
pub(super) use nodes::add;
pub(crate) use rates::{Rate, Rates, rate_in_row};
pub(crate) use row::RowColumn;
pub use row::RowFormat;
pub(crate) use tile::truth;

use super::{Arguments, Expansion, Extent};
use crate::codegen::micro::Rope;
use crate::value::{Literal, PortType, ValueRef};

pub(crate) const TOO_LONG: &str = "the text is longer than the limit `text_bytes`";

#[derive(Clone, Debug)]
pub(crate) enum Part {
    Literal(Literal),
    Cell(cell::Cell),
    Hole { wire: usize, port: PortType, style: Style },
    If { wire: usize, then: Template, otherwise: Template },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Template(Vec<Part>);

impl Template {
    pub fn literal(&mut self, text: &str) {
        if !text.is_empty() && !matches!(self.0.last(), Some(Part::Literal(_))) {
            self.0.push(Part::Literal(Literal::default()));
        }
        if let Some(Part::Literal(last)) = self.0.last_mut() {
            last.extend(text);
        }
    }

    pub fn push(&mut self, part: Part) {
        self.0.push(part);
    }

    /// The number of appends, in both arms of each branch.
    pub fn appends(&self) -> usize {
        let count = |part: &Part| match part {
            Part::If { then, otherwise, .. } => then.appends() + otherwise.appends(),
            _ => 1,
        };
        self.0.iter().map(count).sum()
    }

    fn each_hole(&self, visit: &mut impl FnMut(usize, PortType, Style)) {
        for part in &self.0 {
            match part {
                Part::Literal(_) | Part::Cell(_) => {}
                Part::Hole { wire, port, style } => visit(*wire, *port, *style),
                Part::If { then, otherwise, .. } => [then, otherwise].iter().for_each(|arm| arm.each_hole(visit)),
            }
        }
    }

    pub fn render(&self, wires: Arguments, out: &mut String) {
        for part in &self.0 {
            match part {
                Part::Literal(text) => text.write(out),
                Part::Cell(cell) => match wires.slot(cell.wire) {
                    Some(slot) if slot.holds_a(PortType::U64) => cell.write(ValueRef::U64(slot.word()), out),
                    _ => cell.write(wires.get(cell.wire), out),
                },
                Part::Hole { wire, port, style } => render_hole(wires, *wire, *port, *style, out),
                Part::If { wire, then, otherwise } => {
                    let truth = wires.slot(*wire).is_some_and(|slot| is_true(slot.port(), slot.get()));
                    if truth { then } else { otherwise }.render(wires, out);
                }
            }
        }
    }

    /// The same text in micro-ops. Unless `sees_none`, the text does not matter where a wire is `None`.
    pub fn rope(&self, e: &Expansion, sees_none: bool) -> Rope {
        self.0.iter().fold(Rope::default(), |rope, part| match part {
            Part::Literal(text) => rope + text.as_str(),
            Part::Cell(cell) => rope + cell.rope(e),
            Part::Hole { wire, style, .. } => rope + style.rope(e, *wire, sees_none),
            Part::If { wire, then, otherwise } => {
                rope + Rope::choice(inline::is_true(e, *wire), then.rope(e, sees_none), otherwise.rope(e, sees_none))
            }
        })
    }

    fn is_inline(&self, wires: &[PortType]) -> bool {
        self.0.iter().all(|part| match part {
            Part::If { wire, then, otherwise } => {
                inline::has_inline_truth(wires[*wire]) && then.is_inline(wires) && otherwise.is_inline(wires)
            }
            Part::Hole { wire, port, style } => !style.may_fail(*port) && !wires[*wire].may_hold_host_code(),
            Part::Cell(cell) => !wires[cell.wire].may_hold_host_code(),
            Part::Literal(_) => true,
        })
    }

    fn extent(&self, wires: &[Extent]) -> Extent {
        let extent = |part: &Part| match part {
            Part::Literal(text) => Extent::of(text.as_str()),
            Part::Hole { wire, port, style } => style.extent(*port, wires[*wire]),
            Part::Cell(_) | Part::If { .. } => Extent::default(),
        };
        self.0.iter().map(extent).fold(Extent::plain(0), Extent::then)
    }

    /// Whether each hole that rendering reaches can write its value.
    fn check(&self, wires: Arguments) -> Result<(), &'static str> {
        for part in &self.0 {
            match part {
                Part::Literal(_) | Part::Cell(_) => {}
                Part::Hole { wire, style, .. } => style.check(wires.get(*wire))?,
                Part::If { wire, then, otherwise } => {
                    let truth = wires.slot(*wire).is_some_and(|slot| is_true(slot.port(), slot.get()));
                    if truth { then } else { otherwise }.check(wires)?;
                }
            }
        }
        Ok(())
    }
}

/// Apart from `render`, whose frame an unoptimized build would otherwise make too large for deep nesting.
#[inline]
fn render_hole(wires: Arguments, wire: usize, port: PortType, style: Style, out: &mut String) {
    match wires.slot(wire) {
        // Each of these is the same call, compiled for one type.
        Some(slot) if slot.holds_a(PortType::U64) => style.write(PortType::U64, ValueRef::U64(slot.word()), out),
        Some(slot) if slot.holds_a(PortType::F64) => {
            style.write(PortType::F64, ValueRef::F64(f64::from_bits(slot.word())), out)
        }
        _ => style.write_any(port, wires.get(wire), out),
    }
}
