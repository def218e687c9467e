//! Register allocation in one pass, which spills the value whose next use is furthest ahead.
//!
//! Control flow is structured, so a region need only leave every live value where it found it. A value that lives across
//! a call prefers a callee-saved register. A constant is never spilled, and takes no register where its template has an
//! immediate for it. The result is a flat list of actions, which `emit` lays out.

use super::uses::{Uses, is_loop_end};
use crate::codegen::backend::{Linkage, Operand, Processor, Reg, Registers};
use crate::codegen::micro::{Id, Instruction, MicroFunction, Op, RegClass, Relation};
use crate::runtime::StepId;

/// Where a stub finds a value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Home {
    Operand(Operand),
    Spilled(u32),
}

/// A store that a cold stub makes.
pub(crate) type StubStore = (Op, RegClass, Home);

#[derive(Debug)]
pub(crate) enum Action {
    Run {
        op: Op,
        class: RegClass,
        result: Reg,
        operands: [Operand; 4],
    },
    Copy {
        class: RegClass,
        to: Reg,
        from: Reg,
    },
    Constant {
        class: RegClass,
        to: Reg,
        word: u64,
    },
    Spill {
        class: RegClass,
        from: Reg,
        at: u32,
    },
    Reload {
        class: RegClass,
        to: Reg,
        at: u32,
    },
    /// Follows the comparison of a `RepeatIf`, once the registers are as the loop found them.
    Repeat(Relation),
    Origin(Option<StepId>),
    /// Only for a listing: what follows is for this instruction.
    MicroOp(Id),
}

pub(crate) struct Allocation {
    pub actions: Vec<Action>,
    /// For each of the function's stubs.
    pub stub_stores: Vec<Vec<StubStore>>,
    pub linkage: Linkage,
    pub spill_bytes: usize,
}

const NOWHERE: u32 = u32::MAX;
const INTS: u64 = u32::MAX as u64;

#[derive(Clone, Copy)]
struct Whereabouts {
    register: Option<Reg>,
    spilled_at: u32,
}

struct RegionStart {
    holders: [Id; 64],
    held: u64,
    /// The length of `Allocator::spilled` at its start.
    spilled: usize,
}

struct Allocator<'a, M: ?Sized> {
    processor: &'a M,
    function: &'a MicroFunction,
    registers: Registers,
    values: Vec<Whereabouts>,
    uses: Uses,
    holders: [Id; 64],
    free: u64,
    /// The registers of loop variables.
    pinned: u64,
    used: u64,
    regions: Vec<RegionStart>,
    /// The values spilled inside the open regions, whose copies do not exist on other paths.
    spilled: Vec<Id>,
    free_spills: Vec<u32>,
    spill_size: u32,
    spill_bytes: u32,
    /// The positions of the calls that are not cold, last first.
    calls: Vec<u32>,
    out: Allocation,
}

pub(crate) fn allocate<M: Processor + ?Sized>(
    processor: &M,
    function: &MicroFunction,
    catches_faults: bool,
) -> Allocation {
    let mut allocator = Allocator::new(processor, function);
    allocator.out.linkage.sets_jump |= catches_faults;
    let mut origins = function.origins.iter().peekable();
    while let Some(position) = allocator.uses.live.pop() {
        while let Some(&(_, origin)) = origins.next_if(|&&(first, _)| first.0 <= position) {
            allocator.out.actions.push(Action::Origin(origin));
        }
        if function.callees.is_some() {
            allocator.out.actions.push(Action::MicroOp(Id(position)));
        }
        allocator.place(position, &function.code[position as usize]);
    }
    let Allocator { mut out, registers, used, spill_bytes, .. } = allocator;
    out.linkage.spill_bytes = spill_bytes;
    out.linkage.saved =
        used & registers.callee_saved | if spill_bytes > 0 { registers.fixed.spill_base.bit() } else { 0 };
    // The marks of a listing emit nothing, and must not change how far its branches reach.
    let emitting = |action: &&Action| !matches!(action, Action::MicroOp(_));
    let actions =
        if function.callees.is_some() { out.actions.iter().filter(emitting).count() } else { out.actions.len() };
    out.linkage.templates = actions + out.stub_stores.iter().map(|stores| stores.len() + 1).sum::<usize>();
    out.spill_bytes = spill_bytes as usize;
    out
}

impl<'a, M: Processor + ?Sized> Allocator<'a, M> {
    fn new(processor: &'a M, function: &'a MicroFunction) -> Self {
        let uses = Uses::new(function);
        let mut registers = processor.registers();
        let (mut linkage, mut used, mut calls, mut cold) = (Linkage::default(), 0, Vec::new(), false);
        for &position in uses.live.iter().rev() {
            let instruction = &function.code[position as usize];
            match instruction.op {
                Op::SetCursor => used |= registers.fixed.cursor.bit(),
                Op::RowLoop { at } => (used, linkage.row_at) = (used | registers.fixed.row.bit(), Some(at)),
                Op::When { cold: is_cold, .. } => cold = is_cold,
                Op::Otherwise => cold = false,
                Op::FailIf(..) => linkage.fails = true,
                op if op.is_call() => {
                    (linkage.calls, linkage.sets_jump) = (true, linkage.sets_jump || op == Op::CallStep);
                    if !cold {
                        calls.push(position);
                    }
                }
                _ => {}
            }
        }
        calls.reverse();
        // Only a batch can be wide, and its one wide value may be a constant.
        linkage.wide =
            linkage.row_at.is_some() && function.code.iter().any(|instruction| instruction.class == RegClass::Wide);
        registers.allocatable |= registers.masks;
        registers.allocatable = (registers.allocatable | if linkage.wide { registers.only_wide } else { 0 }) & !used;
        let stub_stores = function.stubs.iter().map(|_| Vec::new()).collect();
        let actions = Vec::with_capacity(uses.live.len() * 5 / 4 + 8);
        Self {
            processor,
            function,
            registers,
            values: vec![Whereabouts { register: None, spilled_at: NOWHERE }; function.code.len()],
            uses,
            holders: [Id::ABSENT; 64],
            free: registers.allocatable,
            pinned: 0,
            used,
            regions: Vec::new(),
            spilled: Vec::new(),
            free_spills: Vec::new(),
            spill_size: if linkage.wide { 64 } else { 16 },
            spill_bytes: 0,
            calls,
            out: Allocation { actions, stub_stores, linkage, spill_bytes: 0 },
        }
    }

    fn class(&self, id: Id) -> RegClass {
        self.function.code[id.index()].class
    }

    #[inline(always)]
    fn bank(&self, class: RegClass) -> u64 {
        match class {
            RegClass::Int => INTS & !self.registers.masks,
            RegClass::Mask | RegClass::Flags => self.registers.masks,
            _ => !INTS,
        }
    }

    fn constant(&self, id: Id) -> Option<u64> {
        if let Op::Constant(word) = self.function.code[id.index()].op { Some(word) } else { None }
    }

    fn hold(&mut self, id: Id, register: Reg) {
        (self.values[id.index()].register, self.holders[register.0 as usize]) = (Some(register), id);
        self.free &= !register.bit();
        self.used |= register.bit();
    }

    fn vacate(&mut self, register: Reg) {
        let id = std::mem::replace(&mut self.holders[register.0 as usize], Id::ABSENT);
        self.values[id.index()].register = None;
        self.free |= register.bit();
    }

    fn forget_spill(&mut self, id: Id) {
        let at = std::mem::replace(&mut self.values[id.index()].spilled_at, NOWHERE);
        if at != NOWHERE {
            self.free_spills.push(at);
        }
    }

    /// Frees a register, keeping its value in memory unless it is there already or is a constant.
    fn evict(&mut self, register: Reg) {
        let id = self.holders[register.0 as usize];
        if self.constant(id).is_none() && self.values[id.index()].spilled_at == NOWHERE {
            let at = self.free_spills.pop().unwrap_or_else(|| {
                self.spill_bytes += self.spill_size;
                self.spill_bytes - self.spill_size
            });
            self.values[id.index()].spilled_at = at;
            if !self.regions.is_empty() {
                self.spilled.push(id);
            }
            self.out.actions.push(Action::Spill { class: self.class(id), from: register, at });
        }
        self.vacate(register);
    }

    #[cold]
    fn evict_furthest(&mut self, candidates: u64) {
        // A constant comes back with no store, so it goes before a value that is needed about as soon.
        let distance = |&register: &Reg| {
            let id = self.holders[register.0 as usize];
            self.uses.next(id).saturating_add(16 * u32::from(self.constant(id).is_some()))
        };
        self.evict(Reg::each(candidates).max_by_key(distance).expect("more registers than operands"));
    }

    /// A free register for `id`: one of `preferred` if that suits, and never one of `locked`.
    #[inline(always)]
    fn take(&mut self, id: Id, preferred: &[Operand], locked: u64) -> Reg {
        let class = self.class(id);
        let unreachable = if class == RegClass::Wide { 0 } else { self.registers.only_wide };
        let candidates = self.bank(class) & self.registers.allocatable & !(locked | self.pinned | unreachable);
        if candidates & self.free == 0 {
            self.evict_furthest(candidates);
        }
        let (free, kept) = (candidates & self.free, self.registers.callee_saved);
        let outlives_call =
            self.calls.last().is_some_and(|&call| self.uses.any_after(id, call) && self.constant(id).is_none());
        let wanted = if outlives_call && free & kept != 0 { free & kept } else { free };
        for operand in preferred {
            if let Operand::Reg(register) = *operand
                && wanted & register.bit() != 0
            {
                self.hold(id, register);
                return register;
            }
        }
        let best =
            if outlives_call { [free & kept & self.used, free & kept] } else { [free & !kept, free & self.used] };
        let register = Reg(best.into_iter().find(|&set| set != 0).unwrap_or(free).trailing_zeros() as u8);
        self.hold(id, register);
        register
    }

    fn fetch(&mut self, id: Id, to: Reg) {
        let class = self.class(id);
        self.out.actions.push(match self.constant(id) {
            Some(word) => Action::Constant { class, to, word },
            None => Action::Reload { class, to, at: self.values[id.index()].spilled_at },
        });
    }

    #[inline(always)]
    fn immediate(&self, instruction: &Instruction, position: usize) -> Option<u64> {
        let id = instruction.operands[position];
        let word = self.constant(id)?;
        let is_copy = matches!(
            instruction.op,
            Op::Variable | Op::Assign | Op::Copy | Op::CallStep | Op::CallText | Op::CallWords(_)
        );
        let is_ignored = position == 1 && instruction.op.relation().is_some_and(Relation::reads_mask);
        let takes = is_copy || is_ignored || self.processor.takes_constant(instruction, position, self.class(id), word);
        (takes
            && !(self.processor.reads_from_memory(instruction.op, self.class(id), word) && self.deserves_register(id)))
        .then_some(word)
    }

    /// Whether a constant has a register, or is read often and leaves others that cost nothing to use.
    fn deserves_register(&self, id: Id) -> bool {
        if self.class(id) == RegClass::Wide {
            return self.values[id.index()].register.is_some()
                || self.uses.several_remain(id) && self.has_spare_vectors();
        }
        let spare = self.free & self.bank(RegClass::Int) & (self.used | !self.registers.callee_saved);
        self.class(id) == RegClass::Int
            && (self.values[id.index()].register.is_some() || spare.count_ones() > 1 && self.uses.several_remain(id))
    }

    /// Whether an instruction's operands and its result can have registers with no value spilled. A constant gives way.
    fn has_spare_vectors(&self) -> bool {
        const NEEDED: usize = 4;
        let bank = self.bank(RegClass::Wide) & self.registers.allocatable;
        let of_constants =
            Reg::each(bank & !self.free).filter(|held| self.constant(self.holders[held.0 as usize]).is_some());
        Reg::each(bank & self.free).chain(of_constants).take(NEEDED).count() == NEEDED
    }

    /// Gives an operand a register that no other operand of the instruction has.
    #[inline(never)]
    fn bring_in(&mut self, id: Id, instruction: &Instruction) -> Reg {
        let held = instruction.operands().iter().filter_map(|id| self.values[id.index()].register);
        let register = self.take(id, &[], held.fold(0, |set, register| set | register.bit()));
        self.fetch(id, register);
        register
    }

    #[inline(always)]
    fn operands(&mut self, instruction: &Instruction) -> [Operand; 4] {
        let mut operands = [Operand::Constant(0); 4];
        for (position, &id) in instruction.operands.iter().enumerate().take_while(|&(_, &id)| id != Id::ABSENT) {
            operands[position] = match (self.immediate(instruction, position), self.values[id.index()].register) {
                (Some(word), _) => Operand::Constant(word),
                (None, Some(register)) => Operand::Reg(register),
                (None, None) => Operand::Reg(self.bring_in(id, instruction)),
            };
        }
        operands
    }

    /// Steps `id` past its uses up to `position`, and frees what it holds if they were the last.
    #[inline(always)]
    fn retire(&mut self, id: Id, position: u32) {
        if !self.uses.pass(id, position) {
            if let Some(register) = self.values[id.index()].register {
                self.vacate(register);
            }
            self.forget_spill(id);
        }
    }

    fn open_region(&mut self) {
        let held = self.registers.allocatable & !self.free;
        self.regions.push(RegionStart { holders: self.holders, held, spilled: self.spilled.len() });
    }

    /// Puts back each value that the region found in a register and that `is_needed`, then takes up the state that
    /// the region started in.
    fn restore(&mut self, is_needed: impl Fn(&Self, Id) -> bool) {
        let region = self.regions.last().map(|region| RegionStart { ..*region }).expect("regions are balanced");
        let found = |register: Reg| region.holders[register.0 as usize];
        let (mut unchanged, mut displaced) = (0, 0);
        for register in Reg::each(region.held) {
            match found(register) {
                id if self.holders[register.0 as usize] == id => unchanged |= register.bit(),
                id if is_needed(self, id) => displaced |= register.bit(),
                _ => {}
            }
        }
        for id in Reg::each(displaced).map(found) {
            if let Some(register) = self.values[id.index()].register {
                self.evict(register);
            }
        }
        for register in Reg::each(displaced) {
            self.fetch(found(register), register);
        }
        for register in Reg::each(self.registers.allocatable & !self.free & !unchanged) {
            self.vacate(register);
        }
        for register in Reg::each(region.held & !unchanged) {
            if self.uses.remain(found(register)) {
                self.hold(found(register), register);
            }
        }
        while self.spilled.len() > region.spilled {
            let id = self.spilled.pop().expect("the length is checked");
            self.forget_spill(id);
        }
    }

    fn close_loop(&mut self, position: u32) {
        self.restore(|_, _| true);
        self.regions.pop();
        self.pinned = 0;
        for register in Reg::each(self.registers.allocatable & !self.free) {
            self.retire(self.holders[register.0 as usize], position);
        }
    }

    /// Loads the constants of the loop that starts at `start`, while that leaves registers to work with.
    fn hoist_constants(&mut self, start: u32) {
        // A call would only evict them again.
        if !self.calls.is_empty() {
            return;
        }
        for instruction in
            self.function.code[start as usize..].iter().take_while(|instruction| !is_loop_end(instruction.op))
        {
            for (position, &id) in instruction.operands().iter().enumerate() {
                let bank = self.bank(self.class(id));
                let spare = 2 * (self.free & bank).count_ones() > (self.registers.allocatable & bank).count_ones();
                let wanted = self.constant(id).is_some() && self.uses.remain(id);
                if spare
                    && wanted
                    && self.values[id.index()].register.is_none()
                    && self.immediate(instruction, position).is_none()
                {
                    let register = self.take(id, &[], 0);
                    self.fetch(id, register);
                }
            }
        }
    }

    /// An argument stays where it has come, unless that is a scratch register.
    fn receive(&mut self, id: Id, place: u8) {
        let (class, arguments) = (self.class(id), self.registers.fixed.arguments);
        let from = if class == RegClass::Int { arguments[usize::from(place)] } else { Reg(Reg::FIRST_VECTOR + place) };
        if self.registers.allocatable & from.bit() != 0 {
            return self.hold(id, from);
        }
        let to = self.take(id, &[], arguments.iter().fold(0, |set, register| set | register.bit()));
        self.out.actions.push(Action::Copy { class, to, from });
    }

    fn record_stub(&mut self, index: usize) {
        let stub = &self.function.stubs[index];
        let words = stub.words.iter().map(|&(at, id)| (Op::Store { at }, id));
        let stores = words.chain(stub.flags.iter().map(|&(at, id)| (Op::StoreFlag { at }, id))).map(|(op, id)| {
            let value = self.values[id.index()];
            let operand = value.register.map(Operand::Reg).or(self.constant(id).map(Operand::Constant));
            (op, self.class(id), operand.map_or(Home::Spilled(value.spilled_at), Home::Operand))
        });
        self.out.stub_stores[index] = stores.collect();
    }

    fn place(&mut self, position: u32, instruction: &Instruction) {
        match instruction.op {
            Op::Int(_) | Op::Float(_) | Op::Unary(_) | Op::WithShifted { .. } => {
                self.place_arithmetic(position, instruction)
            }
            _ => self.place_any(position, instruction),
        }
    }

    /// What `place_any` comes to for most instructions.
    fn place_arithmetic(&mut self, position: u32, instruction: &Instruction) {
        let operands = self.operands(instruction);
        for &id in instruction.operands.iter().take_while(|&&id| id != Id::ABSENT) {
            self.retire(id, position);
        }
        let result = self.take(Id(position), &operands[..2], 0);
        self.out.actions.push(Action::Run { op: instruction.op, class: instruction.class, result, operands });
    }

    /// Has the last action, which made a value that is not needed again, put it where it would be copied to. A template's
    /// result may share a register with any operand. Gives whether it could.
    fn redirect(&mut self, id: Id, from: Reg, to: Reg) -> bool {
        let is_mark = |action: &&mut Action| matches!(action, Action::Origin(_) | Action::MicroOp(_));
        match self.out.actions.iter_mut().rev().find(|action| !is_mark(action)) {
            Some(Action::Run { op, result, .. }) if op.is_pure() && *result == from && !self.uses.remain(id) => {
                *result = to;
                true
            }
            _ => false,
        }
    }

    #[inline(never)]
    fn place_any(&mut self, position: u32, instruction: &Instruction) {
        let (id, op) = (Id(position), instruction.op);
        match op {
            Op::Argument(place) => return self.receive(id, place),
            Op::Loop | Op::RowLoop { .. } => self.hoist_constants(position),
            Op::NextRow { .. } => self.close_loop(position),
            Op::Otherwise | Op::EndWhen => {
                self.restore(|allocator, id| allocator.uses.any_after(id, position));
                if op == Op::EndWhen {
                    self.regions.pop();
                }
            }
            _ => {}
        }
        let operands = self.operands(instruction);
        if let Op::FailIf(_, index) = op {
            self.record_stub(index as usize);
        }
        // What a loop's last comparison reads may be needed on its next pass, so `close_loop` retires that.
        if !is_loop_end(op) {
            self.function.each_use(
                instruction,
                #[inline(always)]
                |used| self.retire(used, position),
            );
        }
        if op.is_call() {
            self.calls.pop_if(|call| *call == position);
            let clobbered = self.registers.allocatable & !self.free & !self.registers.callee_saved;
            assert!(clobbered & self.pinned == 0, "a loop with variables makes no calls");
            for register in Reg::each(clobbered) {
                self.evict(register);
            }
        }
        let (class, result) = match (instruction.class, op) {
            (_, Op::Assign) => {
                let Operand::Reg(variable) = operands[0] else { unreachable!("a variable is no constant") };
                (self.class(instruction.operands[0]), variable)
            }
            (RegClass::Effect, _) => {
                (instruction.operands().last().map_or(RegClass::Effect, |&id| self.class(id)), Reg(0))
            }
            (class, Op::Select(_)) => (class, self.take(id, &[operands[3], operands[2]], 0)),
            (class, _) => (class, self.take(id, &operands[..2], 0)),
        };
        let float_answer = self.registers.fixed.float_answer.filter(|_| class == RegClass::Float);
        match (op, operands[usize::from(op == Op::Assign)]) {
            (Op::Variable | Op::Assign | Op::Copy, Operand::Reg(from)) if from == result => {}
            (Op::Assign, Operand::Reg(from)) if self.redirect(instruction.operands[1], from, result) => {}
            (Op::Answer, Operand::Reg(from))
                if float_answer.is_some_and(|to| self.redirect(instruction.operands[0], from, to)) => {}
            (Op::Variable | Op::Assign | Op::Copy, Operand::Reg(from)) => {
                self.out.actions.push(Action::Copy { class, to: result, from })
            }
            (Op::Variable | Op::Assign | Op::Copy, Operand::Constant(word)) => {
                self.out.actions.push(Action::Constant { class, to: result, word })
            }
            _ => self.out.actions.push(Action::Run { op, class, result, operands }),
        }
        match op {
            Op::Variable => self.pinned |= result.bit(),
            // A value that is not pinned may have a copy in memory, from which it is put back.
            Op::Assign => match self.values[instruction.operands[0].index()].spilled_at {
                NOWHERE => {}
                at => self.out.actions.push(Action::Spill { class, from: result, at }),
            },
            Op::When { .. } | Op::Loop | Op::RowLoop { .. } => self.open_region(),
            Op::RepeatIf(relation) => {
                self.close_loop(position);
                self.out.actions.push(Action::Repeat(relation));
            }
            _ => {}
        }
    }
}
