//! A batch on closures. Each numeric step runs over a whole chunk before the next does. What is left, the *tail*, then
//! runs a row at a time, as does writing a row as text.

mod plan;
mod run;

pub(in crate::engine) use plan::ClosureBatch;
pub(in crate::engine) use run::ClosureRun;
