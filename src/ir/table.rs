//! A table is a function of the numbers of a row and of its ancestors, the top one first.
//!
//! With *n* such coordinates, its first *n* outputs are counts: of the top table's rows, and then of the children that each
//! ancestor has on the way down. The rest are its columns.

use super::{Function, InputKind, Name, Operation, OperationKind, Output, TableDefinition};
use crate::map::{Map, Set};
use crate::nodes::FOLD_PREFIX;
use crate::value::PortType;

/// The most tables in one line of descent.
pub(crate) const MOST_GENERATIONS: usize = 16;

/// PostgreSQL cuts a longer name short.
const LONGEST_NAME: usize = 63;

/// Why a table cannot have this name, which is also that of its file on any system.
pub(crate) fn unfit_table_name(name: &str) -> Option<&'static str> {
    let lower = name.to_ascii_lowercase();
    let is_port = |stem| lower.strip_prefix(stem).is_some_and(|rest| matches!(rest.as_bytes(), [b'0'..=b'9']));
    if !crate::syntax::comprehension::scan::is_identifier(name) {
        Some("it names a file, so it is made of ASCII letters, digits and `_`")
    } else if name.len() > LONGEST_NAME {
        Some("it is longer than 63 characters")
    } else if matches!(&*lower, "con" | "prn" | "aux" | "nul") || is_port("com") || is_port("lpt") {
        Some("a file of that name is a device on Windows")
    } else {
        None
    }
}

/// What only tables need stands behind a test of this, so that a build without them links none of it.
pub(crate) const HAS_TABLES: bool = cfg!(feature = "tables");

impl TableDefinition {
    /// The verifier's rules. `tables` are by their names in lower case.
    pub(super) fn check(
        &self,
        function: &Function,
        tables: &Map<String, &Self>,
        functions: &[Function],
    ) -> Result<(), String> {
        let named = |name: &Name| {
            let table = tables.get(&name.to_ascii_lowercase()).filter(|table| table.name == *name);
            table.copied().ok_or_else(|| format!("expected the name of one table, found `{name}`"))
        };
        if let Some(why) = unfit_table_name(&self.name) {
            return Err(format!("a table cannot be called {:?}: {why}", self.name));
        }
        if !std::ptr::eq(named(&self.name)?, self) {
            return Err(format!("expected a new name for the table, found `{}` again", self.name));
        }
        let parent =
            self.parent.as_ref().map(named).transpose()?.and_then(|parent| functions.get(parent.function as usize));
        let generations = 1 + parent.map_or(0, Function::coordinate_count);
        let is_count = |output: &Output| function.types.get(output.wire.index()) == Some(&PortType::U64);
        if function.inputs.len() != generations
            || !function.outputs.get(..generations).is_some_and(|counts| counts.iter().all(is_count))
        {
            return Err(format!(
                "expected {generations} coordinates in `{}`, and as many counts of type `u64`",
                self.name
            ));
        }
        let columns: Set<_> = function.columns().iter().map(|column| &column.name).collect();
        let mut in_keys =
            self.key.iter().chain(&self.wide).chain(self.references.iter().flat_map(|reference| &reference.columns));
        if let Some(name) = in_keys.find(|name| !columns.contains(name)) {
            return Err(format!("expected a column of `{}`, found {name:?}", self.name));
        }
        for reference in &self.references {
            if named(&reference.table)?.key.len() != reference.columns.len() || reference.columns.is_empty() {
                return Err(format!("expected a column for each of the key of `{}`", reference.table));
            }
        }
        Ok(())
    }
}

impl Function {
    pub fn coordinate_count(&self) -> usize {
        self.inputs.iter().take_while(|input| input.kind == InputKind::Coordinate).count()
    }

    /// Of a table's function.
    pub fn columns(&self) -> &[Output] {
        self.outputs.get(self.coordinate_count()..).unwrap_or_default()
    }

    /// The functions that its folds call.
    pub fn folded_functions(&self) -> impl Iterator<Item = u32> {
        self.body.all_operations().filter_map(Operation::folded_function)
    }
}

impl Operation {
    /// If it is a fold, the function that gives the value of each child.
    pub fn folded_function(&self) -> Option<u32> {
        match &self.kind {
            OperationKind::Call { node, constants } if node.starts_with(FOLD_PREFIX) => {
                constants.first()?.as_ref().as_u64().map(|index| index.try_into().unwrap_or(u32::MAX))
            }
            _ => None,
        }
    }
}
