//! Compiles a regex, and says what that and each search cost.
//!
//! A search takes time in proportion to the text and to the *places* of the pattern, which are its characters and
//! classes once its counted repetitions are written out. Compiling takes time in proportion to their ranges.

use std::convert::Infallible;

use regex_automata::hybrid::dfa::DFA;
use regex_automata::meta::{self, Regex};
use regex_automata::nfa::thompson;
use regex_automata::{Input, MatchKind};
use regex_syntax::ast::{self, Ast, ClassSetBinaryOp, ClassSetItem, Flag, FlagsItemKind};
use regex_syntax::hir::{self, Class, Hir, HirKind};

use crate::diagnostic::Cost;
use crate::nodes::{Bill, Call};

/// To set up any regex; to read a byte of its pattern; to look up a class such as `\w`; and to add a character's
/// other cases to a class.
const ANY_REGEX: Cost = Cost::new(150_000.0, 20_000.0);
const PATTERN_BYTE: Cost = Cost::new(2500.0, 500.0);
const NAMED_CLASS: Cost = Cost::new(40_000.0, 16_000.0);
const FOLDING: f64 = 12.0;

/// To compile one place; and one range of characters outside ASCII.
const PLACE: Cost = Cost::new(2500.0, 400.0);
const WIDE_RANGE: Cost = Cost::new(900.0, 160.0);

/// To search one byte: whatever the pattern; for each place; and for each place and each group that is wanted.
const SEARCH: f64 = 60.0;
const SEARCH_A_PLACE: f64 = 20.0;
const SEARCH_A_GROUP: f64 = 2.0;

/// The memory of the backtracking engine, which has no setting.
const BACKTRACKING: f64 = 262_144.0;

/// The most states that one of a regex's three lazy automata keeps, in bytes.
const LARGEST_CACHE: f64 = 2_097_152.0;

pub(super) struct Pattern {
    pub regex: Regex,
    size: PatternSize,
    /// What it compiled from, and what that cost.
    pub hir: Hir,
    compiling: Cost,
    cache: f64,
    has_backtracking: bool,
}

#[derive(Clone, Copy, Default)]
struct PatternSize {
    places: f64,
    wide_ranges: f64,
}

impl PatternSize {
    fn of(hir: &Hir) -> Self {
        let one = Self { places: 1.0, wide_ranges: 0.0 };
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => one,
            HirKind::Literal(literal) => Self { places: literal.0.len() as f64, ..one },
            HirKind::Class(Class::Unicode(class)) => {
                // A range that spans several lengths of UTF-8 becomes several sequences.
                let weight =
                    |range: &hir::ClassUnicodeRange| 1 + 4 * (range.end().len_utf8() - range.start().len_utf8());
                let wide = class.iter().filter(|range| !range.end().is_ascii()).map(weight).sum::<usize>();
                Self { places: 1.0 + class.ranges().len().min(64) as f64 / 32.0, wide_ranges: wide as f64 }
            }
            HirKind::Capture(group) => Self::of(&group.sub).and(one).and(one),
            HirKind::Repetition(repeated) => {
                let Self { places, wide_ranges } = Self::of(&repeated.sub);
                let copies = f64::from(repeated.max.unwrap_or(repeated.min).max(1));
                let choices = repeated.max.map_or(1, |max| max.saturating_sub(repeated.min));
                // Nested counts multiply, and no budget is near this.
                let [places, wide_ranges] = [places, wide_ranges].map(|each| (each * copies).min(1e30));
                Self { places: places + f64::from(choices), wide_ranges }
            }
            HirKind::Concat(parts) | HirKind::Alternation(parts) => parts.iter().map(Self::of).fold(one, Self::and),
        }
    }

    fn and(self, other: Self) -> Self {
        Self { places: self.places + other.places, wide_ranges: self.wide_ranges + other.wide_ranges }
    }
}

/// What turning a pattern's syntax into classes of characters costs.
#[derive(Default)]
struct Translation {
    named_classes: f64,
    ignores_case: bool,
    /// The characters whose other cases would be looked up, in all classes; and those of the class that is open.
    folded: f64,
    in_class: f64,
}

impl Translation {
    const ALL_CHARACTERS: f64 = char::MAX as u32 as f64;
    /// Only the ranges that have a letter with cases are gone through.
    const NAMED: f64 = 20_000.0;

    fn note_flags(&mut self, flags: &ast::Flags) {
        self.ignores_case |= flags.items.iter().any(|item| item.kind == FlagsItemKind::Flag(Flag::CaseInsensitive));
    }
}

impl ast::Visitor for Translation {
    type Output = Cost;
    type Err = Infallible;

    fn finish(self) -> Result<Cost, Infallible> {
        Ok(NAMED_CLASS * self.named_classes
            + Cost::of_work(if self.ignores_case { FOLDING * self.folded } else { 0.0 }))
    }

    fn visit_post(&mut self, ast: &Ast) -> Result<(), Infallible> {
        match ast {
            Ast::Flags(set) => self.note_flags(&set.flags),
            Ast::Group(group) => {
                if let Some(flags) = group.flags() {
                    self.note_flags(flags);
                }
            }
            Ast::ClassPerl(_) => self.named_classes += 1.0,
            Ast::ClassUnicode(_) => {
                self.named_classes += 4.0;
                self.folded += Self::ALL_CHARACTERS;
            }
            Ast::ClassBracketed(_) => self.folded += std::mem::take(&mut self.in_class),
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_post(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        let characters = match item {
            ClassSetItem::Range(range) => f64::from(u32::from(range.end.c).abs_diff(range.start.c.into())),
            ClassSetItem::Ascii(class) if class.negated => Self::ALL_CHARACTERS,
            ClassSetItem::Perl(class) => {
                self.named_classes += 1.0;
                if class.negated { Self::ALL_CHARACTERS } else { Self::NAMED }
            }
            ClassSetItem::Unicode(_) => {
                self.named_classes += 4.0;
                self.folded += Self::ALL_CHARACTERS;
                Self::ALL_CHARACTERS
            }
            ClassSetItem::Bracketed(class) => {
                self.folded += self.in_class;
                if class.negated { Self::ALL_CHARACTERS } else { 0.0 }
            }
            _ => 128.0,
        };
        self.in_class = (self.in_class + characters).min(Self::ALL_CHARACTERS);
        Ok(())
    }

    fn visit_class_set_binary_op_post(&mut self, _: &ClassSetBinaryOp) -> Result<(), Infallible> {
        self.named_classes += 1.0;
        self.folded += 2.0 * self.in_class;
        Ok(())
    }
}

impl Pattern {
    /// Pays for each stage before it starts.
    pub fn compile(call: &Call, pattern: &str) -> Result<Self, String> {
        let invalid = |cause: &dyn std::fmt::Display| format!("`{pattern}` is not a valid regex: {cause}");
        call.spend(ANY_REGEX + PATTERN_BYTE * pattern.len() as f64)?;
        let syntax = ast::parse::Parser::new().parse(pattern).map_err(|error| invalid(error.kind()))?;
        let Ok(translation) = ast::visit(&syntax, Translation::default());
        call.spend(translation)?;
        let hir =
            hir::translate::Translator::new().translate(pattern, &syntax).map_err(|error| invalid(error.kind()))?;
        let size = PatternSize::of(&hir);
        let compiling = PLACE * size.places + WIDE_RANGE * size.wide_ranges;
        call.spend(compiling)?;

        let kernel = call.limits().kernel_bytes as f64;
        let cache = (65536.0 + 8.0 * compiling.bytes).min(LARGEST_CACHE).min(kernel / 512.0);
        let has_backtracking = BACKTRACKING <= kernel / 512.0;
        let config = Regex::config().hybrid_cache_capacity(cache as usize).backtrack(has_backtracking).dfa(false);
        let regex =
            meta::Builder::new().configure(config).build_from_hir(&hir).map_err(|error| match error.size_limit() {
                Some(limit) => invalid(&format_args!("it compiles to more than {limit} bytes")),
                None => invalid(&error),
            })?;
        Ok(Self { regex, size, hir, compiling, cache, has_backtracking })
    }

    /// The most bytes that its searches keep, for each thread that makes them.
    pub fn kept_bytes(&self) -> f64 {
        // The slowest engine keeps, twice, the places of all groups for each state.
        let states = 2.0 * self.size.places + self.size.wide_ranges;
        let caches = 3.0 * self.cache + if self.has_backtracking { 2.0 * BACKTRACKING } else { 0.0 };
        caches + states * (64.0 + 32.0 * self.regex.captures_len() as f64)
    }

    /// What its searches cost. Each finds the groups too, if `wants_groups`.
    pub fn search_rate(&self, wants_groups: bool) -> SearchRate {
        let groups = self.regex.captures_len() as f64;
        let a_place = SEARCH_A_PLACE + if wants_groups { SEARCH_A_GROUP * groups } else { 0.0 };
        SearchRate { a_byte: SEARCH + a_place * self.size.places, cache: self.cache, compiling: self.compiling }
    }
}

#[derive(Clone, Copy)]
pub(super) struct SearchRate {
    a_byte: f64,
    cache: f64,
    compiling: Cost,
}

impl SearchRate {
    /// The bill for searching so many bytes, and for a result of this size.
    pub fn bill(self, searched: f64, size: f64) -> Bill {
        Bill::new(self.a_byte * (searched + 4.0) + size, size)
    }
}

/// Finds how far the searches for all matches of a pattern go. Each may read far past its match, to learn that there
/// is no better one, so together they can read the text as often as it has bytes.
pub(super) struct Scout {
    pub hir: Hir,
    pub rate: SearchRate,
}

/// What the searches of one text come to.
pub(super) struct Scouted {
    pub searched: f64,
    pub matches: f64,
}

impl Scout {
    /// The most bytes that it takes while it runs.
    pub fn bytes(&self) -> f64 {
        self.rate.compiling.bytes + self.rate.cache
    }

    /// What making its automaton costs.
    pub fn work(&self) -> f64 {
        self.rate.compiling.work
    }

    /// Gives nothing if that cannot be told within `most_work`.
    pub fn follow(&self, text: &str, most_work: f64) -> Option<Scouted> {
        let most = (most_work - self.work()) / self.rate.a_byte;
        if most < text.len() as f64 {
            return None;
        }
        let captures = thompson::Config::new().which_captures(thompson::WhichCaptures::None);
        let states = thompson::Compiler::new().configure(captures).build_from_hir(&self.hir).ok()?;
        let config = DFA::config().match_kind(MatchKind::LeftmostFirst).unicode_word_boundary(true);
        let config = config.cache_capacity(self.rate.cache as usize).skip_cache_capacity_check(true);
        let automaton = DFA::builder().configure(config).build_from_nfa(states).ok()?;
        let (mut cache, mut found, mut start) = (automaton.create_cache(), Scouted { searched: 0.0, matches: 0.0 }, 0);
        while start <= text.len() {
            let mut state = automaton.start_state_forward(&mut cache, &Input::new(text).range(start..)).ok()?;
            let (mut at, mut end) = (start, None);
            while at <= text.len() && !state.is_dead() {
                state = match text.as_bytes().get(at) {
                    Some(&byte) => automaton.next_state(&mut cache, state, byte).ok()?,
                    None => automaton.next_eoi_state(&mut cache, state).ok()?,
                };
                if state.is_quit() {
                    return None;
                }
                // A match shows one byte after its end.
                end = if state.is_match() { Some(at) } else { end };
                at += 1;
            }
            found.searched += (at - start) as f64;
            if found.searched > most {
                return None;
            }
            let Some(end) = end else { break };
            found.matches += 1.0;
            start = end.max(start + 1);
        }
        Some(found)
    }
}
