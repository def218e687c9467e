//! Makes the host calls of one case, and holds each answer against the recorded one.

use std::error::Error;

use dynadat::{
    Activation, BuildError, Column, Compiler, Cpu, Engine, Kernel, LoadOptions, Module, Options, PortType, Provenance,
    TextColumn, Value, ValueRef,
};
use tempfile::TempDir;

use crate::spelling::{read, spell, unquoted};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Pulls,
    /// Each pull is a selection's row, and a sweep is a batch.
    Selections,
    /// The program is stored as bytecode and loaded again.
    Bytecode,
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub engine: Engine,
    pub provenance: Provenance,
    pub cpu: Cpu,
    pub way: Way,
}

type Answer<T = String> = Result<T, Box<dyn Error>>;

struct Host {
    setup: Setup,
    folder: TempDir,
    source: String,
    strict: bool,
    root: Option<Box<dyn Kernel>>,
    entered: Vec<Activation>,
    /// The messages behind the `error`s of the current step.
    reasons: Vec<String>,
}

/// Gives the first step whose answer differs.
pub fn run(lines: &[&str], setup: Setup) -> Result<(), String> {
    let folder = TempDir::new().unwrap();
    let mut host = Host {
        setup,
        folder,
        source: String::new(),
        strict: false,
        root: None,
        entered: Vec::new(),
        reasons: Vec::new(),
    };
    for lines in lines.chunk_by(|_, next| next.starts_with('>')) {
        let line = lines[0];
        if let Some(text) = line.strip_prefix('|') {
            host.source +=
                &text.strip_prefix(' ').unwrap_or(text).replace("$DIR", &host.folder.path().to_string_lossy());
            host.source.push('\n');
        } else if let Some((name, text)) = line.strip_prefix("file ").and_then(|rest| rest.split_once(' ')) {
            let path = host.folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, unquoted(text)).unwrap();
        } else if !(line.trim().is_empty() || line.starts_with('#') || line.starts_with("deviates ")) {
            let (step, first) = line.split_once(" =>").unwrap_or((line, ""));
            let expected = [first.trim_start()].iter().chain(&lines[1..]).copied().collect::<Vec<_>>().join("\n");
            host.reasons.clear();
            let answer = host.step(step.trim_end());
            let found = host.or_error(answer);
            if found.trim_end() != expected.trim_end() {
                return Err(format!(
                    "{step}\n  expected {expected}\n  found    {found}\n  {}",
                    host.reasons.join("\n  ")
                ));
            }
        }
    }
    Ok(())
}

fn numbers(text: &str) -> Vec<u64> {
    text.split_whitespace().map(|number| number.parse().unwrap()).collect()
}

fn digest(rows: impl Iterator<Item = String>) -> String {
    let step = |digest: u64, byte: u8| (digest ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let digest = rows.fold(0xcbf2_9ce4_8422_2325, |digest, row| row.bytes().chain([b'\n']).fold(digest, step));
    format!("fnv {digest:016x}")
}

/// The cells of one output, from a batch that starts again after each failing row.
fn batched(kernel: &mut dyn Kernel, name: &str, first: u64, count: usize) -> Answer<Vec<String>> {
    let mut selection = kernel.select(&[name])?;
    let (port, mut cells) = (selection.types()[0], Vec::new());
    while cells.len() < count {
        let (start, rows) = (first.wrapping_add(cells.len() as u64), count - cells.len());
        let (mut words, mut floats, mut text) = (vec![0u64; rows], vec![0f64; rows], TextColumn::default());
        let (mut values, mut valid) = (vec![Value::None; rows], vec![true; rows]);
        let column = match port {
            PortType::U64 | PortType::Bool => Column::from(&mut words[..]),
            PortType::F64 => Column::from(&mut floats[..]),
            PortType::Str => Column::from(&mut text),
            _ => Column::from(&mut values[..]),
        };
        let failed = selection.fill(start, rows, &mut [column.with_validity(&mut valid)]).err();
        let done = failed.as_ref().map_or(rows, |error| error.cycle().unwrap().wrapping_sub(start) as usize);
        cells.extend((0..done).map(|row| {
            spell(match port {
                _ if !valid[row] => ValueRef::None,
                PortType::U64 => ValueRef::U64(words[row]),
                PortType::Bool => ValueRef::Bool(words[row] != 0),
                PortType::F64 => ValueRef::F64(floats[row]),
                PortType::Str => ValueRef::Str(text.get(row).unwrap()),
                _ => values[row].as_ref(),
            })
        }));
        cells.extend(failed.map(|_| "error".to_owned()));
    }
    Ok(cells)
}

impl Host {
    fn or_error(&mut self, answer: Answer) -> String {
        answer.unwrap_or_else(|error| {
            self.reasons.push(error.to_string());
            "error".into()
        })
    }

    fn kernel(&mut self) -> Answer<&mut (dyn Kernel + 'static)> {
        if self.root.is_none() {
            let mut options = Options::default();
            (options.source_dir, options.strict) = (Some(self.folder.path().into()), self.strict);
            (options.provenance, options.cpu) = (self.setup.provenance, self.setup.cpu);
            options.grants.environment = true;
            options.grants.write.push(self.folder.path().into());
            let mut compiler = Compiler::new(&self.source).options(options.clone());
            if self.setup.way == Way::Bytecode {
                let module = Module::from_bytecode(&compiler.lower()?.to_bytecode()?, &LoadOptions::default())?;
                compiler = Compiler::from_module(module).options(options);
            }
            self.root = Some(compiler.compile_with(self.setup.engine)?);
        }
        Ok(self.entered.last_mut().map_or_else(|| self.root.as_deref_mut().unwrap(), Activation::kernel))
    }

    /// A refusal is spelt with its first code, so that a case cannot pass for another reason than its own.
    fn compile(&mut self) -> String {
        let Err(error) = self.kernel().map(drop) else { return "ok".into() };
        self.reasons.push(error.to_string());
        let refusal = error.downcast_ref::<BuildError>().expect("only a build can fail here");
        format!("error {}", refusal.diagnostics()[0].code)
    }

    /// `written` are the coordinates that were just written, if any were.
    fn row(&mut self, names: &str, written: Option<&[u64]>) -> Answer {
        let (way, mut cells) = (self.setup.way, Vec::new());
        for name in names.split_whitespace() {
            let kernel = self.kernel()?;
            let only = kernel.program().module().outline().coordinates().count() == 1;
            let cell = match way {
                Way::Selections => kernel.select(&[name]).and_then(|mut selection| {
                    match written {
                        Some(&[cycle]) if only => selection.row(cycle)?,
                        _ => selection.row_at(&[])?,
                    }
                    Ok(spell(selection.get(0)))
                }),
                _ => kernel.pull(name).map(|value| spell(value.as_ref())),
            };
            cells.push(self.or_error(cell.map_err(Into::into)));
        }
        Ok(cells.join(" ; "))
    }

    fn at(&mut self, coordinates: &[u64], names: &str) -> Answer {
        self.kernel()?.set_inputs(coordinates);
        self.row(names, self.entered.is_empty().then_some(coordinates))
    }

    fn sweep(&mut self, first: u64, count: u64, names: &str) -> Answer {
        // A batch for each name takes the pulls in another order, which only a counter can show.
        if self.setup.way == Way::Selections && self.entered.is_empty() && !self.source.contains("counter") {
            let kernel = self.kernel()?;
            if kernel.program().module().outline().coordinates().count() <= 1 {
                let columns = names.split_whitespace().map(|name| batched(kernel, name, first, count as usize));
                let columns = columns.collect::<Answer<Vec<_>>>()?;
                let row = |row: usize| columns.iter().map(|cells| cells[row].as_str()).collect::<Vec<_>>().join(" ; ");
                return Ok(digest((0..count as usize).map(row)));
            }
        }
        let rows = (0..count).map(|offset| self.at(&[first.wrapping_add(offset)], names));
        Ok(digest(rows.collect::<Answer<Vec<_>>>()?.into_iter()))
    }

    fn traverse(&mut self, index: usize, names: &str) -> Answer {
        let traversal = self.kernel()?.traverse(index)?;
        let mut text = format!("{} activations", traversal.len());
        for index in (0..traversal.len()).take_while(|_| !names.trim().is_empty()) {
            let mut activation = traversal.activation(index)?;
            let elements: Vec<_> = activation.elements().map(|(name, value)| (name.to_owned(), spell(value))).collect();
            activation.cycle(0);
            self.entered.push(activation);
            let cells =
                names.split_whitespace().map(|name| match elements.iter().find(|(element, _)| element == name) {
                    Some((_, value)) => Ok(value.clone()),
                    None => self.row(name, None),
                });
            text += &format!("\n> {}", cells.collect::<Answer<Vec<_>>>()?.join(" ; "));
            self.entered.pop();
        }
        Ok(text)
    }

    fn step(&mut self, step: &str) -> Answer {
        let (verb, rest) = step.split_once(' ').unwrap_or((step, ""));
        let (head, names) = rest.split_once(':').unwrap_or((rest, ""));
        let (first, second) = rest.split_once(' ').unwrap_or((rest, ""));
        match verb {
            "strict" | "leave" => {
                self.strict |= verb == "strict";
                self.entered.pop();
                return Ok(String::new());
            }
            "inputs" => return Ok(self.kernel()?.input_names().join(" ")),
            "types" => {
                let kernel = self.kernel()?;
                let keyword = |name| kernel.output_type(name).map_or("absent", PortType::keyword);
                return Ok(rest.split_whitespace().map(keyword).collect::<Vec<_>>().join(" "));
            }
            "at" => return self.at(&numbers(head), names),
            "pull" => return self.row(rest, None),
            "sweep" => return self.sweep(numbers(head)[0], numbers(head)[1], names),
            "traverse" => return self.traverse(numbers(head)[0] as usize, names),
            "partitions" => {
                let partitions = self.kernel()?.cursor_partitions(rest)?;
                return Ok(partitions
                    .iter()
                    .map(|part| format!("{}..{}", part.start, part.end))
                    .collect::<Vec<_>>()
                    .join(" "));
            }
            "enter" => {
                let activation = self.kernel()?.traverse(first.parse()?)?.activation(second.parse()?)?;
                let cycles = activation.cycle_count();
                self.entered.push(activation);
                return Ok(format!("{cycles} cycles"));
            }
            "cycle" => {
                self.entered.last_mut().ok_or("no activation is entered")?.cycle(numbers(head)[0]);
                return self.row(names, None);
            }
            "compile" => return Ok(self.compile()),
            "mentions" => {
                let refusal = self.kernel().err().map(|error| error.to_string()).ok_or("the program builds")?;
                return Ok(if refusal.contains(rest) { "yes".into() } else { refusal });
            }
            "set" => self.kernel()?.set_input(first, read(second))?,
            "init" => self.kernel()?.init()?,
            "narrow" => {
                let partitions = self.kernel()?.cursor_partitions(first)?;
                self.kernel()?
                    .set_cursor(first, partitions.get(second.parse::<usize>()?).ok_or("no such partition")?)?;
            }
            _ => panic!("unknown step `{step}`"),
        }
        Ok("ok".into())
    }
}
