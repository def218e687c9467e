//! The rules in the languages of expression crates. Each is compiled once, and a call sets its variables and evaluates it.

use by_hand::rules::WEIGHTS;
use dynadat::Value;
use evalexpr::{ContextWithMutableVariables, DefaultNumericTypes, HashMapContext};
use fasteval::{Compiler, Evaler};
use measure::Failure;

use super::race::{build, entrant};
use super::requests::Requests;
use crate::table::Entrants;

const WAS_CHECKED: &str = "it has been compiled before, and cannot fail";

/// The score, in a language that spells a field with its default, and the greater of two, in these ways.
fn score(field: fn(usize, f64) -> String, greater: fn(&str, &str) -> String) -> String {
    let [g0, g1, g2, g3, g4] = [0, 1, 2, 3, 4].map(|group| {
        let term = |place: usize| format!("{} * ({:?})", field(6 * group + place, place as f64 + 1.0), WEIGHTS[place]);
        format!("({})", Vec::from_iter((0..6).map(term)).join(" + "))
    });
    format!("{g0} + {g1} * 0.5 + {g2} * 0.25 + {}", greater(&g3, &g4))
}

fn cel<'a>(requests: &'a Requests, calls: &mut Entrants<'a>, compiles: &mut Entrants<'a>) -> Result<(), Failure> {
    let source = match requests.rule {
        "quote" => "(bid + ask) * 0.5 + (ask - bid) * (size > 1000 ? 0.25 : 0.1) * risk + double(size) * 0.0001".into(),
        "review" => {
            "path.startsWith('/pay/') && (amount > (country in ['US', 'CA', 'GB'] ? 2000.0 : 250.0) || attempts >= 3)"
                .into()
        }
        _ => score(
            |field, default| format!("(f{field} == null ? {default:?} : f{field})"),
            |a, b| format!("greater({a}, {b})"),
        ),
    };
    let (program, mut context) =
        (cel::Program::compile(&source).map_err(|error| error.to_string())?, cel::Context::default());
    context.add_function("greater", |a: f64, b: f64| a.max(b)).map_err(|error| error.to_string())?;
    let of_ours = |value: &Value| match value {
        Value::F64(float) => cel::Value::Float(*float),
        Value::U64(word) => cel::Value::Int(*word as i64),
        Value::Str(text) => text.as_str().into(),
        _ => cel::Value::Null,
    };
    let rows: Vec<Vec<_>> = requests.rows.iter().map(|row| row.iter().map(of_ours).collect()).collect();
    calls.push(entrant("cel", requests, move |place| {
        for (name, value) in requests.names.iter().zip(&rows[place]) {
            context.add_variable_from_value(name, value.clone());
        }
        match program.execute(&context).expect(WAS_CHECKED) {
            cel::Value::Float(result) => result,
            truth => f64::from(truth == cel::Value::Bool(true)),
        }
    })?);
    compiles.push(build("cel", move || cel::Program::compile(&source).is_ok()));
    Ok(())
}

/// A variable keeps its type, so NaN stands for `None`.
fn evalexpr<'a>(requests: &'a Requests, calls: &mut Entrants<'a>, compiles: &mut Entrants<'a>) -> Result<(), Failure> {
    let source = match requests.rule {
        "quote" => "(bid + ask) * 0.5 + (ask - bid) * if(size > 1000, 0.25, 0.1) * risk + size * 0.0001".into(),
        "review" => r#"path >= "/pay/" && path < "/pay0"
            && (amount > if(country == "US" || country == "CA" || country == "GB", 2000.0, 250.0) || attempts >= 3)"#
            .into(),
        _ => score(
            |field, default| format!("if(f{field} == f{field}, f{field}, {default:?})"),
            |a, b| format!("max({a}, {b})"),
        ),
    };
    let (tree, mut context) = (evalexpr::build_operator_tree::<DefaultNumericTypes>(&source)?, HashMapContext::new());
    calls.push(entrant("evalexpr", requests, move |place| {
        for (name, value) in requests.names.iter().zip(&requests.rows[place]) {
            let value = match value {
                Value::U64(word) => evalexpr::Value::Int(*word as i64),
                Value::Str(text) => text.as_str().into(),
                other => evalexpr::Value::Float(other.as_ref().as_f64().unwrap_or(f64::NAN)),
            };
            context.set_value(name.clone(), value).expect(WAS_CHECKED);
        }
        match tree.eval_with_context(&context).expect(WAS_CHECKED) {
            evalexpr::Value::Float(result) => result,
            truth => f64::from(truth == evalexpr::Value::Boolean(true)),
        }
    })?);
    compiles.push(build("evalexpr", move || evalexpr::build_operator_tree::<DefaultNumericTypes>(&source).is_ok()));
    Ok(())
}

/// It has only floats, and reads its variables through pointers, which is its fastest way. It reorders sums, so its results
/// are checked to nine places.
fn fasteval<'a>(requests: &'a Requests, calls: &mut Entrants<'a>, compiles: &mut Entrants<'a>) -> Result<(), Failure> {
    const SOURCE: &str = "(bid + ask) * 0.5 + (ask - bid) * (size > 1000 && 0.25 || 0.1) * risk + size * 0.0001";
    let variables: *mut [f64; 4] = Box::leak(Box::new([0.0; 4]));
    let compile = move || {
        let mut slab = fasteval::Slab::new();
        for (place, name) in requests.names.iter().enumerate() {
            // SAFETY: the variables are never freed.
            unsafe { slab.ps.add_unsafe_var(name.clone(), &(*variables)[place]) };
        }
        let parsed = fasteval::Parser::new().parse(SOURCE, &mut slab.ps)?;
        Ok::<_, fasteval::Error>((parsed.from(&slab.ps).compile(&slab.ps, &mut slab.cs), slab))
    };
    let number = |value: &Value| value.as_ref().as_f64().unwrap_or(super::requests::word(value) as f64);
    let rows: Vec<[f64; 4]> =
        requests.rows.iter().map(|row| std::array::from_fn(|place| number(&row[place]))).collect();
    let (compiled, slab) = compile()?;
    let evaluate = move |place: usize| {
        // SAFETY: nothing reads them meanwhile.
        unsafe { variables.write_volatile(rows[place]) };
        compiled.eval(&slab, &mut fasteval::EmptyNamespace).expect(WAS_CHECKED)
    };
    if requests.results.iter().enumerate().any(|(place, expected)| (evaluate(place) - expected).abs() > 1e-9) {
        return Err("fasteval differs from the interpreter".into());
    }
    calls.push(super::race::unchecked("fasteval", evaluate));
    compiles.push(build("fasteval", compile));
    Ok(())
}

/// Adds each crate that can express the rule.
pub fn enter<'a>(requests: &'a Requests, calls: &mut Entrants<'a>, compiles: &mut Entrants<'a>) -> Result<(), Failure> {
    if requests.rule == "quote" {
        fasteval(requests, calls, compiles)?;
    }
    evalexpr(requests, calls, compiles)?;
    cel(requests, calls, compiles)
}
