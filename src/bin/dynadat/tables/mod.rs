//! The commands for a program's tables.

mod generate;
mod preview;
mod schema;

use clap::Args;
use dynadat::{Program, Table};
pub use generate::{Generate, generate};
pub use preview::{Preview, preview};
pub use schema::schema;

use crate::arguments::Source;
use crate::load::Loaded;
use crate::report::{Failure, Outcome};

/// A program, and which of its tables are meant.
#[derive(Args)]
pub struct Tables {
    #[command(flatten)]
    source: Source,
    /// Give a param a value
    #[arg(value_name = "NAME=VALUE")]
    assignments: Vec<String>,
    /// Only this table; repeats
    #[arg(long = "table", value_name = "NAME", value_delimiter = ',')]
    names: Vec<String>,
}

impl Tables {
    fn load(&self) -> Outcome<Loaded> {
        Loaded::new(&self.source, &Vec::from_iter(&self.assignments))
    }

    /// Each comes after those that it refers to, as far as that can be. A table with no column has nothing to show.
    fn chosen(&self, program: &Program) -> Outcome<Vec<Table>> {
        let (mut tables, label) = (in_loading_order(program.tables()), program.module().label());
        if tables.is_empty() {
            return Err(Failure::of(format!("{label} has no `table`; `dynadat run` writes the rows of its bindings")));
        }
        for name in &self.names {
            if program.table(name)?.columns().is_empty() {
                return Err(Failure::of(format!(
                    "the table `{name}` has no column; names that start with `_` are none"
                )));
            }
        }
        let is_named = |table: &Table| self.names.is_empty() || self.names.iter().any(|name| name == table.name());
        tables.retain(|table| is_named(table) && !table.columns().is_empty());
        Ok(tables)
    }
}

fn in_loading_order(tables: Vec<Table>) -> Vec<Table> {
    let mut waiting: std::collections::BTreeMap<_, _> = tables.iter().map(|table| (table.name(), table)).collect();
    let mut ordered = Vec::new();
    for first in &tables {
        let mut open = Vec::from_iter(waiting.remove(first.name()));
        while let Some(&table) = open.last() {
            match table.foreign_keys().iter().find_map(|key| waiting.remove(&*key.table)) {
                Some(referred) => open.push(referred),
                None => ordered.extend(open.pop().cloned()),
            }
        }
    }
    ordered
}

pub fn column_names(table: &Table) -> Vec<&str> {
    table.columns().iter().map(|column| &*column.name).collect()
}
