//! Finds the names that an expression or a template mentions, without checking anything.

use smallvec::SmallVec;

use super::checker::Checker;
use super::scope::{Definition, Env};
use crate::ir::HAS_TABLES;
use crate::syntax::ast::{Expr, ExprKind, Part};

impl<'a> Checker<'a> {
    /// Visits each name, dotted name and cell of a table, from left to right. The words of a list are none.
    pub fn for_each_read(&self, expression: &'a Expr<'a>, env: Env<'a>, mut visit: impl FnMut(&'a Expr<'a>)) {
        self.visit_reads(expression, env, &mut visit);
    }

    #[inline(never)]
    fn visit_reads(&self, expression: &'a Expr<'a>, env: Env<'a>, visit: &mut dyn FnMut(&'a Expr<'a>)) {
        let mut waiting: SmallVec<[_; 16]> = SmallVec::new();
        waiting.push(expression);
        while let Some(expression) = waiting.pop() {
            match expression.kind {
                ExprKind::Integer(_) | ExprKind::Float(_) | ExprKind::Text(_) => {}
                ExprKind::List(_) | ExprKind::Producer(_) => {}
                ExprKind::Name(_) | ExprKind::Path(_) => visit(expression),
                ExprKind::Cell(cell) => {
                    visit(expression);
                    waiting.push(cell.row);
                }
                ExprKind::Call(name, arguments) if HAS_TABLES && self.is_aggregate(name, arguments) => {}
                ExprKind::Negate(operand) | ExprKind::Not(operand) | ExprKind::Cast(operand, _) => {
                    waiting.push(operand)
                }
                ExprKind::Binary(_, left, right) => {
                    waiting.push(right);
                    waiting.push(left);
                }
                ExprKind::Among(value, items) => waiting.extend(items.iter().rev().copied().chain([value])),
                ExprKind::If(branches) => {
                    waiting.extend(branches.otherwise.into_iter().chain([branches.then, branches.condition]));
                }
                ExprKind::Interpolation(interpolation) if self.interpolates(interpolation, env) => {
                    waiting.extend(interpolation.values.iter().rev().copied());
                }
                ExprKind::Interpolation(_) => {}
                ExprKind::Call(name, arguments) => {
                    for (place, argument) in arguments.iter().enumerate().rev() {
                        let is_pattern = matches!(argument.value.kind, ExprKind::Interpolation(_))
                            && self.options.registry.get(name).is_some_and(|node| node.is_verbatim(place, argument));
                        let is_table =
                            name == "draw.row" && argument.label.map_or(place == 0, |label| label.text == "table");
                        if !is_pattern && !is_table {
                            waiting.push(argument.value);
                        }
                    }
                }
            }
        }
    }

    /// Visits what a definition mentions. A projection's source is left out, and its elements are not.
    pub fn for_each_read_of(&self, definition: Definition<'a>, env: Env<'a>, mut visit: impl FnMut(&'a Expr<'a>)) {
        let mut waiting = match definition {
            Definition::Binding(binding) => return self.for_each_read(binding.value, env, visit),
            Definition::Param(_, Some(default)) => return self.for_each_read(default, env, visit),
            Definition::Param(_, None) => return,
            Definition::Tile(tile) => vec![tile.template],
        };
        while let Some(parts) = waiting.pop() {
            for part in parts {
                match *part {
                    Part::Text(_) => {}
                    Part::Hole(hole) => self.for_each_read(hole.value, env, &mut visit),
                    Part::If { condition, then, otherwise } => {
                        self.for_each_read(condition, env, &mut visit);
                        waiting.extend([otherwise, then]);
                    }
                    Part::For { body, .. } => waiting.push(body),
                }
            }
        }
    }
}
