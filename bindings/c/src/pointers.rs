//! C's pointers as references, after the checks that can be made.

use std::ffi::{CStr, c_char};

use crate::status::{Failure, Outcome, misuse};

#[inline(always)]
fn check<T>(start: *const T, count: usize, what: &str) -> Outcome {
    #[cold]
    fn refusal(is_null: bool, what: &str) -> Failure {
        misuse(format_args!("{what} {}", if is_null { "is null" } else { "is misaligned, or too long" }))
    }
    let fits = !start.is_null() && start.is_aligned() && count <= isize::MAX as usize / size_of::<T>();
    if fits { Ok(()) } else { Err(refusal(start.is_null(), what)) }
}

/// With no items, any pointer will do.
///
/// # Safety
/// Unless it is null, `start` points to `count` items that stay as they are for `'a`.
#[inline(always)]
pub unsafe fn items<'a, T>(start: *const T, count: usize, what: &str) -> Outcome<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: the caller's promise, and the check.
    check(start, count, what).map(|()| unsafe { std::slice::from_raw_parts(start, count) })
}

/// # Safety
/// Unless it is null, `start` points to `count` items that nothing else uses for `'a`.
#[inline(always)]
pub unsafe fn room<'a, T>(start: *mut T, count: usize, what: &str) -> Outcome<&'a mut [T]> {
    if count == 0 {
        return Ok(&mut []);
    }
    // SAFETY: the caller's promise, and the check.
    check(start, count, what).map(|()| unsafe { std::slice::from_raw_parts_mut(start, count) })
}

/// Where a call puts one answer. It holds the default, which is zero, until the call has one.
///
/// # Safety
/// As for [`room`].
pub unsafe fn answer<'a, T: Default>(place: *mut T, what: &str) -> Outcome<&'a mut T> {
    check(place, 1, what)?;
    // SAFETY: the caller's promise, and the check.
    unsafe {
        place.write(T::default());
        Ok(&mut *place)
    }
}

#[inline(always)]
pub fn utf8<'a>(bytes: &'a [u8], what: &str) -> Outcome<&'a str> {
    str::from_utf8(bytes).map_err(|error| misuse(format_args!("{what} is not UTF-8 at byte {}", error.valid_up_to())))
}

/// # Safety
/// Unless it is null, `start` points to bytes that end in a NUL, and stay as they are for `'a`.
pub unsafe fn name<'a>(start: *const c_char, what: &str) -> Outcome<&'a str> {
    check(start, 1, what)?;
    // SAFETY: the caller's promise, and the check.
    utf8(unsafe { CStr::from_ptr(start) }.to_bytes(), what)
}

/// # Safety
/// As for [`name`].
pub unsafe fn optional_name<'a>(start: *const c_char, what: &str) -> Outcome<Option<&'a str>> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { name(start, what) }).transpose()
}
