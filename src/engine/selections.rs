//! Who keeps a selection's code. A runner only finds it again, so it is freed with its last user.

use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;

use super::outputs::Outputs;
use crate::runtime::{InputId, Locked, Once};

/// The places of some of a function's outputs, and the inputs besides its coordinates that change with each row.
pub(super) type Selected = (Vec<usize>, Vec<InputId>);

/// The selections of one runner that have a user.
#[derive(Default)]
pub(super) struct Selections(Locked<FxHashMap<Selected, Weak<Outputs>>>);

impl Selections {
    pub fn find_or_make(&self, selected: Selected, make: impl FnOnce(&Selected) -> Outputs) -> Arc<Outputs> {
        self.0.with(|known| {
            if let Some(outputs) = known.get(&selected).and_then(Weak::upgrade) {
                return outputs;
            }
            if known.len() == known.capacity() {
                known.retain(|_, outputs| outputs.strong_count() > 0);
                // Room for as many again spreads the cost of this sweep.
                let live = known.len();
                known.reserve(live);
            }
            let outputs = Arc::new(make(&selected));
            known.insert(selected, Arc::downgrade(&outputs));
            outputs
        })
    }
}

/// The selections that a kernel has made, so that making one again compiles nothing. A clone shares them: a kernel
/// gives one to each fork, traversal and activation that comes from it.
#[derive(Default)]
pub(crate) struct UsedSelections(Once<Arc<Locked<ByAddress>>>);

type ByAddress = FxHashMap<usize, Arc<Outputs>>;

impl UsedSelections {
    fn shared(&self) -> &Arc<Locked<ByAddress>> {
        self.0.get_or_init(Arc::default)
    }

    pub fn keep(&self, outputs: &Arc<Outputs>) {
        self.shared().with(|kept| {
            kept.entry(Arc::as_ptr(outputs).addr()).or_insert_with(|| outputs.clone());
        });
    }
}

impl Clone for UsedSelections {
    fn clone(&self) -> Self {
        Self(self.shared().clone().into())
    }
}
