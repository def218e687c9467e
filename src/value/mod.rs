//! Types, values and their text.

mod append;
mod block;
mod csv;
mod decoding;
mod display;
mod element;
mod encodings;
mod extension;
pub(crate) mod float;
mod json;
#[cfg(feature = "json")]
mod json_reader;
mod json_text;
mod kinds;
mod layout;
mod logical;
pub(crate) mod numeric;
pub(crate) mod partition;
mod port;
mod scan;
mod shortest;
mod size;
mod sql;
mod style;

pub(crate) use append::{ASCII_ZEROS, EIGHT_DIGITS, Literal, is_plain, push_text, reserve_long, write_decimal};
pub use csv::CsvDialect;
pub(crate) use csv::{END_OF_DATA, write_csv_escaped};
pub(crate) use decoding::{bytes_of_hex, read_base32, read_base64, read_hex};
pub(crate) use element::Element;
pub(crate) use encodings::{hex_of, write_base32, write_base64, write_hex};
pub use extension::Extension;
#[cfg(feature = "json")]
pub(crate) use json_reader::{
    JSON_TOO_DEEP, JSON_TOO_LARGE, JsonReader, JsonToken, json_number, read_json, write_json_number,
};
#[cfg(feature = "json")]
pub(crate) use json_text::write_json_tree;
pub(crate) use json_text::{needs_json_escapes, write_json_escaped, write_tile_escaped};
pub(crate) use kinds::span;
pub use kinds::{Value, ValueRef};
pub(crate) use layout::Layout;
pub use logical::LogicalType;
#[cfg(feature = "sql")]
pub(crate) use logical::Unreadable;
pub(crate) use logical::{HAS_LOGICAL_TYPES, LogicalText, Numeral, Spelling, Type, calendar};
pub(crate) use partition::resolve_over;
pub use partition::{Partition, PartitionError, PartitionList};
pub use port::PortType;
pub(crate) use scan::has_part;
#[cfg(feature = "json")]
pub(crate) use size::JSON_MEMBER_SIZE;
pub(crate) use size::{JSON_NODE_SIZE, OPAQUE_SIZE};
pub(crate) use sql::{check_sql_text, write_sql_escaped, write_sql_string};
pub(crate) use style::{Encoding, HoleFormat, HoleStyle};
