//! Generates expressions of a given type, from the grammar's rules and the nodes' signatures.

use std::mem::{replace, take};

use super::Dialect;
use super::grammar::Callable;
use super::program::{Generator, Named, Standing, Within};
use crate::nodes::{Constant, Hint, Parameter, Reach, Role, Supplied, adapter_name, cast, conversion};
use crate::value::PortType::{self, *};
use crate::value::Value;

/// Past this many rules within rules, each takes its first alternative.
const DEEPEST_EXPANSION: usize = 12;

/// A number as `1_000_000`.
fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{}_{:03}", grouped(number / 1000), number % 1000) }
}

impl Generator<'_> {
    fn can_declare(&self) -> bool {
        self.within != Within::Module && !self.is_confined
    }

    pub fn port_where(&mut self, allowed: impl Fn(PortType) -> bool) -> PortType {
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

    /// A literal as an operand, where every spelling is allowed.
    fn operand(&mut self, port: PortType) -> String {
        let is_full = self.dialect == Dialect::Full;
        let literal = match port {
            U64 if is_full && self.choices.percent(5) => grouped(self.choices.word()),
            Bool if is_full => self.choices.percent(50).to_string(),
            U64 | F64 | Str => self.literal(port),
            _ => return self.expression(port),
        };
        self.spelt_any_way(literal, port)
    }

    /// A node's constant, within its range if a few tries find one there.
    fn constant(&mut self, constant: &Constant) -> String {
        let holds = |value: Value| constant.span.is_none_or(|span| span.holds(&value));
        if constant.port == U64 && constant.span.is_none() && self.dialect == Dialect::Full && self.choices.percent(8) {
            return self.rule("known", U64);
        }
        let mut literal = String::new();
        for _ in 0..40 {
            literal = self.literal(constant.port);
            let value = if constant.port == U64 {
                literal.parse().ok().map(Value::U64)
            } else {
                literal.parse().ok().map(Value::F64)
            };
            if value.is_none_or(holds) {
                break;
            }
        }
        self.spelt_any_way(literal, constant.port)
    }

    fn can_read(&self, named: &Named) -> bool {
        match named.standing {
            _ if self.is_confined => self.elements.iter().any(|own| own.name == named.name),
            Standing::Known => false,
            Standing::Settled => true,
            Standing::Varying => self.within != Within::Capture,
            // Polydat's dialect binds every operation.
            Standing::Element => self.dialect == Dialect::Full,
        }
    }

    fn name(&mut self, port: PortType) -> Option<String> {
        let reach = if self.choices.percent(50) { usize::MAX } else { 2 };
        let fitting = self.scope.iter().rev().filter(|named| named.port == port && self.can_read(named));
        let names: Vec<_> = fitting.take(reach).map(|named| &named.name).collect();
        self.choices.among(names.into_iter()).cloned()
    }

    fn is_spent(&self) -> bool {
        self.fuel == 0 || self.expanding > DEEPEST_EXPANSION
    }

    pub fn expression(&mut self, port: PortType) -> String {
        if self.depth > 0 && !self.is_spent() && self.choices.percent(45) {
            return self.compound(port);
        }
        // What a `.case` file can spell, and so what Polydat can be given.
        let is_writable =
            self.dialect == Dialect::Full || matches!(port, U64 | F64 | Bool | Str | I64 | Bytes | VecF32);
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
                self.traceable(leaf, port)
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
            10 => self.cast(port),
            12 if port < Handle && self.choices.percent(50) => self.call_of_a_module(port),
            13 if self.dialect == Dialect::Full && self.choices.percent(50) => Some(self.rule("form.any", port)),
            choice => {
                let node = (choice != 11).then(|| self.choices.among(grammar.nodes.iter().filter(giving))).flatten();
                let callable = node.or_else(|| self.choices.among(grammar.adapters.iter().filter(giving)));
                callable.map(|callable| self.call_of(callable, true))
            }
        };
        let text = match text {
            Some(text) => self.traceable(text, port),
            None => self.expression(port),
        };
        self.depth = depth;
        text
    }

    /// Polydat's dialect binds each operation, so that a difference can be traced to one. Polydat would also take some
    /// calls for a `u64` where they are operands.
    fn traceable(&mut self, text: String, port: PortType) -> String {
        if self.dialect == Dialect::Polydat { self.bind("", &text, port) } else { text }
    }

    fn call_of_a_module(&mut self, port: PortType) -> Option<String> {
        (self.dialect == Dialect::Full || matches!(port, U64 | F64 | Str)).then(|| self.module_call(port, None))
    }

    fn cast(&mut self, to: PortType) -> Option<String> {
        if self.dialect == Dialect::Polydat || self.choices.percent(30) {
            return self.convertible(to).map(|from| format!("({} as {to})", self.expression(from)));
        }
        // Text and bytes seldom hold a value of the other type.
        let is_likely = to.is_numeric() && self.choices.percent(80);
        let from = self.port_where(|from| cast(from, to).is_some() && (from.is_numeric() || !is_likely));
        cast(from, to).map(|_| format!("({} as {to})", self.expression(from)))
    }

    /// The name of a value of this type.
    pub fn hoist(&mut self, port: PortType) -> String {
        self.hoisted(port, |generator| generator.expression(port))
    }

    /// Binds what `make` gives, unless that is a name already.
    fn hoisted(&mut self, port: PortType, make: impl FnOnce(&mut Self) -> String) -> String {
        let hidden: Vec<_> = self.scope.extract_if(.., |named| named.standing == Standing::Element).collect();
        let place = (take(&mut self.is_confined), take(&mut self.elements));
        let value = make(self);
        (self.is_confined, self.elements) = place;
        self.scope.extend(hidden);
        if self.scope.iter().any(|named| named.name == value) { value } else { self.bind("", &value, port) }
    }

    /// A type that is implicitly converted to this one.
    fn convertible(&mut self, port: PortType) -> Option<PortType> {
        let ports = self.grammar.ports.iter().copied();
        self.choices.among(ports.filter(|&from| conversion(from, port) == Some(Reach::Implicit)))
    }

    /// A tame call gives an adapter what it can convert, where any value would nearly always fail.
    pub fn call_of(&mut self, callable: &Callable, is_tame: bool) -> String {
        let (signature, result) = (&callable.node.signature, callable.results[0]);
        let supplied = signature.supplied.count();
        let mut arguments = match (callable.recipe, signature.parameters.first().map(|first| &first.role)) {
            (Some(recipe), _) => self.rule(recipe, result),
            (_, Some(&Role::Wire(from))) if callable.is_adapter => self.converted(from, result, is_tame),
            _ => {
                let anchor = supplied + self.choices.below((signature.wires().count() - supplied).max(1));
                let count = self.choices.between(1, 5);
                let has_run = signature.parameters.iter().any(|parameter| parameter.variadic);
                let is_labelled = self.dialect == Dialect::Full && !has_run && self.choices.percent(12);
                let mut arguments = Vec::new();
                for (place, parameter) in signature.parameters.iter().enumerate().skip(supplied) {
                    for repeat in 0..if parameter.variadic { count } else { 1 } {
                        let value = self.argument(callable, parameter, place == anchor && repeat == 0);
                        arguments.push(if is_labelled { format!("{}: {value}", parameter.name) } else { value });
                    }
                }
                if is_labelled {
                    arguments.reverse();
                }
                arguments.join(", ")
            }
        };
        if signature.supplied == Supplied::Word
            && let Some(per) = self.per()
        {
            arguments += &format!("{}per: {per}", if arguments.is_empty() { "" } else { ", " });
        }
        format!("{}({arguments})", signature.name)
    }

    fn has_no_row(&self) -> bool {
        self.within == Within::Capture || self.headers > 0 || self.is_confined
    }

    /// What a draw depends on in place of the row. A `const` and a header have no row, and either may call a module.
    fn per(&mut self) -> Option<String> {
        let share = if self.within == Within::Module { 60 } else { 20 };
        (self.has_no_row() || self.choices.percent(share)).then(|| self.rule("per", U64))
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

    /// The anchor is no literal, so that the call is not folded.
    fn argument(&mut self, callable: &Callable, parameter: &Parameter, is_anchor: bool) -> String {
        match (&parameter.role, parameter.hint) {
            (Role::Constant(constant), _) => self.constant(constant),
            (Role::Wire(None), _) if parameter.takes(Str) => self.placeholder("any", U64),
            // It takes a signed integer to choose a form over the one for `u64`s.
            (Role::Wire(None), _) if is_anchor => self.expression(I64),
            (Role::Wire(None), _) => self.rule("int", I64),
            (_, Some(Hint::Unit | Hint::Share)) => self.rule("unit", F64),
            (_, Some(Hint::Hash)) => self.rule("hashed", U64),
            (&Role::Wire(Some(port)), Some(Hint::Divisor | Hint::Shift)) => self.expression(port),
            (&Role::Wire(Some(port)), _) if !is_anchor && self.choices.percent(35) => self.operand(port),
            (&Role::Wire(Some(port)), _) => {
                let is_converted = !callable.is_overloaded && self.choices.percent(6);
                let from = if is_converted { self.convertible(port) } else { None };
                self.expression(from.unwrap_or(port))
            }
        }
    }

    pub fn rule(&mut self, name: &str, same: PortType) -> String {
        let alternatives = self.grammar.rule(name);
        assert!(!alternatives.is_empty(), "the grammar has no rule `{name}`");
        let mut alternative = if self.is_spent() { alternatives[0] } else { self.choices.pick(alternatives) };
        if self.has_no_row() && alternative.contains("draw.") && !alternative.contains("per:") {
            alternative = alternatives[0];
        }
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
                    hoisted = self.hoisted_placeholder(what, same);
                    text += &hoisted;
                }
            }
        }
        text
    }

    fn hoisted_placeholder(&mut self, what: &str, same: PortType) -> String {
        if what.starts_with("tile") {
            return self.hoisted(Str, |generator| generator.tile(what));
        }
        if let Some(rule) = what.strip_suffix(":logical") {
            // Only its own rule knows what it stands for, so nothing else may read it.
            let name = self.hoisted(I64, |generator| generator.rule(rule, I64));
            self.scope.retain(|named| named.name != name);
            return name;
        }
        let (rule, port) = match (what.split_once(':'), self.port_named(what, same)) {
            (Some((rule, keyword)), _) => (rule, PortType::from_keyword(keyword).expect("a binding has a type")),
            // In JSON, Polydat's tiles write NaN and infinities as no reader takes them.
            (_, Some(F64)) if what == "hole" && self.dialect == Dialect::Polydat => ("finite", F64),
            (_, port) => {
                let port = port.unwrap_or_else(|| panic!("the grammar gives `@{what}` no type"));
                let at_hand = if self.is_confined || self.choices.percent(30) { self.name(port) } else { None };
                return at_hand.filter(|_| self.dialect == Dialect::Full).unwrap_or_else(|| self.hoist(port));
            }
        };
        self.hoisted(port, |generator| generator.rule(rule, port))
    }

    fn port_named(&mut self, name: &str, same: PortType) -> Option<PortType> {
        let is_full = self.dialect == Dialect::Full;
        let is_plain = |port| matches!(port, U64 | F64 | Bool | Str);
        Some(match name {
            "same" => same,
            "any" => self.port(),
            "shown" => self.port_where(|port| is_full || is_plain(port)),
            "hole" => self.port_where(|port| is_plain(port) || is_full && (port < Reg128 || port == Dyn)),
            "tested" => {
                self.port_where(|port| is_plain(port) || is_full && (port <= Str || matches!(port, Json | Dyn)))
            }
            "numeric" => self.port_where(|port| matches!(port, U64 | F64) || is_full && port.is_numeric()),
            "dyn" if !self.can_declare() => F64,
            _ => PortType::from_keyword(name)?,
        })
    }

    pub fn placeholder(&mut self, name: &str, same: PortType) -> String {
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
        if let Some((place, what)) = name.split_once(':') {
            return self.enclosed(place, what, same);
        }
        match (name, self.port_named(name.trim_end_matches('?'), same)) {
            (_, Some(port)) if name.ends_with('?') && self.choices.percent(40) => self.operand(port),
            (_, Some(port)) => self.expression(port),
            ("word", _) => self.literal(U64),
            ("positive", _) => self.choices.word().max(1).to_string(),
            ("float", _) => self.literal(F64),
            ("nonzero", _) => Some(self.literal(F64)).filter(|text| text.parse() != Ok(0.0)).unwrap_or("0.5".into()),
            ("param", _) => self.known_name(),
            ("extern", _) if self.can_declare() => self.declare_extern(U64),
            ("extern", _) => self.expression(U64),
            ("type", _) => same.to_string(),
            ("element", _) => {
                let last = self.scope.iter().rfind(|named| named.standing == Standing::Element);
                last.expect("the rule is of a projection's body").name.clone()
            }
            _ => self.rule(name, same),
        }
    }

    fn enclosed(&mut self, place: &str, what: &str, same: PortType) -> String {
        match place {
            "module" => return self.module_call(if what.starts_with("tile") { Str } else { U64 }, Some(what)),
            "for" => return self.projection(what),
            _ => {}
        }
        let named = self.port_named(what, same);
        let port = named.unwrap_or(if what.starts_with("module:tile") { Str } else { U64 });
        self.headers += 1;
        let text = match (place, named) {
            ("where" | "own", _) => self.predicate(what, place == "own"),
            (_, Some(port)) => self.expression(port),
            (_, None) => self.placeholder(what, same),
        };
        self.headers -= 1;
        match place {
            "header" => self.in_header(text, port),
            "string" => self.in_string(text, port),
            _ => text,
        }
    }

    fn element(&mut self, stem: &str, port: PortType) -> String {
        if let Some(known) = self.elements.iter().find(|element| element.name.starts_with(stem)) {
            return known.name.clone();
        }
        let name = self.fresh(stem);
        self.elements.push(Named { name: name.clone(), port, standing: Standing::Settled });
        name
    }
}
