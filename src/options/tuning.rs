//! How a kernel tracks what is stale, which changes how fast a program runs and nothing else.

/// How a kernel finds the steps that a write makes stale. Every mode gives the same values and effects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provenance {
    /// The best for most hosts: today, `PushPull`.
    #[default]
    Auto,
    /// A write makes every step stale, with no walk. In a program with a side channel that would show, so there this
    /// is `Push`.
    Raw,
    /// A write walks downstream at once.
    Push,
    /// A write is only noted, and the next pull walks.
    Pull,
    /// A write to the coordinates starts a new epoch, which pulls compare with; any other walks at once.
    PushPull,
}
