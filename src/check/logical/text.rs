//! Decimals, dates and times in strings, tiles and JSON.

use super::type_name;
use crate::check::checker::{Checked, Checker};
use crate::check::typed::Typed;
use crate::diagnostic::{Code, Offset};
use crate::value::{Encoding, HoleFormat, Layout, LogicalType, PortType};

const FORMATS: &str =
    "a decimal takes a width, `+`, `0` and `.N`, and a date or a time only a width; see `format_date`";

impl<'a> Checker<'a> {
    /// The value's text. `format` is what follows a placeholder's `:`.
    pub(super) fn logical_text(&mut self, value: Typed<'a>, format: &str, at: Offset) -> Checked<Typed<'a>> {
        let is_whole =
            |&(_, rest): &(Layout, &str)| rest.is_empty() || rest == if value.is_decimal() { "f" } else { "s" };
        let layout = Layout::parse(format).ok().filter(is_whole).map(|(layout, _)| layout);
        let Some(layout) = layout.filter(|layout| value.logical.is_some_and(|logical| layout.suits(logical))) else {
            let message = format!("`{format}` is no format for a value of type {}", value.written_type());
            return Err(self.refuse(Code::Type, at, message, FORMATS));
        };
        let value = match layout.precision {
            Some(decimals) => self.rounded(value, decimals.into(), "round", at)?,
            None => value,
        };
        let format = if layout == Layout::default() { String::new() } else { layout.to_string() };
        self.on_stored("__logical_text", vec![type_name(value.logical), format.into()], &[value], at)
    }

    /// Replaces each such value of a `printf` by its text, and gives the format that is then left.
    pub(super) fn printed(&mut self, format: &str, wires: &mut [(Typed<'a>, Offset)]) -> Checked<String> {
        let (mut left, mut rest, mut wires) = (String::new(), format, wires.iter_mut());
        while let Some((before, after)) = rest.split_once('{') {
            left.extend([before, "{"]);
            if let Some(after) = after.strip_prefix('{') {
                left.push('{');
                rest = after;
                continue;
            }
            rest = after;
            if let (Some((written, after)), Some((value @ Typed { logical: Some(_), .. }, at))) =
                (after.split_once('}'), wires.next())
            {
                *value = self.logical_text(*value, written.strip_prefix(':').unwrap_or(written), *at)?;
                left.push('}');
                rest = after;
            }
        }
        // `printf` itself refuses a value that has no placeholder.
        for (value, _) in wires {
            *value = value.stored();
        }
        Ok(left + rest)
    }

    /// What a hole writes in place of such a value in this format.
    pub fn logical_hole(
        &mut self,
        value: Typed<'a>,
        format: Option<(&str, HoleFormat)>,
        encoding: Encoding,
        at: Offset,
    ) -> Checked<(Typed<'a>, HoleFormat)> {
        let stays_a_number = value.is_decimal() && matches!(encoding, Encoding::JsonValue | Encoding::Sql);
        let value = match format {
            None | Some((_, HoleFormat::Base)) => value,
            Some((_, HoleFormat::Decimals(decimals @ ..=18))) if stays_a_number => {
                let widest = LogicalType::decimal_of(LogicalType::MOST_DIGITS, decimals as u8);
                self.cast_to_logical(value, widest, at)?
            }
            Some((text, _)) if stays_a_number => {
                let message = format!("a decimal that stands as a number takes only `.N`, up to 18, found `{text}`");
                return Err(self.refuse(
                    Code::Type,
                    at,
                    message,
                    "for padded text, write a string such as `\"{x:>12}\"`",
                ));
            }
            Some((text, _)) => return Ok((self.logical_text(value, text, at)?, HoleFormat::Base)),
        };
        Ok((value, value.logical.map_or(HoleFormat::Base, HoleFormat::Logical)))
    }

    /// What stands for the value in a JSON tree, whose numbers are integers or floats.
    pub(super) fn for_json(&mut self, value: Typed<'a>, at: Offset) -> Checked<Typed<'a>> {
        let port = match value.logical {
            Some(LogicalType::Decimal { scale: 0, .. }) => PortType::I64,
            Some(LogicalType::Decimal { .. }) => PortType::F64,
            _ => PortType::Str,
        };
        self.cast(value, port, at)
    }
}
