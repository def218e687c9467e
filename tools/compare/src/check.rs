//! Holds every contender's values against those of our interpreter, before anything is timed.

use dynadat::{Cpu, Engine, Value};
use measure::ours::{self, BATCH_ROWS};
use measure::{Buffer, Failure, Workload};

use crate::hand::ByHand;
use crate::peer;

const FIRST_CYCLES: [u64; 2] = [0, 7_919_000_000];

pub fn same(what: &str, workload: &Workload, cycle: u64, expected: &[String], found: &[String]) -> Result<(), Failure> {
    match expected == found {
        true => Ok(()),
        false => {
            Err(format!("`{}` at {cycle}: expected {expected:?}, and {what} gives {found:?}", workload.name).into())
        }
    }
}

/// Polydat must agree too, but for a row that reads a distribution's tail. In a program with no hand-written side that
/// cannot be told, and other corrections may apply, so a difference there is only noted.
pub fn values(workload: &Workload) -> Result<(), Failure> {
    let mut oracle = ours::kernel(workload, Engine::Interpreter)?;
    let mut polydat = peer::kernel(workload, peer::INTERPRETER)?;
    let mut by_hand = ByHand::of(workload);
    let mut differences = Vec::new();
    for first in FIRST_CYCLES {
        let (mut expected, mut rows) = (Vec::new(), Vec::new());
        for cycle in first..first + BATCH_ROWS as u64 {
            oracle.set_inputs(&[cycle]);
            polydat.set_inputs(&[cycle]);
            let values =
                workload.outputs.iter().map(|name| Ok(oracle.pull(name)?)).collect::<Result<Vec<_>, Failure>>()?;
            let texts: Vec<_> = values.iter().map(Value::to_string).collect();
            let theirs: Vec<_> = workload.outputs.iter().map(|name| polydat.pull(name).to_display_string()).collect();
            let agreement = same("Polydat", workload, cycle, &texts, &theirs);
            if let Some(by_hand) = &mut by_hand {
                if !by_hand.check_row(workload, cycle, &values)? {
                    agreement?;
                }
            } else {
                differences.extend(agreement.err());
            }
            expected.push((cycle, texts));
            rows.push(values);
        }
        if let Some(by_hand) = &mut by_hand {
            by_hand.check_batch(workload, first, &rows)?;
        }
        pulls(workload, &expected)?;
        [Cpu::Avx2, Cpu::default()].into_iter().try_for_each(|cpu| selections(workload, cpu, &expected))?;
    }
    if let Some(first) = differences.first() {
        eprintln!("note: {} rows differ from Polydat's, as {first}", differences.len());
    }
    Ok(())
}

fn pulls(workload: &Workload, expected: &[(u64, Vec<String>)]) -> Result<(), Failure> {
    for engine in ours::ENGINES {
        let mut kernel = ours::kernel(workload, engine)?;
        for (cycle, expected) in expected {
            kernel.set_inputs(&[*cycle]);
            let found = workload.outputs.iter().map(|name| Ok::<_, Failure>(kernel.pull(name)?.to_string()));
            same(&format!("our {engine}"), workload, *cycle, expected, &found.collect::<Result<Vec<_>, _>>()?)?;
        }
    }
    Ok(())
}

fn selections(workload: &Workload, cpu: Cpu, expected: &[(u64, Vec<String>)]) -> Result<(), Failure> {
    let mut selection = ours::selection(workload, cpu)?;
    let mut buffers = ours::buffers(&selection);
    selection.fill(expected[0].0, BATCH_ROWS, &mut buffers.iter_mut().map(Buffer::column).collect::<Vec<_>>())?;
    for (row, (cycle, expected)) in expected.iter().enumerate() {
        let found: Vec<_> =
            buffers.iter().zip(selection.types()).map(|(buffer, &port)| buffer.get(port, row).to_string()).collect();
        same("our batch", workload, *cycle, expected, &found)?;
        selection.row(*cycle)?;
        let found: Vec<_> = (0..buffers.len()).map(|place| selection.get(place).to_string()).collect();
        same("our row", workload, *cycle, expected, &found)?;
    }
    Ok(())
}
