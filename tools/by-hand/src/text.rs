//! Digits in words, and appends that write whole words unchecked.

const ZEROS: u64 = 0x3030_3030_3030_3030;

/// The three digits of each number below 1000, as values, the first in the lowest byte.
static TRIPLES: [u32; 1000] = {
    let mut table = [0; 1000];
    let mut n = 0;
    while n < 1000 {
        table[n as usize] = (n / 100) | (n / 10 % 10) << 8 | (n % 10) << 16;
        n += 1;
    }
    table
};

/// Eight digits as values, the first in the lowest byte. A number that is not below `LIMIT` gives other digits.
#[inline(always)]
fn spread<const LANES: bool, const LIMIT: u64>(n: u64) -> u64 {
    const { assert!(LIMIT <= 100_000_000) };
    if !LANES {
        let triple = |n: u32| u64::from(TRIPLES[n as usize]);
        let n = (n % LIMIT) as u32;
        let (thousands, millions) = (n / 1000, n / 1_000_000);
        let middle = if LIMIT <= 1_000_000 { thousands } else { thousands % 1000 };
        return triple(millions) >> 8 | triple(middle) << 16 | triple(n % 1000) << 40;
    }
    // Each step splits every field in two: field = high * base + low.
    let high = ((n & 0xFFFF_FFFF) * 109_951_163) >> 40;
    let fours = high | n.wrapping_sub(high * 10_000) << 32;
    let high = (fours.wrapping_mul(10_486) >> 20) & 0x0000_007F_0000_007F;
    let twos = (fours << 16).wrapping_sub(high.wrapping_mul((100 << 16) - 1));
    let high = (twos.wrapping_mul(103) >> 10) & 0x000F_000F_000F_000F;
    (twos << 8).wrapping_sub(high.wrapping_mul((10 << 8) - 1))
}

/// Eight digits, with leading zeros.
#[inline(always)]
pub fn padded<const LANES: bool>(n: u64) -> u64 {
    spread::<LANES, 100_000_000>(n) | ZEROS
}

/// A number's text in a word, and its length, which is from 1 to 8.
#[inline(always)]
pub fn digits<const LANES: bool, const LIMIT: u64>(n: u64) -> [u64; 2] {
    let values = spread::<LANES, LIMIT>(n);
    let zeros = u64::from((values | 1 << 56).trailing_zeros()) / 8;
    [(values | ZEROS) >> (8 * zeros), 8 - zeros]
}

/// As `digits`, for a number of cents, with its point.
#[inline(always)]
pub fn amount<const LANES: bool, const LIMIT: u64>(cents: u64) -> [u64; 2] {
    const { assert!(LIMIT <= 10_000_000) };
    let values = spread::<LANES, LIMIT>(cents);
    let values = (values >> 8 & 0xFF_FFFF_FFFF) | (values & 0xFFFF << 48);
    let zeros = u64::from((values | 1 << 32).trailing_zeros()) / 8;
    [(values | u64::from_le_bytes(*b"00000.00")) >> (8 * zeros), 8 - zeros]
}

/// The sixteen hex digits of a word's bytes, from its lowest.
#[inline(always)]
pub fn hex<const LANES: bool>(word: u64) -> [u64; 2] {
    if !LANES {
        let mut text = [0; 16];
        hex_digits(&word.to_le_bytes(), &mut text);
        let halves = text.as_chunks().0;
        return [u64::from_le_bytes(halves[0]), u64::from_le_bytes(halves[1])];
    }
    [word & 0xFFFF_FFFF, word >> 32].map(|half| {
        let pairs = (half | half << 16) & 0x0000_FFFF_0000_FFFF;
        let bytes = (pairs | pairs << 8) & 0x00FF_00FF_00FF_00FF;
        let nibbles = (bytes >> 4 | bytes << 8) & 0x0F0F_0F0F_0F0F_0F0F;
        let letters = (nibbles + 0x0606_0606_0606_0606) >> 4 & 0x0101_0101_0101_0101;
        nibbles + ZEROS + letters * u64::from(b'a' - b'0' - 10)
    })
}

/// A short text in a word, and its length.
pub const fn label(text: &str) -> [u64; 2] {
    let mut bytes = [0; 8];
    bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
    [u64::from_le_bytes(bytes), text.len() as u64]
}

/// A text that is padded, so that one store appends it.
pub struct Constant {
    bytes: [u8; 16],
    length: usize,
}

impl Constant {
    pub const fn new(text: &str) -> Self {
        let mut bytes = [0; 16];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        Self { bytes, length: text.len() }
    }
}

macro_rules! constant {
    ($text:literal) => {
        &const { $crate::text::Constant::new($text) }
    };
}
pub(crate) use constant;

/// The end of a text that is being written.
pub struct Cursor(*mut u8);

impl Cursor {
    /// Appends to `bytes` from `start` on, and gives the new end.
    ///
    /// # Safety
    /// There is room for all that `write` appends, and for 32 bytes more.
    #[inline(always)]
    pub unsafe fn append(bytes: &mut [u8], start: usize, write: impl FnOnce(&mut Self)) -> usize {
        let base = bytes.as_mut_ptr();
        let mut cursor = Self(base.wrapping_add(start));
        write(&mut cursor);
        cursor.0.addr() - base.addr()
    }

    /// Writes all of `bytes`, and keeps the first `length`.
    #[inline(always)]
    fn write(&mut self, bytes: &[u8], length: usize) -> &mut Self {
        // SAFETY: the promise of `append`.
        unsafe { self.0.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.0 = self.0.wrapping_add(length);
        self
    }

    #[inline(always)]
    pub fn put(&mut self, constant: &Constant) -> &mut Self {
        self.write(&constant.bytes[..constant.length.next_power_of_two()], constant.length)
    }

    #[inline(always)]
    pub fn word(&mut self, [word, length]: [u64; 2]) -> &mut Self {
        self.write(&word.to_le_bytes(), length as usize)
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.write(text.as_bytes(), text.len())
    }

    /// Appends 32 hex digits with their dashes.
    #[inline(always)]
    pub fn uuid(&mut self, [first, second]: [[u64; 2]; 2]) -> &mut Self {
        let dashed = |digits: u64| [digits << 8 & 0xFF_FFFF_FF00 | u64::from_le_bytes(*b"-\0\0\0\0-\0\0"), 6];
        self.word([first[0], 8]).word(dashed(first[1])).word([first[1] >> 32, 4]);
        self.word(dashed(second[0])).word([second[0] >> 32, 4]).word([second[1], 8])
    }
}

/// As a call, rustc vectorizes this. Inlined, it takes each byte alone, and a table of pairs is slower too.
#[inline(never)]
fn hex_digits(bytes: &[u8; 8], text: &mut [u8; 16]) {
    for place in 0..8 {
        let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
        text[2 * place] = digit(bytes[place] >> 4);
        text[2 * place + 1] = digit(bytes[place] & 15);
    }
}
