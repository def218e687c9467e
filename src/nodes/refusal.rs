//! Why a node refuses a call.

use std::fmt;

/// Why a call is refused.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Refusal {
    pub cause: String,
    /// The diagnostic's hint.
    pub fix: Option<String>,
}

impl Refusal {
    #[cold]
    #[inline(never)]
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), fix: None }
    }

    #[cold]
    #[inline(never)]
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self::new(cause)
    }
}

impl From<&str> for Refusal {
    fn from(cause: &str) -> Self {
        Self::new(cause)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.fix.iter().try_for_each(|fix| write!(f, "; {fix}"))
    }
}

/// A refusal names the wire that is at fault, if one is.
pub(crate) type Accepted = Result<(), (Option<usize>, Refusal)>;
