//! Appends short text in whole words, since a call to copy a few bytes costs more than the bytes.

use std::mem::MaybeUninit;

pub(crate) const EIGHT_DIGITS: u64 = 100_000_000;

pub(crate) const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The room past the end of a string.
pub(super) struct Spare<'a>(pub &'a mut [MaybeUninit<u8>]);

impl Spare<'_> {
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, at: usize, bytes: [u8; N]) {
        self.0[at..][..N].write_copy_of_slice(&bytes);
    }

    /// Short text is two blocks, which may overlap.
    #[inline(always)]
    fn put_text(&mut self, at: usize, text: &[u8]) {
        let room = &mut self.0[at..][..text.len()];
        match text.len() {
            0 => {}
            1 => put_ends::<1>(room, text),
            2..4 => put_ends::<2>(room, text),
            4..8 => put_ends::<4>(room, text),
            8..16 => put_ends::<8>(room, text),
            16..=32 => put_ends::<16>(room, text),
            _ => _ = room.write_copy_of_slice(text),
        }
    }
}

#[inline(always)]
fn put_ends<const N: usize>(room: &mut [MaybeUninit<u8>], text: &[u8]) {
    let last = text.len() - N;
    room[..N].write_copy_of_slice(&text[..N]);
    room[last..][..N].write_copy_of_slice(&text[last..][..N]);
}

/// Lends `room` bytes to `write`, and keeps as many as that gives.
///
/// # Safety
/// `write` puts each byte that is kept, and they are UTF-8.
#[inline(always)]
pub(super) unsafe fn append(out: &mut String, room: usize, write: impl FnOnce(&mut Spare) -> usize) {
    // SAFETY: the caller's promise.
    unsafe {
        let bytes = out.as_mut_vec();
        bytes.reserve(room);
        let start = bytes.len();
        let length = write(&mut Spare(bytes.spare_capacity_mut().get_unchecked_mut(..room)));
        debug_assert!(length <= room);
        bytes.set_len(start + length);
    }
}

/// As `push_str`, with no call for short text.
#[inline(always)]
pub(crate) fn push_text(text: &str, out: &mut String) {
    // SAFETY: the whole of a string is put.
    unsafe {
        append(
            out,
            text.len(),
            #[inline(always)]
            |spare| {
                spare.put_text(0, text.as_bytes());
                text.len()
            },
        )
    }
}

/// Appends `text`, between double quotes if `is_quoted`. That takes no branch, since rows may differ at random.
#[inline(always)]
pub(super) fn push_wrapped(text: &str, is_quoted: bool, out: &mut String) {
    let quotes = usize::from(is_quoted);
    // SAFETY: the whole of a string is put, and each quote that is kept.
    unsafe {
        append(
            out,
            text.len() + 3,
            #[inline(always)]
            |spare| {
                spare.put(0, [b'"']);
                spare.put_text(quotes, text.as_bytes());
                spare.put(quotes + text.len(), [b'"']);
                text.len() + 2 * quotes
            },
        )
    }
}

/// A number below 10^8 as a digit a byte, with the most significant in the lowest.
#[inline(always)]
pub(super) fn eight_digits(number: u32) -> u64 {
    static TRIPLES: [u32; 1000] = {
        let (mut triples, mut n) = ([0; 1000], 0);
        while n < 1000 {
            triples[n as usize] = (n / 100) | (n / 10 % 10) << 8 | (n % 10) << 16;
            n += 1;
        }
        triples
    };
    // The three lookups wait for one division each, and not for each other.
    let (millions, thousands) = (number / 1_000_000, number / 1000);
    let triple = |n: u32| u64::from(TRIPLES[n.min(999) as usize]);
    triple(millions) >> 8 | triple(thousands - millions * 1000) << 16 | triple(number - thousands * 1000) << 40
}

/// Puts the digits of a number below 10^8, at least `width` of them, which is 1 to 8. Gives how many.
#[inline(always)]
fn put_group(spare: &mut Spare, at: usize, number: u64, width: usize) -> usize {
    let digits = eight_digits(number as u32);
    let skipped = (digits | 1 << (8 * (8 - width))).trailing_zeros() / 8;
    spare.put(at, ((digits | ASCII_ZEROS) >> (8 * skipped)).to_le_bytes());
    8 - skipped as usize
}

/// Appends a number, padded with zeros to at least `width` digits.
#[inline(always)]
pub(crate) fn write_decimal(number: u64, width: usize, out: &mut String) {
    if number >= EIGHT_DIGITS || width > 8 {
        return write_long_decimal(number, width, out);
    }
    // SAFETY: a group is digits.
    unsafe {
        append(
            out,
            8,
            #[inline(always)]
            |spare| put_group(spare, 0, number, width.max(1)),
        )
    }
}

#[inline(never)]
fn write_long_decimal(number: u64, width: usize, out: &mut String) {
    const LONGEST: usize = 24;
    if width > LONGEST {
        out.extend(std::iter::repeat_n('0', width - LONGEST));
    }
    let (high, low) = (number / EIGHT_DIGITS, number % EIGHT_DIGITS);
    // SAFETY: each group is digits, and starts where the last ends.
    unsafe {
        append(
            out,
            LONGEST,
            #[inline(always)]
            |spare| {
                let length = if high < EIGHT_DIGITS && width <= 16 {
                    put_group(spare, 0, high, width.max(9) - 8)
                } else {
                    let length = put_group(spare, 0, high / EIGHT_DIGITS, width.clamp(17, LONGEST) - 16);
                    length + put_group(spare, length, high % EIGHT_DIGITS, 8)
                };
                length + put_group(spare, length, low, 8)
            },
        )
    }
}

#[inline(always)]
pub(super) fn write_signed(number: i64, out: &mut String) {
    // SAFETY: the sign is put, whether or not it is kept.
    unsafe {
        append(
            out,
            1,
            #[inline(always)]
            |spare| {
                spare.put(0, [b'-']);
                (number < 0).into()
            },
        )
    }
    write_decimal(number.unsigned_abs(), 0, out);
}

/// Appends `items` between square brackets.
#[inline(always)]
pub(super) fn write_list<T>(
    items: impl IntoIterator<Item = T>,
    separator: &str,
    out: &mut String,
    write_item: impl Fn(T, &mut String),
) {
    out.push('[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            push_text(separator, out);
        }
        write_item(item, out);
    }
    out.push(']');
}

/// Whether `text` holds nothing that CSV or JSON escapes.
pub(crate) fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| byte >= b' ' && !matches!(byte, b'"' | b'\\' | b','))
}

/// Text that is appended often.
#[derive(Clone, Debug, Default)]
pub(crate) struct Literal {
    text: String,
    /// The text and then zeros, if it is short.
    block: Option<[u8; 16]>,
}

impl Literal {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn extend(&mut self, more: &str) {
        self.text.push_str(more);
        let (bytes, mut block) = (self.text.as_bytes(), [0; 16]);
        let start = block.get_mut(..bytes.len());
        self.block = start.map(|start| start.copy_from_slice(bytes)).map(|()| block);
    }

    #[inline(always)]
    pub fn write(&self, out: &mut String) {
        match self.block {
            // SAFETY: the block starts with the whole text.
            Some(block) => unsafe {
                append(
                    out,
                    block.len(),
                    #[inline(always)]
                    |spare| {
                        spare.put(0, block);
                        self.text.len()
                    },
                )
            },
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
            for width in [0, 1, 2, 7, 8, 9, 16, 17, 20, 21, 24, 25, 40] {
                let mut text = String::from("é");
                write_decimal(number, width, &mut text);
                assert_eq!(text, format!("é{number:0width$}"));
            }
        }
    }
}
