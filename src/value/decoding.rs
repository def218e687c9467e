//! Hex, base32 and base64 as bytes. `data-encoding` links 50 kB for these three, since it holds every width of digit.

use super::encodings::{BASE32, BASE64};

/// The value of each byte as a digit.
type Values = [u8; 256];

const NO_DIGIT: u8 = 0x80;

const fn values_of(alphabets: &[&[u8]]) -> Values {
    let (mut values, mut index) = ([NO_DIGIT; 256], 0);
    let base = alphabets[0].len();
    while index < alphabets.len() * base {
        values[alphabets[index / base][index % base] as usize] = (index % base) as u8;
        index += 1;
    }
    values
}

/// Appends the bytes of whole groups of digits. A group may end in `=` if the bits that its digits have to spare are 0.
#[inline(always)]
fn read_groups<const DIGITS: usize, const BYTES: usize>(text: &str, values: &Values, out: &mut Vec<u8>) -> Option<()> {
    let width = 8 * BYTES / DIGITS;
    let number_of = |digits: &[u8]| {
        let (mut number, mut seen) = (0, 0);
        for &digit in digits {
            let value = values[usize::from(digit)];
            (number, seen) = (number << width | u64::from(value), seen | value);
        }
        (seen < NO_DIGIT).then_some(number)
    };
    let (groups, []) = text.as_bytes().as_chunks::<DIGITS>() else { return None };
    out.reserve(groups.len() * BYTES);
    for group in groups {
        if let Some(number) = number_of(group) {
            out.extend_from_slice(&number.to_be_bytes()[8 - BYTES..]);
            continue;
        }
        let count = group.iter().rposition(|&digit| digit != b'=')? + 1;
        let (number, bytes, spare) = (number_of(&group[..count])?, count * width / 8, count * width % 8);
        if spare >= width || number % (1 << spare) != 0 {
            return None;
        }
        out.extend_from_slice(&(number >> spare).to_be_bytes()[8 - bytes..]);
    }
    Some(())
}

/// The digits may be of either case.
pub(crate) fn read_hex(text: &str, out: &mut Vec<u8>) -> Option<()> {
    read_groups::<2, 1>(text, &const { values_of(&[b"0123456789abcdef", b"0123456789ABCDEF"]) }, out)
}

/// The inverse of `hex_of`, so it takes only lower case.
pub(crate) fn bytes_of_hex(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    read_groups::<2, 1>(text, &const { values_of(&[b"0123456789abcdef"]) }, &mut bytes).map(|()| bytes)
}

pub(crate) fn read_base32(text: &str, out: &mut Vec<u8>) -> Option<()> {
    read_groups::<8, 5>(text, &const { values_of(&[BASE32]) }, out)
}

pub(crate) fn read_base64(text: &str, out: &mut Vec<u8>) -> Option<()> {
    read_groups::<4, 3>(text, &const { values_of(&[BASE64]) }, out)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::numeric::mix;

    #[test]
    fn stored_hex_is_lower_case() {
        assert_eq!((bytes_of_hex("0aff"), bytes_of_hex("0aFF")), (Some(vec![10, 255]), None));
    }

    #[test]
    fn texts_and_damaged_ones_are_read_as_data_encoding_has_them() {
        let readers = [read_hex, read_base32, read_base64];
        let encodings = [data_encoding::HEXLOWER_PERMISSIVE, data_encoding::BASE32, data_encoding::BASE64];
        for (read, encoding) in readers.into_iter().zip(encodings) {
            for seed in 0..20_000 {
                let random = |place: u64| mix(seed * 8 + place) as usize;
                let part = |place| encoding.encode(&random(place).to_le_bytes()[..random(place + 1) % 8]);
                let mut text = part(0) + &part(2);
                if !text.is_empty() && seed % 4 != 0 {
                    let place = random(4) % text.len();
                    text.replace_range(place..=place, ["=", "A", "B", "f", "7", "/", " ", "é", ""][random(5) % 9]);
                }
                let mut bytes = Vec::new();
                assert_eq!(read(&text, &mut bytes).map(|()| bytes), encoding.decode(text.as_bytes()).ok(), "{text}");
            }
        }
    }
}
