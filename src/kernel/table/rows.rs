//! Some outputs of a table's program at given rows. What is [handed](crate::ir::Handed) to those is first computed once
//! for each of their parents, which is the same job a generation up.

use crate::engine::{BatchRows, Destination, Gathered, GatheredColumn, Holder, Session, TextColumn};
use crate::ir::Handed;
use crate::kernel::instance::{Belongings, Instance};
use crate::kernel::program::Part;
use crate::plan::EvalError;
use crate::runtime::InputId;

/// So many rows go through a batch together, which keeps their coordinates in the cache.
pub(super) const ROWS_A_BATCH: usize = 2048;

pub(super) struct RowBatcher {
    part: Part,
    places: Vec<usize>,
    /// How many coordinates its rows have. Any later ones are 0.
    generation: usize,
    pub session: Session<'static, Belongings>,
    inputs: Gathered,
    parents: Option<Box<Parents>>,
}

/// The distinct parents of a batch's rows, with what they hand down.
struct Parents {
    handed: Vec<Handed>,
    batcher: RowBatcher,
    /// Of the parents that are yet to be computed.
    coordinates: Vec<Vec<u64>>,
    fresh: Vec<GatheredColumn>,
    texts: Vec<TextColumn>,
    /// For each parent. The first may be the last of the batch before.
    values: Vec<GatheredColumn>,
    spare: Vec<GatheredColumn>,
    last: Vec<u64>,
    /// For each row, its parent's place among the values.
    origins: Vec<u32>,
}

fn session_of(part: &Part, places: &[usize], handed: &[Handed]) -> (Session<'static, Belongings>, Gathered) {
    let graph = part.program.graph();
    let inputs = graph.coordinates.iter().chain(handed.iter().map(|each| InputId(each.input)));
    let inputs = Gathered::new(inputs.map(|input| (input, graph.port(input.slot()))).collect());
    let inputs = inputs.expect("only numbers and text are handed");
    let holder = Holder::Owned(Box::new(Instance::new(part.program.clone())));
    (Session::over(holder, places.to_vec(), &inputs), inputs)
}

impl RowBatcher {
    /// For the outputs at these places.
    pub fn new(part: &Part, places: Vec<usize>, generation: usize) -> Self {
        let mut handed: Vec<_> = part.handed.iter().filter(|each| each.generation < generation).copied().collect();
        if !handed.is_empty() {
            let (session, _) = session_of(part, &places, &handed);
            handed.retain(|each| session.reads(InputId(each.input)));
        }
        Self::handing(part, places, generation, handed)
    }

    fn handing(part: &Part, places: Vec<usize>, generation: usize, handed: Vec<Handed>) -> Self {
        let (session, inputs) = session_of(part, &places, &handed);
        let parents = (!handed.is_empty()).then(|| Box::new(Parents::new(part, handed, generation - 1)));
        Self { part: part.clone(), places, generation, session, inputs, parents }
    }

    /// A column for each output.
    pub fn new_results(&self) -> Vec<GatheredColumn> {
        self.session.outputs().ports.iter().filter_map(|&port| GatheredColumn::new(port)).collect()
    }

    /// Makes its inputs those of some rows, and gives how many there are.
    fn gather(&mut self, coordinates: &[Vec<u64>]) -> usize {
        let rows = coordinates[0].len();
        if let Some(parents) = &mut self.parents
            && !parents.hand_down(&coordinates[..self.generation - 1], &mut self.inputs)
        {
            let handed = parents.sound_values();
            *self = Self::handing(&self.part, self.places.clone(), self.generation, handed);
            return self.gather(coordinates);
        }
        for (place, column) in self.inputs.columns[..self.part.generations()].iter_mut().enumerate() {
            match coordinates.get(place) {
                Some(words) => column.set_words(words),
                None => column.pad(rows),
            }
        }
        rows
    }

    /// An error's cycle is the place of its row.
    pub fn deliver(&mut self, coordinates: &[Vec<u64>], destination: Destination) -> Result<(), EvalError> {
        let rows = self.gather(coordinates);
        self.session.batch(BatchRows::Gathered(&self.inputs), rows, destination)
    }

    /// Says which row an error of [`Self::deliver`] or [`Self::compute`] was in.
    #[cold]
    pub fn blame(&self, error: EvalError, coordinates: &[Vec<u64>]) -> EvalError {
        let Some(place) = error.cycle().map(|place| place as usize) else { return error };
        let tables = self.part.program.ir().inputs.iter().map(|input| &*input.name);
        error.in_table_row(tables.zip(coordinates.iter().map(|column| column[place])))
    }

    /// Fills a column for each output, up to the first row that fails or has a `None`.
    pub fn compute(
        &mut self,
        coordinates: &[Vec<u64>],
        results: &mut [GatheredColumn],
        texts: &mut Vec<TextColumn>,
    ) -> Result<(), EvalError> {
        let rows = self.gather(coordinates);
        self.session.fill_gathered(&self.inputs, rows, results, texts)
    }
}

impl Parents {
    fn new(part: &Part, handed: Vec<Handed>, generation: usize) -> Self {
        let places = handed.iter().map(|each| each.output + usize::from(each.generation < generation));
        let batcher = RowBatcher::new(part, places.collect(), generation);
        let [fresh, values, spare] = std::array::from_fn(|_| batcher.new_results());
        let (texts, last, origins) = Default::default();
        Self { handed, batcher, coordinates: vec![Vec::new(); generation], fresh, texts, values, spare, last, origins }
    }

    /// Finds the parents of rows that have these coordinates, and gives whether the first is the last that was computed.
    fn find(&mut self, coordinates: &[Vec<u64>]) -> bool {
        let of_row = |row: usize| coordinates.iter().map(move |column| column[row]);
        let rows = coordinates[0].len();
        let goes_on = rows > 0 && of_row(0).eq(self.last.iter().copied());
        self.origins.clear();
        for column in &mut self.coordinates {
            column.clear();
        }
        let mut found = u32::from(goes_on);
        for row in 0..rows {
            if !of_row(row).eq(self.last.iter().copied()) {
                self.last.clear();
                self.last.extend(of_row(row));
                for (column, &coordinate) in self.coordinates.iter_mut().zip(&self.last) {
                    column.push(coordinate);
                }
                found += 1;
            }
            self.origins.push(found - 1);
        }
        goes_on
    }

    /// Computes the parents that were found. Gives whether each value can be an input.
    fn compute(&mut self) -> bool {
        let has_succeeded = self.batcher.compute(&self.coordinates, &mut self.fresh, &mut self.texts).is_ok();
        let graph = self.batcher.part.program.graph();
        let is_too_long = |(each, column): (&Handed, &GatheredColumn)| {
            let bound = graph.input_bound(InputId(each.input));
            bound.is_some_and(|bound| column.first_longer_than(bound.largest).is_some())
        };
        has_succeeded && !self.handed.iter().zip(&self.fresh).any(is_too_long)
    }

    /// Fills in the inputs of rows whose parents have these coordinates, unless a value cannot be one.
    fn hand_down(&mut self, coordinates: &[Vec<u64>], inputs: &mut Gathered) -> bool {
        let goes_on = self.find(coordinates);
        if !self.compute() {
            return false;
        }
        if self.origins.is_empty() {
            self.last.clear();
        }
        std::mem::swap(&mut self.values, &mut self.spare);
        for (place, each) in self.handed.iter().enumerate() {
            let (values, before, fresh) = (&mut self.values[place], &self.spare[place], &self.fresh[place]);
            values.truncate(0);
            let kept = goes_on.then(|| before.get(before.words().len() - 1));
            for value in kept.into_iter().chain((0..fresh.words().len()).map(|parent| fresh.get(parent))) {
                _ = values.push(value);
            }
            inputs.column_mut(InputId(each.input)).pick(values, &self.origins);
        }
        true
    }

    /// Those that can be inputs, after one could not. Children compute the others themselves from now on, which also
    /// finds out whether they need them.
    #[cold]
    fn sound_values(&self) -> Vec<Handed> {
        let is_sound = |&each: &Handed| {
            let mut alone = Self::new(&self.batcher.part, vec![each], self.coordinates.len());
            alone.coordinates.clone_from(&self.coordinates);
            alone.compute()
        };
        let sound: Vec<_> = self.handed.iter().copied().filter(is_sound).collect();
        // A host's node may not fail twice.
        if sound.len() < self.handed.len() { sound } else { Vec::new() }
    }
}
