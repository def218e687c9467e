//! dynadat's side of each measure.

use std::hint::black_box;

use dynadat::{Column, Compiler, Cpu, Engine, Kernel, Options, PortType, Program, RowFormat, Selection};

use crate::clock::Contender;
use crate::{Buffer, Failure, Workload};

pub const ENGINES: [Engine; 3] = [Engine::Interpreter, Engine::Closures, Engine::Native];
pub const BATCH_ROWS: usize = 1024;

pub fn program(workload: &Workload, engine: Engine, cpu: Cpu) -> Result<Program, Failure> {
    let mut options = Options::default();
    options.grants = dynadat::Grants::all();
    options.required_outputs.clone_from(&workload.required);
    options.cpu = cpu;
    Ok(Compiler::new(&workload.source).options(options).program(engine)?)
}

pub fn kernel(workload: &Workload, engine: Engine) -> Result<Box<dyn Kernel>, Failure> {
    Ok(program(workload, engine, Cpu::default())?.create_kernel()?)
}

pub fn selection(workload: &Workload, cpu: Cpu) -> Result<Selection<'static>, Failure> {
    Ok(program(workload, Engine::Native, cpu)?.create_selection(&workload.names())?)
}

pub fn pulls(workload: &Workload, engine: Engine) -> Result<Contender<'static>, Failure> {
    let mut kernel = black_box(kernel(workload, engine)?);
    let indices: Vec<_> = workload.outputs.iter().filter_map(|name| kernel.output_index(name)).collect();
    Ok(Contender::new(move |cycle| {
        kernel.set_inputs(&[cycle]);
        for &index in &indices {
            black_box(&kernel.pull_at(index));
        }
    }))
}

const CHECKED: &str = "no row fails";

pub fn row(mut selection: Selection<'static>) -> Contender<'static> {
    Contender::new(move |cycle| selection.row(cycle).expect(CHECKED))
}

/// The rows that a batch is held against. A column of `Value`s owns a copy of each, so these make the same copies.
pub fn rows_like_batch(mut selection: Selection<'static>) -> Contender<'static> {
    let mut copied = Vec::new();
    for (place, buffer) in buffers(&selection).into_iter().enumerate() {
        if let Buffer::Values(values) = buffer {
            copied.push((place, values));
        }
    }
    if copied.is_empty() {
        return row(selection);
    }
    Contender::new(move |cycle| {
        selection.row(cycle).expect(CHECKED);
        for (place, values) in &mut copied {
            values[cycle as usize % BATCH_ROWS] = selection.get(*place).to_value();
        }
    })
}

/// The types that have a typed read.
const TYPED: [PortType; 3] = [PortType::U64, PortType::F64, PortType::Str];

/// How many outputs are of each type that has a typed read.
pub fn typed_counts(selection: &Selection) -> [usize; 3] {
    TYPED.map(|port| selection.types().iter().filter(|&&other| other == port).count())
}

/// The workload with its `u64`s first, then its `f64`s, its `str`s and the rest.
pub fn ordered_by_type(workload: &Workload) -> Result<Workload, Failure> {
    let kernel = kernel(workload, Engine::Interpreter)?;
    let rank = |name: &String| TYPED.iter().position(|&port| Some(port) == kernel.output_type(name));
    let mut ordered = workload.clone();
    ordered.outputs.sort_by_key(|name| rank(name).unwrap_or(TYPED.len()));
    Ok(ordered)
}

/// A row, and a read of each output of a selection that is ordered by type. A host knows its outputs' places when it is
/// compiled, and so does this if `counts` gives constants.
pub fn row_and_reads(
    mut selection: Selection<'static>,
    counts: impl Fn() -> [usize; 4] + 'static,
) -> Contender<'static> {
    Contender::new(move |cycle| {
        let [ints, floats, texts, others] = counts();
        selection.row(cycle).expect(CHECKED);
        let mut sum = 0u64;
        for place in 0..ints {
            sum = sum.wrapping_add(selection.u64(place).expect(CHECKED));
        }
        for place in 0..floats {
            sum = sum.wrapping_add(selection.f64(ints + place).expect(CHECKED).to_bits());
        }
        for place in 0..texts {
            sum = sum.wrapping_add(selection.str(ints + floats + place).expect(CHECKED).len() as u64);
        }
        black_box(sum);
        for place in 0..others {
            black_box(selection.get(ints + floats + texts + place));
        }
    })
}

pub fn buffers(selection: &Selection) -> Vec<Buffer> {
    selection.types().iter().map(|&port| Buffer::new(port, BATCH_ROWS)).collect()
}

/// Words in a cache line.
const LINE: usize = 8;

/// A column whose numbers start `skew` words after a cache line. It borrows its buffer, and a host makes it once.
fn leaked_column(port: PortType, skew: usize) -> Column<'static> {
    fn placed<T>(cells: Vec<T>, skew: usize) -> &'static mut [T] {
        let start = cells.as_ptr().align_offset(LINE * size_of::<T>()) + skew % LINE;
        &mut cells.leak()[start..start + BATCH_ROWS]
    }
    match Buffer::new(port, BATCH_ROWS + 2 * LINE) {
        Buffer::Unsigned(cells) => placed(cells, skew).into(),
        Buffer::Signed(cells) => placed(cells, skew).into(),
        Buffer::Floats(cells) => placed(cells, skew).into(),
        other => Box::leak(Box::new(other)).column(),
    }
}

/// Fills columns that start on a cache line, as the hand-written side's do.
pub fn batch(selection: Selection<'static>) -> Contender<'static> {
    skewed_batch(selection, 0)
}

/// The same with columns that start `skew` words after a line, as a plain `Vec` may. An output gets a validity mask only if
/// one of the first batch's rows is `None`.
pub fn skewed_batch(mut selection: Selection<'static>, skew: usize) -> Contender<'static> {
    let mut needs_mask = vec![false; selection.types().len()];
    for cycle in 0..BATCH_ROWS as u64 {
        selection.row(cycle).expect(CHECKED);
        for (place, needs_mask) in needs_mask.iter_mut().enumerate() {
            *needs_mask |= selection.get(place).is_none();
        }
    }
    let mut columns = Vec::new();
    for (&port, needs_mask) in selection.types().iter().zip(needs_mask) {
        let column = leaked_column(port, skew);
        columns.push(if needs_mask { column.with_validity(vec![false; BATCH_ROWS].leak()) } else { column });
    }
    Contender::of_rows::<BATCH_ROWS>(move |first| selection.fill(first, BATCH_ROWS, &mut columns).expect(CHECKED))
}

pub fn csv(mut selection: Selection<'static>) -> Contender<'static> {
    let mut text = String::new();
    Contender::of_rows::<BATCH_ROWS>(move |first| {
        text.clear();
        selection.write_rows(RowFormat::Csv, first, BATCH_ROWS, &mut text).expect(CHECKED);
    })
}

/// The same text as `csv`, from a `row` and a `write_row` for each line.
pub fn csv_by_rows(mut selection: Selection<'static>) -> Contender<'static> {
    let mut text = String::new();
    Contender::of_rows::<BATCH_ROWS>(move |first| {
        text.clear();
        for cycle in first..first + BATCH_ROWS as u64 {
            selection.row(cycle).expect(CHECKED);
            selection.write_row(RowFormat::Csv, &mut text);
        }
    })
}

/// Such a program has no steady speed.
pub fn has_failing_rows(mut selection: Selection) -> bool {
    (0..BATCH_ROWS as u64).any(|cycle| selection.row(cycle).is_err())
}

pub fn compile(workload: &Workload) -> Contender<'_> {
    Contender::new(move |cycle| {
        selection(workload, Cpu::default()).expect("it compiled before").row(cycle).expect(CHECKED);
    })
}

pub fn create_kernel(workload: &Workload) -> Result<Contender<'static>, Failure> {
    let program = program(workload, Engine::Native, Cpu::default())?;
    Ok(Contender::new(move |_| drop(black_box(program.create_kernel()))))
}
