//! What the parser accepts and refuses, and what it says.

use dynadat::{Class, Code, Options, Value};
use expect_test::expect;
use quickcheck::{Arbitrary, Gen};

use crate::source::{codes, lower, refusal, y_at_seven};

#[test]
fn spellings_of_one_program_agree() {
    for source in [
        "y := n * 2 + 1",
        "y:=n*2+1",
        "\u{FEFF}input n\r\ny := n * 2 # twice\r\n + 1\r\n",
        "input (n: u64)\ty\x0C:= /* a */ ((n) * 0x2) // b\n + 001",
        "y := odd(n) odd(a: u64,) -> (r: u64,) := { r := a + a + 1 }",
        "(y) := if n > 9 { 0 } else if n > 1 { 15 } else { 1 }",
        "y := 0.015K",
    ] {
        assert_eq!(y_at_seven(source, &Options::default()), Value::U64(15), "{source}");
    }
}

#[test]
fn malformed_text_is_a_parse_error() {
    for source in [
        "y",
        "y :=",
        "y := (1",
        "y := 1)",
        "y := 1 +",
        "y := [1 2]",
        "y := a.",
        "y := 1 as",
        "y := 1 as over",
        "y := if n { 1 } else",
        "y := input(1)",
        "y := 1e+",
        "y := 'é",
        "y := \"a\\",
        "y := <<<a",
        "y := for",
        "input",
        "input (a b)",
        "extern e",
        "extern e: u64 =",
        "pragma",
        "shared shared s := 1",
        "volatile const s := 1",
        "() := 1",
        "m(a: u64) := { }",
        "m(a: u64) -> (r) := { }",
        "m(a: u64) -> (r: u64) := {",
        "cursor q := range(0, 1)",
        "for k in 0..2 {",
        "}",
        "tile t",
        "tile t := 1",
        "tile t (delims \"<\") := \"\"",
        "tile t := \"@for k { }\"",
        "tile t := \"@if { }\"",
        "tile t := \"@if 1 \"",
        "tile t := \"${1 +}\"",
        "t := polytile(\"text\")",
        "t := polytile(\"text\", \"a\", strict: 1)",
    ] {
        let classes: Vec<_> = codes(source, &Options::default()).into_iter().map(Code::class).collect();
        assert_eq!(classes, [Class::Parse], "{source}");
    }
}

fn report(sources: &[&str]) -> String {
    sources.iter().map(|source| format!("{}\n", refusal(source, &Options::default()))).collect()
}

#[test]
fn common_slips_get_hints() {
    expect![[r#"
        program:1:3: [P001] expected `:=`, found `=`
          | y = 1
          |   ^
          hint: a binding is written `name := value`, and a comparison `a == b`
        program:1:7: [P001] expected an operator or the next statement, found `_`
          | y := 1_
          |       ^
          hint: an `_` stands only between two digits
        program:1:21: [P001] expected `,` or `)`, found `__000`
          | y := hash_range(n, 1__000)
          |                     ^
          hint: an `_` stands only between two digits
        program:1:7: [P001] expected an operator or the next statement, found `k`
          | y := 5k
          |       ^
          hint: the suffixes of a decimal number are K M G T P, Ki Mi Gi Ti Pi, and m u n
        program:1:6: [P003] expected an expression, found the character `“` (U+201C)
          | y := “a”
          |      ^
          hint: write strings in plain quotes: `"` or `'`
        program:1:5: [P003] expected an expression, found the character `\u{a0}` (U+00A0)
          | y := 1
          |     ^
          hint: this is a no-break or other special space: write a plain space
        program:1:7: [P003] expected a statement, found the character `;` (U+003B)
          | y := 1;
          |       ^
          hint: statements need no `;`
        program:2:8: [P001] expected a statement, found `:=`
          | (a, b) := mixed_radix(n, 2, 0)
          |        ^
          hint: a `(` after a name is read as a call, even on the next line: put that name in parentheses, or move the tuple binding
        program:2:3: [P001] expected a statement, found `:=`
          | z := 2
          |   ^
          hint: the statement before this one is not complete
        program:1:13: [P001] expected a statement, found `{`
          | y := if (n) { 1 } else { 2 }
          |             ^
          hint: after `if`, `(` starts the call `if(c, a, b)`: drop the parentheses
        program:1:7: [P001] expected a statement, found `.`
          | y := 1.
          |       ^
          hint: a float has digits on both sides of its point: `1.0`
        program:1:1: [P001] expected a name to bind, found the word `tile`, which starts a statement
          | tile := 1
          | ^
          hint: choose another name
        program:2:20: [V205] expected a value that is known at build for `max` of `hash_range`, found one that is not
          | y := hash_range(n, k)
          |                    ^
          hint: write a literal or a `param`; for arithmetic on wires use an operator, as in `hash(a) % b`
        program:2:6: [V205] in `zipf_sample`: expected a value that is known at build for `n` of `dist_zipf`, found one that is not
          | y := zipf_sample(n, n, 1.1)
          |      ^
          hint: write a literal or a `param`; for arithmetic on wires use an operator, as in `hash(a) % b`
        program:1:6: [V202] expected a node or module, found `hsah`
          | y := hsah(n)
          |      ^
          hint: did you mean `hash`?
        program:1:19: [V205] expected a parameter of `hashed_id`, found the label `bonud`
          | y := hashed_id(n, bonud: 3)
          |                   ^
          hint: did you mean `bound`? it is `hashed_id(input, bound)`
        program:2:37: [V201] expected a bound name, found `n`
          | m(a: u64) -> (r: u64) := { r := a + n }
          |                                     ^
          hint: a module sees only its parameters and its own bindings; pass this as an argument; `m` is called at program:3:6
        program:1:13: [V206] expected u64 for `input` of `hash`, found f64
          | y := hash(n * 0.5)
          |             ^
          hint: use `as u64`, `round_to_u64` or `floor_to_u64`; `-x`, `**` and mixed arithmetic give an f64
    "#]].assert_eq(&report(&[
        "y = 1",
        "y := 1_",
        "y := hash_range(n, 1__000)",
        "y := 5k",
        "y := “a”",
        "y :=\u{A0}1",
        "y := 1;",
        "y := n\n(a, b) := mixed_radix(n, 2, 0)",
        "y := 1 +\nz := 2",
        "y := if (n) { 1 } else { 2 }",
        "y := 1.",
        "tile := 1",
        "extern k: u64 = 10\ny := hash_range(n, k)",
        "input n\ny := zipf_sample(n, n, 1.1)",
        "y := hsah(n)",
        "y := hashed_id(n, bonud: 3)",
        "input n\nm(a: u64) -> (r: u64) := { r := a + n }\ny := m(1)",
        "y := hash(n * 0.5)",
    ]));
}

#[test]
fn independent_faults_are_reported_together() {
    expect![[r#"
        program:1:6: [P001] expected an expression, found `)`
          | a := )
          |      ^
        program:4:10: [P001] expected an expression, found `*`
          |     r := * 2
          |          ^
        program:5:7: [P001] expected `:=`, found `=`
          |     s = 1
          |       ^
          hint: a binding is written `name := value`, and a comparison `a == b`
        program:7:14: [P004] expected an expression, found an empty hole
          | tile t := "${}"
          |              ^
        program:2:9: [V202] expected a node or module, found `nope`
          | last := nope(n)
          |         ^
        program:4:10: [V201] expected a bound name, found `m`
          | first := m
          |          ^
        program:5:22: [V201] expected a bound name, found `w`
          | for k in 0..2 { v := w }
          |                      ^
    "#]]
    .assert_eq(&report(&[
        "a := )\nb := 1\nm(x: u64) -> (r: u64) := {\n    r := * 2\n    s = 1\n}\ntile t := \"${}\"\n",
        "input n\nlast := nope(n)\nechoed := first + last\nfirst := m\nfor k in 0..2 { v := w }",
    ]));
}

#[test]
fn places_count_characters_and_reach_into_strings_and_tiles() {
    let place = |source: &str| refusal(source, &Options::default()).diagnostics()[0].position.unwrap().to_string();
    assert_eq!(place("input n\r\ny := \"é日本\" + nope"), "2:14");
    assert_eq!(place("input n\ny := \"\\t\\\"{nope}\""), "2:12");
    assert_eq!(place("input n\ntile t : json := {\n    \"a\": 1,\n    \"b\": ${nope}\n    }"), "4:12");
}

#[cfg(feature = "json")]
#[test]
fn each_code_of_the_language_has_its_words() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("empty.polydat"), "").unwrap();
    let options = crate::source::options(|options| {
        options.deny_warnings = true;
        options.limits.nesting = 4;
        options.source_dir = Some(folder.path().into());
    });
    let cases = [
        (Code::Syntax, "y := hash(n"),
        (Code::Limit, "y := ((((((1))))))"),
        (Code::Token, "y := 18446744073709551616"),
        (Code::Template, "tile t := \"@if 1 { a\""),
        (Code::Comprehension, "for k in [] { }"),
        (Code::UnknownType, "extern e: U64"),
        (Code::UnknownName, "input cycle\ny := cylce"),
        (Code::UnknownFunction, "y := sine_wav(n, 9)"),
        (Code::Duplicate, "y := 1\ny := 2"),
        (Code::Cycle, "a := b\nb := c\nc := a"),
        (Code::Cycle, "f(a: u64) -> (r: u64) := { r := g(a) }\ng(a: u64) -> (r: u64) := { r := f(a) }\ny := f(1)"),
        (Code::Arguments, "y := hash(a, b)"),
        (Code::Type, "y := \"a\" * 2"),
        (Code::Default, "extern e: u64 = 1.5"),
        (Code::ReadsCoordinate, "const k := n + 1"),
        (Code::Misplaced, "y := hash([1])"),
        (Code::ModuleFile, "y := empty(1)"),
        (Code::Cursor, "cursor q = rnage(0, 1)"),
        (Code::Shape, "tile t : json := {\"a\": ${1},}"),
        (Code::Strict, "pragma strict_values\ny := \"{n}\" as u64"),
        (Code::Ambiguous, "y := 0 < n < 2"),
    ];
    let mut text = String::new();
    for (code, source) in cases {
        assert_eq!(codes(source, &options), [code], "{source}");
        text += &format!("{}\n", refusal(source, &options));
    }
    let file = folder.path().join("empty.polydat").display().to_string();
    expect![[r#"
        program:1:12: [P001] expected `,` or `)`, found the end of the text
          | y := hash(n
          |            ^
        program:1:11: [P002] this is nested too deeply: the limit `nesting` is 4
          | y := ((((((1))))))
          |           ^
          hint: if that is meant, raise `limits.nesting` in the options, or pass `--limits nesting=N`
        program:1:6: [P003] expected an integer below 2^64, found `18446744073709551616`
          | y := 18446744073709551616
          |      ^
        program:1:18: [P004] expected `}` to close this block, found the end of the tile
          | tile t := "@if 1 { a"
          |                  ^
        program:1:10: [P005] expected at least one value in the source, found none
          | for k in [] { }
          |          ^
        program:1:11: [P006] expected a type, found `U64`
          | extern e: U64
          |           ^
          hint: did you mean `u64`?
        program:2:6: [V201] expected a bound name, found `cylce`
          | y := cylce
          |      ^
          hint: did you mean `cycle`?
        program:1:6: [V202] expected a node or module, found `sine_wav`
          | y := sine_wav(n, 9)
          |      ^
          hint: did you mean `sine_wave`?
        program:2:1: [V203] `y` is bound twice
          | y := 2
          | ^
          hint: it is first bound at 1:1; a name is bound once
        program:2:6: [V204] `c` depends on itself: c -> a -> b -> c
          | b := c
          |      ^
        program:2:33: [V204] the module `f` calls itself: f -> g -> f
          | g(a: u64) -> (r: u64) := { r := f(a) }
          |                                 ^
          hint: a call is expanded at build, so a module cannot be recursive; `g` is called at program:1:33
        program:1:14: [V205] expected at most 1 argument for `hash`, found 2
          | y := hash(a, b)
          |              ^
          hint: it is `hash(input: u64) -> u64`
        program:1:10: [V206] expected f64 for `a` of `f64_mul`, found str
          | y := "a" * 2
          |          ^
          hint: convert it with `as f64`
        program:1:17: [V207] expected a literal of type u64, found a float
          | extern e: u64 = 1.5
          |                 ^
        program:1:7: [V208] the const `k` is computed once, but depends on a coordinate
          | const k := n + 1
          |       ^
          hint: read an extern instead, or make this a plain binding
        program:1:11: [V209] expected an argument, found a list
          | y := hash([1])
          |           ^
          hint: bind the list to a name first; it is the text of its elements
        program:1:6: [V210] expected a module or binding `empty` in DIR/empty.polydat, found none
          | y := empty(1)
          |      ^
          hint: a file named after a called name ends the search; rename it, or define the module there
        program:1:12: [V211] expected `range` or one of the `until_` constructors, found `rnage`
          | cursor q = rnage(0, 1)
          |            ^
          hint: did you mean `range`?
        program:1:6: [V212] the tile `t` is not always one JSON document: expected a key in quotes, found '}'
          | tile t : json := {"a": ${1},}
          |      ^
          hint: look near `,}`, in each arm of its directives
        program:2:12: [V213] this turns str back into the u64 that it was made from
          | y := "{n}" as u64
          |            ^
          hint: use the original
        program:1:12: [V215] this would compare the 1 or 0 of the comparison before it
          | y := 0 < n < 2
          |            ^
          hint: write `a < b && b < c`
    "#]]
    .assert_eq(&text.replace(&file, "DIR/empty.polydat"));
}

#[test]
fn damaged_programs_give_a_module_or_a_located_diagnostic() {
    const PROGRAM: &str = r#"input (n, x: f64) extern e: u64 = 1K # é
        m(a: u64, s: str) -> (r: u64, t: str) := { r := a * 2 tile t := "${s | >4}" }
        (p, q) := m(n + 1, s: 'a\'{e}')
        const k := if e > 1 { -1.5 } else { e as f64 } shared s := k ** 2
        cursor c = range(0, 10) over "0..50%"
        pairs := for i in 0..3, j in [1, 2] where {i} < {j}
        tile doc : json (sigil "%") := {
            "é": [%for pairs sep "," { ${i + c.ordinal : f64 | .1} }], "q": %if p { ${q} } %else { null } }
        j := polytile_json(<<<{"@if n": {"a": "${n}"}, "@for i in 0..2": {"k${i}": [1]}}>>>)
        for pairs { volatile v := "{i}{doc}" + counter() }"#;
    let characters: Vec<char> = PROGRAM.chars().collect();
    let mut random = Gen::from_size_and_seed(100, 1);
    let mut built = 0;
    for _ in 0..3000 {
        let mut text = characters.clone();
        for _ in 0..=u8::arbitrary(&mut random) % 3 {
            let (at, from) = (u32::arbitrary(&mut random) as usize % text.len(), u32::arbitrary(&mut random) as usize);
            match u8::arbitrary(&mut random) % 8 {
                0 => text.truncate(at + 1),
                1 | 2 => text[at] = ' ',
                3 | 4 => text[at] = characters[from % characters.len()],
                _ => text.insert(at, characters[from % characters.len()]),
            }
        }
        let text = String::from_iter(text);
        match lower(&text, &Options::default()) {
            Ok(_) => built += 1,
            Err(error) => {
                // The verifier's own codes would mean that lowering made bad IR.
                let is_sound =
                    |found: &dynadat::Diagnostic| found.position.is_some() && !found.code.as_str().starts_with("V0");
                assert!(error.diagnostics().iter().all(is_sound), "{text}\n{error}");
            }
        }
    }
    assert!(built > 100 || cfg!(not(feature = "json")), "only {built} programs got past the front end");
}
