//! What a program may reach outside itself. Every file and variable that a program names is reached through here.

mod grants;

pub(crate) use grants::Access;
pub use grants::Grants;
