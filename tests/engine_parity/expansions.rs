//! Holds each expansion against its Rust body. A round calls one node with random constants, and with wires that are
//! constant, repeated, narrow in range or sometimes `None`, since the simplifier treats each differently.
//! `EXPANSION_ROUNDS` sets the rounds for each node.

use dynadat::{Column, Compiler, Cpu, Engine, Execution, Kernel, Node, Options, PortType, Value};
use half::f16;

use crate::random::Random;
use crate::{EXECUTIONS, PROGRAMS, REGISTRY, outcome, parameters};

/// Not a multiple of any vector's lanes.
const ROWS: usize = 67;

/// The time or the text that these take grows with a constant.
const SLOW: &[&str] = &["dist_zipf", "shuffle", "n_of", "zero_pad_u64", "format_f64"];

/// These have no expansion. Their programs are inlined by a shortcut, which `tests/suite/shortcuts.rs` holds.
const BY_SHORTCUT: &[&str] = &["json_to_str", "str_eq", "str_ne", "to_base32", "to_base64", "to_hex", "__str_to_bool"];

const INLINE_PORTS: &[PortType] =
    &[PortType::U64, PortType::F64, PortType::I32, PortType::F32, PortType::Bool, PortType::Str, PortType::RegI32x4];

fn value(random: &mut Random, port: PortType) -> Value {
    let word = if random.below(4) == 0 && port != PortType::U64 { random.word().wrapping_neg() } else { random.word() };
    let single = |random: &mut Random| (random.float() as f32).to_bits();
    match port {
        PortType::U8 => Value::U64((word as u8).into()),
        PortType::U16 => Value::U64((word as u16).into()),
        PortType::U32 => Value::U64((word as u32).into()),
        PortType::U64 => Value::U64(word),
        PortType::I8 => Value::I64((word as i8).into()),
        PortType::I16 => Value::I64((word as i16).into()),
        PortType::I32 => Value::I64((word as i32).into()),
        PortType::I64 => Value::I64(word as i64),
        PortType::F16 => Value::U64(f16::from_f64(random.float()).to_bits().into()),
        PortType::F32 => Value::U64(single(random).into()),
        PortType::F64 => Value::F64(random.float()),
        PortType::Bool => Value::Bool(word % 2 == 1),
        PortType::Str => random.pick(&["", "0", "a,\"b\"", "é\n", "a string of more than thirty-two bytes"]).into(),
        PortType::RegF32x4 => Value::Reg(port, bytemuck::cast([(); 4].map(|()| single(random)))),
        PortType::RegF64x2 => Value::Reg(port, bytemuck::cast([random.float(), random.float()])),
        _ => Value::Reg(port, bytemuck::cast([word, random.bits()])),
    }
}

fn literal(float: f64) -> String {
    format!("{float:?}").replace("inf", "1e999").replace("NaN", "0.25")
}

fn spec(random: &mut Random) -> String {
    let entry = |_| format!("{}:{}", random.word(), random.pick(&["1", "1", "3", "0.001", "250", "1e9", "0.5"]));
    (0..40).map(entry).collect::<Vec<_>>()[..random.pick(&[1, 2, 3, 4, 5, 9, 17, 40])].join(";")
}

struct Round<'a> {
    random: &'a mut Random,
    node: &'a Node,
    options: Options,
    source: String,
    wires: Vec<PortType>,
}

impl Round<'_> {
    fn constant(&mut self, port: PortType, count: usize) -> String {
        let (random, name) = (&mut *self.random, self.node.name());
        match port {
            PortType::U64 if name == "u64_run" => (1 + random.below(count as u64)).to_string(),
            PortType::U64 if count == 16 => random.below(16).to_string(),
            PortType::U64 if SLOW.contains(&name) || random.below(4) == 0 => {
                (random.below(300) >> random.below(6)).to_string()
            }
            PortType::U64 => random.word().to_string(),
            PortType::F64 if random.below(3) == 0 => literal(random.below(200) as f64 - 50.0),
            PortType::F64 => literal(random.float()),
            _ => {
                let call = PROGRAMS[name].rsplit("out := ").next().unwrap();
                let samples: Vec<_> = call.split('"').skip(1).step_by(2).map(String::from).collect();
                // Any other text would be taken for a file's name.
                let reads_file = self.node.signature().contains("#filename");
                let text = if !reads_file && (samples.is_empty() || random.below(2) == 0) {
                    spec(random)
                } else {
                    random.pick(&samples)
                };
                format!("\"{text}\"")
            }
        }
    }

    /// Binds a new wire, or names the last one again.
    fn wire(&mut self, port: PortType) -> String {
        let (random, index) = (&mut *self.random, self.wires.len());
        let shape = random.below(8);
        if shape == 0 && self.wires.last() == Some(&port) {
            return format!("w{}", index - 1);
        }
        let mask = random.pick(&[u64::MAX, u64::MAX, u64::MAX, u64::MAX >> 1, (1 << 52) - 1, u32::MAX.into(), 1023, 1]);
        let mut list =
            |item: &dyn Fn(&mut Random) -> String| (0..ROWS).map(|_| item(random)).collect::<Vec<_>>().join(", ");
        let expression = match (shape, port) {
            (3.., PortType::U64) => {
                format!("fixed_values_u64(row, {})", list(&|random| (random.word() & mask).to_string()))
            }
            (3..=5, PortType::F64) => format!("fixed_values_f64(row, {})", list(&|random| literal(random.float()))),
            (6, PortType::F64) => {
                format!("hash_interval(row, {}, {})", literal(random.float()), literal(random.float()))
            }
            _ => {
                let mut values: Vec<_> = (0..ROWS).map(|_| value(random, port)).collect();
                values[random.below(ROWS as u64) as usize] = Value::None;
                let feed = Node::function(&format!("feed{index}(row: u64) -> {port}"), "", move |row: u64| {
                    values[row as usize].clone()
                });
                self.options.registry.register(feed).unwrap();
                format!("feed{index}({})", if shape == 1 { "0" } else { "row" })
            }
        };
        self.wires.push(port);
        self.source += &format!("w{index} := {expression}\n");
        format!("w{index}")
    }

    /// Writes the program, and gives the names of the node's results.
    fn write(&mut self) -> Vec<String> {
        let (name, results) = (self.node.name(), self.node.signature().rsplit("-> ").next().unwrap());
        let count = if name == "reg_shuffle_bytes" { 16 } else { self.random.pick(&[1, 2, 2, 3, 3, 5, 20]) };
        let any = if name.starts_with("__") { PortType::from_keyword(results) } else { None };
        let any = any.filter(|port| port.keyword().starts_with("reg")).unwrap_or(self.random.pick(INLINE_PORTS));
        let mut arguments = Vec::new();
        for parameter in parameters(self.node) {
            let keyword = parameter.split([' ', '.']).nth(1).unwrap();
            for _ in 0..if parameter.ends_with("...") { count } else { 1 } {
                let port = match keyword {
                    "int" => self.random.pick(&[PortType::U64, PortType::I64]),
                    "date" | "timestamp" | "decimal" => PortType::I64,
                    "any" if name.starts_with("value_") => {
                        self.random.pick(&[PortType::U64, PortType::I64, PortType::F64])
                    }
                    _ => PortType::from_keyword(keyword).unwrap_or(any),
                };
                let argument = if parameter.starts_with('#') { self.constant(port, count) } else { self.wire(port) };
                let argument = match keyword {
                    "date" => format!("({argument} % 700_000) as date"),
                    "timestamp" => format!("({argument} % 60P) as timestamp"),
                    "decimal" => format!("({argument} % 1G) as decimal(12, 2)"),
                    _ => argument,
                };
                let weight = (keyword == "weight").then(|| format!(": {}", self.random.below(9)));
                arguments.push(argument + &weight.unwrap_or_default());
            }
        }
        let results = if results.ends_with("...") { count } else { results.split(',').count() };
        let names: Vec<_> = (0..results).map(|index| format!("out{index}")).collect();
        let targets = if results == 1 { names[0].clone() } else { format!("({})", names.join(", ")) };
        let call = format!("{name}({})", arguments.join(", "));
        // The word of a `chance` can be no column.
        let call = if name == "chance" { format!("blend({call}, 0, 0.0)") } else { call };
        self.source += &format!("{targets} := {call}\n");
        names
    }
}

type Row = Result<Vec<Value>, String>;

/// A register's NaN lanes are all one value, as other NaNs are.
fn canonical(value: Value) -> Value {
    match value {
        Value::Reg(PortType::RegF32x4, bytes) => Value::VecF32(bytemuck::cast::<_, [f32; 4]>(bytes).into()),
        Value::Reg(PortType::RegF64x2, bytes) => Value::VecF64(bytemuck::cast::<_, [f64; 2]>(bytes).into()),
        other => other,
    }
}

fn pulled(kernel: &mut dyn Kernel, names: &[&str], row: usize) -> Row {
    kernel.set_inputs(&[row as u64]);
    names.iter().map(|name| outcome(kernel.pull(name).map(canonical))).collect()
}

/// Checks pulls, rows and batches, which are three different pieces of code.
fn compare(kernel: &mut dyn Kernel, names: &[&str], expected: &[Row]) -> Result<(), String> {
    let check = |way: &str, row: usize, found: Row| match &expected[row] {
        wanted if *wanted == found => Ok(()),
        wanted => Err(format!("{way} {row}: expected {wanted:?}, found {found:?}")),
    };
    (0..ROWS).try_for_each(|row| check("pull", row, pulled(kernel, names, row)))?;
    let mut selection = kernel.select(names).unwrap();
    for row in 0..ROWS {
        let found = selection.row(row as u64).map_err(|error| error.to_string());
        let values = |()| (0..names.len()).map(|place| canonical(selection.get(place).to_value())).collect();
        check("row", row, found.map(values))?;
    }
    let port = selection.types()[0];
    if !matches!(port, PortType::U64 | PortType::F64 | PortType::I64) {
        return Ok(());
    }
    let mut store = vec![([0u64; ROWS], [false; ROWS]); names.len()];
    let columns = store.iter_mut().map(|(words, valid)| {
        let column: Column = match port {
            PortType::F64 => bytemuck::cast_slice_mut::<_, f64>(words).into(),
            PortType::I64 => bytemuck::cast_slice_mut::<_, i64>(words).into(),
            _ => words[..].as_mut().into(),
        };
        column.with_validity(valid)
    });
    let failure = selection.fill(0, ROWS, &mut columns.collect::<Vec<_>>()).err();
    let delivered = failure.as_ref().map_or(ROWS, |error| error.cycle().unwrap() as usize);
    for row in 0..delivered {
        let cell = |(words, valid): &([u64; ROWS], [bool; ROWS])| match port {
            _ if !valid[row] => Value::None,
            PortType::F64 => Value::F64(f64::from_bits(words[row])),
            PortType::I64 => Value::I64(words[row] as i64),
            _ => Value::U64(words[row]),
        };
        check("batch row", row, Ok(store.iter().map(cell).collect()))?;
    }
    failure.map_or(Ok(()), |error| check("batch row", delivered, Err(error.to_string())))
}

/// Gives nothing if the node refuses the round's constants, or is not inlined for its wires.
fn run(node: &Node, random: &mut Random, cpu: Cpu) -> Option<Result<(), String>> {
    let mut round =
        Round { random, node, options: Options::default(), source: "input row: u64\n".into(), wires: Vec::new() };
    round.options.grants = dynadat::Grants::all();
    round.options.cpu = cpu;
    let names = round.write();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let module = Compiler::new(&round.source).options(round.options.clone()).lower().ok()?;
    let on = |engine| Compiler::from_module(module.clone()).options(round.options.clone()).compile_with(engine);
    let (mut oracle, mut native) = (on(Engine::Interpreter).ok()?, on(Engine::Native).unwrap());
    native.plan().steps.last().filter(|step| step.execution == Execution::Inlined)?;
    let expected: Vec<_> = (0..ROWS).map(|row| pulled(&mut *oracle, &names, row)).collect();
    Some(compare(&mut *native, &names, &expected).map_err(|why| format!("on {cpu:?}, {why}\n{}", round.source)))
}

/// The first form, and each other but those of text and those that round an integer to tens.
fn inlined_forms(node: &Node) -> impl Iterator<Item = &Node> {
    let is_called = |form: &Node| {
        [": str", ": bytes", "u64, digits", "i64, digits"].iter().any(|part| form.signature().contains(part))
    };
    node.forms().take(1).chain(node.forms().skip(1).filter(move |form| !is_called(form)))
}

fn check(is_wanted: fn(&str) -> bool, usual_rounds: usize) {
    let rounds = std::env::var("EXPANSION_ROUNDS").map_or(usual_rounds, |text| text.parse().unwrap());
    let inlined = EXECUTIONS.iter().filter(|&(name, &execution)| is_wanted(name) && execution == Execution::Inlined);
    let inlined = inlined.filter(|(name, _)| !BY_SHORTCUT.contains(name));
    // Asking the library would let a broken native engine excuse itself.
    if cfg!(all(feature = "jit", target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))) {
        let unbuilt: Vec<_> = PROGRAMS.keys().filter(|name| !EXECUTIONS.contains_key(*name)).collect();
        assert!(unbuilt.is_empty(), "the native engine refuses the programs of {unbuilt:?}");
        let count = inlined.clone().count();
        assert!(count > 100 && rounds > 0, "only {count} nodes would be tried, {rounds} times each");
    }
    let faults = inlined.flat_map(|(name, _)| inlined_forms(REGISTRY.get(name).unwrap())).filter_map(|node| {
        let name = node.name();
        let mut random = Random::new(name.bytes().fold(0, |seed: u64, byte| seed.rotate_left(7) ^ u64::from(byte)));
        let mut levels = [Cpu::Baseline, Cpu::Avx2, Cpu::Avx512].into_iter().cycle().take(rounds);
        let outcome = levels.try_for_each(|cpu| {
            let accepted = (0..500).find_map(|_| run(node, &mut random, cpu));
            accepted.unwrap_or(Err("no round could be built".into()))
        });
        Some(format!("`{}`: {}", node.signature(), outcome.err()?))
    });
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_node_s_expansion_equals_its_body() {
    check(|name| !name.starts_with("__"), 6);
}

#[test]
fn each_adapter_s_expansion_equals_its_body() {
    check(|name| name.starts_with("__"), 3);
}
