//! Parquet and Arrow files, for `generate` and `run`. A build without them knows their names, and says how to get them.

use std::fmt;
use std::io::{self, IsTerminal};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use dynadat::{EvalError, Program, Selection, Table, Traversal};

use crate::arguments::Columnar;
use crate::report::{Failure, Outcome};

/// What one file holds.
#[cfg_attr(not(feature = "arrow"), allow(dead_code))]
pub enum Rows<'a> {
    Table(&'a Table, Range<u64>),
    Cycles {
        select: &'a (dyn Fn() -> Result<Selection<'static>, EvalError> + Sync),
        first: u64,
        count: u64,
    },
    Activations {
        program: &'a Program,
        traversals: Vec<(Arc<Traversal>, Range<u64>)>,
        names: &'a [&'a str],
        cycles: u64,
    },
}

impl fmt::Display for Columnar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Arrow { "Arrow" } else { "Parquet" })
    }
}

impl Columnar {
    fn missing(self) -> Failure {
        Failure::of(format!(
            "this build has no {self}; install dynadat with `cargo install --path . --features parquet`"
        ))
    }

    /// Refuses what cannot be, before anything is written.
    pub fn check(self, rate: Option<f64>, out: Option<&Path>) -> Outcome {
        if !(cfg!(feature = "parquet") || cfg!(feature = "arrow") && self == Self::Arrow) {
            return Err(self.missing());
        }
        if rate.is_some() {
            return Err(Failure::of(format!("{self} is read only when it is whole; with `--rate`, use csv or jsonl")));
        }
        if out.is_none() && io::stdout().is_terminal() {
            return Err(Failure::of(format!("{self} is no text for a terminal; name a place with `--out`")));
        }
        Ok(())
    }

    #[cfg(not(feature = "arrow"))]
    pub fn write(self, _: Rows, _: u64, _: crate::schedule::Outlet) -> Outcome<u64> {
        Err(self.missing())
    }
}

#[cfg(feature = "arrow")]
mod writing {
    use dynadat::arrow::schema::ArrowError;
    use dynadat::arrow::{Batches, FileFormat, write_file};
    use parking_lot::Mutex;

    use super::*;
    use crate::schedule::Outlet;

    /// Keeps the first failure in our own words.
    struct Sink<'a, 'd>(&'a Mutex<Outlet<'d>>, &'a mut Option<Failure>);

    impl io::Write for Sink<'_, '_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let mut outlet = self.0.lock();
            if let Some(progress) = &mut outlet.progress {
                progress.advance(0, 0, bytes.len());
            }
            outlet.destination.write(bytes).map(|()| bytes.len()).map_err(|failure| {
                self.1.get_or_insert(failure);
                io::ErrorKind::Other.into()
            })
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    impl Rows<'_> {
        fn open(&self) -> Result<Batches, EvalError> {
            match self {
                Self::Table(table, top_rows) => {
                    Batches::of_table(table, &crate::tables::column_names(table), top_rows.clone())
                }
                Self::Cycles { select, first, count } => Ok(Batches::of_selection(select()?, *first, *count)),
                Self::Activations { program, traversals, names, cycles } => {
                    Batches::of_traversals(program, traversals.clone(), names, *cycles)
                }
            }
        }

        fn failure(&self, error: ArrowError) -> Failure {
            let ArrowError::ExternalError(cause) = error else { return Failure::of(error) };
            match (cause.downcast::<EvalError>(), self) {
                (Ok(error), Self::Table(..)) => Failure::of_table_row(*error),
                (Ok(error), _) => (*error).into(),
                (Err(other), _) => Failure::of(other),
            }
        }
    }

    impl Columnar {
        /// Gives the number of rows.
        pub fn write(self, rows: Rows, threads: u64, outlet: Outlet) -> Outcome<u64> {
            let format = match self {
                Self::Arrow => FileFormat::Arrow,
                #[cfg(feature = "parquet")]
                Self::Parquet => FileFormat::Parquet,
                #[cfg(not(feature = "parquet"))]
                Self::Parquet => return Err(self.missing()),
            };
            outlet.destination.is_unusable = true;
            let (outlet, mut failure) = (Mutex::new(outlet), None);
            // The bar of a `for` counts activations, and a file does not say how many have ended.
            let items_a_row = u64::from(!matches!(rows, Rows::Activations { .. }));
            let count = |rows| {
                if let Some(progress) = &mut outlet.lock().progress {
                    progress.advance(rows * items_a_row, rows, 0);
                }
            };
            // The encoders write a few kilobytes at a time.
            let sink = io::BufWriter::with_capacity(1 << 20, Sink(&outlet, &mut failure));
            let written = write_file(format, || rows.open(), threads as usize, sink, count);
            failure.map_or_else(|| written.map_err(|error| rows.failure(error)), Err)
        }
    }
}
