//! What a node's expansion sees: its operands as micro-op values, and a place for its results.

use std::cell::{Cell, RefCell};

use smallvec::SmallVec;

use crate::codegen::micro::{Appender, Builder, Float, HoleSource, Id, Int, Lanes, Op, Piece, RegClass, Rope};
use crate::runtime::Slot;
use crate::value::PortType;

/// A wire's value while a function is built.
#[derive(Clone)]
pub(crate) enum Product {
    /// A word, a float or 16 bytes. As a result of type `vec_f32`, those bytes are its four elements.
    Register(Id),
    Text(Rope),
    /// Only Rust can read it.
    Opaque,
}

/// The class of register that holds a type, if one does.
pub(crate) fn class_of(port: PortType) -> Option<RegClass> {
    match port {
        PortType::F64 => Some(RegClass::Float),
        PortType::U128 | PortType::I128 => Some(RegClass::Lanes),
        _ if port.is_register() => Some(RegClass::Lanes),
        _ => port.is_word().then_some(RegClass::Int),
    }
}

/// One of an expansion's operands.
pub(crate) struct WireValue {
    pub port: PortType,
    pub value: Product,
    /// 1 where the wire is `None`. Its value is then some value of its type.
    pub none: Id,
    /// The frame offset of its slot.
    pub at: u32,
    /// Whether the expansion reads the slot, which must then be filled.
    pub wanted_in_slot: Cell<bool>,
}

/// What an expansion has made.
pub(crate) struct Expanded {
    pub results: SmallVec<[Product; 2]>,
    /// Not 0 where the step fails.
    pub failure: Id,
    /// 1 where the results are `None`.
    pub none: Id,
}

/// An expansion runs on `None` wires and on operands that make it fail, and its results are then ignored. So it must
/// give some value of the result's type, or any word, for any operands.
pub(crate) struct Expansion<'b> {
    builder: &'b Builder,
    operands: &'b [WireValue],
    /// 1 where the step does not run.
    skipped: Id,
    results: RefCell<SmallVec<[Product; 2]>>,
    failure: Cell<Id>,
    none: Cell<Id>,
}

impl From<Int<'_>> for Product {
    fn from(value: Int) -> Self {
        Self::Register(value.id)
    }
}

impl From<Float<'_>> for Product {
    fn from(value: Float) -> Self {
        Self::Register(value.id)
    }
}

impl From<Lanes<'_>> for Product {
    fn from(value: Lanes) -> Self {
        Self::Register(value.id)
    }
}

impl From<Rope> for Product {
    fn from(rope: Rope) -> Self {
        Self::Text(rope)
    }
}

impl<'b> Expansion<'b> {
    pub fn new(builder: &'b Builder, operands: &'b [WireValue], skipped: Id) -> Self {
        let (failure, none) = (Cell::new(builder.word(0)), Cell::new(skipped));
        Self { builder, operands, skipped, results: RefCell::default(), failure, none }
    }

    pub fn finish(self) -> Expanded {
        let failure = self.builder.as_int(self.skipped).select(0, self.builder.as_int(self.failure.get()));
        Expanded { results: self.results.into_inner(), failure: failure.id, none: self.none.get() }
    }

    /// Whether it is for a batch, on a machine whose lanes can round.
    pub fn is_for_lanes(&self) -> bool {
        self.builder.dialect.is_sketch && self.builder.dialect.rounds_and_shuffles
    }

    pub fn wire_count(&self) -> usize {
        self.operands.len()
    }

    pub fn port(&self, wire: usize) -> PortType {
        self.operands[wire].port
    }

    fn register(&self, wire: usize) -> Id {
        let Product::Register(id) = self.operands[wire].value else { panic!("wire {wire} is not held in a register") };
        id
    }

    /// A wire of up to 64 bits, other than `f64`, as its slot holds it.
    pub fn int(&self, wire: usize) -> Int<'b> {
        self.builder.as_int(self.register(wire))
    }

    pub fn float(&self, wire: usize) -> Float<'b> {
        self.builder.as_float(self.register(wire))
    }

    /// A register or a 128-bit integer.
    pub fn lanes(&self, wire: usize) -> Lanes<'b> {
        self.builder.as_lanes(self.register(wire))
    }

    pub fn text(&self, wire: usize) -> Rope {
        let Product::Text(rope) = &self.operands[wire].value else { panic!("wire {wire} is not text") };
        rope.clone()
    }

    /// A wire of a numeric, register or text type, to be given as it is.
    pub fn wire(&self, wire: usize) -> Product {
        self.operands[wire].value.clone()
    }

    /// Text that Rust makes from a wire, `None` included. Nothing catches a panic there, so it must run no host's code.
    pub fn appended(&self, wire: usize, append: Appender) -> Rope {
        assert!(!self.port(wire).may_hold_host_code(), "a template over this type is not inline");
        let operand = &self.operands[wire];
        if let (Product::Text(rope), Some(0)) = (&operand.value, self.is_none(wire).known())
            && let [Piece::Borrowed { address, length, .. }] = rope.0[..]
        {
            return Piece::Appended { source: HoleSource::Text { address, length }, append }.into();
        }
        operand.wanted_in_slot.set(true);
        Piece::Appended { source: HoleSource::Slot(operand.at), append }.into()
    }

    /// The length of a text wire, unless it is known to be short. Text that may be long is always in its slot.
    pub fn unbounded_length(&self, wire: usize) -> Option<Int<'b>> {
        if self.text(wire).longest().is_some_and(|longest| longest <= super::UNCOUNTED_LENGTH) {
            return None;
        }
        let length = Op::Load { at: self.operands[wire].at + Slot::LOW };
        Some(self.builder.as_int(self.builder.value(length, RegClass::Int, &[])))
    }

    /// The length of a text that is just what a slot holds, or is borrowed.
    pub fn stored_length(&self, text: &Rope) -> Option<Int<'b>> {
        Some(self.builder.as_int(match text.0[..] {
            [Piece::Stored { at, .. }] => self.builder.value(Op::Load { at: at + Slot::LOW }, RegClass::Int, &[]),
            [Piece::Borrowed { length, .. }] => length,
            _ => return None,
        }))
    }

    /// The address and the length of the text of a body that reads bytes, unless that is a literal.
    pub fn bytes(&self, text: &Rope) -> (Int<'b>, Int<'b>) {
        let load = |at| self.builder.value(Op::Load { at }, RegClass::Int, &[]);
        let (address, length) = match text.0[..] {
            [Piece::Stored { at, .. }] => (load(at + Slot::POINTER), load(at + Slot::LOW)),
            [Piece::Borrowed { address, length, .. }] => (address, length),
            _ => panic!("the text does not lie in memory"),
        };
        (self.builder.as_int(address), self.builder.as_int(length))
    }

    pub fn address_of<T>(&self, data: &'static T) -> Int<'b> {
        self.builder.as_int(self.builder.address_of_static(data))
    }

    /// The word at an address, which must be readable whatever the operands are.
    pub fn word_at(&self, address: Int<'b>) -> Int<'b> {
        let lookup = Op::Lookup { skip: 0, length: u32::MAX };
        self.builder.as_int(self.builder.value(lookup, RegClass::Int, &[address.id, self.builder.word(0)]))
    }

    /// The length of a `vec_f32` wire, and its four elements from `offset` on, or zeros if it has fewer.
    pub fn four_singles(&self, wire: usize, offset: Int<'b>) -> (Int<'b>, Lanes<'b>) {
        static ZEROS: [u64; 2] = [0; 2];
        assert_eq!(self.port(wire), PortType::VecF32);
        let load = |op, operands: &[Id]| self.builder.as_int(self.builder.value(op, RegClass::Int, operands));
        let [length, start] =
            [Slot::LOW, Slot::POINTER].map(|field| load(Op::Load { at: self.operands[wire].at + field }, &[]));
        let zeros = self.builder.as_int(self.builder.address_of_static(&ZEROS));
        let address = (length - offset.min(length)).ge(4).select(start + offset * 4, zeros);
        let [low, high] = [0, 1].map(|skip| load(Op::Lookup { skip, length: 2 }, &[address.id, self.word(0).id]));
        (length, low.join(high))
    }

    /// A constant.
    pub fn word(&self, word: u64) -> Int<'b> {
        self.builder.as_int(self.builder.word(word))
    }

    /// `yes` unless `condition` is 0, for two values of one type.
    pub fn select(&self, condition: Int, yes: Product, no: Product) -> Product {
        match (yes, no) {
            (Product::Text(yes), Product::Text(no)) => Rope::choice(condition, yes, no).into(),
            (Product::Register(yes), Product::Register(no)) => match self.builder.instruction(yes).class {
                RegClass::Lanes => {
                    let (yes, no) = (self.builder.as_lanes(yes), self.builder.as_lanes(no));
                    let low = self.builder.as_int(condition.id).select(yes.low_half(), no.low_half());
                    low.join(self.builder.as_int(condition.id).select(yes.high_half(), no.high_half())).into()
                }
                _ => Product::Register(self.builder.select(condition.id, yes, no)),
            },
            _ => panic!("the two values are not of one inline type"),
        }
    }

    /// 1 where a wire is `None`, for a body that takes that.
    pub fn is_none(&self, wire: usize) -> Int<'b> {
        self.builder.as_int(self.operands[wire].none)
    }

    /// Runs `body` at least once, and again while its condition is not 0. It may not call, which `floor` and its kin
    /// do on a baseline x86-64. The body must be marked `looping` unless the rounds are few.
    pub fn repeat<const N: usize>(
        &self,
        start: [Int<'b>; N],
        body: impl FnOnce([Int<'b>; N]) -> ([Int<'b>; N], Int<'b>),
    ) -> [Int<'b>; N] {
        let as_int = |id| self.builder.as_int(id);
        let ids = self.builder.repeat(start.map(|value| value.id), |variables| {
            let (next, again) = body(variables.map(as_int));
            (next.map(|value| value.id), as_int(self.skipped).select(0, again).id)
        });
        ids.map(as_int)
    }

    /// Gives the next result.
    pub fn give(&self, result: impl Into<Product>) {
        self.results.borrow_mut().push(result.into());
    }

    /// Fails the step unless `condition` is 0. The cause comes from running the body on the same operands.
    pub fn fail_if(&self, condition: Int<'b>) {
        self.failure.set((self.builder.as_int(self.failure.get()) | condition).id);
    }

    pub(super) fn drop_checks(&self) {
        self.failure.set(self.builder.word(0));
    }

    /// Makes the results `None` unless `condition` is 0.
    pub fn none_if(&self, condition: Int<'b>) {
        self.none.set((self.builder.as_int(self.none.get()) | condition.ne(0)).id);
    }
}
