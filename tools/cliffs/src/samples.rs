//! Whole programs. Lines of a program's source say how it is timed:
//!
//! | Line | Says |
//! |---|---|
//! | `# against: NAME TIMES` | its batch may take `TIMES` as long as that of `benches/cliffs/NAME.polydat` |
//! | `# engine: closures` | it runs on closures |
//!
//! If a program has a `for` statement, the rows are those of its first activation.

use std::path::PathBuf;

use dynadat::{Cpu, Engine, Selection};
use measure::clock::race;
use measure::{Failure, Workload, ours};

use crate::verdict::{Verdict, judge_all};

fn folder() -> PathBuf {
    measure::root().join("benches/cliffs")
}

pub fn programs(files: &[PathBuf]) -> Result<Vec<Workload>, Failure> {
    let mut files = files.to_vec();
    if files.is_empty() {
        for entry in std::fs::read_dir(folder())? {
            files.push(entry?.path());
        }
        files.sort();
    }
    files.iter().map(|path| Workload::read(path)).collect()
}

fn select(program: &Workload, cpu: Cpu) -> Result<Selection<'static>, Failure> {
    let engine = match program.setting("engine") {
        None => Engine::Native,
        Some("closures") => Engine::Closures,
        Some(other) => return Err(format!("expected `closures` after `# engine:`, found `{other}`").into()),
    };
    let built = ours::program(&Workload { required: Vec::new(), ..program.clone() }, engine, cpu)?;
    let mut kernel = built.create_kernel()?;
    if kernel.traversal_count() == 0 {
        return Ok(built.create_selection(&program.names())?);
    }
    let activation = Box::leak(Box::new(kernel.traverse(0)?.activation(0)?));
    Ok(activation.kernel().select(&program.names())?)
}

/// The program that this one is held against, and how many times as long it may take.
fn neighbour(program: &Workload) -> Result<Option<(Workload, f64)>, Failure> {
    let Some(setting) = program.setting("against") else { return Ok(None) };
    let parts = setting.split_once(' ').and_then(|(name, times)| Some((name, times.parse().ok()?)));
    let (name, times) = parts.ok_or(format!("expected a name and a number after `# against:`, found `{setting}`"))?;
    Ok(Some((Workload::read(&folder().join(format!("{name}.polydat")))?, times)))
}

fn judge(program: &Workload, cpu: Cpu, rounds: u32) -> Result<Option<Verdict>, Failure> {
    if ours::has_failing_rows(select(program, cpu)?) {
        return Ok(None);
    }
    let mut contenders = Vec::new();
    for contender in [ours::rows_like_batch, ours::batch, ours::csv_by_rows, ours::csv] {
        contenders.push(contender(select(program, cpu)?));
    }
    let neighbour = neighbour(program)?;
    if let Some((neighbour, _)) = &neighbour {
        contenders.push(ours::batch(select(neighbour, cpu)?));
    }
    let times = race(&mut contenders, rounds);
    let (row, batch, csv_by_rows, csv) = (times[0], times[1], times[2], times[3]);
    let ratio = times.get(4).map(|neighbour| batch / neighbour);
    let reach = neighbour.map(|(_, times)| times);
    let mut verdict = Verdict::new([Some(row), Some(batch), Some(csv_by_rows), Some(csv), ratio, reach]);
    verdict.hold("batch>rows", batch, row);
    verdict.hold("csv>rows", csv, csv_by_rows);
    if let (Some(ratio), Some(reach)) = (ratio, reach) {
        verdict.hold("cliff", ratio, reach);
    }
    Ok(Some(verdict))
}

pub fn run(programs: &[Workload], cpu: Cpu, rounds: u32) -> Result<(), Failure> {
    let headings = ["row", "batch", "rows_csv", "csv", "times", "at_most"];
    judge_all(programs, &headings, rounds, |program, rounds| judge(program, cpu, rounds))
}
