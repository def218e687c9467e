//! Nodes that the checker and the migration call, and programs do not.

use rustc_hash::FxHashSet;

use crate::nodes::{Body, Carries, Node, among_texts, among_words};

pub(super) fn add(nodes: &mut Vec<Node>) {
    const AMONG: &str = "1 if the value is listed, and otherwise 0: the `in` of a `where`.";
    let among = [
        Node::new("__among_words(value: int, #listed: u64...) -> u64", AMONG, |call| {
            Ok(among_words(call.u64_constants(), true))
        }),
        Node::new("__among_floats(value: f64, #listed: f64...) -> u64", AMONG, |call| {
            // Adding 0 gives both zeros the same bits.
            let listed: FxHashSet<_> =
                call.f64_constants().filter(|x| !x.is_nan()).map(|x| (x + 0.0).to_bits()).collect();
            Ok(Body::new(move |x: f64| u64::from(listed.contains(&(x + 0.0).to_bits()))))
        }),
        Node::new("__among_texts(value: str, #listed: str...) -> u64", AMONG, |call| {
            Ok(among_texts(call.str_constants(), true))
        }),
    ];
    nodes.extend(among.map(|node| node.giving(|_| Carries::truth()).ours()));
    let others = [
        Node::with_body(
            "__without_loose_commas(json: str) -> str",
            "The JSON text, less each comma that has no item on one side of it.",
            Body::writer(without_loose_commas),
        )
        .linear(8.0, 1.0),
        Node::new("__refused(#why: str) -> u64", "Stands for stored text that is no longer a program.", |call| {
            Err(call.str(0).into())
        }),
    ];
    nodes.extend(others.map(Node::ours));
    #[cfg(feature = "json")]
    nodes.push(json_scalar());
}

/// A comma goes with the white space after it.
fn without_loose_commas(out: &mut String, json: &str) {
    let is_space = |character| matches!(character, ' ' | '\t' | '\n' | '\r');
    let (bytes, mut copied, mut at) = (json.as_bytes(), 0, 0);
    let (mut in_string, mut follows_item) = (false, false);
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'\\' if in_string => at += 1,
            b'"' => (in_string, follows_item) = (!in_string, true),
            _ if in_string || is_space(byte.into()) => {}
            b',' => {
                let rest = json[at..].trim_start_matches(is_space);
                if !follows_item || rest.starts_with([',', ']', '}']) {
                    out.push_str(&json[copied..at - 1]);
                    at = json.len() - rest.len();
                    copied = at;
                }
            }
            _ => follows_item = !matches!(byte, b'[' | b'{'),
        }
    }
    out.push_str(&json[copied..]);
}

#[cfg(feature = "json")]
fn json_scalar() -> Node {
    use serde_json::Value as Json;

    use crate::value::ValueRef;

    let body = Body::variadic(|wires, results| {
        let ValueRef::Json(json) = wires.get(0) else { return Ok(()) };
        let scalar = match &**json {
            Json::Bool(truth) => Some(ValueRef::Bool(*truth)),
            Json::String(text) => Some(ValueRef::Str(text)),
            _ => json
                .as_u64()
                .map(ValueRef::U64)
                .or(json.as_i64().map(ValueRef::I64))
                .or(json.as_f64().map(ValueRef::F64)),
        };
        scalar.map(|scalar| results.set(0, scalar)).ok_or("expected a JSON number, string or boolean")
    });
    let node = Node::with_body("__json_scalar(value: json) -> dyn", "The value of a JSON scalar, for a `where`.", body)
        .passing_on();
    node.of_feature("json").ours()
}
