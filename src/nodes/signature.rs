//! A node's signature, and the notation that it is declared in.

use smallvec::SmallVec;

use crate::value::{PortType, Value};

#[derive(Clone, Debug, Default)]
pub(crate) struct Signature {
    pub name: Box<str>,
    pub parameters: Vec<Parameter>,
    results: Results,
    /// As declared, without the hints.
    pub text: Box<str>,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: Box<str>,
    pub role: Role,
    /// Whether it takes any number of arguments.
    pub variadic: bool,
    pub hint: Option<Hint>,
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
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && text.bytes().next().is_some_and(|first| !first.is_ascii_digit())
}

impl Parameter {
    fn parse(text: &str) -> Result<Self, String> {
        let (name, rest) = text.split_once(':').ok_or_else(|| format!("expected `name: type`, found `{text}`"))?;
        let (rest, default) = rest.split_once('=').map_or((rest, None), |(rest, default)| (rest, Some(default.trim())));
        let (rest, hint) = match rest.split_once('@').map(|(rest, hint)| (rest, hint.trim())) {
            None => (rest, None),
            Some((rest, "counter")) => (rest, Some(Hint::Counter)),
            Some((rest, "hash")) => (rest, Some(Hint::Hash)),
            Some((rest, "unit")) => (rest, Some(Hint::Unit)),
            Some((_, other)) => return Err(format!("expected `@counter`, `@hash` or `@unit`, found `@{other}`")),
        };
        let (keyword, variadic) = rest.trim().strip_suffix("...").map_or((rest.trim(), false), |rest| (rest, true));
        let (name, role) = match name.strip_prefix('#') {
            Some(name) => (name, Role::Constant(Constant::parse(port(keyword)?, default)?)),
            None if default.is_some() => return Err(format!("the wire `{name}` cannot have a default")),
            None => (name, Role::Wire((keyword != "any").then(|| port(keyword)).transpose()?)),
        };
        Ok(Self { name: name.trim().into(), role, variadic, hint })
    }
}

impl Constant {
    fn parse(port: PortType, default: Option<&str>) -> Result<Self, String> {
        let read: fn(&str) -> Option<Value> = match port {
            PortType::U64 => |text| text.parse().ok().map(Value::U64),
            PortType::F64 => |text| text.parse().ok().map(Value::F64),
            PortType::Str => |text| Some(text.strip_prefix('"')?.strip_suffix('"')?.into()),
            other => return Err(format!("expected a constant of type u64, f64 or str, found {other}")),
        };
        let read = |text| read(text).ok_or_else(|| format!("expected a default of type {port}, found `{text}`"));
        Ok(Self { port, default: default.map(read).transpose()? })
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
        let parameters = items(list).map(Parameter::parse).collect::<Result<Vec<_>, _>>()?;
        let results = match results.trim() {
            "same" => Results::Same,
            results => match results.strip_suffix("...") {
                Some(keyword) => Results::EachConstant(port(keyword)?),
                None => {
                    let keyword = |item: &str| port(item.rsplit(':').next().unwrap_or(item));
                    Results::Fixed(items(results.trim_matches(['(', ')'])).map(keyword).collect::<Result<_, _>>()?)
                }
            },
        };
        let text = [" @counter", " @hash", " @unit"].iter().fold(text.to_owned(), |text, hint| text.replace(hint, ""));
        Ok(Self { name: name.into(), parameters, results, text: text.into() })
    }

    pub fn wires(&self) -> impl Iterator<Item = &Parameter> + Clone {
        self.parameters.iter().filter(|parameter| matches!(parameter.role, Role::Wire(_)))
    }

    pub fn constants(&self) -> impl Iterator<Item = (&Parameter, &Constant)> + Clone {
        self.parameters.iter().filter_map(|parameter| match &parameter.role {
            Role::Constant(constant) => Some((parameter, constant)),
            Role::Wire(_) => None,
        })
    }

    /// The parameter of each of `count` wires, if the node takes that many. Variadic runs share the surplus evenly.
    pub fn wire_parameters(&self, count: usize) -> Option<impl Iterator<Item = &Parameter>> {
        let runs = self.wires().filter(|parameter| parameter.variadic).count();
        let surplus = count.checked_sub(self.wires().count() - runs)?;
        let each = surplus.checked_div(runs).unwrap_or(0);
        let repeated = move |parameter| std::iter::repeat_n(parameter, Parameter::times(parameter, each));
        (each * runs == surplus).then(|| self.wires().flat_map(repeated))
    }

    /// Whether a call's result follows an argument's type, or there may be several.
    pub fn is_late(&self) -> bool {
        !matches!(&self.results, Results::Fixed(ports) if ports.len() == 1)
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
    pub fn check(&self, wires: &[PortType], constants: &[Value]) -> Result<SmallVec<[PortType; 8]>, String> {
        let misfit = |what: String| format!("`{}` {what}", self.text);
        let parameters = self.wire_parameters(wires.len());
        let mut first_any = None;
        for (parameter, &found) in
            parameters.ok_or_else(|| misfit(format!("cannot take {} wires", wires.len())))?.zip(wires)
        {
            match parameter.role {
                Role::Wire(Some(expected)) if expected != found => {
                    return Err(misfit(format!("expects {expected} for `{}`, found {found}", parameter.name)));
                }
                Role::Wire(None) => first_any = first_any.or(Some(found)),
                _ => {}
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
}

impl Parameter {
    fn times(&self, if_variadic: usize) -> usize {
        if self.variadic { if_variadic } else { 1 }
    }
}
