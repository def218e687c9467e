//! The code of a function's call: a row whose inputs come as arguments, and whose first result may leave in a register.

use super::translate::{Knowledge, Received, Translator};
use super::translation::{Purpose, Translation, Variant};
use crate::codegen::micro::{Builder, Dialect, Id, Op, RegClass, Stub};
use crate::engine::field::is_widened_float;
use crate::engine::signature::{Parameter, Signature};
use crate::nodes::Product;
use crate::plan::{Cone, Graph};
use crate::runtime::{InputId, SlotId, Status};
use crate::sorting;

/// Gives an argument's word by its place in the block.
type Words<'a> = Box<dyn Fn(usize) -> Id + 'a>;

fn words<'a>(builder: &'a Builder, signature: &'a Signature) -> Words<'a> {
    let class = |is_float| if is_float { RegClass::Float } else { RegClass::Int };
    if !signature.in_registers {
        let block = builder.value(Op::Argument(0), RegClass::Int, &[]);
        return Box::new(move |place| builder.word_past(block, place, class(signature.floats[place])));
    }
    let (mut registers, mut counts) = (Vec::new(), [0, 0]);
    for &is_float in &signature.floats {
        registers.push(builder.value(Op::Argument(counts[usize::from(is_float)]), class(is_float), &[]));
        counts[usize::from(is_float)] += 1;
    }
    Box::new(move |place| registers[place])
}

fn receive(builder: &Builder, parameter: &Parameter, word: &Words) -> Received {
    let Parameter { given, port, first_word, .. } = *parameter;
    // SAFETY: a caller passes a flag as 0 or 1.
    let is_present = || builder.as_int(unsafe { builder.at_most(word(first_word), 1) });
    let none = if given.has_flag() { is_present().eq(0).id } else { builder.word(0) };
    let first = first_word + usize::from(given.has_flag());
    let low = match word(first) {
        bits if is_widened_float(given.port, port) => builder.as_int(bits).widen_f32().id,
        // SAFETY: a caller passes a word of the host's type, and 0 beside a `None` unless any word is one.
        low if given.port.is_word() => unsafe { builder.at_most(low, given.port.greatest_word()) },
        low => low,
    };
    Received { parts: [low, if given.part_count() > 1 { word(first + 1) } else { Id::ABSENT }], none }
}

/// `watched` are the places of the cells that the cone needs.
pub(in crate::engine) fn translate(
    graph: &Graph,
    cone: &Cone,
    signature: &Signature,
    watched: &[u32],
    variant: Variant,
    dialect: Dialect,
) -> Translation {
    let (owned, mut knowledge) = (Builder::new(dialect, cone.steps.len()), Knowledge::of(cone, variant));
    let builder = &owned;
    let word = words(builder, signature);
    let argument = |slot: SlotId| {
        let parameter = &signature.parameters[signature.place_of(InputId(slot.0))?];
        (!parameter.port.is_boxed()).then(|| receive(builder, parameter, &word))
    };
    let mut translator = Translator::new(graph, builder, &mut knowledge, cone.reads(graph));
    (translator.guards, translator.is_replayed) = (cone.guards.as_deref(), !cone.has_effects);
    translator.arguments = Some(&argument);
    translator.watch(watched);
    for parameter in signature.parameters.iter().filter(|parameter| !parameter.port.is_boxed()) {
        if let Some(longest) = parameter.longest {
            let length = builder.as_int(word(parameter.first_word + usize::from(parameter.given.has_flag()) + 1));
            builder.fail_if(length.gt(longest as u64).id, Stub::new(Status::NOT_RUN));
        }
    }

    // A result goes to its slot as soon as it is known, so that it holds no register.
    let in_slots = &cone.outputs[usize::from(signature.answer().is_some())..];
    let mut escaping = in_slots.to_vec();
    sorting::sort(&mut escaping);
    for &step in &cone.steps {
        translator.step(step, &|slot| escaping.binary_search(&slot).is_ok());
    }
    builder.mark(None);
    for (place, (&slot, expected)) in (0..).zip(cone.outputs.iter().zip(&signature.results)) {
        let held = translator.read(slot);
        if !expected.is_optional && !translator.is_never_none(&held) {
            builder.fail_if(held.none, Stub::new(Status::asking(place)));
        }
    }
    for &slot in in_slots {
        translator.fill(slot);
    }
    if signature.answer().is_some() {
        let Product::Register(answer) = translator.read(cone.outputs[0]).value else { unreachable!("it is a number") };
        builder.effect(Op::Answer, &[answer]);
    }
    drop(word);
    let mut translation = Translation { preparation: knowledge.preparation, ..Translation::default() };
    translation.push(Purpose::Call, owned.finish());
    translation
}
