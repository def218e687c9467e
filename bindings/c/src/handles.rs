//! Handles are numbers and not pointers, so that one which is stale, forged or of another kind is found out and never followed.
//!
//! A number has its entry's place in its low bits, then its kind, and then a serial number that is never used again.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use parking_lot::Mutex;

use crate::status::{Failure, Outcome, misuse};

/// So many can be alive at once. An entry takes memory only once it has been used.
const PLACES: u64 = 1 << 20;
const KINDS: u64 = 4;

/// Set in an entry while its object is in use, and for ever after a panic.
const IN_USE: u64 = 1 << 63;

/// What a handle can stand for.
pub trait Held: Send {
    /// From 1, and different for each type.
    const KIND: u64;
    const NAME: &str;
}

struct Entry {
    /// Its handle's number, or 0 while it is free.
    number: AtomicU64,
    object: AtomicPtr<()>,
}

static ENTRIES: [Entry; PLACES as usize] =
    [const { Entry { number: AtomicU64::new(0), object: AtomicPtr::new(std::ptr::null_mut()) } }; PLACES as usize];

/// It is held while an entry is made, freed or copied, and never for a call.
static REGISTER: Mutex<Register> = Mutex::new(Register { made: 0, used: 0, freed: Vec::new() });

struct Register {
    made: u64,
    used: u64,
    freed: Vec<u64>,
}

#[inline(always)]
fn entry_of(number: u64) -> &'static Entry {
    &ENTRIES[(number % PLACES) as usize]
}

#[inline(always)]
fn is_of_kind<T: Held>(number: u64) -> bool {
    number & (IN_USE | ((KINDS - 1) * PLACES)) == T::KIND * PLACES
}

#[cold]
fn refusal<T: Held>(number: u64) -> Failure {
    let why = match entry_of(number).number.load(Relaxed) {
        _ if number == 0 => "is zero",
        _ if !is_of_kind::<T>(number) => "is of another kind",
        found if found == number | IN_USE => "is in use on another thread, or is broken",
        _ => "was freed, or never made",
    };
    misuse(format_args!("the handle of the {} {why}", T::NAME))
}

#[inline(always)]
fn live_entry<T: Held>(number: u64) -> Outcome<&'static Entry> {
    let entry = entry_of(number);
    if is_of_kind::<T>(number) && entry.number.load(Acquire) == number { Ok(entry) } else { Err(refusal::<T>(number)) }
}

pub fn insert<T: Held>(object: T) -> Outcome<u64> {
    let mut register = REGISTER.lock();
    let place = register.freed.pop().unwrap_or(register.used);
    if place == PLACES {
        return Err(misuse(format_args!("{PLACES} handles are alive, which is the most; free some")));
    }
    register.used = register.used.max(place + 1);
    register.made += 1;
    let number = (register.made * KINDS + T::KIND) * PLACES + place;
    entry_of(number).object.store(Box::into_raw(Box::new(object)).cast(), Relaxed);
    entry_of(number).number.store(number, Release);
    Ok(number)
}

/// A copy, for what threads share.
pub fn copy<T: Held + Clone + Sync>(number: u64) -> Outcome<T> {
    let (_register, entry) = (REGISTER.lock(), live_entry::<T>(number)?);
    // SAFETY: the number says that it is a live `T`, and the lock keeps it so.
    Ok(unsafe { &*entry.object.load(Relaxed).cast::<T>() }.clone())
}

/// Lends the object. The mark is a plain store, since a locked instruction would cost as much as a call: it finds nearly
/// every second thread, but is no lock.
///
/// # Safety
/// No other thread uses or frees the handle meanwhile.
#[inline(always)]
pub unsafe fn with<T: Held>(number: u64, work: impl FnOnce(&mut T) -> Outcome) -> Outcome {
    let entry = live_entry::<T>(number)?;
    entry.number.store(number | IN_USE, Relaxed);
    // SAFETY: the number says that it is a live `T`, and the caller that it is ours alone.
    let outcome = work(unsafe { &mut *entry.object.load(Relaxed).cast() });
    entry.number.store(number, Release);
    outcome
}

/// As [`with`], but only a panic marks the entry.
///
/// # Safety
/// As there.
#[inline(always)]
pub unsafe fn with_unmarked<T: Held>(number: u64, work: impl FnOnce(&mut T) -> Outcome) -> Outcome {
    struct Breaking(&'static Entry);

    impl Drop for Breaking {
        fn drop(&mut self) {
            self.0.number.fetch_or(IN_USE, Relaxed);
        }
    }

    let breaking = Breaking(live_entry::<T>(number)?);
    // SAFETY: the number says that it is a live `T`, and the caller that it is ours alone.
    let outcome = work(unsafe { &mut *breaking.0.object.load(Relaxed).cast() });
    std::mem::forget(breaking);
    outcome
}

/// Zero is nothing to free, as for C's `free`.
///
/// # Safety
/// No other thread is in [`with`] for it.
pub unsafe fn free<T: Held>(number: u64) -> Outcome {
    let (mut register, entry) = (REGISTER.lock(), entry_of(number));
    if number == 0 {
        return Ok(());
    }
    if !is_of_kind::<T>(number) || entry.number.load(Acquire) & !IN_USE != number {
        return Err(refusal::<T>(number));
    }
    entry.number.store(0, Release);
    let object = entry.object.swap(std::ptr::null_mut(), Relaxed);
    register.freed.push(number % PLACES);
    drop(register);
    // SAFETY: `insert` boxed it as a `T`, and no entry leads to it now.
    drop(unsafe { Box::from_raw(object.cast::<T>()) });
    Ok(())
}
