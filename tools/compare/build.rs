//! Builds the hand-written side for the processor at hand. Cargo cannot give one crate flags of its own, and dynadat and
//! Polydat must be built as a host would build them.

use std::env::var;
use std::error::Error;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = var("OUT_DIR")?;
    let mut rustc = Command::new(var("RUSTC")?);
    rustc.args(["../by-hand/src/lib.rs", "--crate-name=by_hand", "--crate-type=rlib", "--edition=2024"]);
    rustc.args(["-Copt-level=3", "-Ccodegen-units=1", "-Ctarget-cpu=native", "--out-dir", &folder]);
    if var("CARGO_CFG_TARGET_ARCH")? == "x86_64" {
        // For Intel's processors LLVM would leave half of each AVX-512 register unused.
        rustc.arg("-Ctarget-feature=-prefer-256-bit");
    }
    let built = rustc.output()?;
    if !built.status.success() {
        eprint!("{}", String::from_utf8_lossy(&built.stderr));
        return Err("the hand-written side did not build".into());
    }
    println!("cargo::rustc-link-search=crate={folder}");
    println!("cargo::rerun-if-changed=../by-hand/src");
    Ok(())
}
