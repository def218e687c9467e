//! Compiles [Polydat](https://github.com/nosqlbench/polydat) programs, which turn a row number into test data, to
//! x86-64 or AArch64 code, closures or an interpreter. The engines differ only in speed.
//!
//! ```
//! let mut kernel = dynadat::compile("input cycle: u64\nshard := hash(cycle) % 48\nkey := \"user:{cycle}\"")?;
//! let mut selection = kernel.select(&["shard", "key"])?;
//! selection.row(7)?;
//! assert_eq!((selection.u64(0), selection.str(1)), (Some(39), Some("user:7")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | build a program, with options or on a chosen engine | [`compile`], [`Compiler`], [`Options`] |
//! | answer requests, one or a column at a time | [`Program::function`], [`TypedFunction`] |
//! | write inputs and pull outputs | [`Kernel`] |
//! | compute rows, columns or text at full speed | [`Selection`] |
//! | read related tables, whole or in shards | [`Program::tables`], [`Table`] |
//! | use several threads | [`Program`], [`SharedCell`] |
//! | run `for` statements | [`Traversal`] |
//! | add your own nodes and values | [`Node`], [`Extension`] |
//! | store a program, or check it against a [`Target`] | [`Module`] |
//! | build a graph without text | [`Assembler`] |
//!
//! The package's `docs` folder holds the manual: begin with `tutorial.md` for the language, and `embedding.md` for this
//! API and the Cargo features.

// What only one feature uses is unused without it. The full build finds what is really dead.
#![cfg_attr(
    not(all(feature = "jit", feature = "regex", feature = "data-files", feature = "fuzzing")),
    allow(dead_code)
)]

mod access;
mod arch;
#[cfg(feature = "arrow")]
pub mod arrow;
mod check;
mod codegen;
mod diagnostic;
mod engine;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod ir;
mod kernel;
mod lower;
mod map;
mod migrate;
mod nodes;
mod options;
mod plan;
mod runtime;
mod sorting;
mod syntax;
mod traversal;
mod value;

pub use access::Grants;
#[cfg(all(feature = "jit", target_os = "linux"))]
pub use codegen::os::install_fault_handler;
pub use diagnostic::{BuildError, Class, Code, Cost, Diagnostic, Event, EventKind, Limits, Position};
#[cfg(feature = "disasm")]
pub use engine::Listing;
pub use engine::{
    CallResults, Column, Engine, Field, Fields, InputColumn, InputColumns, OutputColumns, SharedCell, TextColumn,
};
pub use ir::{Assembler, Form, LoadOptions, Module, WireId};
#[cfg(feature = "jit")]
pub use kernel::Architecture;
pub use kernel::{
    Activation, ActivationBatch, AtMost, Compiler, Costs, CursorSchema, Execution, Extern, ForeignKey, Kernel,
    PackedFunction, Plan, PlannedStep, Program, Selection, Table, TableColumn, TableReader, Traversal, TypedFunction,
    UntypedFunction, Written, compile,
};
pub use nodes::{
    Argument, Arguments, Body, Call, Function, LogLevel, Node, Outcome, Purity, Registry, Results, Returned, RowFormat,
    Sizes, Writer, drain_emitted_rows, set_log_sink,
};
pub use options::{Cpu, Options, Provenance, Target};
pub use plan::{EvalError, EvalErrorKind};
pub use value::{
    CsvDialect, Extension, LogicalType, Partition, PartitionError, PartitionList, PortType, Value, ValueRef,
};
// The command line and our tools are crates of their own, so what only they need is public, but hidden. Nothing that
// is hidden is promised to hosts.
#[doc(hidden)]
pub use {
    access::real_path,
    ir::{Declaration, Needs, Origin, Outline},
    syntax::scaled_integer,
};

/// Runs the manual's Rust examples.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/decimals-and-dates.md")]
#[doc = include_str!("../docs/limits.md")]
#[doc = include_str!("../docs/tables.md")]
#[doc = include_str!("../docs/coming-from-polydat.md")]
struct Manual;

#[cfg(all(doctest, feature = "parquet"))]
#[doc = include_str!("../docs/arrow.md")]
struct ArrowManual;

#[cfg(all(doctest, feature = "fuzzing"))]
#[doc = include_str!("../docs/fuzzing.md")]
struct FuzzingManual;
