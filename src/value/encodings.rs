//! Bytes as hex, base32 and base64.

use super::append::append;
use super::block::Block;
use super::numeric::little_endian;

pub(super) const BASE32: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
pub(super) const BASE64: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static BASE32_PAIRS: [[u8; 2]; 32 * 32] = pairs(BASE32);
static BASE64_PAIRS: [[u8; 2]; 64 * 64] = pairs(BASE64);

/// Each pair of digits, in order.
const fn pairs<const N: usize>(digits: &[u8]) -> [[u8; 2]; N] {
    let mut table = [[0; 2]; N];
    let mut index = 0;
    while index < N {
        table[index] = [digits[index / digits.len()], digits[index % digits.len()]];
        index += 1;
    }
    table
}

/// Appends what `encode` makes of each group of bytes. The last is filled up with zeros, and the digits that stand for
/// only those are left out.
///
/// # Safety
/// `encode` gives ASCII.
#[inline(always)]
unsafe fn write_groups<const BYTES: usize, const DIGITS: usize>(
    bytes: &[u8],
    out: &mut String,
    encode: impl Fn([u8; BYTES]) -> [u8; DIGITS],
) {
    let (groups, rest) = bytes.as_chunks();
    // SAFETY: the groups' digits follow each other, and the caller promises that they are ASCII.
    unsafe {
        append(
            out,
            (groups.len() + 1) * DIGITS,
            #[inline(always)]
            |spare| {
                for (index, &group) in groups.iter().enumerate() {
                    spare.put(index * DIGITS, encode(group));
                }
                if !rest.is_empty() {
                    let word = little_endian(rest).to_le_bytes();
                    spare.put(groups.len() * DIGITS, encode(std::array::from_fn(|place| word[place])));
                }
                groups.len() * DIGITS + (rest.len() * DIGITS).div_ceil(BYTES)
            },
        )
    }
}

/// The eight digits of a group of bytes, by a table of pairs.
#[inline(always)]
fn spell_group<const BYTES: usize, const PAIRS: usize>(group: [u8; BYTES], pairs: &[[u8; 2]; PAIRS]) -> [u8; 8] {
    let (four, rest) = group.split_first_chunk().expect("a group has five or six bytes");
    let word = rest.iter().fold(u32::from_be_bytes(*four).into(), |word: u64, &byte| word << 8 | u64::from(byte));
    let pair = |place: u32| u64::from(u16::from_le_bytes(pairs[(word >> (place * PAIRS.ilog2())) as usize % PAIRS]));
    (pair(3) | pair(2) << 16 | pair(1) << 32 | pair(0) << 48).to_le_bytes()
}

/// Appends eight digits for each `BYTES`, and pads them to a multiple of `multiple`.
///
/// # Safety
/// `pairs` is ASCII.
#[inline(always)]
unsafe fn write_padded<const BYTES: usize, const PAIRS: usize>(
    bytes: &[u8],
    pairs: &[[u8; 2]; PAIRS],
    multiple: usize,
    out: &mut String,
) {
    let start = out.len();
    // SAFETY: the caller's promise.
    unsafe {
        write_groups(
            bytes,
            out,
            #[inline(always)]
            |group: [u8; BYTES]| spell_group(group, pairs),
        )
    }
    while !(out.len() - start).is_multiple_of(multiple) {
        out.push('=');
    }
}

/// Appends lower-case hex.
#[inline]
pub(crate) fn write_hex(bytes: &[u8], out: &mut String) {
    // SAFETY: each nibble becomes a digit or a letter.
    unsafe { write_groups(bytes, out, Block::hex) }
}

/// Appends standard base32, padded.
pub(crate) fn write_base32(bytes: &[u8], out: &mut String) {
    // SAFETY: the table is ASCII.
    unsafe { write_padded::<5, _>(bytes, &BASE32_PAIRS, 8, out) }
}

/// Appends standard base64, padded.
pub(crate) fn write_base64(bytes: &[u8], out: &mut String) {
    // SAFETY: the table is ASCII.
    unsafe { write_padded::<6, _>(bytes, &BASE64_PAIRS, 4, out) }
}

pub(crate) fn hex_of(bytes: &[u8]) -> String {
    let mut text = String::new();
    write_hex(bytes, &mut text);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_length_is_written_as_data_encoding_has_it() {
        let bytes: Vec<_> = (0..=255u8).map(|byte| byte.wrapping_mul(167)).collect();
        let writers: [fn(&[u8], &mut String); 3] = [write_hex, write_base32, write_base64];
        let encodings = [data_encoding::HEXLOWER, data_encoding::BASE32, data_encoding::BASE64];
        for (write, encoding) in writers.into_iter().zip(encodings) {
            for start in 0..=bytes.len() {
                let mut text = String::from("é");
                write(&bytes[start..], &mut text);
                assert_eq!(text, format!("é{}", encoding.encode(&bytes[start..])));
            }
        }
    }
}
