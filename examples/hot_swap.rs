//! Swaps a rule under running workers. All compiling, cloning and freeing happens on the main thread, so a worker only ever
//! calls the function that it holds, and exchanges it through two bounded channels that it never waits on.
//!
//! `cargo run --release --example hot_swap`

use std::error::Error;
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::thread;

use dynadat::{Compiler, Engine, EvalError, Options, Target, TypedFunction};

/// The fee for an amount and a kind of customer.
type Rule = TypedFunction<(f64, &'static str), f64>;

const FEES: [&str; 3] = [
    "amount * 0.02",
    r#"if customer == "partner" { amount * 0.01 } else { amount * 0.02 }"#,
    r#"if customer == "partner" { 0.0 } else { max(amount * 0.02, 5.0) }"#,
];

const WORKERS: usize = 2;

fn compile(fee: &str) -> Result<Rule, Box<dyn Error>> {
    let mut options = Options::default();
    options.target = Target::default().realtime();
    let source = format!("extern amount: f64\nextern customer: str\nfee := {fee}");
    let program = Compiler::new(&source).options(options).program(Engine::Auto)?;
    Ok(program.function(&["amount", "customer"], &["fee"])?)
}

/// Answers requests until the main thread hangs up. Gives its last rule back, with the last fee.
fn work(
    mut rule: Box<Rule>,
    new: Receiver<Box<Rule>>,
    old: SyncSender<Box<Rule>>,
) -> Result<(Box<Rule>, f64), EvalError> {
    loop {
        let fee = rule.call((100.0, "retail"))?;
        match new.try_recv() {
            Ok(next) => old.try_send(std::mem::replace(&mut rule, next)).expect("the last old rule has been taken"),
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => return Ok((rule, fee)),
        }
    }
}

/// Changes the fee under running workers, and checks that each ends with the last.
pub fn main() -> Result<(), Box<dyn Error>> {
    let first = compile(FEES[0])?;
    let (mut channels, mut workers) = (Vec::new(), Vec::new());
    for _ in 0..WORKERS {
        let ((send_new, new), (old, take_old), rule) = (sync_channel(1), sync_channel(1), Box::new(first.clone()));
        channels.push((send_new, take_old));
        workers.push(thread::spawn(move || work(rule, new, old)));
    }
    drop(first);

    for fee in &FEES[1..] {
        let rule = compile(fee)?;
        for (send_new, take_old) in &channels {
            send_new.try_send(Box::new(rule.clone()))?;
            // A thread that slept in `recv` would have to be woken by the worker, with a system call.
            while matches!(take_old.try_recv(), Err(TryRecvError::Empty)) {
                thread::yield_now();
            }
        }
        println!("every worker now charges {fee}");
    }

    drop(channels);
    for worker in workers {
        let (_rule, fee) = worker.join().map_err(|_| "a worker panicked")??;
        assert_eq!(fee, 5.0);
    }
    Ok(())
}
