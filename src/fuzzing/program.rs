//! Generates the statements of a program.

use std::mem::{replace, take};

use super::Dialect;
use super::choices::Choices;
use super::grammar::Grammar;
use crate::value::PortType::{self, *};

#[derive(Clone)]
pub(super) struct Named {
    pub name: String,
    pub port: PortType,
    /// Whether no coordinate reaches it, so that a `const` may read it.
    pub is_settled: bool,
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
    /// Each depends on an input, so that a step over one is not folded, and cannot fail the build.
    pub scope: Vec<Named>,
    pub within: Within,
    /// Polydat runs `for` bodies on engines that misread `None`, so its programs have one or the other.
    pub has_none: bool,
    /// How much deeper the expression being generated may nest.
    pub depth: usize,
    /// How many rules are being expanded.
    pub expanding: usize,
    /// The expansions left before every choice is the simplest.
    pub fuel: usize,
    /// The elements of the `for` being generated.
    pub elements: Vec<Named>,
    pub names: usize,
    pub lines: String,
}

pub(super) fn source(mut choices: Choices, grammar: &Grammar, dialect: Dialect) -> String {
    let (scope, elements, lines) = Default::default();
    let (within, depth, expanding, fuel, names) = (Within::Root, 0, 0, 600, 0);
    let has_none = dialect == Dialect::Full || choices.percent(50);
    let mut generator = Generator {
        choices,
        dialect,
        grammar,
        scope,
        within,
        has_none,
        depth,
        expanding,
        fuel,
        elements,
        names,
        lines,
    };
    generator.root();
    generator.lines
}

impl Generator<'_> {
    pub fn line(&mut self, line: String) {
        self.lines.extend([&line, "\n"]);
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn declare(&mut self, name: &str, port: PortType, is_settled: bool) {
        self.scope.push(Named { name: name.into(), port, is_settled });
    }

    /// Binds a value, and gives its name.
    pub fn bind(&mut self, modifier: &str, value: &str, port: PortType) -> String {
        let name = self.fresh("v");
        self.line(format!("{modifier}{name} := {value}"));
        self.declare(&name, port, self.within == Within::Capture);
        name
    }

    pub fn declare_extern(&mut self, port: PortType) -> String {
        let name = self.fresh("e");
        let default = match port {
            _ if self.has_none && self.choices.percent(25) => None,
            U64 | Dyn => Some(self.choices.word().to_string()),
            F64 => Some(format!("\"{:?}\"", self.choices.float())),
            Bool => Some(self.choices.percent(50).to_string()),
            Str => Some(self.literal(Str)),
            _ => None,
        };
        self.line(format!("extern {name}: {port}{}", default.map_or_else(String::new, |text| format!(" = {text}"))));
        self.declare(&name, port, true);
        name
    }

    fn root(&mut self) {
        if self.choices.percent(2) {
            self.line("pragma strict".into());
        }
        self.declare("cycle", U64, false);
        match self.choices.below(40) {
            0..32 => self.line("input cycle: u64".into()),
            32..39 => {
                self.line("input (cycle: u64, lane: u64)".into());
                self.declare("lane", U64, false);
            }
            // The coordinate is inferred.
            _ => _ = self.bind("", "hash(cycle)", U64),
        }
        if self.choices.below(500) == 499 {
            // Moves the program's slots beyond the reach of short offsets.
            (0..self.choices.between(100, 700)).for_each(|index| self.line(format!("extern pad{index}: u64 = 0")));
        }
        self.statements(6);
    }

    fn statements(&mut self, most: usize) {
        let mut later = String::new();
        for _ in 0..self.choices.between(1, most) {
            self.depth = self.choices.between(1, 2);
            let (is_text, is_root) = (self.grammar.ports.contains(&Str), self.within == Within::Root);
            let may_traverse =
                if self.dialect == Dialect::Full { self.within != Within::Module } else { is_root && !self.has_none };
            match self.choices.below(100) {
                0..52 => self.call(),
                52..66 if is_text => self.tile(),
                66..68 => self.crowd(),
                82..84 => self.tangle(),
                68..72 if self.within != Within::Module => self.capture(),
                72..74 if is_root => self.module(),
                74..76 if is_root => self.cursor(),
                76..79 if may_traverse => self.traversal(),
                79 if is_root => {
                    let (name, value) = (self.fresh("v"), self.expression(U64));
                    later += &format!("{name} := {value}\n");
                    self.declare(&name, U64, false);
                }
                80 if is_text => {
                    let (name, list) = (self.fresh("v"), self.expand("[`word`, `float`, cycle]", Str));
                    self.line(format!("{name} := {list}"));
                }
                choice => {
                    let port = self.port();
                    let value = self.compound(port);
                    self.bind(
                        if choice == 81 && self.within != Within::Module { "volatile " } else { "" },
                        &value,
                        port,
                    );
                }
            }
        }
        self.lines += &later;
    }

    /// Binds a call of a node, each being as likely as another.
    fn call(&mut self) {
        let Grammar { nodes, adapters, ports, .. } = self.grammar;
        let is_adapter = !adapters.is_empty() && self.choices.percent(if ports.len() > 4 { 35 } else { 5 });
        let callable = self.choices.pick(if is_adapter { adapters } else { nodes });
        if self.dialect == Dialect::Polydat && self.within != Within::Root && callable.node.name() == "counter" {
            // Polydat runs it once more whenever it makes an activation.
            return;
        }
        let is_tame = self.choices.percent(50);
        let value = self.call_of(callable, is_tame);
        match callable.results[..] {
            _ if callable.is_last() || callable.node.signature.wires().count() == 0 => {
                let name = self.bind("", &value, callable.results[0]);
                self.scope.pop_if(|last| last.name == name && (callable.is_last() || value.contains("const_")));
            }
            [port] => _ = self.bind("", &value, port),
            ref ports => {
                let names: Vec<_> = ports.iter().map(|_| self.fresh("v")).collect();
                self.line(format!("({}) := {value}", names.join(", ")));
                names.iter().zip(ports).for_each(|(name, &port)| self.declare(name, port, false));
            }
        }
    }

    fn tile(&mut self) {
        self.depth = 0;
        let (tile, name) = (self.rule("tile", Str), self.fresh("t"));
        self.line(format!("{}{name} {tile}", if tile.starts_with(":= polytile") { "" } else { "tile " }));
        self.declare(&name, Str, false);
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
        let mut names: Vec<_> = (0..self.choices.between(2, 3)).map(|_| self.hoist_rule("showing", U64)).collect();
        for _ in 0..self.choices.between(2, 4) {
            let (left, right) = (self.choices.pick(&names), self.choices.pick(&names));
            let value = format!("{left} {} {right}", self.rule("arithmetic", U64));
            names.push(self.bind("", &value, U64));
        }
    }

    fn capture(&mut self) {
        let port = *self.choices.pick(&[U64, U64, F64, Str]);
        if self.choices.percent(30) {
            let (name, start) = (self.fresh("s"), self.literal(port));
            self.line(format!("shared {name} := {start}"));
            return self.declare(&name, port, true);
        }
        if !self.scope.iter().any(|named| named.is_settled && named.port == U64) {
            self.declare_extern(U64);
        }
        let outer = replace(&mut self.within, Within::Capture);
        let (value, modifier) = (self.compound(port), *self.choices.pick(&["const ", "const ", "shared "]));
        self.bind(modifier, &value, port);
        self.within = outer;
    }

    /// Generates statements that see only `scope`, and gives their text and the names that they add.
    fn block(&mut self, within: Within, scope: Vec<Named>, first: String) -> (String, Vec<Named>) {
        let known = scope.len();
        let outer =
            (replace(&mut self.within, within), replace(&mut self.scope, scope), replace(&mut self.lines, first));
        self.statements(3);
        self.within = outer.0;
        (replace(&mut self.lines, outer.2), replace(&mut self.scope, outer.1).split_off(known))
    }

    fn module(&mut self) {
        let (name, second) = (self.fresh("m"), *self.choices.pick(&[U64, F64]));
        let parameters =
            [("a", U64), ("b", second)].map(|(name, port)| Named { name: name.into(), port, is_settled: false });
        let (body, bound) = self.block(Within::Module, parameters.into(), String::new());
        let Some(Named { name: result, port, .. }) = bound.last() else { return };
        self.line(format!("{name}(a: u64, b: {second}) -> ({result}: {port}) := {{\n{body}}}"));
        for _ in 0..self.choices.between(1, 2) {
            self.depth = 0;
            let value = format!("{name}({}, b: {})", self.hoist(U64), self.hoist(second));
            self.bind("", &value, *port);
        }
    }

    fn cursor(&mut self) {
        let (name, constructor) = (self.fresh("q"), self.rule("cursor", U64));
        self.line(format!("cursor {name} = {constructor}"));
        self.declare(&format!("{name}.ordinal"), U64, true);
        if constructor.contains("over") && self.has_none {
            self.declare(&format!("{name}.cursor.end_ordinal"), U64, true);
            self.declare(&format!("{name}.cursor"), Ext, true);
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
            scope.push(Named { name: format!("{name}.ordinal"), port: U64, is_settled: true });
        }
        let outer = self.scope.iter().filter(|named| !named.name.contains('.'));
        // Nor can those engines hand 16 bytes to a body.
        let outer = outer.filter(|named| {
            self.dialect == Dialect::Full || !(named.port.is_register() || matches!(named.port, U128 | I128))
        });
        scope.splice(..0, outer.map(|named| Named { is_settled: named.name != "cycle", ..named.clone() }));
        let (body, _) = self.block(Within::Body, scope, first);
        self.line(format!("for {header} {{\n{body}}}"));
    }
}
