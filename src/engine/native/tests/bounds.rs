//! Checked mode catches a bound that is one too small. Only the crate's own nodes can claim a bound, so these make some.

use crate::codegen::micro::{LookupTable, Piece, Rope};
use crate::nodes::{Body, Expansion, Node};
use crate::{Compiler, Cpu, Engine, EvalErrorKind, Options, RowFormat, Selection};

/// A selection of `y := wrong(n)` in checked mode, at each CPU level.
fn selections(signature: &str, body: &Body) -> Vec<Selection<'static>> {
    let select = |cpu| {
        let mut options = Options { checked: true, cpu, ..Options::default() };
        options.registry.register(Node::with_body(signature, "", body.clone()).giving_bytes(800)).unwrap();
        let program = Compiler::new("input n: u64\ny := wrong(n)").options(options).program(Engine::Native).unwrap();
        program.create_selection(&["y"]).unwrap()
    };
    [Cpu::Baseline, Cpu::Avx2, Cpu::Avx512].map(select).into()
}

/// `n % 10`, which it claims is at most 8.
fn last_digit<'b>(e: &Expansion<'b>) -> crate::codegen::micro::Int<'b> {
    (e.int(0) % 10).claimed_to_be_at_most(8)
}

#[test]
fn a_wrong_range_is_caught_in_a_row_a_pull_and_a_wide_loop() {
    let body = Body::new(|n: u64| n % 10).expand(|e| e.give(last_digit(e)));
    let message = "a wrong bound in the code for wrong in `y` of program, so this kernel refuses further work";
    for mut selection in selections("wrong(n: u64) -> u64", &body) {
        let mut fork = selection.kernel().fork();
        fork.set_inputs(&[9]);
        assert_eq!(fork.pull("y").unwrap_err().to_string(), message);

        let (mut fork, mut column) = (selection.kernel().fork(), [0u64; 300]);
        fork.select(&["y"]).unwrap().fill_at(&[&[8; 300]], &mut [column[..].as_mut().into()]).unwrap();
        let error = fork.select(&["y"]).unwrap().fill(0, 300, &mut [column[..].as_mut().into()]).unwrap_err();
        assert_eq!(error.kind(), EvalErrorKind::Fault);

        selection.row(8).unwrap();
        assert_eq!(selection.row(9).unwrap_err().to_string(), message);
        assert_eq!(selection.row(8).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_wrong_range_is_caught_before_the_lookup_that_trusts_it() {
    let table: LookupTable<u64> = (0..9).collect();
    let body = Body::new(|n: u64| (n % 10).min(8)).expand(move |e| e.give(table.at(last_digit(e))));
    for mut selection in selections("wrong(n: u64) -> u64", &body) {
        selection.row(8).unwrap();
        assert_eq!(selection.row(9).unwrap_err().kind(), EvalErrorKind::Fault);
    }
}

#[test]
fn a_text_one_byte_longer_than_its_bound_is_caught() {
    let body = Body::writer(|out: &mut String, n: u64| out.push_str(&(n % 11).to_string()))
        .expand(|e| e.give(Rope::from(Piece::Decimal { value: (e.int(0) % 11).id, greatest: 9, width: 0 })));
    for mut selection in selections("wrong(n: u64) -> str", &body) {
        let error =
            selection.kernel().fork().select(&["y"]).unwrap().write_rows(RowFormat::Text, 0, 50, &mut String::new());
        assert_eq!(error.unwrap_err().kind(), EvalErrorKind::Fault);
        selection.row(9).unwrap();
        assert_eq!(selection.row(10).unwrap_err().kind(), EvalErrorKind::Fault);
    }
}

#[test]
fn an_append_past_the_room_is_caught_before_it_writes() {
    // Forty numbers that each claim one digit and have twenty.
    let body = Body::writer(|out: &mut String, n: u64| out.push_str(&n.to_string().repeat(40)))
        .expand(|e| e.give(Rope(vec![Piece::Decimal { value: e.int(0).id, greatest: 9, width: 0 }; 40])));
    for mut selection in selections("wrong(n: u64) -> str", &body) {
        selection.row(7).unwrap();
        assert_eq!(selection.row(u64::MAX).unwrap_err().kind(), EvalErrorKind::Fault);
    }
}
