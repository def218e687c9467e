//! The memory that a data file takes.

use dynadat::{Compiler, Engine, Options};

use crate::heap;

tests![a_file_takes_at_most_three_times_its_size];

fn a_file_takes_at_most_three_times_its_size() {
    let size = if cfg!(debug_assertions) { 1 << 20 } else { 30 << 20 };
    let folder = tempfile::tempdir().unwrap();
    let mut options = Options::default();
    options.source_dir = Some(folder.path().into());
    let fields = |node, parts: [&str; 3]| parts.map(|part| format!("_{part} := {node}(n, 'f', '{part}')\n")).concat();
    let (csv, jsonl) = (fields("csv_field", ["a", "b", "c"]), fields("jsonl_field", ["a", "b", "c"]));
    for (header, record, calls) in [
        ("a,b,c\n", "1234567,\"Lee, Ann\",Oslo\n", csv.clone() + "count := csv_row_count('f')"),
        ("a,b,c\n", "1,2,3\n", csv),
        ("a,b,c\n", "1,Ann,Oslo\n", "row := csv_row(n, 'f')".into()),
        ("", "{\"a\":1,\"b\":\"Ann Lee\",\"c\":[1,2]}\n", jsonl),
        ("", "a\r", "line := file_line_at(n, 'f')".into()),
    ] {
        std::fs::write(folder.path().join("f"), header.to_owned() + &record.repeat(size / record.len())).unwrap();
        let source = format!("input n: u64\n{calls}");
        let module = Compiler::new(&source).lower().unwrap();
        let peak = heap::peak_of(|| {
            drop(Compiler::from_module(module).options(options.clone()).program(Engine::Auto).unwrap())
        });
        assert!((size..=3 * size).contains(&peak), "{record:?}: {peak} bytes for {size}");
    }
}
