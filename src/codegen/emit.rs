//! Lays a function out: its hot path, its exit, and then its cold regions and failure stubs.

use super::allocate::{Action, Allocation, Place, allocate};
use super::{Assembled, Machine, Operand, Templates};
use crate::codegen::micro::{Class, Function, Op};

/// Stands for no step among origins.
const ENTRY_OR_EXIT: u32 = u32::MAX;

enum Cold<'a, L> {
    Region { start: L, actions: &'a [Action], back: L },
    Failure { start: L, index: usize },
}

struct Emitter<'a, T: Templates> {
    templates: &'a mut T,
    origins: &'a mut Vec<(usize, u32)>,
    /// With the origin of each.
    cold: Vec<(Cold<'a, T::Label>, u32)>,
    /// The label that each open region ends or repeats at.
    open: Vec<T::Label>,
    origin: u32,
    long_jump: T::Label,
}

pub(crate) fn assemble<T: Templates>(
    machine: &impl Machine,
    mut templates: T,
    functions: &[Function],
    guarded: bool,
) -> Result<Assembled, String> {
    let mut assembled = Assembled::default();
    for function in functions {
        let allocation = allocate(machine, function, guarded);
        #[cfg(feature = "fuzzing")]
        super::tally::count(&allocation.actions);
        templates.align();
        let start = templates.offset();
        assembled.spill_bytes = assembled.spill_bytes.max(allocation.spill_bytes);
        let long_jump = templates.label();
        let origins = &mut assembled.origins;
        Emitter { templates: &mut templates, origins, cold: Vec::new(), open: Vec::new(), origin: 0, long_jump }
            .function(machine, function, &allocation);
        assembled.functions.push(start..templates.offset());
    }
    assembled.bytes = templates.finish()?;
    Ok(assembled)
}

/// The length of the arm that starts `actions`.
fn arm_length(actions: &[Action]) -> usize {
    let mut depth = 0;
    let ends_arm = |action: &Action| {
        match action {
            Action::Run { op: Op::When { .. }, .. } => depth += 1,
            Action::Run { op: Op::Otherwise, .. } => return depth == 0,
            Action::Run { op: Op::EndWhen, .. } => depth -= 1,
            _ => {}
        }
        false
    };
    actions.iter().position(ends_arm).expect("regions are balanced")
}

impl<'a, T: Templates> Emitter<'a, T> {
    fn mark(&mut self, origin: u32, function: &Function) {
        if !function.origins.is_empty() {
            self.origin = origin;
            self.origins.push((self.templates.offset(), origin));
        }
    }

    fn function(&mut self, machine: &impl Machine, function: &Function, allocation: &'a Allocation) {
        let resume = self.templates.label();
        self.mark(ENTRY_OR_EXIT, function);
        self.templates.enter(allocation.layout, resume);
        self.actions(&allocation.actions);
        self.mark(ENTRY_OR_EXIT, function);
        self.templates.leave(allocation.layout, resume);
        if allocation.layout.sets_jump {
            self.templates.bind(self.long_jump);
            self.templates.long_jump();
        }
        let scratch = machine.registers().fixed.scratch;
        while let Some((cold, origin)) = self.cold.pop() {
            self.mark(origin, function);
            match cold {
                Cold::Region { start, actions, back } => {
                    self.templates.bind(start);
                    self.actions(actions);
                    self.templates.jump(back);
                }
                Cold::Failure { start, index } => {
                    self.templates.bind(start);
                    for &(op, class, place) in &allocation.stores[index] {
                        let operand = match place {
                            Place::Operand(operand) => operand,
                            Place::Spilled(at) => {
                                let register = scratch[usize::from(class != Class::Int)];
                                self.templates.reload(class, register, at);
                                Operand::Reg(register)
                            }
                        };
                        self.templates.operation(op, class, scratch[0], [operand; 4]);
                    }
                    self.templates.set_status(function.failures[index].status);
                    self.templates.jump(self.long_jump);
                }
            }
        }
    }

    fn actions(&mut self, mut actions: &'a [Action]) {
        while let Some(action) = actions.split_off_first() {
            match *action {
                Action::Copy { class, to, from } => self.templates.copy(class, to, from),
                Action::Constant { class, to, word } => self.templates.constant(class, to, word),
                Action::Spill { class, from, at } => self.templates.spill(class, from, at),
                Action::Reload { class, to, at } => self.templates.reload(class, to, at),
                Action::Origin(origin) => {
                    self.origin = origin;
                    self.origins.push((self.templates.offset(), origin));
                }
                Action::Repeat(relation) => {
                    let top = self.close();
                    self.templates.branch(relation, true, top);
                }
                Action::Run { op: Op::When { relation, cold }, operands: [a, b, ..], .. } => {
                    let (start, back) = (self.templates.label(), self.templates.label());
                    self.templates.compare(relation, a, b);
                    self.templates.branch(relation, cold, start);
                    self.open.push(if cold { back } else { start });
                    if cold {
                        let arm;
                        (arm, actions) = actions.split_at(arm_length(actions));
                        actions = &actions[1..];
                        self.cold.push((Cold::Region { start, actions: arm, back }, self.origin));
                    }
                }
                Action::Run { op, class, result, operands } => self.run(op, class, result, operands),
            }
        }
    }

    fn close(&mut self) -> T::Label {
        self.open.pop().expect("regions are balanced")
    }

    fn run(&mut self, op: Op, class: Class, result: super::Reg, operands: [Operand; 4]) {
        match (op, operands) {
            (Op::Otherwise, _) => {
                let (second_arm, end) = (self.close(), self.templates.label());
                self.templates.jump(end);
                self.templates.bind(second_arm);
                self.open.push(end);
            }
            (Op::EndWhen, _) => {
                let end = self.close();
                self.templates.bind(end);
            }
            (Op::Loop | Op::RowLoop { .. }, _) => {
                let top = self.templates.label();
                self.templates.bind(top);
                self.open.push(top);
            }
            (Op::RepeatIf(relation), [a, b, ..]) => self.templates.compare(relation, a, b),
            (Op::NextRow { rows, at }, _) => {
                let top = self.close();
                self.templates.next_row(rows, at, top);
            }
            (Op::FailIf(relation, index), [a, b, ..]) => {
                let start = self.templates.label();
                self.templates.compare(relation, a, b);
                self.templates.branch(relation, true, start);
                self.cold.push((Cold::Failure { start, index: index as usize }, self.origin));
            }
            (Op::CallStep, [Operand::Constant(thunk), Operand::Constant(site), ..]) => {
                self.templates.call_step(thunk, site, self.long_jump);
            }
            _ => self.templates.operation(op, class, result, operands),
        }
    }
}
