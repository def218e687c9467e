//! Has `frames.py` time Polars and numexpr on the same requests.

use std::io::Write;
use std::process::{Command, Stdio};

use dynadat::Value;
use measure::{Failure, root};
use serde_json::json;

use super::requests::Requests;

/// Nanoseconds a row for each that can express the rule. There are none unless `PYTHON` names an interpreter.
pub fn time(requests: &Requests, rows: usize) -> Result<Vec<(String, f64)>, Failure> {
    let Some(python) = std::env::var_os("PYTHON") else { return Ok(Vec::new()) };
    let field = |value: &Value| match value {
        Value::F64(float) => json!(float),
        Value::U64(word) => json!(word),
        Value::Str(text) => json!(text),
        _ => json!(null),
    };
    let column = |place: usize| requests.rows.iter().map(|row| field(&row[place])).collect::<serde_json::Value>();
    let columns: serde_json::Map<_, _> = requests.names.iter().cloned().zip((0..).map(column)).collect();
    let job = json!({ "rule": requests.rule, "rows": rows, "columns": columns, "results": requests.results });

    let mut command = Command::new(python);
    command.arg(root().join("tools/compare/frames.py")).env("POLARS_MAX_THREADS", "1").env("NUMEXPR_NUM_THREADS", "1");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().ok_or("Python has no input")?.write_all(job.to_string().as_bytes())?;
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err("frames.py failed".into());
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}
