//! The smallest ELF file from which a debugger learns of some code: where it is, its symbols and its unwind table.

use std::ops::Range;

use super::ELF_MACHINE;
use super::request::Symbol;

const HEADER_BYTES: usize = 64;
const SYMBOL_BYTES: usize = 24;

/// The places of two sections in the list that `object_file` makes.
const TEXT: u16 = 1;
const STRINGS: u16 = 2;

/// A section's header.
#[derive(Default)]
struct SectionHeader {
    name: u32,
    kind: u32,
    flags: u64,
    address: u64,
    offset: u64,
    size: u64,
    link: u32,
    info: u32,
    entry_size: u64,
}

impl SectionHeader {
    fn write(&self, file: &mut Vec<u8>) {
        const ALIGNMENT: u64 = 1;
        file.extend([self.name, self.kind].map(u32::to_le_bytes).as_flattened());
        file.extend([self.flags, self.address, self.offset, self.size].map(u64::to_le_bytes).as_flattened());
        file.extend([self.link, self.info].map(u32::to_le_bytes).as_flattened());
        file.extend([ALIGNMENT, self.entry_size].map(u64::to_le_bytes).as_flattened());
    }
}

/// Appends a name to a table of strings, and gives where it starts.
fn intern(strings: &mut Vec<u8>, name: &str) -> u32 {
    let start = strings.len() as u32;
    strings.extend(name.as_bytes());
    strings.push(0);
    start
}

/// Appends a section's bytes, and gives a header that says where they are.
fn append(file: &mut Vec<u8>, name: u32, kind: u32, bytes: &[u8]) -> SectionHeader {
    let offset = file.len() as u64;
    file.extend(bytes);
    file.resize(file.len().next_multiple_of(8), 0);
    SectionHeader { name, kind, offset, size: bytes.len() as u64, ..SectionHeader::default() }
}

fn symbol_table(start: usize, symbols: &[Symbol], strings: &mut Vec<u8>) -> Vec<u8> {
    const GLOBAL_FUNCTION: u8 = 0x12;
    let mut table = Vec::with_capacity(SYMBOL_BYTES * (symbols.len() + 1));
    table.extend([0; SYMBOL_BYTES]);
    for Symbol { name, offsets, .. } in symbols {
        table.extend(intern(strings, name).to_le_bytes());
        table.extend([GLOBAL_FUNCTION, 0]);
        table.extend(TEXT.to_le_bytes());
        table.extend([start + offsets.start, offsets.len()].map(|word| (word as u64).to_le_bytes()).as_flattened());
    }
    table
}

/// The file's header, for sections whose own headers start at `sections_at`.
fn header(sections_at: usize, sections: usize) -> Vec<u8> {
    const EXECUTABLE: u16 = 2;
    const VERSION: u32 = 1;
    // The magic number, then 64 bits, little-endian and version 1.
    let mut header = Vec::with_capacity(HEADER_BYTES);
    header.extend(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0");
    header.extend([EXECUTABLE, ELF_MACHINE].map(u16::to_le_bytes).as_flattened());
    header.extend(VERSION.to_le_bytes());
    // There is no entry point, no program header and no flag.
    header.extend([0, 0, sections_at as u64].map(u64::to_le_bytes).as_flattened());
    header.extend([0; 4]);
    let sizes = [HEADER_BYTES as u16, 0, 0, HEADER_BYTES as u16, sections as u16, STRINGS];
    header.extend(sizes.map(u16::to_le_bytes).as_flattened());
    header
}

pub(super) fn object_file(code: &Range<usize>, symbols: &[Symbol], eh_frame: &[u8]) -> Vec<u8> {
    let [program_bits, symbols_kind, strings_kind, no_bits] = [1, 2, 3, 8];
    let allocated_and_executable = 6;
    let mut strings = Vec::with_capacity(64 * (symbols.len() + 1));
    strings.push(0);
    let [text_name, strings_name, symbols_name, frames_name] =
        [".text", ".strtab", ".symtab", ".eh_frame"].map(|name| intern(&mut strings, name));
    let table = symbol_table(code.start, symbols, &mut strings);

    // The file's header and five sections', with some padding.
    let mut file = Vec::with_capacity(7 * HEADER_BYTES + strings.len() + table.len() + eh_frame.len());
    file.extend([0; HEADER_BYTES]);
    let sections = [
        SectionHeader::default(),
        SectionHeader {
            flags: allocated_and_executable,
            address: code.start as u64,
            size: code.len() as u64,
            ..append(&mut file, text_name, no_bits, &[])
        },
        append(&mut file, strings_name, strings_kind, &strings),
        SectionHeader {
            link: STRINGS.into(),
            // The first symbol that is not local.
            info: 1,
            entry_size: SYMBOL_BYTES as u64,
            ..append(&mut file, symbols_name, symbols_kind, &table)
        },
        append(&mut file, frames_name, program_bits, eh_frame),
    ];
    let header = header(file.len(), sections.len());
    file[..HEADER_BYTES].copy_from_slice(&header);
    for section in sections {
        section.write(&mut file);
    }
    file
}
