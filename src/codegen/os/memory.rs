//! Executable memory. A page is writable or executable, never both, and is unmapped with its code.

use std::any::Any;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use memmap2::{Mmap, MmapMut};
use parking_lot::Mutex;

use super::translate::Preparation;
use super::{Backend, Unit};
use crate::runtime::{Frame, Header, Status};

/// An emitted function. Only a row's reads its second argument.
pub(crate) type Entry = unsafe extern "C" fn(*mut Header, u64) -> Status;

/// A line of the spill area, aligned for the widest vector.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct SpillLine(#[expect(dead_code, reason = "only emitted code uses it")] [u8; 64]);

pub(crate) struct Code {
    pub entries: Box<[Entry]>,
    preparation: Preparation,
    spill_bytes: usize,
    /// Dropped before the mapping, so that the fault handler never claims an address that was reused.
    #[cfg(target_os = "linux")]
    _guard: Option<super::fault::Registration>,
    memory: Mmap,
    _data: Vec<Arc<dyn Any + Send + Sync>>,
}

/// Whether the system grants executable memory now.
pub(crate) fn probe() -> io::Result<()> {
    MmapMut::map_anon(1)?.make_exec().map(drop)
}

/// Whether code that is emitted now is covered by the fault handler.
pub(crate) fn is_guarded() -> bool {
    #[cfg(target_os = "linux")]
    return super::fault::is_installed();
    #[cfg(not(target_os = "linux"))]
    return false;
}

impl Code {
    /// `backend` is this machine's.
    pub fn new(mut unit: Unit, backend: &dyn Backend) -> io::Result<Self> {
        let guarded = is_guarded();
        let assembled = backend.assemble(&unit.functions, guarded).map_err(io::Error::other)?;
        // Populating the pages in the same call saves a fault for each.
        let mut memory = memmap2::MmapOptions::new().len(assembled.bytes.len()).populate().map_anon()?;
        memory.copy_from_slice(&assembled.bytes);
        dynasmrt::cache_control::synchronize_icache(&memory);
        let memory = memory.make_exec()?;
        // SAFETY: each start is that of a function with this signature, in memory that `Code` keeps mapped.
        let entry = |start: usize| unsafe { std::mem::transmute::<*const u8, Entry>(memory.as_ptr().add(start)) };
        Ok(Self {
            entries: assembled.functions.iter().map(|function| entry(function.start)).collect(),
            preparation: unit.preparation,
            spill_bytes: assembled.spill_bytes,
            #[cfg(target_os = "linux")]
            _guard: guarded.then(|| super::fault::register(memory.as_ptr_range(), assembled.origins)),
            memory,
            _data: unit.functions.iter_mut().flat_map(|function| function.keep.drain(..)).collect(),
        })
    }

    /// Gives a frame the room that this code assumes. `spill` must outlive the calls.
    pub fn prepare(&self, frame: &mut Frame, spill: &mut Vec<SpillLine>) {
        for &(slot, capacity) in &self.preparation.capacities {
            frame.slots_mut()[slot as usize].reserve(capacity);
        }
        self.preparation.present.iter().for_each(|&slot| frame.slots_mut()[slot as usize].none = false);
        spill.resize(spill.len().max(self.spill_bytes.div_ceil(size_of::<SpillLine>())), SpillLine([0; 64]));
        frame.header().spill = spill.as_mut_ptr().cast();
        // This thread may not be the one that wrote the code.
        dynasmrt::cache_control::prepare_for_execution(&self.memory);
    }

    /// Names each function in `/tmp/perf-PID.map`, where `perf` looks.
    pub fn write_perf_map(&self, name: impl Fn(usize) -> String) -> io::Result<()> {
        let starts = self.entries.iter().map(|&entry| entry as usize);
        let ends = starts.clone().skip(1).chain([self.memory.as_ptr_range().end.addr()]);
        let line = |(index, (start, end)): (usize, (usize, usize))| {
            format!("{start:x} {:x} {}\n", end - start, name(index).escape_debug())
        };
        let lines: String = starts.zip(ends).enumerate().map(line).collect();
        append_to_perf_map(&lines)
    }
}

fn append_to_perf_map(lines: &str) -> io::Result<()> {
    /// The open map, and the process that it is for, which a fork is not.
    static MAP: Mutex<Option<(u32, File)>> = Mutex::new(None);
    let (process, mut map) = (std::process::id(), MAP.lock());
    if let Some((_, file)) = map.as_mut().filter(|(owner, _)| *owner == process) {
        return file.write_all(lines.as_bytes());
    }
    // An earlier process may have had this number, and anyone can leave a link under the name. What cannot be removed
    // makes the creation fail.
    let path = format!("/tmp/perf-{process}.map");
    _ = std::fs::remove_file(&path);
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.create_new(true).append(true).open(path)?;
    map.insert((process, file)).1.write_all(lines.as_bytes())
}
