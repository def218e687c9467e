//! Puts a subject, which is a node's program or a construct, between hashes that run in lanes. It should then cost what it
//! costs alone. If it costs more, it has taken its neighbours out of their lanes.
//!
//! A subject reads `cycle` and binds `out`, and may name further outputs on an `# outputs:` line.

use std::fmt::Write;

use dynadat::{Cpu, Engine, PortType};
use measure::clock::race;
use measure::{Buffer, Failure, Workload, ours};

use crate::verdict::{Verdict, judge_all};

/// What a subject may cost in the middle, in times its own cost and then in nanoseconds. Eight hashes that leave their lanes
/// cost over ten.
const ALLOWANCE: (f64, f64) = (1.2, 1.5);

fn constructs() -> Result<Vec<Workload>, Failure> {
    let listed = std::fs::read_to_string(measure::root().join("benches/constructs.txt"))?;
    let mut constructs = Vec::new();
    for (name, source) in listed.split("\n## ").skip(1).filter_map(|section| section.split_once('\n')) {
        let mut construct = Workload::new(name, source.into(), vec!["out".into()]);
        let further = construct.setting("outputs").unwrap_or_default().split_whitespace();
        construct.outputs.extend(further.map(String::from).collect::<Vec<_>>());
        constructs.push(construct);
    }
    Ok(constructs)
}

/// So many outputs, each `column` of its number.
fn many_columns(kind: &str, count: usize, column: fn(usize) -> String) -> Workload {
    let (mut source, mut outputs) = (String::from("out := cycle\n"), vec!["out".into()]);
    for number in 0..count {
        _ = writeln!(source, "column{number} := {}", column(number));
        outputs.push(format!("column{number}"));
    }
    Workload::new(&format!("columns-{kind}-{count}"), source, outputs)
}

/// A chain of so many links, each `link` of the name of the one before.
fn many_steps(kind: &str, count: usize, link: fn(&str) -> String) -> Workload {
    let mut source = format!("link0 := cycle\nout := link{count}\n");
    for number in 0..count {
        _ = writeln!(source, "link{} := {}", number + 1, link(&format!("link{number}")));
    }
    Workload::new(&format!("steps-{kind}-{count}"), source, vec!["out".into()])
}

pub fn programs() -> Result<Vec<Workload>, Failure> {
    let mut programs = constructs()?;
    for count in [9, 40, 300] {
        programs.push(many_columns("number", count, |number| format!("hash(cycle + {number}) % 1000")));
        programs.push(many_columns("none", count, |number| format!("nullif(hash(cycle + {number}) % 5, 0)")));
        programs.push(many_columns("text", count, |number| format!("\"k{{hash(cycle + {number}) % 1000}}\"")));
    }
    for count in [300, 3000] {
        programs.push(many_steps("hash", count, |link| format!("hash({link}) + 1")));
        programs.push(many_steps("checked", count, |link| format!("is_positive(hash({link}))")));
    }
    programs
        .push(many_steps("called", 100, |link| format!("hash(f64_to_u64(exp(unit_interval(hash({link}))) * 1e9))")));
    programs.extend(Workload::of_nodes()?);
    Ok(programs)
}

/// The three programs that are made of a subject.
struct Settings {
    /// It gives `out`.
    alone: Workload,
    /// It also gives the `word` that the hashes after it would read.
    own: Workload,
    middle: Workload,
}

/// A `u64` that needs `out`, and costs little more.
fn word_of(port: PortType) -> &'static str {
    match port {
        PortType::U64 => "out",
        PortType::Bool => "if out { 1 } else { 0 }",
        PortType::Str => "octet_length(out)",
        _ if port <= PortType::F64 => "if out > 1 { 1 } else { 0 }",
        _ => "if is_none(out) { 1 } else { 0 }",
    }
}

impl Settings {
    /// `cycle` is below 2^20, and has the bits `ones`. Externs keep the compiler from knowing that.
    fn new(subject: &Workload, ones: u64) -> Result<Self, Failure> {
        let body = subject.source.replace("input cycle: u64\n", "");
        let program = |before: &str, after: &str, outputs: Vec<String>| {
            let externs = format!("extern cycle_mask: u64 = 0xFFFFF\nextern cycle_ones: u64 = {ones}");
            let cycle = format!("cycle := ({before} & cycle_mask | cycle_ones)");
            Workload::new(&subject.name, format!("input place: u64\n{externs}\n{cycle}\n{body}\n{after}\n"), outputs)
        };
        let alone = program("place", "", subject.outputs.clone());
        let port = ours::kernel(&alone, Engine::Interpreter)?.output_type("out").ok_or("it does not bind `out`")?;
        // A column of `Value`s would be all that is timed.
        let has_column = !matches!(Buffer::new(port, 0), Buffer::Values(_));
        let outputs = |last: &str| {
            let kept = subject.outputs.iter().filter(|&name| has_column || name != "out");
            kept.cloned().chain([last.into()]).collect()
        };
        let word = format!("word := {}", word_of(port));
        let after = format!("{word}\nafter := hash(hash(hash(hash(word))))");
        Ok(Self {
            alone,
            own: program("place", &word, outputs("word")),
            middle: program("hash(hash(hash(hash(place))))", &after, outputs("after")),
        })
    }

    /// Several nodes' programs divide by a remainder of `cycle`, which is not 0 if `cycle` is odd.
    fn without_failures(subject: &Workload, cpu: Cpu) -> Result<Option<Self>, Failure> {
        for ones in [0, 1] {
            let settings = Self::new(subject, ones)?;
            if !ours::has_failing_rows(ours::selection(&settings.middle, cpu)?)
                && !ours::has_failing_rows(ours::selection(&settings.alone, cpu)?)
            {
                return Ok(Some(settings));
            }
        }
        Ok(None)
    }
}

fn judge(subject: &Workload, nothing: &Settings, cpu: Cpu, rounds: u32) -> Result<Option<Verdict>, Failure> {
    let Some(Settings { alone, own, middle }) = Settings::without_failures(subject, cpu)? else { return Ok(None) };
    let select = |workload| ours::selection(workload, cpu);
    let mut contenders = [
        ours::rows_like_batch(select(&alone)?),
        ours::batch(select(&alone)?),
        ours::csv_by_rows(select(&alone)?),
        ours::csv(select(&alone)?),
        ours::batch(select(&own)?),
        ours::rows_like_batch(select(&middle)?),
        ours::batch(select(&middle)?),
        ours::batch(select(&nothing.middle)?),
    ];
    let [row, batch, csv_by_rows, csv, own, middle_row, middle, hashes] = race(&mut contenders, rounds)[..] else {
        unreachable!("there is a figure for each contender")
    };
    let beyond = middle - hashes;
    let mut verdict = Verdict::new([row, batch, csv_by_rows, csv, own, beyond].map(Some));
    verdict.hold("batch>rows", batch, row);
    verdict.hold("csv>rows", csv, csv_by_rows);
    verdict.hold("middle>rows", middle, middle_row);
    verdict.hold("cliff", beyond, own * ALLOWANCE.0 + ALLOWANCE.1);
    Ok(Some(verdict))
}

pub fn run(subjects: &[Workload], cpu: Cpu, rounds: u32) -> Result<(), Failure> {
    std::env::set_current_dir(measure::root())?;
    let nothing = Settings::new(&Workload::new("nothing", "out := cycle".into(), vec!["out".into()]), 0)?;
    let headings = ["row", "batch", "rows_csv", "csv", "own", "beyond"];
    judge_all(subjects, &headings, rounds, |subject, rounds| judge(subject, &nothing, cpu, rounds))
}
