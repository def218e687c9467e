//! Templates that read and write slots, tables, columns and text. The frame is `rdi`, and the text cursor `rbx`.

use dynasmrt::DynasmLabelApi;

use super::encoder::{Encoder, RAX, RBX};
use super::integer::immediate;
use super::pool::Datum;
use crate::arch::recipes::UUID_DASHES;
use crate::codegen::Operand;
use crate::codegen::micro::{IntOp, RegClass};

impl Encoder {
    pub(super) fn load(&mut self, class: RegClass, to: u8, at: i32) {
        match class {
            RegClass::Int => displaced!(x64!(self; mov Rq(to), [rdi]), at),
            RegClass::Float => displaced!(sse!(self; movsd vmovsd Rx(to), QWORD [rdi]), at),
            _ => displaced!(sse!(self; movups vmovups Rx(to), [rdi]), at),
        }
    }

    pub(super) fn store(&mut self, class: RegClass, value: Operand, at: i32) {
        match (value, class) {
            (Operand::Constant(word), _) => match immediate(word) {
                Some(small) => displaced!(x64!(self; mov QWORD [rdi], small), at),
                None => {
                    self.load_word(RAX, value);
                    displaced!(x64!(self; mov [rdi], rax), at);
                }
            },
            (_, RegClass::Int) => displaced!(x64!(self; mov [rdi], Rq(value.number())), at),
            (_, RegClass::Float) => displaced!(sse!(self; movsd vmovsd QWORD [rdi], Rx(value.number())), at),
            _ => displaced!(sse!(self; movups vmovups [rdi], Rx(value.number())), at),
        }
    }

    pub(super) fn store_flag(&mut self, flag: Operand, at: i32) {
        match flag {
            Operand::Constant(flag) => displaced!(x64!(self; mov BYTE [rdi], flag as i8), at),
            Operand::Reg(flag) => displaced!(x64!(self; mov [rdi], Rb(flag.number())), at),
        }
    }

    pub(super) fn lookup(&mut self, class: RegClass, to: u8, table: u8, index: Operand, skip: u32) {
        let Operand::Constant(index) = index else { return self.load_indexed(class, to, table, index.number(), skip) };
        let offset = 8 * (skip + index as u32) as i32;
        match class {
            RegClass::Int => displaced!(x64!(self; mov Rq(to), [Rq(table)]), offset),
            _ => displaced!(sse!(self; movsd vmovsd Rx(to), QWORD [Rq(table)]), offset),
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
        match class {
            RegClass::Int => displaced!(x64!(self; mov Rq(to), [Rq(base) + Rq(index) * 8]), offset),
            _ => displaced!(sse!(self; movsd vmovsd Rx(to), QWORD [Rq(base) + Rq(index) * 8]), offset),
        }
    }

    pub(super) fn store_column(&mut self, class: RegClass, column: u8, value: u8, skip: u32) {
        let offset = 8 * skip as i32;
        match class {
            RegClass::Int => displaced!(x64!(self; mov [Rq(column) + r12 * 8], Rq(value)), offset),
            _ => displaced!(sse!(self; movsd vmovsd QWORD [Rq(column) + r12 * 8], Rx(value)), offset),
        }
    }

    pub(super) fn advance(&mut self, bytes: Operand, by: u32) {
        match (bytes, by) {
            (Operand::Constant(more), _) => self.int(IntOp::Add, RBX, RBX, Operand::Constant(u64::from(by) + more)),
            (_, 0) => x64!(self; add rbx, Rq(bytes.number())),
            _ => displaced!(x64!(self; lea rbx, [rbx + Rq(bytes.number())]), by as i32),
        }
    }

    pub(super) fn put_block(&mut self, to: i32, source: u8, from: i32) {
        displaced!(sse!(self; movups vmovups xmm15, [Rq(source)]), from);
        displaced!(sse!(self; movups vmovups [rbx], xmm15), to);
    }

    pub(super) fn hex(&mut self, to: i32, word: u8, upper: bool) {
        x64!(self
            ; mov rax, Rq(word)
            ; bswap rax
        );
        self.hex_digits(RAX, upper);
        displaced!(sse!(self; movups vmovups [rbx], xmm15), to);
    }

    pub(super) fn put(&mut self, to: i32, bytes: u8, word: Operand) {
        let from = match (word, bytes) {
            (Operand::Constant(word), 1) => return displaced!(x64!(self; mov BYTE [rbx], word as i8), to),
            // A 16-bit immediate stalls the decoder, and the two bytes after it are free to write.
            (Operand::Constant(word), 2 | 4) => return displaced!(x64!(self; mov DWORD [rbx], word as i32), to),
            (Operand::Constant(_), _) => RAX,
            (Operand::Reg(from), _) => from.number(),
        };
        self.load_word(from, word);
        match bytes {
            1 => displaced!(x64!(self; mov [rbx], Rb(from)), to),
            2 | 4 => displaced!(x64!(self; mov [rbx], Rd(from)), to),
            _ => displaced!(x64!(self; mov [rbx], Rq(from)), to),
        }
    }

    /// Leaves in `xmm15` two hex digits for each byte of a word, lowest byte first.
    fn hex_digits(&mut self, word: u8, upper: bool) {
        let nibbles = self.datum(Datum::bytes(0x0f));
        if self.has_avx() {
            let [low, high] = bytemuck::cast(if upper { *b"0123456789ABCDEF" } else { *b"0123456789abcdef" });
            let digits = self.datum(Datum::Pair(u64::from_le_bytes(low), u64::from_le_bytes(high)));
            return x64!(self
                ; vmovq xmm15, Rq(word)
                ; vpsrlw xmm14, xmm15, 4
                ; vpunpcklbw xmm14, xmm14, xmm15
                ; vpand xmm14, xmm14, [=>nibbles]
                ; vmovaps xmm15, [=>digits]
                ; vpshufb xmm15, xmm15, xmm14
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
        displaced!(sse!(self; movups vmovups [rbx], xmm15), to + 20);
        displaced!(sse!(self; movd vmovd DWORD [rbx], xmm15), to + 19);
        self.hex_digits(low, false);
        displaced!(sse!(self; movq vmovq QWORD [rbx], xmm15), to);
        sse_binary!(self; psrldq vpsrldq 15, 15, 8);
        displaced!(sse!(self; movq vmovq QWORD [rbx], xmm15), to + 10);
        displaced!(sse!(self; movd vmovd DWORD [rbx], xmm15), to + 9);
        for dash in UUID_DASHES {
            displaced!(x64!(self; mov BYTE [rbx], b'-' as i8), to + dash as i32);
        }
    }
}
