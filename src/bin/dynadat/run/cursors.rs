//! Chooses the partitions of the root's cursors.

use dynadat::{Kernel, Partition};

use crate::arguments::Run;
use crate::report::{Failure, Outcome};

/// The partitions that a run takes each cursor through.
pub struct Narrowing {
    /// A cursor has one, or one for each pass.
    cursors: Vec<(String, Vec<Partition>)>,
}

impl Narrowing {
    /// A cursor that `is_needed` denies may be left with no choice made.
    pub fn new(kernel: &mut dyn Kernel, arguments: &Run, is_needed: impl Fn(&str) -> bool) -> Outcome<Self> {
        let schemas = kernel.cursor_schemas();
        let names: Vec<_> =
            schemas.iter().filter(|cursor| cursor.has_over).map(|cursor| cursor.name.to_owned()).collect();
        let (mut cursors, mut most) = (Vec::new(), 0);
        for name in names.into_iter().filter(|name| is_needed(name) || arguments.partition.is_some()) {
            let partitions = kernel.cursor_partitions(&name)?;
            let count = partitions.len();
            most = most.max(count);
            let refusal = |remedy: &str| Failure::of(format!("the cursor `{name}` has {count} partitions: {remedy}"));
            let chosen = match arguments.partition {
                _ if count == 0 => continue,
                _ if count == 1 => partitions,
                Some(index) if index < count => vec![partitions[index]],
                Some(index) => return Err(refusal(&format!("there is no partition {index}"))),
                None if Some(count as u64) == arguments.fibers => partitions,
                None => return Err(refusal(&format!("choose one with `--partition`, or give `--fibers {count}`"))),
            };
            cursors.push((name, chosen));
        }
        if let Some(index) = arguments.partition.filter(|&index| index >= most) {
            let cause = if most == 0 { "no top-level cursor has any" } else { "each top-level cursor has at most one" };
            return Err(Failure::of(format!("there is no partition {index}: {cause}; use `--shard` to divide a run")));
        }
        Ok(Self { cursors })
    }

    /// How many times the rows are run.
    pub fn passes(&self) -> usize {
        self.cursors.iter().map(|(_, partitions)| partitions.len()).max().unwrap_or(1)
    }

    pub fn apply(&self, kernel: &mut dyn Kernel, pass: usize) -> Outcome {
        for (name, partitions) in &self.cursors {
            kernel.set_cursor(name, partitions.get(pass).unwrap_or(&partitions[0]))?;
        }
        Ok(())
    }
}
