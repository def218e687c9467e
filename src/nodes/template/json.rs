//! Templates that read the compact text of a JSON value in place of its tree.

use std::sync::Arc;

use super::{Part, Style, Template};
use crate::nodes::Shape;
use crate::value::{Encoding, HoleStyle, PortType};

/// What a text is known to be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum JsonText {
    /// That of an object or an array.
    OfContainer,
    OfAny,
}

impl Template {
    pub(super) fn shape(&self, wires: &[PortType], tile_operands: Option<usize>) -> Option<Arc<Shape>> {
        wires.contains(&PortType::Json).then(|| Arc::new(Shape::OverJson { template: self.clone(), tile_operands }))
    }

    /// Makes it write from the text of a wire what it wrote from the tree, and gives whether it can. The holes keep the
    /// type `json`, so the text does not count against the limit on text.
    pub fn take_json_text(&mut self, wire: usize, text: JsonText) -> bool {
        let can = text == JsonText::OfContainer || self.writes_only_whole(wire);
        if can {
            self.leave_as_it_is(wire);
        }
        can
    }

    /// Whether nothing looks at what kind of JSON a wire holds: no condition, and no hole that takes a string's quotes off.
    fn writes_only_whole(&self, json: usize) -> bool {
        self.0.iter().all(|part| match part {
            Part::Hole { wire, style: Style::Tile(hole), .. } => *wire != json || hole.encoding == Encoding::JsonValue,
            Part::If { wire, then, otherwise } => {
                *wire != json && then.writes_only_whole(json) && otherwise.writes_only_whole(json)
            }
            Part::Literal(_) | Part::Cell(_) | Part::Hole { .. } => true,
        })
    }

    /// Keeps a wire's text from being written as a JSON string.
    fn leave_as_it_is(&mut self, json: usize) {
        for part in &mut self.0 {
            match part {
                Part::Hole { wire, style, .. } if *wire == json => {
                    if matches!(style, Style::Json | Style::Tile(HoleStyle { encoding: Encoding::JsonValue, .. })) {
                        *style = Style::Display;
                    }
                }
                Part::If { then, otherwise, .. } => {
                    then.leave_as_it_is(json);
                    otherwise.leave_as_it_is(json);
                }
                Part::Literal(_) | Part::Cell(_) | Part::Hole { .. } => {}
            }
        }
    }
}
