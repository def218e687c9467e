//! Checks what the register allocator and the back ends take for granted. It runs in checked mode and for listings.
//!
//! | Rule | An instruction |
//! |---|---|
//! | shape | has the operands and the result that its row of the table says |
//! | scope | reads only values that come before it, and none from a region that has ended |
//! | structure | opens and closes regions in order, and a loop that has variables holds no other |
//! | state | uses the cursor only once it is set, and the row's index only in a loop over rows |
//! | loops | assigns only to a variable, and makes no call in a loop that has variables |
//! | flags | reads flags only if the instruction before it, constants aside, has set them |
//! | lanes | is wide only if its row says that it can be |

use super::definition::{InBatch, Sort};
use super::function::{Id, Instruction, MicroFunction, RegClass};
use super::op::Op;

#[derive(Clone, Copy, PartialEq)]
enum Construct {
    FirstArm,
    SecondArm,
    /// One that has variables.
    Loop,
    PlainLoop,
    RowLoop,
}

struct MicroVerifier<'a> {
    function: &'a MicroFunction,
    /// Each open region, with the values that it has defined.
    open: Vec<(Construct, Vec<Id>)>,
    in_scope: Vec<bool>,
    has_cursor: bool,
    /// Whether the next loop has variables.
    has_variables: bool,
    /// What the flags hold.
    flags: Option<Id>,
}

fn require(holds: bool, rule: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(rule) }
}

impl MicroFunction {
    /// Gives the first instruction that breaks a rule, and the rule.
    pub fn verify(&self) -> Result<(), String> {
        let in_scope = vec![false; self.code.len()];
        let mut verifier = MicroVerifier {
            function: self,
            open: Vec::new(),
            in_scope,
            has_cursor: false,
            has_variables: false,
            flags: None,
        };
        for (id, instruction) in (0..).map(Id).zip(&self.code) {
            verifier.instruction(id, instruction).map_err(|rule| format!("v{}, `{}`: {rule}", id.0, instruction.op))?;
        }
        Ok(require(verifier.open.is_empty(), "a region is never closed")?)
    }
}

impl MicroVerifier<'_> {
    fn instruction(&mut self, id: Id, instruction: &Instruction) -> Result<(), &'static str> {
        if let Op::FailIf(_, stub) = instruction.op {
            require((stub as usize) < self.function.stubs.len(), "it has no stub")?;
        }
        let mut reads_in_scope = true;
        self.function.each_use(instruction, |used| reads_in_scope &= self.in_scope.get(used.index()) == Some(&true));
        require(reads_in_scope, "it reads a value that is not in scope")?;
        self.shape(instruction)?;
        self.flags(id, instruction)?;
        self.state(instruction)?;
        self.structure(instruction.op)?;
        self.in_scope[id.index()] = instruction.class != RegClass::Effect;
        // A constant is loaded wherever it is used.
        if let (Some((_, defined)), false) = (self.open.last_mut(), matches!(instruction.op, Op::Constant(_))) {
            defined.push(id);
        }
        Ok(())
    }

    fn shape(&self, instruction: &Instruction) -> Result<(), &'static str> {
        let (definition, operands) = (instruction.op.definition(), instruction.operands());
        require(operands.len() == definition.operands.len(), "it has the wrong number of operands")?;
        let classes = operands.iter().map(|id| self.function.code[id.index()].class);
        let is_wide =
            classes.clone().chain([instruction.class]).any(|class| matches!(class, RegClass::Wide | RegClass::Mask));
        require(!is_wide || definition.in_batch == InBatch::Wide, "it cannot be wide")?;
        let compares_floats = instruction.op.relation().is_some_and(|relation| relation.is_float());
        let mut alike = None;
        let reads_mask = instruction.op.relation().is_some_and(|relation| relation.reads_mask());
        for (place, (&sort, class)) in definition.operands.iter().zip(classes).enumerate() {
            let sort = if reads_mask && place == 0 { Sort::Mask } else { sort };
            require(fits(sort, class, is_wide, compares_floats, &mut alike), "an operand is of the wrong class")?;
        }
        let result_fits = fits(definition.result, instruction.class, is_wide, compares_floats, &mut alike);
        require(result_fits, "its result is of the wrong class")
    }

    fn flags(&mut self, id: Id, instruction: &Instruction) -> Result<(), &'static str> {
        let mut read =
            instruction.operands().iter().filter(|id| self.function.code[id.index()].class == RegClass::Flags);
        require(read.all(|&id| self.flags == Some(id)), "the flags that it reads are gone")?;
        // A loop's variables are assigned by moves, between the last link of its condition and its end.
        if !matches!(instruction.op, Op::Constant(_) | Op::Copy | Op::Assign) {
            self.flags = (instruction.class == RegClass::Flags).then_some(id);
        }
        Ok(())
    }

    fn is_inside(&self, construct: Construct) -> bool {
        self.open.iter().any(|(open, _)| *open == construct)
    }

    fn state(&mut self, instruction: &Instruction) -> Result<(), &'static str> {
        let op = instruction.op;
        self.has_cursor |= op == Op::SetCursor;
        let appends = matches!(op, Op::Put { .. } | Op::PutBlock { .. } | Op::PutHex { .. } | Op::PutUuid { .. });
        if appends || matches!(op, Op::Cursor | Op::Advance { .. } | Op::CallText) {
            require(self.has_cursor, "the cursor is not set")?;
        }
        if matches!(op, Op::Row | Op::LoadColumn { .. } | Op::StoreColumn { .. }) {
            require(self.is_inside(Construct::RowLoop), "it is outside a loop over rows")?;
        }
        if op == Op::Assign {
            let target = self.function.code[instruction.operands[0].index()].op;
            require(matches!(target, Op::Variable | Op::Copy), "it assigns to what is not a variable")?;
        }
        require(!op.is_call() || !self.is_inside(Construct::Loop), "it calls in a loop that has variables")
    }

    fn structure(&mut self, op: Op) -> Result<(), &'static str> {
        self.has_variables |= op == Op::Variable;
        let (closes, opens) = match op {
            Op::When { .. } => (None, Some(Construct::FirstArm)),
            Op::Otherwise => (Some(Construct::FirstArm), Some(Construct::SecondArm)),
            Op::EndWhen => (Some(Construct::SecondArm), None),
            Op::Loop if std::mem::take(&mut self.has_variables) => (None, Some(Construct::Loop)),
            Op::Loop => (None, Some(Construct::PlainLoop)),
            Op::RepeatIf(_) if self.is_inside(Construct::Loop) => (Some(Construct::Loop), None),
            Op::RepeatIf(_) => (Some(Construct::PlainLoop), None),
            Op::RowLoop { .. } => (None, Some(Construct::RowLoop)),
            Op::NextRow { .. } => (Some(Construct::RowLoop), None),
            _ => (None, None),
        };
        if let Some(expected) = closes {
            let closed = self.open.pop().filter(|(construct, _)| *construct == expected);
            for id in closed.ok_or("it closes a region that is not the innermost")?.1 {
                self.in_scope[id.index()] = false;
            }
        }
        match opens {
            Some(Construct::Loop | Construct::PlainLoop) => {
                require(!self.is_inside(Construct::Loop), "it is a loop in a loop")?
            }
            Some(Construct::RowLoop) => require(self.open.is_empty(), "it is a loop over rows in a region")?,
            _ => {}
        }
        self.open.extend(opens.map(|construct| (construct, Vec::new())));
        Ok(())
    }
}

/// `alike` is the class of the instruction's `T`, once one has been seen.
fn fits(sort: Sort, class: RegClass, is_wide: bool, compares_floats: bool, alike: &mut Option<RegClass>) -> bool {
    match sort {
        Sort::Nothing => class == RegClass::Effect,
        Sort::Address => class == RegClass::Int,
        Sort::Single => matches!(class, RegClass::Int | RegClass::Float),
        Sort::Mask if is_wide => matches!(class, RegClass::Wide | RegClass::Mask),
        Sort::Mask => matches!(class, RegClass::Int | RegClass::Float | RegClass::Flags),
        _ if is_wide => class == RegClass::Wide,
        Sort::Word => class == RegClass::Int,
        Sort::Double => class == RegClass::Float,
        Sort::Sixteen => class == RegClass::Lanes,
        Sort::Compared => class == if compares_floats { RegClass::Float } else { RegClass::Int },
        Sort::T => class != RegClass::Effect && *alike.get_or_insert(class) == class,
    }
}

#[cfg(test)]
mod tests {
    use super::super::op::{FloatOp, IntOp, Relation};
    use super::*;

    /// Verifies instructions that follow a word `v0`, a float `v1` and a wide value `v2`.
    type Code<'a> = &'a [(Op, RegClass, &'a [u32])];

    fn verdict(rest: Code) -> Result<(), String> {
        let first = [RegClass::Int, RegClass::Float, RegClass::Wide].map(|class| (Op::Constant(0), class, &[][..]));
        let code = first.iter().chain(rest).map(|&(op, class, operands)| {
            Instruction::new(op, class, &operands.iter().copied().map(Id).collect::<Vec<_>>())
        });
        MicroFunction { code: code.collect(), ..MicroFunction::default() }.verify()
    }

    #[test]
    fn each_rule_refuses_what_breaks_it() {
        use RegClass::{Effect, Flags, Float, Int, Wide};
        const ADD: Op = Op::Int(IntOp::Add);
        let when = (Op::When { relation: Relation::Equal, cold: false }, Effect, &[0, 0][..]);
        let (otherwise, end) = ((Op::Otherwise, Effect, &[][..]), (Op::EndWhen, Effect, &[][..]));
        assert_eq!(verdict(&[when, (ADD, Int, &[0, 0]), otherwise, end, (ADD, Wide, &[2, 2])]), Ok(()));
        let cases: [(Code, &str); 16] = [
            (
                &[
                    (Op::Mask(Relation::Equal), Flags, &[0, 0]),
                    (ADD, Int, &[0, 0]),
                    (Op::Test(Relation::Set), Int, &[3, 0]),
                ],
                "flags that it reads are gone",
            ),
            (&[(ADD, Int, &[0])], "number of operands"),
            (&[(ADD, Int, &[0, 1])], "an operand is of the wrong class"),
            (&[(Op::Float(FloatOp::Add), Int, &[1, 1])], "result is of the wrong class"),
            (&[(Op::Test(Relation::FloatLess), Int, &[0, 0])], "an operand is of the wrong class"),
            (&[(Op::Select(Relation::Equal), Int, &[0, 0, 0, 1])], "an operand is of the wrong class"),
            (&[(ADD, Int, &[0, 9])], "not in scope"),
            (&[when, (ADD, Int, &[0, 0]), otherwise, end, (ADD, Int, &[4, 0])], "not in scope"),
            (&[when, end], "not the innermost"),
            (&[when], "never closed"),
            (&[(Op::Put { to: 0, bytes: 1 }, Effect, &[0])], "cursor is not set"),
            (&[(Op::Row, Int, &[])], "outside a loop over rows"),
            (&[(Op::Assign, Effect, &[0, 0])], "not a variable"),
            (
                &[(Op::Variable, Int, &[0]), (Op::Loop, Effect, &[]), (Op::CallMath(0), Float, &[1, 1])],
                "calls in a loop",
            ),
            (&[(Op::Int(IntOp::Div), Wide, &[2, 2])], "cannot be wide"),
            (&[(Op::FailIf(Relation::Equal, 0), Effect, &[0, 0])], "no stub"),
        ];
        for (code, rule) in cases {
            let fault = verdict(code).unwrap_err();
            assert!(fault.contains(rule), "{fault}");
        }
    }
}
