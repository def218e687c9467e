//! The bodies of `choose` and of the steps that a tile's branches become. Which operands are evaluated is the plan's
//! concern: each body here reads only those that its result needs.

use std::hint::select_unpredictable;

use super::returned::Word;
use super::{Body, Expansion};
use crate::value::{PortType, ValueRef};

/// The body of `choose(condition, a, b)` for operands of one type.
pub(crate) fn choice(port: PortType) -> Body {
    let body = if port.is_word() {
        Body::new(|condition: u64, a: Option<Word>, b: Option<Word>| select_unpredictable(condition != 0, a, b))
    } else {
        let chosen = Body::variadic(|wires, results| {
            if let Some(condition) = wires.get(0).as_u64() {
                results.set(0, wires.get(if condition != 0 { 1 } else { 2 }));
            }
        });
        chosen.taking_none().giving_none().measuring(|wires| wires[1].or(wires[2]))
    };
    if is_inline(port) { body.expand(choice_inline) } else { body }
}

fn choice_inline(e: &Expansion) {
    let condition = e.int(0);
    // Any text will do for `None`, so a cheap one needs no branch beside it.
    let is_all = |(wire, other): &(usize, usize)| {
        e.port(*wire) == PortType::Str && e.is_none(*other).known() == Some(1) && e.text(*wire).is_cheap()
    };
    match [(1, 2), (2, 1)].into_iter().find(is_all) {
        Some((wire, _)) => e.give(e.wire(wire)),
        None => e.give(e.select(condition, e.wire(1), e.wire(2))),
    }
    e.none_if(e.is_none(0) | condition.select(e.is_none(1), e.is_none(2)));
}

/// 1 where none of any number of wires is `None`, and otherwise 0.
pub(crate) fn all_present() -> Body {
    let body = Body::variadic(|wires, results| {
        results.set(0, ValueRef::U64(wires.iter().all(|wire| !wire.is_none()).into()));
    });
    body.taking_none().expand(|e| e.give((0..e.wire_count()).fold(e.word(0), |any, wire| any | e.is_none(wire)).eq(0)))
}

/// Whether an expansion can hold a value of this type, and so pass it on.
pub(super) fn is_inline(port: PortType) -> bool {
    port <= PortType::Str || port.is_register()
}
