//! What a node declares that its calls cost, as a function of their constants and of the sizes of their wires.
//!
//! One rule serves twice. At build it is given the greatest sizes that the wires can have, so it must not fall as they
//! grow. If that is more than the step may take, a [meter](super::meter) gives it the real sizes before each run.

use std::sync::Arc;

use smallvec::SmallVec;

use super::callback::callback;
use super::extent::{Extent, Measure};
use super::{Arguments, Body};
use crate::diagnostic::Cost;
use crate::value::{PortType, ValueRef};

/// Stands for what has no bound. Products of a few such are still finite.
pub(crate) const BOUNDLESS: f64 = u64::MAX as f64;

/// The work for each byte that a node reads or writes, if it declares nothing else.
const USUAL_WORK_A_BYTE: f64 = 3.0;

/// The sizes of a call's wires, for the rule of [`Node::with_cost`](super::Node::with_cost).
#[derive(Clone, Copy)]
pub struct Sizes<'a> {
    ports: &'a [PortType],
    measure: &'a dyn Fn(usize) -> f64,
}

impl Sizes<'_> {
    /// The bytes of a string, a byte string, a vector, JSON or an extension; the value of an integer, or 0 if that is
    /// negative; and 0 of anything else.
    #[inline(never)]
    pub fn of(self, wire: usize) -> f64 {
        if wire < self.ports.len() { (self.measure)(wire) } else { 0.0 }
    }

    /// The bytes of all wires together. Integers do not count.
    pub fn total(self) -> f64 {
        (0..self.ports.len()).map(|wire| self.bytes(wire)).sum()
    }

    /// As [`Sizes::of`], but 0 of an integer.
    #[inline(never)]
    pub(crate) fn bytes(self, wire: usize) -> f64 {
        if self.ports[wire].is_sized() { self.of(wire) } else { 0.0 }
    }

    pub(crate) fn largest(self) -> f64 {
        (0..self.ports.len()).map(|wire| self.bytes(wire)).fold(0.0, f64::max)
    }

    pub(crate) fn count(self) -> usize {
        self.ports.len()
    }

    pub(crate) fn port(self, wire: usize) -> PortType {
        self.ports[wire]
    }
}

/// What a rule is told of a value on a wire of this type.
pub(crate) fn measure(port: PortType, value: ValueRef) -> f64 {
    match value {
        _ if port.is_sized() => value.size() as f64,
        _ if matches!(port, PortType::F16 | PortType::F32) => 0.0,
        ValueRef::U64(number) => number as f64,
        ValueRef::I64(number) => number.max(0) as f64,
        ValueRef::U128(number) => (number as f64).min(BOUNDLESS),
        ValueRef::I128(number) => (number as f64).clamp(0.0, BOUNDLESS),
        _ => 0.0,
    }
}

/// The most that one run of a body takes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Bill {
    pub work: f64,
    /// Of each result.
    pub size: f64,
    /// The bytes that it uses beside its results.
    pub scratch: f64,
    /// What it is sure to be charged, and the size that its result is sure to have. A program that cannot afford even
    /// that is refused at build.
    pub sure_work: f64,
    pub sure_size: f64,
}

impl Bill {
    pub fn new(work: f64, size: f64) -> Self {
        Self { work, size, scratch: 0.0, sure_work: work, sure_size: 0.0 }
    }

    pub fn of_work(work: f64) -> Self {
        Self::new(work, 0.0)
    }

    /// That of a result of just this size.
    pub fn exactly(size: f64, work_a_byte: f64) -> Self {
        Self { sure_size: size, ..Self::new(size * work_a_byte, size) }
    }

    pub fn with_scratch(self, scratch: f64) -> Self {
        Self { scratch, ..self }
    }

    /// For a rule that a closer look may lower as far as this.
    pub fn sure_of(self, sure_work: f64) -> Self {
        Self { sure_work, ..self }
    }

    /// What is held against an allowance.
    pub fn cost(self) -> Cost {
        Cost::new(self.work, self.size + self.scratch)
    }

    pub fn fits(self, most: Cost) -> bool {
        self.work <= most.work && self.size + self.scratch <= most.bytes
    }
}

impl From<Cost> for Bill {
    fn from(cost: Cost) -> Self {
        // A host's rule may give anything.
        let [work, size] = [cost.work, cost.bytes].map(|amount| if amount < 0.0 { 0.0 } else { amount.min(BOUNDLESS) });
        Self::new(work, size)
    }
}

callback!(pub(super) trait CostRule(sizes: Sizes) -> Bill);

/// Gives a lower bill than the rule's from the values themselves, its own work included. It may give up, with any bill
/// that does not fit, once it finds that the allowance is too small.
type CloserLook = dyn Fn(Arguments, Cost) -> Bill + Send + Sync;

/// What is declared of a node, or of one call.
#[derive(Clone)]
pub(crate) struct Tariff {
    /// About how many micro-ops its expansion has. Its code costs by that, and so does a run.
    pub weight: f32,
    /// What making its tables counts as, in its code alone.
    pub table_weight: f32,
    /// What each run costs beside its weight.
    pub work: f32,
    /// The bytes that a kernel keeps for it, whatever its sizes are.
    pub kept: f32,
    rule: Option<Arc<dyn CostRule>>,
    closer_look: Option<Arc<CloserLook>>,
}

impl Tariff {
    /// That of a few operations on numbers.
    pub const USUAL: Self =
        Self { weight: 12.0, table_weight: 0.0, work: 0.0, kept: 0.0, rule: None, closer_look: None };

    #[inline(never)]
    pub(super) fn set_rule(&mut self, rule: Arc<dyn CostRule>) {
        self.rule = Some(rule);
    }

    pub fn set_closer_look(&mut self, look: impl Fn(Arguments, Cost) -> Bill + Send + Sync + 'static) {
        self.closer_look = Some(Arc::new(look));
    }

    pub fn has_rule(&self) -> bool {
        self.rule.is_some()
    }
}

#[derive(Clone)]
enum Basis {
    Rule(Arc<dyn CostRule>),
    /// With no rule, work is in proportion to the bytes, and the result's size is from the body's extent.
    Measured(Arc<Measure>),
    AtMost(f64),
    /// A host's node that declares nothing.
    Undeclared,
}

/// A tariff for the wires of one call.
#[derive(Clone)]
pub(crate) struct Pricing {
    ports: SmallVec<[PortType; 16]>,
    basis: Basis,
    closer_look: Option<Arc<CloserLook>>,
}

impl Pricing {
    pub fn new(tariff: Tariff, body: &Body, ports: impl Iterator<Item = PortType>, gives_sized: bool) -> Self {
        let basis = match (tariff.rule, &body.measure, body.traits.extent.longest) {
            (Some(rule), ..) => Basis::Rule(rule),
            _ if !gives_sized => Basis::AtMost(0.0),
            (_, Some(measure), _) => Basis::Measured(measure.clone()),
            (.., Some(longest)) => Basis::AtMost(longest as f64),
            _ => Basis::Undeclared,
        };
        Self { ports: ports.collect(), basis, closer_look: tariff.closer_look }
    }

    /// For what is not a call.
    pub fn of_rule(
        ports: impl Iterator<Item = PortType>,
        rule: impl Fn(Sizes) -> Bill + Send + Sync + 'static,
    ) -> Self {
        Self { ports: ports.collect(), basis: Basis::Rule(Arc::new(rule)), closer_look: None }
    }

    pub fn is_undeclared(&self) -> bool {
        matches!(self.basis, Basis::Undeclared)
    }

    pub fn has_closer_look(&self) -> bool {
        self.closer_look.is_some()
    }

    /// The bill for wires of at most these sizes.
    pub fn bill(&self, measure: &dyn Fn(usize) -> f64) -> Bill {
        let sizes = Sizes { ports: &self.ports, measure };
        let size = match &self.basis {
            Basis::Rule(rule) => return rule.call(sizes),
            Basis::AtMost(size) => *size,
            Basis::Measured(measure) => {
                let extents = (0..sizes.count()).map(|wire| Extent::at_most(sizes.bytes(wire) as usize));
                let longest = measure.rule.call(&extents.collect::<SmallVec<[_; 8]>>()).longest;
                longest.map_or(BOUNDLESS, |longest| longest as f64)
            }
            Basis::Undeclared => return Bill::new(BOUNDLESS, BOUNDLESS).sure_of(0.0),
        };
        Bill::new(USUAL_WORK_A_BYTE * (sizes.total() + size), size)
    }

    /// The bill for these values, if it is within `most`; or else one that is not. Any bill within `enough` will do.
    pub fn bill_for(&self, arguments: Arguments, enough: Cost, most: Cost) -> Bill {
        let size_of = |wire: usize| measure(self.ports[wire], arguments.get(wire));
        if self.is_undeclared() {
            // Its results are weighed once they are made.
            return Bill::of_work(USUAL_WORK_A_BYTE * Sizes { ports: &self.ports, measure: &size_of }.total());
        }
        match (self.bill(&size_of), &self.closer_look) {
            (bill, Some(look)) if !bill.fits(enough.min(most)) && bill.sure_work <= most.work => look(arguments, most),
            (bill, _) => bill,
        }
    }
}
