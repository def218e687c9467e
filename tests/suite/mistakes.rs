//! What the author of a doubtful program is told, and that the author of a correct one is told nothing.

use dynadat::{Compiler, Engine, EventKind};
use expect_test::expect;

use crate::common::behaviour;

const TRAPS: &[&str] = &[
    "y := dist_normal(unit_interval(hash(n)), stddev: 1.0, 100.0)",
    "y := hash(seed: n)",
    "y := if(n, else: 1, 2)",
    "y := hash(n, 5)",
    "y := hash_range(n, 10.5)",
    "y := add(n, -1)",
    "y := hashed_id(n, -5)",
    "y := dist_zipf(hash(n), 1000, 0.99)",
    "y := weighted_strings(n, \"a:95;b:5\")",
    "user := mod(hash(n), 1000)\ny := coin_flip(user + 1)",
    "total := n * 2\ny := totl + 1",
    "a := cycle + 1\nb := cycel * 2",
    "for a in 0..3 where a < 2 { }",
    "for a in nothing { }",
    "pragma stirct",
    "input n: int",
    "y := \"n\" + (1 + 2)",
    "m(a: u64) -> (r: str) := { r := \"x\" + a }\ny := m(1 + 2)",
    "y := !(n < 2)",
    "small := n < 2 && n > 0\ny := !small",
    "y := 1 < n < 5",
    "y := n % 0",
    "y := \"\" || n",
    "input n\ny := \"{n:05}\"",
    "input n\ny := '{\"k\": {n}}'",
    "input n\ntile t := \"row {n}\"",
    "y := \"{n}\" as u64",
    "y := [n + 1]",
    "(a, b) := n + 1",
    "input n\nn := n + 1",
    "shared volatile s := 1",
    "y := counter()",
    "m(a: u64) -> (r: u64) := { r := 1 }\nm(a: u64) -> (r: u64) := { r := 2 }",
    "y := hashed_id(n, 10, 20)",
    "y := hashed_id(n, 10, bound: 20)",
    "m(a: u64) -> (r: u64) := { const r := a }\ny := m(n) + m(n)",
    "tile t := \"${'text' | .2}\"",
    "extern i: i64\ntile t := \"@if i { a }\"",
    "cursor q = range(0, 10, 2)",
    "tile t := [1,\r\n2]",
    "y := <<<\r\n{n}\r\n>>>",
    "# first\ry := 1\r",
];

#[test]
fn each_is_refused_or_gives_what_it_says() {
    let mut text = String::new();
    for source in TRAPS {
        let outcome = match Compiler::new(source).compile_with(Engine::Interpreter) {
            Ok(mut kernel) => behaviour(&mut *kernel).lines().last().unwrap().to_string(),
            Err(error) => error.to_string(),
        };
        text +=
            &format!("{}\n    {}\n", source.replace(['\r', '\n'], "  ").trim_end(), outcome.replace('\n', "\n    "));
    }
    expect![[r#"
        y := dist_normal(unit_interval(hash(n)), stddev: 1.0, 100.0)
            n="2" y="100.23020772866818"
        y := hash(seed: n)
            program:1:11: [V205] expected a parameter of `hash`, found the label `seed`
              | y := hash(seed: n)
              |           ^
              hint: it is `hash(input: u64) -> u64`
        y := if(n, else: 1, 2)
            n="2" y="2"
        y := hash(n, 5)
            program:1:14: [V205] expected at most 1 argument for `hash`, found 2
              | y := hash(n, 5)
              |              ^
              hint: it is `hash(input: u64) -> u64`
        y := hash_range(n, 10.5)
            program:1:20: [V206] expected a whole number that is not negative for `max` of `hash_range`, found 10.5
              | y := hash_range(n, 10.5)
              |                    ^
              hint: for a fraction or a negative number use an operator, or `hash_range_i64`
        y := add(n, -1)
            program:1:13: [V206] expected a whole number that is not negative for `addend` of `add`, found -1.0
              | y := add(n, -1)
              |             ^
              hint: for a fraction or a negative number use an operator, or `hash_range_i64`
        y := hashed_id(n, -5)
            program:1:19: [V206] expected u64 for `bound` of `hashed_id`, found f64
              | y := hashed_id(n, -5)
              |                   ^
              hint: convert it with `as`, or correct the declared type
        y := dist_zipf(hash(n), 1000, 0.99)
            program:1:16: [V206] expected a float from 0 to 1 for `input` of `dist_zipf`, found an integer, which is not scaled
              | y := dist_zipf(hash(n), 1000, 0.99)
              |                ^
              hint: pass `unit_interval(hash(…))`
        y := weighted_strings(n, "a:95;b:5")
            program:1:23: [V206] expected a hash for `input` of `weighted_strings`, found a small number, which skews every result
              | y := weighted_strings(n, "a:95;b:5")
              |                       ^
              hint: pass `hash(…)` of it, or `already_hashed(…)` if it is one
        user := mod(hash(n), 1000)  y := coin_flip(user + 1)
            program:2:21: [V206] expected a hash for `input` of `coin_flip`, found a small number, which skews every result
              | y := coin_flip(user + 1)
              |                     ^
              hint: pass `hash(…)` of it, or `already_hashed(…)` if it is one
        total := n * 2  y := totl + 1
            program:2:6: [V201] expected a bound name, found `totl`
              | y := totl + 1
              |      ^
              hint: did you mean `total`? If it is a coordinate, declare it with `input`
        a := cycle + 1  b := cycel * 2
            program:2:6: [V201] expected a bound name, found `cycel`
              | b := cycel * 2
              |      ^
              hint: did you mean `cycle`? If it is a coordinate, declare it with `input`
        for a in 0..3 where a < 2 { }
            program:1:21: [P005] expected a value, found the bare word `a`
              | for a in 0..3 where a < 2 { }
              |                     ^
              hint: write `{a}` to read that name, or quote the word
        for a in nothing { }
            program:1:10: [V201] expected a bound name, found `nothing`
              | for a in nothing { }
              |          ^
        pragma stirct
            program:1:8: [V201] expected the pragma `strict` or `strict_values`, found `stirct`
              | pragma stirct
              |        ^
              hint: did you mean `strict`?
        input n: int
            program:1:10: [P006] expected a type, found `int`
              | input n: int
              |          ^
              hint: did you mean `u64`?
        y := "n" + (1 + 2)
            y="n3"
        m(a: u64) -> (r: str) := { r := "x" + a }  y := m(1 + 2)
            y="x3"
        y := !(n < 2)
            n="2" y="1"
        small := n < 2 && n > 0  y := !small
            n="2" small="0" y="1"
        y := 1 < n < 5
            program:1:12: [V215] this would compare the 1 or 0 of the comparison before it
              | y := 1 < n < 5
              |            ^
              hint: write `a < b && b < c`
        y := n % 0
            program:1:8: [V206] expected a divisor other than 0, found 0
              | y := n % 0
              |        ^
              hint: correct it, or guard the division with `if`
        y := "" || n
            program:1:9: [V206] expected a number or a bool as a condition, found str
              | y := "" || n
              |         ^
              hint: compare it with something, as in `s != ""`
        input n  y := "{n:05}"
            n="2" y="00002"
        input n  y := '{"k": {n}}'
            program:2:6: [V215] `n` in braces would stay plain text, since another `{` in the string opens no expression
              | y := '{"k": {n}}'
              |      ^
              hint: double the plain braces, as `{{` and `}}`, or use a tile
        input n  tile t := "row {n}"
            program:2:6: [V215] `n` in braces would stay plain text, since a tile does not interpolate
              | tile t := "row {n}"
              |      ^
              hint: write the hole `${n}`
        y := "{n}" as u64
            n="2" y="2"
        y := [n + 1]
            program:1:9: [V209] expected a number, a string or a word in a list, found an expression
              | y := [n + 1]
              |         ^
              hint: use `json_array(…)`, or interpolate a string
        (a, b) := n + 1
            program:1:13: [V205] expected a call with 2 results, found one value
              | (a, b) := n + 1
              |             ^
              hint: bind each name by itself
        input n  n := n + 1
            n="3"
        shared volatile s := 1
            program:1:8: [P001] expected a name to bind, found the reserved word `volatile`
              | shared volatile s := 1
              |        ^
              hint: a binding is `const`, `shared` or `volatile`, and only one of them
        y := counter()
            y="2"
        m(a: u64) -> (r: u64) := { r := 1 }  m(a: u64) -> (r: u64) := { r := 2 }
            program:2:1: [V203] the module `m` is defined twice
              | m(a: u64) -> (r: u64) := { r := 2 }
              | ^
              hint: it is first defined at 1:1; remove one
        y := hashed_id(n, 10, 20)
            program:1:23: [V205] expected at most 2 arguments for `hashed_id`, found 3
              | y := hashed_id(n, 10, 20)
              |                       ^
              hint: it is `hashed_id(input, bound)`
        y := hashed_id(n, 10, bound: 20)
            program:1:23: [V205] `bound` of `hashed_id` already has an argument
              | y := hashed_id(n, 10, bound: 20)
              |                       ^
              hint: it is `hashed_id(input, bound)`
        m(a: u64) -> (r: u64) := { const r := a }  y := m(n) + m(n)
            n="2" y="4"
        tile t := "${'text' | .2}"
            program:1:14: [V206] the format `.2` does nothing to a value of type str
              | tile t := "${'text' | .2}"
              |              ^
              hint: the formats are a width (`N`, `0N`, `>N` or `<N`), `.N` for a number, `x` or `X` for an unsigned integer, and a width before one of those
        extern i: i64  tile t := "@if i { a }"
            i="" t=""
        cursor q = range(0, 10, 2)
            program:1:25: [V211] expected a start and an end for `range`, found a step too
              | cursor q = range(0, 10, 2)
              |                         ^
              hint: remove it, and multiply the ordinal
        tile t := [1,    2]
            t="[1,\n2]"
        y := <<<    {n}    >>>
            n="2" y="2"
        # first  y := 1
            y="1"
    "#]].assert_eq(&text);
}

/// The warnings of a program once its nodes are set up.
fn warnings(source: &str) -> Vec<String> {
    let program = Compiler::new(source).program(Engine::Interpreter).unwrap_or_else(|error| panic!("{error}"));
    program.log().iter().filter(|event| event.kind == EventKind::Warning).map(ToString::to_string).collect()
}

#[test]
fn sound_constants_draw_none() {
    for call in [
        "printf('{:08x} {:5d} {:.2f} {:10} {} {:?}', n, n, n * 0.5, 'a', to_i64(n), 0.5)",
        "weighted_u64(hash(n), '1:5, 2:0') + histribution(hash(n), '5,3 2,')",
        "shuffle(n, 0xB8, 255) + shuffle(n, 0xC, 3)",
        "coin_flip(hash(n), 1) + perlin_2d(n, n, 7, 0.5)",
    ] {
        assert_eq!(warnings(&format!("y := {call}")), [""; 0], "{call}");
    }
}

#[test]
fn correct_programs_draw_none() {
    for source in [
        "y := dist_normal(input: unit_interval(hash(n)), mean: 1, stddev: 1.0)",
        "y := weighted_strings(hash(n) + 1, \"a:1\") + coin_flip(n * 0x9E3779B97F4A7C15)",
        "extern seed: u64\ny := coin_flip(seed)",
        "y := x1 + x2 + pos_x + pos_y + a + b",
        "rows := row + 1",
        "y := \"n\" + n + 1 + 2 * 3",
        "y := !n & (n < 2) == (n < 3)",
        "input n\ny := printf(\"{:05} {{n}}\", n) + \"{{n}}\"",
        "input n\ntile t := \"${${n} ${n | 05} ${(n | 1)}\"",
        "c := counter()\nvolatile y := c + 1\nconst k := counter()",
        "y := zipf_sample(n, 100, 1.1) + service_model(n, 1, 50, 0.3, 0.4) + triangle_wave(n, 9)",
        "input n\r\ny := \"{n}\"\r\n",
        "input n\ny := \"GET /{n}\r\n\"",
    ] {
        assert_eq!(warnings(source), [""; 0], "{source}");
    }
}

#[cfg(feature = "json")]
#[test]
fn the_workloads_and_examples_draw_none() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries =
        ["benches/workloads", "examples"].into_iter().flat_map(|folder| root.join(folder).read_dir().unwrap());
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "polydat"));
    assert!(paths.len() >= 5);
    for path in paths {
        assert_eq!(warnings(&std::fs::read_to_string(&path).unwrap()), [""; 0], "{}", path.display());
    }
}
