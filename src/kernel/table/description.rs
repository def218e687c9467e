//! What a table has: its columns, its keys and its rows.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::nearest;
use crate::ir::TableDefinition;
use crate::kernel::program::{Part, Program};
use crate::plan::{EvalError, EvalErrorKind};
use crate::value::{LogicalType, PortType};

/// One table of a program. It is cheap to clone, and `Send + Sync`; each thread [reads](Table::read) it by itself.
///
/// ```
/// use dynadat::RowFormat;
///
/// let source = "table orders rows 1000 { key id := row + 1 }
///               table item in orders rows 2 { key order_id := orders.id  key line := row + 1 }";
/// let item = dynadat::compile(source)?.into_program().table("item")?;
/// assert_eq!((item.top_rows(), item.count_rows(0..1000)?), (0..1000, 2000));
/// let mut text = String::new();
/// item.read(&["order_id", "line"], 500..502)?.write_rows(RowFormat::Csv, 3, &mut text)?;
/// assert_eq!(text, "501,1\n501,2\n502,1\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Table(Arc<Described>);

struct Described {
    name: String,
    parent: Option<String>,
    columns: Vec<TableColumn>,
    primary_key: Vec<String>,
    foreign_keys: Vec<ForeignKey>,
    top_rows: u64,
    part: Part,
}

/// A column of a [`Table`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableColumn {
    /// Its name.
    pub name: String,
    /// The type that it is stored as.
    pub port: PortType,
    /// What it stands for, if it is a decimal, a date or a timestamp.
    pub logical_type: Option<LogicalType>,
    /// If not, it is `None` in no row.
    pub is_nullable: bool,
    /// Whether it is a `u64` that an `i64` may not hold, such as a hash.
    pub may_pass_i64: bool,
    /// The strings that it chooses among, if they are constants. See [`Table::read_coded`].
    pub choices: Option<Arc<[String]>>,
}

/// Columns that copy the primary key of one row of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ForeignKey {
    /// In the order of that key.
    pub columns: Vec<String>,
    /// The table's name.
    pub table: String,
}

fn unknown<'n>(owner: &str, kind: &str, name: &str, known: impl Iterator<Item = &'n str>) -> EvalError {
    let hint = nearest(name, known).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    EvalError::new(EvalErrorKind::Unknown, format_args!("{owner} has no {kind} `{name}`{hint}"))
}

impl Program {
    /// Its tables, in the order of their statements.
    pub fn tables(&self) -> Vec<Table> {
        self.table_parts().map(|(definition, part)| Table::new(definition, part)).collect()
    }

    /// The table of this name.
    ///
    /// # Errors
    /// If there is none.
    pub fn table(&self, name: &str) -> Result<Table, EvalError> {
        let found = self.table_parts().find(|(definition, _)| *definition.name == *name);
        let names = self.table_parts().map(|(definition, _)| &*definition.name);
        found
            .map(|(definition, part)| Table::new(definition, part))
            .ok_or_else(|| unknown("the program", "table", name, names))
    }
}

impl Table {
    fn new(definition: &TableDefinition, part: &Part) -> Self {
        let (function, graph) = (part.program.ir(), part.program.graph());
        let nullable = graph.nullable_slots();
        let shown = function.columns().len() - 2 * part.handed.len() - part.coded.len();
        let columns = (part.generations()..).zip(&function.columns()[..shown]).map(|(index, output)| TableColumn {
            choices: part.coded_at(index).map(|coded| coded.choices.clone()),
            name: output.name.to_string(),
            port: function.types[output.wire.index()],
            logical_type: output.logical,
            is_nullable: nullable[graph.slot(output.wire)],
            may_pass_i64: definition.wide.contains(&output.name),
        });
        let names = |names: &[Arc<str>]| names.iter().map(|name| name.to_string()).collect();
        let foreign_keys = definition.references.iter();
        let foreign_keys =
            foreign_keys.map(|key| ForeignKey { columns: names(&key.columns), table: key.table.to_string() });
        Self(Arc::new(Described {
            name: definition.name.to_string(),
            parent: definition.parent.as_deref().map(String::from),
            columns: columns.collect(),
            primary_key: names(&definition.key),
            foreign_keys: foreign_keys.collect(),
            top_rows: part.top_rows().expect("the build has found it"),
            part: part.clone(),
        }))
    }

    /// Its name, which is safe as the name of a file and differs from every other table's by more than letter case.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The name of the table that it is `in`.
    pub fn parent(&self) -> Option<&str> {
        self.0.parent.as_deref()
    }

    /// Its columns, in order. Bindings whose names start with `_` are none.
    pub fn columns(&self) -> &[TableColumn] {
        &self.0.columns
    }

    /// The names of its `key` columns.
    pub fn primary_key(&self) -> &[String] {
        &self.0.primary_key
    }

    /// Its foreign keys, in the order of their columns.
    pub fn foreign_keys(&self) -> &[ForeignKey] {
        &self.0.foreign_keys
    }

    /// The rows that it is addressed by: its own or, for a child, those of its top ancestor.
    pub fn top_rows(&self) -> Range<u64> {
        0..self.0.top_rows
    }

    /// Part `index`, from 0, of `count` nearly equal parts of [`Table::top_rows`]. It is empty if there is no such part.
    pub fn shard(&self, index: u64, count: u64) -> Range<u64> {
        let start_of = |part: u64| {
            let start = (u128::from(self.0.top_rows) * u128::from(part.min(count))).checked_div(count.into());
            start.unwrap_or(0) as u64
        };
        start_of(index)..start_of(index.saturating_add(1))
    }

    /// The program of one row, for looking at its plan, its costs or its code. Its coordinates are the numbers of the
    /// row's ancestors and its own.
    #[doc(hidden)]
    pub fn program(&self) -> &Program {
        &self.0.part.program
    }

    pub(super) fn part(&self) -> &Part {
        &self.0.part
    }

    /// The column of that name.
    ///
    /// # Errors
    /// If it has none.
    pub fn column(&self, name: &str) -> Result<&TableColumn, EvalError> {
        Ok(&self.columns()[self.place_of(name)?])
    }

    pub(super) fn place_of(&self, column: &str) -> Result<usize, EvalError> {
        let names = || self.columns().iter().map(|column| &*column.name);
        let place = names().position(|name| name == column);
        place.ok_or_else(|| unknown(&format!("the table `{}`", self.name()), "column", column, names()))
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Table({})", self.name())
    }
}
