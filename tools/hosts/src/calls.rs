//! A call through the C library, beside a typed one.

use std::ffi::{CStr, c_void};
use std::hint::black_box;

use dynadat::{Compiler, Engine, Program};
use dynadat_c::*;
use measure::clock::{Contender, race};
use measure::{Failure, root};

/// One rule's fields. The last is its output.
type Signature<'a> = &'a [(&'a CStr, u32)];

/// Calls through a pointer, as C does into a shared library.
fn from_c<const WORDS: usize>(
    source: &str,
    fields: Signature,
    request: [u64; WORDS],
) -> Result<[Contender<'static>; 2], Failure> {
    let field = |&(name, type_id): &(&CStr, u32)| dynadat_field { name: name.as_ptr(), type_id, is_optional: false };
    let fields: Vec<_> = fields.iter().map(field).collect();
    let (output, inputs) = fields.split_last().ok_or("there is no output")?;
    let (mut program, mut function) = Default::default();
    // SAFETY: each pointer is to as many items as its count says.
    unsafe {
        dynadat_compile(source.as_ptr().cast(), source.len(), std::ptr::null(), &mut program);
        dynadat_function_new(program, inputs.as_ptr(), inputs.len(), output, 1, &mut function);
    }
    let call: unsafe extern "C" fn(_, _, _, _, _) -> _ = black_box(dynadat_call as _);
    let checked = Contender::new(move |_| {
        let mut answer = 0u64;
        // SAFETY: the request's texts are static, and the answer is one word.
        let status: dynadat_status = unsafe {
            call(
                function,
                black_box(&request).as_ptr().cast::<c_void>(),
                8 * WORDS,
                (&raw mut answer).cast::<c_void>(),
                8usize,
            )
        };
        assert!(matches!(status, dynadat_status::DYNADAT_OK));
    });
    let call: unsafe extern "C" fn(_, _, _) -> _ = black_box(dynadat_call_trusted as _);
    let trusted = Contender::new(move |_| {
        let (request, mut answer) = (black_box(&request).as_ptr().cast::<c_void>(), 0u64);
        // SAFETY: as above, and each word is a value of its input.
        let status: dynadat_status = unsafe { call(function, request, (&raw mut answer).cast::<c_void>()) };
        assert!(matches!(status, dynadat_status::DYNADAT_OK));
    });
    Ok([trusted, checked])
}

fn report(rule: &str, from_rust: Contender, [trusted, checked]: [Contender; 2]) {
    let times = race(&mut [from_rust, trusted, checked], 50);
    println!(
        "a call of `{rule}`: {:.1} ns from Rust; from C {:.1} ns trusted, {:.1} ns checked",
        times[0], times[1], times[2]
    );
}

fn rule(name: &str) -> Result<(String, Program), Failure> {
    let source = std::fs::read_to_string(root().join(format!("benches/rules/{name}.polydat")))?;
    let program = Compiler::new(&source).program(Engine::Auto)?;
    Ok((source, program))
}

pub fn quote() -> Result<(), Failure> {
    let ((source, program), request) = (rule("quote")?, (99.5f64, 100.5f64, 1500u64, 0.25f64));
    let mut typed = program.function::<(f64, f64, u64, f64), f64>(&["bid", "ask", "size", "risk"], &["quote"])?;
    let fields = [
        (c"bid", DYNADAT_F64),
        (c"ask", DYNADAT_F64),
        (c"size", DYNADAT_U64),
        (c"risk", DYNADAT_F64),
        (c"quote", DYNADAT_F64),
    ];
    let words = [request.0.to_bits(), request.1.to_bits(), request.2, request.3.to_bits()];
    let from_rust = Contender::new(move |_| _ = black_box(typed.call(*black_box(&request)).ok()));
    report("quote", from_rust, from_c(&source, &fields, words)?);
    Ok(())
}

pub fn review() -> Result<(), Failure> {
    let ((source, program), request) = (rule("review")?, (300.0f64, 1u32, "DE", "/pay/card"));
    let inputs = ["amount", "attempts", "country", "path"];
    let mut typed = program.function::<(f64, u32, &str, &str), bool>(&inputs, &["review"])?;
    let fields = [
        (c"amount", DYNADAT_F64),
        (c"attempts", DYNADAT_U64),
        (c"country", DYNADAT_STR),
        (c"path", DYNADAT_STR),
        (c"review", DYNADAT_BOOL),
    ];
    let [country, path] =
        [request.2, request.3].map(|text| [text.as_ptr().expose_provenance(), text.len()].map(|word| word as u64));
    let words = [request.0.to_bits(), request.1.into(), country[0], country[1], path[0], path[1]];
    let from_rust = Contender::new(move |_| _ = black_box(typed.call(*black_box(&request)).ok()));
    report("review", from_rust, from_c(&source, &fields, words)?);
    Ok(())
}
