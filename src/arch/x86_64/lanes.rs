//! Templates for the 16-byte register types.

use dynasmrt::DynasmLabelApi;

use super::encoder::Encoder;
use super::pool::Datum;
use crate::arch::recipes::quiet_nans;
use crate::codegen::micro::{Lane, LaneOp};
use crate::codegen::{Operand, Reg};

impl Encoder {
    pub(super) fn splat(&mut self, lane: Lane, to: u8, word: u8) {
        sse!(self; movq vmovq Rx(to), Rq(word));
        if lane == Lane::I8 {
            sse_binary!(self; punpcklbw vpunpcklbw to, to, Rx(to));
        }
        if matches!(lane, Lane::I8 | Lane::I16) {
            sse!(self; pshuflw vpshuflw Rx(to), Rx(to), 0);
        }
        match lane {
            Lane::I32 | Lane::F32 => sse!(self; pshufd vpshufd Rx(to), Rx(to), 0),
            _ => sse_binary!(self; punpcklqdq vpunpcklqdq to, to, Rx(to)),
        }
    }

    pub(super) fn join(&mut self, to: u8, low: u8, high: u8) {
        sse!(self; movq vmovq Rx(to), Rq(low));
        sse!(self; movq vmovq xmm15, Rq(high));
        sse_binary!(self; punpcklqdq vpunpcklqdq to, to, xmm15);
    }

    pub(super) fn lanewise(&mut self, op: LaneOp, lane: Lane, to: u8, a: u8, b: u8) {
        self.two_address(to, Operand::Reg(Reg(a)), Operand::Reg(Reg(b)), |asm, to, a| match (op, lane) {
            (LaneOp::Add, Lane::I8) => sse_binary!(asm; paddb vpaddb to, a, Rx(b)),
            (LaneOp::Add, Lane::I16) => sse_binary!(asm; paddw vpaddw to, a, Rx(b)),
            (LaneOp::Add, Lane::I32) => sse_binary!(asm; paddd vpaddd to, a, Rx(b)),
            (LaneOp::Add, Lane::I64) => sse_binary!(asm; paddq vpaddq to, a, Rx(b)),
            (LaneOp::Add, Lane::F32) => sse_binary!(asm; addps vaddps to, a, Rx(b)),
            (LaneOp::Add, Lane::F64) => sse_binary!(asm; addpd vaddpd to, a, Rx(b)),
            (LaneOp::Sub, Lane::I8) => sse_binary!(asm; psubb vpsubb to, a, Rx(b)),
            (LaneOp::Sub, Lane::I16) => sse_binary!(asm; psubw vpsubw to, a, Rx(b)),
            (LaneOp::Sub, Lane::I32) => sse_binary!(asm; psubd vpsubd to, a, Rx(b)),
            (LaneOp::Sub, Lane::I64) => sse_binary!(asm; psubq vpsubq to, a, Rx(b)),
            (LaneOp::Sub, Lane::F32) => sse_binary!(asm; subps vsubps to, a, Rx(b)),
            (LaneOp::Sub, Lane::F64) => sse_binary!(asm; subpd vsubpd to, a, Rx(b)),
            (LaneOp::Mul, Lane::I8) => asm.multiply_bytes(to, a, b),
            (LaneOp::Mul, Lane::I16) => sse_binary!(asm; pmullw vpmullw to, a, Rx(b)),
            (LaneOp::Mul, Lane::I32) if asm.has_avx() => x64!(asm; vpmulld Rx(to), Rx(a), Rx(b)),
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
            (LaneOp::Mul, Lane::F32) => sse_binary!(asm; mulps vmulps to, a, Rx(b)),
            (LaneOp::Mul, Lane::F64) => sse_binary!(asm; mulpd vmulpd to, a, Rx(b)),
        });
        let Some(nans) = quiet_nans(lane) else { return };
        let nans = self.datum(Datum::Pair(nans, nans));
        const ORDERED: i8 = 7;
        match lane {
            Lane::F32 => sse_binary!(self; cmpps vcmpps 14, to, Rx(to), ORDERED),
            _ => sse_binary!(self; cmppd vcmppd 14, to, Rx(to), ORDERED),
        }
        sse_binary!(self; andps vandps to, to, xmm14);
        sse_binary!(self; andnps vandnps 14, 14, [=>nans]);
        sse_binary!(self; orps vorps to, to, xmm14);
    }

    /// The odd bytes are multiplied in the high halves of the words, and the even ones in the low.
    fn multiply_bytes(&mut self, to: u8, a: u8, b: u8) {
        let low_bytes = self.datum(Datum::Pair(0x00ff_00ff_00ff_00ff, 0x00ff_00ff_00ff_00ff));
        sse_binary!(self; psrlw vpsrlw 14, a, 8);
        sse!(self; movaps vmovaps xmm13, [=>low_bytes]);
        sse_binary!(self; pandn vpandn 13, 13, Rx(b));
        sse_binary!(self; pmullw vpmullw 14, 14, xmm13);
        sse_binary!(self; pmullw vpmullw to, a, Rx(b));
        sse_binary!(self; pand vpand to, to, [=>low_bytes]);
        sse_binary!(self; por vpor to, to, xmm14);
    }
}
