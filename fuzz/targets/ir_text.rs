//! Any text is a module that verifies or gets a diagnostic.

#![no_main]

use dynadat::Module;
use dynadat_fuzz::{exercise, load_options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Module::from_text(&String::from_utf8_lossy(bytes), &load_options()) {
        Ok(module) => exercise(&module, bytes),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
