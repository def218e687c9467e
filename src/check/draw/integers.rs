//! `draw.int` and `draw.unique`, which are signed if either bound is.

use super::Draw;
use crate::check::checker::{Checked, Checker};
use crate::check::typed::{Class, Typed};
use crate::diagnostic::Code;
use crate::syntax::ast::Word;
use crate::value::PortType;

impl<'a> Checker<'a> {
    pub(super) fn drawn_int(&mut self, draw: Draw<'a>) -> Checked<Typed<'a>> {
        let (word, [min, max]) = (self.word_of(draw)?, self.integer_bounds(draw)?);
        self.apply(draw.name.text, &[word, min, max], draw.name.at)
    }

    pub(super) fn drawn_once(&mut self, draw: Draw<'a>) -> Checked<Typed<'a>> {
        let Word { text, at } = draw.name;
        let (row, bounds @ [min, max]) = (self.ordinal_of(draw)?, self.integer_bounds(draw)?);
        if bounds.iter().any(|&bound| self.reach(bound).coordinate || self.reach(bound).volatile) {
            let message = format!("expected bounds that all rows share for `{text}`, found one that changes by row");
            return Err(self.refuse(Code::Arguments, at, message, "write literals, a `param` or an `extern`"));
        }
        self.apply(text, &[row, draw.key, min, max], at)
    }

    /// `min` and `max`, both as `u64` or both as `i64`.
    fn integer_bounds(&mut self, draw: Draw<'a>) -> Checked<[Typed<'a>; 2]> {
        const NAMES: [&str; 2] = ["min", "max"];
        let Word { text, at } = draw.name;
        let written = self.intrinsic_arguments(text, NAMES, draw.arguments, at)?;
        let mut checked = |place: usize| {
            let value = self.argument(written[place], draw.env)?;
            self.as_integer(value, written[place].at)
        };
        let mut bounds = [checked(0)?, checked(1)?];
        let is_signed = bounds.iter().any(|bound| bound.class() == Class::Signed);
        let port = if is_signed { PortType::I64 } else { PortType::U64 };
        for ((bound, name), written) in bounds.iter_mut().zip(NAMES).zip(written) {
            *bound = match bound.port {
                PortType::U64 if is_signed => self.convert(*bound, port, written.at)?,
                _ => self.adapt(*bound, port, written.at, &|| format!("`{name}` of `{text}`"))?,
            };
        }
        Ok(bounds)
    }
}
