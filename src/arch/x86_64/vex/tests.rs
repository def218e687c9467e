//! Holds the encoder against iced-x86: each opcode, with each register in each place and each kind of address.

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};

use super::{Encoding, Masking, OPCODES, Opcode, RegOrMem};
use crate::arch::Cpu;
use crate::arch::X86_64;
use crate::arch::x86_64::pool::Datum;

const IMMEDIATE: u8 = 0x50;
const WORD: u64 = 0x0123_4567_89ab_cdef;

#[derive(Clone, Copy)]
struct Form {
    cpu: Cpu,
    opcode: Opcode,
    register: u8,
    second: u8,
    source: RegOrMem,
    mask: Masking,
    immediate: Option<u8>,
}

impl Form {
    /// The instruction, the length that was emitted for it, and the bytes with their pool.
    fn decode(self) -> (Instruction, usize, Vec<u8>) {
        let mut encoder = X86_64::at(self.cpu).encoder();
        encoder.encode(self.opcode, self.register, self.second, self.source, self.mask, self.immediate);
        let length = dynasmrt::DynasmApi::offset(&encoder.code.0).0;
        let bytes = {
            let mut assembled = crate::codegen::Assembled::default();
            encoder.pool.append_to(encoder.code.0, &mut assembled).unwrap();
            assembled.bytes
        };
        (Decoder::new(64, &bytes, DecoderOptions::NONE).decode(), length, bytes)
    }
}

/// The `/n` of an opcode that is several instructions, and the one that it picks.
fn member(name: &str) -> Option<(u8, &'static str)> {
    match name {
        "SHIFT_GROUP" => Some((6, "vpsllq")),
        "ROTATE_GROUP" => Some((1, "vprolq")),
        _ => None,
    }
}

fn is_named(instruction: &Instruction, name: &str) -> bool {
    let own = name.trim_end_matches("_LOAD").trim_end_matches("_STORE").to_lowercase();
    let found = format!("{:?}", instruction.mnemonic()).to_lowercase().replace("vrndscale", "vround");
    // EVEX spells out the width of the lanes where VEX does not.
    matches!(
        found.strip_prefix(member(name).map_or(&*own, |(_, member)| member)),
        Some("" | "q" | "64" | "128" | "64x2")
    )
}

fn registers(instruction: &Instruction) -> Vec<Register> {
    let places = (0..instruction.op_count()).filter(|&place| instruction.op_kind(place) == OpKind::Register);
    places.map(|place| instruction.op_register(place)).collect()
}

/// The number of a register, and how many of its kind there are.
fn number(register: Register, cpu: Cpu) -> (u8, u8) {
    let vectors = if cpu == Cpu::Avx512 { 32 } else { 16 };
    let kinds = [
        (Register::RAX, 16),
        (Register::EAX, 16),
        (Register::XMM0, 32),
        (Register::YMM0, 32),
        (Register::ZMM0, 32),
        (Register::K0, 8),
    ];
    let place = |(first, count): (Register, u8)| {
        let number = (register as u8).checked_sub(first as u8).filter(|&number| number < count)?;
        Some((number, count.min(vectors)))
    };
    kinds.into_iter().find_map(place).unwrap_or_else(|| panic!("{register:?} is of no expected kind"))
}

/// Checks that `form` decodes to just what it says.
fn check(name: &str, form: Form, has_second: bool) {
    let (instruction, length, bytes) = form.decode();
    let place = format!("{name} at {:?}: {:02x?} is `{instruction}`", form.cpu, &bytes[..length]);
    assert!(is_named(&instruction, name) && instruction.len() == length, "{place}");
    let number_of = |register| number(register, form.cpu).0;

    let mut expected = Vec::from_iter(member(name).is_none().then_some(form.register));
    expected.extend(has_second.then_some(form.second));
    expected.extend(if let RegOrMem::Register(number) = form.source { Some(number) } else { None });
    let mut found: Vec<_> = registers(&instruction).into_iter().map(number_of).collect();
    if name.ends_with("_STORE") {
        found.reverse();
    }
    match form.immediate {
        Some(immediate) if name == "VBLENDVPD" => expected.push(immediate >> 4),
        Some(immediate) => assert_eq!(instruction.immediate8(), immediate, "{place}"),
        None => {}
    }
    assert_eq!(found, expected, "{place}");

    let full = if form.cpu == Cpu::Avx512 { "zmm" } else { "ymm" };
    assert!(instruction.to_string().contains(full), "{place}");
    let mask = if form.mask == Masking::None { Register::None } else { Register::K5 };
    assert_eq!(
        (instruction.op_mask(), instruction.zeroing_masking()),
        (mask, form.mask == Masking::Zeroing(5)),
        "{place}"
    );

    let index = Some(instruction.memory_index()).filter(|&index| index != Register::None);
    let address = || {
        let index = index.map(|index| (number_of(index), instruction.memory_index_scale()));
        (number_of(instruction.memory_base()), index, instruction.memory_displacement64() as i32)
    };
    match form.source {
        RegOrMem::Register(_) => {}
        RegOrMem::At(base, offset) => assert_eq!(address(), (base, None, offset), "{place}"),
        RegOrMem::Indexed(base, index, offset) => assert_eq!(address(), (base, Some((index, 8)), offset), "{place}"),
        RegOrMem::Pool(_) | RegOrMem::Repeated(_) => {
            let datum = &bytes[instruction.ip_rel_memory_address() as usize..];
            assert!(!datum.is_empty() && datum.chunks(8).all(|word| word == WORD.to_le_bytes()), "{place}");
            let broadcasts = form.cpu == Cpu::Avx512 && matches!(form.source, RegOrMem::Repeated(_));
            assert_eq!(instruction.is_broadcast(), broadcasts, "{place}");
        }
    }
}

/// Checks an opcode at one level, if that has it.
fn sweep(name: &str, opcode: Opcode, cpu: Cpu) -> bool {
    let evex = cpu == Cpu::Avx512;
    let plain = Form {
        cpu,
        opcode,
        register: member(name).map_or(1, |(number, _)| number),
        second: 0,
        source: RegOrMem::Register(2),
        mask: Masking::None,
        immediate: Some(IMMEDIATE),
    };
    let (instruction, length, _) = plain.decode();
    if !is_named(&instruction, name) {
        return false;
    }
    let plain = Form { immediate: plain.immediate.filter(|_| instruction.len() == length), ..plain };
    let operands = registers(&instruction);
    let has_second = operands.iter().any(|&register| number(register, cpu).0 == 0);
    let count_at = |seen: u8| operands.iter().map(|&it| number(it, cpu)).find(|it| it.0 == seen).map_or(0, |it| it.1);
    let check = |form: Form| check(name, form, has_second);
    for register in 0..count_at(1) {
        check(Form { register, ..plain });
    }
    for second in 0..count_at(0) {
        check(Form { second, ..plain });
    }
    for number in 0..count_at(2) {
        check(Form { source: RegOrMem::Register(number), ..plain });
    }
    if member(name).is_some() || name == "VMOVMSKPD" {
        return true;
    }
    let offsets = [0, 8, 64, 127, 128, -64, 8128, 8192, -8192, i32::MAX, i32::MIN];
    for (base, offset) in (0..16).flat_map(|base| offsets.map(|offset| (base, offset))) {
        check(Form { source: RegOrMem::At(base, offset), ..plain });
    }
    // `rsp` cannot be an index.
    for index in (0..16).filter(|&index| index != 4) {
        for base in [5, 12, 13] {
            check(Form { source: RegOrMem::Indexed(base, index, 0), ..plain });
        }
    }
    check(Form { source: RegOrMem::Pool(Datum::Word(WORD)), ..plain });
    // EVEX repeats no word across 16-bit parts.
    if has_second && name != "VINSERTI" && !(evex && name.ends_with('W')) {
        check(Form { source: RegOrMem::Repeated(WORD), ..plain });
        if evex && count_at(1) == 32 {
            for mask in [Masking::Merging(5), Masking::Zeroing(5)] {
                check(Form { mask, ..plain });
            }
        }
    }
    true
}

#[test]
fn every_opcode_decodes_to_its_name_and_operands() {
    for &(name, opcode) in OPCODES.iter().filter(|(_, opcode)| opcode.encoding == Encoding::Widest) {
        let levels = [Cpu::Avx2, Cpu::Avx512].map(|cpu| sweep(name, opcode, cpu));
        assert!(levels.contains(&true), "{name} decodes as something else at both levels");
    }
}

/// The sweep of the templates has their registers.
#[test]
fn every_opcode_of_one_length_decodes_to_its_name() {
    for &(name, opcode) in OPCODES.iter().filter(|(_, opcode)| opcode.encoding != Encoding::Widest) {
        let source = if name.ends_with("_STORE") { RegOrMem::At(5, 64) } else { RegOrMem::Register(2) };
        let form =
            Form { cpu: Cpu::Avx512, opcode, register: 1, second: 0, source, mask: Masking::None, immediate: None };
        let (instruction, length, _) = form.decode();
        assert!(is_named(&instruction, name.split('_').next().unwrap()), "{name} is `{instruction}`");
        assert!(instruction.len() == length && !instruction.to_string().contains("zmm"), "{name} is `{instruction}`");
    }
}
