//! A name as an e-mail address spells it.

/// Two of these and a dot are within the 64 bytes that an address has before its `@`.
pub(super) const LONGEST: usize = 31;

/// So that any text takes a bounded time.
const MOST_READ: usize = 128;

/// Native code spells a longer list of names a row at a time.
pub(super) const MOST_TABULATED: usize = 2048;

/// For a name with no character that can be spelt.
const NAMELESS: &str = "user";

/// The letter under the accents of each character from U+00C0, and from U+1E00. `_` stands for none.
const LATIN: &[u8; 0x190] = b"\
    aaaaaa_ceeeeiiiidnooooo_ouuuuy__aaaaaa_ceeeeiiiidnooooo_ouuuuy_yaaaaaaccccccccddddeeeeeeeeeegggggggg\
    hhhhiiiiiiiiii__jjkkkllllllllllnnnnnnnnnoooooo__rrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzzs________\
    _______e__f____i__l_____oo_____________uu____________________________aaiioouuuuuuuuuu_aaaa____ggkkoo\
    oo__j___gg__nnaa__ooaaaaeeeeiiiioooorrrruuuusstt__hh______aaeeooooooooyy___j________________________";
const MORE_LATIN: &[u8; 0x100] = b"\
    aabbbbbbccddddddddddeeeeeeeeeeffgghhhhhhhhhhiiiikkkkkkllllllllmmmmmmnnnnnnnnoooooooopppprrrrrrrrssss\
    ssssssttttttttuuuuuuuuuuvvvvwwwwwwwwwwxxxxyyzzzzzzhtwyas____aaaaaaaaaaaaaaaaaaaaaaaaeeeeeeeeeeeeeeee\
    iiiioooooooooooooooooooooooouuuuuuuuuuuuuuyyyyyyyy______";

#[rustfmt::skip]
const GREEK: [&str; 25] = [
    "a", "v", "g", "d", "e", "z", "i", "th", "i", "k", "l", "m", "n", "x", "o", "p", "r", "s", "s", "t", "y", "f", "ch",
    "ps", "o",
];

#[rustfmt::skip]
const CYRILLIC: [&str; 32] = [
    "a", "b", "v", "g", "d", "e", "zh", "z", "i", "i", "k", "l", "m", "n", "o", "p", "r", "s", "t", "u", "f", "kh", "ts",
    "ch", "sh", "shch", "", "y", "", "e", "yu", "ya",
];

/// Appends from 1 to `LONGEST` small letters and digits of ASCII.
pub(super) fn write(name: &str, out: &mut String) {
    let start = out.len();
    for character in name.chars().take(MOST_READ) {
        if character.is_ascii_alphanumeric() {
            out.push(character.to_ascii_lowercase());
        } else if !character.is_ascii() {
            let letters = spelling(character.to_lowercase().next().unwrap_or(character));
            out.extend(letters.iter().filter(|&&letter| letter != b'_').map(|&letter| char::from(letter)));
        }
        if out.len() >= start + LONGEST {
            return out.truncate(start + LONGEST);
        }
    }
    if out.len() == start {
        out.push_str(NAMELESS);
    }
}

/// That of a small letter.
fn spelling(letter: char) -> &'static [u8] {
    let from = |first: char| letter as usize - first as usize;
    let spelling = match letter {
        'ß' => "ss",
        'æ' | 'ǣ' | 'ǽ' => "ae",
        'œ' => "oe",
        'þ' => "th",
        'ĳ' => "ij",
        'ά' => "a",
        'έ' | 'ё' | 'є' | 'ə' => "e",
        // The small form of `İ` starts with a plain `i`.
        'i' | 'ή' | 'ί' | 'ϊ' | 'і' | 'ї' => "i",
        'ό' | 'ώ' => "o",
        'ύ' | 'ϋ' => "y",
        'α'..='ω' => GREEK[from('α')],
        'а'..='я' => CYRILLIC[from('а')],
        '\u{C0}'..='\u{24F}' => return &LATIN[from('\u{C0}')..][..1],
        '\u{1E00}'..='\u{1EFF}' => return &MORE_LATIN[from('\u{1E00}')..][..1],
        _ => "",
    };
    spelling.as_bytes()
}
