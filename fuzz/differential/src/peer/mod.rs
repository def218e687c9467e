//! Holds our interpreter against Polydat's, and tells each difference by its kind.
//!
//! A program of Polydat's dialect binds each of its operations to a name. Where an output differs, the names that it reads
//! are pulled too, back to a binding that differs though all that it reads agrees. That one must be of a listed kind.

mod kinds;
mod polydat;

use std::collections::{BTreeSet, HashMap, HashSet};

use dynadat::fuzzing::{Case, Workshop};
use dynadat::{PortType, Value};
use kinds::Evidence;

use self::polydat::{Polydat, theirs};
use crate::Verdict;
use crate::steps::{Answer, Implementation, Interpreter, Step, skip_activation, steps};

/// Both sides take a batch as pulls, so its later rows would show little that the first do not.
const MOST_ROWS: usize = 4;

/// The text that defines each name: the right side of a binding, what follows a tile's name, or a module's body.
fn definitions(source: &str) -> HashMap<&str, &str> {
    let mut found = HashMap::new();
    let mut rest = source;
    while let Some((line, after)) = rest.split_once('\n') {
        if let Some((name, template)) = line.strip_prefix("tile ").and_then(|tile| tile.split_once(' ')) {
            found.insert(name, template);
        } else if let Some((name, _)) = line.split_once('(').filter(|_| line.ends_with(":= {")) {
            found.insert(name, after.split("\n}").next().unwrap_or_default());
        } else if let Some((targets, value)) = line.split_once(" := ") {
            found.extend(
                words(targets)
                    .filter(|word| word.ends_with(|last: char| last.is_ascii_digit()))
                    .map(|name| (name, value)),
            );
        }
        rest = after;
    }
    found
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

fn is_module(word: &str) -> bool {
    word.strip_prefix('m').is_some_and(|rest| rest.parse::<u32>().is_ok())
}

/// The text of a failure is each one's own.
fn agree(theirs: &Answer<String>, ours: &Answer<String>) -> bool {
    theirs.as_ref().ok() == ours.as_ref().ok()
}

struct Pair<'a> {
    polydat: Polydat,
    dynadat: Interpreter,
    source: &'a str,
    definitions: HashMap<&'a str, &'a str>,
    /// Names that differ for a listed reason, in the current row.
    explained: HashSet<String>,
    /// Names that hold what differed earlier: a const, or an outer name in an activation.
    captured: HashSet<String>,
    kinds: BTreeSet<&'static str>,
    results: usize,
    failures: usize,
}

impl Pair<'_> {
    /// Whether an output differs. It is an error if that is for no listed reason.
    fn differs(&mut self, name: &str) -> Answer<bool> {
        if self.explained.contains(name) || self.captured.contains(name) {
            return Ok(true);
        }
        let (theirs, ours) = (self.polydat.pull(name), self.dynadat.pull(name));
        if agree(&theirs, &ours) {
            self.results += 1;
            self.failures += usize::from(ours.is_err());
            return Ok(false);
        }
        let text = self.definitions.get(name.trim_start_matches("__init_")).copied().unwrap_or_default();
        let (mut operands, mut modules, mut is_inherited) = (Vec::new(), String::new(), false);
        // A cursor's field is an output with `__` for each dot.
        let flattened = text.replace(".cursor", "__cursor").replace(".ordinal", "__ordinal").replace(".end_", "__end_");
        for word in words(&flattened).filter(|&word| word != name) {
            if self.dynadat.kernel().output_index(word).is_some() || self.captured.contains(word) {
                is_inherited |= self.differs(word)?;
                let port = self.dynadat.kernel().output_type(word).unwrap_or(PortType::Dyn);
                operands.push((port, self.dynadat.pull(word)));
            } else if let Some(body) = self.definitions.get(word).filter(|_| is_module(word)) {
                self.gather(body, &mut modules);
            }
        }
        if !is_inherited {
            let evidence = Evidence { text, modules: &modules, operands: &operands, theirs: &theirs, ours: &ours };
            self.kinds.insert(evidence.kind().ok_or_else(|| format!("against Polydat\n  in       {name}{evidence}"))?);
        }
        self.explained.insert(name.into());
        Ok(true)
    }

    /// Appends a module's body, and those of the modules that it calls.
    fn gather(&self, body: &str, modules: &mut String) {
        modules.push_str(body);
        for inner in words(body).filter(|word| is_module(word)).filter_map(|word| self.definitions.get(word)) {
            self.gather(inner, modules);
        }
    }

    /// The names that differ now.
    fn differing(&mut self) -> Answer<Vec<String>> {
        let names: Vec<_> = self.dynadat.kernel().output_names().into_iter().map(String::from).collect();
        let mut found = Vec::new();
        for name in names {
            if self.definitions.contains_key(&*name) && self.differs(&name)? {
                found.push(name);
            }
        }
        Ok(found)
    }

    /// A const keeps its value while what it read moves on, so its difference is explained when it is captured.
    fn capture(&mut self) -> Answer {
        let source = self.source;
        let modified = source.lines().filter_map(|line| line.strip_prefix("const ").or(line.strip_prefix("shared ")));
        for name in modified.filter_map(|line| words(line).next()) {
            if self.dynadat.kernel().output_index(name).is_some() && self.differs(name)? {
                self.captured.insert(name.into());
            }
        }
        Ok(())
    }

    fn run(&mut self, steps: &[Step]) -> Answer {
        let (mut rest, mut outer) = (steps.iter(), Vec::new());
        while let Some(step) = rest.next() {
            // In a body an outer binding is an input. What a host writes there may be no value that the binding can have.
            if let Step::Set(name, _) = step
                && !outer.is_empty()
                && self.definitions.contains_key(&**name)
            {
                continue;
            }
            let is_entering = matches!(step, Step::Enter(..));
            let handed_in = if is_entering { self.differing()? } else { Vec::new() };
            let (theirs, ours) = (step.act(&mut self.polydat), step.act(&mut self.dynadat));
            self.explained.clear();
            if !agree(&theirs, &ours) {
                // From here on the two are in different states.
                return self.explain_step(step, !handed_in.is_empty(), &theirs, &ours);
            }
            match step {
                Step::Enter(..) if ours.is_err() => skip_activation(&mut rest),
                Step::Enter(..) => {
                    outer.push(self.captured.clone());
                    self.captured.extend(handed_in);
                    self.capture()?;
                }
                Step::Leave => self.captured = outer.pop().unwrap_or_default(),
                Step::Compile | Step::Init => self.capture()?,
                _ => {}
            }
            for name in step.names() {
                self.differs(name).map_err(|difference| format!("{difference}\n  after    {step}"))?;
            }
        }
        Ok(())
    }

    fn explain_step(
        &mut self,
        step: &Step,
        is_inherited: bool,
        theirs: &Answer<String>,
        ours: &Answer<String>,
    ) -> Answer {
        let kind = match (step, theirs, ours) {
            (Step::Set(_, Value::U64(_)), Ok(_), Err(_)) => Some(kinds::UNFIT_INPUT),
            (_, Ok(_), Err(why)) => kinds::of_failure(why),
            _ => None,
        };
        match kind {
            Some(kind) => _ = self.kinds.insert(kind),
            None if is_inherited => {}
            None => {
                return Err(format!("against Polydat\n  in       {step}\n  expected {theirs:?}\n  found    {ours:?}"));
            }
        }
        Ok(())
    }
}

/// Values, `None`, and whether a call fails must agree, or differ in a listed way.
pub fn compare(workshop: &Workshop, case: &Case) -> Verdict {
    let mut steps = steps(case, MOST_ROWS);
    steps.retain(|step| !matches!(step, Step::Set(_, value) if theirs(value).is_err()));
    let (polydat, dynadat) = match (Polydat::compile(workshop, case), Interpreter::compile(workshop, case)) {
        (Ok(polydat), Ok(dynadat)) => (polydat, dynadat),
        (Err(_), Err(why)) => return Verdict::Refused(why),
        // We accept more than Polydat does.
        (Err(why), Ok(_)) => return Verdict::Refused(format!("by Polydat alone: {why}")),
        (Ok(_), Err(why)) => {
            return match kinds::of_refusal(&why) {
                Some(kind) => Verdict::Refused(format!("by us alone: {kind}")),
                None => Verdict::Differs(format!("Polydat builds this, and we say: {why}"), None),
            };
        }
    };
    let (source, definitions) = (&*case.source, definitions(&case.source));
    let (explained, captured, kinds, results, failures) = Default::default();
    let mut pair = Pair { polydat, dynadat, source, definitions, explained, captured, kinds, results, failures };
    let outcome = pair.run(&steps);
    dynadat::drain_emitted_rows(|_| {});
    match outcome {
        Ok(()) => Verdict::Agrees { results: pair.results, failures: pair.failures, kinds: pair.kinds },
        Err(difference) => Verdict::Differs(difference, None),
    }
}
