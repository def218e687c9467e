//! `schema`: the SQL that PostgreSQL, DuckDB and SQLite all take.

use std::collections::BTreeMap;

use dynadat::{Engine, LogicalType, PortType, Table, TableColumn};

use super::Tables;
use crate::report::{Outcome, print};

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn listed(names: &[String]) -> String {
    names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
}

/// What the three have no common type or spelling for is its text.
fn sql_type(column: &TableColumn) -> String {
    use PortType::*;
    let name = match (column.logical_type, column.port) {
        (Some(LogicalType::Decimal { precision, scale }), _) => return format!("DECIMAL({precision}, {scale})"),
        (Some(LogicalType::Date), _) => "DATE",
        (Some(LogicalType::Timestamp), _) => "TIMESTAMP WITH TIME ZONE",
        (Some(_), _) => "TEXT",
        (None, U8 | I8 | I16) => "SMALLINT",
        (None, U16 | I32) => "INTEGER",
        (None, U64) if column.may_pass_i64 => "DECIMAL(20, 0)",
        (None, U32 | U64 | I64) => "BIGINT",
        (None, F16 | F32) => "REAL",
        (None, F64) => "DOUBLE PRECISION",
        (None, Bool) => "BOOLEAN",
        (None, Json) => "JSON",
        (None, _) => "TEXT",
    };
    name.into()
}

/// `made` has the types of the key of each table that is there by now, and gets this one's.
fn statement<'t>(table: &'t Table, made: &mut BTreeMap<&'t str, Vec<String>>) -> String {
    let mut types: BTreeMap<_, _> = table.columns().iter().map(|column| (&*column.name, sql_type(column))).collect();
    let key_types =
        |types: &BTreeMap<&str, String>| table.primary_key().iter().map(|name| types[&**name].clone()).collect();
    made.insert(table.name(), key_types(&types));
    let (mut constraints, mut remarks) = (Vec::new(), String::new());
    if !table.primary_key().is_empty() {
        constraints.push(format!("PRIMARY KEY ({})", listed(table.primary_key())));
    }
    for key in table.foreign_keys() {
        let constraint = format!("FOREIGN KEY ({}) REFERENCES {}", listed(&key.columns), quoted(&key.table));
        // Only PostgreSQL could add it later.
        let Some(of_key) = made.get(&*key.table) else {
            remarks +=
                &format!("-- Left out, since that table is not there yet: {}\n", constraint.replace(['\n', '\r'], " "));
            continue;
        };
        // DuckDB wants the very types of the key.
        types.extend(key.columns.iter().map(String::as_str).zip(of_key.iter().cloned()));
        constraints.push(constraint);
    }
    made.insert(table.name(), key_types(&types));
    let columns = table.columns().iter().map(|column| {
        let is_required = !column.is_nullable || table.primary_key().contains(&column.name);
        format!("{} {}{}", quoted(&column.name), types[&*column.name], if is_required { " NOT NULL" } else { "" })
    });
    let lines: Vec<_> = columns.chain(constraints).collect();
    format!("{remarks}CREATE TABLE {} (\n    {}\n);\n", quoted(table.name()), lines.join(",\n    "))
}

pub fn schema(arguments: &Tables) -> Outcome {
    let loaded = arguments.load()?;
    let program = loaded.compiler().program(Engine::Auto).map_err(|error| loaded.refusal(error))?;
    loaded.show_warnings(program.log());
    let (tables, mut made) = (arguments.chosen(&program)?, BTreeMap::new());
    print(tables.iter().map(|table| statement(table, &mut made)).collect::<Vec<_>>().join("\n"))
}
