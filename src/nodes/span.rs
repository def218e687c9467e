//! The range that a signature gives a constant.

use std::fmt;

use crate::value::Value;

/// Written `1..`, `0<..`, `0..=1`, or `..` for any finite number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    low: Option<f64>,
    excludes_low: bool,
    high: Option<f64>,
}

impl Span {
    pub fn parse(text: &str) -> Result<Self, String> {
        let malformed = || format!("expected a range such as `1..`, `0<..` or `0..=1`, found `{text}`");
        let end = |text: &str| text.parse().map(Some).map_err(|_| malformed());
        let (low, high) = text.split_once("..").ok_or_else(malformed)?;
        Ok(Self {
            low: if low.is_empty() { None } else { end(low.trim_end_matches('<'))? },
            excludes_low: low.ends_with('<'),
            high: if high.is_empty() { None } else { end(high.strip_prefix('=').ok_or_else(malformed)?)? },
        })
    }

    /// What a value that is outside the range should have been.
    pub fn expected_of(self, value: &Value) -> String {
        if matches!(value, Value::F64(x) if !x.is_finite()) { "finite".into() } else { self.to_string() }
    }

    pub fn holds(self, value: &Value) -> bool {
        let number = match *value {
            Value::U64(n) => n as f64,
            Value::F64(x) => x,
            _ => return false,
        };
        number.is_finite()
            && self.low.is_none_or(|low| if self.excludes_low { number > low } else { number >= low })
            && self.high.is_none_or(|high| number <= high)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.low, self.excludes_low, self.high) {
            (None, _, None) => f.write_str("finite"),
            (None, _, Some(high)) => write!(f, "at most {high}"),
            (Some(low), true, None) => write!(f, "above {low}"),
            (Some(low), false, None) => write!(f, "at least {low}"),
            (Some(low), true, Some(high)) => write!(f, "above {low} and at most {high}"),
            (Some(low), false, Some(high)) => write!(f, "from {low} to {high}"),
        }
    }
}
