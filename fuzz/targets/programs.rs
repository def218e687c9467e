//! Any bytes are the decisions of a well-typed program, which must run alike everywhere.

#![no_main]

use dynadat::fuzzing::{Breadth, CompareError, Dialect, Workshop};

thread_local! {
    static WORKSHOP: Workshop = Workshop::new().expect("a temporary folder can be made");
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    WORKSHOP.with(|workshop| {
        let case = workshop.case_from_bytes(bytes, Dialect::Full);
        if let Err(CompareError::Differs(difference)) = workshop.compare(&case, Breadth::Covering(bytes.len() as u64)) {
            panic!("{difference}\n{case}");
        }
    });
});
