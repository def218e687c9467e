//! Writes the rows of a traversal's activations as a host would: in batches, and by themselves where a batch takes none.

use super::census;
use crate::kernel::{AtMost, Kernel, Traversal};
use crate::nodes::RowFormat;
use crate::plan::EvalError;

const MOST_ACTIVATIONS: u64 = 12;
const MOST_CYCLES: u64 = 5;

/// A batch takes at most this many rows of each generation.
const MOST_ROWS_A_CALL: usize = 200;

/// The writing ends at an activation that has more cycles than this, with those inside it. No batch takes such a one, so
/// every engine ends at the same place.
const MOST_WORK: u64 = 16 * MOST_ROWS_A_CALL as u64;

struct Writer<'a> {
    names: &'a [&'a str],
    out: &'a mut String,
    work_left: u64,
}

impl Writer<'_> {
    fn by_itself(&mut self, traversal: &Traversal, index: u64) -> Result<(), EvalError> {
        let mut activation = traversal.activation(index)?;
        let cycles = activation.cycle_count().min(MOST_CYCLES);
        self.work_left = self.work_left.saturating_sub(cycles.max(1));
        if self.work_left == 0 {
            return Ok(());
        }
        if activation.kernel().traversal_count() == 0 {
            return activation.kernel().select(self.names)?.write_rows(RowFormat::Csv, 0, cycles as usize, self.out);
        }
        for cycle in 0..cycles {
            let inner = activation.cycle(cycle).traverse(0)?;
            for index in 0..inner.len() {
                self.by_itself(&inner, index)?;
                if self.work_left == 0 {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

/// With no `rows_a_call`, each activation is made by itself, which defines what a batch must give.
pub(super) fn write(
    kernel: &mut dyn Kernel,
    statement: usize,
    names: &[&str],
    rows_a_call: usize,
    out: &mut String,
) -> Result<(), EvalError> {
    let mut batch = kernel.program().batch_activations(statement, names)?;
    let traversal = kernel.traverse(statement)?;
    let most = AtMost { cycles: MOST_CYCLES, ..AtMost::rows(rows_a_call.min(MOST_ROWS_A_CALL) as u64) };
    let (mut next, end) = (0, traversal.len().min(MOST_ACTIVATIONS));
    while next < end {
        if rows_a_call > 0 {
            let taken = batch.write_rows(&traversal, next..end, most, RowFormat::Csv, out)?.activations;
            if taken > 0 {
                census::count_activations(taken);
                next += taken;
                continue;
            }
        }
        let mut writer = Writer { names, out, work_left: MOST_WORK };
        writer.by_itself(&traversal, next)?;
        if writer.work_left == 0 {
            break;
        }
        next += 1;
    }
    Ok(())
}
