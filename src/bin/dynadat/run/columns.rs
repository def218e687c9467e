//! Which outputs each block computes, and how they are written.

use dynadat::{Declaration, Node, Origin, Outline, PortType, Registry, RowFormat};

use crate::arguments::{self, Columnar, Emit, Layout, Run};
use crate::report::{Failure, Outcome};

/// A block that gives rows, or one that only opens its traversals.
pub enum Block {
    Rows(Columns),
    Bodies(Vec<Block>),
}

pub struct Columns {
    pub names: Vec<String>,
    pub shown: Shown,
    /// Whether computing them calls `emit_row`.
    pub has_own_rows: bool,
    place: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Not,
    As(RowFormat),
    /// As a `map` row behind the numbers of its traversal, activation and cycle.
    Numbered,
    InColumns(Columnar),
}

/// What the flags ask of the columns.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub emit: Option<&'a Emit>,
    pub names: Option<&'a [&'a str]>,
}

/// The names that the flags ask for in place of the default.
pub fn requested(arguments: &Run) -> Outcome<Option<Vec<&str>>> {
    match (&arguments.emit, &arguments.outputs) {
        (Some(Emit::Tile(name)), Some(_)) => {
            Err(Failure::of(format!("`--emit tile:{name}` writes only `{name}`; leave out `--outputs`")))
        }
        (Some(Emit::Tile(name)), None) => Ok(Some(vec![name])),
        (_, list) => Ok(list.as_deref().map(arguments::names)),
    }
}

impl Block {
    pub fn of_root(root: Outline, choice: Choice) -> Outcome<Self> {
        Self::of(root, true, choice)
    }

    fn of(outline: Outline, is_root: bool, choice: Choice) -> Outcome<Self> {
        if outline.bodies().len() == 0 {
            return Columns::of(outline, is_root, choice).map(Self::Rows);
        }
        outline.bodies().map(|body| Self::of(body, false, choice)).collect::<Outcome<_>>().map(Self::Bodies)
    }

    /// The columns of each block that gives rows.
    pub fn leaves(&self) -> Vec<&Columns> {
        match self {
            Self::Rows(columns) => vec![columns],
            Self::Bodies(bodies) => bodies.iter().flat_map(Self::leaves).collect(),
        }
    }

    /// The columns of the whole file, if its format has one set of them.
    pub fn file_columns(&self) -> Outcome<Option<&Columns>> {
        let leaves = self.leaves();
        let has_one_set = |leaf: &&&Columns| matches!(leaf.shown, Shown::As(RowFormat::Csv) | Shown::InColumns(_));
        let Some(&first) = leaves.iter().find(has_one_set) else { return Ok(None) };
        let Some(other) = leaves.iter().find(|leaf| leaf.names != first.names || leaf.shown != first.shown) else {
            return Ok(Some(first));
        };
        let file = if let Shown::InColumns(format) = first.shown { format.to_string() } else { "a CSV file".into() };
        Err(Failure::of(format!(
            "{file} has one set of columns, but {} gives {} and {} gives {}; use `--emit jsonl`, or choose with `--outputs`",
            first.place,
            first.described(),
            other.place,
            other.described()
        )))
    }
}

impl Columns {
    fn of(outline: Outline, is_root: bool, choice: Choice) -> Outcome<Self> {
        let place = match outline.position() {
            _ if is_root => "the program".to_owned(),
            Some(position) => format!("the body of the `for` at {position}"),
            None => "the body of a `for`".to_owned(),
        };
        let outputs = outline.outputs();
        let shows_fixed = is_root || choice.emit.is_some();
        let names = match choice.names {
            Some(names) => known(names, &outputs, &place)?,
            None => outputs.iter().filter(|output| is_default(output, shows_fixed)).map(|output| output.name).collect(),
        };
        if names.is_empty() && choice.emit.is_some() {
            return Err(Failure::of(format!(
                "`--emit` has no outputs to write in {place}; name some with `--outputs`"
            )));
        }
        let own_formats = own_formats(outline, &names);
        let shown = match choice.emit.map(Emit::layout) {
            None if is_root || !own_formats.is_empty() => Shown::Not,
            None => Shown::Numbered,
            Some(Layout::Lines(format)) if own_formats.is_empty() => Shown::As(format),
            Some(Layout::Lines(format)) => beside_own_rows(outline, &names, format, &own_formats)?,
            Some(Layout::Columns(format)) if own_formats.is_empty() => Shown::InColumns(format),
            Some(Layout::Columns(format)) => {
                return Err(Failure::of(format!(
                    "`emit_row` writes lines, which {format} cannot hold; use a format of lines, or choose with `--outputs`"
                )));
            }
        };
        let names = names.into_iter().map(Into::into).collect();
        Ok(Self { names, shown, has_own_rows: !own_formats.is_empty(), place })
    }

    pub fn names(&self) -> Vec<&str> {
        self.names.iter().map(String::as_str).collect()
    }

    pub fn writes_anything(&self) -> bool {
        self.has_own_rows || self.shown != Shown::Not
    }

    fn described(&self) -> String {
        if self.shown == Shown::Not { "the rows of `emit_row`".into() } else { format!("`{}`", self.names.join(",")) }
    }
}

fn is_default(output: &Declaration, shows_fixed: bool) -> bool {
    match output.origin {
        _ if output.name.starts_with("__") => false,
        Origin::Binding => shows_fixed || !(output.shared || output.captured),
        Origin::Tile => true,
        _ => false,
    }
}

fn known<'a>(names: &[&'a str], outputs: &[Declaration], place: &str) -> Outcome<Vec<&'a str>> {
    let Some(name) = names.iter().find(|&&name| !outputs.iter().any(|output| output.name == name)) else {
        return Ok(names.to_vec());
    };
    let scored = outputs.iter().map(|output| (strsim::osa_distance(name, output.name), output.name));
    let nearest = scored.filter(|&(edits, _)| edits <= name.len().div_ceil(3)).min();
    let hint = nearest.map_or_else(String::new, |(_, known)| format!("; did you mean `{known}`?"));
    Err(Failure::of(format!("expected an output of {place}, found `{name}`{hint}")))
}

fn emits_rows(node: &str) -> bool {
    Registry::default().get(node).is_some_and(Node::emits_rows)
}

/// The format of each `emit_row` call that the outputs need.
fn own_formats(outline: Outline, names: &[&str]) -> Vec<String> {
    let calls = outline.needs(names).calls.into_iter().filter(|&(node, _)| emits_rows(node));
    calls.filter_map(|(_, constants)| Some(constants.first()?.as_ref().as_str()?.trim().to_ascii_lowercase())).collect()
}

/// How the columns are shown when `emit_row` writes to the same file.
fn beside_own_rows(outline: Outline, names: &[&str], format: RowFormat, own_formats: &[String]) -> Outcome<Shown> {
    let (computed, outputs) = (outline.outputs_computed_from(emits_rows), outline.outputs());
    let is_count = |name: &str| outputs.iter().any(|output| output.name == name && output.port == PortType::U64);
    let Some(other) = names.iter().find(|name| !(computed.contains(name) && is_count(name))) else {
        return Ok(Shown::Not);
    };
    let mixes_well = match format {
        RowFormat::Csv | RowFormat::Sql => false,
        RowFormat::JsonLines => own_formats.iter().all(|own| own.starts_with("json")),
        _ => true,
    };
    if mixes_well {
        return Ok(Shown::As(format));
    }
    Err(Failure::of(format!(
        "the rows of `emit_row` would be mixed with those that hold `{other}`; leave out `--emit` to write only the \
         first, or choose with `--outputs`"
    )))
}
