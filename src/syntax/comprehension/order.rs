//! Reads and respells what follows `order`.

use std::fmt;

use super::scan;
use crate::syntax::number::plain_digits;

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

pub(crate) fn parse(text: &str) -> Result<Order, String> {
    let (name, arguments, count) = match (scan::call(text), text.split_once('/')) {
        (Some(("space_filling", arguments)), _) => match arguments.split_first() {
            Some((&name @ ("halton" | "sobol" | "lhs"), rest)) => (name, rest.to_vec(), None),
            _ => return Err("expected `halton`, `sobol` or `lhs` as the first argument of `space_filling`".into()),
        },
        (Some((name, arguments)), _) => (name, arguments, None),
        (None, Some((name, count))) => (name.trim(), Vec::new(), Some(whole_number(count.trim(), "the count")?)),
        (None, None) => (text, Vec::new(), None),
    };
    let kind = OrderKind::from_keyword(name)
        .ok_or_else(|| format!("expected an order ({}), found `{name}`", OrderKind::KEYWORDS.join(", ")))?;
    let mut order = Order { kind, count, seed: None };
    for argument in arguments {
        order.set(argument)?;
    }
    Ok(order)
}

fn whole_number(text: &str, what: &str) -> Result<u64, String> {
    let number = plain_digits(text).and_then(|digits| digits.parse().ok());
    number.ok_or_else(|| format!("expected a whole number for {what}, found `{text}`"))
}

impl Order {
    fn set(&mut self, argument: &str) -> Result<(), String> {
        let (key, value) = argument.split_once('=').map_or(("", ""), |(key, value)| (key.trim(), value.trim()));
        let count_key = if self.kind == OrderKind::Extrema { "strata" } else { "count" };
        let takes_seed = matches!(self.kind, OrderKind::Shuffle | OrderKind::Lhs);
        match (self.kind, key) {
            _ if key == count_key => self.count = Some(whole_number(value, &format!("`{key}`"))?),
            (_, "seed") if takes_seed => self.seed = Some(whole_number(value, "`seed`")?),
            (OrderKind::Shells, "origin") if value == "outer" => {}
            (OrderKind::Shells, "origin") => return Err(format!("expected the origin `outer`, found `{value}`")),
            (OrderKind::Shells, "depth") => {
                return Err(format!("`shells` counts tuples, not shells; write `shells/{value}` for that many"));
            }
            _ => {
                let (name, seed) = (self.kind.keyword(), if takes_seed { " or `seed=N`" } else { "" });
                return Err(format!("expected `{count_key}=N`{seed} for `{name}`, found `{argument}`"));
            }
        }
        Ok(())
    }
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
