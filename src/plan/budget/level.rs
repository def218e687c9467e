//! Shares out what the fixed costs leave of a row's work and a kernel's memory.
//!
//! The *level* is the most bytes that an entry may take. It starts at the whole budget, and is halved until all fit.
//! An input may be an eighth of it, so that a step which escapes its text needs no meter. Steps that native code runs
//! inline are spared a meter for as long as that leaves the inputs a useful length. What is then left of the row's
//! work is divided evenly among the steps that have a meter.

use super::booking::{Ledger, describe};
use super::entry::{EntryKind, Folding, LedgerEntry, held};
use super::prices::{CAPACITY, SMALL};
use crate::diagnostic::{Budget, Cost, Diagnostic};
use crate::ir::{Block, Operation, Wire};
use crate::map::Map;
use crate::nodes::{Allowance, BOUNDLESS, Body, Pricing};
use crate::plan::graph::Ceilings;
use crate::runtime::ChunkShape;
use crate::sorting;

const INPUTS_A_LEVEL: f64 = 8.0;
const SHORTEST_INPUT: f64 = 256.0;

/// Inline steps are spared down to this part of the budget, and to this level.
const LOWEST_SPARING_SHARE: f64 = 1.0 / 4096.0;
const LOWEST_SPARING_LEVEL: f64 = 65536.0;

/// A constant step that may take more than this part of the build's budgets pays what it really takes, and may take
/// that part.
const LOOSE_CONSTANT_SHARE: f64 = 1.0 / 4096.0;
const CONSTANT_SHARE: f64 = 1.0 / 4.0;

/// The part of a kernel's memory that a batch's columns of text may take, and the most that one of them holds.
const COLUMNS_SHARE: f64 = 1.0 / 4.0;
const LONGEST_COLUMN: f64 = (1 << 24) as f64;

/// What a tile's script keeps a tally against.
pub(in crate::plan) struct TileRation {
    /// The work of a rendering, and the bytes of each text and each opening.
    pub most: Cost,
    /// Those that `most` is a share of.
    pub budgets: [Budget; 2],
    pub region_work: Map<*const Block, f64>,
    /// Of the calls that are charged by their operands.
    pub pricings: Map<*const Operation, Pricing>,
}

/// What the steps of a function must be held to.
#[derive(Default)]
pub(in crate::plan) struct Rationing {
    meters: Map<*const Operation, (Pricing, Allowance)>,
    without_columns: Vec<*const Operation>,
    /// The most work of the calls that have entries.
    ceilings: Map<*const Operation, f64>,
    pub tiles: Map<*const Operation, TileRation>,
}

impl Rationing {
    /// Gives a call's body its meter, if it has one.
    #[inline]
    pub fn apply(&self, call: &Operation, body: &mut Body) {
        if !self.without_columns.is_empty() && self.without_columns.binary_search(&std::ptr::from_ref(call)).is_ok() {
            body.column_form = None;
        }
        if let Some((pricing, allowance)) = self.meters.get(&std::ptr::from_ref(call)) {
            *body = body.clone().metered(pricing.clone(), *allowance);
        }
    }

    /// The most work of a call whose cost depends on sizes.
    pub fn ceiling(&self, call: &Operation) -> Option<f64> {
        self.ceilings.get(&std::ptr::from_ref(call)).copied()
    }
}

impl Ledger<'_> {
    /// Refuses the function, or decides its meters.
    pub fn ration(&mut self) -> Result<(Rationing, Ceilings), Diagnostic> {
        self.pay(None)?;
        self.fixed += self.formula;
        let (budget, floor) = (self.build.limits.of_row(), self.floor());
        self.require(floor)?;
        if self.entries.is_empty() && self.open_inputs.is_empty() {
            let ceilings = Ceilings { row: floor, unmetered_work: floor.work, input_size: usize::MAX, is_known: true };
            return Ok((Rationing::default(), ceilings));
        }
        let room = budget + floor * -1.0;
        let lowest_sparing = LOWEST_SPARING_LEVEL.max(budget.bytes * LOWEST_SPARING_SHARE);
        let sparing = if self.build.is_formula { None } else { self.search(lowest_sparing, true, floor, room) };
        let level = match sparing.or_else(|| self.search(SMALL.bytes, false, floor, room)) {
            Some(level) => level,
            None => {
                self.set_level(SMALL.bytes, false);
                self.require(self.total())?;
                SMALL.bytes
            }
        };
        let (mut row, is_known) = (self.total(), self.metered_runs() == 0.0);
        let mut unmetered_work = row.work;
        if !is_known {
            unmetered_work -= self.metered(|work| work);
            self.share_out(budget.work - row.work);
            row = self.total();
        }
        let rationing = self.rationing(level);
        self.pay_for_folding()?;
        let input_size = if self.open_inputs.is_empty() { usize::MAX } else { input_size(level) as usize };
        Ok((rationing, Ceilings { row, unmetered_work, input_size, is_known }))
    }

    /// What a row takes once the sizes of the constants that had meters are known.
    pub fn refined(&mut self, size_of: impl Fn(Wire) -> usize) -> Option<Cost> {
        let mut has_changed = false;
        for entry in self.entries.iter_mut().filter(|entry| entry.folding == Folding::Always) {
            if let Some(most) = &mut entry.most {
                most.bytes = entry.results.iter().map(|&wire| size_of(wire)).max().unwrap_or(0) as f64;
                has_changed = true;
            }
        }
        if !has_changed {
            return None;
        }
        self.propagate(|_| {});
        Some(self.total())
    }

    fn floor(&mut self) -> Cost {
        let mut floor = self.fixed;
        for tile in &mut self.tiles {
            (tile.floor, tile.ceiling) = (tile.fixed_work, tile.fixed_work);
            floor.work += tile.fixed_work;
        }
        for entry in &self.entries {
            floor.bytes += held(entry.floor, entry.results.len()) * entry.times.copies;
            let work = if entry.folding == Folding::Always { 0.0 } else { entry.floor.work * entry.times.runs };
            floor.work += work;
            if let Some(tile) = entry.tile {
                self.tiles[tile].floor += work;
            }
        }
        floor
    }

    /// The highest level, down to `lowest`, at which what the entries add to `floor` fits `room`.
    fn search(&mut self, lowest: f64, spares: bool, floor: Cost, room: Cost) -> Option<f64> {
        let mut level = self.build.limits.kernel_bytes as f64;
        self.tightest = Budget::KernelBytes;
        while level >= lowest {
            self.set_level(level, spares);
            let mut added = self.total() + floor * -1.0;
            // At least half of the work is left for the meters.
            added.work *= if self.metered_runs() > 0.0 { 2.0 } else { 1.0 };
            let fits = |added: Cost| added.work <= room.work && added.bytes <= room.bytes;
            if fits(added) {
                return Some(level);
            }
            // Most costs are in proportion to the level.
            while !fits(added) && level >= lowest {
                self.tightest = if added.bytes > room.bytes { Budget::KernelBytes } else { Budget::RowWork };
                (added, level) = (added * 0.5, level * 0.5);
            }
        }
        None
    }

    /// Gives a meter to each entry that is above `level`. It allows no more work than its floor yet.
    fn set_level(&mut self, level: f64, spares: bool) {
        let (limits, is_formula) = (&self.build.limits, self.build.is_formula);
        let cap = (limits.of_row() * (level / limits.kernel_bytes as f64)).max(SMALL);
        let (loose, of_constant) = (limits.of_build() * LOOSE_CONSTANT_SHARE, limits.of_build() * CONSTANT_SHARE);
        for &(input, default) in &self.open_inputs {
            self.sizes[input.index()].most = input_size(level).max(default);
        }
        self.propagate(|entry| {
            let least = entry.floor.cost().max(SMALL);
            let (threshold, most) = match entry.kind {
                EntryKind::Copy => return,
                EntryKind::Call if entry.folding == Folding::Always => {
                    (loose.min(cap), Cost::new(of_constant.work, of_constant.bytes.min(cap.bytes)))
                }
                EntryKind::Call if is_formula => (SMALL, Cost::new(0.0, cap.bytes)),
                EntryKind::Call => (cap, Cost::new(0.0, cap.bytes)),
                // A script holds all that it makes to one bound, and counts its work as a whole.
                EntryKind::Text | EntryKind::Tuples => {
                    let is_capped = entry.ceiling.cost().bytes > cap.bytes && !(spares && entry.is_spared);
                    entry.most = is_capped.then_some(Cost::new(f64::MAX, cap.bytes));
                    return;
                }
            };
            let is_spared = spares && entry.is_spared && entry.folding != Folding::Always;
            entry.most = (!entry.ceiling.fits(threshold.max(least)) && !is_spared).then(|| most.max(least));
        });
        for tile in &mut self.tiles {
            let most = if is_formula { SMALL.work } else { cap.work };
            let is_above = tile.has_late_tuples || !spares && tile.ceiling > most.max(tile.floor);
            tile.most_work = is_above.then(|| tile.floor.max(SMALL.work));
        }
        for entry in self.entries.iter().filter(|entry| entry.most.is_some()) {
            if let Some(tile) = entry.tile.map(|tile| &mut self.tiles[tile]) {
                tile.most_work = Some(tile.floor.max(SMALL.work));
            }
        }
    }

    /// Works out each entry's ceiling from those before it. `decide` may then give it a meter.
    fn propagate(&mut self, mut decide: impl FnMut(&mut LedgerEntry)) {
        for tile in &mut self.tiles {
            tile.ceiling = if tile.has_late_tuples { BOUNDLESS } else { tile.fixed_work };
        }
        for entry in &mut self.entries {
            entry.ceiling = entry.pricing.bill(&|place| self.sizes[entry.operands[place].index()].most);
            decide(entry);
            for result in &entry.results {
                self.sizes[result.index()].most = entry.size();
            }
            if let Some(tile) = entry.tile {
                self.tiles[tile].ceiling += entry.ceiling.work * entry.times.runs;
            }
        }
    }

    /// The work of a row and the bytes of a kernel, with the meters as they are.
    fn total(&self) -> Cost {
        let mut total = self.fixed;
        for (input, _) in &self.open_inputs {
            total.bytes += CAPACITY * self.sizes[input.index()].most;
        }
        for entry in &self.entries {
            // Late tuples are held beside those of the rendering before.
            let tuples = if entry.kind == EntryKind::Tuples { 2.0 * entry.size() } else { 0.0 };
            total.bytes += (entry.held() + tuples) * entry.times.copies;
            if entry.tile.is_none() && entry.folding != Folding::Always {
                total.work += entry.work() * entry.times.runs;
            }
        }
        total.work += self.tiles.iter().map(|tile| tile.work()).sum::<f64>();
        total.bytes += self.text_columns(|_| {});
        total
    }

    /// The bytes of the columns of text that fit their share. `refuse` is given each entry whose column does not.
    fn text_columns(&self, mut refuse: impl FnMut(&LedgerEntry)) -> f64 {
        let (mut bytes, most) = (0.0, self.build.limits.kernel_bytes as f64 * COLUMNS_SHARE);
        let most = most.min(self.build.limits.kernel_bytes as f64 - self.fixed.bytes);
        for entry in self.entries.iter().filter(|entry| entry.has_text_columns) {
            let column =
                CAPACITY * LONGEST_COLUMN.min(entry.size() * ChunkShape::MOST_ROWS as f64) * entry.times.copies;
            if bytes + column <= most { bytes += column } else { refuse(entry) }
        }
        bytes
    }

    /// How many runs in a row have a meter of their own.
    fn metered_runs(&self) -> f64 {
        self.metered(|_| 1.0)
    }

    /// The sum, over those runs, of what `count` makes of the most work of each.
    fn metered(&self, count: fn(f64) -> f64) -> f64 {
        let has_own =
            |entry: &&LedgerEntry| entry.most.is_some() && entry.tile.is_none() && entry.folding != Folding::Always;
        let tiles = self.tiles.iter().filter(|tile| tile.most_work.is_some()).map(|tile| count(tile.work()));
        self.entries.iter().filter(has_own).map(|entry| count(entry.work()) * entry.times.runs).chain(tiles).sum()
    }

    fn share_out(&mut self, work: f64) {
        let share = (work / self.metered_runs()).floor();
        for most in self.tiles.iter_mut().filter_map(|tile| tile.most_work.as_mut()) {
            *most += share;
        }
        for entry in self.entries.iter_mut().filter(|entry| entry.folding != Folding::Always) {
            if let Some(most) = &mut entry.most {
                most.work = entry.tile.and_then(|tile| self.tiles[tile].most_work).unwrap_or(most.work + share);
            }
        }
    }

    fn rationing(&mut self, level: f64) -> Rationing {
        let mut rationing = Rationing::default();
        self.text_columns(|entry| rationing.without_columns.extend(entry.operation.map(std::ptr::from_ref)));
        sorting::sort(&mut rationing.without_columns);
        for tile in &mut self.tiles {
            let Some(work) = tile.most_work else { continue };
            let (most, region_work) = (Cost::new(work, BOUNDLESS), std::mem::take(&mut tile.region_work));
            rationing.tiles.insert(
                tile.operation,
                TileRation {
                    most,
                    budgets: [Budget::RowWork, self.tightest],
                    region_work,
                    pricings: Default::default(),
                },
            );
        }
        for entry in &self.entries {
            let Some(operation) = entry.operation else { continue };
            let tile =
                entry.tile.and_then(|tile| rationing.tiles.get_mut(&std::ptr::from_ref(self.tiles[tile].operation)));
            if matches!(entry.kind, EntryKind::Text | EntryKind::Tuples) {
                if let (Some(tile), Some(_)) = (tile, entry.most) {
                    tile.most.bytes = level.max(SMALL.bytes);
                }
                continue;
            }
            if let Some(tile) = tile {
                tile.pricings.insert(operation, entry.pricing.clone());
            }
            rationing.ceilings.insert(operation, entry.work());
            if let Some(most) = entry.most {
                let is_constant = entry.folding == Folding::Always;
                let is_of_build = is_constant && most.bytes < level;
                let work = if is_constant { Budget::BuildWork } else { Budget::RowWork };
                let bytes = if is_of_build { Budget::ProgramBytes } else { self.tightest };
                let is_tallied = entry.folding != Folding::Never || self.build.is_formula;
                let allowance = Allowance { most, budgets: [work, bytes], is_tallied };
                rationing.meters.insert(operation, (entry.pricing.clone(), allowance));
            }
        }
        rationing
    }

    /// Pays for the entries that the build may run with no meter. What it runs reads only constants.
    fn pay_for_folding(&mut self) -> Result<(), Diagnostic> {
        let mut folded_sizes = Map::default();
        for place in 0..self.entries.len() {
            let entry = &self.entries[place];
            if entry.folding == Folding::Never {
                continue;
            }
            let size_of = |wire: Wire| match self.sizes[wire.index()] {
                range if range.folding == Folding::Never => 0.0,
                range => folded_sizes.get(&wire).copied().unwrap_or(range.most),
            };
            let bill = entry.pricing.bill(&|place| size_of(entry.operands[place]));
            folded_sizes.extend(entry.results.iter().map(|&wire| (wire, bill.size.min(entry.size()))));
            let is_tallied = entry.most.is_some() || entry.tile.is_some_and(|tile| self.tiles[tile].has_late_tuples);
            if !is_tallied {
                let (times, operation) = (entry.times, entry.operation);
                self.charge_build(Cost::new(bill.work * times.runs, held(bill, entry.results.len()) * times.copies));
                self.pay(operation)?;
            }
        }
        Ok(())
    }

    /// Refuses the function, at its heaviest operation, unless a row can afford `needed`.
    fn require(&self, needed: Cost) -> Result<(), Diagnostic> {
        let limits = &self.build.limits;
        let (budget, amount, mut heaviest) = match limits.of_row() {
            most if needed.bytes > most.bytes => (Budget::KernelBytes, needed.bytes, self.heaviest[1]),
            most if needed.work > most.work => (Budget::RowWork, needed.work, self.heaviest[0]),
            _ => return Ok(()),
        };
        for entry in self.entries.iter().filter(|entry| entry.operation.is_some()) {
            let share = match budget {
                Budget::RowWork if entry.folding == Folding::Always => 0.0,
                Budget::RowWork => entry.work().max(entry.floor.work) * entry.times.runs,
                _ => entry.held().max(held(entry.floor, entry.results.len())) * entry.times.copies,
            };
            if share > heaviest.0 {
                heaviest = (share, entry.operation);
            }
        }
        let whole = if budget == Budget::RowWork { "a row" } else { "a kernel" };
        let mut refusal = budget.refusal(format_args!("{whole}, at {:.0},", amount.min(BOUNDLESS)), limits);
        if let (share, Some(operation)) = heaviest {
            refusal.message += &format!("; {} takes {:.0}", describe(operation), share.min(BOUNDLESS));
            refusal.position = operation.position;
        }
        Err(refusal)
    }
}

fn input_size(level: f64) -> f64 {
    (level / INPUTS_A_LEVEL).floor().max(SHORTEST_INPUT)
}
