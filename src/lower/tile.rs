//! A tile becomes one operation whose region appends text.
//!
//! Outside every projection, a hole's expression is lowered before the tile, and so is evaluated whichever arm is
//! taken. Inside one, it is lowered into the region, where it runs only when rendering reaches it.

use super::liveness;
use super::lowerer::{Lowered, Lowerer, Reported};
use super::operand::{Form, Operand, Reach};
use super::scope::{Definition, Element, Env};
use crate::diagnostic::{Code, Fault, Offset};
use crate::ir::{Block, Encoding, HoleFormat, HoleStyle, OperationKind, Projection, Wire, Wires};
use crate::syntax::ast::{Expr, ExprKind, Hole, Part, Tile, TileEncoding, Word};
use crate::value::PortType;

/// Where a part was written: the scope, and the statement of its tile.
#[derive(Clone, Copy)]
struct Origin {
    scope: usize,
    statement: u32,
}

/// What changes from block to block of a template.
#[derive(Clone, Copy)]
struct Place<'a> {
    elements: Option<&'a Element<'a>>,
    projections: usize,
    /// Whether the literal text so far leaves a JSON string open.
    in_string: bool,
    /// Whether this text is part of what the shape check reads.
    is_checked: bool,
}

/// What is gathered over the whole of one tile.
struct Rendering<'a> {
    tile: &'a Tile<'a>,
    reach: Reach,
    /// The text with each hole as `0`, each projection once, and each branch's first arm.
    shape: String,
    /// Outer wires that a projection passes to a module. The tile evaluates them even if the module does not.
    passed: Vec<Wire>,
}

impl<'a> Place<'a> {
    fn env(self, origin: Origin) -> Env<'a> {
        Env { scope: origin.scope, elements: self.elements }
    }

    fn pass(&mut self, text: &str) {
        let mut bytes = text.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => self.in_string = !self.in_string,
                b'\\' if self.in_string => _ = bytes.next(),
                _ => {}
            }
        }
    }
}

impl<'a> Lowerer<'a> {
    pub fn tile(&mut self, scope: usize, tile: &'a Tile<'a>) -> Lowered<Operand> {
        let is_checked = tile.encoding == TileEncoding::Json
            && !tile.in_string
            && self.scopes[scope].is_block()
            && !tile.name.text.starts_with("__");
        let place = Place { elements: None, projections: 0, in_string: tile.in_string, is_checked };
        let mut rendering = Rendering { tile, reach: Reach::default(), shape: String::new(), passed: Vec::new() };
        let origin = Origin { scope, statement: self.scopes[scope].statement };
        let text = self.text_of(tile.template, origin, place, &mut rendering)?;
        if is_checked {
            self.check_shape(tile.name, &rendering.shape)?;
        }
        Ok(text)
    }

    fn text_of(
        &mut self,
        parts: &'a [Part<'a>],
        origin: Origin,
        place: Place<'a>,
        rendering: &mut Rendering<'a>,
    ) -> Lowered<Operand> {
        let expansions = self.expansions;
        let mut region = self.template_block(parts, origin, place, rendering)?;
        if self.expansions != expansions {
            // A region runs all its operations, but a module's unread locals and arguments run only if folded.
            let live = liveness::upstream(&region, liveness::folded(&region, &self.options.registry));
            liveness::sweep(&mut region, &live);
            self.frame().has_gaps = true;
        }
        let operands = liveness::outer_wires(&region, &rendering.passed);
        let wire = self.emit(OperationKind::Tile(region), operands, &[PortType::Str], rendering.tile.name.at)?;
        Ok(Operand::new(wire, PortType::Str, rendering.reach))
    }

    #[cfg(feature = "json")]
    fn check_shape(&mut self, name: Word<'a>, shape: &str) -> Lowered<()> {
        let Err(why) = serde_json::from_str::<serde_json::Value>(shape) else { return Ok(()) };
        let message = format!("expected the tile `{}` to be one JSON document: {why}", name.text);
        let shown = &shape[..shape.floor_char_boundary(200)];
        let hint = format!("with 0 for each hole and each block once, it reads: {}", shown.replace(['\r', '\n'], " "));
        Err(self.report(Fault::new(Code::Shape, name.at, message).hint(hint)))
    }

    /// The check needs a JSON reader.
    #[cfg(not(feature = "json"))]
    fn check_shape(&mut self, _: Word<'a>, _: &str) -> Lowered<()> {
        Ok(())
    }

    fn template_block(
        &mut self,
        parts: &'a [Part<'a>],
        origin: Origin,
        mut place: Place<'a>,
        rendering: &mut Rendering<'a>,
    ) -> Lowered<Block> {
        let parts = self.spliced(parts, origin, rendering.tile, place.projections > 1)?;
        let (region, outer) = (self.new_region(), self.context.region);
        if place.projections > 0 {
            self.context.region = region;
        }
        let outcome = self.deeper(rendering.tile.name.at, |lowerer| {
            parts.into_iter().try_for_each(|(part, origin)| lowerer.part(part, origin, &mut place, region, rendering))
        });
        self.context.region = outer;
        outcome.map(|()| Block { operations: std::mem::take(&mut self.regions[region]) })
    }

    /// The parts of one block with earlier tiles spliced in, and neighbouring texts joined.
    fn spliced(
        &mut self,
        parts: &'a [Part<'a>],
        origin: Origin,
        tile: &Tile<'a>,
        trim: bool,
    ) -> Lowered<Vec<(Part<'a>, Origin)>> {
        let (mut waiting, mut spliced) = (vec![(parts.iter(), origin)], Vec::with_capacity(parts.len()));
        let mut texts = Vec::new();
        let join = |texts: &mut Vec<&'a str>, arena: &'a bumpalo::Bump| {
            let text = if let [only] = texts[..] { only } else { arena.alloc_str(&texts.concat()) };
            texts.clear();
            (!text.is_empty()).then_some((Part::Text(text), origin))
        };
        while let Some((rest, origin)) = waiting.last_mut() {
            let (Some(&part), origin) = (rest.next(), *origin) else {
                waiting.pop();
                continue;
            };
            if let Part::Text(text) = part {
                self.spend(text.len() / 256, tile.name.at)?;
                self.warn_of_line_ends(text, tile.name.at);
                self.warn_of_plain_braces(text, tile.name.at, Env::of(origin.scope), true);
                texts.push(text);
            } else if let Some((inner, origin)) = self.tile_to_splice(part, origin, tile.encoding) {
                self.spend(1 + inner.template.len() / 4, tile.name.at)?;
                waiting.push((inner.template.iter(), origin));
            } else {
                spliced.extend(join(&mut texts, self.arena));
                spliced.push((part, origin));
            }
        }
        spliced.extend(join(&mut texts, self.arena));
        if let (true, Some((Part::Text(text), _))) = (trim, spliced.first_mut()) {
            *text = text.trim_start();
        }
        if let (true, Some((Part::Text(text), _))) = (trim, spliced.last_mut()) {
            *text = text.trim_end();
        }
        Ok(spliced)
    }

    fn tile_to_splice(&self, part: Part<'a>, origin: Origin, encoding: TileEncoding) -> Option<(&'a Tile<'a>, Origin)> {
        let Part::Hole(Hole { value, declared: None, format: None, .. }) = part else { return None };
        let (Expr { kind: ExprKind::Name(name), .. }, env) = self.substituted(value, Env::of(origin.scope)) else {
            return None;
        };
        let scope = &self.scopes[env.scope];
        let slot = scope.slots[scope.slot_read_by(name)?];
        let reader = if env.scope == origin.scope { origin.statement } else { scope.statement };
        match slot.definition {
            Definition::Tile(tile) if tile.encoding == encoding && slot.statement < reader => {
                Some((tile, Origin { scope: env.scope, statement: slot.statement }))
            }
            _ => None,
        }
    }

    fn part(
        &mut self,
        part: Part<'a>,
        origin: Origin,
        place: &mut Place<'a>,
        region: usize,
        rendering: &mut Rendering<'a>,
    ) -> Lowered<()> {
        match part {
            Part::Text("") => Ok(()),
            Part::Text(text) => self.append(text, place, region, rendering),
            Part::Hole(hole) => self.hole(hole, origin, *place, region, rendering),
            Part::If { condition, then, otherwise } => {
                self.branch(condition, [then, otherwise], origin, *place, region, rendering)
            }
            Part::For { header, separator, body } => {
                self.projection((header, separator, body), origin, *place, region, rendering)
            }
            Part::Members(members) => self.members(members, origin, *place, region, rendering),
        }
    }

    fn write(
        &mut self,
        region: usize,
        kind: OperationKind,
        values: &[Operand],
        at: Offset,
        rendering: &mut Rendering<'a>,
    ) -> Lowered<()> {
        values.iter().for_each(|value| rendering.reach |= value.reach);
        let operation = self.operation(kind, values.iter().map(|value| value.wire).collect::<Wires>(), at)?;
        self.regions[region].push(operation);
        Ok(())
    }

    fn append(
        &mut self,
        text: &str,
        place: &mut Place<'a>,
        region: usize,
        rendering: &mut Rendering<'a>,
    ) -> Lowered<()> {
        place.pass(text);
        rendering.shape.push_str(if place.is_checked { text } else { "" });
        self.write(region, OperationKind::Append(text.into()), &[], rendering.tile.name.at, rendering)
    }

    /// Lowers the expression of a hole or a condition.
    fn rendered_value(
        &mut self,
        expression: &'a Expr<'a>,
        env: Env<'a>,
        rendering: &mut Rendering<'a>,
    ) -> Lowered<Operand> {
        let expansions = self.expansions;
        let value = self.expression(expression, env)?;
        if env.elements.is_some() && self.expansions != expansions {
            self.keep_outer_names(expression, env, rendering)?;
        }
        if matches!(value.port, PortType::Ext | PortType::Handle) || value.port.is_register() {
            return Err(self.unrenderable(value.port, expression.at));
        }
        self.adapt_later_name(value, expression.at)
    }

    fn keep_outer_names(
        &mut self,
        expression: &'a Expr<'a>,
        env: Env<'a>,
        rendering: &mut Rendering<'a>,
    ) -> Lowered<()> {
        let mut names = Vec::new();
        self.for_each_read(expression, |read| {
            if let ExprKind::Name(text) = read.kind
                && env.element(text).is_none()
                && std::ptr::eq(self.substituted(read, env).0, read)
            {
                names.push(Word { text, at: read.at });
            }
        });
        for name in names {
            if let Some(value) = self.find(name, env).transpose()? {
                rendering.reach |= value.reach;
                rendering.passed.push(value.wire);
            }
        }
        Ok(())
    }

    fn unrenderable(&mut self, port: PortType, at: Offset) -> Reported {
        let fault = Fault::new(Code::Type, at, format!("expected a value that a tile can write, found {port}"));
        self.report(fault.hint("interpolate it into a string first"))
    }

    fn hole(
        &mut self,
        hole: Hole<'a>,
        origin: Origin,
        place: Place<'a>,
        region: usize,
        rendering: &mut Rendering<'a>,
    ) -> Lowered<()> {
        let value = self.rendered_value(hole.value, place.env(origin), rendering)?;
        let value = self.declared_value(value, hole, rendering.tile)?;
        let encoding = match rendering.tile.encoding {
            _ if hole.raw => Encoding::Raw,
            TileEncoding::Text => Encoding::Raw,
            TileEncoding::Csv => Encoding::Csv,
            TileEncoding::Json if place.in_string => Encoding::JsonString,
            TileEncoding::Json if value.form == Form::JsonTileCall && hole.declared.is_none() => Encoding::Raw,
            TileEncoding::Json => Encoding::JsonValue,
        };
        self.warn_of_format(hole, value.port);
        rendering.shape.push_str(if place.is_checked { "0" } else { "" });
        let format = hole.format.map_or(HoleFormat::Base, |(_, format)| format);
        self.write(
            region,
            OperationKind::Hole(HoleStyle { format, encoding, required: false }),
            &[value],
            hole.value.at,
            rendering,
        )
    }

    fn declared_value(&mut self, value: Operand, hole: Hole<'a>, tile: &Tile<'a>) -> Lowered<Operand> {
        let Some(declared) = hole.declared.filter(|&declared| declared != value.port) else { return Ok(value) };
        let (at, found) = (hole.value.at, value.port);
        if tile.strict || self.options.strict {
            let fault =
                Fault::new(Code::Strict, at, format!("a strict tile expects {declared} in this hole, found {found}"));
            return Err(self.report(fault.hint("convert it with `as`")));
        }
        if found == PortType::Dyn {
            return Err(self.fail(Code::Type, at, format!("expected {declared} for this hole, found dyn")));
        }
        let value = self.adapt(value, value.operator_type(), at, &|| "a late value in a typed hole".into())?;
        self.adapt(value, declared, at, &|| "this hole".into())
    }

    fn branch(
        &mut self,
        condition: &'a Expr<'a>,
        [then, otherwise]: [&'a [Part<'a>]; 2],
        origin: Origin,
        place: Place<'a>,
        region: usize,
        rendering: &mut Rendering<'a>,
    ) -> Lowered<()> {
        let value = self.rendered_value(condition, place.env(origin), rendering)?;
        self.warn_of_condition(value.port, condition.at);
        let then = self.template_block(then, origin, place, rendering)?;
        let otherwise = self.template_block(otherwise, origin, Place { is_checked: false, ..place }, rendering)?;
        self.write(region, OperationKind::If { then, otherwise }, &[value], condition.at, rendering)
    }

    fn projection(
        &mut self,
        (header, separator, body): (Word<'a>, Option<&'a str>, &'a [Part<'a>]),
        origin: Origin,
        mut place: Place<'a>,
        region: usize,
        rendering: &mut Rendering<'a>,
    ) -> Lowered<()> {
        let default = if rendering.tile.encoding == TileEncoding::Text { "" } else { "," };
        let (mut projection, values) =
            self.open_projection(header, separator.unwrap_or(default), origin, &mut place)?;
        projection.body = self.template_block(body, origin, place, rendering)?;
        self.write(region, OperationKind::For(projection), &values, header.at, rendering)
    }

    /// A projection with no body yet, and what it reads. Makes `place` that of the body.
    fn open_projection(
        &mut self,
        header: Word<'a>,
        separator: &str,
        origin: Origin,
        place: &mut Place<'a>,
    ) -> Lowered<(Box<Projection>, Vec<Operand>)> {
        let (comprehension, values) = self.projection_source(header, place.env(origin))?;
        let mut elements = Vec::new();
        for (name, port) in comprehension.elements() {
            let value = Operand::new(self.frame().new_wire(*port), *port, Reach::default());
            place.elements =
                Some(self.arena.alloc(Element { name: self.arena.alloc_str(name), value, outer: place.elements }));
            elements.push(value.wire);
        }
        place.projections += 1;
        let (reads, separator) = (comprehension.reads().to_vec(), separator.into());
        Ok((Projection { comprehension, reads, separator, elements, body: Block::default() }.into(), values))
    }

    /// Which member is the last is known only at render, so they are rendered apart and their last comma is cut.
    fn members(
        &mut self,
        members: &'a [Part<'a>],
        origin: Origin,
        place: Place<'a>,
        region: usize,
        rendering: &mut Rendering<'a>,
    ) -> Lowered<()> {
        let at = rendering.tile.name.at;
        let text = self.text_of(members, origin, place, rendering)?;
        let text = self.apply("without_final_comma", &[text], at)?;
        if place.is_checked && rendering.shape.ends_with(',') {
            rendering.shape.pop();
        }
        let style = HoleStyle { format: HoleFormat::Base, encoding: Encoding::Raw, required: false };
        self.write(region, OperationKind::Hole(style), &[text], at, rendering)
    }
}
