//! Generates the statements of a program.

use std::mem::{replace, take};

use super::Dialect;
use super::choices::Choices;
use super::enclosure::Defined;
use super::grammar::Grammar;
use crate::nodes::Purity;
use crate::value::PortType::{self, *};

#[derive(Clone)]
pub(super) struct Named {
    pub name: String,
    pub port: PortType,
    pub standing: Standing,
}

/// What a name's value depends on, which decides where it may be read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// Known at build: a small positive `u64`, for a node's constants.
    Known,
    /// No coordinate reaches it, so a `const` may read it.
    Settled,
    Varying,
    /// An element of a `@for` or of the header being made. No binding can read it.
    Element,
}

/// What the statements being generated are part of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Within {
    Root,
    Body,
    Module,
    /// The value of a `const`, or the start of a `shared` binding.
    Capture,
}

pub(super) struct Generator<'a> {
    pub choices: Choices<'a>,
    pub dialect: Dialect,
    pub grammar: &'a Grammar,
    /// All but the known ones depend on an input, so that a step over one is not folded, and cannot fail the build.
    pub scope: Vec<Named>,
    /// Whether expressions read only the elements of the header being made, as in the `where` of a tile.
    pub is_confined: bool,
    pub within: Within,
    /// How many headers and placeholders the expression being generated stands in.
    pub headers: usize,
    /// How much deeper the expression being generated may nest.
    pub depth: usize,
    /// How many rules are being expanded.
    pub expanding: usize,
    /// The expansions left before every choice is the simplest.
    pub fuel: usize,
    /// The elements of the `for` being generated.
    pub elements: Vec<Named>,
    pub names: usize,
    pub modules: Vec<Defined>,
    /// The text of the modules and params, which stands first in the program.
    pub definitions: String,
    pub lines: String,
}

pub(super) fn source(choices: Choices, grammar: &Grammar, dialect: Dialect) -> String {
    let mut generator = Generator {
        choices,
        dialect,
        grammar,
        scope: Vec::new(),
        is_confined: false,
        within: Within::Root,
        headers: 0,
        depth: 0,
        expanding: 0,
        fuel: 400,
        elements: Vec::new(),
        names: 0,
        modules: Vec::new(),
        definitions: String::new(),
        lines: String::new(),
    };
    generator.root();
    let source = generator.definitions + &generator.lines;
    // A strict program may not convert a value there and back, as many of these do.
    let converts = source.contains("__") || source.contains(" as ");
    if converts { source.replacen(STRICT, "", 1) } else { source }
}

const STRICT: &str = "pragma strict\n";

impl Generator<'_> {
    pub fn line(&mut self, line: String) {
        self.lines.extend([&line, "\n"]);
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn declare(&mut self, name: &str, port: PortType, standing: Standing) {
        self.scope.push(Named { name: name.into(), port, standing });
    }

    /// Names a binding of the current block.
    fn declare_bound(&mut self, name: &str, port: PortType) {
        self.declare(name, port, if self.within == Within::Capture { Standing::Settled } else { Standing::Varying });
    }

    /// Binds a value, and gives its name.
    pub fn bind(&mut self, modifier: &str, value: &str, port: PortType) -> String {
        let name = self.fresh("v");
        self.line(format!("{modifier}{name} := {value}"));
        self.declare_bound(&name, port);
        name
    }

    /// A name that is known at build. A module has only what its caller gave it.
    pub fn known_name(&mut self) -> String {
        let known = self.choices.among(self.scope.iter().filter(|named| named.standing == Standing::Known));
        match known.map(|named| named.name.clone()) {
            Some(name) => name,
            None if self.within == Within::Module => self.choices.between(1, 9).to_string(),
            None => {
                let (name, value) = (self.fresh("p"), self.choices.between(1, 9));
                self.definitions += &format!("param {name} = {value}\n");
                self.declare(&name, U64, Standing::Known);
                name
            }
        }
    }

    /// A literal, or now and then a `param` that has it as its value.
    pub fn spelt_any_way(&mut self, literal: String, port: PortType) -> String {
        // A header would have to know the name, to put it in braces.
        let is_in_reach = self.within != Within::Module && self.headers == 0;
        if self.dialect != Dialect::Full || !is_in_reach || !self.choices.percent(5) {
            return literal;
        }
        let name = self.fresh("p");
        self.definitions += &format!("param {name}: {port} = {literal}\n");
        name
    }

    pub fn declare_extern(&mut self, port: PortType) -> String {
        let name = self.fresh("e");
        let default = match port {
            _ if self.choices.percent(25) => None,
            U64 | Dyn => Some(self.choices.word().to_string()),
            F64 => Some(format!("\"{:?}\"", self.choices.float())),
            I64 if self.dialect == Dialect::Full => Some((self.choices.word() as i64).to_string()),
            Bool => Some(self.choices.percent(50).to_string()),
            Str => Some(self.literal(Str)),
            _ => None,
        };
        self.line(format!("extern {name}: {port}{}", default.map_or_else(String::new, |text| format!(" = {text}"))));
        self.declare(&name, port, Standing::Settled);
        name
    }

    fn root(&mut self) {
        if self.choices.percent(2) {
            self.lines += STRICT;
        }
        self.declare("cycle", U64, Standing::Varying);
        match self.choices.below(40) {
            0..32 => self.line("input cycle: u64".into()),
            32..39 => {
                self.line("input (cycle: u64, lane: u64)".into());
                self.declare("lane", U64, Standing::Varying);
            }
            // The coordinate is inferred.
            _ => _ = self.bind("", "hash(cycle)", U64),
        }
        if self.choices.below(500) == 499 {
            // Moves the program's slots beyond the reach of short offsets.
            for index in 0..self.choices.between(100, 700) {
                self.line(format!("extern pad{index}: u64 = 0"));
            }
        }
        if self.dialect == Dialect::Full && self.choices.below(12) == 11 {
            self.tables();
        }
        self.statements(6);
    }

    pub fn statements(&mut self, most: usize) {
        let mut later = String::new();
        for _ in 0..self.choices.between(1, most) {
            self.depth = self.choices.between(1, 2);
            let (is_text, is_root) = (self.grammar.ports.contains(&Str), self.within == Within::Root);
            let (is_full, is_block) = (self.dialect == Dialect::Full, self.within != Within::Module);
            match self.choices.below(100) {
                0..7 if is_full && is_block => self.stages(),
                0..42 => self.call(),
                42..54 if is_text => _ = self.tile("tile"),
                54..56 => self.crowd(),
                56..58 => self.tangle(),
                58..62 if is_block => self.capture(),
                62..64 if is_root => self.cursor(),
                64..68 if is_block => self.traversal(),
                68..72 if is_full => self.nest(if is_text { "nest" } else { "guard" }),
                72..77 if is_full => self.nest("guard"),
                77 if is_root => {
                    let (name, value) = (self.fresh("v"), self.expression(U64));
                    later += &format!("{name} := {value}\n");
                    self.declare(&name, U64, Standing::Varying);
                }
                78 if is_text => {
                    let (name, list) = (self.fresh("v"), self.expand("[`word`, `float`, red]", Str));
                    self.line(format!("{name} := {list}"));
                }
                79 if is_text && is_full && is_block && self.choices.percent(40) => _ = self.tile("tile.doubtful"),
                choice => {
                    let port = self.port();
                    let value = self.compound(port);
                    self.bind(if choice == 81 && is_block { "volatile " } else { "" }, &value, port);
                }
            }
        }
        self.lines += &later;
    }

    /// Binds constructs within constructs.
    fn nest(&mut self, rule: &str) {
        self.depth = 0;
        let (value, is_volatile) = (self.rule(rule, U64), self.within != Within::Module && self.choices.percent(15));
        self.bind(if is_volatile { "volatile " } else { "" }, &value, U64);
    }

    /// Binds a chain whose links a batch runs in different ways, and few of whose rows fail.
    fn stages(&mut self) {
        self.depth = 0;
        let start = self.expand("hash(`u64`)", U64);
        let mut last = self.bind("", &start, U64);
        for _ in 0..self.choices.between(2, 6) {
            let is_volatile = self.choices.percent(6);
            let link = self.rule(if is_volatile { "stage.volatile" } else { "stage" }, U64).replace("§", &last);
            last = self.bind(if is_volatile { "volatile " } else { "" }, &link, U64);
        }
    }

    /// Binds a call of a node, each being as likely as another.
    fn call(&mut self) {
        let Grammar { nodes, adapters, ports, .. } = self.grammar;
        let is_adapter = !adapters.is_empty() && self.choices.percent(if ports.len() > 4 { 35 } else { 5 });
        let callable = self.choices.pick(if is_adapter { adapters } else { nodes });
        if self.dialect == Dialect::Polydat && self.within != Within::Root && callable.node.counts_rows() {
            // Polydat runs it once more whenever it makes an activation.
            return;
        }
        let is_tame = self.choices.percent(50);
        let value = self.call_of(callable, is_tame);
        match callable.results[..] {
            _ if callable.is_last() || callable.node.signature.wires().count() == 0 => {
                self.bind("", &value, callable.results[0]);
                // A step over a constant is folded. Polydat counts for an operand that is not needed too.
                if callable.is_last() || callable.node.purity() == Purity::Pure || self.dialect == Dialect::Polydat {
                    self.scope.pop();
                }
            }
            [port] => _ = self.bind("", &value, port),
            ref ports => {
                let names: Vec<_> = ports.iter().map(|_| self.fresh("v")).collect();
                self.line(format!("({}) := {value}", names.join(", ")));
                for (name, &port) in names.iter().zip(ports) {
                    self.declare_bound(name, port);
                }
            }
        }
    }

    /// Writes a tile by a rule, and gives its name.
    pub fn tile(&mut self, rule: &str) -> String {
        let depth = replace(&mut self.depth, 0);
        let (tile, name) = (self.rule(rule, Str), self.fresh("t"));
        self.line(format!("{}{name} {tile}", if tile.starts_with(":= polytile") { "" } else { "tile " }));
        self.declare_bound(&name, Str);
        self.depth = depth;
        name
    }

    /// Keeps more values alive than there are registers, often across a call.
    fn crowd(&mut self) {
        let kinds = [(U64, "u64_sub"), (F64, "f64_sub"), (RegI32x4, "reg_sub_i32")];
        let themed = kinds.iter().filter(|(port, _)| self.grammar.ports.contains(port));
        let &(port, combine) = self.choices.among(themed).unwrap_or(&kinds[0]);
        let (mut last, mut names) = (self.hoist(port), Vec::new());
        for step in 1..self.choices.between(6, 34) {
            let value = match port {
                U64 => format!("{last} * 0x9E3779B97F4A7C15 + {step}"),
                F64 => format!("{last} * 0.75 + {step}.5"),
                _ => format!("reg_mul_i32({last}, reg_splat_i32({}))", 2 * step + 1),
            };
            names.push(replace(&mut last, self.bind("", &value, port)));
        }
        let middle = format!("{combine}({last}, {})", self.compound(port));
        let value = names.iter().rfold(middle, |inner, name| format!("{combine}({name}, {inner})"));
        self.bind("", &value, port);
    }

    /// Joins steps that often fail, or have an effect, in several orders. Fusing the joins must not change which runs first.
    fn tangle(&mut self) {
        self.depth = 0;
        let mut names: Vec<_> = (0..self.choices.between(2, 3)).map(|_| self.expand("`@showing:u64`", U64)).collect();
        for _ in 0..self.choices.between(2, 4) {
            let (left, right) = (self.choices.pick(&names), self.choices.pick(&names));
            let value = format!("{left} {} {right}", self.rule("wrapping", U64));
            names.push(self.bind("", &value, U64));
        }
    }

    fn capture(&mut self) {
        let port = *self.choices.pick(&[U64, U64, F64, Str]);
        if self.choices.percent(30) {
            let (name, start) = (self.fresh("s"), self.literal(port));
            self.line(format!("shared {name} := {start}"));
            return self.declare(&name, port, Standing::Settled);
        }
        if !self.scope.iter().any(|named| named.standing == Standing::Settled && named.port == U64) {
            self.declare_extern(U64);
        }
        let outer = replace(&mut self.within, Within::Capture);
        let is_nest = self.dialect == Dialect::Full && port == U64 && self.choices.percent(10);
        let value = if is_nest { self.rule("nest", U64) } else { self.compound(port) };
        let modifier = *self.choices.pick(&["const ", "const ", "shared "]);
        self.bind(modifier, &value, port);
        self.within = outer;
    }

    /// Gives the text of the statements that `fill` generates, which see only `scope`.
    pub fn block(&mut self, within: Within, scope: Vec<Named>, fill: impl FnOnce(&mut Self)) -> String {
        let (within, scope, lines) =
            (replace(&mut self.within, within), replace(&mut self.scope, scope), take(&mut self.lines));
        let place = (take(&mut self.is_confined), take(&mut self.elements), self.depth);
        fill(self);
        (self.is_confined, self.elements, self.depth) = place;
        (self.within, self.scope) = (within, scope);
        replace(&mut self.lines, lines)
    }

    fn cursor(&mut self) {
        let (name, constructor) = (self.fresh("q"), self.rule("cursor", U64));
        self.line(format!("cursor {name} = {constructor}"));
        self.declare(&format!("{name}.ordinal"), U64, Standing::Settled);
        if constructor.contains("over") {
            self.declare(&format!("{name}.cursor.end_ordinal"), U64, Standing::Settled);
            self.declare(&format!("{name}.cursor"), Ext, Standing::Settled);
        }
    }

    fn traversal(&mut self) {
        let mut header = self.rule("comprehension", U64);
        let mut scope = take(&mut self.elements);
        if self.choices.percent(15) {
            let producer = self.fresh("g");
            self.line(format!("{producer} := for {}", replace(&mut header, producer.clone())));
        }
        let mut first = String::new();
        if self.choices.percent(30) {
            let over = scope.iter().find(|element| element.port == Ext);
            let over = over.map_or_else(String::new, |element| format!(" over {}", element.name));
            let name = self.fresh("q");
            first = format!("cursor {name} = range(0, 100){over}\n");
            scope.push(Named { name: format!("{name}.ordinal"), port: U64, standing: Standing::Settled });
        }
        let outer = self.scope.iter().filter(|named| !named.name.contains('.'));
        let handed_in = |named: &Named| match named.standing {
            Standing::Varying if named.name != "cycle" => Named { standing: Standing::Settled, ..named.clone() },
            _ => named.clone(),
        };
        scope.splice(..0, outer.map(handed_in));
        let body = self.block(Within::Body, scope, |generator| {
            generator.lines = first;
            generator.statements(3);
            if generator.dialect == Dialect::Full && generator.choices.percent(20) {
                generator.traversal();
            }
        });
        self.line(format!("for {header} {{\n{body}}}"));
    }
}
