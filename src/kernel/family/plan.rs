//! Works out which inputs of each body differ between its activations, and sets up the batches that read them.

use super::generation::{Calculation, Generation, Sequel};
use crate::engine::{Gathered, GatheredColumn, Holder, Session};
use crate::ir::{self, Name, Wire};
use crate::kernel::instance::{Belongings, Instance};
use crate::kernel::program::Program;
use crate::kernel::traversal::input_after_cycle;
use crate::plan::EvalError;
use crate::runtime::{InputId, SlotId};
use crate::value::{PortType, Value};

/// Why activations cannot be rows of a table.
type Unfit = String;

/// The bodies from a statement's inwards, each with the statement that it is the body of.
fn bodies(outer: &Program, statement: usize) -> Result<Vec<(Program, usize, Program)>, EvalError> {
    let (mut chain, mut holder, mut index) = (Vec::new(), outer.clone(), statement);
    loop {
        let body = holder.bodies().nth(index).ok_or_else(|| EvalError::unknown("traversal", index))?;
        chain.push((holder, index, body.clone()));
        match body.ir().traversals.len() {
            0 => return Ok(chain),
            1 => (holder, index) = (body, 0),
            several => {
                let why = format_args!("expected at most one `for` in each body, found {several}");
                return Err(EvalError::refused(why));
            }
        }
    }
}

pub(super) fn generations(
    outer: &Program,
    statement: usize,
    names: &[&str],
) -> Result<Result<Vec<Generation>, Unfit>, EvalError> {
    let bodies = bodies(outer, statement)?;
    let (.., innermost) = bodies.last().expect("there is a body");
    let outputs = innermost.find_outputs(names)?.into_iter().map(|place| &innermost.ir().outputs[place]);
    let outputs: Vec<_> = outputs.map(|output| (output.name.clone(), innermost.graph().slot(output.wire))).collect();

    let mut generations = Vec::<Generation>::new();
    for (holder, index, body) in &bodies {
        let statement = &holder.ir().traversals[*index];
        let cascades_vary = match generations.last().map(|parents| &parents.sequel) {
            Some(Sequel::Children { places, .. }) => places.iter().map(Option::is_some).collect(),
            _ => vec![false; statement.cascaded.len()],
        };
        if !is_plainly_typed(holder, statement, body) {
            return Ok(Err("a value changes its type on its way into a body".into()));
        }
        match generation(statement, &cascades_vary, body, &outputs) {
            Ok(generation) => generations.push(generation),
            Err(why) => return Ok(Err(why)),
        }
    }
    Ok(Ok(generations))
}

/// Whether each column can be used as it is. Source always gives that, and other IR may not.
fn is_plainly_typed(holder: &Program, statement: &ir::Traversal, body: &Program) -> bool {
    let (function, elements) = (body.ir(), statement.comprehension.elements().len());
    let (port, input_port) =
        (|wire: Wire| function.types[wire.index()], |input: InputId| body.graph().port(input.slot()));
    let cascades_fit = (elements..)
        .zip(&statement.cascaded)
        .all(|(place, wire)| holder.ir().types[wire.index()] == input_port(input_after_cycle(place)));
    let cursor_fits = |cursor: &ir::Cursor| {
        function.inputs[cursor.ordinal as usize].default == Value::U64(0)
            && [cursor.end].into_iter().chain(cursor.start).all(|wire| port(wire).kind() == PortType::U64)
    };
    cascades_fit
        && body.graph().coordinates.len() == 1
        && function.cursors.iter().all(cursor_fits)
        && function
            .initializers
            .iter()
            .all(|initializer| port(initializer.value) == input_port(InputId(initializer.input)))
}

fn varying_inputs(statement: &ir::Traversal, cascades_vary: &[bool], body: &Program) -> Result<[Gathered; 2], Unfit> {
    let (function, elements) = (body.ir(), statement.comprehension.elements().len());
    let cascaded = (0..statement.cascaded.len()).filter(|&place| cascades_vary[place]).map(|place| elements + place);
    let mut inputs: Vec<_> = (0..elements).chain(cascaded).map(input_after_cycle).collect();
    inputs.extend(body.graph().coordinates.iter());
    inputs.extend(function.initializers.iter().map(|initializer| InputId(initializer.input)));
    inputs.extend(function.cursors.iter().map(|cursor| InputId(cursor.ordinal)));
    let typed: Vec<_> = inputs.into_iter().map(|input| (input, body.graph().port(input.slot()))).collect();
    let table =
        || Gathered::new(typed.clone()).ok_or("an element, a const or an outer wire that varies is no number or text");
    Ok([table()?, table()?])
}

fn generation(
    statement: &ir::Traversal,
    cascades_vary: &[bool],
    body: &Program,
    outputs: &[(Name, SlotId)],
) -> Result<Generation, Unfit> {
    let function = body.ir();
    if body.runner().has_cells() {
        return Err("a body has a `shared` binding".into());
    }
    if function.cursors.len() > 1 || function.cursors.iter().any(|cursor| cursor.over.is_some()) {
        return Err("a body has several cursors, or one with `over`".into());
    }
    let [rows, spare] = varying_inputs(statement, cascades_vary, body)?;
    let session = |outputs: Vec<(Name, SlotId)>| {
        Session::gathering(Holder::Owned(Box::new(Instance::new(body.clone()))), outputs, &rows)
    };
    let slot = |wire: Wire| body.graph().slot(wire);
    let calculate = |wires: &[Wire]| calculation(session(wires.iter().map(|&wire| ("".into(), slot(wire))).collect()));

    let mut consts = Vec::new();
    for (place, initializer) in function.initializers.iter().enumerate() {
        let calculation = calculate(&[initializer.value])?;
        if function.initializers[place..].iter().any(|later| calculation.session.reads(InputId(later.input))) {
            return Err("a const reads one that is captured after it".into());
        }
        consts.push((InputId(initializer.input), calculation));
    }
    let cursor = match function.cursors.first() {
        Some(cursor) => {
            Some((InputId(cursor.ordinal), calculate(&Vec::from_iter([cursor.end].into_iter().chain(cursor.start)))?))
        }
        None => None,
    };
    let sequel = match function.traversals.first() {
        None => {
            let session = session(outputs.to_vec());
            if session.has_side_channel() {
                return Err("an output is a side channel".into());
            }
            Sequel::Rows(session)
        }
        Some(inner) => {
            let formula = inner.comprehension.formula.and_then(|index| body.formula(index));
            if formula.is_some_and(|formula| formula.is_volatile() || formula.has_side_channel()) {
                return Err("the header of an inner `for` is volatile, or has an effect".into());
            }
            let wires: Vec<_> =
                inner.cascaded.iter().copied().chain(inner.reads.iter().map(|&(_, wire)| wire)).collect();
            let all = session(wires.iter().map(|&wire| ("".into(), slot(wire))).collect());
            if all.has_effects() {
                return Err(EFFECT.into());
            }
            let mut varying = Vec::new();
            let mut place_of = |wire: Wire| {
                varying.push(wire);
                varying.len() - 1
            };
            let places = wires.iter().map(|&wire| all.varies(slot(wire)).then(|| place_of(wire))).collect();
            Sequel::Children { calculation: calculate(&varying)?, places }
        }
    };
    Ok(Generation::new(body.clone(), [rows, spare], consts, cursor, sequel))
}

const EFFECT: &str = "a const, a cursor or what an inner `for` reads has an effect";

fn calculation(session: Session<'static, Belongings>) -> Result<Calculation, Unfit> {
    if session.has_effects() {
        return Err(EFFECT.into());
    }
    let results = session.outputs().ports.iter().map(|&port| GatheredColumn::new(port)).collect::<Option<_>>();
    let results = results.ok_or("what an inner `for` reads varies, and is no number or text")?;
    Ok(Calculation { session, results, texts: Vec::new() })
}
