//! Names emitted functions in `/tmp/perf-PID.map`, where `perf` looks.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use crate::runtime::Locked;

/// Takes each function's addresses and name.
pub(crate) fn write_perf_map(functions: impl Iterator<Item = (Range<usize>, String)>) -> io::Result<()> {
    /// The open map, and the process that it is for, which a fork is not.
    static MAP: Locked<Option<(u32, File)>> = Locked::new(None);
    let line = |(range, name): (Range<usize>, String)| {
        format!("{:x} {:x} {}\n", range.start, range.len(), name.escape_debug())
    };
    let (process, lines) = (std::process::id(), functions.map(line).collect::<String>());
    MAP.with(|map| {
        let (_, file) = match map {
            Some(open) if open.0 == process => open,
            _ => map.insert((process, create_private(Path::new(&format!("/tmp/perf-{process}.map")))?)),
        };
        file.write_all(lines.as_bytes())
    })
}

/// A new file that only its owner can read. An earlier process may have had this one's number, and anyone can leave a link
/// under the name. What cannot be removed makes the creation fail.
pub(super) fn create_private(path: &Path) -> io::Result<File> {
    _ = std::fs::remove_file(path);
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create_new(true).read(true).append(true).open(path)
}
