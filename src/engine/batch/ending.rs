//! How a batch's stages end.

#[cfg(feature = "jit")]
use crate::runtime::Status;

/// Each but the first comes with the first row that was not delivered.
#[derive(Clone, Copy)]
pub(in crate::engine) enum Ending {
    Finished,
    /// Some row before this one may fail.
    Replay {
        until: usize,
    },
    /// A column form would not take these rows, so the rest of the batch runs a row at a time.
    Declined,
    /// The scratch holds the error, which is too large to pass from stage to stage.
    Failed,
    #[cfg(feature = "jit")]
    Fatal(Status),
    /// The output at this place is `None`, and its column has no mask to say so.
    Unmasked {
        place: usize,
    },
}
