//! `fft_analyze`: the spectrum of a signal, written to a file a window at a time.

use std::f64::consts::TAU;
use std::fs::File;
use std::io::{self, Write};

use parking_lot::Mutex;

use super::primitives::TextLimit;
use crate::nodes::{Body, Call, Need, Node, Purity};
use crate::value::{ValueRef, float};

pub(super) fn add(nodes: &mut Vec<Node>) {
    let node = Node::new(
        "fft_analyze(signal: f64, #filename: str = \"fft.jsonl\", #window_size: u64 = 256) -> u64",
        "How many samples were held before this one. Each full window's spectrum goes to the file as a line of JSON.",
        set_up,
    );
    nodes.push(node.with_purity(Purity::Nondeterministic).needs(Need::Files).needs(Need::Blocking));
}

#[derive(Default)]
struct Analyzer {
    samples: Vec<f64>,
    file: Option<File>,
}

fn set_up(call: &Call) -> Result<Body, String> {
    let (path, window) = (call.str(0).to_owned(), TextLimit::of(call).size(call.u64(1).max(2))?);
    let analyzer = Mutex::<Analyzer>::default();
    Ok(Body::new(move |signal: f64| {
        let mut analyzer = analyzer.lock();
        let held = analyzer.samples.len();
        analyzer.samples.push(signal);
        if held + 1 == window {
            analyzer.flush(&path).map_err(|error| format!("cannot write `{path}`: {error}"))?;
        }
        Ok::<_, String>(held as u64)
    }))
}

impl Analyzer {
    fn flush(&mut self, path: &str) -> io::Result<()> {
        let line = spectrum(&self.samples);
        self.samples.clear();
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(File::create(path)?),
        };
        file.write_all(line.as_bytes())
    }
}

/// The direct transform, since a fast one would sum in another order and so change the last digits.
fn spectrum(samples: &[f64]) -> String {
    let count = samples.len() as f64;
    let bin = |k: usize| {
        let (real, imaginary) = samples.iter().enumerate().fold((0.0, 0.0), |(real, imaginary), (i, sample)| {
            let angle = -TAU * k as f64 * i as f64 / count;
            (real + sample * angle.cos(), imaginary + sample * angle.sin())
        });
        (f64::sqrt(real * real + imaginary * imaginary) / count, f64::atan2(imaginary, real))
    };
    let (magnitudes, phases): (Vec<f64>, Vec<f64>) = (0..=samples.len() / 2).map(bin).unzip();
    let mut line = format!("{{\"window_size\":{},\"magnitudes\":", samples.len());
    ValueRef::VecF64(&magnitudes).write_json(&mut line);
    line.push_str(",\"phases\":");
    ValueRef::VecF64(&phases).write_json(&mut line);
    line.push_str(",\"dc\":");
    float::write_json(magnitudes[0], &mut line);
    line.push_str(",\"fundamental\":");
    float::write_json(magnitudes[1], &mut line);
    line + "}\n"
}
