//! The time and the memory of a whole process, whose output goes nowhere.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::Failure;

pub fn nanoseconds(command: &mut Command) -> Result<f64, Failure> {
    let start = Instant::now();
    match command.stdout(Stdio::null()).stderr(Stdio::null()).status()?.success() {
        true => Ok(start.elapsed().as_nanos() as f64),
        false => Err(format!("{command:?} failed").into()),
    }
}

/// Watches a process's peak resident size. What `wait4` gives would include ours, from before the `exec`.
pub fn peak_bytes(command: &mut Command) -> Result<Option<f64>, Failure> {
    let (mut child, mut peak) = (command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?, None);
    while child.try_wait()?.is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = line.and_then(|line| line.trim_end_matches("kB").trim().parse::<f64>().ok()).or(peak);
    }
    Ok(peak.map(|kibibytes| kibibytes * 1024.0))
}
