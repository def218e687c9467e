//! Words that are computed under a condition or in a loop, for work that is too costly to throw away, or that may read
//! only under its condition.

use std::sync::Arc;

use super::bounds::Bounds;
use super::builder::Builder;
use super::function::{Id, RegClass};
use super::handle::Int;
use super::op::Op;

impl Builder {
    /// `usual`, or where `condition` is not 0 what `rare` gives, out of line. Both lie within `bounds`.
    pub(super) fn unless_rarely(&self, usual: Id, condition: Id, bounds: Bounds, rare: &dyn Fn() -> Id) -> Id {
        let class = self.instruction(usual).class;
        let patch = |condition: Id, start: Id, bounds| {
            let patched = self.push(Op::Copy, class, &[start], bounds);
            self.branch(condition, true, |taken| {
                if taken {
                    self.effect(Op::Assign, &[patched, rare()]);
                }
            });
            patched
        };
        #[cfg(feature = "jit")]
        if self.dialect.is_sketch && self.constant(condition).is_none() {
            // A batch may run the region on those rows alone, and the others then find anything in its column.
            let flag = self.hand(condition);
            let zero = if class == RegClass::Float { self.float_constant(0.0) } else { self.word(0) };
            let patched = patch(flag, zero, Bounds::Unknown);
            return self.assume(self.select(flag, patched, usual), bounds);
        }
        patch(condition, usual, bounds)
    }
}

impl<'b> Int<'b> {
    /// This, or where `condition` is not 0 what `settle` makes of the operands; either held to `greatest`. In a batch only
    /// those rows leave their lanes. `settle` is pure, and takes any words without a panic.
    pub fn unless_rarely<F: Fn([u64; 3]) -> u64 + Send + Sync + 'static>(
        self,
        condition: Self,
        greatest: u64,
        operands: [Self; 3],
        settle: &Arc<F>,
    ) -> Self {
        let usual = self.min(greatest);
        if condition.known() == Some(0) {
            return usual;
        }
        let rare = || Self::in_rust(operands, settle).min(greatest).id;
        self.sibling(self.builder.unless_rarely(usual.id, condition.id, Bounds::AtMost(greatest), &rare))
    }

    /// Calls a closure that is pure, and takes any words without a panic.
    pub fn in_rust<F: Fn([u64; 3]) -> u64 + Send + Sync + 'static>([a, b, c]: [Self; 3], closure: &Arc<F>) -> Self {
        unsafe extern "C" fn entry<F: Fn([u64; 3]) -> u64>(closure: *const F, a: u64, b: u64, c: u64) -> u64 {
            // SAFETY: the code passes the closure, which it keeps alive.
            unsafe { (*closure)([a, b, c]) }
        }
        let builder = a.builder;
        let call = Op::CallWords(builder.address_word(entry::<F> as *const ()));
        let operands = [builder.address_in(closure.clone(), |closure| closure), a.id, b.id, c.id];
        a.sibling(builder.call(call, RegClass::Int, &operands, "a rare row's way"))
    }

    /// What `yes` gives unless this is 0, and otherwise what `no` gives. Only that one runs.
    pub fn then_else(self, yes: impl Fn() -> Self, no: impl Fn() -> Self) -> Self {
        self.branch(false, [self.constant(0)], &|holds| Some([if holds { yes() } else { no() }]))[0]
    }

    /// The same, with `yes` out of line.
    pub fn then_rarely_else(self, yes: impl Fn() -> Self, no: impl Fn() -> Self) -> Self {
        self.branch(true, [self.constant(0)], &|holds| Some([if holds { yes() } else { no() }]))[0]
    }

    /// What `yes` gives unless this is 0.
    pub fn then_or_zero(self, yes: impl Fn() -> Self) -> Self {
        self.branch(false, [self.constant(0)], &|holds| holds.then(|| [yes()]))[0]
    }

    /// `usual` where this is 0, and otherwise what `rare` gives, out of line.
    pub fn rarely_replaces<const N: usize>(self, usual: [Self; N], rare: impl Fn() -> [Self; N]) -> [Self; N] {
        self.branch(true, usual, &|holds| holds.then(&rare))
    }

    /// `start`, or what the arm that runs gives in its place.
    #[inline(never)]
    fn branch<const N: usize>(
        self,
        cold: bool,
        start: [Self; N],
        arm: &dyn Fn(bool) -> Option<[Self; N]>,
    ) -> [Self; N] {
        if let Some(known) = self.known() {
            return arm(known != 0).unwrap_or(start);
        }
        let (builder, mut greatest) = (self.builder, start.map(Self::greatest));
        let results = start.map(|value| builder.push(Op::Copy, RegClass::Int, &[value.id], Bounds::Unknown));
        builder.branch(self.id, cold, |holds| {
            for (place, value) in arm(holds).into_iter().flatten().enumerate() {
                greatest[place] = greatest[place].max(value.greatest());
                builder.effect(Op::Assign, &[results[place], value.id]);
            }
        });
        std::array::from_fn(|place| self.sibling(builder.limit(results[place], greatest[place])))
    }

    /// Runs `body` on the variables at least once, and again while its condition is not 0. It makes no calls.
    pub fn repeat<const N: usize>(start: [Self; N], body: impl FnOnce([Self; N]) -> ([Self; N], Self)) -> [Self; N] {
        let builder = start[0].builder;
        let ends = builder.repeat(start.map(|value| value.id), |variables| {
            let (next, again) = body(variables.map(|id| builder.as_int(id)));
            (next.map(|value| value.id), again.id)
        });
        ends.map(|id| builder.as_int(id))
    }
}
