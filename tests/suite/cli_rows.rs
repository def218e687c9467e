//! `run` writes the rows that its flags ask for, or refuses the flags.

use crate::cli_folder::Folder;
use crate::common::engines;

const SLICES: &str = "for s in partitions('*/4', 1000) { cursor q = range(0, 1000) over s\no := q.ordinal }";
const OUTER_CURSOR: &str = "input n: u64\ncursor q = range(0, 100) over '*/2'
    for k in 0..2 { y := mod_in(k, q.cursor) }";
const OWN_ROWS: &str = "input n: u64\nx := n * 2\ne := emit_row('csv', 'x', x, 'a,b')";

#[test]
fn these_programs_give_these_rows() {
    for (source, flags, rows) in [
        (SLICES, "--emit csv --cycles 1", "o\n0\n250\n500\n750\n"),
        (SLICES, "--emit csv --cycles 0", "o\n"),
        ("top := 5\nfor k in 0..2 { v := k\ntile t := \"<${k}>\" }", "--emit csv", "v,t\n0,<0>\n1,<1>\n"),
        ("for k in 0..1 { v := k }\nfor k in 7..8 { v := k }", "--emit csv", "v\n0\n7\n"),
        ("for k in 0..1 { v := k }\nfor k in 7..8 { w := k }", "--emit jsonl", "{\"v\":0}\n{\"w\":7}\n"),
        (OUTER_CURSOR, "--emit csv --partition 1", "y\n50\n51\n"),
        (OUTER_CURSOR, "--emit csv --fibers 2", "y\n0\n1\n50\n51\n"),
        ("cursor q = range(0, 9) over '*/3'\nfor k in 0..1 { v := k }", "--emit map", "v=0\n"),
        ("input n: u64\nfor k in 0..{n} { v := k }", "--emit map --start 1", "v=0\n"),
        ("input n: u64\ny := n", "--emit map --start 18446744073709551615 --cycles 1", "y=18446744073709551615\n"),
        ("extern e: u64\ntile t := \"${e}\"", "--emit tile:t --cycles 1", "\n"),
        ("volatile y := counter()", "--emit map --cycles 2 --warmup 5", "y=0\ny=1\n"),
        ("const y := counter()", "--emit map --cycles 3 --fibers 3 --chunk 1 --warmup 1", "y=0\ny=0\ny=0\n"),
        ("input n: u64\nvolatile c := counter()\ny := n", "--emit map --cycles 2 --shard 1/2 --outputs y", "y=1\n"),
        ("extern e: dyn\ny := type_of(e)\nz := mod(e, 9)", "--emit map --cycles 1 e=5", "y=String z=5\n"),
        ("extern e: str\nextern k: u64\ny := \"<{e}{k}>\"", "--emit map --cycles 1 'e= x ' k=1K", "y=< x 1000>\n"),
        ("input (x, z)\ny := \"{x}{z}\"", "--emit map --cycles 2", "y=00\ny=11\n"),
        (OWN_ROWS, "--cycles 2", "0,\"a,b\"\n2,\"a,b\"\n"),
        (OWN_ROWS, "--cycles 1 --emit csv --outputs e --delimiter ;", "0;a,b\n"),
        (OWN_ROWS, "--cycles 1 --emit tile:e", "0,\"a,b\"\n"),
        ("e := emit_row('csv', 'a', 5)\ntile t := \"<${e}>\"", "--cycles 1 --emit tile:t", "5\n<1>\n"),
        (OWN_ROWS, "--cycles 1 --emit csv --outputs x", "x\n0\n"),
        ("for k in 0..2 { e := emit_row('map', 'k', k) }", "", "k=0\nk=1\n"),
        ("e := emit_row('csv', 'a', 5)", "--cycles 2", "5\n5\n"),
        (
            "input n: u64\nextern k: u64\ne := emit_row('csv', 'a', k)\nf := e + 1",
            "--cycles 4 --shard 1/2 k=7",
            "7\n7\n",
        ),
        ("input n: u64\nextern k: u64\ne := emit_row('jsonl', 'a,b', n, k)", "--cycles 1", "{\"a\":0,\"b\":null}\n"),
        ("y := \"a b=\\nc\"", "--emit map --cycles 1", "y=a b=\nc\n"),
        ("extern e: str\na := ''\nb := e", "--emit csv --cycles 1", "a,b\n\"\",\n"),
        ("extern e: str\nb := e", "--emit csv --cycles 1", "b\n\n"),
        ("a := '\\.'\ntile t : csv := \"${a}\"", "--emit csv --cycles 1", "a,t\n\"\\.\",\"\"\"\\.\"\"\"\n"),
        ("a := '=1+1'\nb := '+47 555'", "--emit csv --cycles 1 --no-header", "=1+1,+47 555\n"),
        ("extern e: str\na := '-'\nb := e", "--emit csv --cycles 1 --null - --delimiter \\t", "a\tb\n\"-\"\t-\n"),
        (
            "b := u64_to_bytes(1)\nj := to_json(b)",
            "--emit jsonl --cycles 1",
            "{\"b\":\"0100000000000000\",\"j\":\"AQAAAAAAAAA=\"}\n",
        ),
    ] {
        let folder = Folder::new(source);
        for engine in engines() {
            assert_eq!(folder.output(&format!("run p.polydat {flags} --engine {engine}")), rows, "{source}\n{flags}");
        }
    }
}

#[test]
fn an_activation_runs_to_its_end_and_a_counter_counts_in_order() {
    let all = |count: u64| (0..count).map(|n| format!("{n}\n")).collect::<String>();
    assert_eq!(Folder::new(SLICES).output("run p.polydat --emit tile:o"), all(1000));
    let counted =
        Folder::new("volatile c := counter()").output("run p.polydat --emit tile:c --cycles 50K --fibers 4 --chunk 1");
    assert_eq!(counted, all(50_000));
    let own = Folder::new("input n: u64\ne := emit_row('text', '', n)")
        .output("run p.polydat --cycles 20K --fibers 4 --chunk 1");
    assert_eq!(own, all(20_000));
}

#[test]
fn every_thread_has_the_same_consts() {
    let folder =
        Folder::new("input n: u64\nconst t := \"{current_epoch_millis()} {thread_id()} {random_range(0, 1000000)}\"");
    let rows = folder.output("run p.polydat --emit tile:t --cycles 200K --fibers 3");
    assert_eq!(rows.lines().collect::<std::collections::BTreeSet<_>>().len(), 1);
}

#[test]
fn a_flag_that_would_be_ignored_or_give_wrong_rows_is_refused_with_the_fix() {
    let (plain, ordinal) = ("input n: u64\ny := n", "input n: u64\ncursor q = range(0, 9) over '*/3'\ny := q.ordinal");
    for (source, flags, fix) in [
        ("for k in 0..1 { v := k }\nfor k in 0..1 { w := k }", "--emit csv", "`--emit jsonl`"),
        ("for a in 0..2 { for b in 0..1 { v := b }\nfor b in 0..1 { w := b } }", "--emit csv", "`--outputs`"),
        (ordinal, "--emit csv --partition 1", "mod_in("),
        ("input n: u64\ncursor q = range(0, 9)\ny := q.ordinal + n", "--emit csv", "in a `for`"),
        (plain, "--emit csv --partition 0", "no partition 0"),
        (SLICES, "--emit csv --partition 7", "no partition 7"),
        (OUTER_CURSOR, "--emit csv --partition 2", "no partition 2"),
        (OUTER_CURSOR, "--emit csv", "`--partition`"),
        ("input n: u64\ny := n\nfor k in 0..2 { v := k }", "--emit csv --start 5", "`--start`"),
        (plain, "--emit csv --start 18446744073709551615 --cycles 3", "lower `--start`"),
        ("volatile y := counter()", "--emit csv --shard 1/2", "use the coordinate"),
        ("for k in 0..2 { volatile y := counter() }", "--emit csv --shard 0/2", "use the coordinate"),
        (OWN_ROWS, "--emit csv", "leave out `--emit`"),
        (OWN_ROWS, "--emit jsonl", "leave out `--emit`"),
        (plain, "--emit tile:y --outputs y", "leave out `--outputs`"),
        (plain, "--emit csv --lib absent", "a folder"),
        (plain, "--emit jsonl --null x", "add `--emit csv`"),
        (plain, "--emit map --no-header", "add `--emit csv`"),
        (plain, "--emit csv --delimiter a", "expected a delimiter"),
        (plain, "--emit csv --null a,b", "needs no quotes"),
    ] {
        let folder = Folder::new(source);
        let message = folder.error(&format!("run p.polydat {flags} --out o.txt"));
        assert!(message.contains(fix), "{source}\n{flags}\n{message}");
        assert_eq!(std::fs::read_dir(folder.path(".")).unwrap().count(), 1);
    }
    let folder = Folder::new(plain);
    folder.output("compile p.polydat -o p.dbc");
    for flags in ["--tile-delims < >", "--tile-sigil %", "--lib ."] {
        assert!(folder.error(&format!("run p.dbc {flags}")).contains("acts on source"));
    }
}

#[test]
fn notes_and_reports_stay_out_of_the_rows() {
    let folder =
        Folder::new("input n: u64\nextern e: u64\ncursor q = range(0, 9) over '*/1'\nz := e + 1\n__c := 2 * 3");
    let shown = |flags: &str| {
        let output = folder.run(&format!("run p.polydat --cycles 1 {flags}"));
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
    };
    assert_eq!(shown("--emit csv"), ["z\n\n", "note: the extern `e` is None; `e=VALUE` gives it a value\n"]);
    assert_eq!(
        shown("e=1"),
        ["", "note: the rows are computed but not written; add `--emit csv`, or another format\n"]
    );
    for (flag, word) in [("--stats", "operations"), ("--events", "Folded"), ("--timing", "a second")] {
        let [rows, report] = shown(&format!("e=1 --emit csv {flag}"));
        assert!(rows == "z\n2\n" && report.contains(word), "{flag}: {report}");
        let [report, rest] = shown(&format!("e=1 --out o.csv {flag}"));
        assert!(report.contains(word) && rest.is_empty(), "{flag}: {rest}");
    }
    assert_eq!(shown("e=1 --timing")[1], "");
}

#[test]
fn compile_and_verify_check_constants_and_touch_no_file_or_variable() {
    for command in ["compile -o p.dbc", "verify"] {
        for source in [
            "input n: u64\ny := weighted_strings(hash(n), 'a')",
            "y := div_wire(1, 0)",
            "y := fft_analyze(1.0, 'f', 0)",
        ] {
            Folder::new(source).error(&format!("{command} p.polydat"));
        }
        let mut source = "input n: u64\ny := div_wire(1, env('DYNADAT_UNSET') as u64)".to_owned();
        if cfg!(feature = "data-files") {
            source += "\nconst z := csv_row_count('absent.csv')\ntile t := \"${file_line_at(n, 'absent.txt')}\"";
        }
        Folder::new(&source).output(&format!("{command} p.polydat"));
    }
}
