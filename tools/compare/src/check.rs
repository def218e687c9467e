//! Holds every contender's values against those of Polydat's interpreter, before anything is timed.

use dynadat::Cpu;

use crate::by_hand::ByHand;
use crate::ours::{self, BATCH_ROWS, Buffer};
use crate::workload::Workload;
use crate::{Failure, peer};

const FIRST_CYCLES: [u64; 2] = [0, 7_919_000_000];

pub fn same(what: &str, workload: &Workload, cycle: u64, expected: &[String], found: &[String]) -> Result<(), Failure> {
    match expected == found {
        true => Ok(()),
        false => {
            Err(format!("`{}` at {cycle}: Polydat gives {expected:?}, and {what} {found:?}", workload.name).into())
        }
    }
}

pub fn values(workload: &Workload) -> Result<(), Failure> {
    let mut oracle = peer::kernel(workload, peer::INTERPRETER)?;
    let mut by_hand = ByHand::row_of(&workload.name).map(|row| (row, ByHand::new(peer::quantiles)));
    for first in FIRST_CYCLES {
        let mut expected = Vec::new();
        for cycle in first..first + BATCH_ROWS as u64 {
            oracle.set_inputs(&[cycle]);
            let values: Vec<_> = workload.outputs.iter().map(|name| oracle.pull(name)).collect();
            expected.push((cycle, values.iter().map(|value| value.to_display_string()).collect::<Vec<_>>()));
            if let Some((row, state)) = &mut by_hand {
                let shown = values.iter().map(|value| match value {
                    polydat::ast::Value::F64(float) => format!("{float:.9}"),
                    other => other.to_display_string(),
                });
                row(state, cycle);
                let shown = shown.collect::<Vec<_>>().join(" ");
                same("hand-written Rust", workload, cycle, &[shown], &[state.shown(&workload.name)])?;
            }
        }
        pulls(workload, &expected)?;
        [Cpu::Avx2, Cpu::default()].into_iter().try_for_each(|cpu| selections(workload, cpu, &expected))?;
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
    let mut buffers = Buffer::for_outputs(&selection);
    selection.fill(expected[0].0, BATCH_ROWS, &mut buffers.iter_mut().map(Buffer::column).collect::<Vec<_>>())?;
    for (row, (cycle, expected)) in expected.iter().enumerate() {
        let found: Vec<_> = buffers.iter().map(|buffer| buffer.value(row).to_string()).collect();
        same("our batch", workload, *cycle, expected, &found)?;
        selection.row(*cycle)?;
        let found: Vec<_> = (0..buffers.len()).map(|place| selection.get(place).to_string()).collect();
        same("our row", workload, *cycle, expected, &found)?;
    }
    Ok(())
}
