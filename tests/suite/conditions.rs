//! Comparisons that are combined, as flags or masks, give what Rust's do: in a row and in lanes, at each CPU level.

use std::fmt::Write;

use crate::machines::everywhere;

const WORDS: [u64; 4] = [0, 3, 40, u64::MAX - 3];
const FLOATS: [f64; 4] = [-0.0, 2.5, -7.0, f64::NAN];

/// Each row has another pair of words and of floats.
const HEAD: &str = "
input n: u64
a := fixed_values_u64(n, 0, 3, 40, 18446744073709551612)
b := fixed_values_u64(n >> 2, 0, 3, 40, 18446744073709551612)
i := fixed_values_f64(n, 0.0, 3.0, 40.0, -4.0) as i64
root := sqrt(fixed_values_f64(n >> 4, 0.0, 6.25, 49.0, -1.0))
x := root * fixed_values_f64(n >> 4, -1.0, 1.0, -1.0, 1.0)
y := fixed_values_f64(n >> 6, 0.0, 2.5, -7.0, 9.0)
";

struct Row {
    a: u64,
    b: u64,
    i: i64,
    x: f64,
    y: f64,
}

type Leaf = (&'static str, fn(&Row) -> bool);

const LEAVES: [Leaf; 21] = [
    ("a == b", |row| row.a == row.b),
    ("a != 3", |row| row.a != 3),
    ("a < b", |row| row.a < row.b),
    ("a <= 40", |row| row.a <= 40),
    ("b > 3", |row| row.b > 3),
    ("a >= b", |row| row.a >= row.b),
    ("i < 3", |row| row.i < 3),
    ("i <= -4", |row| row.i <= -4),
    ("i > 0", |row| row.i > 0),
    ("i >= 3", |row| row.i >= 3),
    ("(a & 8) != 0", |row| row.a & 8 != 0),
    ("(a & 33) == 0", |row| row.a & 33 == 0),
    ("(b & 1) == 1", |row| row.b & 1 == 1),
    ("x == y", |row| row.x == row.y),
    ("x != 0.0", |row| row.x != 0.0),
    ("x < y", |row| row.x < row.y),
    ("x <= 2.5", |row| row.x <= 2.5),
    ("x > 0.0", |row| row.x > 0.0),
    ("x >= y", |row| row.x >= row.y),
    ("!(x < 2.5)", |row| row.x >= 2.5 || row.x.is_nan()),
    ("!(x >= y)", |row| row.x < row.y || row.x.is_nan()),
];

/// A condition of `size` leaves, and whether it holds in each row. `choose` gives a number below its argument.
fn condition(size: usize, rows: &[Row], choose: &mut impl FnMut(usize) -> usize) -> (String, Vec<bool>) {
    if size == 1 {
        let (text, holds) = LEAVES[choose(LEAVES.len())];
        return (text.into(), rows.iter().map(holds).collect());
    }
    let on_the_right = if choose(2) == 0 { 1 } else { 1 + choose(size - 1) };
    let ((left, first), (right, second)) =
        (condition(size - on_the_right, rows, choose), condition(on_the_right, rows, choose));
    let (is_and, is_negated) = (choose(2) == 0, choose(4) == 0);
    let holds = first.iter().zip(second).map(|(&a, b)| if is_and { a && b } else { a || b } != is_negated);
    (
        format!("{}({left} {} {right})", if is_negated { "!" } else { "" }, if is_and { "&&" } else { "||" }),
        holds.collect(),
    )
}

#[test]
fn each_reader_of_a_combined_condition_sees_what_rust_does() {
    let row = |n: usize| {
        let (a, b) = (WORDS[n % 4], WORDS[n / 4 % 4]);
        Row { a, b, i: a as i64, x: FLOATS[n / 16 % 4], y: [0.0, 2.5, -7.0, 9.0][n / 64] }
    };
    let (rows, mut state) = (Vec::from_iter((0..256).map(row)), 1u64);
    let mut choose = |count: usize| {
        state = xxhash_rust::xxh3::xxh3_64(&state.to_le_bytes());
        (state % count as u64) as usize
    };
    for _ in 0..24 {
        let (mut source, mut expected) = (format!("{HEAD}s0 := 0.0\n"), vec![0.0; rows.len()]);
        for place in 1..=12 {
            let (text, holds) = condition([1, 2, 2, 2, 3, 4, 9][choose(7)], &rows, &mut choose);
            let (reader, value): (_, fn(bool, &Row) -> f64) = match choose(7) {
                0 => ("to_f64(@)", |holds, _| holds.into()),
                1 => ("to_f64(if @ { a % 8 } else { 0 })", |holds, row| if holds { (row.a % 8) as f64 } else { 0.0 }),
                2 => ("if @ { y } else { 0.0 }", |holds, row| if holds { row.y } else { 0.0 }),
                3 => ("if @ { y } else { 1.5 }", |holds, row| if holds { row.y } else { 1.5 }),
                4 => ("if @ { 0.5 } else { 1.5 }", |holds, _| if holds { 0.5 } else { 1.5 }),
                5 => ("(if @ { y + 1.0 }) ?? y", |holds, row| if holds { row.y + 1.0 } else { row.y }),
                _ => ("to_f64(@) + (if @ { 0.0 } else { y })", |holds, row| if holds { 1.0 } else { row.y }),
            };
            let reader = reader.replace('@', &format!("c{place}"));
            writeln!(source, "c{place} := {text}\nr{place} := {reader}\ns{place} := s{} * 4.0 + r{place}", place - 1)
                .unwrap();
            for ((sum, row), holds) in expected.iter_mut().zip(&rows).zip(holds) {
                *sum = *sum * 4.0 + value(holds, row);
            }
        }
        for (machine, program) in everywhere(&source).into_iter().skip(1) {
            let (mut selection, mut column) = (program.create_selection(&["s12"]).unwrap(), vec![0.0; rows.len()]);
            selection.fill(0, rows.len(), &mut [column[..].as_mut().into()]).unwrap();
            assert_eq!(column, expected, "a batch on {machine}:\n{source}");
            for (n, &sum) in (0..).zip(&expected) {
                selection.row(n).unwrap();
                assert_eq!(selection.f64(0), Some(sum), "row {n} on {machine}:\n{source}");
            }
        }
    }
}

#[test]
fn a_combined_condition_that_fails_a_row_stops_a_batch_there() {
    for condition in ["n != 77 || n < 5", "!(n > 76 && n < 78)", "to_f64(n) < 77.0 || to_f64(n) > 77.5"] {
        let source = format!("input n: u64\ny := required(if {condition} {{ n }})");
        for (machine, program) in everywhere(&source) {
            let (mut selection, mut column) = (program.create_selection(&["y"]).unwrap(), [0u64; 300]);
            let error = selection.fill(0, 300, &mut [column[..].as_mut().into()]).unwrap_err();
            assert_eq!((error.cycle(), column[76]), (Some(77), 76), "{condition} on {machine}");
            selection.fill(78, 300, &mut [column[..].as_mut().into()]).unwrap();
            assert_eq!(column[299], 377);
        }
    }
}
