//! Which outputs each block writes.

use dynadat::{Declaration, Origin, Outline};

use crate::arguments::{self, Emit, Run};
use crate::report::{Failure, Outcome};

/// A block that gives rows, or one that only opens its traversals.
pub enum Block {
    Rows(Vec<String>),
    Bodies(Vec<Block>),
}

/// The names of `--outputs`.
fn listed(arguments: &Run) -> Option<Vec<&str>> {
    arguments.outputs.as_deref().map(arguments::names)
}

/// The names that the flags ask for in place of the default.
pub fn requested(arguments: &Run) -> Option<Vec<&str>> {
    if let Some(Emit::Tile(name)) = &arguments.emit { Some(vec![name]) } else { listed(arguments) }
}

impl Block {
    pub fn of_root(root: Outline, arguments: &Run) -> Outcome<Self> {
        Self::of(root, &mut Vec::new(), true, arguments)
    }

    /// `visible` holds the outputs of the blocks around this one.
    fn of<'a>(outline: Outline<'a>, visible: &mut Vec<&'a str>, is_root: bool, arguments: &Run) -> Outcome<Self> {
        let (outputs, outer) = (outline.outputs(), visible.len());
        visible.extend(outputs.iter().map(|output| output.name));
        let block = if outline.bodies().len() > 0 && (is_root || arguments.nested) {
            Self::Bodies(
                outline.bodies().map(|body| Self::of(body, visible, false, arguments)).collect::<Outcome<_>>()?,
            )
        } else {
            let place = match outline.position() {
                _ if is_root => "the program".to_owned(),
                Some(position) => format!("the body of the `for` at {position}"),
                None => "the body of a `for`".to_owned(),
            };
            let requested = requested(arguments);
            let mut named = listed(arguments).into_iter().chain(requested.clone()).flatten();
            if let Some(name) = named.find(|name| !visible.contains(name)) {
                return Err(unknown(name, &place, visible));
            }
            let defaults = || {
                outputs
                    .iter()
                    .filter(|output| is_default(output, is_root, arguments))
                    .map(|output| output.name)
                    .collect()
            };
            let names: Vec<_> = requested.unwrap_or_else(defaults);
            if names.is_empty() && arguments.emit.is_some() {
                return Err(Failure::of(format!(
                    "`--emit` has no outputs to write in {place}; name some with `--outputs`"
                )));
            }
            Self::Rows(names.into_iter().map(Into::into).collect())
        };
        visible.truncate(outer);
        Ok(block)
    }

    /// The columns of all the rows that it gives, if one body gives them all.
    pub fn only_columns(&self) -> Option<&[String]> {
        match self {
            Self::Rows(names) => Some(names),
            Self::Bodies(bodies) if bodies.len() == 1 => bodies[0].only_columns(),
            Self::Bodies(_) => None,
        }
    }
}

fn is_default(output: &Declaration, is_root: bool, arguments: &Run) -> bool {
    match output.origin {
        _ if output.name.starts_with("__") => false,
        Origin::Binding => is_root || arguments.emit.is_some() || !(output.shared || output.captured),
        Origin::Tile => is_root || arguments.emit.is_none(),
        _ => false,
    }
}

fn unknown(name: &str, place: &str, visible: &[&str]) -> Failure {
    let scored = visible.iter().map(|known| (strsim::osa_distance(name, known), known));
    let nearest = scored.filter(|&(edits, _)| edits <= name.len().div_ceil(3)).min();
    let hint = nearest.map_or_else(String::new, |(_, known)| format!("; did you mean `{known}`?"));
    Failure::of(format!("expected an output of {place}, found `{name}`{hint}"))
}
