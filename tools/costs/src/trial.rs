//! Builds and runs one program, and measures its processor time and its memory.

use std::path::Path;

use dynadat::{
    BuildError, Compiler, Costs, Engine, EvalError, Kernel, Limits, LoadOptions, Module, Options, PortType, Program,
    RowFormat, Selection, Value,
};
use measure::{Buffer, Failure};
use tempfile::TempDir;

use crate::heap;

pub const ENGINES: [Engine; 3] = [Engine::Interpreter, Engine::Closures, Engine::Auto];

/// A batch has about so much work, and up to a whole chunk of rows.
const BATCH_WORK: u64 = 4_000_000;
const BATCH_ROWS: (u64, u64) = (4, 256);

pub enum Stored {
    Source(String),
    Text(String),
    Bytecode(Vec<u8>),
}

pub type Inputs = Vec<(String, Value)>;

/// What one trial took, in milliseconds and megabytes.
#[derive(Default)]
pub struct Taken {
    /// With all the code that its pulls, one selection's rows, its batches and its text emit.
    pub build: f64,
    pub build_memory: f64,
    /// The slowest row, with its text; or the slowest opening of a `for`.
    pub row: f64,
    pub kernel_memory: f64,
    pub costs: Option<Costs>,
    /// Why it was not built; or else the first failure that names a limit.
    pub refusal: Option<String>,
}

impl Taken {
    pub fn figures(&self) -> [f64; 4] {
        [self.build, self.build_memory, self.row, self.kernel_memory]
    }

    fn note(&mut self, outcome: Result<(), EvalError>) {
        let failure = outcome.err().map(|error| error.to_string()).filter(|failure| failure.contains("limit"));
        self.refusal = self.refusal.take().or(failure);
    }

    /// Does `work` until it is warm. What the first time takes beyond the others goes to the build.
    fn warm<S: ?Sized>(
        &mut self,
        state: &mut S,
        before: impl Fn(&mut S),
        work: impl Fn(&mut S) -> Result<(), EvalError>,
    ) -> f64 {
        let mut once = || {
            before(state);
            let (outcome, time) = timed(|| work(state));
            dynadat::drain_emitted_rows(|_| {});
            self.note(outcome);
            time
        };
        let (first, steady) = (once(), once().min(once()));
        self.build += (first - steady).max(0.0);
        steady
    }
}

fn processor_time() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
}

fn timed<R>(work: impl FnOnce() -> R) -> (R, f64) {
    let start = processor_time();
    (work(), processor_time() - start)
}

/// The megabytes of executable memory that no file backs.
fn code_memory() -> f64 {
    let size = |line: &str| {
        let (range, rest) = line.split_once(' ')?;
        let [start, end] = <[_; 2]>::from(range.split_once('-')?).map(|address| u64::from_str_radix(address, 16));
        (rest.starts_with("r-x") && !rest.contains(".so") && !rest.contains("costs")).then_some(end.ok()? - start.ok()?)
    };
    std::fs::read_to_string("/proc/self/maps").unwrap_or_default().lines().filter_map(size).sum::<u64>() as f64 / 1e6
}

pub struct Bench {
    pub options: Options,
    folder: TempDir,
    /// The host's buffer, whose room is made once so that no trial is charged for it.
    text: std::cell::RefCell<String>,
}

impl Bench {
    /// The budgets are one of so many parts of the preset's.
    pub fn new(parts: u32) -> Result<Self, Failure> {
        let (mut options, folder) = (Options::default(), TempDir::new()?);
        options.limits = Limits::untrusted();
        options.limits.build_work /= u64::from(parts);
        options.limits.row_work /= u64::from(parts);
        options.limits.program_bytes /= parts as usize;
        options.limits.kernel_bytes /= parts as usize;
        // A drawn constant may be taken for the name of a file to write.
        (options.grants.read, options.grants.write) = (vec![measure::root()], vec!["/dev/null".into()]);
        (options.grants.environment, options.library_paths) = (true, vec![folder.path().into()]);
        let bench = Self { options, folder, text: String::with_capacity(1 << 28).into() };
        // What a process makes once is no program's.
        let first = "y := hashed_lorem_extract(n, 1, 2) + number_to_words(pcg(n)) + dist_normal(unit_interval(hash(n)), 0.0, 1.0)";
        bench.run(&Stored::Source(first.into()), Engine::Auto, &|_| Vec::new());
        Ok(bench)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn build(&self, stored: &Stored, engine: Engine) -> Result<Program, BuildError> {
        let mut loading = LoadOptions::default();
        loading.limits = self.options.limits;
        let compiler = match stored {
            Stored::Source(source) => Compiler::new(source),
            Stored::Text(text) => Compiler::from_module(Module::from_text(text, &loading)?),
            Stored::Bytecode(bytes) => Compiler::from_module(Module::from_bytecode(bytes, &loading)?),
        };
        compiler.options(self.options.clone()).program(engine)
    }

    /// `inputs` gives what is written before each row.
    pub fn run(&self, stored: &Stored, engine: Engine, inputs: &dyn Fn(&Program) -> Inputs) -> Taken {
        let (mut taken, mut program, code) = (Taken::default(), None, code_memory());
        let live = heap::live_bytes();
        let mut peak = heap::peak_of(|| {
            let built;
            (built, taken.build) = timed(|| self.build(stored, engine).map_err(|error| error.to_string()));
            (program, taken.refusal) = (built.clone().ok(), built.err());
        });
        if let Some(program) = program {
            let (kept, inputs) = (heap::live_bytes().saturating_sub(live), inputs(&program));
            let mut first = None;
            peak = peak.max(kept + heap::peak_of(|| first = self.exercise(&program, &inputs, &mut taken)));
            taken.build_memory = code_memory() - code;
            // The first kernel keeps the code, so this one takes only what is its own.
            let own = heap::peak_of(|| self.fill_kernel(&program, &inputs));
            (taken.kernel_memory, taken.costs) = (own as f64 / 1e6, Some(program.costs()));
        }
        taken.build_memory += peak as f64 / 1e6;
        taken
    }

    fn exercise(&self, program: &Program, inputs: &Inputs, taken: &mut Taken) -> Option<Box<dyn Kernel>> {
        let (kernel, time) = timed(|| program.create_kernel());
        taken.build += time;
        let mut kernel = kernel.map_err(|error| taken.note(Err(error))).ok()?;
        self.exercise_kernel(&mut *kernel, batch_rows(program), inputs, taken);
        Some(kernel)
    }

    fn exercise_kernel(&self, kernel: &mut (dyn Kernel + 'static), rows: usize, inputs: &Inputs, taken: &mut Taken) {
        let names: Vec<_> = kernel.output_names().into_iter().map(String::from).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let rewrite = |kernel: &mut (dyn Kernel + 'static)| write(kernel, inputs);
        taken.warm(&mut *kernel, rewrite, |kernel| kernel.eval());
        if let Some(last) = names.len().checked_sub(1) {
            taken.row = taken.warm(&mut *kernel, rewrite, |kernel| kernel.pull_at(last).map(drop)).max(taken.row);
        }
        let (selection, time) = timed(|| kernel.select(&names));
        taken.build += time;
        if let Ok(mut selection) = selection {
            for cycle in [1, 0xDEAD_BEEF_0BAD_F00D] {
                let rewrite = |selection: &mut Selection| write(selection.kernel(), inputs);
                taken.row = taken.warm(&mut selection, rewrite, |selection| self.row(selection, cycle)).max(taken.row);
            }
            taken.warm(&mut selection, |_| {}, |selection| self.batch(selection, rows));
        }
        let has_columns = |name: &&str| kernel.output_type(name).is_some_and(is_word);
        let words: Vec<_> = names.iter().copied().filter(has_columns).collect();
        if let (true, Ok(selection)) = (words.len() == names.len(), kernel.select(&words)) {
            let buffers: Vec<_> = selection.types().iter().map(|&port| Buffer::new(port, rows)).collect();
            let fill = |(selection, buffers): &mut (Selection, Vec<Buffer>)| {
                selection.fill(0, rows, &mut buffers.iter_mut().map(Buffer::column).collect::<Vec<_>>())
            };
            taken.warm(&mut (selection, buffers), |_| {}, fill);
        }
        for index in 0..kernel.traversal_count() {
            let open = |kernel: &mut (dyn Kernel + 'static)| kernel.traverse(index).map(drop);
            taken.row = taken.warm(&mut *kernel, rewrite, open).max(taken.row);
            let Some(mut traversal) = kernel.traverse(index).ok().filter(|traversal| !traversal.is_empty()) else {
                continue;
            };
            taken.row =
                taken.warm(&mut traversal, |_| {}, |traversal| traversal.activation(0).map(drop)).max(taken.row);
            if let Ok(mut activation) = traversal.activation(0) {
                self.exercise_kernel(activation.kernel(), rows, &Vec::new(), taken);
            }
        }
    }

    fn fill_kernel(&self, program: &Program, inputs: &Inputs) {
        let Ok(mut kernel) = program.create_kernel() else { return };
        write(&mut *kernel, inputs);
        let names: Vec<_> = kernel.output_names().into_iter().map(String::from).collect();
        if let Ok(mut selection) = kernel.select(&names.iter().map(String::as_str).collect::<Vec<_>>()) {
            _ = (self.row(&mut selection, 1), self.batch(&mut selection, batch_rows(program)));
        }
    }

    fn row(&self, selection: &mut Selection, cycle: u64) -> Result<(), EvalError> {
        let text = &mut *self.text.borrow_mut();
        text.clear();
        selection.row(cycle).map(|()| selection.write_row(RowFormat::JsonLines, text))
    }

    fn batch(&self, selection: &mut Selection, rows: usize) -> Result<(), EvalError> {
        let text = &mut *self.text.borrow_mut();
        text.clear();
        let written = selection.write_rows(RowFormat::JsonLines, 0, rows, text);
        dynadat::drain_emitted_rows(|_| {});
        written
    }
}

/// The milliseconds of one pull of the last output, once these inputs are written.
pub fn time_of_pull(kernel: &mut dyn Kernel, inputs: &Inputs) -> f64 {
    write(kernel, inputs);
    let last = kernel.output_names().len() - 1;
    let (_, time) = timed(|| kernel.pull_at(last).map(drop));
    dynadat::drain_emitted_rows(|_| {});
    time
}

fn is_word(port: PortType) -> bool {
    port <= PortType::Bool && !matches!(port, PortType::U128 | PortType::I128)
}

fn batch_rows(program: &Program) -> usize {
    (BATCH_WORK / program.costs().row_work.max(1)).clamp(BATCH_ROWS.0, BATCH_ROWS.1) as usize
}

/// Makes every step stale. A value that is refused leaves the one before.
fn write(kernel: &mut dyn Kernel, inputs: &Inputs) {
    kernel.set_inputs(&[1]);
    for (name, value) in inputs {
        if let Some(index) = kernel.input_index(name) {
            _ = kernel.set_input_at(index, value.as_ref());
        }
    }
}
