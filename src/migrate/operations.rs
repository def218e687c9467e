//! In version 1 a division by zero gave 0, and `if` evaluated both of its branches.
//!
//! A division gets a choice that gives that 0. Other nodes now fail where they gave a wrong value, so a selection between
//! branches that call one becomes a choice too: a program that was right never took such a value, and must not fail.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Function, Operation, OperationKind, Wire, Wires};
use crate::value::{PortType, Value};

const DIVISIONS: [&str; 5] = ["u64_div", "u64_mod", "multiples_at_least", "f64_div", "f64_mod"];

const SELECTIONS: [&str; 4] = ["select", "select_u64", "select_f64", "select_str"];

/// How the names start of the nodes that fail for values that they took in version 1.
const STRICTER: [&str; 30] = [
    "__f64_to_f",
    "__f32_to_f16",
    "__u64_to_f16",
    "__str_to_json",
    "array_",
    "body_column",
    "ceil",
    "checked_",
    "clamp_in",
    "closest_",
    "dist_",
    "dynamic_weighted",
    "f64_to_u64",
    "floor",
    "from_",
    "icd_",
    "json_field",
    "json_merge",
    "json_object",
    "lid_mle",
    "mod_in",
    "normalize_vector",
    "random_in",
    "round",
    "sql_string",
    "str_concat",
    "str_digit_suffix",
    "str_to_",
    "url_decode",
    "vec_",
];

struct Rewriter<'f> {
    types: &'f mut Vec<PortType>,
    /// For each constant that is a number, whether it is 0.
    is_zero: FxHashMap<Wire, bool>,
    /// For each wire of version 1, whether one of `STRICTER` is upstream of it.
    may_now_fail: Vec<bool>,
}

pub(super) fn keep_total(function: &mut Function) {
    let may_now_fail = vec![false; function.types.len()];
    Rewriter { types: &mut function.types, is_zero: FxHashMap::default(), may_now_fail }.block(&mut function.body);
}

impl Rewriter<'_> {
    fn block(&mut self, block: &mut Block) {
        let operations = std::mem::take(&mut block.operations);
        for mut operation in operations {
            let mut may_fail = operation.operands.iter().any(|wire| self.may_now_fail[wire.index()]);
            let mut is_division = false;
            match &mut operation.kind {
                OperationKind::Constant(Value::U64(number)) => {
                    _ = self.is_zero.insert(operation.results[0], *number == 0)
                }
                OperationKind::Constant(Value::F64(number)) => {
                    _ = self.is_zero.insert(operation.results[0], *number == 0.0)
                }
                OperationKind::Call { node, .. }
                    if may_fail && SELECTIONS.contains(&&**node) && operation.operands.len() == 3 =>
                {
                    operation.kind = OperationKind::Choose;
                }
                OperationKind::Call { node, .. } => {
                    may_fail |= STRICTER.iter().any(|start| node.starts_with(start));
                    is_division = DIVISIONS.contains(&&**node) && operation.operands.len() == 2;
                }
                OperationKind::Tile(region) => self.block(region),
                OperationKind::For(projection) => self.block(&mut projection.body),
                OperationKind::If { then, otherwise } => {
                    self.block(then);
                    self.block(otherwise);
                }
                _ => {}
            }
            for result in &operation.results {
                self.may_now_fail[result.index()] = may_fail;
            }
            if is_division { self.division(operation, &mut block.operations) } else { block.operations.push(operation) }
        }
    }

    /// `a / b` becomes `choose(b != 0, a / b, select(1, 0, a))`, whose 0 is `None` where `a` is.
    fn division(&mut self, division: Operation, out: &mut Vec<Operation>) {
        let (dividend, divisor, result) = (division.operands[0], division.operands[1], division.results[0]);
        let known_zero = self.is_zero.get(&divisor).copied();
        if known_zero == Some(false) {
            return out.push(division);
        }
        let port = self.types[result.index()];
        let mut add = |kind, operands: &[Wire], port| {
            let wire = Wire(self.types.len() as u32);
            self.types.push(port);
            let (operands, results) = (Wires::from_slice(operands), Wires::from_slice(&[wire]));
            out.push(Operation { kind, operands, results, volatile: false, ..division.clone() });
            wire
        };
        let call = |name: &str| OperationKind::Call { node: name.into(), constants: Vec::new() };
        let zero =
            add(OperationKind::Constant(if port == PortType::F64 { 0.0.into() } else { 0u64.into() }), &[], port);
        let one = add(OperationKind::Constant(1u64.into()), &[], PortType::U64);
        let nothing = add(call(&format!("select_{port}")), &[one, zero, dividend], port);
        let condition = add(call(&format!("{port}_ne")), &[divisor, zero], PortType::U64);
        let quotient =
            if known_zero == Some(true) { nothing } else { add(division.kind.clone(), &division.operands, port) };
        out.push(Operation {
            kind: OperationKind::Choose,
            operands: Wires::from_slice(&[condition, quotient, nothing]),
            ..division
        });
    }
}
