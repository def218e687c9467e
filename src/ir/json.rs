//! Diagnostics as JSON, for tools.

use crate::diagnostic::{BuildError, Class, Diagnostic};
use crate::value::write_json_escaped;

fn string(text: Option<&str>) -> String {
    let Some(text) = text else { return "null".into() };
    let mut quoted = String::from('"');
    write_json_escaped(text, &mut quoted);
    quoted + "\""
}

fn number(number: Option<impl ToString>) -> String {
    number.map_or_else(|| "null".into(), |number| number.to_string())
}

impl Diagnostic {
    /// One compact JSON object with the members `code`, `class`, `message`, `file`, `line`, `column`, `offset` and
    /// `hint`. One that does not apply is `null`.
    pub fn to_json(&self) -> String {
        let class = match self.code.class() {
            Class::Parse => "parse",
            Class::Verification => "verification",
            Class::Bytecode => "bytecode",
            Class::Target => "target",
        };
        format!(
            r#"{{"code":"{}","class":"{class}","message":{},"file":{},"line":{},"column":{},"offset":{},"hint":{}}}"#,
            self.code,
            string(Some(&self.message)),
            string(self.file.as_deref()),
            number(self.position.map(|position| position.line)),
            number(self.position.map(|position| position.column)),
            number(self.offset),
            string(self.hint.as_deref()),
        )
    }
}

impl BuildError {
    /// A compact JSON array of its diagnostics, as [`Diagnostic::to_json`] writes them.
    pub fn to_json(&self) -> String {
        format!("[{}]", self.diagnostics().iter().map(Diagnostic::to_json).collect::<Vec<_>>().join(","))
    }
}
