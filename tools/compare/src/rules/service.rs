//! What a selection pays for values that change under it.

use std::hint::black_box;

use dynadat::ValueRef;
use measure::Failure;
use measure::clock::Contender;

use super::{program_of, source_of};
use crate::table::Table;

/// A request as four `set_input_at` and a `row`.
pub fn written_externs(table: &Table) -> Result<(), Failure> {
    const FITS: &str = "the value is of the extern's type";
    let mut selection = program_of(&source_of("quote")?)?.create_selection(&["quote"])?;
    let [bid, ask, size, risk] =
        ["bid", "ask", "size", "risk"].map(|name| selection.kernel().input_index(name).expect("it is an extern"));
    let request = Contender::new(move |call| {
        selection.kernel().set_input_at(bid, ValueRef::F64(100.0)).expect(FITS);
        selection.kernel().set_input_at(ask, ValueRef::F64(101.0)).expect(FITS);
        selection.kernel().set_input_at(size, ValueRef::U64(call % 2000)).expect(FITS);
        selection.kernel().set_input_at(risk, ValueRef::F64(0.5)).expect(FITS);
        selection.row(0).expect("the rule cannot fail");
        black_box(selection.f64(0));
    });
    table.add("quote", "writes", vec![("dynadat", request)], Vec::new());
    Ok(())
}

/// The same short row, of an extern and of a cell.
pub fn shared_cell(table: &Table) -> Result<(), Failure> {
    let mut entrants = Vec::new();
    for (name, scale) in [("of an extern", "extern scale: u64 = 3"), ("of a shared cell", "shared scale := 3")] {
        let program = program_of(&format!("input n\n{scale}\nshard := hash(n) * scale % 1000"))?;
        let mut selection = program.create_selection(&["shard"])?;
        entrants.push((name, Contender::new(move |cycle| selection.row(cycle).expect("the row cannot fail"))));
    }
    table.add("shard", "row", entrants, Vec::new());
    Ok(())
}
