//! The value of a producer's wire: a description of its comprehension.

use std::fmt;
use std::sync::Arc;

use super::Comprehension;
use crate::value::{Extension, Value};

#[derive(Debug)]
pub(crate) struct Producer {
    /// It starts with `for`.
    pub text: String,
    pub elements: Vec<Arc<str>>,
    /// How many tuples it has, in Polydat's words.
    pub cardinality: String,
}

impl Producer {
    pub fn new(text: String, comprehension: &Comprehension) -> Self {
        let elements = comprehension.elements.iter().map(|(name, _)| name.clone()).collect();
        let cardinality = match comprehension.shape.fixed_count() {
            Some(count) => format!("Bounded({count})"),
            None => "Unbounded".into(),
        };
        Self { text, elements, cardinality }
    }

    /// One of which only the text is known.
    pub fn of_text(text: String) -> Self {
        Self { text, elements: Vec::new(), cardinality: String::new() }
    }
}

impl fmt::Display for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Extension for Producer {
    #[cfg(feature = "json")]
    fn to_json(&self) -> serde_json::Value {
        if self.elements.is_empty() {
            return self.text.as_str().into();
        }
        let elements: Vec<_> = self.elements.iter().map(|name| &**name).collect();
        let written = self.text.strip_prefix("for ").unwrap_or(&self.text);
        serde_json::json!({"for": written, "elements": elements, "cardinality": self.cardinality})
    }
}

impl From<Producer> for Value {
    fn from(producer: Producer) -> Self {
        Value::Ext(Arc::new(producer))
    }
}
