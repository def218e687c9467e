//! Searches text for kinds of bytes, sixteen at a time.

const BLOCK: usize = 16;

/// The OR of `mark` over the bytes of `text`. A `mark` with no branch is run on whole blocks, as vector instructions.
#[inline(always)]
pub(super) fn marks(text: &str, mark: impl Fn(u8) -> u8) -> u8 {
    let (bytes, mut found) = (text.as_bytes(), [0; BLOCK]);
    let mut search = |block: &[u8; BLOCK]| {
        for lane in 0..BLOCK {
            found[lane] |= mark(block[lane]);
        }
    };
    // A byte may be searched twice, so the last block overlaps the others, and short text is repeated to fill one.
    let last = match bytes.len() {
        0 => return 0,
        length @ 1..4 => bytemuck::cast([[bytes[0], bytes[0], bytes[length / 2], bytes[length - 1]]; 4]),
        4..8 => bytemuck::cast([ends::<4>(bytes); 2]),
        8..BLOCK => bytemuck::cast(ends::<8>(bytes)),
        _ => ends::<BLOCK>(bytes)[1],
    };
    search(&last);
    for block in bytes.as_chunks().0 {
        search(block);
    }
    let [low, high]: [u64; 2] = bytemuck::cast(found);
    [32, 16, 8].into_iter().fold(low | high, |word, half| word | word >> half) as u8
}

#[inline(always)]
fn ends<const N: usize>(bytes: &[u8]) -> [[u8; N]; 2] {
    [bytes.first_chunk(), bytes.last_chunk()].map(|end| *end.expect("the text is that long"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_at_each_place() {
        let mark = |byte| u8::from(byte == b',') << 7;
        for length in 0..50 {
            assert_eq!(marks(&"a".repeat(length), mark), 0);
            for place in 0..length {
                assert_eq!(marks(&format!("{},{}", "a".repeat(place), "a".repeat(length - place - 1)), mark), 1 << 7);
            }
        }
    }
}
