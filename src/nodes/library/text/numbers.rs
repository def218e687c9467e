//! Numbers as text, and text as numbers.

use std::fmt::Write;

use crate::codegen::micro::{Int, Rope};
use crate::nodes::library::primitives::{xx, xx_inline};
use crate::nodes::{Body, Extent, Node, Rates, Refusal, Style};
use crate::value::{Layout, float, write_decimal};

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::checked(
            "format_u64(input: u64, #radix: u64 = 10) -> str",
            "Digits behind `0b`, `0o` or `0x` in radix 2, 8 or 16, and bare in radix 10.",
            |call| {
                Ok(match call.u64(0) {
                    2 => Body::writer(|out: &mut String, n: u64| _ = write!(out, "0b{n:b}")),
                    8 => Body::writer(|out: &mut String, n: u64| _ = write!(out, "0o{n:o}")),
                    16 => Body::writer(|out: &mut String, n: u64| _ = write!(out, "0x{n:x}"))
                        .expand(|e| e.give(Rope::from("0x") + Rope::hex(e.int(0), 0, false))),
                    10 => padded(0),
                    radix => {
                        return Err(
                            Refusal::new(format!("radix {radix} has no notation")).fix("the radix is 2, 8, 10 or 16")
                        );
                    }
                })
            },
        )
        .weighing(30)
        .working(100)
        .giving_bytes(66),
        Node::new(
            "zero_pad_u64(input: u64, #width: u64 in 0..=65535 = 10) -> str",
            "Decimal, with zeros in front up to `width` digits.",
            |call| Ok(padded(call.u64(0) as u16)),
        )
        .weighing(30),
        Node::new(
            "format_f64(input: f64, #precision: u64 in 0..=65535 = 2) -> str",
            "Exactly `precision` decimals, rounded half to even.",
            |call| {
                let layout = Layout { precision: Some(call.u64(0) as u16), ..Layout::default() };
                Rates::of_each(call.wires(), Style::Printf(layout)).declare(call);
                Ok(fixed(call.u64(0) as u16))
            },
        ),
        Node::with_body("hashed_uuid(input: u64 @counter) -> str", "A version 4 UUID that the input decides.", uuid())
            .weighing(40),
        Node::new(
            "number_to_words(input: u64) -> str",
            "The number in English, such as `one hundred forty-five`.",
            |_| {
                let write = super::words::writer();
                Ok(Body::writer(move |out: &mut String, n: u64| write(out, n)).of_extent(Extent::plain(256)))
            },
        ),
        Node::function(
            "str_to_u64(s: str) -> u64",
            "The trimmed text as a number. Fails if it is none.",
            |text: &str| {
                text.trim().parse::<u64>().map_err(|_| "expected a whole number that fits u64, with no sign or point")
            },
        ),
        Node::function(
            "str_digit_suffix(s: str) -> u64",
            "The number that the trimmed text ends with; 0 if there is none. Fails if it does not fit.",
            |text: &str| {
                let text = text.trim_end();
                let digits = text.bytes().rev().take_while(u8::is_ascii_digit).count();
                if digits == 0 {
                    Ok(0)
                } else {
                    text[text.len() - digits..].parse::<u64>().map_err(|_| "the number is too great for u64")
                }
            },
        ),
    ]);
}

fn padded(width: u16) -> Body {
    Body::writer(move |out: &mut String, n: u64| write_decimal(n, width.into(), out))
        .expand(move |e| e.give(Rope::decimal(e.int(0), width)))
        .of_extent(Extent::plain(width.max(20).into()))
}

fn fixed(decimals: u16) -> Body {
    Body::writer(move |out: &mut String, x: f64| float::write_fixed(x, decimals.into(), out))
        .expand(move |e| e.give(Rope::fixed(e.float(0), decimals)))
}

fn uuid() -> Body {
    uuid_of_halves(|n| [xx(n), xx(xx(n))], |n| [xx_inline(n), xx_inline(xx_inline(n))])
}

/// The version 4 UUID whose bytes are those of two words, the lowest first.
pub(in crate::nodes::library) fn uuid_of_halves(
    halves: impl Fn(u64) -> [u64; 2] + Send + Sync + 'static,
    halves_inline: fn(Int) -> [Int; 2],
) -> Body {
    // The version is the high half of byte 6, and the variant the top two bits of byte 8.
    const VERSION: (u64, u64) = (!(0xf0 << 48), 0x40 << 48);
    const VARIANT: (u64, u64) = (!0xc0, 0x80);
    let body = Body::writer(move |out: &mut String, n: u64| {
        let [low, high] = halves(n);
        write_uuid(u128::from((low & VERSION.0) | VERSION.1) | u128::from((high & VARIANT.0) | VARIANT.1) << 64, out);
    });
    body.of_extent(Extent::plain(36)).expand(move |e| {
        let [low, high] = halves_inline(e.int(0));
        e.give(Rope::uuid((low & VERSION.0) | VERSION.1, (high & VARIANT.0) | VARIANT.1));
    })
}

#[inline]
fn write_uuid(bytes: u128, out: &mut String) {
    let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
    let digits = bytes.to_le_bytes().map(|byte| [digit(byte >> 4), digit(byte & 15)]);
    let (digits, mut text) = (digits.as_flattened(), [b'-'; 36]);
    for (dashes, group) in [0..8, 8..12, 12..16, 16..20, 20..32].into_iter().enumerate() {
        text[group.start + dashes..group.end + dashes].copy_from_slice(&digits[group]);
    }
    // SAFETY: every byte is a hex digit or a dash.
    out.push_str(unsafe { str::from_utf8_unchecked(&text) });
}
