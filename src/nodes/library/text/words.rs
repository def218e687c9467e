//! Numbers spelled out in English.

use crate::runtime::Lazy;
use crate::value::push_text;

#[rustfmt::skip]
const SMALL: [&str; 20] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
    "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
];
const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
const SCALES: [&str; 7] = ["", " thousand", " million", " billion", " trillion", " quadrillion", " quintillion"];

/// Each number below a thousand.
static GROUPS: Lazy<Vec<String>> = Lazy::new(|| (0..1000).map(spell).collect());

/// Gives the writer, whose table is then made.
pub(super) fn writer() -> impl Fn(&mut String, u64) {
    let groups = &**GROUPS;
    move |out, number| {
        let mut has_words = false;
        for scale in (0..=number.checked_ilog10().unwrap_or(0) / 3).rev() {
            let group = (number / 1000u64.pow(scale) % 1000) as usize;
            if group == 0 && has_words {
                continue;
            }
            if has_words {
                out.push(' ');
            }
            push_text(&groups[group], out);
            push_text(SCALES[scale as usize], out);
            has_words = true;
        }
    }
}

fn spell(number: usize) -> String {
    match number {
        0..20 => SMALL[number].into(),
        20..100 if number.is_multiple_of(10) => TENS[number / 10 - 2].into(),
        20..100 => [TENS[number / 10 - 2], "-", SMALL[number % 10]].concat(),
        _ if number.is_multiple_of(100) => [SMALL[number / 100], " hundred"].concat(),
        _ => [SMALL[number / 100], " hundred ", &spell(number % 100)].concat(),
    }
}
