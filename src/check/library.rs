//! What a called name means: a module of the program, a node, or a module in a file or in the standard library.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::checker::{Checked, Checker, Reported};
use super::module::Callee;
use super::scope::{Env, Home, ScopeKind};
use crate::diagnostic::{Code, Fault};
use crate::map::{Map, Set};
use crate::nodes::{Need, Node, lacks_sql_function};
use crate::runtime::Lazy;
use crate::sorting;
use crate::syntax::ast::{Binding, Declaration, ExprKind, Module, Statement, Word};
use crate::syntax::{Delimiters, defined_names};

/// The file name of the standard library's modules. No path is spelt like it.
pub(super) const STANDARD_NAME: &str = "<standard library>";

const EXTENSION: &str = "polydat";

/// The text of each module of the standard library.
static STANDARD: Lazy<Map<&str, &str>> = Lazy::new(|| {
    let mut rest = include_str!("standard.polydat");
    let mut modules = Map::default();
    while let Some(end) = rest.find("\n}") {
        let (text, after) = rest.split_at(end + 2);
        let head = text.lines().find(|line| line.starts_with(char::is_alphabetic)).unwrap_or_default();
        modules.extend(head.split_once('(').map(|(name, _)| (name, text)));
        rest = after;
    }
    modules
});

#[derive(Clone, Copy)]
pub(super) enum Callable<'a> {
    /// `if`, `default_or` or `coalesce`, which need only some of their arguments.
    Intrinsic,
    Node(&'a Node),
    Module(Callee<'a>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FileId(usize);

/// What one build has found so far. Each file is read once, and parsed once if it seems to define a called name.
#[derive(Default)]
pub(super) struct Library<'a> {
    found: Map<&'a str, Checked<Option<Callee<'a>>>>,
    standard: Map<&'a str, Callee<'a>>,
    /// For each folder, the files that seem to define each name, in order.
    folders: Map<&'a Path, Map<&'a str, Vec<FileId>>>,
    files: Vec<File<'a>>,
}

struct File<'a> {
    path: PathBuf,
    text: &'a str,
    offers: Option<Result<Rc<Offers<'a>>, Vec<Fault>>>,
}

/// The top-level statements of a file that can be called.
#[derive(Default)]
struct Offers<'a> {
    modules: Map<&'a str, &'a Module<'a>>,
    /// Each with the place of its statement.
    bindings: Map<&'a str, (usize, &'a Binding<'a>, Word<'a>)>,
}

impl<'a> Checker<'a> {
    pub fn callable(&mut self, name: Word<'a>, env: Env<'a>) -> Checked<Callable<'a>> {
        if name.text == "if" {
            return Ok(Callable::Intrinsic);
        }
        let home = match self.declared_module(name.text, env.scope) {
            Ok(callee) => return Ok(Callable::Module(callee)),
            Err(home) => home,
        };
        let built_in = match (self.options.registry.get(name.text), name.text) {
            (Some(node), _) if node.from_host => Some(Callable::Node(node)),
            (_, "default_or" | "coalesce") => Some(Callable::Intrinsic),
            (node, _) => node.map(Callable::Node),
        };
        // Module files are older than the functions that Polydat lacks, so those hide none in silence.
        let is_ours = match built_in {
            Some(Callable::Node(node)) => node.ours,
            Some(_) => name.text == "coalesce",
            None => lacks_sql_function(name.text),
        };
        let found = match (built_in, home) {
            (Some(built_in), _) if !is_ours => return Ok(built_in),
            (_, Home::Standard) => None,
            (None, Home::File(file)) if !is_ours => {
                match self.offered(file, name.text, true).filter(|own| !calls_itself(*own)) {
                    Some(own) => Some(own),
                    None => self.file_module(name, false)?,
                }
            }
            _ => self.file_module(name, is_ours)?,
        };
        match found.map(Callable::Module).or(built_in) {
            Some(callable) => Ok(callable),
            None => self.refuse_if_left_out(name).and_then(|()| self.standard_module(name, env)).map(Callable::Module),
        }
    }

    fn refuse_if_left_out(&mut self, name: Word<'a>) -> Checked<()> {
        match self.options.registry.refusal(name.text) {
            Some(refusal) => Err(self.fail(refusal.code, name.at, refusal.message)),
            None => Ok(()),
        }
    }

    /// The module that a block around `scope` defines, or the file that its module is from. Otherwise where that is.
    fn declared_module(&mut self, name: &'a str, mut scope: usize) -> Result<Callee<'a>, Home> {
        loop {
            if let Some(&module) = self.scopes[scope].modules.get(name) {
                return Ok(Callee { module, home: Home::Program, from_binding: false });
            }
            scope = match self.scopes[scope].kind {
                ScopeKind::Root => return Err(Home::Program),
                ScopeKind::Body { outer } | ScopeKind::Formula { outer } => outer,
                ScopeKind::Rows | ScopeKind::Row { .. } | ScopeKind::Count { .. } | ScopeKind::Outer => 0,
                ScopeKind::Module { home: Home::Program, caller, .. } => caller,
                ScopeKind::Module { home: home @ Home::File(file), .. } => {
                    return self.offered(file, name, false).ok_or(home);
                }
                ScopeKind::Module { home, .. } => return Err(home),
            };
        }
    }

    fn standard_module(&mut self, name: Word<'a>, env: Env<'a>) -> Checked<Callee<'a>> {
        if let Some(&callee) = self.library.standard.get(name.text) {
            return Ok(callee);
        }
        let Some(text) = STANDARD.get(name.text) else { return Err(self.unknown_function(name, env)) };
        let offers = self.parse_file(STANDARD_NAME, text).map_err(|faults| self.report_all(faults, name))?;
        let callee = Callee { module: offers.modules[name.text], home: Home::Standard, from_binding: false };
        self.library.standard.insert(name.text, callee);
        Ok(callee)
    }

    fn reads_files(&self) -> bool {
        self.options.target.forbids(Need::Files).is_none()
    }

    fn file_module(&mut self, name: Word<'a>, is_function: bool) -> Checked<Option<Callee<'a>>> {
        if let Some(&found) = self.library.found.get(name.text) {
            return found;
        }
        if !is_function {
            self.refuse_if_left_out(name)?;
        }
        let found =
            if self.reads_files() && !name.text.contains('.') { self.search(name, is_function) } else { Ok(None) };
        self.library.found.insert(name.text, found);
        found
    }

    /// `is_function` says that the name is also that of a built-in function.
    fn search(&mut self, name: Word<'a>, is_function: bool) -> Checked<Option<Callee<'a>>> {
        let is_built_in = is_function || STANDARD.contains_key(name.text);
        for folder in self.options.module_folders() {
            let path = folder.join(name.text).with_extension(EXTENSION);
            if path.exists() {
                let file = self.read_file(path, name)?;
                // A program may be named after a function that it calls.
                if !(is_built_in && self.is_the_program(file)) {
                    return self.named_file(file, name).map(Some);
                }
            }
            let files = self.folder(folder).get(name.text).cloned().unwrap_or_default();
            for (index, &file) in files.iter().enumerate() {
                if let Err(faults) = self.offers(file) {
                    return Err(self.broken_file(name, faults, &files[index..]));
                }
                let Some(callee) = self.offered(file, name.text, !is_function) else { continue };
                // A host that names a library means its modules.
                let is_neighbour = self.options.source_dir.as_deref() == Some(folder);
                if !is_built_in || !(is_neighbour || callee.from_binding) {
                    return Ok(Some(callee));
                }
                if !self.is_the_program(file) && !calls_itself(callee) {
                    return Err(self.two_meanings(name, file));
                }
            }
        }
        Ok(None)
    }

    fn is_the_program(&self, file: FileId) -> bool {
        let text = self.library.files[file.0].text.trim_start_matches('\u{FEFF}');
        text.lines().eq(self.sources.text_from(Default::default()).lines())
    }

    fn shown(&self, file: FileId) -> String {
        self.library.files[file.0].path.display().to_string()
    }

    fn two_meanings(&mut self, name: Word<'a>, file: FileId) -> Reported {
        let message = format!("`{}` is both in the standard library and in {}", name.text, self.shown(file));
        let hint = format!("rename the one in that file or, to mean it, move it to `{}.{EXTENSION}`", name.text);
        self.refuse(Code::ModuleFile, name.at, message, hint)
    }

    /// The first of `files` does not parse.
    fn broken_file(&mut self, name: Word<'a>, faults: Vec<Fault>, files: &[FileId]) -> Reported {
        let others: Vec<_> = files[1..].iter().map(|&file| format!(", and so may {}", self.shown(file))).collect();
        let message = format!("{} defines `{}` but does not parse{}", self.shown(files[0]), name.text, others.concat());
        self.refuse(Code::ModuleFile, name.at, message, "mend that file, or remove it");
        self.report_all(faults, name)
    }

    /// The file named after a module must offer it.
    fn named_file(&mut self, file: FileId, name: Word<'a>) -> Checked<Callee<'a>> {
        self.offers(file).map_err(|faults| self.report_all(faults, name))?;
        self.offered(file, name.text, true).ok_or_else(|| {
            let message = format!("expected a module or binding `{}` in {}, found none", name.text, self.shown(file));
            let hint = "a file named after a called name ends the search; rename it, or define the module there";
            self.refuse(Code::ModuleFile, name.at, message, hint)
        })
    }

    fn read_file(&mut self, path: PathBuf, name: Word<'a>) -> Checked<FileId> {
        match self.options.read_module(&path) {
            Ok(text) => Ok(self.add_file(path, &text)),
            Err(why) => Err(self.fail(Code::ModuleFile, name.at, format!("cannot read {}: {why}", path.display()))),
        }
    }

    fn add_file(&mut self, path: PathBuf, text: &str) -> FileId {
        self.library.files.push(File { path, text: self.arena.alloc_str(text), offers: None });
        FileId(self.library.files.len() - 1)
    }

    /// Reads a folder's module files, passing over those that cannot be read.
    fn folder(&mut self, folder: &'a Path) -> &Map<&'a str, Vec<FileId>> {
        if !self.library.folders.contains_key(folder) {
            // The folder of a bare file name is the empty path.
            let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
            let entries = listed.read_dir().into_iter().flatten().flatten().map(|entry| folder.join(entry.file_name()));
            let mut paths: Vec<_> = entries.filter(|path| path.extension().is_some_and(|is| is == EXTENSION)).collect();
            sorting::sort(&mut paths);
            let mut definers = Map::<_, Vec<_>>::default();
            for path in paths {
                let Ok(text) = self.options.read_module(&path) else { continue };
                let file = self.add_file(path, &text);
                for name in defined_names(self.library.files[file.0].text) {
                    let files = definers.get_or_insert_with(name, Default::default);
                    files.extend((files.last() != Some(&file)).then_some(file));
                }
            }
            self.library.folders.insert(folder, definers);
        }
        &self.library.folders[folder]
    }

    fn offers(&mut self, file: FileId) -> Result<Rc<Offers<'a>>, Vec<Fault>> {
        if let Some(offers) = &self.library.files[file.0].offers {
            return offers.clone();
        }
        let offers = self.parse_file(&self.shown(file), self.library.files[file.0].text).map(Rc::new);
        self.library.files[file.0].offers.insert(offers).clone()
    }

    /// Gives no fault if the sources have no room for the text.
    fn parse_file(&mut self, name: &str, text: &'a str) -> Result<Offers<'a>, Vec<Fault>> {
        let statements = self.parser(name.into(), text, Delimiters::default()).map_err(|_| Vec::new())?.program()?;
        let mut offers = Offers::default();
        for (place, statement) in statements.iter().enumerate() {
            match *statement {
                Statement::Module(module) if offers.modules.insert(module.name.text, module).is_some() => {
                    let message = format!("the module `{}` is defined twice", module.name.text);
                    return Err(vec![Fault::new(Code::Duplicate, module.name.at, message).hint("remove one")]);
                }
                Statement::Binding(binding) => {
                    offers
                        .bindings
                        .extend(binding.targets.iter().map(|&target| (target.text, (place, binding, target))));
                }
                _ => {}
            }
        }
        Ok(offers)
    }

    fn report_all(&mut self, faults: Vec<Fault>, name: Word<'a>) -> Reported {
        if faults.is_empty() {
            let limit = self.options.limits.source_bytes;
            return self.report(Fault::limit(name.at, "this module's text is too long", "source_bytes", limit));
        }
        for fault in faults {
            self.report(fault);
        }
        Reported
    }

    /// A file's module of that name or, if `or_binding`, its binding.
    fn offered(&mut self, file: FileId, name: &'a str, or_binding: bool) -> Option<Callee<'a>> {
        let (offers, home) = (self.offers(file).ok()?, Home::File(file));
        match offers.modules.get(name) {
            Some(&module) => Some(Callee { module, home, from_binding: false }),
            None if or_binding => {
                Some(Callee { module: self.binding_as_module(&offers, name)?, home, from_binding: true })
            }
            None => None,
        }
    }

    /// A module made of a binding and those it depends on. Its parameters are the names that they leave free.
    fn binding_as_module(&self, offers: &Offers<'a>, name: &'a str) -> Option<&'a Module<'a>> {
        let result @ (_, _, name) = *offers.bindings.get(name)?;
        let (mut waiting, mut body, mut free) = (vec![result], Vec::new(), Vec::new());
        let mut seen = Set::default();
        while let Some((place, binding, _)) = waiting.pop() {
            if !seen.insert(place) {
                continue;
            }
            body.push((place, Statement::Binding(binding)));
            self.for_each_read(binding.value, Env::of(0), |read| match read.kind {
                ExprKind::Name(text) if offers.bindings.contains_key(text) => waiting.push(offers.bindings[text]),
                ExprKind::Name("true" | "false" | "none") => {}
                ExprKind::Name(text) => free.push(Word { text, at: read.at }),
                _ => {}
            });
        }
        sorting::sort_by_key(&mut body, |&(place, _)| place);
        // Each name keeps the place where it was last read.
        free.reverse();
        sorting::sort_by_key(&mut free, |name| name.text);
        free.dedup_by_key(|name| name.text);
        let untyped = |name| Declaration { name, declared: None };
        Some(self.arena.alloc(Module {
            name,
            parameters: self.arena.alloc_slice_fill_iter(free.into_iter().map(untyped)),
            results: self.arena.alloc([untyped(name)]),
            body: self.arena.alloc_slice_fill_iter(body.into_iter().map(|(_, statement)| statement)),
        }))
    }

    fn unknown_function(&mut self, name: Word<'a>, env: Env<'a>) -> Reported {
        if self.has_stopped() {
            return Reported;
        }
        let fault =
            Fault::new(Code::UnknownFunction, name.at, format!("expected a node or module, found `{}`", name.text));
        let is_hidden = self.scopes[env.scope].is_module() && self.scopes[0].modules.contains_key(name.text);
        let fault = if matches!(name.text, "polytile" | "polytile_json") {
            fault.hint("this makes a tile only as the whole right side of a binding with no modifier")
        } else if is_hidden {
            fault.hint("a module in a file does not see the program's modules; move that one to the file")
        } else if !self.reads_files() && self.options.module_folders().next().is_some() {
            fault.hint("the target forbids files, so no module file was searched")
        } else {
            let nodes = self.options.registry.nodes().into_iter().map(|node| node.name());
            let modules = self.scopes.iter().flat_map(|scope| scope.modules.keys().copied());
            fault.suggest(name.text, nodes.chain(modules).chain(STANDARD.keys().copied()))
        };
        self.report(fault)
    }
}

/// A column such as `hashed_id := hashed_id(n, 100)` uses the standard module, and offers no other.
fn calls_itself(callee: Callee) -> bool {
    let name = callee.module.name.text;
    let is_own_call = |statement: &Statement| matches!(statement, Statement::Binding(binding) if matches!(binding.value.kind, ExprKind::Call(called, _) if called == name));
    callee.from_binding && callee.module.body.iter().any(is_own_call)
}
