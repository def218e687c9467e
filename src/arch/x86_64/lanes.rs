//! Templates for the 16-byte register types.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::encoder::Encoder;
use super::pool::Datum;
use crate::arch::Cpu;
use crate::arch::recipes::quiet_nans;
use crate::codegen::micro::{Lane, LaneOp};
use crate::codegen::{Operand, Reg};

impl Encoder {
    pub(super) fn splat(&mut self, lane: Lane, to: u8, word: u8) {
        x64!(self; movq Rx(to), Rq(word));
        match lane {
            Lane::I8 => x64!(self
                ; punpcklbw Rx(to), Rx(to)
                ; pshuflw Rx(to), Rx(to), 0
                ; punpcklqdq Rx(to), Rx(to)
            ),
            Lane::I16 => x64!(self
                ; pshuflw Rx(to), Rx(to), 0
                ; punpcklqdq Rx(to), Rx(to)
            ),
            Lane::I32 | Lane::F32 => x64!(self; pshufd Rx(to), Rx(to), 0),
            Lane::I64 | Lane::F64 => x64!(self; punpcklqdq Rx(to), Rx(to)),
        }
    }

    pub(super) fn lanewise(&mut self, op: LaneOp, lane: Lane, to: u8, a: u8, b: u8) {
        self.two_address(to, Operand::Reg(Reg(a)), Operand::Reg(Reg(b)), |asm, to| match (op, lane) {
            (LaneOp::Add, Lane::I8) => x64!(asm; paddb Rx(to), Rx(b)),
            (LaneOp::Add, Lane::I16) => x64!(asm; paddw Rx(to), Rx(b)),
            (LaneOp::Add, Lane::I32) => x64!(asm; paddd Rx(to), Rx(b)),
            (LaneOp::Add, Lane::I64) => x64!(asm; paddq Rx(to), Rx(b)),
            (LaneOp::Add, Lane::F32) => x64!(asm; addps Rx(to), Rx(b)),
            (LaneOp::Add, Lane::F64) => x64!(asm; addpd Rx(to), Rx(b)),
            (LaneOp::Sub, Lane::I8) => x64!(asm; psubb Rx(to), Rx(b)),
            (LaneOp::Sub, Lane::I16) => x64!(asm; psubw Rx(to), Rx(b)),
            (LaneOp::Sub, Lane::I32) => x64!(asm; psubd Rx(to), Rx(b)),
            (LaneOp::Sub, Lane::I64) => x64!(asm; psubq Rx(to), Rx(b)),
            (LaneOp::Sub, Lane::F32) => x64!(asm; subps Rx(to), Rx(b)),
            (LaneOp::Sub, Lane::F64) => x64!(asm; subpd Rx(to), Rx(b)),
            (LaneOp::Mul, Lane::I8) => {
                // The odd bytes are multiplied in the high halves of the words, and the even ones in the low.
                let low_bytes = asm.datum(Datum::Pair(0x00ff_00ff_00ff_00ff, 0x00ff_00ff_00ff_00ff));
                x64!(asm
                    ; movaps xmm14, Rx(to)
                    ; psrlw xmm14, 8
                    ; movaps xmm13, [=>low_bytes]
                    ; pandn xmm13, Rx(b)
                    ; pmullw xmm14, xmm13
                    ; pmullw Rx(to), Rx(b)
                    ; pand Rx(to), [=>low_bytes]
                    ; por Rx(to), xmm14
                );
            }
            (LaneOp::Mul, Lane::I16) => x64!(asm; pmullw Rx(to), Rx(b)),
            (LaneOp::Mul, Lane::I32) if asm.cpu >= Cpu::Avx2 => x64!(asm; pmulld Rx(to), Rx(b)),
            (LaneOp::Mul, Lane::I32) => x64!(asm
                ; pshufd xmm14, Rx(to), 0x31
                ; pshufd xmm13, Rx(b), 0x31
                ; pmuludq xmm14, xmm13
                ; pmuludq Rx(to), Rx(b)
                ; pshufd Rx(to), Rx(to), 8
                ; pshufd xmm14, xmm14, 8
                ; punpckldq Rx(to), xmm14
            ),
            (LaneOp::Mul, Lane::I64) => unreachable!("the builder multiplies the two halves"),
            (LaneOp::Mul, Lane::F32) => x64!(asm; mulps Rx(to), Rx(b)),
            (LaneOp::Mul, Lane::F64) => x64!(asm; mulpd Rx(to), Rx(b)),
        });
        let Some(nans) = quiet_nans(lane) else { return };
        let nans = self.datum(Datum::Pair(nans, nans));
        const ORDERED: i8 = 7;
        x64!(self; movaps xmm14, Rx(to));
        if lane == Lane::F32 {
            x64!(self; cmpps xmm14, xmm14, ORDERED)
        } else {
            x64!(self; cmppd xmm14, xmm14, ORDERED)
        }
        x64!(self
            ; andps Rx(to), xmm14
            ; andnps xmm14, [=>nans]
            ; orps Rx(to), xmm14
        );
    }
}
