//! `generate`, `schema`, `preview` and `--rate`. `tools/load_tables.py` loads what they write into real databases.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::cli_folder::Folder;

const SHOP: &str = r#"
    param size = 3000
    param bad = 1P
    table item in orders rows if orders.row == 7 { 20K } else { draw.int(0, 5) } {
        key order_id := orders.id
        key line     := row + 1
        price        := draw.decimal(1.00, 9.99)
        check        := 1 / (orders.row ^ bad)
    }
    table orders rows size { key id := row + 1  total := sum(item.price)  note := draw.choice("", none, "a,b") }
    table hidden rows 2 { _x := 1 }"#;

fn read(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.path(name)).unwrap()
}

fn listed(folder: &Folder, name: &str) -> Vec<String> {
    let entries = fs::read_dir(folder.path(name)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn the_bytes_depend_on_no_count_of_threads_and_shards() {
    let folder = Folder::new(SHOP);
    let summary = String::from_utf8(folder.run("generate p.polydat --out a/b --fibers 1").stderr).unwrap();
    assert!(summary.starts_with("a/b/orders.csv") && summary.contains("3,000 rows") && summary.lines().count() == 2);
    assert_eq!(listed(&folder, "a/b"), ["item.csv", "orders.csv"]);
    let whole = read(&folder, "a/b/item.csv");
    assert!(whole.lines().count() > 25_000);
    folder.output("compile p.polydat -o p.dbc");
    for line in ["p.polydat --fibers 7", "p.dbc --fibers 2 --engine closures"] {
        assert!(folder.output(&format!("generate {line} --table item")) == whole, "{line}");
    }
    let (header, mut joined) = ("order_id,line,price,check\n", String::new());
    for shard in 0..4 {
        folder.output(&format!("generate p.polydat --out parts --shard {shard}/4 --fibers 3"));
        joined += read(&folder, &format!("parts/item.{shard}.csv")).strip_prefix(header).unwrap();
    }
    assert!(header.to_owned() + &joined == whole);
    assert_eq!(folder.output("generate p.polydat size=2 --table item --shard 0/3"), header);
}

#[test]
fn a_seed_is_stored_and_can_be_replaced() {
    let folder = Folder::new(SHOP);
    let rows = |line: &str| folder.output(&format!("generate {line} --table orders --shard 9/100"));
    folder.output("compile p.polydat -o seven.dbc --seed 7");
    assert_eq!((rows("seven.dbc"), rows("seven.dbc --seed 0")), (rows("p.polydat --seed 7"), rows("p.polydat")));
    assert_ne!(rows("seven.dbc"), rows("p.polydat"));
}

#[test]
fn a_failure_replaces_no_file_and_leaves_none() {
    let folder = Folder::new(SHOP);
    folder.output("generate p.polydat size=5 --out out");
    let before = read(&folder, "out/orders.csv");
    let error = folder.error("generate p.polydat bad=7 --out out --fibers 4");
    assert!(
        error.contains("row 0 of `item` in row 7 of `orders`: division by zero") && error.contains("p.polydat:8:"),
        "{error}"
    );
    assert_eq!(
        (listed(&folder, "out"), read(&folder, "out/orders.csv")),
        (vec!["item.csv".into(), "orders.csv".into()], before)
    );
}

#[test]
#[cfg(unix)]
fn a_full_disk_and_a_signal_harm_no_older_file() {
    use std::os::unix::process::CommandExt;

    let folder = Folder::new(SHOP);
    folder.output("generate p.polydat size=5 --out out");
    let before = [read(&folder, "out/orders.csv"), read(&folder, "out/item.csv")];
    let is_unharmed = || before == [read(&folder, "out/orders.csv"), read(&folder, "out/item.csv")];

    let mut command = folder.command("generate p.polydat --out out");
    let limit_files = || {
        let limit = libc::rlimit { rlim_cur: 200_000, rlim_max: 200_000 };
        // SAFETY: both may be called after a fork, and the pointer is to a whole `rlimit`.
        unsafe { (libc::signal(libc::SIGXFSZ, libc::SIG_IGN), libc::setrlimit(libc::RLIMIT_FSIZE, &limit)) };
        Ok(())
    };
    // SAFETY: it allocates nothing and takes no lock.
    let output = unsafe { command.pre_exec(limit_files) }.output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("cannot write to out/item.csv"));
    assert!(is_unharmed() && listed(&folder, "out").len() == 2);

    let mut slow = folder.command("generate p.polydat --out out --rate 100").spawn().unwrap();
    while !folder.path("out/item.csv.partial").exists() {
        assert!(slow.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    slow.kill().and_then(|()| slow.wait()).unwrap();
    assert!(is_unharmed());
    folder.output("generate p.polydat size=5 --out out");
    assert!(is_unharmed() && listed(&folder, "out").len() == 2);
}

#[test]
#[cfg(unix)]
fn nothing_is_written_outside_the_folder() {
    let folder = Folder::new(SHOP);
    folder.write("elsewhere", "mine");
    folder.write("out/other", "");
    let link = |name| std::os::unix::fs::symlink(folder.path("elsewhere"), folder.path(name)).unwrap();
    link("out/orders.csv.partial");
    folder.output("generate p.polydat size=2 --out out --table orders");
    link("out/item.csv");
    assert!(folder.error("generate p.polydat --out out").contains("out/item.csv is there and is no plain file"));
    assert_eq!(read(&folder, "elsewhere"), "mine");
}

#[test]
#[cfg(feature = "data-files")]
fn a_table_can_come_from_a_file_that_it_may_not_replace() {
    let folder = Folder::new(
        r#"table towns rows csv_row_count("towns.csv") { name := upper(csv_field(row, "towns.csv", "name")) }"#,
    );
    folder.write("towns.csv", "name\nOslo\nLima\n");
    assert_eq!(folder.output("generate p.polydat --table towns"), "name\nOSLO\nLIMA\n");
    assert!(folder.error("generate p.polydat --out .").contains("a file that the program uses"));
}

#[test]
fn what_cannot_be_done_is_refused() {
    let folder = Folder::new(SHOP);
    folder.write("plain.polydat", "x := hash(n)");
    folder.write("counts.polydat", "table t rows 5 { n := counter() }");
    let cases = [
        ("generate p.polydat", "name a folder with `--out DIR`"),
        ("generate p.polydat --table order", "no table `order`; did you mean `orders`?"),
        ("generate p.polydat --table hidden", "has no column"),
        ("generate p.polydat sise=3 --table item", "did you mean `size`?"),
        ("generate p.polydat --table item --format sql --null x", "`--null` is for CSV rows"),
        ("generate p.polydat --out p.polydat", "cannot make the folder p.polydat"),
        ("generate counts.polydat --table t --shard 1/2", "every shard would start afresh"),
        ("schema plain.polydat", "has no `table`"),
        ("run p.polydat --emit csv", "dynadat generate"),
    ];
    for (line, message) in cases {
        assert!(folder.error(line).contains(message), "{line}: {}", folder.error(line));
    }
    assert_eq!(folder.run("run plain.polydat --rate 0").status.code(), Some(2));
}

#[test]
fn a_schema_leaves_out_only_the_key_that_closes_a_circle() {
    let folder = Folder::new(
        "table a rows 2 { key id := hash(row)  b_id := b[row].id  boss := if row > 0 { a[0].id } }
         table b rows 2 { key id := row  a_id := a[row].id }",
    );
    expect_test::expect![[r#"
        -- Left out, since that table is not there yet: FOREIGN KEY ("a_id") REFERENCES "a"
        CREATE TABLE "b" (
            "id" BIGINT NOT NULL,
            "a_id" DECIMAL(20, 0) NOT NULL,
            PRIMARY KEY ("id")
        );

        CREATE TABLE "a" (
            "id" DECIMAL(20, 0) NOT NULL,
            "b_id" BIGINT NOT NULL,
            "boss" DECIMAL(20, 0),
            PRIMARY KEY ("id"),
            FOREIGN KEY ("b_id") REFERENCES "b",
            FOREIGN KEY ("boss") REFERENCES "a"
        );
    "#]]
    .assert_eq(&folder.output("schema p.polydat"));
}

#[test]
fn a_preview_shows_each_value_on_one_line() {
    let folder = Folder::new(
        r#"table t rows 3 { n := row * 50  s := fixed_values_str(row, "é\n", "", repeat("x", 50))  o := if row > 0 { "" } }"#,
    );
    expect_test::expect![[r#"
        t (3 rows)
            n  s                                              o
            0  é\n                                            NULL
           50
          100  xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx…
    "#]]
    .assert_eq(&folder.output("preview p.polydat"));
}

/// How fast they come is not tested, since that would be a timed test.
#[test]
fn paced_rows_are_the_same_rows_and_come_one_by_one() {
    let folder = Folder::new(SHOP);
    folder.write("loops.polydat", "for a in 0..9 { for b in 0..{a} { x := a * b } }");
    for line in ["generate p.polydat size=9 --table orders", "run loops.polydat --emit csv"] {
        assert_eq!(folder.output(&format!("{line} --rate 5K --fibers 2")), folder.output(line));
    }
    // The second row is due in twelve days.
    let mut slow =
        folder.command("generate p.polydat --table item --rate 0.000001").stdout(Stdio::piped()).spawn().unwrap();
    let lines: Vec<_> = BufReader::new(slow.stdout.take().unwrap()).lines().take(2).map(Result::unwrap).collect();
    assert!(
        slow.try_wait().unwrap().is_none()
            && folder.output("generate p.polydat --table item").starts_with(&lines.join("\n"))
    );
    slow.kill().and_then(|()| slow.wait()).unwrap();
}

#[test]
#[cfg(feature = "parquet")]
fn parquet_and_arrow_files_are_whole_or_absent() {
    let folder = Folder::new(SHOP);
    folder.write("plain.polydat", "input cycle: u64\nsmall := cycle as u8");
    folder.write("loop.polydat", "for n in 0..40 { x := n }\nfor n in 40..100 { x := n }");
    folder.write("flat.polydat", "input cycle: u64\nx := cycle");
    folder.write("mixed.polydat", "for n in 1..3 { x := n }\nfor n in 1..3 { x := \"{n}\" }");
    folder.write("apart.polydat", "for n in 1..3 { x := n }\nfor n in 1..3 { y := n }");
    folder.write("own.polydat", "input cycle: u64\nx := emit_row(\"csv\", \"c\", cycle)");
    for (format, magic) in [("parquet", "PAR1"), ("arrow", "ARROW1")] {
        folder.output(&format!("generate p.polydat --out {format} --format {format} --fibers 3"));
        let whole = fs::read(folder.path(&format!("{format}/item.{format}"))).unwrap();
        assert!(whole.starts_with(magic.as_bytes()) && whole.ends_with(magic.as_bytes()));
        assert!(folder.run(&format!("generate p.polydat --table item --format {format} --fibers 1")).stdout == whole);

        folder.output(&format!("run plain.polydat --start 50 --cycles 50 --out rows.{format}"));
        let shard = folder.run(&format!("run plain.polydat --cycles 100 --shard 1/2 --fibers 2 --emit {format}"));
        assert!(shard.stdout == fs::read(folder.path(&format!("rows.{format}"))).unwrap());

        // The middle third has activations of both statements.
        let looped = folder.run(&format!("run loop.polydat --shard 1/3 --emit {format}")).stdout;
        let flat = folder.run(&format!("run flat.polydat --start 33 --cycles 33 --emit {format}")).stdout;
        assert!(looped == flat && flat.starts_with(magic.as_bytes()));

        let before = listed(&folder, ".");
        for (line, cause) in [
            (format!("generate p.polydat bad=2900 --out {format} --format {format}"), "2900"),
            (format!("generate p.polydat --out {format} --format {format} --rate 5"), "only when it is whole"),
            (format!("run plain.polydat --cycles 300 --out failed.{format}"), "at cycle 256"),
            (format!("run mixed.polydat --out new.{format}"), "`x` is no output of one type"),
            (format!("run apart.polydat --out new.{format}"), "has one set of columns"),
            (format!("run own.polydat --emit {format} --out new.{format}"), "`emit_row` writes lines"),
        ] {
            let said = String::from_utf8(folder.run(&line).stderr).unwrap();
            assert!(said.starts_with("error") && said.contains(cause), "{line}: {said}");
        }
        assert_eq!((listed(&folder, "."), listed(&folder, format).len()), (before, 2));
        assert!(fs::read(folder.path(&format!("{format}/item.{format}"))).unwrap() == whole);
    }
}

#[test]
#[cfg(not(feature = "parquet"))]
fn a_build_without_parquet_says_how_to_get_it() {
    let folder = Folder::new(SHOP);
    let said = String::from_utf8(folder.run("generate p.polydat --out a --format parquet").stderr).unwrap();
    assert!(said.contains("--features parquet") && !folder.path("a").exists(), "{said}");
}
