//! Predicates. Logic and comparison have rules of their own here; any other operand goes to the evaluator.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::Outcome;
use super::environment::Environment;
use crate::syntax::comprehension::{Literal, MAX_DEPTH, scan};
use crate::value::ValueRef;

pub(super) enum Predicate<'a> {
    Literal(Scalar<'a>),
    /// `{name}`
    Name(String),
    /// Holds a bare word, and so drops the tuple that reaches it.
    Unbound,
    /// An expression of the language, once its placeholders are replaced.
    Expression(&'a str),
    Not(Box<Predicate<'a>>),
    /// A run of `||`, which a true operand decides, or of `&&`, which a false one does.
    Logic {
        deciding: bool,
        operands: Vec<Predicate<'a>>,
    },
    /// A run of comparisons, which group to the left. Only `in` has more or less than one right operand.
    Comparisons(Box<Predicate<'a>>, Vec<(&'static str, Vec<Predicate<'a>>)>),
}

#[derive(Clone)]
pub(super) enum Scalar<'a> {
    Integer(i128),
    Float(f64),
    Text(Cow<'a, str>),
    Bool(bool),
}

/// Why evaluation ended without a value.
enum Stop {
    Dropped,
    Failed(String),
}

/// The operators that this grammar reads, loosest first.
const LEVELS: [&[&str]; 4] = [&["||"], &["&&"], &["==", "!="], &["<=", ">=", "<", ">", "in"]];

impl<'a> Predicate<'a> {
    pub fn parse(text: &'a str) -> Self {
        let is_plain = |(word, _): (&str, &str)| {
            !word.starts_with(|first: char| first.is_ascii_digit())
                || word.trim_end_matches(['e', 'E']).parse::<f64>().is_ok()
        };
        let parsed = if scan::words(text).all(is_plain) { Self::level(text.trim(), 0, 0) } else { None };
        parsed.unwrap_or_else(|| Self::expression(text))
    }

    fn expression(text: &'a str) -> Self {
        if scan::bare_names(text).next().is_some() { Self::Unbound } else { Self::Expression(text) }
    }

    fn level(text: &'a str, level: usize, depth: usize) -> Option<Self> {
        let Some(operators) = LEVELS.get(level) else { return Self::operand(text, depth) };
        let (first, rest) = cut(text, operators);
        let first = Self::level(first, level + 1, depth)?;
        let right = |&(operator, text): &(&'static str, &'a str)| {
            let operands = match operator {
                "in" => scan::items(scan::enclosed(text, '[', ']')?).map(|item| Self::nested(item, depth)).collect(),
                _ => Self::level(text, level + 1, depth).map(|operand| vec![operand]),
            };
            Some((operator, operands?))
        };
        let rest: Vec<_> = rest.iter().map(right).collect::<Option<_>>()?;
        Some(match operators {
            _ if rest.is_empty() => first,
            &&[logic @ ("||" | "&&")] => {
                let operands = [first].into_iter().chain(rest.into_iter().flat_map(|(_, operands)| operands)).collect();
                Self::Logic { deciding: logic == "||", operands }
            }
            _ => Self::Comparisons(Box::new(first), rest),
        })
    }

    fn nested(text: &'a str, depth: usize) -> Option<Self> {
        if depth < MAX_DEPTH { Self::level(text.trim(), 0, depth + 1) } else { None }
    }

    fn operand(text: &'a str, depth: usize) -> Option<Self> {
        if text.is_empty() || text.ends_with(|last| "+-*/%&|^!<>=".contains(last)) {
            return None;
        }
        if let Some(inner) = scan::enclosed(text, '(', ')') {
            return Self::nested(inner, depth);
        }
        if let Some(name) = scan::placeholder(text) {
            return Some(Self::Name(name));
        }
        // `!` is logical only where it covers the whole operand: `!{k} + 1` is arithmetic.
        let is_unary = |rest: &str| {
            let primary = rest.trim_start_matches(['!', '-', ' ']);
            scan::top_level(primary).all(|offset| !b"+-*/%&|^<> ".contains(&primary.as_bytes()[offset]))
        };
        if let Some(rest) = text.strip_prefix('!').filter(|rest| is_unary(rest)) {
            return Some(Self::Not(Box::new(Self::nested(rest, depth)?)));
        }
        let is_word = scan::is_identifier(text) && !matches!(text, "true" | "false");
        Some(match Literal::parse(text).filter(|_| !is_word) {
            Some(Literal::Bool(truth)) => Self::Literal(Scalar::Bool(truth)),
            Some(Literal::Integer(number)) => Self::Literal(Scalar::Integer(number)),
            Some(Literal::Float(number)) => Self::Literal(Scalar::Float(number)),
            Some(Literal::Text(text)) => Self::Literal(Scalar::Text(text.into())),
            None => Self::expression(text),
        })
    }

    pub fn holds(&self, environment: &Environment) -> Outcome<bool> {
        match self.truth(environment) {
            Ok(truth) => Ok(truth),
            Err(Stop::Dropped) => Ok(false),
            Err(Stop::Failed(message)) => Err(format!("in `where`: {message}").into()),
        }
    }

    fn truth(&self, environment: &Environment) -> Result<bool, Stop> {
        match self.value(environment)? {
            Scalar::Integer(number) => Ok(number != 0),
            Scalar::Float(number) => Ok(number != 0.0),
            Scalar::Bool(truth) => Ok(truth),
            Scalar::Text(text) => Err(Stop::Failed(format!("expected a number or a boolean, found {text:?}"))),
        }
    }

    fn value<'v>(&'v self, environment: &Environment<'v>) -> Result<Scalar<'v>, Stop> {
        Ok(match self {
            Self::Literal(Scalar::Text(text)) => Scalar::Text(Cow::Borrowed(text)),
            Self::Literal(scalar) => scalar.clone(),
            Self::Name(name) => Scalar::of(environment.value(name).ok_or(Stop::Dropped)?)?,
            Self::Unbound => return Err(Stop::Dropped),
            Self::Expression(text) => {
                let text = environment.substituted(text).ok_or(Stop::Dropped)?;
                let failure =
                    |error: super::ExpressionError| Stop::Failed(format!("`{text}`: {}", error.into_message()));
                Scalar::of(environment.evaluator.evaluate(&text).map_err(failure)?.as_ref())?.into_owned()
            }
            Self::Not(operand) => Scalar::Bool(!operand.truth(environment)?),
            Self::Logic { deciding, operands } => {
                for operand in operands {
                    if operand.truth(environment)? == *deciding {
                        return Ok(Scalar::Bool(*deciding));
                    }
                }
                Scalar::Bool(!deciding)
            }
            Self::Comparisons(first, rest) => {
                let mut left = first.value(environment)?;
                for (operator, operands) in rest {
                    let mut holds = false;
                    for operand in operands {
                        holds = holds || left.compare(operator, &operand.value(environment)?)?;
                    }
                    left = Scalar::Bool(holds);
                }
                left
            }
        })
    }
}

/// Cuts at these operators outside brackets and quotes: the first operand, then each operator with the next.
fn cut<'a>(text: &'a str, operators: &[&'static str]) -> (&'a str, Vec<(&'static str, &'a str)>) {
    let (mut places, mut next) = (Vec::new(), 0);
    for offset in scan::top_level(text) {
        let (before, rest) = text.split_at(offset);
        let stands_here = |operator: &&&str| match rest.strip_prefix(**operator) {
            Some(after) if **operator == "in" => {
                !before.ends_with(scan::is_word_character) && !after.starts_with(scan::is_word_character)
            }
            after => after.is_some(),
        };
        if offset < next {
            continue;
        } else if rest.starts_with("<<") || rest.starts_with(">>") {
            next = offset + 2;
        } else if let Some(&operator) = operators.iter().find(stands_here) {
            places.push((offset, operator));
            next = offset + operator.len();
        }
    }
    let end_of = |index: usize| places.get(index).map_or(text.len(), |&(offset, _)| offset);
    let operand = |(index, &(offset, operator)): (usize, &(usize, &'static str))| {
        (operator, text[offset + operator.len()..end_of(index + 1)].trim())
    };
    (text[..end_of(0)].trim(), places.iter().enumerate().map(operand).collect())
}

impl<'a> Scalar<'a> {
    fn of(value: ValueRef<'a>) -> Result<Self, Stop> {
        let unfit = || Stop::Failed(format!("expected a number, a string or a boolean, found `{value}`"));
        Ok(match value {
            ValueRef::None => return Err(Stop::Dropped),
            ValueRef::U64(number) => Self::Integer(number.into()),
            ValueRef::I64(number) => Self::Integer(number.into()),
            ValueRef::I128(number) => Self::Integer(number),
            ValueRef::U128(number) => Self::Integer(number.try_into().map_err(|_| unfit())?),
            ValueRef::F64(number) => Self::Float(number),
            ValueRef::Bool(truth) => Self::Bool(truth),
            ValueRef::Str(text) => Self::Text(text.into()),
            #[cfg(feature = "json")]
            ValueRef::Json(json) => (json.as_number().and_then(|number| number.as_i128()).map(Self::Integer))
                .or_else(|| json.as_f64().map(Self::Float))
                .or_else(|| json.as_bool().map(Self::Bool))
                .or_else(|| json.as_str().map(|text| Self::Text(text.into())))
                .ok_or_else(unfit)?,
            _ => return Err(unfit()),
        })
    }

    fn into_owned(self) -> Scalar<'static> {
        match self {
            Self::Integer(number) => Scalar::Integer(number),
            Self::Float(number) => Scalar::Float(number),
            Self::Text(text) => Scalar::Text(text.into_owned().into()),
            Self::Bool(truth) => Scalar::Bool(truth),
        }
    }

    fn compare(&self, operator: &str, other: &Self) -> Result<bool, Stop> {
        let ordering = match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.partial_cmp(b),
            (Self::Integer(a), Self::Float(b)) => (*a as f64).partial_cmp(b),
            (Self::Float(a), Self::Integer(b)) => a.partial_cmp(&(*b as f64)),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(b),
            (Self::Text(a), Self::Text(b)) => a.partial_cmp(b),
            (Self::Bool(a), Self::Bool(b)) => a.partial_cmp(b),
            _ if matches!(operator, "==" | "!=" | "in") => None,
            _ => return Err(Stop::Failed(format!("`{operator}` cannot order values of different kinds"))),
        };
        Ok(match operator {
            "<" => ordering.is_some_and(Ordering::is_lt),
            "<=" => ordering.is_some_and(Ordering::is_le),
            ">" => ordering.is_some_and(Ordering::is_gt),
            ">=" => ordering.is_some_and(Ordering::is_ge),
            "!=" => ordering != Some(Ordering::Equal),
            _ => ordering == Some(Ordering::Equal),
        })
    }
}
