//! Loads our CSV and SQL into a real PostgreSQL. `tools/test-postgres` starts one and runs this.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::cli_folder::Folder;
use crate::common::engines;

const TEXTS: [&str; 16] = [
    "first",
    "",
    "\\.",
    "\\N",
    "NULL",
    "a,b",
    "a;b|c\td",
    "\"",
    "say \"hi\"",
    "\n",
    "a\r\nb",
    "a\\.",
    " x ",
    "=1+1",
    "é😀",
    "last",
];

fn hex(text: &str, prefix: &str) -> String {
    text.bytes().map(|byte| format!("{prefix}{byte:02x}")).collect()
}

/// What the commands print, with `input` as the data of their `COPY`.
fn psql(commands: &[&str], input: &str) -> String {
    let socket = std::env::var("DYNADAT_POSTGRES").expect("DYNADAT_POSTGRES names the folder of the server's socket");
    let mut psql = Command::new("psql");
    psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", "-h", &socket, "-p", "5432", "-U", "dynadat", "-d", "postgres"]);
    psql.args(commands.iter().flat_map(|command| ["-c", command])).env("PGCLIENTENCODING", "UTF8");
    // These would take the place of the socket.
    psql.env_remove("PGHOSTADDR").env_remove("PGSERVICE");
    let mut child = psql.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{commands:?} of {input:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs a server: run tools/test-postgres"]
fn postgresql_gets_every_value_back() {
    let texts = TEXTS.map(|text| format!("'{}'", hex(text, "%"))).join(", ");
    let folder = Folder::new(&format!(
        "input n: u64\nextern e: str\ns := url_decode(fixed_values_str(n, {texts}))\nk := n + 0\nx := n * 0.1
        b := '\\x' + to_hex(u64_to_bytes(n))"
    ));
    let rows = |row: &dyn Fn(usize, String) -> String| -> String {
        TEXTS.iter().enumerate().map(|(n, text)| row(n, hex(text, "")) + "\n").collect()
    };
    let text = "encode(convert_to(s, 'UTF8'), 'hex')";
    let selections = [
        ("s", format!("{text}, s is null"), rows(&|_, text| format!("{text}|f"))),
        ("e", "e is null".into(), rows(&|_, _| "t".into())),
        (
            "e,s,k,x,b",
            format!("{text}, s is null, e is null, k, x = k * 0.1::float8, get_byte(b, 0)"),
            rows(&|n, text| format!("{text}|f|t|{n}|t|{n}")),
        ),
    ];
    for (flags, copy_options) in [
        ("", "header"),
        ("--no-header --null NULL", "null 'NULL'"),
        ("--delimiter \\t --null \\N", "header, delimiter E'\\t', null '\\N'"),
        ("--delimiter ; --null 3 --no-header", "delimiter ';', null '3'"),
    ] {
        for (columns, query, expected) in &selections {
            for engine in engines() {
                let run = format!("run p.polydat --emit csv --cycles {} --outputs {columns}", TEXTS.len());
                let csv = folder.output(&format!("{run} --engine {engine} {flags}"));
                let commands = [
                    "create temporary table t (place serial, s text, e text, k bigint, x float8, b bytea)",
                    &format!("copy t ({columns}) from stdin (format csv, {copy_options})"),
                    &format!("select {query} from t order by place"),
                ];
                assert_eq!(&psql(&commands, &csv), expected, "{columns} with `{flags}` on {engine}");
            }
        }
    }
}

#[test]
#[ignore = "needs a server: run tools/test-postgres"]
fn postgresql_loads_inserts_and_computes_the_same_decimals_and_dates() {
    let folder = Folder::new(
        r#"a := draw.decimal(-99999.999, 99999.999)
        b := draw.decimal(0.01, 999.99)
        d := draw.date("0002-01-01", "9998-12-31")
        t := draw.timestamp("0002-01-01", "9998-12-31")
        s := draw.choice("it's", "a\\b", none)
        computed := "{a * b - 1.5} {a % b} {a as decimal(7, 1)} {floor(a)} {round(a, -2)} {a < b} {d - 365} {weekday(d)}"
        later := t + hours(b)
        span := later - d
        tile literals : sql := <<<SELECT ${a}, ${d}, ${t}, ${span}>>>"#,
    );
    let inserts = folder.output("run p.polydat --emit sql --cycles 2000");
    let script = format!(
        "set timezone = 'UTC';
        create temporary table p (a numeric(8, 3), b numeric(5, 2), d date, t timestamptz, s text, computed text,
            later timestamptz, span interval, literals text);
        {inserts}
        select count(*), count(distinct s) filter (where s in ('it''s', 'a\\b')) from p
        where computed = concat_ws(' ', a * b - 1.5, a % b, a::numeric(7, 1), floor(a), round(a, -2), (a < b)::int,
                to_char(d - 365, 'YYYY-MM-DD'), extract(isodow from d))
            and later = t + (b * 3600)::int * interval '1 second' and span = later - d::timestamptz;"
    );
    assert_eq!(psql(&[], &script), "2000|2\n");
    let literals = folder.output("run p.polydat --emit tile:literals --cycles 1");
    assert_eq!(psql(&[&literals], "").split('|').count(), 4);
}
