//! Decimals, dates and times. The expected values are those of Python's `decimal` and `datetime`.

use dynadat::{Compiler, CsvDialect, Engine, LoadOptions, LogicalType, Module, Options, RowFormat, Value};

use crate::common::{engines, kernel, lowered};
use crate::machines::everywhere;

/// The same text from pulls of single rows and from one batch, on every engine and at every CPU level.
#[track_caller]
fn rows(source: &str, names: &[&str], format: RowFormat, count: usize) -> String {
    let mut texts = everywhere(source).into_iter().map(|(setup, program)| {
        let (mut selection, mut singly, mut batch) =
            (program.create_selection(names).unwrap(), String::new(), String::new());
        for row in 0..count.min(8) as u64 {
            selection.row(row).unwrap_or_else(|error| panic!("{error} on {setup}"));
            selection.write_row(format, &mut singly);
        }
        selection.write_rows(format, 0, count, &mut batch).unwrap();
        assert!(batch.starts_with(&singly), "on {setup}: {singly}");
        (setup, batch)
    });
    let (_, expected) = texts.next().unwrap();
    for (setup, text) in texts {
        assert_eq!(text.lines().zip(expected.lines()).find(|(found, wanted)| found != wanted), None, "on {setup}");
        assert_eq!(text.len(), expected.len(), "on {setup}");
    }
    expected
}

/// `zero` is 0 in the one row that is run, and keeps these from being folded.
const VALUES: &str = r#"input zero: u64
price := 19.99 as decimal(6, 2) + zero
loss := (-12.345 as decimal(5, 3) + zero) as decimal(5, 3)
huge := (999999999999999999 + zero) as decimal(18, 0)
moon := date("1969-07-20") + zero
noon := timestamp("2024-02-29T12:30:45.5Z") + seconds(zero)
nothing := if zero > 0 { price }
half(x: decimal(9, 3)) -> (y: decimal(12, 4)) := { y := x * 0.5 }
"#;

/// Each line is an expression, its text, and perhaps its type.
#[track_caller]
fn check(cases: &str) {
    let cases: Vec<Vec<_>> = cases.trim().lines().map(|line| line.split(" => ").map(str::trim).collect()).collect();
    let names: Vec<_> = (0..cases.len()).map(|place| format!("y{place}")).collect();
    let bindings = names.iter().zip(&cases).map(|(name, case)| format!("{name} := {}\n", case[0]));
    let source = VALUES.to_owned() + &bindings.collect::<String>();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let text = rows(&source, &names, RowFormat::Map, 1);
    let typed = kernel(&source, &Options::default(), Engine::Interpreter);
    let mut rest = text.trim_end_matches('\n');
    for (name, case) in names.iter().zip(&cases).rev() {
        let found;
        (rest, found) = rest.rsplit_once(&format!("{name}=")).unwrap();
        assert_eq!(found.trim_end().replace(' ', "_"), case[1].replace(' ', "_"), "{}", case[0]);
        let logical = typed.output_logical_type(name).map(|logical| logical.to_string());
        let found = logical.unwrap_or_else(|| typed.output_type(name).unwrap().to_string());
        assert!(case.get(2).is_none_or(|&expected| expected == found), "{} is of type {found}", case[0]);
    }
}

#[test]
fn decimal_arithmetic_is_exact_and_has_the_scales_of_sql() {
    check(
        "loss * 0.1 => -1.2345 => decimal(7, 4)
        1 - loss => 13.345 => decimal(6, 3)
        loss + -0.005 => -12.350 => decimal(6, 3)
        price * price => 399.6001 => decimal(18, 4)
        price * -3 => -59.97
        price + (zero - 25) => -5.01
        loss * 5m => -0.061725
        loss + 123456789012.345678 => 123456789000.000678 => decimal(18, 6)
        price % 0.3 => 0.19 => decimal(3, 2)
        loss % 5 => -2.345
        mod(huge, 0.07) => 0.00
        (huge - 1) % 0.07 => 0.05
        -loss => 12.345 => decimal(5, 3)
        huge - 1 => 999999999999999998 => decimal(18, 0)
        (huge / 100) as decimal(18, 1) => 10000000000000000.0
        (price - 19.69) / 0.1 => 3.0 => f64
        price * (0.5 as f64) => 9.995 => f64
        loss ** 2 > 152.399 => 1
        sqrt(price - 3.99) => 4.0
        half(loss) => -6.1725 => decimal(12, 4)
        half(1.5) => 0.7500
        nothing + 1 ?? 0.125 => 0.125 => decimal(18, 3)
        if zero > 0 { 1000 } else { loss } => -12.345 => decimal(7, 3)
        if zero > 0 { loss } else { to_f64(zero) } => 0.0 => f64
        is_none(nothing * loss) => true",
    );
}

#[test]
fn decimals_round_half_away_from_zero_and_compare_by_value() {
    check(
        r#"loss as decimal(4, 2) => -12.35
        round(loss, 2) => -12.35 => decimal(5, 2)
        trunc(loss, 2) => -12.34 => decimal(4, 2)
        round(digits: 5, x: loss) => -12.345
        round(price) => 20
        round(loss * 100, -2) => -1200
        round(loss, -30) => 0
        floor(loss) => -13 => decimal(3, 0)
        ceil(loss) => -12
        ceil(price) => 20
        abs(loss) => 12.345
        sign(loss) => -1 => i64
        min(price, loss, 0.5, 3) => -12.345
        max(price, loss, 20) => 20.000
        nullif(price, 19.990) ?? -1 => -1.000
        loss as i64 => -12 => i64
        price as u8 => 19 => u8
        loss as f64 => -12.345
        (huge * 0 + 9007199254740993) * 0.01 as f64 > 0 => 1
        ((huge - 876543210987654321) * 0.000001) as f64 => 123456789012.34567
        (1.005 + zero) as decimal(5, 2) => 1.01
        (-2.675 + zero) as decimal(5, 2) => -2.68
        (0.1 + zero) as decimal(18, 18) => 0.100000000000000000
        (0.1 + zero) as f32 as decimal(12, 12) => 0.100000000000
        (8795.394905077144 + zero) as decimal(18, 11) => 8795.39490507714
        (-0.004 + zero) as decimal(3, 2) => 0.00
        0.1234567890123456785 as decimal(18, 18) => 0.123456789012345679
        " -1{zero}.255e1 " as decimal(6, 1) => -102.6
        price > 19.99 => 0
        price >= 19.990 => 1
        price == 19.99 + zero => 1
        price < 20 => 1
        loss < -12 => 1
        loss < hash(zero) => 1
        huge > loss * 0.000001 => 1
        -huge < loss => 1
        if price { 1 } else { 0 } => 1
        hash(price) == hash("19.99") => 1
        type_of(loss) => decimal(5, 3)"#,
    );
}

#[test]
fn dates_and_times_follow_the_calendar() {
    check(
        r#"moon + 165 => 1970-01-01 => date
        moon - 366 => 1968-07-19
        moon + (zero - 20) => 1969-06-30
        date("2024/3/1") - moon => 19948 => i64
        date(2000 + zero, 2, 29) => 2000-02-29
        (zero as i64 - 719162) as date => 0001-01-01
        date("9999-12-3{zero + 1}") => 9999-12-31
        moon as i64 => -165
        moon + hours(20) + minutes(17) + seconds(40.25) => 1969-07-20T20:17:40.250000Z => timestamp
        (moon - seconds(1)) as date => 1969-07-19
        noon + days(365) => 2025-02-28T12:30:45.500000Z
        noon - days(0.5) => 2024-02-29T00:30:45.500000Z
        noon as i64 => 1709209845500000
        noon - date(noon) => 12:30:45.500000 => interval
        moon - noon => -478740:30:45.500000
        (noon - date(noon)) / minutes(30) > 25 => 1
        hours(3) * 1.5 + seconds(price) => 04:30:19.990000
        timestamp("2025-01-01 0{zero}:15+05:30") => 2024-12-31T18:45:00.000000Z
        timestamp("2025-01-01t08:00:00.1234567 -0800") => 2025-01-01T16:00:00.123457Z
        "{year(moon)} {month(moon)} {day(moon)} {weekday(moon)}" => 1969 7 20 7
        "{year(noon)} {weekday(noon)} {hour(noon)} {minute(noon)} {second(noon)}" => 2024 4 12 30 45
        format_date(moon, "%a %d %B %y %s") => Sun 20 July 69 -14256000
        format_timestamp(noon, "%T.%L %f") => 12:30:45.500 500000
        moon < "1969-07-20 00:00:01" => 1
        moon == "1969-07-20" => 1
        noon > moon => 1
        max(moon, noon) => 2024-02-29T12:30:45.500000Z
        if zero > 0 { moon } else { "never" } => never => str"#,
    );
}

#[test]
fn text_has_the_value_and_never_its_integer() {
    check(
        r#""{loss:.1}|{loss:.5}|{price:+08}|{price:<7}|{moon:>12}" => -12.3|-12.34500|+0019.99|19.99  |  1969-07-20
        "{huge:.2}" => 999999999999999999.00
        "on " + moon + loss => on 1969-07-20-12.345
        concat(nothing, price) => 19.99
        lpad(price, 8, "*") => ***19.99"#,
    );
    #[cfg(feature = "json")]
    check(r#"json_array(price, moon, huge, nothing) => [19.99,"1969-07-20",999999999999999999,null]"#);
    let tiles = r#"
        tile j : json := {"p": ${price}, "d": ${moon}, "n": ${nothing}, "s": "${loss} ${noon}", "r": ${loss | .1}}
        tile s : sql := <<<(${loss}, ${moon}, ${noon}, ${nothing}, 1-${loss})>>>
        tile c : csv := <<<${price : decimal(9, 3)},"${moon}",${nothing},${loss | >8}>>>"#;
    let text = |name| rows(&format!("{VALUES}{tiles}"), &[name], RowFormat::Text, 1);
    assert_eq!(
        text("j"),
        "{\"p\": 19.99, \"d\": \"1969-07-20\", \"n\": null, \"s\": \"-12.345 2024-02-29T12:30:45.500000Z\", \"r\": -12.3}\n"
    );
    assert_eq!(
        text("s"),
        "(-12.345, DATE '1969-07-20', TIMESTAMP '2024-02-29 12:30:45.500000+00:00', NULL, 1- -12.345)\n"
    );
    assert_eq!(text("c"), "19.990,\"1969-07-20\",, -12.345\n");

    let row = |format| rows(VALUES, &["loss", "moon", "nothing", "noon"], format, 1);
    assert_eq!(row(RowFormat::Csv), "-12.345,1969-07-20,,2024-02-29T12:30:45.500000Z\n");
    assert_eq!(
        row(RowFormat::JsonLines),
        "{\"loss\":-12.345,\"moon\":\"1969-07-20\",\"nothing\":null,\"noon\":\"2024-02-29T12:30:45.500000Z\"}\n"
    );
}

#[test]
fn a_dialect_quotes_a_time_that_holds_its_delimiter() {
    let mut options = Options::default();
    options.csv = CsvDialect::new(':', "19.99").unwrap();
    for engine in engines() {
        let (mut kernel, mut text) = (kernel(&format!("{VALUES}s := \"{{noon}}\""), &options, engine), String::new());
        kernel.select(&["noon", "s", "price", "nothing"]).unwrap().write_rows(RowFormat::Csv, 0, 1, &mut text).unwrap();
        assert_eq!(text, "\"2024-02-29T12:30:45.500000Z\":\"2024-02-29T12:30:45.500000Z\":\"19.99\":19.99\n");
    }
}

#[test]
fn a_row_as_sql_is_one_insert_statement() {
    let source = format!(
        "{VALUES}name := one_of(zero, \"O'Neil\")\nfree := repeat(\"it's\", zero + 1)\nnul := url_decode(\"%0{{zero}}x\")\n\
         nan := sqrt(-1.0 + zero)\nsmall := (0.1 + zero) as f32\nyes := zero as bool\nraw := \"0aff\" as bytes"
    );
    let names = ["loss", "moon", "nothing", "name", "free", "nul", "nan", "small", "yes", "raw", "loss"];
    let text = rows(&source, &names, RowFormat::Sql, 1);
    let (head, values) = text.split_once(" VALUES ").unwrap();
    assert!(
        head.ends_with(r#" ("loss", "moon", "nothing", "name", "free", "nul", "nan", "small", "yes", "raw")"#),
        "{head}"
    );
    assert_eq!(
        values,
        "(-12.345, '1969-07-20', NULL, 'O''Neil', 'it''s', '' || chr(0) || 'x', NULL, 0.1, FALSE, '0aff');\n"
    );

    let mut options = Options::default();
    options.label = "data/my \"shop\".polydat".into();
    let mut text = String::new();
    let mut kernel = kernel("input n: u64", &options, Engine::Auto);
    kernel.select(&["n"]).unwrap().write_rows(RowFormat::Sql, 7, 1, &mut text).unwrap();
    assert_eq!(text, "INSERT INTO \"my \"\"shop\"\"\" (\"n\") VALUES (7);\n");
}

#[test]
fn native_text_of_every_size_reads_back_as_the_value() {
    let source = r#"input n: u64
        size := ((hash(n) % 1_000_000_000_000_000_000) >> (n % 60)) as i64 * (1 - n as i64 % 2 * 2)
        a := size as decimal(18, 0) * 0.01
        b := size as decimal(18, 0) * 0.000000000000000001
        c := (size % 100_000_000) as decimal(8, 0) * 0.0001
        d := draw.decimal(0.00, 0.10)
        e := draw.date("0001-01-01", "9999-12-31")
        f := draw.timestamp("0001-01-01", "9999-12-31 23:59:59.999999")
        g := (size % 300_000_000_000_000_000) as interval
        h := (size as f64 / 997.0) as decimal(18, 2)
        i := (a as f64) as decimal(18, 1)"#;
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i"];
    let mut kernel = kernel(source, &Options::default(), Engine::Interpreter);
    let mut selection = kernel.select(&names).unwrap();
    for (row, line) in (0..).zip(rows(source, &names, RowFormat::Csv, 600).lines()) {
        selection.row(row).unwrap();
        for (place, cell) in line.split(',').enumerate() {
            assert_eq!(selection.logical_type(place).unwrap().parse(cell).ok(), selection.i64(place), "{cell}");
        }
    }
}

#[test]
fn a_draw_reaches_both_ends_and_has_the_digits_that_they_show() {
    let source = "a := draw.decimal(-0.02, 0.1)\nb := draw.date(\"1969-12-31\", date(\"1970-01-02\"))";
    let values = |name| {
        let text = rows(source, &[name], RowFormat::Text, 300);
        Vec::from_iter(std::collections::BTreeSet::from_iter(text.lines())).join(" ")
    };
    assert_eq!(values("a"), "-0.01 -0.02 0.00 0.01 0.02 0.03 0.04 0.05 0.06 0.07 0.08 0.09 0.10");
    assert_eq!(values("b"), "1969-12-31 1970-01-01 1970-01-02");
    let kernel = dynadat::compile("y := draw.decimal(-999.99, 9999.99)").unwrap();
    assert_eq!(kernel.output_logical_type("y"), Some(LogicalType::Decimal { precision: 6, scale: 2 }));
}

#[test]
fn a_failure_shows_values_as_they_are_written() {
    for (expression, expected) in [
        ("(price * 100) as decimal(5, 2)", "too many digits for decimal(5, 2): __logical_as(1999.00)"),
        ("huge + 1", "too many digits for decimal(18, 0): __logical_add(999999999999999999, 1)"),
        ("huge * loss", "too many digits for decimal(18, 3): __logical_mul(999999999999999999, -12.345)"),
        ("price / (loss - loss)", "__logical_div(19.99, 0.000)"),
        ("moon + 3_000_000", "outside the years 1 to 9999: __logical_add(1969-07-20, 3000000)"),
        ("date(2023 + zero, 2, 29)", "that month has no such day: date(2023, 2, 29)"),
        ("date(\"1{zero}/02/2025\")", "the text is no date (a date is written `YYYY-MM-DD`"),
        ("sqrt(-1.0 + zero) as decimal(5, 2)", "it is not a number"),
        ("draw.date(noon as date, moon)", "wrong way round: __logical_range(2024-02-29, 1969-07-20)"),
    ] {
        for (setup, program) in everywhere(&format!("{VALUES}y := {expression}")) {
            let mut selection = program.create_selection(&["y"]).unwrap();
            let batch = selection.write_rows(RowFormat::Csv, 0, 100, &mut String::new());
            for error in [selection.row(0).unwrap_err(), batch.unwrap_err()] {
                assert!(error.to_string().contains(expected), "{expression} on {setup}: {error}");
            }
        }
    }
}

#[test]
fn what_has_no_meaning_is_refused_with_its_cause() {
    for (statement, expected) in [
        ("y := date(\"2023-02-29\")", "that month has no such day"),
        ("y := date(\"01/02/2025\")", "whole year first"),
        ("y := date(\"0000-01-01\")", "the years run from 1 to 9999"),
        ("y := date(\"2025-01-01 08:00\")", "a date has no time of day"),
        ("y := date(2025-01-01)", "expected the text of a date, found a number"),
        ("y := timestamp(\"2025-01-01 08:00 PM\")", "only `Z`, `UTC` or an offset"),
        ("y := timestamp(\"2025-01-01 24:00\")", "the hours run from 0 to 23"),
        ("y := timestamp(\"0001-01-01 00:00+01:00\")", "outside the years"),
        ("y := noon + 5", "give the number a unit"),
        ("y := moon + moon", "there is no `date + date`"),
        ("y := moon * 2", "there is no `date * u64`"),
        ("y := moon > 5", "found date and u64"),
        ("y := moon < \"2025-13-01\"", "the months run from 1 to 12"),
        ("y := price == \"19.99\"", "two numbers to compare"),
        ("y := price & 1", "found decimal(18, 2)"),
        ("y := div(price, 2)", "found decimal(18, 2)"),
        ("y := i64_add(moon, 1)", "found date"),
        ("y := sqrt(moon)", "found date"),
        ("y := year(zero)", "expected date for `of` of `year`, found u64"),
        ("y := if moon { 1 } else { 2 }", "as a condition, found date"),
        ("y := \"{moon:.2}\"", "no format for a value of type date"),
        ("y := loss * 0.0000000000000001", "would have 19 decimals"),
        ("y := loss * 3.14159265358979323846", "has more than 18 digits"),
        ("y := round(loss, zero)", "known at build"),
        ("y := half(0.0001)", "more decimals than the type"),
        ("y := half(to_f64(zero))", "expected decimal(9, 3) for `x` of `half`, found f64"),
        ("y := 1000 as decimal(4, 2)", "too many digits"),
        ("y := zero as decimal(19, 2)", "from 1 to 18 digits"),
        ("y := zero as decimal", "write `decimal(15, 2)`"),
        ("y := draw.decimal(9.99, 1.5)", "found 9.99 and 1.50"),
        ("y := draw.decimal(0, sqrt(zero))", "how many decimals"),
        ("y := draw.date(1, 2)", "expected date for `min` of `draw.date`, found u64"),
        ("tile y : json := [-${loss}]", "not always one JSON document"),
        ("shared y: date := \"2025-01-01\"", "a shared binding cannot be of type date"),
        ("input y: date", "cannot be of type date"),
        ("extern y: decimal(4, 1) = 1.25", "more decimals than the type"),
        ("for d in [moon] { y := d }", "found date"),
    ] {
        let built = Compiler::new(&format!("{VALUES}{statement}")).program(Engine::Interpreter);
        let error = built.err().unwrap_or_else(|| panic!("`{statement}` builds")).to_string();
        assert!(error.contains(expected), "{statement}: {error}");
    }
}

const INTERFACE: &str = r#"input n: u64
    extern start: date = "1969-07-16"
    extern rate: decimal(5, 4) = -0.0725
    param fee: decimal(6, 2) = 1.5
    const due := start + 30
    cost := fee * rate
    tile t : json := [${start + n}, ${rate}]
    for k in 0..3 where {start} + {k} > "1969-07-16" { day := due + k }"#;

fn shown(module: Module, assignments: &[(&str, &str)]) -> String {
    let mut options = Options::default();
    options.assignments = assignments.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    let mut kernel = Compiler::from_module(module).options(options).compile_with(Engine::Auto).unwrap();
    let mut text = String::new();
    kernel.select(&["start", "due", "cost", "t"]).unwrap().write_rows(RowFormat::Map, 1, 1, &mut text).unwrap();
    let mut activation = kernel.traverse(0).unwrap().activation(0).unwrap();
    activation.kernel().select(&["day"]).unwrap().write_rows(RowFormat::Map, 0, 1, &mut text).unwrap();
    text
}

#[test]
fn externs_params_and_bodies_keep_their_types_in_every_stored_form() {
    let module = lowered(INTERFACE);
    let (text, bytecode, options) = (module.to_text().unwrap(), module.to_bytecode().unwrap(), LoadOptions::default());
    let stored = [Module::from_text(&text, &options), Module::from_bytecode(&bytecode, &options)].map(Result::unwrap);
    for module in stored.into_iter().chain([module]) {
        assert_eq!(
            shown(module.clone(), &[]),
            "start=1969-07-16 due=1969-08-15 cost=-0.108750 t=[\"1969-07-17\", -0.0725]\nday=1969-08-16\n"
        );
        assert_eq!(
            shown(module, &[("start", "2024-01-30"), ("rate", "2")]),
            "start=2024-01-30 due=2024-02-29 cost=3.000000 t=[\"2024-01-31\", 2.0000]\nday=2024-02-29\n"
        );
    }
    let mut options = Options::default();
    options.assignments = vec![("fee".into(), "1.005".into())];
    let error = Compiler::new(INTERFACE).options(options).lower().unwrap_err().to_string();
    assert!(error.contains("decimal(6, 2) to assign to `fee`") && error.contains("more decimals"), "{error}");
}

#[test]
fn an_extern_outside_its_type_fails_the_row() {
    for engine in engines() {
        let mut kernel = kernel(INTERFACE, &Options::default(), engine);
        kernel.set_input("rate", Value::I64(100_000)).unwrap();
        let error = kernel.pull("cost").unwrap_err().to_string();
        assert!(error.contains("too many digits for decimal(5, 4): __logical_as(10.0000) in `rate`"), "{error}");
    }
}

#[cfg(feature = "jit")]
#[test]
fn bounds_leave_money_and_dates_with_no_check() {
    let source = r#"price := (draw.decimal(901.00, 2098.99) * draw.int(1, 50)) as decimal(15, 2)
        charge := (price * (1 - draw.decimal(0.00, 0.10))) as decimal(15, 2)
        shipped := draw.date("1992-01-01", "1998-08-02") + draw.int(1, 121)"#;
    let program = Compiler::new(source).program(Engine::Auto).unwrap();
    let micro_ops = program.micro_ops(&["charge", "shipped"], dynadat::Architecture::X86_64, true).unwrap();
    assert!(micro_ops.contains("__logical_mul") && !micro_ops.contains("fail_if"), "{micro_ops}");
}
