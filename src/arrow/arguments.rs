//! Arrow's arrays as a function's arguments: borrowed where the types agree, and otherwise converted, never with a loss.

use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, GenericListArray, LargeBinaryArray, OffsetSizeTrait, PrimitiveArray, RecordBatch,
    downcast_integer_array, new_null_array,
};
use arrow_schema::{ArrowError, DataType, TimeUnit};

use crate::engine::{Field, InputColumn};
use crate::plan::EvalError;
use crate::value::{LogicalType, PortType};

/// Borrows a batch's columns, in order, for [`TypedFunction::call_columns`](crate::TypedFunction::call_columns).
///
/// It takes integers, floats, booleans, strings, binaries and lists of `f32` or `f64`. An argument whose column has a null
/// must be an `Option`. [`BatchFunction`](super::BatchFunction) takes more types, and converts them.
///
/// # Errors
/// If a column has another type.
pub fn input_columns(batch: &RecordBatch) -> Result<Vec<InputColumn<'_>>, ArrowError> {
    let named = batch.schema_ref().fields().iter().zip(batch.columns());
    named.map(|(field, array)| borrowed(array).map_err(|why| in_column(field.name(), &why))).collect()
}

pub(super) fn in_column(name: &str, why: &str) -> ArrowError {
    ArrowError::InvalidArgumentError(format!("in the column `{name}`: {why}"))
}

fn said(error: EvalError) -> String {
    error.to_string()
}

pub(super) fn borrowed(array: &dyn Array) -> Result<InputColumn<'_>, String> {
    fn numbers<T: ArrowPrimitiveType<Native: Field>>(array: &dyn Array) -> InputColumn<'_> {
        array.as_primitive::<T>().values()[..].into()
    }
    fn bytes<O: OffsetSizeTrait + Field + Into<i64>>(array: &dyn Array) -> Result<InputColumn<'_>, String> {
        InputColumn::lists(array.as_binary::<O>().value_offsets(), array.as_binary::<O>().value_data()).map_err(said)
    }
    let column = match array.data_type() {
        DataType::UInt8 => numbers::<UInt8Type>(array),
        DataType::UInt16 => numbers::<UInt16Type>(array),
        DataType::UInt32 => numbers::<UInt32Type>(array),
        DataType::UInt64 => numbers::<UInt64Type>(array),
        DataType::Int8 => numbers::<Int8Type>(array),
        DataType::Int16 => numbers::<Int16Type>(array),
        DataType::Int32 => numbers::<Int32Type>(array),
        DataType::Int64 => numbers::<Int64Type>(array),
        DataType::Float16 => numbers::<Float16Type>(array),
        DataType::Float32 => numbers::<Float32Type>(array),
        DataType::Float64 => numbers::<Float64Type>(array),
        DataType::Boolean => {
            let bits = array.as_boolean().values();
            InputColumn::bits(bits.values(), bits.offset(), bits.len())
        }
        DataType::Utf8 => texts::<i32>(array)?,
        DataType::LargeUtf8 => texts::<i64>(array)?,
        DataType::Binary => bytes::<i32>(array)?,
        DataType::LargeBinary => bytes::<i64>(array)?,
        DataType::List(_) => vectors(array.as_list::<i32>())?,
        DataType::LargeList(_) => vectors(array.as_list::<i64>())?,
        &DataType::FixedSizeList(_, width) => match floats(array.as_fixed_size_list().values())? {
            Floats::Single(elements) => InputColumn::chunks(elements, width as usize).map_err(said)?,
            Floats::Double(elements) => InputColumn::chunks(elements, width as usize).map_err(said)?,
        },
        other => {
            return Err(format!("expected numbers, booleans, strings, binaries or lists of floats, found {other}"));
        }
    };
    Ok(match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => column.with_validity(nulls.validity(), nulls.offset()),
        None => column,
    })
}

fn texts<O: OffsetSizeTrait + Field + Into<i64>>(array: &dyn Array) -> Result<InputColumn<'_>, String> {
    let (offsets, bytes) = (array.as_string::<O>().value_offsets(), array.as_string::<O>().value_data());
    // Arrow promises nothing of the bytes outside its rows.
    let text = str::from_utf8(&bytes[..offsets[array.len()].as_usize()]).map_err(|error| error.to_string())?;
    InputColumn::texts(offsets, text).map_err(said)
}

enum Floats<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

fn floats(elements: &ArrayRef) -> Result<Floats<'_>, String> {
    match elements.data_type() {
        _ if elements.null_count() > 0 => Err("expected vectors with no null among their elements".into()),
        DataType::Float32 => Ok(Floats::Single(elements.as_primitive::<Float32Type>().values())),
        DataType::Float64 => Ok(Floats::Double(elements.as_primitive::<Float64Type>().values())),
        other => Err(format!("expected lists of Float32 or Float64, found lists of {other}")),
    }
}

fn vectors<O: OffsetSizeTrait + Field + Into<i64>>(lists: &GenericListArray<O>) -> Result<InputColumn<'_>, String> {
    match floats(lists.values())? {
        Floats::Single(elements) => InputColumn::lists(lists.value_offsets(), elements).map_err(said),
        Floats::Double(elements) => InputColumn::lists(lists.value_offsets(), elements).map_err(said),
    }
}

/// An array that [`borrowed`] makes an argument of this type of. `first_row` is the number of its first row.
pub(super) fn converted(
    array: &ArrayRef,
    port: PortType,
    logical_type: Option<LogicalType>,
    first_row: u64,
) -> Result<ArrayRef, String> {
    let expected = logical_type.map_or_else(|| port.to_string(), |logical| logical.to_string());
    let unfit = |row: usize| format!("row {} holds a value that is no {expected}", first_row + row as u64);
    let mismatch = || format!("expected {expected}, found {}; cast the column", array.data_type());
    let held = held_type(port).ok_or_else(|| format!("an input of type {port} cannot be given a column"))?;
    match (array.data_type(), logical_type) {
        (DataType::Null, _) => Ok(new_null_array(&held, array.len())),
        (_, Some(logical)) => {
            let (counts, per_unit) = counts_of(array, logical).ok_or_else(mismatch)?;
            narrowed::<Int64Type>(&counts, |count| stored(count, per_unit, logical)).map_err(unfit)
        }
        (given, _) if *given == held => Ok(array.clone()),
        (given, _) if given.is_integer() => {
            of_integers(&integers(array).ok_or_else(mismatch)?, port).ok_or_else(mismatch)?.map_err(unfit)
        }
        (DataType::Utf8, _) if port == PortType::Str => Ok(array.clone()),
        (DataType::Binary, _) if port == PortType::Bytes => Ok(array.clone()),
        (DataType::Float32, _) if port == PortType::F64 => Ok(array.clone()),
        (DataType::BinaryView, _) if port == PortType::Bytes => {
            Ok(Arc::new(LargeBinaryArray::from_iter(array.as_binary_view())))
        }
        (DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _), _)
            if held == DataType::new_list(item.data_type().clone(), true) =>
        {
            Ok(array.clone())
        }
        _ if port == PortType::Str => gathered_texts(array).ok_or_else(mismatch),
        _ => Err(mismatch()),
    }
}

fn held_type(port: PortType) -> Option<DataType> {
    Some(match port {
        PortType::U8 => DataType::UInt8,
        PortType::U16 => DataType::UInt16,
        PortType::U32 => DataType::UInt32,
        PortType::U64 => DataType::UInt64,
        PortType::I8 => DataType::Int8,
        PortType::I16 => DataType::Int16,
        PortType::I32 => DataType::Int32,
        PortType::I64 => DataType::Int64,
        PortType::F16 => DataType::Float16,
        PortType::F32 => DataType::Float32,
        PortType::F64 => DataType::Float64,
        PortType::Bool => DataType::Boolean,
        PortType::Str => DataType::LargeUtf8,
        PortType::Bytes => DataType::LargeBinary,
        PortType::VecF32 => DataType::new_list(DataType::Float32, true),
        PortType::VecF64 => DataType::new_list(DataType::Float64, true),
        _ => return None,
    })
}

/// Strings that do not lie end to end: views, or a dictionary's.
fn gathered_texts(array: &ArrayRef) -> Option<ArrayRef> {
    let (values, places) = match array.as_any_dictionary_opt() {
        Some(dictionary) if dictionary.values().is_empty() => (dictionary.values(), Vec::new()),
        Some(dictionary) => (dictionary.values(), dictionary.normalized_keys()),
        None => (array, (0..array.len()).collect()),
    };
    let strings: Vec<_> = match values.data_type() {
        DataType::Utf8 => values.as_string::<i32>().iter().collect(),
        DataType::LargeUtf8 => values.as_string::<i64>().iter().collect(),
        DataType::Utf8View => values.as_string_view().iter().collect(),
        _ => return None,
    };
    let mut texts = LargeStringBuilder::with_capacity(array.len(), 0);
    texts.extend((0..array.len()).map(|row| array.is_valid(row).then(|| strings[places[row]]).flatten()));
    Some(Arc::new(texts.finish()))
}

/// Whole numbers of any width.
type Counts = PrimitiveArray<Decimal128Type>;

fn widened<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array) -> Counts {
    array.as_primitive::<T>().unary(Into::into)
}

fn integers(array: &dyn Array) -> Option<Counts> {
    downcast_integer_array!(array => Some(array.unary(i128::from)), _ => None)
}

/// Gives the first row that `narrow` refuses, if it refuses one.
fn narrowed<T: ArrowPrimitiveType>(
    counts: &Counts,
    narrow: impl Fn(i128) -> Option<T::Native>,
) -> Result<ArrayRef, usize> {
    match counts.try_unary::<_, T, _>(|count| narrow(count).ok_or(())) {
        Ok(array) => Ok(Arc::new(array)),
        Err(()) => Err(counts.iter().position(|count| count.is_some_and(|count| narrow(count).is_none())).unwrap_or(0)),
    }
}

fn of_integers(counts: &Counts, port: PortType) -> Option<Result<ArrayRef, usize>> {
    fn whole<T: ArrowPrimitiveType<Native: TryFrom<i128>>>(counts: &Counts) -> Result<ArrayRef, usize> {
        narrowed::<T>(counts, |count| count.try_into().ok())
    }
    Some(match port {
        PortType::U8 => whole::<UInt8Type>(counts),
        PortType::U16 => whole::<UInt16Type>(counts),
        PortType::U32 => whole::<UInt32Type>(counts),
        PortType::U64 => whole::<UInt64Type>(counts),
        PortType::I8 => whole::<Int8Type>(counts),
        PortType::I16 => whole::<Int16Type>(counts),
        PortType::I32 => whole::<Int32Type>(counts),
        PortType::I64 => whole::<Int64Type>(counts),
        PortType::F32 => narrowed::<Float32Type>(counts, |count| Some(count as f32).filter(|&x| x as i128 == count)),
        PortType::F64 => narrowed::<Float64Type>(counts, |count| Some(count as f64).filter(|&x| x as i128 == count)),
        _ => return None,
    })
}

/// The numbers of an array that means what a type does, and the power of ten that turns them into what that stores.
fn counts_of(array: &dyn Array, logical: LogicalType) -> Option<(Counts, i32)> {
    use TimeUnit::*;
    Some(match (array.data_type(), logical) {
        (given, LogicalType::Decimal { scale, .. }) => {
            let (counts, given_scale) = match *given {
                DataType::Decimal32(_, scale) => (widened::<Decimal32Type>(array), scale),
                DataType::Decimal64(_, scale) => (widened::<Decimal64Type>(array), scale),
                DataType::Decimal128(_, scale) => (widened::<Decimal128Type>(array), scale),
                _ => (integers(array)?, 0),
            };
            (counts, i32::from(scale) - i32::from(given_scale))
        }
        (DataType::Date32, LogicalType::Date) => (widened::<Date32Type>(array), 0),
        (DataType::Timestamp(Second, _), LogicalType::Timestamp) => (widened::<TimestampSecondType>(array), 6),
        (DataType::Timestamp(Millisecond, _), LogicalType::Timestamp) => {
            (widened::<TimestampMillisecondType>(array), 3)
        }
        (DataType::Timestamp(Microsecond, _), LogicalType::Timestamp) => {
            (widened::<TimestampMicrosecondType>(array), 0)
        }
        (DataType::Timestamp(Nanosecond, _), LogicalType::Timestamp) => (widened::<TimestampNanosecondType>(array), -3),
        (DataType::Duration(Second), LogicalType::Interval) => (widened::<DurationSecondType>(array), 6),
        (DataType::Duration(Millisecond), LogicalType::Interval) => (widened::<DurationMillisecondType>(array), 3),
        (DataType::Duration(Microsecond), LogicalType::Interval) => (widened::<DurationMicrosecondType>(array), 0),
        (DataType::Duration(Nanosecond), LogicalType::Interval) => (widened::<DurationNanosecondType>(array), -3),
        _ => return None,
    })
}

/// `count * 10^power`, if that is whole and a value of the type.
fn stored(count: i128, power: i32, logical: LogicalType) -> Option<i64> {
    let factor = 10i128.checked_pow(power.unsigned_abs())?;
    let scaled = if power < 0 { (count % factor == 0).then(|| count / factor) } else { count.checked_mul(factor) };
    scaled.filter(|&stored| logical.holds(stored))?.try_into().ok()
}
