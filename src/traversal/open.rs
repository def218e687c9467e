//! Opens a comprehension, at the values of the wires it reads.

use super::environment::Environment;
use super::tuples::{Layout, TOO_MANY_TUPLES, Tuples};
use super::{
    Comprehension, ComprehensionError, Formula, Outcome, Predicate, Shape, Source, ensure_room, order, prices, source,
};
use crate::diagnostic::{Cost, Limits, Purse};
use crate::syntax::comprehension::{OrderKind, ZipMode};
use crate::value::ValueRef;

/// A `where` or a dependent source visits every tuple of its input, which may be this many times `table_entries`.
const VISITS_PER_ENTRY: u64 = 256;

impl Comprehension {
    /// `reads` gives the value of each wire that it reads. The work and the memory are paid from `purse`.
    pub fn open(
        &self,
        reads: &[(&str, ValueRef)],
        formula: Option<&dyn Formula>,
        limits: &Limits,
        purse: &Purse,
    ) -> Result<Tuples, String> {
        Environment::new(&self.elements, reads, formula, limits, purse)
            .and_then(|mut environment| open(&self.shape, &mut environment))
            .map_err(|error| error.message)
    }
}

fn open(shape: &Shape, environment: &mut Environment) -> Outcome<Tuples> {
    match shape {
        Shape::Source(_) | Shape::Zip(..) => open_clause(shape, 0, environment),
        Shape::Product(clauses) => product(clauses, environment),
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
            let survivors = survivors(&input, predicate, environment)?;
            Ok(input.picked(survivors))
        }
        Shape::Order(input, order) => {
            let (input, predicate) = match &**input {
                Shape::Filter(input, predicate) if order.kind != OrderKind::Lex => (input, Some(predicate)),
                _ => (input, None),
            };
            match continuous_grid(input) {
                Some(sources) => order::sample(&sources, *order, predicate, environment),
                None => order::arrange(open(input, environment)?, *order, predicate, environment),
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

/// Opens a source or a zip, whose first element is number `first`.
fn open_clause(clause: &Shape, first: usize, environment: &mut Environment) -> Outcome<Tuples> {
    if let Shape::Source(source) = clause {
        return source::open(source, first, environment);
    }
    let mut sources = Vec::new();
    for (source, element) in sources_of(clause).iter().zip(first..) {
        sources.push(source::open(source, element, environment)?);
    }
    let Shape::Zip(mode, _) = clause else { return Tuples::product(sources) };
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

fn product(clauses: &[Shape], environment: &mut Environment) -> Outcome<Tuples> {
    let mut opened: Vec<Tuples> = Vec::with_capacity(clauses.len());
    let mut width = 0;
    for clause in clauses {
        let sources = sources_of(clause);
        let arguments = sources.iter().flat_map(Source::arguments).count();
        environment.purse.spend(Cost::of_work(prices::NAME * (arguments * width) as f64))?;
        if sources.iter().flat_map(Source::arguments).any(|argument| environment.depends_on_elements(argument, width)) {
            opened = vec![dependent(Tuples::product(opened)?, clause, environment)?];
        } else {
            opened.push(open_clause(clause, width, environment)?);
        }
        width += sources.len();
    }
    Tuples::product(opened)
}

/// Opens a clause once for each tuple of the clauses before it.
fn dependent(prefix: Tuples, clause: &Shape, environment: &mut Environment) -> Outcome<Tuples> {
    ensure_few_visits(&prefix, environment.limits)?;
    environment.purse.spend(Cost::of_work(2.0 * prefix.visit_work()) * prefix.len() as f64)?;
    let (mut positions, mut members, mut len, mut footprint) = (Vec::new(), Vec::new(), 0, 0);
    for position in 0..prefix.len() {
        environment.set_prefix(Some((&prefix, position)))?;
        let member = open_clause(clause, prefix.width, environment)?;
        if member.len() > 0 {
            footprint += member.footprint();
            ensure_room(footprint, environment.limits.table_entries)?;
            environment.purse.spend(prices::MEMBER * member.width as f64)?;
            positions.push(position);
            append(&mut members, &mut len, member)?;
        }
    }
    environment.set_prefix(None)?;
    let width = prefix.width + sources_of(clause).len();
    Ok(Tuples::new(len, width, Layout::Dependent { prefix: Box::new(prefix), positions, members }))
}

/// The positions of the tuples that pass, rising.
pub(super) fn survivors(input: &Tuples, predicate: &Predicate, environment: &mut Environment) -> Outcome<Vec<u64>> {
    ensure_few_visits(input, environment.limits)?;
    environment.purse.spend(Cost::of_work(input.visit_work() + environment.formula_work) * input.len() as f64)?;
    let mut positions = Vec::new();
    for position in 0..input.len() {
        if environment.passes(predicate, |each| input.visit(position, 0, each))? {
            positions.push(position);
            ensure_room(positions.len() as u64, environment.limits.table_entries)?;
            environment.purse.spend(prices::POSITION)?;
        }
    }
    Ok(positions)
}

fn ensure_few_visits(input: &Tuples, limits: &Limits) -> Outcome<()> {
    if input.len() <= VISITS_PER_ENTRY.saturating_mul(limits.table_entries as u64) {
        return Ok(());
    }
    let (count, limit) = (input.len(), format!("{VISITS_PER_ENTRY} times the limit `table_entries`"));
    Err(ComprehensionError::limit(format!("{count} tuples to visit one by one are more than {limit}")))
}
