//! From FILE and the flags to a module, and on to a program.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dynadat::{
    Body, BuildError, Compiler, Engine, Event, EventKind, Form, Grants, Limits, LoadOptions, Module, Node, Options,
    Position, Program, Provenance, Target, real_path,
};

use crate::arguments::{EngineName, HostNodes, ProvenanceName, Source, TargetName, Tuning};
use crate::replacement::Names;
use crate::report::{self, Failure, Outcome};

/// More warnings than this are only counted.
const MAX_WARNINGS: usize = 50;

pub struct Loaded {
    pub module: Module,
    pub options: Options,
    file: PathBuf,
    /// The source, if FILE was that.
    pub text: Option<String>,
    quiet: bool,
}

fn limits(settings: &[String]) -> Outcome<Limits> {
    let mut limits = Limits::default();
    for setting in settings {
        let Some((name, amount)) = setting.split_once('=') else {
            limits = match setting.trim() {
                "default" => Limits::default(),
                "untrusted" => Limits::untrusted(),
                _ => {
                    return Err(Failure::of(format!(
                        "expected `untrusted`, `default` or NAME=N after `--limits`, found `{setting}`"
                    )));
                }
            };
            continue;
        };
        let amount = dynadat::scaled_integer(amount.trim()).ok_or_else(|| {
            Failure::of(format!("expected a number such as 500, 10M or 4Gi for `{name}`, found `{amount}`"))
        })?;
        if !limits.set(name.trim(), amount) {
            return Err(Failure::of(format!(
                "there is no limit `{name}`; the limits are {}",
                Limits::NAMES.join(", ")
            )));
        }
    }
    Ok(limits)
}

fn options(source: &Source, assignments: &[&String]) -> Outcome<Options> {
    let mut options = Options::default();
    if source.file == Path::new("-") {
        (options.label, options.source_dir) = ("<stdin>".into(), Some(".".into()));
    } else {
        let folder = source.file.parent().filter(|folder| !folder.as_os_str().is_empty());
        (options.label, options.source_dir) =
            (source.file.to_string_lossy().into(), Some(folder.unwrap_or(".".as_ref()).into()));
    }
    if let Some(path) = source.libraries.iter().find(|path| !path.is_dir()) {
        return Err(Failure::of(format!("expected a folder of modules after `--lib`, found {}", path.display())));
    }
    options.library_paths = source.libraries.clone();
    options.limits = limits(&source.limits)?;
    options.seed = source.seed;
    options.strict = source.strict;
    options.deny_warnings = source.deny_warnings;
    options.required_outputs = source.required_outputs.clone();
    options.tile_delimiters = source.tile_delims.as_ref().map(|pair| (pair[0].clone(), pair[1].clone()));
    options.tile_sigil = source.tile_sigil.clone();
    options.grants = Grants::all();
    // Only `run` has effects.
    options.dry_run = true;
    options.target = source.targets.iter().fold(Target::default(), |target, name| match name {
        TargetName::Sandbox => target.sandbox(),
        TargetName::Realtime => target.realtime(),
    });
    for assignment in assignments {
        let malformed = || Failure::of(format!("expected NAME=VALUE, found `{assignment}`"));
        let (name, value) = assignment.split_once('=').ok_or_else(malformed)?;
        options.assignments.push((name.trim().into(), value.into()));
    }
    Ok(options)
}

/// Reads one byte past `limit` at most, so that an endless input is refused by the library's limit.
fn read(file: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let reader: Box<dyn Read> =
        if file == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut contents = Vec::new();
    reader.take((limit as u64).saturating_add(1)).read_to_end(&mut contents).map(|_| contents)
}

fn check_flags_of_stored(source: &Source) -> Outcome {
    let flags = [
        ("--lib", !source.libraries.is_empty()),
        ("--tile-delims", source.tile_delims.is_some()),
        ("--tile-sigil", source.tile_sigil.is_some()),
    ];
    let Some((flag, _)) = flags.iter().find(|(_, is_given)| *is_given) else { return Ok(()) };
    let file = source.file.display();
    Err(Failure::of(format!("`{flag}` acts on source, and {file} is compiled; give the flag to `compile`")))
}

/// The bytes of FILE.
pub fn contents(source: &Source) -> Outcome<Vec<u8>> {
    let Options { label, limits, .. } = options(source, &[])?;
    read(&source.file, limits.source_bytes.max(limits.bytecode_bytes))
        .map_err(|error| Failure::of(format!("cannot read {label}: {error}")))
}

impl Loaded {
    pub fn new(source: &Source, assignments: &[&String]) -> Outcome<Self> {
        Self::of(&contents(source)?, source, assignments)
    }

    /// For looking at a program that may call a host's nodes.
    pub fn declaring(source: &Source, host_nodes: &HostNodes) -> Outcome<Self> {
        let mut options = options(source, &[])?;
        for signature in &host_nodes.signatures {
            options.registry.register(Node::with_body(signature, "", Body::variadic(|_, _| {})))?;
        }
        Self::under(options, &contents(source)?, source)
    }

    /// The program in `contents`, as if FILE held that.
    pub fn of(contents: &[u8], source: &Source, assignments: &[&String]) -> Outcome<Self> {
        Self::under(options(source, assignments)?, contents, source)
    }

    fn under(options: Options, contents: &[u8], source: &Source) -> Outcome<Self> {
        let unreadable = |why: &dyn std::fmt::Display| Failure::of(format!("cannot read {}: {why}", options.label));
        let as_text = || {
            str::from_utf8(contents).map_err(|error| {
                let line = contents[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
                unreadable(&format_args!("line {line} is not UTF-8; save the file as UTF-8"))
            })
        };
        let mut loading = LoadOptions::default();
        loading.limits = options.limits;
        (loading.registry, loading.compatibility) = (options.registry.clone(), source.compat);
        let stored = |loaded: Result<Module, BuildError>| -> Outcome<_> {
            check_flags_of_stored(source)?;
            let mut failure = match loaded {
                Ok(module) => return Ok((module.adjusted(&options)?, None)),
                Err(error) => error.diagnostics().to_vec(),
            };
            for diagnostic in &mut failure {
                diagnostic.file = Some(options.label.clone());
                if let Some(hint) = diagnostic.hint.as_mut().filter(|hint| hint.contains("LoadOptions::registry")) {
                    *hint = "if it is a host's node, `verify`, `explain`, `viz` and `disasm` take its signature: \
                             `--host-node 'NAME(x: u64) -> u64'`"
                        .into();
                }
            }
            Err(Failure::Build(failure))
        };
        let (module, text) = match Form::of(contents) {
            Form::Bytecode => stored(Module::from_bytecode(contents, &loading))?,
            Form::Text => stored(Module::from_text(as_text()?, &loading))?,
            _ => (Compiler::new(as_text()?).options(options.clone()).lower()?, Some(as_text()?.into())),
        };
        let file = if source.file == Path::new("-") { "/dev/stdin".into() } else { source.file.clone() };
        Ok(Self { module, options, file, text, quiet: source.quiet })
    }

    fn line(&self, position: Option<Position>) -> Option<&str> {
        self.text.as_deref()?.trim_start_matches('\u{feff}').lines().nth((position?.line as usize).checked_sub(1)?)
    }

    /// A later stage's refusal, with the source lines that it no longer has.
    pub fn refusal(&self, error: BuildError) -> Failure {
        let mut diagnostics = error.diagnostics().to_vec();
        for diagnostic in diagnostics.iter_mut().filter(|diagnostic| diagnostic.source_line.is_none()) {
            diagnostic.source_line = self.line(diagnostic.position).map(Into::into);
        }
        Failure::Build(diagnostics)
    }

    pub fn check_target(&self) -> Outcome {
        self.module.check_target(&self.options.target).map_err(|error| self.refusal(error))
    }

    /// Refuses to write `out` if that would destroy a file of the program's.
    pub fn check_spared(&self, out: &Path) -> Outcome {
        let Some(Names { partial, whole }) = Names::of(out) else { return Ok(()) };
        for path in [whole, partial] {
            if let Some(role) = real_path(&path).and_then(|real| self.role_of(&real)) {
                return Err(Failure::of(format!("{} is {role}; write to another file", path.display())));
            }
        }
        Ok(())
    }

    fn role_of(&self, real: &Path) -> Option<&'static str> {
        let is_it = |path: &Path| real_path(path).as_deref() == Some(real);
        if is_it(&self.file) {
            return Some("the program");
        }
        let (beside, names) = (self.options.source_dir.as_deref().unwrap_or(".".as_ref()), self.module.file_names());
        if names.iter().any(|name| is_it(name.as_ref()) || is_it(&beside.join(name))) {
            return Some("a file that the program uses");
        }
        let mut folders = self.options.source_dir.iter().chain(&self.options.library_paths);
        let is_searched = real.extension() == Some("polydat".as_ref())
            && folders.any(|folder| is_it(&folder.join(real.file_name().unwrap_or_default())));
        let is_source = || std::fs::read(real).is_ok_and(|contents| Form::of(&contents) == Form::Source);
        (is_searched && is_source()).then_some("source in which the program looks for modules")
    }

    pub fn compiler(&self) -> Compiler<'_> {
        // A stored program keeps the label of its source.
        let mut options = self.options.clone();
        options.label = self.module.label().into();
        Compiler::from_module(self.module.clone()).options(options)
    }

    /// Builds the program, and shows its warnings.
    pub fn program(&mut self, tuning: &Tuning) -> Outcome<Program> {
        self.options.perf_map = tuning.perf_map;
        self.options.jitdump.clone_from(&tuning.jitdump);
        self.options.provenance = match tuning.provenance {
            ProvenanceName::Auto => Provenance::Auto,
            ProvenanceName::Raw => Provenance::Raw,
            ProvenanceName::Push => Provenance::Push,
            ProvenanceName::Pull => Provenance::Pull,
            ProvenanceName::PushPull => Provenance::PushPull,
        };
        let engine = match tuning.engine {
            EngineName::Auto => Engine::Auto,
            EngineName::Interpreter => Engine::Interpreter,
            EngineName::Closures => Engine::Closures,
            EngineName::Native => Engine::Native,
        };
        let program = self.compiler().program(engine).map_err(|error| self.refusal(error))?;
        self.show_warnings(program.log());
        Ok(program)
    }

    pub fn show_warnings(&self, log: &[Event]) {
        let mut warnings = log.iter().filter(|event| matches!(event.kind, EventKind::Warning | EventKind::Fallback));
        for event in warnings.by_ref().take(MAX_WARNINGS) {
            self.warn(&event.message, event.position);
        }
        match warnings.count() {
            0 => {}
            more => self.warn(&format!("and {more} more; `check --events` lists them all"), None),
        }
    }

    pub fn note(&self, message: &str) {
        if !self.quiet {
            report::tell(&format!("note: {message}"));
        }
    }

    fn warn(&self, message: &str, position: Option<Position>) {
        if !self.quiet {
            report::show_warning(message, self.module.label(), position, self.line(position));
        }
    }
}
