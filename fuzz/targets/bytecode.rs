//! Any bytes are a module that verifies or get a diagnostic, with their length and checksum made right or not.

#![no_main]

use dynadat::Module;
use dynadat_fuzz::{exercise, load_options};

/// Where the header holds the length of the file.
const LENGTH: std::ops::Range<usize> = 16..24;

fn repaired(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut repaired = bytes[..bytes.len().checked_sub(8)?].to_vec();
    repaired.get_mut(LENGTH)?.copy_from_slice(&(bytes.len() as u64).to_le_bytes());
    repaired.extend(xxhash_rust::xxh3::xxh3_64(&repaired).to_le_bytes());
    Some(repaired)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = load_options();
    options.compatibility = bytes.len() % 2 == 1;
    match Module::from_bytecode(bytes, &options)
        .or_else(|error| Module::from_bytecode(&repaired(bytes).ok_or(error)?, &options))
    {
        Ok(module) => exercise(&module, bytes),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
