//! Tables, as a host sees them. Each is a program of its own, of the numbers of a row and of its ancestors.
//!
//! | File | Its job |
//! |---|---|
//! | `description` | its columns, keys and rows |
//! | `spread` | from counts of children to their rows |
//! | `rows` | some outputs at given rows, with what their ancestors hand down |
//! | `fold` | children for a `sum`, a `min` or a `max` |
//! | `walk` | the rows of a range, in order |
//! | `reader` | those as columns or text |

mod description;
mod fold;
mod reader;
mod rows;
mod spread;
mod walk;

pub use description::{ForeignKey, Table, TableColumn};
pub(super) use fold::Fold;
pub use reader::TableReader;
