//! Appends micro-ops to a function, sharing common terms as it goes.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::range::Range;
use super::{Class, Failure, Function, Id, Instruction, Op, Relation};

/// What the machine that a function is built for can do, where that changes which micro-ops are best.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    /// Whether there are instructions for `Floor`, `Ceil`, `Trunc` and `ShuffleBytes`.
    pub rounds_and_shuffles: bool,
    /// The vector unit that the function is for, if it is for one.
    pub vectors: Option<super::Vectors>,
    /// Whether addresses are placeholders, so that a listing is the same in every run. Such code is never run.
    pub for_listing: bool,
    /// Whether the function records which step each instruction came from.
    pub marks_steps: bool,
}

pub(crate) struct Builder {
    pub dialect: Dialect,
    state: RefCell<State>,
}

/// The search for an equal instruction gives up after this many readers of a value, which keeps building linear.
const MOST_READERS_SEARCHED: usize = 32;

/// Words below this, which include every shift count, are found without hashing.
const SMALL_WORDS: usize = 65;

/// What is kept beside each instruction.
struct Notes {
    range: Range,
    /// A pure instruction is listed under one of its operands, newest first. That is where an equal one looks.
    newest_reader: Id,
    older_reader: Id,
}

struct State {
    function: Function,
    notes: Vec<Notes>,
    small_words: [Id; SMALL_WORDS],
    constants: FxHashMap<(u64, Class), Id>,
    addresses: Vec<usize>,
    literals: Vec<u8>,
    literals_base: Option<Id>,
}

impl State {
    #[inline(always)]
    fn append(&mut self, instruction: Instruction, range: Range, older_reader: Id) -> Id {
        self.function.code.push(instruction);
        self.notes.push(Notes { range, newest_reader: Id::ABSENT, older_reader });
        Id(self.notes.len() as u32 - 1)
    }

    fn constant(&mut self, word: u64, class: Class, range: Range) -> Id {
        let next = Id(self.notes.len() as u32);
        let place = match self.small_words.get_mut(word as usize).filter(|_| class == Class::Int) {
            Some(place) => place,
            None => self.constants.entry((word, class)).or_insert(Id::ABSENT),
        };
        if *place != Id::ABSENT {
            return *place;
        }
        *place = next;
        self.append(Instruction::new(Op::Constant(word), class, &[]), range, Id::ABSENT)
    }

    /// The operand that a pure instruction is listed under. Constants have too many readers to serve well.
    #[inline(always)]
    fn listed_under(&self, instruction: &Instruction) -> Id {
        let [first, second, ..] = instruction.operands;
        let is_constant = matches!(self.function.code[first.index()].op, Op::Constant(_));
        if is_constant && second != Id::ABSENT { second } else { first }
    }

    fn share(&mut self, instruction: Instruction, range: Range) -> Id {
        let owner = self.listed_under(&instruction).index();
        let mut reader = self.notes[owner].newest_reader;
        for _ in 0..MOST_READERS_SEARCHED {
            match self.function.code.get(reader.index()) {
                Some(known) if known.operands == instruction.operands && *known == instruction => return reader,
                Some(_) => reader = self.notes[reader.index()].older_reader,
                None => break,
            }
        }
        let id = self.append(instruction, range, self.notes[owner].newest_reader);
        self.notes[owner].newest_reader = id;
        id
    }
}

impl Builder {
    /// `steps` is about how many steps the function will hold.
    pub fn new(dialect: Dialect, steps: usize) -> Self {
        let room = 16 * steps + 16;
        let state = State {
            function: Function { code: Vec::with_capacity(room), ..Function::default() },
            notes: Vec::with_capacity(room),
            small_words: [Id::ABSENT; SMALL_WORDS],
            constants: FxHashMap::with_capacity_and_hasher(2 * steps, Default::default()),
            addresses: Vec::new(),
            literals: Vec::new(),
            literals_base: None,
        };
        Self { dialect, state: RefCell::new(state) }
    }

    /// Appends an instruction that is no constant as it is, or finds an equal pure one.
    #[inline(always)]
    pub fn push(&self, op: Op, class: Class, operands: &[Id], range: Range) -> Id {
        let (state, instruction) = (&mut *self.state.borrow_mut(), Instruction::new(op, class, operands));
        if op.is_pure() { state.share(instruction, range) } else { state.append(instruction, range, Id::ABSENT) }
    }

    pub fn value(&self, op: Op, class: Class, operands: &[Id]) -> Id {
        self.push(op, class, operands, Range::Unknown)
    }

    pub fn effect(&self, op: Op, operands: &[Id]) {
        self.value(op, Class::Effect, operands);
    }

    /// A word that is known to be at most `greatest`.
    pub fn bounded(&self, op: Op, operands: &[Id], greatest: u64) -> Id {
        self.push(op, Class::Int, operands, Range::AtMost(greatest))
    }

    pub fn word(&self, word: u64) -> Id {
        self.state.borrow_mut().constant(word, Class::Int, Range::AtMost(word))
    }

    pub fn float_constant(&self, float: f64) -> Id {
        self.state.borrow_mut().constant(float.to_bits(), Class::Float, Range::spanning([float]))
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
    pub(super) fn range(&self, id: Id) -> Range {
        self.state.borrow().notes[id.index()].range
    }

    #[inline]
    pub fn greatest(&self, id: Id) -> u64 {
        self.range(id).greatest()
    }

    /// Whether some pure instruction is known to read `id` already.
    pub(super) fn is_read(&self, id: Id) -> bool {
        self.state.borrow().notes[id.index()].newest_reader != Id::ABSENT
    }

    /// Records a bound that holds of `id` wherever it is used.
    pub(super) fn limit(&self, id: Id, greatest: u64) -> Id {
        let range = &mut self.state.borrow_mut().notes[id.index()].range;
        *range = Range::AtMost(range.greatest().min(greatest));
        id
    }

    /// Records the range of the operation that `id` stands in for.
    pub(super) fn assume(&self, id: Id, range: Range) -> Id {
        if self.constant(id).is_none() {
            self.state.borrow_mut().notes[id.index()].range = range;
        }
        id
    }

    pub fn length(&self) -> usize {
        self.state.borrow().function.code.len()
    }

    /// The number that stands in the code for `address`.
    pub fn address_word(&self, address: *const ()) -> u64 {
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

    /// The address of something that outlives the code.
    pub fn address(&self, address: *const ()) -> Id {
        self.word(self.address_word(address))
    }

    pub fn keep(&self, data: Arc<dyn Any + Send + Sync>) {
        self.state.borrow_mut().function.keep.push(data);
    }

    /// Adds text to the function's literals, and gives their base and its offset.
    pub(super) fn literal(&self, text: &[u8]) -> (Id, u32) {
        let known = self.state.borrow().literals_base;
        // The address is filled in by `finish`, so this must not be shared with an equal constant meanwhile.
        let base = known.unwrap_or_else(|| self.value(Op::Argument, Class::Int, &[]));
        let state = &mut *self.state.borrow_mut();
        state.literals_base = Some(base);
        state.literals.extend_from_slice(text);
        (base, (state.literals.len() - text.len()) as u32)
    }

    /// Attributes what follows to `origin`, for listings and hardware faults.
    pub fn mark(&self, origin: u32) {
        if self.dialect.marks_steps {
            let function = &mut self.state.borrow_mut().function;
            function.origins.push((function.code.len() as u32, origin));
        }
    }

    /// A condition as the relation that defines it, so that one instruction both compares and acts.
    pub(super) fn relation(&self, condition: Id) -> (Relation, [Id; 2]) {
        match self.instruction(condition) {
            Instruction { op: Op::Test(relation), operands: [a, b, ..], .. } => (relation, [a, b]),
            _ => (Relation::NotEqual, [condition, self.word(0)]),
        }
    }

    pub fn fail_if(&self, condition: Id, failure: Failure) {
        let (relation, operands) = self.relation(condition);
        let index = {
            let failures = &mut self.state.borrow_mut().function.failures;
            failures.push(failure);
            failures.len() as u32 - 1
        };
        self.effect(Op::FailIf(relation, index), &operands);
    }

    /// Runs `body` as a region: what it computes is not shared with what follows.
    pub(super) fn region<R>(&self, body: impl FnOnce() -> R) -> R {
        let start = self.length();
        let result = body();
        let state = &mut *self.state.borrow_mut();
        for (index, instruction) in state.function.code.iter().enumerate().skip(start).rev() {
            if instruction.op.is_pure() && !matches!(instruction.op, Op::Constant(_)) {
                let owner = state.listed_under(instruction).index();
                if state.notes[owner].newest_reader.index() == index {
                    state.notes[owner].newest_reader = state.notes[index].older_reader;
                }
            }
        }
        result
    }

    /// Emits both arms, of which the first runs unless `condition` is 0. They have effects, and give no values.
    pub(super) fn branch(&self, condition: Id, cold: bool, mut arm: impl FnMut(bool)) {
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
            variables.iter().zip(next).for_each(|(&variable, value)| self.effect(Op::Assign, &[variable, value]));
            self.effect(Op::RepeatIf(relation), &operands);
        });
        variables
    }

    pub fn finish(self) -> Function {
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
