//! Tables. A row is checked like a call of a module: wherever one is read, it gets a scope of its own, in which only the
//! columns that are needed are checked. So `customer[n].id` is computed where it stands, and nothing is stored.

mod aggregate;
mod count;
mod keys;
mod outer;
mod read;
mod row;

use super::block::numbered;
use super::checker::{Checked, Checker, Reported};
use super::draw::RowId;
use super::scope::{Definition, State};
use super::typed::Typed;
use super::{Output, OutputKind, RegionId, Table, TermId};
use crate::diagnostic::{Code, Fault, Offset, lacking};
use crate::ir::{HAS_TABLES, MOST_GENERATIONS, TableDefinition, unfit_table_name};
use crate::map::{Map, Set};
use crate::syntax::ast::{self, Modifiers, Statement, Word};
use crate::value::PortType;

/// A table's place among the program's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TableId(usize);

#[derive(Clone, Copy)]
struct Declared<'a> {
    written: &'a ast::Table<'a>,
    parent: Option<TableId>,
    /// Its bindings and tiles, each with the place of its statement.
    definitions: &'a [(u32, Definition<'a>)],
}

/// A scope, which may have been dropped since. Its row tells whether it has.
#[derive(Clone, Copy)]
struct Opened {
    scope: usize,
    row: RowId,
}

#[derive(Default)]
pub(super) struct Tables<'a> {
    declared: Vec<Declared<'a>>,
    by_name: Map<&'a str, TableId>,
    /// The rows of top tables, by the term of their number.
    rows: Map<(RegionId, TableId, TermId), Opened>,
    /// The rows that the table being checked has read, for its foreign keys.
    rows_read: Vec<(TableId, Typed<'a>)>,
    /// By the parent's row or, for a top table, the block's.
    counts: Map<(RowId, TableId), Checked<Typed<'a>>>,
    /// Each block's copy of the program's bindings.
    outer: Map<RegionId, Opened>,
    /// Numbers that are sure to be rows of a table.
    sure_rows: Set<(TableId, TermId)>,
}

impl<'a> Tables<'a> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        !HAS_TABLES || self.declared.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub fn name(&self, table: TableId) -> &'a str {
        self.declared[table.0].written.name.text
    }

    fn parent(&self, table: TableId) -> Option<TableId> {
        self.declared[table.0].parent
    }

    /// The table and its ancestors, the top one first.
    fn lineage(&self, table: TableId) -> Vec<TableId> {
        let upwards = std::iter::successors(Some(table), |&table| self.parent(table));
        let mut lineage: Vec<_> = upwards.take(MOST_GENERATIONS + 1).collect();
        lineage.reverse();
        lineage
    }
}

impl<'a> Checker<'a> {
    pub fn declare_tables(&mut self, statements: &'a [Statement<'a>]) {
        let mut folded_names = Map::default();
        for statement in statements {
            let Statement::Table(written) = *statement else { continue };
            let name = written.name;
            if !HAS_TABLES {
                self.lacks_tables(name.at);
                return;
            }
            if let Some(why) = unfit_table_name(name.text) {
                let message = format!("a table cannot be called `{}`: {why}", name.text);
                self.refuse(Code::Misplaced, name.at, message, "choose another name");
            }
            if self.is_new_name(&mut folded_names, name, "table") {
                let definitions = self.definitions_of(written);
                self.tables.by_name.insert(name.text, TableId(self.tables.declared.len()));
                self.tables.declared.push(Declared { written, parent: None, definitions });
            }
        }
        if self.tables.is_empty() {
            return;
        }
        for table in (0..self.tables.declared.len()).map(TableId) {
            if let Some(parent) = self.tables.declared[table.0].written.parent {
                self.tables.declared[table.0].parent = self.table_named(parent).ok();
            }
        }
        for table in (0..self.tables.declared.len()).map(TableId) {
            self.check_lineage(table);
        }
    }

    pub fn lacks_tables(&mut self, at: Offset) -> Reported {
        self.fail(Code::Unavailable, at, lacking("a table", "tables"))
    }

    /// SQL, and some file systems, do not tell letter case apart.
    fn is_new_name(&mut self, known: &mut Map<String, Word<'a>>, name: Word<'a>, kind: &str) -> bool {
        let first = *known.get_or_insert_with(name.text.to_ascii_lowercase(), || name);
        if first.at != name.at {
            let message = format!("there is already a {kind} `{}`, at {}", first.text, self.sources.position(first.at));
            self.refuse(Code::Duplicate, name.at, message, "names must differ by more than letter case");
        }
        first.at == name.at
    }

    fn definitions_of(&mut self, table: &'a ast::Table<'a>) -> &'a [(u32, Definition<'a>)] {
        let (mut definitions, mut folded_names) = (Vec::new(), Map::default());
        for (place, statement) in numbered(table.body) {
            let definition = Definition::of(statement).filter(|definition| match definition {
                Definition::Binding(binding) => !binding.modifiers.constant && !binding.modifiers.shared,
                Definition::Tile(_) => true,
                Definition::Param(..) => false,
            });
            let Some(definition) = definition else {
                let message = format!("expected only plain bindings and tiles in the table `{}`", table.name.text);
                self.refuse(Code::Misplaced, statement.at(), message, "move this out to the top level");
                continue;
            };
            for &target in definition.targets() {
                self.is_new_name(&mut folded_names, target, "column");
            }
            definitions.push((place, definition));
        }
        self.arena.alloc_slice_copy(&definitions)
    }

    /// Cuts a table off from its parent if its ancestors do not end.
    fn check_lineage(&mut self, table: TableId) {
        let (lineage, name) = (self.tables.lineage(table), self.tables.declared[table.0].written.name);
        if lineage.len() <= MOST_GENERATIONS {
            return;
        }
        self.tables.declared[table.0].parent = None;
        match lineage.iter().rev().skip(1).position(|&ancestor| ancestor == table) {
            Some(steps) => {
                let way: Vec<_> = lineage.iter().rev().take(steps + 2).map(|&each| self.tables.name(each)).collect();
                self.fail(Code::Cycle, name.at, format!("the table `{}` is in itself: {}", name.text, way.join(" in ")))
            }
            None => {
                let message = format!("`{}` has more generations than the limit of {MOST_GENERATIONS}", name.text);
                self.fail(Code::Limit, name.at, message)
            }
        };
    }

    fn table_named(&mut self, name: Word<'a>) -> Checked<TableId> {
        self.tables.by_name.get(name.text).copied().ok_or_else(|| {
            let fault = Fault::new(Code::UnknownName, name.at, format!("expected a table, found `{}`", name.text));
            self.report(fault.suggest(name.text, self.tables.by_name.keys().copied()))
        })
    }

    pub fn check_tables(&mut self) {
        for table in (0..self.tables.declared.len()).map(TableId) {
            self.tables.rows_read.clear();
            _ = self.in_rows_of(table, |checker, row, counts| checker.table(table, row, counts));
        }
    }

    /// Makes the current block that of a table, given the scope of its row and the counts of its lineage.
    fn table(&mut self, table: TableId, row: usize, counts: &[Typed<'a>]) -> Checked<()> {
        for (generation, &count) in counts.iter().enumerate() {
            self.add_plain_output(&format!("_rows{generation}"), count);
        }
        self.check_slots(row)?;
        let (mut columns, mut key, mut wide) = (Vec::new(), Vec::new(), Vec::new());
        for slot in self.scopes[row].slots.clone() {
            let State::Done(Ok(values)) = slot.state else { continue };
            let is_key = matches!(slot.definition, Definition::Binding(binding) if binding.is_key);
            for (&target, &value) in slot.definition.targets().iter().zip(values) {
                if is_key && target.text.starts_with('_') {
                    let message = format!("`{}` is not written, so it cannot be a key", target.text);
                    return Err(self.refuse(Code::Misplaced, target.at, message, "drop the `_`"));
                }
                if !target.text.starts_with('_') {
                    self.add_plain_output(target.text, value);
                    columns.push((target.text, value.term));
                    let is_wide = value.port == PortType::U64 && self.greatest(value) > i64::MAX as u64;
                    wide.extend(is_wide.then(|| target.text.into()));
                    key.extend(is_key.then(|| target.text.into()));
                }
            }
        }
        let (name, parent) = (self.tables.name(table).into(), self.tables.parent(table));
        let (parent, references) =
            (parent.map(|parent| self.tables.name(parent).into()), self.foreign_keys(row, &columns)?);
        let definition = TableDefinition { name, function: 0, parent, key, references, wide };
        self.program.tables.push(Table { definition, block: self.scopes[row].block });
        Ok(())
    }

    /// Of a `u64`.
    fn greatest(&self, value: Typed) -> u64 {
        self.carries(value).integers().map_or(u64::MAX, |(_, greatest)| greatest as u64)
    }

    fn add_plain_output(&mut self, name: &str, Typed { term, logical, .. }: Typed<'a>) {
        let outputs = &mut self.block().outputs;
        let (kind, modifiers, statement) = (OutputKind::Binding, Modifiers::default(), outputs.len() as u32);
        outputs.push(Output { name: name.into(), term, logical, kind, modifiers, statement });
    }
}
