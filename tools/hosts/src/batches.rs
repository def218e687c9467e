//! `lineitem` as Arrow batches, beside `tpchgen`'s.

use std::hint::black_box;
use std::time::Instant;

use dynadat::arrow::Batches;
use dynadat::arrow::array::RecordBatchReader;
use dynadat::{Compiler, Engine};
use measure::{Failure, root};
use tpchgen::generators::LineItemGenerator;
use tpchgen_arrow::LineItemArrow;

/// Nanoseconds a row, in the best of five readings. Opening is not timed.
fn reading<R: RecordBatchReader>(open: impl Fn() -> Result<R, Failure>) -> Result<f64, Failure> {
    let mut best = f64::INFINITY;
    for _ in 0..5 {
        let (reader, start, mut rows) = (open()?, Instant::now(), 0);
        for batch in reader {
            rows += black_box(batch?).num_rows();
        }
        best = best.min(start.elapsed().as_nanos() as f64 / rows as f64);
    }
    Ok(best)
}

pub fn all() -> Result<(), Failure> {
    let source = std::fs::read_to_string(root().join("examples/shop.polydat"))?;
    let table = Compiler::new(&source).program(Engine::Auto)?.table("lineitem")?;
    let names: Vec<_> = table.columns().iter().map(|column| &*column.name).collect();
    let open = || Batches::of_table(&table, &names, table.top_rows()).map_err(Failure::from);
    let theirs = reading(|| Ok(LineItemArrow::new(LineItemGenerator::new(0.25, 1, 1))))?;
    println!("Arrow batches, tpchgen-arrow: {theirs:.1} ns a row");
    let (plain, coded) = (reading(open)?, reading(|| Ok(open()?.with_dictionaries()?))?);
    for (how, ours) in [("strings", plain), ("dictionaries", coded)] {
        println!("Arrow batches, dynadat with {how}: {ours:.1} ns a row, {:.1} times as fast", theirs / ours);
    }
    Ok(())
}
