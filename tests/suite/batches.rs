//! A batch equals the interpreter's rows: at every length, alignment and CPU level, and up to a failure.

use std::sync::atomic::{AtomicU64, Ordering};

use dynadat::{
    Column, Compiler, Cpu, Engine, EvalError, Node, Options, PortType, Program, RowFormat, Selection, TextColumn,
    Value, ValueRef,
};

use crate::machines::{LEVELS, Workload, built, everywhere, node_programs};

/// What lies on both sides of a column, and must still after a batch.
const UNTOUCHED: u64 = 0xdead_beef_dead_beef;
/// Words in the widest vector.
const LANES: usize = 8;

/// What the rows from a cycle on give, up to the first failure.
struct Rows {
    first: u64,
    words: Vec<Vec<u64>>,
    texts: Vec<Vec<String>>,
    present: Vec<Vec<bool>>,
    lines: Vec<String>,
    failure: Option<String>,
}

impl Rows {
    fn of(program: &Program, names: &[&str], first: u64, count: usize) -> Self {
        let (mut selection, width) = (program.create_selection(names).unwrap(), names.len());
        let (words, texts, present) = (vec![vec![]; width], vec![vec![]; width], vec![vec![]; width]);
        let mut rows = Self { first, words, texts, present, lines: Vec::new(), failure: None };
        for cycle in (0..count as u64).map(|row| first.wrapping_add(row)) {
            if let Err(error) = selection.row(cycle) {
                rows.failure = Some(error.to_string());
                break;
            }
            for (place, value) in (0..width).map(|place| (place, selection.get(place))) {
                rows.present[place].push(!value.is_none());
                rows.texts[place].push(value.as_str().unwrap_or("").into());
                rows.words[place].push(match value {
                    ValueRef::U64(word) => word,
                    ValueRef::I64(number) => number as u64,
                    ValueRef::F64(float) => float.to_bits(),
                    ValueRef::Bool(truth) => truth.into(),
                    _ => 0,
                });
            }
            rows.lines.push(String::new());
            selection.write_row(RowFormat::Csv, rows.lines.last_mut().unwrap());
        }
        rows
    }

    /// Checks how a batch of `length` rows ended, and gives how many it must have delivered.
    fn delivered(&self, length: usize, result: Result<(), EvalError>, start: u64, place: &str) -> usize {
        let failure = self.failure.clone().filter(|_| length > self.lines.len());
        let expected = failure.map(|text| (text, Some(start.wrapping_add(self.lines.len() as u64))));
        assert_eq!(result.err().map(|error| (error.to_string(), error.cycle())), expected, "{place}");
        length.min(self.lines.len())
    }

    /// Fills columns that start `skew` words past a vector's alignment. Odd skews are given their coordinates.
    fn check_columns(&self, selection: &mut Selection, length: usize, skew: usize, setup: &str) {
        let place = format!("{setup}, {length} rows from {}, skewed by {skew}", self.first);
        let ports = selection.types().to_vec();
        let mut buffers = vec![vec![UNTOUCHED; length + 6 * LANES]; ports.len() + 1];
        let start = |buffer: &[u64]| buffer.as_ptr().align_offset(8 * LANES) + LANES + skew;
        let (cycles, buffers) = buffers.split_first_mut().unwrap();
        let (mut texts, mut masks) = (vec![TextColumn::default(); ports.len()], vec![vec![false; length]; ports.len()]);
        let columns = buffers.iter_mut().zip(&mut texts).zip(&mut masks).zip(&ports);
        let columns = columns.map(|(((buffer, text), mask), port)| {
            let start = start(buffer);
            let words = &mut buffer[start..start + length];
            let column: Column = match port {
                PortType::Str => text.into(),
                PortType::F64 => bytemuck::cast_slice_mut::<_, f64>(words).into(),
                PortType::I64 => bytemuck::cast_slice_mut::<_, i64>(words).into(),
                _ => words.into(),
            };
            column.with_validity(mask)
        });
        let mut columns: Vec<_> = columns.collect();
        let rows = if skew.is_multiple_of(2) {
            self.delivered(length, selection.fill(self.first, length, &mut columns), self.first, &place)
        } else {
            let start = start(cycles);
            let cycles = &mut cycles[start..start + length];
            cycles.iter_mut().zip(0..).for_each(|(cycle, row)| *cycle = self.first.wrapping_add(row));
            self.delivered(length, selection.fill_at(&[cycles], &mut columns), 0, &place)
        };
        for (output, buffer) in buffers.iter().enumerate() {
            let (before, rest) = buffer.split_at(start(buffer));
            assert!(before.iter().chain(&rest[length..]).all(|&word| word == UNTOUCHED), "{place}: overrun");
            assert_eq!(masks[output][..rows], self.present[output][..rows], "{place}");
            match ports[output] {
                PortType::Str => assert!(texts[output].iter().eq(&self.texts[output][..rows]), "{place}"),
                _ => assert_eq!(rest[..rows], self.words[output][..rows], "{place}"),
            }
        }
    }

    fn check_text(&self, selection: &mut Selection, length: usize, setup: &str) {
        let mut text = String::from("before\n");
        let result = selection.write_rows(RowFormat::Csv, self.first, length, &mut text);
        let rows = self.delivered(length, result, self.first, setup);
        assert_eq!(text, format!("before\n{}", self.lines[..rows].concat()), "{setup}, {length} rows");
    }
}

fn check_lengths(source: &str, names: &[&str], first: u64) {
    let programs = everywhere(source);
    let rows = Rows::of(&programs[0].1, names, first, 1025);
    for (setup, program) in &programs {
        let mut selection = program.create_selection(names).unwrap();
        // A loop takes up to 64 rows a pass, and a chunk 64 to 256. The interpreter has no such edges.
        let lengths: Vec<_> = match program.engine() {
            Engine::Native => (0..=193).chain([255, 256, 257, 319, 320, 321, 1025]).collect(),
            Engine::Closures => vec![0, 1, 2, 3, 64, 65, 256, 257, 1025],
            _ => vec![0, 1, 40],
        };
        for length in lengths {
            let skews = if length <= 65 { 0..LANES } else { length % LANES..length % LANES + 1 };
            skews.for_each(|skew| rows.check_columns(&mut selection, length, skew, setup));
            rows.check_text(&mut selection, length, setup);
        }
    }
}

#[test]
fn the_workloads_at_every_length_and_alignment() {
    Workload::all().iter().for_each(|workload| check_lengths(&workload.source, &workload.outputs(), 1 << 40));
}

#[test]
fn cycles_wrap_and_none_is_masked() {
    let source = "input n: u64\nextern unset: u64\nh := hash(n) % 1000\nsome := none_at_rate(h, n, 0.3)\n\
        text := \"{some}!\"\nnever := unset + h";
    check_lengths(source, &["n", "h", "some", "text", "never"], u64::MAX - 50);
}

#[test]
fn a_failure_at_every_place_delivers_the_rows_before_it() {
    let inline = "div_wire(h, n ^ 1000)";
    let called = "__str_to_u64(select_str(n == 1000, \"no\", \"{h}\"))";
    for failing in [inline, called] {
        let source = format!("input n: u64\nh := hash(n)\nq := {failing}\nafter := hash(q)\ntext := \"{{q}}\"");
        let (programs, names) = (everywhere(&source), ["h", "after", "text"]);
        let mut selections: Vec<_> =
            programs.iter().map(|(setup, program)| (setup, program.create_selection(&names).unwrap())).collect();
        for before in (0..=34).chain([63, 64, 65, 95, 96, 127, 128, 129, 255, 256]) {
            let rows = Rows::of(&programs[0].1, &names, 1000 - before as u64, 400);
            assert_eq!(rows.lines.len(), before);
            for (setup, selection) in &mut selections {
                for length in [before, before + 1, before + 70] {
                    rows.check_columns(selection, length, length % LANES, setup);
                    rows.check_text(selection, length, setup);
                }
            }
        }
    }
}

#[test]
fn each_kind_of_stage_at_every_length() {
    let source = "input n: u64\nextern d: u64 = 1000\nh := hash(n)\nsmall := h % 7\n\
        guarded := if small > 0 { h / small } else { h % d }\n\
        tail := dist_normal(if small == 1 { unit_interval(h) / 2000.0 } else { unit_interval(h) }, 0.0, 1.0)\n\
        walked := hash(cycle_walk(h, 70000, 1, 2))\ntext := char_buf(n, \"a-z,\", small * 13)\n\
        back := hash(f64_to_u64(abs(sin(tail)) * 1e6)) % d\nsigned := (to_i64(small) - 3) * 1000 / 7\n\
        named := hash(upper(text)) % 10\nturn := n / 40 % 250 + n % 7";
    check_lengths(source, &["guarded", "tail", "walked", "text", "back", "signed", "named", "turn"], u64::MAX - 100);
}

#[test]
fn a_long_row_is_cut_into_sections() {
    let column = |index| format!("h{index} := hash(h{} + n)\nt{index} := \"{{h{index}}}\"\n", index - 1);
    let source = format!("input n: u64\nh0 := hash(n)\n{}", (1..=60).map(column).collect::<String>());
    let names: Vec<_> = (1..=60).flat_map(|index| [format!("h{index}"), format!("t{index}")]).collect();
    let (names, programs) = (Vec::from_iter(names.iter().map(String::as_str)), everywhere(&source));
    let rows = Rows::of(&programs[0].1, &names, 0, 300);
    for (setup, program) in &programs {
        let mut selection = program.create_selection(&names).unwrap();
        rows.check_columns(&mut selection, 300, 2, setup);
        rows.check_text(&mut selection, 300, setup);
    }
}

/// Lanes divide by way of floats, reciprocals and fractions, each of which is exact only within its own range.
#[test]
fn quotients_and_remainders_are_exact_at_their_edges() {
    let edges: Vec<u64> =
        (0..64).flat_map(|bit| [(1 << bit) + 1, 3 << bit, u64::MAX >> bit, 0x9e37_79b9_7f4a_7c15 >> bit]).collect();
    let near_multiples = |divisor: u64, mask: u64| {
        let multiples = edges.iter().map(move |edge| (edge & mask) / divisor * divisor);
        Vec::from_iter(
            multiples.flat_map(|multiple| [multiple, multiple.wrapping_sub(1) & mask, (multiple | 1) & mask]),
        )
    };
    let check = |selection: &mut Selection, setup: &str, divisor: u64, mask: u64| {
        let dividends = near_multiples(divisor, mask);
        let (mut quotients, mut rests) = (dividends.clone(), dividends.clone());
        let mut columns = [quotients[..].as_mut().into(), rests[..].as_mut().into()];
        selection.fill_at(&[&dividends, &vec![divisor; dividends.len()]], &mut columns).unwrap();
        for (row, x) in dividends.iter().enumerate() {
            assert_eq!((quotients[row], rests[row]), (x / divisor, x % divisor), "{x} by {divisor} on {setup}");
        }
    };
    for mask in [u64::MAX, (1 << 50) - 1, (1 << 49) - 1, (1 << 47) - 1] {
        let source = |by: &str| {
            format!("input (x: u64, y: u64)\nextern e: u64 = 1\nq := (x & {mask}) / {by}\nr := (x & {mask}) % {by}")
        };
        for (setup, program) in ["y", "e"].iter().flat_map(|by| everywhere(&source(by))) {
            let mut selection = program.create_selection(&["q", "r"]).unwrap();
            for &divisor in edges.iter().filter(|&&divisor| divisor > 0).step_by(3) {
                selection.kernel().set_input("e", Value::U64(divisor)).unwrap();
                check(&mut selection, &setup, divisor, mask);
            }
        }
        for divisor in [3, 7, 1000, 16383, 16385, 25_000_000, (1 << 33) + 1] {
            for (setup, program) in everywhere(&source(&divisor.to_string())) {
                check(&mut program.create_selection(&["q", "r"]).unwrap(), &setup, divisor, mask);
            }
        }
    }
}

#[test]
fn a_batch_that_fails_has_drawn_just_what_its_rows_would() {
    let failures = [
        "q := 1000 / (n ^ 300)\nvolatile k := counter()",
        "volatile k := counter()\nq := 1000 / (k ^ 300)",
        "volatile k := counter()\nq := if k > 100 { 1000 / (n ^ 300) } else { 0 }",
        "volatile k := counter()\nq := nullif(n, 300)",
        "volatile k := counter()\nq := __str_to_u64(select_str(n == 300, \"no\", \"{n}\"))",
    ];
    for failure in failures {
        let mut counts = Vec::new();
        for (setup, program) in everywhere(&format!("input n: u64\n{failure}")) {
            let (mut selection, [mut drawn, mut others]) =
                (program.create_selection(&["k", "q"]).unwrap(), [[0u64; 1000]; 2]);
            let error =
                selection.fill(0, 1000, &mut [drawn[..].as_mut().into(), others[..].as_mut().into()]).unwrap_err();
            assert!(error.cycle() == Some(300) && drawn[..300].iter().copied().eq(0..300), "{failure} on {setup}");
            counts.push(selection.kernel().pull("k").unwrap().as_ref().as_u64());
        }
        assert!(counts.iter().all(|&count| count == Some(301)), "{failure}: {counts:?}");
    }
}

#[test]
fn a_hosts_node_is_not_given_what_a_check_refuses() {
    static GREATEST: AtomicU64 = AtomicU64::new(0);
    for engine in [Engine::Closures, Engine::Auto] {
        let mut options = Options::default();
        let node = Node::function("seen(n: u64) -> u64", "", |n: u64| {
            GREATEST.fetch_max(n, Ordering::Relaxed);
            n
        });
        options.registry.register(node).unwrap();
        let program =
            Compiler::new("input n: u64\nout := seen(in_range(n, 0, 299))").options(options).program(engine).unwrap();
        let error = program
            .create_selection(&["out"])
            .unwrap()
            .fill(0, 1000, &mut [[0u64; 1000][..].as_mut().into()])
            .unwrap_err();
        assert_eq!((error.cycle(), GREATEST.load(Ordering::Relaxed)), (Some(300), 299));
    }
}

#[test]
fn values_with_no_typed_column_beside_those_with_one() {
    let source = "input n: u64\nh := hash(n)\nv := hash_vec(h, 3)\nwide := h as u128\nfixed := hash_vec(1, 2)\n\
        after := hash(f64_to_u64(abs(vec_dot(v, v)) * 1e6))\nq := 1000 / (n ^ 290)";
    let fill = |program: &Program, names: &[&str]| {
        let (mut values, mut words) = ([(); 3].map(|()| vec![Value::None; 300]), [[0u64; 300]; 2]);
        let columns = values.iter_mut().map(|column| column[..].as_mut().into());
        let mut columns: Vec<Column> =
            columns.chain(words.iter_mut().map(|column| column[..].as_mut().into())).collect();
        let error = program.create_selection(names).unwrap().fill(0, 300, &mut columns).unwrap_err();
        assert_eq!(error.cycle(), Some(290));
        (values.map(|column| column[..290].to_vec()), words.map(|column| column[..290].to_vec()))
    };
    let programs = everywhere(source);
    for names in [["v", "wide", "fixed", "after", "q"], ["fixed", "fixed", "fixed", "h", "q"]] {
        for (setup, program) in &programs[1..] {
            assert!(fill(program, &names) == fill(&programs[0].1, &names), "{setup}");
        }
    }
}

#[test]
fn every_node_with_a_typed_column() {
    let mut checked = 0;
    for (node, module) in node_programs() {
        let oracle = built(&module, Engine::Interpreter, Cpu::default());
        let port = oracle.create_kernel().unwrap().output_type("out").unwrap();
        if ![PortType::U64, PortType::I64, PortType::F64, PortType::Bool, PortType::Str].contains(&port) {
            continue;
        }
        let rows = Rows::of(&oracle, &["out"], 990, 70);
        for &cpu in LEVELS {
            let mut selection = built(&module, Engine::Auto, cpu).create_selection(&["out"]).unwrap();
            rows.check_columns(&mut selection, 70, 2, &format!("{node} at {cpu:?}"));
        }
        checked += 1;
    }
    assert!(checked > 250, "only {checked} nodes were checked");
}

#[test]
fn a_selection_says_how_its_batches_run_and_why() {
    let texts: String = (0..12).map(|index| format!("t{index} := \"{index}:{{h}}\"\n")).collect();
    let source = format!("input n: u64\nh := hash(n)\nq := div_wire(h, n)\nv := hash_vec(n, 4)\n{texts}");
    let names: Vec<_> = (0..12).map(|index| format!("t{index}")).collect();
    for (_, program) in everywhere(&source).iter().filter(|(_, program)| program.engine() == Engine::Native) {
        let explained = |names: &[&str]| program.explain_selection(names).unwrap();
        let many = explained(&names.iter().map(String::as_str).collect::<Vec<_>>());
        assert!(!many.contains("fill: a row at a time"), "{many}");
        assert!(explained(&["q"]).contains("q: div_wire"), "{}", explained(&["q"]));
        assert!(explained(&["v"]).contains("v: hash_vec, since it is a call of Rust"), "{}", explained(&["v"]));
        assert!(program.explain_selection(&["nope"]).is_err());
    }
}
