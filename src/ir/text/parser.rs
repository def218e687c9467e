//! Parses IR text into a unit, which is not yet verified.

use rustc_hash::FxHashMap;

use super::lexer::{Lexer, Token};
use crate::diagnostic::{Code, Diagnostic, Event, Limits, Position};
use crate::ir::VERSION;
use crate::ir::term::{Attribute, Keyword, MAX_TERM_DEPTH, Term};
use crate::ir::verify::{Part, Place};
use crate::ir::{
    Block, Cursor, Function, Initializer, Input, InputKind, Modifiers, Name, Operation, OperationKind, Output,
    Projection, Reference, TableDefinition, Traversal, Unit, Wire, Wires,
};
use crate::value::{PortType, Value};

type Parsed<T> = Result<T, Diagnostic>;

/// Where in the text each part of a unit stands.
type Places = Vec<(Place, Position)>;

/// Gives the text's version first.
pub(in crate::ir) fn parse(text: &str, limits: &Limits) -> Parsed<(u32, Unit, Places)> {
    if text.len() > limits.source_bytes {
        let message = format!("the text is longer than the limit `source_bytes` of {}", limits.source_bytes);
        return Err(Diagnostic::new(Code::Limit, message));
    }
    let mut lexer = Lexer::new(text);
    let (token, position) = lexer.next()?;
    let mut parser = Parser {
        lexer,
        token,
        position,
        nesting: limits.nesting,
        places: Vec::new(),
        references: Vec::new(),
        function_index: 0,
        operation_count: 0,
        wires: FxHashMap::default(),
        types: Vec::new(),
    };
    Ok((parser.version()?, parser.unit()?, parser.places))
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    position: Position,
    nesting: usize,
    places: Vec<(Place, Position)>,
    /// Each `@name` that was read. Until all functions are known, its place here stands for the function's index.
    references: Vec<&'a str>,
    function_index: usize,
    operation_count: usize,
    wires: FxHashMap<&'a str, Wire>,
    types: Vec<PortType>,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Parsed<()> {
        (self.token, self.position) = self.lexer.next()?;
        Ok(())
    }

    fn unexpected(&self, expected: &str) -> Diagnostic {
        Diagnostic::new(Code::Syntax, format!("expected {expected}, found {}", self.token)).at(self.position)
    }

    /// Takes the token if `read` makes something of it.
    fn take<T>(&mut self, expected: &str, read: impl FnOnce(&Token<'a>) -> Option<T>) -> Parsed<T> {
        let value = read(&self.token).ok_or_else(|| self.unexpected(expected))?;
        self.advance().map(|()| value)
    }

    fn accept(&mut self, token: Token) -> Parsed<bool> {
        if self.token == token { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn expect(&mut self, token: Token) -> Parsed<()> {
        if self.token == token { self.advance() } else { Err(self.unexpected(&token.to_string())) }
    }

    fn flag(&mut self, word: &str) -> Parsed<bool> {
        self.accept(Token::Word(word))
    }

    fn after<T>(&mut self, word: &str, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(Token::Word(word))?;
        read(self)
    }

    fn optional<T>(&mut self, word: &str, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.flag(word)?.then(|| read(self)).transpose()
    }

    /// Items between parentheses and commas.
    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect(Token::Mark('('))?;
        let mut items = Vec::new();
        while !self.accept(Token::Mark(')'))? {
            if !items.is_empty() {
                self.take("`,` or `)`", |token| (*token == Token::Mark(',')).then_some(()))?;
            }
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn word<T>(&mut self, expected: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        self.take(expected, |token| if let Token::Word(word) = token { read(word) } else { None })
    }

    fn keyword<K: Keyword>(&mut self) -> Parsed<K> {
        let words = || K::WORDS.iter().map(|(_, word)| format!("`{word}`")).collect::<Vec<_>>().join(", ");
        self.word("", K::from_word).map_err(|_| self.unexpected(&format!("one of {}", words())))
    }

    fn name(&mut self) -> Parsed<Name> {
        self.take("a string", |token| if let Token::Text(text) = token { Some(text.as_str().into()) } else { None })
    }

    fn number(&mut self) -> Parsed<u32> {
        self.take(
            "a whole number",
            |token| if let Token::Integer(number) = *token { number.try_into().ok() } else { None },
        )
    }

    fn source_position(&mut self) -> Parsed<Option<Position>> {
        let counted = |parser: &mut Self| match parser.token {
            Token::Integer(0) => Err(parser.unexpected("a line or column from 1")),
            _ => parser.number(),
        };
        self.optional("at", |parser| {
            let line = counted(parser)?;
            parser.expect(Token::Mark(':'))?;
            Ok(Position { line, column: counted(parser)? })
        })
    }

    fn function_label(&mut self) -> Parsed<&'a str> {
        self.take(
            "a function such as `@0`",
            |token| if let Token::Function(label) = *token { Some(label) } else { None },
        )
    }

    fn function_reference(&mut self) -> Parsed<u32> {
        let label = self.function_label()?;
        self.references.push(label);
        Ok(self.references.len() as u32 - 1)
    }

    fn wire(&mut self) -> Parsed<Wire> {
        let name =
            self.take("a wire such as `%0`", |token| if let Token::Wire(name) = *token { Some(name) } else { None })?;
        Ok(*self.wires.entry(name).or_insert_with(|| {
            self.types.push(PortType::U64);
            Wire(self.types.len() as u32 - 1)
        }))
    }

    fn definition(&mut self) -> Parsed<Wire> {
        let wire = self.wire()?;
        self.expect(Token::Mark(':'))?;
        self.types[wire.index()] = self.word("a type", PortType::from_keyword)?;
        Ok(wire)
    }

    fn named_wire(&mut self) -> Parsed<(Name, Wire)> {
        let name = self.name()?;
        self.expect(Token::Mark('='))?;
        Ok((name, self.wire()?))
    }

    fn term(&mut self, depth: usize) -> Parsed<Term> {
        if depth > MAX_TERM_DEPTH {
            let message = format!("an attribute nests deeper than the limit of {MAX_TERM_DEPTH}");
            return Err(Diagnostic::new(Code::Limit, message).at(self.position));
        }
        let mut term = self.take("an attribute", |token| match token {
            Token::Integer(number) => Some(Term::Integer(*number)),
            Token::Float(number) => Some(Term::Float(*number)),
            Token::Word(word @ ("inf" | "NaN")) => word.parse().ok().map(Term::Float),
            Token::Text(text) => Some(Term::Text(text.as_str().into())),
            Token::Word(word) => Some(Term::Form((*word).into(), Vec::new())),
            _ => None,
        })?;
        if let (Term::Form(_, arguments), Token::Mark('(')) = (&mut term, &self.token) {
            *arguments = self.list(|parser| parser.term(depth + 1))?;
        }
        Ok(term)
    }

    fn attribute<T: Attribute>(&mut self) -> Parsed<T> {
        let start = self.position;
        let term = self.term(0)?;
        let unfit = || Diagnostic::new(Code::Syntax, format!("expected {}, found `{term}`", T::EXPECTED)).at(start);
        T::from_term(&term).ok_or_else(unfit)
    }

    /// Notes that a part starts at the current token.
    fn mark(&mut self, part: Part) {
        self.places.push((Place { function: self.function_index, part }, self.position));
    }

    /// Takes `word`, if it is next, as the start of a part.
    fn starts(&mut self, word: &str, part: Part) -> Parsed<bool> {
        if self.token == Token::Word(word) {
            self.mark(part);
        }
        self.flag(word)
    }

    fn version(&mut self) -> Parsed<u32> {
        self.expect(Token::Word("dynadat"))?;
        self.expect(Token::Word("ir"))?;
        let Some(version) = (1..=VERSION).find(|&version| self.token == Token::Integer(version.into())) else {
            return Err(self.unexpected(&format!("IR text of version 1 to {VERSION}")));
        };
        self.advance()?;
        Ok(version)
    }

    fn unit(&mut self) -> Parsed<Unit> {
        let label = self.optional("label", Self::name)?.unwrap_or_else(|| "<ir>".into());
        let strict = self.flag("strict")?;
        let mut unit = Unit {
            label,
            strict,
            functions: Vec::new(),
            entry_points: Vec::new(),
            tables: Vec::new(),
            log: Vec::new(),
        };
        while self.starts("entry", Part::EntryPoint(unit.entry_points.len()))? {
            let name = self.name()?;
            self.expect(Token::Mark('='))?;
            unit.entry_points.push((name, self.function_reference()?));
        }
        while self.starts("table", Part::Table(unit.tables.len()))? {
            unit.tables.push(self.table()?);
        }
        while self.flag("log")? {
            unit.log.push(Event::new(self.keyword()?, &*self.name()?, self.source_position()?));
        }
        let mut indices = FxHashMap::default();
        while self.token != Token::End {
            self.function_index = unit.functions.len();
            self.mark(Part::Function);
            self.expect(Token::Word("function"))?;
            if matches!(self.token, Token::Function(label) if indices.contains_key(label)) {
                return Err(self.unexpected("a label that no earlier function has"));
            }
            indices.insert(self.function_label()?, self.function_index as u32);
            unit.functions.push(self.function()?);
        }
        // A label that no function has becomes an index that none has, which the verifier reports.
        let bodies = unit
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.traversals)
            .map(|traversal| &mut traversal.body);
        let tables = unit.tables.iter_mut().map(|table| &mut table.function);
        for reference in bodies.chain(tables).chain(unit.entry_points.iter_mut().map(|(_, function)| function)) {
            *reference = indices.get(self.references[*reference as usize]).copied().unwrap_or(u32::MAX);
        }
        Ok(unit)
    }

    fn table(&mut self) -> Parsed<TableDefinition> {
        let name = self.name()?;
        self.expect(Token::Mark('='))?;
        let (function, parent) = (self.function_reference()?, self.optional("in", Self::name)?);
        let (key, mut references) =
            (self.optional("key", |parser| parser.list(Self::name))?.unwrap_or_default(), Vec::new());
        while self.flag("references")? {
            references.push(Reference { table: self.name()?, columns: self.list(Self::name)? });
        }
        let wide = self.optional("wide", |parser| parser.list(Self::name))?.unwrap_or_default();
        Ok(TableDefinition { name, function, parent, key, references, wide })
    }

    fn function(&mut self) -> Parsed<Function> {
        let mut function = Function { name: self.name()?, ..Function::default() };
        self.expect(Token::Mark('{'))?;
        (self.wires, self.operation_count) = (FxHashMap::default(), 0);
        while !self.accept(Token::Mark('}'))? {
            if self.starts("input", Part::Input(function.inputs.len()))? {
                function.inputs.push(self.input()?);
            } else if self.starts("output", Part::Output(function.outputs.len()))? {
                function.outputs.push(self.output(function.outputs.len())?);
            } else if self.starts("initializer", Part::Initializer(function.initializers.len()))? {
                let (name, value) = self.named_wire()?;
                let (input, fallback) = (self.after("into", Self::number)?, self.optional("fallback", Self::number)?);
                function.initializers.push(Initializer { name, value, input, fallback });
            } else if self.starts("cursor", Part::Cursor(function.cursors.len()))? {
                function.cursors.push(self.cursor()?);
            } else if self.starts("traversal", Part::Traversal(function.traversals.len()))? {
                function.traversals.push(self.traversal()?);
            } else {
                self.operation(&mut function.body, 0)?;
            }
        }
        function.types = std::mem::take(&mut self.types);
        Ok(function)
    }

    fn input(&mut self) -> Parsed<Input> {
        let (kind, name, wire) = (self.keyword()?, self.name()?, self.definition()?);
        let default = match self.accept(Token::Mark('='))? {
            true => self.attribute()?,
            false if kind == InputKind::Coordinate => Value::U64(0),
            false => Value::None,
        };
        Ok(Input { name, kind, wire, default, position: self.source_position()? })
    }

    fn output(&mut self, index: usize) -> Parsed<Output> {
        let (origin, (name, wire)) = (self.keyword()?, self.named_wire()?);
        let logical = self.optional("as", Self::attribute)?;
        let modifiers =
            Modifiers { constant: self.flag("const")?, shared: self.flag("shared")?, volatile: self.flag("volatile")? };
        let statement = self.optional("statement", Self::number)?.unwrap_or(index as u32);
        Ok(Output { name, wire, logical, origin, modifiers, statement })
    }

    fn cursor(&mut self) -> Parsed<Cursor> {
        Ok(Cursor {
            name: self.name()?,
            start: self.optional("from", Self::wire)?,
            end: self.after("to", Self::wire)?,
            over: self.optional("over", Self::wire)?,
            open: self.flag("open")?,
            ordinal: self.after("ordinal", Self::number)?,
        })
    }

    fn reads(&mut self) -> Parsed<Vec<(Name, Wire)>> {
        Ok(self.optional("reads", |parser| parser.list(Self::named_wire))?.unwrap_or_default())
    }

    fn traversal(&mut self) -> Parsed<Traversal> {
        Ok(Traversal {
            body: self.function_reference()?,
            reads: self.reads()?,
            cascaded: self.optional("cascades", |parser| parser.list(Self::wire))?.unwrap_or_default(),
            comprehension: self.attribute()?,
            position: self.source_position()?,
        })
    }

    fn operation(&mut self, block: &mut Block, depth: usize) -> Parsed<()> {
        self.head(block)?;
        match block.operations.last_mut().map(|operation| &mut operation.kind) {
            Some(OperationKind::Tile(body)) => self.region(body, depth),
            Some(OperationKind::For(projection)) => self.region(&mut projection.body, depth),
            Some(OperationKind::If { then, otherwise }) => {
                self.region(then, depth)?;
                if self.flag("else")? { self.region(otherwise, depth) } else { Ok(()) }
            }
            _ => Ok(()),
        }
    }

    fn region(&mut self, block: &mut Block, depth: usize) -> Parsed<()> {
        if depth > self.nesting {
            let message = format!("regions nest deeper than the limit `nesting` of {}", self.nesting);
            return Err(Diagnostic::new(Code::Limit, message).at(self.position));
        }
        self.expect(Token::Mark('{'))?;
        while !self.accept(Token::Mark('}'))? {
            self.operation(block, depth + 1)?;
        }
        Ok(())
    }

    /// Adds an operation whose regions are still empty. It is apart from `operation` to keep that recursion's frames small.
    fn head(&mut self, block: &mut Block) -> Parsed<()> {
        self.mark(Part::Operation(self.operation_count));
        self.operation_count += 1;
        let mut results = Wires::new();
        if matches!(self.token, Token::Wire(_)) {
            results.push(self.definition()?);
            while self.accept(Token::Mark(','))? {
                results.push(self.definition()?);
            }
            self.expect(Token::Mark('='))?;
        }
        let is_known =
            |word: &&str| ["constant", "call", "choose", "tile", "append", "hole", "if", "for"].contains(word);
        let (operands, kind) = match self.word("an operation", |word| Some(word).filter(is_known))? {
            "constant" => (Vec::new(), OperationKind::Constant(self.attribute()?)),
            "call" => {
                let node = match self.token {
                    Token::Text(_) => self.name()?,
                    _ => self.word("a node's name", |word| Some(word.into()))?,
                };
                let operands = self.list(Self::wire)?;
                let constants = self.optional("with", |parser| parser.list(Self::attribute))?.unwrap_or_default();
                (operands, OperationKind::Call { node, constants })
            }
            "choose" => (self.list(Self::wire)?, OperationKind::Choose),
            "tile" => (self.list(Self::wire)?, OperationKind::Tile(Block::default())),
            "append" => (Vec::new(), OperationKind::Append(self.name()?.to_string())),
            "hole" => (self.list(Self::wire)?, OperationKind::Hole(self.attribute()?)),
            "if" => (self.list(Self::wire)?, OperationKind::If { then: Block::default(), otherwise: Block::default() }),
            _ => {
                let elements = self.list(Self::definition)?;
                let (reads, operands) = self.reads()?.into_iter().unzip();
                let comprehension = self.attribute()?;
                let separator = self.optional("separator", Self::name)?.unwrap_or_default().to_string();
                let projection = Projection { comprehension, reads, separator, elements, body: Block::default() };
                (operands, OperationKind::For(Box::new(projection)))
            }
        };
        block.operations.push(Operation {
            kind,
            operands: operands.into(),
            results,
            binding: self.optional("in", Self::name)?.unwrap_or_default(),
            volatile: self.flag("volatile")?,
            strict_values: self.flag("strict_values")?,
            position: self.source_position()?,
        });
        Ok(())
    }
}
