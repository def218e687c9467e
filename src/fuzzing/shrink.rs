//! Makes a case smaller while it still shows what it showed.

use super::{Case, HostCall};

/// The shorter lists that lack one run of items, long runs first.
fn without_runs<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    let lengths = std::iter::successors(Some(items.len().div_ceil(2)), |&length| Some(length / 2));
    let runs = lengths.take_while(|&length| length > 0).flat_map(move |length| {
        (0..items.len()).step_by(length).rev().map(move |start| (start, items.len().min(start + length)))
    });
    runs.map(|(start, end)| [&items[..start], &items[end..]].concat())
}

/// Fewer names, or in place of a lone one, each that is bound above it.
fn simpler_names(names: &[String], source: &str) -> Vec<Vec<String>> {
    let mut simpler: Vec<_> = without_runs(names).collect();
    let heads = source.lines().filter_map(|line| line.split_once(':')?.0.split_whitespace().next_back());
    let bound: Vec<_> = heads.collect();
    if let [name] = names
        && let Some(place) = bound.iter().position(|head| head == name)
    {
        simpler.extend(bound[..place].iter().map(|&earlier| vec![earlier.into()]));
    }
    simpler
}

fn simpler_calls(call: &HostCall, source: &str) -> Vec<HostCall> {
    let fewer = |first: u64, rows: usize| {
        let cuts = [(0, rows / 2), (rows.div_ceil(2), rows / 2), (0, rows.saturating_sub(1))].into_iter();
        cuts.filter(move |_| rows > 0).map(move |(skip, rows)| (first.wrapping_add(skip as u64), rows))
    };
    match *call {
        HostCall::Pull(ref names) => simpler_names(names, source).into_iter().map(HostCall::Pull).collect(),
        HostCall::Select(ref names) => simpler_names(names, source).into_iter().map(HostCall::Select).collect(),
        HostCall::Fill(first, rows, mask) => {
            fewer(first, rows).map(|(first, rows)| HostCall::Fill(first, rows, mask)).collect()
        }
        HostCall::Write(format, first, rows) => {
            fewer(first, rows).map(|(first, rows)| HostCall::Write(format, first, rows)).collect()
        }
        HostCall::WriteActivations(traversal, rows, ref names) => {
            let simpler = simpler_names(names, source).into_iter();
            simpler.map(|names| HostCall::WriteActivations(traversal, rows, names)).collect()
        }
        HostCall::Function(ref inputs, ref outputs) => simpler_names(outputs, source)
            .into_iter()
            .map(|outputs| HostCall::Function(inputs.clone(), outputs))
            .collect(),
        HostCall::CallColumns(rows, seed, ref columns) => {
            fewer(0, rows).map(|(_, rows)| HostCall::CallColumns(rows, seed, columns.clone())).collect()
        }
        HostCall::FillAt(ref places) => {
            let cut = |skip: u64, rows| {
                places.iter().map(|all| all.iter().copied().skip(skip as usize).take(rows).collect()).collect()
            };
            fewer(0, places.first().map_or(0, Vec::len)).map(|(skip, rows)| HostCall::FillAt(cut(skip, rows))).collect()
        }
        _ => Vec::new(),
    }
}

/// The source with one call or bracketed expression replaced by a part of it, or by a plain value. Most of these are
/// ill typed, and are passed over because they show nothing.
fn simpler_sources(source: &str) -> Vec<String> {
    let (mut open, mut simpler) = (Vec::<Vec<usize>>::new(), Vec::new());
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    for (at, letter) in source.match_indices(['(', ',', ' ', ')']) {
        match letter {
            "(" => open.push(vec![at]),
            "," | " " => open.last_mut().into_iter().for_each(|cuts| cuts.push(at)),
            _ => {
                let Some(mut cuts) = open.pop() else { continue };
                let (before, after) = (source[..cuts[0]].trim_end_matches(is_name), &source[at + 1..]);
                cuts.push(at);
                let parts = cuts.windows(2).map(|cut| &source[cut[0] + 1..cut[1]]).chain(["cycle", "1", "1.5"]);
                let parts = parts.filter(|part| !part.is_empty() && before.len() + part.len() <= at);
                simpler.extend(parts.map(|part| [before, part, after].concat()));
            }
        }
    }
    simpler.sort_by_key(String::len);
    simpler
}

impl Case {
    fn simpler(&self) -> impl Iterator<Item = Self> {
        let with_calls = |calls| Self { calls, ..self.clone() };
        let with_source = |source| Self { source, ..self.clone() };
        let each_call = self.calls.iter().enumerate().flat_map(move |(place, call)| {
            let replaced = move |call| [&self.calls[..place], &[call], &self.calls[place + 1..]].concat();
            simpler_calls(call, &self.source).into_iter().map(replaced)
        });
        let lines: Vec<_> = self.source.split_inclusive('\n').collect();
        let sources: Vec<_> = without_runs(&lines).map(|lines| lines.concat()).collect();
        let sources = sources.into_iter().chain(std::iter::once(&*self.source).flat_map(simpler_sources));
        without_runs(&self.calls).chain(each_call).map(with_calls).chain(sources.map(with_source))
    }

    /// A case from which no call, name, line or subexpression can be taken with `still_shows` staying true.
    #[must_use]
    pub fn shrunk(mut self, mut still_shows: impl FnMut(&Self) -> bool) -> Self {
        // A search resumes where the last one succeeded, and only a whole fruitless pass ends it.
        let mut passed = 0;
        loop {
            let found = self.simpler().enumerate().skip(passed).find(|(_, simpler)| still_shows(simpler));
            match found {
                Some((place, simpler)) => (passed, self) = (place, simpler),
                None if passed == 0 => return self,
                None => passed = 0,
            }
        }
    }
}
