//! The sizes and the budgets past which a program is refused.

/// Limits of size and nesting, and budgets of work and memory. The defaults lie above real use; a host may change any
/// of them, or start from [`Limits::untrusted`].
///
/// A *unit* of work is about a nanosecond of the slowest engine, in the worst case. Units and bytes are counted from
/// the program as it is written, so a refusal is the same on every engine and machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Units of work to build a program, with the code of its pulls and of one selection.
    pub build_work: u64,
    /// Units of work for one pull, one row, or the opening of one `for`.
    pub row_work: u64,
    /// Bytes of a program: its tables, its constants and that code.
    pub program_bytes: usize,
    /// Bytes of one kernel, or of one open `for`.
    pub kernel_bytes: usize,
    /// Bytes of one source, IR text or module file.
    pub source_bytes: usize,
    /// Bytes of bytecode.
    pub bytecode_bytes: usize,
    /// Depth of nested expressions, modules, directives and `for` bodies.
    pub nesting: usize,
    /// Operations of a program once its modules are expanded.
    pub operations: usize,
    /// Bytes of one string or byte string that a node builds.
    pub text_bytes: usize,
    /// Bytes of one JSON value that a node builds, in memory or as text.
    pub json_bytes: usize,
    /// Elements of one vector that a node builds.
    pub vector_elements: usize,
    /// Entries of one table, data file or list of tuples held in memory.
    pub table_entries: usize,
    /// Tuples that one rendering of a tile visits, over all its projections.
    pub tile_repeats: usize,
    /// Partitions in one list.
    pub partitions: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            build_work: 60_000_000_000,
            row_work: 60_000_000_000,
            // A program and a kernel of it fit in 4 GB together.
            program_bytes: 7 << 28,
            kernel_bytes: 7 << 28,
            source_bytes: 1 << 26,
            bytecode_bytes: 1 << 27,
            nesting: 256,
            operations: 1 << 20,
            text_bytes: 1 << 28,
            json_bytes: 1 << 26,
            vector_elements: 1 << 26,
            table_entries: 1 << 24,
            tile_repeats: 1 << 24,
            partitions: 1 << 24,
        }
    }
}

macro_rules! named {
    ($($field:ident)*) => {
        /// The name of each field.
        #[doc(hidden)]
        pub const NAMES: &[&str] = &[$(stringify!($field)),*];

        /// Sets the field of that name, and gives whether there is one.
        #[doc(hidden)]
        #[must_use]
        pub fn set(&mut self, name: &str, value: u64) -> bool {
            match name {
                $(stringify!($field) => self.$field = (value.min(u64::MAX >> (64 - 8 * size_of_val(&self.$field)))) as _,)*
                _ => return false,
            }
            true
        }
    };
}

impl Limits {
    /// Limits for programs that others wrote: a build takes at most 100 ms and 64 MB, and a row 10 ms.
    ///
    /// They bound what a program costs. What it may reach is up to its [`Target`](crate::Target) and its
    /// [`Grants`](crate::Grants).
    ///
    /// ```
    /// let mut options = dynadat::Options::default();
    /// options.limits = dynadat::Limits::untrusted();
    /// let compiler = dynadat::Compiler::new("input n: u64\ny := char_buf(n, 'a-z', 1M)").options(options);
    /// assert!(compiler.program(Default::default()).unwrap_err().to_string().contains("`row_work`"));
    /// ```
    pub fn untrusted() -> Self {
        Self {
            build_work: 40_000_000,
            row_work: 3_000_000,
            program_bytes: 24 << 20,
            kernel_bytes: 16 << 20,
            source_bytes: 1 << 17,
            bytecode_bytes: 1 << 18,
            nesting: 64,
            operations: 1 << 13,
            text_bytes: 1 << 20,
            json_bytes: 1 << 20,
            vector_elements: 1 << 18,
            table_entries: 1 << 14,
            tile_repeats: 1 << 16,
            partitions: 1 << 12,
        }
    }

    named! {
        build_work row_work program_bytes kernel_bytes source_bytes bytecode_bytes nesting operations text_bytes
        json_bytes vector_elements table_entries tile_repeats partitions
    }
}

/// The fix for a program that a limit refuses.
pub(crate) fn how_to_raise(limit: &str) -> String {
    format!("if that is meant, raise `limits.{limit}` in the options, or pass `--limits {limit}=N`")
}
