//! The vector nodes of Polydat 0.8, against answers worked out from its documentation.

use dynadat::Options;

use crate::common::{engines, kernel};

#[test]
fn each_form_gives_what_its_definition_does() {
    for (expression, answer) in [
        ("vec_add_T(a, b)", "[2.0,4.0,2.0,0.0,1.0]"),
        ("vec_scale_T(a, 0.5)", "[1.5,2.0,0.0,0.0,0.0]"),
        ("vec_norm_T(vec_add_T(a, vec_scale_T(a, -1)))", "[0.0,0.0,0.0,0.0,0.0]"),
        ("round(vec_at_T(vec_norm_T(a), 1), 5)", "0.8"),
        ("vec_dot_T(a, b)", "-3.0"),
        ("vec_l2_T(a, b) == sqrt(37.0)", "1"),
        ("vec_cosine_T(a, b) == -3 / (5 * sqrt(6.0))", "1"),
        ("vec_distance('EUCLIDEAN', a, b)", "37.0"),
        ("vec_distance_T('MANHATTAN', a, b)", "11.0"),
        ("vec_distance('DOT_PRODUCT', a, b)", "3.0"),
        ("vec_distance('COSINE', a, a)", "0.0"),
        ("vec_distance('COSINE', a, vec_scale_T(a, 0))", "1.0"),
        ("vec_len_T(a)", "5"),
        ("vec_at_i8(__vec_T_to_vec_i8(b), 0) + vec_at_i16(__vec_T_to_vec_i16(a), 1)", "3"),
        ("vec_at_f16(__vec_T_to_vec_f16(a), 1)", "4.0"),
        ("vec_at_T(a, n + 5)", "past the end"),
        ("vec_distance(one_of(n, 'cosine'), a, b)", "expected `EUCLIDEAN`"),
        ("vec_distance('COSINE', a, str_to_vec_T('[{n}]'))", "differ in length"),
    ] {
        for element in ["f32", "f64"] {
            let expression = expression.replace("_T", &format!("_{element}"));
            let vectors =
                format!("a := str_to_vec_{element}('[3,4,0,0,0]')\nb := str_to_vec_{element}('[-1,0,2,0,1]')");
            for engine in engines() {
                let source = format!("input n: u64\n{vectors}\ny := {expression}");
                match kernel(&source, &Options::default(), engine).pull("y") {
                    Ok(value) => assert_eq!(value.to_string(), answer, "{expression}"),
                    Err(error) => assert!(answer.contains(' ') && error.to_string().contains(answer), "{error}"),
                }
            }
        }
    }
}

#[test]
fn a_distance_of_singles_is_summed_in_doubles() {
    let source = "v := str_to_vec_f32('[4096, 1]')\ny := vec_distance('DOT_PRODUCT', v, v)\nz := vec_dot(v, v)";
    let mut kernel = kernel(source, &Options::default(), dynadat::Engine::Auto);
    assert_eq!(["y", "z"].map(|name| kernel.pull(name).unwrap().to_string()), ["-16777217.0", "16777216.0"]);
}
