//! The workloads whose outputs are numbers.
//!
//! A batch takes a block of rows through one hash before the next, so that the processor always has several vectors whose
//! multiplies do not wait for each other.

#![expect(clippy::needless_range_loop, reason = "a row's index is into several arrays")]

use crate::Tables;
use crate::arithmetic::{mix, remainder};
use crate::outputs::{BATCH_ROWS, Columns, Row};

const BLOCK: usize = 64;

#[inline(never)]
pub fn routing_row(row: &mut Row, cycle: u64, tables: &Tables) {
    let identity = mix(cycle.wrapping_add(tables.salt));
    let user = identity % 25_000_000;
    let placement = mix(user ^ tables.salt);
    let payload = mix(identity.wrapping_add(1));
    row.ints = [user, placement % 48, payload % 8, mix(placement.wrapping_add(payload))];
}

#[inline(never)]
pub fn routing_batch(columns: &mut Columns, first: u64, tables: &Tables) {
    let [users, shards, size_classes, tokens] = &mut columns.ints;
    let (mut identities, mut placements) = ([0; BLOCK], [0; BLOCK]);
    for start in (0..BATCH_ROWS / BLOCK).map(|block| block * BLOCK) {
        for row in 0..BLOCK {
            identities[row] = mix(first.wrapping_add(tables.salt).wrapping_add((start + row) as u64));
        }
        for row in 0..BLOCK {
            users[start + row] = remainder::<true, 25_000_000>(identities[row]);
        }
        for row in 0..BLOCK {
            placements[row] = mix(users[start + row] ^ tables.salt);
        }
        for row in 0..BLOCK {
            let payload = mix(identities[row].wrapping_add(1));
            size_classes[start + row] = payload % 8;
            tokens[start + row] = placements[row].wrapping_add(payload);
        }
        for row in 0..BLOCK {
            shards[start + row] = remainder::<true, 48>(placements[row]);
            tokens[start + row] = mix(tokens[start + row]);
        }
    }
}

/// `clamp` is slower, since it must pass NaN on.
#[inline(always)]
fn clamped(celsius: f64) -> f64 {
    let above = if celsius > -20.0 { celsius } else { -20.0 };
    if above < 60.0 { above } else { 60.0 }
}

const START_MS: u64 = 1_750_000_000_000;

#[inline(never)]
pub fn sensors_row(row: &mut Row, cycle: u64, tables: &Tables) {
    let seed = mix(cycle);
    let at_ms = START_MS + cycle / 10_000 * 250 + cycle / 40;
    let priority = tables.priority.draw::<false, 4>(mix(seed.wrapping_add(1))) + 1;
    (row.ints[0], row.ints[1], row.ints[2]) = (cycle % 40, at_ms, priority);
    let celsius = clamped(tables.celsius.read::<1>(seed));
    (row.floats[0], row.floats[1]) = (celsius, celsius * 1.8 + 32.0);
    row.ints[3] = u64::from((celsius > 30.0) & (priority > 1));
    row.floats[2] = tables.load.read::<0>(mix(seed));
}

#[inline(never)]
pub fn sensors_batch(columns: &mut Columns, first: u64, tables: &Tables) {
    let [sites, times, priorities, alarms] = &mut columns.ints;
    let [celsius, fahrenheit, loads] = &mut columns.floats;
    // Counted from the last whole tick, a cycle is so small that a short multiply divides it.
    let (tick_ms, offset) = (START_MS + first / 10_000 * 500, first % 10_000);
    for row in 0..BATCH_ROWS {
        let cycle = offset + row as u64;
        let probes = (cycle * 52_429) >> 21;
        sites[row] = cycle - probes * 40;
        times[row] = tick_ms + probes + if cycle >= 10_000 { 250 } else { 0 };
    }
    for block in 0..BATCH_ROWS / BLOCK {
        let start = block * BLOCK;
        let (mut seeds, mut load_seeds) = ([0; BLOCK], [0; BLOCK]);
        for row in 0..BLOCK {
            seeds[row] = mix(first.wrapping_add((start + row) as u64));
        }
        for row in 0..BLOCK {
            load_seeds[row] = mix(seeds[row]);
            priorities[start + row] = tables.priority.draw::<true, 4>(mix(seeds[row].wrapping_add(1))) + 1;
        }
        tables.celsius.read_all::<1, BLOCK>(&seeds, &mut celsius.as_chunks_mut().0[block]);
        tables.load.read_all::<0, BLOCK>(&load_seeds, &mut loads.as_chunks_mut().0[block]);
        for row in start..start + BLOCK {
            celsius[row] = clamped(celsius[row]);
            fahrenheit[row] = celsius[row] * 1.8 + 32.0;
            alarms[row] = u64::from((celsius[row] > 30.0) & (priorities[row] > 1));
        }
    }
}

#[inline(never)]
pub fn sparse_row(row: &mut Row, cycle: u64, _: &Tables) {
    row.ints[0] = (0..8).fold(cycle.wrapping_add(8), |link, _| mix(link));
}

#[inline(never)]
pub fn sparse_batch(columns: &mut Columns, first: u64, _: &Tables) {
    for (block, cells) in columns.ints[0].as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let mut links = [0; BLOCK];
        for row in 0..BLOCK {
            links[row] = first.wrapping_add((block * BLOCK + row + 8) as u64);
        }
        for _ in 0..8 {
            for link in &mut links {
                *link = mix(*link);
            }
        }
        *cells = links;
    }
}
