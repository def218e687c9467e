//! Computes the children that a `sum`, a `min` or a `max` reads.

use super::rows::{ROWS_A_BATCH, RowBatcher};
use super::spread::Spread;
use crate::diagnostic::{Cost, untallied};
use crate::engine::{Column, Destination, TextColumn};
use crate::kernel::program::Part;
use crate::nodes::{Brood, Broods, Children};
use crate::value::PortType;

/// Its program's first output is the value of a child.
pub(in crate::kernel) struct Fold(pub Part);

struct FoldRun {
    batcher: RowBatcher,
    spread: Spread,
    coordinates: Vec<Vec<u64>>,
    is_present: Vec<bool>,
    words: Vec<u64>,
    texts: TextColumn,
}

impl Children for Fold {
    fn port(&self) -> PortType {
        let function = self.0.program.ir();
        function.types[function.outputs[0].wire.index()]
    }

    fn parent_coordinates(&self) -> usize {
        self.0.generations() - 1
    }

    fn cost(&self) -> Cost {
        // Coordinates are held twice, beside each child's parent and its value.
        let columns = 2 * self.0.generations() + 3;
        self.0.program.graph().ceilings.row + Cost::new(0.0, (columns * ROWS_A_BATCH * size_of::<u64>()) as f64)
    }

    fn start(&self) -> Box<dyn Broods> {
        let (generations, (spread, is_present, words, texts)) = (self.0.generations(), Default::default());
        let (batcher, coordinates) = (RowBatcher::new(&self.0, vec![0], generations), vec![Vec::new(); generations]);
        Box::new(FoldRun { batcher, spread, coordinates, is_present, words, texts })
    }
}

impl FoldRun {
    /// Computes the children that were taken.
    fn compute(&mut self, children: usize) -> Result<(), String> {
        self.is_present.resize(children, false);
        self.words.resize(children, 0);
        let column = match self.batcher.session.outputs().ports[0] {
            PortType::Str => Column::from(&mut self.texts),
            port => Column::of_words(port, &mut self.words),
        };
        let columns = &mut [column.with_validity(&mut self.is_present)];
        // The fold has been charged for them all.
        untallied(|| self.batcher.deliver(&self.coordinates, Destination::Columns(columns)))
            .map_err(|error| error.brief())
    }
}

impl Broods for FoldRun {
    fn visit(&mut self, counts: &[u64], parents: &[&[u64]], visit: &mut dyn FnMut(Brood)) -> Result<(), String> {
        // Text is computed for few children at a time, since each may be as large as a kernel may be.
        let most = if self.batcher.session.outputs().ports[0] == PortType::Str { 1 } else { ROWS_A_BATCH };
        self.spread.restart();
        while let children @ 1.. = self.spread.take(counts, most) {
            for column in &mut self.coordinates {
                column.clear();
            }
            self.spread.append_to(parents, &mut self.coordinates);
            self.compute(children)?;
            let text = &|child| self.texts.get(child).unwrap_or_default();
            visit(Brood { parents: self.spread.parents(), is_present: &self.is_present, words: &self.words, text });
        }
        Ok(())
    }
}
