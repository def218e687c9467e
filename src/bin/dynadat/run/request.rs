//! What the flags ask of one program. A flag that would be ignored, or would give wrong rows, is refused here.

use std::path::Path;

use dynadat::{EventKind, Module, Needs, Node, Outline, Purity};

use super::columns::{self, Block, Choice, Shown};
use crate::arguments::{Columnar, Emit, Run};
use crate::load::Loaded;
use crate::report::{Failure, Outcome};
use crate::schedule::cores;

const DEFAULT_CYCLES: u64 = 10;

pub struct Request<'a> {
    pub root: Block,
    pub header: String,
    /// The cycles of the program, or with traversals the most of one activation.
    pub cycles: u64,
    pub out: Option<&'a Path>,
    pub threads: u64,
    /// Whether a warm-up on the program itself would show in the rows or in its effects.
    pub is_impure: bool,
    /// The cursors of the root whose partition a row depends on.
    pub read_cursors: Vec<String>,
}

impl<'a> Request<'a> {
    /// Also sets the options of the build, and passes the outputs that are asked for into the bodies.
    pub fn new(arguments: &'a Run, loaded: &mut Loaded) -> Outcome<Self> {
        refuse_inferred_coordinates(&loaded.module)?;
        refuse_only_tables(loaded.module.outline())?;
        let names = columns::requested(arguments)?;
        if let Some(names) = names.as_ref().filter(|_| loaded.module.outline().bodies().len() > 0) {
            loaded.module = loaded.module.clone().cascading(names);
        }
        let out = arguments.out.as_deref().filter(|&out| out != Path::new("-"));
        if let Some(out) = out {
            loaded.check_spared(out)?;
        }
        let root =
            blocks(loaded.module.outline(), Choice { emit: arguments.emit.as_ref(), names: names.as_deref() }, out)?;
        let columnar = root.leaves().iter().find_map(|leaf| match leaf.shown {
            Shown::InColumns(format) => Some(format),
            _ => None,
        });
        if let Some(format) = columnar {
            format.check(arguments.rate, out)?;
        }
        let is_csv = |leaf: &&columns::Columns| leaf.shown == Shown::As(dynadat::RowFormat::Csv) || leaf.has_own_rows;
        loaded.options.csv = arguments.csv.dialect(root.leaves().iter().any(is_csv), "--emit csv")?;
        let mut header = String::new();
        let has_header = columnar.is_none() && arguments.shard.0 == 0 && !arguments.csv.no_header;
        if let Some(columns) = root.file_columns()?.filter(|_| has_header) {
            dynadat::RowFormat::Csv.write_header(columns.names(), &loaded.options.csv, &mut header);
        }

        let mut needs = Vec::new();
        gather_needs(loaded.module.outline(), &root, &mut needs);
        let nodes = || needs.iter().flat_map(|needs| &needs.calls).map(|&(node, _)| node);
        let counting = nodes().find(|node| loaded.options.registry.get(node).is_some_and(Node::counts_rows));
        if let Some(node) = counting.filter(|_| arguments.shard.1 > 1) {
            return Err(Failure::of(format!(
                "`{node}` counts the rows of one process, so every shard would start afresh; use the coordinate, or \
                 leave out `--shard`"
            )));
        }
        if let Some(cursor) = needs[0].ordinals.first() {
            return Err(Failure::of(format!(
                "`{cursor}.ordinal` is 0 in every row, since only a `for` moves a cursor; write \
                 `mod_in(COORDINATE, {cursor}.cursor)`, or declare the cursor in a `for`"
            )));
        }
        let is_impure = |node| loaded.options.registry.get(node).is_some_and(|node| node.purity() != Purity::Pure);
        let is_impure = nodes().any(is_impure);
        let threads = match arguments.fibers {
            _ if counting.is_some() => 1,
            // Each thread starts every activation, to count its rows.
            _ if columnar.is_some() && is_impure && matches!(root, Block::Bodies(_)) => 1,
            Some(fibers) => fibers,
            None if columnar.is_some() && !is_impure => cores(),
            None => 1,
        };
        Ok(Self {
            cycles: cycles(arguments, &root, &needs[0])?,
            threads,
            is_impure,
            read_cursors: needs[0].partitions.iter().map(|&name| name.into()).collect(),
            root,
            header,
            out,
        })
    }

    pub fn writes_rows(&self) -> bool {
        self.root.leaves().iter().any(|leaf| leaf.writes_anything())
    }
}

/// Without `--emit`, a file's extension names the format.
fn blocks(outline: Outline, choice: Choice, out: Option<&Path>) -> Outcome<Block> {
    let root = Block::of_root(outline, choice)?;
    let (Some(out), None) = (out, choice.emit) else { return Ok(root) };
    if root.leaves().iter().any(|leaf| leaf.has_own_rows) {
        return Ok(root);
    }
    let emit = match out.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("csv") => Emit::Csv,
        Some("jsonl") => Emit::Jsonl,
        Some("sql") => Emit::Sql,
        Some("parquet") => Emit::Columnar(Columnar::Parquet),
        Some("arrow") => Emit::Columnar(Columnar::Arrow),
        _ if matches!(root, Block::Bodies(_)) => return Ok(root),
        _ => {
            let message = format!("the name {} says no format; add `--emit csv`, or another format", out.display());
            return Err(Failure::of(message));
        }
    };
    Block::of_root(outline, Choice { emit: Some(&emit), ..choice })
}

/// What each block computes, the root first.
fn gather_needs<'m>(outline: Outline<'m>, block: &Block, all: &mut Vec<Needs<'m>>) {
    match block {
        Block::Rows(columns) => all.push(outline.needs(&columns.names())),
        Block::Bodies(bodies) => {
            all.push(outline.needs_of_bodies());
            for (outline, body) in outline.bodies().zip(bodies) {
                gather_needs(outline, body, all);
            }
        }
    }
}

fn cycles(arguments: &Run, root: &Block, needs: &Needs) -> Outcome<u64> {
    let Run { start, cycles, .. } = *arguments;
    if let Block::Bodies(_) = root {
        if start != 0 && !needs.first_coordinate {
            return Err(Failure::of(
                "`--start` sets the program's first coordinate, which no `for` reads; leave it out, or use `--shard` \
                 to write part of the rows",
            ));
        }
        return Ok(cycles.unwrap_or(u64::MAX));
    }
    let cycles = cycles.unwrap_or(DEFAULT_CYCLES);
    match start.checked_add(cycles.saturating_sub(1)) {
        Some(_) => Ok(cycles),
        None => Err(Failure::of(format!(
            "{cycles} cycles from {start} go past the last cycle, {}; lower `--start` or `--cycles`",
            u64::MAX
        ))),
    }
}

/// Every coordinate of a run is the cycle, so a second one that was never declared is a name that was never bound.
fn refuse_inferred_coordinates(module: &Module) -> Outcome<()> {
    let coordinates: Vec<_> = module.outline().coordinates().collect();
    if !module.log().iter().any(|event| event.kind == EventKind::InferredCoordinate) {
        return Ok(());
    }
    Err(Failure::of(format!(
        "nothing binds `{}`, so each would be the row's number; bind them, or declare them with `input ({})`",
        coordinates.join("`, `"),
        coordinates.join(", ")
    )))
}

fn refuse_only_tables(outline: Outline) -> Outcome {
    let has_rows = outline.bodies().len() > 0 || outline.coordinates().next().is_some();
    if has_rows || outline.table_count() == 0 {
        return Ok(());
    }
    Err(Failure::of(
        "the program's rows are all in tables; write them with `dynadat generate`, or look with `dynadat preview`",
    ))
}
