//! Times each node's program as a native selection, beside the fastest of Polydat's ways.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::measures::three_way;
use crate::report::Report;
use crate::workload::Workload;
use crate::{Failure, check, ours, peer};

/// Their values come from the clock, the thread or the process, are our own prose or correct Polydat's, so only their
/// speed is compared.
fn is_comparable(workload: &Workload) -> Result<bool, Failure> {
    let nodes = dynadat::Registry::default();
    let is_pure = nodes.get(&workload.name).is_none_or(|node| node.purity() == dynadat::Purity::Pure);
    let others = ["hashed_lorem_extract", "session_start_millis", "tmp_dir", "dist_zipf", "round_floor"];
    Ok(is_pure && !others.contains(&&*workload.name))
}

/// Such a program is there to test failures, and has no steady speed.
fn has_failing_rows(workload: &Workload) -> bool {
    let _silence = Silence::new();
    let selection = ours::selection(workload, Default::default());
    selection.is_ok_and(|mut selection| (0..4096).any(|cycle| selection.row(cycle).is_err()))
}

/// Sends both standard streams nowhere while it lives, since some nodes print.
struct Silence([OwnedFd; 2]);

fn redirect(to: [&OwnedFd; 2]) {
    for (stream, to) in [libc::STDOUT_FILENO, libc::STDERR_FILENO].into_iter().zip(to) {
        // SAFETY: both descriptors are open, and the standard streams stay open.
        unsafe { libc::dup2(to.as_raw_fd(), stream) };
    }
}

impl Silence {
    fn new() -> std::io::Result<Self> {
        let saved = [std::io::stdout().as_fd().try_clone_to_owned()?, std::io::stderr().as_fd().try_clone_to_owned()?];
        let nowhere = File::create("/dev/null")?.into();
        redirect([&nowhere, &nowhere]);
        Ok(Self(saved))
    }
}

impl Drop for Silence {
    fn drop(&mut self) {
        redirect(self.0.each_ref());
    }
}

fn time(workload: &Workload, rounds: u32) -> Result<[Option<f64>; 3], Failure> {
    let _silence = Silence::new()?;
    let mut selection = ours::selection(workload, Default::default())?;
    if let (Ok(mut oracle), true) = (peer::kernel(workload, peer::INTERPRETER), is_comparable(workload)?) {
        for cycle in 0..64 {
            oracle.set_inputs(&[cycle]);
            selection.row(cycle)?;
            let (expected, found) = (oracle.pull("out").to_display_string(), selection.get(0).to_string());
            check::same("our row", workload, cycle, &[expected], &[found])?;
        }
    }
    // Some of Polydat's engines panic on an extern that is not set.
    let mut peers = peer::rows(workload, false);
    peers.retain_mut(|peer| catch_unwind(AssertUnwindSafe(|| peer.time(0, 64))).is_ok());
    Ok(three_way(ours::row(workload)?, peers, None, rounds))
}

/// Runs the programs whose node's name holds `word`, and fails if any is slower here by more than noise.
pub fn all(word: &str, report: &mut Report) -> Result<(), Failure> {
    const NOISE: f64 = 1.05;
    std::env::set_current_dir(crate::root())?;
    let mut faults = Vec::new();
    for line in std::fs::read_to_string("tests/node_programs.txt")?.lines() {
        let Some((node, source)) = line.split_once('\t').filter(|(node, _)| node.contains(word)) else { continue };
        let source = source.split("\\\\").map(|part| part.replace("\\n", "\n")).collect::<Vec<_>>().join("\\");
        let workload = Workload::new(node, source, vec!["out".into()]);
        if has_failing_rows(&workload) {
            eprintln!("note: `{node}` is passed over, since some of its rows fail");
            continue;
        }
        let is_slower =
            |figures: &[Option<f64>; 3]| matches!(*figures, [Some(ours), Some(peer), _] if ours > peer * NOISE);
        let attempt =
            |rounds| catch_unwind(AssertUnwindSafe(|| time(&workload, rounds))).unwrap_or(Err("a row failed".into()));
        // A close call is timed again, for longer.
        match attempt(report.rounds.div_ceil(50))
            .and_then(|first| if is_slower(&first) { attempt(report.rounds) } else { Ok(first) })
        {
            Ok(figures) => {
                faults.extend(is_slower(&figures).then(|| format!("`{node}` is slower than in Polydat")));
                report.add(node, "row", || Ok(figures))?;
            }
            Err(error) => faults.push(format!("`{node}`: {error}")),
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}
