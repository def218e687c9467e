//! The Arrow type of each output, and the buffers that a batch fills and an array then owns.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::types::*;
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, DictionaryArray, ListArray, PrimitiveArray, RecordBatch, RecordBatchOptions,
    StringArray,
};
use arrow_buffer::bit_util::set_bit;
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use half::f16;

use crate::engine::Column;
use crate::value::{LogicalType, PortType, Value, ValueRef};

/// A buffer starts with room for at most so many elements, however long the last rows were.
const MOST_ROOM: usize = 1 << 24;

/// One column of the batches to come.
#[derive(Clone)]
pub(super) struct Wanted {
    pub name: String,
    pub port: PortType,
    pub logical_type: Option<LogicalType>,
    pub is_nullable: bool,
    /// Whether it is a `u64` that is known to fit an `i64`, which more readers have.
    pub fits_i64: bool,
    /// The strings that it gives the places of.
    pub dictionary: Option<ArrayRef>,
    /// Whether a decimal keeps its 64 bits, which few readers take.
    pub is_narrow: bool,
}

/// What a batch fills.
enum Store {
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
    U64(Vec<u64>),
    I8(Vec<i8>),
    I16(Vec<i16>),
    I32(Vec<i32>),
    I64(Vec<i64>),
    F16(Vec<f16>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    Bits(Vec<u8>),
    Text(Vec<i32>, String),
    Bytes(Vec<i32>, Vec<u8>),
    Singles(Vec<i32>, Vec<f32>),
    Doubles(Vec<i32>, Vec<f64>),
    Values(Vec<Value>),
}

impl Wanted {
    /// One of which nothing is known but its type.
    pub fn new(name: &str, port: PortType, logical_type: Option<LogicalType>) -> Self {
        let (fits_i64, dictionary, is_narrow) = Default::default();
        Self { name: name.into(), port, logical_type, is_nullable: true, fits_i64, dictionary, is_narrow }
    }

    /// `elements` is about how many the rows have in all, where they are text or lists.
    fn store(&self, rows: usize, elements: usize) -> Store {
        let offsets = || {
            let mut offsets = Vec::with_capacity(rows + 1);
            offsets.push(0);
            offsets
        };
        match self.port {
            _ if self.dictionary.is_some() => Store::U64(vec![0; rows]),
            PortType::U8 => Store::U8(vec![0; rows]),
            PortType::U16 => Store::U16(vec![0; rows]),
            PortType::U32 => Store::U32(vec![0; rows]),
            PortType::U64 => Store::U64(vec![0; rows]),
            PortType::I8 => Store::I8(vec![0; rows]),
            PortType::I16 => Store::I16(vec![0; rows]),
            PortType::I32 => Store::I32(vec![0; rows]),
            PortType::I64 => Store::I64(vec![0; rows]),
            PortType::F16 => Store::F16(vec![f16::ZERO; rows]),
            PortType::F32 => Store::F32(vec![0.0; rows]),
            PortType::F64 => Store::F64(vec![0.0; rows]),
            PortType::Bool => Store::Bits(vec![0; rows.div_ceil(8)]),
            PortType::Str => Store::Text(offsets(), String::with_capacity(elements)),
            PortType::Bytes => Store::Bytes(offsets(), Vec::with_capacity(elements)),
            PortType::VecF32 => Store::Singles(offsets(), Vec::with_capacity(elements)),
            PortType::VecF64 => Store::Doubles(offsets(), Vec::with_capacity(elements)),
            _ => Store::Values(vec![Value::None; rows]),
        }
    }

    /// An empty array says the type, so that it cannot differ from that of the rows.
    fn field(&self) -> Field {
        let empty = self.array(self.store(0, 0), 0, None).expect("no rows can be too many");
        let field = Field::new(&self.name, empty.data_type().clone(), self.is_nullable);
        match self.port {
            PortType::Json => field.with_metadata([("ARROW:extension:name", "arrow.json")]),
            _ => field,
        }
    }

    fn array(&self, store: Store, rows: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef, ArrowError> {
        Ok(match store {
            Store::U8(values) => Arc::new(numbers::<UInt8Type>(values, rows, nulls)),
            Store::U16(values) => Arc::new(numbers::<UInt16Type>(values, rows, nulls)),
            Store::U32(values) => Arc::new(numbers::<UInt32Type>(values, rows, nulls)),
            Store::U64(values) => self.unsigned(numbers(values, rows, nulls))?,
            Store::I8(values) => Arc::new(numbers::<Int8Type>(values, rows, nulls)),
            Store::I16(values) => Arc::new(numbers::<Int16Type>(values, rows, nulls)),
            Store::I32(values) => Arc::new(numbers::<Int32Type>(values, rows, nulls)),
            Store::I64(values) => self.signed(numbers(values, rows, nulls))?,
            Store::F16(values) => Arc::new(numbers::<Float16Type>(values, rows, nulls)),
            Store::F32(values) => Arc::new(numbers::<Float32Type>(values, rows, nulls)),
            Store::F64(values) => Arc::new(numbers::<Float64Type>(values, rows, nulls)),
            Store::Bits(bits) => Arc::new(BooleanArray::new(BooleanBuffer::new(bits.into(), 0, rows), nulls)),
            Store::Text(offsets, text) => {
                let offsets = OffsetBuffer::new(offsets.into());
                assert!(offsets.len() == rows + 1 && offsets[rows] as usize <= text.len());
                assert!(nulls.as_ref().is_none_or(|nulls| nulls.len() == rows));
                // SAFETY: the lengths fit, and a batch ends each row where it has appended a whole `str`.
                Arc::new(unsafe { StringArray::new_unchecked(offsets, text.into_bytes().into(), nulls) })
            }
            Store::Bytes(offsets, bytes) => {
                Arc::new(BinaryArray::try_new(OffsetBuffer::new(offsets.into()), bytes.into(), nulls)?)
            }
            Store::Singles(offsets, elements) => lists::<Float32Type>(offsets, elements, nulls)?,
            Store::Doubles(offsets, elements) => lists::<Float64Type>(offsets, elements, nulls)?,
            Store::Values(values) => self.of_values(&values[..rows], nulls)?,
        })
    }

    fn unsigned(&self, words: PrimitiveArray<UInt64Type>) -> Result<ArrayRef, ArrowError> {
        if let Some(dictionary) = &self.dictionary {
            let places = words.unary::<_, Int32Type>(|place| place as i32);
            return Ok(Arc::new(DictionaryArray::try_new(places, dictionary.clone())?));
        }
        if !self.fits_i64 {
            return Ok(Arc::new(words));
        }
        // Bytecode could say so wrongly.
        if words.values().iter().fold(0, |any, word| any | word) > i64::MAX as u64 {
            let message = format!("the program says that `{}` fits an `i64`, and it does not", self.name);
            return Err(ArrowError::InvalidArgumentError(message));
        }
        let (_, words, nulls) = words.into_parts();
        Ok(Arc::new(PrimitiveArray::<Int64Type>::new(words.into_inner().into(), nulls)))
    }

    fn signed(&self, stored: PrimitiveArray<Int64Type>) -> Result<ArrayRef, ArrowError> {
        Ok(match self.logical_type {
            None => Arc::new(stored),
            Some(LogicalType::Decimal { precision, scale }) if self.is_narrow => {
                Arc::new(stored.reinterpret_cast::<Decimal64Type>().with_precision_and_scale(precision, scale as i8)?)
            }
            Some(LogicalType::Decimal { precision, scale }) => {
                let wide = stored.unary::<_, Decimal128Type>(i128::from);
                Arc::new(wide.with_precision_and_scale(precision, scale as i8)?)
            }
            Some(LogicalType::Date) => Arc::new(stored.unary::<_, Date32Type>(|days| days as i32)),
            Some(LogicalType::Timestamp) => {
                Arc::new(stored.reinterpret_cast::<TimestampMicrosecondType>().with_timezone("UTC"))
            }
            Some(LogicalType::Interval) => Arc::new(stored.reinterpret_cast::<DurationMicrosecondType>()),
        })
    }

    /// Vectors are lists, and anything else is its text.
    fn of_values(&self, values: &[Value], nulls: Option<NullBuffer>) -> Result<ArrayRef, ArrowError> {
        macro_rules! vectors {
            ($($port:ident: $element:ty),*) => {
                match self.port {
                    $(PortType::$port => {
                        let (mut offsets, mut elements) = (vec![0], Vec::new());
                        for value in values {
                            if let ValueRef::$port(vector) = value.as_ref() {
                                elements.extend_from_slice(vector);
                            }
                            offsets.push(offset(elements.len())?);
                        }
                        return lists::<$element>(offsets, elements, nulls);
                    })*
                    _ => {}
                }
            };
        }
        vectors!(VecI8: Int8Type, VecI16: Int16Type, VecI32: Int32Type, VecI64: Int64Type, VecF16: Float16Type);
        let mut texts = StringBuilder::with_capacity(values.len(), 0);
        for value in values {
            let text = (*value != Value::None).then(|| value.to_string());
            offset(texts.values_slice().len() + text.as_ref().map_or(0, String::len))?;
            texts.append_option(text);
        }
        Ok(Arc::new(texts.finish()))
    }
}

fn offset(elements: usize) -> Result<i32, ArrowError> {
    elements.try_into().map_err(|_| ArrowError::OffsetOverflowError(elements))
}

fn numbers<T: ArrowPrimitiveType>(
    mut values: Vec<T::Native>,
    rows: usize,
    nulls: Option<NullBuffer>,
) -> PrimitiveArray<T> {
    values.truncate(rows);
    PrimitiveArray::new(values.into(), nulls)
}

fn lists<T: ArrowPrimitiveType>(
    offsets: Vec<i32>,
    elements: Vec<T::Native>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef, ArrowError> {
    let (item, elements) = (Field::new_list_field(T::DATA_TYPE, true), PrimitiveArray::<T>::new(elements.into(), None));
    Ok(Arc::new(ListArray::try_new(item.into(), OffsetBuffer::new(offsets.into()), Arc::new(elements), nulls)?))
}

impl Store {
    fn column(&mut self) -> Column<'_> {
        match self {
            Self::U8(values) => values.as_mut_slice().into(),
            Self::U16(values) => values.as_mut_slice().into(),
            Self::U32(values) => values.as_mut_slice().into(),
            Self::U64(values) => values.as_mut_slice().into(),
            Self::I8(values) => values.as_mut_slice().into(),
            Self::I16(values) => values.as_mut_slice().into(),
            Self::I32(values) => values.as_mut_slice().into(),
            Self::I64(values) => values.as_mut_slice().into(),
            Self::F16(values) => values.as_mut_slice().into(),
            Self::F32(values) => values.as_mut_slice().into(),
            Self::F64(values) => values.as_mut_slice().into(),
            Self::Bits(bits) => Column::bits(bits),
            Self::Text(offsets, text) => Column::texts(offsets, text),
            Self::Bytes(offsets, bytes) => Column::lists(offsets, bytes),
            Self::Singles(offsets, elements) => Column::lists(offsets, elements),
            Self::Doubles(offsets, elements) => Column::lists(offsets, elements),
            Self::Values(values) => values.as_mut_slice().into(),
        }
    }

    /// Sets or appends the row after the last. `None`, which is of no store's type, leaves a zero or nothing.
    fn put(&mut self, row: usize, value: &Value) -> Result<(), ArrowError> {
        match (&mut *self, value) {
            (Self::U8(values), &Value::U64(number)) => values[row] = number as u8,
            (Self::U16(values), &Value::U64(number)) => values[row] = number as u16,
            (Self::U32(values), &Value::U64(number)) => values[row] = number as u32,
            (Self::U64(values), &Value::U64(number)) => values[row] = number,
            (Self::I8(values), &Value::I64(number)) => values[row] = number as i8,
            (Self::I16(values), &Value::I64(number)) => values[row] = number as i16,
            (Self::I32(values), &Value::I64(number)) => values[row] = number as i32,
            (Self::I64(values), &Value::I64(number)) => values[row] = number,
            (Self::F16(values), &Value::U64(bits)) => values[row] = f16::from_bits(bits as u16),
            (Self::F32(values), &Value::U64(bits)) => values[row] = f32::from_bits(bits as u32),
            (Self::F64(values), &Value::F64(float)) => values[row] = float,
            (Self::Bits(bits), Value::Bool(true)) => set_bit(bits, row),
            (Self::Text(_, all), Value::Str(text)) => all.push_str(text),
            (Self::Bytes(_, all), Value::Bytes(bytes)) => all.extend_from_slice(bytes),
            (Self::Singles(_, all), Value::VecF32(elements)) => all.extend_from_slice(elements),
            (Self::Doubles(_, all), Value::VecF64(elements)) => all.extend_from_slice(elements),
            (Self::Values(values), _) => values[row] = value.clone(),
            _ => {}
        }
        let end = self.elements();
        if let Self::Text(ends, _) | Self::Bytes(ends, _) | Self::Singles(ends, _) | Self::Doubles(ends, _) = self {
            ends.push(offset(end)?);
        }
        Ok(())
    }

    fn elements(&self) -> usize {
        match self {
            Self::Text(_, text) => text.len(),
            Self::Bytes(_, bytes) => bytes.len(),
            Self::Singles(_, elements) => elements.len(),
            Self::Doubles(_, elements) => elements.len(),
            _ => 0,
        }
    }
}

/// Makes batches of some columns.
#[derive(Clone)]
pub(super) struct BatchMaker {
    pub wanted: Vec<Wanted>,
    pub schema: SchemaRef,
    /// For each column, how many elements a row had in the last batch. The next gets that room at once.
    densities: Vec<f64>,
}

impl BatchMaker {
    pub fn new(wanted: Vec<Wanted>) -> Self {
        let schema = Arc::new(Schema::new(wanted.iter().map(Wanted::field).collect::<Vec<_>>()));
        Self { densities: vec![0.0; wanted.len()], wanted, schema }
    }

    /// The schema with each dictionary as the strings that it stands for.
    #[cfg(feature = "parquet")]
    pub fn plain_schema(&self) -> SchemaRef {
        let plain = |wanted: &Wanted| Wanted { dictionary: None, is_narrow: false, ..wanted.clone() }.field();
        Arc::new(Schema::new(self.wanted.iter().map(plain).collect::<Vec<_>>()))
    }

    /// `fill` is given columns with room for `most` rows, and says how many it has filled.
    pub fn batch(
        &mut self,
        most: usize,
        fill: impl FnOnce(&mut [Column]) -> Result<usize, ArrowError>,
    ) -> Result<RecordBatch, ArrowError> {
        let mut stores = Vec::with_capacity(self.wanted.len());
        for (wanted, density) in self.wanted.iter().zip(&self.densities) {
            let validity = wanted.is_nullable.then(|| vec![0u8; most.div_ceil(8)]);
            stores.push((wanted.store(most, ((density * most as f64 * 1.1) as usize).min(MOST_ROOM)), validity));
        }
        let mut columns = Vec::with_capacity(stores.len());
        for (store, validity) in &mut stores {
            columns.push(match validity {
                Some(bits) => store.column().with_validity_bits(bits),
                None => store.column(),
            });
        }
        let rows = fill(&mut columns)?;
        drop(columns);

        let mut arrays = Vec::with_capacity(stores.len());
        for (((store, validity), wanted), density) in stores.into_iter().zip(&self.wanted).zip(&mut self.densities) {
            *density = store.elements() as f64 / rows.max(1) as f64;
            let nulls = validity.map(|bits| NullBuffer::new(BooleanBuffer::new(bits.into(), 0, rows)));
            arrays.push(wanted.array(store, rows, nulls.filter(|nulls| nulls.null_count() > 0))?);
        }
        self.batch_of(arrays, rows)
    }

    /// A batch of the first so many values of each column.
    pub fn batch_of_values(&self, columns: &[Vec<Value>], rows: usize) -> Result<RecordBatch, ArrowError> {
        let mut arrays = Vec::with_capacity(columns.len());
        for (wanted, values) in self.wanted.iter().zip(columns) {
            let mut store = wanted.store(rows, 0);
            for (row, value) in values[..rows].iter().enumerate() {
                store.put(row, value)?;
            }
            let nulls = NullBuffer::from_iter(values[..rows].iter().map(|value| !value.as_ref().is_none()));
            arrays.push(wanted.array(store, rows, Some(nulls).filter(|nulls| nulls.null_count() > 0))?);
        }
        self.batch_of(arrays, rows)
    }

    fn batch_of(&self, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch, ArrowError> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)
    }
}

/// About how many bytes the rows of a batch take. It depends only on their values, and not on how buffers have grown.
pub(super) fn bytes_of(batch: &RecordBatch) -> usize {
    let bytes = |array: &ArrayRef| match array.data_type() {
        DataType::Dictionary(..) => array.len() * size_of::<i32>(),
        _ => array.to_data().get_slice_memory_size().unwrap_or(0),
    };
    batch.columns().iter().map(bytes).sum()
}
