//! The bytes that templates append to.

use std::borrow::Borrow;
use std::ops::{Deref, DerefMut};

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler};

/// dynasm's assembler, with the methods that its macro calls kept out of line. Inline, each template holds several copies
/// of a vector's growth, which doubles the size of the encoder.
pub(super) struct CodeBuffer(pub VecAssembler<X64Relocation>);

impl CodeBuffer {
    #[inline(never)]
    pub fn extend<const N: usize>(&mut self, bytes: impl Borrow<[u8; N]>) {
        self.0.extend(bytes.borrow());
    }

    #[inline(never)]
    pub fn push(&mut self, byte: u8) {
        self.0.push(byte);
    }

    pub fn push_i8(&mut self, number: i8) {
        self.push(number as u8);
    }

    pub fn push_i32(&mut self, number: i32) {
        self.extend(number.to_le_bytes());
    }
}

impl Deref for CodeBuffer {
    type Target = VecAssembler<X64Relocation>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for CodeBuffer {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
