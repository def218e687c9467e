//! `fft_analyze`: the spectrum of a signal, written to a file a window at a time.

use std::f64::consts::TAU;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use parking_lot::Mutex;

use super::primitives::TextLimit;
use crate::diagnostic::Cost;
use crate::nodes::{Bill, Body, Call, Contact, Need, Node, Purity};
use crate::value::ValueRef;

const LINE_START: &str = "{\"window_size\":";

pub(super) fn add(nodes: &mut Vec<Node>) {
    let node = Node::new(
        "fft_analyze(signal: f64, #filename: str = \"fft.jsonl\", #window_size: u64 = 256) -> u64",
        "How many samples were held before this one. Each full window's spectrum goes to the file as a line of JSON.",
        set_up,
    );
    nodes.push(node.with_purity(Purity::Nondeterministic).counting_rows().needs(Need::Writing).needs(Need::Blocking));
}

#[derive(Default)]
struct Analyzer {
    samples: Vec<f64>,
    /// The magnitudes and the phases of the last window, and their text.
    spectrum: (Vec<f64>, Vec<f64>),
    line: String,
    file: Option<File>,
    listener: Option<fn(&str)>,
}

fn set_up(call: &Call) -> Result<Body, String> {
    let (name, window, outside) = (call.str(0).to_owned(), TextLimit::of(call).size(call.u64(1))?, &call.build.outside);
    if window < 2 {
        return Err(format!("expected a window of at least 2 samples, found {window}"));
    }
    // The row that fills a window takes a sine and a cosine for each sample at each frequency.
    let samples = window as f64;
    call.spend(Cost::new(150_000.0, 96.0 * samples))?;
    call.cost(move |_| Bill::of_work(100_000.0 + samples * (300.0 + 30.0 * samples)));
    if let Some(body) = outside.stand_in() {
        return Ok(body);
    }
    let path = outside.access.file_to_write(&name).map_err(|refusal| refusal.message)?;
    check_replaceable(&path).map_err(|error| format!("cannot write `{name}`: {error}"))?;
    let path = (outside.contact == Contact::Full).then_some(path);
    let analyzer = Mutex::new(Analyzer { listener: call.world().listener, ..Analyzer::default() });
    Ok(Body::new(move |signal: f64| {
        let mut analyzer = analyzer.lock();
        let held = analyzer.samples.len();
        analyzer.samples.push(signal);
        if held + 1 == window {
            analyzer.flush(path.as_deref()).map_err(|error| format!("cannot write `{name}`: {error}"))?;
        }
        Ok::<_, String>(held as u64)
    }))
}

/// Only a file that is empty, or that this node wrote, is replaced.
fn check_replaceable(path: &Path) -> io::Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let mut start = Vec::new();
    File::open(path)?.take(LINE_START.len() as u64).read_to_end(&mut start)?;
    if start.is_empty() || start == LINE_START.as_bytes() {
        return Ok(());
    }
    Err(io::Error::other("it exists and holds no spectra; name another file, or delete it"))
}

impl Analyzer {
    /// A dry run has no path.
    fn flush(&mut self, path: Option<&Path>) -> io::Result<()> {
        self.describe();
        self.samples.clear();
        let Some(path) = path else {
            if let Some(listener) = self.listener {
                listener(&self.line);
            }
            return Ok(());
        };
        let file = match &mut self.file {
            Some(file) => file,
            closed => {
                check_replaceable(path)?;
                closed.insert(File::create(path)?)
            }
        };
        file.write_all(self.line.as_bytes())
    }

    fn describe(&mut self) {
        let Self { samples, spectrum, line, .. } = self;
        spectrum.0.clear();
        spectrum.1.clear();
        spectrum.extend((0..=samples.len() / 2).map(|k| bin(samples, k)));
        let (magnitudes, phases) = spectrum;
        line.clear();
        for (lead, value) in [
            (LINE_START, ValueRef::U64(samples.len() as u64)),
            (",\"magnitudes\":", ValueRef::VecF64(magnitudes)),
            (",\"phases\":", ValueRef::VecF64(phases)),
            (",\"dc\":", ValueRef::F64(magnitudes[0])),
            (",\"fundamental\":", ValueRef::F64(magnitudes[1])),
        ] {
            line.push_str(lead);
            value.write_json(line);
        }
        line.push_str("}\n");
    }
}

/// A magnitude and a phase by the direct transform, since a fast one would sum in another order and so change the last
/// digits.
fn bin(samples: &[f64], k: usize) -> (f64, f64) {
    let count = samples.len() as f64;
    let (real, imaginary) = samples.iter().enumerate().fold((0.0, 0.0), |(real, imaginary), (i, sample)| {
        let angle = -TAU * k as f64 * i as f64 / count;
        (real + sample * angle.cos(), imaginary + sample * angle.sin())
    });
    (f64::sqrt(real * real + imaginary * imaginary) / count, f64::atan2(imaginary, real))
}
