//! Typed and untyped functions, one call at a time. The fuzzer holds their code against writes and pulls; these are the
//! Rust types, and what a host is told.

use dynadat::{
    Compiler, Engine, EvalErrorKind, Fields, Options, PortType, Program, SharedCell, TypedFunction, Value, ValueRef,
};

use crate::common::engines;

pub fn programs(source: &str) -> impl Iterator<Item = Program> {
    engines().into_iter().map(move |engine| {
        println!("on {engine}");
        Compiler::new(source).program(engine).unwrap_or_else(|error| panic!("{error}"))
    })
}

fn refusal<A: Fields, R: Fields>(source: &str, inputs: &[&str], outputs: &[&str]) -> String {
    Compiler::new(source).program(Engine::Auto).unwrap().function::<A, R>(inputs, outputs).unwrap_err().to_string()
}

#[test]
fn a_quote_is_called_by_itself_and_by_columns() -> Result<(), Box<dyn std::error::Error>> {
    let source = "extern bid: f64\nextern ask: f64\nextern size: u64\nextern risk: f64\nquote := (bid + ask) / 2.0 + risk * size";
    for program in programs(source) {
        let mut quote = program.function::<(f64, f64, u64, f64), f64>(&["bid", "ask", "size", "risk"], &["quote"])?;
        let price: f64 = quote.call((1.0, 2.0, 3, 0.5))?;
        assert_eq!(price, 3.0);
        let (bids, asks, sizes, risks, mut prices) = ([1.0, 4.0], [2.0, 6.0], [3, 10u64], [0.5, 0.25], [0.0; 2]);
        quote.call_columns((&bids[..], &asks[..], &sizes[..], &risks[..]), &mut prices[..])?;
        assert_eq!(prices, [3.0, 7.5]);
    }
    Ok(())
}

/// Passes each value through an extern of its type, first alone and then as an `Option` behind another argument.
macro_rules! round_trips {
    ($($port:literal $type:ty: $($value:expr),+;)*) => {$(
        for program in programs(concat!("input n\nextern x: ", $port, "\ny := if n { x } else { x }")) {
            let mut plain = program.function::<$type, ($type, $type)>(&["x"], &["y", "x"]).unwrap();
            let mut optional = program.function::<(u64, Option<$type>), Option<$type>>(&["n", "x"], &["y"]).unwrap();
            for value in [$($value),+] {
                assert_eq!(plain.call(value).unwrap(), (value, value));
                assert_eq!(optional.call((1, Some(value))).unwrap(), Some(value));
                assert_eq!(optional.call((0, None)).unwrap(), None);
            }
        }
    )*};
}

#[test]
fn each_type_comes_back_as_it_went() {
    round_trips! {
        "u8" u8: 0, u8::MAX;
        "u16" u16: u16::MAX;
        "u32" u32: u32::MAX;
        "u64" u64: 0, u64::MAX;
        "u128" u128: 1 << 100 | 5;
        "i8" i8: i8::MIN, i8::MAX;
        "i16" i16: -2;
        "i32" i32: i32::MIN;
        "i64" i64: i64::MIN, 1;
        "i128" i128: -(1 << 100), 3;
        "f32" f32: -1.5, f32::MAX;
        "f64" f64: -0.25, f64::INFINITY;
        "bool" bool: true, false;
        "str" &str: "", "José", &*"long ".repeat(100).leak();
        "bytes" &[u8]: &[][..], &[0, 255];
        "vec_f32" &[f32]: &[1.5, -2.0][..], &[];
        "vec_f64" &[f64]: &[1e300][..];
    }
}

#[test]
fn arguments_past_the_registers_keep_their_places() {
    let declarations: String = (0..12).map(|n| format!("extern f{n}: f64\nextern w{n}: u64\n")).collect();
    let sum = |prefix, count| Vec::from_iter((0..count).map(|n| format!("{prefix}{n} * {}", 1 << n))).join(" + ");
    let source = format!(
        "{declarations}f8s := {}\nf9s := {}\nw5s := {}\nw6s := {}",
        sum("f", 8),
        sum("f", 9),
        sum("w", 5),
        sum("w", 6)
    );
    let names = |prefix, count| Vec::from_iter((0..count).map(|n| &*format!("{prefix}{n}").leak()));
    for program in programs(&source) {
        let mut all_fit = program
            .function::<(f64, u64, f64, u64, f64, u64, f64, u64, f64, u64, f64, f64, f64), (f64, u64)>(
                &["f0", "w0", "f1", "w1", "f2", "w2", "f3", "w3", "f4", "w4", "f5", "f6", "f7"],
                &["f8s", "w5s"],
            )
            .unwrap();
        assert_eq!(all_fit.call((1., 1, 2., 2, 3., 3, 4., 4, 5., 5, 6., 7., 8.)).unwrap(), (1793.0, 129));
        let mut floats = program.function::<[f64; 9], f64>(&names("f", 9), &["f9s"]).unwrap();
        assert_eq!(floats.call([1., 2., 3., 4., 5., 6., 7., 8., 9.]).unwrap(), 4097.0);
        let mut words =
            program.function::<[Option<u32>; 6], [Option<u64>; 2]>(&names("w", 6), &["w5s", "w6s"]).unwrap();
        assert_eq!(words.call([1, 2, 3, 4, 5, 6].map(Some)).unwrap(), [Some(129), Some(321)]);
        assert_eq!(words.call([Some(1), Some(2), Some(3), Some(4), Some(5), None]).unwrap(), [Some(129), None]);
        if program.engine() == Engine::Native {
            assert!(all_fit.explain().contains("in registers") && floats.explain().contains("in memory"));
        }
    }
}

#[test]
fn a_narrower_type_stands_for_a_wider() {
    for program in programs(
        "extern a: i64\nextern b: i64\nextern x: f64\nsum := a + b\nhalf := x / 2.0\nbig := x > 1.0\nlow := 7 as u8",
    ) {
        let mut function = program
            .function::<(i8, u32, f32), (i64, f64, bool, i16)>(&["a", "b", "x"], &["sum", "half", "big", "low"])
            .unwrap();
        assert_eq!(function.call((-1, u32::MAX, 0.1)).unwrap(), (4_294_967_294, 0.05000000074505806, false, 7));
    }
}

#[test]
fn text_is_borrowed_from_the_host() {
    for program in programs("extern s: str\nextern v: vec_f32\nshout := str_upper(s)\nsquare := vec_dot(v, v)") {
        let mut function =
            program.function::<(&str, &[f32]), (&str, &str, f64)>(&["s", "v"], &["s", "shout", "square"]).unwrap();
        for text in ["one", "another"].map(String::from) {
            let (same, shout, square) = function.call((&text, &[3.0, 4.0])).unwrap();
            assert!(std::ptr::eq(same, &*text));
            assert_eq!((shout, square), (&*text.to_uppercase(), 25.0));
        }
        // The texts are gone, and nothing may read them.
        assert_eq!(function.clone().kernel().pull("shout").unwrap(), Value::None);
        assert_eq!(function.kernel().fork().pull("s").unwrap(), Value::None);
    }
}

#[test]
fn what_does_not_fit_is_refused_when_the_function_is_made() {
    let source = "input n\nextern x: f64\nextern i: i32\nshared s := 1\ny := x * n\nw := n + s";
    for (found, expected) in [
        (refusal::<u64, f64>(source, &["x"], &["y"]), "the argument `x` takes f64, not u64"),
        (refusal::<u32, f64>(source, &["i"], &["y"]), "the argument `i` takes i32, not u32"),
        (refusal::<i8, f64>(source, &["n"], &["y"]), "the argument `n` takes u64, not i8"),
        (refusal::<f64, f32>(source, &["x"], &["y"]), "the result `y` is f64, which f32 cannot hold"),
        (refusal::<u64, i64>(source, &["n"], &["w"]), "the result `w` is u64, which i64 cannot hold"),
        (
            refusal::<Option<u64>, u64>(source, &["n"], &["w"]),
            "`n` is a coordinate, which is never None, so it takes no `Option`",
        ),
        (
            refusal::<u64, u64>(source, &["s"], &["w"]),
            "`s` cannot be an argument, since it is shared, and is written through its cell",
        ),
        (refusal::<(f64, f64), f64>(source, &["x", "x"], &["y"]), "`x` is named twice among the arguments"),
        (
            refusal::<f64, f64>(source, &["x", "n"], &["y"]),
            "expected as many names as types for the arguments, found 2 and 1",
        ),
        (refusal::<f64, f64>(source, &["y"], &["y"]), "the program has no input `y`"),
        (refusal::<f64, f64>(source, &["x"], &["z"]), "the program has no output `z`"),
    ] {
        assert_eq!(found, expected);
    }
}

#[test]
fn a_call_fails_as_its_pulls_do_and_the_next_works() {
    for program in programs("extern a: u64\nextern b: u64\nq := a / b") {
        let mut kernel = program.create_kernel().unwrap();
        kernel.set_input("a", 6u64.into()).unwrap();
        kernel.set_input("b", 0u64.into()).unwrap();
        let mut divide = program.function::<(u64, Option<u64>), u64>(&["a", "b"], &["q"]).unwrap();
        assert_eq!(divide.call((6, Some(0))).unwrap_err().to_string(), kernel.pull("q").unwrap_err().to_string());
        assert_eq!(divide.call((6, Some(2))).unwrap(), 3);
        let absent = divide.call((6, None)).unwrap_err();
        assert_eq!(
            (absent.kind(), &*absent.to_string()),
            (EvalErrorKind::Refused, "`q` is None, and that result is no `Option`")
        );
        assert_eq!(divide.call((8, Some(2))).unwrap(), 4);
    }
}

#[test]
fn a_text_past_its_stated_length_is_refused() {
    let mut options = Options::default();
    options.longest_texts.push(("s".into(), 3));
    for engine in engines() {
        let program = Compiler::new("extern s: str\ny := \"<{s}>\"").options(options.clone()).program(engine).unwrap();
        let mut wrap = program.function::<&str, &str>(&["s"], &["y"]).unwrap();
        assert_eq!(wrap.call("abc").unwrap(), "<abc>");
        assert_eq!(wrap.call("abcd").unwrap_err().to_string(), "`s` takes at most 3 bytes, not 4");
        let error = wrap.call_columns(&["a", "abcde"][..], &mut dynadat::TextColumn::default()).unwrap_err();
        assert_eq!((&*error.to_string(), error.cycle()), ("`s` takes at most 3 bytes, not 5", Some(1)));
    }
}

#[test]
fn other_externs_and_cells_are_reached_through_the_kernel_and_a_clone_shares_the_cells() {
    fn is_shareable<T: Send + Sync + 'static>(_: &T) {}
    for program in programs("extern x: u64 = 5\nextern fee: u64 = 1\nshared scale := 10\ny := x * scale + fee * 2") {
        let mut first: TypedFunction<u64, u64> = program.function(&["x"], &["y"]).unwrap();
        is_shareable(&first);
        assert_eq!(first.call(3).unwrap(), 32);
        let scale = SharedCell::new(PortType::U64);
        first.kernel().attach_shared_cell("scale", scale.clone()).unwrap();
        first.kernel().set_input("fee", 2u64.into()).unwrap();
        assert_eq!(first.kernel().input_value("x"), Some(5u64.into()));
        let mut second = first.clone();
        second.kernel().set_input("fee", 0u64.into()).unwrap();
        assert!(first.call(3).is_err(), "the new cell holds None");
        drop(program);
        for factor in [100, 7] {
            scale.set(ValueRef::U64(factor)).unwrap();
            assert_eq!((first.call(3).unwrap(), first.call(4).unwrap()), (3 * factor + 4, 4 * factor + 4));
            second = std::thread::spawn(move || {
                assert_eq!(second.call(3).unwrap(), 3 * factor);
                second
            })
            .join()
            .unwrap();
        }
    }
}

#[test]
fn an_untyped_function_takes_hundreds_of_fields_and_checks_each() {
    let declarations: String = (0..300).map(|n| format!("extern f{n}: u64\n")).collect();
    let sums: String = (0..300).map(|n| format!("s{} := s{n} + default_or(f{n}, 1000000)\n", n + 1)).collect();
    let names: Vec<_> = (0..300).map(|n| &*format!("f{n}").leak()).collect();
    for program in programs(&format!("{declarations}s0 := 0\n{sums}")) {
        let mut sum = program.untyped_function(&names, &["s300", "f7"]).unwrap();
        assert!(sum.input_types().chain(sum.output_types()).eq([PortType::U64; 302]));
        let mut arguments: Vec<_> = (0..300).map(ValueRef::U64).collect();
        assert!(sum.call(&arguments).unwrap().iter().eq([44_850, 7].map(ValueRef::U64)));
        arguments[7] = ValueRef::None;
        assert!(sum.call(&arguments).unwrap().iter().eq([ValueRef::U64(1_044_843), ValueRef::None]));
        arguments[9] = ValueRef::Str("9");
        assert_eq!(sum.call(&arguments).unwrap_err().to_string(), "`f9` takes u64, not str");
        assert_eq!(sum.call(&arguments[1..]).unwrap_err().to_string(), "expected 300 arguments, found 299");
    }
}

#[test]
fn a_selection_reads_signed_numbers_and_truths() {
    for program in programs("input n\nd := n as i64 - 5\nbig := n > 2\nyes := true") {
        let mut selection = program.create_selection(&["d", "big", "yes"]).unwrap();
        selection.row(1).unwrap();
        assert_eq!([0, 1].map(|place| selection.i64(place)), [Some(-4), None]);
        assert_eq!([0, 1, 2].map(|place| selection.bool(place)), [None, Some(false), Some(true)]);
    }
}

#[test]
fn a_packed_function_reads_and_writes_words() {
    let source = "extern n: i8\nextern text: str\nnext := (n + 1) as i8\nrest := substring(text, 2)\nhalf := n * 0.5";
    for program in programs(source) {
        let inputs = [("n", false), ("text", true)];
        let mut function =
            program.packed_function(&inputs, &[("next", false), ("rest", true), ("half", false)]).unwrap();
        assert_eq!(function.word_counts(), (4, 5));
        let (text, mut answer) = ("abc".as_ptr().expose_provenance() as u64, [9; 5]);
        let mut call = |request: [u64; 4]| {
            // SAFETY: each request below has an `i8` and an optional text, and there is room for five words.
            unsafe { function.call(request.as_ptr(), answer.as_mut_ptr()) }.map(|()| answer)
        };
        let [next, is_present, address, length, half] = call([-3i64 as u64, 1, text, 3]).unwrap();
        assert_eq!((next as i64, is_present, f64::from_bits(half)), (-2, 1, -1.5));
        // SAFETY: the function has not been used since it gave this text.
        let rest =
            unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<u8>(address as _), length as _) };
        assert_eq!(rest, b"bc");
        assert_eq!(call([127, 1, text, 3]).unwrap_err().kind(), EvalErrorKind::Step);
        assert_eq!(call([0, 0, text, 0]).unwrap()[..2], [1, 0]);
    }
    let program = programs("input cycle: u64\nextern any: dyn\ny := cycle").next().unwrap();
    let refusal = |input| program.packed_function(&[input], &[("y", false)]).unwrap_err().to_string();
    assert!(refusal(("any", false)).contains("has no words") && refusal(("cycle", true)).contains("never None"));
}
