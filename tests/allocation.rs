//! What runs without allocating, under an allocator that counts.

#[path = "engine_parity/node_programs.rs"]
mod node_programs;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs;
use std::path::Path;

use dynadat::{Compiler, Engine, Kernel, LoadOptions, Module, Options, PortType, RowFormat, Target, ValueRef};

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does all the work. The default `realloc` goes through `alloc`, and so is counted.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const ENGINES: [Engine; 3] = [Engine::Interpreter, Engine::Closures, Engine::Auto];

/// The bytes that this thread asks for during `work`, whether or not it frees them.
fn allocated(work: impl FnOnce()) -> usize {
    let before = ALLOCATED.get();
    work();
    ALLOCATED.get() - before
}

fn programs() -> Vec<String> {
    let texts = |folder: &str| {
        let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
        entries.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect::<Vec<_>>()
    };
    let program = |case: &str| case.lines().filter_map(|line| line.strip_prefix("| ")).collect::<Vec<_>>().join("\n");
    let mut programs = texts("benches/workloads");
    programs.extend(texts("tests/conformance/cases").iter().flat_map(|text| text.split("\ncase ")).map(program));
    programs.extend(node_programs::all().map(|(_, source)| source));
    programs
}

#[test]
fn what_realtime_accepts_does_not_allocate() {
    let mut options = Options::default();
    options.grants = dynadat::Grants::all();
    options.target = Target::default().realtime();
    let (mut accepted, mut offenders) = (0, Vec::new());
    for source in programs() {
        for engine in ENGINES {
            let Ok(mut kernel) = Compiler::new(&source).options(options.clone()).compile_with(engine) else { break };
            let names: Vec<_> = kernel.output_names().into_iter().map(String::from).collect();
            let mut selection = kernel.select(&names.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
            (0..2).for_each(|cycle| drop(selection.row(cycle)));
            if allocated(|| (2..20).chain([999, 1 << 40, u64::MAX]).for_each(|cycle| drop(selection.row(cycle)))) > 0 {
                offenders.push(format!("on {engine}:\n{source}"));
                break;
            }
            accepted += 1;
        }
    }
    assert!(offenders.is_empty(), "{} programs allocate:\n{}", offenders.len(), offenders.join("\n\n"));
    assert!(accepted > 1000, "only {accepted} were accepted");
}

fn realtime(longest_texts: &[(&str, usize)]) -> Options {
    let mut options = Options::default();
    options.target = Target::default().realtime();
    options.longest_texts = longest_texts.iter().map(|&(name, longest)| (name.into(), longest)).collect();
    options
}

#[test]
fn a_realtime_row_does_not_allocate_after_an_extern_changes() {
    let source = "input n: u64\nextern e: u64 = 1\nextern c: str = \"\"\ny := \"k:{c}\"\nz := \"{n}:{e}:{c}\"";
    let refusal = Compiler::new(source).options(realtime(&[])).program(Engine::Auto).unwrap_err();
    assert!(refusal.diagnostics()[0].hint.as_ref().unwrap().contains("longest_texts"));
    for bounds in [&[("e", 9)][..], &[("missing", 9)]] {
        assert!(Compiler::new(source).options(realtime(bounds)).program(Engine::Auto).is_err());
    }
    let long = "x".repeat(500);
    for engine in ENGINES {
        let program = Compiler::new(source).options(realtime(&[("c", 500)])).program(engine).unwrap();
        let mut selection = program.create_selection(&["y", "z"]).unwrap();
        let [e, c] = ["e", "c"].map(|name| selection.kernel().input_index(name).unwrap());
        let bytes = allocated(|| {
            for (input, value) in [(c, ValueRef::Str(&long)), (e, ValueRef::None), (e, ValueRef::U64(u64::MAX))] {
                selection.kernel().set_input_at(input, value).unwrap();
                selection.row(7).unwrap();
                selection.row_at(&[8]).unwrap();
            }
        });
        assert_eq!((bytes, selection.str(0).map(str::len)), (0, Some(502)), "on {engine}");
        let error = selection.kernel().set_input("c", (long.clone() + "x").as_str().into()).unwrap_err();
        assert_eq!(error.to_string(), "`c` takes at most 500 bytes, not 501");
    }
}

#[test]
fn a_realtime_rule_reads_a_text_of_any_length() {
    let source = "input n: u64\nextern s: str = \"\"\ncode := substring(s, 2, 3)\n\
        y := starts_with(s, 'a') + ends_with(s, 'z') + contains(s, 'éé') + length(s) + hash(s) % 2 + (code == 'bcd' || code == 'x')";
    let texts = ["abcdz".into(), "é".repeat(100), "a".repeat(100)];
    for engine in ENGINES {
        let program = Compiler::new(source).options(realtime(&[])).program(engine).unwrap();
        let mut selection = program.create_selection(&["y", "code"]).unwrap();
        for (text, (sum, code)) in texts.iter().zip([(8, "bcd"), (101, "ééé"), (101, "aaa")]) {
            selection.kernel().set_input("s", text.as_str().into()).unwrap();
            assert_eq!(allocated(|| selection.row(0).unwrap()), 0, "on {engine}");
            let sum = sum + xxhash_rust::xxh3::xxh3_64(text.as_bytes()) % 2;
            assert_eq!((selection.u64(0), selection.str(1)), (Some(sum), Some(code)), "on {engine}");
        }
    }
}

#[test]
fn a_hosts_node_that_bounds_its_text_is_realtime() {
    let stars = dynadat::Body::writer(|out: &mut String, n: u64| out.extend(std::iter::repeat_n('*', n as usize)));
    let build = |body: dynadat::Body, engine| {
        let mut options = realtime(&[]);
        options.registry.register(dynadat::Node::with_body("stars(n: u64) -> str", "", body)).unwrap();
        Compiler::new("input n: u64\ns := stars(n)\ny := \"{s}|{n}|{s}\"").options(options).program(engine)
    };
    for body in [stars.clone(), stars.clone().with_longest_text(usize::MAX)] {
        let refusal = build(body, Engine::Auto).unwrap_err();
        assert!(refusal.diagnostics()[0].hint.as_ref().unwrap().contains("with_longest_text"));
    }
    for engine in ENGINES {
        let mut selection =
            build(stars.clone().with_longest_text(700), engine).unwrap().create_selection(&["y"]).unwrap();
        selection.row(0).unwrap();
        let bytes = allocated(|| {
            for n in [1, 64, 65, 3, 700] {
                selection.row(n).unwrap();
            }
        });
        assert_eq!((bytes, selection.str(0).map(str::len)), (0, Some(1405)), "on {engine}");
    }
}

#[test]
fn the_first_call_of_a_function_or_its_clone_allocates_nothing() {
    let source = "extern path: str\nextern bytes: u64\nextern limit: u64 = 9\nshared on := true\n\
                  large := if on { starts_with(path, \"/up\") && 100 / bytes < limit * 2 } else { 0 }";
    for engine in ENGINES {
        let program = Compiler::new(source).program(engine).unwrap();
        let mut original = program.function::<(&str, Option<u64>), bool>(&["path", "bytes"], &["large"]).unwrap();
        let (on, mut clone) = (original.kernel().shared_cells().remove(0).1, original.clone());
        let (paths, sizes, mut passes) = (["/upload"; 300], [50u32; 300], [0; 38]);
        for rule in [&mut original, &mut clone] {
            let bytes = allocated(|| {
                for (flag, expected) in
                    [(ValueRef::Bool(false), Some(false)), (ValueRef::None, None), (ValueRef::Bool(true), Some(true))]
                {
                    on.set(flag).unwrap();
                    assert_eq!(rule.call(("/upload", Some(50))).ok(), expected);
                }
                assert!(rule.call(("/upload", Some(0))).is_err() && rule.call(("/upload", None)).is_err());
                for rows in [300, 2] {
                    let sizes = dynadat::InputColumn::from(&sizes[..rows]);
                    for sizes in [sizes, sizes.with_validity(&[255; 38], 0)] {
                        rule.call_columns((&paths[..rows], sizes), dynadat::Column::bits(&mut passes)).unwrap();
                    }
                }
            });
            assert_eq!((bytes, passes[0]), (0, 255), "on {engine}");
        }
    }
}

#[test]
fn a_prepared_selection_allocates_nothing_at_its_first_row_or_batch() {
    for engine in ENGINES {
        let program =
            Compiler::new("input n\nextern salt: u64 = 3\ny := hash(n + hash(salt))").program(engine).unwrap();
        let (mut selection, mut words, mut text) =
            (program.create_selection(&["y"]).unwrap(), [0u64; 100], String::with_capacity(1 << 17));
        selection.prepare();
        let bytes = allocated(|| {
            for salt in [ValueRef::U64(4), ValueRef::None] {
                selection.kernel().set_input_at(1, salt).unwrap();
                selection.row(1).and(selection.row_at(&[2])).unwrap();
                let mut valid = [false; 100];
                let mut columns = [dynadat::Column::from(&mut words[..]).with_validity(&mut valid)];
                selection.fill(0, 100, &mut columns).and(selection.fill_at(&[&[5; 100]], &mut columns)).unwrap();
                for format in [RowFormat::Csv, RowFormat::JsonLines, RowFormat::Map, RowFormat::Text] {
                    selection.write_rows(format, 0, 100, &mut text).unwrap();
                    selection.write_row(format, &mut text);
                }
            }
        });
        assert_eq!(bytes, 0, "on {engine}");
    }
}

/// Makes a script's writes, pulls and rows, and gives the bytes that they allocate. There is no warm-up.
#[cfg(feature = "fuzzing")]
fn allocated_by(calls: &[dynadat::fuzzing::HostCall], kernel: &mut dyn Kernel) -> usize {
    use dynadat::fuzzing::HostCall;
    let names: Vec<_> = kernel.output_names().into_iter().map(String::from).collect();
    let mut selection = kernel.select(&names.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
    let mut bytes = 0;
    for call in calls.iter().take_while(|call| !matches!(call, HostCall::Function(..))) {
        match call {
            HostCall::Set(name, value) => {
                let Some(input) = selection.kernel().input_index(name) else { continue };
                let mut is_taken = false;
                let by_the_write =
                    allocated(|| is_taken = selection.kernel().set_input_at(input, value.as_ref()).is_ok());
                // A refusal has a message, and other types have no bound.
                let externs = selection.kernel().externs();
                let is_bounded = |port: PortType| port <= PortType::Str;
                let counts = is_taken && externs.iter().any(|it| it.name == name && is_bounded(it.port));
                bytes += if counts { by_the_write } else { 0 } + allocated(|| drop(selection.row(3)));
            }
            HostCall::At(place) => bytes += allocated(|| selection.kernel().set_inputs(place)),
            HostCall::Pull(_) => {
                bytes +=
                    (0..names.len()).map(|place| allocated(|| drop(selection.kernel().pull_at(place)))).sum::<usize>();
            }
            HostCall::Eval => bytes += allocated(|| drop(selection.kernel().eval())),
            HostCall::Invalidate => selection.kernel().invalidate_all(),
            HostCall::Row(place) => bytes += allocated(|| drop(selection.row_at(place))),
            &(HostCall::Cycle(cycle) | HostCall::Fill(cycle, ..)) => bytes += allocated(|| drop(selection.row(cycle))),
            _ => {}
        }
    }
    bytes
}

/// `DYNADAT_REALTIME_PROGRAMS` asks for a longer run.
#[cfg(feature = "fuzzing")]
#[test]
fn no_random_program_that_realtime_accepts_allocates() {
    use dynadat::fuzzing::{Dialect, Workshop};
    let seeds = std::env::var("DYNADAT_REALTIME_PROGRAMS").map_or(1000, |count| count.parse().unwrap());
    let (workshop, mut accepted) = (Workshop::new().unwrap(), 0);
    for seed in 0..seeds {
        let case = workshop.case_from_seed(seed, Dialect::Full);
        let Ok(module) = workshop.lower(&case) else { continue };
        if module.check_target(&Target::default().realtime()).is_err() {
            continue;
        }
        let build =
            |options: Options, engine| Compiler::from_module(module.clone()).options(options).compile_with(engine);
        let Ok(plain) = build(workshop.options().clone(), Engine::Interpreter) else { continue };
        let texts = plain.externs().into_iter().filter(|it| it.port == PortType::Str);
        let options = realtime(&texts.map(|it| (it.name, 300)).collect::<Vec<_>>());
        for engine in ENGINES {
            let Ok(mut kernel) = build(options.clone(), engine) else { break };
            assert_eq!(allocated_by(&case.calls, &mut *kernel), 0, "seed {seed} on {engine}:\n{}", case.source);
            accepted += 1;
        }
    }
    println!("{} of {seeds} programs were accepted", accepted / 3);
    assert!(accepted > seeds / 10, "only {accepted} builds were accepted");
}

/// Whether a step builds a JSON value, an extension value or a regex result.
fn builds_a_heap_value(kernel: &dyn Kernel) -> bool {
    let registry = dynadat::Registry::default();
    kernel.plan().steps.iter().any(|step| {
        let result = registry.get(&step.node).and_then(|node| node.signature().rsplit("-> ").next());
        matches!(result.and_then(PortType::from_keyword), Some(PortType::Json | PortType::Ext))
            || matches!(&*step.node, "regex_extract" | "regex_replace")
    })
}

/// A row is warm once its buffers have held one as long. The wires that a node's program prepares for it count too.
#[test]
fn no_node_allocates_in_a_warm_row_pull_or_batch() {
    const ROWS: usize = 9;
    dynadat::set_log_sink(|_, _| {});
    let (mut checked, mut offenders) = (0, Vec::new());
    for (name, source) in node_programs::all() {
        for engine in ENGINES {
            // A node that is compiled out does not build.
            let Ok(mut kernel) = node_programs::compiler(&source).compile_with(engine) else { break };
            if builds_a_heap_value(&*kernel) {
                break;
            }
            let (out, mut text) = (kernel.output_index("out").unwrap(), String::with_capacity(1 << 16));
            let mut selection = kernel.select(&["out"]).unwrap();
            let mut rows = || {
                for cycle in 0..ROWS as u64 {
                    _ = selection.row(cycle);
                    selection.kernel().set_inputs(&[cycle]);
                    _ = selection.kernel().pull_at(out);
                }
                for format in [RowFormat::Csv, RowFormat::JsonLines] {
                    text.clear();
                    _ = selection.write_rows(format, 0, ROWS, &mut text);
                }
                dynadat::drain_emitted_rows(|_| {});
            };
            rows();
            offenders.extend((allocated(rows) > 0).then(|| format!("{name} on {engine}")));
            checked += 1;
        }
    }
    assert_eq!(offenders, [""; 0]);
    assert!(checked > 1500, "only {checked} were checked");
}

#[cfg(feature = "json")]
#[test]
fn the_text_of_json_needs_no_tree() {
    let source = r#"
        input n: u64
        extern name: str = "a \"name\""
        inner := json_array(n * 0.5, name, u64_to_bytes(n), hash_vec(n, 3), to_json(n > 2))
        tree := json_object(json_with("id", n), json_with("inner", inner), json_with("id", "{n}"))
        text := json_to_str(tree)
        line := "{n}: {tree}"
        tile wrapped : json := {"tree": ${tree}}"#;
    for engine in [Engine::Closures, Engine::Auto] {
        let program = Compiler::new(source).program(engine).unwrap();
        let mut texts = program.create_selection(&["text", "line", "wrapped"]).unwrap();
        let mut trees = program.create_selection(&["n", "tree", "inner"]).unwrap();
        let mut out = String::new();
        let mut rows = || {
            for cycle in 0..9 {
                texts.row(cycle).unwrap();
            }
            for format in [RowFormat::Csv, RowFormat::JsonLines] {
                out.clear();
                trees.write_rows(format, 0, 200, &mut out).unwrap();
            }
        };
        rows();
        assert_eq!(allocated(rows), 0, "on {engine}");
    }
}

#[test]
fn a_projection_over_a_wire_is_opened_again_only_when_that_changes() {
    let source = "input n: u64\nextern tags: str = \"a, b\"\ntile t := <<<@for tag in tags { ${tag}${n} }>>>";
    for engine in ENGINES {
        let mut selection = Compiler::new(source).program(engine).unwrap().create_selection(&["t"]).unwrap();
        for (tags, text) in [("x, y", "x2y2"), ("z", "z2")] {
            selection.kernel().set_input("tags", tags.into()).unwrap();
            selection.row(1).unwrap();
            assert_eq!((allocated(|| selection.row(2).unwrap()), selection.str(0)), (0, Some(text)), "on {engine}");
        }
    }
}

#[test]
fn a_failure_allocates_nothing() {
    for engine in ENGINES {
        let mut kernel = Compiler::new("s := \"{div_wire(hash(n), n)}\"").compile_with(engine).unwrap();
        let mut selection = kernel.select(&["s"]).unwrap();
        selection.row(1).unwrap();
        assert_eq!(allocated(|| assert!(selection.row(0).is_err())), 0, "on {engine}");
    }
}

#[test]
fn a_few_tuples_of_a_billion_take_little_memory() {
    const GRID: &str = "a in 0..1000, b in 0..1000, c in 0..1000";
    let orders = "lex reverse_lex diagonal antidiagonal shells halton sobol lhs shuffle".split(' ');
    let mut headers: Vec<_> = orders.map(|order| (format!("{GRID} order {order}/5"), 5)).collect();
    headers.extend([
        (format!("{GRID} order extrema/1"), 8),
        (GRID.into(), 1_000_000_000),
        (format!("{GRID} order reverse_lex"), 1_000_000_000),
        ("(a, b) in (0..1000000000, 1..1000000001)".into(), 1_000_000_000),
        ("a in 0..500000000, a in 0..500000000".into(), 1_000_000_000),
        ("a in 0..1000000000 order shuffle/5".into(), 5),
    ]);
    for (header, count) in headers {
        for engine in ENGINES {
            let bytes = allocated(|| {
                let mut kernel = Compiler::new(&format!("for {header} {{ y := a + 1 }}")).compile_with(engine).unwrap();
                let traversal = kernel.traverse(0).unwrap();
                assert_eq!(traversal.len(), count, "{header}");
                for index in [0, count - 1] {
                    traversal.activation(index).unwrap().cycle(0).pull("y").unwrap();
                }
            });
            // The first build of a process also makes the registry.
            assert!(bytes < 2 << 20, "{bytes} bytes for {header}");
        }
    }
}

#[test]
fn a_body_is_compiled_once_an_engine() {
    let body: String = (0..200).map(|index| format!("y{} := hash(y{index})\n", index + 1)).collect();
    for engine in ENGINES {
        let traversal = dynadat::compile(&format!("for y0 in 0..9 {{ {body} }}")).unwrap().traverse(0).unwrap();
        let run = |index| allocated(|| drop(traversal.activation_on(index, engine).unwrap().cycle(0).pull("y200")));
        let [first, second, third] = [0, 1, 2].map(run);
        assert!(second < first && second == third, "{first}, {second}, {third} bytes on {engine}");
    }
}

/// Each byte in turn becomes a huge count, under a repaired checksum.
#[test]
fn a_count_in_bytecode_cannot_ask_for_much_memory() {
    const SECTIONS: usize = 24;
    let load = |bytes: &[u8]| allocated(|| drop(Module::from_bytecode(bytes, &LoadOptions::default())));
    for stored in [&include_bytes!("ir/v1/tiles.dbc")[..], include_bytes!("ir/v1/traversals.dbc")] {
        let usual = load(stored).min(load(stored));
        for count in [&[0xFF, 0x7F][..], &[0xFF, 0xFF, 0xFF, 0xFF, 0x0F]] {
            for place in SECTIONS..stored.len() - 8 - count.len() {
                let mut bytes = stored[..stored.len() - 8].to_vec();
                bytes[place..][..count.len()].copy_from_slice(count);
                bytes.extend(xxhash_rust::xxh3::xxh3_64(&bytes).to_le_bytes());
                assert!(load(&bytes) < 2 * usual + 100_000, "at byte {place}");
            }
        }
    }
}
