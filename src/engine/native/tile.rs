//! A scripted tile's outline, as loops and branches in emitted code.
//!
//! The code writes the text of a tile that goes well. Where rendering reaches a failure, a `None` that makes the tile
//! `None`, or the limit on text, it only notes a *doubt*. The script then renders the tile again, and decides. The
//! steps are pure, so that does not show.
//!
//! Counters and the doubt are kept in slots, so a loop has no variables, and may call or hold another.

use std::sync::Arc;

use super::translate::{Translator, is_short};
use crate::codegen::micro::{HoleSource, Int, Op, Piece, RegClass, Rope, TEXT_OVERRUN};
use crate::nodes::{Expanded, Expansion, Product};
use crate::plan::{Elements, Item, Repetition, TileOutline, TileText};
use crate::runtime::{Frame, Slot, SlotId, StepId};

struct TileWriter<'t, 'a> {
    translator: &'t mut Translator<'a>,
    outline: &'a TileOutline,
    out: SlotId,
    /// What is yet to be appended, in the region that is open.
    pending: Rope,
}

impl<'a> Translator<'a> {
    /// Writes a tile whose operands are in their slots, and gives a word that is not 0 where that is in doubt.
    pub(super) fn outlined_tile(&mut self, outline: &'a TileOutline) -> Int<'a> {
        let mut writer = TileWriter { translator: self, outline, out: outline.text.out, pending: Rope::default() };
        writer.store(outline.doubt, writer.word(0));
        writer.translator.is_in_tile = true;
        writer.text(&outline.text);
        writer.translator.is_in_tile = false;
        writer.load(outline.doubt, Slot::LOW)
    }
}

impl<'a> TileWriter<'_, 'a> {
    /// Writes a text from its start. Nothing is pending.
    fn text(&mut self, text: &'a TileText) {
        let (builder, outer) = (self.translator.builder, std::mem::replace(&mut self.out, text.out));
        self.store(text.out, self.word(0));
        builder.effect(Op::StoreFlag { at: Frame::offset(text.out) + Slot::NONE }, &[builder.word(0)]);
        for &operand in &text.operands {
            let none = builder.as_int(self.translator.read(operand).none);
            self.doubt_if(none | self.translator.taint_of(operand));
        }
        self.region(&text.items);
        self.doubt_if(self.is_too_long());
        self.out = outer;
    }

    fn word(&self, word: u64) -> Int<'a> {
        self.translator.builder.as_int(self.translator.builder.word(word))
    }

    fn load(&self, slot: SlotId, field: u32) -> Int<'a> {
        let builder = self.translator.builder;
        builder.as_int(builder.value(Op::Load { at: Frame::offset(slot) + field }, RegClass::Int, &[]))
    }

    fn store(&self, slot: SlotId, word: Int) {
        self.translator.builder.effect(Op::Store { at: Frame::offset(slot) + Slot::LOW }, &[word.id]);
    }

    fn is_too_long(&self) -> Int<'a> {
        self.load(self.out, Slot::LOW).gt(self.outline.limit as u64)
    }

    fn doubt_if(&self, condition: Int) {
        self.translator.builder.when(condition.id, || self.store(self.outline.doubt, self.word(1)));
    }

    fn add(&mut self, rope: Rope) {
        self.pending = std::mem::take(&mut self.pending) + rope;
    }

    /// Appends what is pending, once it has room.
    fn flush(&mut self) {
        let (rope, translator) = (std::mem::take(&mut self.pending), &*self.translator);
        if rope.0.is_empty() {
            return;
        }
        let room = rope.room() + TEXT_OVERRUN;
        let spare = self.load(self.out, Slot::CAPACITY) - self.load(self.out, Slot::LOW);
        // Any call makes the room, so this one need write nothing.
        let source = HoleSource::Slot(Frame::offset(self.outline.doubt));
        let nothing = Rope::from(Piece::Appended { source, append: Arc::new(|_, _| {}) });
        translator.builder.branch(spare.lt(room as u64).id, true, |is_short| {
            if is_short {
                translator.append(self.out, &nothing, room);
            }
        });
        translator.append(self.out, &rope, room);
    }

    /// Runs `translate`. What that puts in any of `slots` is there only on this path, so it is forgotten.
    fn on_this_path(&mut self, slots: &[SlotId], translate: impl FnOnce(&mut Translator) -> Expanded) -> Expanded {
        let before: Vec<_> = slots.iter().map(|&slot| (slot, self.translator.read(slot))).collect();
        let expanded = translate(self.translator);
        for (slot, held) in before {
            self.translator.put_back(slot, held);
        }
        expanded
    }

    /// What `expand` gives of a value that rendering needs.
    fn reach(&mut self, slot: SlotId, expand: impl Fn(&Expansion)) -> Product {
        self.doubt_if(self.translator.taint_of(slot));
        self.on_this_path(&[slot], |translator| translator.expand(&[slot], true, &expand)).results.remove(0)
    }

    fn region(&mut self, items: &'a [Item]) {
        let builder = self.translator.builder;
        for item in items {
            match item {
                &Item::Step(step) => self.step(step),
                Item::Literal(text) => self.add(text.as_str().into()),
                Item::Hole { value, template, is_required } => {
                    if *is_required {
                        let none = self.translator.read(*value).none;
                        self.doubt_if(builder.as_int(none));
                    }
                    let text = self.reach(*value, |e| e.give(template.rope(e, true)));
                    let Product::Text(rope) = text else { unreachable!("a template gives text") };
                    let rope = self.unless_too_long(rope);
                    self.add(rope);
                }
                Item::If { condition, truth, arms } => {
                    let truth = self.reach(*condition, |e| truth.call(e));
                    let Product::Register(truth) = truth else { unreachable!("a truth is a word") };
                    self.flush();
                    builder.branch(truth, false, |holds| self.region(&arms[usize::from(!holds)]));
                }
                Item::For(repetition) => self.repetition(repetition),
                Item::Tile(text) => {
                    self.flush();
                    self.text(text);
                    // What is read here is in scope for all its readers.
                    self.translator.read(text.out);
                }
            }
        }
        self.flush();
    }

    /// The script stops at the limit, and so must text that can be long.
    fn unless_too_long(&mut self, rope: Rope) -> Rope {
        if is_short(&rope) {
            return rope;
        }
        self.flush();
        Rope::choice(self.is_too_long(), Rope::default(), rope)
    }

    fn step(&mut self, id: StepId) {
        let step = &self.translator.graph.steps[id];
        let expand = step.site.body.expand.as_ref().expect("an outline has only inline steps");
        let Expanded { results, failure, none } = self.on_this_path(&step.operands, |translator| {
            translator.lay_out_bytes(id);
            translator.expand(&step.operands, step.site.body.traits.takes_none, &|e| expand.call(e))
        });
        let taint = self.translator.inherited_taint(id) | self.translator.builder.as_int(failure).ne(0);
        for (slot, value) in step.results.iter().zip(results) {
            self.translator.taints.insert(slot, taint.id);
            let value = match value {
                Product::Text(rope) if !is_short(&rope) => Rope::choice(taint, Rope::default(), rope).into(),
                other => other,
            };
            self.translator.hold(slot, value, none);
        }
    }

    fn repetition(&mut self, repetition: &'a Repetition) {
        let (builder, &Repetition { count, counter, .. }) = (self.translator.builder, repetition);
        self.flush();
        self.store(counter, self.word(0));
        builder.repeat_effects(|| {
            let load = Op::Load { at: Frame::offset(counter) + Slot::LOW };
            // SAFETY: only this loop writes the counter, and it ends when that reaches the count.
            let index = builder.as_int(unsafe { builder.bounded(load, &[], count - 1) });
            self.add(Rope::choice(index, repetition.separator.as_str().into(), Rope::default()));
            for (slot, elements) in &repetition.elements {
                let value = match *elements {
                    Elements::Stepped { first, step } => (index * step + first).into(),
                    Elements::Words(ref words) => words.at(index).into(),
                    Elements::Floats(ref floats) => floats.at(index).into(),
                    Elements::Texts(ref texts) => Rope::entry(texts, index).into(),
                };
                self.translator.hold(*slot, value, builder.word(0));
            }
            self.region(&repetition.body);
            self.store(counter, index + 1);
            self.is_too_long().select(count, index + 1).lt(count).id
        });
    }
}
