//! The command line destroys no file, leaves no part that looks whole, and shows no variable's value.

use std::io::Read;
use std::process::Stdio;

use crate::cli_folder::Folder;

const SQUARES: &str = "input n: u64\nsq := n * n";

impl Folder {
    fn read(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.path(name)).ok()
    }

    /// Both outputs of a command that has `TOKEN` set.
    fn shown_with_token(&self, line: &str) -> String {
        let output = self.command(line).env("TOKEN", "hunter2").output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }
}

#[test]
fn the_name_of_the_file_gives_the_format_or_the_run_is_refused() {
    let folder = Folder::new(SQUARES);
    for (name, rows) in [("o.csv", "sq\n0\n1\n"), ("O.CSV", "sq\n0\n1\n"), ("o.jsonl", "{\"sq\":0}\n{\"sq\":1}\n")] {
        folder.write(name, "old");
        assert_eq!(folder.output(&format!("run p.polydat --cycles 2 --out {name}")), "");
        assert_eq!((folder.read(name).unwrap(), folder.read(&format!("{name}.partial"))), (rows.into(), None));
    }
    folder.write("o.txt", "old");
    assert!(folder.error("run p.polydat --out o.txt").contains("add `--emit"));
    assert_eq!(folder.read("o.txt").unwrap(), "old");
}

#[test]
#[cfg(all(unix, feature = "data-files"))]
fn a_program_s_own_files_are_never_the_output() {
    let folder = Folder::new("");
    let files = [
        ("in/p.polydat", "input n: u64\ny := csv_field(m(n), 'd.csv', 'a')\nz := file_line_at(n, 'w.partial')"),
        ("in/d.csv", "a\nx\n"),
        ("w.partial", "x\n"),
        ("lib/m.polydat", "m(a: u64) -> (r: u64) := { r := a }"),
    ];
    for (name, text) in files {
        folder.write(name, text);
    }
    std::os::unix::fs::symlink("in/d.csv", folder.path("link.csv")).unwrap();
    for out in ["in/p.polydat", "./lib/../in/p.polydat", "in/d.csv", "link.csv", "lib/m.polydat", "w"] {
        for command in ["run --emit csv", "compile"] {
            assert!(folder.error(&format!("{command} in/p.polydat --lib lib --out {out}")).contains("another file"));
        }
    }
    assert!(files.iter().all(|(name, text)| folder.read(name).unwrap() == *text));
}

#[test]
fn a_failed_row_leaves_the_old_file_and_the_earlier_rows() {
    let folder = Folder::new("input n: u64\nq := div_wire(6, 2 - n)");
    folder.write("o.csv", "old");
    assert!(folder.error("run p.polydat --out o.csv").ends_with("note: the earlier rows are in o.csv.partial\n"));
    assert_eq!(["o.csv", "o.csv.partial"].map(|name| folder.read(name).unwrap()), ["old", "q\n3\n6\n"]);
    folder.output("run p.polydat --out o.csv --cycles 1");
    assert_eq!(["o.csv", "o.csv.partial"].map(|name| folder.read(name)), [Some("q\n3\n".into()), None]);
}

#[test]
fn a_run_that_is_killed_or_still_going_leaves_the_old_file() {
    // The run stops at a full pipe of log lines, so the file stays small.
    let folder = Folder::new("input n: u64\ny := log_info(n)");
    folder.write("o.csv", "old");
    let mut child = folder.command("run p.polydat --out o.csv --cycles 1P").stderr(Stdio::piped()).spawn().unwrap();
    child.stderr.as_mut().unwrap().read_exact(&mut [0; 100_000]).unwrap();
    let second = folder.run("run p.polydat --out o.csv --cycles 1");
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(String::from_utf8(second.stderr).unwrap().contains("another command is writing"));
    assert_eq!(folder.read("o.csv").unwrap(), "old");
    assert!(folder.read("o.csv.partial").unwrap().starts_with("y\n0\n1\n"));
}

#[test]
#[cfg(unix)]
fn a_replaced_file_keeps_its_links_and_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new(SQUARES);
    folder.write("real.csv", "old");
    std::fs::set_permissions(folder.path("real.csv"), PermissionsExt::from_mode(0o600)).unwrap();
    for (link, target) in [("link.csv", "real.csv"), ("dangling.csv", "new.csv")] {
        symlink(target, folder.path(link)).unwrap();
        folder.output(&format!("run p.polydat --cycles 1 --out {link}"));
        assert!(folder.path(link).is_symlink() && folder.read(target).unwrap() == "sq\n0\n");
    }
    assert_eq!(folder.path("real.csv").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(folder.output("run p.polydat --cycles 1 --emit csv --out /dev/stdout"), "sq\n0\n");
}

#[test]
#[cfg(feature = "data-files")]
fn a_name_that_fits_two_files_is_refused_and_one_file_is_read_once() {
    let folder =
        Folder::new("input n: u64\na := csv_field(n, '/dev/stdin', 'a')\nb := csv_field(n, '/dev/stdin', 'b')");
    folder.write("in/p.polydat", "input n: u64\ny := file_line_at(n, 'd.txt')");
    folder.write("in/d.txt", "beside");
    assert_eq!(folder.output("run in/p.polydat --emit map --cycles 1"), "y=beside\n");
    folder.write("d.txt", "here");
    assert!(folder.error("run in/p.polydat --emit map").contains("`./d.txt` or `in/d.txt`"));
    if cfg!(unix) {
        // A pipe can be read only once.
        let (reader, mut writer) = std::io::pipe().unwrap();
        std::io::Write::write_all(&mut writer, b"a,b\nx,y\n").unwrap();
        drop(writer);
        assert_eq!(
            folder.command("run p.polydat --emit map --cycles 1").stdin(reader).output().unwrap().stdout,
            b"a=x b=y\n"
        );
    }
}

#[test]
fn only_run_writes_a_program_s_files_and_logs() {
    let folder = Folder::new(
        "input n: u64\ntile t := \"@for k in 0..2 {${fft_analyze(k * 1.0, 'f.jsonl', 2)}}\"\nconst a := t\nconst b := log_info(inspect(env('TOKEN')))
        volatile c := fft_analyze(n * 1.0, 'g.jsonl', 2)",
    );
    for command in ["check", "explain", "diff --scripts 1", "verify", "compile -o p.dbc"] {
        let shown = folder.shown_with_token(&format!("{command} p.polydat"));
        assert!(!["hunter2", "error", "INF"].iter().any(|word| shown.contains(word)), "{command}: {shown}");
        assert_eq!([folder.read("f.jsonl"), folder.read("g.jsonl")], [None, None], "{command}");
    }
    assert!(folder.shown_with_token("run p.polydat --cycles 4 --warmup 6").contains("INF log_info: hunter2"));
    assert_eq!(folder.read("g.jsonl").unwrap().lines().count(), 2);
    assert!(folder.read("f.jsonl").is_some());
}

#[test]
fn reports_and_stored_modules_hold_no_value_of_a_variable_and_no_folder() {
    let folder = Folder::new("extern k: str\ns := env('TOKEN')\nt := \"<{s}>\"");
    for command in ["explain", "check --events", "check --events --format json"] {
        let shown = folder.shown_with_token(&format!("{command} p.polydat"));
        assert!(
            shown.replace('\\', "").contains("a value from env(\"TOKEN\")") && !shown.contains("hunter2"),
            "{shown}"
        );
    }
    let stored =
        folder.shown_with_token(&format!("compile '{}' --text -o - --set k=asked", folder.path("p.polydat").display()));
    assert!(stored.contains("\"p.polydat\"") && stored.contains("asked") && !stored.contains("hunter2"), "{stored}");
    folder.write("p.polydat", "y := env('TOKEN') as u64");
    let shown = folder.shown_with_token("check p.polydat");
    assert!(shown.starts_with("error") && shown.contains("env(\"TOKEN\")") && !shown.contains("hunter2"), "{shown}");
}

#[test]
#[cfg(unix)]
fn a_variable_that_is_not_utf8_has_no_default() {
    let value = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xE9");
    let output = Folder::new("y := env_or('X', 'd')").command("check p.polydat").env("X", value).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("`X` is not UTF-8"));
}

#[test]
fn a_sandbox_may_log_what_it_computed() {
    let output = Folder::new("input n: u64\ny := log_info(n)").run("run p.polydat --target sandbox --cycles 1 -q");
    assert_eq!(output.stderr, b"INF log_info: 0\n");
}

#[test]
#[cfg(all(unix, feature = "jit"))]
fn the_map_for_perf_is_private_and_replaces_a_stale_one() {
    let folder = Folder::new(SQUARES);
    // The command waits for its program, so its number is known before it writes the map.
    let mut child =
        folder.command("run - --cycles 1K --out rows.csv --perf-map").stdin(Stdio::piped()).spawn().unwrap();
    let path = format!("/tmp/perf-{}.map", child.id());
    std::fs::write(&path, "stale\n").unwrap();
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), SQUARES.as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
    let (map, metadata) = (std::fs::read_to_string(&path).unwrap(), std::fs::metadata(&path).unwrap());
    std::fs::remove_file(path).unwrap();
    assert!(map.contains("<stdin> batch rows\n") && !map.contains("stale"), "{map}");
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&metadata) & 0o777, 0o600);
}
