//! Polydat's side of each measure, through its public API.

use std::hint::black_box;

use measure::clock::Contender;
use measure::{Failure, Workload};
use polydat::ast::PortType;
use polydat::dsl::compile::{CompileOptions, compile_polydat_kernel_with_options, compile_polydat_to_assembler_with};
use polydat::{Engine, JitMode, Kernel, Provenance};

pub const INTERPRETER: Engine = Engine::Interpreter(JitMode::Off);
pub const CLOSURES: Engine = Engine::Closures(Provenance::Auto);
pub const NATIVE: [Engine; 2] = [Engine::Native(Provenance::Auto), Engine::PureNative(Provenance::Auto)];
const RAW: [Engine; 2] = [Engine::Native(Provenance::Raw), Engine::PureNative(Provenance::Raw)];

fn options(workload: &Workload, engine: Engine) -> CompileOptions {
    CompileOptions { engine, required_outputs: workload.required.clone(), ..Default::default() }
}

pub fn kernel(workload: &Workload, engine: Engine) -> Result<Box<dyn Kernel>, Failure> {
    let kernel = compile_polydat_kernel_with_options(&workload.source, &options(workload, engine), None);
    Ok(kernel.map_err(|error| format!("Polydat refuses `{}`: {error}", workload.name))?)
}

fn pull_row(kernel: &mut dyn Kernel, indices: &[usize], cycle: u64) {
    kernel.set_inputs(&[cycle]);
    indices.iter().for_each(|&index| drop(black_box(kernel.pull_at(index))));
}

fn indices(workload: &Workload, kernel: &dyn Kernel) -> Vec<usize> {
    workload.outputs.iter().filter_map(|name| kernel.output_index(name)).collect()
}

/// A contender for each of these engines that accepts the program.
pub fn pulls(workload: &Workload, engines: &[Engine]) -> Vec<Contender<'static>> {
    let contender = |mut kernel: Box<dyn Kernel>| {
        let indices = indices(workload, &*kernel);
        Contender::new(move |cycle| pull_row(&mut *kernel, &indices, cycle))
    };
    engines.iter().filter_map(|&engine| kernel(workload, engine).ok()).map(contender).collect()
}

/// Every way that Polydat has of computing a row. With `reads`, numbers are then read from their raw slots.
pub fn rows(workload: &Workload, reads: bool) -> Vec<Contender<'static>> {
    let raw = |engine| {
        let typed = kernel(workload, engine).ok()?;
        let assembler = compile_polydat_to_assembler_with(&workload.source, &options(workload, engine)).ok()?;
        let mut kernel = assembler.compile_slots(engine).ok()?;
        let is_read = |name: &&String| reads && matches!(typed.output_type(name), Some(PortType::U64 | PortType::F64));
        let slots: Vec<_> =
            workload.outputs.iter().filter(is_read).filter_map(|name| kernel.resolve_output(name)).collect();
        Some(Contender::new(move |cycle| {
            kernel.eval_at(&[cycle]);
            slots.iter().for_each(|&slot| _ = black_box(kernel.get_slot(slot)));
        }))
    };
    let pulls = pulls(workload, &[INTERPRETER, CLOSURES, NATIVE[0], NATIVE[1]]);
    pulls.into_iter().chain(RAW.into_iter().filter_map(raw)).collect()
}

pub fn compiles(workload: &Workload) -> Vec<Contender<'_>> {
    let contender = |engine| {
        Contender::new(move |cycle| {
            let mut kernel = kernel(workload, engine).expect("it compiled before");
            let indices = indices(workload, &*kernel);
            pull_row(&mut *kernel, &indices, cycle);
        })
    };
    NATIVE.into_iter().filter(|&engine| kernel(workload, engine).is_ok()).map(contender).collect()
}

/// A distribution's quantiles, for the hand-written side.
pub fn quantiles(call: &str) -> [f64; 1001] {
    let source = format!("input i: u64\np := to_f64(i) / 1000.0\nq := {call}");
    let mut kernel = kernel(&Workload::new("quantiles", source, vec!["q".into()]), INTERPRETER).expect("it compiles");
    std::array::from_fn(|index| {
        kernel.set_inputs(&[index as u64]);
        kernel.pull("q").as_f64()
    })
}
