//! Finds a function's inputs, outputs and cursors by name.

use crate::ir::Name;
use crate::map::Map;
use crate::runtime::Once;

/// A list this short is searched as fast as a table, and needs no memory.
const MOST_SEARCHED: usize = 8;

/// Finds places in one list.
#[derive(Default)]
pub(super) struct NameIndex(Once<Box<Map<Name, usize>>>);

impl NameIndex {
    /// Every call is given the same list.
    pub fn find<T>(&self, list: &[T], name_of: impl Fn(&T) -> &Name, name: &str) -> Option<usize> {
        if list.len() <= MOST_SEARCHED {
            return list.iter().rposition(|item| **name_of(item) == *name);
        }
        let places = || Box::new(list.iter().map(|item| name_of(item).clone()).zip(0..).collect());
        self.0.get_or_init(places).get(name).copied()
    }
}
