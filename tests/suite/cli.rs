//! What the transcripts do not cover.

use std::io::{Read, Write};
use std::process::Stdio;

use expect_test::expect;
use serde_json::Value;

use crate::cli_folder::Folder;
use crate::common::engines;

const ROWS: &str = "input n: u64\nextern base: u64 = 1\nh := hash(n + base)\ns := \"row {n}\"";
const PARTITIONED: &str = "input n: u64\ncursor q = range(0, 100) over \"*/3\"\nk := mod_in(n, q.cursor)";
const TRAVERSALS: &str = "for p in partitions(\"*/50\", 2000) { cursor q = range(0, 2000) over p\no := q.ordinal }
for k in 0..0 { o := k }\nfor k in 0..7 { o := k }";
const NESTED: &str = "top := 5\nfor a in 0..3 {\n  for b in 0..{a} { v := a * 10 + b }\n}";

#[test]
fn threads_and_shards_give_the_bytes_of_one_run() {
    for (source, flags) in
        [(ROWS, "--cycles 5K"), (PARTITIONED, "--fibers 3"), (TRAVERSALS, "--cycles 30"), (NESTED, "")]
    {
        let folder = Folder::new(source);
        let run = |more: &str| folder.output(&format!("run p.polydat --emit csv {flags} {more}"));
        let whole = run("");
        assert_eq!((0..7).map(|part| run(&format!("--shard {part}/7"))).collect::<String>(), whole);
        if source != PARTITIONED {
            assert_eq!(run("--fibers 4 --chunk 7"), whole);
            let sorted = |text: &str| text.lines().map(String::from).collect::<std::collections::BTreeSet<_>>();
            let unordered = run("--fibers 4 --chunk 7 --unordered");
            assert_eq!((sorted(&unordered), unordered.len()), (sorted(&whole), whole.len()));
        }
    }
}

#[test]
fn units_larger_than_a_buffer_stay_whole_and_in_order() {
    let folder = Folder::new(&format!("input n: u64\ns := \"{}{{n}}\"", "x".repeat(10_000)));
    let numbers = |flags: &str| -> Vec<u64> {
        let text = folder.output(&format!("run p.polydat --emit tile:s --cycles 1500 --chunk 500 --fibers 3 {flags}"));
        text.lines().map(|line| line[10_000..].parse().unwrap()).collect()
    };
    assert_eq!(numbers(""), (0..1500).collect::<Vec<_>>());
    let unordered = numbers("--unordered");
    assert!(
        unordered.len() == 1500 && unordered.chunks(500).all(|unit| unit.iter().copied().eq(unit[0]..unit[0] + 500))
    );
}

#[test]
fn a_failed_row_leaves_every_earlier_row_and_no_later_one() {
    let folder = Folder::new("input n: u64\nq := n + 0 * div_wire(1, 5000 - n)");
    let output = folder.run("run p.polydat --emit tile:q --cycles 1G --fibers 3 --chunk 10");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(String::from_utf8(output.stdout).unwrap(), (0..5000).map(|row| format!("{row}\n")).collect::<String>());
    let message =
        "error: division by zero (guard it with `if`): div_wire(1, 0) in `q` of p.polydat:2:14, at cycle 5000\n";
    assert_eq!(String::from_utf8(output.stderr).unwrap(), message);
    assert_eq!(folder.error("run p.polydat -q --start 4990 --cycles 20"), message);
}

#[test]
fn a_closed_pipe_ends_an_endless_run_in_silence() {
    for flags in ["", "--fibers 3", "--fibers 3 --chunk 1T", "--fibers 3 --unordered"] {
        let folder = Folder::new(ROWS);
        let mut command = folder.command(&format!("run p.polydat --emit csv -q --cycles 1P {flags}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{flags}");
    }
}

/// A limit on the size of files stands in for a disk that fills up.
#[test]
#[cfg(unix)]
fn a_full_disk_is_an_error() {
    let folder = Folder::new(ROWS);
    for flags in ["--cycles 1P --fibers 2", "--cycles 100"] {
        let run = folder.command(&format!("run p.polydat -q --emit jsonl --out rows.jsonl {flags}"));
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", r#"trap '' XFSZ; ulimit -f 1; exec "$@""#, "sh"]).arg(run.get_program()).args(run.get_args());
        let output = shell.current_dir(folder.path(".")).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(output.stderr.starts_with(b"error: cannot write to rows.jsonl"));
        assert_eq!(std::fs::read_dir(folder.path(".")).unwrap().count(), 1);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn memory_stays_flat_behind_a_slow_reader() {
    let folder = Folder::new(&format!("input n: u64\ns := \"{}{{n}}\"", "x".repeat(10_000)));
    for flags in ["", "--fibers 3", "--fibers 3 --chunk 1T", "--fibers 3 --unordered"] {
        let mut command = folder.command(&format!("run p.polydat --emit tile:s --cycles 1P {flags}"));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut rows = child.stdout.take().unwrap();
        let mut peak_kilobytes_after = |megabytes: usize| -> usize {
            (0..megabytes << 10).for_each(|_| rows.read_exact(&mut [0; 1 << 10]).unwrap());
            let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
            status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
        };
        let (early, late) = (peak_kilobytes_after(8), peak_kilobytes_after(64));
        drop(rows);
        assert!(child.wait().unwrap().success() && late < early + 16_000, "{flags}: {early} kB, then {late} kB");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_long_run_into_a_file_shows_a_terminal_its_progress() {
    use std::os::fd::FromRawFd;
    use std::ptr::{null, null_mut};

    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the null arguments are optional, and once the call has succeeded the descriptors are open and ours alone.
    let [mut screen, terminal] = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut terminal, null_mut(), null(), null()), 0);
        [screen, terminal].map(|descriptor| std::fs::File::from_raw_fd(descriptor))
    };
    // A slow row keeps the file small, and the run ends by itself if no bar comes.
    let folder = Folder::new("input n: u64\nk := vec_dot(hash_vec(n, 20000), hash_vec(n, 20000)) > 0.0");
    let run = "run p.polydat --emit csv --cycles 1M --chunk 1 --out rows.csv";
    let mut child = folder.command(run).env("TERM", "xterm").stderr(terminal).spawn().unwrap();
    let (mut shown, mut piece) = (String::new(), [0; 256]);
    while let (false, Ok(length @ 1..)) = (shown.contains("%, "), screen.read(&mut piece)) {
        shown += &String::from_utf8_lossy(&piece[..length]);
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(shown.contains("%, "), "{shown}");
}

#[test]
fn text_that_is_not_utf8_is_refused_by_its_line() {
    let folder = Folder::new("y := file_line_at(n, 'latin1.txt')");
    std::fs::write(folder.path("latin1.txt"), b"# a\n# caf\xE9\n").unwrap();
    for file in ["latin1.txt"].into_iter().chain(cfg!(feature = "data-files").then_some("p.polydat")) {
        assert!(folder.error(&format!("run {file}")).contains("line 2 is not UTF-8; save the file as UTF-8"));
    }
}

#[test]
fn run_refuses_coordinates_that_were_never_declared() {
    let folder = Folder::new("total := n * 2\ny := amount + total");
    folder.output("compile p.polydat -o p.dbc --strip");
    for program in ["p.polydat", "p.dbc"] {
        let error = folder.error(&format!("run {program} --emit csv"));
        assert!(error.contains("`amount`, `n`") && error.contains("input (amount, n)"), "{error}");
    }
    folder.write("p.polydat", "# lines that end in CR\ry := n + 1\r");
    assert_eq!(folder.output("run p.polydat --emit csv --cycles 1"), "y\n1\n");
}

#[test]
fn a_drawing_as_svg_comes_from_graphviz_or_says_that_it_is_missing() {
    let folder = Folder::new(ROWS);
    let output = folder.run("viz p.polydat --format svg");
    if std::process::Command::new("dot").arg("-V").output().is_ok_and(|output| output.status.success()) {
        assert!(String::from_utf8(output.stdout).unwrap().contains("<svg"));
    } else {
        assert!(output.status.code() == Some(1) && String::from_utf8(output.stderr).unwrap().contains("Graphviz"));
    }
}

#[test]
fn a_dash_reads_standard_input() {
    let folder = Folder::new(ROWS);
    for contents in [ROWS.into(), folder.run("compile p.polydat -o -").stdout] {
        let mut child =
            folder.command("run - --emit csv").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&contents).unwrap();
        assert_eq!(child.wait_with_output().unwrap().stdout, folder.output("run p.polydat --emit csv").as_bytes());
    }
}

#[test]
fn awkward_values_survive_csv_json_lines_and_json_tiles() {
    let strings = [
        "",
        "a,b",
        "\"",
        "\\\"",
        "a\rb",
        "\n",
        "\r\n",
        " x ",
        "\u{0}\u{1}\u{8}\t\u{1f}\u{7f}",
        "é😀\u{2028}",
        "{\"a\":1}",
    ];
    let encoded =
        strings.map(|text| format!("\"{}\"", text.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>()));
    let folder = Folder::new(&format!(
        "input n: u64\ns := url_decode(fixed_values_str(n, {}))\nx := if n % 3 == 0 {{ sqrt(-1.0) }} else {{ (n % 3 - 1.5) * 1e999 }}
        tile doc : json := {{\"s\": ${{s}}, \"inside\": \"<${{s}}>\", \"x\": ${{x}}}}\ntile line : csv := \"${{s}},${{x}}\"",
        encoded.join(", ")
    ));
    let cells: Vec<_> = strings.iter().zip(["NaN", "-inf", "inf"].iter().cycle()).map(|(&s, &x)| vec![s, x]).collect();
    for engine in engines() {
        let run =
            |flags: &str| folder.output(&format!("run p.polydat --cycles {} --engine {engine} {flags}", strings.len()));
        let records = |flags: &str, has_header| {
            let text = run(flags);
            let reader = csv::ReaderBuilder::new().has_headers(has_header).from_reader(text.as_bytes());
            reader.into_records().map(Result::unwrap).collect::<Vec<_>>()
        };
        assert_eq!(records("--emit csv --outputs s,x", true), cells);
        assert_eq!(records("--emit tile:line", false), cells);
        assert_eq!(records("--emit csv --outputs s", true), strings.map(|text| vec![text]));
        let objects =
            |flags: &str| run(flags).lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
        assert_eq!(objects("--emit jsonl --outputs s,x"), strings.map(|s| serde_json::json!({"s": s, "x": null})));
        let document = |s| serde_json::json!({"s": s, "inside": format!("<{s}>"), "x": null});
        assert_eq!(objects("--emit tile:doc"), strings.map(document));
    }
}

#[test]
fn nested_traversals_give_the_innermost_rows() {
    let folder = Folder::new(NESTED);
    assert_eq!(folder.output("run p.polydat"), "0/1/0/0/0/0 v=10\n0/2/0/0/0/0 v=20\n0/2/0/0/1/0 v=21\n");
    assert_eq!(folder.output("run p.polydat --emit csv --outputs top,a,v"), "top,a,v\n5,1,10\n5,2,20\n5,2,21\n");
    folder.write("p.polydat", "for a in 0..2 { for b in 0..{a} { v := b }\nfor b in 7 { v := b } }");
    assert_eq!(folder.output("run p.polydat --emit csv"), "v\n7\n0\n7\n");
}

#[test]
fn stored_forms_run_as_their_source_does() {
    let folder = Folder::new(ROWS);
    folder.write("p.dbc", "what was here before");
    folder.output("compile p.polydat -o p.dbc --strip");
    folder.output("compile p.dbc -o p.ir --text");
    for file in ["p.dbc", "p.ir"] {
        for flags in ["", "base=2K", "n=7 base=x --set base=3", "--output s"] {
            let rows = |file| folder.output(&format!("run {file} --emit csv {flags}"));
            assert_eq!(rows(file), rows("p.polydat"));
        }
        for command in ["check", "verify", "verify --target sandbox --compat"] {
            assert!(folder.output(&format!("{command} {file}")).starts_with("ok: "));
        }
        let plan = |file| folder.output(&format!("explain {file} plan"));
        assert_eq!(plan(file), plan("p.polydat"));
        for flags in ["h=1", "base=x", "--output nope", "--strict"] {
            assert!(folder.error(&format!("run {file} {flags}")).starts_with("error: "));
        }
    }
    let stored = std::fs::read(folder.path("p.dbc")).unwrap();
    folder.write("p.polydat", "x := (");
    folder.error("compile p.polydat -o p.dbc");
    assert_eq!(std::fs::read(folder.path("p.dbc")).unwrap(), stored);
    assert_eq!(std::fs::read_dir(folder.path(".")).unwrap().count(), 3);
}

#[test]
fn diagnostics_show_their_line_or_come_as_json() {
    let folder = Folder::new("input n: u64\né := 1");
    let mut shown = folder.error("check p.polydat");
    for (source, command) in [
        ("input n: u64\nx := hsah(n)", "run"),
        ("input n: u64\nx := hash(n, 5)", "check"),
        ("x := div_wire(1, 0)", "check"),
        ("x := env('A')\ny := tmp_dir()", "verify --target sandbox"),
        ("x := env('A')", "verify --target sandbox --format json"),
        ("dynadat ir 1\nfunction", "verify"),
        ("count := 1", "run --outputs cuont"),
    ] {
        folder.write("p.polydat", source);
        shown += &folder.error(&format!("{command} p.polydat"));
    }
    expect_test::expect_file![crate::common::path("tests/data/cli_diagnostics.txt")].assert_eq(&shown);
}

#[test]
fn a_program_can_be_described() {
    let folder =
        Folder::new("input n: u64\nconst c := 2 * 3\ns := \"<b>\\\"{n}\"\nfor k in 0..2 { v := mod(k + c, 5) }");
    expect![[r#"
        ok: p.polydat (coordinates: 1, outputs: 3, traversals: 1)
          n: u64
          const c: u64
          s: str
    "#]]
    .assert_eq(&folder.output("check p.polydat --manifest"));
    expect![[r#"
        digraph program {
          rankdir=LR
          node [shape=box]
          subgraph cluster_0 {
            label="main"
            f0n0 [label="n: u64" shape=ellipse]
            f0n1 [label="2"]
            f0n2 [label="3"]
            f0n3 [label="u64_mul\nc: u64"]
            f0n4 [label="printf(<b>\"{})\ns: str"]
          }
          subgraph cluster_1 {
            label="body1"
            f1n0 [label="cycle: u64" shape=ellipse]
            f1n1 [label="k: u64" shape=ellipse]
            f1n2 [label="c: u64" shape=ellipse]
            f1n3 [label="u64_add"]
            f1n4 [label="mod(5)\nv: u64"]
          }
          f0n1 -> f0n3
          f0n2 -> f0n3
          f0n0 -> f0n4
          f0n3 -> f1n2
          f1n1 -> f1n3
          f1n2 -> f1n3
          f1n3 -> f1n4
        }
    "#]]
    .assert_eq(&folder.output("viz p.polydat"));
    expect![[r#"
        flowchart LR
          subgraph f0 ["main"]
            f0n0(["n: u64"])
            f0n1["2"]
            f0n2["3"]
            f0n3["u64_mul<br>c: u64"]
            f0n4["printf(#60;b#62;#34;#123;#125;)<br>s: str"]
          end
          subgraph f1 ["body1"]
            f1n0(["cycle: u64"])
            f1n1(["k: u64"])
            f1n2(["c: u64"])
            f1n3["u64_add"]
            f1n4["mod(5)<br>v: u64"]
          end
          f0n1 --> f0n3
          f0n2 --> f0n3
          f0n0 --> f0n4
          f0n3 --> f1n2
          f1n1 --> f1n3
          f1n2 --> f1n3
          f1n3 --> f1n4
    "#]]
    .assert_eq(&folder.output("viz p.polydat --format mermaid"));
    let explanation = folder.output("explain p.polydat");
    for part in ["call mod(", "# Log", "# Plan of `for` 0 of the root", "interpreted", "folded", "# Rows of the root"] {
        assert!(explanation.contains(part), "{explanation}");
    }
    let checked: Value =
        serde_json::from_str(&folder.output("check p.polydat --format json --manifest --stats --events")).unwrap();
    assert_eq!(checked["manifest"][1], serde_json::json!({"name": "c", "type": "u64", "modifiers": ["const"]}));
    let report = folder.output("run p.polydat --stats --engine closures --timing json --out rows.csv");
    assert!(report.contains("closures: "));
    let timing: Value = serde_json::from_str(report.lines().last().unwrap()).unwrap();
    assert_eq!((&timing["engine"], &timing["rows"]), (&"closures".into(), &2.into()));
}

#[test]
fn nodes_are_searched_and_completions_written() {
    let folder = Folder::new("");
    assert!(folder.output("nodes HASH").starts_with("hash(input: u64) -> u64\n"));
    assert!(folder.output("nodes round").contains("\nround(x: f64, digits: int) -> f64\n"));
    assert!(folder.output("nodes").lines().count() > 400);
    folder.error("nodes zzzz");
    assert!(folder.output("completions bash").contains("--shard"));
}

#[test]
fn a_cursor_over_none_is_left_as_it_is() {
    let folder =
        Folder::new("input n: u64\nextern spec: str\ncursor q = range(0, 9) over spec\nk := q.cursor.end_ordinal");
    assert_eq!(folder.output("run p.polydat --emit map --cycles 1"), "k=0\n");
    assert_eq!(folder.output("run p.polydat --emit map --cycles 1 spec=2..5"), "k=5\n");
}

#[test]
#[cfg(feature = "disasm")]
fn code_for_either_architecture_is_shown_on_any_host() {
    let folder = Folder::new("input n: u64\nh := hash(n)\nfor k in 0..2 { v := hash(k) }");
    for (flags, expected) in [
        ("--arch x86_64 --cpu baseline", "imul"),
        ("--arch x86_64 --cpu avx512 --batch --outputs h", "zmm"),
        ("--arch aarch64", "eor"),
        ("--arch aarch64 --annotate", "src/arch/aarch64/"),
        ("", "# `for` 0 of the root: v"),
    ] {
        let listing = folder.output(&format!("disasm p.polydat {flags}"));
        assert!(listing.contains(expected) && listing.contains(" instructions, "), "{listing}");
    }
    folder.error("disasm p.polydat --outputs nope");
    let micro_ops = folder.output("explain p.polydat micro");
    assert!(micro_ops.contains("# Micro-ops of `for` 0 of the root: v\nrow:\n"), "{micro_ops}");
}

#[test]
fn bytecode_that_calls_a_hosts_node_is_verified_and_explained() {
    const SIGNATURE: &str = "twice(x: u64) -> u64";
    let options = crate::common::with_nodes([dynadat::Node::function(SIGNATURE, "", |x: u64| 2 * x)]);
    let module = dynadat::Compiler::new("input n: u64\ny := twice(n) + twice(3)").options(options).lower().unwrap();
    let (folder, bytes) = (Folder::new(""), module.to_bytecode().unwrap());
    let refusal = dynadat::Module::from_bytecode(&bytes, &Default::default()).unwrap_err().to_string();
    assert!(refusal.contains("pass the registry"), "{refusal}");

    std::fs::write(folder.path("p.dbc"), bytes).unwrap();
    assert!(folder.error("verify p.dbc").contains("--host-node"));
    for (command, expected) in [("verify", "is well formed"), ("explain", "call twice("), ("viz", "twice")] {
        let output = folder.command(&format!("{command} p.dbc --host-node")).arg(SIGNATURE).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(expected), "{output:?}");
    }
    assert_eq!(folder.run("run p.dbc --host-node twice").status.code(), Some(2));
}

#[test]
fn diff_agrees_on_a_program_and_refuses_what_does_not_build() {
    let folder = Folder::new(&format!("{ROWS}\nq := log_info(div_wire(h, n % 4))\n{NESTED}"));
    let report = folder.output("diff p.polydat --scripts 1 --set base=7");
    assert!(report.starts_with("ok: ") && !report.contains(" 0 of them"), "{report}");
    folder.write("bad.polydat", "q := div_wire(1, 0)");
    assert!(folder.error("diff bad.polydat").contains("other than 0"));
}
