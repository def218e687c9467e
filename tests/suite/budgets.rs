//! The budgets of work and memory. Each test asserts what is refused, and never how long that takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use dynadat::{
    AtMost, Body, BuildError, Code, Compiler, Cost, Costs, Engine, Kernel, Limits, LoadOptions, Module, Node, Options,
    Program, Provenance, RowFormat, SharedCell, Value, ValueRef,
};

use crate::common::{behaviour, engines, files, kernel, with_nodes};

fn under(limits: Limits) -> Options {
    let mut options = Options::default();
    options.limits = limits;
    options
}

fn untrusted() -> Options {
    under(Limits::untrusted())
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    format!("input n: u64\n{}", (0..count).map(|index| line(index) + "\n").collect::<String>())
}

/// What `observe` gives, which must be the same on every engine, from source, from IR text and from bytecode.
#[track_caller]
fn agreed<T: PartialEq + std::fmt::Debug>(
    source: &str,
    options: &Options,
    observe: impl Fn(Result<Program, BuildError>) -> T,
) -> T {
    let module = Compiler::new(source).options(options.clone()).lower().unwrap();
    let mut loading = LoadOptions::default();
    (loading.limits, loading.registry) = (options.limits, options.registry.clone());
    let from_text = Module::from_text(&module.to_text().unwrap(), &loading).unwrap();
    let from_bytecode = Module::from_bytecode(&module.to_bytecode().unwrap(), &loading).unwrap();
    let expected = observe(Compiler::new(source).options(options.clone()).program(Engine::Interpreter));
    for (engine, module) in engines().into_iter().rev().zip([from_bytecode, from_text, module]) {
        assert_eq!(
            observe(Compiler::from_module(module).options(options.clone()).program(engine)),
            expected,
            "{engine}"
        );
    }
    expected
}

#[track_caller]
fn assert_refused(source: &str, options: &Options, limit: &str) {
    let (code, message, hint, position) = agreed(source, options, |built| {
        let refusal = built.expect_err("it was built").diagnostics()[0].clone();
        (refusal.code, refusal.message, refusal.hint, refusal.position)
    });
    assert!(code == Code::Budget && message.contains(&format!("`{limit}`")), "{message}");
    assert!(hint.unwrap().contains(&format!("--limits {limit}=")) && position.is_some(), "{message}");
}

/// The failure of each of these rows of `y`, if it fails: by a pull, by a row, and in a batch.
#[track_caller]
fn failures(source: &str, options: &Options, cycles: &[u64]) -> Vec<Option<String>> {
    agreed(source, options, |built| {
        let program = built.unwrap();
        let (mut kernel, mut selection) = (program.create_kernel().unwrap(), program.create_selection(&["y"]).unwrap());
        let failure = |&cycle: &u64| {
            kernel.set_inputs(&[cycle]);
            let pulled = kernel.pull("y").err().map(|error| error.to_string());
            let row = selection.row(cycle).err().map(|error| error.to_string());
            let batch = selection.write_rows(RowFormat::Csv, cycle, 4, &mut String::new()).err();
            assert_eq!(pulled.is_some(), row.is_some());
            assert!(row.is_none() || batch.map(|error| error.to_string()) == row);
            row
        };
        cycles.iter().map(failure).collect()
    })
}

#[track_caller]
fn assert_fails_only_last(source: &str, options: &Options, cycles: &[u64], limit: &str) {
    let mut failures = failures(source, options, cycles);
    let last = failures.pop().unwrap().expect("the last row did not fail");
    assert!(last.contains(&format!("`{limit}`")) && last.contains("--limits") && last.contains("in `"), "{last}");
    assert!(failures.iter().all(Option::is_none), "{failures:?}");
}

fn costs(source: &str, options: &Options) -> Costs {
    let costs = |engine| Compiler::new(source).options(options.clone()).program(engine).unwrap().costs();
    let all: Vec<_> = engines().into_iter().map(costs).collect();
    assert!(all.iter().all(|costs| *costs == all[0]), "{all:?}");
    all[0]
}

#[test]
fn many_costly_calls_are_refused_at_build() {
    let calls = |count| lines(count, |i| format!("v{i} := n_of(n + {i}, 3, 65536)"));
    assert_refused(&calls(120), &untrusted(), "row_work");
    assert!(costs(&calls(10), &untrusted()).is_known);
    let mut realtime = untrusted();
    realtime.target = realtime.target.realtime();
    assert_refused(&calls(120), &realtime, "row_work");
}

#[test]
fn a_refusal_names_the_limit_the_place_and_the_fix() {
    let source = "input n: u64\nkey := hash(n)\ny := char_buf(key, \"a-z\", 1M)";
    let error = Compiler::new(source).options(untrusted()).program(Engine::Auto).unwrap_err();
    expect_test::expect![[r#"
        program:3:6: [T004] a row, at 20000202, is past the limit `row_work` of 3000000 units of work; `char_buf` in `y` takes 8000000
          | y := char_buf(key, "a-z", 1M)
          |      ^
          hint: if that is meant, raise `limits.row_work` in the options, or pass `--limits row_work=N`"#]]
    .assert_eq(&error.to_string());
}

#[test]
fn a_call_in_a_projection_counts_for_each_tuple() {
    let holes: String = (0..120).map(|i| format!("${{n_of(n + a + {i}, 3, 65536)}}")).collect();
    let tile = |count: u32| format!("input n: u64\ntile y := \"@for a in 0..{count} {{{holes}}}\"");
    assert_refused(&tile(990), &untrusted(), "row_work");
    assert_refused(&tile(9900), &Options::default(), "row_work");
}

#[test]
fn large_images_are_refused_before_they_are_made() {
    let images = |count, size| lines(count, |i| format!("v{i} := char_image_extract(n, \"a-z\", {size}, 10, {i})"));
    let error = Compiler::new(&images(8, "200M")).options(untrusted()).program(Engine::Auto).unwrap_err();
    assert!(error.to_string().contains("`text_bytes`"), "{error}");
    let mut options = untrusted();
    options.limits.text_bytes = 1 << 28;
    assert_refused(&images(8, "200M"), &options, "program_bytes");
    assert_refused(&images(20, "1M"), &untrusted(), "build_work");
}

#[test]
fn ten_long_strings_are_refused_under_the_defaults() {
    let strings = lines(10, |i| format!("v{i} := char_buf(n + {i}, \"a-z\", 200M)"));
    assert_refused(&strings, &Options::default(), "kernel_bytes");
}

#[test]
#[cfg(feature = "regex")]
fn costly_regexes_are_refused_at_build() {
    let slow_to_search = "input n: u64\ny := regex_replace(char_buf(n, \"ab\", 5000), \"[ab]*a[ab]{200}c|a\", \"x\")";
    assert_refused(slow_to_search, &untrusted(), "row_work");
    let slow_to_compile = lines(100, |i| format!("v{i} := regex_match(\"{{n}}\", '\\w{{150}}x')"));
    assert_refused(&slow_to_compile, &untrusted(), "build_work");
    assert_refused(
        "input n: u64\ny := regex_match(\"{n}\", '(?i)\\p{Any}\\p{Any}\\p{Any}\\p{Any}')",
        &untrusted(),
        "build_work",
    );
}

#[test]
#[cfg(feature = "regex")]
fn a_replacement_pays_for_how_far_its_searches_go() {
    let replacing = |pattern| format!("input n: u64\ny := regex_replace(repeat(\"a \", n), '{pattern}', \"\")");
    assert_eq!(failures(&replacing(" +"), &untrusted(), &[1, 700]), [None, None]);
    // Each search reads on to the end, to see that there is no `c`.
    assert_fails_only_last(&replacing(".*c|a"), &untrusted(), &[1, 700], "row_work");
}

#[test]
#[cfg(feature = "regex")]
fn a_regex_s_caches_take_nothing_from_its_text() {
    let source =
        "extern s: str = \"a b7\"\n".to_owned() + &lines(40, |i| format!("v{i} := regex_extract(s, 'b({i})')"));
    assert!(!costs(&source, &untrusted()).is_known);
    assert_eq!(kernel(&source, &untrusted(), Engine::Auto).pull("v7").unwrap(), "7".into());
}

#[test]
fn a_size_that_only_a_row_knows_fails_that_row() {
    let drawn = "input n: u64\ny := char_buf(n, \"a-z\", n)";
    assert!(!costs(drawn, &untrusted()).is_known);
    assert_fails_only_last(drawn, &untrusted(), &[0, 20_000, 900_000], "row_work");
    let mut roomy = untrusted();
    (roomy.limits.row_work, roomy.limits.kernel_bytes) = (u64::MAX, 1 << 20);
    assert_fails_only_last(drawn, &roomy, &[0, 20_000, 900_000], "kernel_bytes");
    let guarded = "input n: u64\ny := if n < 100 { char_buf(n, \"a-z\", n) } else { \"none\" }";
    assert_eq!(failures(guarded, &untrusted(), &[5, 900_000]), [None, None]);
    let doubled = lines(40, |i| format!("v{} := \"{{v{i}}}{{v{i}}}\"", i + 1)) + "v0 := \"{n}\"\ny := v40";
    assert_fails_only_last(&doubled, &untrusted(), &[1], "row_work");
}

#[test]
fn a_late_projection_keeps_a_tally() {
    let tile =
        |rest| format!("input n: u64\nwords := repeat(\"900 \", n % 4096)\ntile y := <<<@for a in words {rest}>>>");
    // The second rendering has its tuples already, and pays for them again.
    assert_fails_only_last(&tile("{${n_of(hash(a), 3, 4096)}}"), &untrusted(), &[0, 50, 50, 1000], "row_work");
    assert_fails_only_last(&tile("{${ascii(char_buf(n, 'a', a as u64))}}"), &untrusted(), &[50, 1000], "row_work");
    let sieve = tile("where ascii(char_buf(1, 'a', length({a}) * 300)) == 3 {${a}}");
    assert_fails_only_last(&sieve, &untrusted(), &[50, 1000], "row_work");
}

#[test]
fn opening_a_for_costs_at_most_a_row() {
    let opened = |count: &str, options| {
        let source = format!("for k in 0..{count} where {{k}} % 7 == 9 {{ v := k }}");
        agreed(&source, options, |built| {
            built.unwrap().create_kernel().unwrap().traverse(0).err().map(|why| why.to_string())
        })
    };
    let (tight, usual) = (untrusted(), Options::default());
    assert_eq!(opened("1000", &tight), None);
    assert!(opened("1000000", &tight).unwrap().contains("`row_work`"));
    assert!(opened("4000000000", &usual).unwrap().contains("`row_work`"));
}

#[test]
fn constants_pay_for_what_they_really_take() {
    let repeats =
        |count, text: &str| lines(count, |i| format!("v{i} := ascii(repeat(\"{i}\", length(\"{text}\") * 1000))"));
    assert!(costs(&repeats(20, "ab"), &untrusted()).is_known);
    let mut options = untrusted();
    options.limits.build_work = 10_000_000;
    assert_refused(&repeats(20, &"a".repeat(100)), &options, "build_work");
}

fn longest_input(kernel: &dyn Kernel) -> usize {
    kernel.fork().into_program().costs().input_bytes.unwrap() as usize
}

#[test]
fn an_input_is_bounded_where_it_is_written() {
    let source = "extern s: str = \"\"\nshared t := \"\"\ny := hash(\"{s}:{t}\") + length(s)";
    for options in [untrusted(), Options::default()] {
        assert!(costs(source, &options).is_known);
    }
    assert!(costs(source, &Options::default()).input_bytes >= Some(100_000_000));
    for engine in engines() {
        let mut kernel = kernel(source, &untrusted(), engine);
        let (fitting, too_long) = ("a".repeat(longest_input(&*kernel)), "a".repeat(longest_input(&*kernel) + 1));
        for name in ["s", "t"] {
            kernel.set_input(name, fitting.as_str().into()).unwrap();
            let error = kernel.set_input(name, too_long.as_str().into()).unwrap_err().to_string();
            assert!(error.contains(&format!("`{name}` takes at most")) && error.contains("`kernel_bytes`"), "{error}");
        }
        kernel.pull("y").unwrap();
        let (_, cell) = kernel.shared_cells().remove(0);
        assert!(cell.set(ValueRef::Str(&too_long)).unwrap_err().to_string().contains("takes at most"));
        let foreign = SharedCell::new(dynadat::PortType::Str);
        foreign.set(ValueRef::Str(&too_long)).unwrap();
        assert!(kernel.attach_shared_cell("t", foreign).unwrap_err().to_string().contains("takes at most"));
    }
}

#[test]
fn an_argument_is_bounded_in_bytes() {
    for engine in engines() {
        let source = "extern v: vec_f32\nextern d: dyn\ny := length(v) + length(type_of(d))";
        let program = Compiler::new(source).options(untrusted()).program(engine).unwrap();
        let most = program.costs().input_bytes.unwrap() as usize;
        let mut function = program.untyped_function(&["v", "d"], &["y"]).unwrap();
        let (floats, text) = (vec![0.0; most / 4 + 1], "a".repeat(most + 1));
        assert!(function.call(&[ValueRef::VecF32(&floats[1..]), ValueRef::Str(&text[1..])]).is_ok());
        for (name, floats, text) in [("v", &floats[..], ""), ("d", &[], &text[..])] {
            let error = function.call(&[ValueRef::VecF32(floats), ValueRef::Str(text)]).unwrap_err().to_string();
            assert!(error.starts_with(&format!("`{name}` takes at most {most} bytes")), "{error}");
        }
    }
}

#[test]
fn what_a_program_writes_to_an_input_is_bounded_too() {
    let outer = "extern seed: u64 = 1\ntext := char_buf(seed, \"a\", 60000)\n";
    let readers = "@for i in 0..100 {${kept}}";
    let options = untrusted();
    let captured = format!("{outer}const kept := text\ntile y := \"{readers}\"");
    let failure = agreed(&captured, &options, |built| built.unwrap().create_kernel().err().unwrap().to_string());
    assert!(failure.contains("`kept`") && failure.contains("takes at most"), "{failure}");

    let cascaded = format!("{outer}kept := text\nfor k in 0..3 {{ tile y := \"{readers}\" }}");
    let (failure, batched) = agreed(&cascaded, &options, |built| {
        let program = built.unwrap();
        let (traversal, mut batch) =
            (program.create_kernel().unwrap().traverse(0), program.batch_activations(0, &["y"]));
        let (traversal, batch) = (traversal.unwrap(), batch.as_mut().unwrap());
        let written = batch.write_rows(&traversal, 0..3, AtMost::rows(100), RowFormat::Csv, &mut String::new());
        (traversal.activation(0).err().unwrap().to_string(), written.unwrap().activations)
    });
    assert!(failure.contains("`kept` takes at most") && batched == 0, "{failure}");
}

#[test]
fn a_host_s_node_is_held_to_what_it_declares() {
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = runs.clone();
    let stars = Body::writer(move |out: &mut String, count: u64| {
        counted.fetch_add(usize::from(count > 1000), Ordering::Relaxed);
        out.extend((0..count).map(|_| '*'));
    });
    let table = Node::new("table(n: u64, #size: u64) -> u64", "", |call| {
        let size = call.u64(0) as f64;
        call.spend(Cost::new(size, 8.0 * size))?;
        call.declare_cost(move |_| Cost::new(size * 10.0, 0.0));
        Ok(Body::new(|n: u64| n))
    });
    let mut options = with_nodes([
        Node::with_body("declared(count: u64) -> str", "", stars.clone())
            .with_cost(|sizes| Cost::new(0.0, sizes.of(0))),
        Node::with_body("undeclared(count: u64) -> str", "", stars),
        table,
    ]);
    options.limits = Limits::untrusted();
    assert_fails_only_last("input n: u64\ny := declared(n)", &options, &[10, 1 << 40], "row_work");
    assert_eq!(runs.load(Ordering::Relaxed), 0);
    assert_fails_only_last("input n: u64\ny := undeclared(n)", &options, &[10, 400_000], "row_work");
    assert!(costs("input n: u64\ny := declared(n % 100) + table(n, 1000)", &options).is_known);
    assert_refused("input n: u64\ny := table(n, 4M)", &options, "program_bytes");
    assert_refused("input n: u64\ny := table(n, 1M)", &options, "row_work");
}

#[test]
fn a_program_builds_under_just_what_it_reports() {
    let source =
        "input n: u64\ny := upper(char_buf(n, \"a-z\", 5000))\nz := dist_normal(unit_interval(hash(n)), 0.0, 1.0)";
    let Costs { build_work, program_bytes, row_work, kernel_bytes, is_known, .. } = costs(source, &Options::default());
    assert!(is_known);
    let reported = [("build_work", build_work), ("program_bytes", program_bytes), ("row_work", row_work)];
    for (name, amount) in reported.into_iter().chain([("kernel_bytes", kernel_bytes)]) {
        let built = |amount| {
            let mut limits = Limits::default();
            assert!(limits.set(name, amount));
            Compiler::new(source).options(under(limits)).compile_with(Engine::Auto).map_err(|error| error.to_string())
        };
        assert!(matches!(built(amount).unwrap().pull("y"), Ok(Value::Str(_))), "{name}");
        assert!(built(amount / 64).err().unwrap().contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn the_provenance_mode_does_not_change_what_a_build_is_charged() {
    let source = r#"
        shown(n: u64, v: vec_f16) -> (t: str) := {
            tile t := <<<${n}>>>
        }
        listed(v: vec_f32) -> (t: str) := {
            tile t := <<<@for k in 1..3 where 1 { @for w in shown({k}, __vec_f32_to_vec_f16({v})) { . } }>>>
        }
        tile y := <<<@for k in 1..3 where length(listed(hash_vec({k}, 4))) { ${1} }>>>
    "#;
    let charged = |provenance| {
        let mut options = Options::default();
        options.provenance = provenance;
        costs(source, &options)
    };
    assert_eq!(charged(Provenance::Raw), charged(Provenance::Pull));
}

#[test]
fn every_shipped_program_runs_under_the_preset() {
    for file in ["examples", "benches/workloads"].into_iter().flat_map(|folder| files(folder, "polydat")) {
        let source = std::fs::read_to_string(&file).unwrap();
        let expected = behaviour(&mut *kernel(&source, &Options::default(), Engine::Interpreter));
        let found = agreed(&source, &untrusted(), |built| behaviour(&mut *built.unwrap().create_kernel().unwrap()));
        assert!(found == expected && costs(&source, &untrusted()).is_known, "{}", file.display());
    }
}

#[test]
#[cfg(feature = "cli")]
fn the_command_line_sets_limits_and_reports_costs() {
    let source = "input n: u64\ny := char_buf(n, \"a-z\", 500K)";
    let folder = crate::cli_folder::Folder::new(source);
    folder.output("compile p.polydat -o p.bin");
    for file in ["p.polydat", "p.bin"] {
        assert!(folder.error(&format!("check {file} --limits untrusted")).contains("`--limits row_work=N`"));
        let stats = folder.output(&format!("check {file} --limits untrusted,row_work=20M --stats"));
        let row_work = costs(source, &Options::default()).row_work;
        assert!(stats.contains(&format!("worst row: {row_work} units of work")), "{stats}");
    }
    assert!(folder.error("check p.bin --limits bytecode_bytes=10").contains("`bytecode_bytes`"));
    assert!(folder.error("check p.polydat --limits rows=1").contains("there is no limit `rows`"));
    assert!(folder.error("check p.polydat --limits row_work=much").contains("expected a number"));
    assert!(folder.error("check p.polydat --limits tight").contains("expected `untrusted`"));
}
