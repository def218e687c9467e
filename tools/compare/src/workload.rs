//! A program, and the outputs that a row reads.

use std::path::Path;

use crate::Failure;

pub struct Workload {
    pub name: String,
    pub source: String,
    pub outputs: Vec<String>,
    /// The outputs that the compilers must keep. If there are none, they keep all.
    pub required: Vec<String>,
}

impl Workload {
    pub fn new(name: &str, source: String, outputs: Vec<String>) -> Self {
        // `sparse` measures laziness, so its unread outputs stay in the program.
        let required = if name == "sparse" { Vec::new() } else { outputs.clone() };
        Self { name: name.into(), source, outputs, required }
    }

    /// A file's outputs are those on its `# outputs:` line, or else all that are not inputs.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let source = std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let outputs = match source.lines().find_map(|line| line.strip_prefix("# outputs:")) {
            Some(names) => names.split_whitespace().map(String::from).collect(),
            None => {
                let kernel = dynadat::compile(&source)?;
                let bindings = kernel.output_names().into_iter().filter(|name| kernel.input_index(name).is_none());
                bindings.map(String::from).collect()
            }
        };
        Ok(Self::new(&path.file_stem().unwrap_or_default().to_string_lossy(), source, outputs))
    }

    pub fn names(&self) -> Vec<&str> {
        self.outputs.iter().map(String::as_str).collect()
    }
}
