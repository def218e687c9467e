//! dynadat's side of each measure.

use std::hint::black_box;

use dynadat::{Column, Compiler, Cpu, Engine, Kernel, Options, PortType, Program, Selection, TextColumn, Value};

use crate::Failure;
use crate::clock::Contender;
use crate::workload::Workload;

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
        indices.iter().for_each(|&index| _ = black_box(&kernel.pull_at(index)));
    }))
}

pub fn row(workload: &Workload) -> Result<Contender<'static>, Failure> {
    let mut selection = selection(workload, Cpu::default())?;
    Ok(Contender::new(move |cycle| selection.row(cycle).expect("the rows were checked")))
}

/// How many outputs are of each type that has a typed read: `u64`, `f64` and `str`.
pub fn typed_counts(selection: &Selection) -> [usize; 3] {
    let count = |port| selection.types().iter().filter(|&&other| other == port).count();
    [PortType::U64, PortType::F64, PortType::Str].map(count)
}

pub fn row_and_reads(workload: &Workload) -> Result<Contender<'static>, Failure> {
    let program = program(workload, Engine::Native, Cpu::default())?;
    let (kernel, mut names) = (program.create_kernel()?, workload.names());
    let order = [PortType::U64, PortType::F64, PortType::Str].map(Some);
    names.sort_by_key(|name| order.iter().position(|&port| port == kernel.output_type(name)).unwrap_or(order.len()));
    let mut selection = program.create_selection(&names)?;
    let [ints, floats, texts] = typed_counts(&selection);
    let (floats, texts, all) = (ints + floats, ints + floats + texts, names.len());
    Ok(Contender::new(move |cycle| {
        selection.row(cycle).expect("the rows were checked");
        let mut sum = 0u64;
        let mut add = |word: Option<u64>| sum = sum.wrapping_add(word.expect("the rows were checked"));
        (0..ints).for_each(|place| add(selection.u64(place)));
        (ints..floats).for_each(|place| add(selection.f64(place).map(f64::to_bits)));
        (floats..texts).for_each(|place| add(selection.str(place).map(|text| text.len() as u64)));
        black_box(sum);
        (texts..all).for_each(|place| _ = black_box(selection.get(place)));
    }))
}

/// What a host would keep a batch of one output in.
pub enum Buffer {
    Ints(Vec<u64>),
    Floats(Vec<f64>),
    Texts(TextColumn),
    Values(Vec<Value>),
}

impl Buffer {
    pub fn for_outputs(selection: &Selection) -> Vec<Self> {
        let buffer = |port: &PortType| match port {
            PortType::U64 => Self::Ints(vec![0; BATCH_ROWS]),
            PortType::F64 => Self::Floats(vec![0.0; BATCH_ROWS]),
            PortType::Str => Self::Texts(TextColumn::default()),
            _ => Self::Values(vec![Value::None; BATCH_ROWS]),
        };
        selection.types().iter().map(buffer).collect()
    }

    pub fn column(&mut self) -> Column<'_> {
        match self {
            Self::Ints(ints) => ints.as_mut_slice().into(),
            Self::Floats(floats) => floats.as_mut_slice().into(),
            Self::Texts(texts) => texts.into(),
            Self::Values(values) => values.as_mut_slice().into(),
        }
    }

    pub fn value(&self, row: usize) -> Value {
        match self {
            Self::Ints(ints) => Value::U64(ints[row]),
            Self::Floats(floats) => Value::F64(floats[row]),
            Self::Texts(texts) => Value::Str(texts.get(row).unwrap_or_default().into()),
            Self::Values(values) => values[row].clone(),
        }
    }
}

/// One call is `BATCH_ROWS` rows.
pub fn batch(workload: &Workload, cpu: Cpu) -> Result<Contender<'static>, Failure> {
    let mut selection = selection(workload, cpu)?;
    let mut columns: Vec<_> = Buffer::for_outputs(&selection).leak().iter_mut().map(Buffer::column).collect();
    Ok(Contender::new(move |batch| {
        selection.fill(batch * BATCH_ROWS as u64, BATCH_ROWS, &mut columns).expect("the rows were checked");
    }))
}

pub fn compile(workload: &Workload) -> Contender<'_> {
    Contender::new(move |cycle| {
        selection(workload, Cpu::default()).expect("it compiled before").row(cycle).expect("the rows were checked");
    })
}

pub fn create_kernel(workload: &Workload) -> Result<Contender<'static>, Failure> {
    let program = program(workload, Engine::Native, Cpu::default())?;
    Ok(Contender::new(move |_| drop(black_box(program.create_kernel()))))
}
