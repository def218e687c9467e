//! Hashes and division.

/// The program's `hash`.
#[inline(always)]
pub fn mix(n: u64) -> u64 {
    let z = n.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

/// The program's `xxh3`.
#[inline(always)]
pub fn xx(n: u64) -> u64 {
    const K: u64 = 0x9FB2_1C65_1E98_DF25;
    let z = n.rotate_left(32) ^ 0xC73A_B174_C5EC_D5A2;
    let z = (z ^ z.rotate_left(49) ^ z.rotate_left(24)).wrapping_mul(K);
    let z = (z ^ ((z >> 35) + 8)).wrapping_mul(K);
    z ^ (z >> 28)
}

#[inline(always)]
pub fn unit(n: u64) -> f64 {
    n as f64 / 18_446_744_073_709_551_616.0
}

/// More than the relative error of a conversion, a reciprocal and a product together.
const SLACK: f64 = 2.0 * f64::EPSILON;

/// `quotient` is exact for dividends below this.
pub const SMALL: u64 = 1 << 49;

/// Vector units have no high multiply, so rustc would divide lane by lane. Floats do it in three operations.
#[inline(always)]
pub fn quotient<const LANES: bool, const DIVISOR: u64>(small: u64) -> u64 {
    const { assert!(DIVISOR > 1) };
    if !LANES {
        return small / DIVISOR;
    }
    // SAFETY: the product is finite, not negative and about half of 2^64 at most.
    unsafe { (small as f64 * ((1.0 + SLACK) / DIVISOR as f64)).to_int_unchecked() }
}

#[inline(always)]
pub fn remainder<const LANES: bool, const DIVISOR: u64>(n: u64) -> u64 {
    if !LANES || DIVISOR.is_power_of_two() {
        return n % DIVISOR;
    }
    if DIVISOR < 1 << 16 {
        // high * 2^32 + low = high * (2^32 mod d) + low (mod d), which is small.
        let folded = (n >> 32) * ((1 << 32) % DIVISOR) + (n & 0xFFFF_FFFF);
        return folded - quotient::<LANES, DIVISOR>(folded) * DIVISOR;
    }
    // SAFETY: the product is finite, not negative and below 2^48.
    let right_or_one_less: u64 = unsafe { (n as f64 * ((1.0 - SLACK) / DIVISOR as f64)).to_int_unchecked() };
    let rest = n - right_or_one_less * DIVISOR;
    rest.min(rest.wrapping_sub(DIVISOR))
}
