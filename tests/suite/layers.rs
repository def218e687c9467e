//! The shape of `src/`: a folder uses only the folders above it in one list, no files import each other in a circle, and
//! a type's name has one meaning.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::common::path;

const ORDER: &[&str] = &[
    "map",
    "sorting",
    "diagnostic",
    "value",
    "runtime",
    "syntax",
    "traversal",
    "codegen",
    "arch",
    "access",
    "nodes",
    "options",
    "ir",
    "check",
    "lower",
    "plan",
    "engine",
    "kernel",
    "arrow",
    "migrate",
    "fuzzing",
];

/// The folders from the IR down, where the last two rules hold. The second holds in `value` and `nodes` too.
const ENGINE: &[&str] = &["runtime", "codegen", "arch", "ir", "plan", "engine", "kernel"];

type ModulePath = Vec<String>;

/// The code of each module of the library. Unit tests may build a whole program, and a link in the documentation is no
/// use, so both are left out.
struct Library(BTreeMap<ModulePath, String>);

impl Library {
    fn read() -> Self {
        let mut library = Self(BTreeMap::new());
        library.add(&path("src"), &[]);
        library
    }

    fn add(&mut self, folder: &Path, module: &[String]) {
        for entry in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stem = entry.file_stem().unwrap().to_str().unwrap();
            let inner = [module, &[stem.into()]].concat();
            if entry.is_dir() && !matches!(stem, "bin" | "tests") {
                self.add(&entry, &inner);
            } else if entry.extension().is_some_and(|extension| extension == "rs") && !matches!(stem, "lib" | "tests") {
                let text = fs::read_to_string(&entry).unwrap();
                let product = text.split("\n#[cfg(test)]\nmod tests {").next().unwrap();
                let code: Vec<_> = product.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
                self.0.insert(if stem == "mod" { module.into() } else { inner }, code.join("\n"));
            }
        }
    }

    /// Each path from the crate's root that a module names.
    fn paths(&self, module: &ModulePath) -> Vec<ModulePath> {
        let code = &self.0[module];
        let starts = code.match_indices("crate::").chain(code.match_indices("super::")).map(|(start, _)| start);
        let mut paths = Vec::new();
        for start in starts.filter(|&start| !code[..start].ends_with("::") && !code[..start].ends_with("pub(in ")) {
            for words in tree(&mut &code[start..]) {
                let ups = words.iter().take_while(|word| *word == "super").count();
                let base = if ups == 0 { &[] } else { &module[..module.len() - ups] };
                paths.push([base, &words[ups.max(1)..]].concat());
            }
        }
        paths
    }

    /// The module that defines what a path names, through any re-exports.
    fn definer(&self, path: &[String]) -> ModulePath {
        let depth = (1..=path.len()).rev().find(|&depth| self.0.contains_key(&path[..depth])).unwrap_or(path.len());
        let (module, name) = (&path[..depth], path.get(depth));
        let code = self.0.get(module).map_or("", String::as_str);
        let exports = code.match_indices("use ").flat_map(|(start, _)| tree(&mut &code[start + "use ".len()..]));
        let mut exports: Vec<_> =
            exports.filter(|words| self.0.contains_key(&[module, &words[..1]].concat())).collect();
        exports.sort_by_key(|words| words.last().is_some_and(|last| last == "*"));
        match exports.iter().find(|words| name.is_some_and(|name| [name, "*"].contains(&&*words[words.len() - 1]))) {
            Some(words) => self.definer(&[module, &words[..words.len() - 1], &path[depth..]].concat()),
            None => module.into(),
        }
    }
}

/// Takes a path such as `a::{b, c::d}` off `text`, and gives the words of each path in it.
fn tree(text: &mut &str) -> Vec<Vec<String>> {
    *text = text.trim_start();
    if let Some(mut rest) = text.strip_prefix('{') {
        let mut paths = Vec::new();
        while !rest.trim_start().starts_with('}') {
            paths.extend(tree(&mut rest));
            rest = &rest[rest.find([',', '}']).unwrap()..];
            rest = rest.strip_prefix(',').unwrap_or(rest);
        }
        *text = &rest.trim_start()[1..];
        return paths;
    }
    let (word, rest) =
        text.split_at(text.find(|c: char| !c.is_alphanumeric() && !"_*".contains(c)).unwrap_or(text.len()));
    *text = rest;
    let Some(rest) = rest.strip_prefix("::") else { return vec![vec![word.into()]] };
    *text = rest;
    tree(text).into_iter().map(|tail| [vec![word.into()], tail].concat()).collect()
}

#[test]
fn folders_import_only_from_those_above_them() {
    let (library, mut found) = (Library::read(), Vec::new());
    for module in library.0.keys() {
        let place =
            ORDER.iter().position(|&known| known == module[0]).unwrap_or_else(|| panic!("{module:?} has no place"));
        for used in library.paths(module).iter().filter(|used| !ORDER[..=place].contains(&&*used[0])) {
            found.push(format!("{} uses {}", module.join("::"), used.join("::")));
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn no_files_of_the_engine_of_values_or_of_nodes_import_each_other_in_a_circle() {
    let library = Library::read();
    let imports = |module: &ModulePath| {
        let definers = library.paths(module).into_iter().map(|path| library.definer(&path));
        definers.filter(|definer| definer != module).collect::<BTreeSet<_>>()
    };
    let modules =
        library.0.keys().filter(|module| ENGINE.contains(&&*module[0]) || ["value", "nodes"].contains(&&*module[0]));
    let mut left: BTreeMap<_, _> = modules.map(|module| (module.clone(), imports(module))).collect();
    let path_of = |text: &str| text.split("::").map(String::from).collect::<Vec<_>>();
    assert!(left[&path_of("kernel::selection")].contains(&path_of("engine::session")), "re-exports are followed");
    // What imports nothing that is left, or is imported by nothing that is, is on no circle.
    loop {
        let is_imported = |module| left.values().any(|imports| imports.contains(module));
        let imports_any = |imports: &BTreeSet<_>| imports.iter().any(|import| left.contains_key(import));
        let free = left.iter().find(|&(module, imports)| !imports_any(imports) || !is_imported(module));
        let Some(module) = free.map(|(module, _)| module.clone()) else { break };
        left.remove(&module);
    }
    let line = |(module, imports): (&ModulePath, &BTreeSet<ModulePath>)| {
        let imports: Vec<_> =
            imports.iter().filter(|import| left.contains_key(*import)).map(|it| it.join("::")).collect();
        format!("{} imports {}\n", module.join("::"), imports.join(", "))
    };
    assert!(left.is_empty(), "{}", left.iter().map(line).collect::<String>());
}

#[test]
fn no_two_types_of_the_engine_share_a_name() {
    let mut homes = BTreeMap::<String, Vec<String>>::new();
    // The two architectures mirror each other. The names of the IR are those of its text.
    let is_counted =
        |module: &ModulePath| ENGINE.contains(&&*module[0]) && module.get(1).is_none_or(|it| it != "aarch64");
    for (module, code) in Library::read().0.iter().filter(|(module, _)| is_counted(module) && module[0] != "ir") {
        for line in code.lines().filter(|line| !line.starts_with(' ')) {
            let mut words = line.split([' ', '<', '(', ';', ':']);
            if words.any(|word| matches!(word, "struct" | "enum" | "trait" | "type")) {
                homes.entry(words.next().unwrap().into()).or_default().push(module.join("::"));
            }
        }
    }
    assert!(homes.contains_key("Session"));
    homes.retain(|_, modules| modules.len() > 1);
    assert!(homes.is_empty(), "{homes:#?}");
}
