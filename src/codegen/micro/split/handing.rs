//! Gives a column to each value that passes between stages. A column is used again once its last reader has run.

use super::nature::Nature;
use super::order::{Job, Order};
use super::sketch::RowSketch;
use crate::codegen::micro::function::Id;
use crate::map::Map;
use crate::runtime::{ChunkShape, OwnColumn};

pub(super) struct Handing {
    pub columns: Map<Id, OwnColumn>,
    pub chunk: ChunkShape,
}

/// For each value that needs a column, the last stage that reads it there.
fn last_readers(sketch: &RowSketch, natures: &[Nature], order: &Order) -> Map<Id, usize> {
    let mut last_readers = Map::default();
    for (place, stage) in order.stages.iter().enumerate() {
        for &member in &stage.members {
            if let Job::Call(_) = stage.job {
                last_readers.insert(member, place);
            }
            sketch.each_need(natures, member, &mut |need| {
                if order.stage_of[need.index()].is_some_and(|maker| maker != place) {
                    last_readers.insert(need, place);
                }
            });
        }
    }
    last_readers
}

impl Handing {
    pub fn new(sketch: &RowSketch, natures: &[Nature], order: &Order, other_columns: usize) -> Self {
        let last_readers = last_readers(sketch, natures, order);
        let (mut columns, mut free, mut count) = (Map::default(), Vec::new(), 0);
        let mut freed_by = vec![Vec::new(); order.stages.len()];
        for (place, stage) in order.stages.iter().enumerate() {
            for &member in &stage.members {
                let Some(&last_reader) = last_readers.get(&member) else { continue };
                let column = free.pop().unwrap_or_else(|| {
                    count += 1;
                    OwnColumn(count - 1)
                });
                columns.insert(member, column);
                freed_by[last_reader].push(column);
            }
            // Only now, since a stage's last pass may run some rows a second time.
            free.append(&mut freed_by[place]);
        }
        Self { columns, chunk: ChunkShape::new(count, other_columns) }
    }
}
