//! A batch of activations equals those activations, made one at a time on the interpreter.

use dynadat::{ActivationBatch, AtMost, EvalError, Program, RowFormat, Traversal};

use crate::machines::everywhere;

fn one_by_one(
    traversal: &Traversal,
    index: u64,
    names: &[&str],
    most_cycles: u64,
    out: &mut String,
) -> Result<(), EvalError> {
    let mut activation = traversal.activation(index)?;
    let cycles = activation.cycle_count().min(most_cycles);
    if activation.kernel().output_type(names[0]).is_some() {
        return activation.kernel().select(names)?.write_rows(RowFormat::Csv, 0, cycles as usize, out);
    }
    for cycle in 0..cycles {
        let inner = activation.cycle(cycle).traverse(0)?;
        for index in 0..inner.len() {
            one_by_one(&inner, index, names, most_cycles, out)?;
        }
    }
    Ok(())
}

/// The text, how the run ended, and how many activations the batch took.
fn run(program: &Program, mut batch: Option<ActivationBatch>, names: &[&str], most: AtMost) -> (String, String, u64) {
    let traversal = program.create_kernel().unwrap().traverse(0).unwrap();
    let (mut text, mut next, mut batched) = (String::new(), 0, 0);
    let mut write_all = || {
        while next < traversal.len() {
            let write = |batch: &mut ActivationBatch| {
                batch.write_rows(&traversal, next..u64::MAX, most, RowFormat::Csv, &mut text)
            };
            let written = batch.as_mut().map(write).transpose()?.unwrap_or_default();
            assert!(written.rows <= most.rows);
            if written.activations == 0 {
                one_by_one(&traversal, next, names, most.cycles, &mut text)?;
            }
            (next, batched) = (next + written.activations.max(1), batched + written.activations);
        }
        Ok(())
    };
    let ending = write_all().map_err(|error: EvalError| (error.to_string(), error.cycle()));
    (text, format!("{ending:?}"), batched)
}

/// Gives the text, the ending, and the most activations that a batch took.
fn check(source: &str, names: &[&str], cycles: u64) -> (String, String, u64) {
    let most = |rows| {
        let mut most = AtMost::rows(rows);
        most.cycles = cycles;
        most
    };
    let (text, ending, mut most_batched) = run(&everywhere(source)[0].1, None, names, most(0));
    for rows in [1, 7, 100, 5000] {
        for (setup, program) in everywhere(source) {
            let batch = program.batch_activations(0, names).unwrap();
            let (found, found_ending, batched) = run(&program, Some(batch), names, most(rows));
            assert_eq!((&found, &found_ending), (&text, &ending), "{setup}, {rows} rows a call");
            most_batched = most_batched.max(batched);
        }
    }
    (text, ending, most_batched)
}

#[test]
fn elements_of_each_type_and_outer_wires() {
    let source = "extern tag: str = \"a,b\"\nextern unset: u64\n\
        for k in -3..40, x in 0.5, 2.5, mode in read, write {\n\
          out := \"{mode}/{tag}\"\n y := k * 2\n z := x * 3.0\n w := unset ?? 4\n }";
    let (text, _, batched) = check(source, &["out", "y", "z", "w"], u64::MAX);
    assert!(text.starts_with("\"read/a,b\",-6,1.5,4\n\"write/a,b\",-6,1.5,4\n"), "{text}");
    assert_eq!(batched, 43 * 4);
}

#[test]
fn a_cursor_and_consts() {
    let source = "for order in 0..200 {\n const count := hash(order) % 5\n const name := \"o{order}\"\n\
        cursor line = range(0, count)\n out := \"{name}:{line.ordinal}:{cycle}\"\n v := hash(order + line.ordinal) % 100\n }";
    for cycles in [0, 2, u64::MAX] {
        assert_eq!(check(source, &["out", "v"], cycles).2, 200);
    }
}

#[test]
fn three_generations_with_a_cursor_between() {
    let source = "extern salt: u64 = 9\nfor a in 0..40 {\n n := hash(a + salt) % 4\n label := \"a{a}\"\n\
        for b in 0..{n} {\n cursor c = range(0, b + 1)\n m := c.ordinal + 1\n\
        for d in 1..={m} where {d} != 2 {\n out := \"{label}.{b}.{m}.{d}.{salt}\"\n volatile k := counter()\n }\n }\n }";
    let (text, _, batched) = check(source, &["out", "k"], u64::MAX);
    assert!(text.lines().count() > 50 && batched == 40, "{batched} activations gave\n{text}");
}

#[test]
fn whatever_fails_ends_the_same_way() {
    let bodies = [
        "cursor c = range(0, 3)\n out := 100 / (k * 3 + c.ordinal ^ 212)",
        "const bad := 100 / (k ^ 70)\n out := k",
        "cursor c = range(0, 200 / (k ^ 70) % 3)\n out := c.ordinal",
        "n := 200 / (k ^ 70) % 3\n for j in 0..{n} { out := j + k }",
        "n := nullif(k, 70) % 3\n for j in 0..{n} { out := j + k }",
    ];
    for body in bodies {
        let (text, ending, _) = check(&format!("for k in 0..100 {{\n{body}\n}}"), &["out"], u64::MAX);
        assert!(ending.starts_with("Err") && !text.is_empty(), "{body}: {ending}");
    }
}

#[test]
fn an_outer_none_is_left_to_an_activation() {
    let source = "for k in 0..50 {\n v := nullif(k % 10, 3)\n for j in 0..2 { out := v ?? 77 }\n }";
    let (text, _, batched) = check(source, &["out"], u64::MAX);
    assert_eq!((text.matches("77").count(), batched), (10, 45));
}

#[test]
fn it_says_why_it_takes_none_and_refuses_another_statement() {
    let source = "for k in 0..3 {\n shared s := 1\n out := k + s\n }\nfor j in 0..3 { out := j }";
    let program = &everywhere(source)[0].1;
    let mut batch = program.batch_activations(0, &["out"]).unwrap();
    assert_eq!(batch.obstacle(), Some("a body has a `shared` binding"));
    let other = program.create_kernel().unwrap().traverse(1).unwrap();
    assert!(batch.write_rows(&other, 0..3, AtMost::rows(9), RowFormat::Csv, &mut String::new()).is_err());
    assert!(program.batch_activations(2, &["out"]).is_err() && program.batch_activations(1, &["nope"]).is_err());
}

#[test]
fn an_inner_header_that_logs_is_opened_only_by_its_activations() {
    let source = "for a in 0..3 {\n for b in 0..4 where log_info({a}) < 2 { out := a + b }\n}";
    let batch = dynadat::compile(source).unwrap().into_program().batch_activations(0, &["out"]).unwrap();
    assert_eq!(batch.obstacle(), Some("the header of an inner `for` is volatile, or has an effect"));
}
