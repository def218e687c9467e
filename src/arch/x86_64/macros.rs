//! How templates append instructions. dynasm picks an encoding when the crate is built, so where the best one depends on
//! the processor or on an offset, these hold each and choose.

/// Appends instructions, one a line. dynasm's `.arch` lasts one invocation, so every template goes through this.
macro_rules! x64 {
    ($encoder:expr; $($code:tt)*) => {{
        $encoder.note_template();
        dynasm::dynasm!($encoder.code; .arch x64; $($code)*)
    }};
}

/// An SSE instruction whose VEX form has the same operands. Code with AVX uses only that form, since some processors
/// pay for each change between the two.
macro_rules! sse {
    ($encoder:expr; $legacy:ident $vex:ident $($operands:tt)*) => {
        if $encoder.has_avx() { x64!($encoder; $vex $($operands)*) } else { x64!($encoder; $legacy $($operands)*) }
    };
}

/// `to = a $legacy rest`, for the numbers of two vector registers. Without AVX it first copies `a`, so the rest may name
/// `to` only if that is `a`.
macro_rules! sse_binary {
    ($encoder:expr; $legacy:ident $vex:ident $to:expr, $a:expr, $($rest:tt)*) => {{
        let (to, a): (u8, u8) = ($to, $a);
        if $encoder.has_avx() {
            x64!($encoder; $vex Rx(to), Rx(a), $($rest)*)
        } else {
            $encoder.copy_float(to, a);
            x64!($encoder; $legacy Rx(to), $($rest)*)
        }
    }};
}

/// `to = a $legacy b` for any two operands that are floats. A constant is read from the pool.
macro_rules! arithmetic {
    ($encoder:ident, $legacy:ident $vex:ident, $to:expr, $a:expr, $b:expr $(, $immediate:expr)?) => {
        $encoder.two_address($to, $a, $b, |encoder, to, a| match $b {
            Operand::Reg(b) => sse_binary!(encoder; $legacy $vex to, a, Rx(b.number()) $(, $immediate)?),
            Operand::Constant(bits) => {
                let bits = encoder.datum(Datum::Word(bits));
                sse_binary!(encoder; $legacy $vex to, a, [=>bits] $(, $immediate)?)
            }
        })
    };
}

/// An instruction of `x64!` or `sse!`, with `offset` added to its address: in one byte if that holds it.
macro_rules! displaced {
    ($append:ident!($encoder:expr; $($code:tt)*), $offset:expr) => {
        displaced!(@ $append, $encoder, $offset, () $($code)*)
    };
    (@ $append:ident, $encoder:expr, $offset:expr, ($($before:tt)*) [$($address:tt)*] $($after:tt)*) => {{
        let offset: i32 = $offset;
        match i8::try_from(offset) {
            Ok(near) => $append!($encoder; $($before)* [BYTE $($address)* + near] $($after)*),
            Err(_) => $append!($encoder; $($before)* [$($address)* + offset] $($after)*),
        }
    }};
    (@ $append:ident, $encoder:expr, $offset:expr, ($($before:tt)*) $next:tt $($after:tt)*) => {
        displaced!(@ $append, $encoder, $offset, ($($before)* $next) $($after)*)
    };
}
