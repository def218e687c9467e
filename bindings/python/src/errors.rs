//! The library's errors, as the exceptions of `dynadat._errors`.

use dynadat::arrow::schema::ArrowError;
use dynadat::{Diagnostic, EvalErrorKind, Position};
use pyo3::exceptions::PyValueError;
use pyo3::{PyErr, import_exception};

import_exception!(dynadat._errors, BuildError);
import_exception!(dynadat._errors, EvalError);
import_exception!(dynadat._errors, UnknownNameError);

pub fn line_and_column(position: Option<Position>) -> (Option<u32>, Option<u32>) {
    position.map(|position| (position.line, position.column)).unzip()
}

/// A hint that shows Rust's way to grant something, with Python's in its place.
fn in_python(hint: &str) -> Option<String> {
    let (before, rest) = hint.split_once("`options.grants.")?;
    let (field, rest) = rest.split_once(".push(")?;
    let (granted, _) = rest.split_once(".into());`")?;
    Some(format!("{before}`options=dynadat.Options({field}=[{granted}])`"))
}

pub fn of_build(error: dynadat::BuildError) -> PyErr {
    let mut described = Vec::new();
    for mut diagnostic in error.diagnostics().iter().cloned() {
        diagnostic.hint = diagnostic.hint.map(|hint| in_python(&hint).unwrap_or(hint));
        let text = diagnostic.to_string();
        let Diagnostic { code, message, file, position, hint, .. } = diagnostic;
        let (line, column) = line_and_column(position);
        described.push((code.to_string(), message, file.as_deref().map(String::from), line, column, hint, text));
    }
    BuildError::new_err((described,))
}

fn said(error: &dynadat::EvalError) -> String {
    // A step's message ends in the program's name.
    let place = error.position().map_or_else(String::new, |position| format!(":{position}"));
    let row = error.cycle().map_or_else(String::new, |row| format!(", at row {row}"));
    format!("{error}{place}{row}")
}

pub fn of_eval(error: dynadat::EvalError) -> PyErr {
    if error.kind() == EvalErrorKind::Unknown {
        return UnknownNameError::new_err(error.to_string());
    }
    let (line, column) = line_and_column(error.position());
    EvalError::new_err((said(&error), error.binding().map(String::from), line, column, error.cycle()))
}

/// What an error says, without the name of its variant.
pub fn message_of(error: &ArrowError) -> String {
    match error {
        ArrowError::ExternalError(cause) => cause.downcast_ref().map_or_else(|| cause.to_string(), said),
        ArrowError::SchemaError(message) | ArrowError::InvalidArgumentError(message) => message.clone(),
        _ => error.to_string(),
    }
}

pub fn of_arrow(error: ArrowError) -> PyErr {
    if let ArrowError::ExternalError(cause) = &error
        && let Some(cause) = cause.downcast_ref::<dynadat::EvalError>()
    {
        return of_eval(cause.clone());
    }
    PyValueError::new_err(message_of(&error))
}
