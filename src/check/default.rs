//! The first value of an extern or a param: its default in the program, or what the host assigns.

use super::checker::{Checked, Checker};
use super::conversion::whole_number;
use super::scope::{Env, ScopeKind};
use super::typed::{Class, Typed};
use crate::diagnostic::{Code, Diagnostic, Fault, nearest};
use crate::map::Set;
use crate::nodes::parse_scalar;
use crate::options::assigned_value;
use crate::syntax::ast::{Declaration, Expr, ExprKind, Statement, Word};
use crate::value::{HAS_LOGICAL_TYPES, PortType, Type, Value, ValueRef};

/// The value of an extern's default, if it is a literal that suits the type.
fn literal_default(port: PortType, default: &Expr) -> Option<Value> {
    let (is_negative, magnitude) = match default.kind {
        ExprKind::Negate(operand) => (true, operand.kind),
        kind => (false, kind),
    };
    let float = |number: f64| Some(Value::F64(if is_negative { -number } else { number }));
    match (port, magnitude) {
        (PortType::I64, ExprKind::Integer(number)) => {
            i64::try_from(if is_negative { -i128::from(number) } else { number.into() }).ok().map(Value::I64)
        }
        (PortType::U64 | PortType::Dyn, ExprKind::Integer(number)) if !is_negative => Some(number.into()),
        (PortType::F64 | PortType::Dyn, ExprKind::Integer(number)) => float(number as f64),
        (PortType::F64 | PortType::Dyn, ExprKind::Float(number)) => float(number),
        _ if is_negative => None,
        (PortType::Str | PortType::Dyn, ExprKind::Text(text)) => Some(text.into()),
        (PortType::U64 | PortType::I64 | PortType::F64 | PortType::Bool, ExprKind::Text(text)) => {
            parse_scalar(text, port).ok().map(ValueRef::to_value)
        }
        (PortType::Bool | PortType::Dyn, ExprKind::Name(word @ ("true" | "false"))) => {
            Some(Value::Bool(word == "true"))
        }
        (_, ExprKind::Name("none")) => Some(Value::None),
        _ => None,
    }
}

/// Collects the names of inputs, externs and params, in bodies too.
fn declared_names<'a>(statements: &[Statement<'a>], names: &mut Set<&'a str>) {
    for statement in statements {
        match statement {
            Statement::Input(declarations) => names.extend(declarations.iter().map(|each| each.name.text)),
            Statement::Extern { name, .. } | Statement::Param { declaration: Declaration { name, .. }, .. } => {
                names.insert(name.text);
            }
            Statement::Traversal { body, .. } => declared_names(body, names),
            _ => {}
        }
    }
}

impl<'a> Checker<'a> {
    pub fn extern_default(&mut self, Type { port, logical }: Type, default: &Expr<'a>) -> Checked<Value> {
        use PortType::{Bool, Dyn, F64, I64, Str, U64};
        if HAS_LOGICAL_TYPES && let Some(logical) = logical {
            return self.logical_default(logical, default);
        }
        if let Some(value) = literal_default(port, default) {
            return Ok(value);
        }
        let found = match default.kind {
            ExprKind::Integer(_) => "an integer",
            ExprKind::Float(_) => "a float",
            ExprKind::Negate(Expr { kind: ExprKind::Integer(_) | ExprKind::Float(_), .. }) => "a negative number",
            ExprKind::Text(_) => "a string that does not read as one",
            ExprKind::Interpolation(..) => "a string that interpolates",
            ExprKind::Name("true" | "false") => "a boolean",
            _ => "an expression",
        };
        let fault = Fault::new(Code::Default, default.at, format!("expected a literal of type {port}, found {found}"));
        Err(self.report(match port {
            U64 | I64 | F64 | Bool | Str | Dyn => fault,
            _ => fault.hint("only externs of type u64, i64, f64, bool, str and dyn take a default"),
        }))
    }

    pub fn param(
        &mut self,
        scope: usize,
        Declaration { name, declared }: Declaration<'a>,
        default: Option<&'a Expr<'a>>,
    ) -> Checked<Typed<'a>> {
        if !matches!(self.scopes[scope].kind, ScopeKind::Root) {
            let message = "expected a `param` only at the top level, found one inside a body";
            return Err(self.refuse(Code::Misplaced, name.at, message, "move it out"));
        }
        if self.scopes[scope].names[name.text].given.is_some() {
            return Err(self.fail(
                Code::Duplicate,
                name.at,
                format!("`{}` is already the name of an input", name.text),
            ));
        }
        let default = match default {
            Some(expression) => Some(self.param_default(name, declared, expression, Env::of(scope))?),
            None => None,
        };
        let found = default.map(Typed::written_type).or(declared).unwrap_or(PortType::Dyn.into());
        let value = match (self.assigned(name, found), default) {
            (Some(assigned), _) => assigned?,
            (None, Some(default)) => self.value_of(default, name.at)?,
            (None, None) => {
                let message = format!("expected a value for the param `{}`, found none", name.text);
                return Err(self.refuse(Code::Default, name.at, message, format!("assign one: `{}=…`", name.text)));
            }
        };
        Ok(self.constant_of(found.port, value, name.at)?.standing_for(found.logical))
    }

    fn param_default(
        &mut self,
        name: Word<'a>,
        declared: Option<Type>,
        default: &'a Expr<'a>,
        env: Env<'a>,
    ) -> Checked<Typed<'a>> {
        let value = self.expression(default, env)?;
        if !self.is_known(value) {
            let message = format!("expected a value that is known at build for the param `{}`", name.text);
            return Err(self.refuse(Code::Default, default.at, message, "make it an `extern`, or a plain binding"));
        }
        let Some(declared) = declared.filter(|&declared| declared != value.written_type()) else { return Ok(value) };
        let (port, reader) = (declared.port, &|| format!("the param `{}`", name.text));
        if declared.logical.is_some() || value.is_logical() {
            return self.as_declared(value, declared, default.at, reader);
        }
        // As for a node's constant, a whole float is that integer.
        let whole = whole_number(&self.value_of(value, default.at)?).filter(|_| Class::of(port).is_integer());
        let number = match whole {
            Some(whole) => self.constant(whole, default.at)?,
            None => value,
        };
        if let Some(fitted) = self.fitted_literal(number, port, default.at)? {
            return Ok(fitted);
        }
        self.as_declared(number, declared, default.at, reader)
    }

    /// The value that the host assigns to a declared name, if it does.
    pub fn assigned(&mut self, name: Word<'a>, declared: Type) -> Option<Checked<Value>> {
        let (_, text) = self.options.assignments.iter().rfind(|(assigned, _)| assigned == name.text)?;
        Some(assigned_value(text, declared).ok_or_else(|| {
            let message = format!("expected a value of type {declared} to assign to `{}`, found {text:?}", name.text);
            let hint = match declared.port {
                _ if declared.logical.is_some() => {
                    declared.logical.and_then(|logical| logical.parse(text).err()).unwrap_or_default()
                }
                PortType::U64 => "write decimal digits, with a suffix such as `K` or `Mi` if you like",
                PortType::Bool => "write `true` or `false`",
                port if port.is_numeric() => "write a number that the type holds",
                _ => "only numbers, bool, str and dyn can be assigned",
            };
            self.refuse(Code::Default, name.at, message, hint)
        }))
    }

    pub fn check_assigned_names(&mut self, statements: &[Statement<'a>]) {
        if self.options.assignments.is_empty() {
            return;
        }
        let mut declared = Set::default();
        declared_names(statements, &mut declared);
        for (name, _) in self.options.assignments.iter().filter(|(name, _)| !declared.contains(name.as_str())) {
            let hint = nearest(name, declared.iter().copied()).map(|near| format!("did you mean `{near}`?"));
            let message = format!("expected a declared `param`, `extern` or `input` to assign to, found `{name}`");
            self.unplaced.push(Diagnostic { hint, ..Diagnostic::new(Code::Default, message) });
        }
    }
}
