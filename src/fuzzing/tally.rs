//! Counts the templates that this thread emits, during a census.

use std::cell::RefCell;
use std::mem::{Discriminant, discriminant};

use rustc_hash::FxHashMap;

use crate::codegen::micro::{MicroFunction, Op, RegClass};
use crate::codegen::{Action, Backend, Operand, allocate};

/// What picks a template's instructions: its micro-op without offsets and addresses, its class, and which of its
/// operands are constants.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Operation(Discriminant<Op>, Option<Op>, RegClass, [bool; 4]),
    Transfer(&'static str, RegClass),
}

/// For each form its count, and its first micro-op.
#[derive(Default)]
pub(super) struct Tally(FxHashMap<Form, (u64, Option<Op>)>);

thread_local! {
    static TALLY: RefCell<Option<Tally>> = const { RefCell::new(None) };
}

pub(super) fn replace(tally: Option<Tally>) {
    TALLY.set(tally);
}

pub(super) fn drain_into(total: &mut Tally) {
    TALLY.with_borrow_mut(|tally| {
        for (form, (count, op)) in tally.iter_mut().flat_map(|tally| tally.0.drain()) {
            total.0.entry(form).or_insert((0, op)).0 += count;
        }
    });
}

fn variety(op: Op) -> Option<Op> {
    match op {
        Op::Int(_) | Op::Float(_) | Op::Unary(_) | Op::Test(_) | Op::Select(_) => Some(op),
        Op::Splat(_) | Op::Lanewise(..) | Op::When { .. } | Op::RepeatIf(_) => Some(op),
        Op::WithShifted { op, left, .. } => Some(Op::WithShifted { op, left, count: 0 }),
        Op::FailIf(relation, _) => Some(Op::FailIf(relation, 0)),
        _ => None,
    }
}

/// Registers are allocated once more, since that decides the spills and which operands are constants.
pub(super) fn count(backend: &dyn Backend, functions: &[MicroFunction]) {
    let form = |action: &Action| match *action {
        Action::Run { op, class, operands, .. } => {
            let constants = operands.map(|operand| matches!(operand, Operand::Constant(_)));
            Some((Form::Operation(discriminant(&op), variety(op), class, constants), Some(op)))
        }
        Action::Copy { class, .. } => Some((Form::Transfer("Copy", class), None)),
        Action::Constant { class, .. } => Some((Form::Transfer("Constant", class), None)),
        Action::Spill { class, .. } => Some((Form::Transfer("Spill", class), None)),
        Action::Reload { class, .. } => Some((Form::Transfer("Reload", class), None)),
        _ => None,
    };
    TALLY.with_borrow_mut(|tally| {
        let Some(Tally(forms)) = tally else { return };
        for function in functions {
            for (form, op) in allocate(backend, function, false).actions.iter().filter_map(form) {
                forms.entry(form).or_insert((0, op)).0 += 1;
            }
        }
    });
}

impl Tally {
    /// Each form as `Int(Add) Wide rc..`, where `c` stands for a constant operand, and its count.
    pub fn described(self) -> impl Iterator<Item = (String, u64)> {
        self.0.into_iter().map(|(form, (count, first))| match form {
            Form::Transfer(name, class) => (format!("{name} {class:?}"), count),
            Form::Operation(_, variety, class, constants) => {
                let whole = variety.or(first).map_or_else(String::new, |op| format!("{op:?}"));
                let name = if variety.is_some() { &whole } else { whole.split([' ', '(']).next().unwrap_or(&whole) };
                let operands = String::from_iter(constants.map(|is_constant| if is_constant { 'c' } else { 'r' }));
                (format!("{name} {class:?} {operands}"), count)
            }
        })
    }
}
