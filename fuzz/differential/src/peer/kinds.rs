//! The ways in which we mean to differ from Polydat, which `docs/coming-from-polydat.md` lists, and how each is known.

use std::fmt;

use dynadat::PortType;

use crate::steps::Answer;

pub const UNFIT_INPUT: &str = "a number that does not fit its input is refused";

/// Where we fail a row and Polydat gives a value: the kind, a part of our message, and how the failing nodes' names end.
const FAILURES: &[(&str, &str, &str)] = &[
    ("a difference below zero fails", "the result is below zero", "u64_run"),
    ("division by zero fails", "division by zero", "u64_div u64_mod f64_div f64_mod int_mod_f64 multiples_at_least"),
    ("a checked operation that overflows fails", "too great for u64", "checked_add checked_mul ceil_to_multiple"),
    ("a number too great for a narrow float fails", "outside the range of the target type", "_f16 _f32"),
    ("rounding NaN to an integer fails", "NaN is no number", "_to_u64 round_u64 trunc_u64"),
    ("a negative or NaN magnitude fails", "negative, infinite or NaN", "_base10 _decade _binomial _fibonacci"),
    ("a negative or NaN magnitude fails", "is negative or NaN", "round_floor round_ceiling round_nearest lid_mle"),
    ("text that cannot be read fails", "expected ", "str_to_u64 from_hex from_base32 from_base64"),
    ("text that cannot be read fails", "expected ", "array_at array_len normalize_vector"),
    ("text that cannot be read fails", "", "str_to_json url_decode str_digit_suffix"),
    ("bytes that are not UTF-8 fail beside text", "UTF-8", "str_concat"),
    ("a NUL in SQL text fails", "NUL", "sql_string"),
    ("an element that does not exist fails", "past the end", "vec_at_i32 vec_at_i64"),
    ("an element that does not exist fails", "is empty", "vec_min_i32 vec_min_i64 vec_max_i32 vec_max_i64 array_at"),
    ("an element that does not exist fails", "is empty", "mod_in random_in clamp_in"),
    ("JSON of the wrong shape fails", "JSON", "json_field json_merge json_object"),
    ("JSON of the wrong shape fails", "i32", "body_column_i32"),
    ("a bad table of weights on a wire fails", "", "dynamic_weighted_select"),
];

/// Where we refuse a program that Polydat builds: the kind, and a part of our message.
const REFUSALS: &[(&str, &str)] = &[
    ("a divisor that is always 0 is refused", "expected a divisor other than 0"),
    ("a shift that is always above 63 is refused", "expected a shift by 0 to 63"),
    ("a `json` tile that may be no document is refused", "is not always one JSON document"),
    ("a `json` tile that could nest or be a string is refused", "could nest here"),
    ("two `fft_analyze` calls with one file are refused", "uses it too"),
];

pub fn of_failure(why: &str) -> Option<&'static str> {
    let is_of = |node: &str| why.contains(&format!("{node}("));
    FAILURES.iter().find(|(_, cause, nodes)| why.contains(cause) && nodes.split(' ').any(is_of)).map(|(kind, ..)| *kind)
}

/// A const that fails refuses the build.
pub fn of_refusal(why: &str) -> Option<&'static str> {
    REFUSALS.iter().find(|(_, cause)| why.contains(cause)).map(|(kind, _)| *kind).or_else(|| of_failure(why))
}

/// A binding that differs, though all that it reads agrees.
pub struct Evidence<'a> {
    /// Its right side.
    pub text: &'a str,
    /// The bodies of the modules that it calls. Their bindings cannot be pulled, so any listed node there explains it.
    pub modules: &'a str,
    /// The type and the value of each name that it reads, in order.
    pub operands: &'a [(PortType, Answer<String>)],
    pub theirs: &'a Answer<String>,
    pub ours: &'a Answer<String>,
}

impl fmt::Display for Evidence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |cell: &Answer<String>| match cell {
            Ok(value) => value.chars().take(200).collect(),
            Err(why) => format!("error ({why})"),
        };
        let operands = Vec::from_iter(self.operands.iter().map(|(_, value)| show(value))).join(" ; ");
        write!(f, " := {}\n  of       {operands}", self.text)?;
        write!(f, "\n  expected {}\n  found    {}", show(self.theirs), show(self.ours))
    }
}

fn number(cell: &str) -> Option<f64> {
    cell.rsplit(' ').next()?.parse().ok()
}

/// Whether two texts are alike but for floats that are neighbours.
fn differ_in_last_digits(theirs: &str, ours: &str) -> bool {
    let [theirs, ours] =
        [theirs, ours].map(|text| text.split([' ', ',', ':', '[', ']', '{', '}', '"']).collect::<Vec<_>>());
    let are_neighbours =
        |a: &str, b: &str| number(a).zip(number(b)).is_some_and(|(a, b)| a.to_bits().abs_diff(b.to_bits()) <= 2);
    theirs.len() == ours.len() && theirs.iter().zip(ours).all(|(&a, b)| a == b || are_neighbours(a, b))
}

/// Whether the spelling of a list's text has a string or another list in it.
fn has_inner_items(cell: &str) -> bool {
    cell.contains("\\\"") || cell.matches('[').count() > 1
}

/// Whether its values are held as those of a wider type.
fn is_narrow(port: PortType) -> bool {
    use PortType::*;
    matches!(port, U8 | U16 | U32 | I8 | I16 | I32 | F16 | F32)
}

fn is_none(cell: &Answer<String>) -> bool {
    cell.as_deref() == Ok("none")
}

impl Evidence<'_> {
    /// Whether it holds one of these signs and `test` is true, or a module that it calls holds one.
    fn has(&self, signs: &[&str], test: impl FnOnce() -> bool) -> bool {
        let holds = |text: &str| signs.iter().any(|sign| text.contains(sign));
        holds(self.modules) || holds(self.text) && test()
    }

    fn any_operand(&self, test: impl Fn(PortType, &Answer<String>) -> bool) -> bool {
        self.operands.iter().any(|(port, value)| test(*port, value))
    }

    fn any_number(&self, test: impl Fn(f64) -> bool) -> bool {
        self.any_operand(|_, value| value.as_deref().ok().and_then(number).is_some_and(&test))
    }

    pub fn kind(&self) -> Option<&'static str> {
        if let Some(kind) = self.ours.as_ref().err().and_then(|why| of_failure(why)) {
            return Some(kind);
        }
        match (self.theirs, self.ours) {
            (Err(_), _) => self.of_their_failure(),
            (theirs, _) if is_none(theirs) => self.of_their_none(),
            (Ok(theirs), Ok(ours)) => self.of_numbers(theirs, ours).or_else(|| self.of_texts(theirs, ours)),
            (Ok(_), Err(_)) => None,
        }
    }

    const CHOICES: &'static [&'static str] = &["if(", "if ", "&&", "||", "default_or(", "@for"];

    fn of_their_failure(&self) -> Option<&'static str> {
        let has_failing = || self.any_operand(|_, value| value.is_err());
        self.has(Self::CHOICES, has_failing).then_some("an operand that is not needed does not show")
    }

    fn of_their_none(&self) -> Option<&'static str> {
        let has_none = || self.any_operand(|_, value| is_none(value));
        if self.has(&[": json", ": csv", "json_array(", "emit_row("], has_none) {
            Some("None is a null in a record")
        } else {
            self.has(Self::CHOICES, has_none).then_some("an operand that is not needed does not show")
        }
    }

    fn of_numbers(&self, theirs: &str, ours: &str) -> Option<&'static str> {
        const RELATIONS: &[&str] = &[" < ", " <= ", " > ", " >= ", " == ", " != "];
        const ROUNDINGS: &[&str] =
            &["_base10(", "_decade(", "_binomial(", "quantize(", "round_floor(", "round_ceiling(", "round_nearest("];
        const LAWS: &[&str] = &["dist_normal(", "dist_exponential(", "dist_pareto(", "icd_", "bounded_normal_int("];
        let is_a_flipped_truth =
            || matches!((theirs.parse().map(|bits: u64| !bits), ours), (Ok(0), "1") | (Ok(1), "0"));
        let has_a_float = || self.any_operand(|port, _| port == PortType::F64);
        Some(if differ_in_bits_of_nans(theirs, ours) {
            "a NaN has the bits of the positive quiet one"
        } else if self.has(&["(!"], is_a_flipped_truth) {
            "`!` of a truth value is logical"
        } else if self.has(&[" % "], || ours.starts_with("f64") && self.is_beyond_floats()) {
            "a remainder by a float is exact"
        } else if self.has(RELATIONS, || self.is_beyond_floats() && has_a_float()) {
            "numbers compare by value"
        } else if self
            .has(ROUNDINGS, || number(theirs).zip(number(ours)).is_some_and(|(a, b)| self.is_rounded_otherwise(a, b)))
        {
            "a step of rounding is the decimal as written"
        } else if self.has(LAWS, || self.any_number(|share| !(0.001..=0.999).contains(&share))) {
            "a distribution has its true tails"
        } else if self.has(&["perlin_", "simplex_", "fractal_noise_"], || self.is_past_the_last_cell()) {
            "noise goes on past 2^31 cells"
        } else {
            return None;
        })
    }

    fn is_rounded_otherwise(&self, theirs: f64, ours: f64) -> bool {
        // Polydat's powers of ten lose all their digits at the ends of the floats.
        let is_extreme = self.any_number(|number| number != 0.0 && !(1e-300..1e300).contains(&number.abs()));
        is_extreme || (theirs - ours).abs() <= 1e-13 * ours.abs() || self.is_a_step_apart(theirs, ours)
    }

    /// A number on a step, or halfway between two, may go to the next.
    fn is_a_step_apart(&self, theirs: f64, ours: f64) -> bool {
        let is_the_step = |step: f64| ((theirs - ours).abs() - step).abs() <= 1e-13 * ours.abs().max(step);
        let mut literals = self.text.split(['(', ')', ',']).filter_map(number);
        self.any_number(|operand| operand == ours || is_the_step(operand)) || literals.any(is_the_step)
    }

    fn is_beyond_floats(&self) -> bool {
        let is_great = |value: &Answer<String>| {
            value.as_deref().ok().and_then(number).is_some_and(|number| number.abs() >= 2f64.powi(53))
        };
        self.any_operand(|port, value| matches!(port, PortType::U64 | PortType::I64) && is_great(value))
    }

    /// Whether some coordinate, times the frequency of the last octave, can reach 2^31.
    fn is_past_the_last_cell(&self) -> bool {
        let arguments: Vec<_> = self.text.trim_end_matches(')').split(", ").collect();
        let (coordinates, is_fractal) = (if self.text.contains("_1d(") { 1 } else { 2 }, self.text.contains("fractal"));
        let frequency = arguments.get(coordinates + 1).and_then(|text| number(text)).unwrap_or(0.0).abs();
        // Simplex noise adds up its two skewed coordinates, and a fractal has up to four octaves here.
        let is_far = |place: f64| {
            place
                * frequency
                * if is_fractal {
                    8.0
                } else if self.text.contains("simplex") {
                    4.0
                } else {
                    1.0
                }
                >= 2f64.powi(31)
        };
        self.any_number(is_far) || arguments.iter().take(coordinates).filter_map(|text| number(text)).any(is_far)
    }

    fn of_texts(&self, theirs: &str, ours: &str) -> Option<&'static str> {
        let has_narrow_float = || self.any_operand(|port, _| matches!(port, PortType::F16 | PortType::F32));
        let unquoted = |text: &str| text.replace("\\\"", "");
        Some(if self.has(&["type_of("], || self.any_operand(|port, value| is_narrow(port) || is_none(value))) {
            "`type_of` gives the wire's type"
        } else if self.has(
            &["to_json(", "json_with(", "json_array(", "json_text(", "str_concat(", "exactly_one_value("],
            has_narrow_float,
        ) {
            "an `f32` or `f16` shows its value"
        } else if self.has(&["str_to_json(", "str_to_vec_f64(", "jsonl_field("], || differ_in_last_digits(theirs, ours))
        {
            "a float that is read from JSON keeps its value"
        } else if self.has(&["array_at(", "array_len("], || {
            self.any_operand(|_, value| value.as_deref().is_ok_and(has_inner_items))
        }) {
            "quotes and brackets protect the commas of a list"
        } else if self.has(&[": csv"], || unquoted(theirs) == unquoted(ours)) {
            "a `csv` tile quotes the field"
        } else {
            return None;
        })
    }
}

/// Our NaN and the bits of infinity, for each width in bytes.
const NANS: [(usize, u64, u64); 3] =
    [(2, 0x7e00, 0x7c00), (4, 0x7fc0_0000, 0x7f80_0000), (8, 0x7ff8 << 48, 0x7ff << 52)];

fn differ_in_bits_of_nans(expected: &str, found: &str) -> bool {
    let bytes = |cell: &str| match cell.split_once(" x") {
        Some(("reg" | "bytes", hex)) => data_encoding::HEXLOWER.decode(hex.as_bytes()).ok(),
        _ => cell.parse::<u32>().ok().map(|bits| bits.to_le_bytes().into()),
    };
    let word = |lane: &[u8]| lane.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    let alike = |(theirs, ours): (Vec<u8>, Vec<u8>)| {
        let at_width = |&(width, nan, infinity): &(usize, u64, u64)| {
            let is_nan = |bits: u64| bits & !(1 << (8 * width - 1)) > infinity;
            theirs.chunks(width).zip(ours.chunks(width)).all(|(a, b)| a == b || is_nan(word(a)) && word(b) == nan)
        };
        theirs.len() == ours.len() && NANS.iter().any(at_width)
    };
    expected.split(" ; ").zip(found.split(" ; ")).all(|(a, b)| a == b || bytes(a).zip(bytes(b)).is_some_and(alike))
}
