//! For a realtime target: gives each text its room at build, and refuses a value whose length has no bound.

use std::cell::Cell;

use super::graph::{Graph, Life, Step, WrittenBy};
use crate::codegen::micro::{Builder, Dialect, Op, Piece, Rope, TEXT_OVERRUN};
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::{Function, InputKind};
use crate::nodes::{Expansion, Product, Registry, WireValue, class_of};
use crate::runtime::{Frame, InputId, Per, Slot, SlotId};
use crate::sorting;
use crate::value::PortType;

/// The most bytes that one text may be given.
const MOST_ROOM: usize = 1 << 20;

fn stored(slot: SlotId, longest: Option<usize>, plain: bool) -> Rope {
    Piece::Stored { at: Frame::offset(slot), longest, plain }.into()
}

impl Graph {
    /// Takes the host's word for the greatest length of some externs. The last for a name wins.
    pub(super) fn bound_inputs(&mut self, function: &Function, longest: &[(String, usize)]) -> Result<(), Diagnostic> {
        for (name, longest) in longest.iter().rev() {
            let is_named = |&(_, declared): &(InputId, &crate::ir::Input)| {
                *declared.name == **name && declared.kind == InputKind::Extern
            };
            let found = self.inputs.iter().zip(&function.inputs).find(is_named).map(|(input, _)| input);
            let Some(input) = found.filter(|input| self.port(input.slot()) == PortType::Str) else {
                let message = format!("expected an extern of type str in `longest_texts`, found `{name}`");
                return Err(Diagnostic::new(Code::UnknownName, message));
            };
            if self.longest_inputs.iter().all(|&(bounded, _)| bounded != input) {
                self.longest_inputs.push((input, *longest));
            }
        }
        sorting::sort(&mut self.longest_inputs);
        for &(input, longest) in &self.longest_inputs {
            let (declared, length) =
                (&function.inputs[input.index()], self.start[input.slot()].as_str().map_or(0, str::len));
            if length > longest {
                let message =
                    format!("expected at most {longest} bytes as the default of `{}`, found {length}", declared.name);
                return Err(Diagnostic::new(Code::Default, message).at(declared.position));
            }
        }
        Ok(())
    }

    /// A step that only externs reach counts too, since it runs in the row after one is written.
    pub(super) fn reserve_buffers(&mut self, registry: &Registry) -> Result<(), Diagnostic> {
        let mut texts = Per::like(&self.lives, None);
        for (slot, _) in self.lives.enumerated().filter(|(_, life)| **life == Life::Constant) {
            texts[slot] = Some(Rope::from(self.start[slot].as_str().unwrap_or("")));
        }
        for &(input, longest) in self.longest_inputs.iter().filter(|&&(_, longest)| longest <= MOST_ROOM) {
            texts[input.slot()] = Some(stored(input.slot(), Some(longest), false));
            self.start[input.slot()].reserve(longest);
        }
        for step in self.steps.iter().filter(|step| step.life != Life::Constant) {
            for (place, slot) in step.results.iter().enumerate() {
                let port = self.port(slot);
                if !(matches!(port, PortType::Str | PortType::Bytes | PortType::Dyn) || port.is_vector()) {
                    continue;
                }
                let rope = self.text_of(step, place, &texts);
                let Some(longest) = rope.as_ref().and_then(Rope::longest).filter(|&longest| longest <= MOST_ROOM)
                else {
                    return Err(self.unbounded(step, &texts, registry));
                };
                texts[slot] = Some(stored(slot, Some(longest), rope.is_some_and(|rope| rope.is_plain())));
                // After a call that appends, such as for a large float, emitted code asks for its whole room again.
                self.start[slot].reserve(2 * (longest + TEXT_OVERRUN));
            }
        }
        Ok(())
    }

    fn unbounded(&self, step: &Step, texts: &Per<SlotId, Option<Rope>>, registry: &Registry) -> Diagnostic {
        let (node, binding) = (&step.label.node, &step.label.binding);
        let why = "so it may allocate in a warm row, which a realtime target forbids";
        let message = format!("the length of what `{node}` gives in `{binding}` has no small bound, {why}");
        let is_open_input = |&slot: &SlotId| {
            self.written_by[slot] == WrittenBy::Input && self.port(slot) == PortType::Str && texts[slot].is_none()
        };
        let is_hosts_text = registry.get(node).is_some_and(|node| node.from_host)
            && step.results.iter().all(|slot| self.port(slot) == PortType::Str || self.port(slot).is_word());
        let hint = if is_hosts_text {
            Some(
                "declare a greatest length of at most 1 MiB on the node's body: `body.with_longest_text(BYTES)`".into(),
            )
        } else if step.operands.iter().any(is_open_input) {
            Some("state the greatest length of each `str` extern that it reads: `options.longest_texts.push((NAME.into(), BYTES));`".into())
        } else {
            None
        };
        Diagnostic { hint, ..Diagnostic::new(Code::Forbidden, message).at(step.label.position) }
    }

    /// What a step gives, by its host's word or by its expansion, as one of its results, for any numbers and for the `texts` that are known.
    fn text_of(&self, step: &Step, place: usize, texts: &Per<SlotId, Option<Rope>>) -> Option<Rope> {
        let result = step.results.iter().nth(place).filter(|&slot| self.port(slot) == PortType::Str);
        if let Some((slot, longest)) = result.zip(step.site.body.longest_text) {
            return Some(stored(slot, Some(longest), false));
        }
        // The micro-ops are thrown away, so any machine will do.
        let builder = Builder::new(Dialect { rounds_and_shuffles: true, for_listing: true, ..Dialect::default() }, 1);
        let operand = |&slot: &SlotId| {
            let (port, at) = (self.port(slot), Frame::offset(slot));
            let value = match class_of(port) {
                Some(class) => Product::Register(builder.value(Op::Load { at }, class, &[])),
                None if port == PortType::Str => {
                    texts[slot].clone().unwrap_or_else(|| stored(slot, None, false)).into()
                }
                None => Product::Opaque,
            };
            WireValue { port, value, none: builder.flag(at + Slot::NONE), at, wanted_in_slot: Cell::new(false) }
        };
        let operands: Vec<_> = step.operands.iter().map(operand).collect();
        let expansion = Expansion::new(&builder, &operands, builder.word(0));
        step.site.body.expand.as_ref()?.call(&expansion);
        if let Product::Text(rope) = expansion.finish().results.get(place)? { Some(rope.clone()) } else { None }
    }
}
