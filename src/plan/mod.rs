//! The evaluation rule, written once for every engine.
//!
//! A [`Graph`] is a function with its nodes set up, its wires given slots and its constants folded. A [`Schedule`]
//! groups its steps into segments that run as a whole, and a kernel's [`Currency`] says which of them must run for a
//! pull. A [`Cone`] is what one selection needs, and its guards say when.

mod budget;
mod cone;
mod currency;
mod failure;
mod fold;
mod graph;
mod grouping;
mod guards;
mod input_bound;
mod nullable;
mod realtime;
mod schedule;
mod set_up;
mod shortcut;
mod tile;
mod tile_outline;

pub(crate) use cone::Cone;
#[cfg(feature = "jit")]
pub(crate) use cone::Obstacle;
pub(crate) use currency::Currency;
pub use failure::{EvalError, EvalErrorKind};
#[cfg(feature = "jit")]
pub(crate) use graph::WrittenBy;
pub(crate) use graph::{Appearance, Demand, Graph, Life, Step};
pub(crate) use grouping::Fusion;
pub(crate) use guards::GuardId;
#[cfg(feature = "jit")]
pub(crate) use guards::{Arm, Guard, Guards};
pub(crate) use input_bound::{InputBound, TooLarge};
pub(crate) use schedule::{Schedule, Segment, Wanted};
pub(crate) use set_up::Setting;
#[cfg(feature = "jit")]
pub(crate) use tile_outline::{Elements, Item, Repetition, TileOutline, TileText};
