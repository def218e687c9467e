//! Prints `[name, nanoseconds, median]` for each draw of `cargo compare --draws`, as JSON. The argument is the turns.

#[expect(dead_code)]
#[path = "../../measure/src/clock.rs"]
mod clock;

use std::error::Error;
use std::hint::black_box;

use clock::{Contender, race};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::{Binomial, Distribution, Exp1, LogNormal, Poisson, StandardNormal, Zipf};

const BATCH: usize = 1024;
const DIMENSIONS: usize = 768;

/// Times `fill`, which makes so many rows in so many cells.
fn time<T: Copy + Default>(
    name: &str,
    (rows, cells): (usize, usize),
    turns: u32,
    as_float: fn(T) -> f64,
    fill: impl Fn(&mut SmallRng, &mut [T]),
) -> String {
    let (mut generator, mut cells, mut sample) = (SmallRng::seed_from_u64(1), vec![T::default(); cells], Vec::new());
    while sample.len() < 1 << 16 {
        fill(&mut generator, &mut cells);
        sample.extend(cells.iter().map(|&cell| as_float(cell).abs()));
    }
    sample.sort_by(f64::total_cmp);
    let contender = Contender::new(|_| {
        // A copy can stay in registers.
        let mut local = generator.clone();
        fill(&mut local, black_box(&mut cells));
        generator = local;
    });
    let figure = race(&mut [contender.doing(rows as u64)], turns)[0];
    format!("[{name:?}, {figure}, {}]", sample[sample.len() / 2])
}

fn column(name: &str, turns: u32, law: impl Distribution<f64>) -> String {
    time(name, (BATCH, BATCH), turns, |x| x, |generator, cells| cells.fill_with(|| law.sample(generator)))
}

fn counts(name: &str, turns: u32, law: impl Distribution<u64>) -> String {
    time(name, (BATCH, BATCH), turns, |n| n as f64, |generator, cells| cells.fill_with(|| law.sample(generator)))
}

fn unit_vectors(generator: &mut SmallRng, cells: &mut [f32]) {
    for vector in cells.as_chunks_mut::<DIMENSIONS>().0 {
        vector.fill_with(|| StandardNormal.sample(generator));
        let add_squares = |sums: [f32; 16], group: &[f32; 16]| std::array::from_fn(|at| sums[at] + group[at].powi(2));
        let scale = vector.as_chunks().0.iter().fold([0.0; 16], add_squares).iter().sum::<f32>().sqrt().recip();
        for component in vector {
            *component *= scale;
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let turns = std::env::args().nth(1).ok_or("expected the number of turns")?.parse()?;
    let figures = [
        column("normal", turns, StandardNormal),
        column("exponential", turns, Exp1),
        column("lognormal", turns, LogNormal::new(0.0, 1.0)?),
        column("zipf", turns, Zipf::new(1e18, 1.5)?),
        column("zipf-million", turns, Zipf::new(1e6, 0.99)?),
        column("poisson-4", turns, Poisson::new(4.0)?),
        column("poisson-32", turns, Poisson::new(32.0)?),
        column("poisson-1000", turns, Poisson::new(1000.0)?),
        counts("binomial-20", turns, Binomial::new(20, 0.3)?),
        counts("binomial-128", turns, Binomial::new(128, 0.5)?),
        counts("binomial-1000", turns, Binomial::new(1000, 0.3)?),
        time("bytes", (16, 16 * 1024), turns, f64::from, |generator, cells: &mut [u8]| generator.fill_bytes(cells)),
        time("vector", (16, 16 * DIMENSIONS), turns, f64::from, unit_vectors),
    ];
    println!("[{}]", figures.join(", "));
    Ok(())
}
