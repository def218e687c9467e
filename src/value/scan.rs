//! Searches text for kinds of bytes, sixteen at a time.

use super::block::Block;

/// Whether each of the tests that `search` makes finds a byte of `text`.
#[inline(always)]
pub(super) fn finds<const N: usize>(text: &str, search: impl Fn(Block) -> [Block; N]) -> [bool; N] {
    let (bytes, length) = (text.as_bytes(), text.len());
    // A byte may be searched twice, so the last block overlaps the others, and short text is repeated to fill one.
    let last = match length {
        16.. => Block::of(at(bytes, length - 16)),
        8.. => Block::of_words(u64::from_le_bytes(at(bytes, 0)), u64::from_le_bytes(at(bytes, length - 8))),
        4.. => {
            let [first, last] = [u32::from_le_bytes(at(bytes, 0)), u32::from_le_bytes(at(bytes, length - 4))];
            let word = u64::from(first) | u64::from(last) << 32;
            Block::of_words(word, word)
        }
        1.. => {
            let ends = u64::from(bytes[0]) | u64::from(bytes[length - 1]) << 8;
            Block::of_words(ends * 0x0001_0001_0001_0001, u64::from(bytes[length / 2]) * 0x0101_0101_0101_0101)
        }
        0 => return [false; N],
    };
    let mut found = search(last);
    for &block in bytes.as_chunks().0 {
        let more = search(Block::of(block));
        for test in 0..N {
            found[test] = found[test].or(more[test]);
        }
    }
    let mut answers = [false; N];
    for test in 0..N {
        answers[test] = found[test].has_found();
    }
    answers
}

#[inline(always)]
fn at<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    *bytes[start..].first_chunk().expect("the text is that long")
}

/// `str::contains`, which each part of the crate that used it would have its own 2 kB copy of.
#[inline(never)]
pub(crate) fn has_part(text: &str, part: &str) -> bool {
    text.contains(part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_at_each_place() {
        let search = |block: Block| [block.equal(b','), block.controls()];
        for length in 0..50 {
            assert_eq!(finds(&"é".repeat(length), search), [false; 2]);
            for place in 0..length {
                let with = |byte| format!("{}{byte}{}", " ".repeat(place), " ".repeat(length - place - 1));
                assert_eq!([',', '\x1f'].map(|byte| finds(&with(byte), search)), [[true, false], [false, true]]);
            }
        }
    }
}
