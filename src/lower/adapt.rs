//! Conversions: which are implicit, and inserting them.

use super::lowerer::{Lowered, Lowerer};
use super::operand::{Form, Operand};
use crate::diagnostic::{Code, EventKind, Fault, Offset};
use crate::nodes::adapter_name;
use crate::value::PortType;

/// Whether a wire of one type is converted unasked for a reader of another. Such a conversion keeps the value, or
/// rounds it to the nearest.
pub(super) fn is_implicit(from: PortType, to: PortType) -> bool {
    use PortType::*;
    let widens = match from {
        U8 => matches!(to, U16 | U32 | U64 | U128 | I16 | I32 | I64 | I128 | F16 | F32 | F64),
        U16 => matches!(to, U32 | U64 | U128 | I32 | I64 | I128 | F32 | F64),
        U32 => matches!(to, U64 | U128 | I64 | I128 | F64),
        U64 => matches!(to, U128 | I128 | F64),
        I8 => matches!(to, I16 | I32 | I64 | I128 | F16 | F32 | F64),
        I16 => matches!(to, I32 | I64 | I128 | F32 | F64),
        I32 => matches!(to, I64 | I128 | F32 | F64),
        I64 => matches!(to, I128 | F64),
        U128 | I128 | F32 => to == F64,
        F16 => matches!(to, F32 | F64),
        Bool => to.is_numeric(),
        VecI8 => matches!(to, VecI16 | VecI32 | VecI64 | VecF16 | VecF32 | VecF64),
        VecI16 => matches!(to, VecI32 | VecI64 | VecF32 | VecF64),
        VecI32 => matches!(to, VecI64 | VecF32 | VecF64),
        VecI64 | VecF32 => to == VecF64,
        VecF16 => matches!(to, VecF32 | VecF64),
        _ => from.is_register() && to.is_register(),
    };
    let renders = match from {
        F16 | F32 | F64 => matches!(to, Bool | Str | Bytes),
        VecF16 | VecF32 | VecF64 => to == Bytes,
        Json => to == Str,
        _ if from.is_vector() => matches!(to, Str | Bytes | Json),
        _ => (from.is_numeric() || from == Bool) && matches!(to, Bool | Str | Bytes | Json),
    };
    from != to && (widens || renders)
}

impl Lowerer<'_> {
    /// Makes a wire fit a reader that takes `to`. `reader` words that reader for a message.
    pub fn adapt(&mut self, value: Operand, to: PortType, at: Offset, reader: &dyn Fn() -> String) -> Lowered<Operand> {
        let from = value.port;
        if from == to {
            return Ok(value);
        }
        if from != PortType::Dyn && !is_implicit(from, to) {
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
        if is_implicit(from, to) || (from, to) == (PortType::Str, PortType::U64) {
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

    /// Objects to a conversion back to a type that the value has only just left.
    pub fn check_round_trip(&mut self, value: Operand, to: PortType, at: Offset) -> Lowered<()> {
        if value.port == PortType::Json || !value.once_was(to) {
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
