//! Appends short text in whole words, since a call to copy a few bytes costs more than the bytes.

const EIGHT_DIGITS: u64 = 100_000_000;

/// Appends the first `length` bytes of a block that is all ASCII.
#[inline(always)]
fn push_ascii<const N: usize>(block: [u8; N], length: usize, out: &mut String) {
    // SAFETY: with the high bits cleared, every byte is a character by itself.
    let bytes = unsafe { out.as_mut_vec() };
    let end = bytes.len() + length;
    bytes.extend_from_slice(&block.map(|byte| byte & 0x7f));
    bytes.truncate(end);
}

/// Appends the digits of a number below 10^8, at least `width` of them, which is 1 to 8.
#[inline(always)]
fn push_group(number: u64, width: usize, out: &mut String) {
    // Each step halves the lanes: two of four digits, four of two, and eight of one.
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = ((twos * 103) >> 10) & 0xf_000f_000f_000f;
    let digits = tens | (twos - tens * 10) << 8;
    let skipped = (digits | 1 << (8 * (8 - width))).trailing_zeros() / 8;
    let text = (digits | u64::from_le_bytes([b'0'; 8])) >> (8 * skipped);
    push_ascii(text.to_le_bytes(), 8 - skipped as usize, out);
}

/// Appends a number, padded with zeros to at least `width` digits.
#[inline]
pub(crate) fn write_decimal(number: u64, width: usize, out: &mut String) {
    if number >= EIGHT_DIGITS || width > 8 {
        return write_long_decimal(number, width, out);
    }
    push_group(number, width.max(1), out);
}

#[inline(never)]
fn write_long_decimal(number: u64, width: usize, out: &mut String) {
    const LONGEST: usize = 20;
    out.extend(std::iter::repeat_n('0', width.saturating_sub(LONGEST)));
    write_decimal(number / EIGHT_DIGITS, width.min(LONGEST).saturating_sub(8), out);
    push_group(number % EIGHT_DIGITS, 8, out);
}

#[inline]
pub(super) fn write_signed(number: i64, out: &mut String) {
    push_ascii([b'-'], (number < 0).into(), out);
    write_decimal(number.unsigned_abs(), 0, out);
}

/// Whether `text` holds nothing that CSV or JSON escapes.
pub(crate) fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| byte >= b' ' && !matches!(byte, b'"' | b'\\' | b','))
}

/// Text that is appended often.
#[derive(Clone, Debug, Default)]
pub(crate) struct Literal {
    text: String,
    /// The text and then zeros, if it is short and ASCII.
    block: Option<[u8; 16]>,
}

impl Literal {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn extend(&mut self, more: &str) {
        self.text.push_str(more);
        let (bytes, mut block) = (self.text.as_bytes(), [0; 16]);
        let start = block.get_mut(..bytes.len()).filter(|_| bytes.is_ascii());
        self.block = start.map(|start| start.copy_from_slice(bytes)).map(|()| block);
    }

    #[inline(always)]
    pub fn write(&self, out: &mut String) {
        match self.block {
            Some(block) => push_ascii(block, self.text.len(), out),
            None => out.push_str(&self.text),
        }
    }
}

/// Makes room for a very long addition with an eighth to spare. `String` would double, so that texts within their limit
/// could take twice the memory.
#[inline]
pub(crate) fn reserve_long(out: &mut String, length: usize) {
    if length > 1 << 20 && length > out.capacity() - out.len() {
        out.reserve_exact(length + (out.len() + length) / 8);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_equal_std() {
        let edges = (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power), 10u64.pow(power) / 7 * 6]);
        for number in edges.chain((0..10_000).map(|n| n * 10_001)).chain([u64::MAX]) {
            for width in [0, 1, 2, 7, 8, 9, 16, 17, 20, 21, 40] {
                let mut text = String::from("é");
                write_decimal(number, width, &mut text);
                assert_eq!(text, format!("é{number:0width$}"));
            }
        }
    }
}
