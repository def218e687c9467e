//! Combines comparisons as the machine holds them, so that only the end of an `&&` or an `||` becomes a word, if that does.
//!
//! A *mask* is such a truth. It is read only by `Combine`, `Refine`, and the relations `Set` and `Clear`.
//!
//! | Code | A mask's class | It is |
//! |---|---|---|
//! | AVX-512 | `Mask` | a bit for each lane, in a `k` register |
//! | AVX2, NEON | `Wide` | all ones in a lane |
//! | x86-64, of floats alone | `Float` | all ones |
//! | x86-64, otherwise | `Int` | the lowest bit; the others are anything |
//! | AArch64 | `Flags` | a chain of conditional comparisons, which is made afresh just before what reads it |
//!
//! The word of a combination is a `Test` of its mask. A reader that can use the mask looks through that, as it does
//! through any `Test`, so the word is dead unless something needs it.

use super::bounds::Bounds;
use super::builder::{Builder, Vectors};
use super::function::{Id, Instruction, RegClass};
use super::op::{IntOp, Logic, Op, Relation};

/// A chain is made again for each link that is added, and holds the operands of all in registers.
const MOST_LINKS: usize = 6;

#[derive(Clone, Copy)]
struct Mask {
    id: Id,
    /// Whether it is set where the truth does not hold.
    is_inverted: bool,
}

impl Mask {
    fn of(id: Id) -> Self {
        Self { id, is_inverted: false }
    }

    fn inverted(self) -> Self {
        Self { is_inverted: !self.is_inverted, ..self }
    }
}

/// Whether a vector unit has an instruction only for the opposite relation.
fn lacks(vectors: Option<Vectors>, relation: Relation) -> bool {
    use Relation::*;
    match vectors {
        Some(Vectors::Avx2) => {
            matches!(
                relation,
                NotEqual | AnyBit | BelowOrEqual | AboveOrEqual | SignedLessOrEqual | SignedGreaterOrEqual
            )
        }
        Some(Vectors::Neon) => {
            matches!(relation, NotEqual | NoBit | FloatNotEqual | FloatNotLess | FloatNotLessOrEqual)
        }
        Some(Vectors::Avx512) | None => false,
    }
}

impl Builder {
    /// A condition as the relation that defines it, so that one instruction both compares and acts. That instruction must
    /// be the next.
    pub(super) fn relation(&self, condition: Id) -> (Relation, [Id; 2]) {
        match self.instruction(condition) {
            Instruction { op: Op::Test(relation), operands: [a, b, ..], .. } if !relation.reads_mask() => {
                (relation, [a, b])
            }
            Instruction { op: Op::Test(relation), operands: [mask, zero, ..], .. } if self.may_read(mask) => {
                (relation, [self.afresh(mask), zero])
            }
            Instruction { op: Op::Int(IntOp::And), operands: [a, bits, ..], .. } if self.constant(bits).is_some() => {
                (Relation::AnyBit, [a, bits])
            }
            _ => (Relation::NotEqual, [condition, self.word(0)]),
        }
    }

    /// The same for a comparison, which may be of a condition with 0.
    pub(super) fn looked_through(&self, relation: Relation, [a, b]: [Id; 2]) -> (Relation, [Id; 2]) {
        if !matches!(relation, Relation::Equal | Relation::NotEqual) || self.constant(b) != Some(0) {
            return (relation, [a, b]);
        }
        let (inner, operands) = self.relation(a);
        (if relation == Relation::Equal { inner.negated() } else { inner }, operands)
    }

    /// A mask from ahead of a loop over rows is of no use in its lanes. A second reader of a chain is better served by
    /// the word.
    fn may_read(&self, mask: Id) -> bool {
        let is_chain = self.instruction(mask).class == RegClass::Flags;
        mask >= self.first_in_rows.get() && (!is_chain || self.read_chains.borrow_mut().insert(mask))
    }

    fn afresh(&self, mask: Id) -> Id {
        match self.instruction(mask) {
            Instruction { op, class: RegClass::Flags, operands: [a, b, Id::ABSENT, _] } => {
                self.append(op, RegClass::Flags, &[a, b])
            }
            Instruction { op, class: RegClass::Flags, operands: [a, b, earlier, _] } => {
                self.append(op, RegClass::Flags, &[a, b, self.afresh(earlier)])
            }
            _ => mask,
        }
    }

    /// Whether a word that is 0 or 1 is a mask too.
    pub(super) fn has_bit_masks(&self) -> bool {
        !self.dialect.is_sketch && !self.dialect.chains_comparisons && self.vectors.get().is_none()
    }

    /// `a op b` of two words that are 0 or 1, if either is a comparison.
    pub(super) fn combined(&self, op: IntOp, a: Id, b: Id) -> Option<Id> {
        let tested = |id| if let Op::Test(relation) = self.instruction(id).op { Some(relation) } else { None };
        let (relations, is_and) = ([tested(a), tested(b)], op == IntOp::And);
        if relations == [None; 2] {
            return None;
        }
        // (x & j != 0) | (x & k != 0) = (x & (j | k) != 0), and the same of neither
        let ([x, j, ..], [y, k, ..]) = (self.instruction(a).operands, self.instruction(b).operands);
        let of_bits = if is_and { Relation::NoBit } else { Relation::AnyBit };
        if relations == [Some(of_bits); 2] && x == y {
            return Some(self.test(of_bits, x, self.int_op(IntOp::Or, j, k)));
        }
        let mask = match self.vectors.get() {
            _ if self.dialect.is_sketch => return None,
            None if self.dialect.chains_comparisons => self.chained(is_and, a, b),
            None if self.is_of_floats(a) && self.is_of_floats(b) => self.joined(is_and, [a, b], RegClass::Float),
            Some(Vectors::Avx512) => self.joined(is_and, [a, b], RegClass::Mask),
            Some(_) => self.joined(is_and, [a, b], RegClass::Wide),
            None => self.joined(is_and, [a, b], RegClass::Int),
        };
        let relation = if mask.is_inverted { Relation::Clear } else { Relation::Set };
        Some(self.push(Op::Test(relation), RegClass::Int, &[mask.id, self.word(0)], Bounds::AtMost(1)))
    }

    fn is_of_floats(&self, truth: Id) -> bool {
        let Instruction { op, operands: [first, ..], .. } = self.instruction(truth);
        let is_usable = |relation: Relation| !relation.reads_mask() || first >= self.first_in_rows.get();
        matches!(op, Op::Test(relation) if is_usable(relation) && self.instruction(first).class == RegClass::Float)
    }

    fn mask_of(&self, truth: Id, class: RegClass) -> Mask {
        let (relation, [a, b]) = self.relation(truth);
        match relation {
            Relation::Set | Relation::Clear => {
                let is_moved = self.instruction(a).class != class;
                let id = if is_moved { self.value(Op::Unary(super::UnaryOp::FloatBits), class, &[a]) } else { a };
                Mask { id, is_inverted: relation == Relation::Clear }
            }
            Relation::NotEqual if a == truth && self.has_bit_masks() => Mask::of(a),
            Relation::AnyBit if self.constant(b) == Some(1) && self.has_bit_masks() => Mask::of(a),
            _ if lacks(self.vectors.get(), relation) => {
                Mask::of(self.value(Op::Mask(relation.negated()), class, &[a, b])).inverted()
            }
            _ => Mask::of(self.value(Op::Mask(relation), class, &[a, b])),
        }
    }

    fn joined(&self, is_and: bool, truths: [Id; 2], class: RegClass) -> Mask {
        let [a, b] = truths.map(|truth| self.mask_of(truth, class));
        // a | b = !(!a & !b)
        if is_and { self.both(a, b, class) } else { self.both(a.inverted(), b.inverted(), class).inverted() }
    }

    fn both(&self, a: Mask, b: Mask, class: RegClass) -> Mask {
        let combine = |logic, a: Mask, b: Mask| Mask::of(self.value(Op::Combine(logic), class, &[a.id, b.id]));
        let refine = |mask: Mask, by: Mask| match self.instruction(by.id) {
            Instruction { op: Op::Mask(relation), operands: [x, y, ..], class: RegClass::Mask } => {
                Some(self.value(Op::Refine { relation, when: true, otherwise: false }, class, &[x, y, mask.id]))
            }
            _ => None,
        };
        match (a.is_inverted, b.is_inverted) {
            (false, false) => refine(a, b).or_else(|| refine(b, a)).map_or_else(|| combine(Logic::And, a, b), Mask::of),
            (true, false) => combine(Logic::NotAnd, a, b),
            (false, true) => combine(Logic::NotAnd, b, a),
            (true, true) => combine(Logic::Or, a, b).inverted(),
        }
    }

    /// How many comparisons a truth's chain has, or 0.
    fn links(&self, truth: Id) -> usize {
        let is_chain = |&id: &Id| id != Id::ABSENT && self.instruction(id).class == RegClass::Flags;
        let last = Some(self.instruction(truth).operands[0]).filter(is_chain);
        std::iter::successors(last, |&link| Some(self.instruction(link).operands[2]).filter(is_chain)).count()
    }

    /// Adds one truth to the chain of the other.
    fn chained(&self, is_and: bool, a: Id, b: Id) -> Mask {
        let as_word = |truth| (Relation::NotEqual, [truth, self.word(0)]);
        // A test of bits can only start a chain.
        let as_link = |truth| match self.instruction(truth) {
            Instruction { op: Op::Test(relation), operands: [x, y, ..], .. } if relation.is_order() => {
                Some((relation, [x, y]))
            }
            _ => None,
        };
        let rank = |truth| (self.links(truth), as_link(truth).is_none());
        let (first, second) = if rank(b) > rank(a) { (b, a) } else { (a, b) };
        let (relation, [x, y]) = as_link(second).unwrap_or_else(|| as_word(second));
        let earlier = match if self.links(first) < MOST_LINKS { self.relation(first) } else { as_word(first) } {
            (Relation::Set, [chain, _]) => Mask::of(chain),
            (Relation::Clear, [chain, _]) => Mask::of(chain).inverted(),
            (start, operands) => Mask::of(self.append(Op::Mask(start), RegClass::Flags, &operands)),
        };
        let link = Op::Refine { relation, when: is_and != earlier.is_inverted, otherwise: !is_and };
        Mask::of(self.append(link, RegClass::Flags, &[x, y, earlier.id]))
    }
}
