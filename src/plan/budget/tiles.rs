//! Books a tile: each operation of its regions as often as it can be reached, and each text as the sum of its parts.

use super::booking::{Ledger, Surroundings};
use super::entry::{EntryKind, Folding, LedgerEntry, TileAccount, Times};
use super::prices::{CALL_WEIGHT, CAPACITY, ELEMENT, KEPT_BYTE, MICRO_OP, SLOT, TEXT_WEIGHT, WIRE};
use crate::diagnostic::Cost;
use crate::ir::{Block, Operation, OperationKind, Projection, Wire, Wires};
use crate::nodes::{BOUNDLESS, Bill, Carries, Pricing, Rate, Rates, Style, measure};
use crate::plan::tile::{Survey, Tuples};

/// The parts of one text, so far.
#[derive(Default)]
struct TextParts {
    /// Only the bytes of `base` count: the work that no size changes is booked with its region.
    rates: Rates,
    wires: Wires,
    /// The most that one part can be.
    longest_base: f64,
    steepest: f64,
    /// How often an unrolled tile copies a part, from the text of one arm to the next.
    copyings: f64,
    is_endless: bool,
    folding: Option<Folding>,
}

/// Where a part stands in its text.
#[derive(Clone, Copy)]
struct PartPlace {
    at: Surroundings,
    /// How often it can be written in one text.
    repeats: f64,
    branches: f64,
}

struct TileBooking<'l, 'a> {
    ledger: &'l mut Ledger<'a>,
    survey: &'l Survey,
    carried: &'l [Carries],
    account: usize,
}

impl<'a> Ledger<'a> {
    pub fn book_tile(&mut self, tile: &'a Operation, region: &'a Block, survey: &Survey, carried: &[Carries]) {
        let account = self.tiles.len();
        self.tiles.push(TileAccount {
            operation: tile,
            has_late_tuples: false,
            fixed_work: 0.0,
            region_work: Default::default(),
            floor: 0.0,
            ceiling: 0.0,
            most_work: None,
        });
        let script = (!survey.is_unrolled).then_some((account, std::ptr::from_ref(region)));
        let at = Surroundings { times: Times::ONCE, is_in_tile: true, script };
        TileBooking { ledger: self, survey, carried, account }.text(tile, region, at);
    }
}

impl<'a> TileBooking<'_, 'a> {
    fn text(&mut self, tile: &'a Operation, region: &'a Block, at: Surroundings) {
        let mut parts = TextParts::default();
        self.region(region, PartPlace { at, repeats: 1.0, branches: 0.0 }, &mut parts);
        let ledger = &mut *self.ledger;
        let folding = ledger.folding_of(tile, at, &tile.operands).max(parts.folding.unwrap_or(Folding::Maybe));
        ledger.book_step(tile, at, folding, TEXT_WEIGHT + CALL_WEIGHT, 0.0);

        let TextParts { rates, wires, longest_base, steepest, copyings, is_endless, .. } = parts;
        let (is_unrolled, limit) = (self.survey.is_unrolled, ledger.build.limits.text_bytes as f64);
        let pricing = Pricing::of_rule(wires.iter().map(|&wire| ledger.port(wire)), move |sizes| {
            let Cost { work, bytes } = rates.at(sizes);
            if is_unrolled {
                let scratch = CAPACITY * copyings * bytes + rates.of_trees(sizes);
                return Bill::new(work + copyings * bytes, bytes).with_scratch(scratch);
            }
            // A script stops at the first part that takes it past the limit.
            let last_part = longest_base + steepest * sizes.largest();
            let size = if is_endless { limit } else { bytes.min(limit) };
            Bill::new(work, size).with_scratch(if size < limit { 0.0 } else { CAPACITY * last_part })
        });
        let entry = LedgerEntry {
            operands: wires,
            tile: Some(self.account),
            is_spared: !is_endless,
            ..ledger.entry(EntryKind::Text, tile, pricing, at, folding)
        };
        ledger.book_entry(entry, at);
    }

    fn region(&mut self, region: &'a Block, here: PartPlace, parts: &mut TextParts) {
        let at = here.at;
        for operation in &region.operations {
            match &operation.kind {
                OperationKind::Constant(value) => self.ledger.book_constant_at(operation, value, at),
                OperationKind::Call { .. } => {
                    self.ledger.book_call_at(operation, self.survey.call(operation), self.carried, at);
                }
                OperationKind::Choose => self.ledger.book_choice_at(operation, at),
                OperationKind::Tile(inner) => self.text(operation, inner, at),
                OperationKind::Append(text) => self.literal(operation, text, here, parts),
                OperationKind::Hole(style) => {
                    let wire = operation.operands[0];
                    self.part(operation, Style::Tile(*style).rate(self.ledger.port(wire)), Some(wire), here, parts);
                }
                OperationKind::If { then, otherwise } => {
                    // Each arm may become a text of its own, which a choice copies.
                    let folding = self.read(operation, &operation.operands, at, parts);
                    self.ledger.book_step(operation, at, folding, 3.0 * TEXT_WEIGHT, 0.0);
                    let arm = PartPlace { branches: here.branches + 1.0, ..here };
                    parts.copyings = parts.copyings.max(2.0 * arm.branches);
                    self.region(then, arm, parts);
                    self.region(otherwise, arm, parts);
                }
                OperationKind::For(projection) => self.projection(operation, projection, here, parts),
            }
        }
    }

    /// Notes that the text depends on these wires, and gives whether the build may know them.
    fn read(&self, operation: &Operation, wires: &[Wire], at: Surroundings, parts: &mut TextParts) -> Folding {
        let folding = self.ledger.folding_of(operation, at, wires);
        parts.folding = parts.folding.max(Some(folding));
        folding
    }

    fn literal(&mut self, operation: &'a Operation, text: &str, here: PartPlace, parts: &mut TextParts) {
        let mut rates = Rates::default();
        rates.add_literal(text.len());
        self.ledger.charge_build(KEPT_BYTE * (text.len() as f64 * here.at.times.copies));
        let rate = Rate { base: rates.base, per_byte: Cost::default(), weight: rates.weight };
        self.part(operation, rate, None, here, parts);
    }

    fn part(
        &mut self,
        operation: &'a Operation,
        rate: Rate,
        wire: Option<Wire>,
        here: PartPlace,
        parts: &mut TextParts,
    ) {
        let folding = self.read(operation, wire.as_slice(), here.at, parts);
        self.ledger.charge_build(MICRO_OP * (f64::from(rate.weight) * here.at.times.copies));
        self.ledger.book_fixed(operation, here.at, folding, Cost::of_work(rate.base.work));
        parts.rates.base.bytes += rate.base.bytes * here.repeats;
        parts.longest_base = parts.longest_base.max(rate.base.bytes);
        parts.steepest = parts.steepest.max(rate.per_byte.bytes);
        if let Some(wire) = wire.filter(|&wire| self.ledger.port(wire).is_sized()) {
            parts.rates.per_byte.push((parts.wires.len(), rate.per_byte * here.repeats));
            parts.wires.push(wire);
        }
    }

    fn projection(
        &mut self,
        operation: &'a Operation,
        projection: &'a Projection,
        here: PartPlace,
        parts: &mut TextParts,
    ) {
        let folding = self.read(operation, &operation.operands, here.at, parts);
        self.ledger.book_step(operation, here.at, folding, 2.0 * CALL_WEIGHT, 0.0);
        for element in &projection.elements {
            self.ledger.sizes[element.index()].folding = folding;
        }
        let count = match self.survey.tuples(projection) {
            Tuples::Fixed(tuples) => {
                self.bound_elements(projection, tuples);
                tuples.len() as f64
            }
            Tuples::Late(_, formula) => {
                let worst = formula.as_ref().map_or(Cost::default(), |formula| formula.costs().worst);
                self.ledger.formula = self.ledger.formula.max(worst);
                self.late_tuples(operation, projection, here.at, folding);
                parts.is_endless = true;
                1.0
            }
        };

        // A rendering fails before it repeats more often than the limit.
        let most = self.ledger.build.limits.tile_repeats as f64;
        let Times { runs, copies } = here.at.times;
        let copies = if self.survey.is_unrolled { copies * count } else { copies };
        let script = here.at.script.map(|(tile, _)| (tile, std::ptr::from_ref(&projection.body)));
        let at = Surroundings { times: Times { runs: (runs * count).min(most), copies }, script, ..here.at };
        let inside = PartPlace { at, repeats: (here.repeats * count).min(most), ..here };
        let mut turn = Cost::of_work(ELEMENT * self.survey.tuples(projection).depth() as f64);
        for &element in &projection.elements {
            let range = self.ledger.sizes[element.index()];
            let size = if self.ledger.port(element).is_sized() && !range.is_open { range.most } else { 0.0 };
            turn += Cost::new(ELEMENT + size, SLOT + CAPACITY * size);
            self.ledger.charge_build((WIRE + KEPT_BYTE * size) * copies);
        }
        self.ledger.book_fixed(operation, at, folding, turn);
        self.literal(operation, &projection.separator, inside, parts);
        self.region(&projection.body, inside, parts);
    }

    fn bound_elements(&mut self, projection: &Projection, tuples: &crate::traversal::Tuples) {
        let Ledger { sizes, function, .. } = &mut *self.ledger;
        for element in &projection.elements {
            sizes[element.index()].most = 0.0;
        }
        tuples.extremes(0, &mut |place, value| {
            let wire = projection.elements[place].index();
            sizes[wire].most = sizes[wire].most.max(measure(function.types[wire], value));
        });
    }

    /// The tuples that a rendering opens take what the tile's tally allows, and no element is larger than that.
    fn late_tuples(&mut self, operation: &'a Operation, projection: &Projection, at: Surroundings, folding: Folding) {
        let ledger = &mut *self.ledger;
        ledger.tiles[self.account].has_late_tuples = true;
        let pricing = Pricing::of_rule([].into_iter(), |_| Bill::new(0.0, BOUNDLESS));
        let results = projection.elements.iter().copied().filter(|&wire| ledger.port(wire).is_sized()).collect();
        let entry = LedgerEntry {
            operands: Wires::new(),
            results,
            ..ledger.entry(EntryKind::Tuples, operation, pricing, at, folding)
        };
        ledger.book_entry(entry, at);
    }
}
