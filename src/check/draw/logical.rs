//! `draw.decimal`, `draw.date` and `draw.timestamp`. Each draws the integer that stands for its value, as `draw.int` does.

use super::Draw;
use crate::check::checker::{Checked, Checker};
use crate::check::typed::{Class, Typed};
use crate::diagnostic::{Code, Fault, Offset};
use crate::value::LogicalType;

impl<'a> Checker<'a> {
    pub(super) fn drawn_logical(&mut self, draw: Draw<'a>) -> Checked<Typed<'a>> {
        let (name, at) = (draw.name.text, draw.name.at);
        let written = self.intrinsic_arguments(name, ["min", "max"], draw.arguments, at)?;
        let mut bounds = Vec::new();
        for (bound, label) in written.into_iter().zip(["min", "max"]) {
            let (value, reader) = (self.argument(bound, draw.env)?, &|| format!("`{label}` of `{name}`"));
            bounds.push(match LogicalType::from_name(name.trim_start_matches("draw.")) {
                Some(logical) => self.adapt_to_logical(value, logical, bound.at, reader)?,
                None => self.decimal_bound(value, bound.at, reader)?,
            });
        }
        let logical = self.in_one_logical_type(&mut bounds, at)?.expect("each bound has a logical type");
        let (min, max) = (self.ordered_bound(logical, [bounds[0], bounds[1]], at)?, bounds[1].stored());
        let word = self.word_of(draw)?;
        Ok(self.apply(name, &[word, min, max], at)?.standing_for(Some(logical)))
    }

    fn decimal_bound(&mut self, value: Typed<'a>, at: Offset, reader: &dyn Fn() -> String) -> Checked<Typed<'a>> {
        let value = self.exactly_as_decimal(value, at)?;
        match self.digits_of(value) {
            Some((whole, scale)) => self.adapt_to_logical(value, LogicalType::decimal_of(whole, scale), at, reader),
            None => {
                let message = format!("expected a decimal for {}, found {}", reader(), value.written_type());
                let fix = match value.class() {
                    Class::Float => "a float does not say how many decimals it has; add `as decimal(15, 2)`",
                    _ => "write a number such as `0.00`",
                };
                Err(self.refuse(Code::Type, at, message, fix))
            }
        }
    }

    /// The integer of `min`, behind a check whose failure shows the bounds as what they stand for.
    fn ordered_bound(&mut self, logical: LogicalType, bounds: [Typed<'a>; 2], at: Offset) -> Checked<Typed<'a>> {
        let [min, max] = bounds.map(|bound| self.carries(bound).integers().unwrap_or_default());
        if min.1 <= max.0 {
            return Ok(bounds[0].stored());
        }
        let checked =
            self.apply_with("__logical_range", vec![logical.to_string().into()], &bounds.map(Typed::stored), at)?;
        if min.0 > max.1 {
            let [min, max] = [min.0, max.1].map(|stored| logical.display(stored as i64));
            let fault =
                Fault::new(Code::Type, at, format!("expected `min` to be at most `max`, found {min} and {max}"));
            self.defer(checked.term, fault.hint("the bounds are reversed; swap them"));
        }
        Ok(checked)
    }
}
