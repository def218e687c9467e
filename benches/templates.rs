//! The instructions of 1024 rows of each family of templates. `families.txt` gives each an expression.

#![allow(missing_docs, reason = "the harness's macros make public items")]

mod common;

use common::selection;
use dynadat::Selection;
use iai_callgrind::{library_benchmark, library_benchmark_group, main};

fn selected(family: &str) -> Selection<'static> {
    let expression =
        include_str!("families.txt").lines().find_map(|line| line.strip_prefix(family)?.strip_prefix('\t'));
    selection(&format!("# outputs: out\ninput n: u64\nout := {}", expression.unwrap()))
}

#[library_benchmark(setup = selected)]
#[bench::hash("hash")]
#[bench::bits("bits")]
#[bench::constant_division("constant_division")]
#[bench::division("division")]
#[bench::select("select")]
#[bench::float("float")]
#[bench::conversion("conversion")]
#[bench::table("table")]
#[bench::math_call("math_call")]
#[bench::node_call("node_call")]
#[bench::failure("failure")]
#[bench::looping("loop")]
#[bench::lanes("lanes")]
#[bench::decimal("decimal")]
#[bench::fixed_point("fixed_point")]
#[bench::uuid("uuid")]
fn family(mut selection: Selection<'static>) -> Selection<'static> {
    common::rows(&mut selection);
    selection
}

library_benchmark_group!(name = templates; benchmarks = family);
main!(library_benchmark_groups = templates);
