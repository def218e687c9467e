//! A host to look at with `perf` and `gdb`, as docs/profiling.md does. It runs two programs, one after the other, so that the
//! second's code takes the place of the first's.
//!
//! ```sh
//! cargo run --example profiled -- [FOLDER_FOR_A_JITDUMP]
//! ```

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use dynadat::{Compiler, Engine, Node, Options};

const WALK: &str = "input n: u64
slow := hash(hash(hash(hash(hash(hash(hash(hash(n))))))))
y := slow % 1000";

const PRICE: &str = "input n: u64

dear := hash(hash(hash(hash(hash(hash(hash(hash(n))))))))
y := discount(dear)";

#[inline(never)]
fn discount(price: u64) -> u64 {
    black_box(price) / 10 * 9
}

#[inline(never)]
fn serve(label: &str, source: &str) -> Result<(), Box<dyn Error>> {
    let mut options = Options::default();
    options.label = label.into();
    options.jitdump = std::env::args_os().nth(1).map(Into::into);
    options.registry.register(Node::function("discount(price: u64) -> u64", "A tenth off.", discount))?;
    let mut selection = Compiler::new(source).options(options).program(Engine::Auto)?.create_selection(&["y"])?;
    let started = Instant::now();
    while started.elapsed() < Duration::from_millis(300) {
        for n in 0..10_000 {
            selection.row(n)?;
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    serve("walk.polydat", WALK)?;
    serve("price.polydat", PRICE)
}
