//! The frame of a bytecode file, and the numbers that it is made of.

use xxhash_rust::xxh3::xxh3_64;

use crate::diagnostic::{Code, Diagnostic};
use crate::ir::VERSION;

/// Its first byte is no UTF-8, so no source or IR text starts like this.
pub(in crate::ir) const MAGIC: &[u8; 8] = b"\x89DYNADAT";

/// The flags in the low half must be understood by a reader; the others may be passed over.
const REQUIRED_FLAGS: u32 = 0xFFFF;
const STRICT_FLAG: u32 = 1;

const HEADER_BYTES: usize = 24;
const CHECKSUM_BYTES: usize = 8;

/// The sections, whose ids count from 1.
const SECTION_NAMES: [&str; SECTIONS] =
    ["strings", "types", "constants", "operations", "program", "log", "positions", "logical types", "tables"];
const SECTIONS: usize = 9;
/// Every file has the first five.
const REQUIRED_SECTIONS: usize = 5;
/// Those that a reader may pass over. It must understand any other that is there.
const OPTIONAL_SECTIONS: std::ops::Range<usize> = 5..7;

pub(super) type Decoded<T> = Result<T, Box<Diagnostic>>;

pub(super) fn fault(code: Code, offset: usize, message: String) -> Box<Diagnostic> {
    Box::new(Diagnostic { offset: Some(offset as u64), ..Diagnostic::new(code, message) })
}

/// Appends the shortest LEB128 of a number.
pub(super) fn put_wide(out: &mut Vec<u8>, mut number: u128) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(super) fn put(out: &mut Vec<u8>, number: usize) {
    put_wide(out, number as u128);
}

/// Frames the sections. One that is empty is left out.
pub(super) fn pack(strict: bool, sections: [&[u8]; SECTIONS]) -> Vec<u8> {
    let mut out = MAGIC.to_vec();
    out.extend(VERSION.to_le_bytes());
    out.extend(if strict { STRICT_FLAG } else { 0 }.to_le_bytes());
    out.resize(HEADER_BYTES, 0);
    for (index, payload) in sections.into_iter().enumerate().filter(|(_, payload)| !payload.is_empty()) {
        put(&mut out, index + 1);
        out.push((!OPTIONAL_SECTIONS.contains(&index)).into());
        put(&mut out, payload.len());
        out.extend(payload);
    }
    let length = (out.len() + CHECKSUM_BYTES) as u64;
    out[16..HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
    out.extend(xxh3_64(&out).to_le_bytes());
    out
}

/// Checks the frame. Gives the strict flag and the known sections, of which an absent one is empty.
pub(super) fn unpack(bytes: &[u8], compatibility: bool) -> Decoded<(u32, bool, [Bytes<'_>; SECTIONS])> {
    let mut file = Bytes { bytes, offset: 0 };
    if !bytes.starts_with(MAGIC) {
        return Err(fault(
            Code::Malformed,
            0,
            "expected the magic number of dynadat bytecode, found other bytes".into(),
        ));
    }
    file.offset = MAGIC.len();
    let version = u32::from_le_bytes(file.array()?);
    if !(1..=VERSION).contains(&version) {
        return Err(fault(
            Code::Version,
            8,
            format!("expected bytecode of version 1 to {VERSION}, found version {version}"),
        ));
    }
    let (flags, length) = (u32::from_le_bytes(file.array()?), u64::from_le_bytes(file.array()?));
    let framed = bytes.split_last_chunk::<CHECKSUM_BYTES>().filter(|(covered, _)| covered.len() >= HEADER_BYTES);
    let Some((covered, &checksum)) = framed.filter(|_| length == bytes.len() as u64) else {
        return Err(fault(
            Code::Malformed,
            16,
            format!("expected a whole file of {length} bytes, found {}", bytes.len()),
        ));
    };
    let (expected, found) = (u64::from_le_bytes(checksum), xxh3_64(covered));
    if expected != found {
        let message = format!("expected contents with the checksum {expected:016x}, found {found:016x}");
        return Err(fault(Code::Checksum, covered.len(), message));
    }
    let unknown_flags = flags & !STRICT_FLAG;
    if unknown_flags != 0 {
        pass_over(&format!("flags {unknown_flags:#x}"), unknown_flags & REQUIRED_FLAGS != 0, compatibility, 12)?;
    }

    file.bytes = covered;
    let mut sections = [Bytes { bytes: covered, offset: covered.len() }; SECTIONS];
    let mut last_id = 0;
    while !file.is_empty() {
        let (start, id) = (file.offset, file.number()? as usize);
        if id <= last_id {
            return Err(fault(Code::Malformed, start, format!("expected a section id above {last_id}, found {id}")));
        }
        last_id = id;
        let required = file.below(2, "a section's mark")? == 1;
        let length = file.count()?;
        let payload = Bytes { bytes: &covered[..file.offset + length], offset: file.offset };
        file.offset += length;
        match sections.get_mut(id - 1) {
            Some(section) => *section = payload,
            None => pass_over(&format!("section {id}"), required, compatibility, start)?,
        }
    }
    match sections[..REQUIRED_SECTIONS].iter().position(Bytes::is_empty) {
        Some(index) => Err(file.malformed(format!("expected the section `{}`, found none", SECTION_NAMES[index]))),
        None => Ok((version, flags & STRICT_FLAG != 0, sections)),
    }
}

/// The policy for a field that this version does not know.
fn pass_over(field: &str, required: bool, compatibility: bool, offset: usize) -> Decoded<()> {
    let message = |mark| format!("expected only fields of version {VERSION}, found the unknown {mark} {field}");
    if required {
        return Err(fault(Code::UnknownRequiredField, offset, message("required")));
    }
    if compatibility {
        return Ok(());
    }
    let refusal = fault(Code::UnknownOptionalField, offset, message("optional"));
    Err(Box::new(refusal.with_hint("compatibility mode (`--compat`) passes over it")))
}

/// A place in a section. `bytes` runs from the start of the file to the end of the section.
#[derive(Clone, Copy)]
pub(super) struct Bytes<'a> {
    bytes: &'a [u8],
    pub offset: usize,
}

impl<'a> Bytes<'a> {
    pub fn is_empty(&self) -> bool {
        self.offset == self.bytes.len()
    }

    #[cold]
    pub fn malformed(&self, message: String) -> Box<Diagnostic> {
        fault(Code::Malformed, self.offset, message)
    }

    /// Fails unless all of the section has been read.
    pub fn finish(&self) -> Decoded<()> {
        let left = self.bytes.len() - self.offset;
        if left == 0 {
            Ok(())
        } else {
            Err(self.malformed(format!("expected the end of the section, found {left} more bytes")))
        }
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        let rest = &self.bytes[self.offset..];
        let short = || self.malformed(format!("expected {length} more bytes, found {}", rest.len()));
        let taken = rest.get(..length).ok_or_else(short)?;
        self.offset += length;
        Ok(taken)
    }

    pub fn array<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N)?);
        Ok(array)
    }

    /// A shortest LEB128 of at most `bits` bits.
    pub fn wide(&mut self, bits: u32) -> Decoded<u128> {
        if let Some(&byte @ ..0x80) = self.bytes.get(self.offset) {
            self.offset += 1;
            return Ok(byte.into());
        }
        let (start, mut number) = (self.offset, 0);
        for shift in (0..bits).step_by(7) {
            let [byte] = self.array()?;
            number |= u128::from(byte & 0x7F) << shift;
            match byte {
                0x80.. => {}
                _ if byte == 0 && shift > 0 || number >> bits != 0 => break,
                _ => return Ok(number),
            }
        }
        Err(fault(Code::Malformed, start, format!("expected a number of up to {bits} bits in its shortest form")))
    }

    #[inline(always)]
    pub fn number(&mut self) -> Decoded<u32> {
        match self.bytes.get(self.offset) {
            Some(&byte @ ..0x80) => {
                self.offset += 1;
                Ok(byte.into())
            }
            _ => self.long_number(),
        }
    }

    /// Steps over the next byte if it is this one.
    #[inline(always)]
    pub fn skip(&mut self, byte: u8) -> bool {
        let is_next = self.bytes.get(self.offset) == Some(&byte);
        self.offset += usize::from(is_next);
        is_next
    }

    #[inline(never)]
    fn long_number(&mut self) -> Decoded<u32> {
        let bits = |byte: u8, place: u32| u32::from(byte & 0x7F) << (7 * place);
        let (number, length) = match self.bytes[self.offset..] {
            [low, high @ 1..0x80, ..] => (bits(low, 0) | bits(high, 1), 2),
            [low, middle @ 0x80..=0xFF, high @ 1..0x80, ..] => (bits(low, 0) | bits(middle, 1) | bits(high, 2), 3),
            _ => return Ok(self.wide(u32::BITS)? as u32),
        };
        self.offset += length;
        Ok(number)
    }

    #[inline(always)]
    pub fn below(&mut self, bound: usize, what: &str) -> Decoded<usize> {
        #[cold]
        fn too_large(offset: usize, what: &str, bound: usize, number: usize) -> Box<Diagnostic> {
            fault(Code::Malformed, offset, format!("expected {what} below {bound}, found {number}"))
        }
        let (start, number) = (self.offset, self.number()? as usize);
        if number < bound { Ok(number) } else { Err(too_large(start, what, bound, number)) }
    }

    /// A count of items of one byte or more, which is checked against the bytes left.
    #[inline(always)]
    pub fn count(&mut self) -> Decoded<usize> {
        #[cold]
        fn too_many(offset: usize, count: usize, left: usize) -> Box<Diagnostic> {
            fault(Code::Malformed, offset, format!("expected {count} items, found only {left} bytes"))
        }
        let count = self.number()? as usize;
        let left = self.bytes.len() - self.offset;
        if count <= left { Ok(count) } else { Err(too_many(self.offset, count, left)) }
    }

    /// The rest of the section, up to its first byte that is not UTF-8.
    pub fn leading_text(&self) -> &'a str {
        let rest = &self.bytes[self.offset..];
        str::from_utf8(rest).unwrap_or_else(|_| rest.utf8_chunks().next().map_or("", |chunk| chunk.valid()))
    }

    #[inline(always)]
    pub fn entry<'t, T>(&mut self, table: &'t [T], what: &str) -> Decoded<&'t T> {
        Ok(&table[self.below(table.len(), what)?])
    }
}
