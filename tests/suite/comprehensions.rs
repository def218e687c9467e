//! Comprehensions and partition specs that are huge, deep or garbled. Their values are in the conformance cases.

use dynadat::{Compiler, Engine, Options, PartitionList};
use quickcheck::{Arbitrary, Gen};

use crate::common::behaviour;

/// The number of activations of the first traversal, or the message of the build or the opening.
fn opened(source: &str) -> Result<u64, String> {
    let mut kernel = dynadat::compile(source).map_err(|error| error.to_string())?;
    kernel.traverse(0).map(|traversal| traversal.len()).map_err(|error| error.to_string())
}

#[test]
fn what_is_too_large_is_refused_by_its_limit() {
    let chain: String = (0..1000).map(|index| format!("p{} := for p{index} order lex/9\n", index + 1)).collect();
    let sources = [
        "for k in 0..1000000000 order shuffle { }".into(),
        "for k in 0..1000000000 order shells { }".into(),
        "for k in 0..1000000000000 where {k} > 1 { }".into(),
        "for a in 0..1000000000000, k in pow2({a}) { }".into(),
        "for x in 0.0..1.0 order lhs/1000000000000 { }".into(),
        "for k in geometric_until(1, 2, inf) { }".into(),
        "for k in linear_steps(0, 1, 1000000000000) { }".into(),
        "for k in cycle(0..9, 1000000000000) { }".into(),
        "for k in concat(0..1T) { }".into(),
        "for k in concat(0.0..1.0..1e-12) { }".into(),
        "for k in bucket(\"1000000000000:a\") { }".into(),
        "for k in partitions(\"1,...\", 1000000000000) { }".into(),
        "for k in partitions(\"0x1000000000000\") { }".into(),
        "for k in partitions(\"zipf:1,1000000000000\") { }".into(),
        format!("for k in {}0..2{} {{ }}", "reverse(".repeat(10_000), ")".repeat(10_000)),
        format!("for {}k in 0..2{} {{ }}", "[ for ".repeat(10_000), " ]".repeat(10_000)),
        format!("for {} {{ }}", (0..10_000).map(|index| format!("k{index} in 1")).collect::<Vec<_>>().join(", ")),
        format!("p0 := for k in 0..2\n{chain}for p1000 {{ }}"),
    ];
    for source in sources {
        let message = opened(&source).unwrap_err();
        assert!(message.contains("limit"), "{message}");
    }
}

#[test]
fn long_chains_do_not_recurse() {
    let dependent: String = (0..255).map(|index| format!(", k{} in k{index}", index + 1)).collect();
    assert_eq!(opened(&format!("for k0 in 0..2{dependent} {{ }}")), Ok(2));
    assert_eq!(opened(&format!("for k in 0..3 where {}{{k}} == 1 {{ }}", "{k} > 5 || ".repeat(10_000))), Ok(1));
    assert_eq!(opened(&format!("for {}k in 1 {{ }}", "k in 0..2, ".repeat(10_000))), Ok(20_001));
    assert!(opened(&format!("for k in 0..3 where {}{{k}}{} {{ }}", "(".repeat(10_000), ")".repeat(10_000))).is_err());
}

fn garbled(random: &mut Gen, text: &str, pieces: &str) -> String {
    let (pieces, mut characters): (Vec<_>, Vec<_>) =
        (pieces.split('|').collect(), text.chars().map(String::from).collect());
    for _ in 0..=u8::arbitrary(random) % 2 {
        let place = usize::arbitrary(random) % characters.len();
        let piece = *random.choose(&pieces).unwrap();
        characters[place] =
            if bool::arbitrary(random) { piece.into() } else { format!("{}{piece}", characters[place]) };
    }
    characters.concat()
}

#[test]
fn garbled_headers_build_and_open_or_are_refused() {
    const HEADERS: &[&str] = &[
        "a in 0..=9 step 2, b in \"x y\" where {a} in [2, {n}] && !({b} < 'y') order shells(count=3)",
        "[ for (a, b) in zip_cycle(fib({n}), [1, 2]), for a in n, b in {w} ] order lex/9",
        "a in concat(take(1..9..2, 2), [1 + 1, \"3 4\"...], bucket(\"2:5\")) where {a} % 2 order halton/3",
        "a in gamma(2, 1) on 0.5..=4.0, b in -1.0..1.0, c in 0..2 where {a} > 1e0 order lhs(count=3, seed=1)",
        "p in partitions(\"*/{n}\", 30), a in subdivide(p, 2), b in w.partitions",
    ];
    const PIECES: &str =
        "| |,|.|..|(|)|[|]|{|}|\"|'|é|-|0|99999999999999999999|inf|nan| in | where | order |for |{n}|!|<|=|/|#";
    let (mut random, mut options, mut built) = (Gen::from_size_and_seed(9, 4), Options::default(), 0);
    (options.limits.table_entries, options.limits.partitions) = (100, 100);
    for header in HEADERS {
        let source = format!("n := 3\nw := '5'\nq := for {header}\nfor q {{ }}");
        Compiler::new(&source).lower().unwrap_or_else(|error| panic!("{error}"));
    }
    for header in HEADERS.iter().cycle().take(5000) {
        let source = format!("n := 3\nw := '5'\nq := for {}\nfor q {{ }}", garbled(&mut random, header, PIECES));
        if let Ok(mut kernel) = Compiler::new(&source).options(options.clone()).compile_with(Engine::Interpreter) {
            behaviour(&mut *kernel);
            built += 1;
        }
    }
    assert!(built > 200, "only {built} were built");
}

#[test]
fn partitions_of_garbled_specs_are_in_order_and_inside_the_extent() {
    const SPECS: &[&str] = &["10%x2,~5,0.1,*", "3,30%,... in 5..90%", "1,*/geom:3,0.5", "*/7", "mul:2,3", "0.25..75%"];
    let (mut random, mut resolved) = (Gen::from_size_and_seed(9, 5), 0);
    for spec in SPECS.iter().cycle().take(3000) {
        let spec = garbled(&mut random, spec, "| |,|.|..|*|/|%|x|~|:|é|0|9|e9|-|inf| in ");
        let extent = *random.choose(&[0, 1, 100, 1000, (1 << 53) + 3, u64::MAX]).unwrap();
        let Ok(list) = PartitionList::resolve(&spec, extent) else { continue };
        let boundaries = list.iter().flat_map(|partition| [partition.start, partition.end]).chain([extent]);
        assert!(boundaries.is_sorted(), "{spec:?} of {extent}: {list}");
        resolved += 1;
    }
    assert!(resolved > 100, "only {resolved} were resolved");
}
