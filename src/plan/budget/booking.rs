//! Books what each operation costs: at once if that is fixed or small, and otherwise as an entry.

use super::entry::{EntryKind, Folding, LedgerEntry, SizeRange, TileAccount, Times, held};
use super::prices::{
    CALL_WEIGHT, CAPACITY, COLUMN, CONSTANT, CONSTANT_BYTE, CONSTANT_BYTE_WEIGHT, CONSTANT_WEIGHT, FUNCTION, KEPT_BYTE,
    KERNEL, MICRO_OP, OPERAND, OUTPUT_COLUMNS, OUTPUT_SKETCH, OUTPUT_WEIGHT, RUN, RUN_A_MICRO_OP, RUN_AN_OPERAND,
    SHORTCUT_ITEM, SLOT, SMALL, STEP, TEXT_WEIGHT, WIRE,
};
use crate::diagnostic::{Budget, Cost, Diagnostic};
use crate::ir::{Block, Function, InputKind, Operation, OperationKind, Wire, Wires};
use crate::map::Map;
use crate::nodes::{Bill, Body, Build, Carries, ColumnForm, Pricing, Purity, Rate, Tariff, measure, rate_in_row};
use crate::value::{PortType, Value};

/// A call, once its node is set up.
#[derive(Clone)]
pub(in crate::plan) struct SetUpCall {
    pub body: Body,
    pub purity: Purity,
    pub tariff: Tariff,
}

/// Where an operation stands.
#[derive(Clone, Copy)]
pub(super) struct Surroundings {
    pub times: Times,
    pub is_in_tile: bool,
    /// The tile whose script runs it, and the region whose every turn pays for it.
    pub script: Option<(usize, *const Block)>,
}

impl Surroundings {
    pub const OUTSIDE: Self = Self { times: Times::ONCE, is_in_tile: false, script: None };
}

pub(in crate::plan) struct Ledger<'a> {
    pub(super) function: &'a Function,
    pub(super) build: &'a Build,
    pub(super) sizes: Vec<SizeRange>,
    /// The work of a row and the bytes of a kernel, but for entries and for tiles' scripts.
    pub(super) fixed: Cost,
    /// The operations that add most to each of those, with how much.
    pub(super) heaviest: [(f64, Option<&'a Operation>); 2],
    pub(super) entries: Vec<LedgerEntry<'a>>,
    pub(super) tiles: Vec<TileAccount<'a>>,
    /// The inputs whose size only the level bounds, each with that of its default.
    pub(super) open_inputs: Vec<(Wire, f64)>,
    /// The most that one of the tiles' formulas takes. One runs at a time, and is paid for after it has.
    pub(super) formula: Cost,
    /// The work that sizes add to each costly call that has no entry. A shortcut may run one many times at build.
    costly_calls: Map<*const Operation, f64>,
    /// The budget that keeps the level from being higher, which is the one to raise for a larger value.
    pub(super) tightest: Budget,
    /// What the build has yet to pay.
    unpaid: Cost,
}

/// What a refusal calls an operation.
pub(super) fn describe(operation: &Operation) -> String {
    match &operation.kind {
        OperationKind::Call { node, .. } => format!("`{node}` in `{}`", operation.binding),
        _ => format!("`{}`", operation.binding),
    }
}

impl<'a> Ledger<'a> {
    /// `longest_texts` is what the host has said of some inputs.
    pub fn new(function: &'a Function, build: &'a Build, longest_texts: &[(String, usize)]) -> Self {
        let mut ledger = Self {
            function,
            build,
            sizes: vec![SizeRange::UNKNOWN; function.types.len()],
            fixed: Cost::new(0.0, KERNEL + (SLOT + COLUMN) * function.inputs.len() as f64),
            heaviest: [(0.0, None); 2],
            entries: Vec::new(),
            tiles: Vec::new(),
            open_inputs: Vec::new(),
            formula: Cost::default(),
            tightest: Budget::KernelBytes,
            costly_calls: Map::default(),
            unpaid: WIRE * (function.inputs.len() + function.outputs.len()) as f64,
        };
        // A formula gets no code, and nor does the empty function that stands in its place.
        let has_code = !build.is_formula && !function.outputs.is_empty();
        ledger.unpaid += FUNCTION * if has_code { 1.0 } else { 0.0625 };
        for input in function.inputs.iter().filter(|input| function.types[input.wire.index()].is_sized()) {
            let default = input.default.as_ref().size() as f64;
            let stated =
                longest_texts.iter().rfind(|(name, _)| **name == *input.name && input.kind == InputKind::Extern);
            ledger.unpaid += KEPT_BYTE * default;
            let range = &mut ledger.sizes[input.wire.index()];
            if let Some(&(_, longest)) = stated {
                range.most = longest as f64;
                ledger.fixed.bytes += CAPACITY * range.most;
            } else {
                (range.most, range.is_open) = (default, true);
                ledger.open_inputs.push((input.wire, default));
            }
        }
        ledger
    }

    pub(super) fn port(&self, wire: Wire) -> PortType {
        self.function.types[wire.index()]
    }

    pub fn work_of(&self, call: &Operation) -> f64 {
        self.costly_calls.get(&std::ptr::from_ref(call)).copied().unwrap_or(0.0)
    }

    pub(super) fn charge_build(&mut self, cost: Cost) {
        self.unpaid += cost;
    }

    /// Pays for what has been booked, before more is done.
    #[inline]
    pub fn pay(&mut self, operation: Option<&Operation>) -> Result<(), Diagnostic> {
        let paid = self.build.purse().spend(std::mem::take(&mut self.unpaid));
        paid.map_err(|budget| self.past_build_budget(budget, operation))
    }

    #[cold]
    pub fn past_build_budget(&self, budget: Budget, operation: Option<&Operation>) -> Diagnostic {
        let part = operation.map_or("the program".into(), |last| format!("the program, as far as {},", describe(last)));
        budget.refusal(part, &self.build.limits).at(operation.and_then(|operation| operation.position))
    }

    /// Pays for reading a call's constants, before its node is set up. Gives the weight of a table of them.
    #[inline]
    pub fn pay_for_constants(&mut self, call: &Operation, constants: &[Value]) -> Result<f32, Diagnostic> {
        let mut weight = 0.0;
        for constant in constants {
            let size = constant.as_ref().as_str().map_or(0, str::len);
            self.unpaid += CONSTANT + CONSTANT_BYTE * size as f64;
            weight += CONSTANT_WEIGHT + CONSTANT_BYTE_WEIGHT * size as f32;
        }
        self.pay(Some(call)).map(|()| weight)
    }

    /// Books a cost that no size changes: the work of each run, and the bytes of each copy.
    #[inline]
    pub(super) fn book_fixed(&mut self, operation: &'a Operation, at: Surroundings, folding: Folding, cost: Cost) {
        let (work, bytes) = (cost.work * at.times.runs, cost.bytes * at.times.copies);
        if folding != Folding::Never {
            self.unpaid.work += work;
        }
        self.fixed.bytes += bytes;
        if bytes > self.heaviest[1].0 {
            self.heaviest[1] = (bytes, Some(operation));
        }
        if folding == Folding::Always {
            return;
        }
        if work > self.heaviest[0].0 {
            self.heaviest[0] = (work, Some(operation));
        }
        match at.script {
            Some((tile, region)) => {
                self.tiles[tile].fixed_work += work;
                *self.tiles[tile].region_work.get_or_insert_with(region, Default::default) += cost.work;
            }
            None => self.fixed.work += work,
        }
    }

    /// Books a step but for what its sizes add. Its code has `code` micro-ops.
    #[inline]
    pub(super) fn book_step(
        &mut self,
        operation: &'a Operation,
        at: Surroundings,
        folding: Folding,
        code: f32,
        work: f64,
    ) {
        let (operands, results) = (operation.operands.len() as f64, operation.results.len() as f64);
        let has_code = folding != Folding::Always && !self.build.is_formula;
        let code = if has_code { MICRO_OP * f64::from(code) + OPERAND * (operands + results) } else { Cost::default() };
        self.unpaid += (STEP + code) * at.times.copies;
        let work = RUN + RUN_AN_OPERAND * (operands + results) + work;
        self.book_fixed(operation, at, folding, Cost::new(work, (SLOT + COLUMN) * results));
        for result in &operation.results {
            self.sizes[result.index()].folding = folding;
        }
    }

    /// Whether the build runs a pure step that reads these wires.
    #[inline]
    pub(super) fn folding_of(&self, operation: &Operation, at: Surroundings, wires: &[Wire]) -> Folding {
        let mut folding = if at.is_in_tile { Folding::Maybe } else { Folding::Always };
        for wire in wires {
            folding = folding.max(self.sizes[wire.index()].folding);
        }
        if operation.volatile { Folding::Never } else { folding }
    }

    pub fn book_constant(&mut self, operation: &'a Operation, value: &Value) {
        self.book_constant_at(operation, value, Surroundings::OUTSIDE);
    }

    #[inline]
    pub(super) fn book_constant_at(&mut self, operation: &'a Operation, value: &Value, at: Surroundings) {
        let (wire, mut kept) = (operation.results[0], 0.0);
        let range = &mut self.sizes[wire.index()];
        range.folding = Folding::Always;
        if self.function.types[wire.index()].is_sized() {
            kept = measure(PortType::Dyn, value.as_ref());
            (range.least, range.most) = (kept, kept);
        }
        self.unpaid += (WIRE + KEPT_BYTE * kept) * at.times.copies;
        self.book_fixed(operation, at, Folding::Always, Cost::new(0.0, SLOT + kept));
    }

    pub fn book_choice(&mut self, choice: &'a Operation) {
        self.book_choice_at(choice, Surroundings::OUTSIDE);
    }

    pub(super) fn book_choice_at(&mut self, choice: &'a Operation, at: Surroundings) {
        let [condition, a, b] = [0, 1, 2].map(|place| self.sizes[choice.operands[place].index()].folding);
        let folding = match self.folding_of(choice, at, &choice.operands) {
            Folding::Never if !choice.volatile && condition.max(a.min(b)) != Folding::Never => Folding::Maybe,
            folding => folding,
        };
        let is_sized = self.port(choice.results[0]).is_sized();
        self.book_step(choice, at, folding, if is_sized { TEXT_WEIGHT + CALL_WEIGHT } else { CALL_WEIGHT }, RUN);
        if is_sized {
            let ports = choice.operands.iter().map(|&wire| self.port(wire));
            let pricing = Pricing::of_rule(ports, |sizes| Bill::new(sizes.largest(), sizes.largest()));
            let entry = self.entry(EntryKind::Copy, choice, pricing, at, folding);
            self.book_entry(entry, at);
        }
    }

    #[inline]
    pub fn book_call(&mut self, operation: &'a Operation, call: &SetUpCall, carried: &[Carries]) {
        self.book_call_at(operation, call, carried, Surroundings::OUTSIDE);
    }

    #[inline]
    pub(super) fn book_call_at(
        &mut self,
        operation: &'a Operation,
        call: &SetUpCall,
        carried: &[Carries],
        at: Surroundings,
    ) {
        let SetUpCall { body, purity, tariff } = call;
        let may_fold = *purity == Purity::Pure && !body.traits.each_row;
        let folding = if may_fold { self.folding_of(operation, at, &operation.operands) } else { Folding::Never };
        let is_sized = |wire: &Wire| self.function.types[wire.index()].is_sized();
        let (takes_sized, gives_sized) =
            (operation.operands.iter().any(is_sized), operation.results.iter().any(is_sized));
        let is_in_code = body.expand.is_some() || body.shape.is_some();
        let code = if is_in_code { tariff.weight + tariff.table_weight } else { CALL_WEIGHT };
        let code = if takes_sized || gives_sized { code + TEXT_WEIGHT } else { code };
        self.book_step(
            operation,
            at,
            folding,
            code,
            RUN_A_MICRO_OP * f64::from(tariff.weight) + f64::from(tariff.work),
        );
        if !(takes_sized || gives_sized || tariff.has_rule()) {
            return;
        }
        if tariff.kept > 0.0 {
            self.book_fixed(operation, at, folding, Cost::new(0.0, tariff.kept.into()));
        }
        for &wire in operation.operands.iter().filter(|wire| !is_sized(wire)) {
            let (least, most) = carried[wire.index()].integers().unwrap_or((0, 0));
            let range = &mut self.sizes[wire.index()];
            range.most = range.most.min(most.max(0) as f64);
            range.least = range.most.min(least.max(0) as f64);
        }
        let ports = operation.operands.iter().map(|&wire| self.port(wire));
        let pricing = Pricing::new(tariff.clone(), body, ports, gives_sized);
        let entry = LedgerEntry {
            is_spared: is_in_code && takes_sized,
            has_text_columns: matches!(body.column_form, Some(ColumnForm::Text(_))),
            ..self.entry(EntryKind::Call, operation, pricing, at, folding)
        };
        self.book_entry(entry, at);
    }

    /// Books the writing of each output in a row of text.
    pub fn book_outputs(&mut self) {
        if self.build.is_formula {
            return;
        }
        for output in &self.function.outputs {
            let (port, range) = (self.port(output.wire), self.sizes[output.wire.index()]);
            let rate = if output.logical.is_some() { Rate::LOGICAL } else { rate_in_row(port) };
            self.unpaid += MICRO_OP * f64::from(OUTPUT_WEIGHT) + OUTPUT_SKETCH;
            self.fixed += Cost::new(rate.base.work, OUTPUT_COLUMNS);
            if !port.is_sized() {
                continue;
            }
            // The text of JSON, and of bytes, may have a slot of its own.
            let kept = if matches!(port, PortType::Json | PortType::Bytes) { rate.per_byte.bytes } else { 0.0 };
            let bill = move |size: f64| Bill::of_work(rate.per_byte.work * size).with_scratch(kept * size);
            if !range.is_open {
                self.fixed += bill(range.most).cost();
                continue;
            }
            self.entries.push(LedgerEntry {
                kind: EntryKind::Copy,
                operation: None,
                pricing: Pricing::of_rule([port].into_iter(), move |sizes| bill(sizes.of(0))),
                operands: Wires::from_slice(&[output.wire]),
                results: Wires::new(),
                times: Times::ONCE,
                folding: Folding::Never,
                tile: None,
                is_spared: false,
                has_text_columns: false,
                floor: bill(range.least),
                ceiling: Bill::default(),
                most: None,
            });
        }
    }

    pub(super) fn entry(
        &self,
        kind: EntryKind,
        operation: &'a Operation,
        pricing: Pricing,
        at: Surroundings,
        folding: Folding,
    ) -> LedgerEntry<'a> {
        LedgerEntry {
            kind,
            operation: Some(operation),
            pricing,
            operands: operation.operands.clone(),
            results: operation.results.iter().copied().filter(|&wire| self.port(wire).is_sized()).collect(),
            times: at.times,
            folding,
            tile: at.script.map(|(tile, _)| tile),
            is_spared: false,
            has_text_columns: false,
            floor: Bill::default(),
            ceiling: Bill::default(),
            most: None,
        }
    }

    pub(super) fn book_entry(&mut self, mut entry: LedgerEntry<'a>, at: Surroundings) {
        let range = |place: usize| self.sizes[entry.operands[place].index()];
        let is_open = (0..entry.operands.len()).any(|place| range(place).is_open);
        let ceiling = entry.pricing.bill(&|place| range(place).most);
        let mut floor = entry.pricing.bill(&|place| range(place).least);
        if entry.kind != EntryKind::Call || entry.pricing.has_closer_look() || entry.pricing.is_undeclared() {
            floor = Bill { sure_size: floor.sure_size, ..Bill::new(floor.sure_work, floor.sure_size) };
        }
        let is_fixed = !is_open && (ceiling.fits(SMALL) || ceiling.fits(floor.cost()));
        let is_booked = is_fixed && !entry.has_text_columns;
        for result in &entry.results {
            let range = &mut self.sizes[result.index()];
            (range.least, range.most, range.is_open) = (floor.sure_size, ceiling.size, !is_fixed);
        }
        let Some(operation) = entry.operation.filter(|_| is_booked) else {
            entry.floor = if is_fixed { ceiling } else { floor };
            return self.entries.push(entry);
        };
        if ceiling.work > SHORTCUT_ITEM.work {
            self.costly_calls.insert(operation, ceiling.work);
        }
        self.book_fixed(operation, at, entry.folding, Cost::new(ceiling.work, held(ceiling, entry.results.len())));
        if entry.folding != Folding::Never {
            self.unpaid.bytes += held(ceiling, entry.results.len()) * at.times.copies;
        }
    }
}
