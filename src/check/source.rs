//! The sources of a comprehension. One that reads no name but params is *fixed*, and its values are worked out here.

use super::checker::{Checked, Dialect, Reported};
use super::comprehension::{Resolver, Usage};
use super::typed::{Class, Typed};
use crate::diagnostic::{Code, Offset};
use crate::nodes::Carries;
use crate::syntax::ast::{Expr, ExprKind, Word};
use crate::syntax::comprehension::{self as syntax, Item, List, Range, RangeOf, SourceKind};
use crate::traversal::{Argument, Computer, Leaves, Outcome, Recipe, Source, check_continuous, integer, item_type};
use crate::value::{PortType, Value, ValueRef};

/// A source, and what its element carries.
type Resolved = Checked<(Source, Carries)>;

/// Gives a computed list its constants. A fault is reported as it is found, and the list's own complaint is then an echo.
struct Constants<'r, 'c, 'a> {
    resolver: &'r mut Resolver<'c, 'a>,
    outcome: Checked<()>,
}

impl<'a> Leaves<'a> for Constants<'_, '_, 'a> {
    fn value(&mut self, leaf: &'a Expr<'a>) -> Outcome<Value> {
        if let ExprKind::Integer(number) = leaf.kind {
            return Ok(number.into());
        }
        let value = self.resolver.argument(leaf).and_then(|(argument, _)| match argument {
            Argument::Value(value) => Ok(value),
            _ => {
                let hint = "only a range, a generator, `partitions`, `subdivide` and a plain list can read a wire";
                let message = "expected a value that is known at build in this source";
                Err(self.resolver.checker.refuse(Code::Comprehension, leaf.at, message, hint))
            }
        });
        self.outcome = self.outcome.and(value.as_ref().map(drop).map_err(|&reported| reported));
        value.map_err(|Reported| "".into())
    }
}

impl<'a> Resolver<'_, 'a> {
    /// `is_signed` says that some member of a union gives the element a negative integer.
    pub fn source(&mut self, source: &'a syntax::Source<'a>, is_signed: bool) -> Resolved {
        let at = source.at;
        let (mut resolved, carries) = match source.kind {
            SourceKind::Literals(literals) => {
                self.fixed(literals.iter().map(|&literal| literal.into()).collect(), at)?
            }
            SourceKind::Range(range) => self.fixed_range(range, at)?,
            SourceKind::ComputedRange(range) => self.computed_range(range, at)?,
            SourceKind::Continuous(continuous) => {
                check_continuous(continuous, false, self.checker.evaluator.purse())
                    .map_err(|error| self.fail(at, error))?;
                (Source::Continuous(continuous), Carries::unknown(PortType::F64))
            }
            SourceKind::Name(name) => self.items_of(name, Recipe::Items)?,
            SourceKind::Placeholder(name) => self.items_of(name, Recipe::Reread)?,
            SourceKind::Partitions(spec, extent) => {
                self.late(Recipe::Partitions, [spec].into_iter().chain(extent), PortType::Ext)?
            }
            SourceKind::Subdivide(whole, parts) => self.late(Recipe::Subdivide, [whole, parts], PortType::Ext)?,
            SourceKind::PartitionsField(list) => self.late(Recipe::PartitionsOf, [list], PortType::Ext)?,
            SourceKind::Computed(list) => self.computed(list, at)?,
        };
        if !is_signed || carries.port() != PortType::U64 {
            return Ok((resolved, carries));
        }
        match &mut resolved {
            Source::Values(values) => *values = self.signed(values.to_vec(), at)?.into(),
            Source::Range(range) => range.check_ends(true).map_err(|error| self.fail(at, error))?,
            _ => {}
        }
        Ok((resolved, carries.converted(PortType::I64)))
    }

    fn refuse_logical(&mut self, value: Typed<'a>, at: Offset) -> Checked<()> {
        let Some(logical) = value.logical else { return Ok(()) };
        let message = format!("expected a plain number or text in a source, found {logical}");
        Err(self.checker.refuse(Code::Type, at, message, "count with an integer, and compute the value in the body"))
    }

    /// An expression as opening takes it, and its type.
    fn argument(&mut self, expression: &'a Expr<'a>) -> Checked<(Argument, PortType)> {
        let names = self.names_in(expression);
        let name = if let ExprKind::Name(name) | ExprKind::Path(name) = expression.kind { Some(name) } else { None };
        let own_element = names.iter().find(|name| self.element(name.text).is_some());
        if let (Some(name), Usage::Projection) = (own_element, self.usage) {
            let message = format!("a tile's source cannot read `{}` of its own `@for`", name.text);
            return Err(self.checker.refuse(Code::Comprehension, name.at, message, "nest a second `@for`"));
        }
        if let Some((name, carries)) = name.and_then(|name| Some((name, self.element(name)?))) {
            return Ok((Argument::Name(name.into()), carries.port()));
        }
        let (reads_element, known_names) = (own_element.is_some(), self.source_names.len());
        for &name in &names {
            if self.element(name.text).is_none() && !self.checker.is_param(name.text, self.env) {
                self.source_names.push(name);
            }
        }
        let is_fixed = self.source_names.len() == known_names && !reads_element;
        if reads_element || (self.usage == Usage::Stored && name.is_none() && !is_literal(expression)) {
            let (output, value) =
                self.formula_output(expression, Dialect::Plain, |checker, env| checker.expression(expression, env))?;
            self.refuse_logical(value, expression.at)?;
            return Ok((Argument::Output(output), value.port));
        }
        let value: Typed = self.checker.expression(expression, self.env)?;
        self.refuse_logical(value, expression.at)?;
        match is_fixed && self.checker.is_known(value) {
            true => Ok((Argument::Value(self.checker.value_of(value, expression.at)?), value.port)),
            false => Ok((Argument::Name(self.add_read(name, value.term, true)), value.port)),
        }
    }

    fn arguments(&mut self, expressions: impl IntoIterator<Item = &'a Expr<'a>>) -> Checked<Vec<(Argument, PortType)>> {
        expressions.into_iter().map(|expression| self.argument(expression)).collect()
    }

    fn late(
        &mut self,
        recipe: Recipe,
        expressions: impl IntoIterator<Item = &'a Expr<'a>>,
        port: PortType,
    ) -> Resolved {
        let arguments = self.arguments(expressions)?.into_iter().map(|(argument, _)| argument).collect();
        Ok((Source::Late(recipe, arguments), Carries::unknown(port)))
    }

    /// A list of values of one type. Integers among floats become floats, and all are signed if one is.
    fn fixed(&mut self, mut values: Vec<Value>, at: Offset) -> Resolved {
        if values.iter().any(|value| matches!(value, Value::F64(_))) {
            for value in &mut values {
                match *value {
                    Value::U64(number) => *value = Value::F64(number as f64),
                    Value::I64(number) => *value = Value::F64(number as f64),
                    _ => {}
                }
            }
        } else if values.iter().any(|value| matches!(value, Value::I64(_))) {
            values = self.signed(values, at)?;
        }
        let mut kinds = values.iter().map(|value| value.as_ref().kind());
        let Some(first) = kinds.next().flatten() else {
            return Err(self.fail(at, "expected at least one value in the source, found none"));
        };
        if let Some(other) = kinds.find(|&kind| kind != Some(first)) {
            let other = other.map_or("None", PortType::keyword);
            return Err(
                self.fail(at, format!("expected values of one type in the source, found `{first}` and `{other}`"))
            );
        }
        Ok((Source::Values(values.into()), Carries::unknown(first)))
    }

    fn signed(&mut self, mut values: Vec<Value>, at: Offset) -> Checked<Vec<Value>> {
        for value in &mut values {
            let Value::U64(number) = *value else { continue };
            let unfit = |_| self.fail(at, format!("expected an i64 beside a negative integer, found {number}"));
            *value = Value::I64(number.try_into().map_err(unfit)?);
        }
        Ok(values)
    }

    fn fixed_range(&mut self, range: Range, at: Offset) -> Resolved {
        if range.low > range.high {
            let message = "expected a range that rises, found one that ends before it starts";
            return Err(self.checker.refuse(
                Code::Comprehension,
                at,
                message,
                "swap the ends, and add `order reverse_lex`",
            ));
        }
        range.check_step().and(range.check_ends(range.low < 0)).map_err(|error| self.fail(at, error))?;
        if self.usage == Usage::Projection && range.low >= 0 && range.high - range.low > 1 {
            // No host writes these elements, so their bounds hold.
            let [first, last] = [range.low, range.high - 1].map(|end| Carries::literal(ValueRef::U64(end as u64)));
            return Ok((Source::Range(range), first.join(last)));
        }
        Ok((Source::Range(range), Carries::counter(if range.low < 0 { PortType::I64 } else { PortType::U64 })))
    }

    fn computed_range(&mut self, range: RangeOf<&'a Expr<'a>>, at: Offset) -> Resolved {
        let bounds = range.try_map(|bound| match bound.kind {
            ExprKind::Negate(&Expr { kind: ExprKind::Integer(magnitude @ ..=0x8000_0000_0000_0000), .. }) => {
                Ok((Argument::Value(Value::I64(0i64.wrapping_sub_unsigned(magnitude))), PortType::I64))
            }
            _ => self.argument(bound),
        })?;
        let known =
            bounds.try_map(|(bound, _)| if let Argument::Value(value) = bound { Ok(value.clone()) } else { Err(()) });
        if let Ok(known) = known {
            let mut range = Range::from(known.try_map(integer).map_err(|error| self.fail(at, error))?);
            // A param may leave a range empty.
            range.high = range.high.max(range.low);
            return self.fixed_range(range, at);
        }
        self.refuse_late_in_tile(at)?;
        let RangeOf { low, high, includes_high, step } = bounds;
        let port = if Class::of(low.1) == Class::Signed { PortType::I64 } else { PortType::U64 };
        let step = step.map_or(Argument::Value(Value::U64(1)), |(step, _)| step);
        Ok((Source::Late(Recipe::Range { includes_high }, vec![low.0, high.0, step]), Carries::counter(port)))
    }

    fn refuse_late_in_tile(&mut self, at: Offset) -> Checked<()> {
        if self.usage != Usage::Projection {
            return Ok(());
        }
        let message = "a tile's range or generator may read only params, found a wire";
        Err(self.checker.refuse(Code::Comprehension, at, message, "write the greatest range, and choose with `@if`"))
    }

    /// `recipe` is how a traversal takes a string.
    fn items_of(&mut self, expression: &'a Expr<'a>, recipe: Recipe) -> Resolved {
        let (argument, port) = self.argument(expression)?;
        let (recipe, port) = match (recipe, port) {
            _ if self.usage == Usage::Projection => (Recipe::Pieces, item_type(port)),
            (Recipe::Items, PortType::Str) => (recipe, PortType::U64),
            (Recipe::Reread, PortType::Str | PortType::Json) | (Recipe::Pieces, PortType::Str) => {
                (recipe, PortType::Str)
            }
            _ => (Recipe::Items, item_type(port)),
        };
        Ok((Source::Late(recipe, vec![argument]), Carries::unknown(port)))
    }

    /// Whether an expression reads a wire or an element.
    fn is_late(&self, expression: &'a Expr<'a>) -> bool {
        let is_wire = |name: &Word| self.element(name.text).is_some() || !self.checker.is_param(name.text, self.env);
        self.names_in(expression).iter().any(is_wire)
    }

    fn computed(&mut self, list: List<'a>, at: Offset) -> Resolved {
        match list {
            List::Generator(generator, arguments) if arguments.iter().any(|argument| self.is_late(argument)) => {
                self.refuse_late_in_tile(at)?;
                generator.check_arity(arguments.len()).map_err(|error| self.fail(at, error))?;
                self.late(Recipe::Generator(generator), arguments.iter().copied(), generator.element_type())
            }
            List::Generator(generator, _) => {
                Ok((Source::Values(self.constants(&list, at)?.into()), Carries::unknown(generator.element_type())))
            }
            List::Expression(expression) => match self.items_of(expression, Recipe::Pieces)? {
                (Source::Late(_, arguments), _) if matches!(arguments[..], [Argument::Value(_)]) => {
                    self.constants(&list, at).and_then(|values| self.fixed(values, at))
                }
                late => Ok(late),
            },
            List::Items(items) if !items.iter().any(|item| matches!(item, Item::Spread(_))) => self.listed(items, at),
            _ => self.constants(&list, at).and_then(|values| self.fixed(values, at)),
        }
    }

    /// `[a, b]`. A list that names a wire without braces is one of strings.
    fn listed(&mut self, items: &'a [Item<'a>], at: Offset) -> Resolved {
        let (mut arguments, mut port) = (Vec::new(), None);
        for &item in items {
            let (Item::One(expression) | Item::Named(expression) | Item::Spread(expression)) = item;
            let (argument, found) = self.argument(expression)?;
            if !matches!(argument, Argument::Value(_)) {
                port.get_or_insert(if matches!(item, Item::Named(_)) { PortType::Str } else { found });
            }
            arguments.push(argument);
        }
        if let Some(port) = port {
            return Ok((Source::Late(Recipe::List, arguments), Carries::unknown(port)));
        }
        let value = |argument| if let Argument::Value(value) = argument { Some(value) } else { None };
        self.fixed(arguments.into_iter().filter_map(value).collect(), at)
    }

    fn constants(&mut self, list: &List<'a>, at: Offset) -> Checked<Vec<Value>> {
        let (limits, purse) = (&self.checker.options.limits, self.checker.evaluator.purse());
        let mut leaves = Constants { resolver: self, outcome: Ok(()) };
        let values = Computer { leaves: &mut leaves, limits, purse }.values(list);
        leaves.outcome?;
        values.map_err(|error| self.fail(at, error))
    }
}

fn is_literal(expression: &Expr) -> bool {
    matches!(expression.kind, ExprKind::Integer(_) | ExprKind::Float(_) | ExprKind::Text(_))
}
