//! The workloads whose outputs are text.
//!
//! A row is first turned into *parts*: words, most of them finished digits or their lengths. Writing it is then only
//! stores. A batch makes the parts of a block of rows in lanes.

#![expect(clippy::needless_range_loop, reason = "a row's index is into several arrays")]

use std::hint::select_unpredictable;

use crate::Tables;
use crate::arithmetic::{SMALL, mix, quotient, remainder, xx};
use crate::outputs::{BATCH_ROWS, Columns, Row};
use crate::text::{Cursor, amount, constant, digits, hex, label, padded};

const BLOCK: usize = 64;

/// Two words for each row of a block.
#[repr(align(64))]
#[derive(Clone, Copy)]
struct Parts([[u64; BLOCK]; 2]);

impl Parts {
    const EMPTY: Self = Self([[0; BLOCK]; 2]);

    #[inline(always)]
    fn set(&mut self, row: usize, pair: [u64; 2]) {
        [self.0[0][row], self.0[1][row]] = pair;
    }

    #[inline(always)]
    fn get(&self, row: usize) -> [u64; 2] {
        [self.0[0][row], self.0[1][row]]
    }
}

/// The digits of `hashed_uuid`, with its version and variant.
#[inline(always)]
fn uuid<const LANES: bool>(seed: u64) -> [[u64; 2]; 2] {
    let low = xx(seed);
    [hex::<LANES>(low & !(0xF0 << 48) | 0x40 << 48), hex::<LANES>(xx(low) & !0xC0 | 0x80)]
}

#[inline(always)]
fn chosen<const LANES: bool>(labels: &[[u64; 2]; 3], index: u64) -> [u64; 2] {
    if !LANES {
        return labels[index.min(2) as usize];
    }
    let pick = |half: usize| {
        select_unpredictable(
            index == 0,
            labels[0][half],
            select_unpredictable(index == 1, labels[1][half], labels[2][half]),
        )
    };
    [pick(0), pick(1)]
}

const REGIONS: [[u64; 2]; 3] = [label("eu-west"), label("us-east"), label("ap-south")];

#[inline(always)]
fn key_parts<const LANES: bool>(seed: u64, tables: &Tables) -> [[u64; 2]; 6] {
    let uuid = uuid::<LANES>(seed);
    let item = remainder::<LANES, 100_000_000>(mix(seed));
    [
        digits::<LANES, 5000>(remainder::<LANES, 5000>(seed)),
        digits::<LANES, 100_000_000>(item),
        [padded::<LANES>(item), 8],
        uuid[0],
        uuid[1],
        chosen::<LANES>(&REGIONS, tables.region.draw::<LANES, 3>(seed)),
    ]
}

/// Appends each output at its end, and gives the new ends.
///
/// # Safety
/// Each buffer has `TEXT_ROOM` after its end.
#[inline(always)]
unsafe fn write_keys(parts: [[u64; 2]; 6], buffers: [&mut [u8]; 4], ends: [usize; 4]) -> [usize; 4] {
    let [tenant, item, padded_item, trace, trace_rest, region] = parts;
    let [keys, order_numbers, traces, regions] = buffers;
    // SAFETY: none is over 36 bytes.
    unsafe {
        [
            Cursor::append(keys, ends[0], |text| {
                _ = text.put(constant!("cart:")).word(tenant).put(constant!(":")).word(item)
            }),
            Cursor::append(order_numbers, ends[1], |text| _ = text.put(constant!("0000")).word([padded_item[0], 8])),
            Cursor::append(traces, ends[2], |text| _ = text.uuid([trace, trace_rest])),
            Cursor::append(regions, ends[3], |text| _ = text.word(region)),
        ]
    }
}

#[inline(never)]
pub fn keys_row(row: &mut Row, cycle: u64, tables: &Tables) {
    let buffers = row.texts.each_mut().map(|text| &mut text.bytes[..]);
    // SAFETY: each buffer is of `TEXT_ROOM`.
    let ends = unsafe { write_keys(key_parts::<false>(mix(cycle), tables), buffers, [0; 4]) };
    for (text, end) in row.texts.iter_mut().zip(ends) {
        text.length = end;
    }
}

#[inline(never)]
pub fn keys_batch(columns: &mut Columns, first: u64, tables: &Tables) {
    let mut texts = columns.texts.each_mut().map(|column| (&mut column.bytes[..], &mut column.ends));
    let (mut seeds, mut parts, mut ends) = ([0; BLOCK], [Parts::EMPTY; 6], [0; 4]);
    for start in (0..BATCH_ROWS / BLOCK).map(|block| block * BLOCK) {
        for row in 0..BLOCK {
            seeds[row] = mix(first.wrapping_add((start + row) as u64));
        }
        for row in 0..BLOCK {
            for (part, pair) in parts.iter_mut().zip(key_parts::<true>(seeds[row], tables)) {
                part.set(row, pair);
            }
        }
        for row in 0..BLOCK {
            let buffers = texts.each_mut().map(|(bytes, _)| &mut **bytes);
            // SAFETY: a column has `TEXT_ROOM` for each row.
            ends = unsafe { write_keys(std::array::from_fn(|part| parts[part].get(row)), buffers, ends) };
            for ((_, column_ends), end) in texts.iter_mut().zip(ends) {
                column_ends[start + row] = end;
            }
        }
    }
}

const STATES: [&str; 3] = ["paid", "open", "refunded"];
const STATE_LABELS: [[u64; 2]; 3] = [label(STATES[0]), label(STATES[1]), label(STATES[2])];
const LINES: usize = 4;

#[inline(always)]
fn placed(cycle: u64) -> u64 {
    cycle.wrapping_mul(37).wrapping_add(1_750_000_000_000)
}

/// The parts of a document but for its lines, and whether they are right.
#[inline(always)]
fn head_parts<const LANES: bool>(cycle: u64, seed: u64, total: f64, tables: &Tables) -> ([[u64; 2]; 8], bool) {
    let uuid = uuid::<LANES>(seed);
    let placed = placed(cycle);
    let placed_high = quotient::<LANES, 100_000_000>(placed % SMALL);
    let customer = remainder::<LANES, 2_000_000>(seed);
    let is_gift = if LANES { remainder::<LANES, 10>(customer) == 0 } else { seed.is_multiple_of(10) };
    let (total, is_plain) = money::<LANES>(total);
    let parts = [
        uuid[0],
        uuid[1],
        digits::<LANES, 2_000_000>(customer),
        digits::<LANES, 10_000_000>(placed_high),
        [padded::<LANES>(placed % SMALL - placed_high * 100_000_000), 8],
        chosen::<LANES>(&STATE_LABELS, tables.state.draw::<LANES, 3>(seed)),
        total,
        [select_unpredictable(is_gift, label("true")[0], label("false")[0]), 5 - u64::from(is_gift)],
    ];
    (parts, is_plain & (100_000_000..SMALL).contains(&placed))
}

#[inline(always)]
fn line_parts<const LANES: bool>(seed: u64, total: f64, line: usize) -> ([[u64; 2]; 2], bool) {
    let sku = remainder::<LANES, 90_000>(mix(seed.wrapping_add(line as u64)));
    let (price, is_plain) = money::<LANES>(total / 4.0 + line as f64);
    ([digits::<LANES, 90_000>(sku), price], is_plain)
}

/// A float with two decimals, and whether that is right: it is not if the float is near a tie, negative or large.
#[inline(always)]
fn money<const LANES: bool>(value: f64) -> ([u64; 2], bool) {
    /// Adding it rounds to a whole number, which the low bits then hold.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    const LIMIT: u64 = 1 << 19;
    let scaled = value * 100.0;
    let rounded = scaled + ROUNDER;
    let cents = rounded.to_bits().wrapping_sub(ROUNDER.to_bits());
    let is_plain = (1..LIMIT).contains(&cents) & ((rounded - ROUNDER - scaled).abs() < 0.499_999);
    (amount::<LANES, LIMIT>(cents), is_plain)
}

#[inline(always)]
fn write_head(text: &mut Cursor, [id, id_rest, customer, placed_high, placed_low, state, total, gift]: [[u64; 2]; 8]) {
    text.put(constant!(r#"{"id":""#)).uuid([id, id_rest]).put(constant!(r#"","customer":"#)).word(customer);
    text.put(constant!(r#","placed":"#))
        .word(placed_high)
        .word([placed_low[0], 8])
        .put(constant!(r#","state":""#))
        .word(state);
    text.put(constant!(r#"","total":"#))
        .word(total)
        .put(constant!(r#","gift":"#))
        .word(gift)
        .put(constant!(r#","lines":["#));
}

#[inline(always)]
fn write_line(text: &mut Cursor, line: usize, [sku, price]: [[u64; 2]; 2]) {
    match line {
        0 => text.put(constant!(r#"{"sku":"#)),
        _ => text.put(constant!(r#"},{"sku":"#)),
    };
    text.word(sku).put(constant!(r#","price":"#)).word(price);
    if line == LINES - 1 {
        text.put(constant!("}]}"));
    }
}

/// What follows the `id` of a document whose parts are not all right. About one in 100,000 is such.
#[cold]
#[inline(never)]
fn unusual_rest(cycle: u64, tables: &Tables) -> String {
    let seed = mix(cycle);
    let total = tables.total.read::<1>(mix(seed));
    let line = |line: u64| {
        format!(r#"{{"sku":{},"price":{:.2}}}"#, mix(seed.wrapping_add(line)) % 90_000, total / 4.0 + line as f64)
    };
    format!(
        r#"","customer":{},"placed":{},"state":"{}","total":{total:.2},"gift":{},"lines":[{}]}}"#,
        seed % 2_000_000,
        placed(cycle),
        STATES[tables.state.draw::<false, 3>(seed) as usize],
        seed.is_multiple_of(10),
        (0..LINES as u64).map(line).collect::<Vec<_>>().join(","),
    )
}

/// The length of a document up to the end of its `id`.
const ID_END: usize = 43;

/// Writes the rest of an unusual document over what its parts gave.
///
/// # Safety
/// There is `TEXT_ROOM` from `start` on.
#[inline(always)]
unsafe fn mend(bytes: &mut [u8], start: usize, cycle: u64, tables: &Tables) -> usize {
    // SAFETY: a total has at most four whole digits, so a document is under 300 bytes.
    unsafe { Cursor::append(bytes, start + ID_END, |text| _ = text.text(&unusual_rest(cycle, tables))) }
}

#[inline(never)]
pub fn document_row(row: &mut Row, cycle: u64, tables: &Tables) {
    let seed = mix(cycle);
    let total = tables.total.read::<1>(mix(seed));
    let (head, mut is_plain) = head_parts::<false>(cycle, seed, total, tables);
    let write = |text: &mut Cursor| {
        write_head(text, head);
        for line in 0..LINES {
            let (parts, is_line_plain) = line_parts::<false>(seed, total, line);
            is_plain &= is_line_plain;
            write_line(text, line, parts);
        }
    };
    let order = &mut row.texts[0];
    // SAFETY: the buffer is of `TEXT_ROOM`, and constants and parts come to under 300 bytes.
    unsafe {
        order.length = Cursor::append(&mut order.bytes, 0, write);
        if !is_plain {
            order.length = mend(&mut order.bytes, 0, cycle, tables);
        }
    }
}

#[inline(never)]
pub fn document_batch(columns: &mut Columns, first: u64, tables: &Tables) {
    let orders = &mut columns.texts[0];
    let bytes = &mut orders.bytes[..];
    let (mut seeds, mut total_seeds, mut totals) = ([0; BLOCK], [0; BLOCK], [0.0; BLOCK]);
    let (mut heads, mut lines, mut are_plain) = ([Parts::EMPTY; 8], [[Parts::EMPTY; 2]; LINES], [false; BLOCK]);
    let mut end = 0;
    for (block, ends) in orders.ends.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let cycle = |row: usize| first.wrapping_add((block * BLOCK + row) as u64);
        for row in 0..BLOCK {
            seeds[row] = mix(cycle(row));
            total_seeds[row] = mix(seeds[row]);
        }
        tables.total.read_all::<1, BLOCK>(&total_seeds, &mut totals);
        for row in 0..BLOCK {
            let (parts, is_plain) = head_parts::<true>(cycle(row), seeds[row], totals[row], tables);
            are_plain[row] = is_plain;
            for (head, pair) in heads.iter_mut().zip(parts) {
                head.set(row, pair);
            }
        }
        for (line, [skus, prices]) in lines.iter_mut().enumerate() {
            for row in 0..BLOCK {
                let ([sku, price], is_plain) = line_parts::<true>(seeds[row], totals[row], line);
                are_plain[row] &= is_plain;
                skus.set(row, sku);
                prices.set(row, price);
            }
        }
        for row in 0..BLOCK {
            let write = |text: &mut Cursor| {
                write_head(text, std::array::from_fn(|part| heads[part].get(row)));
                for (line, [skus, prices]) in lines.iter().enumerate() {
                    write_line(text, line, [skus.get(row), prices.get(row)]);
                }
            };
            let start = end;
            // SAFETY: the column has `TEXT_ROOM` for each row, and constants and parts come to under 300 bytes.
            unsafe {
                end = Cursor::append(bytes, start, write);
                if !are_plain[row] {
                    end = mend(bytes, start, cycle(row), tables);
                }
            }
            ends[row] = end;
        }
    }
}
