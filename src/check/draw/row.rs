//! The row that a draw depends on: the coordinates and the tuple of each `for` and `@for` around it, or the numbers of a
//! table's row and of its ancestors.

use crate::check::checker::{Checked, Checker, Context};
use crate::check::scope::ScopeKind;
use crate::check::typed::{Class, Typed};
use crate::check::{InputRole, RegionId};
use crate::diagnostic::{Code, Offset};
use crate::nodes::Carries;
use crate::syntax::ast::Word;
use crate::value::{PortType, Value};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(in crate::check) struct RowId(u32);

/// What comes before a row's own parts.
#[derive(Clone, Copy)]
pub(in crate::check) enum RowStart {
    /// Its block's kind says.
    Block,
    Empty,
    /// Another row of the same block.
    Within(RowId),
    /// There is no row here.
    Absent,
}

pub(in crate::check) struct RowParts<'a> {
    /// Where its state is computed.
    region: RegionId,
    start: RowStart,
    parts: Vec<Typed<'a>>,
    /// It is worked out for the first draw that needs it.
    state: Option<Typed<'a>>,
}

impl<'a> Checker<'a> {
    pub fn add_row(&mut self, region: RegionId, start: RowStart, parts: Vec<Typed<'a>>) -> RowId {
        self.rows.push(RowParts { region, start, parts, state: None });
        RowId(self.rows.len() as u32 - 1)
    }

    fn current_row(&mut self) -> &mut RowParts<'a> {
        &mut self.rows[self.context.row.0 as usize]
    }

    /// The parts of the current row, to add to.
    pub fn row_parts(&mut self) -> &mut Vec<Typed<'a>> {
        &mut self.current_row().parts
    }

    pub(super) fn row_state(&mut self, draw: Word<'a>) -> Checked<Typed<'a>> {
        let RowParts { start, state, .. } = *self.current_row();
        if let Some(state) = state {
            return Ok(state);
        }
        let outer = match (start, self.scopes[self.context.block_scope].kind) {
            (RowStart::Empty, _) => None,
            (RowStart::Within(row), _) => {
                let context = Context { row, region: self.rows[row.0 as usize].region, ..self.context.clone() };
                Some(self.within(context, |checker| checker.deeper(draw.at, |checker| checker.row_state(draw)))?)
            }
            (RowStart::Block, ScopeKind::Body { outer }) => Some(self.cascaded_state(outer, draw)?),
            (RowStart::Block, ScopeKind::Root) => {
                self.provide_coordinate(draw.at);
                None
            }
            _ => {
                let message = format!("`{}` has no row here, where the rows are still being chosen", draw.text);
                return Err(self.refuse(Code::Misplaced, draw.at, message, "say what it depends on, with `per:`"));
            }
        };
        let parts = self.row_parts().clone();
        let state = self.absorbed(outer, &parts, draw.at)?;
        self.program[state.term].is_named = true;
        self.current_row().state = Some(state);
        Ok(state)
    }

    /// Passes the state of the block around a body into it.
    fn cascaded_state(&mut self, outer: usize, draw: Word<'a>) -> Checked<Typed<'a>> {
        let context = Context { binding: self.context.binding.clone(), ..self.scopes[outer].context.clone() };
        let state = self.within(context, |checker| checker.row_state(draw))?;
        // No name of a program's is spelt like it.
        let input = self.cascaded_input(Word { text: "draw.row", ..draw }, state);
        self.block().inputs.last_mut().expect("it was just added").shown = None;
        Ok(input)
    }

    /// A program that draws and has no coordinate gets one.
    fn provide_coordinate(&mut self, at: Offset) {
        if self.row_parts().is_empty() {
            let text = if self.scopes[0].names.contains_key("cycle") { "__cycle" } else { "cycle" };
            let cycle =
                self.add_input(Word { text, at }, Carries::coordinate(), InputRole::Coordinate, 0, Value::U64(0));
            self.row_parts().push(cycle);
        }
    }

    /// The state of a row that is `outer` and then these parts.
    pub(super) fn absorbed(&mut self, outer: Option<Typed<'a>>, parts: &[Typed<'a>], at: Offset) -> Checked<Typed<'a>> {
        let mut state = match outer {
            Some(outer) => outer,
            None => self.constant(Value::U64(0), at)?,
        };
        for &part in parts {
            let port = match part.stored().class() {
                Class::Unsigned => PortType::U64,
                Class::Signed => PortType::I64,
                Class::Float => PortType::F64,
                Class::Text | Class::Open | Class::Other => PortType::Str,
            };
            let part = Typed::new(part.term, part.port);
            let part = match port {
                _ if port == part.port => part,
                PortType::Str => self.apply_with("printf", vec!["{}".into()], &[part], at)?,
                _ => self.convert(part, port, at)?,
            };
            state = self.apply("__draw_row", &[state, part], at)?;
        }
        Ok(state)
    }

    /// The row's one coordinate, where that is all there is to it.
    pub(super) fn row_number(&mut self, draw: Word<'a>) -> Checked<Typed<'a>> {
        if self.context.row == self.scopes[0].context.row {
            self.provide_coordinate(draw.at);
        }
        let is_root = self.context.row == self.scopes[0].context.row;
        if let (RowStart::Empty, &[only], _) | (_, &[only], true) =
            (self.current_row().start, &self.row_parts()[..], is_root)
        {
            return Ok(only);
        }
        let message = format!(
            "`{}` needs one number for each row, and here a row has several, as in a `for` or a child table",
            draw.text
        );
        Err(self.refuse(Code::Misplaced, draw.at, message, "number the rows yourself, as in `per: a * 100 + b`"))
    }
}
