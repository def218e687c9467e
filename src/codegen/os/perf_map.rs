//! Names emitted functions in `/tmp/perf-PID.map`, where `perf` looks.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;

use parking_lot::Mutex;

/// Takes each function's addresses and name.
pub(crate) fn write_perf_map(functions: impl Iterator<Item = (Range<usize>, String)>) -> io::Result<()> {
    let line = |(range, name): (Range<usize>, String)| {
        format!("{:x} {:x} {}\n", range.start, range.len(), name.escape_debug())
    };
    append_to_perf_map(&functions.map(line).collect::<String>())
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
