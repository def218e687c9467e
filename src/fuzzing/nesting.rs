//! Reads a program's syntax tree for which constructs lie within which, and for its `json` tiles.
//!
//! A call of one of the program's modules holds that module's body, and a hole that names a tile holds that tile. The
//! tree is read, and not the generator's intentions, so a pair counts only if it was really written.

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use crate::diagnostic::{Limits, Offset};
use crate::syntax::ast::{Expr, ExprKind, Module, Operator, Part, Statement, Tile, TileEncoding};
use crate::syntax::comprehension::{Base, Header, Item, List, SourceKind};
use crate::syntax::{Delimiters, Parser};

/// A generated program is far shallower. What lies deeper is taken to hold a raw hole, and nothing else.
const DEEPEST: usize = 200;

macro_rules! constructs {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Something that can hold expressions.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        enum Construct { $($(#[$doc])* $name,)* }

        const CONSTRUCTS: &[Construct] = &[$($name),*];
    };
}

constructs! {
    /// Of a `for` statement.
    Body,
    Const,
    Volatile,
    /// The body of a module that is called.
    Module,
    /// Of a module.
    Argument,
    /// Of a node.
    Call,
    Cast,
    /// Of an `if`.
    Condition,
    Branch,
    /// `&&` or `||`.
    Logic,
    /// `??`, `default_or` or `coalesce`.
    Fallback,
    Interpolation,
    Tile,
    /// A tile that a hole names.
    Splice,
    TileIf,
    TileFor,
    /// What follows `in`, where that holds an expression.
    Source,
    Predicate,
}

use Construct::*;

/// A bit for each construct, and `RAW_HOLE`.
type Held = u32;

const RAW_HOLE: Held = 1 << CONSTRUCTS.len();

/// For each construct, those that were found within it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pairs([Held; CONSTRUCTS.len()]);

impl Pairs {
    pub fn add(&mut self, other: &Self) {
        for (held, more) in self.0.iter_mut().zip(other.0) {
            *held |= more;
        }
    }

    /// Each pair that the language allows, as `Inner in Outer`, and whether it was found.
    pub fn described(&self) -> Vec<(String, bool)> {
        let mut pairs = Vec::new();
        for &outer in CONSTRUCTS {
            // Only a body holds these statements. A module is the way from any expression to the others.
            for inner in
                CONSTRUCTS.iter().copied().filter(|inner| outer == Body || !matches!(inner, Body | Const | Volatile))
            {
                pairs.push((format!("{inner:?} in {outer:?}"), self.0[outer as usize] & 1 << inner as u32 != 0));
            }
        }
        pairs
    }
}

#[derive(Default)]
pub(super) struct Survey {
    pub pairs: Pairs,
    /// The `json` tiles outside modules that hold no raw hole. Each must give valid JSON.
    pub documents: Vec<String>,
}

/// Text that does not parse as source has nothing in it.
pub(super) fn survey(source: &str, limits: &Limits) -> Survey {
    let (arena, mut reader) = (Bump::new(), Reader::default());
    let parser = Parser::new(&arena, source, Offset(0), Delimiters::default(), limits.nesting);
    let statements = parser.program().unwrap_or_default();
    for statement in statements {
        if let Statement::Module(module) = statement {
            reader.modules.insert(module.name.text, (module, None));
        }
    }
    reader.statements(statements, true);
    // A script pulls by name alone, whichever body it is in.
    reader.survey.documents.retain(|name| reader.bindings[&**name] == 1);
    reader.survey
}

#[derive(Default)]
struct Reader<'a> {
    survey: Survey,
    /// With what each holds, once it has been read.
    modules: FxHashMap<&'a str, (&'a Module<'a>, Option<Held>)>,
    tiles: FxHashMap<&'a str, Held>,
    /// How often each name is bound.
    bindings: FxHashMap<&'a str, usize>,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn within(&mut self, outer: Construct, held: Held) -> Held {
        self.survey.pairs.0[outer as usize] |= held;
        held | 1 << outer as u32
    }

    fn holding(&mut self, outer: Construct, expressions: impl IntoIterator<Item = &'a Expr<'a>>) -> Held {
        let held = self.expressions(expressions);
        self.within(outer, held)
    }

    fn statements(&mut self, statements: &'a [Statement<'a>], is_outside_modules: bool) -> Held {
        let mut held = 0;
        for statement in statements {
            held |= match *statement {
                Statement::Binding(binding) => {
                    for target in binding.targets {
                        *self.bindings.entry(target.text).or_default() += 1;
                    }
                    match binding.modifiers {
                        modifiers if modifiers.constant => self.holding(Const, [binding.value]),
                        modifiers if modifiers.volatile => self.holding(Volatile, [binding.value]),
                        _ => self.expression(binding.value),
                    }
                }
                Statement::Traversal { header, body } => {
                    let held = self.statements(body, is_outside_modules);
                    self.within(Body, held) | self.header(header)
                }
                Statement::Tile(tile) => self.tile(tile, is_outside_modules),
                _ => 0,
            };
        }
        held
    }

    fn tile(&mut self, tile: &'a Tile<'a>, is_outside_modules: bool) -> Held {
        let (name, held) = (tile.name.text, self.parts(tile.template));
        let is_checked = is_outside_modules && held & RAW_HOLE == 0 && !tile.in_string && !name.starts_with("__");
        if tile.encoding == TileEncoding::Json && is_checked {
            self.survey.documents.push(name.into());
        }
        *self.bindings.entry(name).or_default() += 1;
        let held = self.within(Tile, held);
        self.tiles.insert(name, held);
        held
    }

    fn parts(&mut self, parts: &'a [Part<'a>]) -> Held {
        let mut held = 0;
        for part in parts {
            held |= match *part {
                Part::Text(_) => 0,
                Part::Hole(hole) => {
                    let spliced = if let ExprKind::Name(name) = hole.value.kind { self.tiles.get(name) } else { None };
                    let value = match spliced {
                        Some(&tile) => self.within(Splice, tile),
                        None => self.expression(hole.value),
                    };
                    value | if hole.raw { RAW_HOLE } else { 0 }
                }
                Part::If { condition, then, otherwise } => {
                    let held = self.expression(condition) | self.parts(then) | self.parts(otherwise);
                    self.within(TileIf, held)
                }
                Part::For { header, body, .. } => {
                    let held = self.header(header) | self.parts(body);
                    self.within(TileFor, held)
                }
            };
        }
        held
    }

    fn header(&mut self, header: &'a Header<'a>) -> Held {
        let mut held = header.predicate.map_or(0, |(predicate, _)| self.holding(Predicate, [predicate]));
        match header.base {
            Base::Producer(_) => {}
            Base::Union(members) => held |= members.iter().fold(0, |held, member| held | self.header(member)),
            Base::Product(clauses) => {
                for (_, source) in clauses.iter().flat_map(|clause| clause.sources) {
                    let expressions = expressions_of(&source.kind);
                    if !expressions.is_empty() {
                        held |= self.holding(Source, expressions);
                    }
                }
            }
        }
        held
    }

    fn expressions(&mut self, expressions: impl IntoIterator<Item = &'a Expr<'a>>) -> Held {
        expressions.into_iter().fold(0, |held, expression| held | self.expression(expression))
    }

    fn expression(&mut self, expression: &'a Expr<'a>) -> Held {
        if self.depth == DEEPEST {
            return RAW_HOLE;
        }
        self.depth += 1;
        let held = match expression.kind {
            // A tile that is passed to a module brings its raw holes with it.
            ExprKind::Name(name) => self.tiles.get(name).map_or(0, |held| held & RAW_HOLE),
            ExprKind::Integer(_) | ExprKind::Float(_) | ExprKind::Text(_) | ExprKind::Path(_) | ExprKind::List(_) => 0,
            ExprKind::Interpolation(string) => self.holding(Interpolation, string.values.iter().copied()),
            ExprKind::Negate(operand) | ExprKind::Not(operand) => self.expression(operand),
            ExprKind::Cast(operand, _) => self.holding(Cast, [operand]),
            ExprKind::Binary(Operator::And | Operator::Or, left, right) => self.holding(Logic, [left, right]),
            ExprKind::Binary(Operator::Coalesce, left, right) => self.holding(Fallback, [left, right]),
            ExprKind::Binary(_, left, right) => self.expressions([left, right]),
            ExprKind::Cell(cell) => self.expression(cell.row),
            ExprKind::Among(value, items) => self.expression(value) | self.expressions(items.iter().copied()),
            ExprKind::If(branches) => {
                self.holding(Condition, [branches.condition])
                    | self.holding(Branch, [branches.then].into_iter().chain(branches.otherwise))
            }
            ExprKind::Call(name, arguments) => self.call(name, arguments.iter().map(|argument| argument.value)),
            ExprKind::Producer(header) => self.header(header),
        };
        self.depth -= 1;
        held
    }

    fn call(&mut self, name: &'a str, mut arguments: impl Iterator<Item = &'a Expr<'a>>) -> Held {
        let Some(&(module, known)) = self.modules.get(name) else {
            return match name {
                "if" => self.holding(Condition, arguments.next()) | self.holding(Branch, arguments),
                "default_or" | "coalesce" => self.holding(Fallback, arguments),
                _ => self.holding(Call, arguments),
            };
        };
        let body = known.unwrap_or_else(|| self.statements(module.body, false));
        self.modules.insert(name, (module, Some(body)));
        self.within(Module, body) | self.holding(Argument, arguments)
    }
}

fn expressions_of<'a>(source: &SourceKind<'a>) -> Vec<&'a Expr<'a>> {
    match *source {
        SourceKind::ComputedRange(range) => range.parts().copied().collect(),
        SourceKind::Computed(List::Expression(expression)) => vec![expression],
        SourceKind::Computed(List::Items(items)) => {
            items.iter().map(|&(Item::One(item) | Item::Named(item) | Item::Spread(item))| item).collect()
        }
        _ => Vec::new(),
    }
}
