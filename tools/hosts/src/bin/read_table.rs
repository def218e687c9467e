//! Rust's side of `benches/measure.py`: `read_table FILE TABLE SCALE` reads a table as Arrow batches, and prints its rows and the
//! seconds that they took.

use std::error::Error;
use std::time::Instant;

use dynadat::arrow::Batches;
use dynadat::{Compiler, Engine, Options};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, file, table, scale] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("expected FILE TABLE SCALE".into());
    };
    let mut options = Options::default();
    options.assignments.push(("scale".into(), scale.clone()));
    let program = Compiler::new(&std::fs::read_to_string(file)?).options(options).program(Engine::Auto)?;
    let table = program.table(table)?;
    let columns: Vec<_> = table.columns().iter().map(|column| &*column.name).collect();

    let (started, mut rows) = (Instant::now(), 0);
    for batch in Batches::of_table(&table, &columns, table.top_rows())? {
        rows += std::hint::black_box(batch?).num_rows();
    }
    println!("{rows} {}", started.elapsed().as_secs_f64());
    Ok(())
}
