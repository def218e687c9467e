//! A comprehension as a term.

use std::sync::Arc;

use super::{Attribute, Keyword, Term, each, form, form_of, integer, text};
use crate::ir::Name;
use crate::syntax::comprehension::{Generator, Range, ZipMode, parse_continuous, parse_order};
use crate::traversal::{Argument, Comprehension, Predicate, Recipe, Shape, Source};
use crate::value::{PortType, Value};

impl Keyword for ZipMode {
    const WORDS: &[(Self, &str)] =
        &[(Self::Exact, "zip"), (Self::Truncate, "zip_truncate"), (Self::Cycle, "zip_cycle")];
}

/// A generator goes by its own name.
const RECIPES: [(Recipe, &str); 9] = [
    (Recipe::Items, "items"),
    (Recipe::Pieces, "pieces"),
    (Recipe::Reread, "reread"),
    (Recipe::List, "list"),
    (Recipe::Range { includes_high: false }, "until"),
    (Recipe::Range { includes_high: true }, "through"),
    (Recipe::Partitions, "partitions"),
    (Recipe::Subdivide, "subdivide"),
    (Recipe::PartitionsOf, "partitions_of"),
];

impl Attribute for Comprehension {
    const EXPECTED: &str = "`tuples(elements(…), source_reads(…), predicate_reads(…), SHAPE)`";

    fn to_term(&self) -> Result<Term, String> {
        let elements = self.elements.iter().map(|(name, port)| form(port.keyword(), [text(name.clone())]));
        let (by_sources, by_predicates) = self.reads.split_at(self.source_read_count);
        let names = |word, names: &[Name]| form(word, names.iter().cloned().map(text));
        let parts = [
            form("elements", elements),
            names("source_reads", by_sources),
            names("predicate_reads", by_predicates),
            self.shape.to_term()?,
        ];
        let formula = self.formula.map(|function| form("formula", [integer(function)]));
        Ok(form("tuples", parts.into_iter().chain(formula)))
    }

    fn from_term(term: &Term) -> Option<Self> {
        let [elements, by_sources, by_predicates, shape, formula @ ..] = term.arguments_of("tuples")? else {
            return None;
        };
        let formula = match formula {
            [] => None,
            [formula] => match formula.arguments_of("formula")? {
                [function] => Some(function.as_integer()?),
                _ => return None,
            },
            _ => return None,
        };
        let element = |term: &Term| match term.as_form()? {
            (keyword, [name]) => Some((name.as_name()?, PortType::from_keyword(keyword)?)),
            _ => None,
        };
        let mut reads = each(by_sources.arguments_of("source_reads")?, Term::as_name)?;
        let source_read_count = reads.len();
        reads.extend(each(by_predicates.arguments_of("predicate_reads")?, Term::as_name)?);
        let elements = each(elements.arguments_of("elements")?, element)?;
        Some(Self { elements, reads, source_read_count, shape: Shape::from_term(shape)?, formula })
    }
}

impl Attribute for Shape {
    const EXPECTED: &str = "a shape";

    fn to_term(&self) -> Result<Term, String> {
        match self {
            Self::Source(source) => source.to_term(),
            Self::Product(clauses) => form_of("product", clauses),
            Self::Zip(mode, sources) => form_of(mode.word(), sources),
            Self::Union(members) => form_of("union", members),
            Self::Filter(input, Predicate::Output(output)) => {
                Ok(form("where", [input.to_term()?, Argument::Output(*output).to_term()?]))
            }
            Self::Filter(input, Predicate::Written(source)) => {
                Ok(form("where", [input.to_term()?, text(source.as_str())]))
            }
            Self::Order(input, order) => Ok(form("order", [input.to_term()?, text(order.to_string())])),
        }
    }

    fn from_term(term: &Term) -> Option<Self> {
        let (word, arguments) = term.as_form()?;
        let boxed = |input| Self::from_term(input).map(Box::new);
        Some(match (word, arguments, ZipMode::from_word(word)) {
            ("product", clauses, _) => Self::Product(each(clauses, Self::from_term)?),
            ("union", members, _) => Self::Union(each(members, Self::from_term)?),
            ("where", [input, predicate], _) => match Argument::from_term(predicate)? {
                Argument::Output(output) => Self::Filter(boxed(input)?, Predicate::Output(output)),
                Argument::Name(source) => Self::Filter(boxed(input)?, Predicate::Written(source.to_string())),
                Argument::Value(_) => return None,
            },
            ("order", [input, Term::Text(order)], _) => Self::Order(boxed(input)?, parse_order(order).ok()?),
            (_, sources, Some(mode)) => Self::Zip(mode, each(sources, Source::from_term)?),
            _ => Self::Source(Source::from_term(term)?),
        })
    }
}

impl Attribute for Source {
    const EXPECTED: &str = "a source";

    fn to_term(&self) -> Result<Term, String> {
        let of_text = |word, string: &str| Ok(form(word, [text(string)]));
        match self {
            Self::Values(values) => form_of("values", values),
            Self::Range(Range { low, high, step }) => Ok(form("range", [*low, *high, *step].map(integer))),
            Self::Continuous(continuous) => of_text("continuous", &continuous.to_string()),
            Self::Late(Recipe::Generator(generator), arguments) => form_of(generator.keyword(), arguments),
            Self::Late(recipe, arguments) => {
                let (_, word) = RECIPES.iter().find(|(known, _)| known == recipe).expect("every recipe has a word");
                form_of(word, arguments)
            }
            Self::Written(source) => of_text("deferred", source),
        }
    }

    fn from_term(term: &Term) -> Option<Self> {
        Some(match term.as_form()? {
            ("values", values) => Self::Values(Arc::from(each(values, Value::from_term)?)),
            ("range", [low, high, step]) => {
                Self::Range(Range { low: low.as_integer()?, high: high.as_integer()?, step: step.as_integer()? })
            }
            ("continuous", [Term::Text(source)]) => Self::Continuous(parse_continuous(source).ok()??),
            ("deferred", [Term::Text(source)]) => Self::Written(source.to_string()),
            (word, arguments) => {
                let listed = RECIPES.iter().find(|&&(_, known)| known == word).map(|&(recipe, _)| recipe);
                let recipe = listed.or_else(|| Generator::from_keyword(word).map(Recipe::Generator))?;
                Self::Late(recipe, each(arguments, Argument::from_term)?)
            }
        })
    }
}

impl Attribute for Argument {
    const EXPECTED: &str = "an argument";

    fn to_term(&self) -> Result<Term, String> {
        Ok(match self {
            Self::Value(value) => form("value", [value.to_term()?]),
            Self::Name(name) => text(name.clone()),
            Self::Output(output) => form("output", [integer(*output)]),
        })
    }

    fn from_term(term: &Term) -> Option<Self> {
        match (term.as_name(), term.as_form()) {
            (Some(name), _) => Some(Self::Name(name)),
            (_, Some(("value", [value]))) => Value::from_term(value).map(Self::Value),
            (_, Some(("output", [output]))) => output.as_integer().map(Self::Output),
            _ => None,
        }
    }
}
