//! Shares executable pages out, so that small functions cost their own size and the mappings stay few.
//!
//! Code lies in *tracts*, each one mapping. New code takes the first hole of its shelf's *current* tract that fits. A page
//! that is replaced becomes a mapping of its own, so the tract is *mended*, by replacing it whole, once it has several such
//! pages or stops being current. Pages with no code left are given back, and so is an empty tract that is not current.

use std::ops::Range;
use std::{io, slice};

use super::pages::{Pages, SWITCHES_BY_THREAD, page_size, pages_around};
use super::request::Neighbours;
use crate::runtime::Locked;

/// A cache line, and the alignment of the widest constant.
const LINE: usize = 64;

/// A hardened macOS promises a process only one region, so there it is large. Untouched pages cost nothing.
const TRACT_PAGES: usize = if cfg!(target_os = "macos") { 1 << 14 } else { 64 };

/// Mending copies a tract, so this spreads its cost to four pages for each that was replaced.
const MOST_REPLACED_PAGES: u32 = 16;

static SPACE: Locked<CodeSpace> = Locked::new(CodeSpace { tracts: Vec::new(), current: [None; Shelf::COUNT] });

/// Code of different shelves never shares a tract.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Shelf {
    /// Whether pieces share pages. If not, no page of live code is ever replaced.
    is_packed: bool,
    /// Whether each piece is announced to a debugger by itself, in place of the tract.
    is_named: bool,
}

impl Shelf {
    const COUNT: usize = 4;

    fn place(self) -> usize {
        2 * usize::from(self.is_packed) + usize::from(self.is_named)
    }
}

struct CodeSpace {
    /// In the order of their addresses.
    tracts: Vec<Tract>,
    /// The address of each shelf's.
    current: [Option<usize>; Shelf::COUNT],
}

struct Tract {
    /// These two are dropped before the pages.
    #[cfg(feature = "unwind")]
    _unwind: super::unwind::RegisteredTable,
    #[cfg(all(feature = "unwind", target_os = "linux"))]
    _debugger: Option<super::debugger::Announcement>,
    pages: Pages,
    shelf: Shelf,
    /// The offsets that no code has, in order. No two touch.
    holes: Vec<Range<usize>>,
    free_bytes: usize,
    /// A bit for each page that has been replaced since the tract was one mapping.
    replaced: u64,
}

/// Code in a tract, which stays there until this is dropped.
pub(super) struct Lease {
    start: *const u8,
    length: usize,
}

// SAFETY: the bytes never change while it lives, and the space has a lock.
unsafe impl Send for Lease {}
// SAFETY: as for `Send`.
unsafe impl Sync for Lease {}

pub(super) fn place(code: &[u8], neighbours: Neighbours, is_named: bool) -> io::Result<Lease> {
    let is_small = code.len() <= TRACT_PAGES / 4 * page_size();
    let is_packed = SWITCHES_BY_THREAD || cfg!(target_os = "linux") && neighbours == Neighbours::Allowed && is_small;
    SPACE.with(|space| match space.place(code, Shelf { is_packed, is_named }) {
        // A sandbox may refuse only the replacing of pages.
        Err(_) if is_packed && !SWITCHES_BY_THREAD => space.place(code, Shelf { is_packed: false, is_named }),
        outcome => outcome,
    })
}

impl Lease {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: its tract keeps these bytes mapped, readable and the same until this is dropped.
        unsafe { slice::from_raw_parts(self.start, self.length) }
    }

    #[cfg_attr(not(all(feature = "unwind", target_os = "linux")), expect(dead_code))]
    pub fn addresses(&self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.length
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        SPACE.with(|space| space.release(self.start.addr(), self.length));
    }
}

/// The room that code takes. Even none has an address of its own.
fn room_for(length: usize, shelf: Shelf) -> usize {
    length.max(1).next_multiple_of(if shelf.is_packed { LINE } else { page_size() })
}

impl CodeSpace {
    /// How many tracts start at or before `address`.
    fn count_up_to(&self, address: usize) -> usize {
        self.tracts.partition_point(|tract| tract.start() <= address)
    }

    /// The tract that holds `address`.
    fn tract(&mut self, address: usize) -> &mut Tract {
        let place = self.count_up_to(address) - 1;
        &mut self.tracts[place]
    }

    fn place(&mut self, code: &[u8], shelf: Shelf) -> io::Result<Lease> {
        let room = room_for(code.len(), shelf);
        let current = self.current[shelf.place()].filter(|&address| self.tract(address).hole_for(room).is_some());
        let address = match current {
            Some(address) => address,
            None => self.find_or_map(room, shelf)?,
        };
        let outcome = self.tract(address).take(room, code);
        self.unmap_if_idle(address);
        outcome
    }

    /// Gives the address of a tract with this room, which becomes current unless it is for one large piece.
    fn find_or_map(&mut self, room: usize, shelf: Shelf) -> io::Result<usize> {
        let usual_length = TRACT_PAGES * page_size();
        // A tract with little room would soon be left, and mended, again.
        let suits = |tract: &Tract| {
            tract.shelf == shelf && tract.free_bytes >= usual_length / 4 && tract.hole_for(room).is_some()
        };
        let address = match self.tracts.iter().find(|tract| suits(tract)) {
            Some(tract) => tract.start(),
            None => {
                let length = if room > usual_length { room } else { self.next_length(shelf) };
                let tract = Tract::map(length.next_multiple_of(page_size()), shelf)?;
                let address = tract.start();
                self.tracts.insert(self.count_up_to(address), tract);
                address
            }
        };
        if room <= usual_length
            && let Some(left) = self.current[shelf.place()].replace(address)
        {
            self.tract(left).mend();
            self.unmap_if_idle(left);
        }
        Ok(address)
    }

    /// Whole pages go fast and are never mended, so their tracts grow with their shelf.
    fn next_length(&self, shelf: Shelf) -> usize {
        const MOST_GROWTH: usize = 64;
        let usual_length = TRACT_PAGES * page_size();
        if shelf.is_packed {
            return usual_length;
        }
        let tracts = self.tracts.iter().filter(|tract| tract.shelf == shelf);
        tracts.map(|tract| tract.pages.len()).sum::<usize>().clamp(usual_length, MOST_GROWTH * usual_length)
    }

    fn release(&mut self, start: usize, length: usize) {
        let tract = self.tract(start);
        let address = tract.start();
        tract.free(start - address..start - address + room_for(length, tract.shelf));
        self.unmap_if_idle(address);
    }

    fn unmap_if_idle(&mut self, address: usize) {
        let place = self.count_up_to(address) - 1;
        let tract = &self.tracts[place];
        if tract.free_bytes == tract.pages.len() && self.current[tract.shelf.place()] != Some(address) {
            self.tracts.remove(place);
        }
    }
}

impl Tract {
    fn start(&self) -> usize {
        self.pages.addresses().start
    }

    fn map(length: usize, shelf: Shelf) -> io::Result<Self> {
        let pages = Pages::for_code(length)?;
        Ok(Self {
            #[cfg(feature = "unwind")]
            _unwind: super::unwind::RegisteredTable::new(pages.addresses()),
            #[cfg(all(feature = "unwind", target_os = "linux"))]
            _debugger: if shelf.is_named { None } else { super::debugger::announce_tract(pages.addresses()) },
            pages,
            shelf,
            holes: Vec::from_iter(Some(0..length)),
            free_bytes: length,
            replaced: 0,
        })
    }

    fn hole_for(&self, room: usize) -> Option<usize> {
        self.holes.iter().position(|hole| hole.len() >= room)
    }

    /// There is a hole with this room.
    fn take(&mut self, room: usize, code: &[u8]) -> io::Result<Lease> {
        let index = self.hole_for(room).expect("the tract was chosen for its room");
        let hole = self.holes[index].clone();
        let place = hole.start..hole.start + room;
        let pages = pages_around(&place);
        if SWITCHES_BY_THREAD || hole.start == pages.start && pages.end <= hole.end {
            // SAFETY: the hole has the place, and the pages around it unless threads switch.
            unsafe { self.pages.write(place.start, code)? };
        } else {
            self.write_beside_others(pages, place.start, code)?;
        }
        self.free_bytes -= room;
        self.holes[index].start = place.end;
        if place.end == hole.end {
            self.holes.remove(index);
        }
        if self.replaced.count_ones() >= MOST_REPLACED_PAGES {
            self.mend();
        }
        Ok(Lease { start: self.pages.at(&place), length: code.len() })
    }

    /// `offset` starts a hole with room for the code.
    #[cfg(target_os = "linux")]
    fn write_beside_others(&mut self, pages: Range<usize>, offset: usize, code: &[u8]) -> io::Result<()> {
        // SAFETY: every byte is kept but those of the hole that the code takes.
        unsafe { self.pages.replace(pages.clone(), [pages.clone()].into_iter(), Some((offset, code)))? };
        let page = page_size();
        for index in pages.start / page..pages.end / page {
            self.replaced |= 1 << index;
        }
        Ok(())
    }

    #[cfg(not(target_os = "linux"))]
    fn write_beside_others(&mut self, _: Range<usize>, _: usize, _: &[u8]) -> io::Result<()> {
        unreachable!("here code is packed only where threads switch")
    }

    /// Makes the tract one mapping again. If the system refuses, it stays several.
    fn mend(&mut self) {
        #[cfg(target_os = "linux")]
        if std::mem::take(&mut self.replaced) != 0 {
            let starts = [0].into_iter().chain(self.holes.iter().map(|hole| hole.end));
            let ends = self.holes.iter().map(|hole| hole.start).chain([self.pages.len()]);
            // SAFETY: all that lies between the holes is kept.
            _ = unsafe {
                self.pages.replace(0..self.pages.len(), starts.zip(ends).map(|(start, end)| start..end), None)
            };
        }
    }

    fn free(&mut self, place: Range<usize>) {
        self.free_bytes += place.len();
        let mut index = self.holes.partition_point(|hole| hole.start < place.start);
        let mut hole = place.clone();
        if self.holes.get(index).is_some_and(|next| next.start == hole.end) {
            hole.end = self.holes.remove(index).end;
        }
        if index > 0 && self.holes[index - 1].end == hole.start {
            index -= 1;
            hole.start = self.holes.remove(index).start;
        }
        let (page, around) = (page_size(), pages_around(&place));
        let emptied = around.start.max(hole.start.next_multiple_of(page))..around.end.min(hole.end / page * page);
        if !emptied.is_empty() {
            // SAFETY: these pages lie in the hole.
            unsafe { self.pages.discard(emptied) };
        }
        self.holes.insert(index, hole);
    }
}
