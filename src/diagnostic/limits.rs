//! The sizes past which a program is refused.

/// Limits of size and nesting. The defaults lie above real use; a host may change any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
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
