//! Huge programs end in their result or a diagnostic, under a 1 GB cap on memory and on a thread's usual stack. Each
//! prints the processor time and the heap that it took.

use dynadat::{Compiler, Engine, Limits, LoadOptions, Module, Options};

use crate::child::{cap, in_child, processor_time, scaled};
use crate::heap;

tests!(past_a_limit_the_refusal_names_it, each_limit_can_be_moved, below_the_limits_memory_is_linear);

const ENGINES: [Engine; 3] = [Engine::Interpreter, Engine::Closures, Engine::Native];

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

/// Pulls every output, selects `y` for a row, and opens any traversal.
fn run(source: &str, limits: Limits, engine: Engine) -> Result<(), Box<dyn std::error::Error>> {
    let mut options = Options::default();
    options.grants = dynadat::Grants::all();
    options.limits = limits;
    let mut kernel = Compiler::new(source).options(options).compile_with(engine)?;
    kernel.set_inputs(&[1]);
    kernel.eval()?;
    kernel.select(&["y"])?.row(2)?;
    (0..kernel.traversal_count()).try_for_each(|index| kernel.traverse(index).map(drop))?;
    Ok(())
}

/// Runs `work` under the caps, and gives its peak heap and its processor time in milliseconds.
fn capped(work: impl FnOnce() + Send) -> (usize, f64) {
    cap(libc::RLIMIT_AS as _, 1_000_000_000);
    let (thread, start) = (std::thread::Builder::new().stack_size(2 << 20), processor_time());
    let peak = heap::peak_of(|| std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap()));
    (peak, (processor_time() - start).as_secs_f64() * 1000.0)
}

/// What is tried, the limit that refuses it, and its source.
fn excesses() -> Vec<(&'static str, &'static str, String)> {
    const HUGE: u64 = 10_000_000_000;
    let doubled = |first: &str, next: &str| {
        let line = |i: usize| next.replace("NEXT", &format!("v{}", i + 1)).replace("LAST", &format!("v{i}"));
        format!("input n: u64\n{first}\n{}", lines(40, line))
    };
    let modules = "NEXT(a: u64) -> (r: u64) := { r := LAST(a) + LAST(a) }";
    let mut excesses = vec![
        ("ten strings of 200 MB", "kernel_bytes", lines(10, |i| format!("v{i} := char_buf(n + {i}, \"a-z\", 200M)"))),
        ("4 * 10^9 tuples filtered", "row_work", "y := n\nfor k in 0..4000000000 where {k} < 2 { v := k }".into()),
        ("a source of 65 MiB", "source_bytes", " ".repeat(65 << 20)),
        ("100,000 nested parentheses", "nesting", format!("y := {}n{}", "(".repeat(100_000), ")".repeat(100_000))),
        (
            "modules that double 40 times",
            "operations",
            doubled("v0(a: u64) -> (r: u64) := { r := hash(a) }", modules) + "y := v40(n)",
        ),
        ("tiles that double 40 times", "operations", doubled("tile v0 := \"${n}\"", "tile NEXT := \"${LAST}${LAST}\"")),
        ("a string that doubles 40 times", "text_bytes", doubled("v0 := \"{n}{n}{n}\"", "NEXT := \"{LAST},{LAST}.\"")),
        ("a constant that doubles 40 times", "text_bytes", doubled("v0 := \"1\"", "NEXT := \"{LAST}{LAST}\"")),
        (
            "escapes that double 40 times",
            "text_bytes",
            doubled("v0 := select_str(n, \"\\\"\", \"\")", "NEXT := escape_json(LAST)"),
        ),
        (
            "nested repeats of 10^12",
            "tile_repeats",
            "input n: u64\ntile y := \"${n}@for a in 0..10000 {@for b in 0..10000 {@for c in 0..10000 {x}}}\"".into(),
        ),
        ("10^10 tuples shuffled", "table_entries", format!("y := n\nfor k in 0..{HUGE} order shuffle {{ v := k }}")),
        ("quoting that doubles 40 times", "text_bytes", doubled("v0 := \"{n}\"", "NEXT := debug_repr(LAST)")),
        (
            "a series of 10^11 terms",
            "table_entries",
            "y := n\nfor k in geometric_until(1, 1.000000001, 1e43) { v := k }".into(),
        ),
        #[cfg(feature = "data-files")]
        ("an endless data file", "text_bytes", "y := file_line_at(n, \"/dev/zero\")".into()),
        #[cfg(feature = "json")]
        (
            "JSON text that doubles 40 times",
            "json_bytes",
            doubled("v0 := \"{n}\"", "NEXT := json_to_str(to_json(LAST))"),
        ),
        #[cfg(feature = "json")]
        (
            "a JSON tree that doubles 40 times",
            "json_bytes",
            doubled("v0 := to_json(n)", "NEXT := json_array(LAST, LAST)"),
        ),
        #[cfg(feature = "regex")]
        (
            "a replacement that doubles 40 times",
            "text_bytes",
            doubled("v0 := \"{n}\"", "NEXT := regex_replace(LAST, '^.*$', '$0$0')"),
        ),
    ];
    let sized = [
        ("text_bytes", "bytes_from_hash(hash(n), HUGE)"),
        ("text_bytes", "char_buf(n, \"a-z\", HUGE)"),
        ("width", "zero_pad_u64(n, HUGE)"),
        ("precision", "format_f64(to_f64(n), HUGE)"),
        ("text_bytes", "printf(\"{:1000000000}\", n)"),
        ("text_bytes", "byte_image_extract(n, HUGE, 32, 7)"),
        ("vector_elements", "hash_vec(n, HUGE)"),
        ("partitions", "partitions(\"linear:HUGE\", HUGE)"),
    ];
    excesses
        .extend(sized.map(|(limit, call)| (call, limit, format!("y := {}", call.replace("HUGE", &HUGE.to_string())))));
    excesses
}

fn past_a_limit_the_refusal_names_it() {
    let mut limits = Limits::default();
    limits.operations = scaled(limits.operations, 100);
    limits.text_bytes = scaled(limits.text_bytes, 1000);
    limits.table_entries = scaled(limits.table_entries, 1000);
    limits.json_bytes = scaled(limits.json_bytes, 1000);
    // The budgets would refuse some of these sooner.
    (limits.build_work, limits.row_work) = (u64::MAX, u64::MAX);
    (limits.program_bytes, limits.kernel_bytes) = (usize::MAX, usize::MAX);
    limits.tile_repeats = scaled(limits.tile_repeats, 1000);
    let is_refused = |(what, limit, source): &(&str, &str, String)| {
        let limits = if matches!(*limit, "kernel_bytes" | "row_work") { Limits::default() } else { limits };
        let refuse = |engine| {
            let error = run(source, limits, engine).unwrap_err().to_string();
            assert!(error.contains(&format!("`{limit}`")) && error.len() < 1000, "{what}, on {engine}: {error:.1000}");
        };
        let status = in_child(|| {
            let (peak, time) = capped(|| refuse(Engine::Native));
            capped(|| refuse(Engine::Interpreter));
            println!("  {what}: refused by `{limit}` in {time:.1} ms and {:.1} MB", peak as f64 / 1e6);
        });
        status.success()
    };
    let excesses = excesses();
    let unrefused: Vec<_> = excesses.iter().filter(|excess| !is_refused(excess)).map(|excess| excess.0).collect();
    assert!(unrefused.is_empty(), "{unrefused:?}");
}

fn each_limit_can_be_moved() {
    type Field = fn(&mut Limits) -> &mut usize;
    let long = format!("y := n{}", " + n".repeat(100));
    let cases: &[(&str, Field, &str)] = &[
        #[cfg(feature = "json")]
        ("json_bytes", |limits| &mut limits.json_bytes, "y := json_array(n, n)"),
        ("source_bytes", |limits| &mut limits.source_bytes, &long),
        ("operations", |limits| &mut limits.operations, &long),
        ("nesting", |limits| &mut limits.nesting, "y := ((((((((((((n))))))))))))"),
        ("text_bytes", |limits| &mut limits.text_bytes, "y := char_buf(n, \"a-z\", 100)"),
        ("vector_elements", |limits| &mut limits.vector_elements, "y := hash_vec(n, 100)"),
        ("table_entries", |limits| &mut limits.table_entries, "y := char_buf(n, ' -~', 1)"),
        ("tile_repeats", |limits| &mut limits.tile_repeats, "input n: u64\ntile y := \"@for k in 0..100 {${n}}\""),
        ("partitions", |limits| &mut limits.partitions, "y := partitions(\"linear:100\", 1000)"),
    ];
    for (name, field, source) in cases.iter().copied() {
        let outcome = |most, engine| {
            let mut limits = Limits::default();
            *field(&mut limits) = most;
            run(source, limits, engine).map_err(|error| error.to_string())
        };
        for engine in ENGINES {
            [1000, usize::MAX].into_iter().for_each(|most| assert_eq!(outcome(most, engine), Ok(()), "{name}"));
            for most in [0, 10] {
                let refusal = outcome(most, engine);
                assert!(
                    refusal.as_ref().is_err_and(|error| error.contains(&format!("`{name}`"))),
                    "{name}: {refusal:?}"
                );
            }
        }
    }
    let (bytecode, mut options) =
        (Compiler::new(&long).lower().unwrap().to_bytecode().unwrap(), LoadOptions::default());
    options.limits.bytecode_bytes = bytecode.len() - 1;
    assert!(Module::from_bytecode(&bytecode, &options).unwrap_err().to_string().contains("`bytecode_bytes`"));
    options.limits.bytecode_bytes *= 1000;
    Module::from_bytecode(&bytecode, &options).unwrap();
}

/// What is tried, its full size, and its source at a size.
type Shape = (&'static str, usize, fn(usize) -> String);

const SHAPES: [Shape; 9] = [
    ("a chain of bindings", 100_000, |size| {
        lines(size, |i| format!("v{} := hash(v{i})", i + 1)) + &format!("y := v{size}")
    }),
    ("independent bindings", 100_000, |size| lines(size, |i| format!("v{i} := hash(n + {i})")) + "y := v0"),
    ("a chain of steps that can fail", 100_000, |size| {
        lines(size, |i| format!("v{} := div_wire(v{i}, v0)", i + 1)) + &format!("y := v{size}")
    }),
    ("a chain of strings", 10_000, |size| {
        lines(size, |i| format!("v{} := select_str(n, \"{{n}}\", v{i})", i + 1)) + &format!("v0 := \"\"\ny := v{size}")
    }),
    ("`+` in one expression", 10_000, |size| format!("y := n{}", " + n".repeat(size))),
    ("module calls", 10_000, |size| {
        format!(
            "m(a: u64) -> (r: u64) := {{ r := hash(a) + 1 }}\n{}y := v0",
            lines(size, |i| format!("v{i} := m(n + {i})"))
        )
    }),
    ("holes in a tile", 10_000, |size| format!("input n: u64\ntile y := \"{}\"", "${n}, ".repeat(size))),
    ("repeats of a tile", 3_000_000, |size| format!("input n: u64\ntile y := \"@for k in 0..{size} {{${{k + n}},}}\"")),
    ("nested repeats of a tile", 3_000_000, |size| {
        format!("input n: u64\ntile y := \"@for a in 0..{} {{@for b in 0..100 {{${{a + b + n}},}}}}\"", size / 100)
    }),
];

fn below_the_limits_memory_is_linear() {
    let is_linear = |(what, size, source): Shape, engine| {
        let size = scaled(size, if size > 100_000 { 200 } else { size / 2000 });
        let measure = |size| {
            let source = source(size);
            capped(|| run(&source, Limits::default(), engine).unwrap())
        };
        let status = in_child(|| {
            run("y := hash(n)", Limits::default(), engine).unwrap();
            let [(small, short), (large, long)] = [size / 10, size].map(measure);
            let [small_mb, large_mb] = [small, large].map(|bytes| bytes as f64 / 1e6);
            println!("  {what}, {size} on {engine}: {short:.0} to {long:.0} ms, {small_mb:.1} to {large_mb:.1} MB");
            // A buffer that doubles may be just full at one size and half empty at the other.
            assert!(large <= 20 * small);
        });
        status.success()
    };
    let trials = SHAPES.into_iter().flat_map(|shape| ENGINES.map(|engine| (shape, engine)));
    let failed: Vec<_> =
        trials.filter(|&(shape, engine)| !is_linear(shape, engine)).map(|(shape, on)| (shape.0, on)).collect();
    assert!(failed.is_empty(), "{failed:?}");
}
