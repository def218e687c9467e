//! Emitted code between a caller and a callee that each take all the liberties of the ABI, and grant none.

use std::arch::naked_asm;
use std::mem::offset_of;

use memmap2::MmapMut;

use crate::arch::Cpu;
use crate::codegen::Linkage;
use crate::codegen::micro::{Builder, Id, MicroFunction, Op, RegClass, Relation, Stub};
use crate::runtime::{FLOATS_IN_REGISTERS, WORDS_IN_REGISTERS};

/// More than either architecture has registers of a kind.
const LIVE: usize = 40;
const INLINE_FAILURE: u32 = 77;
const PATTERN: u64 = 0x5eed_0000;

#[repr(C, align(64))]
struct Frame {
    header: [u64; 64],
    spill: [u64; 1024],
    words: [u64; 2 * LIVE],
    copies: [u64; 2 * LIVE],
    cursor: u64,
}

/// Traps if the stack is misaligned. Otherwise gives its second integer argument and its first float one, and
/// overwrites every other register that it may.
#[unsafe(naked)]
unsafe extern "C" fn careless_callee() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "lea rax, [rsp + 8]; test al, 15; jz 2f; ud2; 2: mov rax, rsi",
        ".irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11; mov \\r, -1; .endr",
        ".irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; pcmpeqd xmm\\n, xmm\\n; .endr",
        "ret",
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "mov x0, sp; tst x0, 15; b.eq 2f; udf 0; 2: mov x0, x1",
        ".irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17; mov x\\n, -1; .endr",
        ".irp n, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31",
        "movi v\\n\\().16b, 255; .endr",
        ".irp n, 8, 9, 10, 11, 12, 13, 14, 15; mov v\\n\\().d[1], x17; .endr",
        "ret",
    );
}

/// Calls `code` with a value of its own, counted from `pattern`, in each callee-saved register. Gives the status, or
/// `u32::MAX` if one of those changed. A changed stack pointer crashes it.
#[unsafe(naked)]
unsafe extern "C" fn strict_caller(frame: *mut Frame, argument: u64, code: *const u8, pattern: u64) -> u32 {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".irp r, rbx, rbp, r12, r13, r14, r15; push \\r; mov \\r, rcx; inc rcx; .endr",
        "push rcx; call rdx; pop rcx; mov edx, -1",
        ".irp r, r15, r14, r13, r12, rbp, rbx; dec rcx; cmp \\r, rcx; cmovne eax, edx; pop \\r; .endr",
        "ret",
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29; str x\\n, [sp, -16]!; mov x\\n, x3; add x3, x3, 1; .endr",
        ".irp n, 8, 9, 10, 11, 12, 13, 14, 15; str d\\n, [sp, -16]!; fmov d\\n, x3; add x3, x3, 1; .endr",
        "stp x3, x30, [sp, -16]!; blr x2; ldp x3, x30, [sp], 16",
        ".irp n, 15, 14, 13, 12, 11, 10, 9, 8; sub x3, x3, 1; fmov x4, d\\n; cmp x4, x3; csinv w0, w0, wzr, eq",
        "ldr d\\n, [sp], 16; .endr",
        ".irp n, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19; sub x3, x3, 1; cmp x\\n, x3; csinv w0, w0, wzr, eq",
        "ldr x\\n, [sp], 16; .endr",
        "ret",
    );
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    Nothing,
    Math,
    Text,
    /// With the status that it gives.
    Step(u32),
}

/// Copies the words, holding them all across the call. It fails in line if its argument is not 0.
fn function(builder: Builder, call: Call) -> MicroFunction {
    let callee = careless_callee as *const () as u64;
    let argument = builder.value(Op::Argument(0), RegClass::Int, &[]);
    let class = |index| if index < LIVE { RegClass::Int } else { RegClass::Float };
    let load = |index| builder.value(Op::Load { at: (offset_of!(Frame, words) + 8 * index) as u32 }, class(index), &[]);
    let mut values: Vec<Id> = (0..2 * LIVE).map(load).collect();
    match call {
        Call::Nothing => {}
        Call::Math => values[LIVE] = builder.value(Op::CallMath(callee), RegClass::Float, &values[LIVE..LIVE + 2]),
        Call::Step(status) => builder.effect(Op::CallStep, &[builder.word(callee), builder.word(status.into())]),
        Call::Text => {
            builder.effect(Op::SetCursor, &[values[0]]);
            builder.effect(Op::CallText, &[builder.word(callee), builder.word(PATTERN), values[1]]);
            let cursor = builder.value(Op::Cursor, RegClass::Int, &[]);
            builder.effect(Op::Store { at: offset_of!(Frame, cursor) as u32 }, &[cursor]);
        }
    }
    let failure = Stub::new(crate::runtime::Status(INLINE_FAILURE));
    builder.fail_if(builder.test(Relation::NotEqual, argument, builder.word(0)), failure);
    for (index, value) in values.into_iter().enumerate() {
        builder.effect(Op::Store { at: (offset_of!(Frame, copies) + 8 * index) as u32 }, &[value]);
    }
    builder.finish()
}

/// Memory that no 32-bit displacement reaches the callee from. Reserving the gap pushes it away where it is near.
fn far_memory(length: usize) -> MmapMut {
    let is_far = |memory: &MmapMut| memory.as_ptr().addr().abs_diff(careless_callee as *const () as usize) > 1 << 32;
    let mut gaps = Vec::new();
    for _ in 0..16 {
        // Smaller mappings would fill the holes near the callee.
        let memory = memmap2::MmapOptions::new()
            .len(if gaps.is_empty() { length } else { 1 << 30 })
            .no_reserve_swap()
            .map_anon();
        match memory.unwrap() {
            memory if is_far(&memory) => return memory,
            near => gaps.push(near),
        }
    }
    panic!("all memory is near the callee");
}

#[test]
fn registers_and_the_stack_survive_far_calls_and_failures() {
    for cpu in [Cpu::Baseline, Cpu::Avx2, Cpu::Avx512] {
        let backend = crate::arch::host(cpu).unwrap();
        let calls = [Call::Nothing, Call::Math, Call::Text, Call::Step(0), Call::Step(5)];
        let functions = calls.map(|call| function(Builder::new(backend.dialect(), 1), call));
        let assembled = backend.assemble(&functions, false).unwrap();
        assert!((1..=8192).contains(&assembled.spill_bytes));
        let memory = super::executable(far_memory(assembled.bytes.len()), &assembled.bytes);
        for (call, range) in calls.into_iter().zip(assembled.functions) {
            for argument in [0, 1] {
                let words = std::array::from_fn(|index| (index as f64 + 0.3).to_bits());
                let mut frame = Frame { header: [0; 64], spill: [0; 1024], words, copies: [0; 2 * LIVE], cursor: 0 };
                frame.header[Linkage::SPILL as usize / 8] = frame.spill.as_mut_ptr().expose_provenance() as u64;
                // SAFETY: the function is for this processor, and touches only its frame.
                let status =
                    unsafe { strict_caller(&raw mut frame, argument, &raw const memory[range.start], PATTERN) };
                let expected = if call == Call::Step(5) { 5 } else { argument as u32 * INLINE_FAILURE };
                assert_eq!(status, expected, "{call:?} at {cpu:?}");
                assert_eq!(frame.copies, if status == 0 { words } else { [0; 2 * LIVE] }, "{call:?} at {cpu:?}");
                assert_eq!(frame.cursor, if call == Call::Text { PATTERN } else { 0 });
            }
        }
    }
}

#[test]
fn each_argument_comes_in_its_register_and_is_answered_as_c_returns_a_pair() {
    #[repr(C)]
    struct Answer<T>(u32, T);
    type Entry<T> =
        unsafe extern "C" fn(*mut Frame, u64, u64, u64, u64, u64, f64, f64, f64, f64, f64, f64, f64, f64) -> Answer<T>;
    unsafe fn answer<T>(code: *const u8, frame: &mut Frame) -> (u32, T) {
        // SAFETY: the caller gives a function of this signature, which touches only its frame.
        let Answer(status, value) = unsafe {
            std::mem::transmute::<*const u8, Entry<T>>(code)(frame, 0, 1, 2, 3, 4, 0., 1., 2., 3., 4., 5., 6., 7.)
        };
        (status, value)
    }

    let words = (0..WORDS_IN_REGISTERS as u8).map(|place| (RegClass::Int, place));
    let arguments = Vec::from_iter(words.chain((0..FLOATS_IN_REGISTERS as u8).map(|place| (RegClass::Float, place))));
    let bits = |&(class, place): &(RegClass, u8)| match class {
        RegClass::Int => u64::from(place),
        _ => f64::from(place).to_bits(),
    };
    for cpu in [Cpu::Baseline, Cpu::Avx512] {
        let backend = crate::arch::host(cpu).unwrap();
        for (answered, &(class, place)) in arguments.iter().enumerate() {
            let builder = Builder::new(backend.dialect(), 1);
            let values =
                Vec::from_iter(arguments.iter().map(|&(class, place)| builder.value(Op::Argument(place), class, &[])));
            for (index, &value) in values.iter().enumerate() {
                builder.effect(Op::Store { at: (offset_of!(Frame, copies) + 8 * index) as u32 }, &[value]);
            }
            builder.effect(Op::Answer, &[values[answered]]);
            let assembled = backend.assemble(&[builder.finish()], false).unwrap();
            let memory = super::executable(MmapMut::map_anon(assembled.bytes.len()).unwrap(), &assembled.bytes);
            let mut frame =
                Frame { header: [0; 64], spill: [0; 1024], words: [0; 2 * LIVE], copies: [0; 2 * LIVE], cursor: 0 };
            // SAFETY: the function is for this processor, and answers with a value of this class.
            unsafe {
                match class {
                    RegClass::Int => assert_eq!(answer(memory.as_ptr(), &mut frame), (0, u64::from(place))),
                    _ => assert_eq!(answer(memory.as_ptr(), &mut frame), (0, f64::from(place))),
                }
            }
            assert_eq!(frame.copies[..arguments.len()], Vec::from_iter(arguments.iter().map(bits)));
        }
    }
}

#[test]
fn the_caller_notices_a_changed_register() {
    #[unsafe(naked)]
    unsafe extern "C" fn vandal() {
        #[cfg(target_arch = "x86_64")]
        naked_asm!("xor eax, eax; inc r13; ret");
        #[cfg(target_arch = "aarch64")]
        naked_asm!("mov w0, 0; add x23, x23, 1; ret");
    }
    // SAFETY: the caller restores the one register that the callee changes.
    assert_eq!(unsafe { strict_caller(std::ptr::null_mut(), 0, vandal as *const u8, PATTERN) }, u32::MAX);
}
