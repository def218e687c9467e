//! `dynadat diff`, when it finds a difference.

use crate::cli_folder::Folder;

/// The kernel gives this file another line each time that it is read, so no two builds agree.
const DRIFTING: &str = "input n: u64\nkept := hash(n)\nodd := n % 2\n\
    id := str_upper(file_line_at(kept, \"/proc/sys/kernel/random/uuid\"))\nline := \"{odd}: {id}\"\n";

#[test]
#[cfg(all(target_os = "linux", feature = "data-files"))]
fn a_difference_is_traced_shrunk_saved_and_replayed() {
    let folder = Folder::new(DRIFTING);
    let found = |line: &str| {
        let output = folder.run(line);
        let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(3), "{line}: {error}");
        (out, error)
    };
    let (out, error) = found("diff p.polydat");
    assert!(out.is_empty() && error.ends_with("step     `file_line_at` in `id`, at 4:17\n"), "{error}");

    let (out, _) = found("diff p.polydat --shrink --save found.txt --format json");
    let report: serde_json::Value = serde_json::from_str(&out).unwrap();
    let difference = &report["difference"];
    assert_eq!((&report["ok"], &difference["step"]["node"]), (&false.into(), &"file_line_at".into()));
    assert_ne!(difference["expected"], difference["found"]);
    let case = difference["case"].as_str().unwrap();
    assert!(case.lines().count() <= 5 && !case.contains("odd"), "{case}");
    assert!(std::fs::read_to_string(folder.path("found.txt")).unwrap().ends_with(case));
    assert!(found("diff found.txt --replay").1.contains("the saved script shows"));

    folder.output("compile p.polydat -o p.dbc");
    found("diff p.dbc --save stored.txt");
    assert!(found("diff stored.txt --replay").1.contains("`file_line_at` in `id`"));
}

#[test]
fn what_is_no_difference_has_another_status() {
    let folder = Folder::new(DRIFTING);
    folder.write("good.txt", "# by hand\r\n| y := div_wire(6, n)\r\nat 0\r\npull y\r\nat 2\r\npull y\r\n");
    let report: serde_json::Value =
        serde_json::from_str(&folder.output("diff good.txt --replay --format json --save out.txt")).unwrap();
    assert_eq!((&report["ok"], &report["failures"]), (&true.into(), &1.into()));
    assert!(!folder.path("out.txt").exists());
    folder.write("bad.txt", "| y := nope(n)\npull y\n");
    assert!(folder.error("diff bad.txt --replay --format json").starts_with(r#"{"ok":false,"diagnostics":["#));
    assert!(folder.error("diff p.polydat --replay").contains("p.polydat is no saved case: line 1: expected `|`"));
    assert!(folder.error("diff good.txt --replay --save good.txt").contains("write to another file"));
}
