//! Times the two command lines as whole processes that write into `/dev/null`, after checking their bytes.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use crate::report::Report;
use crate::workload::Workload;
use crate::{Failure, root};

/// Enough rows for each to run for some tenths of a second, which hides its start.
const OUR_ROWS: u64 = 10_000_000;
const PEER_ROWS: u64 = 300_000;

pub struct Commands {
    ours: PathBuf,
    peer: PathBuf,
}

/// Runs a command, and gives its nanoseconds and its peak resident bytes.
#[expect(clippy::zombie_processes, reason = "`wait4` reaps it")]
fn measured(command: &mut Command) -> Result<(f64, f64), Failure> {
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("it ran before");
    let mut status = 0;
    // SAFETY: zeros are a valid `rusage`, and both pointers lead to locals.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        usage
    };
    match ExitStatus::from_raw(status).success() {
        true => Ok((start.elapsed().as_nanos() as f64, usage.ru_maxrss as f64 * 1024.0)),
        false => Err(format!("{command:?} failed").into()),
    }
}

impl Commands {
    /// Builds both beside this program.
    pub fn build() -> Result<Self, Failure> {
        let folder = std::env::current_exe()?.parent().ok_or("this program is in no folder")?.to_owned();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--release", "--quiet", "-p", "dynadat", "-p", "polydat", "--bins", "--target-dir"]);
        if !cargo.arg(folder.join("..")).current_dir(root().join("tools")).status()?.success() {
            return Err("the command lines did not build".into());
        }
        Ok(Self { ours: folder.join("dynadat"), peer: folder.join("polydat") })
    }

    pub fn time(&self, path: &Path, workload: &Workload, report: &mut Report) -> Result<(), Failure> {
        let run = |program: &Path, format: &str, rows: u64, threads: u32| {
            let mut command = Command::new(program);
            command.arg("run").arg(path).args(["--emit", format, "--outputs", &workload.outputs.join(",")]);
            command.args(["--cycles", &rows.to_string(), "--fibers", &threads.to_string()]);
            command
        };
        let rounds = report.rounds.div_ceil(20);
        for (format, measures) in [("csv", ["csv", "csv-2-fibers"]), ("jsonl", ["jsonl", "jsonl-2-fibers"])] {
            let expected = run(&self.peer, format, 20_000, 1).output()?.stdout;
            if expected.is_empty() || run(&self.ours, format, 20_000, 2).output()?.stdout != expected {
                return Err(format!("the {format} of `{}` differs from Polydat's", workload.name).into());
            }
            let mut best = [[f64::INFINITY; 2]; 2];
            for (_, threads) in (0..rounds).flat_map(|round| [(round, 1), (round, 2)]) {
                for (side, (program, rows)) in [(&self.ours, OUR_ROWS), (&self.peer, PEER_ROWS)].into_iter().enumerate()
                {
                    let best = &mut best[threads as usize - 1][side];
                    *best = best.min(measured(&mut run(program, format, rows, threads))?.0 / rows as f64);
                }
            }
            for (measure, [ours, peer]) in measures.into_iter().zip(best) {
                report.add(&workload.name, measure, || Ok([Some(ours), Some(peer), None]))?;
            }
        }
        for (measure, rows) in [("bytes-at-1e6", 1_000_000), ("bytes-at-1e7", 10_000_000)] {
            report.add(&workload.name, measure, || {
                Ok([Some(measured(&mut run(&self.ours, "jsonl", rows, 1))?.1), None, None])
            })?;
        }
        Ok(())
    }
}
