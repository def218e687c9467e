//! How large a value an input takes. No step checks that, so each write does.

use std::fmt;

#[derive(Clone, Copy, Debug)]
pub(crate) struct InputBound {
    /// The greatest [size](crate::value::ValueRef::size).
    pub largest: usize,
    /// Whether the host has said so. Otherwise it is what the budgets leave.
    pub is_stated: bool,
}

/// Its text follows the input's name.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TooLarge {
    bound: InputBound,
    size: usize,
}

impl InputBound {
    #[inline]
    pub fn admit(self, size: usize) -> Result<(), TooLarge> {
        if size <= self.largest { Ok(()) } else { Err(TooLarge { bound: self, size }) }
    }
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "takes at most {} bytes, not {}", self.bound.largest, self.size)?;
        if self.bound.is_stated {
            return Ok(());
        }
        f.write_str(", under the limits `row_work` and `kernel_bytes` (raise them in the options, or with `--limits`)")
    }
}
