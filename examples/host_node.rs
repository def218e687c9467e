//! A host's own nodes: a plain function, one with constants and a table, and a side channel.
//!
//! `cargo run --example host_node`

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use dynadat::{Body, Call, Compiler, Engine, Node, Options, Purity, RowFormat};

const SOURCE: &str = r#"
    input cycle: u64
    card   := with_check_digit(400000000000000 + hash(cycle) % 100T)
    store  := by_weekday(cycle, "Mall Mall Mall Harbour Harbour Market Closed")
    amount := tally(hash(card) % 20000)
"#;

/// Appends Luhn's check digit. An error fails the row, and names this node and its argument.
fn with_check_digit(number: u64) -> Result<u64, &'static str> {
    let digits = (0..20).map(|place| number / 10u64.pow(place) % 10);
    let sum: u64 =
        digits.zip([2, 1].into_iter().cycle()).map(|(digit, weight)| digit * weight % 10 + digit * weight / 10).sum();
    number.checked_mul(10).and_then(|shifted| shifted.checked_add((10 - sum % 10) % 10)).ok_or("too many digits")
}

/// Runs at build, once for each call. Its error is a build error, and its table is shared by every thread.
fn by_weekday(call: &Call) -> Result<Body, String> {
    let names: Vec<String> = call.str(0).split_whitespace().map(String::from).collect();
    if names.len() != 7 {
        return Err(format!("expected 7 names, found {}", names.len()));
    }
    Ok(Body::writer(move |text: &mut String, day: u64| text.push_str(&names[(day % 7) as usize])))
}

/// Registers the nodes and writes five rows.
pub fn main() -> Result<(), Box<dyn Error>> {
    let total = Arc::new(AtomicU64::new(0));
    let counted = total.clone();
    let tally = move |cents: u64| {
        counted.fetch_add(cents, Ordering::Relaxed);
        cents
    };

    let mut options = Options::default();
    for node in [
        Node::function("with_check_digit(number: u64) -> u64", "The number with Luhn's digit.", with_check_digit),
        Node::new("by_weekday(day: u64, #names: str) -> str", "One of seven names.", by_weekday),
        Node::function("tally(cents: u64) -> u64", "Adds to the host's total.", tally).with_purity(Purity::SideChannel),
    ] {
        options.registry.register(node)?;
    }

    let mut kernel = Compiler::new(SOURCE).options(options).compile_with(Engine::Auto)?;
    let mut text = String::new();
    kernel.select(&["card", "store", "amount"])?.write_rows(RowFormat::JsonLines, 0, 5, &mut text)?;
    println!("{text}{} cents in all", total.load(Ordering::Relaxed));
    Ok(())
}
