//! Whole programs. Lines of a program's source say how it is timed:
//!
//! | Line | Says |
//! |---|---|
//! | `# against: NAME TIMES` | its batch may take `TIMES` as long as that of `benches/cliffs/NAME.polydat` |
//! | `# engine: closures` | it runs on closures |
//! | `# activations: N` | only the CSV of its first `N` activations is timed, against its neighbour's CSV |
//!
//! If any other program has a `for` statement, the rows are those of its first activation.

use std::path::PathBuf;

use dynadat::{AtMost, Cpu, Engine, Program, RowFormat, Selection};
use measure::clock::{Contender, race};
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

fn build(program: &Workload, cpu: Cpu) -> Result<Program, Failure> {
    let engine = match program.setting("engine") {
        None => Engine::Native,
        Some("closures") => Engine::Closures,
        Some(other) => return Err(format!("expected `closures` after `# engine:`, found `{other}`").into()),
    };
    ours::program(&Workload { required: Vec::new(), ..program.clone() }, engine, cpu)
}

fn select(program: &Workload, cpu: Cpu) -> Result<Selection<'static>, Failure> {
    let built = build(program, cpu)?;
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

fn activations_as_csv(program: &Workload, cpu: Cpu, count: u64) -> Result<Contender<'static>, Failure> {
    let built = build(program, cpu)?;
    let (mut batch, traversal) = (built.batch_activations(0, &program.names())?, built.create_kernel()?.traverse(0)?);
    let mut text = String::new();
    let mut write = move || -> Result<u64, Failure> {
        let (mut next, mut rows) = (0, 0);
        while next < count {
            text.clear();
            let most = AtMost::rows(ours::BATCH_ROWS as u64);
            let written = batch.write_rows(&traversal, next..count, most, RowFormat::Csv, &mut text)?;
            if written.activations == 0 {
                return Err(format!("no batch takes the activation {next}").into());
            }
            (next, rows) = (next + written.activations, rows + written.rows);
        }
        Ok(rows)
    };
    let rows = write()?;
    Ok(Contender::new(move |_| _ = write().expect("it was written before")).doing(rows))
}

fn judge_activations(program: &Workload, cpu: Cpu, count: u64, rounds: u32) -> Result<Verdict, Failure> {
    let (neighbour, reach) = neighbour(program)?.ok_or("expected an `# against:` line beside `# activations:`")?;
    let times = race(&mut [activations_as_csv(program, cpu, count)?, ours::csv(select(&neighbour, cpu)?)], rounds);
    let ratio = times[0] / times[1];
    let mut verdict = Verdict::new([None, None, None, Some(times[0]), Some(ratio), Some(reach)]);
    verdict.hold("cliff", ratio, reach);
    Ok(verdict)
}

fn judge(program: &Workload, cpu: Cpu, rounds: u32) -> Result<Option<Verdict>, Failure> {
    if let Some(count) = program.setting("activations") {
        return judge_activations(program, cpu, count.parse()?, rounds).map(Some);
    }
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
