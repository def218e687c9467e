//! What the targets that read text or bytes do with a module that they accept.

use dynadat::fuzzing::{Breadth, CompareError, compare, script};
use dynadat::{Limits, LoadOptions, Module, Options, Target};

/// Small enough that no input takes long.
fn limits() -> Limits {
    let mut limits = Limits::untrusted();
    (limits.operations, limits.text_bytes, limits.vector_elements) = (2000, 1 << 12, 1 << 8);
    (limits.table_entries, limits.tile_repeats, limits.partitions) = (1 << 8, 1 << 8, 1 << 8);
    limits
}

/// The sandbox keeps a program from naming a file to read or write.
pub fn options() -> Options {
    let mut options = Options::default();
    (options.limits, options.target) = (limits(), Target::default().sandbox());
    options
}

pub fn load_options() -> LoadOptions {
    let mut options = LoadOptions::default();
    options.limits = limits();
    options
}

/// Whatever verifies must survive being stored, and be refused or run alike on every engine.
pub fn exercise(module: &Module, input: &[u8]) {
    let seed = input.len() as u64;
    if let Err(CompareError::Differs(difference)) =
        compare(module, &options(), &script(module, seed), Breadth::Covering(seed))
    {
        panic!("{difference}");
    }
}
