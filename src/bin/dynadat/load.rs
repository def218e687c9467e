//! From FILE and the flags to a module, and on to a program.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use dynadat::{
    BuildError, Compiler, Engine, Event, EventKind, Form, LoadOptions, Module, Options, Position, Program, Provenance,
    Target,
};

use crate::arguments::{EngineName, ProvenanceName, Source, TargetName, Tuning};
use crate::report::{self, Failure, Outcome};

/// More warnings than this are only counted.
const MAX_WARNINGS: usize = 50;

pub struct Loaded {
    pub module: Module,
    pub options: Options,
    /// The source, if FILE was that.
    text: Option<String>,
    quiet: bool,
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
    options.library_paths = source.libraries.clone();
    options.strict = source.strict;
    options.deny_warnings = source.deny_warnings;
    options.required_outputs = source.required_outputs.clone();
    options.tile_delimiters = source.tile_delims.as_ref().map(|pair| (pair[0].clone(), pair[1].clone()));
    options.tile_sigil = source.tile_sigil.clone();
    options.grants = dynadat::Grants::all();
    options.target = source.targets.iter().fold(Target::default(), |target, name| match name {
        TargetName::Sandbox => target.sandbox(),
        TargetName::Realtime => target.realtime(),
    });
    for assignment in assignments {
        let malformed = || Failure::of(format!("expected NAME=VALUE, found `{assignment}`"));
        let (name, value) = assignment.split_once('=').ok_or_else(malformed)?;
        options.assignments.push((name.trim().into(), value.trim().into()));
    }
    Ok(options)
}

/// Reads one byte past `limit` at most, so that an endless input is refused by the library's limit.
fn read(file: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let reader: Box<dyn Read> =
        if file == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut contents = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut contents).map(|_| contents)
}

impl Loaded {
    pub fn new(source: &Source, assignments: &[&String]) -> Outcome<Self> {
        let options = options(source, assignments)?;
        let unreadable = |why: &dyn std::fmt::Display| Failure::of(format!("cannot read {}: {why}", options.label));
        let limit = options.limits.source_bytes.max(options.limits.bytecode_bytes);
        let contents = read(&source.file, limit).map_err(|error| unreadable(&error))?;
        let as_text = || {
            str::from_utf8(&contents).map_err(|error| {
                let line = contents[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
                unreadable(&format_args!("line {line} is not UTF-8; save the file as UTF-8"))
            })
        };
        let mut loading = LoadOptions::default();
        loading.compatibility = source.compat;
        let stored = |loaded: Result<Module, BuildError>| -> Outcome<_> {
            let mut failure = match loaded {
                Ok(module) => return Ok((module.adjusted(&options)?, None)),
                Err(error) => error.diagnostics().to_vec(),
            };
            failure.iter_mut().for_each(|diagnostic| diagnostic.file = Some(options.label.clone()));
            Err(Failure::Build(failure))
        };
        let (module, text) = match Form::of(&contents) {
            Form::Bytecode => stored(Module::from_bytecode(&contents, &loading))?,
            Form::Text => stored(Module::from_text(as_text()?, &loading))?,
            _ => (Compiler::new(as_text()?).options(options.clone()).lower()?, Some(as_text()?.into())),
        };
        Ok(Self { module, options, text, quiet: source.quiet })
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

    pub fn compiler(&self) -> Compiler<'_> {
        Compiler::from_module(self.module.clone()).options(self.options.clone())
    }

    /// Builds the program, and shows its warnings.
    pub fn program(&mut self, tuning: &Tuning) -> Outcome<Program> {
        self.options.perf_map = tuning.perf_map;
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
        warnings.by_ref().take(MAX_WARNINGS).for_each(|event| self.warn(&event.message, event.position));
        match warnings.count() {
            0 => {}
            more => self.warn(&format!("and {more} more; `check --events` lists them all"), None),
        }
    }

    pub fn warn(&self, message: &str, position: Option<Position>) {
        if !self.quiet {
            report::show_warning(message, self.module.label(), position, self.line(position));
        }
    }
}
