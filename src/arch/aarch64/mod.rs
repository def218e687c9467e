//! AArch64, under the AAPCS64.
//!
//! | Register | Job |
//! |---|---|
//! | `x0` | the frame; a function that calls keeps a copy on the stack |
//! | `x29`, `x30` | the frame pointer and the return address, and nothing else |
//! | `x16`, `x17`, `v29`-`v31` | scratch; `w16` carries a failure's status |
//! | `x19`, `x20`, `x21` | the text cursor, the row index and the spill area, where a function has them |
//! | `x1`-`x15`, `x22`-`x28`, `v0`-`v7`, `v16`-`v28` | values |
//!
//! `x18` belongs to the platform, and only half of each of `v8`-`v15` survives a call, so neither is used. Constants
//! are built by moves, so no literal's reach limits a function's size. NEON has no 64-bit multiply, which every hash
//! needs, so a batch runs that part of a row in interleaved scalar copies.

/// Appends instructions, one a line. dynasm's `.arch` lasts one invocation, so every template goes through this.
macro_rules! a64 {
    ($encoder:expr; $($code:tt)*) => {{
        $encoder.note_template();
        dynasm::dynasm!($encoder.code; .arch aarch64; $($code)*)
    }};
}

mod backend;
mod condition;
mod control;
mod encoder;
mod float;
mod integer;
mod lanes;
mod memory;
mod operations;
mod wide;
mod wide_masks;

pub(crate) use backend::Aarch64;
