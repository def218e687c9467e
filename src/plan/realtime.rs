//! For a realtime target: gives each text its room at build, and refuses a value whose length has no bound.

use std::cell::Cell;

use super::graph::{Graph, Life, Step};
use crate::diagnostic::{Code, Diagnostic};
use crate::codegen::micro::{Builder, Dialect, Op, Piece, Rope, TEXT_OVERRUN};
use crate::runtime::{Frame, Slot};
use crate::nodes::{Expansion, Operand, Product, class_of};
use crate::value::{PortType};

/// The most bytes that one text may be given.
const MOST_ROOM: usize = 1 << 20;

/// The micro-ops are thrown away, so any machine will do.
const DIALECT: Dialect = Dialect { rounds_and_shuffles: true, vectors: None, for_listing: true, marks_steps: false };

impl Graph {
    pub(super) fn reserve_buffers(&mut self) -> Result<(), Diagnostic> {
        let constant = |(slot, life): (&Slot, &Life)| {
            (*life == Life::Constant).then(|| Rope::from(slot.get().as_str().unwrap_or("")))
        };
        let mut texts: Vec<_> = self.start.slots().iter().zip(&self.lives).map(constant).collect();
        // The other steps run only at build, or after the host writes an extern.
        for step in self.steps.iter().filter(|step| step.life >= Life::Row) {
            for (place, slot) in step.results.clone().enumerate() {
                let port = self.port(slot);
                if !(matches!(port, PortType::Str | PortType::Bytes | PortType::Dyn) || port.is_vector()) {
                    continue;
                }
                let text = self.text_of(step, place, &texts).and_then(|rope| Some((rope.longest()?, rope.is_plain())));
                let (bound, plain) = text.filter(|&(bound, _)| bound <= MOST_ROOM).ok_or_else(|| {
                    let (node, binding) = (&step.label.node, &step.label.binding);
                    let why = "so it may allocate in a warm row, which a realtime target forbids";
                    let message = format!("the length of what `{node}` gives in `{binding}` has no small bound, {why}");
                    Diagnostic::new(Code::Forbidden, message).at(step.label.position)
                })?;
                texts[slot as usize] =
                    Some(Piece::Stored { at: Frame::offset(slot), longest: Some(bound), plain }.into());
                // After a call that appends, such as for a large float, emitted code asks for its whole room again.
                self.start.slots_mut()[slot as usize].try_edit_text(|text| text.reserve(2 * (bound + TEXT_OVERRUN)));
            }
        }
        Ok(())
    }

    /// What a step's expansion gives as one of its results, for any numbers and for the `texts` that are known.
    fn text_of(&self, step: &Step, place: usize, texts: &[Option<Rope>]) -> Option<Rope> {
        let (expand, builder) = (step.site.body.expand.as_ref()?, Builder::new(DIALECT, 1));
        let operand = |&slot: &u32| {
            let (port, at) = (self.port(slot), Frame::offset(slot));
            let value = match class_of(port) {
                Some(class) => Product::Register(builder.value(Op::Load { at }, class, &[])),
                None if port == PortType::Str => {
                    let unknown = || Piece::Stored { at, longest: None, plain: false }.into();
                    Product::Text(texts[slot as usize].clone().unwrap_or_else(unknown))
                }
                None => Product::Opaque,
            };
            let none = builder.bounded(Op::LoadFlag { at: at + Slot::NONE }, &[], 1);
            Operand { port, value, none, at, wanted_in_slot: Cell::new(false) }
        };
        let operands: Vec<_> = step.operands.iter().map(operand).collect();
        let expansion = Expansion::new(&builder, &operands, builder.word(0));
        expand(&expansion);
        if let Product::Text(rope) = expansion.finish().0.get(place)? { Some(rope.clone()) } else { None }
    }
}
