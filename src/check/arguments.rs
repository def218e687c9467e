//! Which parameter each argument of a call goes to.

use smallvec::SmallVec;

use super::checker::{Checked, Checker, Reported};
use crate::diagnostic::{Code, Fault, Offset, nearest};
use crate::map::Map;
use crate::nodes::{Node, Role};
use crate::syntax::ast::{Argument, Expr, Word};

/// For each argument, the index of its parameter.
pub(super) type Places = SmallVec<[usize; 8]>;

/// The parameters of a node, a module or an intrinsic.
pub(super) struct Parameters<'p> {
    pub call: Word<'p>,
    pub names: &'p [&'p str],
    /// The parameter that takes every further argument without a label.
    pub variadic: Option<usize>,
    /// Whether an argument without a label passes over the parameters that labels have taken, as a node's does.
    pub skips_labelled: bool,
    /// Words the parameters, for a hint.
    pub signature: &'p dyn Fn() -> String,
}

impl Node {
    /// Whether a string given as this argument is taken as written, braces and all.
    pub(super) fn is_verbatim(&self, place: usize, argument: &Argument) -> bool {
        let mut parameters = self.signature.parameters[self.signature.supplied.count()..].iter().enumerate();
        let parameter = match argument.label {
            Some(label) => parameters.find(|(_, parameter)| &*parameter.name == label.text),
            None => parameters.find(|&(index, parameter)| index == place || parameter.variadic),
        };
        self.verbatim && parameter.is_some_and(|(_, parameter)| matches!(parameter.role, Role::Constant(_)))
    }
}

impl<'a> Checker<'a> {
    /// A label picks its parameter, and the other arguments go to the parameters in order.
    pub fn places(&mut self, parameters: &Parameters, arguments: &[Argument<'a>]) -> Checked<Places> {
        let Parameters { call, names, variadic, skips_labelled, signature } = *parameters;
        let mut is_taken: SmallVec<[bool; 16]> = SmallVec::from_elem(false, names.len());
        let (mut places, mut next_free, mut by_name) = (Places::new(), 0, None);
        for argument in arguments {
            while skips_labelled && next_free < names.len() && is_taken[next_free] && Some(next_free) != variadic {
                next_free += 1;
            }
            let place = match argument.label {
                Some(label) => {
                    let index = || names.iter().copied().zip(0..).collect::<Map<_, usize>>();
                    by_name.get_or_insert_with(index).get(label.text).copied()
                }
                None => Some(next_free).filter(|&place| place < names.len()),
            };
            let fault = |at, message| Fault::new(Code::Arguments, at, message).hint(format!("it is `{}`", signature()));
            let fault = match (place, argument.label) {
                (Some(place), _) if !is_taken[place] || Some(place) == variadic => {
                    is_taken[place] = true;
                    next_free += usize::from(argument.label.is_none() && Some(place) != variadic);
                    places.push(place);
                    continue;
                }
                (Some(place), label) => {
                    let at = label.map_or(argument.value.at, |label| label.at);
                    fault(at, format!("`{}` of `{}` already has an argument", names[place], call.text))
                }
                (_, Some(Word { text, at })) => {
                    let message = format!("expected a parameter of `{}`, found the label `{text}`", call.text);
                    let mut fault = fault(at, message);
                    if let (Some(near), Some(hint)) = (nearest(text, names.iter().copied()), &mut fault.hint) {
                        *hint = format!("did you mean `{near}`? {hint}");
                    }
                    fault
                }
                (_, None) => {
                    let message = format!(
                        "expected at most {} for `{}`, found {}",
                        count(names.len(), "argument"),
                        call.text,
                        arguments.len()
                    );
                    fault(argument.value.at, message)
                }
            };
            return Err(self.report(fault));
        }
        Ok(places)
    }

    pub fn missing_argument(&mut self, parameters: &Parameters, place: usize) -> Reported {
        let Parameters { call, names, signature, .. } = parameters;
        let message = format!("expected an argument for `{}` of `{}`, found none", names[place], call.text);
        self.refuse(Code::Arguments, call.at, message, format!("it is `{}`", signature()))
    }

    /// The arguments of a call that needs one for each of `names`, in the order of those.
    pub fn intrinsic_arguments<const N: usize>(
        &mut self,
        text: &str,
        names: [&str; N],
        arguments: &[Argument<'a>],
        at: Offset,
    ) -> Checked<[&'a Expr<'a>; N]> {
        let signature = &|| format!("{text}({})", names.join(", "));
        let parameters =
            Parameters { call: Word { text, at }, names: &names, variadic: None, skips_labelled: true, signature };
        let places = self.places(&parameters, arguments)?;
        let found: [_; N] = std::array::from_fn(|place| places.iter().position(|&taken| taken == place));
        match found.iter().position(Option::is_none) {
            Some(place) => Err(self.missing_argument(&parameters, place)),
            None => Ok(found.map(|index| arguments[index.unwrap_or_default()].value)),
        }
    }
}

pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
