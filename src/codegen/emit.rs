//! Lays a function out: its hot path, its exit, and then its cold regions and the stubs of its failures.
//!
//! A stub stores what explains a failure, sets a status and jumps to the exit. A function that calls a step, or that
//! catches hardware faults, is an emitted `setjmp`: its entry records the stack pointer and the exit's address in the
//! frame, and its failures take the `longjmp`.

use super::backend::{Annotation, Assembled, Operand, Processor, Reg, Templates};
use super::micro::{Id, MicroFunction, Op, RegClass, Relation};
use super::registers::{Action, Allocation, Home, allocate};
use crate::runtime::StepId;

/// Code that follows the exit.
enum Cold<'a, L> {
    Region { start: L, actions: &'a [Action], back: L },
    Stub { start: L, index: usize, micro_op: Option<Id> },
}

struct Emitter<'a, T: Templates> {
    templates: &'a mut T,
    function: &'a MicroFunction,
    assembled: &'a mut Assembled,
    /// With the step that each comes from.
    cold: Vec<(Cold<'a, T::Label>, Option<StepId>)>,
    /// The label that each open region ends or repeats at.
    open: Vec<T::Label>,
    origin: Option<StepId>,
    /// In a listing, the micro-op that is being emitted.
    micro_op: Option<Id>,
    /// Where a failure goes, with its status set.
    failed: T::Label,
}

pub(crate) fn assemble<T: Templates>(
    processor: &impl Processor,
    mut templates: T,
    functions: &[MicroFunction],
    catches_faults: bool,
) -> Result<Assembled, String> {
    let mut assembled = Assembled::default();
    if functions.iter().any(|function| function.callees.is_some()) {
        templates.trail().start();
    }
    for function in functions {
        let allocation = allocate(processor, function, catches_faults);
        templates.align();
        let (start, failed) = (templates.offset(), templates.label());
        let (cold, open) = (Vec::new(), Vec::new());
        let mut emitter = Emitter {
            templates: &mut templates,
            function,
            assembled: &mut assembled,
            cold,
            open,
            origin: None,
            micro_op: None,
            failed,
        };
        let entered = emitter.function(&allocation, processor.registers().fixed.scratch);
        if catches_faults {
            assembled.catching.push(entered..templates.offset());
        }
        assembled.functions.push(start..templates.offset());
        assembled.spill_bytes = assembled.spill_bytes.max(allocation.spill_bytes);
    }
    templates.finish(&mut assembled)?;
    Ok(assembled)
}

/// The length of the arm that starts `actions`.
fn arm_length(actions: &[Action]) -> usize {
    let mut depth = 0;
    for (length, action) in actions.iter().enumerate() {
        match action {
            Action::Run { op: Op::When { .. }, .. } => depth += 1,
            Action::Run { op: Op::Otherwise, .. } if depth == 0 => return length,
            Action::Run { op: Op::EndWhen, .. } => depth -= 1,
            _ => {}
        }
    }
    unreachable!("the builder balances regions")
}

/// Whether the second arm that starts `actions` emits nothing.
fn is_empty_arm(actions: &[Action]) -> bool {
    let first = actions.iter().find(|action| !matches!(action, Action::Origin(_) | Action::MicroOp(_)));
    matches!(first, Some(Action::Run { op: Op::EndWhen, .. }))
}

impl<'a, T: Templates> Emitter<'a, T> {
    /// Attributes what follows to a step, if the function marks steps.
    fn mark(&mut self, origin: Option<StepId>) {
        if !self.function.origins.is_empty() {
            self.origin = origin;
            self.assembled.origins.push((self.templates.offset(), origin));
        }
    }

    fn annotate(&mut self, annotation: Annotation) {
        if self.function.callees.is_some() {
            self.assembled.annotations.push((self.templates.offset(), annotation));
        }
    }

    /// Gives the offset at which its entry ends.
    fn function(&mut self, allocation: &'a Allocation, scratch: [Reg; 2]) -> usize {
        let resume = if allocation.linkage.sets_jump { self.templates.label() } else { self.failed };
        self.mark(None);
        self.annotate(Annotation::Entry);
        self.templates.enter(allocation.linkage, resume);
        let entered = self.templates.offset();
        self.actions(&allocation.actions);
        self.mark(None);
        self.annotate(Annotation::Exit);
        self.templates.leave(allocation.linkage, resume);
        if allocation.linkage.sets_jump {
            self.templates.bind(self.failed);
            self.templates.long_jump();
        }
        while let Some((cold, origin)) = self.cold.pop() {
            self.mark(origin);
            match cold {
                Cold::Region { start, actions, back } => {
                    self.templates.bind(start);
                    self.actions(actions);
                    self.templates.jump(back);
                }
                Cold::Stub { start, index, micro_op } => {
                    if let Some(id) = micro_op {
                        self.annotate(Annotation::Stub(id));
                    }
                    self.templates.bind(start);
                    self.stub(index, allocation, scratch);
                }
            }
        }
        entered
    }

    fn stub(&mut self, index: usize, allocation: &Allocation, scratch: [Reg; 2]) {
        for &(op, class, home) in &allocation.stub_stores[index] {
            let operand = match home {
                Home::Operand(operand) => operand,
                Home::Spilled(at) => {
                    let register = scratch[usize::from(class != RegClass::Int)];
                    self.templates.reload(class, register, at);
                    Operand::Reg(register)
                }
            };
            self.templates.operation(op, class, scratch[0], [operand; 4]);
        }
        self.templates.set_status(self.function.stubs[index].status.0);
        self.templates.jump(self.failed);
    }

    fn actions(&mut self, mut actions: &'a [Action]) {
        while let Some(action) = actions.split_off_first() {
            match *action {
                Action::Copy { class, to, from } => self.templates.copy(class, to, from),
                Action::Constant { class, to, word } => self.templates.constant(class, to, word),
                Action::Spill { class, from, at } => self.templates.spill(class, from, at),
                Action::Reload { class, to, at } => self.templates.reload(class, to, at),
                Action::Origin(origin) => self.mark(origin),
                Action::MicroOp(id) => {
                    self.micro_op = Some(id);
                    self.annotate(Annotation::MicroOp(id));
                }
                Action::Repeat(relation) => {
                    let top = self.close();
                    self.templates.branch(relation, true, top);
                }
                Action::Run { op: Op::When { relation, cold }, operands: [a, b, ..], .. } => {
                    actions = self.when(relation, [a, b], cold, actions);
                }
                // The first arm falls through to where the second would start.
                Action::Run { op: Op::Otherwise, .. } if is_empty_arm(actions) => {}
                Action::Run { op, class, result, operands } => self.run(op, class, result, operands),
            }
        }
    }

    /// Opens a region, and gives what is left of `actions` to emit in line: for a cold one, all but its first arm.
    fn when(&mut self, relation: Relation, [a, b]: [Operand; 2], cold: bool, actions: &'a [Action]) -> &'a [Action] {
        let (elsewhere, back) = (self.templates.label(), self.templates.label());
        self.templates.compare(relation, a, b);
        self.templates.branch(relation, cold, elsewhere);
        if !cold {
            self.open.push(elsewhere);
            return actions;
        }
        self.open.push(back);
        let (arm, rest) = actions.split_at(arm_length(actions));
        self.cold.push((Cold::Region { start: elsewhere, actions: arm, back }, self.origin));
        &rest[1..]
    }

    fn close(&mut self) -> T::Label {
        self.open.pop().expect("the builder balances regions")
    }

    fn run(&mut self, op: Op, class: RegClass, result: Reg, operands: [Operand; 4]) {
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
                if class == RegClass::Wide {
                    self.templates.branch_if_any(relation, a, b, start);
                } else {
                    self.templates.compare(relation, a, b);
                    self.templates.branch(relation, true, start);
                }
                self.cold.push((Cold::Stub { start, index: index as usize, micro_op: self.micro_op }, self.origin));
            }
            (Op::CallStep, [Operand::Constant(thunk), Operand::Constant(site), ..]) => {
                self.templates.call_step(thunk, site, self.failed);
            }
            _ => self.templates.operation(op, class, result, operands),
        }
    }
}
