//! The value of a producer's wire: a description of its comprehension.

use std::fmt;
use std::sync::Arc;

use super::{Comprehension, Shape};
use crate::diagnostic::Purse;
use crate::syntax::comprehension::OrderKind;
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
    pub fn new(text: String, comprehension: &Comprehension, purse: &Purse) -> Self {
        let elements = comprehension.elements.iter().map(|(name, _)| name.clone()).collect();
        let shape = &comprehension.shape;
        let cardinality = match most_tuples(shape, purse) {
            Some((count, true)) => format!("Bounded({count})"),
            Some((count, false)) => format!("BoundedAtMost({count})"),
            None if shape.unsampled_axes().is_empty() => "Unbounded".into(),
            None => "Continuous".into(),
        };
        Self { text, elements, cardinality }
    }

    /// One of which only the text is known.
    pub fn of_text(text: String) -> Self {
        Self { text, elements: Vec::new(), cardinality: String::new() }
    }
}

/// The most tuples that a shape gives, and whether it gives just that many.
fn most_tuples(shape: &Shape, purse: &Purse) -> Option<(u64, bool)> {
    match shape {
        Shape::Filter(input, _) => Some((most_tuples(input, purse)?.0, false)),
        Shape::Order(input, order) => match (most_tuples(input, purse), order.count) {
            (most, None) => most,
            (None, Some(count)) => Some((count, !input.unsampled_axes().is_empty())),
            (Some((most, _)), _) if matches!(order.kind, OrderKind::Extrema | OrderKind::Shells) => Some((most, false)),
            (Some((most, is_exact)), Some(count)) => Some((most.min(count), is_exact)),
        },
        Shape::Union(members) => members.iter().try_fold((0u64, true), |(sum, all_exact), member| {
            let (most, is_exact) = most_tuples(member, purse)?;
            Some((sum.checked_add(most)?, all_exact && is_exact))
        }),
        _ => Some((shape.fixed_count(purse)?, true)),
    }
}

impl fmt::Display for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Extension for Producer {
    fn counted_bytes(&self) -> usize {
        let elements = self.elements.iter().map(|name| crate::value::OPAQUE_SIZE + name.len());
        self.text.len() + self.cardinality.len() + elements.sum::<usize>()
    }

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
