//! Any text is a program or gets a diagnostic.

#![no_main]

use dynadat::Compiler;
use dynadat_fuzz::{exercise, options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Compiler::new(&String::from_utf8_lossy(bytes)).options(options()).lower() {
        Ok(module) => exercise(&module, bytes),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
