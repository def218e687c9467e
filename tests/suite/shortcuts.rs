//! The shortcuts of set-up do not show: each engine gives what the interpreter, which takes none, does.

use std::fmt::Write;

use dynadat::{Compiler, Cpu, CsvDialect, Engine, Execution, Options, RowFormat};

use crate::common::{engines, kernel};

const HEAD: &str = r#"
input n: u64
extern unset: u64
s := weighted_strings(hash(n), "paid:3;open:2;é \"x\":1;12:1")
"#;

/// What pulls, rows and batches give for `y`, failures included.
fn outcomes(source: &str, options: &Options, engine: Engine, rows: u64) -> String {
    let program = Compiler::new(source).options(options.clone()).program(engine).unwrap();
    let mut kernel = program.create_kernel().unwrap();
    let mut text = format!("{:?}\n", program.log());
    for n in 0..rows {
        kernel.set_inputs(&[n]);
        writeln!(text, "{:?}", kernel.pull("y")).unwrap();
    }
    let mut selection = kernel.select(&["n", "y"]).unwrap();
    for n in 0..rows {
        let row = selection.row(n);
        writeln!(text, "{row:?} {:?}", selection.get(1)).unwrap();
    }
    for format in [RowFormat::Csv, RowFormat::JsonLines, RowFormat::Map] {
        for first in [0, 7] {
            let batch = selection.write_rows(format, first, rows as usize * 7 / 4, &mut text);
            writeln!(text, "{batch:?}").unwrap();
        }
    }
    text
}

/// Compares the engines, and gives the interpreter's outcomes.
fn compare(statements: &str, options: Options) -> String {
    compare_rows(statements, options, 40)
}

fn compare_rows(statements: &str, mut options: Options, rows: u64) -> String {
    options.checked = true;
    let source = format!("{HEAD}{statements}");
    let expected = outcomes(&source, &options, Engine::Interpreter, rows);
    for engine in engines().into_iter().skip(1) {
        assert_eq!(outcomes(&source, &options, engine, rows), expected, "on {engine}:\n{statements}");
    }
    expected
}

/// The nodes of `y` that native code calls.
fn calls(statements: &str) -> Option<Vec<String>> {
    let plan = kernel(&format!("{HEAD}{statements}"), &Options::default(), Engine::Auto).plan();
    let called = plan.steps.into_iter().filter(|step| step.execution == Execution::Called && step.binding == "y");
    (plan.engine == Engine::Native).then(|| called.map(|step| step.node).collect())
}

#[test]
fn a_reader_of_listed_strings_is_a_table() {
    for statements in [
        r#"y := s == "paid""#,
        r#"y := "open" != s"#,
        r#"y := s < "p""#,
        r#"y := s == "none of them""#,
        "y := length(s)",
        "y := hash(s)",
        r#"y := starts_with(upper(s), "PA")"#,
        r#"y := length("{s}-{lower(s)}")"#,
        r#"y := one_of(n, "1.5", "-2") as f64"#,
        r#"y := fixed_values_str(n, "7", "-8") as i64"#,
        r#"y := upper(if n % 3 == 0 { "a" } else if n % 3 == 1 { s } else { "" })"#,
        r#"y := length(select_str(n % 2, s, one_of_weighted(n, "x:1;yy:2")))"#,
        r#"y := length(if 9 / n > 1 { "a" } else { one_of(9 / (n - 5), "b", "cc") })"#,
        r#"y := length(if n % 2 { s } else { one_of(unset, "b", "cc") })"#,
        r#"y := length(if 1 + 1 == 3 { "a" } else { s })"#,
        r#"tile y : text := <<<@if s == "paid" { ${upper(s)} } @else { ${length(s)} }>>>"#,
    ] {
        compare(statements, Options::default());
        assert!(calls(statements).is_none_or(|calls| calls.is_empty()), "{statements}");
    }
}

#[test]
fn borrowed_and_measured_texts_are_written_whole() {
    compare("y := hash(hashed_lorem_extract(n, 92810, 92830))", Options::default());
    let texts = [(0, 0), (0, 64), (28, 28), (60, 70), (4090, 4100), (0, u64::MAX)]
        .map(|(shortest, longest)| format!("hashed_lorem_extract(n, {shortest}, {longest})"));
    let bytes = [0, 32, 129].map(|size| format!("bytes_from_hash(hash(n), {size})"));
    let encoded = bytes.iter().flat_map(|bytes| ["hex", "base32", "base64"].map(|to| format!("to_{to}({bytes})")));
    for text in texts.into_iter().chain(encoded).chain([r#"upper("ΐ{n}")"#.into(), r#"trim(" {s}{n}")"#.into()]) {
        compare(&format!("y := {text}"), Options::default());
        compare(&format!("t := {text}\ntile y : json := [@if n % 2 {{ ${{t}} }}]"), Options::default());
    }
}

#[test]
fn bytes_of_each_length_are_spelt_from_their_words() {
    let mut options = Options::default();
    for (size, delimiter) in (0..=26).chain([127, 128]).zip([',', '/', '='].into_iter().cycle()) {
        options.csv = CsvDialect::new(delimiter, ["", "AA"][size % 2]).unwrap();
        let bytes = format!("bytes_from_hash(hash(n), {size})");
        compare(&format!("b := {bytes}\ny := to_base32(b) + to_base64(b) + to_hex(b)"), options.clone());
        compare(&format!("y := {bytes}"), options.clone());
    }
    compare("y := to_base64(u64_to_bytes(nullif(n, 3)))", Options::default());
    compare("y := u64_to_bytes(nullif(9 / n, 3))", Options::default());
}

#[test]
fn a_reader_that_fails_or_is_long_for_some_string_stays_a_call() {
    for statements in ["y := str_to_u64(s)", "y := repeat(s, 100)", r#"y := strpos(s, one_of(n, "a", "e"))"#] {
        compare(statements, Options::default());
        assert!(calls(statements).is_none_or(|calls| calls.len() == 1), "{statements}");
    }
}

#[test]
fn a_short_text_that_a_call_has_put_in_its_slot_can_be_copied_in_blocks() {
    for text in [
        "substr(dynamic_weighted_select(hash(n), '7:1'), 7, 30)",
        "substring(\"{hashed_uuid(n)}{hashed_uuid(n)}{n}\", n * 9)",
        "hashed_lorem_extract(n, 0, 120)",
    ] {
        compare(&format!("t := {text}\ny := \"{{trim(t)}}|{{t}}\""), Options::default());
    }
}

#[test]
fn a_rule_over_a_hosts_text_of_any_length_is_inline() {
    let statements = "extern t: str\ny := (t == 'a' || t == 'bc') + starts_with(t, 'a') + ends_with(t, 'a') \
        + contains(t, 'ab') + length(t) + hash(substring(t, 2)) + (t != '' && contains(substring(t, 2, 9), 'x'))";
    assert!(calls(statements).is_none_or(|calls| calls.is_empty()), "{:?}", calls(statements));
}

#[test]
fn a_chain_of_comparisons_with_numbers_is_one_test() {
    let spread = |count: i64, step: i64| Vec::from_iter((0..count).map(|place| place * place * step % 9973 - 20));
    let sets =
        [vec![3, 4, 5], vec![0, 62, 7], vec![0, 63, 7], vec![-9, 2, 11], vec![5, 5], spread(7, 5), spread(300, 1)];
    for members in sets.into_iter().chain([spread(14, 3), vec![i64::MIN, i64::MAX, 1, 2]]) {
        for (relation, logic) in [("==", " || "), ("!=", " && ")] {
            let chain = Vec::from_iter(members.iter().map(|member| format!("x {relation} {member}"))).join(logic);
            let statements = format!("x := if n != 9 {{ (n % 1000) as i64 - 20 }}\ny := {chain}");
            let outcomes = compare_rows(&statements, Options::default(), 100);
            assert!(outcomes.contains("Ok(U64(0))") && outcomes.contains("Ok(U64(1))"), "{statements}");
        }
    }
    // Only what is compared alike with one wire joins a chain, and its parts can still be read.
    compare(
        "a := n == 1 || n == 5\nb := a || n == 7 || n + 1 == 9 || n != 3 && n != 4\ny := a + 2 * b",
        Options::default(),
    );
    compare("y := unset == 1 || unset == 2 || 9 / n == 3 || 9 / n == 4", Options::default());

    let chain = Vec::from_iter((0..300).map(|member| format!("n == {}", member * member))).join(" || ");
    let program = Compiler::new(&format!("input n: u64\ny := {chain}")).program(Engine::Closures).unwrap();
    #[cfg(feature = "disasm")]
    assert!(program.disassemble(&["y"], dynadat::Architecture::X86_64, false).unwrap().instructions < 30);
    assert_eq!(program.create_kernel().unwrap().pull("y").unwrap(), 1u64.into());
}

#[test]
fn any_text_is_compared_with_a_short_literal_inline() {
    const WHOLE: &str = "0123456789abcdefghijklmnopqrstuvwxyz";
    for cpu in [Cpu::Baseline, Cpu::default()] {
        let mut options = Options::default();
        options.cpu = cpu;
        for length in [0, 1, 3, 7, 8, 9, 16, 23, 32] {
            let literal = &WHOLE[..length];
            // The second differs from the literal in just one place.
            let changed = format!("replace('{literal}', substring('{WHOLE}', n, 1), '_')");
            for text in [format!("left('{WHOLE}', n)"), changed, "\"012{n}\"".into(), "\"{unset}\"".into()] {
                let statements =
                    format!("t := {text}\ny := cycle_walk((t == '{literal}') + 2 * ('{literal}' != t), 9, 1, 2)");
                compare(&statements, options.clone());
            }
        }
        let prose = "t := hashed_lorem_extract(n, 1, 2)\ny := (t == 'a') + (t == 'a ') + (t == 'e') + (t == ' ')";
        compare(prose, options);
        assert!(calls(prose).is_none_or(|calls| calls.is_empty()));
    }
}

#[test]
fn a_step_on_a_wire_rounds_alike_in_lanes() {
    let steps =
        "0.05, 0.1, 0.25, 5.0, 0.0, 1e999, 1e-22, 1e-23, 123456.789012345, 0.30000000000000004, 1e15, 2.5e-7, 700.5";
    for node in ["round_floor", "round_ceiling", "round_nearest"] {
        let x = "hash_interval(n, -9.0, 9.0) * fixed_values_f64(n, 1.0, 1e6, 1e-6)";
        compare(&format!("step := fixed_values_f64(n, {steps})\ny := {node}({x}, step)"), Options::default());
        compare(&format!("step := (n + 1) / 1000.0\ny := {node}(step * 3.0, step)"), Options::default());
    }
}

#[test]
fn a_tile_too_large_to_unroll_is_a_loop_in_native_code() {
    let mut tight = Options::default();
    tight.limits.text_bytes = 19_000;
    for (body, has_loop) in [
        ("${hash(n + k) % 1000}", true),
        ("${(k * 0.37 + n) | .2} ${k / (n + 1.0)} ${s} ${k * n | >5}", true),
        ("@if k % 200 == n { @for t in a, bc, d sep \"/\" { ${t}@for x in 1.5, -2.0 { ${x * n} } } }", true),
        ("@if k < 3 { @for a in 3, 1, 4, b in -2..1 { ${a}${b}${\"{s}{a}\"} } } @else { . }", true),
        ("${100 / ((k + 5) ^ n)}", true),
        ("@if k > n { ${100 / (k - n)} } ${if k == 0 { 0 } else { n / k }}", true),
        ("@if k == n * 200 { ${unset} }", true),
        ("${long}${k}${n}", true),
        ("${length(\"{k}\")}", false),
    ] {
        for encoding in ["text", "csv"] {
            let tile = format!(
                "extern name: str = 'a name, which is of some length'\nlong := if n > 4 {{ name }} else {{ 'é' }}\ntile y : {encoding} := <<<@for k in 0..700 sep \" \" {{ {body} }}>>>"
            );
            let outcomes = compare_rows(&tile, tight.clone(), 8);
            assert!(outcomes.contains("a loop over") && outcomes.contains("Ok(Str"), "{body}");
            #[cfg(not(feature = "jit"))]
            let _ = has_loop;
            #[cfg(feature = "jit")]
            {
                let program = Compiler::new(&format!("{HEAD}{tile}")).program(Engine::Closures).unwrap();
                let code = program.micro_ops(&["y"], dynadat::Architecture::Aarch64, false).unwrap();
                assert_eq!(code.contains("repeat_if"), has_loop, "{body}");
            }
        }
    }
}

#[cfg(feature = "json")]
const TREES: [&str; 12] = [
    r#"json_object(json_with("id", n), json_with("x", 1.0 / n), json_with("s\"", s), json_with("none", unset))"#,
    r#"json_object(json_with("a", 9 / n), json_with("b", n > 3), json_with("a", "{n}\n"), to_json(json_with("c", 1)))"#,
    r#"json_array(n, json_array(), json_with("k", json_array(n as i64, n as f32, n as f16, n as u128)), "t")"#,
    r#"json_array(u64_to_bytes(n), hash_vec(n, n % 4), str_to_json("[{n}, [[2.0]]]"), hashed_lorem_extract(n, 0, 30))"#,
    r#"json_merge(json_with("a", repeat("\t", n * 20)), json_object(json_with("b", 9 / (n - 30)), json_with("a", n)))"#,
    r#"json_array(repeat("\t", n * 200), 9 / (39 - n), repeat(s, n * 10))"#,
    r#"json_with("deep", str_to_json(concat(repeat("[", n), "1", repeat("]", n))))"#,
    r#"json_object(json_with("a", n), str_to_json('{"a": 2, "b": 3}'))"#,
    r#"json_with("a", if 1 + 1 == 2 { 5 } else { n })"#,
    "to_json(s)",
    "to_json(repeat(s, n * 100))",
    "to_json(n % 2)",
];

#[cfg(feature = "json")]
#[test]
fn json_is_written_as_its_tree_would_be() {
    let readers = [
        "y := j",
        "y := json_to_str(j)",
        "y := if n % 3 { json_to_str(j) } else { \"\" }",
        "long := repeat('x', n / 39 * 5000)\ny := \"{j}|{j:>60}|{long}{long}\"",
        "tile y : json := {\"whole\": ${j}, \"inside\": \"<${j}>\"}",
        "tile y : sql := <<<${j}, @if j { ${j!} }>>>",
        "tile y : csv := <<<${n},${j}>>>",
    ];
    let mut tight = Options::default();
    (tight.limits.json_bytes, tight.limits.text_bytes, tight.limits.nesting) = (8000, 9000, 20);
    let mut outcomes = String::new();
    for tree in TREES {
        for reader in readers {
            outcomes += &compare(&format!("j := {tree}\n{reader}"), tight.clone());
        }
    }
    for failure in
        ["`json_bytes`: json_array", "`json_bytes`: json_to_str", "`nesting`: json_with", "`text_bytes`: printf"]
    {
        assert!(outcomes.contains(failure), "no row failed with {failure}");
    }
}
