//! The integration tests, in one binary to keep link time down.

mod options;
mod parser;
mod source;
mod source_limits;
mod warnings;
