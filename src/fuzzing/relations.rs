//! Generates tables, their children, and the ways in which they read each other.

use super::program::{Generator, Named, Standing, Within};
use crate::value::PortType::{self, *};

const TOP_COUNTS: [&str; 6] = ["1", "3", "70", "300", "2.5 * 400", "1P"];
const CHILD_COUNTS: [&str; 8] = [
    "draw.int(1, 7)",
    "row % 3",
    "2",
    "draw.poisson(3.0)",
    "if row % 16 == 3 { 130 }",
    "hash(row) % 5 * 0.75",
    "4 - (row % 101 / 20) as i64",
    "if row % 64 == 9 { 2100 } else { 1 }",
];

/// A table that has been generated.
struct Made {
    name: String,
    columns: Vec<Named>,
}

impl Generator<'_> {
    pub fn tables(&mut self) {
        let mut tops = Vec::new();
        for _ in 0..self.choices.between(1, 2) {
            let count = *self.choices.pick(&TOP_COUNTS);
            let made = self.table(&format!("rows {count}"), &[], &tops, 0);
            tops.push(made);
        }
        if self.choices.percent(40) {
            self.read_cell(&tops, "cycle");
        }
    }

    /// Its statement goes among the definitions. `inherited` is what it can read of its ancestors.
    fn table(&mut self, head: &str, inherited: &[Named], tops: &[Made], generation: usize) -> Made {
        let (name, mut columns) = (self.fresh("table"), Vec::new());
        let row = Named { name: "row".into(), port: U64, standing: Standing::Varying };
        // Like a module, it has no inputs of its own.
        let body = self.block(Within::Module, vec![row], |generator| {
            generator.line("key number := row + 1".into());
            for _ in 0..inherited.len().min(3) {
                let Named { name, port, .. } = generator.choices.pick(inherited).clone();
                generator.bind("", &name, port);
            }
            generator.read_cell(tops, "row");
            for _ in 0..generator.choices.between(1, 3) {
                generator.column();
            }
            for _ in 0..generator.choices.below(3 - generation) {
                let qualified = |named: &Named| Named { name: format!("{name}.{}", named.name), ..named.clone() };
                let inherited: Vec<_> =
                    generator.scope.iter().map(qualified).chain(inherited.iter().cloned()).collect();
                let head = format!("in {name} rows {}", generator.choices.pick(&CHILD_COUNTS));
                let child = generator.table(&head, &inherited, tops, generation + 1);
                generator.aggregates(&child);
            }
            columns.clone_from(&generator.scope);
        });
        self.definitions += &format!("table {name} {head} {{\n{body}}}\n");
        Made { name, columns }
    }

    /// Generates a statement. What is volatile or has an effect is not read again, since another row could not read it.
    fn column(&mut self) {
        let (scope, lines, definitions) = (self.scope.len(), self.lines.len(), self.definitions.len());
        self.statements(1);
        let is_called =
            |name| [&self.lines[lines..], &self.definitions[definitions..]].iter().any(|text| text.contains(name));
        let mut impure = self.grammar.impure.iter();
        if impure.any(|name| is_called(name.as_str())) {
            self.scope.truncate(scope);
        }
    }

    fn read_cell(&mut self, tables: &[Made], row: &str) {
        let Some(Made { name: table, columns }) = self.choices.among(tables.iter()) else { return };
        let number = match self.choices.below(6) {
            0 | 1 => format!("draw.row({table})"),
            2 => format!("draw.row({table}, skew: 0.9)"),
            3 => format!("hash({row}) % rows({table})"),
            4 => format!("if {row} % 3 > 0 {{ {row} % rows({table}) }}"),
            _ => format!("{row} / 2"),
        };
        let Named { name, port, .. } = self.choices.pick(columns);
        self.bind("", &format!("{table}[{number}].{name}"), *port);
    }

    fn aggregates(&mut self, child: &Made) {
        let is_folded = |port: PortType| matches!(port, U64 | I64 | F64 | Str);
        for _ in 0..self.choices.between(0, 2) {
            let column = self.choices.among(child.columns.iter().filter(|column| is_folded(column.port)));
            let (Some(Named { name, port, .. }), table) = (column, &child.name) else { return };
            match *self.choices.pick(&["sum", "sum", "min", "max", "count", "all"]) {
                "all" => self.bind("", &format!("count({table})"), U64),
                "count" => self.bind("", &format!("count({table}.{name})"), U64),
                "sum" if *port == Str => self.bind("", &format!("max({table}.{name})"), Str),
                function => self.bind("", &format!("{function}({table}.{name})"), *port),
            };
        }
    }
}
