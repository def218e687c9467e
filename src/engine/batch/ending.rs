//! How a batch's stages end.

use crate::plan::EvalError;
#[cfg(feature = "jit")]
use crate::runtime::Status;

/// Each but the first comes with the first row that was not delivered.
#[allow(clippy::large_enum_variant, reason = "boxing would allocate on the failure path")]
pub(in crate::engine) enum Ending {
    Finished,
    /// Some row before this one may fail.
    Replay {
        until: usize,
    },
    /// A column form would not take these rows, so the rest of the batch runs a row at a time.
    Declined,
    Failed(EvalError),
    #[cfg(feature = "jit")]
    Fatal(Status),
    /// The output at this place is `None`, and its column has no mask to say so.
    Unmasked {
        place: usize,
    },
}
