//! What the nodes of one build know of the world outside the program.

use super::Body;
use crate::access::Access;
use crate::diagnostic::{Budget, Limits, Purse};

/// The variable that `tmp_dir` reads.
pub(crate) const TEMPORARY_FOLDER: &str = "TMPDIR";

/// How far a build goes outside the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Contact {
    /// No file or variable is touched. Such a build is only for its refusals.
    None,
    /// Nothing is written or logged.
    Reading,
    Full,
}

#[derive(Debug)]
pub(crate) struct Outside {
    pub access: Access,
    pub contact: Contact,
    /// What the build has spent, in all its parts.
    pub purse: Purse,
    /// The same for the tables of shortcuts. It refuses nothing: once it is empty, no more are made.
    pub shortcuts_purse: Purse,
    #[cfg(feature = "data-files")]
    pub data_files: super::library::DataFiles,
}

impl Outside {
    pub fn new(access: Access, contact: Contact, limits: &Limits) -> Self {
        Self {
            access,
            contact,
            purse: Purse::new(limits.of_build(), Budget::OF_BUILD),
            shortcuts_purse: Purse::new(limits.of_build() * 0.125, Budget::OF_BUILD),
            #[cfg(feature = "data-files")]
            data_files: Default::default(),
        }
    }

    /// Under [`Contact::None`], the body of a node that would read something. It is never folded.
    pub fn stand_in(&self) -> Option<Body> {
        let body = || Body::variadic(|_, _| Err("this build reads no file or variable")).each_row();
        (self.contact == Contact::None).then(body)
    }
}
