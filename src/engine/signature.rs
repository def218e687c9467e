//! What a function takes and gives, and how that is passed.
//!
//! Each argument is a run of words: 1 or 0 if it is optional, and then its parts. The caller lays all the words in a
//! *block*. If they fit, it also puts them in the registers of a C call, and the code never looks at the block.
//! Otherwise the code is given the block's address. A first result that is a number comes back in a register, and the
//! others in their slots.

use std::mem::MaybeUninit;

use super::field::{FieldType, Parts, is_widened_float, no_parts, passes, takes, widen_float};
use crate::ir::Name;
use crate::plan::{EvalError, Graph, InputBound};
use crate::runtime::{FLOATS_IN_REGISTERS, InputId, WORDS_IN_REGISTERS};
use crate::sorting;
use crate::value::PortType;

/// A word of a block. That of a number which is `None` may hold nothing.
pub(super) type Word = MaybeUninit<u64>;

pub(super) struct Parameter {
    pub input: InputId,
    pub name: Name,
    /// The input's type, and the host's.
    pub port: PortType,
    pub given: FieldType,
    pub bound: Option<InputBound>,
    /// The same for a buffer, in its elements.
    pub longest: Option<usize>,
    pub first_word: usize,
    /// If it is optional, its place among those that are.
    pub gap: Option<usize>,
}

pub(crate) struct Signature {
    pub(super) parameters: Vec<Parameter>,
    /// Each parameter's input and place, in the order of inputs.
    places: Vec<(InputId, usize)>,
    /// The places of the optional parameters.
    pub(super) optional: Vec<usize>,
    pub(super) results: Vec<FieldType>,
    /// For each word, whether it is an `f64`.
    pub(super) floats: Vec<bool>,
    pub(super) in_registers: bool,
}

/// Whether so many words, of which so many are floats, are passed in registers.
pub(super) const fn fit_registers((words, floats): (usize, usize)) -> bool {
    words - floats <= WORDS_IN_REGISTERS && floats <= FLOATS_IN_REGISTERS
}

impl FieldType {
    pub(crate) fn new(port: PortType, is_optional: bool) -> Self {
        Self { port, is_optional }
    }

    /// How many words some arguments have, and how many of those are floats.
    pub(super) const fn word_counts(types: &[Self]) -> (usize, usize) {
        let (mut words, mut floats, mut place) = (0, 0, 0);
        while place < types.len() {
            words += types[place].has_flag() as usize + types[place].part_count();
            floats += matches!(types[place].port, PortType::F64) as usize;
            place += 1;
        }
        (words, floats)
    }

    /// How many parts it has. A value that has none is written to its slot, `None` included.
    #[inline(always)]
    pub(super) const fn part_count(self) -> usize {
        if self.port.is_boxed() { 0 } else { 2 - self.port.is_word() as usize }
    }

    /// Whether a word says if it is `None`.
    #[inline(always)]
    pub(super) const fn has_flag(self) -> bool {
        self.is_optional && !self.port.is_boxed()
    }

    /// Whether, as the first result, it comes back in a register.
    #[inline(always)]
    pub(super) fn is_answered(self) -> bool {
        self.port.is_word() && !self.is_optional
    }

    /// Whether any word is one of its values, so that the word beside a `None` can be left as it is.
    #[inline(always)]
    pub(super) fn takes_any_word(self) -> bool {
        matches!(self.port, PortType::U64 | PortType::I64 | PortType::F64)
    }

    /// Gives `put` each word of an argument, and whether it is an `f64`.
    #[inline(always)]
    pub(super) fn lay_out(self, parts: Option<Parts>, put: impl FnMut(Word, bool)) {
        self.lay_out_words(parts.is_some(), parts.unwrap_or(no_parts(self.port)).map(Word::new), put);
    }

    #[inline(always)]
    pub(super) fn lay_out_words(self, is_present: bool, [first, second]: [Word; 2], mut put: impl FnMut(Word, bool)) {
        if self.has_flag() {
            put(Word::new(is_present.into()), false);
        }
        if self.part_count() > 0 {
            put(first, self.port == PortType::F64);
        }
        if self.part_count() > 1 {
            put(second, false);
        }
    }
}

impl Parameter {
    /// The parts of its argument, as its input holds them.
    ///
    /// # Safety
    /// `block` is one of its signature's, in which its words have been laid out.
    pub unsafe fn parts(&self, block: *const Word) -> Option<Parts> {
        // SAFETY: the caller's promise. The parts are read only if there are some.
        let word = |place: usize| unsafe { block.add(self.first_word + place).read().assume_init() };
        let first = usize::from(self.given.has_flag());
        if self.given.part_count() == 0 || first == 1 && word(0) == 0 {
            return None;
        }
        let low = if is_widened_float(self.given.port, self.port) { widen_float(word(first)) } else { word(first) };
        Some([low, if self.given.part_count() > 1 { word(first + 1) } else { 0 }])
    }

    pub fn check_length(&self, length: usize) -> Result<(), EvalError> {
        self.check_size(length.saturating_mul(self.port.element_size()))
    }

    pub fn check_size(&self, size: usize) -> Result<(), EvalError> {
        self.bound.map_or(Ok(()), |bound| bound.admit(size)).map_err(|why| EvalError::about(&self.name, &why))
    }
}

impl Signature {
    /// Refuses a type that does not fit its input or its output, and an input that is named twice.
    pub fn new(
        graph: &Graph,
        arguments: Vec<(InputId, Name, FieldType)>,
        results: Vec<(Name, PortType, FieldType)>,
    ) -> Result<Self, EvalError> {
        let (mut parameters, mut floats, mut optional) = (Vec::new(), Vec::new(), Vec::new());
        for (input, name, given) in arguments {
            let port = graph.port(input.slot());
            if !passes(given.port, port) {
                return Err(EvalError::refused(format_args!("the argument `{name}` takes {port}, not {}", given.port)));
            }
            if given.is_optional && graph.coordinates.contains(input) {
                return Err(EvalError::refused(format_args!(
                    "`{name}` is a coordinate, which is never None, so it takes no `Option`"
                )));
            }
            let (bound, first_word) = (graph.input_bound(input), floats.len());
            let gap = given.has_flag().then_some(optional.len());
            optional.extend(gap.map(|_| parameters.len()));
            given.lay_out(None, |_, is_float| floats.push(is_float));
            let longest = bound.filter(|_| port.is_buffer()).map(|bound| bound.largest / port.element_size());
            parameters.push(Parameter { input, name, port, given, bound, longest, first_word, gap });
        }
        let mut places: Vec<_> = parameters.iter().map(|parameter| parameter.input).zip(0..).collect();
        sorting::sort(&mut places);
        if let Some(pair) = places.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let twice: &Parameter = &parameters[pair[0].1];
            return Err(EvalError::refused(format_args!("`{}` is named twice among the arguments", twice.name)));
        }
        if let Some((name, port, expected)) = results.iter().find(|(_, port, expected)| !takes(expected.port, *port)) {
            return Err(EvalError::refused(format_args!(
                "the result `{name}` is {port}, which {} cannot hold",
                expected.port
            )));
        }
        let float_count = floats.iter().filter(|&&is_float| is_float).count();
        let in_registers = fit_registers((floats.len(), float_count));
        let results = results.into_iter().map(|(.., expected)| expected).collect();
        Ok(Self { parameters, places, optional, results, floats, in_registers })
    }

    /// The same, for a caller that cannot load registers without a loop over its arguments.
    pub fn through_memory(self) -> Self {
        Self { in_registers: false, ..self }
    }

    /// The inputs that are arguments, in their order.
    pub(super) fn inputs(&self) -> impl Iterator<Item = InputId> {
        self.places.iter().map(|&(input, _)| input)
    }

    pub(super) fn place_of(&self, input: InputId) -> Option<usize> {
        Some(self.places[self.places.binary_search_by_key(&input, |&(input, _)| input).ok()?].1)
    }

    pub(super) fn has_gaps(&self) -> bool {
        !self.optional.is_empty()
    }

    /// The type of the first result, if it comes back in a register.
    #[inline]
    pub(super) fn answer(&self) -> Option<PortType> {
        self.results.first().filter(|first| first.is_answered()).map(|first| first.port)
    }
}
