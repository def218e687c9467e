//! The activations of one body as rows of a table, and the steps from those to their cycles and their children.

use super::amounts::AtMost;
use crate::engine::{BatchRows, Destination, Gathered, GatheredColumn, Session, TextColumn};
use crate::kernel::instance::Belongings;
use crate::kernel::program::Program;
use crate::kernel::traversal::{Traversal, input_after_cycle};
use crate::plan::EvalError;
use crate::runtime::InputId;
use crate::traversal::Tuples;
use crate::value::{Value, ValueRef};

const CYCLE: InputId = InputId(0);

/// How many of the outermost activations are still in the batch. It only falls.
pub(super) struct Kept(pub u32);

/// Some wires of a body, for each row of its table.
pub(super) struct Calculation {
    pub session: Session<'static, Belongings>,
    pub results: Vec<GatheredColumn>,
    pub texts: Vec<TextColumn>,
}

/// What becomes of a body's cycles.
pub(super) enum Sequel {
    Rows(Session<'static, Belongings>),
    /// `places` has each wire that the inner statement cascades, and then each that it reads: its place among the
    /// results, or nothing if it is the same for all activations.
    Children {
        calculation: Calculation,
        places: Vec<Option<usize>>,
    },
}

/// A body's rows, and for each the outermost activation that it descends from.
struct Rows {
    inputs: Gathered,
    ancestors: Vec<u32>,
}

pub(super) struct Generation {
    body: Program,
    rows: Rows,
    spare: Rows,
    /// While a table is made, the row of the last that each new row comes from.
    origins: Vec<u32>,
    cycles: Vec<u64>,
    consts: Vec<(InputId, Calculation)>,
    /// Its ordinal; and its end and, if it has one, its start.
    cursor: Option<(InputId, Calculation)>,
    pub sequel: Sequel,
}

impl Rows {
    fn len(&self) -> usize {
        self.ancestors.len()
    }

    /// Drops the activations that are no longer kept, and gives each column just so many rows.
    fn trim(&mut self, kept: &Kept) {
        self.ancestors.truncate(self.ancestors.partition_point(|&ancestor| ancestor < kept.0));
        for column in &mut self.inputs.columns {
            column.pad(self.ancestors.len());
        }
    }

    fn clear(&mut self) {
        self.ancestors.clear();
        for column in &mut self.inputs.columns {
            column.truncate(0);
        }
    }

    /// Adds a row of a tuple's elements, and gives whether each is of its input's type.
    #[inline]
    fn push(&mut self, tuples: &Tuples, index: u64, ancestor: u32) -> bool {
        // The elements are the first inputs after the cycle.
        let (columns, mut fits) = (&mut self.inputs.columns[1..], true);
        let is_there = tuples.get(index, &mut |element, value| fits &= columns[element].push(value)).is_ok();
        self.ancestors.push(ancestor);
        is_there && fits
    }
}

impl Calculation {
    /// A row that fails, or gives `None`, ends the batch before its outermost activation.
    fn run(&mut self, rows: &mut Rows, kept: &mut Kept) {
        if let Err(error) = self.session.fill_gathered(&rows.inputs, rows.len(), &mut self.results, &mut self.texts) {
            kept.0 = rows.ancestors.get(error.cycle().unwrap_or(0) as usize).copied().unwrap_or(0);
            rows.trim(kept);
        }
    }
}

impl Generation {
    pub fn new(
        body: Program,
        tables: [Gathered; 2],
        consts: Vec<(InputId, Calculation)>,
        cursor: Option<(InputId, Calculation)>,
        sequel: Sequel,
    ) -> Self {
        let [rows, spare] = tables.map(|inputs| Rows { inputs, ancestors: Vec::new() });
        Self { body, rows, spare, origins: Vec::new(), cycles: Vec::new(), consts, cursor, sequel }
    }

    /// Writes an input that is the same for all activations.
    fn set(&mut self, input: InputId, value: ValueRef, kept: &mut Kept) {
        if self.body.graph().admit(input, value).is_err() {
            return kept.0 = 0;
        }
        let calculations =
            self.consts.iter_mut().chain(&mut self.cursor).map(|(_, calculation)| &mut calculation.session);
        let (Sequel::Rows(last) | Sequel::Children { calculation: Calculation { session: last, .. }, .. }) =
            &mut self.sequel;
        for session in calculations.chain([last]) {
            session.hosted_mut().write(input, value);
        }
    }

    /// Ends the batch before an activation that has a text too long for its input, and drops what is not kept.
    fn trim(&mut self, kept: &mut Kept) {
        let Rows { inputs, ancestors } = &self.rows;
        for (&input, column) in inputs.inputs().iter().zip(&inputs.columns) {
            let longest = self.body.graph().input_bound(input).map(|bound| bound.largest);
            if let Some(row) = longest.and_then(|longest| column.first_longer_than(longest)) {
                kept.0 = ancestors.get(row).map_or(kept.0, |&ancestor| ancestor.min(kept.0));
            }
        }
        self.rows.trim(kept);
    }

    /// Makes the table that of a traversal's activations, from `first` on.
    pub fn start_from(&mut self, traversal: &Traversal, first: u64, kept: &mut Kept) {
        for (place, value) in (traversal.element_count()..).zip(traversal.cascaded()) {
            self.set(input_after_cycle(place), value.as_ref(), kept);
        }
        self.rows.clear();
        for ancestor in 0..kept.0 {
            if !self.rows.push(traversal.tuples(), first + u64::from(ancestor), ancestor) {
                kept.0 = ancestor;
                break;
            }
        }
        self.trim(kept);
    }

    /// Captures the consts, and then gives each activation a row for each of its cycles.
    pub fn activate(&mut self, most: AtMost, kept: &mut Kept) {
        for place in 0..self.consts.len() {
            let (input, calculation) = &mut self.consts[place];
            calculation.run(&mut self.rows, kept);
            std::mem::swap(self.rows.inputs.column_mut(*input), &mut calculation.results[0]);
            self.trim(kept);
        }
        let Some((ordinal, extents)) = &mut self.cursor else {
            if most.cycles == 0 {
                self.rows.clear();
            }
            return;
        };
        extents.run(&mut self.rows, kept);
        self.origins.clear();
        self.cycles.clear();
        for (row, &ancestor) in self.rows.ancestors.iter().enumerate() {
            let start = extents.results.get(1).map_or(0, |starts| starts.words()[row]);
            let count = extents.results[0].words()[row].saturating_sub(start).min(most.cycles);
            if count > most.rows - self.cycles.len() as u64 {
                kept.0 = ancestor;
                break;
            }
            for cycle in 0..count {
                self.origins.push(row as u32);
                self.cycles.push(cycle);
            }
        }
        std::mem::swap(&mut self.rows, &mut self.spare);
        self.rows.ancestors.clear();
        self.rows.ancestors.extend(self.origins.iter().map(|&origin| self.spare.ancestors[origin as usize]));
        for (column, source) in self.rows.inputs.columns.iter_mut().zip(&self.spare.inputs.columns) {
            column.pick(source, &self.origins);
        }
        for input in [CYCLE, *ordinal] {
            self.rows.inputs.column_mut(input).set_words(&self.cycles);
        }
        self.rows.trim(kept);
    }

    /// Opens the inner statement at each row, and makes `children` the table of all its activations.
    pub fn beget(&mut self, children: &mut Self, most_rows: usize, kept: &mut Kept) {
        let Sequel::Children { calculation, places } = &mut self.sequel else { unreachable!("it has children") };
        let statement = &self.body.ir().traversals[0];
        children.rows.clear();
        calculation.run(&mut self.rows, kept);
        let wires = statement.cascaded.iter().copied().chain(statement.reads.iter().map(|&(_, wire)| wire));
        let mut fixed = Vec::with_capacity(places.len());
        for (wire, place) in wires.zip(&*places) {
            match place.map_or_else(
                || calculation.session.hosted_mut().pull_wire(wire).map(ValueRef::to_value),
                |_| Ok(Value::None),
            ) {
                Ok(value) => fixed.push(value),
                Err(_) => return kept.0 = 0,
            }
        }

        let (cascades, read_places) = places.split_at(statement.cascaded.len());
        let read_values = fixed[cascades.len()..].iter().map(Value::as_ref);
        let mut reads: Vec<_> = statement.reads.iter().map(|(name, _)| &**name).zip(read_values).collect();
        let (reads_vary, mut tuples) = (read_places.iter().any(Option::is_some), None);
        self.origins.clear();
        for (row, &ancestor) in self.rows.ancestors.iter().enumerate() {
            if reads_vary || tuples.is_none() {
                for ((_, value), place) in reads.iter_mut().zip(read_places) {
                    *value = place.map_or(*value, |place| calculation.results[place].get(row));
                }
                tuples = self.body.open(&statement.comprehension, &reads).ok();
            }
            let fitting = tuples.as_ref().filter(|tuples| tuples.len() <= (most_rows - self.origins.len()) as u64);
            if !fitting.is_some_and(|tuples| (0..tuples.len()).all(|index| children.rows.push(tuples, index, ancestor)))
            {
                kept.0 = ancestor;
                break;
            }
            self.origins.resize(children.rows.len(), row as u32);
        }

        let elements = statement.comprehension.elements().len();
        for (cascade, (place, value)) in cascades.iter().zip(&fixed).enumerate() {
            let input = input_after_cycle(elements + cascade);
            match place {
                Some(place) => children.rows.inputs.column_mut(input).pick(&calculation.results[*place], &self.origins),
                None => children.set(input, value.as_ref(), kept),
            }
        }
        children.trim(kept);
    }

    /// Gives how many rows it wrote.
    pub fn write(&mut self, destination: Destination) -> Result<usize, EvalError> {
        let Sequel::Rows(session) = &mut self.sequel else { unreachable!("it is the innermost body") };
        let inputs = &self.rows.inputs;
        session.batch(BatchRows::Gathered(inputs), self.rows.len(), destination).map_err(|error| {
            let cycle = error.cycle().map_or(0, |row| inputs.column(CYCLE).words()[row as usize]);
            error.at_cycle(cycle)
        })?;
        Ok(self.rows.len())
    }
}
