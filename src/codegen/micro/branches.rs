//! Words that are computed under a condition or in a loop, for work that is too costly to throw away, or that may read
//! only under its condition.

use super::bounds::Bounds;
use super::function::RegClass;
use super::handle::Int;
use super::op::Op;

impl<'b> Int<'b> {
    /// What `yes` gives unless this is 0, and otherwise what `no` gives. Only that one runs.
    pub fn then_else(self, yes: impl Fn() -> Self, no: impl Fn() -> Self) -> Self {
        self.branch(false, [self.constant(0)], |holds| Some([if holds { yes() } else { no() }]))[0]
    }

    /// The same, with `yes` out of line.
    pub fn then_rarely_else(self, yes: impl Fn() -> Self, no: impl Fn() -> Self) -> Self {
        self.branch(true, [self.constant(0)], |holds| Some([if holds { yes() } else { no() }]))[0]
    }

    /// What `yes` gives unless this is 0.
    pub fn then_or_zero(self, yes: impl Fn() -> Self) -> Self {
        self.branch(false, [self.constant(0)], |holds| holds.then(|| [yes()]))[0]
    }

    /// `usual` where this is 0, and otherwise what `rare` gives, out of line.
    pub fn rarely_replaces<const N: usize>(self, usual: [Self; N], rare: impl Fn() -> [Self; N]) -> [Self; N] {
        self.branch(true, usual, |holds| holds.then(&rare))
    }

    /// `start`, or what the arm that runs gives in its place.
    fn branch<const N: usize>(
        self,
        cold: bool,
        start: [Self; N],
        arm: impl Fn(bool) -> Option<[Self; N]>,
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
