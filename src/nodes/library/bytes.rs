//! Byte strings, their decoding and their digests.

use super::encodings::{bytes_of_words, fill, inline_weight};
use super::primitives::{TextLimit, mix, mix_inline, window};
use crate::diagnostic::Cost;
use crate::nodes::carries::Kind;
use crate::nodes::{Accepted, Bill, Body, Extent, Facts, Node, Purity, Refusal};
use crate::value::{read_base32, read_base64, read_hex};

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::with_body(
            "u64_to_bytes(input: u64 @bits) -> bytes",
            "Eight bytes, the lowest first.",
            bytes_of_words(8, |n| n, |n| n),
        ),
        Node::new(
            "bytes_from_hash(input: u64 @counter, #size: u64 = 8) -> bytes",
            "The first `size` bytes of `hash(input)`, `hash(input + 1)` and so on. For more than 8, pass a hash.",
            |call| {
                let size = TextLimit::of(call).size(call.u64(0))?;
                call.weigh(inline_weight(size));
                call.cost(move |_| Bill::exactly(size as f64, 1.0));
                Ok(bytes_of_words(size, mix, mix_inline))
            },
        )
        .accepting(rows_do_not_overlap),
        Node::new("random_bytes(#size: u64 = 8) -> bytes", "Fresh uniform bytes.", |call| {
            let size = TextLimit::of(call).size(call.u64(0))?;
            let draw = call.world().draw;
            call.cost(move |_| Bill::exactly(size as f64, 1.0));
            Ok(Body::writer(move |out: &mut Vec<u8>| fill(out, draw(), size, mix)).of_extent(Extent::at_most(size)))
        })
        .with_purity(Purity::Nondeterministic),
        Node::checked(
            "byte_image_extract(input: u64 @counter, #image_size: u64, #slice_size: u64, #seed: u64) -> bytes",
            "A slice, placed by the input, of `bytes_from_hash(seed, image_size)`, which is made once.",
            |call| {
                call.slice_fits_image(0)?;
                let (mut image, size, wanted) = (Vec::new(), TextLimit::of(call).size(call.u64(0))?, call.u64(1));
                call.spend(Cost::new(2.0, 1.0) * size as f64)?;
                call.cost(move |_| Bill::exactly(wanted as f64, 1.0));
                fill(&mut image, call.u64(2), size, mix);
                let body =
                    Body::writer(move |out: &mut Vec<u8>, n: u64| out.extend(&image[window(image.len(), n, wanted)]));
                Ok(body.of_extent(Extent::at_most(wanted as usize)))
            },
        ),
        Node::new(
            "byte_slice(input: bytes, #offset: u64 = 0, #length: u64 = 8) -> bytes",
            "Up to `length` bytes, from `offset` on.",
            |call| {
                let ends = [call.u64(0), call.u64(0).saturating_add(call.u64(1))];
                let body = Body::writer(move |out: &mut Vec<u8>, bytes: &[u8]| {
                    let [start, end] = ends.map(|end| end.min(bytes.len() as u64) as usize);
                    out.extend(&bytes[start..end]);
                });
                let length = call.u64(1) as f64;
                call.cost(move |sizes| Bill::new(length.min(sizes.of(0)), length.min(sizes.of(0))));
                Ok(body.of_extent(Extent::at_most(call.u64(1) as usize)))
            },
        ),
        Node::with_body(
            "from_hex(input: str) -> bytes",
            "A byte for each pair of hex digits. Fails on any other text.",
            Body::writer(|out: &mut Vec<u8>, text: &str| {
                read_hex(text, out).ok_or("expected only pairs of hex digits")
            }),
        )
        .linear(5.0, 1.0),
        Node::with_body(
            "from_base64(input: str) -> bytes",
            "The inverse of `to_base64`. Fails on any other text.",
            Body::writer(|out: &mut Vec<u8>, text: &str| {
                // The decoder would also take padding in the middle.
                let is_whole = !text.trim_end_matches('=').contains('=');
                read_base64(text, out).filter(|()| is_whole).ok_or("expected padded base64, with no spaces")
            }),
        )
        .linear(5.0, 1.0),
        Node::with_body(
            "from_base32(input: str) -> bytes",
            "The inverse of `to_base32`, or of several joined. Fails on any other text.",
            Body::writer(|out: &mut Vec<u8>, text: &str| {
                read_base32(text, out).ok_or("expected padded base32 in upper case, with no spaces")
            }),
        )
        .linear(5.0, 1.0),
        #[cfg(feature = "digests")]
        digest::<md5::Md5>("md5", "The 16-byte MD5 digest."),
        #[cfg(feature = "digests")]
        digest::<sha2::Sha256>("sha256", "The 32-byte SHA-256 digest."),
    ]);
}

fn rows_do_not_overlap(facts: Facts) -> Accepted {
    if facts.wires[0].kind() != Kind::Counter || facts.u64(0) <= 8 {
        return Ok(());
    }
    let cause = "expected a hash for `input` of `bytes_from_hash`, found a counter, whose rows would share their bytes";
    Err((Some(0), Refusal::new(cause).fix("pass `hash(…)` of it")))
}

/// The byte that two hex digits, of either case, stand for.
#[inline]
pub(super) fn hex_pair(pair: [u8; 2]) -> Option<u8> {
    let [high, low] = pair.map(|digit| char::from(digit).to_digit(16));
    Some((high? << 4 | low?) as u8)
}

#[cfg(feature = "digests")]
fn digest<D: sha2::Digest + 'static>(name: &str, doc: &str) -> Node {
    let body = Body::writer(|out: &mut Vec<u8>, bytes: &[u8]| out.extend_from_slice(&D::digest(bytes)));
    let body = body.of_extent(Extent::at_most(<D as sha2::Digest>::output_size()));
    Node::with_body(&format!("{name}(input: bytes) -> bytes"), doc, body)
        .of_feature("digests")
        .costing(|sizes| Bill::new(600.0 + 8.0 * sizes.total(), 32.0))
}
