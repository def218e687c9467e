//! The numeric draws: their values, their ends and their refusals. `tests/process/laws.rs` holds them against their laws.

use std::collections::HashSet;
use std::f64::consts::LN_2;

use dynadat::{Code, Compiler, Engine, Options, PortType, RowFormat, Target, Value};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::common::{engines, kernel};
use crate::machines::everywhere;
use crate::source::{options, refusal, y_at_seven};
use crate::text_draws::{digest, sample};

/// The name and the arguments of a draw, for each method that it has.
const DRAWS: [(&str, &[&str]); 24] = [
    ("int", &["1", "50"]),
    ("int", &["(-7 as i64)", "7"]),
    ("int", &["5", "10_000_000_000_000_000_000"]),
    ("int", &["0", "18446744073709551615"]),
    ("float", &["-2.5", "1e6"]),
    ("chance", &["0.3"]),
    ("normal", &["170.0", "9.0"]),
    ("lognormal", &["3.0", "0.8"]),
    ("lognormal", &["0.0", "400.0"]),
    ("exponential", &["0.3"]),
    ("pareto", &["2.0", "1.16"]),
    ("pareto", &["1e300", "0.01"]),
    ("poisson", &["4.0"]),
    ("poisson", &["32.0"]),
    ("poisson", &["1e18"]),
    ("binomial", &["20", "0.7"]),
    ("binomial", &["128", "0.5"]),
    ("binomial", &["18446744073709551615", "0.75"]),
    ("zipf", &["5", "3.0"]),
    ("zipf", &["1_000_000", "1.0"]),
    ("zipf", &["18446744073709551615", "0.9"]),
    ("bytes", &["13"]),
    ("bytes", &["131"]),
    ("vector", &["11"]),
];

fn calls(argument: impl Fn(&str) -> String) -> Vec<String> {
    let call = |(name, arguments): (&str, &[&str])| {
        format!("draw.{name}({})", Vec::from_iter(arguments.iter().map(|&each| argument(each))).join(", "))
    };
    DRAWS.map(call).into()
}

fn program_of(calls: &[String]) -> String {
    let bindings = calls.iter().enumerate().map(|(place, call)| format!("c{place} := {call}\n"));
    format!("input n: u64\n{}", String::from_iter(bindings))
}

#[test]
fn the_values_never_change_and_do_not_depend_on_what_is_known_at_build() {
    let known = digest(&program_of(&calls(|argument| argument.into())));
    // No bound shows that these are the same in every row.
    let by_row = calls(|argument| match argument {
        _ if argument.contains(['.', 'e']) => format!("({argument} + n * 0.0 * exp(n % 2))"),
        _ => format!("({argument} + (hash(n) == 1))"),
    });
    assert_eq!(digest(&program_of(&by_row)), known);
    let others = ["uuid()", "unique(1, 300)", "unique(-500, 1_000_000)", "unique(0, 18446744073709551615)"];
    let others = digest(&program_of(&others.map(|call| format!("draw.{call}"))));
    expect_test::expect!["695edf40e05a8772 c5facaff4473eb52"].assert_eq(&format!("{known} {others}"));
}

/// Rows that leave their lanes are too few to be sure of in 300.
#[test]
fn the_values_of_rare_rows_never_change() {
    let rare = ["normal(0, 1)", "lognormal(0, 1)", "poisson(31)", "poisson(32)", "binomial(130, 0.5)", "zipf(9, 2.5)"];
    let mut digests = HashSet::new();
    for (_, program) in everywhere(&program_of(&rare.map(|call| format!("draw.{call}")))) {
        let (mut selection, mut text) =
            (program.create_selection(&["c0", "c1", "c2", "c3", "c4", "c5"]).unwrap(), String::new());
        selection.write_rows(RowFormat::Csv, 0, 4000, &mut text).unwrap();
        digests.insert(format!("{:016x}", xxh3_64_with_seed(text.as_bytes(), 0)));
    }
    expect_test::expect!["952bf708b139e6b5"].assert_eq(&Vec::from_iter(digests).join(" "));
}

/// The row in which the first draw of this name in `y` has that word. It undoes each step that the manual gives.
fn row_with(word: u64, name: &str) -> u64 {
    let inverse = |odd: u64| (0..6).fold(odd, |x, _| x.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(x))));
    let unshifted = |z: u64, count: u32| z ^ z >> count ^ z >> (2 * count);
    let z = unshifted(word, 31).wrapping_mul(inverse(0x94D0_49BB_1331_11EB));
    let z = unshifted(z, 27).wrapping_mul(inverse(0xBF58_476D_1CE4_E5B9));
    let state = unshifted(z, 30) ^ xxh3_64_with_seed(format!("y/{name}#0").as_bytes(), 0);
    state.wrapping_mul(inverse(0x9E37_79B9_7F4A_7C15)).wrapping_sub(1)
}

/// What a call gives for each word, on which every engine must agree, by rows and in batches.
fn values_for(call: &str, words: &[u64]) -> Vec<String> {
    let mut outcomes = HashSet::new();
    for (_, program) in everywhere(&format!("input n: u64\ny := {call}")) {
        let (mut selection, mut values) = (program.create_selection(&["y"]).unwrap(), Vec::new());
        for row in words.iter().map(|&word| row_with(word, call.split_once('(').unwrap().0)) {
            let (mut alone, mut batch) = (String::new(), String::new());
            selection.write_rows(RowFormat::Csv, row, 9, &mut batch).unwrap();
            selection.row(row).unwrap();
            selection.write_row(RowFormat::Csv, &mut alone);
            assert!(batch.starts_with(&alone), "{call}");
            values.push(alone.trim_end().to_owned());
        }
        outcomes.insert(values);
    }
    assert_eq!(outcomes.len(), 1, "the engines differ on {call}");
    outcomes.into_iter().next().unwrap()
}

#[test]
fn extreme_words_give_finite_values_out_to_the_ends() {
    const WORDS: [u64; 8] = [0, 1, 1023, 1 << 63, (1 << 63) - 1, u64::MAX << 12, u64::MAX << 25, u64::MAX];
    for call in calls(|argument| argument.into()).iter().filter(|call| !call.contains("bytes")) {
        assert!(
            values_for(call, &WORDS).iter().all(|value| !value.contains("inf") && !value.contains("NaN")),
            "{call}"
        );
    }
    let ends = |call| values_for(call, &[0, u64::MAX]).join(" ");
    assert_eq!(ends("draw.int(-7, 7)"), "-7 7");
    assert_eq!(ends("draw.int(0, 18446744073709551615)"), "0 18446744073709551615");
    assert_eq!(ends("draw.float(1.0, 2.0)"), "1.0 1.0");
    assert_eq!(ends("draw.float(0, 1)"), "0.0 0.9999999999999999");
    assert_eq!([ends("draw.chance(0)"), ends("draw.chance(1e-18)")], ["false false", "true false"]);
    assert_eq!(ends("draw.chance(1)"), "true true");
    assert_eq!(ends("draw.exponential(1)"), format!("{:?} 0.0", 64.0 * LN_2));
    assert_eq!([ends("draw.zipf(1000, 0.5)"), ends("draw.zipf(1000, 2)")], ["1 1000", "1000 1"]);
    assert_eq!([ends("draw.zipf(1, 1)"), ends("draw.zipf(1000, 1e300)")], ["1 1", "1 1"]);
    assert_eq!(
        [ends("draw.poisson(0)"), ends("draw.binomial(9, 0)"), ends("draw.binomial(9, 1)")],
        ["0 0", "0 0", "9 9"]
    );

    // The share of each law beyond these is 2^-64.
    let furthest = |call, word| values_for(call, &[word])[0].parse::<f64>().unwrap();
    assert!((furthest("draw.pareto(1, 2)", 0) / 2f64.powi(32) - 1.0).abs() < 1e-14);
    assert!((furthest("draw.zipf(18446744073709551615, 3)", 0) / 2.77e9 - 1.0).abs() < 0.01);
    assert!((furthest("draw.poisson(1e12)", 0) - 1e12 - 9.155e6).abs() < 1e3);
    assert!((furthest("draw.binomial(4_000_000_000_000, 0.5)", 1) - 2e12 + 9.155e6).abs() < 1e3);
    assert!(furthest("draw.normal(0, 1)", 0) < -4.03 && furthest("draw.normal(0, 1)", u64::MAX << 12) > 4.03);
}

#[test]
fn each_has_its_type() {
    for (call, port) in [
        ("draw.int(1, 50)", PortType::U64),
        ("draw.int(n as u8, max: 300)", PortType::U64),
        ("draw.int(-1, n)", PortType::I64),
        ("draw.int(0 as i32, 5)", PortType::I64),
        ("draw.unique(-5, 5)", PortType::I64),
        ("draw.float(0, 1)", PortType::F64),
        ("draw.chance(1)", PortType::Bool),
        ("draw.zipf(n + 1, 1)", PortType::U64),
        ("draw.bytes(n)", PortType::Bytes),
        ("draw.vector(n + 1)", PortType::VecF32),
    ] {
        let kernel = kernel(&format!("input n: u64\ny := {call}"), &Options::default(), Engine::Interpreter);
        assert_eq!(kernel.output_type("y"), Some(port), "{call}");
    }
    for uuid in sample("draw.uuid()", 50) {
        assert!(uuid.len() == 36 && &uuid[13..15] == "-4" && "89ab".contains(&uuid[19..20]), "{uuid}");
    }
    for dimensions in [1, 7, 129, 768] {
        let Value::VecF32(vector) = y_at_seven(&format!("y := draw.vector({dimensions})"), &Options::default()) else {
            panic!("it is a vector")
        };
        let square: f64 = vector.iter().map(|&x| f64::from(x).powi(2)).sum();
        assert!(vector.len() == dimensions && (square - 1.0).abs() < 1e-6);
    }
}

#[test]
fn unique_numbers_fill_any_range_and_then_fail() {
    for size in [1, 2, 3, 17, 255, 256, 257, 511, 1000, 4097] {
        let numbers: HashSet<_> = sample(&format!("draw.unique(-9, {size} - 10 as i64)"), size).into_iter().collect();
        assert_eq!(numbers, (0..size as i64).map(|number| (number - 9).to_string()).collect());
    }
    for (name, program) in everywhere("y := draw.unique(1, 100)") {
        let (mut selection, mut text) = (program.create_selection(&["y"]).unwrap(), String::new());
        let error = selection.write_rows(RowFormat::Csv, 0, 300, &mut text).unwrap_err().to_string();
        assert!(error.contains("they are used up (widen") && text.lines().count() == 100, "{name}: {error}");
    }
}

#[test]
fn a_bad_argument_is_refused_or_fails_its_row() {
    // `?` is the bad argument: first a literal, and then a wire.
    for (call, bad, cause, fix) in [
        ("int(?, 5)", "9", "expected `min` to be at most `max`", "swap them"),
        ("int(-1, ?)", "-2", "expected `min` to be at most `max`", "swap them"),
        ("float(?, 0.5)", "1.5", "expected `min` to be at most `max`", "swap them"),
        ("float(0, ?)", "1e999", "expected `min` and `max` to be a finite distance apart", "a smaller range"),
        ("chance(?)", "25", "expected a probability from 0 to 1", "write 0.25 for 25%"),
        ("binomial(5, ?)", "-0.5", "expected a probability from 0 to 1", "write 0.25 for 25%"),
        ("normal(0, ?)", "-1.5", "expected a `stddev` from 0 to 1e300", "a deviation is a distance"),
        ("lognormal(?, 1)", "1e999", "expected a `mu` from -1e300 to 1e300", "a finite number"),
        ("exponential(?)", "0.0", "expected a `rate` from 1e-300 to 1e300", "above 0"),
        ("pareto(1, ?)", "0.0", "expected a `shape` from 1e-300 to 1e300", "above 0"),
        ("poisson(?)", "-1.5", "expected a `mean` from 0 to 1e18", "the usual count"),
        ("zipf(?, 1)", "0", "expected an `n` of at least 1", "ranks run from 1"),
        ("zipf(9, ?)", "-1.5", "expected a finite `exponent` of at least 0", "0 is uniform"),
        ("vector(?)", "0", "expected at least 1 dimension", "needs a component"),
    ] {
        let error = refusal(&format!("y := draw.{}", call.replace('?', bad)), &Options::default());
        let diagnostic = &error.diagnostics()[0];
        assert!(diagnostic.message.starts_with(cause) && diagnostic.hint.as_ref().unwrap().contains(fix), "{error}");

        let port = if bad.contains(['.', 'e']) {
            "f64"
        } else if bad.starts_with('-') {
            "i64"
        } else {
            "u64"
        };
        let source = format!("extern x: {port} = {bad}\ny := draw.{}", call.replace('?', "x"));
        for engine in engines() {
            let error = kernel(&source, &Options::default(), engine).pull("y").unwrap_err().to_string();
            assert!(error.starts_with(cause) && error.contains(fix) && error.contains("in `y`"), "{error}");
        }
    }
    for (call, code, cause) in [
        ("unique(9, 5)", Code::Type, "expected `min` to be at most `max`, found 9 and 5"),
        ("unique(1, n)", Code::Arguments, "expected bounds that all rows share for `draw.unique`"),
        ("int(1, 2.5)", Code::Type, "expected u64 for `max` of `draw.int`, found f64"),
    ] {
        let error = refusal(&format!("input n: u64\ny := draw.{call}"), &Options::default());
        assert!(error.diagnostics()[0].code == code && error.diagnostics()[0].message.starts_with(cause), "{error}");
    }
    for (call, limit) in [("bytes", "`text_bytes`"), ("vector", "`vector_elements`")] {
        let source = format!("y := draw.{call}(1_000_000_000_000)");
        let error = Compiler::new(&source).program(Engine::Interpreter).unwrap_err();
        assert!(error.to_string().contains(limit), "{error}");
    }
}

#[test]
fn a_realtime_target_takes_all_but_bytes_and_vectors() {
    let options = options(|options| options.target = Target::default().realtime());
    let mut calls = calls(|argument| argument.into());
    for call in calls.extract_if(.., |call| call.contains("bytes") || call.contains("vector")) {
        let error = Compiler::new(&program_of(&[call])).options(options.clone()).program(Engine::Auto).unwrap_err();
        assert_eq!(error.diagnostics()[0].code, Code::Forbidden);
    }
    calls.extend(["draw.uuid()".into(), "draw.unique(1, 9)".into()]);
    kernel(&program_of(&calls), &options, Engine::Auto).pull("c6").unwrap();
}
