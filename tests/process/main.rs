//! Tests that need a process to themselves, for its signals, limits and mappings, or that are too large for a debug build.
//! Each runs in a fork of this one,
//! which has no other thread. The arguments are those of any test.
//!
//! A debug build runs the largest counts at a fraction: `cargo test --release --test process` runs them whole.

/// Lists the tests of a topic.
#[cfg(target_os = "linux")]
macro_rules! tests {
    ($($(#[$condition:meta])* $test:path),* $(,)?) => {
        pub const TESTS: &[(&str, fn())] = &[$($(#[$condition])* (concat!(module_path!(), "::", stringify!($test)), $test)),*];
    };
}

#[cfg(target_os = "linux")]
mod child;
#[cfg(all(target_os = "linux", feature = "data-files"))]
mod data_files;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod heap;
#[cfg(target_os = "linux")]
mod jitdump;
#[cfg(target_os = "linux")]
mod laws;
#[cfg(target_os = "linux")]
mod leaks;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod mappings;
#[cfg(target_os = "linux")]
mod packing;
#[cfg(target_os = "linux")]
mod signals;
#[cfg(all(target_os = "linux", feature = "unwind"))]
mod unwinding;

fn main() {
    #[cfg(target_os = "linux")]
    child::run_all(
        &[
            #[cfg(feature = "data-files")]
            data_files::TESTS,
            signals::TESTS,
            faults::TESTS,
            mappings::TESTS,
            packing::TESTS,
            #[cfg(feature = "unwind")]
            unwinding::TESTS,
            jitdump::TESTS,
            laws::TESTS,
            leaks::TESTS,
            limits::TESTS,
        ]
        .concat(),
    );
}
