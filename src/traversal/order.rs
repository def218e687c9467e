//! Applies an order, and the `where` that may lie between it and its input.

use std::ops::ControlFlow;

use super::environment::Environment;
use super::measure::{Axis, work_of_check};
use super::open::survivors;
use super::sampling::{self, SOBOL_AXES, Sampler};
use super::tuples::{Layout, Tuples};
use super::{Outcome, Predicate, Source, ensure_room, geometry, prices, source};
use crate::diagnostic::{Cost, Purse};
use crate::map::Set;
use crate::syntax::comprehension::{Order, OrderKind};
use crate::value::{Value, ValueRef};

/// With a `where`, sampling starts afresh with twice as many until it has tried this multiple of the count.
const MAX_OVERSAMPLING: u64 = 64;

/// Orders tuples that have no continuous axis.
pub(super) fn arrange(
    input: Tuples,
    order: Order,
    predicate: Option<&Predicate>,
    environment: &mut Environment,
) -> Outcome<Tuples> {
    let (limit, purse) = (environment.limits.table_entries, environment.purse);
    let survivors = predicate.map(|predicate| survivors(&input, predicate, environment)).transpose()?;
    let kind = match (order.kind, &input.layout) {
        (OrderKind::Lex, _) if order.count.is_none() => return Ok(input),
        (OrderKind::Diagonal | OrderKind::Antidiagonal | OrderKind::Shells, Layout::Zip(_)) => OrderKind::Lex,
        (kind, _) => kind,
    };
    let sizes = match &input.layout {
        Layout::Product(clauses) => clauses.iter().map(Tuples::len).collect(),
        _ => vec![input.len()],
    };
    let available = survivors.as_ref().map_or(input.len(), |survivors| survivors.len() as u64);
    let wanted = order.count.map_or(available, |count| count.min(available));
    let positions = match kind {
        OrderKind::Lex | OrderKind::ReverseLex => {
            let input = Box::new(if let Some(survivors) = survivors { input.picked(survivors) } else { input });
            let width = input.width;
            let layout = if kind == OrderKind::Lex { Layout::Leading(input) } else { Layout::Reversed(input) };
            return Ok(Tuples::new(wanted, width, layout));
        }
        OrderKind::Sobol if sizes.len() > SOBOL_AXES => {
            return Err(format!("expected at most {SOBOL_AXES} axes for `sobol`, found {}", sizes.len()).into());
        }
        _ if wanted == 0 => Vec::new(),
        _ if kind.is_geometric() => {
            if kind != OrderKind::Extrema || order.count.is_none() {
                ensure_room(wanted, limit)?;
            }
            ranked(order, &sizes, survivors.as_deref(), limit, purse)?
        }
        _ => match survivors {
            Some(survivors) => sampled_survivors(order, &sizes, input.len(), &survivors, limit, purse)?,
            None => {
                ensure_room(wanted, limit)?;
                purse.spend(cost_of_samples(order, sizes.len(), wanted))?;
                completed(sampling::positions(order, &sizes, input.len(), wanted), wanted)
            }
        },
    };
    Ok(input.picked(positions))
}

fn cost_of_samples(order: Order, axes: usize, count: u64) -> Cost {
    match order.kind {
        OrderKind::Shuffle => prices::DRAW * (2.0 * count as f64),
        OrderKind::Lhs => prices::DRAW * (axes as f64 * count as f64),
        _ => {
            let Cost { work, bytes } = prices::LOW_DISCREPANCY_DRAW * count.max(32) as f64;
            Cost::new(work * axes as f64, bytes)
        }
    }
}

/// A low-discrepancy sequence can miss tuples. The first of those make up the count.
fn completed(mut positions: Vec<u64>, wanted: u64) -> Vec<u64> {
    let missing = wanted as usize - positions.len();
    if missing > 0 {
        let taken: Set<_> = positions.iter().copied().collect();
        positions.extend((0..).filter(|position| !taken.contains(position)).take(missing));
    }
    positions
}

/// The positions that a geometric order gives. Only `extrema` counts levels and not tuples.
fn ranked(order: Order, sizes: &[u64], survivors: Option<&[u64]>, limit: usize, purse: &Purse) -> Outcome<Vec<u64>> {
    // Each axis looks at those after it.
    let step = Cost::of_work(prices::VISIT * (2 * sizes.len()) as f64 + sizes.len().pow(2) as f64);
    let (mut positions, mut counted, mut last_level) = (Vec::new(), 0, None);
    geometry::walk(order.kind, sizes, &mut |position, level| {
        if purse.spend(step).is_err() {
            return ControlFlow::Break(());
        }
        if survivors.is_some_and(|survivors| survivors.binary_search(&position).is_err()) {
            return ControlFlow::Continue(());
        }
        counted += u64::from(order.kind != OrderKind::Extrema || last_level.replace(level) != Some(level));
        if order.count.is_some_and(|count| counted > count) || positions.len() > limit {
            return ControlFlow::Break(());
        }
        positions.push(position);
        ControlFlow::Continue(())
    });
    purse.spend(prices::POSITION * positions.len() as f64)?;
    ensure_room(positions.len() as u64, limit).map(|()| positions)
}

/// Samples the unfiltered grid, ever more of it, until enough survivors turn up.
fn sampled_survivors(
    order: Order,
    sizes: &[u64],
    total: u64,
    survivors: &[u64],
    limit: usize,
    purse: &Purse,
) -> Outcome<Vec<u64>> {
    let mut tried = order.count.map_or(total, |count| count.min(total));
    let wanted = survivors.len().min(tried as usize);
    loop {
        ensure_room(tried, limit)?;
        purse.spend(cost_of_samples(order, sizes.len(), tried) + prices::DRAW * tried as f64)?;
        purse.spend(Cost::new(1.0, 1.0) * survivors.len() as f64)?;
        let missed = if tried == total { survivors } else { &[] };
        let mut taken = vec![false; survivors.len()];
        let is_new_survivor = |position: &u64| {
            survivors.binary_search(position).is_ok_and(|place| !std::mem::replace(&mut taken[place], true))
        };
        let candidates = sampling::positions(order, sizes, total, tried).into_iter().chain(missed.iter().copied());
        let kept: Vec<_> = candidates.filter(is_new_survivor).take(wanted).collect();
        if kept.len() == wanted {
            return Ok(kept);
        }
        tried = tried.saturating_mul(2).min(total);
    }
}

/// Orders a product that has continuous axes.
pub(super) fn sample(
    sources: &[&Source],
    order: Order,
    predicate: Option<&Predicate>,
    environment: &mut Environment,
) -> Outcome<Tuples> {
    for source in sources {
        if let Source::Continuous(axis) = source {
            environment.purse.spend(Cost::of_work(work_of_check(*axis)))?;
        }
    }
    if order.kind == OrderKind::Extrema {
        let mut axes = Vec::new();
        for (element, source) in sources.iter().enumerate() {
            axes.push(match source {
                Source::Continuous(continuous) => Tuples::of_values(Axis::new(*continuous)?.ends()?.map(Value::F64)),
                discrete => source::open(discrete, element, environment)?,
            });
        }
        let grid = Tuples::product(axes)?;
        let strata = arrange(grid, order, None, environment)?;
        let Some(predicate) = predicate else { return Ok(strata) };
        let survivors = survivors(&strata, predicate, environment)?;
        return Ok(strata.picked(survivors));
    }

    let (mut discrete, mut continuous) = (Vec::new(), Vec::new());
    for (element, source) in sources.iter().enumerate() {
        match source {
            Source::Continuous(axis) => continuous.push((element, Axis::new(*axis)?)),
            _ => discrete.push((element, source::open(source, element, environment)?)),
        }
    }
    let width = sources.len();
    let wanted = order.count.filter(|_| discrete.iter().all(|(_, values)| values.len() > 0)).unwrap_or(0);
    let (mut rows, mut kept, mut tried) = (Vec::new(), 0, wanted);
    let mut tuple = vec![Value::None; width];
    while kept < wanted && tried / wanted <= MAX_OVERSAMPLING {
        ensure_room(tried.saturating_mul(width as u64), environment.limits.table_entries)?;
        let each = (prices::DRAW + prices::QUANTILE) * width as f64 + Cost::of_work(environment.formula_work);
        let quantiles = Cost::of_work(continuous.iter().map(|(_, axis)| axis.work()).sum());
        environment.purse.spend((each + quantiles) * tried as f64)?;
        let mut sampler = Sampler::new(order, width, tried);
        rows.clear();
        kept = 0;
        for sample in 0..tried {
            for (axis, (element, values)) in discrete.iter().enumerate() {
                values.copy(sampler.coordinate(sample, axis, values.len()), &mut tuple[*element..]);
            }
            for ((element, measure), axis) in continuous.iter().zip(discrete.len()..) {
                tuple[*element] = Value::F64(measure.at(sampler.unit(sample, axis)));
            }
            environment.purse.spend(prices::BYTE * tuple.iter().map(|value| value.as_ref().size() as f64).sum())?;
            let visit = |each: &mut dyn FnMut(usize, ValueRef)| {
                for (element, value) in tuple.iter().enumerate() {
                    each(element, value.as_ref());
                }
            };
            if predicate.map_or(Ok(true), |predicate| environment.passes(predicate, visit))? {
                rows.extend_from_slice(&tuple);
                kept += 1;
                if kept == wanted {
                    break;
                }
            }
        }
        tried *= 2;
    }
    if kept < wanted {
        let tried = wanted * MAX_OVERSAMPLING;
        let remedy = "narrow the interval to where the predicate holds";
        return Err(format!("expected {wanted} samples that pass `where`, found {kept} among {tried}; {remedy}").into());
    }
    Ok(Tuples::new(kept, width, Layout::Rows(rows.into())))
}
