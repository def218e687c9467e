//! Record batches and their files, against the same rows as CSV.

use std::sync::Arc;

use dynadat::arrow::array::cast::AsArray;
use dynadat::arrow::array::types::*;
use dynadat::arrow::array::*;
use dynadat::arrow::schema::{ArrowError, DataType, TimeUnit};
use dynadat::arrow::{BatchFunction, Batches, FileFormat, input_columns, write_file};
use dynadat::{Compiler, Engine, EvalError, LogicalType, Program, RowFormat, Table, Traversal};

use crate::common::engines;

const EVERY_TYPE: &str = r#"
    table owner rows 90 { key id := row  kind := draw.weighted("a": 3, "é": 1, none: 1) }
    table thing in owner rows draw.int(0, 4) {
        id      := owner.id
        wide    := hash(row + owner.row)
        byte    := draw.int(0, 255) as u8
        short   := draw.int(-9, 9) as i16
        share   := if draw.chance(0.8) { draw.int(0, 99) + 0.5 }
        flag    := draw.choice(true, false, none)
        note    := draw.choice("", none, "n{row}")
        kind    := owner.kind
        size    := if draw.chance(0.5) { draw.choice("S", "M", "S") } else if row > 0 { "L" }
        price   := draw.decimal(-9.99, 9.99)
        day     := draw.date("1960-01-01", "1980-01-01")
        moment  := if row != 1 { draw.timestamp("1969-12-31", "1970-01-02") }
        span    := seconds(row)
        blob    := draw.bytes(3)
        vector  := if row != 2 { draw.vector(2) }
        huge    := wide as u128
    }"#;

fn program(source: &str, engine: Engine) -> Program {
    Compiler::new(source).program(engine).unwrap_or_else(|error| panic!("{error}"))
}

fn names(table: &Table) -> Vec<&str> {
    table.columns().iter().map(|column| &*column.name).collect()
}

fn batches(table: &Table) -> Result<Batches, EvalError> {
    Batches::of_table(table, &names(table), table.top_rows())
}

/// As CSV writes it.
fn cell(array: &dyn Array, row: usize) -> String {
    fn number<T: ArrowPrimitiveType>(array: &dyn Array, row: usize) -> T::Native {
        array.as_primitive::<T>().value(row)
    }
    let shown = |logical: LogicalType, stored: i64| logical.display(stored).to_string();
    match array.data_type() {
        _ if array.is_null(row) => String::new(),
        DataType::Int64 => number::<Int64Type>(array, row).to_string(),
        DataType::UInt64 => number::<UInt64Type>(array, row).to_string(),
        DataType::UInt8 => number::<UInt8Type>(array, row).to_string(),
        DataType::Int16 => number::<Int16Type>(array, row).to_string(),
        DataType::Float32 => format!("{:?}", number::<Float32Type>(array, row)),
        DataType::Float64 => format!("{:?}", number::<Float64Type>(array, row)),
        DataType::Boolean => array.as_boolean().value(row).to_string(),
        DataType::Utf8 if array.as_string::<i32>().value(row).is_empty() => "\"\"".into(),
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::Binary => array.as_binary::<i32>().value(row).iter().map(|byte| format!("{byte:02x}")).collect(),
        DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().value_as_string(row),
        DataType::Date32 => shown(LogicalType::Date, number::<Date32Type>(array, row).into()),
        DataType::Timestamp(..) => shown(LogicalType::Timestamp, number::<TimestampMicrosecondType>(array, row)),
        DataType::Duration(_) => shown(LogicalType::Interval, number::<DurationMicrosecondType>(array, row)),
        DataType::Dictionary(..) => {
            let dictionary = array.as_dictionary::<Int32Type>();
            cell(dictionary.values(), dictionary.key(row).unwrap())
        }
        DataType::List(_) => {
            let list = array.as_list::<i32>().value(row);
            format!("\"[{}]\"", Vec::from_iter((0..list.len()).map(|place| cell(&list, place))).join(","))
        }
        other => panic!("{other}"),
    }
}

fn lines(batches: impl IntoIterator<Item = Result<RecordBatch, ArrowError>>) -> String {
    let mut text = String::new();
    for batch in batches.into_iter().map(Result::unwrap) {
        for array in batch.columns() {
            array.to_data().validate_full().unwrap();
        }
        for row in 0..batch.num_rows() {
            text += &(Vec::from_iter(batch.columns().iter().map(|array| cell(array, row))).join(",") + "\n");
        }
    }
    text
}

fn csv(table: &Table) -> String {
    let (mut reader, mut text) = (table.read(&names(table), table.top_rows()).unwrap(), String::new());
    reader.write_rows(RowFormat::Csv, usize::MAX, &mut text).unwrap();
    text
}

#[test]
fn batches_equal_the_csv_with_and_without_dictionaries() {
    for engine in engines() {
        let thing = program(EVERY_TYPE, engine).table("thing").unwrap();
        let (open, expected) = (|| batches(&thing).unwrap(), csv(&thing));
        assert!(lines(open()) == expected);
        assert_eq!(lines(open().with_batch_rows(7).with_dictionaries().unwrap()), expected);
        let mut begun = open();
        assert_eq!(lines(begun.next()) + &lines(begun.with_dictionaries().unwrap()), expected);
    }
}

#[test]
fn each_column_keeps_its_type() {
    let thing = program(EVERY_TYPE, Engine::Auto).table("thing").unwrap();
    let schema = batches(&thing).unwrap().with_dictionaries().unwrap().schema();
    let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
    for (name, data_type, is_nullable) in [
        ("id", DataType::Int64, false),
        ("wide", DataType::UInt64, false),
        ("note", DataType::Utf8, true),
        ("kind", dictionary.clone(), true),
        ("size", dictionary, true),
        ("price", DataType::Decimal128(3, 2), false),
        ("moment", DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())), true),
        ("vector", DataType::new_list(DataType::Float32, true), true),
    ] {
        let field = schema.field_with_name(name).unwrap();
        assert_eq!((field.data_type(), field.is_nullable()), (&data_type, is_nullable), "{name}");
    }
    let size = thing.columns().iter().find(|column| column.name == "size").unwrap();
    assert_eq!(size.choices.as_deref().unwrap(), ["S", "M", "L"]);
}

#[test]
fn a_selection_ends_at_its_count_or_its_first_failure() {
    let program = program("input cycle: u64\nsmall := cycle as u8", Engine::Auto);
    let open = |first, rows| Batches::of_selection(program.create_selection(&["small"]).unwrap(), first, rows);
    assert_eq!(lines(open(253, 3)), "253\n254\n255\n");
    assert_eq!(open(9, 0).count(), 0);
    let outcomes: Vec<_> = open(100, 1000).collect();
    let [Ok(_), Err(ArrowError::ExternalError(cause))] = &outcomes[..] else { panic!("{outcomes:?}") };
    assert_eq!(cause.downcast_ref::<EvalError>().unwrap().cycle(), Some(256));
}

/// An inner activation has several cycles, and some outer ones have no child.
const NESTED: &str = r#"
    for outer in 0..200 {
        children := outer % 4
        for inner in 0..{children} {
            cursor turn = range(0, 70)
            n := outer * 1000 + inner * 100 + turn.ordinal
            COLUMNS
        }
        SIBLING
    }"#;

/// With it, activations are made one at a time.
const SIBLING: &str = "for inner in 0..1 { n := outer\nCOLUMNS }";

const COLUMNS: &str = r#"
    byte   := (n % 256) as u8
    short  := (0 - ((n % 9) as i64)) as i16
    share  := if n % 5 != 0 { n + 0.5 }
    flag   := if n % 3 != 0 { (n % 2) as bool }
    note   := if n % 7 != 0 { "n{n}" }
    price  := n as decimal(9, 2)
    day    := date("1969-12-01") + n % 99
    blob   := u64_to_bytes(n)
    vector := if n % 2 == 0 { draw.vector(2) }
    huge   := hash(n) as u128"#;

fn append_csv(traversal: &Traversal, names: &[&str], text: &mut String) {
    for index in 0..traversal.len() {
        let mut activation = traversal.activation(index).unwrap();
        let statements = activation.kernel().program().bodies().count();
        for statement in 0..statements {
            append_csv(&activation.cycle(0).traverse(statement).unwrap(), names, text);
        }
        if statements == 0 {
            let rows = activation.cycle_count().min(60) as usize;
            activation.kernel().select(names).unwrap().write_rows(RowFormat::Csv, 0, rows, text).unwrap();
        }
    }
}

#[test]
fn the_rows_of_nested_fors_equal_their_csv_on_any_number_of_threads() {
    check_nested_fors("", 300 * 60);
    check_nested_fors(SIBLING, 300 * 60 + 200);
}

fn check_nested_fors(sibling: &str, rows: u64) {
    let names = ["n", "byte", "short", "share", "flag", "note", "price", "day", "blob", "vector", "huge"];
    let program = program(&NESTED.replace("SIBLING", sibling).replace("COLUMNS", COLUMNS), Engine::Auto);
    let traversal = Arc::new(program.create_kernel().unwrap().traverse(0).unwrap());
    let open = || Batches::of_traversals(&program, vec![(traversal.clone(), 0..u64::MAX)], &names, 60);
    let mut expected = String::new();
    append_csv(&traversal, &names, &mut expected);
    assert!(lines(open().unwrap().with_batch_rows(7)) == expected);

    let [alone, shared] = [1, 3].map(|threads| {
        let mut bytes = Vec::new();
        // It is more than one part.
        assert_eq!(write_file(FileFormat::Arrow, open, threads, &mut bytes, |_| ()).unwrap(), rows);
        bytes
    });
    assert!(alone == shared);
    assert!(lines(arrow_ipc::reader::FileReader::try_new(std::io::Cursor::new(alone), None).unwrap()) == expected);
}

fn file(format: FileFormat, table: &Table, threads: usize) -> Result<Vec<u8>, ArrowError> {
    let (mut bytes, mut counted) = (Vec::new(), 0);
    let rows = write_file(format, || batches(table), threads, &mut bytes, |rows| counted += rows)?;
    assert_eq!((rows, counted), (table.count_rows(table.top_rows())?, rows));
    Ok(bytes)
}

/// `many` fills more than one row group of Parquet. `wide` has rows so large that a batch takes few.
fn tables_for_files() -> [Table; 4] {
    let source = r#"table none rows 0 { x := row }
                    table few rows 3 { }
                    table many in few rows 88_000 { n := row }
                    table wide rows 70 { text := repeat("{row % 10}", 33_000) }"#;
    let program_of_sizes = program(source, Engine::Auto);
    let [none, many, wide] = ["none", "many", "wide"].map(|name| program_of_sizes.table(name).unwrap());
    [program(EVERY_TYPE, Engine::Auto).table("thing").unwrap(), none, many, wide]
}

#[test]
fn an_arrow_file_has_the_rows_and_the_same_bytes_on_any_number_of_threads() {
    for table in tables_for_files() {
        let bytes = file(FileFormat::Arrow, &table, 1).unwrap();
        assert!(bytes == file(FileFormat::Arrow, &table, 3).unwrap());
        let reader = arrow_ipc::reader::FileReader::try_new(std::io::Cursor::new(bytes), None).unwrap();
        assert_eq!(reader.schema(), batches(&table).unwrap().schema());
        assert!(lines(reader) == csv(&table));
    }
}

#[test]
#[cfg(feature = "parquet")]
fn a_parquet_file_has_the_rows_and_the_same_bytes_on_any_number_of_threads() {
    use std::io::Write;
    for table in tables_for_files() {
        let (bytes, mut stored) = (file(FileFormat::Parquet, &table, 1).unwrap(), tempfile::tempfile().unwrap());
        assert!(bytes == file(FileFormat::Parquet, &table, 3).unwrap());
        stored.write_all(&bytes).unwrap();
        let reader = parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder::try_new(stored).unwrap();
        assert_eq!(reader.schema().fields(), batches(&table).unwrap().schema().fields());
        assert_eq!(reader.metadata().num_row_groups() > 1, table.name() == "many");
        assert!(lines(reader.build().unwrap()) == csv(&table));
    }
}

#[test]
fn the_first_row_that_fails_ends_a_file() {
    let table = program("table t rows 100_000 { x := if row % 20_000 == 19_999 { row as u8 } }", Engine::Auto);
    let error = file(FileFormat::Arrow, &table.table("t").unwrap(), 4).unwrap_err().to_string();
    assert!(error.contains("19999"), "{error}");
}

/// What `y := x` gives for a column `x`, or why not.
fn passed(declared: &str, column: impl Array + 'static) -> String {
    let batch = RecordBatch::try_from_iter([("x", Arc::new(column) as ArrayRef)]).unwrap();
    let outcomes = engines().into_iter().map(|engine| {
        let program = program(&format!("extern x: {declared}\ny := x"), engine);
        let called = BatchFunction::new(&program, batch.schema_ref(), &["y"]).and_then(|mut it| it.call(&batch));
        called.map_or_else(|error| error.to_string(), |batch| lines([Ok(batch)]).replace('\n', ";"))
    });
    outcomes.reduce(|first, other| if first == other { first } else { panic!("{first} and {other}") }).unwrap()
}

#[test]
fn a_column_is_converted_only_if_no_value_changes() {
    let cents = |values: Vec<i128>| Decimal128Array::from(values).with_precision_and_scale(20, 3).unwrap();
    let words = DictionaryArray::<Int8Type>::from_iter([Some("b"), None, Some("a"), Some("b")]);
    let lists = FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>([Some([Some(1.0)]), Some([Some(2.0)])], 1);
    for (found, expected) in [
        (passed("u64", Int64Array::from(vec![Some(-1), Some(3), None]).slice(1, 2)), "3;;"),
        (passed("u64", Int64Array::from(vec![3, -1])), "in the column `x`: row 1 holds a value that is no u64"),
        (passed("f64", Int32Array::from(vec![-2])), "-2.0;"),
        (passed("f64", Int64Array::from(vec![(1 << 53) + 1])), "row 0 holds a value that is no f64"),
        (passed("i64", Float64Array::from(vec![2.0])), "expected i64, found Float64"),
        (passed("i64", NullArray::new(2)), ";;"),
        (passed("bool", BooleanArray::from(vec![Some(true), None, Some(false)]).slice(1, 2)), ";false;"),
        (passed("str", StringArray::from(vec!["é", "b", "c"]).slice(1, 1)), "b;"),
        (passed("str", StringViewArray::from(vec![Some("more than twelve bytes"), None])), "more than twelve bytes;;"),
        (passed("str", words), "b;;a;b;"),
        (passed("str", Int64Array::from(vec![1])), "expected str, found Int64"),
        (passed("vec_f32", lists.slice(1, 1)), "\"[2.0]\";"),
        (passed("decimal(4, 2)", cents(vec![12_340])), "12.34;"),
        (passed("decimal(4, 2)", cents(vec![12_345])), "row 0 holds a value that is no decimal(4, 2)"),
        (passed("decimal(4, 2)", Int8Array::from(vec![99, 100])), "row 1 holds"),
        (passed("date", Date32Array::from(vec![-1])), "1969-12-31;"),
        (passed("date", Int32Array::from(vec![1])), "expected date, found Int32"),
        (passed("timestamp", TimestampSecondArray::from(vec![60])), "1970-01-01T00:01:00.000000Z;"),
        (passed("timestamp", TimestampNanosecondArray::from(vec![1000, 1001])), "row 1 holds"),
    ] {
        assert!(found == expected || !expected.ends_with(';') && found.contains(expected), "{found}\n{expected}");
    }
}

#[test]
fn inputs_are_found_by_name_and_rows_are_counted_through_all_calls() {
    let source = "input cycle: u64\nextern rate: u64 = 10\nextern count: u64\ntotal := (count * rate + cycle) as u8";
    let program = program(source, Engine::Auto);
    let batch = |columns: &[(&str, [u64; 2])]| {
        let array = |values: &[u64]| Arc::new(UInt64Array::from(values.to_vec())) as ArrayRef;
        RecordBatch::try_from_iter(columns.iter().map(|(name, values)| (name, array(values)))).unwrap()
    };
    let function = |batch: &RecordBatch| BatchFunction::new(&program, batch.schema_ref(), &["total"]);
    let counts = batch(&[("other", [9, 9]), ("count", [1, 2])]);
    let mut total = function(&counts).unwrap();
    assert_eq!(lines([total.call(&counts), total.call(&counts)]), "10\n21\n12\n23\n");
    let Err(ArrowError::ExternalError(cause)) = total.call(&batch(&[("count", [1, 99])])) else { panic!() };
    assert_eq!(cause.downcast_ref::<EvalError>().unwrap().cycle(), Some(5));

    let refusal = |columns: &[_]| function(&batch(columns)).unwrap_err().to_string();
    assert!(refusal(&[("cuont", [0; 2])]).contains("the input `count` has no column; is it `cuont`?"));
    assert!(refusal(&[("count", [0; 2]), ("Rate", [0; 2])]).contains("is it `Rate`?"));
    assert!(refusal(&[("count", [0; 2]), ("count", [0; 2])]).contains("two columns"));

    let (mut typed, mut totals) =
        (program.function::<(u64, u64), u8>(&["rate", "count"], &["total"]).unwrap(), [0u8; 2]);
    typed.call_columns(&input_columns(&counts).unwrap()[..], &mut totals[..]).unwrap();
    assert_eq!(totals, [9, 18]);
}

#[test]
fn a_frame_that_feeds_nothing_or_a_name_that_nothing_binds_is_refused() {
    let batch = RecordBatch::try_from_iter([("other", Arc::new(NullArray::new(2)) as ArrayRef)]).unwrap();
    let function = |source| BatchFunction::new(&program(source, Engine::Auto), batch.schema_ref(), &["y"]);
    assert!(function("extern rate: u64 = 10\ny := rate").unwrap_err().to_string().contains("no column has the name"));
    assert!(function("y := ohter + 1").unwrap_err().to_string().contains("is it `other`?"));
    assert_eq!(lines([function("y := draw.int(4, 4)").unwrap().call(&batch)]), "4\n4\n");
}
