//! Coordinates: those that `input` declares or, where there is no such statement, the names that nothing binds.

use super::InputRole;
use super::block::numbered;
use super::checker::{Checked, Checker};
use super::scope::{Env, Given};
use crate::diagnostic::{Code, EventKind, Offset};
use crate::map::Map;
use crate::nodes::{Carries, adapter_name};
use crate::sorting;
use crate::syntax::ast::{Declaration, ExprKind, Statement, Word};
use crate::value::{PortType, Value};

/// A read of a name that nothing binds, and the targets of the binding that it is in.
type FreeRead<'a> = (Word<'a>, &'a [Word<'a>]);

/// Whether all but two characters are in a start and an end that both have. It is quicker than counting edits.
fn differ_in_one_place(name: &str, other: &str) -> bool {
    let start = name.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
    let end = name.chars().rev().zip(other.chars().rev()).take_while(|(a, b)| a == b).count();
    start + end + 2 >= name.chars().count()
}

/// Whether two names are one slip of the hand apart, and not just neighbours in a family such as `x1` and `x2`.
fn is_slip(name: &str, other: &str) -> bool {
    fn stem(name: &str) -> &str {
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit());
        name.rsplit_once('_').filter(|(_, last)| last.len() < 2).map_or(name, |(stem, _)| stem)
    }
    name.len().min(other.len()) > 2
        && name.len().max(other.len()) <= 64
        && name.len().abs_diff(other.len()) < 2
        && differ_in_one_place(name, other)
        && stem(name) != stem(other)
        && strsim::osa_distance(name, other) == 1
}

impl<'a> Checker<'a> {
    pub fn declare_coordinate(&mut self, name: Word<'a>, port: PortType) -> Checked<()> {
        let mut value = self.add_input(name, Carries::coordinate(), InputRole::Coordinate, 0, Value::U64(0));
        self.row_parts().push(value);
        if port != PortType::U64 {
            self.enter_statement(0, name.text);
            // Where there is no adapter, it is the pull that fails.
            let direct = adapter_name(PortType::U64, port);
            let adapter =
                if self.options.registry.get(&direct).is_some() { direct } else { adapter_name(PortType::Dyn, port) };
            value = self.apply(&adapter, &[value], name.at)?;
            value.earlier_types = 0;
            self.program[value.term].is_named = true;
            self.block().inputs.last_mut().expect("it was just added").shown = Some(value.term);
        }
        self.give(self.context.block_scope, name, Given::Input(value, 0))
    }

    pub fn declare_coordinates(&mut self, statements: &'a [Statement<'a>]) {
        let (mut coordinates, mut places) = (Vec::<(Declaration, u32)>::new(), Map::default());
        for (statement, declarations) in numbered(statements) {
            let Statement::Input(declarations) = declarations else { continue };
            for &declaration @ Declaration { name, declared } in *declarations {
                let place = *places.get_or_insert_with(name.text, || coordinates.len());
                let Some((first, _)) = coordinates.get_mut(place) else {
                    coordinates.push((declaration, statement));
                    continue;
                };
                if let Some((earlier, later)) = first.declared.zip(declared).filter(|(earlier, later)| earlier != later)
                {
                    let message = format!("the input `{}` is declared as both {earlier} and {later}", name.text);
                    self.refuse(Code::Duplicate, name.at, message, "remove one declaration");
                }
                first.declared = first.declared.or(declared);
            }
        }
        for (Declaration { name, declared }, statement) in coordinates {
            if let Some(logical) = declared.and_then(|declared| declared.logical) {
                let message = format!("a coordinate counts rows, so it cannot be of type {logical}");
                self.refuse(Code::Type, name.at, message, "declare an `extern`, or compute the value from a `u64`");
            }
            let port = declared.map_or(PortType::U64, |declared| declared.port);
            _ = match self.assigned(name, port.into()) {
                Some(value) => {
                    let input =
                        self.declare_extern(name, Carries::unknown(port), value.unwrap_or_default(), statement, 0);
                    input.map(|input| self.row_parts().push(input))
                }
                None => self.declare_coordinate(name, port),
            };
        }
    }

    pub fn infer_coordinates(&mut self, statements: &[Statement<'a>]) {
        if statements.iter().any(|statement| matches!(statement, Statement::Input(_))) {
            return;
        }
        if self.options.strict {
            let message = "a strict build expects an `input` statement, found none";
            self.refuse(Code::Strict, Offset(0), message, "declare the coordinates, as in `input cycle: u64`");
        }
        let (root, mut free) = (&self.scopes[0], Vec::<FreeRead>::new());
        for statement in statements {
            let Statement::Binding(binding) = statement else { continue };
            self.for_each_read(binding.value, Env::of(0), |read| {
                if let ExprKind::Name(text) = read.kind
                    && !(root.names.contains_key(text) || root.modules.contains_key(text))
                    && !matches!(text, "true" | "false" | "none")
                {
                    free.push((Word { text, at: read.at }, binding.targets));
                }
            });
        }
        sorting::sort_by_key(&mut free, |(name, _)| name.text);
        let inferred: Vec<_> = free.chunk_by(|(a, _), (b, _)| a.text == b.text).collect();
        for reads in &inferred {
            let name = reads[0].0;
            if inferred.len() > 1 {
                let message = format!("nothing binds `{}`, so it is one of {} coordinates", name.text, inferred.len());
                self.note(EventKind::InferredCoordinate, name.at, message);
            }
            _ = self.declare_coordinate(name, PortType::U64);
        }
        self.refuse_misspelt_coordinates(&inferred);
    }

    /// `inferred` holds the reads of each coordinate, in the order of their names.
    fn refuse_misspelt_coordinates(&mut self, inferred: &[&[FreeRead<'a>]]) {
        /// Each is compared with every name, so this keeps the work linear.
        const MOST_COMPARED: usize = 16;
        for reads in inferred.iter().take(MOST_COMPARED) {
            let name = reads[0].0;
            let is_meant = |other: &&str| {
                // A binding cannot read itself, and of two coordinates the misspelt one is read less, or later.
                let is_reader = reads.iter().any(|(_, targets)| targets.iter().any(|target| target.text == *other));
                let rival = inferred.binary_search_by_key(other, |rival| rival[0].0.text).map(|place| inferred[place]);
                !is_reader && rival.ok().is_none_or(|rival| (rival.len(), name.at) > (reads.len(), rival[0].0.at))
            };
            let near = self.scopes[0].names.keys().copied().filter(|other| is_slip(name.text, other));
            if let Some(near) = near.filter(is_meant).min() {
                let fix = format!("did you mean `{near}`? If it is a coordinate, declare it with `input`");
                self.refuse(Code::UnknownName, name.at, format!("expected a bound name, found `{}`", name.text), fix);
            }
        }
    }
}
