//! Data files as people and spreadsheets save them.

use dynadat::{Compiler, Engine, EventKind, RowFormat};
use expect_test::expect;

use crate::source::options;

const PEOPLE: &str = include_str!("../data/people.csv");

/// The first five values of a call on the file `f`, and then its warnings; or the build's error.
fn read(call: &str, contents: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("f"), contents).unwrap();
    let options = options(|options| options.source_dir = Some(folder.path().into()));
    let program = match Compiler::new(&format!("y := {call}")).options(options).program(Engine::Auto) {
        Ok(program) => program,
        Err(error) => return error.diagnostics()[0].message.clone(),
    };
    let mut text = String::new();
    program.create_selection(&["y"]).unwrap().write_rows(RowFormat::Text, 0, 5, &mut text).unwrap();
    let warnings = program.log().iter().filter(|event| event.kind == EventKind::Warning);
    warnings.fold(text.replace('\n', "|"), |text, warning| format!("{text} {}", warning.message))
}

#[test]
fn each_way_of_saving_a_table_gives_the_same_values() {
    let separated = |separator| PEOPLE.replace(',', separator).replace(&format!("Bo{separator}"), "Bo,");
    for contents in [
        PEOPLE.into(),
        format!("\u{feff}{}", PEOPLE.replace('\n', "\r\n")),
        PEOPLE.trim_end().replace('\n', "\r"),
        separated(";"),
        separated("\t"),
        separated(" , "),
        format!("sep=|\n{}", separated("|")),
        format!("\n{}", PEOPLE.replace('\n', "\n,,,\n \n")),
        PEOPLE.replace("name", "Name ").replace('\n', ",\n"),
    ] {
        assert_eq!(read("csv_field(n, 'f', 'name')", &contents), "Ann Lee|Bo, Jr.|Cy|Di|Ann Lee|", "{contents:?}");
    }
}

#[test]
fn what_may_not_be_data_draws_a_warning_or_an_error_that_names_it() {
    let outcomes = [
        read("csv_field(n, 'f', 'id')", &format!("Staff list\n{PEOPLE}")),
        read("csv_field(n, 'f', 'id')", &format!("{PEOPLE}Total:,,,1219.25\n")),
        read("csv_field(n, 'f', 'id')", &PEOPLE.replacen('\n', "\n,,,points\n", 1)),
        read("csv_field(n, 'f', '0')", &format!("# one\n# two\n{PEOPLE}")),
        read("csv_field(n, 'f', 'town')", PEOPLE),
        read("csv_field(n, 'f', 'id')", "id,name\n"),
        read("file_line_at(n, 'f')", "a\n\nb\n"),
        read("file_line_at(n, 'f')", "a\nb\n\n"),
        read("file_line_at(n, 'f')", "a\r\nb \r\n"),
        read("jsonl_field(n, 'f', 'id')", "[\n{\"id\": 1}\n]"),
        read("jsonl_field(n, 'f', 'Id')", "{\"id\": 1}"),
    ];
    expect![[r##"
        1|2|3|4|1| `f` starts with the title "Staff list", which is skipped; delete that line
        1|2|3|4|Total:| `f`: the last record, `Total:,,,1219.25`, looks like a sum but is read as data; delete it
        |1|2|3|4| `f`: the first record, `,,,points`, looks like units but is read as data; delete it
        # two|id|1|2|3| `f`: the records have more fields than the header ["# one"]; delete any lines above the names
        `csv_field` in `y`: `f`: no one column is `town`; the header is ["id", "name", "city", "score"]
        `csv_field` in `y`: `f`: it holds no data
        a||b|a||
        a|b||a|b| `f` ends in a blank line, which is a value like the others; delete it
        a|b |a|b |a| line 2 of `f` ends in white space, which is part of its value; delete that
        `jsonl_field` in `y`: `f`: line 1 is not one whole JSON value, as each must be in JSON Lines: EOF while parsing a list at column 1
        ||||| no record of `f` has `Id`, so every value is empty; check the path
    "##]].assert_eq(&outcomes.map(|outcome| outcome + "\n").concat());
}
