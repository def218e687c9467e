//! Tiles: a template becomes one term, whose pieces are texts, holes, branches and projections.
//!
//! A hole's value is needed only when rendering reaches it. Where it is `None`, a `text` tile is `None`, and the other
//! encodings write their own null.

use super::checker::{Checked, Checker, Context, Reported};
use super::comprehension::Usage;
use super::csv_fields::{Field, Separators};
use super::draw::RowStart;
use super::json_shape;
use super::scope::{Definition, Element, Env};
use super::text::Braced;
use super::typed::{Form, Reach, Typed};
use super::{Piece, Projection, TermId, TermKind};
use crate::diagnostic::{Code, Offset};
use crate::nodes::{Carries, has_truth};
use crate::syntax::ast::{Expr, ExprKind, Hole, Part, Tile, TileEncoding};
use crate::syntax::comprehension::Header;
use crate::value::{Encoding, HoleFormat, HoleStyle, PortType};

/// What changes from block to block of a template.
#[derive(Clone, Copy)]
struct Place<'a> {
    env: Env<'a>,
    projections: usize,
    /// Whether the literal text so far leaves a JSON or SQL string open.
    in_string: bool,
    field: Field,
}

/// A part, with the statement of the tile that it is written in.
type Spliced<'a> = (Part<'a>, u32);

/// What is gathered over the whole of one tile.
struct Rendering<'a> {
    tile: &'a Tile<'a>,
    separators: Separators,
}

impl Place<'_> {
    fn pass(&mut self, text: &str, encoding: TileEncoding) {
        let mut bytes = text.bytes();
        while let Some(byte) = bytes.next() {
            match (encoding, byte) {
                (TileEncoding::Json, b'"') | (TileEncoding::Sql, b'\'') => self.in_string = !self.in_string,
                (TileEncoding::Json, b'\\') if self.in_string => _ = bytes.next(),
                (TileEncoding::Csv, _) => self.field = self.field.after(byte),
                _ => {}
            }
        }
    }
}

impl<'a> Checker<'a> {
    pub fn tile(&mut self, scope: usize, tile: &'a Tile<'a>) -> Checked<Typed<'a>> {
        let place = Place { env: Env::of(scope), projections: 0, in_string: tile.in_string, field: Field::Start };
        let mut rendering = Rendering { tile, separators: Separators::default() };
        let pieces = self.pieces_of(tile.template, self.scopes[scope].statement, place, &mut rendering)?;
        self.refuse_other_separator(tile, rendering.separators)?;
        let has_loose_commas = self.check_shape(scope, tile, &pieces)?;
        let pieces = self.settled(pieces, tile.encoding, tile.name.at)?;
        let mut text = self.tile_term(pieces, tile.name.at)?;
        if has_loose_commas {
            text = self.apply("__without_loose_commas", &[text], tile.name.at)?;
        }
        Ok(text.in_form(Form::Tile { encoding: tile.encoding, nests: false }))
    }

    pub fn tile_term(&mut self, pieces: Vec<Piece<'a>>, at: Offset) -> Checked<Typed<'a>> {
        let (mut needs, mut waiting, mut has_projection) = (Vec::new(), vec![&pieces], false);
        while let Some(block) = waiting.pop() {
            for piece in block {
                match piece {
                    Piece::Text(_) => {}
                    Piece::Hole { value, .. } => needs.push(*value),
                    Piece::If { condition, then, otherwise } => {
                        needs.push(*condition);
                        waiting.extend([then, otherwise]);
                    }
                    Piece::For(projection) => {
                        needs.extend(
                            self.program.needs_of(&projection.tuples).chain(projection.elements.iter().copied()),
                        );
                        waiting.push(&projection.body);
                        has_projection = true;
                    }
                }
            }
        }
        let text = self.add_operation(TermKind::Tile(pieces), &needs, Carries::unknown(PortType::Str), at)?;
        self.program[text.term].reach.unknown |= has_projection;
        Ok(text)
    }

    /// Refuses a `json` tile that is not one document, unless it may be a fragment. Tells whether a comma can end up
    /// beside an empty directive.
    fn check_shape(&mut self, scope: usize, tile: &Tile<'a>, pieces: &[Piece<'a>]) -> Checked<bool> {
        if tile.encoding != TileEncoding::Json || tile.in_string {
            return Ok(false);
        }
        let shape = json_shape::check(pieces, &self.program, self.evaluator.purse());
        // Counts that could not be paid for were taken as unknown.
        self.spend(0, tile.name.at)?;
        match shape {
            Ok(has_loose_commas) => Ok(has_loose_commas),
            Err(_) if self.scopes[scope].is_module() || tile.name.text.starts_with("__") => Ok(false),
            Err(refusal) => {
                let mut fault = Self::refusal(Code::Shape, tile.name.at, refusal);
                fault.message =
                    format!("the tile `{}` is not always one JSON document: {}", tile.name.text, fault.message);
                Err(self.report(fault))
            }
        }
    }

    fn pieces_of(
        &mut self,
        parts: &'a [Part<'a>],
        statement: u32,
        mut place: Place<'a>,
        rendering: &mut Rendering<'a>,
    ) -> Checked<Vec<Piece<'a>>> {
        let (tile, start) = (rendering.tile, place.field);
        let parts = self.spliced(parts, statement, place, tile)?;
        self.spend(parts.len(), tile.name.at)?;
        let mut pieces = Vec::with_capacity(parts.len());
        self.deeper(tile.name.at, |checker| {
            for part in parts {
                pieces.push(checker.piece(part, &mut place, rendering)?);
            }
            Ok(())
        })?;
        match tile.encoding {
            TileEncoding::Csv => return self.quoted_fields(pieces, start, tile.name.at),
            TileEncoding::Json => json_shape::require_glued_holes(&mut pieces),
            TileEncoding::Sql => self.part_minus_signs(&mut pieces),
            TileEncoding::Text => {}
        }
        Ok(pieces)
    }

    /// Keeps a `-` apart from a negative number after it, with which it would start an SQL comment.
    fn part_minus_signs(&self, pieces: &mut [Piece<'a>]) {
        for index in 1..pieces.len() {
            let is_raw = matches!(pieces[index], Piece::Hole { style, .. } if style.encoding == Encoding::Raw);
            if let Piece::Text(text) = &mut pieces[index - 1]
                && text.ends_with('-')
                && !is_raw
            {
                *text = self.arena.alloc_str(&format!("{text} "));
            }
        }
    }

    /// The parts of one block with earlier tiles spliced in, and neighbouring texts joined.
    fn spliced(
        &mut self,
        parts: &'a [Part<'a>],
        statement: u32,
        place: Place<'a>,
        tile: &Tile<'a>,
    ) -> Checked<Vec<Spliced<'a>>> {
        let (mut waiting, mut spliced) = (vec![(parts.iter(), statement)], Vec::with_capacity(parts.len()));
        let mut texts = Vec::new();
        let join = |texts: &mut Vec<&'a str>, arena: &'a bumpalo::Bump| {
            let text = if let [only] = texts[..] { only } else { arena.alloc_str(&texts.concat()) };
            texts.clear();
            (!text.is_empty()).then_some((Part::Text(text), statement))
        };
        while let Some((rest, statement)) = waiting.last_mut() {
            let (Some(&part), statement) = (rest.next(), *statement) else {
                waiting.pop();
                continue;
            };
            if let Part::Text(text) = part {
                self.spend(text.len() / 256, tile.name.at)?;
                self.refuse_plain_braces(text, tile, place.env)?;
                texts.push(text);
            } else if let Part::Hole(Hole {
                value: &Expr { kind: ExprKind::Name(name), .. },
                declared: None,
                format: None,
                ..
            }) = part
                && let Some((inner, statement)) = self.earlier_tile(name, place.env, statement)
                && inner.encoding == tile.encoding
            {
                self.spend(1 + inner.template.len() / 4, tile.name.at)?;
                waiting.push((inner.template.iter(), statement));
            } else {
                spliced.extend(join(&mut texts, self.arena));
                spliced.push((part, statement));
            }
        }
        spliced.extend(join(&mut texts, self.arena));
        if let (2.., Some((Part::Text(text), _))) = (place.projections, spliced.first_mut()) {
            *text = text.trim_start();
        }
        if let (2.., Some((Part::Text(text), _))) = (place.projections, spliced.last_mut()) {
            *text = text.trim_end();
        }
        Ok(spliced)
    }

    /// The tile that `name` stands for and its statement, if that comes before `reader` in the same scope.
    pub fn earlier_tile(&self, name: &str, env: Env<'a>, reader: u32) -> Option<(&'a Tile<'a>, u32)> {
        let scope = &self.scopes[env.scope];
        let slot = scope.slots[scope.slot_read_by(name).filter(|_| env.element(name).is_none())?];
        match slot.definition {
            Definition::Tile(tile) if slot.statement < reader => Some((tile, slot.statement)),
            _ => None,
        }
    }

    fn refuse_plain_braces(&mut self, text: &'a str, tile: &Tile<'a>, env: Env<'a>) -> Checked<()> {
        // With other delimiters, `${name}` is text that is meant.
        let is_meant_as_hole =
            |&(before, _, braced): &(&str, &str, Braced)| braced == Braced::Closed && !before.ends_with('$');
        let Some((_, name, _)) = self.braced_names(text, env).find(is_meant_as_hole) else { return Ok(()) };
        let message = format!("`{name}` in braces would stay plain text, since a tile does not interpolate");
        Err(self.refuse(Code::Ambiguous, tile.name.at, message, format!("write the hole `${{{name}}}`")))
    }

    fn piece(
        &mut self,
        (part, statement): Spliced<'a>,
        place: &mut Place<'a>,
        rendering: &mut Rendering<'a>,
    ) -> Checked<Piece<'a>> {
        match part {
            Part::Text(text) => {
                rendering.separators.note(text, place.field);
                place.pass(text, rendering.tile.encoding);
                Ok(Piece::Text(text))
            }
            Part::Hole(hole) => self.hole(hole, place, rendering),
            Part::If { condition, then, otherwise } => {
                self.branch(condition, [then, otherwise], statement, *place, rendering)
            }
            Part::For { header, separator, body } => {
                self.projection((header, separator, body), statement, *place, rendering)
            }
        }
    }

    fn hole(&mut self, hole: Hole<'a>, place: &mut Place<'a>, rendering: &mut Rendering<'a>) -> Checked<Piece<'a>> {
        let (tile, at) = (rendering.tile, hole.value.at);
        let value = self.expression(hole.value, place.env)?;
        let mut value = self.hole_value(value, hole, tile)?;
        let nests = value.form == Form::Tile { encoding: tile.encoding, nests: true } && hole.declared.is_none();
        let encoding = match tile.encoding {
            _ if hole.raw => Encoding::Raw,
            TileEncoding::Json if place.in_string => Encoding::JsonString,
            _ if nests => Encoding::Raw,
            TileEncoding::Text => Encoding::Raw,
            TileEncoding::Csv if place.field == Field::Quoted => {
                value = self.inside_quotes(value, at)?;
                Encoding::Raw
            }
            TileEncoding::Csv => Encoding::Csv,
            TileEncoding::Json
                if matches!(value.form, Form::Tile { encoding: TileEncoding::Json, .. })
                    && hole.declared.is_none()
                    && hole.format.is_none() =>
            {
                return Err(self.unnested_tile(at));
            }
            TileEncoding::Json => Encoding::JsonValue,
            TileEncoding::Sql if place.in_string => {
                let message = "expected a hole outside quotes, since a `sql` tile writes each as a whole literal";
                return Err(self.refuse(Code::Shape, at, message, "remove the quotes, and join the text in the hole"));
            }
            TileEncoding::Sql => Encoding::Sql,
        };
        rendering.separators.note_hole(encoding, value.port);
        place.field = place.field.after(b'0');
        // Where a whole value stands, `settled` gives a raw hole its null.
        let is_whole_value = matches!(tile.encoding, TileEncoding::Json | TileEncoding::Sql)
            && !place.in_string
            && (!nests || self.can_be_none(value.term));
        let required = encoding == Encoding::Raw && (tile.encoding == TileEncoding::Text || is_whole_value);
        let (value, format) = match value.is_logical() {
            true => self.logical_hole(value, hole.format, encoding, at)?,
            false => (value, hole.format.map_or(HoleFormat::Base, |(_, format)| format)),
        };
        Ok(Piece::Hole {
            value: value.term,
            style: HoleStyle { format, encoding, required },
            position: self.position(at),
        })
    }

    /// Whether the text of a tile can be `None`. Most cannot, and then nest with no test.
    fn can_be_none(&self, text: TermId) -> bool {
        fn has_required_hole(pieces: &[Piece]) -> bool {
            pieces.iter().any(|piece| match piece {
                Piece::Text(_) => false,
                Piece::Hole { style, .. } => style.required,
                Piece::If { then, otherwise, .. } => has_required_hole(then) || has_required_hole(otherwise),
                Piece::For(projection) => has_required_hole(&projection.body),
            })
        }
        if let TermKind::Tile(pieces) = &self.program[text].kind { has_required_hole(pieces) } else { true }
    }

    fn unnested_tile(&mut self, at: Offset) -> Reported {
        let message = "this is the text of a `json` tile, which could nest here or be written as a string";
        let fix = "move that tile above this one and name it directly, or write `${p!}` to nest it or `${p : str}` for a string";
        self.refuse(Code::Ambiguous, at, message, fix)
    }

    /// A hole's value in its declared type, if a tile can write that in the hole's format.
    fn hole_value(&mut self, mut value: Typed<'a>, hole: Hole<'a>, tile: &Tile<'a>) -> Checked<Typed<'a>> {
        let (at, found) = (hole.value.at, value.port);
        if matches!(found, PortType::Ext | PortType::Handle) || found.is_register() {
            let message = format!("expected a value that a tile can write, found {found}");
            return Err(self.refuse(Code::Type, at, message, "interpolate it into a string first"));
        }
        self.carries(value).as_number().map_err(|refusal| self.report(Self::refusal(Code::Type, at, refusal)))?;
        let found = value.written_type();
        match hole.declared.filter(|&declared| declared != found) {
            Some(declared) if tile.strict || self.options.strict => {
                let message = format!("a strict tile expects {declared} in this hole, found {found}");
                return Err(self.refuse(Code::Strict, at, message, "convert it with `as`"));
            }
            Some(declared) if found.port == PortType::Dyn && value.form != Form::None => {
                return Err(self.fail(Code::Type, at, format!("expected {declared} for this hole, found dyn")));
            }
            Some(declared) => value = self.adapt_to(value, declared, at, &|| "this hole".into())?,
            None => {}
        }
        match hole.format {
            Some((text, format)) if value.logical.is_none() && !format.fits(value.port) => {
                let message = format!("the format `{text}` does nothing to a value of type {}", value.port);
                Err(self.refuse(Code::Type, at, message, HoleFormat::LIST))
            }
            _ => Ok(value),
        }
    }

    fn branch(
        &mut self,
        condition: &'a Expr<'a>,
        arms: [&'a [Part<'a>]; 2],
        statement: u32,
        place: Place<'a>,
        rendering: &mut Rendering<'a>,
    ) -> Checked<Piece<'a>> {
        let value = self.condition(condition, place.env)?;
        if !has_truth(value.port) || value.is_logical() && !value.is_decimal() {
            let message =
                format!("expected a condition, found {}, which is neither true nor false", value.written_type());
            return Err(self.refuse(Code::Type, condition.at, message, "compare it, or its length, with something"));
        }
        let (decided, was_untaken) = (self.decided(value, condition.at), self.context.is_untaken);
        self.context.is_untaken = was_untaken || decided == Some(false);
        let then = self.pieces_of(arms[0], statement, place, rendering);
        self.context.is_untaken = was_untaken || decided == Some(true);
        let otherwise = self.pieces_of(arms[1], statement, place, rendering);
        self.context.is_untaken = was_untaken;
        Ok(Piece::If { condition: value.term, then: then?, otherwise: otherwise? })
    }

    fn projection(
        &mut self,
        (header, separator, body): (&'a Header<'a>, Option<&'a str>, &'a [Part<'a>]),
        statement: u32,
        mut place: Place<'a>,
        rendering: &mut Rendering<'a>,
    ) -> Checked<Piece<'a>> {
        let separator = separator.unwrap_or(if rendering.tile.encoding == TileEncoding::Text { "" } else { "," });
        rendering.separators.note(separator, place.field);
        let mut projection = self.open_projection(header, separator, &mut place)?;
        let parts = projection.elements.iter().map(|&element| self.typed(element)).collect();
        let row = self.add_row(projection.region, RowStart::Within(self.context.row), parts);
        let context = Context { region: projection.region, row, ..self.context.clone() };
        projection.body = self.within(context, |checker| checker.pieces_of(body, statement, place, rendering))?;
        Ok(Piece::For(projection))
    }

    /// A projection with no body yet. Makes `place` that of the body.
    fn open_projection(
        &mut self,
        header: &'a Header<'a>,
        separator: &'a str,
        place: &mut Place<'a>,
    ) -> Checked<Box<Projection<'a>>> {
        let (tuples, named, _) = self.comprehension(header, place.env, Usage::Projection)?;
        let (region, mut elements) = (self.new_region(), Vec::new());
        for (name, carries) in named {
            let value = self.add_term(TermKind::Element, &[], carries, name.at);
            let term = &mut self.program[value.term];
            (term.region, term.reach, term.is_named) = (region, Reach::UNKNOWN, true);
            place.env.elements = Some(self.arena.alloc(Element { name: name.text, value, outer: place.env.elements }));
            elements.push(value.term);
        }
        place.projections += 1;
        Ok(Projection { tuples, separator, elements, region, body: Vec::new() }.into())
    }

    /// Drops the branches that are never taken, and says what a `None` does to a raw hole and to a projection.
    pub fn settled(&mut self, pieces: Vec<Piece<'a>>, encoding: TileEncoding, at: Offset) -> Checked<Vec<Piece<'a>>> {
        let mut settled = Vec::with_capacity(pieces.len());
        for piece in pieces {
            match piece {
                Piece::If { condition, then, otherwise } => match self.decided(self.typed(condition), at) {
                    Some(truth) => settled.extend(self.settled(if truth { then } else { otherwise }, encoding, at)?),
                    None => {
                        let (then, otherwise) =
                            (self.settled(then, encoding, at)?, self.settled(otherwise, encoding, at)?);
                        settled.push(Piece::If { condition, then, otherwise });
                    }
                },
                Piece::For(projection) => settled.push(self.settled_projection(projection, encoding, at)?),
                Piece::Hole { value, style: HoleStyle { required: true, encoding: Encoding::Raw, .. }, .. }
                    if encoding != TileEncoding::Text =>
                {
                    let null = if encoding == TileEncoding::Sql { "NULL" } else { "null" };
                    settled.push(self.unless_none(value, Piece::Text(null), piece, at)?);
                }
                Piece::Text("") => {}
                other => settled.push(other),
            }
        }
        Ok(settled)
    }

    fn settled_projection(
        &mut self,
        mut projection: Box<Projection<'a>>,
        encoding: TileEncoding,
        at: Offset,
    ) -> Checked<Piece<'a>> {
        let (context, body) =
            (Context { region: projection.region, ..self.context.clone() }, std::mem::take(&mut projection.body));
        projection.body = self.within(context, |checker| checker.settled(body, encoding, at))?;
        let (sources, mut piece) = (projection.tuples.reads.clone(), Piece::For(projection));
        for value in sources {
            let style = HoleStyle {
                format: HoleFormat::Base,
                encoding: Encoding::Raw,
                required: encoding == TileEncoding::Text,
            };
            piece = self.unless_none(value, Piece::Hole { value, style, position: None }, piece, at)?;
        }
        Ok(piece)
    }

    fn unless_none(
        &mut self,
        value: TermId,
        if_none: Piece<'a>,
        otherwise: Piece<'a>,
        at: Offset,
    ) -> Checked<Piece<'a>> {
        let condition = self.apply("is_none", &[self.typed(value)], at)?.term;
        Ok(Piece::If { condition, then: vec![if_none], otherwise: vec![otherwise] })
    }

    fn typed(&self, term: TermId) -> Typed<'a> {
        Typed::new(term, self.program[term].port)
    }
}
