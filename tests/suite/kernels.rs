//! The evaluation rule and shared cells, where a recorded case cannot show them: on every engine, in every mode.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use dynadat::{
    Code, Compiler, Engine, EvalErrorKind, Node, Options, PortType, Purity, RowFormat, SharedCell, Value, ValueRef,
};

use crate::common::{engines, kernel, kernels, number, with_nodes};

/// Options with the side channel `note(n)`, and a function that takes the numbers noted since its last call.
fn noting() -> (Options, impl Fn() -> Vec<u64>) {
    let noted = Arc::new(Mutex::new(Vec::new()));
    let sink = noted.clone();
    let note = Node::function("note(n: u64) -> u64", "", move |n: u64| {
        sink.lock().unwrap().push(n);
        n
    });
    (with_nodes([note.with_purity(Purity::SideChannel)]), move || std::mem::take(&mut *noted.lock().unwrap()))
}

const NOTES: &str = "input n: u64
extern e: u64 = 100
extern unset: u64
folded := note(7)
a := note(n)
b := note(e)
c := a + b + a
skipped := note(unset)";

#[test]
fn a_side_channel_fires_once_after_each_write_at_the_first_pull_that_reaches_it() {
    let (options, noted) = noting();
    for mut kernel in kernels(NOTES, &options) {
        assert_eq!(noted(), [7]);
        kernel.set_inputs(&[1]);
        ["folded", "skipped", "n"].iter().for_each(|name| drop(kernel.pull(name)));
        assert_eq!(noted(), [0u64; 0]);
        assert_eq!((["c", "a", "c"].map(|name| number(&mut *kernel, name)), noted()), ([102, 1, 102], vec![1, 100]));
        kernel.set_inputs(&[1]);
        assert_eq!((number(&mut *kernel, "c"), noted()), (102, vec![1]));
        kernel.set_input("e", 5u64.into()).unwrap();
        kernel.set_input("e", 6u64.into()).unwrap();
        assert_eq!((number(&mut *kernel, "c"), noted()), (8, vec![6]));
    }
}

#[test]
fn rows_and_batches_share_currency_with_pulls() {
    let (options, noted) = noting();
    for mut kernel in kernels(NOTES, &options) {
        let mut selection = kernel.select(&["c"]).unwrap();
        (1..4).for_each(|cycle| selection.row(cycle).unwrap());
        assert_eq!((number(selection.kernel(), "a"), noted()), (3, vec![7, 1, 100, 2, 3]));
        let mut column = [0u64; 3];
        selection.fill(10, 3, &mut [column[..].as_mut().into()]).unwrap();
        assert_eq!((column, noted()), ([120, 122, 124], vec![10, 11, 12]));
    }
}

/// A pure step may run again without that showing, so only a count of its runs shows that laziness costs nothing.
#[test]
fn pulls_share_their_common_steps_and_rows_do_not_repeat_what_only_externs_reach() {
    let runs = Arc::new(AtomicU64::new(0));
    let counted = runs.clone();
    let options = with_nodes([Node::function("costly(n: u64) -> u64", "", move |n: u64| {
        counted.fetch_add(1, Ordering::Relaxed);
        n
    })]);
    let source = "input n\nextern e: u64 = 1\nboth := costly(n) + costly(e)\na := both + 1\nb := both + 2";
    for mut kernel in engines().into_iter().map(|engine| kernel(source, &options, engine)) {
        for cycle in 0..10 {
            kernel.set_inputs(&[cycle]);
            assert_eq!(["a", "b"].map(|name| number(&mut *kernel, name)), [cycle + 2, cycle + 3]);
        }
        assert_eq!(runs.swap(0, Ordering::Relaxed), 11);
        kernel.set_input("e", 2u64.into()).unwrap();
        let mut selection = kernel.select(&["a", "b"]).unwrap();
        (0..10).for_each(|cycle| selection.row(cycle).unwrap());
        selection.write_rows(RowFormat::Csv, 10, 100, &mut String::new()).unwrap();
        assert_eq!(runs.swap(0, Ordering::Relaxed), 111);
    }
}

#[test]
fn eval_visits_every_output_in_order_and_stops_at_a_failure() {
    let (options, noted) = noting();
    for mut kernel in kernels("input n\na := note(n)\nq := div_wire(6, n)\nb := note(n + 10)", &options) {
        assert_eq!((kernel.eval().unwrap_err().binding(), noted()), (Some("q"), vec![0]));
        assert_eq!((kernel.eval().is_err(), noted()), (true, vec![]));
        kernel.set_inputs(&[2]);
        kernel.eval().unwrap();
        assert_eq!((number(&mut *kernel, "b"), number(&mut *kernel, "q"), noted()), (12, 3, vec![2, 12]));
    }
}

#[test]
fn invalidate_all_reruns_what_is_not_folded_and_keeps_inputs_and_consts() {
    let (options, noted) = noting();
    for mut kernel in kernels(&format!("{NOTES}\nconst k := e + 1"), &options) {
        kernel.set_inputs(&[3]);
        kernel.set_input("e", 5u64.into()).unwrap();
        kernel.eval().unwrap();
        kernel.invalidate_all();
        assert_eq!(noted(), [7, 3, 5]);
        assert_eq!(["folded", "c", "k"].map(|name| number(&mut *kernel, name)), [7, 11, 101]);
        assert_eq!(noted(), [3, 5]);
    }
}

#[test]
fn a_fork_copies_inputs_consts_and_current_steps_and_shares_cells() {
    let (options, noted) = noting();
    for mut kernel in kernels(&format!("{NOTES}\nconst k := e + 1\nshared s := 1\ntext := \"{{n}}:{{s}}\""), &options) {
        kernel.set_inputs(&[3]);
        kernel.set_input("e", 5u64.into()).unwrap();
        kernel.init().unwrap();
        ["a", "text"].iter().for_each(|name| drop(kernel.pull(name)));
        noted();
        let mut fork = kernel.fork();
        kernel.set_inputs(&[4]);
        assert_eq!((kernel.pull("text").unwrap(), fork.pull("text").unwrap()), ("4:1".into(), "3:1".into()));
        assert_eq!((["c", "k"].map(|name| number(&mut *fork, name)), noted()), ([11, 6], vec![5]));
        fork.set_input("s", 2u64.into()).unwrap();
        assert_eq!(kernel.pull("text").unwrap(), "4:2".into());

        let mut fresh = kernel.into_program().create_kernel().unwrap();
        assert_eq!(["n", "e", "k", "s"].map(|name| number(&mut *fresh, name)), [0, 100, 101, 1]);
        assert_eq!(fork.pull("text").unwrap(), "3:2".into());
    }
}

#[test]
fn a_cell_joins_kernels_of_any_program_and_engine() {
    let (options, noted) = noting();
    for mut reader in kernels("shared z := 'z'\nshared rate := 1\ny := note(rate)", &options) {
        assert_eq!(reader.shared_cells().iter().map(|(name, _)| *name).collect::<Vec<_>>(), ["z", "rate"]);
        for engine in engines() {
            let mut writer = kernel("shared speed := 5", &options, engine);
            let (_, cell) = writer.shared_cells().remove(0);
            reader.attach_shared_cell("rate", cell.clone()).unwrap();
            assert_eq!((number(&mut *reader, "y"), number(&mut *reader, "y"), cell.revision()), (5, 5, 0));
            writer.set_input("speed", 6u64.into()).unwrap();
            assert_eq!(number(&mut *reader, "y"), 6);
            cell.set(ValueRef::U64(6)).unwrap();
            assert_eq!((number(&mut *reader, "y"), noted()), (6, vec![5, 6, 6]));
            reader.set_input("rate", Value::None).unwrap();
            assert_eq!((writer.pull("speed").unwrap(), cell.get(), cell.revision()), (Value::None, Value::None, 3));
        }
    }
}

#[test]
fn a_selection_sees_a_published_value_at_its_next_row() {
    for mut kernel in kernels("input n\nshared base := 10\ny := n + base * 2", &Options::default()) {
        let (_, cell) = kernel.shared_cells().remove(0);
        let mut selection = kernel.select(&["y"]).unwrap();
        for base in 11..15 {
            (0..3).for_each(|cycle| selection.row(cycle).unwrap());
            cell.set(ValueRef::U64(base)).unwrap();
            selection.row(1).unwrap();
            assert_eq!(selection.u64(0), Some(1 + base * 2));
        }
    }
}

#[test]
fn a_computed_start_is_written_only_to_a_cell_that_was_never_written() {
    for mut kernel in kernels("extern e: u64 = 2\nshared s := e * 10", &Options::default()) {
        kernel.set_input("e", 3u64.into()).unwrap();
        kernel.init().unwrap();
        assert_eq!(number(&mut *kernel, "s"), 20);
        kernel.attach_shared_cell("s", SharedCell::new(PortType::U64)).unwrap();
        assert_eq!(kernel.pull("s").unwrap(), Value::None);
        kernel.init().unwrap();
        assert_eq!(number(&mut *kernel, "s"), 30);
    }
}

#[test]
fn a_refused_write_changes_nothing() {
    for mut kernel in kernels("input n\nextern e: u8\nshared s := 1\nconst k := e as u64", &Options::default()) {
        let (_, cell) = kernel.shared_cells().remove(0);
        let refusals = [
            kernel.attach_shared_cell("s", SharedCell::new(PortType::F64)),
            kernel.set_input("s", "1".into()),
            cell.set(ValueRef::F64(1.0)),
            kernel.set_input("e", 256u64.into()),
            kernel.set_input("n", 1u64.into()),
            kernel.set_input("__const_k", 1u64.into()),
        ];
        assert_eq!(refusals.map(|refusal| refusal.unwrap_err().kind()), [EvalErrorKind::Refused; 6]);
        let unknown = [
            kernel.attach_shared_cell("e", cell.clone()),
            kernel.set_input("absent", Value::None),
            kernel.set_input_at(99, ValueRef::None),
            kernel.pull_at(99).map(drop),
            kernel.select(&["absent"]).map(drop),
            kernel.traverse(0).map(drop),
        ];
        assert_eq!(unknown.map(|refusal| refusal.unwrap_err().kind()), [EvalErrorKind::Unknown; 6]);
        assert_eq!((number(&mut *kernel, "s"), cell.revision(), kernel.pull("e").unwrap()), (1, 0, Value::None));
    }
}

#[test]
fn activations_go_from_any_engine_to_any_at_any_depth() {
    let source = "input n\nshared s := 1\nfor a in 1..4 { for b in 0..{a} { y := \"{n}/{s}/{a}/{b}\" } }";
    for mut root in kernels(source, &Options::default()) {
        root.set_inputs(&[9]);
        let outer = root.traverse(0).unwrap();
        root.set_input("s", 2u64.into()).unwrap();
        for first in engines() {
            let inner = outer.activation_on(2, first).unwrap().kernel().traverse(0).unwrap();
            assert_eq!(inner.activation(0).unwrap().kernel().engine(), first);
            for second in engines() {
                let mut activation = inner.activation_on(1, second).unwrap();
                assert_eq!(
                    (activation.cycle(0).pull("y").unwrap(), activation.kernel().engine()),
                    ("9/1/3/1".into(), second)
                );
            }
            assert_eq!(inner.activation(3).unwrap_err().kind(), EvalErrorKind::Traversal);
        }
    }
}

#[test]
fn a_body_is_folded_once_however_many_activations_there_are() {
    let (options, noted) = noting();
    for mut root in kernels("for k in 0..3 { folded := note(7)\ny := note(k) + folded }", &options) {
        let traversal = root.traverse(0).unwrap();
        let y = |(index, engine)| number(traversal.activation_on(index, engine).unwrap().cycle(0), "y");
        assert_eq!((0..3).zip(engines().into_iter().cycle()).map(y).collect::<Vec<_>>(), [7, 8, 9]);
        assert_eq!(noted(), [7, 0, 1, 2]);
    }
}

#[test]
fn in_a_projection_a_module_s_unread_locals_run_only_if_they_are_constant() {
    let (options, noted) = noting();
    let source = |local| {
        format!(
            "input n\nm(a: u64, b: u64) -> (r: u64) := {{ r := a\nunread := {local} }}\nc := 3\ntile t := '@for k in 0..2 {{ ${{m(k, c)}} }}{{}}${{n}}'"
        )
    };
    for mut kernel in kernels(&source("note(3 + 4) + note(b) + note(div_wire(1, a)) + note(counter())"), &options) {
        assert_eq!((kernel.pull("t").unwrap(), noted()), ("01{}0".into(), vec![7, 3]));
    }
    let error = Compiler::new(&source("is_positive(0)")).program(Engine::Auto).unwrap_err();
    assert_eq!(error.diagnostics()[0].code, Code::ConstantFailure);
}

#[test]
fn the_compile_log_is_the_same_on_every_engine() {
    let source = "input n\nextern e: u64\nk := 2 * 3\nx := sin(n)\ny := hash(n)\ntile t := '${n}'";
    let logs: Vec<_> =
        engines().into_iter().map(|engine| Compiler::new(source).program(engine).unwrap().log().to_vec()).collect();
    assert!(logs.iter().all(|log| *log == logs[0]));
    expect_test::expect![[r#"
        ExternWithoutDefault 2:8: the extern `e` has no default, so it is None until it is set
        Adapter 4:10: u64 is converted to f64 for `input` of `sin`
        Tile 6:6: tile `t` compiles to a list of appends, 1 long
        Folded 3:8: `k` is folded to 6
    "#]]
    .assert_eq(&logs[0].iter().map(|event| format!("{:?} {event}\n", event.kind)).collect::<String>());
}
