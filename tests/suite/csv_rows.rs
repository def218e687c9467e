//! CSV rows in each dialect.

use dynadat::{Compiler, CsvDialect, RowFormat, drain_emitted_rows};

use crate::common::engines;
use crate::source::options;

/// Each way in which native code can know a text: a literal, a list, a choice, pieces, digits and a slot.
const PROGRAM: &str = r#"input n: u64
extern unset: str
extern given: str = "NULL"
empty := ""
listed := fixed_values_str(n, "", "\.", "NULL", "a,b", "a;b", "0", "a\tb", "x")
chosen := if n % 2 == 0 { "" } else { "\." }
a := fixed_values_str(n, "", "\\", "NU", "a", "a;", "0", "", "")
b := fixed_values_str(n, "", ".", "LL", "", "b", "", "", "")
joined := "{a}{b}"
keyed := "k;{n}"
number := n % 3
float := sqrt(1.0 - n)
hex := printf("{:x}", n + 8)
called := char_buf(n, "a", n % 2)
"#;

const COLUMNS: [&str; 11] =
    ["unset", "given", "empty", "listed", "chosen", "joined", "keyed", "number", "float", "hex", "called"];

/// The rule, written again.
fn cell(text: Option<&str>, (delimiter, null): (char, &str), is_alone: bool) -> String {
    let Some(text) = text else { return null.into() };
    let is_quoted =
        text.contains([delimiter, '"', '\r', '\n']) || [null, "\\."].contains(&text) || is_alone && text.is_empty();
    if is_quoted { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.into() }
}

#[test]
fn every_engine_quotes_exactly_the_cells_that_a_loader_would_misread() {
    for dialect in [(',', ""), (';', "NULL"), ('\t', "\\N"), (',', "0"), ('|', "NaN"), (',', "a"), (',', "k;3")] {
        let options = options(|options| options.csv = CsvDialect::new(dialect.0, dialect.1).unwrap());
        for engine in engines() {
            let program = Compiler::new(PROGRAM).options(options.clone()).program(engine).unwrap();
            for names in COLUMNS.chunks(1).chain([&COLUMNS[..], &COLUMNS[1..]]) {
                let mut selection = program.create_selection(names).unwrap();
                let [mut expected, mut by_rows, mut batch] = [const { String::new() }; 3];
                for n in 0..8 {
                    selection.row(n).unwrap();
                    selection.write_row(RowFormat::Csv, &mut by_rows);
                    let texts = (0..names.len()).map(|place| selection.get(place));
                    let texts = texts.map(|value| (!value.is_none()).then(|| value.to_string()));
                    let cells: Vec<_> = texts.map(|text| cell(text.as_deref(), dialect, names.len() == 1)).collect();
                    expected += &(cells.join(&dialect.0.to_string()) + "\n");
                }
                selection.write_rows(RowFormat::Csv, 0, 8, &mut batch).unwrap();
                assert_eq!([&by_rows, &batch], [&expected; 2], "{names:?} in {dialect:?} on {engine}");
            }
        }
    }
}

#[test]
fn the_header_and_emit_row_follow_the_dialect() {
    let options = options(|options| options.csv = CsvDialect::new(';', "y").unwrap());
    let source = "input n: u64\nextern e: u64\ny := emit_row('csv', '', n, e, 'y', '', 'a;b')";
    let mut selection =
        Compiler::new(source).options(options).program(engines()[0]).unwrap().create_selection(&["n", "y"]).unwrap();
    let mut text = String::new();
    selection.write_header(RowFormat::Csv, &mut text);
    selection.row(7).unwrap();
    drain_emitted_rows(|row| text += row);
    assert_eq!(text, "n;\"y\"\n7;y;\"y\";;\"a;b\"");
}

#[test]
fn a_dialect_that_could_not_be_read_back_is_refused() {
    for (delimiter, null) in
        [('"', ""), ('\n', ""), ('1', ""), ('.', ""), ('§', ""), (',', "a,b"), (',', "\""), (',', "\\.")]
    {
        assert!(CsvDialect::new(delimiter, null).is_err(), "{delimiter:?} {null:?}");
    }
}
