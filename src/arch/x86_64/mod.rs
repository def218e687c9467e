//! x86-64, under the System V ABI.
//!
//! | Register | Job |
//! |---|---|
//! | `rdi` | the frame; a function that calls keeps a copy on the stack |
//! | `rax`, `rdx`, `xmm13`-`xmm15`, `k1` | scratch; `rcx` too without BMI2, for shifts |
//! | `rbx`, `r12` | the text cursor and the row index, where a function has them |
//! | `rbp` | the frame pointer, which is also the base of the spill area |
//! | `rsi`, `rcx`, `r8`-`r11`, `r13`-`r15`, `xmm0`-`xmm12`; `zmm16`-`zmm31`, `k2`-`k7` | values |
//!
//! Constants that fit no immediate are memory operands, in a pool after the code.

#[macro_use]
mod macros;

mod backend;
mod code;
mod condition;
mod control;
mod encoder;
mod float;
mod integer;
mod lanes;
mod masks;
mod memory;
mod operations;
mod pool;
mod vex;
mod wide;
mod wide_masks;

pub(crate) use backend::X86_64;
