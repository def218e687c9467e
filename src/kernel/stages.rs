//! The order in which an activation captures its consts and narrows its cursors.

use crate::ir::{Function, Wire};
use crate::plan::Graph;
use crate::runtime::{Per, SlotId};
use crate::sorting;

/// Each initializer's place in the function's list, after its *stage*: the first cursor whose extent or clause reads
/// it, or else the number of cursors. They are in order of stage. An activation captures its consts after it narrows
/// its cursors, but for those that a cursor reads.
pub(super) fn staged_initializers(function: &Function, graph: &Graph) -> Vec<(usize, usize)> {
    let mut staged: Vec<_> = (0..function.initializers.len()).map(|place| (function.cursors.len(), place)).collect();
    if staged.is_empty() || function.cursors.is_empty() {
        return staged;
    }
    let mut initializer_of = vec![None; graph.inputs.len()];
    for (place, initializer) in function.initializers.iter().enumerate() {
        initializer_of[initializer.input as usize] = Some(place);
    }
    let mut seen = Per::like(&graph.lives, false);
    for (stage, cursor) in function.cursors.iter().enumerate() {
        let mut pending: Vec<Wire> = [cursor.start, Some(cursor.end), cursor.over].into_iter().flatten().collect();
        while let Some(wire) = pending.pop() {
            let enter = |slot: SlotId, _| {
                let is_first_read = seen.insert(slot);
                if let (true, Some(&Some(place))) = (is_first_read, initializer_of.get(slot.index())) {
                    staged[place].0 = stage;
                    pending.push(function.initializers[place].value);
                }
                is_first_read
            };
            graph.walk(graph.slot(wire), enter, |_| {});
        }
    }
    sorting::sort(&mut staged);
    staged
}
