//! Grows each program of `constructs.txt` until it is refused, and measures it on both sides of that size.

use dynadat::{Compiler, Engine, Limits, PortType, Program, Value};
use measure::{Failure, Silence};

use crate::tally::{Tally, Worst};
use crate::trial::{Bench, ENGINES, Inputs, Stored, Taken};
use crate::values::{Random, value};

const CONSTRUCTS: &str = include_str!("../constructs.txt");

/// The greatest size of a program that repeats nothing.
const GREATEST_NUMBER: u64 = 1 << 40;

/// The text of a pattern at a size, unless it is longer than `most`.
fn expanded(pattern: &str, size: u64, most: usize) -> Option<String> {
    let (mut text, pattern) = (String::new(), pattern.replace("%N", &size.to_string()));
    let mut rest = pattern.as_str();
    while let Some((before, repeated, after)) = rest
        .split_once("%(")
        .and_then(|(before, rest)| rest.split_once(")%").map(|(inside, after)| (before, inside, after)))
    {
        text += before;
        for index in 1..=size {
            text += &repeated.replace("%I", &index.to_string()).replace("%P", &(index - 1).to_string());
            if text.len() > most {
                return None;
            }
        }
        rest = after;
    }
    Some(text + rest).filter(|text| text.len() <= most)
}

/// Each extern of text has one of so many parts of the length that it may have. All of it needs escapes, unless its name
/// says otherwise.
fn inputs(program: &Program, parts: u64) -> Inputs {
    let (Some(most), Ok(kernel)) = (program.costs().input_bytes, program.create_kernel()) else { return Vec::new() };
    let most = most / parts;
    let input = |(name, port): (&str, PortType)| {
        let value = match (name, port) {
            ("plain", _) => Value::from("a".repeat(most as usize)),
            ("words", _) => "1 ".repeat(most as usize / 2).into(),
            ("letters", _) => {
                let mut random = Random(1);
                (0..most).map(|_| random.pick(&['a', 'b'])).collect::<String>().into()
            }
            (_, PortType::Str) => "\u{1}".repeat(most as usize).into(),
            (_, PortType::Json | PortType::VecF16 | PortType::Bytes) => value(&mut Random(3), port, most as usize),
            _ => return None,
        };
        Some((name.to_owned(), value))
    };
    kernel.externs().iter().map(|declared| (declared.name, declared.port)).filter_map(input).collect()
}

struct Search<'a> {
    bench: &'a Bench,
    pattern: &'a str,
    worst: Worst,
}

impl Search<'_> {
    /// Writes the files of the program at this size, and gives its source.
    fn source(&self, size: u64) -> Result<Option<String>, Failure> {
        let (mut parts, limits) = (self.pattern.split("\n-- "), &self.bench.options.limits);
        let source = expanded(parts.next().unwrap_or(""), size, limits.source_bytes);
        for (name, pattern) in parts.filter_map(|part| part.split_once('\n')) {
            let Some(text) = expanded(pattern, size, limits.text_bytes) else { return Ok(None) };
            std::fs::write(self.bench.folder().join(name), text)?;
        }
        Ok(source.map(|source| source.replace("%DIR", &self.bench.folder().to_string_lossy())))
    }

    /// The better of two trials, if the first is slow: the machine's noise only adds.
    fn measure(&mut self, stored: &Stored, engine: Engine, what: &str) -> Taken {
        let bench = self.bench;
        let run = |parts| bench.run(stored, engine, &|program| inputs(program, parts));
        let (mut taken, mut parts) = (run(1), 1);
        // The longest input that a meter lets pass takes longest.
        while parts < 1024 && taken.refusal.is_some() && taken.costs.is_some_and(|costs| costs.input_bytes.is_some()) {
            self.worst.note(taken.figures(), || format!("{what} on {engine}, refused"));
            parts *= 2;
            taken = run(parts);
        }
        if taken.build > self.worst.0[0].0.max(30.0) || taken.row > self.worst.0[2].0.max(3.0) {
            let again = run(parts);
            (taken.build, taken.row) = (taken.build.min(again.build), taken.row.min(again.row));
        }
        let outcome = if taken.refusal.is_some() { "refused" } else { "accepted" };
        self.worst.note(taken.figures(), || format!("{what} on {engine}, {outcome}"));
        taken
    }

    /// Why the program at this size is refused, if it is.
    fn refusal(&mut self, size: u64) -> Result<Option<String>, Failure> {
        let Some(source) = self.source(size)? else { return Ok(Some("it is too long".into())) };
        Ok(self.measure(&Stored::Source(source), Engine::Interpreter, &format!("size {size}")).refusal)
    }

    /// Stored forms that were lowered under the default limits, so that only loading and building can refuse them.
    fn measure_stored(&mut self, size: u64) -> Result<(), Failure> {
        let mut options = self.bench.options.clone();
        options.limits = Limits::default();
        options.limits.build_work = 200_000_000;
        let Some(Ok(module)) = self.source(size)?.map(|source| Compiler::new(&source).options(options).lower()) else {
            return Ok(());
        };
        self.measure(&Stored::Bytecode(module.to_bytecode()?), Engine::Auto, &format!("bytecode of size {size}"));
        self.measure(&Stored::Text(module.to_text()?), Engine::Interpreter, &format!("IR text of size {size}"));
        Ok(())
    }

    /// Gives the greatest size that was accepted, and why the next was not.
    fn run(&mut self) -> Result<(u64, String), Failure> {
        let (mut accepted, mut refused) = (0, 1);
        let mut why = loop {
            match self.refusal(refused)? {
                None if refused < GREATEST_NUMBER => (accepted, refused) = (refused, refused * 8),
                refusal => break refusal.unwrap_or_default(),
            }
        };
        while refused - accepted > 1.max(accepted / 8) {
            let middle = (accepted + refused) / 2;
            match self.refusal(middle)? {
                Some(refusal) => (refused, why) = (middle, refusal),
                None => accepted = middle,
            }
        }
        for size in [accepted, refused] {
            let Some(source) = self.source(size)?.map(Stored::Source) else { continue };
            for engine in &ENGINES[1..] {
                self.measure(&source, *engine, &format!("size {size}"));
            }
        }
        self.measure_stored(accepted)?;
        self.measure_stored(2 * refused)?;
        // A refusal must be quick too, up to the longest source.
        let mut size = refused;
        while size < GREATEST_NUMBER && self.source(size + size / 2)?.is_some() {
            size = if self.source(size * 8)?.is_some() { size * 8 } else { size + size.div_ceil(2) };
            self.refusal(size)?;
        }
        Ok((accepted, why))
    }
}

pub fn search(bench: &Bench, is_wanted: &dyn Fn(usize, &str) -> bool, tally: &mut Tally) -> Result<(), Failure> {
    let constructs = CONSTRUCTS.split("\n## ").skip(1).filter_map(|section| section.split_once('\n'));
    for (_, (name, pattern)) in constructs.enumerate().filter(|(place, (name, _))| is_wanted(*place, name)) {
        let mut search = Search { bench, pattern, worst: Worst::default() };
        let (size, why) = Silence::during(|| search.run())?;
        let limit = why.split("limit `").nth(1).and_then(|rest| rest.split('`').next());
        if size == 0 && limit.is_none() && !name.starts_with("mistake") {
            tally.add_unreached(name, &why);
        }
        tally.add(&format!("{name}, up to {size} ({})", limit.unwrap_or("no limit")), search.worst);
    }
    Ok(())
}
