//! Reads and respells what follows `order`.

use std::fmt;

use super::scan;

keywords! {
    /// The name of an order.
    OrderKind {
        Lex "lex",
        ReverseLex "reverse_lex",
        Diagonal "diagonal",
        Antidiagonal "antidiagonal",
        Shells "shells",
        Extrema "extrema",
        Halton "halton",
        Sobol "sobol",
        Shuffle "shuffle",
        Lhs "lhs",
    }
}

impl OrderKind {
    /// Whether it ranks tuples by where they lie in the grid.
    pub fn is_geometric(self) -> bool {
        matches!(self, Self::Diagonal | Self::Antidiagonal | Self::Shells | Self::Extrema)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Order {
    pub kind: OrderKind,
    /// How many tuples to give or, for `extrema`, how many strata.
    pub count: Option<u64>,
    pub seed: Option<u64>,
}

/// An order with what only messages and display text need.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WrittenOrder {
    pub order: Order,
    pub text: String,
    /// The arguments that have no effect.
    pub ignored: Vec<String>,
}

pub(crate) fn parse(text: &str) -> Result<WrittenOrder, String> {
    let mut written = WrittenOrder {
        order: Order { kind: OrderKind::Lex, count: None, seed: None },
        text: text.into(),
        ignored: Vec::new(),
    };
    let (name, arguments) = match (scan::call(text), text.split_once('/')) {
        (Some(("space_filling", arguments)), _) => match arguments.split_first() {
            Some((&name @ ("halton" | "sobol" | "lhs"), rest)) => (name, rest.to_vec()),
            _ => return Err("expected `halton`, `sobol` or `lhs` as the first argument of `space_filling`".into()),
        },
        (Some(call), _) => call,
        (None, Some((name, count))) => {
            let count = count.trim();
            let problem = |_| format!("expected a whole number after `{name}/`, found `{count}`");
            written.order.count = Some(count.parse().map_err(problem)?);
            (name.trim(), Vec::new())
        }
        (None, None) => (text, Vec::new()),
    };
    let kind = OrderKind::from_keyword(name)
        .ok_or_else(|| format!("expected an order ({}), found `{name}`", OrderKind::KEYWORDS.join(", ")))?;
    written.order.kind = kind;
    let count_key = match kind {
        OrderKind::Extrema => "strata",
        OrderKind::Shells => "depth",
        _ => "count",
    };
    for argument in arguments {
        let (key, value) = argument.split_once('=').map_or(("", ""), |(key, value)| (key.trim(), value.trim()));
        match (key, value.parse().ok()) {
            ("seed", _) if !matches!(kind, OrderKind::Shuffle | OrderKind::Lhs) => {
                return Err(format!("`{name}` takes no seed; only `shuffle` and `lhs` do"));
            }
            ("seed", Some(seed)) => written.order.seed = Some(seed),
            (_, Some(count)) if key == count_key => written.order.count = Some(count),
            ("origin", _) if kind == OrderKind::Shells => {
                if !matches!(value, "outer" | "center" | "corner") {
                    return Err(format!("expected the origin `outer`, `center` or `corner`, found `{value}`"));
                }
            }
            _ => written.ignored.push(argument.into()),
        }
    }
    Ok(written)
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.keyword())?;
        match (self.count, self.seed) {
            (None, None) => Ok(()),
            (Some(count), None) => write!(f, "/{count}"),
            (None, Some(seed)) => write!(f, "(seed={seed})"),
            (Some(count), Some(seed)) => write!(f, "(count={count}, seed={seed})"),
        }
    }
}
