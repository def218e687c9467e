//! Polydat, through its public API.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dynadat::fuzzing::{Case, Workshop};
use dynadat::{PortType, Value, ValueRef};
use polydat::ast::{SliceArc, Value as Theirs};
use polydat::dsl::compile::{CompileOptions, compile_polydat_kernel_with_options};
use polydat::iteration::cursor_partition::cursor_over_partitions_on;
use polydat::kernel::activation::Activation;
use polydat::{Engine, Kernel};

use crate::spelling::{quoted, spell};
use crate::steps::{Answer, Implementation, text};

pub struct Polydat {
    root: Box<dyn Kernel>,
    entered: Vec<Activation<Box<dyn Kernel>>>,
}

/// Polydat is built without its `jit` feature, with which its interpreter would fuse the steps of a `for` body.
fn interpreter() -> Engine {
    Engine::Interpreter(polydat::JitMode::Off)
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

pub fn theirs(value: &Value) -> Answer<Theirs> {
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
        let activation = caught(|| self.kernel().traverse(traversal)?.activation_on(index as usize, interpreter()))?;
        let cycles = activation.cycle_count();
        self.entered.push(activation);
        Ok(cycles)
    }

    fn leave(&mut self) {
        self.entered.pop();
    }
}
