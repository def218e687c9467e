//! Templates that read and write slots, tables, columns and text.

use dynasmrt::DynasmApi;

use super::encoder::{CURSOR, Encoder, FAR, FRAME, SCRATCH};
use crate::arch::recipes::UUID_DASHES;
use crate::codegen::Operand;
use crate::codegen::micro::RegClass;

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

impl From<RegClass> for Width {
    fn from(class: RegClass) -> Self {
        match class {
            RegClass::Int => Self::Word,
            RegClass::Float => Self::Double,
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

impl Encoder {
    access!(load, ldr ldur, ldrb ldurb);
    access!(store, str stur, strb sturb);

    /// A constant goes through `x16`.
    pub(super) fn store_in_frame(&mut self, width: Width, value: Operand, at: u32) {
        let Operand::Constant(_) = value else { return self.store(width, value.number(), FRAME, at) };
        self.load_word(SCRATCH, value);
        self.store(width, SCRATCH, FRAME, at);
    }

    pub(super) fn lookup(&mut self, class: RegClass, to: u8, table: u8, index: Operand, skip: u32) {
        match index {
            Operand::Constant(index) => self.load(class.into(), to, table, 8 * (skip + index as u32)),
            Operand::Reg(index) => self.load_indexed(class, to, table, index.number(), skip),
        }
    }

    /// An address has an index or an offset, but not both.
    pub(super) fn read(&mut self, bytes: u8, to: u8, mut base: u8, index: Operand, offset: i8) {
        if let Operand::Reg(index) = index {
            let index = index.number();
            match (offset, bytes) {
                (0, 1) => return a64!(self; ldrb W(to), [XSP(base), X(index)]),
                (0, 2) => return a64!(self; ldrh W(to), [XSP(base), X(index)]),
                (0, 4) => return a64!(self; ldr W(to), [XSP(base), X(index)]),
                (0, _) => return a64!(self; ldr X(to), [XSP(base), X(index)]),
                _ => a64!(self; add x16, X(base), X(index)),
            }
            base = SCRATCH;
        }
        let offset = i32::from(offset);
        match bytes {
            1 => a64!(self; ldurb W(to), [XSP(base), offset]),
            2 => a64!(self; ldurh W(to), [XSP(base), offset]),
            4 => a64!(self; ldur W(to), [XSP(base), offset]),
            _ => a64!(self; ldur X(to), [XSP(base), offset]),
        }
    }

    pub(super) fn store_column(&mut self, class: RegClass, column: u8, value: u8, skip: u32) {
        match (skip, class) {
            (0, RegClass::Int) => a64!(self; str X(value), [XSP(column), x20, lsl 3]),
            (0, _) => a64!(self; str D(value), [XSP(column), x20, lsl 3]),
            _ => {
                a64!(self; add x16, X(column), x20, lsl 3);
                self.store(class.into(), value, SCRATCH, 8 * skip);
            }
        }
    }

    pub(super) fn advance(&mut self, bytes: Operand, by: u32) {
        if let Operand::Constant(more) = bytes {
            return self.add_constant(CURSOR, CURSOR, u64::from(by) + more);
        }
        a64!(self; add x19, x19, X(bytes.number()));
        if by > 0 {
            self.add_constant(CURSOR, CURSOR, by.into());
        }
    }

    pub(super) fn hex(&mut self, to: u32, word: u8, upper: bool) {
        a64!(self; rev x16, X(word));
        self.hex_digits(SCRATCH, upper);
        self.store(Width::Quad, 31, CURSOR, to);
    }

    pub(super) fn load_indexed(&mut self, class: RegClass, to: u8, base: u8, index: u8, skip: u32) {
        match (skip, class) {
            (0, RegClass::Int) => a64!(self; ldr X(to), [XSP(base), X(index), lsl 3]),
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
            ; fmov d31, X(word)
            ; ushr v30.B8, v31.B8, 4
            ; zip1 v31.B16, v30.B16, v31.B16
            ; movi v30.B16, 15
            ; and v31.B16, v31.B16, v30.B16
            ; movi v30.B16, 9
            ; cmhi v30.B16, v31.B16, v30.B16
            ; movi v29.B16, gap
            ; and v30.B16, v30.B16, v29.B16
            ; orr v31.H8, 0x30
            ; orr v31.H8, 0x30, lsl 8
            ; add v31.B16, v31.B16, v30.B16
        );
    }

    /// Each group is put in place by a store that overlaps its neighbour, and the dashes go in last.
    pub(super) fn uuid(&mut self, to: u32, low: u8, high: u8) {
        self.add_constant(FAR, CURSOR, to.into());
        self.hex_digits(high, false);
        self.store(Width::Quad, 31, FAR, 20);
        self.store(Width::Single, 31, FAR, 19);
        self.hex_digits(low, false);
        self.store(Width::Double, 31, FAR, 0);
        a64!(self
            ; ext v31.B16, v31.B16, v31.B16, 8
            ; movz w16, u32::from(b'-')
        );
        self.store(Width::Double, 31, FAR, 10);
        self.store(Width::Single, 31, FAR, 9);
        for dash in UUID_DASHES {
            self.store(Width::Byte, SCRATCH, FAR, dash);
        }
    }
}
