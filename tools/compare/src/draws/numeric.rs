//! The numeric draws, beside NumPy's `Generator`, `rand_distr` and `SmallRng`.
//!
//! The others run in processes of their own. Their values differ from ours, so each gives the median size of a sample,
//! which shows that it was asked for the same law.

use std::hint::black_box;

use dynadat::{Column, Cpu, Engine, PortType, Selection, ValueRef};
use measure::clock::Contender;
use measure::{Failure, Workload, ours};

use super::others;
use crate::table::Table;

/// Each by the name that the others know it by. A variance of 32 is the slowest case of the two counts.
const DRAWS: [(&str, &str); 15] = [
    ("normal", "draw.normal(0.0, 1.0)"),
    ("exponential", "draw.exponential(1.0)"),
    ("lognormal", "draw.lognormal(0.0, 1.0)"),
    ("zipf", "draw.zipf(1_000_000_000_000_000_000, 1.5)"),
    ("zipf-million", "draw.zipf(1_000_000, 0.99)"),
    ("poisson-4", "draw.poisson(4.0)"),
    ("poisson-32", "draw.poisson(32.0)"),
    ("poisson-1000", "draw.poisson(1000.0)"),
    ("binomial-20", "draw.binomial(20, 0.3)"),
    ("binomial-128", "draw.binomial(128, 0.5)"),
    ("binomial-1000", "draw.binomial(1000, 0.3)"),
    // The clock runs no row twice, so the rows must go round the range.
    ("unique", "draw.unique(1, 1_000_000, per: n & 524_287)"),
    ("cycle_walk", "cycle_walk(n, 1_000_000, 42, 7)"),
    ("bytes", "draw.bytes(1024)"),
    ("vector", "draw.vector(768)"),
];

/// The rows of a batch of bytes or of vectors.
const WIDE_ROWS: usize = 16;

/// A draw's name, its nanoseconds a row and its median.
type Figures = Vec<(String, f64, f64)>;

/// NumPy is among them if `PYTHON` names an interpreter.
fn others(rounds: u32) -> Result<Vec<(&'static str, Figures)>, Failure> {
    let mut others = vec![("rand", serde_json::from_slice(&others::native("rand-side", rounds)?)?)];
    if let Some(json) = others::python("draws.py")? {
        others.push(("NumPy", serde_json::from_slice(&json)?));
    }
    Ok(others)
}

fn selection(call: &str, cpu: Cpu) -> Result<Selection<'static>, Failure> {
    let workload = Workload::new(call, format!("input n: u64\nout := {call}"), vec!["out".into()]);
    Ok(ours::program(&workload, Engine::Native, cpu)?.create_selection(&["out"])?)
}

fn median(mut selection: Selection) -> Result<f64, Failure> {
    let (mut sample, mut row) = (Vec::new(), 0);
    while sample.len() < 1 << 16 {
        selection.row(row)?;
        match selection.get(0) {
            ValueRef::F64(x) => sample.push(x.abs()),
            ValueRef::U64(n) => sample.push(n as f64),
            ValueRef::Bytes(bytes) => sample.extend(bytes.iter().map(|&byte| f64::from(byte))),
            ValueRef::VecF32(vector) => sample.extend(vector.iter().map(|&x| f64::from(x.abs()))),
            other => return Err(format!("expected numbers, found {other}").into()),
        }
        row += 1;
    }
    sample.sort_by(f64::total_cmp);
    Ok(sample[sample.len() / 2])
}

fn batch(mut selection: Selection<'static>) -> Contender<'static> {
    let offsets = Box::leak(Box::<Vec<i32>>::default());
    let mut columns = [match selection.types()[0] {
        PortType::Bytes => Column::lists(offsets, Box::leak(Box::<Vec<u8>>::default())),
        PortType::VecF32 => Column::lists(offsets, Box::leak(Box::<Vec<f32>>::default())),
        _ => return ours::batch(selection),
    }];
    Contender::of_rows::<WIDE_ROWS>(move |first| {
        selection.fill(first, WIDE_ROWS, black_box(&mut columns)).expect("no row fails");
    })
}

pub fn time(table: &Table, rounds: u32) -> Result<(), Failure> {
    let wanted: Vec<_> = DRAWS.into_iter().filter(|(name, _)| table.wants(name)).collect();
    let others = if wanted.is_empty() { Vec::new() } else { others(rounds)? };
    for (name, call) in wanted {
        let (ours, mut timed) = (median(selection(call, Cpu::default())?)?, Vec::new());
        for (other, figures) in &others {
            let Some(&(_, nanoseconds, theirs)) = figures.iter().find(|figure| figure.0 == name) else { continue };
            if (theirs / ours).ln().abs() > 0.15 {
                return Err(format!("the median of `{name}` is {theirs} for {other}, and {ours} for us").into());
            }
            timed.push((other.to_string(), nanoseconds));
        }
        let entrants = vec![
            ("dynadat", batch(selection(call, Cpu::default())?)),
            ("dynadat, up to AVX2", batch(selection(call, Cpu::Avx2)?)),
        ];
        table.add("numeric", name, entrants, timed);
    }
    Ok(())
}
