//! A batch equals the interpreter's rows: at every length, alignment and CPU level, and up to a failure.

use dynadat::{Column, Cpu, Engine, EvalError, PortType, Program, RowFormat, Selection, TextColumn, ValueRef};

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
