//! Makes a script's calls on one kernel, and notes everything that a host could see.

use std::fmt;

use super::buffer::Buffer;
use super::census::{self, Batch};
use super::layouts::shown;
use super::requests::Requests;
use super::{HostCall, activations, rehearsal, tables};
use crate::engine::{Column, Engine, SharedCell};
use crate::kernel::{Activation, Kernel, Selection};
use crate::nodes::drain_emitted_rows;
use crate::plan::EvalError;
use crate::value::{PortType, Value, ValueRef};

#[derive(PartialEq)]
pub(super) enum Seen {
    Value(Value),
    Note(&'static str, String),
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => write!(f, "{value:?}"),
            Self::Note(kind, text) => write!(f, "{kind} {text:?}"),
        }
    }
}

/// What was seen, with the index of the call that showed it. The build has none.
pub(super) type Transcript = Vec<(Option<usize>, Seen)>;

pub(super) struct Host<'a> {
    calls: &'a [HostCall],
    /// The outputs that must be valid JSON.
    documents: &'a [String],
    /// The first text of theirs that was not, with the index of its call.
    pub invalid_document: Option<(usize, String)>,
    /// The index of the call being made.
    place: Option<usize>,
    /// The oracle takes rows and batches as the pulls that they are defined to equal.
    is_oracle: bool,
    /// The activations that are open. Their cursors move with a row, which no pull does.
    entered: usize,
    /// Whether the program of the open selection has a volatile step.
    is_volatile: bool,
    cells: Vec<(String, SharedCell)>,
    pub transcript: Transcript,
}

fn cells_of(kernel: &dyn Kernel) -> Vec<(String, SharedCell)> {
    kernel.shared_cells().into_iter().map(|(name, cell)| (name.into(), cell)).collect()
}

impl<'a> Host<'a> {
    pub fn new(calls: &'a [HostCall], documents: &'a [String], is_oracle: bool) -> Self {
        Self {
            calls,
            documents,
            invalid_document: None,
            place: None,
            is_oracle,
            entered: 0,
            is_volatile: false,
            cells: Vec::new(),
            transcript: Vec::new(),
        }
    }

    pub fn note(&mut self, kind: &'static str, text: impl ToString) {
        self.transcript.push((self.place, Seen::Note(kind, text.to_string())));
    }

    fn value(&mut self, value: ValueRef) {
        match value {
            // As trees, objects would be equal whatever the order of their keys.
            ValueRef::Json(tree) => self.note("JSON", tree),
            _ => self.transcript.push((self.place, Seen::Value(value.to_value()))),
        }
    }

    fn pulled(&mut self, name: &str, value: ValueRef) {
        self.value(value);
        // Every other set-up is held to the oracle's text.
        if let ValueRef::Str(text) = value
            && self.is_oracle
            && self.documents.iter().any(|document| document == name)
        {
            census::count_document();
            // A tree would also refuse a number that is too great for a float.
            if serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
                self.invalid_document.get_or_insert((self.place.unwrap_or_default(), text.into()));
            }
        }
    }

    pub fn outcome<T>(&mut self, outcome: Result<T, EvalError>) -> Option<T> {
        let describe = |error: EvalError| {
            let place = error.position().map_or_else(String::new, |position| format!(" at {position}"));
            format!("{error}{place}{}", error.cycle().map_or_else(String::new, |row| format!(", in row {row}")))
        };
        outcome.map_err(|error| self.note("the failure", describe(error))).ok()
    }

    pub fn side_effects(&mut self) {
        drain_emitted_rows(|row| self.note("the emitted row", row));
        rehearsal::take_lines().into_iter().for_each(|lines| self.note("the log lines", lines));
    }

    fn next(&mut self) -> Option<&'a HostCall> {
        self.side_effects();
        let place = self.place.map_or(0, |place| place + 1);
        self.place = Some(place);
        self.calls.get(place).filter(|&call| *call != HostCall::Leave)
    }

    pub fn run(&mut self, root: &mut dyn Kernel) {
        self.cells = cells_of(root);
        while self.place.is_none_or(|place| place < self.calls.len()) {
            self.on_kernel(root);
        }
    }

    fn on_kernel(&mut self, kernel: &mut dyn Kernel) {
        while let Some(call) = self.next() {
            self.call(kernel, call);
        }
    }

    fn on_activation(&mut self, activation: &mut Activation) {
        self.note("the cycles", activation.cycle_count());
        activation.elements().for_each(|(_, value)| self.value(value));
        self.entered += 1;
        while let Some(call) = self.next() {
            match *call {
                HostCall::Cycle(cycle) => _ = activation.cycle(cycle),
                _ => self.call(activation.kernel(), call),
            }
        }
        self.entered -= 1;
    }

    fn call(&mut self, kernel: &mut dyn Kernel, call: &HostCall) {
        let outcome = match call {
            HostCall::At(coordinates) => return kernel.set_inputs(coordinates),
            HostCall::Pull(names) => {
                for name in names {
                    let index = kernel.output_index(name).unwrap_or(usize::MAX);
                    if let Some(value) = self.outcome(kernel.pull_at(index)) {
                        self.pulled(name, value);
                    }
                }
                return;
            }
            HostCall::Set(name, value) => kernel.set_input(name, value.clone()),
            HostCall::Publish(name, value) => self.publish(name, value),
            HostCall::Attach(name, value) => {
                let cell = SharedCell::new(kernel.output_type(name).unwrap_or(PortType::U64));
                cell.set(value.as_ref()).and_then(|()| kernel.attach_shared_cell(name, cell))
            }
            HostCall::Narrow(name, index) => kernel.cursor_partitions(name).and_then(|partitions| {
                self.note("the partitions", format_args!("{partitions:?}"));
                partitions.get(*index).map_or(Ok(()), |partition| kernel.set_cursor(name, partition))
            }),
            HostCall::Init => kernel.init(),
            HostCall::Eval => kernel.eval(),
            HostCall::Invalidate => return kernel.invalidate_all(),
            HostCall::Fork => return self.on_kernel(&mut *kernel.fork()),
            HostCall::Enter(traversal, index) => self.enter(kernel, *traversal, *index),
            HostCall::WriteActivations(traversal, rows, names) => {
                let (names, mut text): (Vec<_>, _) = (names.iter().map(String::as_str).collect(), String::new());
                let rows_a_call = if self.is_oracle { 0 } else { *rows };
                let outcome = activations::write(kernel, *traversal, &names, rows_a_call, &mut text);
                for line in text.split_inclusive('\n') {
                    self.note("the line", line);
                }
                outcome
            }
            HostCall::WriteTable { name, format, top_rows, rows_a_call, columns } => {
                let (columns, mut text): (Vec<_>, _) = (columns.iter().map(String::as_str).collect(), String::new());
                let how = (*format, (!self.is_oracle).then_some(*rows_a_call));
                let outcome = tables::write(kernel.program(), (name, &columns), *top_rows, how, &mut text);
                for line in text.split_inclusive('\n') {
                    self.note("the line", line);
                }
                // The oracle says that there is none.
                if let (Ok(table), false) = (kernel.program().table(name), self.is_oracle)
                    && let Some(fault) = tables::wrong_description(&table)
                {
                    self.note("a column is not as its table says", fault);
                }
                outcome
            }
            HostCall::Select(names) => {
                let names: Vec<_> = names.iter().map(String::as_str).collect();
                kernel.select(&names).map(|mut selection| self.on_selection(&mut selection))
            }
            HostCall::Function(inputs, outputs) => Requests::new(kernel.program(), inputs, outputs, self.is_oracle)
                .map(|mut requests| self.on_function(&mut requests)),
            _ => return,
        };
        if self.outcome(outcome).is_none() && call.opens() {
            self.skip_to_leave();
        }
    }

    fn skip_to_leave(&mut self) {
        while let Some(call) = self.next() {
            if call.opens() {
                self.skip_to_leave();
            }
        }
    }

    fn publish(&self, name: &str, value: &Value) -> Result<(), EvalError> {
        self.cells.iter().filter(|(known, _)| known == name).try_for_each(|(_, cell)| cell.set(value.as_ref()))
    }

    fn enter(&mut self, kernel: &mut dyn Kernel, traversal: usize, index: u64) -> Result<(), EvalError> {
        let traversal = kernel.traverse(traversal)?;
        self.note("the activations", traversal.len());
        let engine = match kernel.engine() {
            same if self.is_oracle || index % 5 != 4 => same,
            Engine::Native => Engine::Closures,
            _ => Engine::Auto,
        };
        traversal
            .activation_on(index % traversal.len().max(1), engine)
            .map(|mut entered| self.on_activation(&mut entered))
    }

    fn on_selection(&mut self, selection: &mut Selection) {
        let coordinates = selection.kernel().program().module().outline().coordinates().count();
        self.is_volatile = selection.kernel().program().is_volatile();
        // A row draws a volatile value once, where its pulls would each draw it.
        let by_pulls = self.is_oracle && self.entered == 0 && !self.is_volatile;
        while let Some(call) = self.next() {
            let outcome = match *call {
                HostCall::Cycle(cycle) if by_pulls => self.pull_row(selection, &vec![cycle; coordinates]),
                HostCall::Row(ref place) if by_pulls => self.pull_row(selection, place),
                HostCall::Fill(first, rows, true) if by_pulls => {
                    (0..rows as u64).map(|row| first.wrapping_add(row)).try_for_each(|cycle| {
                        self.pull_row(selection, &vec![cycle; coordinates]).map_err(|error| error.at_cycle(cycle))
                    })
                }
                HostCall::Cycle(cycle) => selection.row(cycle).map(|()| self.row(selection)),
                HostCall::Row(ref place) => selection.row_at(place).map(|()| self.row(selection)),
                HostCall::Fill(first, rows, is_masked) => {
                    self.fill(selection, first, rows, is_masked, |selection, columns| {
                        selection.fill(first, rows, columns)
                    })
                }
                HostCall::FillAt(ref places) => {
                    let places: Vec<_> = places.iter().map(Vec::as_slice).collect();
                    let rows = places.first().map_or(0, |first| first.len());
                    self.fill(selection, 0, rows, true, |selection, columns| selection.fill_at(&places, columns))
                }
                HostCall::Write(format, first, rows) => {
                    let mut text = String::from("kept\n");
                    let outcome = selection.write_rows(format, first, rows, &mut text);
                    text.split_inclusive('\n').for_each(|line| self.note("the line", line));
                    outcome
                }
                HostCall::Prepare => {
                    selection.prepare();
                    Ok(())
                }
                // Asking the selection for its kernel would tell it that something may change.
                HostCall::Publish(ref name, ref value) => self.publish(name, value),
                _ => {
                    self.call(selection.kernel(), call);
                    Ok(())
                }
            };
            self.outcome(outcome);
        }
    }

    /// Meanwhile it is the function's own cells that are written.
    fn on_function(&mut self, requests: &mut Requests) {
        let outer = std::mem::replace(&mut self.cells, cells_of(requests.kernel()));
        while let Some(call) = self.next() {
            match call {
                HostCall::Call(_) | HostCall::CallColumns(..) | HostCall::Prepare => {
                    let outcome = requests.make(call, &mut |value| self.value(value));
                    self.outcome(outcome);
                }
                HostCall::Publish(name, value) => _ = self.outcome(self.publish(name, value)),
                _ => self.call(requests.kernel(), call),
            }
        }
        self.cells = outer;
    }

    fn row(&mut self, selection: &Selection) {
        (0..selection.types().len()).for_each(|place| self.value(selection.get(place)));
    }

    fn pull_row(&mut self, selection: &mut Selection, coordinates: &[u64]) -> Result<(), EvalError> {
        let names: Vec<_> = selection.names().map(String::from).collect();
        let (kernel, start) = (selection.kernel(), self.transcript.len());
        kernel.set_inputs(coordinates);
        let outcome =
            names.iter().try_for_each(|name| kernel.pull(name).map(|value| self.pulled(name, value.as_ref())));
        outcome.inspect_err(|_| self.transcript.truncate(start))
    }

    fn fill(
        &mut self,
        selection: &mut Selection,
        first: u64,
        rows: usize,
        is_masked: bool,
        batch: impl FnOnce(&mut Selection, &mut [Column]) -> Result<(), EvalError>,
    ) -> Result<(), EvalError> {
        let blank = |&port: &PortType| (port, Buffer::new(port, rows), vec![!is_masked; rows]);
        let mut held: Vec<_> = selection.types().iter().map(blank).collect();
        let columns = held.iter_mut().map(|(_, cells, mask)| match is_masked {
            true => cells.column().with_validity(mask),
            false => cells.column(),
        });
        let outcome = batch(selection, &mut columns.collect::<Vec<_>>());
        let failed = outcome.as_ref().err().map(|error| error.cycle().map_or(0, |cycle| cycle.wrapping_sub(first)));
        let delivered = failed.map_or(rows, |row| rows.min(row as usize));
        if !self.is_oracle {
            let has_none = is_masked && held.iter().any(|(.., mask)| mask[..delivered].contains(&false));
            census::count_batch(&Batch {
                rows,
                delivered,
                columns: held.len(),
                is_masked,
                has_none,
                is_volatile: self.is_volatile,
            });
        }
        for row in 0..delivered {
            for (port, cells, mask) in &held {
                self.value(shown(cells.get(*port, row), mask[row]));
            }
        }
        outcome
    }
}
