//! Columns in Arrow's layouts, in and out.

use dynadat::{Column, InputColumn, Value};

use crate::functions::programs;

/// Around a pass, a chunk and a byte of a bitmap.
const LENGTHS: [usize; 8] = [0, 1, 7, 63, 64, 257, 600, 1024];

fn bitmap(bits: impl Iterator<Item = bool>) -> Vec<u8> {
    Vec::from_iter(bits)
        .chunks(8)
        .map(|byte| byte.iter().rev().fold(0, |bits, &bit| bits << 1 | u8::from(bit)))
        .collect()
}

#[test]
fn each_of_forty_bitmaps_reaches_its_own_field() {
    let declarations: String = (0..40).map(|n| format!("extern f{n}: u64\n")).collect();
    let terms: Vec<_> = (0..40).map(|n| format!("default_or(f{n}, 0) * {}", 1u64 << n)).collect();
    let names: Vec<_> = (0..40).map(|n| &*format!("f{n}").leak()).collect();
    let pattern = |row: usize| (row as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24;
    for program in programs(&format!("{declarations}present := {}", terms.join(" + "))) {
        let mut present = program.function::<[Option<u64>; 40], u64>(&names, &["present"]).unwrap();
        for rows in LENGTHS {
            // Field `n` starts at bit `n`, so that every alignment is met.
            let bits = |n| std::iter::repeat_n(false, n).chain((0..rows).map(move |row| pattern(row) >> n & 1 == 1));
            let (ones, bitmaps, mut found) =
                (vec![1u8; rows], Vec::from_iter((0..40).map(|n| bitmap(bits(n)))), vec![0u64; rows]);
            let columns: [_; 40] = std::array::from_fn(|n| InputColumn::from(&ones[..]).with_validity(&bitmaps[n], n));
            present.call_columns(columns, &mut found[..]).unwrap();
            assert_eq!(found, Vec::from_iter((0..rows).map(pattern)));
        }
    }
}

#[test]
fn a_predicate_gives_a_bitmap_and_indices_and_a_none_does_not_pass() {
    for program in programs("extern x: i64\nextern on: bool\npasses := if on { x % 3 == 0 } else { 0 }") {
        let mut rule = program.function::<(Option<i64>, bool), Option<bool>>(&["x", "on"], &["passes"]).unwrap();
        let mut both = program.untyped_function(&["x", "on"], &["passes", "passes"]).unwrap();
        for rows in LENGTHS {
            let x = Vec::from_iter((0..rows as i32).map(|row| (row % 5 != 4).then_some(-row)));
            let on = bitmap((0..rows + 2).map(|bit| bit != 2 + 6));
            let expected: Vec<_> =
                (0..rows).map(|row| if row == 6 { Some(false) } else { x[row].map(|x| x % 3 == 0) }).collect();
            let inputs = (&x[..], InputColumn::bits(&on, 2, rows));

            let mut options = vec![Some(true); rows];
            rule.call_columns(inputs, &mut options[..]).unwrap();
            assert_eq!(options, expected);

            let (mut passes, mut valid, mut indices) = (vec![0; rows.div_ceil(8)], vec![0; rows.div_ceil(8)], vec![9]);
            let outputs = (Column::bits(&mut passes).with_validity_bits(&mut valid), Column::indices(&mut indices));
            both.call_columns(inputs, outputs).unwrap();
            assert_eq!(passes, bitmap(expected.iter().map(|&passes| passes == Some(true))));
            assert_eq!(valid, bitmap(expected.iter().map(Option::is_some)));
            assert_eq!(indices, Vec::from_iter((0..rows as u32).filter(|&row| expected[row as usize] == Some(true))));
        }
    }
}

#[test]
fn texts_and_vectors_pass_between_offsets() {
    let source = "extern s: str\nextern v: vec_f32\ntag := \"{s}!\"\ntwice := vec_scale(v, 2.0)";
    for program in programs(source) {
        let mut function = program.untyped_function(&["s", "v"], &["tag", "twice"]).unwrap();
        let texts = InputColumn::texts(&[1i64, 3, 3, 4], "-éx").unwrap().with_validity(&[0b101], 0);
        let floats = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
        for vectors in [InputColumn::chunks(&floats, 2).unwrap(), InputColumn::lists(&[0, 2, 4, 6], &floats).unwrap()] {
            let (mut ends, mut text, mut valid) = (vec![5i32], String::from("old"), [false; 3]);
            let (mut offsets, mut doubled) = (Vec::<i64>::new(), Vec::<f32>::new());
            let outputs = (
                Column::texts(&mut ends, &mut text).with_validity(&mut valid),
                Column::lists(&mut offsets, &mut doubled),
            );
            function.call_columns((texts, vectors), outputs).unwrap();
            assert_eq!((&ends[..], &*text, valid), (&[0, 3, 3, 5][..], "é!x!", [true, false, true]));
            assert_eq!((offsets, doubled), (vec![0, 2, 4, 6], floats.map(|float| 2.0 * float).to_vec()));
        }
    }
}

#[test]
fn bytes_that_are_none_fail_their_row_unless_there_is_a_mask() {
    for program in programs("input n\nraw := if n != 70 { u64_to_bytes(n) }\nlow := if n != 80 { n }") {
        let (mut ends, mut bytes, mut low) = (Vec::<i32>::new(), Vec::<u8>::new(), [0u64; 200]);
        let mut selection = program.create_selection(&["low", "raw"]).unwrap();
        let mut columns = [low[..].as_mut().into(), Column::lists(&mut ends, &mut bytes)];
        let error = selection.fill(0, 200, &mut columns).unwrap_err();
        assert_eq!(error.to_string(), "`raw` is None, and its column has no validity mask");
        assert_eq!((error.cycle(), ends.len(), bytes.len(), low[69]), (Some(70), 71, 70 * 8, 69));

        let mut valid = [false; 80];
        let mut columns = [low[..].as_mut().into(), Column::lists(&mut ends, &mut bytes).with_validity(&mut valid)];
        selection.fill(0, 80, &mut columns).unwrap();
        assert_eq!((valid.iter().position(|valid| !valid), ends[70], ends[71]), (Some(70), 560, 560));
    }
}

#[test]
fn a_selection_fills_the_same_layouts() {
    for program in programs("input n\nlow := (n % 200) as u8\nodd := n % 2\nkey := \"k{n}\"") {
        let (mut low, mut odd, mut ends, mut keys) = ([0u8; 300], [0; 38], Vec::<i32>::new(), String::new());
        let mut columns = [low[..].as_mut().into(), Column::bits(&mut odd), Column::texts(&mut ends, &mut keys)];
        program.create_selection(&["low", "odd", "key"]).unwrap().fill(0, 300, &mut columns).unwrap();
        assert_eq!((low[299], odd[36], odd[37]), (99, 0b1010_1010, 0b1010));
        assert_eq!((ends.len(), &keys[ends[299] as usize..]), (301, "k299"));
    }
}

#[test]
fn text_that_outgrows_its_offsets_fails_at_its_row() {
    for program in programs("input n\nkey := \"{n:010}\"") {
        let (mut ends, mut keys) = (Vec::<i8>::new(), String::new());
        let error = program
            .create_selection(&["key"])
            .unwrap()
            .fill(0, 100, &mut [Column::texts(&mut ends, &mut keys)])
            .unwrap_err();
        assert_eq!((&*error.to_string(), error.cycle()), ("`key` is too long for its column's offsets", Some(12)));
        assert_eq!((ends.len(), keys.len()), (13, 120));
    }
}

#[test]
fn a_failing_row_is_named_and_those_before_it_are_delivered() {
    for program in programs("extern d: u64\nq := 600 / d") {
        let mut divide = program.function::<u64, u64>(&["d"], &["q"]).unwrap();
        let (divisors, mut quotients) = (Vec::from_iter((0..=300u16).rev().chain([1])), [0u64; 302]);
        let error = divide.call_columns(&divisors[..], &mut quotients[..]).unwrap_err();
        assert_eq!((error.node(), error.cycle(), quotients[0], quotients[299]), (Some("u64_div"), Some(300), 2, 600));
        assert_eq!(divide.call(7).unwrap(), 85);
    }
}

#[test]
fn columns_that_do_not_fit_are_refused_by_name() {
    let program = programs("extern a: u64\nextern b: f64\ny := a * b").last().unwrap();
    let mut function = program.function::<(u64, Option<f64>), f64>(&["a", "b"], &["y"]).unwrap();
    let (a, b) = (InputColumn::from(&[1u64; 9][..]), InputColumn::from(&[1.0; 9][..]));
    let values = [Value::U64(1), Value::Str("x".into())];
    let mut refusal = |inputs: &[InputColumn], room| {
        function.call_columns(inputs, &mut vec![0.0f64; room][..]).unwrap_err().to_string()
    };
    for (found, expected) in [
        (refusal(&[a], 9), "expected 2 columns of arguments, found 1"),
        (refusal(&[b, b], 9), "the column for `a` takes u64, not f64"),
        (refusal(&[a, [1.0][..].into()], 9), "the column for `b` has 1 rows, and the first has 9"),
        (refusal(&[a, b.with_validity(&[255], 0)], 9), "the column for `b` has a bitmap that is too short for 9 rows"),
        (
            refusal(&[a, b.with_validity(&[255], usize::MAX)], 9),
            "the column for `b` has a bitmap that is too short for 9 rows",
        ),
        (
            refusal(&[a.with_validity(&[255; 2], 0), b], 9),
            "the column for `a` can hold None, and that argument is no `Option`",
        ),
        (refusal(&[values[..].into(), [1.0; 2][..].into()], 9), "`a` takes u64, not str"),
        (refusal(&[a, b], 8), "expected a column with room for 9 of f64 for `y`"),
        (refusal(&[a, b.with_validity(&[255, 0], 0)], 9), "`y` is None, and its column has no validity mask"),
    ] {
        assert_eq!(found, expected);
    }
}

#[test]
fn offsets_that_are_not_sound_are_refused() {
    let refusal = |offsets: &[i64]| InputColumn::texts(offsets, "aéb").unwrap_err().to_string();
    assert_eq!(refusal(&[0, 3, 1]), "expected offsets that rise from 0 to at most 4, found 1 at place 2");
    assert_eq!(refusal(&[-1, 1]), "expected offsets that rise from 0 to at most 4, found -1 at place 0");
    assert_eq!(refusal(&[0, 5]), "expected offsets that rise from 0 to at most 4, found 5 at place 1");
    assert_eq!(
        refusal(&[1, i64::MIN, 2]),
        format!("expected offsets that rise from 0 to at most 4, found {} at place 1", i64::MIN)
    );
    assert_eq!(refusal(&[0, 2, 4]), "the offset at place 1 lies inside a character");
    assert_eq!(
        InputColumn::chunks(&[0u8; 5], 2).unwrap_err().to_string(),
        "5 elements are no whole number of rows of 2"
    );
    assert!(InputColumn::chunks(&[0u8; 0], 0).is_err());
}
