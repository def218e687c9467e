//! Data files as people and spreadsheets save them.

use dynadat::{Compiler, Engine, EventKind, RowFormat};
use expect_test::expect;

use crate::common::engines;
use crate::source::options;

const PEOPLE: &str = include_str!("../data/people.csv");

/// The first five values of a call on the file `f`, or the build's error.
fn read(call: &str, contents: impl AsRef<[u8]>) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("f"), contents).unwrap();
    let options = options(|options| options.source_dir = Some(folder.path().into()));
    let program = match Compiler::new(&format!("input n: u64\ny := {call}")).options(options).program(Engine::Auto) {
        Ok(program) => program,
        Err(error) => return error.diagnostics()[0].message.split_once("`f`: ").unwrap().1.into(),
    };
    let mut text = String::new();
    program.create_selection(&["y"]).unwrap().write_rows(RowFormat::Text, 0, 5, &mut text).unwrap();
    assert!(program.log().iter().all(|event| event.kind != EventKind::Warning));
    text.replace('\n', "|")
}

fn field(column: &str, contents: impl AsRef<[u8]>) -> String {
    read(&format!("csv_field(n, 'f', '{column}')"), contents)
}

fn lines<const N: usize>(outcomes: [String; N]) -> String {
    outcomes.map(|outcome| outcome + "\n").concat()
}

#[test]
fn each_way_of_saving_a_table_gives_the_same_values() {
    let separated = |separator| PEOPLE.replace(',', separator).replace(&format!("Bo{separator}"), "Bo,");
    for contents in [
        PEOPLE.into(),
        format!("\u{feff}{}", PEOPLE.replace('\n', "\r\n")),
        PEOPLE.trim_end().replace('\n', "\r"),
        PEOPLE.replace('\n', "\r") + "\n",
        PEOPLE.trim_end().replace('\n', "\r") + "\n",
        format!("{PEOPLE}\u{1a}"),
        format!("{}\u{1a}\r\n", PEOPLE.trim_end()),
        separated(";"),
        separated(";").replace('.', ",").replace("Jr,", "Jr."),
        separated("\t"),
        separated(" , "),
        format!("sep=|\n{}", separated("|")),
        format!("sep=§\n{}", separated("§")),
        format!("\n{}", PEOPLE.replace('\n', "\n,,,\n \n")),
        PEOPLE.replace("name", "Name ").replace('\n', ",\n"),
        PEOPLE.replace('\n', ",\n").replacen(",\n", "\n", 1),
        PEOPLE.replace("city", "\"home\ncity\""),
        PEOPLE.replace("id", "\"staff\r\nid\""),
        PEOPLE.replace("id", "#"),
        PEOPLE.replace("id", "# id"),
        format!("# one\n# two, \"three\n\n{PEOPLE}"),
        format!("# a, b, c, d\n{PEOPLE}"),
        format!("Staff list\n{PEOPLE}"),
        format!("Staff, by number;;;\nMarch;;;\n;;;\n{}", separated(";")),
        format!("Name\n{PEOPLE}"),
    ] {
        for column in ["name", "1"] {
            assert_eq!(field(column, &contents), "Ann Lee|Bo, Jr.|Cy|Di|Ann Lee|", "{column} of {contents:?}");
        }
        assert_eq!(read("csv_row_count('f')", &contents), "4|4|4|4|4|", "{contents:?}");
    }
}

#[test]
fn a_file_with_one_reading_is_read_so() {
    for (column, contents, first_two) in [
        ("amt", "name,amt\nAnn\nBo,2", "|2|"),
        ("2", "name,amt\nSmith, John,1\nBo,2", "1||"),
        ("0", "name;price, EUR\nAnn;1\nBo;2", "Ann|Bo|"),
        ("price, EUR", "name;price, EUR\nAnn;1,5\nBo;2,5", "1,5|2,5|"),
        ("1", "name\tprice, EUR\nAnn\t1\nBo\t2", "1|2|"),
        ("0", "tags\nred;green\nblue", "red;green|blue|"),
        ("tags", "tags\nred;green\nblue;black", "red;green|blue;black|"),
        ("0", "sep=,\ntags\nred;green\nblue;black", "red;green|blue;black|"),
        ("city", "Staff\nname,city\nAnn,Oslo\nBo,Rome", "Oslo|Rome|"),
        ("0", "# staff\nname\nAnn\nBo", "Ann|Bo|"),
        ("0", "#name,city\nAnn,Oslo\nBo,Rome", "Ann|Bo|"),
        ("a", "a\n\" a \"\n b ", " a |b|"),
        ("b", "a,b\n\"Total\",3\n\"a\",b", "3|b|"),
        ("a", "a,b\nx,3\n\"Total\",3", "x|Total|"),
        ("b", "a,b\nx,\"n/a\"\ny,1\nz,2", "n/a|1|"),
        ("1", "a,a\nx,y\nz,w", "y|w|"),
        ("0", "0,1\nx,y\nz,w", "x|z|"),
        ("2024", "region,2023,2024\nnorth,1,2\nsouth,3,4", "2|4|"),
        ("a|b", "a|b\n1|2\n3|4", "1|2|3|4|"),
        ("b", "a\tb\n1\t\"x\ny\"\n2\tz", "x|y|"),
        ("b", "sep=\t\na\tb\n1\t\"x\n\ty\"\n2\tz", "x|\ty|"),
        ("b", "sep=§\na§b\nç§ \"x§\"\"y\"\"\" \nd§e", "x§\"y\"|e|"),
    ] {
        let found = field(column, contents);
        assert!(found.starts_with(first_two), "{column} of {contents:?}: {found}");
    }
}

#[test]
fn what_may_not_be_data_is_refused_with_its_line_and_the_fix() {
    let utf16: Vec<_> = PEOPLE.replace(|c: char| !c.is_ascii(), "").encode_utf16().collect();
    let titled = "Staff\nname,city\nAnn,Oslo\nBo,Rome\n";
    expect![[r#"
        line 3 has more fields than the 2 of the header on line 1; quote each field that holds ','
        line 3 has more fields than the 3 of the header on line 1; quote each field that holds ','
        its fields could be separated by ',' or by ';'; add a first line such as `sep=,`
        line 6 repeats the header; delete the line, or quote the cell if it is data
        line 1 holds a NUL, as UTF-16 does; save the file as UTF-8
        line 1 holds a NUL, as UTF-16 does; save the file as UTF-8
        a quote opened on line 2 takes in the lines below it; if it is text, put the field in quotes and write it as `""`
        a quote opened on line 2 takes in the lines below it; if it is text, put the field in quotes and write it as `""`
        the quote opened on line 5 is never closed
        text follows a closing quote on line 3; write a quote inside a field as `""`
        line 1 holds a CR, but the file also has LFs; save it with one kind of line ending
        line 2 has more fields than the 1 of the header on line 1; quote each field that holds ','
        its header could be line 1 or line 2; name a column, or delete any lines above the header. If it has one column, quote each field that holds ','
        line 2 has more fields than the 1 of the header on line 1; quote each field that holds ','
        its header could be line 1 or line 2; name a column, or delete any lines above the header. If it has one column, quote each field that holds ','
        its header could be line 1 or line 2; name a column, or delete any lines above the header. If it has one column, quote each field that holds ','
        its header could be line 1 or line 2; name a column, or delete any lines above the header. If it has one column, quote each field that holds ','
        line 6 looks like a sum of the records above it; delete the line, or quote the cell if it is data
        line 2 has text above a column of numbers, as units or names do; delete the line, or quote the cell if it is data
        several columns are named `a`; use a position, such as "0" or "1"
        `0` is both the position of the column "id" and the name of the column at position 1; rename that column, or use another name or position
        line 1 has numbers wherever the records below it do, so it may be data and not a header; add a header, or name the column
        each line has as many `|`; add a first line `sep=|`, or name the column if there is one
        it is inside a Markdown code block; delete the lines of backticks
        there is no column `town`; the header, on line 1, has "id", "name", "city", "score"
        it holds no data
    "#]].assert_eq(&lines([
        field("city", "name,city\nAl,Rome\nBo, Jr.,Oslo\n"),
        field("city", "name,city,note\nAl,Rome,\nBo, Jr.,Oslo,\n"),
        field("0", "a;b,c\n1;2,3\n"),
        field("id", PEOPLE.repeat(2)),
        field("id", utf16.iter().flat_map(|unit| unit.to_le_bytes()).collect::<Vec<_>>()),
        field("id", utf16.iter().flat_map(|unit| unit.to_be_bytes()).collect::<Vec<_>>()),
        field("a", "a\tb\n1\t\"Al\n2\tBo\n3\t12\"\n"),
        read("csv_row_count('f')", "a,b\n1,\"Al\n2,Bo\n3,12\" wide\n"),
        field("a", "Title\n\na,b\n1,2\n3,\"x\n"),
        field("a", "a,b\r\n\"1\" ,\"2\"\r\n\"3\"x,4"),
        field("a", "a,b\r1,\"x\ny\"\r"),
        field("name", "name\nDoe, Jane\nRoe, Rick\nBo, Al\n"),
        field("0", "name\nDoe, Jane\nRoe, Rick\nBo, Al\n"),
        field("0", "name\nDoe, Jane\n"),
        field("1", titled),
        read("csv_row(n, 'f')", titled),
        read("csv_row_count('f')", titled),
        field("id", format!("{PEOPLE}Total:,,,1219.25\n")),
        field("id", PEOPLE.replacen('\n', "\n,,,points\n", 1)),
        field("a", "a,a\n1,2\n"),
        field("0", "id,0,1\nx,y,z\n"),
        field("0", "ada,1\nbo,2\n"),
        field("0", "a|b\n1|2\n"),
        field("id", format!("```csv\n{PEOPLE}```\n")),
        field("town", PEOPLE),
        field("id", "id,name\n"),
    ]));
}

#[test]
fn lines_are_given_as_written() {
    expect![[r#"
        a||b|a||
        a|b||a|b|
        a|b |a|b |a|
        not JSON| {} |not JSON| {} |not JSON|
    "#]]
    .assert_eq(&lines([
        read("file_line_at(n, 'f')", "a\n\nb\n"),
        read("file_line_at(n, 'f')", "a\nb\n\n"),
        read("file_line_at(n, 'f')", "a\r\nb \r\n"),
        read("jsonl_row(n, 'f')", "not JSON\n\n {} \n"),
    ]));
}

#[test]
fn json_lines_keep_their_digits_and_an_absent_path_lists_the_keys() {
    let value = |path: &str, contents: &str| read(&format!("jsonl_field(n, 'f', '{path}')"), contents);
    let long = "12345678901234567890123";
    assert_eq!(
        value(
            "v",
            &["94.39999999999999", long, "1.50", "null", &format!("[{long}, {{\"b\":1,\"a\":2,\"b\":3}}]")]
                .map(|v| format!("{{\"v\": {v}}}\n"))
                .concat()
        ),
        format!("94.39999999999999|{long}|1.5||[{long},{{\"b\":3,\"a\":2}}]|")
    );
    assert_eq!(value("a.b", "{\"a\":{\"b\":1},\"a\":{}}\n{}\n{\"a\":{\"b\":2}}"), "||2|||");
    expect![[r#"
        line 1 is not one whole JSON value, as each must be in JSON Lines: expected a JSON value at column 2
        no record has `Id`; the keys are "id", "name"
        no record has `home.town`; the keys in `home` are "city"
        no record has `a.b`; the keys are "a.b". A path cannot reach a key that holds a dot; rename the key
        line 1 is not one whole JSON value, as each must be in JSON Lines: the JSON is nested deeper than the limit `nesting` at column 257
    "#]].assert_eq(&lines([
        value("id", "[\n{\"id\": 1}\n]"),
        value("Id", "{\"id\": 1}\n{\"name\": 2}"),
        value("home.town", "{\"id\": 1, \"home\": {\"city\": 1}}"),
        value("a.b", "{\"a.b\": 1}"),
        value("a", &"[".repeat(100_000)),
    ]));
}

#[test]
fn a_long_file_gives_each_record_on_every_engine() {
    let folder = tempfile::tempdir().unwrap();
    let records: Vec<_> = (0..5000).map(|n| format!("{n},\"é{}\"", ",".repeat(n % 40))).collect();
    std::fs::write(folder.path().join("f"), format!("a,b\n{}", records.join("\r\n"))).unwrap();
    let source = "input n: u64\na := csv_field(n, 'f', 'a')\nb := csv_field(n, './f', 'b')\nrow := csv_row(n, 'f')";
    let options = options(|options| options.source_dir = Some(folder.path().into()));
    for engine in engines() {
        let mut kernel = crate::common::kernel(source, &options, engine);
        let mut selection = kernel.select(&["a", "b", "row"]).unwrap();
        for n in 0..5010 {
            selection.row(n).unwrap();
            let [a, b, row] = [0, 1, 2].map(|place| selection.str(place).unwrap());
            assert_eq!([&format!("{a},\"{b}\""), row], [&records[n as usize % 5000]; 2]);
        }
    }
}
