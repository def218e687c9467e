//! The built-in nodes that reach outside a kernel: emitted rows, log lines, files, the environment and clocks.

use std::cell::RefCell;
use std::time::SystemTime;

use dynadat::{Code, Compiler, Engine, LogLevel, Options, Value, drain_emitted_rows, set_log_sink};

use crate::common::{kernels, number};

fn granted() -> Options {
    crate::source::options(|options| options.grants = dynadat::Grants::all())
}

fn drained() -> Vec<String> {
    let mut rows = Vec::new();
    drain_emitted_rows(|row| rows.push(row.into()));
    rows
}

#[test]
fn emit_row_writes_each_format() {
    for (format, names, rows) in [
        (" CSV ", "", ["2.0,,7", "2.0,\"a,\"\"b\r\",7"]),
        ("jsonl", "x, ,s,n", [r#"{"x":2.0,"s":null,"n":7}"#, r#"{"x":2.0,"s":"a,\"b\r","n":7}"#]),
        ("text", "", ["2.0\n\n7", "2.0\na,\"b\r\n7"]),
        ("map", "x,s,n", ["x=2.0 s= n=7", "x=2.0 s=a,\"b\r n=7"]),
    ] {
        let source = format!("input n\nextern s: str\ny := emit_row('{format}', '{names}', 2.0, s, n)");
        for mut kernel in kernels(&source, &Options::default()) {
            kernel.set_inputs(&[7]);
            assert_eq!(number(&mut *kernel, "y"), 3);
            kernel.set_input("s", "a,\"b\r".into()).unwrap();
            assert_eq!([number(&mut *kernel, "y"), number(&mut *kernel, "y")], [3, 3]);
            assert_eq!(drained(), rows);
        }
    }
}

#[test]
fn emitted_rows_stay_in_order_on_their_thread_and_end_at_a_failing_row() {
    let source = "input n\na := emit_row('map', 'a', n)\nq := div_wire(1, 2 - n)\nb := emit_row('map', 'b', n)";
    for mut kernel in kernels(source, &Options::default()) {
        let mut selection = kernel.select(&["a", "q", "b"]).unwrap();
        assert!(selection.write_rows(dynadat::RowFormat::Csv, 0, 100, &mut String::new()).is_err());
        assert_eq!(std::thread::spawn(drained).join().unwrap(), [""; 0]);
        assert_eq!(drained(), ["a=0", "b=0", "a=1", "b=1", "a=2"]);
    }
}

#[test]
fn log_lines_go_to_the_host_s_sink() {
    thread_local!(static LINES: RefCell<Vec<(LogLevel, String)>> = RefCell::default());
    set_log_sink(|level, line| LINES.with_borrow_mut(|lines| lines.push((level, line.into()))));
    let source = "input n\nextern e: u64\ny := log_error(log_debug(n) + log_info(0.5) + log_warn(e))";
    for mut kernel in kernels(source, &Options::default()) {
        assert_eq!([kernel.pull("y").unwrap(), kernel.pull("y").unwrap()], [Value::None, Value::None]);
        let expected = [
            (LogLevel::Info, "log_info: 0.5"),
            (LogLevel::Debug, "log_debug: 0"),
            (LogLevel::Warn, "log_warn: "),
            (LogLevel::Error, "log_error: "),
        ];
        assert_eq!(LINES.take(), expected.map(|(level, line)| (level, line.to_owned())));
    }
}

#[test]
#[cfg(feature = "cli")]
fn with_no_sink_log_lines_go_to_standard_error() {
    let folder = crate::cli_folder::Folder::new("input n\ny := log_warn(inspect(\"é\\n{n}\", 'key'))\nz := inspect(n)");
    for engine in crate::common::engines() {
        let output = folder.run(&format!("run p.polydat --cycles 1 -q --engine {engine}"));
        let expected = "[inspect:key] Str(\"é\\n0\")\nWRN log_warn: é\n0\n[inspect:inspect] U64(0)\n";
        assert_eq!(String::from_utf8(output.stderr).unwrap(), expected);
    }
}

#[test]
fn fft_analyze_writes_a_line_for_each_full_window() {
    let folder = tempfile::tempdir().unwrap();
    let source =
        |file| format!("input n\nvolatile y := fft_analyze(fixed_values_f64(n, 3.0, 1.0, -1.0, 1.0), {file:?}, 4)");
    let file = folder.path().join("spectrum.jsonl");
    for mut kernel in kernels(&source(&file), &granted()) {
        std::fs::write(&file, "{\"window_size\":2, from an earlier run\n").unwrap();
        for cycle in 0..9 {
            kernel.set_inputs(&[cycle]);
            assert_eq!(number(&mut *kernel, "y"), cycle % 4);
        }
        let text = std::fs::read_to_string(&file).unwrap();
        assert_eq!(text.lines().count(), 2);
        for line in text.lines() {
            let spectrum: serde_json::Value = serde_json::from_str(line).unwrap();
            assert_eq!(
                ["window_size", "dc", "fundamental"].map(|key| spectrum[key].as_f64().unwrap()),
                [4.0, 1.0, 1.0]
            );
            assert!(spectrum["magnitudes"][2].as_f64().unwrap() < 1e-15 && spectrum["phases"][0] == 0.0, "{line}");
        }
    }
    for mut kernel in kernels(&source(&folder.path().join("absent/spectrum.jsonl")), &granted()) {
        assert_eq!([(); 5].map(|()| kernel.pull("y").is_ok()), [true, true, true, false, true]);
    }
}

#[test]
fn the_environment_the_clock_and_the_thread_are_the_process_s() {
    let source = "name := env('CARGO_PKG_NAME')\nother := env_or('DYNADAT_UNSET', 'x')\nfolder := tmp_dir()
        built := session_start_millis()\nvolatile now := current_epoch_millis()\nvolatile age := elapsed_millis()
        volatile thread := thread_id()";
    let millis = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    let before = millis();
    for mut kernel in kernels(source, &granted()) {
        let texts = ["name", "other", "folder"].map(|name| kernel.pull(name).unwrap().to_string());
        assert_eq!(texts, ["dynadat", "x", std::env::temp_dir().to_str().unwrap()]);
        let [built, age, now, thread] = ["built", "age", "now", "thread"].map(|name| number(&mut *kernel, name));
        assert!([before, built, now, millis()].is_sorted() && age <= millis() - before + 1);
        assert_eq!(number(&mut *kernel, "thread"), thread);
        assert_ne!(std::thread::spawn(move || number(&mut *kernel, "thread")).join().unwrap(), thread);
    }
    let error = Compiler::new("y := env('DYNADAT_UNSET')").options(granted()).program(Engine::Auto).unwrap_err();
    assert_eq!(error.diagnostics()[0].code, Code::NodeSetUp);
}
