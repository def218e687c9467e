//! The rules of a comprehension's shape. They hold of a built one, and are checked again on one that was stored.

use super::{Argument, Comprehension, Outcome, Predicate, Recipe, Shape, Source, source, tuples};
use crate::diagnostic::Purse;
use crate::syntax::comprehension::{Continuous, MAX_DEPTH, MAX_ELEMENTS, Order, OrderKind, ZipMode};
use crate::value::PortType;

/// How deep a shape may nest: each header adds a union, a filter and an order at most, around a product of zips.
pub(crate) const MAX_SHAPE_DEPTH: usize = 3 * (MAX_DEPTH + 2);

#[derive(Clone, Copy)]
pub(crate) struct Rigour {
    /// Refuse forms that make no sense.
    pub strict: bool,
    /// Whether a continuous axis must have its order by now. A producer may leave that to those who name it.
    pub sampled: bool,
}

/// How the orders see an input.
#[derive(Clone, Copy, PartialEq)]
enum Axes {
    None,
    /// One axis for each clause.
    Grid(usize),
    Zip,
    Union,
}

#[derive(Clone, Copy)]
struct Facts {
    width: usize,
    axes: Axes,
    continuous: bool,
    /// Whether a continuous axis still waits for its order.
    unsampled: bool,
}

const NEEDS_SAMPLING: &str =
    "an interval or a measure needs `order halton/N`, `sobol/N`, `lhs/N`, `shuffle/N` or `extrema/N`";

/// Checks a shape, and gives the number of its elements.
pub(crate) fn check(shape: &Shape, rigour: Rigour) -> Outcome<usize> {
    let facts = facts(shape, rigour.strict, 0)?;
    if facts.unsampled && rigour.sampled { Err(NEEDS_SAMPLING.into()) } else { Ok(facts.width) }
}

impl Comprehension {
    /// Checks all that `open` relies on. `outputs` are the types of the formula's.
    pub fn verify(&self, outputs: &[PortType]) -> Result<(), String> {
        let width = check(&self.shape, Rigour { strict: false, sampled: true }).map_err(|error| error.message)?;
        if width != self.elements.len() || width > MAX_ELEMENTS {
            let found = self.elements.len();
            return Err(format!(
                "expected an element for each of {width} sources, and at most {MAX_ELEMENTS}, found {found}"
            ));
        }
        if self.source_read_count > self.reads.len() {
            return Err("more wires are marked as read by sources than are read".into());
        }
        let (sources, predicates) = self.shape.leaves();
        let is_output =
            |argument: &Argument| !matches!(*argument, Argument::Output(output) if output as usize >= outputs.len());
        let source_fits =
            |source: &&Source| !matches!(source, Source::Written(_)) && source.arguments().iter().all(is_output);
        let predicate_fits = |predicate: &&Predicate| matches!(**predicate, Predicate::Output(output) if outputs.get(output as usize) == Some(&PortType::U64));
        if !sources.iter().all(source_fits) || !predicates.iter().all(predicate_fits) {
            return Err("expected an output of the formula for each expression, and a u64 for a predicate".into());
        }
        Ok(())
    }
}

impl Shape {
    pub fn leaves(&self) -> (Vec<&Source>, Vec<&Predicate>) {
        let (mut sources, mut predicates, mut waiting) = (Vec::new(), Vec::new(), vec![self]);
        while let Some(shape) = waiting.pop() {
            match shape {
                Self::Source(source) => sources.push(source),
                Self::Zip(_, zipped) => sources.extend(zipped),
                Self::Product(parts) | Self::Union(parts) => waiting.extend(parts.iter().rev()),
                Self::Order(input, _) => waiting.push(input),
                Self::Filter(input, predicate) => {
                    predicates.push(predicate);
                    waiting.push(input);
                }
            }
        }
        (sources, predicates)
    }

    /// The number of its tuples, if that can be told without opening it.
    pub fn fixed_count(&self, purse: &Purse) -> Option<u64> {
        let of_source = |source: &Source| match source {
            Source::Values(values) => Some(values.len() as u64),
            Source::Range(range) => tuples::range_length(*range).try_into().ok(),
            Source::Late(Recipe::Partitions, arguments) => source::partition_count(arguments, purse),
            _ => None,
        };
        match self {
            Self::Source(source) => of_source(source),
            Self::Product(clauses) => {
                clauses.iter().try_fold(1u64, |count, clause| count.checked_mul(clause.fixed_count(purse)?))
            }
            Self::Union(members) => {
                members.iter().try_fold(0u64, |count, member| count.checked_add(member.fixed_count(purse)?))
            }
            Self::Zip(mode, sources) => {
                let counts = sources.iter().map(of_source).collect::<Option<Vec<_>>>()?;
                let (shortest, longest) = (*counts.iter().min()?, *counts.iter().max()?);
                Some(if *mode == ZipMode::Cycle && shortest > 0 { longest } else { shortest })
            }
            Self::Order(_, Order { kind: OrderKind::Extrema, count: Some(_), .. }) | Self::Filter(..) => None,
            Self::Order(input, order) => Some(input.fixed_count(purse)?.min(order.count.unwrap_or(u64::MAX))),
        }
    }

    /// The continuous axes that the next order will sample.
    pub fn unsampled_axes(&self) -> Vec<Continuous> {
        match self {
            Self::Source(Source::Continuous(axis)) => vec![*axis],
            Self::Product(clauses) => clauses.iter().flat_map(Self::unsampled_axes).collect(),
            Self::Filter(input, _) => input.unsampled_axes(),
            _ => Vec::new(),
        }
    }

    /// Puts an order over this. Most orders rank by coordinates, so a mere rearrangement under them is dropped.
    pub fn ordered(self, order: Order) -> Self {
        fn without_rearrangement(mut shape: Shape) -> Shape {
            while let Shape::Order(inner, Order { count: None, .. }) = shape {
                shape = *inner;
            }
            shape
        }
        let input = match order.kind {
            OrderKind::Lex | OrderKind::ReverseLex | OrderKind::Shuffle => self,
            _ => match without_rearrangement(self) {
                Self::Filter(inner, predicate) => Self::Filter(Box::new(without_rearrangement(*inner)), predicate),
                other => other,
            },
        };
        Self::Order(Box::new(input), order)
    }
}

fn facts(shape: &Shape, strict: bool, depth: usize) -> Outcome<Facts> {
    if depth > MAX_SHAPE_DEPTH {
        return Err(format!("a comprehension nests deeper than the limit of {MAX_SHAPE_DEPTH}").into());
    }
    let inner = |shape| facts(shape, strict, depth + 1);
    match shape {
        Shape::Source(source) => of_source(source, strict),
        Shape::Product(clauses) => {
            if clauses.len() < 2 || !clauses.iter().all(|clause| matches!(clause, Shape::Source(_) | Shape::Zip(..))) {
                return Err("expected two or more sources or zips in a product".into());
            }
            let clauses: Vec<_> = clauses.iter().map(inner).collect::<Outcome<_>>()?;
            let is_grid = clauses.iter().all(|clause| clause.axes == Axes::Grid(1));
            let continuous = clauses.iter().any(|clause| clause.continuous);
            Ok(Facts {
                width: clauses.iter().map(|clause| clause.width).sum(),
                axes: if is_grid { Axes::Grid(clauses.len()) } else { Axes::None },
                continuous,
                unsampled: continuous,
            })
        }
        Shape::Zip(mode, sources) => {
            let sources: Vec<_> = sources.iter().map(|source| of_source(source, strict)).collect::<Outcome<_>>()?;
            let zip = side_by_side(&sources, Axes::Zip, "zip")?;
            if zip.axes == Axes::None && *mode != ZipMode::Cycle {
                return Err("only `zip_cycle` may hold a source that reads a name".into());
            }
            Ok(Facts { width: sources.len(), ..zip })
        }
        Shape::Union(members) if strict && members.len() == 1 => Err("a strict build refuses a union of one".into()),
        Shape::Union(members) => {
            side_by_side(&members.iter().map(inner).collect::<Outcome<Vec<_>>>()?, Axes::Union, "union")
        }
        Shape::Filter(input, _) => Ok(Facts { axes: Axes::None, ..inner(input)? }),
        Shape::Order(input, order) => match &**input {
            Shape::Filter(unfiltered, _) if order.kind != OrderKind::Lex => {
                of_order(facts(unfiltered, strict, depth + 2)?, *order, strict)
            }
            _ => of_order(inner(input)?, *order, strict),
        },
    }
}

fn of_source(source: &Source, strict: bool) -> Outcome<Facts> {
    let is_empty = match source {
        Source::Values(values) => values.is_empty(),
        Source::Range(range) => tuples::range_length(*range) == 0,
        _ => false,
    };
    if strict && is_empty {
        return Err("a strict build refuses a source with no values".into());
    }
    let axes = if source.is_fixed() { Axes::Grid(1) } else { Axes::None };
    let continuous = matches!(source, Source::Continuous(_));
    Ok(Facts { width: 1, axes, continuous, unsampled: continuous })
}

/// The parts of a zip or a union, which make one axis if each has axes.
fn side_by_side(parts: &[Facts], axes: Axes, what: &str) -> Outcome<Facts> {
    let first = parts.first().ok_or_else(|| format!("a {what} cannot be empty"))?;
    if parts.iter().any(|part| part.continuous) {
        return Err(format!("an interval or a measure cannot be in a {what}").into());
    }
    if parts.iter().any(|part| part.width != first.width) {
        return Err(format!("the members of a {what} must have the same elements").into());
    }
    Ok(Facts { axes: if parts.iter().any(|part| part.axes == Axes::None) { Axes::None } else { axes }, ..*first })
}

fn of_order(input: Facts, Order { kind, count, .. }: Order, strict: bool) -> Outcome<Facts> {
    use OrderKind::{Extrema, Halton, Lex, Lhs, Shuffle, Sobol};
    let name = kind.keyword();
    if input.unsampled && !(count.is_some() && matches!(kind, Halton | Sobol | Lhs | Shuffle | Extrema)) {
        return Err(NEEDS_SAMPLING.into());
    }
    let axes = match (kind, input.axes) {
        (Lex, axes) if count.is_none() || axes == Axes::None => axes,
        (_, Axes::None) => {
            let unfit = "a source that reads a name, a product with a zip, or the result of an earlier `where`";
            return Err(format!("the order `{name}` needs axes of known size, and cannot take {unfit}").into());
        }
        (_, Axes::Union) if kind.is_geometric() => return Err(format!("the order `{name}` cannot take a union").into()),
        (_, Axes::Grid(1) | Axes::Zip) if strict && (kind.is_geometric() || kind == Lhs) => {
            return Err(format!("a strict build refuses the order `{name}` on one axis").into());
        }
        _ => Axes::Grid(1),
    };
    Ok(Facts { axes, unsampled: false, ..input })
}
