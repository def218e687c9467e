//! What a host can say about a build.

mod assign;
mod kept;
mod target;
mod tuning;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use assign::assigned_value;
pub use target::Target;
pub use tuning::Provenance;

pub use crate::arch::Cpu;

use crate::access::{Access, Grants};
use crate::arch::VectorUnit;
use crate::diagnostic::Limits;
use crate::nodes::{Build, Contact, Outside, Registry, World, read_clocks};
use crate::value::CsvDialect;

/// The options of a build. Start from the default and set fields.
///
/// ```
/// let mut options = dynadat::Options::default();
/// options.strict = true;
/// options.library_paths.push("modules".into());
/// options.assignments.push(("rows".into(), "10M".into()));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// What diagnostics and failures call the program: usually its file.
    pub label: Arc<str>,
    /// The first folder searched for modules, and for data files with relative names.
    pub source_dir: Option<PathBuf>,
    /// Further folders searched for modules, in order.
    pub library_paths: Vec<PathBuf>,
    /// Refuses implicit conversions, inferred coordinates, unlabelled module arguments and what `pragma strict` does.
    pub strict: bool,
    /// Makes every warning an error.
    pub deny_warnings: bool,
    /// If there are any, only these bindings stay outputs, and what they do not need is dropped.
    pub required_outputs: Vec<String>,
    /// What opens and closes a hole in the program's own tiles, in place of `${` and `}`.
    pub tile_delimiters: Option<(String, String)>,
    /// What starts a directive in the program's own tiles, in place of `@`.
    pub tile_sigil: Option<String>,
    /// Names of declared externs or inputs, each with the text of its new default. An input becomes an extern. The
    /// last for a name wins.
    pub assignments: Vec<(String, String)>,
    /// What every draw depends on. Without one, source has the seed 0, and a module keeps the seed that it was lowered with.
    pub seed: Option<u64>,
    /// Names of `str` externs, each with the most bytes that it may hold. A longer write is refused. A realtime target
    /// needs this of each extern that text is made from.
    pub longest_texts: Vec<(String, usize)>,
    /// The sizes and the budgets past which a program is refused.
    pub limits: Limits,
    /// The nodes that the program can call.
    pub registry: Registry,
    /// What the program may use.
    pub target: Target,
    /// The files and environment variables that the program may reach.
    pub grants: Grants,
    /// Makes a program that writes no file and logs nothing, for looking at one without running it.
    pub dry_run: bool,
    /// How rows are written as CSV, by selections and by `emit_row`.
    pub csv: CsvDialect,
    /// How kernels keep track of what is stale.
    pub provenance: Provenance,
    /// A cap on the instructions that native code uses.
    pub cpu: Cpu,
    /// Makes native code test each bound that it would otherwise trust, and verifies its micro-ops. A wrong bound is
    /// then an error of kind `Fault`. The interpreter
    /// holds the library's nodes to the sizes that they declare. It is for fuzzers and for those who change the engine, and makes code slower.
    pub checked: bool,
    /// Names each emitted function in `/tmp/perf-PID.map`, so that `perf` can attribute its samples. The first use in a
    /// process replaces that file.
    pub perf_map: bool,
    /// A folder for `jit-PID.dump`, from which `perf inject --jit` learns the binding and the source line of each emitted
    /// instruction, even where code has taken the place of other code. `gdb` then names the bindings too. It is for Linux.
    pub jitdump: Option<PathBuf>,
    /// The table that this is the program of, which its SQL rows name.
    pub(crate) table: Option<Arc<str>>,
    pub(crate) world: World,
    /// Is shown the micro-ops of all code before it is emitted.
    #[cfg(feature = "jit")]
    pub(crate) witness: Option<crate::codegen::Witness>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            label: "program".into(),
            source_dir: None,
            library_paths: Vec::new(),
            strict: false,
            deny_warnings: false,
            required_outputs: Vec::new(),
            tile_delimiters: None,
            tile_sigil: None,
            assignments: Vec::new(),
            seed: None,
            longest_texts: Vec::new(),
            limits: Limits::default(),
            registry: Registry::default(),
            target: Target::default(),
            grants: Grants::default(),
            dry_run: false,
            csv: CsvDialect::default(),
            provenance: Provenance::default(),
            cpu: Cpu::default(),
            checked: false,
            perf_map: false,
            jitdump: None,
            table: None,
            world: World::REAL,
            #[cfg(feature = "jit")]
            witness: None,
        }
    }
}

impl Options {
    /// The folders that are searched for modules, in order.
    pub(crate) fn module_folders(&self) -> impl Iterator<Item = &Path> {
        self.source_dir.iter().chain(&self.library_paths).map(PathBuf::as_path)
    }

    fn access(&self) -> Access {
        Access::new(&self.grants, self.source_dir.as_deref(), &self.library_paths)
    }

    /// What the nodes of a build that starts now are set up with.
    pub(crate) fn start_build(&self) -> Build {
        self.start_build_with(if self.dry_run { Contact::Reading } else { Contact::Full })
    }

    pub(crate) fn start_build_with(&self, contact: Contact) -> Build {
        Build {
            vector_unit: VectorUnit::new(self.cpu),
            limits: self.limits,
            world: self.world,
            csv: self.csv.clone(),
            started: read_clocks(),
            outside: Arc::new(Outside::new(self.access(), contact, &self.limits)),
            is_formula: false,
            is_checked: self.checked,
        }
    }

    /// The text of a file that was found in one of [`Options::module_folders`].
    pub(crate) fn read_module(&self, path: &Path) -> io::Result<String> {
        let (metadata, limit) = (path.metadata()?, self.limits.source_bytes);
        if !self.access().may_read(path) {
            let why = "it links to a file outside the granted folders; grant that file's folder with \
                       `options.grants.read.push(FOLDER.into());`";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
        }
        // Opening a pipe could wait for ever.
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if metadata.len() > limit as u64 {
            return Err(io::Error::other(format!("it is too long: the limit `source_bytes` is {limit}")));
        }
        io::read_to_string(File::open(path)?.take(limit as u64))
    }
}
