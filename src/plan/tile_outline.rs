//! A scripted tile as native code runs it.
#![cfg_attr(not(feature = "jit"), expect(dead_code))]

use std::sync::Arc;

use crate::codegen::micro::{LookupTable, Strings};
use crate::nodes::{Expand, Template};
use crate::runtime::{Ids, SlotId, StepId};

pub(crate) struct TileOutline {
    pub text: TileText,
    /// A word for native code to note in that the script must decide.
    pub doubt: SlotId,
    /// All that a rendering writes.
    pub slots: Ids<SlotId>,
    /// The most bytes of the text.
    pub limit: usize,
}

/// The tile's own text, or that of one inside it.
pub(crate) struct TileText {
    pub out: SlotId,
    /// If one of these is `None`, so is the text.
    pub operands: Vec<SlotId>,
    pub items: Vec<Item>,
}

pub(crate) enum Item {
    /// A step that is pure and inline. It may run although no hole needs it.
    Step(StepId),
    Literal(String),
    /// The template has that one wire.
    Hole {
        value: SlotId,
        template: Template,
        is_required: bool,
    },
    If {
        condition: SlotId,
        truth: Arc<dyn Expand>,
        arms: [Vec<Item>; 2],
    },
    For(Repetition),
    /// It too is rendered although no hole may need it.
    Tile(TileText),
}

pub(crate) struct Repetition {
    /// At least one.
    pub count: u64,
    /// A word for native code to count in.
    pub counter: SlotId,
    pub elements: Vec<(SlotId, Elements)>,
    pub separator: String,
    pub body: Vec<Item>,
}

/// The value of an element in each tuple.
pub(crate) enum Elements {
    Stepped { first: u64, step: u64 },
    Words(LookupTable<u64>),
    Floats(LookupTable<f64>),
    Texts(Strings),
}
