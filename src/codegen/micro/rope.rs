//! Text as a list of appends. It stays a description until it is written, so that a string that only another
//! string reads is written in place, and escaping is decided at build.

use std::sync::Arc;

use super::{Excerpts, Float, Id, Int, Strings};
use crate::value::float::Notation;
use crate::value::{ValueRef, is_plain};

/// Appends the text of a value. It runs in Rust, called from emitted code.
pub(crate) type Appender = Arc<dyn Fn(ValueRef, &mut String) + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Piece {
    Literal(String),
    /// At least `width` digits, padded with zeros.
    Decimal {
        value: Id,
        greatest: u64,
        width: u16,
    },
    /// The digits of a number, with a point before the last `decimals` of them.
    Pointed {
        value: Id,
        greatest: u64,
        decimals: u8,
    },
    Hex {
        value: Id,
        width: u16,
        upper: bool,
    },
    Uuid {
        low: Id,
        high: Id,
    },
    /// The low `length` bytes of a word. Whatever it was made from, they are digits of base64, or a date's `-:.` or space.
    Digits {
        word: Id,
        length: u8,
    },
    /// The same where only the row knows the length, which is at most `longest`.
    LeadingDigits {
        word: Id,
        length: Id,
        longest: u8,
    },
    Fixed {
        value: Id,
        decimals: u16,
    },
    /// A float's shortest digits, or those of the `f32` that it was widened from.
    Shortest {
        value: Id,
        notation: Notation,
        is_single: bool,
    },
    Entry {
        index: Id,
        strings: Strings,
    },
    Choice {
        condition: Id,
        yes: Rope,
        no: Rope,
    },
    /// The text in the slot at frame offset `at`. It is `plain` if it holds nothing that CSV or JSON escapes.
    Stored {
        at: u32,
        longest: Option<usize>,
        plain: bool,
    },
    /// UTF-8 that lies outside the sink. Only if it `is_padded` can `BORROWED_OVERRUN` bytes past its end be read too.
    Borrowed {
        address: Id,
        length: Id,
        longest: Option<usize>,
        plain: bool,
        is_padded: bool,
    },
    /// What `append` makes of a value.
    Appended {
        source: HoleSource,
        append: Appender,
    },
}

/// Where the value of an [`Piece::Appended`] lies.
#[derive(Clone, Copy)]
pub(crate) enum HoleSource {
    /// In the slot at this frame offset.
    Slot(u32),
    /// Where a [`Piece::Borrowed`] has it.
    Text { address: Id, length: Id },
}

/// Ropes are joined with `+`, which also takes a `&str`.
#[derive(Clone, Default)]
pub(crate) struct Rope(pub Vec<Piece>);

/// The sign, 309 digits and the point of the greatest float.
const LONGEST_WHOLE_PART: usize = 311;

pub(super) fn decimal_digits(number: u64) -> usize {
    number.checked_ilog10().unwrap_or(0) as usize + 1
}

impl From<Piece> for Rope {
    #[inline(never)]
    fn from(piece: Piece) -> Self {
        Self(vec![piece])
    }
}

impl From<&str> for Rope {
    fn from(text: &str) -> Self {
        Self::default() + text
    }
}

impl std::ops::Add<&str> for Rope {
    type Output = Self;

    fn add(mut self, text: &str) -> Self {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some(Piece::Literal(last)) => last.push_str(text),
            _ => self.0.push(Piece::Literal(text.into())),
        }
        self
    }
}

impl std::ops::Add for Rope {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        other.0.into_iter().fold(self, |mut rope, piece| match piece {
            Piece::Literal(text) => rope + text.as_str(),
            piece => {
                rope.0.push(piece);
                rope
            }
        })
    }
}

impl Rope {
    /// An unsigned number, padded with zeros to at least `width` digits.
    pub fn decimal(value: Int, width: u16) -> Self {
        match value.known() {
            Some(number) => Self::from(format!("{number:0width$}", width = width.into()).as_str()),
            None => Piece::Decimal { value: value.id, greatest: value.greatest(), width }.into(),
        }
    }

    pub fn signed_decimal(value: Int) -> Self {
        let negative = value.signed_lt(0);
        Self::choice(negative, "-".into(), Self::default()) + Self::decimal(negative.select(0 - value, value), 0)
    }

    /// Hex digits with no prefix, padded with zeros to at least `width`.
    pub fn hex(value: Int, width: u16, upper: bool) -> Self {
        Self::from("0".repeat(width.saturating_sub(16).into()).as_str())
            + Self::from(Piece::Hex { value: value.id, width: width.min(16), upper })
    }

    /// The little-endian bytes of `low` and then `high`, as lower-case hex grouped 8-4-4-4-12.
    pub fn uuid(low: Int, high: Int) -> Self {
        Piece::Uuid { low: low.id, high: high.id }.into()
    }

    /// The low `length` bytes of a word, all of which are digits of base64 whatever it was made from.
    pub fn leading_digits(word: Int, length: Int) -> Self {
        let length = length.min(8);
        Piece::LeadingDigits { word: word.id, length: length.id, longest: length.greatest() as u8 }.into()
    }

    /// As `{:.decimals}`.
    pub fn fixed(value: Float, decimals: u16) -> Self {
        Piece::Fixed { value: value.id, decimals }.into()
    }

    /// As `{:?}`.
    pub fn debug_float(value: Float) -> Self {
        Piece::Shortest { value: value.id, notation: Notation::Debug, is_single: false }.into()
    }

    /// As `{}`.
    pub fn plain_float(value: Float) -> Self {
        Piece::Shortest { value: value.id, notation: Notation::Plain, is_single: false }.into()
    }

    /// In JSON notation, for a finite float.
    pub fn json_float(value: Float) -> Self {
        Piece::Shortest { value: value.id, notation: Notation::Json, is_single: false }.into()
    }

    /// As `{:?}` or `{}` of the `f32` that `value` was widened from.
    pub fn single_float(value: Float, notation: Notation) -> Self {
        Piece::Shortest { value: value.id, notation, is_single: true }.into()
    }

    /// `true`, or `false` for 0.
    pub fn boolean(value: Int) -> Self {
        Self::choice(value, "true".into(), "false".into())
    }

    /// The string at `index`, or the last one.
    pub fn entry(strings: &Strings, index: Int) -> Self {
        match (index.known(), strings.last()) {
            (_, None) => Self::default(),
            (Some(index), Some(last)) => Self::from(&**strings.get(index as usize).unwrap_or(last)),
            (None, _) => Piece::Entry { index: index.id, strings: strings.clone() }.into(),
        }
    }

    /// `length` bytes from `start`, as far as the text has them.
    pub fn excerpt(text: &Excerpts, start: Int, length: Int) -> Self {
        let size = text.len() as u64;
        let start = start.min(size);
        let longest = Some(length.greatest().min(size) as usize);
        let (address, length) = (text.address(start).id, length.min(size - start).id);
        Piece::Borrowed { address, length, longest, plain: text.is_plain(), is_padded: true }.into()
    }

    /// `yes` unless `condition` is 0.
    pub fn choice(condition: Int, yes: Self, no: Self) -> Self {
        match (condition.known(), yes.literal(), no.literal()) {
            (Some(0), ..) => no,
            (Some(_), ..) => yes,
            // Two literals make a table, which needs no branch.
            (None, Some(yes), Some(no)) => Self::entry(&[no, yes].into_iter().collect(), condition.ne(0)),
            _ => Piece::Choice { condition: condition.id, yes, no }.into(),
        }
    }

    /// The text, if it is all known at build.
    pub fn literal(&self) -> Option<&str> {
        match &self.0[..] {
            [] => Some(""),
            [Piece::Literal(text)] => Some(text),
            _ => None,
        }
    }

    /// Whether it only points at bytes, which are as good there as in a slot.
    pub fn is_view(&self) -> bool {
        matches!(self.0[..], [Piece::Borrowed { is_padded: false, .. }])
    }

    /// Whether it is a few appends with no branch or call, which cost less than to store them and copy that.
    pub fn is_cheap(&self) -> bool {
        let is_cheap = |piece: &Piece| match piece {
            Piece::Literal(text) => text.len() <= 16,
            Piece::Entry { strings, .. } => strings.longest() < 32 && strings.len() <= 1 << 16,
            Piece::Digits { .. } | Piece::LeadingDigits { .. } => true,
            _ => false,
        };
        self.0.len() <= 5 && self.0.iter().all(is_cheap)
    }

    /// The most bytes that this can write, if there is a bound.
    pub fn longest(&self) -> Option<usize> {
        self.0.iter().map(Piece::longest).sum()
    }

    /// The number of pieces, those inside choices included.
    pub fn size(&self) -> usize {
        let size = |piece: &Piece| if let Piece::Choice { yes, no, .. } = piece { yes.size() + no.size() } else { 0 };
        self.0.len() + self.0.iter().map(size).sum::<usize>()
    }

    /// Whether it can hold nothing that CSV or JSON escapes.
    pub fn is_plain(&self) -> bool {
        self.0.iter().all(Piece::is_plain)
    }

    /// Applies `write` at build, if the text is a literal or an entry of a list of at most `most` strings.
    #[cfg(feature = "fake")]
    pub fn tabulated(&self, write: fn(&str, &mut String), most: usize) -> Option<Self> {
        let apply = |text: &str| {
            let mut written = String::with_capacity(text.len());
            write(text, &mut written);
            written
        };
        match &self.0[..] {
            [Piece::Entry { index, strings }] if strings.len() <= most => {
                Some(Piece::Entry { index: *index, strings: strings.iter().map(|text| apply(text)).collect() }.into())
            }
            _ => self.literal().map(|text| apply(text).as_str().into()),
        }
    }

    /// Applies `escape` at build, if every piece that it could change is known. It leaves plain text alone, and
    /// works on each character by itself if `piecewise`, else on the text as a whole.
    pub fn escaped(&self, escape: fn(&str, &mut String), piecewise: bool) -> Option<Self> {
        if self.is_plain() {
            return Some(self.clone());
        }
        let apply = |text: &str| {
            let mut escaped = String::new();
            escape(text, &mut escaped);
            escaped
        };
        let piece = |piece: &Piece| match piece {
            _ if piece.is_plain() => Some(piece.clone()),
            Piece::Literal(text) => Some(Piece::Literal(apply(text))),
            Piece::Entry { index, strings } => {
                Some(Piece::Entry { index: *index, strings: strings.iter().map(|string| apply(string)).collect() })
            }
            Piece::Choice { condition, yes, no } => {
                let (yes, no) = (yes.escaped(escape, piecewise)?, no.escaped(escape, piecewise)?);
                Some(Piece::Choice { condition: *condition, yes, no })
            }
            _ => None,
        };
        (piecewise || self.0.len() == 1).then(|| self.0.iter().map(piece).collect::<Option<_>>().map(Self))?
    }
}

impl Piece {
    pub(super) fn longest(&self) -> Option<usize> {
        Some(match self {
            Self::Literal(text) => text.len(),
            Self::Decimal { greatest, width, .. } => decimal_digits(*greatest).max((*width).into()),
            Self::Pointed { greatest, decimals, .. } => decimal_digits(*greatest).max(usize::from(*decimals) + 1) + 1,
            Self::Hex { .. } => 16,
            Self::Uuid { .. } => 36,
            Self::Digits { length, .. } | Self::LeadingDigits { longest: length, .. } => (*length).into(),
            Self::Fixed { decimals, .. } => LONGEST_WHOLE_PART + usize::from(*decimals),
            Self::Shortest { notation: Notation::Plain, is_single, .. } => {
                if *is_single {
                    64
                } else {
                    344
                }
            }
            Self::Shortest { .. } => 24,
            Self::Entry { strings, .. } => strings.longest(),
            Self::Choice { yes, no, .. } => yes.longest()?.max(no.longest()?),
            Self::Stored { longest, .. } | Self::Borrowed { longest, .. } => (*longest)?,
            Self::Appended { .. } => return None,
        })
    }

    fn is_plain(&self) -> bool {
        match self {
            Self::Literal(text) => is_plain(text),
            Self::Entry { strings, .. } => strings.iter().all(|string| is_plain(string)),
            Self::Choice { yes, no, .. } => yes.is_plain() && no.is_plain(),
            Self::Stored { plain, .. } | Self::Borrowed { plain, .. } => *plain,
            Self::Appended { .. } => false,
            _ => true,
        }
    }
}
