//! Times each node's program as a native selection: its row beside the fastest of Polydat's ways, its batch and its CSV.

use std::panic::{AssertUnwindSafe, catch_unwind};

use measure::clock::race;
use measure::{Failure, NOISE, Silence, Workload, cell, ours};

use crate::{check, peer};

/// Their values come from the clock, the thread or the process, are our own prose or correct Polydat's, so only their
/// speed is compared.
fn is_comparable(workload: &Workload) -> Result<bool, Failure> {
    let nodes = dynadat::Registry::default();
    let is_pure = nodes.get(&workload.name).is_none_or(|node| node.purity() == dynadat::Purity::Pure);
    let others = ["hashed_lorem_extract", "session_start_millis", "tmp_dir", "dist_zipf", "round_floor"];
    Ok(is_pure && !others.contains(&&*workload.name))
}

/// Nanoseconds a row.
struct Figures {
    row: f64,
    batch: f64,
    csv: f64,
    polydat: Option<f64>,
}

impl Figures {
    fn is_slower(&self) -> bool {
        self.polydat.is_some_and(|polydat| self.row > polydat * NOISE)
    }
}

fn time(workload: &Workload, rounds: u32) -> Result<Figures, Failure> {
    let select = || ours::selection(workload, Default::default());
    if let (Ok(mut oracle), true) = (peer::kernel(workload, peer::INTERPRETER), is_comparable(workload)?) {
        let mut selection = select()?;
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
    let mut contenders = vec![ours::row(select()?), ours::batch(select()?), ours::csv(select()?)];
    contenders.extend(peers);
    let times = race(&mut contenders, rounds);
    Ok(Figures { row: times[0], batch: times[1], csv: times[2], polydat: times[3..].iter().copied().reduce(f64::min) })
}

/// A close call is timed again, for longer.
fn time_with_care(workload: &Workload, rounds: u32) -> Result<Figures, Failure> {
    let first = time(workload, rounds.div_ceil(50))?;
    if first.is_slower() { time(workload, rounds) } else { Ok(first) }
}

fn print(is_tsv: bool, cells: [&str; 6]) {
    let [node, row, batch, csv, polydat, lead] = cells;
    match is_tsv {
        true => println!("{}", cells[..5].join("\t")),
        false => println!("{node:<26} {row:>10} {batch:>10} {csv:>10} {polydat:>11} {lead:>12}"),
    }
}

/// Runs the programs whose node's name holds `word`, and fails if any row is slower here by more than noise.
pub fn all(word: &str, is_tsv: bool, rounds: u32) -> Result<(), Failure> {
    std::env::set_current_dir(measure::root())?;
    let mut workloads = Workload::of_nodes()?;
    workloads.retain(|workload| workload.name.contains(word));
    if workloads.is_empty() {
        return Err(format!("no node's name holds `{word}`").into());
    }
    print(is_tsv, ["node", "row_ns", "batch_ns", "csv_ns", "polydat_ns", "polydat/row"]);
    let mut faults = Vec::new();
    for workload in &workloads {
        let node = &workload.name;
        if Silence::during(|| Ok(ours::has_failing_rows(ours::selection(workload, Default::default())?)))? {
            eprintln!("note: `{node}` is passed over, since some of its rows fail");
            continue;
        }
        match Silence::during(|| time_with_care(workload, rounds)) {
            Ok(figures @ Figures { row, batch, csv, polydat }) => {
                if figures.is_slower() {
                    faults.push(format!("`{node}` is slower than in Polydat"));
                }
                let lead = polydat.map(|polydat| polydat / row);
                let [row, batch, csv, polydat, lead] = [Some(row), Some(batch), Some(csv), polydat, lead].map(cell);
                print(is_tsv, [node, &row, &batch, &csv, &polydat, &lead]);
            }
            Err(error) => faults.push(format!("`{node}`: {error}")),
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}
