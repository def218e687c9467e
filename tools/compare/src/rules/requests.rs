//! Random requests for a rule, with the interpreter's results, and the same as columns.

use std::ops::{Deref, DerefMut};

use dynadat::{Compiler, Engine, Value};
use measure::Failure;

pub const REQUESTS: usize = 1024;

pub struct Requests {
    pub rule: &'static str,
    pub source: String,
    pub names: Vec<String>,
    pub rows: Vec<Vec<Value>>,
    /// A truth is 1 or 0.
    pub results: Vec<f64>,
}

/// Numbers that start on a cache line, as Arrow's do.
pub struct Aligned<T> {
    all: Vec<T>,
    start: usize,
    length: usize,
}

impl<T: Copy + Default> Aligned<T> {
    pub fn new(numbers: impl ExactSizeIterator<Item = T>) -> Self {
        let (length, mut all) = (numbers.len(), vec![T::default(); numbers.len() + 64]);
        let start = all.as_ptr().align_offset(64);
        for (place, number) in all[start..].iter_mut().zip(numbers) {
            *place = number;
        }
        Self { all, start, length }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.all[self.start..][..self.length]
    }
}

impl<T> DerefMut for Aligned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.all[self.start..][..self.length]
    }
}

pub fn float(value: &Value) -> f64 {
    value.as_ref().as_f64().unwrap_or_default()
}

pub fn word(value: &Value) -> u64 {
    value.as_ref().as_u64().unwrap_or_default()
}

pub fn text(value: &Value) -> &str {
    value.as_ref().as_str().unwrap_or_default()
}

impl Requests {
    /// `field` gives the field at a place for a random number. The rule's output has its name.
    pub fn new(rule: &'static str, field: impl Fn(usize, u64) -> Value) -> Result<Self, Failure> {
        let source = super::source_of(rule)?;
        let mut kernel = Compiler::new(&source).compile_with(Engine::Interpreter)?;
        let names: Vec<_> = kernel.externs().iter().map(|input| input.name.to_owned()).collect();
        let mut random = dynadat::compile("input n\nrandom := hash(n) >> 8")?;
        let (mut rows, mut results) = (Vec::new(), Vec::new());
        for request in 0..REQUESTS {
            let mut row = Vec::new();
            for (place, name) in names.iter().enumerate() {
                random.set_inputs(&[(request * names.len() + place) as u64]);
                row.push(field(place, word(&random.pull("random")?)));
                kernel.set_input(name, row[place].clone())?;
            }
            results.push(match kernel.pull(rule)? {
                Value::F64(result) => result,
                truth => f64::from(truth == Value::Bool(true) || truth == Value::U64(1)),
            });
            rows.push(row);
        }
        Ok(Self { rule, source, names, rows, results })
    }

    pub fn names(&self) -> Vec<&str> {
        self.names.iter().map(String::as_str).collect()
    }

    /// The field at a place, for so many rows. The requests repeat.
    fn field(&self, place: usize, rows: usize) -> impl ExactSizeIterator<Item = &Value> {
        (0..rows).map(move |row| &self.rows[row % REQUESTS][place])
    }

    pub fn numbers<T: Copy + Default>(&self, place: usize, rows: usize, number: impl Fn(&Value) -> T) -> Aligned<T> {
        Aligned::new(self.field(place, rows).map(number))
    }

    pub fn validity(&self, place: usize, rows: usize) -> Vec<u8> {
        let mut bitmap = vec![0; rows.div_ceil(8)];
        for (row, value) in self.field(place, rows).enumerate() {
            bitmap[row / 8] |= u8::from(*value != Value::None) << (row % 8);
        }
        bitmap
    }

    pub fn texts(&self, place: usize, rows: usize) -> (Vec<i32>, String) {
        let (mut offsets, mut all) = (vec![0], String::new());
        for value in self.field(place, rows) {
            all += text(value);
            offsets.push(all.len() as i32);
        }
        (offsets, all)
    }
}
