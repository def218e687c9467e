//! The bodies that the plan's shortcuts are made of.

use std::sync::Arc;

use super::{Body, Extent, Radix, Shape, Word};
use crate::codegen::micro::{LookupTable, Rope, Strings};
use crate::value::{PortType, push_text};

impl Shape {
    /// That of the display text of bytes.
    pub const HEX: Self = Self::Encoder(Radix::Hex);

    /// The body that gives what `encoder` would make of this one's bytes, from this one's wires.
    pub fn encoded_by(&self, encoder: &Self) -> Option<Body> {
        let (Self::Encodable(encoded), &Self::Encoder(radix)) = (self, encoder) else { return None };
        Some(encoded(radix))
    }
}

impl Body {
    pub(crate) fn shaped(mut self, shape: Shape) -> Self {
        self.shape = Some(Arc::new(shape));
        self
    }
}

pub(super) fn extent_of(strings: &Strings) -> Extent {
    Extent::among(strings.iter().map(|string| &**string))
}

/// The string at an index, or the last.
pub(crate) fn entry_body(strings: &Strings) -> Body {
    let (held, inline, last) = (strings.clone(), strings.clone(), strings.len() - 1);
    Body::writer(move |out: &mut String, index: u64| push_text(&held[last.min(index as usize)], out))
        .expand(move |e| e.give(Rope::entry(&inline, e.int(0))))
        .of_extent(extent_of(strings))
}

/// The word at an index, as a value of type `port`. Past the last it is some value of that type.
pub(crate) fn lookup_body(words: Vec<u64>, port: PortType) -> Body {
    if port != PortType::F64 && words.len() <= 64 && words.iter().all(|&word| word <= 1) {
        let bits = words.iter().rev().fold(0, |bits, word| bits << 1 | word);
        let body = Body::new(move |index: u64| Word((bits >> (index % 64)) & 1));
        return body.expand(move |e| match bits.count_ones() {
            1 => e.give(e.int(0).eq(u64::from(bits.ilog2()))),
            _ => e.give((bits >> e.int(0)) & 1),
        });
    }
    let table = LookupTable::from(words);
    let (held, last) = (table.clone(), table.len() - 1);
    let body = Body::new(move |index: u64| Word(held[last.min(index as usize)]));
    if port == PortType::F64 {
        let floats: LookupTable<f64> = table.iter().copied().map(f64::from_bits).collect();
        return body.expand(move |e| e.give(floats.at(e.int(0))));
    }
    body.expand(move |e| e.give(table.at(e.int(0))))
}

/// An index, moved on by `offset`.
pub(crate) fn offset_body(offset: u64) -> Body {
    Body::new(move |index: u64| index.wrapping_add(offset)).expand(move |e| e.give(e.int(0) + offset))
}
