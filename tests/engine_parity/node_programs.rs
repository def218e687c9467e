//! `node_programs.txt` holds a program for each node: its name, a tab, and source that binds `out` to a call of it, with
//! `\n` for a line end and `\\` for a backslash.

pub fn all() -> impl Iterator<Item = (&'static str, String)> {
    let unescaped =
        |text: &str| text.split("\\\\").map(|part| part.replace("\\n", "\n")).collect::<Vec<_>>().join("\\");
    let lines = include_str!("../node_programs.txt").lines().map(|line| line.split_once('\t').unwrap());
    lines.map(move |(name, source)| (name, unescaped(source)))
}

/// Some of the programs read files and variables.
pub fn compiler(source: &str) -> dynadat::Compiler<'_> {
    let mut options = dynadat::Options::default();
    options.grants = dynadat::Grants::all();
    dynadat::Compiler::new(source).options(options)
}
