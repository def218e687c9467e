//! Holds our interpreter against Polydat's, through Polydat's public API.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dynadat::fuzzing::{Agreement, Case, Workshop};
use dynadat::{PortType, Value, ValueRef};
use polydat::ast::{SliceArc, Value as Theirs};
use polydat::dsl::compile::{CompileOptions, compile_polydat_kernel_with_options};
use polydat::iteration::cursor_partition::cursor_over_partitions_on;
use polydat::kernel::activation::Activation;
use polydat::{Engine, Kernel};

use crate::spelling::{quoted, spell};
use crate::steps::{Answer, Implementation, Interpreter, Step, answers, steps, text};

struct Polydat {
    root: Box<dyn Kernel>,
    entered: Vec<Activation<Box<dyn Kernel>>>,
}

fn interpreter() -> Engine {
    Engine::Interpreter(polydat::JitMode::Off)
}

/// In a `for` body Polydat's interpreter fuses steps whatever it is asked, and then fails pulls outside their cone.
fn bodies() -> Engine {
    Engine::Closures(polydat::Provenance::Auto)
}

/// Polydat reports a failed step by panicking.
fn caught<T>(run: impl FnOnce() -> Answer<T>) -> Answer<T> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err("a panic".into()))
}

fn spelled(value: &Theirs) -> String {
    spell(match value {
        Theirs::None => ValueRef::None,
        Theirs::U64(n) => ValueRef::U64(*n),
        Theirs::I64(n) => ValueRef::I64(*n),
        Theirs::U128(n) => ValueRef::U128(n.as_u128()),
        Theirs::I128(n) => ValueRef::I128(n.as_i128()),
        Theirs::F64(x) => ValueRef::F64(*x),
        Theirs::Bool(truth) => ValueRef::Bool(*truth),
        Theirs::Str(text) => ValueRef::Str(text),
        Theirs::Bytes(bytes) => ValueRef::Bytes(bytes),
        Theirs::Json(tree) => ValueRef::Json(tree),
        Theirs::Reg128(bits, _) => ValueRef::Reg(PortType::Reg128, bits.to_le_bytes()),
        Theirs::VecI8(items) => ValueRef::VecI8(items),
        Theirs::VecI16(items) => ValueRef::VecI16(items),
        Theirs::VecI32(items) => ValueRef::VecI32(items),
        Theirs::VecI64(items) => ValueRef::VecI64(items),
        Theirs::VecF16(items) => ValueRef::VecF16(items),
        Theirs::VecF32(items) => ValueRef::VecF32(items),
        Theirs::VecF64(items) => ValueRef::VecF64(items),
        Theirs::Ext(_) => return format!("ext {}", quoted(&value.to_display_string())),
        Theirs::Handle(_) => return "handle".into(),
    })
}

fn theirs(value: &Value) -> Answer<Theirs> {
    Ok(match value.clone() {
        Value::None => Theirs::None,
        Value::U64(n) => Theirs::U64(n),
        Value::I64(n) => Theirs::I64(n),
        Value::F64(x) => Theirs::F64(x),
        Value::Bool(truth) => Theirs::Bool(truth),
        Value::Str(text) => Theirs::Str(text.into()),
        Value::Bytes(bytes) => Theirs::Bytes(bytes.into()),
        Value::Json(tree) => Theirs::Json(tree),
        Value::VecF32(items) => Theirs::VecF32(SliceArc::from_vec(items)),
        other => return Err(format!("no input of this dialect takes {other:?}")),
    })
}

impl Polydat {
    fn kernel(&mut self) -> &mut dyn Kernel {
        self.entered.last_mut().map_or(&mut *self.root, |activation| &mut *activation.kernel)
    }
}

impl Implementation for Polydat {
    fn compile(workshop: &Workshop, case: &Case) -> Answer<Self> {
        let source_dir = workshop.options().source_dir.clone();
        let options = CompileOptions { source_dir, engine: interpreter(), ..Default::default() };
        let root =
            caught(|| compile_polydat_kernel_with_options(&workshop.source(case), &options, None).map_err(text))?;
        Ok(Self { root, entered: Vec::new() })
    }

    fn set_inputs(&mut self, coordinates: &[u64]) {
        self.kernel().set_inputs(coordinates);
    }

    fn cycle(&mut self, cycle: u64) {
        self.entered.last_mut().map(|activation| activation.cycle(cycle));
    }

    fn pull(&mut self, name: &str) -> Answer<String> {
        caught(|| Ok(spelled(&self.kernel().pull(name))))
    }

    fn set(&mut self, name: &str, value: &Value) -> Answer {
        caught(|| self.kernel().set_input(name, theirs(value)?).map_err(text))
    }

    fn narrow(&mut self, cursor: &str, index: usize) -> Answer {
        let kernel = self.kernel();
        let schema = kernel.cursor_schemas().iter().find(|schema| schema.name == cursor).cloned();
        caught(|| {
            let partitions = cursor_over_partitions_on(kernel, &schema.ok_or("no such cursor")?)?;
            kernel.set_cursor(cursor, partitions.get(index).ok_or("no such partition")?).map_err(text)
        })
    }

    fn init(&mut self) -> Answer {
        caught(|| self.kernel().init().map_err(text))
    }

    fn enter(&mut self, traversal: usize, index: u64) -> Answer<u64> {
        let activation = caught(|| self.kernel().traverse(traversal)?.activation_on(index as usize, bodies()))?;
        let cycles = activation.cycle_count();
        self.entered.push(activation);
        Ok(cycles)
    }

    fn leave(&mut self) {
        self.entered.pop();
    }
}

/// The bits of a NaN are unspecified. Where a narrow float or a register shows them, ours are the positive quiet one's.
pub const NAN_BITS: &str = "only in the bits of a NaN";

/// Our NaN and the bits of infinity, for each width in bytes.
const NANS: [(usize, u64, u64); 3] =
    [(2, 0x7e00, 0x7c00), (4, 0x7fc0_0000, 0x7f80_0000), (8, 0x7ff8 << 48, 0x7ff << 52)];

fn differ_in_bits_of_nans(expected: &str, found: &str) -> bool {
    let bytes = |cell: &str| match cell.split_once(" x") {
        Some(("reg" | "bytes", hex)) => data_encoding::HEXLOWER.decode(hex.as_bytes()).ok(),
        _ => cell.parse::<u32>().ok().map(|bits| bits.to_le_bytes().into()),
    };
    let word = |lane: &[u8]| lane.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    let alike = |(theirs, ours): (Vec<u8>, Vec<u8>)| {
        let at_width = |&(width, nan, infinity): &(usize, u64, u64)| {
            let is_nan = |bits: u64| bits & !(1 << (8 * width - 1)) > infinity;
            theirs.chunks(width).zip(ours.chunks(width)).all(|(a, b)| a == b || is_nan(word(a)) && word(b) == nan)
        };
        theirs.len() == ours.len() && NANS.iter().any(at_width)
    };
    expected.split(" ; ").zip(found.split(" ; ")).all(|(a, b)| a == b || bytes(a).zip(bytes(b)).is_some_and(alike))
}

/// Values, `None`, and whether a call fails must agree. The text of a failure is each one's own.
pub fn compare(workshop: &Workshop, case: &Case) -> Answer<Agreement> {
    let (mut steps, mut agreement) = (steps(case), Agreement::default());
    if steps.iter().any(|step| matches!(step, Step::Enter(..))) {
        // The engine that runs Polydat's bodies reads `None` as 0.
        steps.retain(|step| !matches!(step, Step::Set(_, Value::None)));
    }
    steps.retain(|step| !matches!(step, Step::Set(_, value) if theirs(value).is_err()));
    let ours = answers::<Interpreter>(workshop, case, &steps);
    dynadat::drain_emitted_rows(|_| {});
    match (answers::<Polydat>(workshop, case, &steps), ours) {
        (Err(_), Err(why)) => agreement.refusal = Some(why),
        // We accept more than Polydat does.
        (Err(why), Ok(_)) => agreement.refusal = Some(format!("by Polydat alone: {why}")),
        (Ok(_), Err(why)) => return Err(format!("Polydat builds this, and we say: {why}")),
        (Ok(expected), Ok(found)) => {
            for ((step, expected), found) in steps.iter().zip(expected).zip(found) {
                let [expected, found] = [expected, found].map(Option::unwrap_or_default);
                if matches!(step, Step::Set(_, Value::U64(_))) && (&*expected, &*found) == ("ok", "error") {
                    // Polydat stores a number that does not fit its input, and misreads it from then on.
                    break;
                }
                if expected != found {
                    if differ_in_bits_of_nans(&expected, &found) {
                        return Err(NAN_BITS.into());
                    }
                    let same = expected.chars().zip(found.chars()).take_while(|(a, b)| a == b).count();
                    let near = |text: &str| String::from_iter(text.chars().skip(same.saturating_sub(60)).take(160));
                    let (expected, found) = (near(&expected), near(&found));
                    return Err(format!(
                        "against Polydat\n  in       {step}\n  expected {expected}\n  found    {found}"
                    ));
                }
                agreement.observations += found.split(" ; ").filter(|cell| !cell.is_empty()).count();
                agreement.failures += found.split(" ; ").filter(|&cell| cell == "error").count();
            }
        }
    }
    Ok(agreement)
}
