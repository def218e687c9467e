//! Nodes: how one is declared, the registry, and the library.
//!
//! A [`Node`] is a signature, a doc line and a set-up function. Set-up checks the constants of one call and gives a
//! [`Body`]: a plain Rust closure and, optionally, its expansion into micro-ops. The interpreter, the closure tier
//! and the thunk that native code calls all run that closure.

mod acceptance;
mod argument;
mod body;
mod bounded;
mod callback;
mod carries;
mod children;
mod columns;
mod control;
mod conversion;
mod expansion;
mod extent;
mod forms;
mod library;
mod members;
mod meter;
mod node;
mod outside;
mod perfect_hash;
mod placement;
mod refusal;
mod registry;
mod returned;
mod shape;
mod signature;
mod site;
mod span;
mod tariff;
mod template;
mod typed;
mod world;

pub use argument::{Argument, Arguments};
pub use body::{Body, Function, Writer};
pub(crate) use body::{Driver, Expand, JsonBuilder, Radix, Shape};
pub(crate) use carries::{Carries, Facts};
pub(crate) use children::{Brood, Broods, Children, FOLD_PREFIX};
pub(crate) use columns::{ColumnForm, Declined, FAILED, NONE, TextColumns, WireColumn};
pub(crate) use control::{all_present, choice};
pub(crate) use conversion::{Reach, adapter_name, cast, conversion};
#[cfg(feature = "jit")]
pub(crate) use expansion::Expanded;
pub(crate) use expansion::{Expansion, Product, WireValue, class_of};
pub(crate) use extent::{Extent, UNCOUNTED_LENGTH};
pub(crate) use forms::Given;
pub(crate) use library::{KEY_NODE, lacks_sql_function, parse_scalar};
pub use library::{LogLevel, drain_emitted_rows, set_log_sink};
pub(crate) use members::{among_texts, among_words};
pub(crate) use meter::Allowance;
pub(crate) use node::{Build, Need};
pub use node::{Call, Node, Purity};
pub(crate) use outside::{Contact, Outside, TEMPORARY_FOLDER};
pub(crate) use refusal::{Accepted, Refusal};
pub use registry::Registry;
pub(crate) use returned::Word;
pub use returned::{Outcome, Results, Returned};
pub(crate) use shape::{entry_body, lookup_body, offset_body};
#[cfg(feature = "fuzzing")]
pub(crate) use signature::Constant;
pub(crate) use signature::{Hint, Parameter, Role, Signature, Supplied};
pub(crate) use site::{Site, panic_text};
pub use tariff::Sizes;
pub(crate) use tariff::{BOUNDLESS, Bill, Pricing, Tariff, measure};
pub use template::RowFormat;
pub(crate) use template::{JsonText, Part, RowColumn, Style, TOO_LONG, Template, has_truth, is_true, truth, widened};
pub(crate) use template::{Rate, Rates, rate_in_row};
pub(crate) use world::{World, read_clocks};
