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
            words = place + if matches!(port, Str | Bytes | VecF32 | VecF64) { 2 } else { 1 };
            if is_optional || !matches!(port, U64 | I64 | F64) {
                suspects.push(Suspect { name: format!("`{name}`"), port, place, is_optional });
            }
        }
        (!suspects.is_empty()).then(|| Self { suspects, copy: vec![0; words] })
    }

    /// A copy, whose flags are 0 or 1, and which has no null address.
    ///
    /// # Safety
    /// Each field that has a value points to its elements, as the header says.
    #[inline(never)]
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
    /// # Safety
    /// As for [`Inspector::inspected`].
    #[inline(always)]
    unsafe fn inspect(&self, words: &mut [u64], is_present: bool) -> Outcome {
        words[0] = if is_present { words[0] } else { 0 };
        let (unsigned, signed) = (words[0], words[0] as i64);
        // SAFETY: the caller's promise.
        let fits = unsafe {
            match self.port {
                PortType::U8 => u8::try_from(unsigned).is_ok(),
                PortType::U16 => u16::try_from(unsigned).is_ok(),
                PortType::U32 => u32::try_from(unsigned).is_ok(),
                PortType::I8 => i8::try_from(signed).is_ok(),
                PortType::I16 => i16::try_from(signed).is_ok(),
                PortType::I32 => i32::try_from(signed).is_ok(),
                PortType::Bool => unsigned <= 1,
                PortType::Str => {
                    let bytes = self.elements::<u8>(words, is_present)?;
                    bytes.is_ascii() || utf8(bytes, &self.name).map(|_| true)?
                }
                PortType::Bytes => self.elements::<u8>(words, is_present).map(|_| true)?,
                PortType::VecF32 => self.elements::<f32>(words, is_present).map(|_| true)?,
                PortType::VecF64 => self.elements::<f64>(words, is_present).map(|_| true)?,
                _ => true,
            }
        };
        if fits { Ok(()) } else { Err(misuse(format_args!("{} holds no {}", self.name, self.port))) }
    }

    /// # Safety
    /// As for [`Inspector::inspected`].
    #[inline(always)]
    unsafe fn elements<'a, T>(&self, words: &mut [u64], is_present: bool) -> Outcome<&'a [T]> {
        let count = if is_present { words[1] as usize } else { 0 };
        // SAFETY: the caller's promise.
        let elements = unsafe { items::<T>(with_exposed_provenance(words[0] as usize), count, &self.name) }?;
        (words[0], words[1]) = (elements.as_ptr().expose_provenance() as u64, count as u64);
        Ok(elements)
    }
}
