//! Stands in for `memory` on a system whose rules for executable memory we do not follow. No code is mapped there.

use std::io;

use super::request::{Entry, Neighbours, Symbol};
use crate::codegen::Assembled;

pub(crate) enum NoMapping {}

pub(crate) use NoMapping as Mapping;

pub(crate) fn probe() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn handles_faults() -> bool {
    false
}

impl NoMapping {
    pub fn new(_: &Assembled, _: Neighbours, _: &[Symbol]) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub unsafe fn entry(&self, _: usize) -> Entry {
        match *self {}
    }

    pub fn bytes(&self) -> &[u8] {
        match *self {}
    }
}
