//! Permutations, and a generator that can be read at any position.

use crate::codegen::micro::{Int, LookupTable};
use crate::diagnostic::Cost;
use crate::nodes::library::primitives::GOLDEN_GAMMA;
use crate::nodes::{Bill, Body, Call, Carries, Node, Refusal};
use crate::runtime::Lazy;
use crate::value::numeric::{self, Pcg};

/// Each pass of `cycle_walk` lands in range with a chance of at least a quarter, so fewer than one input in 2^64 needs
/// more.
const MOST_PASSES: u16 = 160;

/// Of a shift register.
const WORK_A_STEP: f64 = 2.0;
const MOST_STEPS_TRIED: u64 = 1 << 22;

const WALK_INSTEAD: &str = "use `cycle_walk(position, range)`, which permutes any range";

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new(
            "pcg(input: u64 @counter, #seed: u64 = 0, #stream: u64 = 0) -> u64",
            "The output of PCG-RXS-M-XS 64/64 at position `input`, in constant time.",
            |call| {
                let (seed, stream, sums) = (call.u64(0), call.u64(1), &*STEP_SUMS);
                Ok(Body::new(move |position: u64| pcg(sums, seed, stream, position))
                    .expand(move |e| e.give(pcg_inline(seed, e.word(stream), e.int(0)))))
            },
        )
        .weighing(56)
        .giving(|_| Carries::hash()),
        Node::new(
            "pcg_stream(input: u64 @counter, stream: u64, #seed: u64 = 0) -> u64",
            "As `pcg`, with the stream on a wire.",
            |call| {
                let (seed, sums) = (call.u64(0), &*STEP_SUMS);
                Ok(Body::new(move |position: u64, stream: u64| pcg(sums, seed, stream, position))
                    .expand(move |e| e.give(pcg_inline(seed, e.int(1), e.int(0)))))
            },
        )
        .weighing(56)
        .giving(|_| Carries::hash()),
        Node::new("lfsr_step(input: u64, #feedback: u64) -> u64", "One step of a Galois shift register.", |call| {
            let feedback = call.u64(0);
            Ok(Body::new(move |n: u64| lfsr_step(n, feedback))
                .expand(move |e| e.give(lfsr_step_inline(e.int(0), feedback))))
        }),
        Node::checked(
            "shuffle(input: u64 @counter, #feedback: u64 = 0, #size: u64 in 1.. = 0, #min: u64 = 0) -> u64",
            "Permutes `size` numbers from `min`, by a shift register whose `feedback` is about as wide as `size`.",
            shuffle,
        )
        .weighing(45)
        .with_fix(WALK_INSTEAD)
        .giving(|facts| Carries::unsigned(0, facts.u64(1).saturating_sub(1)).plus(facts.word(2))),
        Node::new(
            "cycle_walk(position: u64 @counter, #range: u64 in 1.., #seed: u64 = 0, #stream: u64 = 0) -> u64",
            "Permutes the numbers below `range`, differently for each seed and stream.",
            |call| Ok(cycle_walk(call)),
        )
        .weighing(120)
        .working(MOST_PASSES * 30)
        .giving(|facts| Carries::unsigned(0, facts.u64(0).saturating_sub(1))),
    ]);
}

// With S(n) = 1 + M + ... + M^(n-1), the state after n steps is `seed + S(n) * ((M - 1) * seed + increment)`,
// and S(a + b) = S(a) + S(b) + (M - 1) * S(a) * S(b). S(2^32) is a multiple of 2^32, so the last term vanishes
// between multiples of 2^32 and the high half of n needs one multiplication. Each low byte needs one lookup.
const GROWTH: u64 = Pcg::MULTIPLIER - 1;

const fn join(a: u64, b: u64) -> u64 {
    a.wrapping_add(b).wrapping_add(GROWTH.wrapping_mul(a).wrapping_mul(b))
}

/// S(2^exponent).
const fn step_sum(exponent: u32) -> u64 {
    if exponent == 0 {
        return 1;
    }
    let half = step_sum(exponent - 1);
    join(half, half)
}

const HIGH_STEP_SUM: u64 = step_sum(32);

/// S(byte * 256^place), for each of the four low places.
static STEP_SUMS: Lazy<[LookupTable<u64>; 4]> = Lazy::new(|| {
    [0, 8, 16, 24]
        .map(step_sum)
        .map(|step| std::iter::successors(Some(0), |&sum| Some(join(sum, step))).take(256).collect())
});

#[inline]
fn pcg(sums: &[LookupTable<u64>; 4], seed: u64, stream: u64, position: u64) -> u64 {
    let lows = sums.iter().zip(position.to_le_bytes()).map(|(table, byte)| table[usize::from(byte)]);
    let sum = lows.fold((position >> 32).wrapping_mul(HIGH_STEP_SUM), join);
    let first_step = GROWTH.wrapping_mul(seed).wrapping_add(stream << 1 | 1);
    Pcg::new(seed.wrapping_add(sum.wrapping_mul(first_step)), stream).draw()
}

fn pcg_inline<'b>(seed: u64, stream: Int<'b>, position: Int<'b>) -> Int<'b> {
    let lows = STEP_SUMS.iter().zip([0, 8, 16, 24]).map(|(table, shift)| table.at((position >> shift) & 0xff));
    let sum = lows.fold((position >> 32) * HIGH_STEP_SUM, |sum, low| sum * (low * GROWTH + 1) + low);
    let state = sum * ((stream << 1) + GROWTH.wrapping_mul(seed).wrapping_add(1)) + seed;
    let word = (state ^ (state >> ((state >> 59) + 5))) * Pcg::OUTPUT_MULTIPLIER;
    word ^ (word >> 43)
}

#[inline]
fn lfsr_step(register: u64, feedback: u64) -> u64 {
    (register >> 1) ^ ((register & 1).wrapping_neg() & feedback)
}

fn lfsr_step_inline(register: Int, feedback: u64) -> Int {
    (register >> 1) ^ ((register << 63).signed_shr(63) & feedback)
}

/// A shift register that steps until it is back among `1..=size`.
#[derive(Clone, Copy)]
struct Walker {
    feedback: u64,
    size: u64,
    most_steps: u64,
}

impl Walker {
    fn new(feedback: u64, size: u64) -> Self {
        // At the greatest widths the register always comes back into range, so the bound is never reached.
        let width = (size.ilog2() + 1).max(4);
        Self { feedback, size, most_steps: if width < 63 { 1 << width } else { u64::MAX } }
    }

    /// Where a place below `size` goes, which is 0 if the walk is cut short; and in how many steps.
    #[inline]
    fn walk(self, place: u64) -> (u64, u64) {
        let mut register = place + 1;
        for step in 0..self.most_steps {
            register = lfsr_step(register, self.feedback);
            if register <= self.size {
                return (register.saturating_sub(1), step + 1);
            }
        }
        (0, self.most_steps)
    }

    fn widths(self) -> [u32; 2] {
        [self.feedback, self.size].map(|word| u64::BITS - word.leading_zeros())
    }

    /// A register of the size's width is out of range only while its top bit is set, and cannot set that more often
    /// in a row than it has bits.
    fn longest_walk(self) -> u64 {
        let [wide, narrow] = self.widths();
        if wide <= narrow { u64::from(narrow) + 1 } else { self.most_steps }
    }

    fn is_known_to_permute(self) -> bool {
        let [wide, narrow] = self.widths();
        wide == narrow || wide > narrow && wide + 8 <= 2 * narrow
    }

    fn cost_of_trial(self) -> Cost {
        if self.is_known_to_permute() || self.size > MOST_STEPS_TRIED {
            return Cost::default();
        }
        let steps = self.size.saturating_mul(self.longest_walk()).min(MOST_STEPS_TRIED + self.most_steps);
        Cost::new(WORK_A_STEP * steps as f64 + 10.0 * self.size as f64, self.size as f64)
    }

    /// A register as wide as its feedback permutes its states, and so the walks permute any that it can hold, unless
    /// one is cut short. A walk takes about `2^(wide - narrow)` steps, and may take `2^narrow`.
    fn permutes(self) -> bool {
        if self.is_known_to_permute() {
            return true;
        }
        if self.size > MOST_STEPS_TRIED {
            return false;
        }
        let (mut is_taken, mut steps) = (vec![false; self.size as usize], 0);
        for place in 0..self.size {
            let (target, length) = self.walk(place);
            steps += length;
            if std::mem::replace(&mut is_taken[target as usize], true) || steps > MOST_STEPS_TRIED {
                return false;
            }
        }
        true
    }
}

fn shuffle(call: &Call) -> Result<Body, Refusal> {
    let (feedback, size, min) = (call.u64(0), call.u64(1), call.u64(2));
    if min.checked_add(size - 1).is_none() {
        return Err(format!("{size} numbers from {min} do not fit in u64").into());
    }
    let (walker, divisor) = (Walker::new(feedback, size), call.divisor(1));
    call.spend(walker.cost_of_trial())?;
    if !walker.permutes() {
        let cause =
            format!("the feedback {feedback:#x} is not known to permute {size} numbers, so values would repeat");
        return Err(Refusal::new(cause).fix(WALK_INSTEAD));
    }
    call.cost(move |_| Bill::of_work(WORK_A_STEP * walker.longest_walk() as f64).sure_of(0.0));
    call.cost_closely(move |wires, most| {
        // The walk is then made again.
        let most_steps = walker.most_steps.min((most.work / (2.0 * WORK_A_STEP)) as u64 + 1);
        let (_, steps) = Walker { most_steps, ..walker }.walk(divisor.remainder(wires.get(0).as_u64().unwrap_or(0)));
        Bill::of_work(2.0 * WORK_A_STEP * steps as f64)
    });
    let body = Body::new(move |n: u64| min + walker.walk(divisor.remainder(n)).0);
    Ok(body.looping().expand(move |e| {
        let [register, _] = e.repeat([e.int(0) % size + 1, e.word(walker.most_steps)], |[register, left]| {
            let (register, left) = (lfsr_step_inline(register, feedback), left - 1);
            ([register, left], register.gt(size).select(left, 0))
        });
        e.give((register - 1).lt(size).select(register - 1, 0) + min);
    }))
}

/// Steps each value at least once, and again until it is at most `greatest`. Those that go on
/// are packed together after each step, so that no step waits on a branch and none is wasted.
#[inline(always)]
fn walk_each(values: &mut [u64], greatest: u64, step: impl Fn(&mut [u64])) {
    const GROUP: usize = 1 << u8::BITS;
    for values in values.chunks_mut(GROUP) {
        let (mut walking, mut count) = ([0; GROUP], values.len());
        let mut homes: [u8; GROUP] = std::array::from_fn(|place| place as u8);
        walking[..count].copy_from_slice(values);
        while count > 0 {
            // Whole vectors, whose spare lanes hold values that have arrived.
            step(&mut walking[..count.next_multiple_of(16)]);
            let mut kept = 0;
            for place in 0..count {
                let (value, home) = (walking[place], homes[place]);
                values[usize::from(home)] = value;
                (walking[kept % GROUP], homes[kept % GROUP]) = (value, home);
                kept += usize::from(value > greatest);
            }
            count = kept;
        }
    }
}

/// A Feistel network on twice `half_bits` bits.
#[derive(Clone, Copy)]
struct Feistel {
    half_bits: u64,
    mask: u64,
    keys: [u64; 6],
}

impl Feistel {
    const MULTIPLIER: u64 = 0xD6E8_FEB8_6659_FD93;

    #[inline(always)]
    fn pass(&self, value: u64) -> u64 {
        let (left, right) =
            self.keys.iter().fold((value >> self.half_bits, value & self.mask), |(left, right), &key| {
                let z = right.wrapping_mul(GOLDEN_GAMMA).wrapping_add(key);
                let z = (z ^ (z >> 32)).wrapping_mul(Self::MULTIPLIER);
                (right, left ^ ((z ^ (z >> 32)) & self.mask))
            });
        left << self.half_bits | right
    }

    fn pass_inline<'b>(&self, value: Int<'b>) -> Int<'b> {
        let (left, right) =
            self.keys.iter().fold((value >> self.half_bits, value & self.mask), |(left, right), &key| {
                let z = right * GOLDEN_GAMMA + key;
                let z = (z ^ (z >> 32)) * Self::MULTIPLIER;
                (right, left ^ ((z ^ (z >> 32)) & self.mask))
            });
        left << self.half_bits | right
    }
}

fn cycle_walk(call: &Call) -> Body {
    let range = call.divisor(0);
    let half_bits = u64::from((u64::BITS - (range.get() - 1).leading_zeros()).div_ceil(2).max(1));
    let keys = std::array::from_fn(|round| numeric::pcg(call.u64(1), call.u64(2), 1_000_000_000 + round as u64));
    let network = Feistel { half_bits, mask: (1 << half_bits) - 1, keys };
    let body = Body::new(move |position: u64| {
        let mut value = network.pass(range.remainder(position));
        while value >= range.get() {
            value = network.pass(value);
        }
        value
    });
    if u128::from(range.get()) == 1 << (2 * half_bits) {
        return body.expand(move |e| e.give(network.pass_inline(e.int(0) % range.get())));
    }
    let vector_unit = call.build.vector_unit;
    let body = body.by_columns(move |wires, values| {
        for (value, &position) in values.iter_mut().zip(wires[0].words) {
            *value = range.remainder(position);
        }
        walk_each(values, range.get() - 1, |values| {
            vector_unit.run(
                #[inline(always)]
                || {
                    for value in values {
                        *value = network.pass(*value);
                    }
                },
            );
        });
    });
    // At least a quarter of the network's values are in range, so the passes are few.
    body.preferring_columns().expand(move |e| {
        let start = e.int(0) % range.get();
        let [value] = e.repeat([start], |[value]| {
            let next = network.pass_inline(value);
            ([next], next.ge(range.get()))
        });
        e.give(value);
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_jump_as_far_as_squaring_does() {
        for round in 0..1000 {
            let [seed, stream, position] = [0, 1, 2].map(|part| numeric::mix(3 * round + part) >> (round % 64));
            assert_eq!(pcg(&STEP_SUMS, seed, stream, position), numeric::pcg(seed, stream, position));
        }
    }
}
