//! Numbers spelled out in English.

#[rustfmt::skip]
const SMALL: [&str; 20] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
    "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
];
const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
const SCALES: [&str; 6] = [" thousand", " million", " billion", " trillion", " quadrillion", " quintillion"];

pub(super) fn write_words(number: u64, out: &mut String) {
    if number == 0 { out.push_str(SMALL[0]) } else { write_groups(number, 0, out) }
}

/// Spells `number * 1000^scale`, for a `number` above 0.
fn write_groups(number: u64, scale: usize, out: &mut String) {
    let (higher, group) = (number / 1000, (number % 1000) as usize);
    if higher > 0 {
        write_groups(higher, scale + 1, out);
    }
    if group == 0 {
        return;
    }
    if higher > 0 {
        out.push(' ');
    }
    let (hundreds, rest) = (group / 100, group % 100);
    if hundreds > 0 {
        out.push_str(SMALL[hundreds]);
        out.push_str(if rest > 0 { " hundred " } else { " hundred" });
    }
    match rest {
        0 => {}
        1..20 => out.push_str(SMALL[rest]),
        _ if rest % 10 == 0 => out.push_str(TENS[rest / 10 - 2]),
        _ => out.extend([TENS[rest / 10 - 2], "-", SMALL[rest % 10]]),
    }
    if scale > 0 {
        out.push_str(SCALES[scale - 1]);
    }
}
