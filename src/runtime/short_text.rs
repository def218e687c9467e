//! Text that takes no allocation, for the failure path.

use std::fmt;

/// Text of a fixed size, cut short where it does not fit, so that failing allocates nothing.
#[derive(Clone, Copy)]
pub struct ShortText<const N: usize> {
    length: u8,
    cut: bool,
    bytes: [u8; N],
}

/// Why a body failed.
pub type Cause = ShortText<158>;

impl<const N: usize> ShortText<N> {
    pub(crate) const EMPTY: Self = Self { length: 0, cut: false, bytes: [0; N] };

    /// Replaces the text.
    #[cold]
    #[inline(never)]
    pub(crate) fn set(&mut self, text: &dyn fmt::Display) {
        use fmt::Write;
        (self.length, self.cut) = (0, false);
        // An error only says that the text was cut, which is recorded.
        _ = write!(self, "{text}");
    }
}

impl<const N: usize> fmt::Write for ShortText<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        const { assert!(N <= u8::MAX as usize) };
        let start = usize::from(self.length);
        let kept = if self.cut { "" } else { &text[..text.floor_char_boundary(N - start)] };
        self.bytes[start..start + kept.len()].copy_from_slice(kept.as_bytes());
        self.length += kept.len() as u8;
        self.cut |= kept.len() < text.len();
        if self.cut { Err(fmt::Error) } else { Ok(()) }
    }
}

impl<const N: usize> fmt::Display for ShortText<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.bytes[..self.length.into()]))?;
        f.write_str(if self.cut { "…" } else { "" })
    }
}
