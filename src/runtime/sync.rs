//! Locks and values that are made once, none of which a `fork` can leave held.
//!
//! A child has only the thread that forked, so it would wait for ever on what another thread was holding. Here a fork
//! waits until no other thread is inside any of these, and none enters one meanwhile. What runs inside must therefore
//! end soon and call nothing of the host's.

use std::ops::Deref;
use std::sync::OnceLock;

use parking_lot::Mutex;

#[cfg(all(feature = "jit", unix))]
use super::fork::without_forks;

/// Without `jit` there is no C library to ask for notice of a fork.
#[cfg(not(all(feature = "jit", unix)))]
fn without_forks<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[derive(Default)]
pub(crate) struct Locked<T>(Mutex<T>);

impl<T> Locked<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        without_forks(|| work(&mut self.0.lock()))
    }
}

/// As `OnceLock`.
pub(crate) struct Once<T>(OnceLock<T>);

impl<T> Once<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    #[inline(always)]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| self.init(make))
    }

    #[cold]
    fn init(&self, make: impl FnOnce() -> T) -> &T {
        without_forks(|| self.0.get_or_init(make))
    }
}

impl<T> Default for Once<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> From<T> for Once<T> {
    fn from(value: T) -> Self {
        Self(value.into())
    }
}

/// As `LazyLock`.
pub(crate) struct Lazy<T> {
    value: Once<T>,
    make: fn() -> T,
}

impl<T> Lazy<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self { value: Once::new(), make }
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.value.get_or_init(self.make)
    }
}
