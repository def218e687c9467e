//! Templates that read and write slots, tables, columns and text.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::integer::immediate;
use super::pool::Datum;
use super::{Assembler, RAX};
use crate::arch::UUID_DASHES;
use crate::codegen::Operand;
use crate::codegen::micro::{Class, Op};
use crate::options::Cpu;

impl Assembler {
    pub(super) fn memory(&mut self, op: Op, class: Class, to: u8, a: Operand, b: Operand) {
        let words = |count: u32| 8 * count as i32;
        match (op, class, a, b) {
            (Op::Load { at }, Class::Int, ..) => x64!(self; mov Rq(to), [rdi + at as i32]),
            (Op::Load { at }, Class::Float, ..) => x64!(self; movsd Rx(to), QWORD [rdi + at as i32]),
            (Op::Load { at }, ..) => x64!(self; movups Rx(to), [rdi + at as i32]),
            (Op::LoadFlag { at }, ..) => x64!(self; movzx Rd(to), BYTE [rdi + at as i32]),
            (Op::Store { at }, _, Operand::Constant(word), _) => match immediate(word) {
                Some(small) => x64!(self; mov QWORD [rdi + at as i32], small),
                None => x64!(self; mov rax, QWORD word as i64; mov [rdi + at as i32], rax),
            },
            (Op::Store { at }, Class::Int, ..) => x64!(self; mov [rdi + at as i32], Rq(a.number())),
            (Op::Store { at }, Class::Float, ..) => x64!(self; movsd QWORD [rdi + at as i32], Rx(a.number())),
            (Op::Store { at }, ..) => x64!(self; movups [rdi + at as i32], Rx(a.number())),
            (Op::StoreFlag { at }, _, Operand::Constant(flag), _) => x64!(self; mov BYTE [rdi + at as i32], flag as i8),
            (Op::StoreFlag { at }, ..) => x64!(self; mov [rdi + at as i32], Rb(a.number())),

            (Op::Lookup { skip, .. }, Class::Int, _, Operand::Constant(index)) => {
                x64!(self; mov Rq(to), [Rq(a.number()) + words(skip + index as u32)]);
            }
            (Op::Lookup { skip, .. }, _, _, Operand::Constant(index)) => {
                x64!(self; movsd Rx(to), QWORD [Rq(a.number()) + words(skip + index as u32)]);
            }
            (Op::Lookup { skip, .. }, ..) => self.load_indexed(class, to, a.number(), b.number(), words(skip)),
            (Op::LoadColumn { skip }, ..) => self.load_indexed(class, to, a.number(), super::R12, words(skip)),
            (Op::StoreColumn { skip }, Class::Int, ..) => {
                x64!(self; mov [BYTE Rq(a.number()) + r12 * 8 + words(skip) as i8], Rq(b.number()))
            }
            (Op::StoreColumn { skip }, ..) => {
                x64!(self; movsd QWORD [BYTE Rq(a.number()) + r12 * 8 + words(skip) as i8], Rx(b.number()))
            }
            (Op::Row, ..) => x64!(self; mov Rq(to), r12),

            (Op::SetCursor, ..) => x64!(self; mov rbx, Rq(a.number())),
            (Op::Cursor, ..) => x64!(self; mov Rq(to), rbx),
            (Op::Advance { by }, _, Operand::Constant(more), _) => x64!(self; add rbx, (by + more as u32) as i32),
            (Op::Advance { by: 0 }, ..) => x64!(self; add rbx, Rq(a.number())),
            (Op::Advance { by }, ..) => x64!(self; lea rbx, [rbx + Rq(a.number()) + by as i32]),
            (Op::Put { to, bytes }, ..) => self.put(to as i32, bytes, a),
            (Op::PutBlock { to, from }, ..) => {
                x64!(self; movups xmm15, [Rq(a.number()) + from as i32]; movups [rbx + to as i32], xmm15)
            }
            (Op::PutHex { to, upper }, ..) => {
                x64!(self; mov rax, Rq(a.number()); bswap rax);
                self.hex_digits(RAX, upper);
                x64!(self; movups [rbx + to as i32], xmm15);
            }
            (Op::PutUuid { to }, ..) => self.uuid(to as i32, a.number(), b.number()),
            _ => unreachable!("{op:?} is control flow, which `jit::emit` lays out"),
        }
    }

    fn load_indexed(&mut self, class: Class, to: u8, base: u8, index: u8, offset: i32) {
        match class {
            Class::Int => x64!(self; mov Rq(to), [BYTE Rq(base) + Rq(index) * 8 + offset as i8]),
            _ => x64!(self; movsd Rx(to), QWORD [BYTE Rq(base) + Rq(index) * 8 + offset as i8]),
        }
    }

    fn put(&mut self, to: i32, bytes: u8, word: Operand) {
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
                ; movq xmm15, Rq(word); vpsrlw xmm14, xmm15, 4; punpcklbw xmm14, xmm15; pand xmm14, [=>nibbles]
                ; movaps xmm15, [=>digits]; pshufb xmm15, xmm14
            );
        }
        let gap = if upper { b'A' } else { b'a' } - b'0' - 10;
        let [nines, gaps, zeros] = [9, gap, b'0'].map(|byte| self.datum(Datum::bytes(byte)));
        x64!(self
            ; movq xmm15, Rq(word); movaps xmm14, xmm15; psrlw xmm14, 4; punpcklbw xmm14, xmm15; pand xmm14, [=>nibbles]
            ; movaps xmm15, xmm14; pcmpgtb xmm15, [=>nines]; pand xmm15, [=>gaps]; paddb xmm14, [=>zeros]; paddb xmm15, xmm14
        );
    }

    /// Each group is put in place by a store that overlaps its neighbour, and the dashes go in last.
    fn uuid(&mut self, to: i32, low: u8, high: u8) {
        self.hex_digits(high, false);
        x64!(self; movups [rbx + to + 20], xmm15; movd DWORD [rbx + to + 19], xmm15);
        self.hex_digits(low, false);
        x64!(self; movq QWORD [rbx + to], xmm15; psrldq xmm15, 8; movq QWORD [rbx + to + 10], xmm15; movd DWORD [rbx + to + 9], xmm15);
        UUID_DASHES.into_iter().for_each(|dash| x64!(self; mov BYTE [rbx + to + dash as i32], b'-' as i8));
    }
}
