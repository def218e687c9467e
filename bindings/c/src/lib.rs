//! dynadat for C and C++, on the library's public API. cbindgen makes `include/dynadat.h` of these files, so their
//! documentation speaks to C.

#![allow(non_camel_case_types, reason = "the names are the header's")]

mod columns;
mod fields;
mod function;
mod handles;
mod pointers;
mod program;
mod reader;
mod request;
mod status;

// For `tools/hosts`, which times a call.
pub use fields::*;
pub use function::*;
pub use program::*;
pub use status::dynadat_status;
