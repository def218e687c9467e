//! What tables are lowered to: counts of rows, the check of a row's number, and folds over children.

mod folds;

use std::fmt;
use std::sync::Arc;

use super::selection::passing_first;
use crate::nodes::carries::Kind;
use crate::nodes::{Body, Carries, Node, Word};
use crate::value::PortType;

/// So that a row's number fits a signed integer, as it must in SQL.
const MOST_ROWS: u64 = i64::MAX as u64;

pub(super) fn add(nodes: &mut Vec<Node>) {
    let mut family = vec![
        row_count(),
        row_of(),
        Node::new("__last_row(rows: u64, #table: str) -> u64", "The number of a table's last row.", |call| {
            let why: Arc<str> = format!("there is no row to draw, since `{}` is empty", call.str(0)).into();
            let body = Body::new(move |rows: u64| rows.checked_sub(1).ok_or_else(|| why.clone())).expand(|e| {
                e.fail_if(e.int(0).eq(0));
                e.give(e.int(0) - 1);
            });
            Ok(body.unfailing_if(call.carries[0].is_never_zero()))
        })
        .giving(|facts| Carries::unsigned(0, facts.wires[0].greatest().saturating_sub(1))),
        Node::new(
            "__row_up_to(row: u64, #last: u64) -> u64",
            "A table's coordinate, with a bound that every row of the table keeps.",
            |call| {
                let last = call.u64(0);
                Ok(Body::new(move |row: u64| row.min(last)).expand(move |e| e.give(e.int(0).min(last))))
            },
        )
        .giving(|facts| Carries::unsigned(0, facts.u64(0)).of_kind(Kind::Counter)),
        Node::new(
            "__in_row(value: any, row: u64) -> same",
            "A column, which fails or is None where its row does.",
            |call| Ok(passing_first(call.wires()[0])),
        )
        .giving(|facts| facts.wires[0])
        .passing_on(),
    ];
    folds::add(&mut family);
    nodes.extend(family.into_iter().map(Node::ours));
}

fn unfit_count(is_negative: bool) -> &'static str {
    match is_negative {
        true => "a count of rows is negative",
        false => "a count of rows is not a number of at most 2^63 - 1",
    }
}

fn row_count() -> Node {
    const DOC: &str = "A count of rows, rounded to the nearest.";
    const TOO_MANY: f64 = MOST_ROWS as f64;
    let of_integer = |port: &str, body: Body| {
        let body = body.expand(|e| {
            e.fail_if(e.int(0).gt(MOST_ROWS));
            e.give(e.int(0));
        });
        Node::new(&format!("__row_count(count: {port}) -> u64"), DOC, move |call| {
            Ok(body.clone().unfailing_if(call.carries[0].is_within(0.0, TOO_MANY / 2.0)))
        })
        .giving(|facts| {
            let (least, most) = facts.wires[0].converted(PortType::U64).words();
            Carries::unsigned(least.min(MOST_ROWS), most.min(MOST_ROWS))
        })
    };
    let of_unsigned = Body::new(|count: u64| if count <= MOST_ROWS { Ok(count) } else { Err(unfit_count(false)) });
    let of_signed = Body::new(|count: i64| u64::try_from(count).map_err(|_| unfit_count(true)));
    let of_float = Body::new(|count: f64| match (0.0..TOO_MANY).contains(&count) {
        true => Ok(count.round() as u64),
        false => Err(unfit_count(count < 0.0)),
    })
    .expand(|e| {
        e.fail_if((e.float(0).ge(0.0) & e.float(0).lt(TOO_MANY)).eq(0));
        e.give(e.float(0).round().to_unsigned());
    });
    let of_float = Node::with_body("__row_count(count: f64) -> u64", DOC, of_float).weighing(20).giving(|facts| {
        let most = facts.wires[0].floats().map_or(MOST_ROWS, |(_, most)| most.round() as u64);
        Carries::unsigned(0, most.min(MOST_ROWS))
    });
    of_integer("u64", of_unsigned).or(of_integer("i64", of_signed)).or(of_float)
}

/// Why a number is no row of a table.
struct NoSuchRow {
    table: Arc<str>,
    row: i128,
    rows: u64,
}

impl fmt::Display for NoSuchRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rows {
            0 => write!(f, "`{}` is empty, so it has no row {}", self.table, self.row),
            rows => write!(f, "`{}` has the rows 0 to {}, and no row {}", self.table, rows - 1, self.row),
        }
    }
}

fn row_of() -> Node {
    const SIGNATURE: &str = "__row_of(row: int, rows: u64, #table: str) -> u64";
    Node::new(SIGNATURE, "The number of a row, if the table has it.", |call| {
        let (table, port) = (Arc::<str>::from(call.str(0)), call.wires()[0]);
        let body = Body::new(move |Word(row): Word, rows: u64| {
            let shown = if port == PortType::I64 { (row as i64).into() } else { row.into() };
            // A negative number is past every count, as a word.
            if row < rows.min(MOST_ROWS) { Ok(row) } else { Err(NoSuchRow { table: table.clone(), row: shown, rows }) }
        });
        let body = body.expand(|e| {
            e.fail_if(e.int(0).ge(e.int(1).min(MOST_ROWS)));
            e.give(e.int(0));
        });
        let (row, (fewest, _)) = (call.carries[0].integers(), call.carries[1].words());
        Ok(body.unfailing_if(row.is_some_and(|(least, most)| least >= 0 && most < fewest.min(MOST_ROWS).into())))
    })
    .giving(|facts| {
        let most = facts.wires[1].greatest().saturating_sub(1);
        Carries::unsigned(0, most).of_kind(Kind::Counter)
    })
}
