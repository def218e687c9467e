//! Bytecode: stored files, the compatibility policy, and damage.

use dynadat::{Code, Compiler, Limits, LoadOptions, Module, Options, Target};
use expect_test::expect;
use xxhash_rust::xxh3::xxh3_64;

use crate::common::{behaviour, engines, files, lowered, path};

const VERSION: usize = 8;
const FLAGS: usize = 12;

fn load(bytes: &[u8]) -> Result<Module, dynadat::BuildError> {
    Module::from_bytecode(bytes, &LoadOptions::default())
}

/// Edits what lies before the checksum, and repairs the length and the checksum.
fn edited(bytes: &[u8], edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = bytes[..bytes.len() - 8].to_vec();
    edit(&mut bytes);
    let length = bytes.len() as u64 + 8;
    bytes.get_mut(16..24).into_iter().for_each(|field| field.copy_from_slice(&length.to_le_bytes()));
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

fn stored() -> Vec<Vec<u8>> {
    files("tests/ir/v2", "dbc").iter().map(|file| std::fs::read(file).unwrap()).collect()
}

/// Each folder was written by the first release of its version. Never write its files again: add new ones.
#[test]
fn stored_files_of_every_version_give_their_rows() {
    for file in ["tests/ir/v1", "tests/ir/v2"].iter().flat_map(|folder| files(folder, "dbc")) {
        let text = std::fs::read_to_string(file.with_extension("ir")).unwrap();
        let from_text = Module::from_text(&text, &LoadOptions::default()).unwrap();
        let from_bytecode = load(&std::fs::read(&file).unwrap()).unwrap();
        let stored_again = load(&from_bytecode.to_bytecode().unwrap()).unwrap();
        for module in [from_text, from_bytecode, stored_again] {
            for engine in engines() {
                let mut kernel = Compiler::from_module(module.clone()).compile_with(engine).unwrap();
                expect_test::expect_file![file.with_extension("rows")].assert_eq(&behaviour(&mut *kernel));
            }
        }
    }
}

#[test]
fn a_stored_call_that_source_cannot_make_opens_and_is_refused_when_built() {
    let files = files("tests/ir/v1/refused", "dbc");
    for file in files {
        let module = load(&std::fs::read(&file).unwrap()).unwrap();
        for engine in engines() {
            let error = Compiler::from_module(module.clone()).compile_with(engine).err().unwrap();
            expect_test::expect_file![file.with_extension("error")].assert_eq(&format!("{error}\n"));
        }
    }
}

#[test]
fn a_stored_warning_can_be_denied() {
    let module = load(&std::fs::read(path("tests/ir/v1/total.dbc")).unwrap()).unwrap();
    let options = crate::source::options(|options| options.deny_warnings = true);
    let error = Compiler::from_module(module).options(options).program(Default::default()).unwrap_err();
    expect!["tests/ir/v1/total.polydat:10:12: [V214] `!` flips every bit, so of a comparison it is always true; write `… == 0`, or turn the comparison round"].assert_eq(&error.to_string());
}

#[test]
fn a_stored_module_is_written_as_the_same_bytes_on_every_machine() {
    for bytes in stored() {
        assert_eq!(load(&bytes).unwrap().to_bytecode().unwrap(), bytes);
    }
}

#[test]
fn each_refusal_has_its_code_and_offset() {
    let bytes = lowered("h := hash(cycle)").to_bytecode().unwrap();
    let name = bytes.windows(4).position(|window| window == b"hash").unwrap();
    let keyword = bytes.windows(3).position(|window| window == b"u64").unwrap();
    let mut damaged = bytes.clone();
    damaged[name] ^= 1;
    let faulty = [
        b"not bytecode".to_vec(),
        bytes[..40].to_vec(),
        damaged,
        edited(&bytes, |bytes| bytes[VERSION] = 3),
        edited(&bytes, |bytes| bytes[FLAGS] = 2),
        edited(&bytes, |bytes| bytes[FLAGS + 2] = 1),
        edited(&bytes, |bytes| bytes.extend([99, 1, 1, 0])),
        edited(&bytes, |bytes| bytes.extend([99, 0, 1, 0])),
        edited(&bytes, |bytes| bytes[keyword] = b'q'),
        edited(&bytes, |bytes| bytes[name] = b'c'),
        edited(&bytes, |bytes| bytes.extend([0xE3, 0, 0, 0])),
        edited(&bytes, |bytes| bytes.extend([99, 0, 0xFF, 0xFF, 0xFF, 0xFF, 0x0F])),
        edited(&bytes, |bytes| bytes.truncate(24)),
    ];
    let messages: String = faulty.iter().map(|bytes| format!("{}\n", load(bytes).unwrap_err())).collect();
    expect![[r#"
        byte 0: [B001] expected the magic number of dynadat bytecode, found other bytes
        byte 16: [B001] expected a whole file of 127 bytes, found 40
        byte 119: [B002] expected contents with the checksum 5ba1231d29872b63, found 9bc394d9d1eea12c
        byte 8: [B003] expected bytecode of version 1 to 2, found version 3
        byte 12: [B004] expected only fields of version 2, found the unknown required flags 0x2
        byte 12: [B005] expected only fields of version 2, found the unknown optional flags 0x10000
          hint: compatibility mode (`--compat`) passes over it
        byte 119: [B004] expected only fields of version 2, found the unknown required section 99
        byte 119: [B005] expected only fields of version 2, found the unknown optional section 99
          hint: compatibility mode (`--compat`) passes over it
        byte 62: [B004] expected a known type, found "q64"
        byte 73: [B006] expected a known operation, found "cash"
          hint: if it is a host's node, pass the registry that has it: `LoadOptions::registry`
        byte 119: [B001] expected a number of up to 32 bits in its shortest form
        byte 126: [B001] expected 4294967295 items, found only 0 bytes
        byte 24: [B001] expected the section `strings`, found none
    "#]]
    .assert_eq(&messages);
}

#[test]
fn compatibility_mode_passes_over_only_optional_fields() {
    let bytes = lowered("h := hash(cycle)").to_bytecode().unwrap();
    let mut options = LoadOptions::default();
    options.compatibility = true;
    let reloaded = |bytes: Vec<u8>| {
        let module = Module::from_bytecode(&bytes, &options).map_err(|error| error.diagnostics()[0].code)?;
        Ok(module.to_bytecode().unwrap())
    };
    assert_eq!(reloaded(edited(&bytes, |bytes| bytes.extend([99, 0, 1, 0]))), Ok(bytes.clone()));
    assert_eq!(reloaded(edited(&bytes, |bytes| bytes[FLAGS + 2] = 1)), Ok(bytes.clone()));
    assert_eq!(reloaded(edited(&bytes, |bytes| bytes.extend([99, 1, 1, 0]))), Err(Code::UnknownRequiredField));
    assert_eq!(reloaded(edited(&bytes, |bytes| bytes[FLAGS] = 2)), Err(Code::UnknownRequiredField));
    assert_eq!(reloaded(edited(&bytes, |bytes| bytes[VERSION] = 3)), Err(Code::Version));
}

#[test]
fn every_truncation_and_changed_byte_is_refused() {
    for bytes in stored() {
        for place in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[place] ^= 0x10;
            for damaged in [&bytes[..place], &changed] {
                assert!(load(damaged).unwrap_err().diagnostics()[0].offset.is_some());
            }
        }
    }
}

#[test]
fn damage_under_a_repaired_checksum_is_refused_or_runs_safely() {
    let mut options = Options::default();
    let mut limits = Limits::default();
    (limits.table_entries, limits.partitions, limits.tile_repeats) = (64, 64, 256);
    (options.limits, options.target) = (limits, Target::default().sandbox());
    let (engines, mut ran) = (engines(), 0);
    for bytes in stored() {
        for place in VERSION..bytes.len() - 8 {
            let changes: [fn(u8) -> u8; 4] =
                [|byte| byte.wrapping_add(1), |byte| byte.wrapping_sub(1), |byte| byte ^ 0x80, |_| 0];
            let changed = changes.map(|change| edited(&bytes, |bytes| bytes[place] = change(bytes[place])));
            for damaged in changed.into_iter().chain([edited(&bytes, |bytes| bytes.truncate(place))]) {
                let Some(module) = load(&damaged).ok().filter(|_| damaged != bytes) else { continue };
                // Reading text is the slow part, so only a sample is read back.
                let text = (place % 5 == 0).then(|| module.to_text().unwrap());
                assert!(text.is_none_or(|text| Module::from_text(&text, &LoadOptions::default()).is_ok()));
                let engine = engines[place % engines.len()];
                if let Ok(mut kernel) = Compiler::from_module(module).options(options.clone()).compile_with(engine) {
                    behaviour(&mut *kernel);
                    ran += 1;
                }
            }
        }
    }
    assert!(ran > 1000, "only {ran} damaged modules ran");
}

#[test]
fn a_small_file_cannot_expand_past_the_limit() {
    let long = "x".repeat(1000);
    let source: String = (0..100).map(|index| format!("s{index} := \"{long}\"\n")).collect();
    let bytes = lowered(&source).to_bytecode().unwrap();
    let mut options = LoadOptions::default();
    options.limits.bytecode_bytes = 10_000;
    assert!(bytes.len() < options.limits.bytecode_bytes);
    let error = Module::from_bytecode(&bytes, &options).unwrap_err();
    assert!(error.to_string().contains("[P002] the constants in use exceed the limit `bytecode_bytes`"), "{error}");
}

#[test]
fn stripping_drops_positions_and_nothing_else() {
    for bytes in stored() {
        let module = load(&bytes).unwrap();
        let stripped = module.clone().stripped().to_bytecode().unwrap();
        assert!(stripped.len() < bytes.len());
        let stripped = load(&stripped).unwrap();
        assert!(!stripped.to_text().unwrap().contains(" at "));
        let run = |module| behaviour(&mut *Compiler::from_module(module).compile_with(Default::default()).unwrap());
        assert_eq!(run(stripped), run(module));
    }
}
