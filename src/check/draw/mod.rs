//! Calls of `draw.*` and `fake.*`. Each becomes an ordinary call whose first wire is a random word.

mod choice;
mod integers;
mod label;
mod logical;
mod row;

pub(super) use label::Places;
pub(super) use row::{RowId, RowParts, RowStart};

use super::checker::{Checked, Checker, Reported};
use super::library::Callable;
use super::scope::Env;
use super::typed::Typed;
use crate::diagnostic::{Code, lacking};
use crate::ir::HAS_TABLES;
use crate::nodes::{KEY_NODE, Supplied};
use crate::syntax::ast::{Argument, Word};
use crate::value::PortType;

/// One call of a draw.
#[derive(Clone, Copy)]
pub(super) struct Draw<'a> {
    pub name: Word<'a>,
    /// Without `per`.
    pub arguments: &'a [Argument<'a>],
    pub env: Env<'a>,
    key: Typed<'a>,
    per: Option<Typed<'a>>,
}

impl Draw<'_> {
    /// Whether it has no `per`.
    pub fn is_of_row(self) -> bool {
        self.per.is_none()
    }
}

impl<'a> Checker<'a> {
    pub fn lacks_draws(&mut self, name: Word<'a>) -> Reported {
        let of_any_draw = || lacking(&format!("`{}`", name.text), "draws");
        let message = self.options.registry.refusal(name.text).map_or_else(of_any_draw, |refusal| refusal.message);
        self.fail(Code::Unavailable, name.at, message)
    }

    pub fn call_draw(
        &mut self,
        name: Word<'a>,
        arguments: &'a [Argument<'a>],
        env: Env<'a>,
    ) -> Checked<&'a [Typed<'a>]> {
        let draw = self.open_draw(name, arguments, env)?;
        let value = match name.text {
            "draw.int" => self.drawn_int(draw)?,
            "draw.unique" => self.drawn_once(draw)?,
            "draw.choice" => self.drawn_choice(draw)?,
            "draw.weighted" => self.drawn_by_weight(draw)?,
            "draw.decimal" | "draw.date" | "draw.timestamp" => self.drawn_logical(draw)?,
            "draw.row" if !HAS_TABLES => return Err(self.lacks_tables(draw.name.at)),
            "draw.row" => self.drawn_row(draw)?,
            _ => return self.drawing_node(draw),
        };
        Ok(self.arena.alloc([value]))
    }

    fn open_draw(&mut self, name: Word<'a>, arguments: &'a [Argument<'a>], env: Env<'a>) -> Checked<Draw<'a>> {
        let is_per = |argument: &&Argument| argument.label.is_some_and(|label| label.text == "per");
        let mut pers = arguments.iter().filter(is_per);
        let (per, second) = (pers.next(), pers.next());
        if let Some(second) = second {
            let message = format!("`per` of `{}` already has an argument", name.text);
            return Err(self.refuse(Code::Arguments, second.value.at, message, "join both in one text: \"{a} {b}\""));
        }
        let label = self.label_of(name, env, per.is_some());
        let constants = vec![self.options.seed.unwrap_or(0).into(), label.into()];
        let key = self.apply_with(KEY_NODE, constants, &[], name.at)?;
        // Stored IR can be given another seed, so nothing that is decided here may depend on this one.
        self.program[key.term].reach.unknown = true;
        let per = per.map(|per| self.argument(per.value, env).and_then(|x| self.as_integer(x, per.value.at)));
        let others: Vec<_> = arguments.iter().filter(|argument| !is_per(argument)).copied().collect();
        Ok(Draw { name, arguments: self.arena.alloc_slice_copy(&others), env, key, per: per.transpose()? })
    }

    /// The draw's 64 random bits.
    pub fn word_of(&mut self, draw: Draw<'a>) -> Checked<Typed<'a>> {
        let state = match draw.per {
            Some(per) => self.absorbed(None, &[per], draw.name.at)?,
            None => self.row_state(draw.name)?,
        };
        self.apply("__draw_word", &[state, draw.key], draw.name.at)
    }

    /// Calls the node of the draw's name.
    pub fn drawing_node(&mut self, draw: Draw<'a>) -> Checked<&'a [Typed<'a>]> {
        let Callable::Node(node) = self.callable(draw.name, draw.env)? else {
            unreachable!("no module or intrinsic has a dot in its name")
        };
        let supplied = match node.signature.supplied {
            Supplied::Nothing => vec![],
            Supplied::Word => vec![self.word_of(draw)?],
            Supplied::RowAndKey => vec![self.ordinal_of(draw)?, draw.key],
        };
        self.call_node(node, draw.name.at, &supplied, draw.arguments, draw.env)
    }

    /// The number that tells the draw's row from every other.
    fn ordinal_of(&mut self, draw: Draw<'a>) -> Checked<Typed<'a>> {
        let Word { text, at } = draw.name;
        let ordinal = match draw.per {
            Some(per) => per,
            None => self.row_number(draw.name)?,
        };
        self.adapt(ordinal, PortType::U64, at, &|| format!("`per` of `{text}`"))
    }
}
