//! A node's signature, and the notation that it is declared in.

use smallvec::SmallVec;

use super::span::Span;
use super::{Reach, Refusal, conversion};
use crate::syntax::is_draw_family;
use crate::value::{LogicalType, PortType, Value};

#[derive(Clone, Debug, Default)]
pub(crate) struct Signature {
    pub name: Box<str>,
    pub parameters: Vec<Parameter>,
    /// How many of them are single wires, and how many are variadic runs of wires.
    wire_counts: (usize, usize),
    results: Results,
    /// What its one result stands for.
    pub logical: Option<LogicalType>,
    /// Whether that, or a wire, has a logical type.
    pub has_logical: bool,
    pub supplied: Supplied,
    /// As declared, without the hints, the ranges and what is supplied.
    pub text: Box<str>,
}

/// The leading wires of a draw, which the checker gives it and programs do not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Supplied {
    #[default]
    Nothing,
    /// `word: u64`: its random bits.
    Word,
    /// `row: u64, key: u64`: the row's number, and bits that are the same in every row.
    RowAndKey,
}

impl Supplied {
    fn of(name: &str, parameters: &str) -> Self {
        let mut parameters = items(parameters);
        match (parameters.next(), parameters.next()) {
            _ if !name.contains('.') => Self::Nothing,
            (Some("row: u64"), Some("key: u64")) => Self::RowAndKey,
            (Some(first), _) if split_off(first, "@").0 == "word: u64" => Self::Word,
            _ => Self::Nothing,
        }
    }

    pub fn count(self) -> usize {
        match self {
            Self::Nothing => 0,
            Self::Word => 1,
            Self::RowAndKey => 2,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: Box<str>,
    pub role: Role,
    /// Whether it takes any number of arguments.
    pub variadic: bool,
    pub hint: Option<Hint>,
    /// What its wire, which is then an `i64`, stands for.
    pub logical: Option<LogicalType>,
    /// Whether it is an `int`: a wire that takes a `u64` or an `i64` as it is.
    is_int: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Role {
    /// A wire of this type, or of any.
    Wire(Option<PortType>),
    Constant(Constant),
}

#[derive(Clone, Debug)]
pub(crate) struct Constant {
    /// `u64`, `f64` or `str`.
    pub port: PortType,
    pub default: Option<Value>,
    pub span: Option<Span>,
}

/// What a wire should carry for the node to do what its name says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hint {
    /// Any number: the node hashes it, or steps through it.
    Counter,
    /// An already hashed number.
    Hash,
    /// A float from 0 to 1.
    Unit,
    /// A float that is usually from 0 to 1, and never a hash.
    Share,
    /// The word of a `chance` or a `blend`.
    Chance,
    /// Any word, that of a `chance` too: the node tests it, or passes its bits on.
    Bits,
    /// A number other than 0.
    Divisor,
    /// The count of a shift.
    Shift,
}

impl Hint {
    fn parse(word: &str) -> Result<Self, String> {
        Ok(match word {
            "counter" => Self::Counter,
            "hash" => Self::Hash,
            "unit" => Self::Unit,
            "share" => Self::Share,
            "chance" => Self::Chance,
            "bits" => Self::Bits,
            "divisor" => Self::Divisor,
            "shift" => Self::Shift,
            _ => return Err(format!("expected `@counter`, `@hash` or `@unit`, found `@{word}`")),
        })
    }
}

#[derive(Clone, Debug, Default)]
enum Results {
    Fixed(Vec<PortType>),
    /// One, of the type of the first wire that takes any type.
    #[default]
    Same,
    /// One of this type for each constant.
    EachConstant(PortType),
}

fn port(keyword: &str) -> Result<PortType, String> {
    PortType::from_keyword(keyword.trim()).ok_or_else(|| format!("expected a type, found `{}`", keyword.trim()))
}

/// Splits at the commas outside quotes.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let separates = move |character| {
        quoted ^= character == '"';
        character == ',' && !quoted
    };
    list.split(separates).map(str::trim).filter(|item| !item.is_empty())
}

fn is_name(text: &str) -> bool {
    let text = text.split_once('.').filter(|(family, _)| is_draw_family(family)).map_or(text, |(_, member)| member);
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && text.bytes().next().is_some_and(|first| !first.is_ascii_digit())
}

/// Splits at `mark`, if it is there.
fn split_off<'a>(text: &'a str, mark: &str) -> (&'a str, Option<&'a str>) {
    text.split_once(mark).map_or((text.trim(), None), |(before, after)| (before.trim(), Some(after.trim())))
}

impl Parameter {
    /// Also appends the parameter as a reader is shown it.
    fn parse(text: &str, shown: &mut String) -> Result<Self, String> {
        let (name, rest) = text.split_once(':').ok_or_else(|| format!("expected `name: type`, found `{text}`"))?;
        // The `=` of a range follows its dots.
        let equals = rest.match_indices('=').map(|(at, _)| at).find(|&at| !rest[..at].ends_with(".."));
        let (rest, default) = equals.map_or((rest, None), |at| (&rest[..at], Some(rest[at + 1..].trim())));
        let (rest, hint) = split_off(rest, "@");
        let (written, span) = split_off(rest, " in ");
        shown.extend([name.trim(), ": ", written]);
        shown.extend(default.into_iter().flat_map(|default| [" = ", default]));

        let (keyword, variadic) = written.strip_suffix("...").map_or((written, false), |keyword| (keyword, true));
        let (hint, span) = (hint.map(Hint::parse).transpose()?, span.map(Span::parse).transpose()?);
        let logical = LogicalType::from_name(keyword);
        let (name, role) = match name.strip_prefix('#') {
            Some(name) => (name, Role::Constant(Constant::parse(port(keyword)?, default, span)?)),
            None if default.is_some() => return Err(format!("the wire `{name}` cannot have a default")),
            None if span.is_some() => return Err(format!("the wire `{name}` cannot have a range")),
            None if matches!(keyword, "any" | "int") => (name, Role::Wire(None)),
            None if logical.is_some() => (name, Role::Wire(Some(PortType::I64))),
            None => (name, Role::Wire(Some(port(keyword)?))),
        };
        Ok(Self { name: name.trim().into(), role, variadic, hint, logical, is_int: keyword == "int" })
    }

    /// The type that a wire of type `found` must have after implicit conversion, if there is such a conversion.
    #[inline]
    pub fn wanted(&self, found: PortType) -> Option<PortType> {
        match self.role {
            Role::Wire(Some(port)) if port == found => Some(port),
            _ => self.wanted_of_other(found),
        }
    }

    fn wanted_of_other(&self, found: PortType) -> Option<PortType> {
        let reaches = |to| found == to || found == PortType::Dyn || conversion(found, to) == Some(Reach::Implicit);
        match self.role {
            Role::Wire(Some(port)) => Some(port).filter(|&port| reaches(port)),
            Role::Wire(None) if !self.is_int => Some(found),
            Role::Wire(None) if found == PortType::Dyn => Some(PortType::I64),
            Role::Wire(None) => [PortType::U64, PortType::I64].into_iter().find(|&port| reaches(port)),
            Role::Constant(_) => None,
        }
    }

    /// Whether a wire of this type needs no conversion.
    pub fn takes(&self, found: PortType) -> bool {
        match self.role {
            Role::Wire(Some(port)) => port == found,
            _ => !self.is_int || matches!(found, PortType::U64 | PortType::I64),
        }
    }

    pub fn wants_integer(&self) -> bool {
        match &self.role {
            Role::Wire(port) => self.is_int || port.is_some_and(|port| port <= PortType::I128),
            Role::Constant(constant) => constant.port == PortType::U64,
        }
    }

    /// What to write in place of a constant that is of the wrong kind.
    pub fn fix_for_kind(&self, found: &Value) -> Option<String> {
        let Role::Constant(constant) = &self.role else { return None };
        let fix = match (constant.port, found) {
            (PortType::Str, Value::U64(_)) => "quote it, or use `fixed_values_u64`",
            (PortType::Str, _) => "quote it, or use `fixed_values_f64`",
            (_, Value::Str(_)) if self.variadic => "remove the quotes, or use `fixed_values_str`",
            (_, Value::Str(_)) => "remove the quotes",
            (PortType::U64, _) if self.variadic => "write whole numbers with no sign, or use `fixed_values_f64`",
            (PortType::U64, _) => "for a fraction or a negative number use an operator, or `hash_range_i64`",
            _ => return None,
        };
        Some(fix.into())
    }

    fn is_wire(&self) -> bool {
        matches!(self.role, Role::Wire(_))
    }

    fn times(&self, if_variadic: usize) -> usize {
        if self.variadic { if_variadic } else { 1 }
    }
}

impl Constant {
    fn parse(port: PortType, default: Option<&str>, span: Option<Span>) -> Result<Self, String> {
        let read: fn(&str) -> Option<Value> = match port {
            PortType::U64 => |text| text.parse().ok().map(Value::U64),
            PortType::F64 => |text| text.parse().ok().map(Value::F64),
            PortType::Str => |text| Some(text.strip_prefix('"')?.strip_suffix('"')?.into()),
            other => return Err(format!("expected a constant of type u64, f64 or str, found {other}")),
        };
        let read = |text| read(text).ok_or_else(|| format!("expected a default of type {port}, found `{text}`"));
        Ok(Self { port, default: default.map(read).transpose()?, span })
    }
}

impl Signature {
    /// See [`super::Node::new`] for the notation.
    pub fn parse(text: &str) -> Result<Self, String> {
        let parts = text.split_once('(').and_then(|(name, rest)| Some((name.trim(), rest.rsplit_once("->")?)));
        let parts = parts.and_then(|(name, (list, results))| Some((name, list.trim().strip_suffix(')')?, results)));
        let Some((name, list, results)) = parts.filter(|(name, ..)| is_name(name)) else {
            return Err(format!("expected `name(parameters) -> type`, found `{text}`"));
        };
        let (mut parameters, mut shown) = (Vec::new(), String::with_capacity(text.len()));
        shown.extend([name, "("]);
        let supplied = Supplied::of(name, list);
        for item in items(list) {
            shown.push_str(if parameters.len() <= supplied.count() { "" } else { ", " });
            let mut unshown = String::new();
            let shown = if parameters.len() < supplied.count() { &mut unshown } else { &mut shown };
            parameters.push(Parameter::parse(item, shown)?);
        }
        shown.extend([") -> ", results.trim()]);
        let logical = LogicalType::from_name(results.trim());
        let has_logical = logical.is_some() || parameters.iter().any(|parameter| parameter.logical.is_some());
        let results = match results.trim() {
            _ if logical.is_some() => Results::Fixed(vec![PortType::I64]),
            "same" => Results::Same,
            results => match results.strip_suffix("...") {
                Some(keyword) => Results::EachConstant(port(keyword)?),
                None => {
                    let keyword = |item: &str| port(item.rsplit(':').next().unwrap_or(item));
                    Results::Fixed(items(results.trim_matches(['(', ')'])).map(keyword).collect::<Result<_, _>>()?)
                }
            },
        };
        let wires = |variadic| parameters.iter().filter(|each| each.is_wire() && each.variadic == variadic).count();
        let wire_counts = (wires(false), wires(true));
        Ok(Self {
            name: name.into(),
            parameters,
            wire_counts,
            results,
            logical,
            has_logical,
            supplied,
            text: shown.into(),
        })
    }

    pub fn wires(&self) -> impl Iterator<Item = &Parameter> + Clone {
        self.parameters.iter().filter(|parameter| parameter.is_wire())
    }

    pub fn constants(&self) -> impl Iterator<Item = (&Parameter, &Constant)> + Clone {
        self.parameters.iter().filter_map(|parameter| match &parameter.role {
            Role::Constant(constant) => Some((parameter, constant)),
            Role::Wire(_) => None,
        })
    }

    /// The parameter of each of `count` wires, if the node takes that many. Variadic runs share the surplus evenly.
    #[inline]
    pub fn wire_parameters(&self, count: usize) -> Option<impl Iterator<Item = &Parameter>> {
        let (singles, runs) = self.wire_counts;
        let surplus = count.checked_sub(singles)?;
        let each = surplus.checked_div(runs).unwrap_or(0);
        let (mut rest, mut given) = (&self.parameters[..], 0);
        let next = move || {
            loop {
                let parameter = rest.first()?;
                if parameter.is_wire() && given < parameter.times(each) {
                    given += 1;
                    return Some(parameter);
                }
                (rest, given) = (&rest[1..], 0);
            }
        };
        (each * runs == surplus).then(|| std::iter::from_fn(next))
    }

    /// A quick yes for the usual call, which has one result, no variadic run and no `any`. After a no, `check`
    /// decides. A wire that is `None` fits nothing.
    #[inline]
    pub fn plainly_fits(
        &self,
        mut wires: impl Iterator<Item = Option<PortType>>,
        mut constants: &[Value],
        result: PortType,
    ) -> bool {
        let takes = |parameter: &Parameter| match &parameter.role {
            _ if parameter.variadic => false,
            Role::Wire(port) => port.is_some() && wires.next() == Some(*port),
            Role::Constant(constant) => matches!(
                (constant.port, constants.split_off_first()),
                (PortType::U64, Some(Value::U64(_)))
                    | (PortType::F64, Some(Value::F64(_)))
                    | (PortType::Str, Some(Value::Str(_)))
            ),
        };
        self.parameters.iter().all(takes)
            && wires.next().is_none()
            && constants.is_empty()
            && matches!(&self.results, Results::Fixed(ports) if ports[..] == [result])
    }

    /// The result types of a call, once its wires are adapted and its constants complete; or what is wrong with it.
    #[inline]
    pub fn check(&self, wires: &[PortType], constants: &[Value]) -> Result<SmallVec<[PortType; 8]>, String> {
        if let Results::Fixed(ports) = &self.results
            && let [result] = ports[..]
            && self.plainly_fits(wires.iter().copied().map(Some), constants, result)
        {
            return Ok(SmallVec::from_buf_and_len([result; 8], 1));
        }
        self.check_unusual(wires, constants)
    }

    fn check_unusual(&self, wires: &[PortType], constants: &[Value]) -> Result<SmallVec<[PortType; 8]>, String> {
        let misfit = |what: String| format!("`{}` {what}", self.text);
        let parameters = self.wire_parameters(wires.len());
        let mut first_any = None;
        for (parameter, &found) in
            parameters.ok_or_else(|| misfit(format!("cannot take {} wires", wires.len())))?.zip(wires)
        {
            if !parameter.takes(found) {
                let expected = if let Role::Wire(Some(port)) = parameter.role { port.keyword() } else { "u64 or i64" };
                return Err(misfit(format!("expects {expected} for `{}`, found {found}", parameter.name)));
            }
            if matches!(parameter.role, Role::Wire(None)) {
                first_any = first_any.or(Some(found));
            }
        }
        let mut rest = constants;
        for (parameter, constant) in self.constants() {
            let taken = rest.split_off(..parameter.times(rest.len()));
            if !taken.is_some_and(|taken| taken.iter().all(|value| value.as_ref().kind() == Some(constant.port))) {
                return Err(misfit(format!("expects a constant of type {} for `{}`", constant.port, parameter.name)));
            }
        }
        let results: SmallVec<_> = match &self.results {
            _ if !rest.is_empty() => return Err(misfit(format!("cannot take {} constants", constants.len()))),
            Results::Fixed(ports) => SmallVec::from_slice(ports),
            Results::Same => first_any.into_iter().collect(),
            Results::EachConstant(port) => SmallVec::from_elem(*port, constants.len()),
        };
        if results.is_empty() { Err(misfit("needs more arguments to give a result".into())) } else { Ok(results) }
    }

    /// Refuses a constant that lies outside its range.
    pub fn check_spans(&self, constants: &[Value]) -> Result<(), Refusal> {
        let mut rest = constants;
        for (parameter, constant) in self.constants() {
            let taken = rest.split_off(..parameter.times(rest.len())).unwrap_or_default();
            let Some(span) = constant.span else { continue };
            if let Some(value) = taken.iter().find(|value| !span.holds(value)) {
                let expected = span.expected_of(value);
                return Err(format!("expected `{}` to be {expected}, found {value}", parameter.name).into());
            }
        }
        Ok(())
    }
}
