//! Keeps the worst of each subject, and holds it against the preset's promises.

use measure::Failure;

/// What is measured, its unit, and the most that is promised.
const MEASURES: [(&str, &str, f64); 4] =
    [("build", "ms", 100.0), ("build's memory", "MB", 64.0), ("row", "ms", 10.0), ("kernel's memory", "MB", 16.8)];

/// A figure for each measure, and what gave it.
#[derive(Clone, Default)]
pub struct Worst(pub [(f64, String); 4]);

impl Worst {
    pub fn note(&mut self, figures: [f64; 4], what: impl Fn() -> String) {
        for (worst, figure) in self.0.iter_mut().zip(figures) {
            if figure > worst.0 {
                *worst = (figure, what());
            }
        }
    }
}

#[derive(Default)]
pub struct Tally {
    subjects: Vec<(String, Worst)>,
    unreached: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, name: &str, worst: Worst) {
        let [build, held, row, kernel] = worst.0.each_ref().map(|(figure, _)| figure);
        println!("{build:8.1} ms {held:6.1} MB {row:7.2} ms {kernel:6.1} MB  {name}");
        self.subjects.push((name.into(), worst));
    }

    pub fn add_unreached(&mut self, name: &str, why: &str) {
        self.unreached.push(format!("{name}: {why:.200}"));
    }

    pub fn report(mut self, count: usize) -> Result<(), Failure> {
        let mut broken = 0;
        for (place, (measure, unit, most)) in MEASURES.into_iter().enumerate() {
            self.subjects.sort_by(|(_, a), (_, b)| b.0[place].0.total_cmp(&a.0[place].0));
            let past = self.subjects.iter().filter(|(_, worst)| worst.0[place].0 > most).count();
            println!("\nThe worst {measure} of {} subjects; {past} are past {most} {unit}:", self.subjects.len());
            for (name, worst) in self.subjects.iter().take(count.max(past)) {
                println!("{:9.2} {unit}  {name}: {:.160}", worst.0[place].0, worst.0[place].1);
            }
            broken += past;
        }
        if !self.unreached.is_empty() {
            return Err(format!("no program was accepted for\n{}", self.unreached.join("\n")).into());
        }
        if broken > 0 { Err(format!("{broken} figures are past what is promised").into()) } else { Ok(()) }
    }
}
