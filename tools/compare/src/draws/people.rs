//! `--people`: whole rows of fake data as CSV, beside the `fake` crate and Mimesis.
//!
//! Their values differ from ours, so each gives the bytes of its mean row, which shows that it wrote like columns.

use std::path::PathBuf;

use dynadat::{Cpu, RowFormat};
use measure::{Failure, Workload, ours, root};

use super::others;
use crate::table::Table;

fn bytes_a_row(workload: &Workload) -> Result<f64, Failure> {
    const ROWS: usize = 10_000;
    let mut text = String::new();
    ours::selection(workload, Cpu::default())?.write_rows(RowFormat::Csv, 0, ROWS, &mut text)?;
    Ok(text.len() as f64 / ROWS as f64)
}

fn rivals(our_bytes: f64, rounds: u32) -> Result<Vec<(String, f64)>, Failure> {
    let mut timed = Vec::new();
    for (name, json) in
        [("fake", Some(others::native("fake-side", rounds)?)), ("Mimesis", others::python("people.py")?)]
    {
        let Some(json) = json else { continue };
        let (nanoseconds, bytes): (f64, f64) = serde_json::from_slice(&json)?;
        if (bytes / our_bytes).ln().abs() > 0.15 {
            return Err(format!("a row has {bytes} bytes for {name}, and {our_bytes} for us").into());
        }
        timed.push((format!("{name}, {bytes:.0} B"), nanoseconds));
    }
    Ok(timed)
}

/// Any `files` are timed in place of the usual two, and alone.
pub fn time(files: &[PathBuf], rounds: u32, only: Vec<String>) -> Result<(), Failure> {
    let table = Table::new("bytes", rounds, only);
    let usual = ["people", "lineitem"].map(|name| root().join(format!("benches/draws/{name}.polydat")));
    for path in if files.is_empty() { &usual } else { files } {
        let workload = Workload::read(path)?;
        if !table.wants(&workload.name) {
            continue;
        }
        let bytes = bytes_a_row(&workload)?;
        let timed = if files.is_empty() && path == &usual[0] { rivals(bytes, rounds)? } else { Vec::new() };
        let entrants = vec![
            ("dynadat", ours::csv(ours::selection(&workload, Cpu::default())?)),
            ("dynadat, up to AVX2", ours::csv(ours::selection(&workload, Cpu::Avx2)?)),
            ("dynadat, row by row", ours::csv_by_rows(ours::selection(&workload, Cpu::default())?)),
        ];
        table.add(&format!("{bytes:.0}"), &workload.name, entrants, timed);
    }
    Ok(())
}
