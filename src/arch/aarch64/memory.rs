//! Templates that read and write slots, tables, columns and text.

use dynasmrt::DynasmApi;

use super::{Assembler, CURSOR, FAR, FRAME, ROW, SCRATCH};
use crate::arch::UUID_DASHES;
use crate::codegen::Operand;
use crate::codegen::micro::{Class, Op};

/// What one load or store moves, and in which kind of register.
#[derive(Clone, Copy)]
pub(super) enum Width {
    Byte,
    /// The low 32 bits of a word.
    Half,
    Word,
    Single,
    Double,
    Quad,
}

impl From<Class> for Width {
    fn from(class: Class) -> Self {
        match class {
            Class::Int => Self::Word,
            Class::Float => Self::Double,
            _ => Self::Quad,
        }
    }
}

/// Defines `load` or `store` for any offset: scaled if it can be, else unscaled, else through `x17`.
macro_rules! access {
    ($name:ident, $scaled:ident $unscaled:ident, $scaled_byte:ident $unscaled_byte:ident) => {
        pub(super) fn $name(&mut self, width: Width, register: u8, base: u8, offset: u32) {
            let size = match width {
                Width::Byte => 1,
                Width::Half | Width::Single => 4,
                Width::Word | Width::Double => 8,
                Width::Quad => 16,
            };
            match (width, offset.is_multiple_of(size) && offset / size < 4096) {
                (Width::Byte, true) => a64!(self; $scaled_byte W(register), [XSP(base), offset]),
                (Width::Half, true) => a64!(self; $scaled W(register), [XSP(base), offset]),
                (Width::Word, true) => a64!(self; $scaled X(register), [XSP(base), offset]),
                (Width::Single, true) => a64!(self; $scaled S(register), [XSP(base), offset]),
                (Width::Double, true) => a64!(self; $scaled D(register), [XSP(base), offset]),
                (Width::Quad, true) => a64!(self; $scaled Q(register), [XSP(base), offset]),
                _ if offset > 255 => {
                    self.add_constant(FAR, base, offset.into());
                    self.$name(width, register, FAR, 0);
                }
                (Width::Byte, _) => a64!(self; $unscaled_byte W(register), [XSP(base), offset as i32]),
                (Width::Half, _) => a64!(self; $unscaled W(register), [XSP(base), offset as i32]),
                (Width::Word, _) => a64!(self; $unscaled X(register), [XSP(base), offset as i32]),
                (Width::Single, _) => a64!(self; $unscaled S(register), [XSP(base), offset as i32]),
                (Width::Double, _) => a64!(self; $unscaled D(register), [XSP(base), offset as i32]),
                (Width::Quad, _) => a64!(self; $unscaled Q(register), [XSP(base), offset as i32]),
            }
        }
    };
}

impl Assembler {
    access!(load, ldr ldur, ldrb ldurb);
    access!(store, str stur, strb sturb);

    pub(super) fn memory(&mut self, op: Op, class: Class, to: u8, a: Operand, b: Operand) {
        match (op, a, b) {
            (Op::Load { at }, ..) => self.load(class.into(), to, FRAME, at),
            (Op::LoadFlag { at }, ..) => self.load(Width::Byte, to, FRAME, at),
            (Op::Store { at } | Op::StoreFlag { at }, Operand::Constant(_), _) => {
                self.load_word(SCRATCH, a);
                self.store(if matches!(op, Op::Store { .. }) { Width::Word } else { Width::Byte }, SCRATCH, FRAME, at);
            }
            (Op::Store { at }, ..) => self.store(class.into(), a.number(), FRAME, at),
            (Op::StoreFlag { at }, ..) => self.store(Width::Byte, a.number(), FRAME, at),

            (Op::Lookup { skip, .. }, _, Operand::Constant(index)) => {
                self.load(class.into(), to, a.number(), 8 * (skip + index as u32))
            }
            (Op::Lookup { skip, .. }, ..) => self.load_indexed(class, to, a.number(), b.number(), skip),
            (Op::LoadColumn { skip }, ..) => self.load_indexed(class, to, a.number(), ROW, skip),
            (Op::StoreColumn { skip: 0 }, ..) if class == Class::Int => {
                a64!(self; str X(b.number()), [XSP(a.number()), x20, lsl 3])
            }
            (Op::StoreColumn { skip: 0 }, ..) => a64!(self; str D(b.number()), [XSP(a.number()), x20, lsl 3]),
            (Op::StoreColumn { skip }, ..) => {
                a64!(self; add x16, X(a.number()), x20, lsl 3);
                self.store(class.into(), b.number(), SCRATCH, 8 * skip);
            }
            (Op::Row, ..) => self.add_constant(to, ROW, 0),

            (Op::SetCursor, ..) => self.load_word(CURSOR, a),
            (Op::Cursor, ..) => a64!(self; mov X(to), x19),
            (Op::Advance { by }, Operand::Constant(more), _) => self.add_constant(CURSOR, CURSOR, u64::from(by) + more),
            (Op::Advance { by }, ..) => {
                a64!(self; add x19, x19, X(a.number()));
                if by > 0 {
                    self.add_constant(CURSOR, CURSOR, by.into());
                }
            }
            (Op::Put { to, bytes: 1 }, ..) => self.store(Width::Byte, a.number(), CURSOR, to),
            (Op::Put { to, bytes: 2 | 4 }, ..) => self.store(Width::Half, a.number(), CURSOR, to),
            (Op::Put { to, .. }, ..) => self.store(Width::Word, a.number(), CURSOR, to),
            (Op::PutBlock { to, from }, ..) => {
                self.load(Width::Quad, 31, a.number(), from);
                self.store(Width::Quad, 31, CURSOR, to);
            }
            (Op::PutHex { to, upper }, ..) => {
                a64!(self; rev x16, X(a.number()));
                self.hex_digits(SCRATCH, upper);
                self.store(Width::Quad, 31, CURSOR, to);
            }
            (Op::PutUuid { to }, ..) => self.uuid(to, a.number(), b.number()),
            _ => unreachable!("{op:?} is control flow, which `jit::emit` lays out"),
        }
    }

    fn load_indexed(&mut self, class: Class, to: u8, base: u8, index: u8, skip: u32) {
        match (skip, class) {
            (0, Class::Int) => a64!(self; ldr X(to), [XSP(base), X(index), lsl 3]),
            (0, _) => a64!(self; ldr D(to), [XSP(base), X(index), lsl 3]),
            _ => {
                a64!(self; add x16, X(base), X(index), lsl 3);
                self.load(class.into(), to, SCRATCH, 8 * skip);
            }
        }
    }

    /// Leaves in `v31` two hex digits for each byte of a word, lowest byte first.
    fn hex_digits(&mut self, word: u8, upper: bool) {
        let gap = u32::from(if upper { b'A' } else { b'a' } - b'0' - 10);
        a64!(self
            ; fmov d31, X(word); ushr v30.B8, v31.B8, 4; zip1 v31.B16, v30.B16, v31.B16
            ; movi v30.B16, 15; and v31.B16, v31.B16, v30.B16
            ; movi v30.B16, 9; cmhi v30.B16, v31.B16, v30.B16; movi v29.B16, gap; and v30.B16, v30.B16, v29.B16
            ; orr v31.H8, 0x30; orr v31.H8, 0x30, lsl 8; add v31.B16, v31.B16, v30.B16
        );
    }

    /// Each group is put in place by a store that overlaps its neighbour, and the dashes go in last.
    fn uuid(&mut self, to: u32, low: u8, high: u8) {
        self.add_constant(FAR, CURSOR, to.into());
        self.hex_digits(high, false);
        self.store(Width::Quad, 31, FAR, 20);
        self.store(Width::Single, 31, FAR, 19);
        self.hex_digits(low, false);
        self.store(Width::Double, 31, FAR, 0);
        a64!(self; ext v31.B16, v31.B16, v31.B16, 8; movz w16, u32::from(b'-'));
        self.store(Width::Double, 31, FAR, 10);
        self.store(Width::Single, 31, FAR, 9);
        UUID_DASHES.into_iter().for_each(|dash| self.store(Width::Byte, SCRATCH, FAR, dash));
    }
}
