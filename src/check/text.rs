//! Strings, their placeholders, and lists.

use super::checker::{Checked, Checker};
use super::scope::{Env, Given};
use super::typed::{Form, Typed};
use crate::diagnostic::{Code, Offset};
use crate::syntax::ast::{Expr, ExprKind, Interpolation};
use crate::syntax::leading_name;
use crate::value::{Value, float, has_part};

/// What follows a name in braces that were meant as a placeholder.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Braced {
    /// `}`, or a format and `}`.
    Closed,
    Operator,
}

impl<'a> Checker<'a> {
    pub fn interpolates(&self, string: &Interpolation<'a>, env: Env<'a>) -> bool {
        // In a program with no table, `{a[0].b}` is plain text.
        let mut has_cell = false;
        let may_have_cell = self.tables.is_empty() && has_part(string.written, "].");
        for &value in string.values.iter().filter(|_| may_have_cell) {
            self.for_each_read(value, env, |read| has_cell |= matches!(read.kind, ExprKind::Cell(_)));
        }
        !has_cell && string.doubtful_name.is_none_or(|name| self.is_bound(name, env) || self.tables.has(name))
    }

    pub fn interpolation(&mut self, string: &'a Interpolation<'a>, at: Offset, env: Env<'a>) -> Checked<Typed<'a>> {
        if !self.interpolates(string, env) {
            return self.plain_string(string.written, at, env);
        }
        let mut values = bumpalo::collections::Vec::with_capacity_in(string.values.len(), self.arena);
        for value in string.values {
            values.push(self.argument(value, env)?);
        }
        let text = self.apply_with("printf", vec![string.format.into()], &values, at)?;
        Ok(text.in_form(Form::Interpolated(string.written)))
    }

    pub fn plain_string(&mut self, text: &'a str, at: Offset, env: Env<'a>) -> Checked<Typed<'a>> {
        let braced = self.braced_names(text, env).next();
        let (name, cause, fix) = match braced {
            None => return self.constant(text.into(), at),
            Some((_, name, Braced::Closed)) => (
                name,
                "another `{` in the string opens no expression",
                "double the plain braces, as `{{` and `}}`, or use a tile",
            ),
            Some((_, name, Braced::Operator)) => (
                name,
                "the braces hold no whole expression",
                "finish the expression, or double the braces for plain text",
            ),
        };
        Err(self.refuse(Code::Ambiguous, at, format!("`{name}` in braces would stay plain text, since {cause}"), fix))
    }

    /// Each bound name that follows a single `{` as a placeholder's would, with the text before that brace.
    pub fn braced_names(&self, text: &'a str, env: Env<'a>) -> impl Iterator<Item = (&'a str, &'a str, Braced)> {
        text.match_indices('{').filter_map(move |(open, _)| {
            let (before, name) = (&text[..open], leading_name(&text[open + 1..]));
            if before.ends_with(['{', '\\']) || !self.is_bound(name, env) {
                return None;
            }
            let rest = &text[open + 1 + name.len()..];
            let after_format =
                rest.strip_prefix(':').map(|rest| rest.trim_start_matches(|c| "0123456789.<>xX".contains(c)));
            match after_format.unwrap_or(rest).trim_start_matches(' ').chars().next()? {
                '}' => Some((before, name, Braced::Closed)),
                next if after_format.is_none() && "+-*/%&|^<>".contains(next) => Some((before, name, Braced::Operator)),
                _ => None,
            }
        })
    }

    pub fn list(&mut self, items: &[&'a Expr<'a>], at: Offset, env: Env<'a>) -> Checked<Typed<'a>> {
        let mut words = Vec::with_capacity(items.len());
        for item in items {
            let word = self.item_text(item, env)?;
            if word.contains(',') {
                let message = format!("a list is the text of its items, so the comma in {word:?} would make two of it");
                return Err(self.refuse(Code::Ambiguous, item.at, message, "use `json_array(…)`"));
            }
            words.push(word);
        }
        Ok(self.constant(words.join(", ").into(), at)?.in_form(Form::List))
    }

    fn item_text(&mut self, item: &'a Expr<'a>, env: Env<'a>) -> Checked<String> {
        let (mut text, mut operand) = (String::new(), item);
        while let ExprKind::Negate(negated) = operand.kind {
            text.push('-');
            operand = negated;
        }
        let value = match operand.kind {
            ExprKind::Integer(number) => number.into(),
            ExprKind::Float(number) => number.into(),
            ExprKind::Text(word) => word.into(),
            ExprKind::Name(word) if !self.is_bound(word, env) => word.into(),
            ExprKind::Name(word) => self.literal_parameter(word, env).ok_or_else(|| {
                let message =
                    format!("a list does not read its items, so this would be the word `{word}`, not its value");
                self.refuse(
                    Code::Ambiguous,
                    operand.at,
                    message,
                    "quote the word, or use `json_array(…)` for the values",
                )
            })?,
            _ => {
                let message = "expected a number, a string or a word in a list, found an expression";
                return Err(self.refuse(
                    Code::Misplaced,
                    item.at,
                    message,
                    "use `json_array(…)`, or interpolate a string",
                ));
            }
        };
        match value {
            Value::F64(number) if number.fract() == 0.0 => text += &format!("{number:.1}"),
            Value::F64(number) => float::write_plain(number, &mut text),
            other => text += &other.to_string(),
        }
        Ok(text)
    }

    /// The value of a module's parameter whose argument is a literal.
    fn literal_parameter(&self, name: &str, env: Env<'a>) -> Option<Value> {
        match self.scopes[env.scope].names.get(name)?.given? {
            Given::Parameter(value) if env.element(name).is_none() => match (self.literal(value)?, value.logical) {
                (&Value::I64(stored), Some(logical)) => Some(logical.display(stored).to_string().into()),
                (literal, _) => Some(literal.clone()),
            },
            _ => None,
        }
    }
}
