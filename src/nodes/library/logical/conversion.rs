//! From one scale to another, and to and from text.

use std::fmt;

use super::exact::{Exact, Inexact, Scaled, Standing, carries_of, logical_type, power, scale_of, standings};
use crate::codegen::micro::Rope;
use crate::nodes::library::signed::{IntWire, with_sign};
use crate::nodes::library::step::Direction;
use crate::nodes::{Bill, Body, Call, Carries, Extent, Facts, Node, Word};
use crate::value::calendar::DAY;
use crate::value::{Layout, LogicalText, LogicalType, PortType, Spelling, Unreadable, ValueRef};

/// `input * factor / divisor`, rounded. One of the two is 1.
#[derive(Clone, Copy)]
pub(super) struct Rescaling {
    from: Standing,
    input: Scaled,
    divisor: i64,
    direction: Direction,
    pub result: Exact,
}

fn divided(number: i64, divisor: i64, direction: Direction) -> i64 {
    let lead = match direction {
        Direction::Nearest => divisor / 2,
        Direction::Down if number < 0 => divisor - 1,
        Direction::Up if number > 0 => divisor - 1,
        _ => 0,
    };
    (number.abs() + lead) / divisor * number.signum()
}

impl Rescaling {
    pub fn new(facts: Facts, [from, to]: [Standing; 2], [factor, divisor]: [i64; 2], direction: Direction) -> Self {
        let input = Scaled::of(facts, 0, factor);
        let [low, high] = [input.ends().0, input.ends().1].map(|end| divided(end as i64, divisor, direction).into());
        Self { from, input, divisor, direction, result: Exact::new(to, (low, high)) }
    }

    fn of(facts: Facts) -> Result<Self, String> {
        let [from, to] = standings(facts)?;
        let direction = match facts.str(2) {
            "round" => Direction::Nearest,
            "floor" => Direction::Down,
            "ceil" => Direction::Up,
            "trunc" => Direction::TowardsZero,
            other => return Err(format!("expected `round`, `floor`, `ceil` or `trunc`, found {other:?}")),
        };
        let ratio = match (from, to) {
            (Some(LogicalType::Date), Some(LogicalType::Timestamp)) => [DAY, 1],
            (Some(LogicalType::Timestamp), Some(LogicalType::Date)) => [1, DAY],
            _ => [(to, from), (from, to)].map(|(more, less)| power(scale_of(more).saturating_sub(scale_of(less)))),
        };
        Ok(Self::new(facts, [from, to], ratio, direction))
    }

    pub fn body(self) -> Body {
        let Self { from, input, divisor, direction, result } = self;
        let body = Body::new(move |n: Word| result.checked(input.read(n).map(|n| divided(n, divisor, direction))));
        let body = body.expand(move |e| {
            let scaled = input.inline(e);
            if divisor == 1 {
                return result.give(e, scaled);
            }
            let (sign, all_but_one) = (input.wire.sign(e), divisor as u64 - 1);
            let lead = match direction {
                Direction::Nearest => e.word(divisor as u64 / 2),
                Direction::Down => sign & all_but_one,
                Direction::Up => !sign & all_but_one,
                Direction::TowardsZero => e.word(0),
            };
            result.give(e, with_sign((input.wire.magnitude(e) + lead) / divisor as u64, sign));
        });
        body.unfailing_if(input.is_roomy() && result.always_fits()).showing([from, None])
    }
}

/// The least and the greatest number that is multiplied as it is. Any other is then beyond every decimal.
fn comparable(facts: Facts) -> (i64, i64) {
    let factor = power(facts.u64(0).min(LogicalType::MOST_DIGITS.into()) as u8);
    (factor, power(LogicalType::MOST_DIGITS) / factor)
}

fn comparable_body(call: &Call) -> Body {
    let (wire, (factor, most)) = (IntWire::of(call.facts(), 0), comparable(call.facts()));
    Body::new(move |n: Word| wire.read(n).clamp((-most).into(), most.into()) as i64 * factor).expand(move |e| {
        let is_within = wire.greatest_magnitude() <= most.into();
        let held = if is_within { e.int(0) } else { with_sign(wire.magnitude(e).min(most as u64), wire.sign(e)) };
        e.give(held * factor as u64);
    })
}

fn ordered(call: &Call) -> Result<Body, String> {
    let logical = logical_type(call.facts())?;
    let body = Body::new(|low: i64, high: i64| match low <= high {
        true => Ok(low),
        false => Err(Inexact::Because("the range is the wrong way round")),
    });
    let body = body.expand(|e| {
        e.fail_if(e.int(1).signed_lt(e.int(0)));
        e.give(e.int(0));
    });
    let [low, high] = [0, 1].map(|index| IntWire::of(call.facts(), index).ends());
    Ok(body.unfailing_if(low.1 <= high.0).showing([Some(logical); 2]))
}

fn text(call: &Call) -> Result<Body, String> {
    let logical = logical_type(call.facts())?;
    let (layout, rest) = Layout::parse(call.str(1))?;
    let added = layout.precision.map_or(Some(0), |decimals| decimals.checked_sub(logical.scale().into()));
    let (Some(added), true) = (added, rest.is_empty() && layout.suits(logical) && layout.width <= u16::MAX.into())
    else {
        return Err(format!("{:?} is no format for a value of type {logical}", call.str(1)));
    };
    let zeros = if logical.scale() == 0 && added > 0 { "." } else { "" }.to_owned() + &"0".repeat(added.into());
    let layout = Layout { precision: None, ..layout };
    let longest = LogicalText::LONGEST + zeros.len() + 4 * layout.width as usize;
    call.cost(move |_| Bill::new(100.0 + 3.0 * longest as f64, longest as f64));
    let inline_zeros = zeros.clone();
    let body = Body::writer(move |out: &mut String, stored: i64| {
        layout.write(ValueRef::I64(stored), out, |out| {
            logical.write(stored, Spelling::Iso, out);
            out.push_str(&zeros);
        });
    });
    if layout != Layout::default() {
        return Ok(body.of_extent(Extent::at_most(longest)));
    }
    let body = body.expand(move |e| e.give(Rope::logical(logical, e.int(0), Spelling::Iso) + inline_zeros.as_str()));
    Ok(body.of_extent(Extent::plain(longest)))
}

struct Unread(LogicalType, Unreadable);

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the text is no {} ({})", self.0, self.1)
    }
}

/// A node that reads its one wire as the type that `logical` finds.
pub(super) fn reader(signature: &str, doc: &str, logical: fn(Facts) -> Result<LogicalType, String>) -> Node {
    let set_up = move |call: &Call| {
        let logical = logical(call.facts())?;
        Ok(Body::new(move |text: &str| logical.read(text).map_err(|why| Unread(logical, why))))
    };
    Node::new(signature, doc, set_up)
        .costing(|sizes| Bill::of_work(400.0 + 12.0 * sizes.total()))
        .giving(move |facts| carries_of(logical(facts).map(|to| Exact::new(Some(to), (i128::MIN, i128::MAX)))))
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new(
            "__logical_as(input: int, #from: str, #to: str, #rounding: str) -> i64",
            "The value in another type, by `round`, `floor`, `ceil` or `trunc`. Fails if it is outside that.",
            |call| Ok(Rescaling::of(call.facts())?.body()),
        )
        .weighing(32)
        .giving(|facts| carries_of(Rescaling::of(facts).map(|rescaling| rescaling.result))),
        Node::new(
            "__logical_comparable(input: int, #decimals: u64 in 0..=18) -> i64",
            "The number with so many more decimals. If it then has over 18 digits, it is 10^18 with its sign.",
            |call| Ok(comparable_body(call)),
        )
        .giving(|facts| {
            let ((low, high), (factor, most)) = (IntWire::of(facts, 0).ends(), comparable(facts));
            let held = |end: i128| end.clamp((-most).into(), most.into()) * i128::from(factor);
            Carries::integer(PortType::I64, held(low), held(high))
        }),
        Node::new(
            "__logical_range(low: i64, high: i64, #type: str) -> i64",
            "`low`. Fails if it is above `high`.",
            ordered,
        )
        .giving(|facts| facts.wires[0]),
        Node::new(
            "__logical_text(input: i64, #type: str, #format: str) -> str",
            "The text of a value of that type, laid out as `printf` would a number or a string.",
            text,
        )
        .weighing(120),
        reader(
            "__logical_read(text: str, #type: str) -> i64",
            "The value of that type that the text spells. Fails if it spells none.",
            logical_type,
        ),
    ]);
}
