//! Makes the outline of a scripted tile: its region as plain loops and branches over inline steps, which native code can run
//! with no renderer. A tile with a call, an effect or tuples that are not at hand has none.

use super::Survey;
use super::render::Tuples;
use crate::codegen::micro::{LookupTable, Strings};
use crate::ir::{Block, Operation, OperationKind, Projection};
use crate::nodes::{Part, Purity, Style, Template, truth};
use crate::plan::graph::{Life, WrittenBy};
use crate::plan::set_up::GraphBuilder;
use crate::plan::tile_outline::{Elements, Item, Repetition, TileOutline, TileText};
use crate::runtime::{Ids, Slot};
use crate::value::{PortType, ValueRef};

/// The most regions around an item. Translating them recurses.
const DEEPEST: usize = 16;

struct Outliner<'b, 's> {
    builder: &'b mut GraphBuilder<'s>,
    survey: &'b Survey,
    /// The most tuples that a rendering can visit.
    repeats: u64,
}

impl GraphBuilder<'_> {
    /// Outlines a tile whose script has been written.
    pub(super) fn outline(&mut self, tile: &Operation, region: &Block, survey: &Survey) -> Option<TileOutline> {
        if !self.setting.takes_shortcuts || survey.purity() != Purity::Pure {
            return None;
        }
        let mut outliner = Outliner { builder: self, survey, repeats: 0 };
        let text = outliner.text(tile, region, 0, 1)?;
        if outliner.repeats > self.setting.build.limits.tile_repeats as u64 {
            return None;
        }
        let doubt = self.add_slot(PortType::U64, Life::Row, WrittenBy::Other);
        let slots = Ids { start: text.out, end: self.slots.next_id() };
        Some(TileOutline { text, doubt, slots, limit: self.setting.build.limits.text_bytes })
    }
}

impl Outliner<'_, '_> {
    fn text(&mut self, tile: &Operation, region: &Block, depth: usize, times: u64) -> Option<TileText> {
        let (out, operands) = (self.builder.slots_of(&tile.results)[0], self.builder.slots_of(&tile.operands).to_vec());
        Some(TileText { out, operands, items: self.region(region, depth, times)? })
    }

    /// `times` is how often the region can be rendered.
    fn region(&mut self, region: &Block, depth: usize, times: u64) -> Option<Vec<Item>> {
        if depth > DEEPEST {
            return None;
        }
        let mut items = Vec::new();
        for operation in &region.operations {
            let operands = self.builder.slots_of(&operation.operands);
            match &operation.kind {
                OperationKind::Constant(_) => {}
                OperationKind::Call { .. } | OperationKind::Choose => {
                    let result = self.builder.wire_slots[operation.results.first()?.index()];
                    let WrittenBy::Step(id) = self.builder.written_by[result] else { return None };
                    match &self.builder.steps[id] {
                        step if step.life == Life::Constant => {}
                        step if step.is_branched_over() => return None,
                        _ => items.push(Item::Step(id)),
                    }
                }
                OperationKind::Tile(inner) => items.push(Item::Tile(self.text(operation, inner, depth + 1, times)?)),
                OperationKind::Append(text) => items.push(Item::Literal(text.clone())),
                OperationKind::Hole(hole) => {
                    let (port, style) = (self.builder.port(operands[0]), Style::Tile(*hole));
                    if style.may_fail(port) || port.may_hold_host_code() {
                        return None;
                    }
                    let mut template = Template::default();
                    template.push(Part::Hole { wire: 0, port, style });
                    items.push(Item::Hole { value: operands[0], template, is_required: hole.required });
                }
                OperationKind::If { then, otherwise } => {
                    let truth = truth(self.builder.port(operands[0])).expand.clone()?;
                    let arms = [self.region(then, depth + 1, times)?, self.region(otherwise, depth + 1, times)?];
                    items.push(Item::If { condition: operands[0], truth, arms });
                }
                OperationKind::For(projection) => items.extend(self.projection(projection, depth, times)?),
            }
        }
        Some(items)
    }

    /// One with no tuples gives no item.
    fn projection(&mut self, projection: &Projection, depth: usize, times: u64) -> Option<Option<Item>> {
        let Tuples::Fixed(tuples) = self.survey.tuples(projection) else { return None };
        let (count, times) = (tuples.len(), times.checked_mul(tuples.len())?);
        if count == 0 {
            return Some(None);
        }
        self.repeats = self.repeats.checked_add(times)?;
        let slots = self.builder.slots_of(&projection.elements);
        if !self.builder.afford(usize::try_from(count).ok()?.checked_mul(slots.len().max(1))?) {
            return None;
        }
        let mut columns: Vec<_> = slots.iter().map(|&slot| ElementValues::new(self.builder.port(slot))).collect();
        for index in 0..count {
            tuples.get(index, &mut |element, value| columns[element].push(value)).ok()?;
        }
        let elements = slots.into_iter().zip(columns).map(|(slot, column)| Some((slot, column.finish(count)?)));
        Some(Some(Item::For(Repetition {
            count,
            elements: elements.collect::<Option<_>>()?,
            separator: projection.separator.clone(),
            body: self.region(&projection.body, depth + 1, times)?,
            counter: self.builder.add_slot(PortType::U64, Life::Row, WrittenBy::Other),
        })))
    }
}

/// The values of one element so far, but for any that native code cannot hold as its type.
struct ElementValues {
    slot: Slot,
    words: Vec<u64>,
    texts: Vec<Box<str>>,
}

impl ElementValues {
    fn new(port: PortType) -> Self {
        Self { slot: Slot::new(port), words: Vec::new(), texts: Vec::new() }
    }

    fn push(&mut self, value: ValueRef) {
        if value.is_none() || !self.slot.set(value) {
            return;
        }
        match self.slot.as_str() {
            Some(text) => self.texts.push(text.into()),
            None if self.slot.port().is_word() => self.words.push(self.slot.word()),
            None => {}
        }
    }

    fn finish(self, count: u64) -> Option<Elements> {
        let Self { slot, words, texts } = self;
        if (words.len() + texts.len()) as u64 != count {
            return None;
        }
        let Some(&first) = words.first() else { return Some(Elements::Texts(Strings::from_iter(texts))) };
        let step = words.get(1).map_or(0, |second| second.wrapping_sub(first));
        Some(match slot.port() {
            PortType::F64 => Elements::Floats(words.into_iter().map(f64::from_bits).collect()),
            _ if words.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step) => {
                Elements::Stepped { first, step }
            }
            _ => Elements::Words(LookupTable::from(words)),
        })
    }
}
