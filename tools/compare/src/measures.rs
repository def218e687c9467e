//! What is timed, and against what.

use std::hint::black_box;

use dynadat::{Cpu, Engine};
use measure::clock::{Contender, percentiles, race};
use measure::{Failure, Workload, ours};

use crate::hand::ByHand;
use crate::report::Report;
use crate::{check, peer};

/// The cost of a call on our side, in the fastest of Polydat's ways, and by hand.
fn three_way<'a>(
    ours: Contender<'a>,
    peers: Vec<Contender<'a>>,
    by_hand: Option<Contender<'a>>,
    rounds: u32,
) -> [Option<f64>; 3] {
    let peer_count = peers.len();
    let times = race(&mut [ours].into_iter().chain(peers).chain(by_hand).collect::<Vec<_>>(), rounds);
    [Some(times[0]), times[1..=peer_count].iter().copied().reduce(f64::min), times.get(1 + peer_count).copied()]
}

fn by_hand(workload: &Workload) -> Option<Contender<'static>> {
    ByHand::of(workload).map(ByHand::rows)
}

fn our_row(workload: &Workload) -> Result<Contender<'static>, Failure> {
    Ok(ours::row(ours::selection(workload, Cpu::default())?))
}

/// A row and a typed read of each output, on our side and by hand. For the five workloads both are compiled with their
/// outputs' places known, as a host is.
fn rows_and_reads(workload: &Workload) -> Result<(Contender<'static>, Option<Contender<'static>>), Failure> {
    let selection = ours::selection(&ours::ordered_by_type(workload)?, Cpu::default())?;
    let [ints, floats, texts] = ours::typed_counts(&selection);
    let counts = [ints, floats, texts, workload.outputs.len() - ints - floats - texts];
    macro_rules! with_constant {
        ($($known:tt),*) => {
            match counts {
                $($known => (
                    ours::row_and_reads(selection, || $known),
                    ByHand::of(workload).map(|by_hand| by_hand.rows_and_reads(|| $known)),
                ),)*
                _ => (ours::row_and_reads(selection, move || counts), None),
            }
        };
    }
    Ok(with_constant!([4, 0, 0, 0], [4, 3, 0, 0], [1, 0, 0, 0], [0, 0, 4, 0], [0, 0, 1, 0]))
}

pub fn workload(workload: &Workload, report: &mut Report) -> Result<(), Failure> {
    check::values(workload)?;
    let (name, rounds) = (&workload.name, report.rounds);
    let ladder = [
        ("interpreter", Engine::Interpreter, &[peer::INTERPRETER][..]),
        ("closures", Engine::Closures, &[peer::CLOSURES]),
        ("pull", Engine::Native, &peer::NATIVE),
    ];
    for (measure, engine, peers) in ladder {
        report.add(name, measure, || {
            Ok(three_way(ours::pulls(workload, engine)?, peer::pulls(workload, peers), by_hand(workload), rounds))
        })?;
    }
    report.add(name, "row", || {
        Ok(three_way(our_row(workload)?, peer::rows(workload, false), by_hand(workload), rounds))
    })?;
    report.add(name, "row-read", || {
        let (ours, by_hand) = rows_and_reads(workload)?;
        Ok(three_way(ours, peer::rows(workload, true), by_hand, rounds))
    })?;
    let batches = [("batch", Cpu::default(), 0), ("batch-off-line", Cpu::default(), 2), ("batch-avx2", Cpu::Avx2, 0)];
    for (measure, cpu, skew) in batches {
        report.add(name, measure, || {
            // The hand-written side uses all that the processor has.
            let by_hand = ByHand::of(workload).filter(|_| measure == "batch").map(ByHand::batches);
            Ok(three_way(
                ours::skewed_batch(ours::selection(workload, cpu)?, skew),
                peer::rows(workload, false),
                by_hand,
                rounds,
            ))
        })?;
    }
    report
        .add(name, "compile", || Ok(three_way(ours::compile(workload), peer::compiles(workload), None, rounds / 4)))?;
    report.add(name, "create-kernel", || Ok(three_way(ours::create_kernel(workload)?, Vec::new(), None, rounds)))?;
    latency(workload, report)
}

/// Single rows, against the way of Polydat's that has the least median.
fn latency(workload: &Workload, report: &mut Report) -> Result<(), Failure> {
    const MEASURES: [&str; 3] = ["row-p50", "row-p99", "row-p99.9"];
    if !MEASURES.iter().any(|measure| report.wants(measure)) {
        return Ok(());
    }
    let peers = peer::rows(workload, false);
    let peer_count = peers.len();
    let mut contenders: Vec<_> = [our_row(workload)?].into_iter().chain(peers).chain(by_hand(workload)).collect();
    let times = percentiles(&mut contenders);
    let peer = times[1..=peer_count].iter().min_by(|a, b| a[0].total_cmp(&b[0]));
    for (place, measure) in MEASURES.into_iter().enumerate() {
        let figures = [times.first(), peer, times.get(1 + peer_count)].map(|times| Some(times?[place]));
        report.add(&workload.name, measure, || Ok(figures))?;
    }
    Ok(())
}

/// Opening an activation and running its first cycle, against the fastest of Polydat's engines.
pub fn traversal(workload: &Workload, report: &mut Report) -> Result<(), Failure> {
    let whole = Workload { required: Vec::new(), ..Workload::new(&workload.name, workload.source.clone(), Vec::new()) };
    let ours = ours::kernel(&whole, Engine::Native)?.traverse(0)?;
    let (count, mut peers) = (ours.len(), Vec::new());
    for engine in [peer::INTERPRETER, peer::CLOSURES, peer::NATIVE[0]] {
        let theirs = peer::kernel(&whole, engine)?.traverse(0)?;
        for index in 0..count {
            let (mut expected, mut found) = (theirs.activation_on(index as usize, engine)?, ours.activation(index)?);
            let (expected, found) = (expected.cycle(0), found.cycle(0));
            for name in &workload.outputs {
                let (expected, found) = (expected.pull(name).to_display_string(), found.pull(name)?.to_string());
                check::same("our activation", workload, index, &[expected], &[found])?;
            }
        }
        let mut first = theirs.activation_on(0, engine)?;
        let indices: Vec<_> = workload.outputs.iter().filter_map(|name| first.cycle(0).output_index(name)).collect();
        peers.push(Contender::new(move |turn| {
            let mut activation = theirs.activation_on((turn % count) as usize, engine).expect("it was checked");
            let kernel = activation.cycle(0);
            indices.iter().for_each(|&index| drop(black_box(kernel.pull_at(index))));
        }));
    }
    let mut first = ours.activation(0)?;
    let indices: Vec<_> = workload.outputs.iter().filter_map(|name| first.kernel().output_index(name)).collect();
    let ours = Contender::new(move |turn| {
        let mut activation = ours.activation(turn % count).expect("it was checked");
        let kernel = activation.cycle(0);
        indices.iter().for_each(|&index| _ = black_box(&kernel.pull_at(index)));
    });
    let rounds = report.rounds;
    report.add(&workload.name, "activation", || Ok(three_way(ours, peers, None, rounds)))
}

/// Compiling a chain of bindings, at one size and at ten times that.
pub fn scaling(report: &mut Report) -> Result<(), Failure> {
    if !report.wants("compile") {
        return Ok(());
    }
    let chains = [10_000, 100_000].map(|length| {
        let links = (1..=length).map(|link| format!("b{link} := hash(b{}) + {link}\n", link - 1));
        let source = String::from("input b0: u64\n") + &links.collect::<String>();
        Workload::new(&format!("chain-{length}"), source, vec![format!("b{length}")])
    });
    let time = |chain| {
        // Else only the short chain would find its memory already mapped.
        #[cfg(target_env = "gnu")]
        // SAFETY: this only gives free memory back to the system.
        unsafe {
            libc::malloc_trim(0)
        };
        ours::compile(chain).time(0, 1).as_nanos() as f64
    };
    let round = |best: [f64; 2], _| [0, 1].map(|place| best[place].min(time(&chains[place])));
    let times = (0..report.rounds.div_ceil(10)).fold([f64::INFINITY; 2], round);
    chains
        .iter()
        .zip(times)
        .try_for_each(|(chain, time)| report.add(&chain.name, "compile", || Ok([Some(time), None, None])))
}
