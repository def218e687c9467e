//! Templates that read and write slots, tables, columns and text. The frame is `rdi`, and the text cursor `rbx`.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::encoder::{Encoder, RAX};
use super::integer::immediate;
use super::pool::Datum;
use crate::arch::Cpu;
use crate::arch::recipes::UUID_DASHES;
use crate::codegen::Operand;
use crate::codegen::micro::RegClass;

impl Encoder {
    pub(super) fn load(&mut self, class: RegClass, to: u8, at: i32) {
        match class {
            RegClass::Int => x64!(self; mov Rq(to), [rdi + at]),
            RegClass::Float => x64!(self; movsd Rx(to), QWORD [rdi + at]),
            _ => x64!(self; movups Rx(to), [rdi + at]),
        }
    }

    pub(super) fn store(&mut self, class: RegClass, value: Operand, at: i32) {
        match (value, class) {
            (Operand::Constant(word), _) => match immediate(word) {
                Some(small) => x64!(self; mov QWORD [rdi + at], small),
                None => x64!(self
                    ; mov rax, QWORD word as i64
                    ; mov [rdi + at], rax
                ),
            },
            (_, RegClass::Int) => x64!(self; mov [rdi + at], Rq(value.number())),
            (_, RegClass::Float) => x64!(self; movsd QWORD [rdi + at], Rx(value.number())),
            _ => x64!(self; movups [rdi + at], Rx(value.number())),
        }
    }

    pub(super) fn store_flag(&mut self, flag: Operand, at: i32) {
        match flag {
            Operand::Constant(flag) => x64!(self; mov BYTE [rdi + at], flag as i8),
            Operand::Reg(flag) => x64!(self; mov [rdi + at], Rb(flag.number())),
        }
    }

    pub(super) fn lookup(&mut self, class: RegClass, to: u8, table: u8, index: Operand, skip: u32) {
        let Operand::Constant(index) = index else { return self.load_indexed(class, to, table, index.number(), skip) };
        let offset = 8 * (skip + index as u32) as i32;
        match class {
            RegClass::Int => x64!(self; mov Rq(to), [Rq(table) + offset]),
            _ => x64!(self; movsd Rx(to), QWORD [Rq(table) + offset]),
        }
    }

    pub(super) fn read(&mut self, bytes: u8, to: u8, base: u8, index: Operand, offset: i8) {
        match (bytes, index) {
            (1, Operand::Reg(at)) => x64!(self; movzx Rd(to), BYTE [BYTE Rq(base) + Rq(at.number()) + offset]),
            (2, Operand::Reg(at)) => x64!(self; movzx Rd(to), WORD [BYTE Rq(base) + Rq(at.number()) + offset]),
            (4, Operand::Reg(at)) => x64!(self; mov Rd(to), [BYTE Rq(base) + Rq(at.number()) + offset]),
            (_, Operand::Reg(at)) => x64!(self; mov Rq(to), [BYTE Rq(base) + Rq(at.number()) + offset]),
            (1, _) => x64!(self; movzx Rd(to), BYTE [BYTE Rq(base) + offset]),
            (2, _) => x64!(self; movzx Rd(to), WORD [BYTE Rq(base) + offset]),
            (4, _) => x64!(self; mov Rd(to), [BYTE Rq(base) + offset]),
            _ => x64!(self; mov Rq(to), [BYTE Rq(base) + offset]),
        }
    }

    pub(super) fn load_indexed(&mut self, class: RegClass, to: u8, base: u8, index: u8, skip: u32) {
        let offset = 8 * skip as i32;
        match (class, i8::try_from(offset)) {
            (RegClass::Int, Ok(near)) => x64!(self; mov Rq(to), [BYTE Rq(base) + Rq(index) * 8 + near]),
            (RegClass::Int, _) => x64!(self; mov Rq(to), [Rq(base) + Rq(index) * 8 + offset]),
            (_, Ok(near)) => x64!(self; movsd Rx(to), QWORD [BYTE Rq(base) + Rq(index) * 8 + near]),
            _ => x64!(self; movsd Rx(to), QWORD [Rq(base) + Rq(index) * 8 + offset]),
        }
    }

    pub(super) fn store_column(&mut self, class: RegClass, column: u8, value: u8, skip: u32) {
        let offset = 8 * skip as i32;
        match (class, i8::try_from(offset)) {
            (RegClass::Int, Ok(near)) => x64!(self; mov [BYTE Rq(column) + r12 * 8 + near], Rq(value)),
            (RegClass::Int, _) => x64!(self; mov [Rq(column) + r12 * 8 + offset], Rq(value)),
            (_, Ok(near)) => x64!(self; movsd QWORD [BYTE Rq(column) + r12 * 8 + near], Rx(value)),
            _ => x64!(self; movsd QWORD [Rq(column) + r12 * 8 + offset], Rx(value)),
        }
    }

    pub(super) fn advance(&mut self, bytes: Operand, by: u32) {
        match (bytes, by) {
            (Operand::Constant(more), _) => x64!(self; add rbx, (by + more as u32) as i32),
            (_, 0) => x64!(self; add rbx, Rq(bytes.number())),
            _ => x64!(self; lea rbx, [rbx + Rq(bytes.number()) + by as i32]),
        }
    }

    pub(super) fn hex(&mut self, to: i32, word: u8, upper: bool) {
        x64!(self
            ; mov rax, Rq(word)
            ; bswap rax
        );
        self.hex_digits(RAX, upper);
        x64!(self; movups [rbx + to], xmm15);
    }

    pub(super) fn put(&mut self, to: i32, bytes: u8, word: Operand) {
        let from = match (word, bytes) {
            (Operand::Constant(word), 1) => return x64!(self; mov BYTE [rbx + to], word as i8),
            // A 16-bit immediate stalls the decoder, and the two bytes after it are free to write.
            (Operand::Constant(word), 2 | 4) => return x64!(self; mov DWORD [rbx + to], word as i32),
            (Operand::Constant(_), _) => RAX,
            (Operand::Reg(from), _) => from.number(),
        };
        self.load_word(from, word);
        match bytes {
            1 => x64!(self; mov [rbx + to], Rb(from)),
            2 | 4 => x64!(self; mov [rbx + to], Rd(from)),
            _ => x64!(self; mov [rbx + to], Rq(from)),
        }
    }

    /// Leaves in `xmm15` two hex digits for each byte of a word, lowest byte first.
    fn hex_digits(&mut self, word: u8, upper: bool) {
        let nibbles = self.datum(Datum::bytes(0x0f));
        if self.cpu >= Cpu::Avx2 {
            let [low, high] = bytemuck::cast(if upper { *b"0123456789ABCDEF" } else { *b"0123456789abcdef" });
            let digits = self.datum(Datum::Pair(u64::from_le_bytes(low), u64::from_le_bytes(high)));
            return x64!(self
                ; movq xmm15, Rq(word)
                ; vpsrlw xmm14, xmm15, 4
                ; punpcklbw xmm14, xmm15
                ; pand xmm14, [=>nibbles]
                ; movaps xmm15, [=>digits]
                ; pshufb xmm15, xmm14
            );
        }
        let gap = if upper { b'A' } else { b'a' } - b'0' - 10;
        let [nines, gaps, zeros] = [9, gap, b'0'].map(|byte| self.datum(Datum::bytes(byte)));
        x64!(self
            ; movq xmm15, Rq(word)
            ; movaps xmm14, xmm15
            ; psrlw xmm14, 4
            ; punpcklbw xmm14, xmm15
            ; pand xmm14, [=>nibbles]
            ; movaps xmm15, xmm14
            ; pcmpgtb xmm15, [=>nines]
            ; pand xmm15, [=>gaps]
            ; paddb xmm14, [=>zeros]
            ; paddb xmm15, xmm14
        );
    }

    /// Each group is put in place by a store that overlaps its neighbour, and the dashes go in last.
    pub(super) fn uuid(&mut self, to: i32, low: u8, high: u8) {
        self.hex_digits(high, false);
        x64!(self
            ; movups [rbx + to + 20], xmm15
            ; movd DWORD [rbx + to + 19], xmm15
        );
        self.hex_digits(low, false);
        x64!(self
            ; movq QWORD [rbx + to], xmm15
            ; psrldq xmm15, 8
            ; movq QWORD [rbx + to + 10], xmm15
            ; movd DWORD [rbx + to + 9], xmm15
        );
        for dash in UUID_DASHES {
            x64!(self; mov BYTE [rbx + to + dash as i32], b'-' as i8);
        }
    }
}
