//! Choices, patterns and prose.

use std::collections::{BTreeMap, HashSet};

use dynadat::{Code, Compiler, CsvDialect, Engine, Options, PortType, RowFormat};

use crate::common::{engines, kernel};
use crate::machines::everywhere;
use crate::source::{options, refusal};

/// The first rows of `y := EXPRESSION`, on the fastest engine. Each is the text of a CSV row that has no line end in it.
pub fn sample(expression: &str, rows: usize) -> Vec<String> {
    let mut kernel = kernel(&format!("input n: u64\ny := {expression}"), &Options::default(), Engine::Auto);
    let mut text = String::new();
    kernel.select(&["y"]).unwrap().write_rows(RowFormat::Csv, 0, rows, &mut text).unwrap();
    text.lines().map(String::from).collect()
}

/// Pearson's test, at five standard deviations. What is expected fewer than 10 times is counted together.
#[track_caller]
pub fn assert_frequencies<T: AsRef<str>>(found: &[T], weights: impl IntoIterator<Item = (impl ToString, f64)>) {
    let mut cells = BTreeMap::<String, (f64, f64)>::new();
    for (value, weight) in weights {
        cells.entry(value.to_string()).or_default().0 += weight;
    }
    let scale = found.len() as f64 / cells.values().map(|cell| cell.0).sum::<f64>();
    for value in found.iter().map(AsRef::as_ref) {
        cells.get_mut(value).filter(|cell| cell.0 > 0.0).unwrap_or_else(|| panic!("{value:?} came")).1 += 1.0;
    }
    let (mut common, rare): (Vec<_>, Vec<_>) = cells.into_values().partition(|cell| cell.0 * scale >= 10.0);
    common.extend(rare.into_iter().reduce(|a, b| (a.0 + b.0, a.1 + b.1)).filter(|cell| cell.0 > 0.0));
    let statistic: f64 = common.iter().map(|(weight, seen)| (seen - weight * scale).powi(2) / (weight * scale)).sum();
    // Wilson and Hilferty: its cube root is nearly normal.
    let freedom = common.len() as f64 - 1.0;
    let variance = 2.0 / (9.0 * freedom);
    let score = ((statistic / freedom).cbrt() - 1.0 + variance) / variance.sqrt();
    assert!(score < 5.0, "chi-square is {statistic} with {freedom} degrees of freedom");
}

/// The XXH3 of 300 rows of CSV and of JSON Lines, which every engine and level must give, by batches and by rows.
#[track_caller]
pub fn digest(source: &str) -> String {
    let mut digests = HashSet::new();
    for (_, program) in everywhere(source) {
        let mut kernel = program.create_kernel().unwrap();
        let names: Vec<_> = kernel.output_names().into_iter().map(String::from).collect();
        let mut selection = kernel.select(&Vec::from_iter(names.iter().map(String::as_str))).unwrap();
        let (mut batches, mut rows) = (String::new(), String::new());
        for format in [RowFormat::Csv, RowFormat::JsonLines] {
            selection.write_rows(format, 0, 300, &mut batches).unwrap();
            for row in 0..300 {
                selection.row(row).unwrap();
                selection.write_row(format, &mut rows);
            }
        }
        digests.extend([batches, rows].map(|text| xxhash_rust::xxh3::xxh3_64(text.as_bytes())));
    }
    assert_eq!(digests.len(), 1, "the engines differ on\n{source}");
    format!("{:016x}", digests.iter().next().unwrap())
}

#[test]
fn the_values_never_change() {
    let choices = r#"input n: u64
        a := draw.choice("AIR", "RAIL", "a,b")
        b := draw.weighted("a": 70, n as str: 20, none: 9.5, "never": 0)
        c := draw.choice(-1, 0, 5)"#;
    let patterns = r#"a := draw.pattern("[A-Z]{3}-[0-9]{4}")
        b := draw.pattern("(foo|ba[rz]{1,3})?[a-zA-Z0-9]{2,12}[é-ü]\\d{20}.")"#;
    let prose = "input n: u64\na := draw.text(10, 43)\nb := draw.text(0, 64)\nc := draw.text(n, 400)";
    expect_test::expect!["f9993f86414230ed 6825f9255a6582c3 30c20fb4b82dffaf"]
        .assert_eq(&[choices, patterns, prose].map(digest).join(" "));
}

#[test]
fn values_come_as_often_as_their_weights() {
    const ROWS: usize = 100_000;
    let even = |values: &'static str| values.split(' ').map(|value| (value, 1.0));
    assert_frequencies(&sample(r#"draw.choice("a", "b", "c", "a", "e")"#, ROWS), even("a b c a e"));
    assert_frequencies(&sample("draw.choice(-1, 0, n * 0 + 7, 9)", ROWS), even("-1 0 7 9"));
    let weighted = sample(r#"draw.weighted("a": 70, "b": 0, none: 29.9, "c": 0.1)"#, ROWS);
    assert_frequencies(&weighted, [("a", 70.0), ("", 29.9), ("c", 0.1)]);
    let many = Vec::from_iter((0..100).map(|value| (value, f64::from(value % 7))));
    let written = Vec::from_iter(many.iter().map(|(value, weight)| format!("{value}: {weight}")));
    assert_frequencies(&sample(&format!("draw.weighted({})", written.join(", ")), ROWS), many);
    let pairs = sample(r#"draw.choice("a", "b") + draw.choice("a", "b") + draw.weighted("x": 1, "y": 1)"#, ROWS);
    assert_frequencies(&pairs, even("aax aay abx aby bax bay bbx bby"));
}

#[test]
fn a_choice_has_the_type_of_its_values() {
    for (expression, port) in [
        ("draw.choice(1, 2)", PortType::U64),
        ("draw.choice(-1, 2, none)", PortType::I64),
        ("draw.choice(1, 2.5, -3)", PortType::F64),
        ("draw.weighted(true: 1, false: 2)", PortType::Bool),
        ("draw.weighted(none: 1, none: 1, n: 2, per: n % 3)", PortType::U64),
        ("draw.choice(hash_vec(n, 2), hash_vec(n, 3))", PortType::VecF32),
    ] {
        let mut kernel = kernel(&format!("input n: u64\ny := {expression}"), &Options::default(), Engine::Auto);
        assert_eq!(kernel.select(&["y"]).unwrap().types(), [port], "{expression}");
    }
}

#[test]
fn a_choice_keeps_decimals_and_dates() {
    let prices = sample("draw.choice(-1, 1.5 as decimal(4, 1), 2.25, none)", 2000);
    assert_frequencies(&prices, ["-1.00", "1.50", "2.25", ""].map(|price| (price, 1.0)));
    let days = sample("draw.weighted(date('1960-02-03'): 1.5 as decimal(2, 1), date('2020-01-01') + n * 0: 3)", 2000);
    assert_frequencies(&days, [("1960-02-03", 1.0), ("2020-01-01", 2.0)]);
    refusal("y := draw.choice(date('1960-02-03'), 5)", &Options::default());
}

#[test]
fn an_operand_that_is_not_picked_does_not_show() {
    let source = "input n: u64\ny := draw.choice(5, div(1, n - n), 7)";
    let places = sample("draw.choice(0, 1, 2)", 60);
    for engine in engines() {
        let mut kernel = kernel(source, &Options::default(), engine);
        for (row, place) in (0..).zip(&places) {
            kernel.set_inputs(&[row]);
            assert_eq!(kernel.pull("y").is_err(), place == "1", "row {row} on {engine}");
        }
    }
}

const PATTERNS: &[&str] = &[
    "",
    r"^[A-Z]{3}-\d{4}$",
    "[1-3][0-9]-[0-9]{3}-[0-9]{3}-[0-9]{4}",
    "[a-zA-Z0-9]{0,20}",
    r"\w{3,9}@(?:red|green|)\.(com|org)",
    r"(a|b[0-9]{1,2}|(c|d|ee)?f){0,3}",
    r#"[^a-z]{5}.\S\W\D\s["\\,]"#,
    r"[α-ωé]{2}[\u{1F600}-\u{1F64F}]\x41\u00e9ß?[\u{D7FF}-\u{E000}]",
    r"[]a-][-+]\{x\}\$\n\t|\(\)",
    r"[0-9]{30}[a-f0-9]{300}(xy){0}",
    r"[\u{4E00}-\u{9FFF}]{1,4}",
];

fn drawing(pattern: &str) -> String {
    format!("input n: u64\ny := draw.pattern(\"{}\")", pattern.replace('\\', "\\\\").replace('"', "\\\""))
}

#[test]
#[cfg(feature = "regex")]
fn a_pattern_s_text_matches_it() {
    for pattern in PATTERNS {
        let regex = regex_automata::meta::Regex::new(&format!("^(?:{pattern})$")).unwrap();
        let mut kernel = kernel(&drawing(pattern), &options(|options| options.checked = true), Engine::Auto);
        for row in 0..200 {
            kernel.set_inputs(&[row]);
            let text = kernel.pull("y").unwrap().to_string();
            assert!(regex.is_match(&text), "{text:?} is no {pattern}");
        }
    }
}

#[test]
fn every_engine_writes_a_pattern_alike_in_each_dialect() {
    for pattern in PATTERNS {
        digest(&drawing(pattern));
    }
    let source = "a := draw.pattern('[a-c]{0,2}')\nb := draw.pattern('[:-<]x')\nc := draw.text(0, 12)";
    for (delimiter, null) in [(';', "ab"), (' ', ""), (',', "Tea.")] {
        let options = options(|options| options.csv = CsvDialect::new(delimiter, null).unwrap());
        let written = |engine| {
            let (mut kernel, mut text) = (kernel(source, &options, engine), String::new());
            kernel.select(&["a", "b", "c"]).unwrap().write_rows(RowFormat::Csv, 0, 200, &mut text).unwrap();
            text
        };
        assert_eq!(written(Engine::Auto), written(Engine::Interpreter));
    }
}

#[test]
fn each_pick_of_a_pattern_is_even_and_independent() {
    let mut weights = Vec::new();
    for head in ["x", "y0", "y1"] {
        for tail in ["", "a", "c", "aa", "ac", "ca", "cc"] {
            weights.push((format!("{head}{tail}"), 0.5f64.powi((head.len() + tail.len()) as i32)));
        }
    }
    assert_frequencies(&sample("draw.pattern('(x|y[01])[ac]{0,2}')", 50_000), weights);
    // The twelfth digit is the last that the first word gives.
    let digits = Vec::from_iter(sample("draw.pattern('[0-9]{14}')", 50_000).iter().map(|text| text[10..13].to_owned()));
    assert_frequencies(&digits, (0..1000).map(|number| (format!("{number:03}"), 1.0)));
}

#[test]
fn prose_is_whole_sentences_of_each_length_equally_often() {
    for (min, max, rows) in [(10, 43, 30_000), (0, 64, 30_000), (50, 300, 10_000)] {
        let texts = sample(&format!("draw.text({min}, {max})"), rows);
        let texts = Vec::from_iter(texts.iter().map(|text| text.trim_matches('"')));
        let lengths = Vec::from_iter(texts.iter().map(|text| text.len().to_string()));
        assert_frequencies(&lengths, (min..=max).map(|length| (length, 1.0)));
        let known = include_str!("../../src/nodes/library/draws/prose/words.txt").to_lowercase();
        let known: HashSet<_> = known.split([' ', '_', '\n']).filter(|word| !word.is_empty()).collect();
        for text in texts.iter().filter(|text| text.len() > 1).take(2000) {
            for sentence in text.strip_suffix('.').unwrap().split(". ") {
                assert!(sentence.starts_with(char::is_uppercase), "{text}");
                assert!(sentence.to_lowercase().split(' ').all(|word| known.contains(word)), "{text}");
            }
        }
    }
    assert!(HashSet::<_>::from_iter(sample("draw.text(25, 43)", 50_000)).len() > 49_900);
}

#[test]
fn bounds_that_a_row_reverses_fail_it() {
    for engine in engines() {
        let mut kernel = kernel("input n: u64\ny := draw.text(n, 20)", &Options::default(), engine);
        kernel.set_inputs(&[20]);
        assert_eq!(kernel.pull("y").unwrap().to_string().len(), 20);
        kernel.set_inputs(&[21]);
        assert!(kernel.pull("y").unwrap_err().to_string().contains("`min` is above `max`"));
    }
}

#[test]
fn a_mistake_is_refused_with_its_cause() {
    let deep = format!("draw.pattern('{}')", "(".repeat(5000));
    for (expression, cause) in [
        ("draw.choice()", "at least one value"),
        ("draw.choice(none)", "other than `none`"),
        ("draw.choice('a', 70, 'b', 30)", "values of one type, found str and u64"),
        ("draw.choice(a: 1)", "the label `a`"),
        ("draw.weighted('a', 70)", "`:` and a weight"),
        ("draw.weighted(70: 'a')", "a number for a weight"),
        ("draw.weighted('a': n)", "known at build"),
        ("draw.weighted('a': 1, 'b': -1)", "at least 0, found -1.0"),
        ("draw.weighted('a': 0, 'b': 0)", "above 0, found 0.0"),
        ("draw.weighted('a': 1e308, 'b': 1e308)", "found inf"),
        ("draw.text(43, 10)", "found 43 and 10"),
        ("draw.text(0, 1 << 60)", "`text_bytes`"),
        ("draw.pattern('é[a-z]+')", "`+` sets no bound on the length, at character 7"),
        ("draw.pattern('a{2,}')", "no bound"),
        ("draw.pattern('a{n}')", "expected a count"),
        ("draw.pattern('a{3,2}')", "counts fall"),
        ("draw.pattern('a{2}?')", "nothing to repeat"),
        ("draw.pattern('[z-a]')", "range falls"),
        ("draw.pattern('[a')", "`[` is not closed"),
        ("draw.pattern('[^ -~]')", "no printable"),
        ("draw.pattern('[[:alpha:]]')", "named classes"),
        ("draw.pattern('(a')", "`(` is not closed"),
        ("draw.pattern('a)')", "closes no group"),
        ("draw.pattern('(?i)a')", "flags"),
        ("draw.pattern('a$b')", "not at an end"),
        (r"draw.pattern('\\b')", "is not supported"),
        (r"draw.pattern('\\u{D800}')", "number of a character"),
        ("draw.pattern('((){999}){99999999999}')", "more than 65536"),
        (&deep, "more than 32 deep"),
    ] {
        let source = format!("input n: u64\ny := {expression}");
        let error = Compiler::new(&source).program(Engine::Auto).err().unwrap_or_else(|| panic!("{expression}"));
        assert!(error.to_string().contains(cause), "{expression}: {error}");
    }
    let error = refusal("input n: u64\ny := draw.pattern(n as str)", &Options::default());
    assert_eq!(error.diagnostics()[0].code, Code::Arguments);
}
