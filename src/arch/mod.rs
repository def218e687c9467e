//! A dynasm template for each micro-op, on each architecture.

use crate::jit::Backend;
use crate::lower::Cpu;

/// The back end of this machine, if it has one.
pub(crate) fn host(_cap: Cpu) -> Option<&'static dyn Backend> {
    None
}
