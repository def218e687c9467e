//! Declares the nodes that read a data file.

use std::sync::Arc;

use super::texts::Texts;
use super::{Answer, Kind, NODES, request};
use crate::diagnostic::Cost;
use crate::nodes::library::primitives::{Divisor, LONGEST_INLINE_LIST, constant_word, cycled_strings};
use crate::nodes::{Body, Call, Need, Node};

pub(in crate::nodes::library) fn add(nodes: &mut Vec<Node>) {
    nodes.extend(NODES.map(|(kind, signature, doc)| {
        let set_up = move |call: &Call| set_up(kind, call).map_err(|why| format!("`{}`: {why}", call.str(0)));
        Node::new(signature, doc, set_up).needs(Need::Files)
    }));
}

fn set_up(kind: Kind, call: &Call) -> Result<Body, String> {
    let outside = &call.build.outside;
    if let Some(body) = outside.stand_in() {
        return Ok(body);
    }
    // To find the file, and to see that it is granted.
    call.spend(Cost::of_work(100_000.0))?;
    let path = outside.access.file_to_read(call.str(0)).map_err(|refusal| refusal.message)?;
    match outside.data_files.answer_to(&path, request(kind, call.constants()), call.limits(), &outside.purse)? {
        Answer::Count(count) => Ok(constant_word(count)),
        Answer::Entries(texts) => entry_body(call, texts)?.ok_or_else(|| "it holds no data".into()),
    }
}

/// The body that gives the entry at `input % count`, if there is any.
fn entry_body(call: &Call, texts: Arc<Texts>) -> Result<Option<Body>, String> {
    let count = Divisor::new(texts.len() as u64);
    if texts.len() <= LONGEST_INLINE_LIST {
        // Each call has a copy, and its code another.
        call.spend(Cost::new(6.0, 3.0) * texts.bytes() as f64 + Cost::new(150.0, 128.0) * texts.len() as f64)?;
        return Ok(cycled_strings(call, (0..texts.len()).map(|index| texts.get(index)).collect()));
    }
    call.copies_at_most(texts.longest());
    let body = |count: Divisor| Body::writer(move |out: &mut String, n: u64| out.push_str(texts.get(count.index(n))));
    Ok(count.map(body))
}
