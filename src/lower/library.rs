//! Finds modules in files and in the standard library.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::lowerer::{Lowered, Lowerer, Reported};
use super::module::Callee;
use crate::diagnostic::{Code, Fault};
use crate::nodes::Need;
use crate::syntax::Delimiters;
use crate::syntax::ast::{Declaration, ExprKind, Module, Statement, Word};

/// The file name of the standard library's modules. No path is spelt like it.
pub(super) const STANDARD_NAME: &str = "<standard library>";

const EXTENSION: &str = "polydat";

/// The text of each module of the standard library.
static STANDARD: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    let mut rest = include_str!("standard.polydat");
    let mut modules = FxHashMap::default();
    while let Some(end) = rest.find("\n}") {
        let (text, after) = rest.split_at(end + 2);
        let head = text.lines().find(|line| line.starts_with(char::is_alphabetic)).unwrap_or_default();
        modules.extend(head.split_once('(').map(|(name, _)| (name, text)));
        rest = after;
    }
    modules
});

/// What one build has found so far.
#[derive(Default)]
pub(super) struct Library<'a> {
    found: FxHashMap<&'a str, Lowered<Callee<'a>>>,
    /// The module files of each folder, in order.
    listings: FxHashMap<&'a Path, &'a [usize]>,
    files: Vec<File<'a>>,
}

struct File<'a> {
    path: PathBuf,
    text: Option<&'a str>,
    statements: Option<&'a [Statement<'a>]>,
}

impl<'a> Lowerer<'a> {
    /// Finds a name that is neither a module of the program nor a node.
    pub fn library_module(&mut self, name: Word<'a>) -> Lowered<Callee<'a>> {
        if let Some(&found) = self.library.found.get(name.text) {
            return found;
        }
        if let Some(refusal) = self.options.registry.refusal(name.text) {
            return Err(self.fail(refusal.code, name.at, refusal.message));
        }
        let Some(found) = self.search(name).transpose() else { return Err(self.unknown_function(name)) };
        self.library.found.insert(name.text, found);
        found
    }

    fn folders(&self) -> impl Iterator<Item = &'a Path> + use<'a> {
        self.options.module_folders()
    }

    fn reads_files(&self) -> bool {
        self.options.target.forbids(Need::Files).is_none()
    }

    fn search(&mut self, name: Word<'a>) -> Lowered<Option<Callee<'a>>> {
        let reads_files = self.reads_files();
        for folder in self.folders().filter(|_| reads_files) {
            let path = folder.join(name.text).with_extension(EXTENSION);
            if path.exists() {
                return self.named_file(&path, name).map(Some);
            }
            for &file in self.listing(folder) {
                if let Some(callee) = self.searched_file(file, name.text) {
                    return Ok(Some(callee));
                }
            }
        }
        let Some(text) = STANDARD.get(name.text) else { return Ok(None) };
        let statements = self.parse_file(STANDARD_NAME, text).map_err(|faults| self.report_all(faults, name))?;
        Ok(self.offered(statements, name.text))
    }

    /// The file named after a module must offer it.
    fn named_file(&mut self, path: &Path, name: Word<'a>) -> Lowered<Callee<'a>> {
        let shown = path.display().to_string();
        let text = self.read_file(path);
        let text = text.map_err(|why| self.fail(Code::ModuleFile, name.at, format!("cannot read {shown}: {why}")))?;
        let statements = self.parse_file(&shown, text).map_err(|faults| self.report_all(faults, name))?;
        self.offered(statements, name.text).ok_or_else(|| {
            let message = format!("expected a module or binding `{}` in {shown}, found none", name.text);
            let hint = "a file named after a called name ends the search; rename it, or define the module there";
            self.report(Fault::new(Code::ModuleFile, name.at, message).hint(hint))
        })
    }

    /// Any other file is passed over if it cannot be read or parsed, and is parsed only if it holds the word.
    fn searched_file(&mut self, file: usize, name: &'a str) -> Option<Callee<'a>> {
        let File { path, text, statements } = &self.library.files[file];
        let (shown, text, statements) = (path.display().to_string(), *text, *statements);
        let text = text.unwrap_or_else(|| self.read_file(&self.library.files[file].path).unwrap_or_default());
        self.library.files[file].text = Some(text);
        if !text.contains(name) {
            return None;
        }
        let statements = statements.unwrap_or_else(|| self.parse_file(&shown, text).unwrap_or_default());
        self.library.files[file].statements = Some(statements);
        self.offered(statements, name)
    }

    fn listing(&mut self, folder: &'a Path) -> &'a [usize] {
        let Library { listings, files, .. } = &mut self.library;
        listings.entry(folder).or_insert_with(|| {
            // The folder of a bare file name is the empty path.
            let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
            let entries = listed.read_dir().into_iter().flatten().flatten().map(|entry| folder.join(entry.file_name()));
            let mut paths: Vec<_> = entries.filter(|path| path.extension().is_some_and(|is| is == EXTENSION)).collect();
            paths.sort();
            let first = files.len();
            files.extend(paths.into_iter().map(|path| File { path, text: None, statements: None }));
            self.arena.alloc_slice_fill_iter(first..files.len())
        })
    }

    fn read_file(&self, path: &Path) -> io::Result<&'a str> {
        let text = self.options.read_module(path)?;
        Ok(self.arena.alloc_str(&text))
    }

    /// Gives no fault if the sources have no room for the text.
    fn parse_file(&mut self, name: &str, text: &'a str) -> Result<&'a [Statement<'a>], Vec<Fault>> {
        self.parser(name.into(), text, Delimiters::default()).map_err(|_| Vec::new())?.program()
    }

    fn report_all(&mut self, faults: Vec<Fault>, name: Word<'a>) -> Reported {
        if faults.is_empty() {
            let limit = self.options.limits.source_bytes;
            return self.report(Fault::limit(name.at, "this module's text is too long", "source_bytes", limit));
        }
        faults.into_iter().fold(Reported, |_, fault| self.report(fault))
    }

    fn offered(&self, statements: &'a [Statement<'a>], name: &'a str) -> Option<Callee<'a>> {
        let declared = statements.iter().find_map(|statement| match statement {
            Statement::Module(module) if module.name.text == name => Some(Callee::declared(module)),
            _ => None,
        });
        declared.or_else(|| self.binding_as_module(statements, name))
    }

    /// A module made of a binding and those it depends on. Its parameters are the names that they leave free.
    fn binding_as_module(&self, statements: &'a [Statement<'a>], name: &'a str) -> Option<Callee<'a>> {
        let mut bindings = FxHashMap::default();
        for (place, statement) in statements.iter().enumerate() {
            let Statement::Binding(binding) = *statement else { continue };
            bindings.extend(binding.targets.iter().map(|&target| (target.text, (place, binding, target))));
        }
        let result @ (_, _, name) = *bindings.get(name)?;
        let (mut waiting, mut body, mut free) = (vec![result], BTreeMap::new(), BTreeMap::new());
        while let Some((place, binding, _)) = waiting.pop() {
            if body.insert(place, Statement::Binding(binding)).is_some() {
                continue;
            }
            self.for_each_read(binding.value, |read| match read.kind {
                ExprKind::Name(text) if bindings.contains_key(text) => waiting.push(bindings[text]),
                ExprKind::Name("true" | "false") => {}
                ExprKind::Name(text) => _ = free.insert(text, Word { text, at: read.at }),
                _ => {}
            });
        }
        let untyped = |name| Declaration { name, declared: None };
        let module = self.arena.alloc(Module {
            name,
            parameters: self.arena.alloc_slice_fill_iter(free.into_values().map(untyped)),
            results: self.arena.alloc([untyped(name)]),
            body: self.arena.alloc_slice_fill_iter(body.into_values()),
        });
        Some(Callee { module, from_binding: true })
    }

    fn unknown_function(&mut self, name: Word<'a>) -> Reported {
        if self.has_stopped() {
            return Reported;
        }
        let fault =
            Fault::new(Code::UnknownFunction, name.at, format!("expected a node or module, found `{}`", name.text));
        let fault = if matches!(name.text, "polytile" | "polytile_json") {
            fault.hint("this makes a tile only as the whole right side of a binding with no modifier")
        } else if !self.reads_files() && self.folders().next().is_some() {
            fault.hint("the target forbids files, so no module file was searched")
        } else {
            fault
        };
        let nodes = self.options.registry.nodes().into_iter().map(|node| node.name());
        let modules = self.frames.iter().flat_map(|frame| frame.modules.keys().copied());
        let fault = fault.suggest(name.text, nodes.chain(modules).chain(STANDARD.keys().copied()));
        self.report(fault)
    }
}
