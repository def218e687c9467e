//! Typed functions: one request at a time, or columns of them.

use std::ffi::c_void;

use library::{PackedFunction, Program};

use crate::columns::{Few, Outputs, check_count, dynadat_column, dynadat_input_column};
use crate::fields::{Kind, Named, dynadat_field};
use crate::handles::{self, Held};
use crate::pointers::{answer, items, room};
use crate::program::dynadat_program;
use crate::request::Inspector;
use crate::status::{Outcome, dynadat_status, guarded, misuse};

/// Some of a program's outputs as a function of some of its inputs.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct dynadat_function {
    /// Zero is no function.
    pub number: u64,
}

const WORD: usize = size_of::<u64>();

struct Function {
    function: PackedFunction,
    inputs: Vec<Kind>,
    outputs: Outputs,
    /// The bytes of a request, and of an answer.
    sizes: (usize, usize),
    /// There is none if any words are a request.
    inspector: Option<Inspector>,
}

impl Held for Function {
    const KIND: u64 = 2;
    const NAME: &str = "function";
}

/// Checks the names and the types, and emits all code, so that the first call is warm. Other inputs keep their defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynadat_function_new(
    program: dynadat_program,
    inputs: *const dynadat_field,
    input_count: usize,
    outputs: *const dynadat_field,
    output_count: usize,
    function: *mut dynadat_function,
) -> dynadat_status {
    guarded(|| {
        // SAFETY: the header's rules.
        let (handle, inputs, outputs) = unsafe {
            let handle = answer(function, "`function`")?;
            (handle, Named::read(inputs, input_count, "`inputs`")?, Named::read(outputs, output_count, "`outputs`")?)
        };
        let function = handles::copy::<Program>(program.number)?.packed_function(&inputs.fields, &outputs.fields)?;
        inputs.check(function.input_types(), false)?;
        outputs.check(function.output_types(), true)?;
        let (inspector, (request, answer)) = (Inspector::of(&inputs, function.input_types()), function.word_counts());
        let (sizes, outputs) = ((request * WORD, answer * WORD), Outputs::new(outputs.kinds));
        handle.number = handles::insert(Function { function, inputs: inputs.kinds, outputs, sizes, inspector })?;
        Ok(())
    })
}

/// Computes the outputs. A request and an answer are structs of 8-byte members, in the order of their fields:
///
/// - a number or a bool is a `uint64_t`, an `int64_t` or a `double`;
/// - text, bytes or a vector is a pointer to its elements, and a `size_t` that counts them;
/// - an optional field has a `uint64_t` before those, which is 0 if it has no value.
///
/// What an answer points to lasts until the function is next used or freed, or the request's elements end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynadat_call(
    function: dynadat_function,
    request: *const c_void,
    request_size: usize,
    answer: *mut c_void,
    answer_size: usize,
) -> dynadat_status {
    // SAFETY: the header's rules, and the checks of the sizes and of each word that could be no value.
    guarded(|| unsafe {
        handles::with(function.number, |function: &mut Function| {
            let (request, answer) = (request.cast::<u64>(), answer.cast::<u64>());
            let is_usable = |words: *const u64| !words.is_null() && words.is_aligned();
            if (request_size, answer_size) == function.sizes
                && is_usable(request)
                && is_usable(answer)
                && function.inspector.as_ref().is_none_or(|inspector| inspector.trusts(request))
            {
                return Ok(function.function.call(request, answer)?);
            }
            function.call_carefully(request, answer, (request_size, answer_size))
        })
    })
}

/// As `dynadat_call`, for a host that vouches for its request as a Rust host's types do. Only the handle is checked, and a
/// second thread is not found out.
///
/// - Neither struct is null, and each has all its members.
/// - A flag or a bool is 0 or 1, and a number is one of its input's type.
/// - A pointer is never null, even where the count is 0, and text is UTF-8.
/// - A field with no value has a count of 0, or is the number 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynadat_call_trusted(
    function: dynadat_function,
    request: *const c_void,
    answer: *mut c_void,
) -> dynadat_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe {
        handles::with_unmarked(function.number, |function: &mut Function| {
            Ok(function.function.call(request.cast(), answer.cast())?)
        })
    })
}

impl Function {
    /// Says what is wrong with a request, or calls with a copy that has been put right.
    ///
    /// # Safety
    /// As the header says.
    #[cold]
    #[inline(never)]
    unsafe fn call_carefully(&mut self, request: *const u64, answer: *mut u64, sizes: (usize, usize)) -> Outcome {
        check_count(self.sizes.0, sizes.0, "bytes of a request")?;
        check_count(self.sizes.1, sizes.1, "bytes of an answer")?;
        // SAFETY: the caller's promise, and the checks of the sizes and of each word that could be no value.
        unsafe {
            let mut request = items(request, sizes.0 / WORD, "`request`")?;
            if let Some(inspector) = &mut self.inspector {
                request = inspector.inspected(request)?;
            }
            Ok(self.function.call(request.as_ptr(), room(answer, sizes.1 / WORD, "`answer`")?.as_mut_ptr())?)
        }
    }
}

/// Makes a call for each of `rows` rows, in vector lanes where it can. `filled` says how many came before any failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynadat_call_columns(
    function: dynadat_function,
    inputs: *const dynadat_input_column,
    input_count: usize,
    outputs: *mut dynadat_column,
    output_count: usize,
    rows: usize,
    filled: *mut usize,
) -> dynadat_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe {
        let filled = answer(filled, "`filled`")?;
        handles::with(function.number, |Function { function, inputs: kinds, outputs: results, .. }| {
            check_count(kinds.len(), input_count, "input columns")?;
            if input_count == 0 {
                return Err(misuse("a function with no input has no rows; use `dynadat_reader_new`"));
            }
            let mut columns = Few::new();
            for (column, &kind) in items(inputs, input_count, "`inputs`")?.iter().zip(&*kinds) {
                columns.push(column.read(kind, rows)?);
            }
            let outputs = room(outputs, output_count, "`outputs`")?;
            let called = results.fill(outputs, rows, |outputs| function.call_columns(&columns[..], outputs))?;
            *filled = called.as_ref().map_or_else(|error| error.cycle().unwrap_or(0) as usize, |()| rows);
            Ok(called?)
        })
    })
}

/// Frees a function. A zero handle is left alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynadat_function_free(function: dynadat_function) -> dynadat_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe { handles::free::<Function>(function.number) })
}
