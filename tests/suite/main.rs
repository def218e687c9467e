//! The integration tests, in one binary to keep link time down.

mod access;
mod activation_batches;
mod arithmetic;
#[cfg(feature = "arrow")]
mod arrow;
mod batches;
mod budgets;
mod bytecode;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod cli_diff;
#[cfg(feature = "cli")]
mod cli_files;
#[cfg(feature = "cli")]
mod cli_folder;
#[cfg(feature = "cli")]
mod cli_postgres;
#[cfg(feature = "cli")]
mod cli_rows;
#[cfg(feature = "cli")]
mod cli_tables;
#[cfg(feature = "cli")]
mod cli_transcripts;
mod common;
mod comprehensions;
mod conditions;
mod csv_rows;
#[cfg(feature = "data-files")]
mod data_files;
mod diagnostics;
#[cfg(feature = "fuzzing")]
mod differential;
#[cfg(feature = "draws")]
mod draws;
mod effects;
mod examples;
#[cfg(feature = "fake")]
mod fake_data;
mod features;
mod function_columns;
mod functions;
mod guards;
mod host_nodes;
mod hosts;
mod ir;
mod kernels;
mod large_functions;
mod layers;
#[cfg(feature = "disasm")]
mod listings;
#[cfg(feature = "sql")]
mod logical_types;
mod machines;
#[cfg(all(feature = "cli", feature = "data-files"))]
mod manual;
mod mistakes;
mod options;
mod parser;
mod random;
mod rewired;
mod samplers;
mod shortcuts;
mod source;
mod source_limits;
#[cfg(feature = "tables")]
mod table_mistakes;
#[cfg(feature = "tables")]
mod tables;
#[cfg(all(feature = "regex", feature = "data-files"))]
mod targets;
mod text;
#[cfg(feature = "draws")]
mod text_draws;
mod threads;
#[cfg(feature = "json")]
mod vector_geometry;
