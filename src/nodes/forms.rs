//! Overloading. A name may have several *forms*: nodes of that name whose signatures differ.

use smallvec::SmallVec;

use super::{Node, Parameter, Role};
use crate::value::{PortType, Value};

/// An argument of a call, as far as choosing a form needs it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Given<'a> {
    pub label: Option<&'a str>,
    pub port: PortType,
    /// Whether it is known at build.
    pub known: bool,
}

/// How well an argument suits a parameter. The best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    /// A number becomes one of another type.
    Widened,
    Converted,
}

fn is_number(port: PortType) -> bool {
    port <= PortType::Bool
}

impl Parameter {
    /// Only a first form turns a number into text, so that `hash(1.5)` is refused and does not hash `"1.5"`.
    fn fit(&self, given: Given, is_first_form: bool) -> Option<Fit> {
        let wanted = match &self.role {
            Role::Wire(_) => self.wanted(given.port)?,
            Role::Constant(constant) if constant.port == PortType::U64 && given.port == PortType::I64 => return None,
            Role::Constant(constant) => Some(constant.port).filter(|_| given.known)?,
        };
        match given.port {
            port if port == wanted => Some(Fit::Exact),
            port if is_number(port) && is_number(wanted) => Some(Fit::Widened),
            port if is_first_form || port == PortType::Dyn => Some(Fit::Converted),
            _ => None,
        }
    }

    fn is_required(&self) -> bool {
        !self.variadic && !matches!(&self.role, Role::Constant(constant) if constant.default.is_some())
    }
}

impl Node {
    /// The node, and then each other form of its name.
    #[doc(hidden)]
    pub fn forms(&self) -> impl Iterator<Item = &Node> {
        std::iter::once(self).chain(&self.other_forms)
    }

    /// Adds a form. Where several fit as well, the earliest is chosen.
    #[inline(never)]
    pub(crate) fn or(mut self, form: Node) -> Self {
        debug_assert_eq!((form.name(), &form.malformed), (self.name(), &None));
        self.other_forms.push(form);
        self
    }

    pub(super) fn rename(&mut self, name: &str) {
        self.signature.text = self.signature.text.replacen(&*self.signature.name, name, 1).into();
        self.signature.name = name.into();
        for form in &mut self.other_forms {
            form.rename(name);
        }
    }

    /// The parameter of each argument, if the form takes that many and has those labels.
    fn parameters_of(&self, arguments: &[Given]) -> Option<SmallVec<[&Parameter; 4]>> {
        let parameters = &self.signature.parameters;
        let is_labelled = |parameter: &Parameter| arguments.iter().any(|given| given.label == Some(&parameter.name));
        let mut unlabelled = parameters.iter().filter(|parameter| !is_labelled(parameter)).peekable();
        let mut taken = SmallVec::new();
        for given in arguments {
            taken.push(match given.label {
                Some(label) => parameters.iter().find(|parameter| &*parameter.name == label)?,
                None => match unlabelled.next_if(|parameter| !parameter.variadic) {
                    Some(parameter) => parameter,
                    None => *unlabelled.peek()?,
                },
            });
        }
        if unlabelled.any(Parameter::is_required) { None } else { Some(taken) }
    }

    /// The form that suits the arguments best. If none does, it is the one whose refusal says most.
    pub(crate) fn form_for(&self, arguments: &[Given]) -> &Node {
        let (mut best, mut best_rank) = (self, (usize::MAX, Fit::Converted));
        for (index, form) in self.forms().enumerate() {
            let Some(parameters) = form.parameters_of(arguments) else { continue };
            let (mut misfits, mut worst) = (0, Fit::Exact);
            for (parameter, &given) in parameters.iter().zip(arguments) {
                match parameter.fit(given, index == 0) {
                    Some(fit) => worst = worst.max(fit),
                    None => misfits += 1,
                }
            }
            if (misfits, worst) == (0, Fit::Exact) {
                return form;
            }
            if (misfits, worst) < best_rank {
                (best, best_rank) = (form, (misfits, worst));
            }
        }
        best
    }

    /// Whether every form that has a parameter at this place wants an integer there.
    pub(crate) fn wants_integer_at(&self, place: usize) -> bool {
        let mut parameters = self.forms().filter_map(|form| {
            let parameters = &form.signature.parameters;
            parameters.get(place).or(parameters.last().filter(|last| last.variadic))
        });
        parameters.next().is_some_and(Parameter::wants_integer) && parameters.all(Parameter::wants_integer)
    }

    /// The form that a stored call is of, and its result types; or what is wrong with it for the first form.
    #[inline]
    pub(crate) fn check(
        &self,
        wires: &[PortType],
        constants: &[Value],
    ) -> Result<(&Node, SmallVec<[PortType; 8]>), String> {
        let why = match self.signature.check(wires, constants) {
            Ok(results) => return Ok((self, results)),
            Err(why) => why,
        };
        let mut others = self.other_forms.iter();
        others.find_map(|form| Some((form, form.signature.check(wires, constants).ok()?))).ok_or(why)
    }
}
