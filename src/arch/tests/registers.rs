//! Each template with each allocatable register in each place, with its result over each operand, and with constants
//! at the edges of its immediates. On any host the disassembler must read back just those registers. Where the code can
//! run, no choice of registers or constants may change what it does, and it must leave every other register alone.

use std::mem::offset_of;

use memmap2::MmapMut;

use super::cases::{self, Case, Input};
use crate::arch::Cpu;
use crate::arch::{Aarch64, X86_64};
use crate::codegen::micro::{Id, Instruction, Op, RegClass, Vectors};
use crate::codegen::os::Entry;
use crate::codegen::{Assembled, Backend, Linkage, Operand, Reg, Templates};
use crate::runtime::Status;

type Words = [u64; 8];

/// A frame, whose spill area holds every register before and after a template.
#[derive(Clone)]
#[repr(C, align(64))]
struct Bench {
    header: [u64; 64],
    registers: [Words; 64],
    data: [u64; 64],
}

/// One use of a template.
#[derive(Debug)]
struct Trial {
    /// Trials with the same values must do the same.
    values: [u64; 4],
    operands: [Operand; 4],
    result: Reg,
}

struct Subject<F> {
    backend: &'static dyn Backend,
    encoder: F,
    runs: bool,
    /// The register that a word of the disassembly names.
    named: fn(&str) -> Option<Reg>,
}

fn x86_64_register(word: &str) -> Option<Reg> {
    let names = "rax eax al,rcx ecx cl,rdx edx dl,rbx ebx bl,rsp esp spl,rbp ebp bpl,rsi esi sil,rdi edi dil";
    let old = || names.split(',').position(|names| names.split(' ').any(|name| name == word)).map(|at| at as u8);
    let new = || word.strip_prefix('r')?.trim_end_matches(['d', 'w', 'b', 'l']).parse().ok();
    let vector = || {
        word.strip_prefix(['x', 'y', 'z'])?
            .strip_prefix("mm")?
            .parse()
            .ok()
            .map(|number: u8| number + Reg::FIRST_VECTOR)
    };
    let mask = || word.strip_prefix('k')?.parse().ok().map(|number: u8| number + 16);
    vector().or_else(mask).or_else(new).or_else(old).map(Reg)
}

fn aarch64_register(word: &str) -> Option<Reg> {
    let bank = if word.starts_with(['x', 'w']) { 0 } else { Reg::FIRST_VECTOR };
    word.strip_prefix(['x', 'w', 'v', 'q', 'd', 's'])?.parse().ok().map(|number: u8| Reg(bank + number))
}

fn edges(class: RegClass) -> Vec<u64> {
    if class == RegClass::Float {
        return [0.0, -0.0, 1.0, -2.5, f64::INFINITY].map(f64::to_bits).into();
    }
    let edges = [1, 4, 8, 64, 128, 256, 4096, 1 << 31, 1 << 32, 1 << 63].into_iter();
    let edges = edges.chain([1, 128, 4096, 1 << 31].map(u64::wrapping_neg));
    edges.flat_map(|edge| [edge - 1, edge, edge.wrapping_add(1)]).collect()
}

/// Values that differ in each place, and that are ordinary as words and as floats. `order` turns the first two round.
fn values(case: &Case, order: usize, address: u64) -> [u64; 4] {
    let mut words = [1234.5678f64, 7.3, -0.77, 9.1e11].map(f64::to_bits);
    words.swap(0, order % 2);
    std::array::from_fn(|place| match case.inputs.get(place) {
        Some(Input::Address) => address,
        Some(Input::Below(_, end)) => 1 + words[place] % (end - 1),
        Some(Input::Count) => 37,
        Some(Input::Mask(_)) => u64::from(order >> place & 1 == 1).wrapping_neg(),
        _ => words[place],
    })
}

fn class_of(case: &Case) -> RegClass {
    case.inputs.last().filter(|_| case.result == RegClass::Effect).map_or(case.result, |input| input.class())
}

fn is_wide(case: &Case) -> bool {
    matches!(class_of(case), RegClass::Wide | RegClass::Mask)
}

impl<T: Templates, F: Fn() -> T> Subject<F> {
    fn allocatable(&self, case: &Case) -> u64 {
        let registers = self.backend.registers();
        let fixed = if case.uses_fixed { registers.fixed.cursor.bit() | registers.fixed.row.bit() } else { 0 };
        (registers.allocatable | if is_wide(case) { registers.only_wide | self.masks() } else { 0 }) & !fixed
    }

    /// The registers of the class `Mask`.
    fn masks(&self) -> u64 {
        if self.backend.dialect().chains_comparisons { 0 } else { self.backend.registers().masks }
    }

    fn trials(&self, case: &Case, address: u64) -> Vec<Trial> {
        let bank = |mask: u64| Vec::from_iter(Reg::each(self.allocatable(case) & mask));
        let ints = u64::from(u32::MAX);
        let (ints, masks, vectors) = (bank(ints & !self.masks()), bank(self.masks()), bank(!ints));
        let bank = |class| match class {
            RegClass::Int => &ints,
            RegClass::Mask => &masks,
            _ => &vectors,
        };
        let pick = |class, turn: usize| bank(class)[turn % bank(class).len()];
        let class_at = |place: usize| case.inputs.get(place).map(|input| input.class());
        let mut trials = Vec::new();
        // Adds a trial, and with `over` the same with its result over that operand.
        let mut add = |values: [u64; 4], turn: usize, over: usize, change: &dyn Fn(&mut [Operand; 4])| {
            let mut operands = std::array::from_fn(|place| match case.inputs.get(place) {
                None => Operand::Constant(0),
                Some(Input::Count) => Operand::Constant(values[place]),
                Some(input) => Operand::Reg(pick(input.class(), turn + place)),
            });
            change(&mut operands);
            let result = match operands.get(over) {
                _ if case.result == RegClass::Effect => Reg(0),
                Some(&Operand::Reg(register)) if bank(case.result).contains(&register) => register,
                _ => pick(case.result, turn + 4),
            };
            trials.push(Trial { values, operands, result });
        };
        let (places, apart) = (case.inputs.len(), 4);
        let classes = case.inputs.iter().map(|input| input.class()).chain([class_of(case)]);
        for turn in 0..classes.map(|class| bank(class).len()).max().unwrap() {
            let values = values(case, turn, address);
            add(values, turn, apart, &|_| {});
            for over in (0..places).filter(|over| (turn / 2) % places == *over) {
                add(values, turn, over, &|_| {});
            }
        }
        for (first, second) in (0..places).flat_map(|second| (0..second).map(move |first| (first, second))) {
            let mut values = values(case, 0, address);
            if class_at(first) == class_at(second) && case.inputs[first] == case.inputs[second] {
                values[second] = values[first];
                add(values, 0, apart, &|_| {});
                for over in [apart, first] {
                    add(values, 1, over, &|operands| operands[second] = operands[first]);
                }
            }
        }
        let instruction = Instruction::new(case.op, case.result, &[0, 1, 2, 3].map(Id)[..places]);
        for (place, input) in case.inputs.iter().enumerate().filter(|(_, input)| input.class() != RegClass::Lanes) {
            let takes = |&word: &u64| self.backend.takes_constant(&instruction, place, input.class(), word);
            let words = edges(input.class()).into_iter().filter(|&word| input.admits(word)).filter(takes);
            // The arms of a select are alike for each of its many relations, and no wide constant is an immediate.
            let stride =
                if place > 1 && input.class() == RegClass::Int || input.class() == RegClass::Wide { 5 } else { 1 };
            for (turn, word) in words.step_by(stride).enumerate() {
                let mut values = values(case, turn, address);
                values[place] = word;
                add(values, turn, apart, &|_| {});
                add(values, turn + 1, turn % (places + 1), &|operands| operands[place] = Operand::Constant(word));
            }
        }
        trials
    }

    fn read_back(&self, case: &Case, trial: &Trial) {
        let mut templates = (self.encoder)();
        templates.operation(case.op, class_of(case), trial.result, trial.operands);
        let length = templates.offset();
        let code = self.backend.disassemble(&super::bytes_of(templates)[..length]);
        let words = code.iter().flat_map(|(_, text)| text.split(|c: char| !c.is_ascii_alphanumeric()));
        let named = words.filter_map(self.named).fold(0, |set, register| set | register.bit());
        let result = if case.result == RegClass::Effect { 0 } else { trial.result.bit() };
        let given = trial.operands.iter().fold(result, |set, operand| match operand {
            Operand::Reg(register) => set | register.bit(),
            Operand::Constant(_) => set,
        });
        let is_marked = |text: &str| text.contains("(bad)") || text.starts_with('{');
        let is_idle = code.is_empty() && given == result;
        let is_right = named & self.allocatable(case) == given && !code.iter().any(|(_, text)| is_marked(text));
        assert!(is_right || is_idle, "{case:?} {trial:x?} reads back as {code:#?}");
    }

    /// Runs each trial between a load and a store of every register.
    fn run(&self, case: &Case, trials: &[Trial], bench: &mut Bench) {
        let (registers, wide) = (self.backend.registers(), is_wide(case));
        let live = self.allocatable(case) | registers.fixed.cursor.bit() | registers.fixed.row.bit();
        let vector = if wide { RegClass::Wide } else { RegClass::Lanes };
        let class_in = |register: Reg| match register.0 {
            _ if self.masks() & register.bit() != 0 => RegClass::Mask,
            ..Reg::FIRST_VECTOR => RegClass::Int,
            _ => vector,
        };
        let each = || Reg::each(live).map(|register| (class_in(register), register));
        let linkage = Linkage {
            saved: registers.callee_saved,
            spill_bytes: size_of::<[Words; 64]>() as u32,
            wide,
            ..Linkage::default()
        };
        let mut templates = (self.encoder)();
        let (exit, resume) = (templates.label(), templates.label());
        let entry = |trial: &Trial| {
            let start = templates.offset();
            templates.enter(linkage, resume);
            for (class, register) in each() {
                templates.reload(class, register, 64 * u32::from(register.0));
            }
            templates.operation(case.op, class_of(case), trial.result, trial.operands);
            templates.jump(exit);
            start
        };
        let starts: Vec<_> = trials.iter().map(entry).collect();
        templates.bind(exit);
        for (class, register) in each() {
            templates.spill(class, register, 64 * u32::from(register.0));
        }
        templates.leave(linkage, resume);
        let code = super::bytes_of(templates);
        let memory = super::executable(MmapMut::map_anon(code.len()).unwrap(), &code);

        let width = |class| match class {
            RegClass::Effect | RegClass::Flags => 0,
            RegClass::Int | RegClass::Float | RegClass::Mask => 1,
            RegClass::Lanes => 2,
            RegClass::Wide => self.backend.shape().lanes() as usize,
        };
        let noise = |index: usize| (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut fresh = bench.clone();
        fresh.registers = std::array::from_fn(|register| std::array::from_fn(|word| noise(8 * register + word)));
        fresh.data = std::array::from_fn(|word| noise(word + 512));
        // A back end may keep the start of the spill area for itself, which is then the end of the header.
        let mut one_byte = Assembled { spill_bytes: 1, ..Assembled::default() };
        (self.encoder)().finish(&mut one_byte).unwrap();
        let spill_area = bench.registers.as_ptr().expose_provenance() - (one_byte.spill_bytes - 1);
        fresh.header[Linkage::SPILL as usize / 8] = spill_area as u64;
        let cursor = registers.fixed.cursor.0 as usize;
        fresh.registers[cursor][0] = bench.data[32..].as_ptr().expose_provenance() as u64;
        fresh.registers[registers.fixed.row.0 as usize][0] = 3;
        let mut outcomes = rustc_hash::FxHashMap::default();
        for (trial, start) in trials.iter().zip(starts) {
            let mut before = fresh.clone();
            for ((operand, input), value) in trial.operands.iter().zip(&case.inputs).zip(trial.values) {
                if let Operand::Reg(register) = operand {
                    before.registers[register.0 as usize][..width(input.class())].fill(value);
                }
            }
            bench.clone_from(&before);
            // SAFETY: the function is for this processor, and touches only the bench, which is its frame.
            let status = unsafe {
                std::mem::transmute::<*const u8, Entry>(memory.as_ptr().add(start))(std::ptr::from_mut(bench).cast(), 0)
            };
            assert_eq!(status, Status::OK);
            let moves_cursor = matches!(case.op, Op::SetCursor | Op::Advance { .. });
            let (written, class) =
                if moves_cursor { (cursor, RegClass::Int) } else { (trial.result.0.into(), case.result) };
            let mut result = [0; 8];
            result[..width(class)].copy_from_slice(&bench.registers[written][..width(class)]);
            // The other bits of a mask are anything.
            result[0] &= match (case.op, class) {
                (_, RegClass::Mask) => 0xff,
                (Op::Mask(_), RegClass::Int) => 1,
                _ => u64::MAX,
            };
            before.registers[written] = bench.registers[written];
            assert!(before.registers == bench.registers, "{case:?} {trial:x?} overwrites another register");
            let (first, outcome) = *outcomes.entry(trial.values).or_insert((trial, (result, bench.data)));
            assert!(outcome == (result, bench.data), "{case:?}: {trial:x?} gives {result:x?}, unlike {first:x?}");
        }
    }

    fn sweep(&self, cases: Vec<Case>) {
        let mut bench = Box::new(Bench { header: [0; 64], registers: [[0; 8]; 64], data: [0; 64] });
        for case in cases {
            let trials = self.trials(&case, bench.data.as_ptr().expose_provenance() as u64);
            for trial in &trials {
                self.read_back(&case, trial);
            }
            if self.runs {
                self.run(&case, &trials, &mut bench);
            }
        }
    }
}

const DATA: u32 = offset_of!(Bench, data) as u32;

fn sweep_x86_64(cpu: Cpu) {
    let (backend, runs) = (X86_64::at(cpu), cfg!(target_arch = "x86_64") && cpu <= Cpu::detect());
    let subject = Subject { backend, encoder: || backend.encoder(), runs, named: x86_64_register };
    subject.sweep(cases::scalar(subject.backend.dialect(), DATA));
    if let Some(vectors) = subject.backend.shape().vectors {
        subject.sweep(cases::wide(vectors));
    }
}

#[test]
fn x86_64_baseline() {
    sweep_x86_64(Cpu::Baseline);
}

#[test]
fn x86_64_avx2() {
    sweep_x86_64(Cpu::Avx2);
}

#[test]
fn x86_64_avx512() {
    sweep_x86_64(Cpu::Avx512);
}

#[test]
fn aarch64() {
    let runs = cfg!(target_arch = "aarch64");
    let subject = Subject { backend: &Aarch64, encoder: || Aarch64.encoder(), runs, named: aarch64_register };
    subject.sweep(cases::scalar(subject.backend.dialect(), DATA));
    subject.sweep(cases::wide(Vectors::Neon));
}
