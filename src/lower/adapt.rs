//! Conversions: which are implicit, and inserting them.

use super::lowerer::{Lowered, Lowerer};
use super::operand::{Form, Operand};
use crate::diagnostic::{Code, EventKind, Fault, Offset};
use crate::nodes::{Reach, adapter_name, conversion};
use crate::value::PortType;

impl Lowerer<'_> {
    /// Makes a wire fit a reader that takes `to`. `reader` words that reader for a message.
    pub fn adapt(&mut self, value: Operand, to: PortType, at: Offset, reader: &dyn Fn() -> String) -> Lowered<Operand> {
        let from = value.port;
        if from == to {
            return Ok(value);
        }
        if from != PortType::Dyn && conversion(from, to) != Some(Reach::Implicit) {
            let fault = Fault::new(Code::Type, at, format!("expected {to} for {}, found {from}", reader()));
            return Err(self.report(Fault { hint: self.conversion_hint(from, to), ..fault }));
        }
        if from != PortType::Dyn && self.options.strict {
            let message = format!("a strict build expects {to} for {}, found {from}", reader());
            return Err(self.report(Fault::new(Code::Strict, at, message).hint(format!("convert it with `as {to}`"))));
        }
        self.note(EventKind::Adapter, at, format!("{from} is converted to {to} for {}", reader()));
        self.convert(value, to, at)
    }

    /// Where any type would do, the name of a later `bool` or narrow unsigned binding is still read as a `u64`.
    pub fn adapt_later_name(&mut self, value: Operand, at: Offset) -> Lowered<Operand> {
        let to = if value.form == Form::LaterName { value.operator_type() } else { value.port };
        self.adapt(value, to, at, &|| "a name that is bound later".into())
    }

    pub fn cast(&mut self, value: Operand, to: PortType, at: Offset) -> Lowered<Operand> {
        let value = self.adapt(value, value.operator_type(), at, &|| "a late operand of `as`".into())?;
        let from = value.port;
        if from == to {
            return Ok(Operand { earlier_types: 0, form: Form::Plain, ..value });
        }
        if conversion(from, to) >= Some(Reach::Cast) {
            return self.convert(value, to, at);
        }
        let fault = Fault::new(Code::Type, at, format!("expected a type that `as` converts to {to}, found {from}"));
        Err(self.report(Fault { hint: self.conversion_hint(from, to), ..fault }))
    }

    pub fn convert(&mut self, value: Operand, to: PortType, at: Offset) -> Lowered<Operand> {
        self.apply(&adapter_name(value.port, to), &[value], at)
    }

    /// Converts by any adapter. With none, it is the pull that fails.
    pub fn convert_dynamically(&mut self, value: Operand, to: PortType, at: Offset) -> Lowered<Operand> {
        let direct = adapter_name(value.port, to);
        let name = if self.options.registry.get(&direct).is_some() { direct } else { adapter_name(PortType::Dyn, to) };
        self.apply(&name, &[value], at)
    }

    /// Objects to a conversion back to a type that the value has only just left. Another view of a register loses nothing.
    pub fn check_round_trip(&mut self, value: Operand, to: PortType, at: Offset) -> Lowered<()> {
        if value.port == PortType::Json || to.is_register() || !value.once_was(to) {
            return Ok(());
        }
        let message = format!("this turns {} back into the {to} that it was made from; use the original", value.port);
        self.refuse_or_warn(self.context.strict_values, at, message)
    }

    fn conversion_hint(&self, from: PortType, to: PortType) -> Option<String> {
        let adapter = adapter_name(from, to);
        match (from, to) {
            (PortType::F64, PortType::U64) => {
                Some("use `round_to_u64` or `floor_to_u64`; `-`, `**` and mixed arithmetic all give an f64".into())
            }
            (PortType::Str, PortType::U64) => Some("parse it with `as u64`".into()),
            _ => self.options.registry.get(&adapter).map(|_| format!("convert it with `{adapter}(…)`")),
        }
    }
}
