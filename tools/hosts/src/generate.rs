//! `generate` beside `tpchgen-cli`, as whole processes that write into `/dev/null`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use measure::process::{nanoseconds, peak_bytes};
use measure::{Failure, root};

/// Each runs for about a second at these.
const OUR_SCALE: f64 = 4.0;
const PEER_SCALE: f64 = 0.5;

const ROWS_A_SCALE: f64 = 6e6;

/// So few rows that all the time is start-up.
const TINY_SCALE: f64 = 0.0001;

fn generate(program: &Path, scale: f64, threads: u32) -> Command {
    let mut command = Command::new(program);
    command.arg("generate").arg(root().join("examples/shop.polydat")).args(["--table", "lineitem"]);
    command.args([format!("scale={scale}"), format!("--fibers={threads}")]);
    command
}

/// It is looked for beside `$PYTHON`, and else on the path.
fn tpchgen(format: &str, scale: f64, threads: u32) -> Command {
    let beside_python = std::env::var_os("PYTHON").map(|python| PathBuf::from(python).with_file_name("tpchgen-cli"));
    let mut command = Command::new(beside_python.unwrap_or("tpchgen-cli".into()));
    command.args([
        format,
        "--stdout",
        "--tables=lineitem",
        &format!("--num-threads={threads}"),
        &format!("--scale-factor={scale}"),
    ]);
    command
}

fn bytes_of(mut command: Command) -> Result<f64, Failure> {
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|error| format!("{command:?}: {error}"))?;
    let bytes = std::io::copy(&mut child.stdout.take().ok_or("there is no pipe")?, &mut std::io::sink())?;
    if child.wait()?.success() { Ok(bytes as f64) } else { Err(format!("{command:?} failed").into()) }
}

fn least(rounds: u32, mut measure: impl FnMut() -> Result<f64, Failure>) -> Result<f64, Failure> {
    (0..rounds).try_fold(f64::INFINITY, |least, _| Ok(least.min(measure()?)))
}

/// Megabytes a second, less the start-up.
fn speed(rounds: u32, scale: f64, command: impl Fn(f64) -> Command) -> Result<f64, Failure> {
    let time = |scale| least(rounds, || nanoseconds(&mut command(scale)));
    Ok(1e3 * (bytes_of(command(scale))? - bytes_of(command(TINY_SCALE))?) / (time(scale)? - time(TINY_SCALE)?))
}

/// From the start of the process to the end of the first line.
fn first_row_milliseconds(mut command: Command) -> Result<f64, Failure> {
    let start = Instant::now();
    let mut child = command.arg("--no-header").stdout(Stdio::piped()).spawn()?;
    let first = child.stdout.take().ok_or("there is no pipe")?.read_exact(&mut [0; 200]);
    let elapsed = start.elapsed();
    child.wait()?;
    Ok(first.map(|()| elapsed.as_secs_f64() * 1e3)?)
}

pub fn all(rounds: u32) -> Result<(), Failure> {
    let program = std::env::current_exe()?.with_file_name("dynadat");
    let line = |what: &str, figure: f64, unit: &str| println!("{what:<58} {figure:>9.2} {unit}");
    let one = speed(rounds, OUR_SCALE, |scale| generate(&program, scale, 1))?;
    line("lineitem as CSV, one thread", one, "MB/s");
    let two = speed(rounds, OUR_SCALE, |scale| generate(&program, scale, 2))?;
    line("two threads", two / one, "times one");
    for format in ["tbl", "csv"] {
        let theirs = speed(rounds, PEER_SCALE, |scale| tpchgen(format, scale, 1))?;
        line(
            &format!("tpchgen-cli {format}, one thread"),
            theirs,
            &format!("MB/s; we are {:.1} times that", one / theirs),
        );
    }
    for scale in [1.0, 100.0] {
        let peak = peak_bytes(&mut generate(&program, scale, 2))?.ok_or("this system does not show a peak")?;
        line(&format!("peak memory at scale {scale}"), peak / 1e6, "MB");
    }
    let last_shard = || {
        let mut command = generate(&program, 100_000.0, 2);
        command.arg("--shard=9999/10000");
        first_row_milliseconds(command)
    };
    line("first row of the last of 10,000 shards at scale 100,000", least(3 * rounds, last_shard)?, "ms");
    for threads in [1, 2] {
        parquet(&program, threads, rounds)?;
    }
    Ok(())
}

/// Both write Snappy. Their tables have as many rows, to a thousandth.
fn parquet(program: &Path, threads: u32, rounds: u32) -> Result<(), Failure> {
    let ours = |scale| {
        let mut command = generate(program, scale, threads);
        command.arg("--format=parquet");
        command
    };
    let theirs = |scale| tpchgen("parquet", scale, threads);
    for (who, command) in [("dynadat", &ours as &dyn Fn(f64) -> Command), ("tpchgen-cli", &theirs)] {
        let time = |scale| least(rounds, || nanoseconds(&mut command(scale)));
        let (time, bytes) = (time(PEER_SCALE)? - time(TINY_SCALE)?, bytes_of(command(PEER_SCALE))?);
        let rows = PEER_SCALE * ROWS_A_SCALE;
        println!("Parquet, {threads} thread(s), {who}: {:.1} ns and {:.1} bytes a row", time / rows, bytes / rows);
    }
    Ok(())
}
