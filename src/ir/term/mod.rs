//! Terms: the one notation for attributes, which IR text and bytecode both store.

mod comprehension;

use half::f16;

use super::{Encoding, HoleFormat, HoleStyle, InputKind, Name, Origin};
use crate::diagnostic::EventKind;
use crate::traversal::Producer;
use crate::value::{LogicalType, Partition, PartitionList, PortType, Value, bytes_of_hex, hex_of};

/// How deep a term may nest. Every comprehension, and all JSON that can be read from text, lies within it.
pub(super) const MAX_TERM_DEPTH: usize = 160;

#[derive(Clone, Debug)]
pub(super) enum Term {
    /// Its magnitude is below 2^65.
    Integer(i128),
    Float(f64),
    Text(Name),
    /// A word, with any number of arguments.
    Form(Name, Vec<Term>),
}

/// What can be written as a term and read back the same.
pub(super) trait Attribute: Sized {
    /// What a term should have been, for the message when it is not.
    const EXPECTED: &str;

    /// Fails, naming the culprit, if something would be lost.
    fn to_term(&self) -> Result<Term, String>;

    fn from_term(term: &Term) -> Option<Self>;
}

/// An enum that is stored by a word. In bytecode it is that word's place in the list, so a list may only grow.
pub(super) trait Keyword: Copy + PartialEq + 'static {
    const WORDS: &[(Self, &str)];

    fn place(self) -> usize {
        Self::WORDS.iter().position(|&(variant, _)| variant == self).expect("every variant has a word")
    }

    fn word(self) -> &'static str {
        Self::WORDS[self.place()].1
    }

    fn from_word(text: &str) -> Option<Self> {
        Self::WORDS.iter().find(|&&(_, word)| word == text).map(|&(variant, _)| variant)
    }
}

impl Keyword for InputKind {
    const WORDS: &[(Self, &str)] = &[
        (Self::Coordinate, "coordinate"),
        (Self::Extern, "extern"),
        (Self::Shared, "shared"),
        (Self::ConstSlot, "const_slot"),
        (Self::Fallback, "fallback"),
    ];
}

impl Keyword for Origin {
    const WORDS: &[(Self, &str)] = &[(Self::Input, "input"), (Self::Binding, "binding"), (Self::Tile, "tile")];
}

impl Keyword for EventKind {
    const WORDS: &[(Self, &str)] = &[
        (Self::Warning, "warning"),
        (Self::ExternWithoutDefault, "extern_without_default"),
        (Self::Adapter, "adapter"),
        (Self::Folded, "folded"),
        (Self::Tile, "tile"),
        (Self::Fallback, "fallback"),
        (Self::InferredCoordinate, "inferred_coordinate"),
    ];
}

impl Keyword for Encoding {
    const WORDS: &[(Self, &str)] = &[
        (Self::Raw, "raw"),
        (Self::Csv, "csv"),
        (Self::JsonString, "json_string"),
        (Self::JsonValue, "json_value"),
        (Self::Sql, "sql"),
    ];
}

fn form(word: &str, arguments: impl IntoIterator<Item = Term>) -> Term {
    Term::Form(word.into(), arguments.into_iter().collect())
}

fn text(text: impl Into<Name>) -> Term {
    Term::Text(text.into())
}

fn integer(number: impl Into<i128>) -> Term {
    Term::Integer(number.into())
}

/// Every NaN is one value, and so has one spelling whatever processor made it.
fn float(number: impl Into<f64>) -> Term {
    Term::Float(Some(number.into()).filter(|number| !number.is_nan()).unwrap_or(f64::from_bits(0x7FF8 << 48)))
}

fn form_of<T: Attribute>(word: &str, items: &[T]) -> Result<Term, String> {
    Ok(Term::Form(word.into(), items.iter().map(T::to_term).collect::<Result<_, _>>()?))
}

fn each<T>(terms: &[Term], read: impl Fn(&Term) -> Option<T>) -> Option<Vec<T>> {
    terms.iter().map(read).collect()
}

impl Term {
    fn as_form(&self) -> Option<(&str, &[Term])> {
        if let Self::Form(word, arguments) = self { Some((word, arguments)) } else { None }
    }

    fn arguments_of(&self, expected: &str) -> Option<&[Term]> {
        self.as_form().filter(|&(word, _)| word == expected).map(|(_, arguments)| arguments)
    }

    fn as_integer<T: TryFrom<i128>>(&self) -> Option<T> {
        if let Self::Integer(number) = *self { number.try_into().ok() } else { None }
    }

    fn as_float(&self) -> Option<f64> {
        if let Self::Float(number) = *self { Some(number) } else { None }
    }

    fn as_name(&self) -> Option<Name> {
        if let Self::Text(text) = self { Some(text.clone()) } else { None }
    }
}

fn partition_term(partition: &Partition) -> Term {
    let Partition { idx, count, start, end, base, start_pct, end_pct } = *partition;
    form("partition", [idx, count, start, end, base].map(integer).into_iter().chain([start_pct, end_pct].map(float)))
}

fn partition_of(term: &Term) -> Option<Partition> {
    let [whole @ .., start_pct, end_pct] = term.arguments_of("partition")? else { return None };
    let [idx, count, start, end, base] = each(whole, Term::as_integer)?.try_into().ok()?;
    Some(Partition { idx, count, start, end, base, start_pct: start_pct.as_float()?, end_pct: end_pct.as_float()? })
}

fn producer_term(producer: &Producer) -> Term {
    let described = [text(producer.text.as_str()), text(producer.cardinality.as_str())];
    form("producer", described.into_iter().chain(producer.elements.iter().cloned().map(text)))
}

impl Attribute for Value {
    const EXPECTED: &str = "a value";

    fn to_term(&self) -> Result<Term, String> {
        fn lanes<Lane: Copy>(port: PortType, lanes: &[Lane], term: fn(Lane) -> Term) -> Term {
            form(port.keyword(), lanes.iter().copied().map(term))
        }
        Ok(match self {
            Value::None => form("none", []),
            Value::U64(number) => integer(*number),
            Value::I64(number) => form("i64", [integer(*number)]),
            Value::U128(number) => form("u128", [text(number.to_string())]),
            Value::I128(number) => form("i128", [text(number.to_string())]),
            Value::F64(number) => float(*number),
            Value::Bool(truth) => form(if *truth { "true" } else { "false" }, []),
            Value::Reg(view, bytes) => form(view.keyword(), [text(hex_of(bytes))]),
            Value::Str(string) => text(string.as_str()),
            Value::Bytes(bytes) => form("bytes", [text(hex_of(bytes))]),
            #[cfg(feature = "json")]
            Value::Json(json) => form("json", [json::to_term(json, 0)?]),
            Value::VecI8(vector) => lanes(PortType::VecI8, vector, integer),
            Value::VecI16(vector) => lanes(PortType::VecI16, vector, integer),
            Value::VecI32(vector) => lanes(PortType::VecI32, vector, integer),
            Value::VecI64(vector) => lanes(PortType::VecI64, vector, integer),
            Value::VecF16(vector) => lanes(PortType::VecF16, vector, float),
            Value::VecF32(vector) => lanes(PortType::VecF32, vector, float),
            Value::VecF64(vector) => lanes(PortType::VecF64, vector, float),
            Value::Ext(extension) => (extension.downcast_ref().map(partition_term))
                .or_else(|| {
                    Some(form("partitions", extension.downcast_ref::<PartitionList>()?.iter().map(partition_term)))
                })
                .or_else(|| extension.downcast_ref().map(producer_term))
                .ok_or("a host's extension value")?,
            Value::Handle(_) => return Err("a handle".into()),
        })
    }

    fn from_term(term: &Term) -> Option<Self> {
        let (word, arguments) = match term {
            Term::Integer(_) => return term.as_integer().map(Value::U64),
            Term::Float(number) => return Some(Value::F64(*number)),
            Term::Text(text) => return Some(Value::from(&**text)),
            Term::Form(word, arguments) => (&**word, &arguments[..]),
        };
        Some(match (word, arguments) {
            ("none", []) => Value::None,
            ("true" | "false", []) => Value::Bool(word == "true"),
            ("i64", [number]) => Value::I64(number.as_integer()?),
            ("u128", [Term::Text(digits)]) => Value::U128(digits.parse().ok()?),
            ("i128", [Term::Text(digits)]) => Value::I128(digits.parse().ok()?),
            ("bytes", [Term::Text(hex)]) => Value::Bytes(bytes_of_hex(hex)?),
            #[cfg(feature = "json")]
            ("json", [tree]) => Value::Json(json::from_term(tree)?.into()),
            ("vec_i8", lanes) => Value::VecI8(each(lanes, Term::as_integer)?),
            ("vec_i16", lanes) => Value::VecI16(each(lanes, Term::as_integer)?),
            ("vec_i32", lanes) => Value::VecI32(each(lanes, Term::as_integer)?),
            ("vec_i64", lanes) => Value::VecI64(each(lanes, Term::as_integer)?),
            ("vec_f16", lanes) => Value::VecF16(each(lanes, |lane| lane.as_float().map(f16::from_f64))?),
            ("vec_f32", lanes) => Value::VecF32(each(lanes, |lane| lane.as_float().map(|lane| lane as f32))?),
            ("vec_f64", lanes) => Value::VecF64(each(lanes, Term::as_float)?),
            ("partition", _) => partition_of(term)?.into(),
            ("partitions", items) => PartitionList(each(items, partition_of)?).into(),
            ("producer", [Term::Text(text)]) => Producer::of_text(text.to_string()).into(),
            ("producer", [Term::Text(text), Term::Text(cardinality), elements @ ..]) => {
                let (text, cardinality) = (text.to_string(), cardinality.to_string());
                Producer { text, cardinality, elements: each(elements, Term::as_name)? }.into()
            }
            (view, [Term::Text(hex)]) => Value::Reg(
                PortType::from_keyword(view).filter(|view| view.is_register())?,
                bytes_of_hex(hex)?.try_into().ok()?,
            ),
            _ => return None,
        })
    }
}

/// JSON is stored as a tree, because reading its text does not always give a float back exactly.
#[cfg(feature = "json")]
mod json {
    use serde_json::{Number, Value as Json};

    use super::{Term, each, float, form, text};

    const MAX_DEPTH: usize = 128;

    pub fn to_term(json: &Json, depth: usize) -> Result<Term, String> {
        if depth > MAX_DEPTH {
            return Err(format!("JSON nested deeper than {MAX_DEPTH}"));
        }
        let inner = |json| to_term(json, depth + 1);
        Ok(match json {
            Json::Null | Json::Bool(_) => form(&json.to_string(), []),
            Json::Number(number) => {
                number.as_i128().map_or_else(|| float(number.as_f64().unwrap_or(0.0)), Term::Integer)
            }
            Json::String(string) => text(string.as_str()),
            Json::Array(items) => form("array", items.iter().map(inner).collect::<Result<Vec<_>, _>>()?),
            Json::Object(members) => {
                let pairs = members.iter().flat_map(|(key, value)| [Ok(text(key.as_str())), inner(value)]);
                form("object", pairs.collect::<Result<Vec<_>, _>>()?)
            }
        })
    }

    pub fn from_term(term: &Term) -> Option<Json> {
        Some(match (term, term.as_form()) {
            (Term::Integer(number), _) => Json::Number(Number::from_i128(*number)?),
            (Term::Float(number), _) => Json::Number(Number::from_f64(*number)?),
            (Term::Text(text), _) => Json::from(&**text),
            (_, Some(("null", []))) => Json::Null,
            (_, Some((word @ ("true" | "false"), []))) => Json::Bool(word == "true"),
            (_, Some(("array", items))) => Json::Array(each(items, from_term)?),
            (_, Some(("object", pairs))) => {
                let member = |pair: &[Term]| Some((pair[0].as_name()?.to_string(), from_term(pair.get(1)?)?));
                Json::Object(pairs.chunks(2).map(member).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }
}

impl Attribute for LogicalType {
    const EXPECTED: &str =
        "a logical type: `date`, `timestamp`, `interval`, or a decimal of up to 18 digits such as `decimal(15, 2)`";

    fn to_term(&self) -> Result<Term, String> {
        Ok(match *self {
            Self::Decimal { precision, scale } => form("decimal", [integer(precision), integer(scale)]),
            Self::Date => form("date", []),
            Self::Timestamp => form("timestamp", []),
            Self::Interval => form("interval", []),
        })
    }

    fn from_term(term: &Term) -> Option<Self> {
        match term.as_form()? {
            ("decimal", [precision, scale]) => Self::decimal(precision.as_integer()?, scale.as_integer()?),
            (name, []) => Self::from_name(name),
            _ => None,
        }
    }
}

impl Attribute for HoleStyle {
    const EXPECTED: &str = "a hole's style, such as `raw` or `csv(decimals(2))`";

    fn to_term(&self) -> Result<Term, String> {
        let format = match self.format {
            HoleFormat::Base => None,
            HoleFormat::LowerHex => Some(form("lower_hex", [])),
            HoleFormat::UpperHex => Some(form("upper_hex", [])),
            HoleFormat::Decimals(count) => Some(form("decimals", [integer(count)])),
            HoleFormat::ZeroPadded(width) => Some(form("zero_padded", [integer(width)])),
            HoleFormat::RightAligned(width) => Some(form("right_aligned", [integer(width)])),
            HoleFormat::LeftAligned(width) => Some(form("left_aligned", [integer(width)])),
            HoleFormat::Compound(layout) => Some(form("compound", [text(layout.to_string())])),
            HoleFormat::Logical(logical) => Some(logical.to_term()?),
        };
        let style = form(self.encoding.word(), format);
        Ok(if self.required { form("required", [style]) } else { style })
    }

    fn from_term(term: &Term) -> Option<Self> {
        let (required, (encoding, formats)) = match term.as_form()? {
            ("required", [style]) => (true, style.as_form()?),
            style => (false, style),
        };
        let format = match formats {
            [] => HoleFormat::Base,
            [format] => match format.as_form()? {
                ("lower_hex", []) => HoleFormat::LowerHex,
                ("upper_hex", []) => HoleFormat::UpperHex,
                ("decimals", [count]) => HoleFormat::Decimals(count.as_integer()?),
                ("zero_padded", [width]) => HoleFormat::ZeroPadded(width.as_integer()?),
                ("right_aligned", [width]) => HoleFormat::RightAligned(width.as_integer()?),
                ("left_aligned", [width]) => HoleFormat::LeftAligned(width.as_integer()?),
                ("compound", [spelling]) => HoleFormat::parse(&spelling.as_name()?).ok()?,
                _ => HoleFormat::Logical(LogicalType::from_term(format)?),
            },
            _ => return None,
        };
        Some(Self { format, encoding: Encoding::from_word(encoding)?, required })
    }
}
