//! The instructions of 1024 warm rows of each workload: pulled on each engine, selected, and in batches. Valgrind hides
//! AVX-512, so a batch is counted at AVX2.

#![allow(missing_docs, reason = "the harness's macros make public items")]

#[macro_use]
mod common;

use common::{Batches, Pulls, workload};
use dynadat::Engine;
use iai_callgrind::{library_benchmark, library_benchmark_group, main};

fn batches(name: &str) -> Batches {
    Batches::new(&workload(name))
}

fn interpreted(name: &str) -> Pulls {
    Pulls::new(&workload(name), Engine::Interpreter)
}

fn on_closures(name: &str) -> Pulls {
    Pulls::new(&workload(name), Engine::Closures)
}

fn native(name: &str) -> Pulls {
    Pulls::new(&workload(name), Engine::Native)
}

fn always_failing(engine: Engine) -> Pulls {
    Pulls::new("# outputs: q\ninput n: u64\nq := div_wire(hash(n), n >> 32)", engine)
}

on_each_workload!(
    interpreted,
    fn interpreter(pulls: Pulls) -> Pulls {
        pulls.run()
    }
);
on_each_workload!(
    on_closures,
    fn closures(pulls: Pulls) -> Pulls {
        pulls.run()
    }
);
on_each_workload!(
    native,
    fn pull(pulls: Pulls) -> Pulls {
        pulls.run()
    }
);
on_each_workload!(
    batches,
    fn batch(warm: Batches) -> Batches {
        warm.fill()
    }
);
on_each_workload!(
    batches,
    fn csv(warm: Batches) -> Batches {
        warm.write()
    }
);
on_each_workload!(
    batches,
    fn row(warm: Batches) -> Batches {
        warm.rows()
    }
);

#[library_benchmark(setup = always_failing)]
#[bench::interpreter(Engine::Interpreter)]
#[bench::closures(Engine::Closures)]
#[bench::native(Engine::Native)]
fn failing_pull(pulls: Pulls) -> Pulls {
    pulls.run()
}

library_benchmark_group!(name = engines; benchmarks = interpreter, closures, pull, row, batch, csv, failing_pull);
main!(library_benchmark_groups = engines);
