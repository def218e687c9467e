//! The one way from source, stored IR or an assembled graph to a program.

use bumpalo::Bump;

use super::interface::Kernel;
use super::parts;
use super::program::{Constants, Program};
use crate::check::{self, Evaluator, check};
use crate::diagnostic::{BuildError, Code, Diagnostic, Purse};
use crate::engine::Engine;
use crate::ir::Module;
use crate::lower::lower;
use crate::nodes::Contact;
use crate::options::Options;
use crate::value::Value;

enum Input<'a> {
    Source(&'a str),
    Module(Module),
}

/// Builds a program from source text or from a [`Module`].
///
/// ```
/// use dynadat::{Compiler, Engine, Options};
///
/// let mut options = Options::default();
/// options.strict = true;
/// let kernel = Compiler::new("input cycle: u64\nkey := hash(cycle)").options(options).compile_with(Engine::Closures)?;
/// assert_eq!(kernel.output_names(), ["cycle", "key"]);
/// # Ok::<(), dynadat::BuildError>(())
/// ```
pub struct Compiler<'a> {
    input: Input<'a>,
    options: Options,
}

/// Compiles source with the default options, on the fastest engine there is.
///
/// # Errors
/// As for [`Compiler::compile_with`].
pub fn compile(source: &str) -> Result<Box<dyn Kernel>, BuildError> {
    Compiler::new(source).compile_with(Engine::Auto)
}

impl<'a> Compiler<'a> {
    /// Starts from source text.
    pub fn new(source: &'a str) -> Self {
        Self { input: Input::Source(source), options: Options::default() }
    }

    /// Starts from IR that was loaded, assembled or lowered earlier.
    ///
    /// The options apply as they do to source, but the module keeps the registry that it was verified against, and
    /// its own label unless they name another. `strict`, `tile_delimiters`, `tile_sigil` and the assignment of a `param`
    /// are refused for a module that was not lowered with them. A stored module remembers only `strict`.
    pub fn from_module(module: Module) -> Self {
        Self { input: Input::Module(module), options: Options::default() }
    }

    /// Replaces the options.
    #[must_use]
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    fn lowered(self) -> Result<(Module, Constants, Option<&'a str>), BuildError> {
        let Self { mut input, mut options } = self;
        if let Input::Module(module) = input {
            let is_renamed = options.label != Options::default().label && *options.label != *module.label();
            let module = if is_renamed { module.labelled(&options.label) } else { module }.adjusted(&options)?;
            options.registry = module.registry().clone();
            input = Input::Module(module);
        }
        let constants = Constants::new(options);
        let options = constants.options();
        match input {
            Input::Module(module) => Ok((module, constants, None)),
            Input::Source(source) => {
                let arena = Bump::with_capacity((source.len() * 16).min(1 << 20));
                let unit = lower(&check(&arena, source, options, &constants)?, options.label.clone(), options.strict);
                let module = Module::verified(unit, &options.registry, &options.limits);
                let module = module.map_err(|error| error.located(&options.label, Some(source)))?.shaped_by(options);
                Ok((module, constants, Some(source)))
            }
        }
    }

    /// Stops at verified IR, which can be stored. No data file or variable is read.
    ///
    /// # Errors
    /// If the source is not a program.
    pub fn lower(self) -> Result<Module, BuildError> {
        self.lowered().map(|(module, ..)| module)
    }

    /// Builds the program, and creates no kernel.
    ///
    /// # Errors
    /// If the source is not a program, the target forbids part of it, a node refuses its constants, a constant step
    /// fails, or [`Engine::Native`] is asked for where it cannot run.
    pub fn program(self, engine: Engine) -> Result<Program, BuildError> {
        let (module, constants, source) = self.lowered()?;
        let label = module.unit().label.clone();
        let kept_source = source.filter(|_| constants.lowering_repeats());
        parts::build(module, kept_source, constants, engine).map_err(|error| error.located(&label, source))
    }

    /// Refuses what a build would, as far as that shows with no file or variable touched. Gives the compile log.
    #[doc(hidden)]
    pub fn check_constants(self) -> Result<Vec<crate::diagnostic::Event>, BuildError> {
        let (module, constants, source) = self.lowered()?;
        let options = Options { target: Default::default(), ..constants.options().clone() };
        let (build, label) = (options.start_build_with(Contact::None), module.unit().label.clone());
        let program = parts::build(module, None, Constants::of(options, build), Engine::Interpreter);
        Ok(program.map_err(|error| error.located(&label, source))?.log().to_vec())
    }

    /// Builds the program, and its first kernel.
    ///
    /// # Errors
    /// As for [`Compiler::program`], and if a captured const or a shared binding's start fails.
    pub fn compile_with(self, engine: Engine) -> Result<Box<dyn Kernel>, BuildError> {
        let source = if let Input::Source(source) = self.input { Some(source) } else { None };
        let program = self.program(engine)?;
        program.create_kernel().map_err(|error| {
            let diagnostic = Diagnostic::new(Code::Initialization, error.to_string()).at(error.position());
            BuildError::from(diagnostic).located(&program.shared.module.unit().label, source)
        })
    }
}

impl Program {
    /// The IR that this was compiled from. A program that was built from source may keep only that, and lower it again at
    /// the first call.
    pub fn module(&self) -> &Module {
        let (module, Some(source)) = (&self.shared.module, &self.shared.source) else { return &self.shared.module };
        source.module.get_or_init(|| {
            let (label, registry) = (module.unit().label.clone(), module.registry().clone());
            let options = Options { label, registry, ..self.options().clone() };
            Box::new(Compiler::new(&source.text).options(options).lower().expect("it has been lowered before"))
        })
    }
}

impl Evaluator for Constants {
    fn evaluate(&self, expression: &check::Program) -> Result<Value, Diagnostic> {
        self.note_evaluation();
        let (options, first) = (self.options(), |mut error: BuildError| error.diagnostics.swap_remove(0));
        let module =
            Module::verified(lower(expression, options.label.clone(), false), &options.registry, &options.limits);
        let held = self.purse().spent().bytes;
        let program =
            parts::build(module.map_err(first)?, None, self.for_formula(1), Engine::Interpreter).map_err(first)?;
        let value = program.create_kernel().and_then(|mut kernel| Ok(kernel.pull_at(0)?.to_value()));
        let value = value.map_err(|error| Diagnostic::new(Code::ConstantFailure, error.to_string()))?;
        // Only the value is kept.
        self.purse().release(self.purse().spent().bytes - held - value.as_ref().size() as f64);
        Ok(value)
    }

    fn purse(&self) -> &Purse {
        self.build().purse()
    }
}
