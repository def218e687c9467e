//! Rules of cost that several families share.

use crate::nodes::{Bill, Node, Sizes, Style};
use crate::value::{JSON_NODE_SIZE, PortType};

/// The size of the tree that a byte of JSON text can become, as in `{"":0}`; and the work of reading it.
const TREE_A_BYTE: f64 = 42.0;
const READING_A_BYTE: f64 = 180.0;

/// The slowest float to read from text needs long arithmetic.
const READING_A_FLOAT: f64 = 3000.0;

impl Node {
    /// Declares that it gives one of its wires, or a part of one.
    pub(super) fn passing_on(self) -> Self {
        self.costing(|sizes| Bill::new(2.0 * sizes.total(), sizes.largest()))
    }

    /// Declares that no size changes what it costs.
    pub(super) fn of_any_size(self) -> Self {
        self.giving_bytes(0)
    }
}

/// That of a wire's text, with no exponent in a float.
pub(super) fn of_text(sizes: Sizes, wire: usize) -> Bill {
    let text = Style::Joined.rate(sizes.port(wire)).at(sizes.bytes(wire));
    Bill::new(text.work, text.bytes)
}

/// That of a wire as `debug_repr` shows it, where a byte may become `\u{1f}` or `255, `.
pub(super) fn of_debug_text(sizes: Sizes, wire: usize) -> Bill {
    let (text, size) = (of_text(sizes, wire), sizes.bytes(wire));
    Bill::new(text.work + 50.0 * size, 16.0 + text.size.max(6.0 * size + 2.0))
}

/// That of comparing its wires. Extension values are compared by their text.
pub(super) fn of_comparison(sizes: Sizes) -> Bill {
    let work = |wire| sizes.bytes(wire) * if sizes.port(wire).may_hold_host_code() { 50.0 } else { 3.0 };
    Bill::of_work((0..sizes.count()).map(work).sum())
}

/// The size of a wire's JSON form.
pub(super) fn tree_size(sizes: Sizes, wire: usize) -> f64 {
    let (node, size) = (JSON_NODE_SIZE as f64, sizes.bytes(wire));
    match sizes.port(wire) {
        PortType::Json => size.max(node),
        PortType::Str => node + size,
        PortType::Bytes => node + 4.0 + 2.0 * size,
        // A partition is an object of eight members.
        PortType::Ext => node + 29.0 * size,
        PortType::Dyn => node * (17.0 + size),
        port if port.is_vector() => node * (1.0 + size / port.element_size() as f64),
        port if port.is_register() => 17.0 * node,
        _ => node + 40.0,
    }
}

/// That of building a tree, and of dropping the one before.
pub(super) fn of_tree(size: f64) -> Bill {
    Bill::new(100.0 + 1.5 * size, size)
}

pub(super) fn of_reading_json(length: f64) -> Bill {
    Bill::new(READING_A_FLOAT + READING_A_BYTE * length, JSON_NODE_SIZE as f64 + TREE_A_BYTE * length)
}

/// That of converting a wire to a type.
pub(super) fn of_conversion(sizes: Sizes, wire: usize, to: PortType) -> Bill {
    let (from, size) = (sizes.port(wire), sizes.bytes(wire));
    let may_be_text = matches!(from, PortType::Str | PortType::Bytes | PortType::Dyn);
    let reading = if may_be_text || from == PortType::Json { READING_A_FLOAT } else { 0.0 };
    match to {
        _ if from == to || to == PortType::Dyn || to == PortType::Ext => Bill::new(size, size),
        PortType::Str => of_text(sizes, wire),
        PortType::Bytes if matches!(from, PortType::Json | PortType::Dyn | PortType::Ext) => of_text(sizes, wire),
        PortType::Bytes => Bill::new(3.0 * size, size + 16.0),
        PortType::Json => {
            let (built, read) = (of_tree(tree_size(sizes, wire)), of_reading_json(size));
            if may_be_text { Bill::new(built.work.max(read.work), built.size.max(read.size)) } else { built }
        }
        _ if to.is_vector() => {
            let elements =
                if from == PortType::Json { size / JSON_NODE_SIZE as f64 } else { size / from.element_size() as f64 };
            // An `f16` that lies near a tie is read more than once.
            let readings = if to == PortType::VecF16 { 3.0 } else { 1.0 };
            let work = if may_be_text { readings * READING_A_BYTE * size } else { size + 20.0 * elements };
            Bill::new(reading + work, (elements + 16.0) * to.element_size() as f64)
        }
        _ => Bill::of_work(reading + 6.0 * size),
    }
}
