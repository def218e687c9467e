//! Finds the names that an expression or a template mentions, without building anything.

use smallvec::{SmallVec, smallvec};

use super::lowerer::Lowerer;
use super::scope::Definition;
use crate::syntax::ast::{Expr, ExprKind, Part};

impl<'a> Lowerer<'a> {
    /// Visits each name and dotted name, from left to right.
    pub fn for_each_read(&self, expression: &'a Expr<'a>, mut visit: impl FnMut(&'a Expr<'a>)) {
        let mut waiting: SmallVec<[_; 16]> = smallvec![expression];
        while let Some(expression) = waiting.pop() {
            match expression.kind {
                ExprKind::Integer(_) | ExprKind::Float(_) | ExprKind::Text(_) | ExprKind::Producer(_) => {}
                ExprKind::Name(_) | ExprKind::Path(_) => visit(expression),
                ExprKind::Negate(operand) | ExprKind::Not(operand) | ExprKind::Cast(operand, _) => {
                    waiting.push(operand)
                }
                ExprKind::Binary(_, left, right) => waiting.extend([right, left]),
                ExprKind::List(elements) => waiting.extend(elements.iter().rev().copied()),
                ExprKind::Interpolation(_, arguments) => waiting.extend(arguments.iter().rev().map(|each| each.value)),
                ExprKind::Call(name, arguments) => {
                    for (place, argument) in arguments.iter().enumerate().rev() {
                        let is_pattern = matches!(argument.value.kind, ExprKind::Interpolation(..))
                            && self
                                .options
                                .registry
                                .get(name)
                                .is_some_and(|node| super::call::is_verbatim(node, place));
                        waiting.extend((!is_pattern).then_some(argument.value));
                    }
                }
            }
        }
    }

    /// Visits what a binding or tile mentions. A projection's source is left out, and its elements are not.
    pub fn for_each_read_of(&self, definition: Definition<'a>, mut visit: impl FnMut(&'a Expr<'a>)) {
        let mut waiting = match definition {
            Definition::Binding(binding) => return self.for_each_read(binding.value, visit),
            Definition::Tile(tile) => vec![tile.template],
        };
        while let Some(parts) = waiting.pop() {
            for part in parts {
                match *part {
                    Part::Text(_) => {}
                    Part::Hole(hole) => self.for_each_read(hole.value, &mut visit),
                    Part::If { condition, then, otherwise } => {
                        self.for_each_read(condition, &mut visit);
                        waiting.extend([otherwise, then]);
                    }
                    Part::For { body, .. } | Part::Members(body) => waiting.push(body),
                }
            }
        }
    }
}
