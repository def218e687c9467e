//! Every operator at the edges of its operands and of the immediates that encode them, against Rust's own.

use std::fmt::Write;

use dynadat::Column;

use crate::machines::everywhere;

/// The words at which an instruction's immediate, or a float's precision, runs out; and their neighbours.
fn edges() -> Vec<u64> {
    let powers = [1, 6, 7, 8, 12, 16, 24, 31, 32, 53, 63].map(|exponent| 1u64 << exponent);
    let negatives = [1, 128, 4096, 1 << 31].map(u64::wrapping_neg);
    let mut edges: Vec<_> = powers.into_iter().chain(negatives).flat_map(|n| [n - 1, n, n.wrapping_add(1)]).collect();
    edges.extend([5, 7, 9, 10, 1000, 0x5555_5555_5555_5555, 0x9e37_79b9_7f4a_7c15]);
    edges
}

/// Holds the bindings `y0`, `y1`, … of `source` against `expected(output, row)`, by rows and in one batch. A float is
/// compared by its bits, and every NaN is the same.
fn check(source: &str, coordinates: &[&[u64]], expected: impl Fn(usize, usize) -> u64) {
    let definitions: Vec<_> = source.lines().filter(|line| line.starts_with('y')).collect();
    let names: Vec<_> = definitions.iter().map(|line| line.split(' ').next().unwrap()).collect();
    let rows = coordinates[0].len();
    for (setup, program) in everywhere(source) {
        let mut selection = program.create_selection(&names).unwrap();
        let floats: Vec<_> = selection.types().iter().map(|&port| port == dynadat::PortType::F64).collect();
        let mut words = vec![vec![0u64; rows]; names.len()];
        let columns = words.iter_mut().zip(&floats).map(|(words, &is_float)| match is_float {
            true => Column::from(bytemuck::cast_slice_mut::<_, f64>(words)),
            false => Column::from(&mut words[..]),
        });
        selection.fill_at(coordinates, &mut columns.collect::<Vec<_>>()).unwrap();
        for row in 0..rows {
            let at: Vec<_> = coordinates.iter().map(|column| column[row]).collect();
            selection.row_at(&at).unwrap();
            for (output, definition) in definitions.iter().enumerate() {
                let plain = |word| if floats[output] && f64::from_bits(word).is_nan() { u64::MAX } else { word };
                let alone = selection.u64(output).or_else(|| selection.f64(output).map(f64::to_bits)).unwrap();
                let (found, wanted) = ([plain(alone), plain(words[output][row])], plain(expected(output, row)));
                assert!(found == [wanted; 2], "`{definition}` at {at:?} on {setup}: {found:x?}, not {wanted:x}");
            }
        }
    }
}

fn bindings(start: &str, expressions: impl IntoIterator<Item = String>) -> String {
    let mut source = format!("{start}\n");
    expressions.into_iter().enumerate().for_each(|(index, text)| writeln!(source, "y{index} := {text}").unwrap());
    source
}

/// Every pair of the values, as two columns.
fn pairs(values: &[u64]) -> [Vec<u64>; 2] {
    let (first, second) = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))).unzip();
    [first, second]
}

type Operator<T> = (&'static str, fn(T, T) -> u64);

const WORD_OPERATORS: [Operator<u64>; 19] = [
    ("A + B", u64::wrapping_add),
    ("u64_sub(A, B)", u64::wrapping_sub),
    ("A * B", u64::wrapping_mul),
    ("A / max(B, 1)", |a, b| a / b.max(1)),
    ("A % max(B, 1)", |a, b| a % b.max(1)),
    ("A & B", |a, b| a & b),
    ("A | B", |a, b| a | b),
    ("u64_xor(A, B)", |a, b| a ^ b),
    // This hides a constant count above 63 from the checker, and not from the code generator.
    ("A << already_hashed(B)", |a, b| a << (b % 64)),
    ("A >> already_hashed(B)", |a, b| a >> (b % 64)),
    ("A == B", |a, b| (a == b).into()),
    ("A != B", |a, b| (a != b).into()),
    ("A < B", |a, b| (a < b).into()),
    ("A <= B", |a, b| (a <= b).into()),
    ("A > B", |a, b| (a > b).into()),
    ("A >= B", |a, b| (a >= b).into()),
    ("min(A, B)", u64::min),
    ("max(A, B)", u64::max),
    ("checked_sub(A, B)", u64::saturating_sub),
];

fn applied(operator: &str, a: impl ToString, b: impl ToString) -> String {
    operator.replace('A', &a.to_string()).replace('B', &b.to_string())
}

#[test]
fn words_on_two_wires() {
    let [a, b] = pairs(&edges());
    let source = bindings("input (a: u64, b: u64)", WORD_OPERATORS.map(|(text, _)| applied(text, "a", "b")));
    check(&source, &[&a, &b], |output, row| WORD_OPERATORS[output].1(a[row], b[row]));
}

#[test]
fn words_with_a_constant_on_either_side_or_with_themselves() {
    let edges = edges();
    for (text, operator) in WORD_OPERATORS {
        let sides = edges.iter().flat_map(|edge| [applied(text, "n", edge), applied(text, edge, "n")]);
        let source = bindings("input n: u64", sides.chain([applied(text, "n", "n")]));
        check(&source, &[&edges], |output, row| match (edges.get(output / 2), output % 2) {
            (None, _) => operator(edges[row], edges[row]),
            (Some(&edge), 0) => operator(edges[row], edge),
            (Some(&edge), _) => operator(edge, edges[row]),
        });
    }
}

const FINITE: [f64; 16] = [
    0.0,
    -0.0,
    5e-324,
    -5e-324,
    f64::MIN_POSITIVE,
    0.49999999999999994,
    1.0,
    -1.5,
    4503599627370497.0,
    9007199254740992.0,
    9223372036854774784.0,
    9223372036854775808.0,
    18446744073709549568.0,
    18446744073709551616.0,
    f64::MAX,
    f64::MIN,
];

/// Those floats, both infinities and NaN; and source that binds `name` to the one at `index`. No literal spells the
/// last three, so each float is made as `p * q * r`.
fn floats(name: &str, index: &str) -> (Vec<f64>, String) {
    let factors = FINITE.map(|x| [x, 1.0, 1.0]).into_iter();
    let factors: Vec<_> = factors.chain([[f64::MAX, 2.0, 1.0], [f64::MIN, 2.0, 1.0], [f64::MAX, 2.0, 0.0]]).collect();
    let table = |place: usize| {
        let entries: String = factors.iter().map(|factors| format!(", {:?}", factors[place])).collect();
        format!("fixed_values_f64({index}{entries})")
    };
    (
        factors.iter().map(|[p, q, r]| p * q * r).collect(),
        format!("{name} := {} * {} * {}", table(0), table(1), table(2)),
    )
}

const FLOAT_OPERATORS: [Operator<f64>; 12] = [
    ("A + B", |a, b| (a + b).to_bits()),
    ("A - B", |a, b| (a - b).to_bits()),
    ("A * B", |a, b| (a * b).to_bits()),
    ("A / select_f64(B == 0.0, 1.0, B)", |a, b| (a / if b == 0.0 { 1.0 } else { b }).to_bits()),
    ("A == B", |a, b| (a == b).into()),
    ("A != B", |a, b| (a != b).into()),
    ("A < B", |a, b| (a < b).into()),
    ("A <= B", |a, b| (a <= b).into()),
    ("A > B", |a, b| (a > b).into()),
    ("A >= B", |a, b| (a >= b).into()),
    ("select_f64(A < B, A, B)", |a, b| (if a < b { a } else { b }).to_bits()),
    ("select_f64(A >= B, A, B)", |a, b| (if a >= b { a } else { b }).to_bits()),
];

#[test]
fn floats_on_two_wires() {
    let ((values, a), (_, b)) = (floats("a", "i"), floats("b", "j"));
    let [i, j] = pairs(&Vec::from_iter(0..values.len() as u64));
    let expressions = FLOAT_OPERATORS.map(|(text, _)| applied(text, "a", "b"));
    check(&bindings(&format!("input (i: u64, j: u64)\n{a}\n{b}"), expressions), &[&i, &j], |output, row| {
        FLOAT_OPERATORS[output].1(values[i[row] as usize], values[j[row] as usize])
    });
}

#[test]
fn floats_with_a_constant_on_either_side_or_with_themselves() {
    let (values, x) = floats("x", "i");
    let indices = Vec::from_iter(0..2 * values.len() as u64);
    let constants: String = (0..values.len()).map(|at| floats(&format!("k{at}"), &at.to_string()).1 + "\n").collect();
    for (text, operator) in FLOAT_OPERATORS {
        let names = (0..values.len()).map(|at| format!("k{at}"));
        let sides = names.flat_map(|name| [applied(text, "x", &name), applied(text, &name, "x")]);
        let source = bindings(&format!("input i: u64\n{constants}{x}"), sides.chain([applied(text, "x", "x")]));
        check(&source, &[&indices], |output, row| match (values[row % values.len()], values.get(output / 2)) {
            (x, None) => operator(x, x),
            (x, Some(&constant)) if output % 2 == 0 => operator(x, constant),
            (x, Some(&constant)) => operator(constant, x),
        });
    }
}

#[test]
fn words_round_to_the_nearest_even_float() {
    let around = |(middle, step): (u64, u64)| {
        (0..8)
            .flat_map(move |n| [0, 1, 2].map(|nudge| middle.wrapping_add(n * step + nudge).wrapping_sub(4 * step + 1)))
    };
    let ties = [(1 << 53, 1), (1 << 54, 2), (1 << 63, 512), (1 << 63, 1024), (0, 1024)];
    let words: Vec<_> = ties.into_iter().flat_map(around).chain(edges()).collect();
    let source = bindings("input n: u64", ["to_f64(n)", "to_f64(n >> 1)", "f64_to_u64(to_f64(n))"].map(String::from));
    check(&source, &[&words], |output, row| {
        let n = words[row];
        [(n as f64).to_bits(), ((n >> 1) as f64).to_bits(), n as f64 as u64][output]
    });
}

#[test]
fn floats_saturate_to_words() {
    let (values, x) = floats("x", "i");
    let calls = ["f64_to_u64", "floor_to_u64", "ceil_to_u64", "round_to_u64"]
        .map(|node| format!("{node}(select_f64(x == x, x, 0.0))"));
    check(&bindings(&format!("input i: u64\n{x}"), calls), &[&Vec::from_iter(0..64)], |output, row| {
        let x = values[row % values.len()];
        [x, x.floor(), x.ceil(), x.round()][output] as u64
    });
}

#[test]
fn a_product_is_rounded_before_it_is_added() {
    let numbers = Vec::from_iter(1..=64);
    let x = |row: usize| numbers[row] as f64 * 0.1;
    assert!((0..64).any(|row| x(row).mul_add(x(row), -1.1) != x(row) * x(row) - 1.1), "fusing would not show");
    let source = bindings("input n: u64\nx := to_f64(n) * 0.1", ["x * x - 1.1", "1.1 - x * x"].map(String::from));
    check(&source, &[&numbers], |output, row| [x(row) * x(row) - 1.1, 1.1 - x(row) * x(row)][output].to_bits());
}
