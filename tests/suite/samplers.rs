//! The samplers that Polydat lacks, against their exact laws. `engine_parity` shows that the engines agree on them.

use dynadat::{Code, Column, Compiler, Engine, Value};

const DRAWS: usize = 1 << 21;

/// Shares of the draws, out to the 99.99th percentile, and the standard normal's quantile at each.
const NORMAL: [(f64, f64); 9] = [
    (0.0001, -3.719016485455709),
    (0.01, -2.3263478740408408),
    (0.25, -0.6744897501960817),
    (0.5, 0.0),
    (0.75, 0.6744897501960817),
    (0.9, 1.2815515655446004),
    (0.99, 2.3263478740408408),
    (0.999, 3.090232306167813),
    (0.9999, 3.719016485455709),
];

fn draws<T: Clone + Default>(call: &str, count: usize) -> Vec<T>
where
    for<'a> Column<'a>: From<&'a mut [T]>,
{
    let (mut kernel, mut values) = (dynadat::compile(&format!("y := {call}")).unwrap(), vec![T::default(); count]);
    kernel.select(&["y"]).unwrap().fill(0, count, &mut [values[..].as_mut().into()]).unwrap();
    values
}

/// Whether a count lies within four standard deviations of what a share gives.
fn is_likely(found: usize, share: f64, count: usize) -> bool {
    let expected = share * count as f64;
    (found as f64 - expected).abs() <= 4.0 * (expected * (1.0 - share)).max(0.0).sqrt() + 0.5
}

/// The shares at which the draws depart from a law, given as each share with the value that it lies at or below.
fn misfits<T: PartialOrd + Copy>(values: &[T], law: &[(f64, T)]) -> Vec<f64> {
    let mut counts = vec![0; law.len() + 1];
    for value in values {
        let mut band = 0;
        while band < law.len() && law[band].1 < *value {
            band += 1;
        }
        counts[band] += 1;
    }
    let is_misfit = |&band: &usize| !is_likely(counts[..=band].iter().sum(), law[band].0, values.len());
    (0..law.len()).filter(is_misfit).map(|band| law[band].0).collect()
}

fn check(call: &str, quantile: impl Fn(f64, f64) -> f64) {
    assert_eq!(
        misfits(&draws(call, DRAWS), &NORMAL.map(|(share, z)| (share, quantile(share, z)))),
        [0f64; 0],
        "{call}"
    );
}

#[test]
fn normal() {
    check("sample_normal(n, 100.0, 15.0)", |_, z| 100.0 + 15.0 * z);
}

#[test]
fn log_normal() {
    check("sample_lognormal(n, 3.0, 0.8)", |_, z| (3.0 + 0.8 * z).exp());
}

#[test]
fn exponential() {
    check("sample_exponential(n, 0.25)", |share, _| -(1.0 - share).ln() / 0.25);
}

#[test]
fn pareto_has_its_tail_with_a_table_too() {
    let quantile = |share: f64| (1.0 - share).powf(-1.0 / 1.5);
    check("sample_pareto(n, 1.0, 1.5)", |share, _| quantile(share));
    let table = draws("dist_pareto(unit_interval(hash(n)), 1.0, 1.5)", DRAWS / 4);
    assert_eq!(misfits(&table, &[0.5, 0.9999].map(|share| (share, quantile(share)))), [0f64; 0]);
}

#[test]
fn zipf() {
    for (ranks, exponent) in
        [(1, 1.0), (10, 0.0), (1000, 0.99), (1000, 2.5), (10u64.pow(12), 1.0), (10u64.pow(12), 0.6)]
    {
        // Past a thousand terms, the sum is its integral to a part in 10^7.
        let weight_to = |rank: u64| {
            let (from, to, rise) = (rank.min(1000) as f64 + 0.5, rank as f64 + 0.5, 1.0 - exponent);
            let tail = if rise == 0.0 { (to / from).ln() } else { (to.powf(rise) - from.powf(rise)) / rise };
            (1..=rank.min(1000)).map(|rank| (rank as f64).powf(-exponent)).sum::<f64>() + tail
        };
        let mut marks = vec![0, 1, 2, 3, 9, 100, 999, 1 << 20, 1 << 30, ranks / 2, ranks - ranks / 300, ranks];
        marks.retain(|&rank| rank <= ranks);
        marks.sort_unstable();
        let law: Vec<_> = marks.into_iter().map(|rank| (weight_to(rank) / weight_to(ranks), rank)).collect();
        let call = format!("sample_zipf(n, {ranks}, {exponent:?})");
        assert_eq!(misfits(&draws(&call, DRAWS / 16), &law), [0f64; 0], "{call}");
    }
}

#[test]
fn a_signed_range_is_even_and_leaves_out_its_end() {
    let law: Vec<_> = (0..=7).map(|step| (step as f64 / 7.0, step - 5i64)).collect();
    assert_eq!(misfits(&draws("hash_range_i64(n, -4, 3)", DRAWS / 16), &law), [0f64; 0]);
}

#[test]
fn none_comes_at_its_rate_whatever_the_value() {
    for rate in [0.0, 0.03, 0.5, 1.0] {
        let values: Vec<Value> = draws(&format!("none_at_rate(unfair_coin(n, 0.5), n, {rate:?})"), DRAWS / 32);
        for (value, share) in [(Value::None, rate), (Value::U64(1), (1.0 - rate) / 2.0)] {
            assert!(is_likely(values.iter().filter(|found| **found == value).count(), share, values.len()), "{rate}");
        }
    }
}

#[test]
fn two_samplers_of_one_input_are_independent() {
    let both: Vec<u64> = draws("sample_exponential(n) > 1.0 && sample_pareto(n, 1.0, 1.0) > 2.0", DRAWS / 16);
    assert!(is_likely(both.iter().sum::<u64>() as usize, (-1f64).exp() / 2.0, both.len()));
}

#[test]
fn constants_outside_a_law_s_domain_are_refused() {
    for call in [
        "sample_normal(n, 0.0, -1.0)",
        "sample_lognormal(n, 1e999)",
        "sample_exponential(n, 0.0)",
        "sample_pareto(n, 1.0, 0.0)",
        "sample_zipf(n, 0)",
        "sample_zipf(n, 1000000000001)",
        "sample_zipf(n, 10, -1.0)",
        "hash_range_i64(n, 3, 3)",
        "hash_range_i64(n, 0.5, 3)",
        "none_at_rate(n, n, 5.0)",
        "format_timestamp(n, '%Q')",
    ] {
        let error = Compiler::new(&format!("y := {call}")).program(Engine::Auto).expect_err(call);
        assert_eq!(error.diagnostics()[0].code, Code::NodeSetUp, "{error}");
    }
}

/// Native code computes a tail out of line, in a region that calls. More values are live across it than registers hold.
#[test]
fn a_tail_leaves_other_values_as_they_were() {
    const SAMPLES: usize = 48;
    let mut source = String::from("input n: u64\n");
    for index in 0..SAMPLES {
        let law = ["dist_normal(P, 1.0, 2.0)", "dist_pareto(P, 1.0, 2.0)", "dist_zipf(P, 9000, 1.0)"][index % 3];
        let share = format!("fixed_values_f64(n + {index}, 0.0001, 0.4, 0.9995, 0.7, 1.0)");
        source += &format!("v{index} := {}\n", law.replace('P', &share));
    }
    let nested = (0..SAMPLES).rev().fold("0.0".to_owned(), |rest, index| format!("v{index} + 0.5 * ({rest})"));
    source += &format!("y := {nested}");
    let rows = |engine| {
        let mut kernel = Compiler::new(&source).compile_with(engine).unwrap();
        let mut selection = kernel.select(&["y"]).unwrap();
        Vec::from_iter((0..5).map(|n| selection.row(n).map(|()| selection.get(0).to_value()).unwrap()))
    };
    assert_eq!(rows(Engine::Auto), rows(Engine::Interpreter));
}
