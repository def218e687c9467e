//! The first value of an extern: its default in the program, or what the host assigns.

use rustc_hash::FxHashSet;

use super::lowerer::{Lowered, Lowerer};
use crate::diagnostic::{Code, Diagnostic, Fault, nearest};
use crate::nodes::parse_scalar;
use crate::options::assigned_value;
use crate::syntax::ast::{Expr, ExprKind, Statement, Word};
use crate::value::{PortType, Value, ValueRef};

/// The value of a number with no sign, a plain string, `true` or `false`.
pub(super) fn literal(kind: ExprKind) -> Option<Value> {
    match kind {
        ExprKind::Integer(number) => Some(number.into()),
        ExprKind::Float(number) => Some(number.into()),
        ExprKind::Text(text) => Some(text.into()),
        ExprKind::Name(word) => word.parse::<bool>().ok().map(Value::Bool),
        _ => None,
    }
}

/// Reads text as the adapter from `str` does.
fn parsed(text: &str, port: PortType) -> Option<Value> {
    let takes_text = matches!(port, PortType::U64 | PortType::F64 | PortType::Bool);
    parse_scalar(text, port).ok().filter(|_| takes_text).map(ValueRef::to_value)
}

/// Collects the names of externs and inputs, at any depth.
fn declared_names<'a>(statements: &[Statement<'a>], names: &mut FxHashSet<&'a str>) {
    for statement in statements {
        match statement {
            Statement::Input(declarations) => names.extend(declarations.iter().map(|each| each.name.text)),
            Statement::Extern { name, .. } => names.extend([name.text]),
            Statement::Module(module) => declared_names(module.body, names),
            Statement::Traversal { body, .. } => declared_names(body, names),
            _ => {}
        }
    }
}

impl<'a> Lowerer<'a> {
    pub fn extern_default(&mut self, port: PortType, default: &Expr<'a>) -> Lowered<Value> {
        let value = match (port, literal(default.kind)) {
            (PortType::F64, Some(Value::U64(number))) => Some(Value::F64(number as f64)),
            (_, Some(value)) if port == PortType::Dyn || value.as_ref().kind() == Some(port) => Some(value),
            (_, Some(Value::Str(text))) => parsed(&text, port),
            _ => None,
        };
        value.ok_or_else(|| {
            let found = match default.kind {
                ExprKind::Integer(_) => "an integer",
                ExprKind::Float(_) => "a float",
                ExprKind::Text(_) => "a string that does not read as one",
                ExprKind::Interpolation(..) => "a string that interpolates",
                ExprKind::Name("true" | "false") => "a boolean",
                _ => "an expression",
            };
            let fault =
                Fault::new(Code::Default, default.at, format!("expected a literal of type {port}, found {found}"));
            self.report(match (port, default.kind) {
                (PortType::F64, ExprKind::Negate(_)) => fault.hint("write a negative default as a string: `\"-1.5\"`"),
                (PortType::U64 | PortType::F64 | PortType::Bool | PortType::Str | PortType::Dyn, _) => fault,
                _ => fault.hint("only externs of type u64, f64, bool, str and dyn take a default"),
            })
        })
    }

    /// The value that the host assigns to a declared name, if it does.
    pub fn assigned(&mut self, name: Word<'a>, port: PortType) -> Option<Lowered<Value>> {
        let (_, text) = self.options.assignments.iter().rfind(|(assigned, _)| assigned == name.text)?;
        Some(assigned_value(text, port).ok_or_else(|| {
            let message = format!("expected a value of type {port} to assign to `{}`, found {text:?}", name.text);
            let hint = match port {
                PortType::U64 => "write decimal digits, with a suffix such as `K` or `Mi` if you like",
                PortType::F64 => "write a number such as `-0.5` or `1e3`",
                PortType::Bool => "write `true` or `false`",
                _ => "only u64, f64, bool, str and dyn can be assigned",
            };
            self.report(Fault::new(Code::Default, name.at, message).hint(hint))
        }))
    }

    pub fn check_assigned_names(&mut self, statements: &[Statement<'a>]) {
        if self.options.assignments.is_empty() {
            return;
        }
        let mut declared = FxHashSet::default();
        declared_names(statements, &mut declared);
        for (name, _) in self.options.assignments.iter().filter(|(name, _)| !declared.contains(name.as_str())) {
            let hint = nearest(name, declared.iter().copied()).map(|near| format!("did you mean `{near}`?"));
            let message = format!("expected a declared `extern` or `input` to assign to, found `{name}`");
            self.unplaced.push(Diagnostic { hint, ..Diagnostic::new(Code::Default, message) });
        }
    }
}
