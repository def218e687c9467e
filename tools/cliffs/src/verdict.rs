//! Times programs one after another, prints a line for each, and fails if any is flagged.

use measure::{Failure, NOISE, Silence, Workload, cell};

/// One program's figures, and what is wrong with them.
pub struct Verdict {
    pub figures: Vec<Option<f64>>,
    pub flags: Vec<&'static str>,
}

impl Verdict {
    pub fn new(figures: impl IntoIterator<Item = Option<f64>>) -> Self {
        Self { figures: figures.into_iter().collect(), flags: Vec::new() }
    }

    /// Raises a flag if `time` is over `allowed` by more than noise.
    pub fn hold(&mut self, flag: &'static str, time: f64, allowed: f64) {
        if time > allowed * NOISE {
            self.flags.push(flag);
        }
    }
}

fn print(name: &str, cells: impl Iterator<Item = String>, flags: &str) {
    let cells: String = cells.map(|cell| format!(" {cell:>9}")).collect();
    println!("{}", format!("{name:<28}{cells}  {flags}").trim_end());
}

/// `judge` is given a program and a number of turns. It gives nothing for a program that has no steady speed.
pub fn judge_all(
    programs: &[Workload],
    headings: &[&str],
    rounds: u32,
    judge: impl Fn(&Workload, u32) -> Result<Option<Verdict>, Failure>,
) -> Result<(), Failure> {
    print("ns a row", headings.iter().map(|&heading| heading.into()), "");
    let mut flagged = 0;
    for program in programs {
        // A flag must survive a longer timing.
        let outcome = Silence::during(|| match judge(program, rounds.div_ceil(5))? {
            Some(verdict) if !verdict.flags.is_empty() => judge(program, rounds),
            other => Ok(other),
        });
        match outcome {
            Ok(Some(Verdict { figures, flags })) => {
                print(&program.name, figures.into_iter().map(cell), &flags.join(" "));
                flagged += usize::from(!flags.is_empty());
            }
            Ok(None) => eprintln!("note: `{}` is passed over, since some of its rows fail", program.name),
            Err(error) => {
                eprintln!("error: `{}`: {error}", program.name);
                flagged += 1;
            }
        }
    }
    match flagged {
        0 => Ok(()),
        _ => Err(format!("{flagged} of {} programs are flagged", programs.len()).into()),
    }
}
