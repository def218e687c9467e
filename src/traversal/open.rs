//! Opens a comprehension, at the values of the wires it reads.

use super::environment::Environment;
use super::predicate::Predicate;
use super::tuples::{Layout, TOO_MANY_TUPLES, Tuples};
use super::{Comprehension, ComprehensionError, Evaluator, Outcome, Shape, Source, ensure_room, order, source};
use crate::diagnostic::Limits;
use crate::syntax::comprehension::{OrderKind, ZipMode};
use crate::value::{Value, ValueRef};

/// A `where` or a dependent source visits every tuple of its input, which may be this many times `table_entries`.
const VISITS_PER_ENTRY: u64 = 256;

impl Comprehension {
    /// `reads` gives the value of each wire that it reads. One that is left out counts as unbound.
    pub fn open(
        &self,
        reads: &[(&str, ValueRef)],
        evaluator: &dyn Evaluator,
        limits: &Limits,
    ) -> Result<Tuples, String> {
        let environment = Environment::new(reads, evaluator, limits).with_elements(&self.elements);
        open(&self.shape, &environment).map_err(|error| error.message)
    }
}

fn open(shape: &Shape, environment: &Environment) -> Outcome<Tuples> {
    match shape {
        Shape::Source(source) => source::open(source, environment),
        Shape::Product(clauses) => product(clauses, environment),
        Shape::Zip(mode, sources) => zip(*mode, sources, environment),
        Shape::Union(shapes) => {
            let (mut members, mut len, mut width) = (Vec::new(), 0, 0);
            for shape in shapes {
                let member = open(shape, environment)?;
                width = member.width;
                append(&mut members, &mut len, member)?;
            }
            Ok(Tuples::new(len, width, Layout::Union(members)))
        }
        Shape::Filter(input, predicate) => {
            let input = open(input, environment)?;
            let survivors = survivors(&input, &Predicate::parse(predicate), environment)?;
            Ok(input.picked(survivors))
        }
        Shape::Order(input, order) => {
            let (input, predicate) = match &**input {
                Shape::Filter(input, predicate) if order.kind != OrderKind::Lex => {
                    (input, Some(Predicate::parse(predicate)))
                }
                _ => (input, None),
            };
            match continuous_grid(input) {
                Some(sources) => order::sample(&sources, *order, predicate.as_ref(), environment),
                None => order::arrange(open(input, environment)?, *order, predicate.as_ref(), environment),
            }
        }
    }
}

/// The sources of a product, if one of them is continuous.
fn continuous_grid(shape: &Shape) -> Option<Vec<&Source>> {
    let clauses = if let Shape::Product(clauses) = shape { clauses } else { std::slice::from_ref(shape) };
    let sources: Vec<_> = clauses.iter().flat_map(sources_of).collect();
    sources.iter().any(|source| matches!(source, Source::Continuous(_))).then_some(sources)
}

fn sources_of(clause: &Shape) -> &[Source] {
    match clause {
        Shape::Source(source) => std::slice::from_ref(source),
        Shape::Zip(_, sources) => sources,
        _ => &[],
    }
}

fn append(members: &mut Vec<(u64, Tuples)>, len: &mut u64, member: Tuples) -> Outcome<()> {
    let start = *len;
    *len = start.checked_add(member.len()).ok_or(TOO_MANY_TUPLES)?;
    members.push((start, member));
    Ok(())
}

fn zip(mode: ZipMode, sources: &[Source], environment: &Environment) -> Outcome<Tuples> {
    let sources: Vec<_> = sources.iter().map(|source| source::open(source, environment)).collect::<Outcome<_>>()?;
    let lengths = sources.iter().map(Tuples::len);
    let (shortest, longest) = (lengths.clone().min().unwrap_or(0), lengths.max().unwrap_or(0));
    let len = match mode {
        ZipMode::Exact if shortest != longest => {
            let remedy = "use `zip_truncate` or `zip_cycle`";
            return Err(
                format!("expected sources of one length in a zip, found {shortest} and {longest}; {remedy}").into()
            );
        }
        ZipMode::Cycle if shortest > 0 => longest,
        _ => shortest,
    };
    Ok(Tuples::new(len, sources.len(), Layout::Zip(sources)))
}

fn product(clauses: &[Shape], environment: &Environment) -> Outcome<Tuples> {
    let mut opened: Vec<Tuples> = Vec::with_capacity(clauses.len());
    let mut width = 0;
    for clause in clauses {
        let sources = sources_of(clause);
        if sources.iter().flat_map(source::names).any(|name| environment.is_element(&name, width)) {
            opened = vec![dependent(Tuples::product(opened)?, clause, environment)?];
        } else {
            opened.push(open(clause, environment)?);
        }
        width += sources.len();
    }
    Tuples::product(opened)
}

/// Opens a clause once for each tuple of the clauses before it.
fn dependent(prefix: Tuples, clause: &Shape, environment: &Environment) -> Outcome<Tuples> {
    let (mut positions, mut members, mut len, mut footprint) = (Vec::new(), Vec::new(), 0, 0);
    for_each_tuple(&prefix, environment, |position, environment| {
        let member = open(clause, environment)?;
        if member.len() > 0 {
            footprint += member.footprint();
            ensure_room(footprint, environment.limits.table_entries)?;
            positions.push(position);
            append(&mut members, &mut len, member)?;
        }
        Ok(())
    })?;
    let width = prefix.width + sources_of(clause).len();
    Ok(Tuples::new(len, width, Layout::Dependent { prefix: Box::new(prefix), positions, members }))
}

/// The positions of the tuples that pass, rising.
pub(super) fn survivors(input: &Tuples, predicate: &Predicate, environment: &Environment) -> Outcome<Vec<u64>> {
    let mut positions = Vec::new();
    for_each_tuple(input, environment, |position, environment| {
        positions.extend(predicate.holds(environment)?.then_some(position));
        ensure_room(positions.len() as u64, environment.limits.table_entries)
    })?;
    Ok(positions)
}

fn for_each_tuple(
    input: &Tuples,
    environment: &Environment,
    mut each: impl FnMut(u64, &Environment) -> Outcome<()>,
) -> Outcome<()> {
    if input.len() / VISITS_PER_ENTRY > environment.limits.table_entries as u64 {
        let (count, limit) = (input.len(), format!("{VISITS_PER_ENTRY} times the limit `table_entries`"));
        return Err(ComprehensionError::limit(format!("{count} tuples to visit one by one are more than {limit}")));
    }
    let mut tuple = vec![Value::None; input.width];
    (0..input.len()).try_for_each(|position| {
        input.copy(position, &mut tuple);
        each(position, &environment.with_tuple(&tuple))
    })
}
