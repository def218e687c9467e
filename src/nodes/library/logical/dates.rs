//! Dates and timestamps from their parts, and their parts; intervals from counts.

use super::conversion::{Rescaling, reader};
use super::floats::Rounding;
use crate::codegen::micro::Int;
use crate::nodes::library::calendar::{since_first, since_first_inline};
use crate::nodes::library::signed::IntWire;
use crate::nodes::library::step::Direction;
use crate::nodes::{Body, Call, Carries, Expansion, Facts, Node, Word};
use crate::value::calendar::{DAY, MARCH_TO_1970, MARCH_TO_FIRST_DAY, SECOND, civil, clock, day_of, days_from_march};
use crate::value::numeric::Arithmetic;
use crate::value::{LogicalType, PortType};

#[derive(Clone, Copy)]
enum DatePart {
    Civil(usize),
    Weekday,
    Clock(usize),
}

impl DatePart {
    #[inline]
    fn of<T: Arithmetic>(self, since_first: T) -> T {
        match self {
            Self::Civil(place) => civil(since_first + MARCH_TO_FIRST_DAY)[place],
            Self::Weekday => since_first % 7 + 1,
            Self::Clock(place) => clock(since_first % DAY as u64 / SECOND as u64)[place],
        }
    }

    fn node(self, name: &str, doc: &str, (least, most): (u64, u64)) -> Node {
        let from = if matches!(self, Self::Clock(_)) { LogicalType::Timestamp } else { LogicalType::Date };
        let body = Body::new(move |stored: i64| self.of(since_first(from, stored)))
            .expand(move |e| e.give(self.of(since_first_inline(from, e.int(0)))));
        let node = Node::with_body(&format!("{name}(of: {from}) -> u64"), doc, body);
        node.weighing(40).giving(move |_| Carries::unsigned(least, most))
    }
}

fn from_parts(call: &Call) -> Body {
    let wires = [0, 1, 2].map(|index| IntWire::of(call.facts(), index));
    let body = Body::new(move |year: Word, month: Word, day: Word| {
        day_of([wires[0].read(year), wires[1].read(month), wires[2].read(day)])
    });
    fn part<'b>(e: &Expansion<'b>, index: usize, most: u64) -> Int<'b> {
        e.fail_if((e.int(index) - 1).ge(most));
        e.int(index).min(most)
    }
    let is_within = |index: usize, most| wires[index].ends().0 >= 1 && wires[index].ends().1 <= most;
    let is_in_any_month = is_within(2, 28);
    let body = body.expand(move |e| {
        let parts = [part(e, 0, 9999), part(e, 1, 12), part(e, 2, 31)];
        let days = days_from_march(parts);
        if !is_in_any_month {
            e.fail_if(civil(days)[2].ne(parts[2]));
        }
        e.give(days - MARCH_TO_1970);
    });
    body.unfailing_if(is_within(0, 9999) && is_within(1, 12) && is_in_any_month)
}

fn interval(name: &str, seconds: i64) -> Node {
    const TO: LogicalType = LogicalType::Interval;
    let whole = move |facts: Facts| Rescaling::new(facts, [None, Some(TO)], [seconds * SECOND, 1], Direction::Nearest);
    let fractional = move |facts: Facts| Rounding::new(facts, seconds as f64, TO);
    let doc = format!("So many {name}, to add to a timestamp.");
    let of_float =
        Node::new(&format!("{name}(count: f64) -> interval"), "The same, to the nearest microsecond.", move |call| {
            Ok(fractional(call.facts()).body())
        });
    let of_float = of_float.weighing(48).working(800).giving(move |facts| fractional(facts).result.carries());
    Node::new(&format!("{name}(count: int) -> interval"), &doc, move |call| Ok(whole(call.facts()).body()))
        .giving(move |facts| whole(facts).result.carries())
        .or(of_float.ours())
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    let of_parts =
        Node::new("date(year: int, month: int, day: int) -> date", "That day. Fails if there is none.", |call| {
            Ok(from_parts(call))
        });
    let of_parts = of_parts.weighing(80).giving(|facts| {
        let (first, last) = IntWire::of(facts, 0).ends();
        let [low, high] = [[first.clamp(1, 9999), 1, 1], [last.clamp(1, 9999), 12, 31]].map(day_of);
        Carries::integer(PortType::I64, low.unwrap_or(i64::MIN).into(), high.unwrap_or(i64::MAX).into())
    });
    nodes.extend([
        reader("date(text: str) -> date", "The date `YYYY-MM-DD`, or that of a timestamp.", |_| Ok(LogicalType::Date))
            .or(of_parts.ours()),
        reader(
            "timestamp(text: str) -> timestamp",
            "The moment `YYYY-MM-DDTHH:MM:SS.ffffffZ`. Without an offset it is in UTC, and a date is its midnight.",
            |_| Ok(LogicalType::Timestamp),
        ),
        DatePart::Civil(0).node("year", "The year, of a date or a timestamp.", (1, 9999)),
        DatePart::Civil(1).node("month", "The month, from 1 to 12.", (1, 12)),
        DatePart::Civil(2).node("day", "The day of the month, from 1.", (1, 31)),
        DatePart::Weekday.node("weekday", "The day of the week, from 1 for Monday to 7 for Sunday.", (1, 7)),
        DatePart::Clock(0).node("hour", "The hour in UTC, from 0 to 23.", (0, 23)),
        DatePart::Clock(1).node("minute", "The minute, from 0 to 59.", (0, 59)),
        DatePart::Clock(2).node("second", "The whole second, from 0 to 59.", (0, 59)),
        interval("seconds", 1),
        interval("minutes", 60),
        interval("hours", 3600),
        interval("days", 86_400),
    ]);
}
