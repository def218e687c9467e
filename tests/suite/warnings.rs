//! Likely mistakes draw a warning, and correct programs none.

use dynadat::{Code, Compiler, Engine, EventKind};
use expect_test::expect;

use crate::source::{codes, options, warnings};

const MISTAKES: &[&str] = &[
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
fn each_mistake_draws_one_warning_that_can_be_denied() {
    let denying = options(|options| options.deny_warnings = true);
    let mut text = String::new();
    for source in MISTAKES {
        let found = warnings(source);
        assert_eq!(found.len(), 1, "{source}\n{found:#?}");
        assert_eq!(codes(source, &denying), [Code::Warning], "{source}");
        text += &format!("{}\n    {}\n", source.replace(['\r', '\n'], "  ").trim_end(), found[0]);
    }
    expect![[r#"
        y := dist_normal(unit_interval(hash(n)), stddev: 1.0, 100.0)
            1:42: a node ignores labels, so this sets `mean`, not `stddev`; pass the arguments in the order of `dist_normal(input: f64, #mean: f64, #stddev: f64) -> f64`
        y := hash(seed: n)
            1:11: a node ignores labels, so this sets `input`, not `seed`; pass the arguments in the order of `hash(input: u64) -> u64`
        y := if(n, else: 1, 2)
            1:12: `if` ignores labels; pass the condition, then the two branches in order
        y := hash(n, 5)
            1:14: this argument is dropped, since the node is `hash(input: u64) -> u64`; remove it
        y := hash_range(n, 10.5)
            1:20: this is read as 0; write a whole number with no sign or point for `max` of `hash_range`
        y := add(n, -1)
            1:13: this is read as 0; write a whole number with no sign or point for `addend` of `add`
        y := hashed_id(n, -5)
            1:19: this is read as 0; write a whole number with no sign or point for `modulus` of `mod`
        y := dist_zipf(hash(n), 1000, 0.99)
            1:16: `dist_zipf` needs a float from 0 to 1, and an integer is not scaled; pass `unit_interval(hash(…))`
        y := weighted_strings(n, "a:95;b:5")
            1:23: `weighted_strings` needs a hashed number, and a small one skews every result; pass `hash(…)` of it
        user := mod(hash(n), 1000)  y := coin_flip(user + 1)
            2:21: `coin_flip` needs a hashed number, and a small one skews every result; pass `hash(…)` of it
        total := n * 2  y := totl + 1
            2:6: nothing binds `totl`, so it becomes a coordinate; write `total`, or declare the coordinates with `input`
        a := cycle + 1  b := cycel * 2
            2:6: nothing binds `cycel`, so it becomes a coordinate; write `cycle`, or declare the coordinates with `input`
        for a in 0..3 where a < 2 { }
            1:1: the bare word `a` drops every tuple that reaches it; write `{a}`
        for a in nothing { }
            1:1: nothing binds `nothing`, so its source has no values
        pragma stirct
            1:8: the unknown pragma `stirct` does nothing; the pragmas are `strict` and `strict_values`
        input n: int
            1:10: `int` is no type, so this input is a `u64`; did you mean `u64`?
        y := "n" + (1 + 2)
            1:15: beside a string this `+` joins its numbers as text; bind their sum to a name first
        m(a: u64) -> (r: str) := { r := "x" + a }  y := m(1 + 2)
            2:10: beside a string this `+` joins its numbers as text; bind their sum to a name first
        y := !(n < 2)
            1:6: `!` flips every bit, so of a comparison it is always true; write `… == 0`, or turn the comparison round
        small := n < 2 && n > 0  y := !small
            2:6: `!` flips every bit, so of a comparison it is always true; write `… == 0`, or turn the comparison round
        y := 1 < n < 5
            1:12: this compares the 1 or 0 of the comparison before it; write `a < b && b < c`
        y := n % 0
            1:8: dividing by 0 always gives 0; check the divisor
        y := "" || n
            1:9: every string but "0" counts as true here, the empty one too; compare it with `!=`
        input n  y := "{n:05}"
            2:6: `n` in braces stays plain text, since a placeholder takes no format; write `printf("{:05}", n)`
        input n  y := '{"k": {n}}'
            2:6: `n` in braces stays plain text, since another `{` in the string opens no expression; write that one as `{{`
        input n  tile t := "row {n}"
            2:6: `n` in braces stays plain text, since a tile does not interpolate; write the hole `${n}`
        y := "{n}" as u64
            1:12: this turns str back into the u64 that it was made from; use the original
        y := [n + 1]
            1:9: a list does not evaluate its elements, so this one becomes `?`; interpolate a string
        (a, b) := n + 1
            1:5: only the first name is bound, since the value is not a call; bind each name by itself
        input n  n := n + 1
            2:1: every read of `n` gets the input, not this binding; rename one
        shared volatile s := 1
            1:17: `shared` does nothing beside `volatile`, so `s` is no input; drop one
        y := counter()
            1:6: `counter` gives a new value at every pull; bind it with `volatile` to say so, or with `const` to read it once
        m(a: u64) -> (r: u64) := { r := 1 }  m(a: u64) -> (r: u64) := { r := 2 }
            1:1: a later definition of `m` replaces this one; remove one
        y := hashed_id(n, 10, 20)
            1:23: this argument is dropped, since the module is `hashed_id(input, bound)`
        y := hashed_id(n, 10, bound: 20)
            1:23: this replaces an earlier argument for `bound`; label every argument
        m(a: u64) -> (r: u64) := { const r := a }  y := m(n) + m(n)
            1:34: a modifier is ignored inside a module; move it to the top level
        tile t := "${'text' | .2}"
            1:14: the format `.2` does nothing: it needs a float or an unsigned integer
        extern i: i64  tile t := "@if i { a }"
            2:16: a condition of type i64 is always true; compare it with something
        cursor q = range(0, 10, 2)
            1:25: `range` has no step, so this argument is ignored; remove it
        tile t := [1,    2]
            1:6: the file's CRLF line ends become part of this text; save it with LF line ends
        y := <<<    {n}    >>>
            1:6: the file's CRLF line ends become part of this text; save it with LF line ends
        # first  y := 1
            1:1: a CR alone ends no line, so a comment runs to the end of the file; save it with LF line ends
    "#]].assert_eq(&text);
}

/// The warnings of a program once its nodes are set up.
fn built_warnings(source: &str) -> Vec<String> {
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
        assert_eq!(built_warnings(&format!("y := {call}")), [""; 0], "{call}");
    }
}

#[test]
fn correct_programs_draw_none() {
    for source in [
        "y := dist_normal(input: unit_interval(hash(n)), mean: 1, stddev: -1.0)",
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
        "pragma strict_types",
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
        assert_eq!(built_warnings(&std::fs::read_to_string(&path).unwrap()), [""; 0], "{}", path.display());
    }
}
