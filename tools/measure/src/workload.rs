//! A program, and the outputs that a row reads.

use std::path::Path;

use crate::Failure;

#[derive(Clone)]
pub struct Workload {
    pub name: String,
    pub source: String,
    pub outputs: Vec<String>,
    /// The outputs that the compilers must keep. If there are none, they keep all.
    pub required: Vec<String>,
}

fn setting<'a>(source: &'a str, key: &str) -> Option<&'a str> {
    source.lines().find_map(|line| Some(line.strip_prefix("# ")?.strip_prefix(key)?.strip_prefix(':')?.trim()))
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
        let outputs = match setting(&source, "outputs") {
            Some(names) => names.split_whitespace().map(String::from).collect(),
            None => {
                let kernel = dynadat::compile(&source)?;
                let bindings = kernel.output_names().into_iter().filter(|name| kernel.input_index(name).is_none());
                bindings.map(String::from).collect()
            }
        };
        Ok(Self::new(&path.file_stem().unwrap_or_default().to_string_lossy(), source, outputs))
    }

    /// The program of each node, named after it. Each has the coordinate `cycle` and the output `out`, and may read files
    /// by their paths in the repository.
    pub fn of_nodes() -> Result<Vec<Self>, Failure> {
        let listed = std::fs::read_to_string(crate::root().join("tests/node_programs.txt"))?;
        let program = |(node, source): (&str, &str)| {
            let parts: Vec<_> = source.split("\\\\").map(|part| part.replace("\\n", "\n")).collect();
            Self::new(node, parts.join("\\"), vec!["out".into()])
        };
        Ok(listed.lines().filter_map(|line| line.split_once('\t')).map(program).collect())
    }

    /// What follows `# KEY:` on a line of the source.
    pub fn setting(&self, key: &str) -> Option<&str> {
        setting(&self.source, key)
    }

    pub fn names(&self) -> Vec<&str> {
        self.outputs.iter().map(String::as_str).collect()
    }
}
