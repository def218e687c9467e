//! The options that a program keeps. A host gives most of its programs the same ones, so they share a copy.

use std::sync::{Arc, Weak};

use super::Options;
use crate::runtime::Locked;

static LAST: Locked<Weak<Options>> = Locked::new(Weak::new());

impl Options {
    /// A copy without what only a build reads and programs seldom share: the label, the registry and the world.
    pub(crate) fn kept(&self) -> Arc<Self> {
        if let Some(last) = LAST.with(|last| last.upgrade()).filter(|last| last.is_kept_like(self)) {
            return last;
        }
        let Self { label, registry, world, .. } = Self::default();
        let kept = Arc::new(Self { label, registry, world, ..self.clone() });
        LAST.with(|last| *last = Arc::downgrade(&kept));
        kept
    }

    fn is_kept_like(&self, other: &Self) -> bool {
        // The pattern names every field, so that a new one does not compile until it is listed.
        macro_rules! all_equal {
            ($($field:ident)*) => {{
                let Self { label: _, registry: _, world: _, #[cfg(feature = "jit")] witness, $($field),* } = self;
                #[cfg(feature = "jit")]
                if witness.is_some() || other.witness.is_some() {
                    return false;
                }
                $(*$field == other.$field)&&*
            }};
        }
        all_equal! {
            source_dir library_paths strict deny_warnings required_outputs tile_delimiters tile_sigil assignments
            seed longest_texts limits target grants dry_run csv provenance cpu checked perf_map jitdump table
        }
    }
}
