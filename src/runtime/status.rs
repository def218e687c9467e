//! How running steps ended. Rust bodies and emitted code return the same 32 bits.
//!
//! | Top two bits | The rest | Means |
//! |---|---|---|
//! | `00` | 0 | all went well |
//! | `00` | a step, plus 1 | it failed, and the frame holds the cause |
//! | `01` | a step, plus 1 | inline code found that it fails; running its body gives the cause |
//! | `10` | a place | the step that is running waits for its later operand at that place; a call's result there is `None` |
//! | `11` | a step plus 1, or 0 | checked mode found a wrong bound in its code, or in that of no step |
//! | `11` | all ones, or one less | a hardware fault; no code has run |

use super::index::StepId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub(crate) struct Status(pub u32);

const KIND: u32 = 0b11 << 30;
const UNEXPLAINED: u32 = 0b01 << 30;
const ASKING: u32 = 0b10 << 30;
const FATAL: u32 = 0b11 << 30;

impl Status {
    pub const OK: Self = Self(0);
    pub const FAULT: Self = Self(u32::MAX);
    pub const NOT_RUN: Self = Self(u32::MAX - 1);

    pub fn failed(step: StepId) -> Self {
        Self(step.0 + 1)
    }

    pub fn unexplained(step: StepId) -> Self {
        Self(UNEXPLAINED | Self::failed(step).0)
    }

    pub fn asking(place: u32) -> Self {
        Self(ASKING | place)
    }

    pub fn wrong_bound(step: Option<StepId>) -> Self {
        Self(FATAL | step.map_or(0, |step| Self::failed(step).0))
    }

    pub fn is_unexplained(self) -> bool {
        self.0 & KIND == UNEXPLAINED
    }

    /// Whether the frame can no longer be trusted.
    pub fn is_fatal(self) -> bool {
        self.0 & KIND == FATAL && self != Self::NOT_RUN
    }

    /// The place that `asking` was given.
    pub fn asked(self) -> Option<u32> {
        (self.0 & KIND == ASKING).then_some(self.0 & !KIND)
    }

    /// The step that `failed`, `unexplained` or `wrong_bound` was given.
    pub fn step(self) -> Option<StepId> {
        (self.0 & !KIND).checked_sub(1).map(StepId)
    }
}
