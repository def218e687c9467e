//! Names emitted code for the profilers that a host has asked for.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::translation::Purpose;
use crate::codegen::Assembled;
use crate::codegen::os::{self, Symbol};
use crate::options::Options;
use crate::plan::Graph;

pub(super) struct Profilers {
    perf_map: bool,
    jitdump: Option<Arc<Path>>,
}

/// Assembled functions, and what they were made of.
#[derive(Clone, Copy)]
pub(super) struct Emitted<'a> {
    pub graph: &'a Graph,
    pub purposes: &'a [Purpose],
    pub assembled: &'a Assembled,
}

/// Starts the jitdump that the options ask for, so that a folder which will not do is known at the build.
pub(crate) fn start_profiling(options: &Options) -> Result<(), String> {
    let Some(folder) = &options.jitdump else { return Ok(()) };
    let refused = |error: io::Error| format!("cannot start a jitdump in `{}`: {error}", folder.display());
    os::open_jitdump(folder).map_err(refused)
}

impl Profilers {
    pub fn new(options: &Options) -> Self {
        Self { perf_map: options.perf_map, jitdump: options.jitdump.as_deref().map(Arc::from) }
    }

    /// Whether code must say which step each instruction is of.
    pub fn wants_steps(&self) -> bool {
        self.jitdump.is_some()
    }

    /// A symbol for each run of one binding's instructions, if there is a jitdump.
    pub fn symbols(&self, emitted: Emitted) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        if self.jitdump.is_some() {
            for function in 0..emitted.purposes.len() {
                emitted.add_symbols(function, &mut symbols);
            }
        }
        symbols
    }

    /// `code` is where the functions now lie. A profile with no names is no reason to stop the program.
    pub fn publish(&self, emitted: Emitted, code: &[u8], symbols: &[Symbol]) {
        if self.perf_map {
            let start = code.as_ptr().addr();
            let addresses = emitted.assembled.functions.iter().map(|range| start + range.start..start + range.end);
            _ = os::write_perf_map(addresses.zip(emitted.purposes.iter().map(|&purpose| emitted.name(purpose))));
        }
        if let Some(folder) = &self.jitdump {
            _ = os::write_jitdump(folder, &emitted.graph.context, code, symbols);
        }
    }
}

/// A symbol's name ends at a zero byte, and tools print it on one line.
fn printable(name: &str) -> Cow<'_, str> {
    if name.bytes().any(|byte| byte.is_ascii_control()) { name.escape_debug().to_string().into() } else { name.into() }
}

impl Emitted<'_> {
    fn name(&self, purpose: Purpose) -> String {
        let (graph, context) = (self.graph, &self.graph.context);
        match purpose {
            Purpose::Pull(slot) => {
                let step = slot.and_then(|slot| graph.writer(slot));
                format!("dynadat {context} pull {}", step.map_or("", |step| &graph.steps[step].label.binding))
            }
            Purpose::Row => format!("dynadat {context} row"),
            Purpose::Call => format!("dynadat {context} call"),
            Purpose::WideLoop { .. } => format!("dynadat {context} batch lanes"),
            Purpose::RowLoop | Purpose::RareLoop => format!("dynadat {context} batch rows"),
        }
    }

    fn add_symbols(&self, function: usize, symbols: &mut Vec<Symbol>) {
        let (range, origins) = (&self.assembled.functions[function], &self.assembled.origins);
        let first_at = |offset: usize| origins.partition_point(|&(start, _)| start < offset);
        let own = &origins[first_at(range.start)..first_at(range.end)];
        let marks = [&[(range.start, None)], own, &[(range.end, None)]].concat();

        let function_name = self.name(self.purposes[function]);
        let function_name = printable(&function_name);
        let mut open_binding = None;
        for (&(start, step), &(end, _)) in marks.iter().zip(&marks[1..]) {
            if start == end {
                continue;
            }
            let label = step.map(|step| &self.graph.steps[step].label);
            let binding = label.map(|label| &*label.binding);
            if open_binding.replace(binding) != Some(binding) {
                let name = match binding {
                    Some(binding) => [&*function_name, &printable(binding)].join(": "),
                    None => function_name.to_string(),
                };
                symbols.push(Symbol { name, offsets: start..end, lines: Default::default() });
            }
            let symbol = symbols.last_mut().expect("a function's first run starts a symbol");
            symbol.offsets.end = end;
            if let Some(position) = label.and_then(|label| label.position)
                && symbol.lines.last().is_none_or(|&(_, line)| line != position.line)
            {
                symbol.lines.push((start, position.line));
            }
        }
    }
}
