//! Recognises programs that build, but probably do not mean what they say.

use super::lowerer::Lowerer;
use super::operand::Operand;
use super::scope::Env;
use crate::diagnostic::Offset;
use crate::nodes::{Hint, Node, Parameter};
use crate::syntax::ast::{Argument, Expr, ExprKind, Hole, Operator, Word};
use crate::value::{HoleFormat, PortType, Value};

/// What a `u64` is known to hold. Only warnings depend on it, so when in doubt it is `Unknown`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Carries {
    Unknown,
    /// A number whose high bits are zero in any real run: a coordinate, or a remainder.
    Count,
    /// 1 or 0, from a comparison.
    Truth,
}

impl Carries {
    /// What a call of `node` gives.
    pub fn after(node: &str, wires: &[Operand], constants: &[Value]) -> Self {
        let all = |wanted| wires.iter().all(|wire| wire.carries == wanted);
        let counts = || wires.iter().any(|wire| wire.carries == Self::Count);
        let small = || constants.iter().all(|value| matches!(value, Value::U64(0..=0xFFFF_FFFF)));
        let counts_or_constants = || wires.iter().all(|wire| wire.carries == Self::Count || wire.reach.is_constant());
        match node {
            "mod" | "hash_range" if small() => Self::Count,
            "add" | "mul" | "div" | "mixed_radix" if counts() && small() => Self::Count,
            "u64_add" | "u64_div" | "u64_mod" if counts() && counts_or_constants() => Self::Count,
            "u64_and" | "u64_or" if all(Self::Truth) => Self::Truth,
            "u64_eq" | "u64_ne" | "u64_lt" | "u64_le" | "u64_gt" | "u64_ge" | "str_eq" | "str_ne" => Self::Truth,
            "f64_eq" | "f64_ne" | "f64_lt" | "f64_le" | "f64_gt" | "f64_ge" => Self::Truth,
            _ => Self::Unknown,
        }
    }
}

/// Whether two names are one slip of the hand apart, and not just neighbours in a family such as `x1` and `x2`.
fn is_slip(name: &str, other: &str) -> bool {
    fn stem(name: &str) -> &str {
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit());
        name.rsplit_once('_').filter(|(_, last)| last.len() < 2).map_or(name, |(stem, _)| stem)
    }
    name.len().min(other.len()) > 2
        && name.len().max(other.len()) <= 64
        && name.len().abs_diff(other.len()) < 2
        && stem(name) != stem(other)
        && strsim::osa_distance(name, other) == 1
}

impl<'a> Lowerer<'a> {
    /// `inferred` holds, for each inferred coordinate, its reads and the targets of the bindings that they are in.
    pub fn warn_of_misspelt_coordinates(&mut self, inferred: &[&[(Word<'a>, &[Word<'a>])]]) {
        /// Each is compared with every name, so this keeps the work linear.
        const MOST_COMPARED: usize = 16;
        for reads in inferred.iter().take(MOST_COMPARED) {
            let name = reads[0].0;
            let is_meant = |other: &&str| {
                // A binding cannot read itself, and of two coordinates the misspelt one is read less, or later.
                let is_reader = reads.iter().any(|(_, targets)| targets.iter().any(|target| target.text == *other));
                let rival = inferred.binary_search_by_key(other, |rival| rival[0].0.text).map(|place| inferred[place]);
                !is_reader && rival.ok().is_none_or(|rival| (rival.len(), name.at) > (reads.len(), rival[0].0.at))
            };
            let near = self.scopes[0].names.keys().copied().filter(|other| is_slip(name.text, other));
            if let Some(near) = near.filter(is_meant).min() {
                let fix = format!("write `{near}`, or declare the coordinates with `input`");
                self.warn(name.at, format!("nothing binds `{}`, so it becomes a coordinate; {fix}", name.text));
            }
        }
    }

    pub fn warn_of_label(&mut self, node: &Node, parameter: &Parameter, label: Option<Word<'a>>) {
        if let Some(label) = label.filter(|label| label.text != &*parameter.name) {
            let (name, signature) = (&parameter.name, node.signature());
            let fix = format!("pass the arguments in the order of `{signature}`");
            self.warn(label.at, format!("a node ignores labels, so this sets `{name}`, not `{}`; {fix}", label.text));
        }
    }

    pub fn warn_of_branch_labels(&mut self, arguments: &[Argument<'a>]) {
        for (argument, role) in arguments.iter().zip(["cond", "then", "else"]) {
            if let Some(label) =
                argument.label.filter(|label| matches!(label.text, "then" | "else") && label.text != role)
            {
                self.warn(label.at, "`if` ignores labels; pass the condition, then the two branches in order".into());
            }
        }
    }

    pub fn warn_of_input(&mut self, node: &Node, parameter: &Parameter, value: Operand, at: Offset) {
        let name = node.name();
        let message = match parameter.hint {
            Some(Hint::Hash) if value.carries == Carries::Count && !value.reach.is_constant() => {
                format!("`{name}` needs a hashed number, and a small one skews every result; pass `hash(…)` of it")
            }
            Some(Hint::Unit)
                if value.port == PortType::U64 && value.carries != Carries::Truth && !value.reach.is_constant() =>
            {
                format!(
                    "`{name}` needs a float from 0 to 1, and an integer is not scaled; pass `unit_interval(hash(…))`"
                )
            }
            _ => return,
        };
        self.warn(at, message);
    }

    /// `last` is the operator's only or right operand.
    pub fn warn_of_operator(&mut self, expression: &Expr<'a>, last: Operand) {
        let message = match expression.kind {
            ExprKind::Not(_) if last.carries == Carries::Truth => {
                "`!` flips every bit, so of a comparison it is always true; write `… == 0`, or turn the comparison round"
            }
            ExprKind::Binary(second, &Expr { kind: ExprKind::Binary(first, ..), .. }, _)
                if first.orders() && second.orders() =>
            {
                "this compares the 1 or 0 of the comparison before it; write `a < b && b < c`"
            }
            ExprKind::Binary(Operator::Divide | Operator::Remainder, _, Expr { kind: ExprKind::Integer(0), .. }) => {
                "dividing by 0 always gives 0; check the divisor"
            }
            _ => return,
        };
        self.warn(expression.at, message.into());
    }

    /// A CR is kept in text, so an editor's choice of line end would change the values.
    pub fn warn_of_line_ends(&mut self, text: &str, at: Offset) {
        if self.sources.line_end(at) == "\r\n" && text.contains('\r') {
            self.warn(at, "the file's CRLF line ends become part of this text; save it with LF line ends".into());
        }
    }

    /// Looks for `{name}` or `{name:…}` of a bound name in text that stays as it is.
    pub fn warn_of_plain_braces(&mut self, text: &str, at: Offset, env: Env<'a>, in_tile: bool) {
        for (open, _) in text.match_indices('{').filter(|&(open, _)| !text[..open].ends_with(['{', '\\'])) {
            let inside = &text[open + 1..];
            let (name, rest) =
                inside.split_at(inside.find(|c: char| c != '_' && !c.is_ascii_alphanumeric()).unwrap_or(0));
            let format =
                rest.strip_prefix(':').map(|rest| rest.trim_start_matches(|c: char| "0123456789.<>xX".contains(c)));
            if !format.unwrap_or(rest).starts_with('}') || !self.is_bound(name, env) {
                continue;
            }
            let why = match (in_tile, format) {
                // With other delimiters, `${name}` is text that is meant.
                (true, _) if text[..open].ends_with('$') => continue,
                (true, _) => format!("a tile does not interpolate; write the hole `${{{name}}}`"),
                (false, Some(_)) => format!("a placeholder takes no format; write `printf(\"{{:05}}\", {name})`"),
                (false, None) => "another `{` in the string opens no expression; write that one as `{{`".into(),
            };
            return self.warn(at, format!("`{name}` in braces stays plain text, since {why}"));
        }
    }

    pub fn warn_of_format(&mut self, hole: Hole<'a>, port: PortType) {
        use PortType::{Dyn, F16, F32, F64, U8, U16, U32, U64};
        let Some((text, format)) = hole.format else { return };
        let why = match format {
            HoleFormat::Base => {
                "the formats are `.N`, `x`, `X`, `0N`, `>N` and `<N`, and a bitwise or needs parentheses"
            }
            _ if matches!(port, U8 | U16 | U32 | U64 | Dyn) => return,
            HoleFormat::Decimals(_) if !matches!(port, F16 | F32 | F64) => "it needs a float or an unsigned integer",
            HoleFormat::LowerHex | HoleFormat::UpperHex => "it needs an unsigned integer",
            _ => return,
        };
        self.warn(hole.value.at, format!("the format `{text}` does nothing: {why}"));
    }

    pub fn warn_of_condition(&mut self, port: PortType, at: Offset) {
        if matches!(port.kind(), PortType::I64 | PortType::Json | PortType::Bytes) || port.is_vector() {
            self.warn(at, format!("a condition of type {port} is always true; compare it with something"));
        }
    }
}
