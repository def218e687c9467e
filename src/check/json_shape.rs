//! Proves that a `json` tile is one JSON document, whichever branches it takes and however often it repeats.
//!
//! A reader of JSON is run over the template. A directive can leave it in several states, so it carries the set of all
//! that it could be in; a hole is tried with a sample of each shape that its text can have.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::typed::Class;
use super::{Piece, Program, Projection};
use crate::diagnostic::Purse;
use crate::nodes::{Carries, Refusal};
use crate::value::{Encoding, HoleFormat, HoleStyle, LogicalType, PortType};

/// A template whose directives can leave the reader in more states than this does not keep its brackets in step.
const MOST_STATES: usize = 64;

/// What may come next.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Next {
    /// At the start, or after a colon.
    Value,
    /// An array's item or an object's key, or if `is_first` the closing bracket.
    Item {
        is_first: bool,
    },
    Colon,
    /// A comma, a closing bracket, or the end.
    Separator,
    InString {
        is_key: bool,
        escape: Escape,
    },
    InNumber(Digits),
    /// The rest of `true`, `false` or `null`.
    InWord(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Escape {
    None,
    Backslash,
    /// So many hex digits are missing.
    Hex(u8),
}

/// The part of a number that was read last.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Digits {
    Sign,
    Zero,
    Whole,
    Point,
    Fraction,
    Exponent,
    ExponentSign,
    Power,
}

impl Digits {
    fn after(self, next: char) -> Option<Self> {
        use Digits::*;
        Some(match (self, next) {
            (Sign, '0') => Zero,
            (Sign | Whole, '0'..='9') => Whole,
            (Zero | Whole, '.') => Point,
            (Point | Fraction, '0'..='9') => Fraction,
            (Zero | Whole | Fraction, 'e' | 'E') => Exponent,
            (Exponent, '+' | '-') => ExponentSign,
            (Exponent | ExponentSign | Power, '0'..='9') => Power,
            _ => return None,
        })
    }

    fn is_complete(self) -> bool {
        matches!(self, Self::Zero | Self::Whole | Self::Fraction | Self::Power)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct State {
    next: Next,
    /// The bracket that closes each open array or object.
    closers: SmallVec<[u8; 16]>,
    /// Whether a directive has written nothing since the last token. A comma beside it is dropped.
    has_gap: bool,
    has_dropped_comma: bool,
}

// A derived clone would copy the brackets one by one.
impl Clone for State {
    fn clone(&self) -> Self {
        Self { closers: SmallVec::from_slice(&self.closers), ..*self }
    }
}

/// What was expected.
type Read = Result<(), &'static str>;

impl State {
    fn read(&mut self, character: char) -> Read {
        match self.next {
            Next::InString { is_key, escape } => return self.read_in_string(character, is_key, escape),
            Next::InWord(rest) => {
                let rest = rest.strip_prefix(character).ok_or("`true`, `false` or `null`")?;
                self.next = if rest.is_empty() { Next::Separator } else { Next::InWord(rest) };
                return Ok(());
            }
            Next::InNumber(digits) => match digits.after(character) {
                Some(digits) => {
                    self.next = Next::InNumber(digits);
                    return Ok(());
                }
                None if digits.is_complete() => self.next = Next::Separator,
                None => return Err("a digit"),
            },
            _ => {}
        }
        if matches!(character, ' ' | '\t' | '\n' | '\r') { Ok(()) } else { self.read_token(character) }
    }

    fn read_token(&mut self, character: char) -> Read {
        let (has_gap, closer) =
            (std::mem::take(&mut self.has_gap), self.closers.last().map(|&closer| char::from(closer)));
        let closes = Some(character) == closer;
        match self.next {
            Next::Separator | Next::Item { is_first: true } if closes => self.close(),
            Next::Item { .. } if has_gap && (closes || character == ',') => {
                self.has_dropped_comma = true;
                if closes {
                    self.close();
                } else {
                    self.next = Next::Item { is_first: false };
                }
            }
            Next::Separator if character == ',' && closer.is_some() => self.next = Next::Item { is_first: false },
            Next::Separator => return Err(if closer.is_some() { "a comma or a closing bracket" } else { "the end" }),
            Next::Colon if character == ':' => self.next = Next::Value,
            Next::Colon => return Err("a colon"),
            Next::Item { .. } if closer == Some('}') && character != '"' => return Err("a key in quotes"),
            Next::Item { .. } if closer == Some('}') => {
                self.next = Next::InString { is_key: true, escape: Escape::None }
            }
            _ => return self.start_value(character),
        }
        Ok(())
    }

    fn close(&mut self) {
        self.closers.pop();
        self.next = Next::Separator;
    }

    fn start_value(&mut self, character: char) -> Read {
        self.next = match character {
            '"' => Next::InString { is_key: false, escape: Escape::None },
            '[' | '{' => {
                self.closers.push(if character == '[' { b']' } else { b'}' });
                Next::Item { is_first: true }
            }
            't' => Next::InWord("rue"),
            'f' => Next::InWord("alse"),
            'n' => Next::InWord("ull"),
            '-' => Next::InNumber(Digits::Sign),
            _ => Next::InNumber(Digits::Sign.after(character).ok_or("a value")?),
        };
        Ok(())
    }

    fn read_in_string(&mut self, character: char, is_key: bool, escape: Escape) -> Read {
        let escape = match (escape, character) {
            (Escape::None, '"') => {
                self.next = if is_key { Next::Colon } else { Next::Separator };
                return Ok(());
            }
            (Escape::None, '\\') => Escape::Backslash,
            (Escape::None, ..' ') => return Err("an escape such as `\\n` in place of a control character"),
            (Escape::None, _) | (Escape::Backslash, '"' | '\\' | '/' | 'b' | 'f' | 'n' | 'r' | 't') => Escape::None,
            (Escape::Backslash, 'u') => Escape::Hex(4),
            (Escape::Hex(1), digit) if digit.is_ascii_hexdigit() => Escape::None,
            (Escape::Hex(missing), digit) if digit.is_ascii_hexdigit() => Escape::Hex(missing - 1),
            _ => return Err("an escape"),
        };
        self.next = Next::InString { is_key, escape };
        Ok(())
    }

    fn read_text(&mut self, text: &str) -> Result<(), Refusal> {
        for (index, character) in text.char_indices() {
            if matches!(self.next, Next::InString { escape: Escape::None, .. }) && character > '\\' {
                continue;
            }
            if let Err(expected) = self.read(character) {
                let around =
                    &text[text.floor_char_boundary(index.saturating_sub(20))..text.ceil_char_boundary(index + 20)];
                let fix = format!(
                    "look near `{}`, in each arm of its directives",
                    around.split_whitespace().collect::<Vec<_>>().join(" ")
                );
                return Err(Refusal::new(format!("expected {expected}, found {character:?}")).fix(fix));
            }
        }
        Ok(())
    }

    fn with_gap(mut self) -> Self {
        self.has_gap = matches!(self.next, Next::Item { .. });
        self
    }
}

type States = SmallVec<[State; 1]>;

struct Reader<'p, 'a> {
    program: &'p Program<'a>,
    /// Where each projection leads from each state, so that nested ones are not walked again and again.
    projections: FxHashMap<(*const Projection<'a>, State), States>,
    purse: &'p Purse,
}

fn add_all(states: &mut States, more: States) -> Result<(), Refusal> {
    more.into_iter().try_for_each(|state| add(states, state))
}

fn add(states: &mut States, state: State) -> Result<(), Refusal> {
    if !states.contains(&state) {
        states.push(state);
    }
    match states.len() {
        ..=MOST_STATES => Ok(()),
        _ => Err(Refusal::new("its directives open more brackets than they close")
            .fix("close each bracket in the block that opens it")),
    }
}

impl<'a> Reader<'_, 'a> {
    fn block(&mut self, pieces: &[Piece<'a>], mut states: States) -> Result<States, Refusal> {
        for piece in pieces {
            let mut after = States::new();
            match piece {
                Piece::Text(text) if states.len() == 1 => {
                    states[0].read_text(text)?;
                    continue;
                }
                Piece::Text(text) => {
                    for mut state in states {
                        state.read_text(text)?;
                        add(&mut after, state)?;
                    }
                }
                Piece::Hole { value, style, .. } => {
                    for state in &states {
                        hole(state, self.program[*value].carries, *style, &mut after)?;
                    }
                }
                Piece::If { then, otherwise, .. } => {
                    add_all(&mut after, self.directive_block(then, states.clone())?)?;
                    add_all(&mut after, self.directive_block(otherwise, states)?)?;
                }
                Piece::For(projection) => {
                    for state in states {
                        add_all(&mut after, self.projection(projection, state)?)?;
                    }
                }
            }
            states = after;
        }
        Ok(states)
    }

    fn directive_block(&mut self, pieces: &[Piece<'a>], states: States) -> Result<States, Refusal> {
        if pieces.is_empty() {
            Ok(states.into_iter().map(State::with_gap).collect())
        } else {
            self.block(pieces, states)
        }
    }

    fn projection(&mut self, projection: &Projection<'a>, start: State) -> Result<States, Refusal> {
        let key = (std::ptr::from_ref(projection), start.clone());
        if let Some(known) = self.projections.get(&key) {
            return Ok(known.clone());
        }
        let count = projection.tuples.comprehension.shape.fixed_count(self.purse);
        let mut ends = States::new();
        if count != Some(0) {
            ends = self.directive_block(&projection.body, smallvec![start.clone()])?;
        }
        // Further turns are read until they lead nowhere new.
        let mut settled = 0;
        while count != Some(1) && settled < ends.len() {
            let separated =
                self.block(&[Piece::Text(projection.separator)], ends[settled..].iter().cloned().collect())?;
            settled = ends.len();
            add_all(&mut ends, self.directive_block(&projection.body, separated)?)?;
        }
        if count.is_none_or(|count| count == 0) {
            add(&mut ends, start.with_gap())?;
        }
        self.projections.insert(key, ends.clone());
        Ok(ends)
    }
}

/// Adds the states that a hole can lead to.
fn hole(state: &State, carries: Carries, style: HoleStyle, after: &mut States) -> Result<(), Refusal> {
    let (port, is_positive) = (carries.port(), carries.integers().is_some_and(|(least, _)| least > 0));
    let in_string = matches!(state.next, Next::InString { .. });
    if style.encoding != Encoding::Raw && in_string != (style.encoding == Encoding::JsonString) {
        return Err(Refusal::new("a hole is inside quotes on one way through its directives, and outside on another")
            .fix("close each string in the block that opens it"));
    }
    let number_samples = match (style.format, Class::of(port)) {
        (HoleFormat::Logical(LogicalType::Decimal { scale: 0, .. }), _) => &["0", "-1"][..],
        (HoleFormat::Logical(LogicalType::Decimal { .. }), _) => &["0.0", "-1.0"],
        (HoleFormat::Logical(_), _) => &["null"],
        (format, _) if format.layout().radix.is_some() => &["a"],
        (HoleFormat::ZeroPadded(2..), Class::Unsigned) => &["00", "10"],
        (format, _) if !format.is_json_number() => &["-00"],
        (HoleFormat::Base, Class::Unsigned) if is_positive => &["10"],
        (HoleFormat::Base, Class::Unsigned) => &["0", "10"],
        (HoleFormat::Decimals(1..), Class::Unsigned) => &["0.0"],
        (HoleFormat::Base, Class::Signed) => &["0", "-1"],
        // Padding, an exponent or `null` joins with nothing around it.
        _ => &[" 0 "],
    };
    let samples = match style.encoding {
        // What a raw hole holds is its author's concern.
        Encoding::Raw => &["0"],
        Encoding::JsonString if Class::of(port) == Class::Unsigned => &["0"][..],
        Encoding::JsonString => &["", "x"],
        _ if port.is_numeric() || port == PortType::Dyn => number_samples,
        _ => &["null"],
    };
    for sample in samples {
        let mut state = state.clone();
        if let Err(Refusal { cause, .. }) = state.read_text(sample) {
            let cause = format!("a hole can write `{sample}`, and then {cause}");
            return Err(Refusal::new(cause).fix("put the hole in quotes, or check the text before it"));
        }
        add(after, state)?;
    }
    Ok(())
}

/// Tells whether a comma can stand beside a directive that writes nothing.
pub(super) fn check<'a>(pieces: &[Piece<'a>], program: &Program<'a>, purse: &Purse) -> Result<bool, Refusal> {
    let start = State { closers: SmallVec::new(), next: Next::Value, has_gap: false, has_dropped_comma: false };
    let mut ends = Reader { program, projections: FxHashMap::default(), purse }.block(pieces, smallvec![start])?;
    for end in &mut ends {
        if end.read(' ').is_err() || end.next != Next::Separator || !end.closers.is_empty() {
            return Err(Refusal::new("it can end before its last value does").fix("close every bracket and string"));
        }
    }
    Ok(ends.iter().any(|end| end.has_dropped_comma))
}

/// A hole that is part of a number, as in `${whole}.5`, cannot write `null`. Its `None` makes the tile `None`.
pub(super) fn require_glued_holes(pieces: &mut [Piece]) {
    let is_part_of_number = |character: char| character.is_ascii_digit() || "+-.eE".contains(character);
    for index in 0..pieces.len() {
        let follows_digits =
            matches!(pieces[..index].last(), Some(Piece::Text(text)) if text.ends_with(is_part_of_number));
        let precedes_digits =
            matches!(pieces.get(index + 1), Some(Piece::Text(text)) if text.starts_with(is_part_of_number));
        if let Piece::Hole { style: HoleStyle { encoding: Encoding::JsonValue, required, .. }, .. } = &mut pieces[index]
        {
            *required = follows_digits || precedes_digits;
        }
    }
}
