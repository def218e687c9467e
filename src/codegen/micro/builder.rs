//! Appends micro-ops to a function, sharing common terms as it goes.
//!
//! A pure instruction is listed under one of its operands, so finding an equal one takes no hashing. One that was made
//! inside a region is taken off its list when the region ends, since it does not run on every path.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bounds::Bounds;
use super::{Id, Instruction, MicroFunction, Op, RegClass, Relation, Stub};
use crate::map::{Map, Set};
use crate::runtime::StepId;

/// The vector instructions that a function is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vectors {
    Avx2,
    Avx512,
    Neon,
}

/// What the machine that a function is built for can do, where that changes which micro-ops are best.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dialect {
    /// Whether there are instructions for `Floor`, `Ceil`, `Trunc` and `ShuffleBytes`.
    pub rounds_and_shuffles: bool,
    /// Whether a comparison can depend on the flags of the one before.
    pub chains_comparisons: bool,
    /// Whether the function is a batch's sketch, which is rewritten for a machine only once it has been split.
    pub is_sketch: bool,
    /// Whether addresses are placeholders, so that a listing is the same in every run. Such code is never run.
    pub for_listing: bool,
    /// Whether the function records which step each instruction came from.
    pub marks_steps: bool,
    /// Whether the function tests the bounds that it relies on.
    pub checked: bool,
}

pub(crate) struct Builder {
    pub dialect: Dialect,
    state: RefCell<Draft>,
    /// The step that is being translated.
    pub(super) origin: Cell<Option<StepId>>,
    /// The vector unit that micro-ops are being built for: none, but inside a wide loop.
    pub(super) vectors: Cell<Option<Vectors>>,
    /// In a sketch, each word that is the sum of one that is fixed for a call and a small one, with no wrap.
    pub(super) counters: RefCell<Map<Id, [Id; 2]>>,
    /// In lanes, each product with a constant, however it was rewritten: the other operand, and the constant.
    pub(super) multiples: RefCell<Map<Id, (Id, u64)>>,
    /// A word that is not 0 from here to the end of the region, since the function has left if it is.
    pub(super) nonzero: Cell<Option<Id>>,
    /// Where the loop over rows starts, once it has.
    pub(super) first_in_rows: Cell<Id>,
    /// The chains of comparisons that have been made afresh for a reader.
    pub(super) read_chains: RefCell<Set<Id>>,
}

/// The search for an equal instruction gives up after this many readers of a value, which keeps building linear.
const MOST_READERS_SEARCHED: usize = 32;

/// Words below this, which include every shift count, are found without hashing.
const SMALL_WORDS: usize = 65;

/// What is kept beside each instruction.
struct Notes {
    bounds: Bounds,
    /// A pure instruction is listed under one of its operands, newest first. That is where an equal one looks.
    newest_reader: Id,
    older_reader: Id,
}

struct Draft {
    function: MicroFunction,
    notes: Vec<Notes>,
    small_words: [Id; SMALL_WORDS],
    constants: FxHashMap<(u64, RegClass), Id>,
    addresses: Vec<usize>,
    literals: Vec<u8>,
    literals_base: Option<Id>,
}

impl Draft {
    #[inline(always)]
    fn append(&mut self, instruction: Instruction, bounds: Bounds, older_reader: Id) -> Id {
        self.function.code.push(instruction);
        self.notes.push(Notes { bounds, newest_reader: Id::ABSENT, older_reader });
        Id(self.notes.len() as u32 - 1)
    }

    fn constant(&mut self, word: u64, class: RegClass, bounds: Bounds) -> Id {
        let next = Id(self.notes.len() as u32);
        let place = match self.small_words.get_mut(word as usize).filter(|_| class == RegClass::Int) {
            Some(place) => place,
            None => self.constants.entry((word, class)).or_insert(Id::ABSENT),
        };
        if *place != Id::ABSENT {
            return *place;
        }
        *place = next;
        self.append(Instruction::new(Op::Constant(word), class, &[]), bounds, Id::ABSENT)
    }

    /// The operand that a pure instruction is listed under. Constants have too many readers to serve well.
    #[inline(always)]
    fn listed_under(&self, instruction: &Instruction) -> Id {
        let [first, second, ..] = instruction.operands;
        let is_constant = matches!(self.function.code[first.index()].op, Op::Constant(_));
        if is_constant && second != Id::ABSENT { second } else { first }
    }

    fn share(&mut self, instruction: Instruction, bounds: Bounds) -> Id {
        let owner = self.listed_under(&instruction).index();
        let mut reader = self.notes[owner].newest_reader;
        for _ in 0..MOST_READERS_SEARCHED {
            match self.function.code.get(reader.index()) {
                Some(known) if known.operands == instruction.operands && *known == instruction => return reader,
                Some(_) => reader = self.notes[reader.index()].older_reader,
                None => break,
            }
        }
        let id = self.append(instruction, bounds, self.notes[owner].newest_reader);
        self.notes[owner].newest_reader = id;
        id
    }
}

impl Builder {
    /// `steps` is about how many steps the function will hold.
    pub fn new(dialect: Dialect, steps: usize) -> Self {
        // A step that writes text takes dozens, so a short function has room to spare. Growing would copy it all.
        let room = (16 * steps).max((48 * steps).min(2048)) + 16;
        let callees = dialect.for_listing.then(Vec::new);
        let state = Draft {
            function: MicroFunction { code: Vec::with_capacity(room), callees, ..MicroFunction::default() },
            notes: Vec::with_capacity(room),
            small_words: [Id::ABSENT; SMALL_WORDS],
            constants: FxHashMap::with_capacity_and_hasher(2 * steps, Default::default()),
            addresses: Vec::new(),
            literals: Vec::new(),
            literals_base: None,
        };
        Self {
            dialect,
            state: RefCell::new(state),
            origin: Cell::new(None),
            vectors: Cell::new(None),
            counters: RefCell::default(),
            multiples: RefCell::default(),
            nonzero: Cell::new(None),
            first_in_rows: Cell::new(Id(0)),
            read_chains: RefCell::default(),
        }
    }

    /// Opens a loop over rows, whose index starts as the word at `at`. What came before it stays scalar.
    pub(super) fn start_rows(&self, at: u32, vectors: Option<Vectors>) {
        self.effect(Op::RowLoop { at }, &[]);
        self.vectors.set(vectors);
        self.first_in_rows.set(Id(self.length() as u32));
    }

    /// Appends an instruction that is no constant as it is, or finds an equal pure one.
    #[inline(always)]
    pub(super) fn push(&self, op: Op, class: RegClass, operands: &[Id], bounds: Bounds) -> Id {
        let id = {
            let (state, instruction) = (&mut *self.state.borrow_mut(), Instruction::new(op, class, operands));
            if op.is_pure() { state.share(instruction, bounds) } else { state.append(instruction, bounds, Id::ABSENT) }
        };
        if !matches!(bounds, Bounds::Unknown) && self.dialect.checked {
            self.check_bounds(id, bounds);
        }
        id
    }

    /// Appends an instruction that nothing else will share.
    #[inline(never)]
    pub(super) fn append(&self, op: Op, class: RegClass, operands: &[Id]) -> Id {
        self.state.borrow_mut().append(Instruction::new(op, class, operands), Bounds::Unknown, Id::ABSENT)
    }

    #[inline(never)]
    pub fn value(&self, op: Op, class: RegClass, operands: &[Id]) -> Id {
        self.push(op, class, operands, Bounds::Unknown)
    }

    #[inline(never)]
    pub fn effect(&self, op: Op, operands: &[Id]) {
        self.value(op, RegClass::Effect, operands);
    }

    /// A call of Rust. A listing says that it calls `callee`.
    pub fn call(&self, op: Op, class: RegClass, operands: &[Id], callee: &'static str) -> Id {
        let id = self.value(op, class, operands);
        if let Some(callees) = &mut self.state.borrow_mut().function.callees {
            callees.push((id, callee));
        }
        id
    }

    /// A word with a bound, on which clamps are dropped and room for text is reckoned.
    ///
    /// # Safety
    /// Whenever the instruction runs, it gives at most `greatest`.
    pub unsafe fn bounded(&self, op: Op, operands: &[Id], greatest: u64) -> Id {
        self.push(op, RegClass::Int, operands, Bounds::AtMost(greatest))
    }

    /// As `bounded`, for a value that has been made already.
    ///
    /// # Safety
    /// If it is a word, it is at most `greatest`.
    pub unsafe fn at_most(&self, id: Id, greatest: u64) -> Id {
        if greatest == u64::MAX { id } else { self.limit(id, greatest) }
    }

    /// The word or the float that lies so many words past an address.
    pub fn word_past(&self, address: Id, words: usize, class: RegClass) -> Id {
        self.value(Op::Lookup { skip: words as u32, length: u32::MAX }, class, &[address, self.word(0)])
    }

    /// The `bool` at this frame offset.
    pub fn flag(&self, at: u32) -> Id {
        self.push(Op::LoadFlag { at }, RegClass::Int, &[], Bounds::AtMost(1))
    }

    #[inline(never)]
    pub fn word(&self, word: u64) -> Id {
        self.state.borrow_mut().constant(word, RegClass::Int, Bounds::AtMost(word))
    }

    #[inline(never)]
    pub fn float_constant(&self, float: f64) -> Id {
        self.state.borrow_mut().constant(float.to_bits(), RegClass::Float, Bounds::spanning([float]))
    }

    #[inline]
    pub fn instruction(&self, id: Id) -> Instruction {
        self.state.borrow().function.code[id.index()]
    }

    #[inline]
    pub fn constant(&self, id: Id) -> Option<u64> {
        if let Op::Constant(word) = self.state.borrow().function.code[id.index()].op { Some(word) } else { None }
    }

    #[inline]
    pub(super) fn bounds(&self, id: Id) -> Bounds {
        self.state.borrow().notes[id.index()].bounds
    }

    #[inline]
    pub fn greatest(&self, id: Id) -> u64 {
        self.bounds(id).greatest()
    }

    /// Whether some pure instruction is known to read `id` already.
    pub(super) fn is_read(&self, id: Id) -> bool {
        self.state.borrow().notes[id.index()].newest_reader != Id::ABSENT
    }

    /// Records a bound that holds of `id` wherever it is used.
    #[inline(never)]
    pub(super) fn limit(&self, id: Id, greatest: u64) -> Id {
        self.assume(id, Bounds::AtMost(self.greatest(id).min(greatest)))
    }

    /// Records the bounds of the operation that `id` stands in for.
    #[inline(never)]
    pub(super) fn assume(&self, id: Id, bounds: Bounds) -> Id {
        if self.constant(id).is_none() {
            self.state.borrow_mut().notes[id.index()].bounds = bounds;
        }
        if self.dialect.checked {
            self.check_bounds(id, bounds);
        }
        id
    }

    pub fn length(&self) -> usize {
        self.state.borrow().function.code.len()
    }

    /// The number that stands in the code for `address`.
    #[inline(never)]
    pub(super) fn address_word(&self, address: *const ()) -> u64 {
        let address = address.expose_provenance();
        if !self.dialect.for_listing {
            return address as u64;
        }
        let addresses = &mut self.state.borrow_mut().addresses;
        let index = addresses.iter().position(|&known| known == address).unwrap_or_else(|| {
            addresses.push(address);
            addresses.len() - 1
        });
        0x7f00_1000_1000 + 0x100 * index as u64
    }

    /// # Safety
    /// What is at `address` outlives the code.
    pub unsafe fn address(&self, address: *const ()) -> Id {
        self.word(self.address_word(address))
    }

    pub fn address_of_static<T>(&self, data: &'static T) -> Id {
        // SAFETY: it lives for ever.
        unsafe { self.address(std::ptr::from_ref(data).cast()) }
    }

    /// The address of a part of `data`, which the code then keeps alive.
    pub fn address_in<T: Send + Sync + 'static, P: ?Sized>(&self, data: Arc<T>, part: fn(&T) -> &P) -> Id {
        let address = std::ptr::from_ref(part(&data)).cast();
        self.keep(data);
        // SAFETY: the function keeps the data, and its executable after it.
        unsafe { self.address(address) }
    }

    fn keep(&self, data: Arc<dyn Any + Send + Sync>) {
        self.state.borrow_mut().function.keep.push(data);
    }

    /// Adds text to the function's literals, and gives their base and its offset.
    pub(super) fn literal(&self, text: &[u8]) -> (Id, u32) {
        let known = self.state.borrow().literals_base;
        // The address is filled in by `finish`, so this must not be shared with an equal constant meanwhile.
        let base = known.unwrap_or_else(|| self.value(Op::Argument(0), RegClass::Int, &[]));
        let state = &mut *self.state.borrow_mut();
        state.literals_base = Some(base);
        state.literals.extend_from_slice(text);
        (base, (state.literals.len() - text.len()) as u32)
    }

    /// Attributes what follows to `origin`, for listings and hardware faults.
    pub fn mark(&self, origin: Option<StepId>) {
        self.origin.set(origin);
        if self.dialect.marks_steps {
            let function = &mut self.state.borrow_mut().function;
            function.origins.push((Id(function.code.len() as u32), origin));
        }
    }

    /// Leaves the function through `stub` unless `condition` is 0.
    pub fn fail_if(&self, condition: Id, stub: Stub) {
        let (relation, operands) = self.relation(condition);
        self.leave_if(relation, operands, stub);
    }

    /// Leaves the function through `stub` if `divisor` is 0, so that a division by it needs no care for that.
    pub fn fail_if_zero(&self, divisor: Id, stub: Stub) {
        self.leave_if(Relation::Equal, [divisor, self.word(0)], stub);
        self.nonzero.set(Some(divisor));
    }

    pub(super) fn leave_if(&self, relation: Relation, operands: [Id; 2], stub: Stub) -> Id {
        let index = {
            let stubs = &mut self.state.borrow_mut().function.stubs;
            stubs.push(stub);
            stubs.len() as u32 - 1
        };
        self.value(Op::FailIf(relation, index), RegClass::Effect, &operands)
    }

    /// Runs `body` as a region: what it computes is not shared with what follows.
    pub(super) fn region<R>(&self, body: impl FnOnce() -> R) -> R {
        let start = self.length();
        let result = body();
        self.end_region(start);
        result
    }

    /// Stops sharing what was appended from `start` on.
    pub(super) fn end_region(&self, start: usize) {
        self.nonzero.set(None);
        let state = &mut *self.state.borrow_mut();
        for (index, instruction) in state.function.code.iter().enumerate().skip(start).rev() {
            if instruction.op.is_pure() && !matches!(instruction.op, Op::Constant(_)) {
                let owner = state.listed_under(instruction).index();
                if state.notes[owner].newest_reader.index() == index {
                    state.notes[owner].newest_reader = state.notes[index].older_reader;
                }
            }
        }
    }

    /// Emits both arms, of which the first runs unless `condition` is 0. They have effects, and give no values.
    pub fn branch(&self, condition: Id, cold: bool, mut arm: impl FnMut(bool)) {
        self.branch_on(condition, cold, &mut arm);
    }

    #[inline(never)]
    fn branch_on(&self, condition: Id, cold: bool, arm: &mut dyn FnMut(bool)) {
        if let Some(known) = self.constant(condition) {
            return arm(known != 0);
        }
        let (relation, operands) = self.relation(condition);
        self.effect(Op::When { relation, cold }, &operands);
        self.region(|| arm(true));
        self.effect(Op::Otherwise, &[]);
        self.region(|| arm(false));
        self.effect(Op::EndWhen, &[]);
    }

    /// Emits effects that run unless `condition` is 0.
    pub fn when(&self, condition: Id, effects: impl Fn()) {
        self.branch(condition, false, |taken| {
            if taken {
                effects();
            }
        });
    }

    /// Runs effects at least once, and again while the condition that `body` gives is not 0. With no variables, it may call.
    pub fn repeat_effects(&self, body: impl FnOnce() -> Id) {
        self.repeat([], |[]| ([], body()));
    }

    /// Runs `body` on the variables at least once, and again while its condition is not 0. It makes no calls.
    pub fn repeat<const N: usize>(&self, start: [Id; N], body: impl FnOnce([Id; N]) -> ([Id; N], Id)) -> [Id; N] {
        const { assert!(N <= 4, "each variable keeps a register") };
        let variables = start.map(|id| self.value(Op::Variable, self.instruction(id).class, &[id]));
        self.effect(Op::Loop, &[]);
        self.region(|| {
            let (next, condition) = body(variables);
            // Assignment is simultaneous, and comes before the test.
            let settled = |id: Id| match variables.contains(&id) {
                true => self.value(Op::Copy, self.instruction(id).class, &[id]),
                false => id,
            };
            let (relation, operands) = self.relation(condition);
            let (next, operands) = (next.map(settled), operands.map(settled));
            for (variable, value) in variables.into_iter().zip(next) {
                self.effect(Op::Assign, &[variable, value]);
            }
            self.effect(Op::RepeatIf(relation), &operands);
        });
        variables
    }

    pub fn finish(self) -> MicroFunction {
        let (base, mut literals) = {
            let state = &mut *self.state.borrow_mut();
            (state.literals_base, std::mem::take(&mut state.literals))
        };
        if let Some(base) = base {
            literals.extend([0; 16]);
            let address = self.address_word(literals.as_ptr().cast());
            self.keep(Arc::new(literals));
            self.state.borrow_mut().function.code[base.index()].op = Op::Constant(address);
        }
        let mut function = self.state.into_inner().function;
        function.code.shrink_to_fit();
        function
    }
}
