//! Seeded properties: the text that each engine writes is the text that `std` writes. `TEXT_ROUNDS` sets the number of
//! values that each program is given.

use dynadat::{Cpu, Engine, Node, RowFormat};
use xxhash_rust::xxh3::xxh3_64;

use crate::common::{engines, kernel, with_nodes};
use crate::random::Random;

/// Checks the output `y` as a pull, a row and a batch give it. The coordinate `n` is drawn by `draw`; `x` is the float
/// with those bits and `i` the signed integer.
fn check(statements: &str, draw: fn(&mut Random) -> u64, expected: impl Fn(u64) -> String) {
    let mut options = with_nodes([
        Node::function("as_float(n: u64) -> f64", "", f64::from_bits),
        Node::function("as_signed(n: u64) -> i64", "", u64::cast_signed),
    ]);
    let source = format!("input n: u64\nx := as_float(n)\ni := as_signed(n)\n{statements}");
    let rounds = std::env::var("TEXT_ROUNDS").map_or(200, |text| text.parse().unwrap());
    let mut random = Random::new(xxh3_64(statements.as_bytes()));
    let cases: Vec<_> =
        (0..rounds).map(|_| draw(&mut random)).map(|n| (n, expected(n), expected(n.wrapping_add(1)))).collect();
    let levels = engines().into_iter().map(|engine| (engine, Cpu::default()));
    for (engine, cpu) in levels.chain([(Engine::Auto, Cpu::Baseline), (Engine::Auto, Cpu::Avx2)]) {
        options.cpu = cpu;
        let mut kernel = kernel(&source, &options, engine);
        let mut selection = kernel.select(&["y"]).unwrap();
        for (n, text, next) in &cases {
            let mut batch = String::new();
            selection.write_rows(RowFormat::Text, *n, 2, &mut batch).unwrap();
            selection.row(*n).unwrap();
            let row = selection.get(0).to_string();
            selection.kernel().set_inputs(&[*n]);
            let pulled = selection.kernel().pull("y").unwrap().to_string();
            let wanted = [text, text, &format!("{text}\n{next}\n")];
            assert_eq!([&pulled, &row, &batch], wanted, "at {n} on {engine}, {cpu:?}:\n{statements}");
        }
    }
}

fn float_bits(random: &mut Random) -> u64 {
    random.float().to_bits()
}

/// Native code picks its template by what it knows of a number's range, so each bound is a different program.
fn bounds() -> impl Iterator<Item = u64> {
    let powers = [1, 2, 3, 4, 5, 7, 8, 9, 10, 12, 15, 16, 17, 19].map(|power| 10u64.pow(power));
    powers.into_iter().flat_map(|power| [power - 1, power]).chain([0, 15, 255, u32::MAX.into(), 1 << 32, u64::MAX])
}

#[test]
fn decimal_digits() {
    for bound in bounds() {
        check(&format!("m := min(n, {bound})\ny := \"{{m}}|{{{bound} - m}}\""), Random::word, |n| {
            format!("{}|{}", n.min(bound), bound - n.min(bound))
        });
    }
    for base in [9, 10, 99_999_990, 1_750_000_000_000, 9_999_999_999_999_500] {
        check(&format!("y := \"{{{base} + n % 1000}}\""), Random::word, |n| (base + n % 1000).to_string());
    }
}

#[test]
fn signed_digits() {
    let draw = |random: &mut Random| random.word().wrapping_mul(random.pick(&[1, u64::MAX]));
    check("tile y := '${i}|${i | 08}|${i | <22}|'", draw, |n| format!("{0}|{0:08}|{0:<22}|", n.cast_signed()));
}

#[test]
fn padding() {
    for width in [0, 1, 2, 4, 7, 8, 9, 12, 16, 17, 19, 20, 21, 33, 300] {
        for bound in [9, 9999, 99_999_999, 10u64.pow(16), u64::MAX] {
            let statements = format!(
                "m := min(n, {bound})\np := printf('{{:{width}}}', m)
                tile y := '${{zero_pad_u64(m, {width})}}|${{p}}|${{m | <{width}}}|${{m | 0{width}}}'"
            );
            check(&statements, Random::word, |n| {
                format!("{0:0width$}|{0:width$}|{0:<width$}|{0:0width$}", n.min(bound))
            });
        }
    }
}

#[test]
fn padding_counts_characters() {
    const WORDS: [&str; 4] = ["", "é😀", "abcde", "longer than five"];
    check(
        "s := fixed_values_str(n, '', 'é😀', 'abcde', 'longer than five')\ntile y := '${s | >5}|${s | <5}|'",
        Random::word,
        |n| format!("{0:>5}|{0:<5}|", WORDS[n as usize % 4]),
    );
}

#[test]
fn other_bases() {
    for bound in [0, 15, 16, 0xFFFF, 0xFFFF_FFFF, 1 << 32, u64::MAX] {
        let statements = format!(
            "m := min(n, {bound})\np := printf('{{:08x}} {{:016X}} {{:20x}} {{:b}} {{:o}}', m, m, m, m, m)
            tile y := '${{m | x}} ${{m | X}} ${{p}} ${{format_u64(m, 16)}} ${{format_u64(m, 8)}} ${{format_u64(m, 2)}}'"
        );
        check(&statements, Random::word, |n| {
            format!("{0:x} {0:X} {0:08x} {0:016X} {0:20x} {0:b} {0:o} {0:#x} {0:#o} {0:#b}", n.min(bound))
        });
    }
}

#[test]
fn uuids() {
    check("y := hashed_uuid(n)", Random::word, |n| {
        let first = xxh3_64(&n.to_le_bytes());
        let mut bytes: [u8; 16] = bytemuck::cast([first.to_le_bytes(), xxh3_64(&first.to_le_bytes()).to_le_bytes()]);
        (bytes[6], bytes[8]) = (bytes[6] & 0x0F | 0x40, bytes[8] & 0x3F | 0x80);
        let hex = format!("{:032x}", u128::from_be_bytes(bytes));
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    });
}

#[test]
fn shortest_floats() {
    // A batch also writes the float after each, and these two are exact ties of the last digit.
    let draw = |random: &mut Random| {
        let any = random.float();
        random.pick(&[any, any, any, any, any, any, 2f64.powi(-25), 2f64.powi(50) + 0.25]).to_bits()
    };
    for bound in [f64::INFINITY, 1e15, 100.0] {
        let limit = format!("{bound:?}").replace("inf", "1e999");
        let statements =
            format!("c := clamp_f64(x, -{limit}, {limit})\ntile y := '${{c}} ${{str_concat(c)}} ${{c | 030}}'");
        check(&statements, draw, |n| {
            let x = f64::from_bits(n).clamp(-bound, bound);
            format!("{x:?} {x} {x:030?}")
        });
    }
}

#[test]
fn fixed_floats() {
    for places in [0, 1, 2, 3, 4, 6, 8, 9, 12, 15, 17, 19, 20, 22, 23, 40, 400] {
        let statements = format!(
            "c := clamp_f64(x, -1e6, 1e6)\np := printf('{{:12.{places}}}', x)
            tile y := '${{x | .{places}}} ${{format_f64(c, {places})}} ${{p}} ${{n | .{places}}}'"
        );
        check(&statements, float_bits, |n| {
            let x = f64::from_bits(n);
            let zeros = format!("{:.places$}", 0.0);
            format!("{x:.places$} {:.places$} {x:12.places$} {n}{}", x.clamp(-1e6, 1e6), &zeros[1..])
        });
    }
}

#[test]
fn floats_as_json_values() {
    check("tile y : json := [${x}, ${x | .2}, \"${x}\"]", float_bits, |n| match f64::from_bits(n) {
        x if x.is_finite() => format!("[{x:?}, {x:.2}, \"{x:?}\"]"),
        x => format!("[null, null, \"{x:?}\"]"),
    });
}

#[test]
fn timestamps_follow_a_calendar_that_is_counted_out() {
    const DAYS: [&str; 7] = ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"];
    const MONTHS: &str = "January February March April May June July August September October November December";
    let draw = |random: &mut Random| random.below(200_000) * 86_400_000 + random.pick(&[0, 45_296_789, 86_399_999]);
    check("y := to_timestamp(n) + format_timestamp(n, ' %F %T.%L %y %s %a %A %b %B %z %%')", draw, |n| {
        let (mut year, mut month, mut day) = (1970, 0, n / 86_400_000);
        let leap_days =
            |year: u64| u64::from(year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400)));
        while day >= 365 + leap_days(year) {
            (day, year) = (day - 365 - leap_days(year), year + 1);
        }
        let lengths = [31, 28 + leap_days(year), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        while day >= lengths[month] {
            (day, month) = (day - lengths[month], month + 1);
        }
        let date = format!("{year}-{:02}-{:02}", month + 1, day + 1);
        let time = format!("{:02}:{:02}:{:02}.{:03}", n / 3_600_000 % 24, n / 60_000 % 60, n / 1000 % 60, n % 1000);
        let (weekday, month) = (DAYS[(n / 86_400_000 % 7) as usize], MONTHS.split(' ').nth(month).unwrap());
        let names = format!("{} {weekday} {} {month}", &weekday[..3], &month[..3]);
        format!("{date}T{time}Z {date} {time} {:02} {} {names} +0000 %", year % 100, n / 1000)
    });
}

fn awkward_text(seed: u64) -> String {
    const PIECES: [&str; 14] =
        ["\"", ",", "\\", "\r", "\n", "\0", "\u{8}", "\u{1f}", "\u{7f}", "'", "é", "😀", " ", "plain text"];
    let mut random = Random::new(seed);
    (0..random.below(7)).map(|_| random.pick(&PIECES)).collect()
}

#[test]
fn any_string_and_float_is_read_back_from_rows_and_tiles() {
    const ROWS: u64 = 300;
    let float = |seed: u64| Random::new(seed).float();
    let options = with_nodes([
        Node::function("text(n: u64) -> str", "", awkward_text),
        Node::function("float(n: u64) -> f64", "", float),
        Node::function("nul() -> str", "", || String::from("\0")),
    ]);
    let source = r#"input n
        s := text(n)
        joined := "{n}{s}"
        x := float(n)
        sql := sql_string(replace(s, nul(), ""))
        tile line : csv := "${s},${joined},${x}"
        tile doc : json := {"s": ${s}, "joined": "${n}${s}", "x": ${x}}"#;
    for engine in engines() {
        let mut kernel = kernel(source, &options, engine);
        let mut written = |names: &[&str], format| {
            let mut text = String::new();
            kernel.select(names).unwrap().write_rows(format, 0, ROWS as usize, &mut text).unwrap();
            text
        };
        let rows =
            || (0..ROWS).map(|n| [awkward_text(n), format!("{n}{}", awkward_text(n)), format!("{:?}", float(n))]);
        for text in [written(&["s", "joined", "x"], RowFormat::Csv), written(&["line"], RowFormat::Text)] {
            let records = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes()).into_records();
            assert_eq!(records.map(Result::unwrap).collect::<Vec<_>>(), rows().map(Vec::from).collect::<Vec<_>>());
        }
        for text in [written(&["s", "joined", "x"], RowFormat::JsonLines), written(&["doc"], RowFormat::Text)] {
            assert_eq!(text.lines().count() as u64, ROWS);
            for ((line, [s, joined, _]), x) in text.lines().zip(rows()).zip((0..).map(float)) {
                let object: serde_json::Value = serde_json::from_str(line).unwrap();
                assert!(
                    object["s"] == s && object["joined"] == joined && object["x"].is_null() != x.is_finite(),
                    "{line}"
                );
                // `serde_json` may read a float to a neighbour, and `std` does not.
                let exact = line.rsplit(':').next().unwrap().trim_matches([' ', '}']).parse::<f64>();
                assert_eq!(exact.ok().map(f64::to_bits), x.is_finite().then_some(x.to_bits()), "{line}");
            }
        }
        let literals: String =
            rows().map(|[s, ..]| format!("'{}'\n", s.replace('\'', "''").replace('\0', ""))).collect();
        assert_eq!(written(&["sql"], RowFormat::Text), literals);
    }
}
