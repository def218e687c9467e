//! The rules of a comprehension's shape. They hold of a built one, and are checked again on one that was stored.

use super::{Comprehension, Outcome, Shape, Source, source, tuples};
use crate::syntax::comprehension::{MAX_DEPTH, MAX_ELEMENTS, Order, OrderKind, ZipMode};

/// How deep a shape may nest: each header adds a union, a filter and an order at most, around a product of zips.
pub(crate) const MAX_SHAPE_DEPTH: usize = 3 * (MAX_DEPTH + 2);

#[derive(Clone, Copy)]
pub(super) struct Rigour {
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
pub(super) fn check(shape: &Shape, rigour: Rigour) -> Outcome<usize> {
    let facts = facts(shape, rigour.strict, 0)?;
    if facts.unsampled && rigour.sampled { Err(NEEDS_SAMPLING.into()) } else { Ok(facts.width) }
}

impl Comprehension {
    /// Checks all that `open` relies on.
    pub fn verify(&self) -> Result<(), String> {
        let width = check(&self.shape, Rigour { strict: false, sampled: true }).map_err(|error| error.message)?;
        if width != self.elements.len() || width > MAX_ELEMENTS {
            let found = self.elements.len();
            Err(format!("expected an element for each of {width} sources, and at most {MAX_ELEMENTS}, found {found}"))
        } else if self.source_read_count > self.reads.len() {
            Err("more wires are marked as read by sources than are read".into())
        } else {
            Ok(())
        }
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
    let axes = if source::names(source).is_empty() { Axes::Grid(1) } else { Axes::None };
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
