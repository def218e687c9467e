//! Checks and times the hand-written side.

use std::hint::black_box;

use by_hand::{Columns, Row, Tables};
use dynadat::Value;
use measure::clock::Contender;
use measure::ours::BATCH_ROWS;
use measure::{Failure, Workload};

use crate::{check, peer};

const _: () = assert!(by_hand::BATCH_ROWS == BATCH_ROWS);

pub struct ByHand {
    code: by_hand::Workload,
    tables: Box<Tables>,
    row: Box<Row>,
    columns: Box<Columns>,
}

/// The outputs of one row, by type.
struct Found<'a> {
    ints: [u64; 4],
    floats: [f64; 3],
    texts: [&'a [u8]; 4],
}

impl Found<'_> {
    /// Floats are held to nine places.
    fn check(&self, what: &str, workload: &Workload, cycle: u64, values: &[Value]) -> Result<(), Failure> {
        let mut ints = self.ints.iter().map(u64::to_string);
        let mut floats = self.floats.iter().map(|float| format!("{float:.9}"));
        let mut texts = self.texts.iter().map(|text| String::from_utf8_lossy(text).into_owned());
        let (mut expected, mut found) = (Vec::new(), Vec::new());
        for value in values {
            let (text, ours) = match value {
                Value::U64(int) => (int.to_string(), ints.next()),
                Value::F64(float) => (format!("{float:.9}"), floats.next()),
                other => (other.to_string(), texts.next()),
            };
            expected.push(text);
            found.extend(ours);
        }
        check::same(what, workload, cycle, &expected, &found)
    }
}

impl ByHand {
    pub fn of(workload: &Workload) -> Option<Self> {
        let code = black_box(by_hand::Workload::named(&workload.name)?);
        Some(Self { code, tables: Tables::new(peer::quantiles), row: Box::default(), columns: Box::default() })
    }

    /// Holds a row to `values`, and gives whether it read a distribution's tail.
    pub fn check_row(&mut self, workload: &Workload, cycle: u64, values: &[Value]) -> Result<bool, Failure> {
        self.tables.reached_tail();
        (self.code.row)(&mut self.row, cycle, &self.tables);
        let Row { ints, floats, texts } = &*self.row;
        let found = Found { ints: *ints, floats: *floats, texts: texts.each_ref().map(|text| text.bytes()) };
        found.check("the hand-written row", workload, cycle, values)?;
        Ok(self.tables.reached_tail())
    }

    pub fn check_batch(&mut self, workload: &Workload, first: u64, rows: &[Vec<Value>]) -> Result<(), Failure> {
        (self.code.batch)(&mut self.columns, first, &self.tables);
        let Columns { ints, floats, texts } = &*self.columns;
        for (row, values) in rows.iter().enumerate() {
            let found = Found {
                ints: ints.each_ref().map(|column| column[row]),
                floats: floats.each_ref().map(|column| column[row]),
                texts: texts.each_ref().map(|column| column.get(row)),
            };
            found.check("the hand-written batch", workload, first + row as u64, values)?;
        }
        Ok(())
    }

    pub fn rows(mut self) -> Contender<'static> {
        Contender::new(move |cycle| (self.code.row)(&mut self.row, cycle, &self.tables))
    }

    /// `counts` gives how many integers, floats and texts to read.
    pub fn rows_and_reads(mut self, counts: impl Fn() -> [usize; 4] + 'static) -> Contender<'static> {
        Contender::new(move |cycle| {
            let [ints, floats, texts, _] = counts();
            (self.code.row)(&mut self.row, cycle, &self.tables);
            // One vector load of two outputs would wait for both stores to leave the store buffer.
            // SAFETY: a reference can be read.
            let alone = |word: &u64| unsafe { std::ptr::read_volatile(word) };
            let ints = self.row.ints[..ints].iter().map(alone);
            // SAFETY: as above.
            let floats =
                self.row.floats[..floats].iter().map(|float| unsafe { std::ptr::read_volatile(float) }.to_bits());
            let lengths = self.row.texts[..texts].iter().map(|text| text.length as u64);
            black_box(ints.chain(floats).chain(lengths).fold(0, u64::wrapping_add));
        })
    }

    pub fn batches(mut self) -> Contender<'static> {
        Contender::of_rows::<BATCH_ROWS>(move |first| (self.code.batch)(&mut self.columns, first, &self.tables))
    }
}
