//! Reads the part of the usual notation for regular expressions that describes finitely many texts.

use std::sync::Arc;

use crate::nodes::Refusal;
use crate::sorting;

/// The deepest that groups nest.
const DEEPEST: usize = 32;

/// What `.`, and a class that is negated, choose from.
const PRINTABLE: (u32, u32) = (b' ' as u32, b'~' as u32);

const SURROGATES: (u32, u32) = (0xD800, 0xDFFF);

/// Alternatives, each a sequence.
pub(super) type Alternatives = Vec<Vec<Repeated>>;

pub(super) struct Repeated {
    pub atom: Atom,
    pub fewest: u32,
    pub most: u32,
}

pub(super) enum Atom {
    Class(Arc<Class>),
    Group(Alternatives),
}

/// Characters, as rising ranges of code points that do not touch.
#[derive(Default)]
pub(super) struct Class {
    pub ranges: Vec<(u32, u32)>,
    /// How many characters there are up to the end of each range.
    ends: Vec<u32>,
}

impl Class {
    fn of(mut ranges: Vec<(u32, u32)>) -> Self {
        sorting::sort(&mut ranges);
        let mut joined = Vec::<(u32, u32)>::new();
        for (first, last) in ranges {
            match joined.last_mut() {
                Some(before) if first <= before.1 + 1 => before.1 = before.1.max(last),
                _ => joined.push((first, last)),
            }
        }
        let mut ends = Vec::new();
        for (first, last) in &joined {
            ends.push(ends.last().unwrap_or(&0) + last - first + 1);
        }
        Self { ranges: joined, ends }
    }

    /// From the two ends of each range.
    fn ascii(ends: &str) -> Self {
        Self::of(ends.as_bytes().chunks(2).map(|ends| (ends[0].into(), ends[1].into())).collect())
    }

    fn one(character: char) -> Self {
        Self::of(vec![(character.into(), character.into())])
    }

    /// The printable ASCII that it lacks.
    fn negated(&self) -> Self {
        let lacks = |point: &u32| !self.ranges.iter().any(|&(first, last)| (first..=last).contains(point));
        Self::of((PRINTABLE.0..=PRINTABLE.1).filter(lacks).map(|point| (point, point)).collect())
    }

    pub fn count(&self) -> u64 {
        self.ends.last().map_or(0, |&count| count.into())
    }

    pub fn characters(&self) -> impl Iterator<Item = char> {
        self.ranges.iter().flat_map(|&(first, last)| first..=last).filter_map(char::from_u32)
    }

    #[inline]
    pub fn at(&self, place: u64) -> char {
        let range = self.ends.partition_point(|&end| u64::from(end) <= place);
        char::from_u32(self.ranges[range].1 + 1 + place as u32 - self.ends[range]).expect("no range has a surrogate")
    }

    /// Its character, if it has just one.
    pub fn only(&self) -> Option<char> {
        if let [(first, last)] = self.ranges[..] { char::from_u32(first).filter(|_| first == last) } else { None }
    }
}

pub(super) fn parse(pattern: &str) -> Result<Alternatives, Refusal> {
    let mut reader = Reader { pattern, rest: pattern };
    let alternatives = reader.alternatives(0)?;
    match reader.rest {
        "" => Ok(alternatives),
        rest => Err(reader.refusal(rest, "this `)` closes no group", "write `\\)` for the character itself")),
    }
}

struct Reader<'a> {
    pattern: &'a str,
    rest: &'a str,
}

impl Reader<'_> {
    /// `place` is the pattern from the fault on.
    fn refusal(&self, place: &str, cause: &str, fix: impl Into<String>) -> Refusal {
        let number = self.pattern[..self.pattern.len() - place.len()].chars().count() + 1;
        Refusal::new(format!("{cause}, at character {number} of the pattern")).fix(fix)
    }

    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn alternatives(&mut self, depth: usize) -> Result<Alternatives, Refusal> {
        let mut alternatives = vec![self.sequence(depth)?];
        while self.eat("|") {
            alternatives.push(self.sequence(depth)?);
        }
        Ok(alternatives)
    }

    /// The whole text matches, so an anchor at either end says nothing.
    fn sequence(&mut self, depth: usize) -> Result<Vec<Repeated>, Refusal> {
        let mut sequence = Vec::new();
        _ = depth == 0 && self.eat("^");
        loop {
            _ = depth == 0 && (self.rest == "$" || self.rest.starts_with("$|")) && self.eat("$");
            if self.rest.is_empty() || self.rest.starts_with(['|', ')']) {
                return Ok(sequence);
            }
            let atom = self.atom(depth)?;
            let (fewest, most) = self.counts()?;
            sequence.push(Repeated { atom, fewest, most });
        }
    }

    fn atom(&mut self, depth: usize) -> Result<Atom, Refusal> {
        let place = self.rest;
        let character = self.next().expect("the sequence goes on");
        let escaped = || format!("write `\\{character}` for the character itself");
        let class = match character {
            '(' => return self.group(place, depth).map(Atom::Group),
            '[' => self.class(place)?,
            '.' => Class::default().negated(),
            '\\' => self.escape(place)?,
            '*' | '+' | '?' | '{' => {
                return Err(self.refusal(place, &format!("this `{character}` has nothing to repeat"), escaped()));
            }
            '^' | '$' => {
                return Err(self.refusal(
                    place,
                    &format!("this `{character}` is not at an end of the text"),
                    escaped(),
                ));
            }
            _ => Class::one(character),
        };
        Ok(Atom::Class(Arc::new(class)))
    }

    fn group(&mut self, place: &str, depth: usize) -> Result<Alternatives, Refusal> {
        if !self.eat("?:") && self.rest.starts_with('?') {
            let cause = "flags, names and looking around are not supported";
            return Err(self.refusal(place, cause, "write a group as `(...)` or `(?:...)`"));
        }
        if depth == DEEPEST {
            return Err(self.refusal(place, &format!("groups nest more than {DEEPEST} deep"), "write fewer brackets"));
        }
        let alternatives = self.alternatives(depth + 1)?;
        match self.eat(")") {
            true => Ok(alternatives),
            false => Err(self.refusal(place, "this `(` is not closed", "add `)`, or write `\\(` for the character")),
        }
    }

    /// The fewest and the most times that the atom just read comes.
    fn counts(&mut self) -> Result<(u32, u32), Refusal> {
        let place = self.rest;
        match place.chars().next() {
            Some(sign @ ('*' | '+')) => {
                let fix = format!("write `{{{},8}}`, or `\\{sign}` for the character itself", u8::from(sign == '+'));
                Err(self.refusal(place, &format!("`{sign}` sets no bound on the length"), fix))
            }
            _ if self.eat("?") => Ok((0, 1)),
            _ if self.eat("{") => self.braces(place),
            _ => Ok((1, 1)),
        }
    }

    fn braces(&mut self, place: &str) -> Result<(u32, u32), Refusal> {
        let number = |digits: &str| {
            let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
            is_number.then(|| digits.parse().unwrap_or(u32::MAX))
        };
        let (inside, rest) = self.rest.split_once('}').unwrap_or_default();
        let (first, second) = inside.split_once(',').unwrap_or((inside, inside));
        self.rest = rest;
        match (number(first), number(second)) {
            (Some(fewest), Some(most)) if fewest <= most => Ok((fewest, most)),
            (Some(_), Some(_)) => Err(self.refusal(place, "the counts fall", format!("write `{{{second},{first}}}`"))),
            (Some(fewest), None) if second.is_empty() => {
                let fix = format!("write `{{{first},{}}}`", fewest.saturating_add(8));
                Err(self.refusal(place, "the count sets no bound on the length", fix))
            }
            _ => {
                let fix = "a pattern never interpolates; write `\\{` for the character itself";
                Err(self.refusal(place, "expected a count such as `{3}` or `{2,5}`", fix))
            }
        }
    }

    fn class(&mut self, opening: &str) -> Result<Class, Refusal> {
        let (is_negated, mut ranges) = (self.eat("^"), Vec::new());
        // A `]` that comes first is a member.
        while ranges.is_empty() || !self.eat("]") {
            let place = self.rest;
            let first = self.member(opening)?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                ranges.extend(first.ranges);
                continue;
            }
            let Some((first, last)) = first.only().zip(self.member(opening)?.only()) else {
                return Err(self.refusal(place, "a class is an end of this range", "write `\\-` for the character"));
            };
            if first > last {
                return Err(self.refusal(place, "the range falls", format!("write `{last}-{first}`")));
            }
            match (u32::from(first), u32::from(last)) {
                (first, last) if first < SURROGATES.0 && last > SURROGATES.1 => {
                    ranges.extend([(first, SURROGATES.0 - 1), (SURROGATES.1 + 1, last)]);
                }
                range => ranges.push(range),
            }
        }
        let class = if is_negated { Class::of(ranges).negated() } else { Class::of(ranges) };
        if class.ranges.is_empty() {
            return Err(self.refusal(opening, "the class leaves no printable ASCII", "list the characters to draw"));
        }
        Ok(class)
    }

    fn member(&mut self, opening: &str) -> Result<Class, Refusal> {
        let place = self.rest;
        // Notations differ on these.
        if ["[", "&&", "--", "~~"].iter().any(|start| place.starts_with(start)) {
            let fix = "write ranges, as in `[a-z0-9]`, or a `\\` before the character itself";
            return Err(self.refusal(place, "named classes and operations on classes are not supported", fix));
        }
        match self.next() {
            Some('\\') => self.escape(place),
            Some(character) => Ok(Class::one(character)),
            None => Err(self.refusal(opening, "this `[` is not closed", "add `]`, or write `\\[` for the character")),
        }
    }

    fn escape(&mut self, place: &str) -> Result<Class, Refusal> {
        const WORD: &str = "09AZ__az";
        Ok(match self.next() {
            Some('d') => Class::ascii("09"),
            Some('w') => Class::ascii(WORD),
            Some('s') => Class::one(' '),
            Some('D') => Class::ascii("09").negated(),
            Some('W') => Class::ascii(WORD).negated(),
            Some('S') => Class::one(' ').negated(),
            Some('n') => Class::one('\n'),
            Some('r') => Class::one('\r'),
            Some('t') => Class::one('\t'),
            Some(letter @ ('x' | 'u')) => Class::one(self.code_point(place, if letter == 'x' { 2 } else { 4 })?),
            Some(character) if character.is_ascii_punctuation() || character == ' ' => Class::one(character),
            Some(character) => {
                let fix = r"the escapes are `\d \w \s \D \W \S \n \r \t \x41 \u{e9}`, and `\` before punctuation";
                return Err(self.refusal(place, &format!("`\\{character}` is not supported"), fix));
            }
            None => return Err(self.refusal(place, "nothing follows this `\\`", "write `\\\\` for the character")),
        })
    }

    /// Reads so many hex digits, or any number of them in braces.
    fn code_point(&mut self, place: &str, digits: usize) -> Result<char, Refusal> {
        let parts = if self.eat("{") { self.rest.split_once('}') } else { self.rest.split_at_checked(digits) };
        let (hex, rest) = parts.filter(|(hex, _)| !hex.starts_with('+')).unwrap_or_default();
        self.rest = rest;
        let character = u32::from_str_radix(hex, 16).ok().and_then(char::from_u32);
        character.ok_or_else(|| self.refusal(place, "expected the number of a character", r"write `\x41` or `\u{e9}`"))
    }
}
