//! Describes emitted code in `jit-PID.dump`, which `perf inject --jit` merges into a recording.
//!
//! Each record has its time, so a sample is given to the code that was at its address then.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::ptr;

use super::ELF_MACHINE;
use super::perf_map::create_private;
#[cfg(feature = "unwind")]
use super::perf_tables::{INDEX_BYTES, SharedTable};
use super::request::Symbol;
use crate::runtime::Locked;

const CODE_LOAD: u32 = 0;
const DEBUG_INFO: u32 = 2;

static DUMPS: Locked<Vec<Dump>> = Locked::new(Vec::new());

struct Dump {
    /// A forked child starts a file of its own.
    process: u32,
    /// As it was first spelled, and its real path, so that a second spelling does not start the file again.
    folder: PathBuf,
    real_folder: PathBuf,
    file: File,
    /// How many symbols it has. `perf` names a file after each one's number.
    symbols: u64,
}

/// The clock of `perf record -k mono`, in nanoseconds.
fn now() -> u64 {
    // SAFETY: zeros are a valid time, which is valid for the call.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn put_halves<const N: usize>(out: &mut Vec<u8>, halves: [u32; N]) {
    out.extend(halves.map(u32::to_le_bytes).as_flattened());
}

fn put_words<const N: usize>(out: &mut Vec<u8>, words: [u64; N]) {
    out.extend(words.map(u64::to_le_bytes).as_flattened());
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    out.extend(text.as_bytes());
    out.push(0);
}

/// The records of one piece of code, which all have the same time.
struct Records {
    bytes: Vec<u8>,
    time: u64,
}

impl Records {
    fn put(&mut self, kind: u32, put_body: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        put_halves(&mut self.bytes, [kind, 0]);
        put_words(&mut self.bytes, [self.time]);
        put_body(&mut self.bytes);
        let length = (self.bytes.len() - start) as u32;
        self.bytes[start + 4..start + 8].copy_from_slice(&length.to_le_bytes());
    }

    /// `base` is the address that the symbol's offsets count from.
    fn put_lines(&mut self, source: &str, base: usize, symbol: &Symbol) {
        let Some(&(_, last_line)) = symbol.lines.last() else { return };
        self.put(DEBUG_INFO, |body| {
            put_words(body, [(base + symbol.offsets.start) as u64, symbol.lines.len() as u64 + 1]);
            // `perf` ends the table at its last entry, so one more gives the last line its length.
            for &(offset, line) in symbol.lines.iter().chain([&(symbol.offsets.end, last_line)]) {
                put_words(body, [(base + offset) as u64]);
                put_halves(body, [line, 0]);
                put_text(body, source);
            }
        });
    }

    #[cfg(feature = "unwind")]
    fn put_unwind_table(&mut self, shared: &SharedTable, symbol: std::ops::Range<usize>) {
        const UNWINDING_INFO: u32 = 4;
        const MAPPED_BYTES: u64 = 0;
        self.put(UNWINDING_INFO, |body| {
            let length_at = body.len();
            put_words(body, [0, INDEX_BYTES as u64, MAPPED_BYTES]);
            let start = body.len();
            shared.put_for_symbol(body, symbol);
            let length = (body.len() - start) as u64;
            body[length_at..length_at + 8].copy_from_slice(&length.to_le_bytes());
        });
    }
}

impl Dump {
    fn create(folder: &Path, process: u32) -> io::Result<Self> {
        const MAGIC: u32 = 0x4a69_5444;
        const VERSION: u32 = 1;
        const HEADER_BYTES: u32 = 40;
        let real_folder = folder.canonicalize()?;
        let mut file = create_private(&real_folder.join(format!("jit-{process}.dump")))?;
        let mut header = Vec::new();
        put_halves(&mut header, [MAGIC, VERSION, HEADER_BYTES, ELF_MACHINE.into(), 0, process]);
        put_words(&mut header, [now(), 0]);
        file.write_all(&header)?;
        // `perf` learns of the file from an executable mapping of it. That stays, for a `perf` that attaches later.
        let protection = libc::PROT_READ | libc::PROT_EXEC;
        // SAFETY: a new mapping disturbs nothing, and nothing reads this one.
        match unsafe { libc::mmap(ptr::null_mut(), header.len(), protection, libc::MAP_PRIVATE, file.as_raw_fd(), 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            _ => Ok(Self { process, folder: folder.into(), real_folder, file, symbols: 0 }),
        }
    }

    /// The records of a symbol's lines and unwind table come before this one.
    fn put_code(&mut self, records: &mut Records, name: &str, address: usize, bytes: &[u8]) {
        records.put(CODE_LOAD, |body| {
            // The code is every thread's, so it is said to be the first one's.
            put_halves(body, [self.process, self.process]);
            put_words(body, [address as u64, address as u64, bytes.len() as u64, self.symbols]);
            put_text(body, name);
            body.extend(bytes);
        });
        self.symbols += 1;
    }
}

fn with_dump(folder: &Path, work: impl FnOnce(&mut Dump) -> io::Result<()>) -> io::Result<()> {
    let process = std::process::id();
    let is_there = |dump: &Dump| {
        dump.folder.as_os_str() == folder.as_os_str()
            || folder.canonicalize().is_ok_and(|real| real == dump.real_folder)
    };
    DUMPS.with(|dumps| match dumps.iter_mut().find(|dump| dump.process == process && is_there(dump)) {
        Some(dump) => work(dump),
        None => {
            dumps.push(Dump::create(folder, process)?);
            work(dumps.last_mut().expect("one was just added"))
        }
    })
}

/// Starts this process's file in a folder, unless it has one there.
pub(crate) fn open_jitdump(folder: &Path) -> io::Result<()> {
    with_dump(folder, |_| Ok(()))
}

/// `code` is a mapping's, and `source` is the file that the symbols' lines are of.
pub(crate) fn write_jitdump(folder: &Path, source: &str, code: &[u8], symbols: &[Symbol]) -> io::Result<()> {
    let source = source.replace('\0', "\\0");
    with_dump(folder, |dump| {
        let mut records = Records { bytes: Vec::with_capacity(8 * code.len()), time: now() };
        let base = code.as_ptr().addr();
        #[cfg(feature = "unwind")]
        let shared = {
            let shared = SharedTable::after(base..base + code.len() - super::request::SPARE_BYTES);
            dump.put_code(&mut records, "dynadat unwind table", shared.address, &shared.bytes);
            shared
        };
        for symbol @ Symbol { name, offsets, .. } in symbols {
            records.put_lines(&source, base, symbol);
            #[cfg(feature = "unwind")]
            records.put_unwind_table(&shared, base + offsets.start..base + offsets.end);
            dump.put_code(&mut records, name, base + offsets.start, &code[offsets.clone()]);
        }
        dump.file.write_all(&records.bytes)
    })
}
