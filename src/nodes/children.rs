//! What a fold asks of the layers above: one value of each child of some rows. A program of its own computes those.

use crate::diagnostic::Cost;
use crate::value::PortType;

/// The nodes whose first constant is the index of the function that gives a child's value.
pub(crate) const FOLD_PREFIX: &str = "__fold_";

/// The values of some children, in order.
pub(crate) struct Brood<'a> {
    /// For each, the place of its parent among those that were asked about.
    pub parents: &'a [u32],
    pub is_present: &'a [bool],
    /// Where the values are numbers.
    pub words: &'a [u64],
    /// Where they are text.
    pub text: &'a dyn Fn(usize) -> &'a str,
}

pub(crate) trait Children: Send + Sync {
    fn port(&self) -> PortType;

    /// How many numbers tell one parent from another.
    fn parent_coordinates(&self) -> usize;

    /// The work of one child, and the bytes that a kernel keeps.
    fn cost(&self) -> Cost;

    fn start(&self) -> Box<dyn Broods>;
}

/// What one kernel keeps to compute children.
pub(crate) trait Broods: Send {
    /// Visits the children of each parent, up to the first that fails. `parents` has a column for each coordinate.
    fn visit(&mut self, counts: &[u64], parents: &[&[u64]], visit: &mut dyn FnMut(Brood)) -> Result<(), String>;
}
