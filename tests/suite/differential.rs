//! Random programs and host calls, on every engine against the interpreter. `docs/fuzzing.md` has the long runs.

use dynadat::fuzzing::{Breadth, Case, Census, CompareError, Dialect, HostCall, Workshop, compare, round_trip, script};
use dynadat::{Compiler, Node, Options, Purity, Registry, RowFormat, Value};
use quickcheck::{Gen, QuickCheck, TestResult};

use crate::common::files;
use crate::random::Random;

thread_local! {
    static WORKSHOP: Workshop = Workshop::new().unwrap();
}

fn check(cases: u64, property: impl quickcheck::Testable) {
    // Nine cases in ten must build, since the others are discarded.
    let runner = QuickCheck::new().rng(Gen::from_size_and_seed(400, 1)).tests(cases).max_tests(cases * 10 / 9);
    runner.min_tests_passed(cases).quickcheck(property);
}

fn agrees(workshop: &Workshop, case: Case, turn: u64) -> TestResult {
    let run = |case: &Case| workshop.compare(case, Breadth::Covering(turn));
    match run(&case) {
        Ok(_) => TestResult::passed(),
        Err(CompareError::Differs(_)) => {
            let case = case.shrunk(|case| matches!(run(case), Err(CompareError::Differs(_))));
            panic!("{}\n{case}", run(&case).unwrap_err())
        }
        Err(_) => TestResult::discard(),
    }
}

/// A seed, which shrinking would only trade for an unrelated program.
#[derive(Clone, Debug)]
struct Seed(u64);

impl quickcheck::Arbitrary for Seed {
    fn arbitrary(source: &mut Gen) -> Self {
        Self(u64::arbitrary(source) ^ u64::arbitrary(source).rotate_left(32))
    }
}

#[test]
fn every_engine_agrees_with_the_interpreter() {
    fn property(Seed(seed): Seed) -> TestResult {
        WORKSHOP.with(|workshop| agrees(workshop, workshop.case_from_seed(seed, Dialect::Full), seed))
    }
    check(200, property as fn(Seed) -> TestResult);
}

#[test]
fn every_kind_of_batch_agrees_with_the_interpreter() {
    let workshop = Workshop::new().unwrap();
    let is_long = |call: &HostCall| matches!(call, HostCall::Fill(_, 200.., _));
    let is_single = |call: &HostCall| matches!(call, HostCall::Fill(_, 1, _));
    let cases_with = |is_wanted: fn(&HostCall) -> bool| {
        let cases = (0..).map(|seed| (seed, workshop.case_from_seed(seed, Dialect::Full)));
        cases.filter(move |(_, case)| case.calls.iter().any(is_wanted))
    };
    let census = Census::of(|| {
        for (seed, case) in cases_with(is_long).take(150).chain(cases_with(is_single).take(6)) {
            agrees(&workshop, case, seed);
        }
    });
    assert!(census.batches.iter().all(|&(_, count)| count > 0), "{:?}", census.batches);
}

#[test]
fn nearly_every_program_builds() {
    let workshop = Workshop::new().unwrap();
    let builds = |seed: &u64| {
        let Ok(module) = workshop.lower(&workshop.case_from_seed(*seed, Dialect::Full)) else { return false };
        Compiler::from_module(module)
            .options(workshop.options().clone())
            .compile_with(dynadat::Engine::Interpreter)
            .is_ok()
    };
    let built = (0..1000).filter(builds).count();
    assert!(built >= 970, "only {built} of 1000 programs build");
}

#[test]
fn the_census_sees_through_modules_and_splices() {
    let source = "item(k: u64) -> (t: str) := { tile t := \"<${k}>\" }\nunused(k: u64) -> (r: u64) := { r := k ?? 1 }\n\
        tile inner := \"${item(n)}\"\ntile doc : json := [@for k in 0..2 where {k} && {k} { ${inner} }]";
    let case = Case::new(format!("input n: u64\n{source}"), vec![HostCall::Pull(vec!["inner".into(), "doc".into()])]);
    let census = Census::of(|| _ = WORKSHOP.with(|workshop| workshop.compare(&case, Breadth::Native(0)).unwrap()));
    let reached = |pair: &str| census.pairs.iter().find(|(name, _)| name == pair).unwrap().1;
    assert!(["Tile in Module", "Module in TileFor", "Tile in Splice", "Logic in Predicate"].into_iter().all(reached));
    assert!(!["TileFor in Module", "Fallback in Module", "Tile in Predicate"].into_iter().any(reached));
    assert_eq!(census.documents, 1);
}

#[test]
fn a_json_tile_that_is_no_json_is_a_difference() {
    // A host's node may hide any of the library's, and this one spoils what the compiler relies on.
    let mut registry = Registry::default();
    let keeping = |text: &str| text.to_owned();
    registry.register(Node::function("__without_loose_commas(json: str) -> str", "Keeps them.", keeping)).unwrap();
    let case: Case = "| input n: u64\n| tile t : json := [1, @if n { 2 }]\nat 0\npull t".parse().unwrap();
    WORKSHOP.with(|workshop| workshop.compare(&case, Breadth::Native(0))).unwrap();
    let outcome = Workshop::with_registry(registry).unwrap().compare(&case, Breadth::Native(0));
    let difference = outcome.unwrap_err().difference().unwrap();
    assert_eq!((&*difference.expected, &*difference.found), ("valid JSON", "[1, ]"));
}

#[test]
fn a_json_tile_of_any_shape_is_refused_or_gives_json() {
    const PIECES: [&str; 24] = [
        "1",
        "0",
        "-",
        ".",
        "e",
        ",",
        ",",
        ":",
        "\"",
        "\\",
        "\"k\"",
        "[",
        "]",
        "[1]",
        "null",
        "${n}",
        "${x}",
        "${s}",
        "${n | 02}",
        "${x | .1}",
        "${s | >4}",
        "@if n { # } ",
        "@if n > 1 { # } @else { # } ",
        "@for w in s { # } ",
    ];
    fn shape(random: &mut Random, depth: usize) -> String {
        let mut text = String::new();
        for _ in 0..=random.below(3) {
            let piece = random.pick(&PIECES[..if depth == 0 { 21 } else { 24 }]);
            text.extend(piece.split_inclusive('#').map(|part| match part.strip_suffix('#') {
                Some(before) => before.to_owned() + &shape(random, depth - 1),
                None => part.into(),
            }));
        }
        text
    }
    let calls = "pull t\nset x f64 -0.5\nset s str \"\"\npull t\nat 1\npull t\nset x f64 NaN\nset s str \"a \\\" 7\"\nat 12\npull t\n\
        set x f64 1e21\npull t\nat 0\npull t";
    let (mut random, mut built) = (Random::new(1), 0);
    for _ in 0..2000 {
        let tile = random.pick(&["[#]", "[1, #]", "[\"#\"]", "{\"a\": #}", "#"]).replace('#', &shape(&mut random, 2));
        let case =
            format!("| input n: u64\n| extern x: f64\n| extern s: str\n| tile t : json := <<<{tile} >>>\n{calls}");
        match WORKSHOP.with(|workshop| workshop.compare(&case.parse().unwrap(), Breadth::Native(7))) {
            Ok(_) => built += 1,
            Err(CompareError::Refused(_)) => {}
            Err(other) => panic!("{other}\n{tile}"),
        }
    }
    assert!(built > 200, "only {built} were built");
}

#[test]
fn any_bytes_are_a_program_that_agrees() {
    fn property(Seed(seed): Seed) -> TestResult {
        let bytes: Vec<u8> = quickcheck::Arbitrary::arbitrary(&mut Gen::from_size_and_seed(400, seed));
        WORKSHOP.with(|workshop| agrees(workshop, workshop.case_from_bytes(&bytes, Dialect::Full), seed))
    }
    check(50, property as fn(Seed) -> TestResult);
}

#[test]
fn text_and_bytecode_are_a_fixed_point() {
    fn property(Seed(seed): Seed) -> TestResult {
        WORKSHOP.with(|workshop| {
            let case = workshop.case_from_seed(!seed, Dialect::Full);
            let Ok(module) = workshop.lower(&case) else { return TestResult::discard() };
            let trip = round_trip(&module, workshop.options());
            trip.map_or_else(|difference| TestResult::error(format!("{difference}\n{case}")), |_| TestResult::passed())
        })
    }
    check(100, property as fn(Seed) -> TestResult);
}

#[test]
fn the_workloads_agree_everywhere() {
    for file in files("benches/workloads", "polydat") {
        let module = Compiler::new(&std::fs::read_to_string(&file).unwrap()).lower().unwrap();
        let agreement = compare(&module, &Options::default(), &script(&module, 0), Breadth::Covering(0));
        agreement.unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    }
}

#[test]
fn nans_the_order_of_failures_and_an_empty_selection_agree_everywhere() {
    let pulls = |names: &[&str]| {
        let pull = HostCall::Pull(names.iter().map(|&name| name.into()).collect());
        (0..4).flat_map(|cycle| [HostCall::At(vec![cycle]), pull.clone()]).collect()
    };
    let signalling = "__f16_to_f64(__bytes_to_f16(byte_slice(u64_to_bytes(cycle + 0x7c01), 0, 2)))";
    let nans = "a := reg_splat_i64(cycle + 0x7ff000017f800001)\nb := reg_splat_i64(!cycle)";
    let cases = [
        Case::new(format!("x := {signalling}\na := x ** 0.0\nb := 1.0 ** x"), pulls(&["a", "b"])),
        Case::new(format!("{nans}\nc := reg_add_f64(a, b)\nd := reg_mul_f32(b, a)"), pulls(&["c", "d"])),
        Case::new("p := div_wire(1, cycle)\nq := mod_wire(2, cycle)\nr := p + q\ns := q * r", pulls(&["s"])),
        Case::new("input cycle", vec![HostCall::Select(Vec::new()), HostCall::Write(RowFormat::JsonLines, 0, 70)]),
    ];
    for case in cases {
        let outcome = WORKSHOP.with(|workshop| workshop.compare(&case, Breadth::Exhaustive));
        outcome.unwrap_or_else(|error| panic!("{error}\n{case}"));
    }
}

#[test]
fn a_row_leaves_no_step_current_that_it_passed_over() {
    let program = r#"| input n: u64
| extern e: u64 = 1
| extern s: str = "x"
| t := if n % 2 { "odd" } else { (if e { s } else { str_lower("{n}") }) + s }
"#;
    for rows in ["cycle 1", "row 1", "fill 0 70 masked", "fill_at 1 3 ;", "write csv 0 70"] {
        let case: Case = format!("{program}select t\npull t\n{rows}\nat 4\npull t").parse().unwrap();
        let outcome = WORKSHOP.with(|workshop| workshop.compare(&case, Breadth::Exhaustive));
        outcome.unwrap_or_else(|error| panic!("{error}\n{case}"));
    }
}

#[test]
fn a_pull_claims_no_bound_for_what_a_failed_row_left() {
    let program = r#"| input n: u64
| small := hash(n) as u8 as u64
| tile t := "@for k in 1..3 where {k} > 0 { @for w in small { + } }"
| y := if n % 2 { small } else { 7 }
| z := if n { 5 } else { length(str_upper("{small}")) }
"#;
    let case: Case = format!("{program}select t z\ncycle 0\npull t y z").parse().unwrap();
    let outcome = WORKSHOP.with(|workshop| workshop.compare(&case, Breadth::Exhaustive));
    assert_eq!(outcome.unwrap_or_else(|error| panic!("{error}")).failures, 3);
}

/// A workshop with a node that never gives the same twice.
fn drifting_workshop() -> Workshop {
    let (mut registry, calls) = (Registry::default(), std::sync::atomic::AtomicU64::new(0));
    let drifting = move |n: u64| n ^ calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    let node = Node::function("drifting(n: u64) -> u64", "Never the same.", drifting);
    registry.register(node.with_purity(Purity::Nondeterministic)).unwrap();
    Workshop::with_registry(registry).unwrap()
}

#[test]
fn a_node_that_changes_between_runs_is_caught_traced_and_shrunk() {
    let workshop = drifting_workshop();
    let difference = |case: &Case| workshop.compare(case, Breadth::Covering(0)).err()?.difference();
    let mut case = Case::new("a := hash(cycle)\nb := hash(drifting(hash(cycle) + 2) % 1000)\nc := a + 1\n", Vec::new());
    case.calls = script(&workshop.lower(&case).unwrap(), 0);
    let culprit = workshop.culprit(&case, &difference(&case).unwrap()).unwrap();
    assert_eq!(culprit.to_string(), "`drifting` in `b`, at 2:11");
    let case = case.shrunk(|case| difference(case).is_some());
    assert_eq!(case.source, "b := drifting(1 + 2)\n");
    assert!(case.calls.len() <= 2 && !case.calls.contains(&HostCall::Leave), "{case}");
}

#[test]
fn a_hosts_node_is_generated_and_without_it_nothing_agrees() {
    let workshop = drifting_workshop();
    let cases = (0..2000).map(|seed| workshop.case_from_seed(seed, Dialect::Full));
    let differs = |case: &Case| matches!(workshop.compare(case, Breadth::Covering(0)), Err(CompareError::Differs(_)));
    let case = cases.filter(|case| case.source.contains("drifting(")).find(differs).unwrap();
    let outcome = WORKSHOP.with(|plain| plain.compare(&case, Breadth::Covering(0)));
    assert!(
        matches!(&outcome, Err(CompareError::Refused(error)) if error.to_string().contains("drifting")),
        "{outcome:?}"
    );
}

#[test]
fn a_case_prints_and_parses_back() {
    let generated = (0..100).map(|seed| WORKSHOP.with(|workshop| workshop.case_from_seed(seed, Dialect::Full)));
    let odd_calls = vec![
        HostCall::Pull(vec!["a b".into(), String::new(), "\"😀".into()]),
        HostCall::Set("x".into(), Value::F64(94.39999999999999)),
        HostCall::Set("x".into(), Value::Bytes(Vec::new())),
        HostCall::FillAt(vec![Vec::new(), vec![1]]),
        HostCall::FillAt(Vec::new()),
    ];
    for case in generated.chain([Case::new("a := 1\r\n\n  # no line end", odd_calls)]) {
        let text = case.to_string();
        let parsed: Case = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_eq!(parsed.to_string(), text);
        // A handle equals only itself.
        assert!(parsed == case || text.contains(" handle"), "{text}");
    }
    for line in ["at x", "set e", "set e u64 -1", "fill 0 99999999999", "write xml 0 1", "source 1", "y := 1"] {
        assert!(format!("| a := 1\n{line}").parse::<Case>().unwrap_err().to_string().starts_with("line 2: "), "{line}");
    }
}

#[test]
fn scripts_reach_the_programs_constants_and_their_neighbours() {
    let source = "input n: u64\nextern s: str\ny := n == 1000003\nz := s == \"open sesame\"";
    let module = Compiler::new(source).lower().unwrap();
    let calls: Vec<_> = (0..32).flat_map(|seed| script(&module, seed)).collect();
    for cycle in 1000002..=1000004 {
        assert!(calls.contains(&HostCall::At(vec![cycle])), "{cycle}");
    }
    assert!(calls.contains(&HostCall::Set("s".into(), "open sesame".into())));
}

#[test]
fn chance_clocks_and_logs_do_not_count_as_differences() {
    let source = "volatile n := log_info(random_range(0, 1G) + elapsed_millis() + current_epoch_millis() + cycle)";
    let module = Compiler::new(source).lower().unwrap();
    compare(&module, &Options::default(), &script(&module, 0), Breadth::Exhaustive).unwrap();
    let mut kernel = dynadat::compile("volatile now := current_epoch_millis()").unwrap();
    assert!(kernel.pull("now").unwrap().as_ref().as_u64() > Some(1 << 40), "the clock runs again afterwards");
}

#[test]
fn side_channels_run_as_often_as_in_pulls() {
    let in_a_predicate = "| input n: u64\n\
        | tile t := <<<@for k in 0..3 where log_info({k}) < 9 / (2 - {k}) { ${k} ${n} }>>>\n\
        select t\nfill 0 1\nrow 2\nleave\n";
    let under_a_cursor = "| for x in 0..2 {\n| cursor q = range(0, 100)\n| y := log_info(q.ordinal)\n\
        | z := cycle + q.ordinal\n| }\n\
        enter 0 1\nselect y\nfill_at 4 5 6 7 8 9 10 11 12 13 14 15 ;\nleave\n\
        select z\nfill_at 4 5 6 7 8 9 10 11 12 13 14 15 ;\nleave\npull y\nselect z\nrow 3\nleave\npull y\n";
    for case in [in_a_predicate, under_a_cursor] {
        let case: Case = case.parse().unwrap();
        WORKSHOP.with(|workshop| workshop.compare(&case, Breadth::Exhaustive)).unwrap();
    }
}
