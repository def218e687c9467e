//! A latency-critical host: each thread turns request numbers into a shard, a key and a choice of operation.
//!
//! `cargo run --release --example host_loop`

use std::error::Error;
use std::thread;
use std::time::Instant;

use dynadat::{Compiler, Engine, Options, Program, Target};

const SOURCE: &str = r#"
    input request: u64
    extern write_share: f64 = 0.1

    seed  := hash(request)
    user  := seed % 50M
    shard := hash(user) % 48
    key   := "user:{user}"
    write := unit_interval(hash(seed)) < write_share
"#;

const THREADS: u64 = 4;
const REQUESTS: u64 = 250_000;

/// Stands in for a client's send loop. Gives the number of writes.
fn serve(program: &Program, first: u64) -> Result<u64, Box<dyn Error + Send + Sync>> {
    // Everything that allocates or compiles happens before the loop: the kernel, and the first rows.
    let mut selection = program.create_selection(&["shard", "key", "write"])?;
    selection.kernel().set_input("write_share", 0.25.into())?;
    (0..2).try_for_each(|request| selection.row(request))?;

    let (mut writes, mut bytes_by_shard) = (0, [0; 48]);
    for request in first..first + REQUESTS {
        selection.row(request)?;
        if let (Some(shard), Some(key), Some(write)) = (selection.u64(0), selection.str(1), selection.u64(2)) {
            bytes_by_shard[shard as usize] += key.len();
            writes += write;
        }
    }
    std::hint::black_box(bytes_by_shard);
    Ok(writes)
}

/// Compiles once, and serves on every thread.
pub fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    // The realtime target refuses, at build, a program that could allocate, lock or make a system call in a row.
    let mut options = Options::default();
    options.target = Target::default().realtime();
    let program = &Compiler::new(SOURCE).options(options).program(Engine::Auto)?;

    let started = Instant::now();
    let writes = thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|index| scope.spawn(move || serve(program, index * REQUESTS))).collect();
        threads.into_iter().map(|thread| thread.join().expect("no thread panics")).sum::<Result<u64, _>>()
    })?;
    println!("{} requests, {writes} of them writes, in {:.1?}", THREADS * REQUESTS, started.elapsed());
    println!("{}", program.plan());
    Ok(())
}
