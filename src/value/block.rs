//! Sixteen bytes at a time. The compiler does not reliably vectorize so few, so x86-64 names its instructions. Any other
//! machine works in two words.

#[cfg(target_arch = "x86_64")]
pub(super) use sse2::Block;
#[cfg(not(target_arch = "x86_64"))]
pub(super) use words::Block;

#[cfg(target_arch = "x86_64")]
mod sse2 {
    use std::arch::x86_64::*;

    /// Bytes, or which of them a test has found.
    #[derive(Clone, Copy)]
    pub struct Block(__m128i);

    impl Block {
        #[inline(always)]
        pub fn of_words(low: u64, high: u64) -> Self {
            // SAFETY: every x86-64 has SSE2.
            Self(unsafe { _mm_set_epi64x(high as i64, low as i64) })
        }

        #[inline(always)]
        pub fn of(bytes: [u8; 16]) -> Self {
            Self(bytemuck::cast(bytes))
        }

        #[inline(always)]
        pub fn equal(self, byte: u8) -> Self {
            // SAFETY: every x86-64 has SSE2.
            Self(unsafe { _mm_cmpeq_epi8(self.0, _mm_set1_epi8(byte as i8)) })
        }

        /// The bytes below a space.
        #[inline(always)]
        pub fn controls(self) -> Self {
            // SAFETY: every x86-64 has SSE2.
            Self(unsafe { _mm_and_si128(self.0, _mm_set1_epi8(!0x1f)) }).equal(0)
        }

        #[inline(always)]
        pub fn or(self, other: Self) -> Self {
            // SAFETY: every x86-64 has SSE2.
            Self(unsafe { _mm_or_si128(self.0, other.0) })
        }

        #[inline(always)]
        pub fn has_found(self) -> bool {
            // SAFETY: every x86-64 has SSE2.
            unsafe { _mm_movemask_epi8(self.0) != 0 }
        }

        /// The lower-case hex digits of eight bytes.
        #[inline(always)]
        pub fn hex(bytes: [u8; 8]) -> [u8; 16] {
            // SAFETY: every x86-64 has SSE2.
            bytemuck::cast(unsafe {
                let bytes = _mm_cvtsi64_si128(i64::from_le_bytes(bytes));
                let nibbles = _mm_and_si128(_mm_unpacklo_epi8(_mm_srli_epi64(bytes, 4), bytes), _mm_set1_epi8(15));
                let letters = _mm_and_si128(_mm_cmpgt_epi8(nibbles, _mm_set1_epi8(9)), _mm_set1_epi8(39));
                _mm_add_epi8(_mm_add_epi8(nibbles, _mm_set1_epi8(b'0' as i8)), letters)
            })
        }
    }
}

#[cfg(any(test, not(target_arch = "x86_64")))]
mod words {
    const ONES: u64 = u64::from_le_bytes([1; 8]);

    /// Bytes; or, after a test, words in which some high bit is set if it has found one.
    #[derive(Clone, Copy)]
    pub struct Block([u64; 2]);

    impl Block {
        #[inline(always)]
        pub fn of_words(low: u64, high: u64) -> Self {
            Self([low, high])
        }

        #[inline(always)]
        pub fn of(bytes: [u8; 16]) -> Self {
            Self(bytemuck::cast(bytes))
        }

        /// Only a byte below `bound` starts a borrow, and that sets a high bit which the byte lacked.
        #[inline(always)]
        fn below(self, bound: u64) -> Self {
            let below = |word: u64| word.wrapping_sub(ONES * bound) & !word;
            Self([below(self.0[0]), below(self.0[1])])
        }

        #[inline(always)]
        pub fn equal(self, byte: u8) -> Self {
            let all = ONES * u64::from(byte);
            Self([self.0[0] ^ all, self.0[1] ^ all]).below(1)
        }

        #[inline(always)]
        pub fn controls(self) -> Self {
            self.below(b' '.into())
        }

        #[inline(always)]
        pub fn or(self, other: Self) -> Self {
            Self([self.0[0] | other.0[0], self.0[1] | other.0[1]])
        }

        #[inline(always)]
        pub fn has_found(self) -> bool {
            (self.0[0] | self.0[1]) & (ONES << 7) != 0
        }

        #[inline(always)]
        pub fn hex(bytes: [u8; 8]) -> [u8; 16] {
            // Each step moves halves apart, down to the nibbles of a byte, of which the high one comes first.
            let digits = |four: u64| {
                let twos = (four | four << 16) & 0xffff_0000_ffff;
                let ones = (twos | twos << 8) & 0xff_00ff_00ff_00ff;
                let nibbles = (ones >> 4 | ones << 8) & (ONES * 15);
                (nibbles + ONES * u64::from(b'0') + (((nibbles + ONES * 6) >> 4) & ONES) * 39).to_le_bytes()
            };
            let word = u64::from_le_bytes(bytes);
            bytemuck::cast([digits(word & 0xffff_ffff), digits(word >> 32)])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::words::Block;

    #[test]
    fn words_find_and_spell_each_byte_at_each_place() {
        for (byte, place) in (0..=255).flat_map(|byte| (0..16).map(move |place| (byte, place))) {
            let mut bytes = [if byte % 2 == 0 { b'-' } else { 0xac }; 16];
            bytes[place] = byte;
            let [low, high] = bytemuck::cast(bytes);
            let found = Block::of(bytes).equal(b',').or(Block::of_words(low, high).controls());
            assert_eq!(found.has_found(), byte == b',' || byte < b' ');
            assert_eq!(Block::hex(low.to_le_bytes()), data_encoding::HEXLOWER.encode(&bytes[..8]).as_bytes());
        }
    }
}
