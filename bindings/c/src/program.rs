//! Programs, from source or from bytecode.

use std::ffi::{c_char, c_void};

use library::{Compiler, Engine, Limits, LoadOptions, Module, Options, Program};

use crate::handles::{self, Held};
use crate::pointers::{answer, items, name, optional_name, utf8};
use crate::status::{Outcome, dynadat_status, guarded, misuse};

/// Native code where it can run, and otherwise closures.
pub const DYNADAT_AUTO: u32 = 0;
/// The reference engine.
pub const DYNADAT_INTERPRETER: u32 = 1;
/// No code is emitted.
pub const DYNADAT_CLOSURES: u32 = 2;
/// Emitted code, or a refusal.
pub const DYNADAT_NATIVE: u32 = 3;

/// A compiled program. What is made from it may outlive it.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct dynadat_program {
    /// Zero is no program.
    pub number: u64,
}

impl Held for Program {
    const KIND: u64 = 1;
    const NAME: &str = "program";
}

/// How a program is built. Zeros, or a null pointer to it, are the defaults.
#[repr(C)]
pub struct dynadat_options {
    /// What messages call the program.
    pub label: *const c_char,
    /// The one folder whose modules and data files it may read. With none it reads no file.
    pub folder: *const c_char,
    /// `NAME=VALUE`, for params and externs.
    pub assignments: *const *const c_char,
    /// How many there are.
    pub assignment_count: usize,
    /// What every draw depends on. With none it is 0, or the seed that the bytecode was compiled with.
    pub seed: *const u64,
    /// One of `DYNADAT_AUTO` to `DYNADAT_NATIVE`.
    pub engine: u32,
    /// Whether to build under the tight limits that suit a stranger's program.
    pub is_untrusted: bool,
}

/// # Safety
/// As the header says.
unsafe fn options_of(given: *const dynadat_options) -> Outcome<(Options, Engine)> {
    let mut options = Options::default();
    // SAFETY: the caller's promise.
    let [given] = (unsafe { items(given, usize::from(!given.is_null()), "`options`") })? else {
        return Ok((options, Engine::Auto));
    };
    // SAFETY: the caller's promise.
    unsafe {
        options.label = optional_name(given.label, "`label`")?.map_or(options.label, Into::into);
        options.source_dir = optional_name(given.folder, "`folder`")?.map(Into::into);
        options.seed = items(given.seed, usize::from(!given.seed.is_null()), "`seed`")?.first().copied();
        for &assignment in items(given.assignments, given.assignment_count, "`assignments`")? {
            let assignment = name(assignment, "an assignment")?;
            let malformed = || misuse(format_args!("expected NAME=VALUE, found `{assignment}`"));
            let (name, value) = assignment.split_once('=').ok_or_else(malformed)?;
            options.assignments.push((name.trim().into(), value.into()));
        }
    }
    if given.is_untrusted {
        options.limits = Limits::untrusted();
    }
    let engine = match given.engine {
        DYNADAT_AUTO => Engine::Auto,
        DYNADAT_INTERPRETER => Engine::Interpreter,
        DYNADAT_CLOSURES => Engine::Closures,
        DYNADAT_NATIVE => Engine::Native,
        other => return Err(misuse(format_args!("{other} is no engine"))),
    };
    Ok((options, engine))
}

/// Compiles `length` bytes of source.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynadat_compile(
    source: *const c_char,
    length: usize,
    options: *const dynadat_options,
    program: *mut dynadat_program,
) -> dynadat_status {
    guarded(|| {
        // SAFETY: the header's rules.
        let (program, source, (options, engine)) =
            unsafe { (answer(program, "`program`")?, items(source.cast(), length, "`source`")?, options_of(options)?) };
        program.number = handles::insert(Compiler::new(utf8(source, "`source`")?).options(options).program(engine)?)?;
        Ok(())
    })
}

/// Verifies and compiles `length` bytes of what `dynadat compile` has stored as bytecode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynadat_load(
    bytecode: *const c_void,
    length: usize,
    options: *const dynadat_options,
    program: *mut dynadat_program,
) -> dynadat_status {
    guarded(|| {
        // SAFETY: the header's rules.
        let (program, bytecode, (options, engine)) = unsafe {
            (answer(program, "`program`")?, items(bytecode.cast(), length, "`bytecode`")?, options_of(options)?)
        };
        let mut loading = LoadOptions::default();
        loading.limits = options.limits;
        let module = Module::from_bytecode(bytecode, &loading)?;
        program.number = handles::insert(Compiler::from_module(module).options(options).program(engine)?)?;
        Ok(())
    })
}

/// Frees a program. A zero handle is left alone.
#[unsafe(no_mangle)]
pub extern "C" fn dynadat_program_free(program: dynadat_program) -> dynadat_status {
    // SAFETY: a program is only ever copied, and never lent.
    guarded(|| unsafe { handles::free::<Program>(program.number) })
}
