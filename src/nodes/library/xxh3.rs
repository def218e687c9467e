//! XXH3-64 in micro-ops, with no seed and the default secret. It has a form for each range of lengths, and beyond 64
//! bytes native code calls the library.

use xxhash_rust::xxh3::xxh3_64;

use crate::codegen::micro::{Int, View};

/// The first words of the default secret.
const SECRET: [u64; 8] = [
    0xbe4b_a423_396c_feb8,
    0x1cad_21f7_2c81_017c,
    0xdb97_9083_e96d_d4de,
    0x1f67_b3b7_a4a4_4072,
    0x78e5_c0cc_4ee6_79cb,
    0x2172_ffcc_7dd0_5a82,
    0x8e24_43f7_7446_08b8,
    0x4c26_3a81_e690_35e0,
];

pub(super) fn of_view(bytes: View) -> Int {
    let length = bytes.length();
    let long = || bytes.call("XXH3 of a long text", length.constant(0), |bytes, _| xxh3_64(bytes));
    // SAFETY: each form runs only on the lengths that it is for.
    unsafe {
        let tiny = || length.then_else(|| from_1_to_3(bytes), || length.constant(xxh3_64(&[])));
        let short = || bytes.has(4).then_else(|| from_4_to_8(bytes), tiny);
        let middling = || bytes.has(65).then_rarely_else(long, || from_17_to_64(bytes));
        bytes.has(9).then_else(|| bytes.has(17).then_else(middling, || from_9_to_16(bytes)), short)
    }
}

/// Of 4 to 8 bytes, whose first four are the high half of `ends` and whose last four the low half.
pub(super) fn of_ends<'b>(ends: Int<'b>, length: Int<'b>) -> Int<'b> {
    const MULTIPLIER: u64 = 0x9FB2_1C65_1E98_DF25;
    let z = ends ^ (SECRET[1] ^ SECRET[2]);
    let z = (z ^ z.rotate_left(49) ^ z.rotate_left(24)) * MULTIPLIER;
    let z = (z ^ ((z >> 35) + length)) * MULTIPLIER;
    z ^ (z >> 28)
}

fn folded_product<'b>(a: Int<'b>, b: Int<'b>) -> Int<'b> {
    (a * b) ^ a.mul_high(b)
}

fn avalanche(z: Int) -> Int {
    let z = (z ^ (z >> 37)) * 0x1656_6791_9E37_79F9;
    z ^ (z >> 32)
}

/// # Safety
/// For this and those below, the view has the lengths that the name says wherever the code runs.
unsafe fn from_1_to_3(bytes: View) -> Int {
    let length = bytes.length();
    // SAFETY: the caller's promise.
    let [first, middle, last] = [length.constant(0), length >> 1, length - 1].map(|at| unsafe { bytes.read(at, 1) });
    let z = (last | length << 8 | first << 16 | middle << 24) ^ ((SECRET[0] ^ SECRET[0] >> 32) & 0xffff_ffff);
    // The avalanche of XXH64, whose first shift leaves nothing of so small a word.
    let z = z * 0xC2B2_AE3D_27D4_EB4F;
    let z = (z ^ (z >> 29)) * 0x1656_67B1_9E37_79F9;
    z ^ (z >> 32)
}

unsafe fn from_4_to_8(bytes: View) -> Int {
    let length = bytes.length();
    // SAFETY: the caller's promise.
    let [first, last] = [length.constant(0), length - 4].map(|at| unsafe { bytes.read(at, 4) });
    of_ends(last | first << 32, length)
}

unsafe fn from_9_to_16(bytes: View) -> Int {
    let length = bytes.length();
    // SAFETY: the caller's promise.
    let [first, last] = [length.constant(0), length - 8].map(|at| unsafe { bytes.read(at, 8) });
    let (low, high) = (first ^ (SECRET[3] ^ SECRET[4]), last ^ (SECRET[5] ^ SECRET[6]));
    avalanche(length + low.swap_bytes() + high + folded_product(low, high))
}

unsafe fn from_17_to_64(bytes: View) -> Int {
    let length = bytes.length();
    // SAFETY: the caller's promise; the second blocks are read only from 33 bytes on.
    let keyed = |at, key: usize| unsafe { bytes.read(at, 8) } ^ SECRET[key];
    let block = |at, key: usize| folded_product(keyed(at, key), keyed(at + 8, key + 1));
    let inner = bytes.has(33).then_or_zero(|| block(length.constant(16), 4) + block(length - 32, 6));
    avalanche(inner + length * 0x9E37_79B1_85EB_CA87 + block(length.constant(0), 0) + block(length - 16, 2))
}
