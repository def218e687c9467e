//! Generates what holds expressions of its own: modules, projections, headers and placeholders.

use std::mem::{replace, take};

use super::Dialect;
use super::program::{Generator, Named, Standing, Within};
use crate::value::PortType::{self, *};

/// A module that is defined, and can be called again.
#[derive(Clone)]
pub(super) struct Defined {
    name: String,
    parameters: Vec<Named>,
    result: PortType,
}

fn is_of_a_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '.'
}

/// Each word of a text with the sign that ends it, which together are the text.
fn words(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let pieces = text.split_inclusive(|letter| !is_of_a_name(letter));
    pieces.map(|piece| piece.split_at(piece.trim_end_matches(|letter| !is_of_a_name(letter)).len()))
}

impl Generator<'_> {
    /// A call of a module. A new one's result is made by `rule`, or is any expression.
    pub fn module_call(&mut self, port: PortType, rule: Option<&str>) -> String {
        let fitting = self.modules.iter().filter(|module| module.result == port);
        let module = match self.choices.among(fitting).cloned() {
            Some(module) if self.choices.percent(if rule.is_some() { 10 } else { 40 }) => module,
            _ => self.module(port, rule),
        };
        let (labelled_from, mut arguments) = (self.choices.below(4), Vec::new());
        for (place, Named { name, port, standing }) in module.parameters.iter().enumerate() {
            let value = match standing {
                Standing::Known => self.rule("known", U64),
                _ if place == 0 && rule.is_some() && self.choices.percent(30) => self.rule("nest", U64),
                _ => self.expression(*port),
            };
            arguments.push(if place < labelled_from { value } else { format!("{name}: {value}") });
        }
        if let Some(labelled) = arguments.get_mut(labelled_from..) {
            labelled.reverse();
        }
        format!("{}({})", module.name, arguments.join(", "))
    }

    fn module(&mut self, result: PortType, rule: Option<&str>) -> Defined {
        let is_full = self.dialect == Dialect::Full;
        let second = if is_full { self.port_where(|port| port < Handle) } else { *self.choices.pick(&[U64, F64]) };
        let mut kinds = vec![(U64, Standing::Varying), (second, Standing::Varying)];
        if is_full && self.choices.percent(30) {
            kinds.push((U64, Standing::Known));
        }
        let named = |(port, standing)| Named { name: self.fresh("a"), port, standing };
        let parameters: Vec<_> = kinds.into_iter().map(named).collect();
        let mut output = String::new();
        let body = self.block(Within::Module, parameters.clone(), |generator| {
            if rule.is_none() && generator.choices.percent(40) {
                generator.statements(2);
            }
            output = generator.module_result(result, rule);
        });
        let (name, declared) =
            (self.fresh("m"), parameters.iter().map(|named| format!("{}: {}", named.name, named.port)));
        let declared = declared.collect::<Vec<_>>().join(", ");
        self.definitions += &format!("{name}({declared}) -> ({output}: {result}) := {{\n{body}}}\n");
        self.modules.push(Defined { name: name.clone(), parameters: parameters.clone(), result });
        Defined { name, parameters, result }
    }

    fn module_result(&mut self, port: PortType, rule: Option<&str>) -> String {
        let value = match rule {
            Some(rule) if rule.starts_with("tile") => return self.tile(rule),
            None if port == Str && self.choices.percent(50) => return self.tile("tile"),
            Some(rule) => self.rule(rule, port),
            None => self.compound(port),
        };
        self.bind("", &value, port)
    }

    /// What follows `@for`: a header by the rule `projection`, and a block by the rule `body`.
    pub fn projection(&mut self, body: &str) -> String {
        let outer = take(&mut self.elements);
        let header = self.rule(if body == "nested" { "projection.nested" } else { "projection" }, U64);
        let elements = replace(&mut self.elements, outer);
        let separator = self.rule(&format!("sep.{body}"), Str);
        let block = self.beside(elements, |generator| generator.rule(body, Str));
        format!("{header} {separator} {{ {block} }}")
    }

    /// Generates with the elements of a `for` in scope.
    fn beside(&mut self, elements: Vec<Named>, make: impl FnOnce(&mut Self) -> String) -> String {
        self.scope.extend(elements.iter().map(|element| Named { standing: Standing::Element, ..element.clone() }));
        let text = make(self);
        self.scope.retain(|named| elements.iter().all(|element| element.name != named.name));
        text
    }

    /// A `where` over the elements of the header being made. A tile's may read nothing else.
    pub fn predicate(&mut self, what: &str, is_of_a_tile: bool) -> String {
        let elements = self.elements.clone();
        let fallback = format!("{{{}}} > 0", elements[0].name);
        self.beside(elements, |generator| {
            let was_confined = replace(&mut generator.is_confined, is_of_a_tile);
            let text = generator.placeholder(what, U64);
            let is_foreign = |named: &Named| {
                let is_param = named.standing == Standing::Known && generator.within != Within::Module;
                !is_param && generator.elements.iter().all(|own| own.name != named.name)
            };
            let is_refused = is_of_a_tile && generator.reads(&text).iter().any(is_foreign);
            generator.is_confined = was_confined;
            if is_refused { fallback } else { generator.in_header(text, U64) }
        })
    }

    /// The names of the scope that stand in a text.
    fn reads(&self, text: &str) -> Vec<Named> {
        let read: Vec<_> = words(text).map(|(word, _)| word).collect();
        self.scope.iter().filter(|named| read.contains(&&*named.name)).cloned().collect()
    }

    /// An expression as a header spells it, with each name in braces.
    pub fn in_header(&mut self, text: String, port: PortType) -> String {
        let text = if text.contains(['"', '\'', '{']) { self.outlined(&text, port) } else { text };
        let is_read = |word: &str, end: &str| end != ":" && self.scope.iter().any(|named| named.name == word);
        words(&text)
            .map(|(word, end)| if is_read(word, end) { format!("{{{word}}}{end}") } else { [word, end].concat() })
            .collect()
    }

    /// An expression that can stand in a string's placeholder.
    pub fn in_string(&mut self, text: String, port: PortType) -> String {
        if text.contains(['"', '\'']) { self.outlined(&text, port) } else { text }
    }

    /// Moves an expression to a module of its own, and gives the call, which holds no quote or brace.
    fn outlined(&mut self, text: &str, port: PortType) -> String {
        let (reads, name, output) = (self.reads(text), self.fresh("m"), self.fresh("v"));
        let plain = |word: &str| {
            if reads.iter().any(|named| named.name == word) { word.replace('.', "_") } else { word.into() }
        };
        let parameters: Vec<_> = reads.iter().map(|named| format!("{}: {}", plain(&named.name), named.port)).collect();
        let value: String = words(text).map(|(word, end)| plain(word) + end).collect();
        self.definitions +=
            &format!("{name}({}) -> ({output}: {port}) := {{\n{output} := {value}\n}}\n", parameters.join(", "));
        format!("{name}({})", reads.iter().map(|named| &*named.name).collect::<Vec<_>>().join(", "))
    }
}
