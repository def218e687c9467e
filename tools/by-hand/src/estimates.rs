//! The programs of `benches/estimates`, for `tools/estimate-aarch64`, which reads their code and does not run it.
//!
//! Each is one loop with no remainder. The tool finds the rows of a pass from the bytes that it stores.

use crate::arithmetic::{mix, unit};
use crate::text;

const ROWS: usize = 1024;

#[unsafe(no_mangle)]
fn floats(first: u64, [celsius, fahrenheit, felt]: &mut [[f64; ROWS]; 3]) {
    for row in 0..ROWS {
        let x = first.wrapping_add(row as u64) as f64 * 0.001;
        celsius[row] = (x * 90.0 - 25.0).clamp(-20.0, 60.0);
        let degrees = celsius[row] * 1.8 + 32.0;
        fahrenheit[row] = degrees;
        felt[row] = if degrees > 70.0 { degrees * degrees } else { degrees * 0.5 + x };
    }
}

#[unsafe(no_mangle)]
fn selects(first: u64, [tier, least]: &mut [[u64; ROWS]; 2]) {
    for row in 0..ROWS {
        let n = first.wrapping_add(row as u64);
        let a = (n ^ (n >> 7)) & 1023;
        tier[row] = 1 + u64::from(a >= 100) + u64::from(a >= 500);
        least[row] = a.max(300);
    }
}

#[unsafe(no_mangle)]
fn samples(first: u64, [celsius, fahrenheit]: &mut [[f64; ROWS]; 2]) {
    for row in 0..ROWS {
        celsius[row] = (unit(mix(first.wrapping_add(row as u64))) * 90.0 - 25.0).clamp(-20.0, 60.0);
        fahrenheit[row] = celsius[row] * 1.8 + 32.0;
    }
}

#[unsafe(no_mangle)]
fn hashes(first: u64, shards: &mut [u64; ROWS]) {
    for (row, shard) in shards.iter_mut().enumerate() {
        *shard = mix(first.wrapping_add(row as u64)) % 48;
    }
}

#[unsafe(no_mangle)]
fn digits(first: u64, texts: &mut [u64; ROWS], ends: &mut [usize; ROWS]) {
    for row in 0..ROWS {
        texts[row] = text::padded::<false>(mix(first.wrapping_add(row as u64)) % 100_000_000);
        ends[row] = 8 * (row + 1);
    }
}

#[unsafe(no_mangle)]
fn hex(first: u64, texts: &mut [[u64; 2]; ROWS], ends: &mut [usize; ROWS]) {
    for row in 0..ROWS {
        texts[row] = text::hex::<true>(mix(first.wrapping_add(row as u64)).swap_bytes());
        ends[row] = 16 * (row + 1);
    }
}
