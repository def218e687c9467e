//! Makes a request from C one that emitted code may trust.

use std::ptr::with_exposed_provenance;

use library::PortType;

use crate::fields::Named;
use crate::pointers::{items, utf8};
use crate::status::{Outcome, misuse};

/// A field of which not all words are values.
struct Suspect {
    /// Its name, as messages show it.
    name: String,
    port: PortType,
    /// The place of its first word after any flag.
    place: usize,
    is_optional: bool,
    /// 0 for a number.
    element_size: u64,
    /// The word of a number's least value, and how far its greatest is above that.
    least: u64,
    span: u64,
}

pub struct Inspector {
    suspects: Vec<Suspect>,
    copy: Vec<u64>,
}

impl Inspector {
    pub fn of(inputs: &Named, ports: impl Iterator<Item = PortType>) -> Option<Self> {
        use PortType::*;
        let (mut suspects, mut words) = (Vec::new(), 0);
        for (&(name, is_optional), port) in inputs.fields.iter().zip(ports) {
            let place = words + usize::from(is_optional);
            let (element_size, least, span): (_, i64, _) = match port {
                Str | Bytes => (1, 0, 0),
                VecF32 => (4, 0, 0),
                VecF64 => (8, 0, 0),
                Bool => (0, 0, 1),
                U8 => (0, 0, u8::MAX.into()),
                U16 => (0, 0, u16::MAX.into()),
                U32 => (0, 0, u32::MAX.into()),
                I8 => (0, i8::MIN.into(), u8::MAX.into()),
                I16 => (0, i16::MIN.into(), u16::MAX.into()),
                I32 => (0, i32::MIN.into(), u32::MAX.into()),
                _ => (0, 0, u64::MAX),
            };
            words = place + if element_size == 0 { 1 } else { 2 };
            if is_optional || span != u64::MAX {
                let (name, least) = (format!("`{name}`"), least as u64);
                suspects.push(Suspect { name, port, place, is_optional, element_size, least, span });
            }
        }
        (!suspects.is_empty()).then(|| Self { suspects, copy: vec![0; words] })
    }

    /// Whether a request can be read where it lies. In doubt, it cannot.
    ///
    /// # Safety
    /// It has all its words, and is otherwise as for [`Inspector::inspected`].
    #[inline(never)]
    pub unsafe fn trusts(&self, request: *const u64) -> bool {
        // SAFETY: the caller's promise.
        self.suspects.iter().all(|suspect| unsafe { suspect.is_sound(request.add(suspect.place)) })
    }

    /// A copy, whose flags are 0 or 1, and which has no null address.
    ///
    /// # Safety
    /// Each field that has a value points to its elements, as the header says.
    pub unsafe fn inspected(&mut self, request: &[u64]) -> Outcome<&[u64]> {
        self.copy.copy_from_slice(request);
        for suspect in &self.suspects {
            let is_present = !suspect.is_optional || request[suspect.place - 1] != 0;
            if suspect.is_optional {
                self.copy[suspect.place - 1] = is_present.into();
            }
            // SAFETY: the caller's promise.
            unsafe { suspect.inspect(&mut self.copy[suspect.place..], is_present) }?;
        }
        Ok(&self.copy)
    }
}

impl Suspect {
    /// Whether a number is one of its type's.
    #[inline(always)]
    fn holds(&self, word: u64) -> bool {
        word.wrapping_sub(self.least) <= self.span
    }

    /// # Safety
    /// As for [`Inspector::trusts`], and `words` leads to its own.
    #[inline(always)]
    unsafe fn is_sound(&self, words: *const u64) -> bool {
        // SAFETY: the caller's promise. A text is read only if it is there.
        unsafe {
            let (flag, first) = (if self.is_optional { words.sub(1).read() } else { 1 }, words.read());
            if self.element_size == 0 {
                return flag <= 1 && self.holds(first);
            }
            let (start, count) = (with_exposed_provenance::<u8>(first as usize), words.add(1).read() as usize);
            let fits = flag == 1 && first != 0 && first & (self.element_size - 1) == 0 && count <= u32::MAX as usize;
            fits && (self.port != PortType::Str || std::slice::from_raw_parts(start, count).is_ascii())
        }
    }

    /// # Safety
    /// As for [`Inspector::inspected`].
    unsafe fn inspect(&self, words: &mut [u64], is_present: bool) -> Outcome {
        words[0] = if is_present { words[0] } else { 0 };
        // SAFETY: the caller's promise.
        unsafe {
            match self.port {
                PortType::Str => utf8(self.elements(words, is_present)?, &self.name).map(drop),
                PortType::Bytes => self.elements::<u8>(words, is_present).map(drop),
                PortType::VecF32 => self.elements::<f32>(words, is_present).map(drop),
                PortType::VecF64 => self.elements::<f64>(words, is_present).map(drop),
                _ if self.holds(words[0]) => Ok(()),
                port => Err(misuse(format_args!("{} holds no {port}", self.name))),
            }
        }
    }

    /// # Safety
    /// As for [`Inspector::inspected`].
    unsafe fn elements<'a, T>(&self, words: &mut [u64], is_present: bool) -> Outcome<&'a [T]> {
        let count = if is_present { words[1] as usize } else { 0 };
        // SAFETY: the caller's promise.
        let elements = unsafe { items::<T>(with_exposed_provenance(words[0] as usize), count, &self.name) }?;
        (words[0], words[1]) = (elements.as_ptr().expose_provenance() as u64, count as u64);
        Ok(elements)
    }
}
