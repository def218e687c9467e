//! Shares a run of floating micro-ops between scalar registers and NEON.
//!
//! NEON has two lanes, and does not multiply 64-bit words. So those products, and all that they need, go in a scalar
//! loop. The rest follows in NEON, if it saves more than handing its operands over costs.

use rustc_hash::FxHashSet;

use super::nature::Nature;
use super::sketch::RowSketch;
use crate::codegen::micro::function::Id;
use crate::codegen::micro::op::{IntOp, Op, UnaryOp};

fn is_scalar(sketch: &RowSketch, id: Id) -> bool {
    let operands = sketch.instruction(id).operands();
    let is_narrow = || operands.iter().all(|operand| sketch.bounds[operand.index()].greatest() >> 32 == 0);
    match sketch.op(id) {
        Op::Int(IntOp::Mul) => !is_narrow(),
        Op::Int(IntOp::MulHigh | IntOp::Div | IntOp::Rem) => true,
        _ => false,
    }
}

/// About how many halves of an instruction a row saves by running this in NEON.
fn saving(op: Op) -> i32 {
    match op {
        Op::Unary(UnaryOp::EightDigits) => 16,
        Op::Unary(UnaryOp::FourDigits) => 10,
        Op::Float(_) | Op::Unary(_) | Op::Test(_) | Op::Select(_) => 2,
        Op::StoreColumn { .. } => 1,
        // A core has more integer units than vector ones.
        Op::Int(IntOp::Mul | IntOp::RotateLeft) | Op::Lookup { .. } | Op::FailIf(..) => -2,
        _ => 0,
    }
}

/// A scalar store and half a load.
const COST_OF_HANDING: i32 = 3;

/// Gives the members for the scalar loop, and those for NEON.
pub(super) fn divide(sketch: &RowSketch, natures: &[Nature], members: &[Id]) -> (Vec<Id>, Vec<Id>) {
    let mut scalar = FxHashSet::default();
    for &id in members.iter().rev() {
        if scalar.contains(&id) || is_scalar(sketch, id) {
            scalar.insert(id);
            sketch.each_need(natures, id, &mut |need| _ = scalar.insert(need));
        }
    }
    // Integer work on what is already in scalar registers stays there, such as the end of a hash.
    let members_set: FxHashSet<_> = members.iter().copied().collect();
    for &id in members {
        let (mut reads_scalar, mut reads_neon) = (false, false);
        sketch.each_need(natures, id, &mut |need| {
            reads_scalar |= members_set.contains(&need) && scalar.contains(&need);
            reads_neon |= members_set.contains(&need) && !scalar.contains(&need);
        });
        if reads_scalar
            && !reads_neon
            && matches!(sketch.op(id), Op::Int(_) | Op::Lookup { .. } | Op::StoreColumn { .. } | Op::Hand)
        {
            scalar.insert(id);
        }
    }

    let (first, second): (Vec<_>, Vec<_>) = members.iter().partition(|id| scalar.contains(id));
    let (mut handed, mut saved) = (FxHashSet::default(), 0);
    for &id in &second {
        saved += saving(sketch.op(id));
        sketch.each_need(natures, id, &mut |need| {
            if members_set.contains(&need) && scalar.contains(&need) && handed.insert(need) {
                saved -= COST_OF_HANDING;
            }
        });
    }
    if saved > 0 { (first, second) } else { (members.to_vec(), Vec::new()) }
}
