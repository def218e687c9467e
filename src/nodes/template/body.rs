//! A template as the body of a step.

use std::sync::Arc;

use super::{TOO_LONG, Template};
use crate::nodes::{Body, UNCOUNTED_LENGTH};
use crate::value::PortType;

impl Template {
    /// A body that gives the text, or fails if its long strings together are longer than `limit`.
    pub fn into_body(self, wires: &[PortType], limit: usize) -> Body {
        let (mut strings, mut may_fail) = (Vec::new(), false);
        self.each_hole(&mut |wire, port, style| {
            strings.extend((port == PortType::Str).then_some(wire));
            may_fail |= style.may_fail(port);
        });
        let (inline, shape) = (self.is_inline(wires), self.shape(wires, None));
        let shared = Arc::new((self, strings));
        let held = shared.clone();
        let body = if shared.1.is_empty() && !may_fail {
            Body::variadic(move |wires, results| results.fill(0, |out| held.0.render(wires, out)))
        } else {
            Body::variadic(move |wires, results| {
                let (template, strings) = &*held;
                let lengths = strings.iter().map(|&wire| wires.get(wire).as_str().map_or(0, str::len));
                let counted = lengths.filter(|&n| n > UNCOUNTED_LENGTH).sum::<usize>();
                if counted > limit {
                    return Err(TOO_LONG);
                }
                if may_fail {
                    template.check(wires)?;
                }
                results.fill(0, |out: &mut String| {
                    crate::value::reserve_long(out, counted);
                    template.render(wires, out)
                });
                Ok(())
            })
        };
        let measured = shared.clone();
        let mut body = body.measuring(move |wires| measured.0.extent(wires));
        body.shape = shape;
        if !inline {
            return body;
        }
        body.expand(move |e| {
            let (template, strings) = &*shared;
            let lengths = strings.iter().filter_map(|&wire| e.unbounded_length(wire));
            let counted = lengths.fold(e.word(0), |sum, n| sum + n.gt(UNCOUNTED_LENGTH as u64).select(n, 0));
            e.fail_if(counted.gt(limit as u64));
            e.give(template.rope(e, false));
        })
    }
}
