//! Holds a function to the budgets, from its operations as they are written, so that no engine can show in the count.
//!
//! The [`Ledger`] books what each operation costs. Most cost a fixed amount. What depends on sizes that only a row knows
//! is an *entry*, with a *floor* that it is sure to be charged and a *ceiling* for the greatest sizes that its wires can
//! have. If the floors are too much, the program is refused. If the ceilings fit, nothing is checked at run time.
//! Otherwise `level` finds how large a value may be: inputs are held to that where they are written, and a step whose
//! ceiling is still above it gets a meter.

mod booking;
mod entry;
mod level;
mod prices;
mod tiles;

pub(super) use booking::{Ledger, SetUpCall};
pub(super) use level::{Rationing, TileRation};
pub(super) use prices::{SHORTCUT_ITEM, shortcut_items};
