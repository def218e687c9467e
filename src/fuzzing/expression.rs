//! Generates expressions of a given type, from the grammar's rules and the nodes' signatures.

use std::mem::replace;

use super::Dialect;
use super::grammar::Callable;
use super::program::{Generator, Named, Within};
use crate::nodes::{Hint, Parameter, Reach, Role, adapter_name, conversion};
use crate::value::PortType::{self, *};

/// Past this many rules within rules, each takes its first alternative.
const DEEPEST_EXPANSION: usize = 10;

impl Generator<'_> {
    fn can_declare(&self) -> bool {
        self.within != Within::Module
    }

    fn port_where(&mut self, allowed: impl Fn(PortType) -> bool) -> PortType {
        let has_opaque = self.can_declare() && self.dialect == Dialect::Full;
        let ports = self.grammar.ports.iter().copied().filter(|&port| allowed(port) && (has_opaque || port < Handle));
        let is_common = self.choices.percent(50);
        self.choices.among(ports.filter(|port| !is_common || matches!(port, U64 | F64 | Str))).unwrap_or(U64)
    }

    pub fn port(&mut self) -> PortType {
        self.port_where(|_| true)
    }

    pub fn literal(&mut self, port: PortType) -> String {
        match port {
            U64 => self.choices.word().to_string(),
            F64 => format!("{:?}", self.choices.float()).replace("inf", "1e999"),
            Str => self.rule("text", Str),
            _ => self.expression(port),
        }
    }

    fn name(&mut self, port: PortType) -> Option<String> {
        let needs_settled = self.within == Within::Capture;
        let fitting =
            self.scope.iter().rev().filter(|named| named.port == port && (named.is_settled || !needs_settled));
        let reach = if self.choices.percent(50) { usize::MAX } else { 2 };
        self.choices.among(fitting.take(reach)).map(|named| named.name.clone())
    }

    fn is_spent(&self) -> bool {
        self.fuel == 0 || self.expanding > DEEPEST_EXPANSION
    }

    pub fn expression(&mut self, port: PortType) -> String {
        if self.depth > 0 && !self.is_spent() && self.choices.percent(45) {
            return self.compound(port);
        }
        // What a `.case` file can spell, and so what Polydat can be given.
        let is_writable = self.dialect == Dialect::Full
            || matches!(port, U64 | F64 | Bool | Str)
            || self.has_none && matches!(port, I64 | Bytes | VecF32);
        if self.can_declare() && is_writable && self.choices.percent(3) {
            return self.declare_extern(port);
        }
        let is_new = !self.is_spent() && self.choices.percent(if port == U64 && self.expanding > 1 { 15 } else { 35 });
        match self.name(port) {
            Some(name) if !is_new => name,
            _ if port >= Handle => self.declare_extern(port),
            _ => {
                let depth = replace(&mut self.depth, 0);
                let leaf = self.rule(&format!("leaf.{port}"), port);
                self.depth = depth;
                leaf
            }
        }
    }

    /// An operator, a call or a cast.
    pub fn compound(&mut self, port: PortType) -> String {
        let (grammar, depth) = (self.grammar, self.depth);
        self.depth = depth.saturating_sub(1);
        let form = format!("form.{port}");
        let giving = |callable: &&Callable| {
            callable.results[0] == port && !callable.is_last() && callable.node.signature.wires().count() > 0
        };
        let text = match self.choices.below(20) {
            0..9 if !grammar.rule(&form).is_empty() => Some(self.rule(&form, port)),
            9 => Some(self.rule("form.any", port)),
            10 => self.convertible(port).map(|from| format!("({} as {port})", self.hoist(from))),
            choice => {
                let node = (choice != 11).then(|| self.choices.among(grammar.nodes.iter().filter(giving))).flatten();
                let callable = node.or_else(|| self.choices.among(grammar.adapters.iter().filter(giving)));
                callable.map(|callable| self.call_of(callable, true))
            }
        };
        let mut text = text.unwrap_or_else(|| self.expression(port));
        // Polydat takes these calls for `u64` where they are operands.
        let is_late = ["identity", "default_or", "log_", "inspect", "pick", "is_stable"]
            .iter()
            .any(|late| text.starts_with(late));
        if is_late && port != U64 && self.dialect == Dialect::Polydat {
            text = self.bind("", &text, port);
        }
        self.depth = depth;
        text
    }

    /// The name of a value of this type.
    pub fn hoist(&mut self, port: PortType) -> String {
        let value = self.expression(port);
        if self.scope.iter().any(|named| named.name == value) { value } else { self.bind("", &value, port) }
    }

    pub fn hoist_rule(&mut self, name: &str, port: PortType) -> String {
        let value = self.rule(name, port);
        self.bind("", &value, port)
    }

    /// A type that is implicitly converted to this one.
    fn convertible(&mut self, port: PortType) -> Option<PortType> {
        let ports = self.grammar.ports.iter().copied();
        self.choices.among(ports.filter(|&from| conversion(from, port) == Some(Reach::Implicit)))
    }

    /// A tame call gives an adapter what it can convert, where any value would nearly always fail.
    pub fn call_of(&mut self, callable: &Callable, is_tame: bool) -> String {
        let (signature, result) = (&callable.node.signature, callable.results[0]);
        let arguments = match (callable.recipe, signature.parameters.first().map(|first| &first.role)) {
            (Some(recipe), _) => self.rule(recipe, result),
            (_, Some(&Role::Wire(from))) if signature.name.starts_with("__") => self.converted(from, result, is_tame),
            _ => {
                let anchor = self.choices.below(signature.wires().count().max(1));
                let count = self.choices.between(1, 5);
                let mut arguments = Vec::new();
                for (place, parameter) in signature.parameters.iter().enumerate() {
                    for repeat in 0..if parameter.variadic { count } else { 1 } {
                        arguments.push(self.argument(parameter, place != anchor || repeat > 0));
                    }
                }
                arguments.join(", ")
            }
        };
        format!("{}({arguments})", signature.name)
    }

    fn converted(&mut self, from: Option<PortType>, to: PortType, is_tame: bool) -> String {
        match from {
            None if to.is_register() => {
                let from = *self.choices.pick(&[Reg128, RegI8x16, RegI64x2, RegF32x4]);
                self.expression(from)
            }
            None if self.can_declare() => self.expression(Dyn),
            None => self.expression(U64),
            Some(from) if !is_tame || conversion(from, to) == Some(Reach::Implicit) => self.expression(from),
            Some(from) if from.is_numeric() && to.is_numeric() && to < F16 => {
                let small = format!("({} % 128)", self.expression(U64));
                if from == U64 { small } else { format!("{}({small})", adapter_name(U64, from)) }
            }
            Some(from) if from.is_numeric() => self.expression(from),
            Some(from) => format!("{}({})", adapter_name(to, from), self.expression(to)),
        }
    }

    fn argument(&mut self, parameter: &Parameter, may_be_literal: bool) -> String {
        match parameter.role {
            Role::Constant(ref constant) => self.literal(constant.port),
            Role::Wire(None) => self.expand("`any`", U64),
            Role::Wire(Some(_)) if parameter.hint == Some(Hint::Unit) => self.rule("unit", F64),
            Role::Wire(Some(_)) if parameter.hint == Some(Hint::Hash) => self.rule("hashed", U64),
            Role::Wire(Some(port)) if matches!(parameter.hint, Some(Hint::Divisor | Hint::Shift)) => {
                self.expression(port)
            }
            Role::Wire(Some(port)) if may_be_literal && self.choices.percent(35) => self.literal(port),
            Role::Wire(Some(port)) => {
                let from = self.choices.percent(6).then(|| self.convertible(port)).flatten();
                self.expression(from.unwrap_or(port))
            }
        }
    }

    pub fn rule(&mut self, name: &str, same: PortType) -> String {
        let alternatives = self.grammar.rule(name);
        assert!(!alternatives.is_empty(), "the grammar has no rule `{name}`");
        let alternative = if self.is_spent() { alternatives[0] } else { self.choices.pick(alternatives) };
        (self.fuel, self.expanding) = (self.fuel.saturating_sub(1), self.expanding + 1);
        let text = self.expand(alternative, same);
        self.expanding -= 1;
        text
    }

    pub fn expand(&mut self, alternative: &str, same: PortType) -> String {
        let (mut text, mut hoisted) = (String::new(), String::new());
        for (index, piece) in alternative.split('`').enumerate() {
            match piece.strip_prefix('@') {
                _ if index % 2 == 0 => text += piece,
                None if piece == "^" => text += &hoisted,
                None => text += &self.placeholder(piece, same),
                Some(what) => {
                    hoisted = match self.port_named(what, same) {
                        // In JSON, Polydat's tiles write NaN and infinities as no reader takes them.
                        Some(F64) if what == "hole" && self.dialect == Dialect::Polydat => {
                            self.hoist_rule("finite", F64)
                        }
                        Some(port) => self.hoist(port),
                        None => self.hoist_rule(what, if what == "finite" { F64 } else { same }),
                    };
                    text += &hoisted;
                }
            }
        }
        text
    }

    fn port_named(&mut self, name: &str, same: PortType) -> Option<PortType> {
        let is_full = self.dialect == Dialect::Full;
        let is_plain = |port| matches!(port, U64 | F64 | Bool | Str);
        Some(match name {
            "same" => same,
            "any" => self.port(),
            "shown" => self.port_where(|port| is_full || is_plain(port)),
            "hole" => self.port_where(|port| is_plain(port) || is_full && (port < Reg128 || port == Dyn)),
            "dyn" if !self.can_declare() => F64,
            _ => PortType::from_keyword(name)?,
        })
    }

    fn placeholder(&mut self, name: &str, same: PortType) -> String {
        if let Some(item) = name.strip_suffix('*') {
            // Tables of up to 8 and 16 entries have vector code of their own.
            let most = if self.choices.percent(12) { 20 } else { 5 };
            let items: Vec<_> = (0..self.choices.between(1, most)).map(|_| self.placeholder(item, same)).collect();
            return items.join(", ");
        }
        if let Some((least, most)) = name.split_once("..").and_then(|(a, b)| a.parse().ok().zip(b.parse().ok())) {
            return self.choices.between(least, most).to_string();
        }
        if let Some((stem, keyword)) = name.strip_prefix('+').and_then(|element| element.split_once(':')) {
            return self.element(stem, PortType::from_keyword(keyword).expect("an element has a type"));
        }
        match (name, self.port_named(name.trim_end_matches('?'), same)) {
            (_, Some(port)) if name.ends_with('?') && self.choices.percent(40) => self.literal(port),
            (_, Some(port)) => self.expression(port),
            ("word", _) => self.literal(U64),
            ("positive", _) => self.choices.word().max(1).to_string(),
            ("float", _) => self.literal(F64),
            _ => self.rule(name, same),
        }
    }

    fn element(&mut self, stem: &str, port: PortType) -> String {
        if let Some(known) = self.elements.iter().find(|element| element.name.starts_with(stem)) {
            return known.name.clone();
        }
        self.names += 1;
        let name = format!("{stem}{}", self.names);
        self.elements.push(Named { name: name.clone(), port, is_settled: true });
        name
    }
}
