//! Times the two command lines as whole processes that write into `/dev/null`, after checking their bytes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use measure::process::{nanoseconds, peak_bytes};
use measure::{Failure, Workload, root};

use crate::report::Report;

/// Long enough to hide a process's start, and for the system to spread its threads over the cores.
const RUN_NANOSECONDS: f64 = 1.5e9;

pub struct Commands {
    ours: PathBuf,
    peer: PathBuf,
}

/// Builds the command lines of these packages beside this program, and gives that folder.
fn built(packages: &[&str]) -> Result<PathBuf, Failure> {
    let folder = std::env::current_exe()?.parent().ok_or("this program is in no folder")?.to_owned();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--quiet", "--bins"]).args(packages.iter().flat_map(|package| ["-p", package]));
    if !cargo.arg("--target-dir").arg(folder.join("..")).current_dir(root().join("tools")).status()?.success() {
        return Err("the command lines did not build".into());
    }
    Ok(folder)
}

impl Commands {
    pub fn build() -> Result<Self, Failure> {
        let folder = built(&["dynadat", "polydat"])?;
        Ok(Self { ours: folder.join("dynadat"), peer: folder.join("polydat") })
    }

    pub fn time(&self, path: &Path, workload: &Workload, report: &mut Report) -> Result<(), Failure> {
        let run = |program: &Path, format: &str, rows: u64, threads: u32| {
            let mut command = Command::new(program);
            command.arg("run").arg(path).args(["--emit", format, "--outputs", &workload.outputs.join(",")]);
            command.args(["--cycles", &rows.to_string(), "--fibers", &threads.to_string()]);
            command
        };
        let rounds = report.rounds.div_ceil(34);
        for (format, measures) in [("csv", ["csv", "csv-2-fibers"]), ("jsonl", ["jsonl", "jsonl-2-fibers"])] {
            let expected = run(&self.peer, format, 20_000, 1).output()?.stdout;
            if expected.is_empty() || run(&self.ours, format, 20_000, 2).output()?.stdout != expected {
                return Err(format!("the {format} of `{}` differs from Polydat's", workload.name).into());
            }
            let mut best = [[f64::INFINITY; 2]; 2];
            for (side, program) in [&self.ours, &self.peer].into_iter().enumerate() {
                let trial = [2_000_000, 50_000][side];
                let rows = (trial as f64 * RUN_NANOSECONDS / nanoseconds(&mut run(program, format, trial, 1))?) as u64;
                for threads in (0..rounds).flat_map(|_| [1, 2]) {
                    let best = &mut best[threads as usize - 1][side];
                    *best = best.min(nanoseconds(&mut run(program, format, rows, threads))? / rows as f64);
                }
            }
            for (measure, [ours, peer]) in measures.into_iter().zip(best) {
                report.add(&workload.name, measure, || Ok([Some(ours), Some(peer), None]))?;
            }
        }
        for (measure, rows) in [("bytes-at-1e6", 1_000_000), ("bytes-at-1e7", 10_000_000)] {
            report.add(&workload.name, measure, || {
                Ok([peak_bytes(&mut run(&self.ours, "jsonl", rows, 1))?, None, None])
            })?;
        }
        Ok(())
    }
}

/// Runs `hosts`, whose build also turns on the command line's Parquet. Then times the Python package, if `PYTHON` has it.
pub fn tables(rounds: u32) -> Result<(), Failure> {
    let folder = built(&["dynadat", "hosts"])?;
    succeed(Command::new(folder.join("hosts")).arg(rounds.div_ceil(34).to_string()))?;
    let has_package = |python: &OsString| {
        Command::new(python).args(["-c", "import dynadat"]).output().is_ok_and(|output| output.status.success())
    };
    let Some(python) = std::env::var_os("PYTHON").filter(has_package) else {
        println!("Python and Spark are left out, since `PYTHON` names no interpreter that has our package");
        return Ok(());
    };
    let script = root().join("bindings/python/benches/measure.py");
    succeed(Command::new(&python).arg(&script).arg("python").arg(folder.join("read_table")).arg("--turns=25"))?;
    succeed(Command::new(&python).arg(&script).args(["spark", "--turns=7"]))
}

fn succeed(command: &mut Command) -> Result<(), Failure> {
    if command.status()?.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}
