//! The file that names code for `perf inject`. `tools/test-profilers` gives one to the real `perf`.

use std::path::Path;

use dynadat::{Code, Compiler, Engine, Options, Program};

use crate::child::in_child;

tests!(
    it_names_each_binding_and_line_in_the_order_that_an_address_had_them,
    a_fork_has_its_own,
    a_bad_folder_is_refused
);

#[derive(Debug)]
struct Load {
    time: u64,
    address: u64,
    name: String,
    code: Vec<u8>,
    /// Each address, with its line and its file.
    lines: Vec<(u64, u64, String)>,
}

fn number(bytes: &mut &[u8], length: usize) -> u64 {
    bytes.split_off(..length).unwrap().iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn text(bytes: &mut &[u8]) -> String {
    let text = std::ffi::CStr::from_bytes_until_nul(bytes).unwrap().to_str().unwrap().to_owned();
    *bytes = &bytes[text.len() + 1..];
    text
}

fn loads(folder: &Path) -> Vec<Load> {
    let file = std::fs::read(folder.join(format!("jit-{}.dump", std::process::id()))).unwrap();
    assert!(file.starts_with(b"DTiJ\x01\0\0\0\x28\0\0\0"));
    let (mut rest, mut loads, mut lines) = (&file[40..], Vec::new(), Vec::new());
    while !rest.is_empty() {
        let [kind, length, time] = [4, 4, 8].map(|length| number(&mut rest, length));
        let body = &mut rest.split_off(..length as usize - 16).unwrap();
        // Only the real `perf` judges the unwind tables.
        if kind == 4 {
            continue;
        }
        if kind == 2 {
            let [_, count] = [8, 8].map(|length| number(body, length));
            lines = Vec::from_iter((0..count).map(|_| (number(body, 8), number(body, 8), text(body))));
            continue;
        }
        let [process, _, address, _, length, index] = [4, 4, 8, 8, 8, 8].map(|length| number(body, length));
        let name = text(body);
        assert_eq!(
            [kind, process, length, index],
            [0, std::process::id().into(), body.len() as u64, loads.len() as u64]
        );
        loads.push(Load { time, address, name, code: body.to_vec(), lines: std::mem::take(&mut lines) });
    }
    loads.retain(|load: &Load| load.name != "dynadat unwind table");
    loads
}

fn build(label: &str, folder: &Path) -> Result<Program, dynadat::BuildError> {
    let mut options = Options::default();
    (options.label, options.jitdump) = (label.into(), Some(folder.into()));
    Compiler::new("input n: u64\n\nh := hash(n)\ny := h %\n  1000 + 7 / n").options(options).program(Engine::Native)
}

fn warm(label: &str, folder: &Path) -> dynadat::Selection<'static> {
    let mut selection = build(label, folder).unwrap().create_selection(&["y"]).unwrap();
    selection.row(1).unwrap();
    selection
}

fn it_names_each_binding_and_line_in_the_order_that_an_address_had_them() {
    let folder = tempfile::tempdir().unwrap();
    drop(warm("old", folder.path()));
    let _running = warm("two\nlines\0", &folder.path().join("."));
    let loads = loads(folder.path());
    let (old, new) = loads.split_at(loads.len() / 2);
    assert!(old[0].address == new[0].address && old[old.len() - 1].time < new[0].time, "{loads:?}");
    let lines_of = |name: &str| {
        let lines = old.iter().filter(|load| load.name == name).flat_map(|load| &load.lines);
        Vec::from_iter(std::collections::BTreeSet::from_iter(lines.map(|(_, line, file)| (&**file, *line))))
    };
    assert_eq!(lines_of("dynadat old row: h"), [("old", 3)]);
    assert_eq!(lines_of("dynadat old row: y"), [("old", 4), ("old", 5)]);
    assert_eq!(new[0].name, "dynadat two\\nlines\\0 row");
    for (load, next) in new.iter().zip(&new[1..]) {
        assert_eq!(load.address + load.code.len() as u64, next.address);
        // SAFETY: the selection keeps its code mapped.
        assert_eq!(load.code, unsafe { std::slice::from_raw_parts(load.address as *const u8, load.code.len()) });
    }
}

fn a_fork_has_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let has_only = |label: &str| {
        warm(label, folder.path());
        let names = Vec::from_iter(loads(folder.path()).into_iter().map(|load| load.name));
        assert!(!names.is_empty() && names.iter().all(|name| name.contains(label)), "{names:?}");
    };
    has_only("parent");
    assert!(in_child(|| has_only("child")).success());
    has_only("parent");
}

fn a_bad_folder_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let error = build("program", &folder.path().join("missing")).unwrap_err();
    assert_eq!(error.diagnostics()[0].code, Code::EngineUnavailable);
    assert!(error.to_string().contains("missing`: No such file or directory"), "{error}");
}
