//! Encodes the vector instructions of batches, and those of masks. dynasm has no EVEX, and VEX differs only in its prefix,
//! so one table of opcodes serves AVX-512 on `zmm` and AVX2 on `ymm`.

#[cfg(all(test, feature = "disasm"))]
mod tests;

use dynasmrt::DynasmApi;

use super::encoder::{Encoder, RBP, RSP};
use super::pool::Datum;
use crate::arch::Cpu;
use crate::codegen::Operand;

/// The `k` register that holds no value.
pub(super) const SCRATCH_MASK: u8 = 1;

/// An instruction's prefix, and the length of its vectors.
#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    /// EVEX on `zmm` if the processor has it, and otherwise VEX on `ymm`.
    Widest,
    Evex128,
    Vex128,
    Vex256,
}

#[derive(Clone, Copy)]
pub(super) struct Opcode {
    /// 1 for `66`, 2 for `F3` and 3 for `F2`.
    prefix: u8,
    /// 1 for `0F`, 2 for `0F38` and 3 for `0F3A`.
    map: u8,
    byte: u8,
    /// The W bit under VEX. Under EVEX it is always set, for 64-bit lanes.
    vex_wide: bool,
    encoding: Encoding,
}

macro_rules! opcodes {
    ($($encoding:ident { $($name:ident $prefix:literal $map:literal $byte:literal $vex_wide:literal,)* })*) => {
        $($(pub(super) const $name: Opcode =
            Opcode { prefix: $prefix, map: $map, byte: $byte, vex_wide: $vex_wide == 1, encoding: Encoding::$encoding };)*)*

        #[cfg(all(test, feature = "disasm"))]
        const OPCODES: &[(&str, Opcode)] = &[$($((stringify!($name), $name),)*)*];
    };
}

opcodes! {
    Widest {
        VMOVDQA 1 1 0x6f 0, VMOVDQU_LOAD 2 1 0x6f 0, VMOVDQU_STORE 2 1 0x7f 0, VPBROADCASTQ 1 2 0x59 0,
        VPADDQ 1 1 0xd4 0, VPSUBQ 1 1 0xfb 0, VPMULUDQ 1 1 0xf4 0, VPMULLW 1 1 0xd5 0, VPMULHUW 1 1 0xe4 0,
        VPAND 1 1 0xdb 0, VPANDN 1 1 0xdf 0, VPOR 1 1 0xeb 0, VPXOR 1 1 0xef 0,
        VPSLLVQ 1 2 0x47 1, VPSRLVQ 1 2 0x45 1, SHIFT_GROUP 1 1 0x73 0, VINSERTI 1 3 0x38 0,
        VPUNPCKLQDQ 1 1 0x6c 0, VPUNPCKHQDQ 1 1 0x6d 0,
        VADDPD 1 1 0x58 0, VSUBPD 1 1 0x5c 0, VMULPD 1 1 0x59 0, VDIVPD 1 1 0x5e 0, VSQRTPD 1 1 0x51 0,
        VMINPD 1 1 0x5d 0, VMAXPD 1 1 0x5f 0, VROUNDPD 1 3 0x09 0, VCMPPD 1 1 0xc2 0,
        // Only AVX2.
        VPCMPEQQ 1 2 0x29 0, VPCMPGTQ 1 2 0x37 0, VBLENDVPD 1 3 0x4b 0, VMOVMSKPD 1 1 0x50 0,
        // Only AVX-512.
        VPMULLQ 1 2 0x40 1, ROTATE_GROUP 1 1 0x72 1, VPMINUQ 1 2 0x3b 1, VPCMPUQ 1 3 0x1e 1, VPCMPQ 1 3 0x1f 1,
        VPTESTMQ 1 2 0x27 1, VPTESTNMQ 2 2 0x27 1, VPBLENDMQ 1 2 0x64 1, VPERMQ 1 2 0x36 1, VPERMT2Q 1 2 0x7e 1,
        VCVTUQQ2PD 2 1 0x7a 1, VCVTQQ2PD 2 1 0xe6 1, VCVTTPD2QQ 1 1 0x7a 1, VCVTTPD2UQQ 1 1 0x78 1,
    }
    // The rest are only AVX-512.
    Evex128 { VCVTUSI2SD 3 1 0x7b 1, VCVTTSD2USI 3 1 0x78 1, VBLENDMPD_128 1 2 0x65 1, }
    Vex128 {
        KMOVB_LOAD 1 1 0x90 0, KMOVB_STORE 1 1 0x91 0, KMOVB_FROM_WORD 1 1 0x92 0, KNOTB 1 1 0x44 0, KORTESTB 1 1 0x98 0,
    }
    Vex256 { KANDB 1 1 0x41 0, KANDNB 1 1 0x42 0, KORB 1 1 0x45 0, }
}

impl Opcode {
    /// What EVEX multiplies an offset of one byte by: the size of what is read or written there.
    fn unit(self) -> i32 {
        match (self.map, self.byte) {
            key if key == (VPBROADCASTQ.map, VPBROADCASTQ.byte) => 8,
            key if key == (VINSERTI.map, VINSERTI.byte) => 16,
            _ => 64,
        }
    }
}

/// The operand that may be in memory.
#[derive(Clone, Copy)]
pub(super) enum RegOrMem {
    Register(u8),
    /// `[base + offset]`
    At(u8, i32),
    /// `[base + index * 8 + offset]`
    Indexed(u8, u8, i32),
    Pool(Datum),
    /// A word in every lane.
    Repeated(u64),
}

impl From<Operand> for RegOrMem {
    fn from(operand: Operand) -> Self {
        match operand {
            Operand::Reg(register) => Self::Register(register.number()),
            Operand::Constant(word) => Self::Repeated(word),
        }
    }
}

/// What becomes of the lanes that a `k` register leaves out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Masking {
    None,
    Merging(u8),
    Zeroing(u8),
}

impl Encoder {
    #[cfg_attr(feature = "disasm", track_caller)]
    pub(super) fn vector(&mut self, opcode: Opcode, register: u8, second: u8, source: RegOrMem) {
        self.encode(opcode, register, second, source, Masking::None, None);
    }

    #[cfg_attr(feature = "disasm", track_caller)]
    pub(super) fn vector_with(&mut self, opcode: Opcode, register: u8, second: u8, source: RegOrMem, immediate: u8) {
        self.encode(opcode, register, second, source, Masking::None, Some(immediate));
    }

    #[cfg_attr(feature = "disasm", track_caller)]
    pub(super) fn masked(&mut self, opcode: Opcode, register: u8, second: u8, source: RegOrMem, mask: Masking) {
        self.encode(opcode, register, second, source, mask, None);
    }

    /// `register` goes in the ModRM byte and `second`, which is 0 where there is none, in the prefix.
    #[cfg_attr(feature = "disasm", track_caller)]
    pub(super) fn encode(
        &mut self,
        opcode: Opcode,
        register: u8,
        second: u8,
        source: RegOrMem,
        mask: Masking,
        immediate: Option<u8>,
    ) {
        self.note_template();
        let bit = |number: u8, bit: u8| number >> bit & 1;
        // The high bits of the source's registers.
        let (b, x) = match source {
            RegOrMem::Register(number) => (bit(number, 3), bit(number, 4)),
            RegOrMem::At(base, _) => (bit(base, 3), 0),
            RegOrMem::Indexed(base, index, _) => (bit(base, 3), bit(index, 3)),
            RegOrMem::Pool(_) | RegOrMem::Repeated(_) => (0, 0),
        };
        let extensions = !(bit(register, 3) << 7 | x << 6 | b << 5) & 0xe0 | opcode.map;
        let operand = (!second & 15) << 3 | opcode.prefix;
        let is_short = matches!(opcode.encoding, Encoding::Evex128 | Encoding::Vex128);
        let evex =
            opcode.encoding == Encoding::Evex128 || opcode.encoding == Encoding::Widest && self.cpu == Cpu::Avx512;
        if evex {
            let broadcast = u8::from(matches!(source, RegOrMem::Repeated(_))) << 4;
            let masking = match mask {
                Masking::None => 0,
                Masking::Merging(k) => k,
                Masking::Zeroing(k) => 0x80 | k,
            };
            let last = masking | u8::from(!is_short) << 6 | broadcast | (bit(second, 4) ^ 1) << 3;
            self.code.extend([0x62, extensions | (bit(register, 4) ^ 1) << 4, 0x84 | operand, last, opcode.byte]);
        } else if (opcode.map, opcode.vex_wide, b, x) == (1, false, 0, 0) {
            self.code.extend([0xc5, extensions & 0x80 | operand | u8::from(!is_short) << 2, opcode.byte]);
        } else {
            let last = u8::from(opcode.vex_wide) << 7 | operand | u8::from(!is_short) << 2;
            self.code.extend([0xc4, extensions, last, opcode.byte]);
        }
        let register = (register & 7) << 3;
        let (base, scaled_index, offset) = match source {
            RegOrMem::Register(number) => {
                self.code.push(0xc0 | register | number & 7);
                return self.code.0.extend(immediate);
            }
            RegOrMem::Pool(datum) => return self.pool_operand(register, datum, immediate),
            RegOrMem::Repeated(word) => {
                return self.pool_operand(
                    register,
                    if evex { Datum::Word(word) } else { Datum::Quad(word) },
                    immediate,
                );
            }
            RegOrMem::At(base, offset) => (base & 7, None, offset),
            RegOrMem::Indexed(base, index, offset) => (base & 7, Some(3 << 6 | (index & 7) << 3), offset),
        };
        let unit = if evex { opcode.unit() } else { 1 };
        let (mode, offset, size) = match i8::try_from(offset / unit) {
            _ if offset == 0 && base != RBP => (0, 0, 0),
            Ok(units) if offset % unit == 0 => (1, units.into(), 1),
            _ => (2, offset, 4),
        };
        // As a base, `rsp` and `r12` stand for a byte that names both registers, and as an index `rsp` stands for none.
        match scaled_index.or((base == RSP).then_some(RSP << 3)) {
            Some(index) => self.code.extend([mode << 6 | register | RSP, index | base]),
            None => self.code.push(mode << 6 | register | base),
        }
        self.code.0.extend(offset.to_le_bytes().into_iter().take(size).chain(immediate));
    }

    fn pool_operand(&mut self, register: u8, datum: Datum, immediate: Option<u8>) {
        self.code.push(register | 5);
        let (at, label) = (self.code.offset().0, self.datum(datum));
        self.code.0.extend([0; 4].into_iter().chain(immediate));
        self.pool.patches.push((at, self.code.offset().0, label));
    }
}
