//! What a node's expansion sees: its operands as micro-op values, and a place for its results.

use std::cell::{Cell, RefCell};

use smallvec::SmallVec;

use crate::codegen::micro::{
    Appender, Builder, Float, HoleSource, Id, Int, Lanes, Needle, Op, Piece, RegClass, Rope, View,
};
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
    /// 0 where no choice takes what it gives.
    wanted: Cell<Option<Id>>,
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
        Self { builder, operands, skipped, wanted: Cell::new(None), results: RefCell::default(), failure, none }
    }

    /// Says that the results are thrown away where `condition` is 0.
    #[cfg(feature = "jit")]
    pub fn want_only_if(&self, condition: Int) {
        self.wanted.set(Some(condition.id));
    }

    /// 0 where the results are thrown away, so that costly work can be passed over.
    pub fn is_wanted(&self) -> Int<'b> {
        self.wanted.get().map_or(self.word(1), |wanted| self.builder.as_int(wanted))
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

    #[inline(never)]
    fn register(&self, wire: usize) -> Id {
        let Product::Register(id) = self.operands[wire].value else { panic!("wire {wire} is not held in a register") };
        id
    }

    /// A wire of up to 64 bits, other than `f64`, as its slot holds it.
    #[inline(never)]
    pub fn int(&self, wire: usize) -> Int<'b> {
        self.builder.as_int(self.register(wire))
    }

    #[inline(never)]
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

    /// The length of a text wire, unless it is known to be short. Text that may be long is a view, or is in its slot.
    pub fn unbounded_length(&self, wire: usize) -> Option<Int<'b>> {
        if self.text(wire).longest().is_some_and(|longest| longest <= super::UNCOUNTED_LENGTH) {
            return None;
        }
        if let [Piece::Borrowed { length, .. }] = self.text(wire).0[..] {
            return Some(self.builder.as_int(length));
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

    /// The bytes of a wire, for a body that reads those. Of a vector it has the first few, one for each element.
    pub fn view(&self, wire: usize) -> View<'b> {
        match &self.operands[wire].value {
            Product::Text(rope) => self.view_of(rope).expect("the text has been laid out in memory"),
            _ => self.view_of_slot(self.operands[wire].at, None),
        }
    }

    fn view_of(&self, text: &Rope) -> Option<View<'b>> {
        match text.0[..] {
            [Piece::Stored { at, longest, .. }] => Some(self.view_of_slot(at, longest)),
            [Piece::Borrowed { address, length, longest, .. }] => {
                // SAFETY: the piece says so.
                Some(unsafe { View::new(self.builder.as_int(address), self.builder.as_int(length), longest) })
            }
            _ => text.literal().map(|text| self.builder.view_of(text)),
        }
    }

    fn view_of_slot(&self, at: u32, longest: Option<usize>) -> View<'b> {
        let load = |field| self.builder.as_int(self.builder.value(Op::Load { at: at + field }, RegClass::Int, &[]));
        // SAFETY: a slot has a buffer even while it is `None`, and is written before a row reads it, if at all.
        unsafe { View::new(load(Slot::POINTER), load(Slot::LOW), longest) }
    }

    /// A wire of text as what another is compared with, for a body that reads bytes.
    pub fn needle(&self, wire: usize) -> Needle<'b, 'b> {
        let known = if let Product::Text(rope) = &self.operands[wire].value { rope.literal() } else { None };
        known.map_or_else(|| Needle::Wire(self.view(wire)), Needle::Known)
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
    #[inline(never)]
    pub fn word(&self, word: u64) -> Int<'b> {
        self.builder.as_int(self.builder.word(word))
    }

    /// `yes` unless `condition` is 0, for two values of one type.
    pub fn select(&self, condition: Int, yes: Product, no: Product) -> Product {
        match (yes, no) {
            (Product::Text(yes), Product::Text(no)) => {
                self.select_text(self.builder.as_int(condition.id), yes, no).into()
            }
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

    /// A choice between a view and other bytes in memory is a view too, so that neither is copied.
    fn select_text(&self, condition: Int<'b>, yes: Rope, no: Rope) -> Rope {
        if (yes.is_view() || no.is_view())
            && condition.known().is_none()
            && let Some((first, second)) = self.view_of(&yes).zip(self.view_of(&no))
        {
            let longest = yes.longest().zip(no.longest()).map(|(a, b)| a.max(b));
            // SAFETY: it is one of the two texts.
            return unsafe { first.or_else(condition, second).text(longest, yes.is_plain() && no.is_plain()) };
        }
        Rope::choice(condition, yes, no)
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
        Int::repeat(start, |variables| {
            let (next, again) = body(variables);
            (next, self.builder.as_int(self.skipped).select(0, again))
        })
    }

    /// Gives the next result.
    #[inline(never)]
    pub fn give(&self, result: impl Into<Product>) {
        self.results.borrow_mut().push(result.into());
    }

    /// Fails the step unless `condition` is 0. The cause comes from running the body on the same operands.
    #[inline(never)]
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
