//! A chain such as `s == "a" || s == "b" || …`, or one of `!=` and `&&`, is one test of membership.
//!
//! Each link hands its members on to the next. Only when all steps are known is it clear which links end a chain, and
//! those then get another body. The comparisons stay in the graph, for whatever else reads them.

use smallvec::smallvec;

use super::known::Chain;
use crate::nodes::{Shape, Site, among_texts, among_words};
use crate::plan::graph::WrittenBy;
use crate::plan::graph::{Appearance, Demand, Life};
use crate::plan::set_up::GraphBuilder;
use crate::runtime::{SlotId, StepId};
use crate::value::{PortType, ValueRef};

impl GraphBuilder<'_> {
    /// Notes a choice that is an `||` or an `&&` of two parts of a chain.
    pub(super) fn note_link(&mut self, link: StepId) {
        let (step, literal) = (&self.steps[link], |slot| self.is_literal(slot).then(|| self.slots[slot].get()));
        let (first, result) = (step.operands[0], step.results.start);
        let (is_equal, second) = match (literal(step.operands[1]), literal(step.operands[2])) {
            (Some(ValueRef::U64(1)), None) => (true, step.operands[2]),
            (None, Some(ValueRef::U64(0))) => (false, step.operands[1]),
            _ => return,
        };
        let Some(subject) = self.subject_of(first, is_equal) else { return };
        if first == second || self.subject_of(second, is_equal) != Some(subject) {
            return;
        }
        let (mut members, mut fewer) = (self.take_members(first), self.take_members(second));
        if members.len() < fewer.len() {
            std::mem::swap(&mut members, &mut fewer);
        }
        members.append(&mut fewer);
        self.shortcuts.chains.insert(result, Chain { link, subject, is_equal, members });
    }

    /// The wire and the literal that a slot compares, and whether it is 1 where they are equal.
    fn comparison(&self, slot: SlotId) -> Option<([SlotId; 2], bool)> {
        let WrittenBy::Step(step) = self.written_by[slot] else { return None };
        let step = &self.steps[step];
        let &Shape::Equality { is_equal } = step.site.body.shape.as_deref()? else { return None };
        let (a, b) = (step.operands[0], step.operands[1]);
        let [subject, member] = if self.is_literal(a) { [b, a] } else { [a, b] };
        let is_plain = !step.is_volatile && self.lives[subject] != Life::Constant;
        (is_plain && self.is_literal(member) && !self.slots[member].none).then_some(([subject, member], is_equal))
    }

    fn subject_of(&self, part: SlotId, is_equal: bool) -> Option<SlotId> {
        let (subject, tests_equal) = match self.shortcuts.chains.get(&part) {
            Some(chain) => (chain.subject, chain.is_equal),
            None => self.comparison(part).map(|([subject, _], is_equal)| (subject, is_equal))?,
        };
        (tests_equal == is_equal).then_some(subject)
    }

    fn take_members(&mut self, part: SlotId) -> Vec<SlotId> {
        self.show(part, Appearance::Shortcut);
        match self.shortcuts.chains.remove(&part) {
            Some(chain) => chain.members,
            None => self.comparison(part).map(|([_, member], _)| member).into_iter().collect(),
        }
    }

    /// Makes the last link of each chain a test of its subject.
    pub(in crate::plan) fn end_chains(&mut self) {
        for Chain { link, subject, is_equal, members } in std::mem::take(&mut self.shortcuts.chains).into_values() {
            let members = members.iter().map(|&member| &self.slots[member]);
            let body = match self.port(subject) {
                PortType::Str => among_texts(members.filter_map(|member| member.as_str()), is_equal),
                _ => among_words(members.map(|member| member.word()), is_equal),
            };
            let step = &mut self.steps[link];
            step.site =
                Site::bind(body, link, &self.slots, &[subject], step.results).expect("it takes what is compared");
            (step.operands, step.demand, step.appearance) = (smallvec![subject], Demand::All, Appearance::Shortcut);
        }
    }
}
