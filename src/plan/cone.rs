//! What one selection needs.

use super::guards::{GuardId, Guards};
use super::{Graph, Life};
use crate::nodes::Purity;

pub(crate) struct Cone {
    /// The selected slots, in order.
    pub outputs: Vec<u32>,
    /// The steps that a coordinate reaches, in the order that pulling each output in turn runs them or, with
    /// guards, in one that they allow.
    pub steps: Vec<u32>,
    /// What those and the outputs read that only externs reach. It is not computed again for each row.
    pub settled: Vec<u32>,
    /// The externs that they read directly.
    pub externs: Vec<u32>,
    /// Whether one function can run a whole row. A draw must be made exactly when the interpreter makes it, and a side
    /// channel must stay current for later pulls, so with either a row is its pulls. So is one with a call that cannot
    /// be guarded.
    pub fuses: bool,
    /// If any of the steps is lazy, when each is needed.
    pub guards: Option<Guards>,
    /// Whether the settled values can be brought up to date out of turn, ahead of a row.
    pub settles_quietly: bool,
}

impl Cone {
    pub fn new(graph: &Graph, outputs: Vec<u32>) -> Self {
        let mut seen = vec![false; graph.sources.len()];
        let mut entered = vec![false; graph.steps.len()];
        let (mut steps, mut settled, mut externs) = (Vec::new(), Vec::new(), Vec::new());
        for &output in &outputs {
            let enter = |slot: u32, writer: Option<u32>| {
                let first_read = !std::mem::replace(&mut seen[slot as usize], true);
                match (graph.lives[slot as usize], writer) {
                    (Life::Extern, Some(_)) if first_read => settled.push(slot),
                    (Life::Extern, None) if first_read => externs.push(slot),
                    (Life::Row | Life::Volatile, Some(step)) => {
                        return !std::mem::replace(&mut entered[step as usize], true);
                    }
                    _ => {}
                }
                false
            };
            graph.walk(output, enter, |step| steps.push(step));
        }
        let is_silent = |step: u32| {
            let step = &graph.steps[step as usize];
            step.purity == Purity::Pure && step.life != Life::Volatile
        };
        let mut fuses = steps.iter().all(|&step| is_silent(step));
        let is_guarded = fuses && steps.iter().any(|&step| graph.steps[step as usize].is_lazy);
        let mut guards = is_guarded.then(|| Guards::new(graph, &outputs, &steps));
        if let Some(guards) = &mut guards {
            match guards.order(graph, &steps) {
                Ok(order) => steps = order,
                Err(_) => fuses = false,
            }
        }
        // What is certainly needed comes first, so that what it reads does not count as guarded.
        let may_be_unneeded = |slot: u32| guards.as_ref().is_some_and(|guards| guards.of(slot) != GuardId::ALWAYS);
        settled.sort_by_key(|&slot| may_be_unneeded(slot));
        let mut settles_quietly = true;
        for &slot in &settled {
            let enter = |_, writer: Option<u32>| {
                writer.is_some_and(|step| !std::mem::replace(&mut entered[step as usize], true))
            };
            let is_wasteful = |step: u32| may_be_unneeded(slot) && graph.steps[step as usize].is_branched_over();
            graph.walk(slot, enter, |step| settles_quietly &= is_silent(step) && !is_wasteful(step));
        }
        Self { outputs, steps, settled, externs, fuses, guards, settles_quietly }
    }
}
