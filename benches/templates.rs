//! The instructions of 1024 rows of each family of templates, one at a time and as a batch. `families.txt` gives each an
//! expression.

#![allow(missing_docs, reason = "the harness's macros make public items")]

mod common;

use common::Batches;
use iai_callgrind::{library_benchmark_group, main};

fn selected(family: &str) -> Batches {
    let expression =
        include_str!("families.txt").lines().find_map(|line| line.strip_prefix(family)?.strip_prefix('\t'));
    Batches::new(&format!("# outputs: out\ninput n: u64\nout := {}", expression.unwrap()))
}

macro_rules! on_each_family {
    ($($function:tt)*) => {
        #[iai_callgrind::library_benchmark(setup = selected)]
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
        $($function)*
    };
}

on_each_family!(
    fn family(warm: Batches) -> Batches {
        warm.rows()
    }
);
on_each_family!(
    fn family_batch(warm: Batches) -> Batches {
        warm.fill()
    }
);

library_benchmark_group!(name = templates; benchmarks = family, family_batch);
main!(library_benchmark_groups = templates);
