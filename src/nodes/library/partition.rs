//! Partitions, partition lists and `streamer`.

use std::sync::Arc;

use crate::diagnostic::Cost;
use crate::nodes::{Bill, Body, Need, Node};
use crate::syntax::Parser;
use crate::traversal::Producer;
use crate::value::numeric::mix;
use crate::value::{Extension, OPAQUE_SIZE, Partition, PartitionList};

type Outcome<T> = Result<T, &'static str>;

fn partition(value: &dyn Extension) -> Outcome<&Partition> {
    value.downcast_ref().ok_or("expected a partition, found another extension value")
}

fn list(value: &dyn Extension) -> Outcome<&PartitionList> {
    value.downcast_ref().ok_or("expected a partition list, found another extension value")
}

fn boxed(value: impl Extension) -> Arc<dyn Extension> {
    Arc::new(value)
}

fn occupied(value: &dyn Extension) -> Outcome<&Partition> {
    Some(partition(value)?).filter(|partition| partition.size() > 0).ok_or("the partition is empty")
}

fn wrapped(number: u64, value: &dyn Extension) -> Outcome<u64> {
    occupied(value).map(|partition| partition.start + number % partition.size())
}

fn label(name: &str, doc: &str, read: fn(&Partition) -> u64) -> Node {
    Node::function(&format!("{name}(partition: ext) -> u64"), doc, move |value: &dyn Extension| {
        partition(value).map(read)
    })
    .of_any_size()
}

/// For each partition of a list: the work of making it twice, and the bytes that it takes on the way.
const PARTITION: Cost = Cost::new(400.0, 128.0);

fn of_partitions(count: f64, spec_length: f64) -> Bill {
    let bill = Bill::new(2000.0 + PARTITION.work * count + 100.0 * spec_length, OPAQUE_SIZE as f64 * count.max(1.0));
    bill.with_scratch(PARTITION.bytes * count + 32.0 * spec_length)
}

fn most_partitions(most: Cost) -> usize {
    (most.work / PARTITION.work).min(most.bytes / (PARTITION.bytes + OPAQUE_SIZE as f64)) as usize
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    nodes.extend([
        Node::new(
            "partitions(spec: str, #extent: u64 = 100) -> ext",
            "The partitions that a spec cuts an extent into.",
            |call| {
                let (extent, limit) = (call.u64(0), call.limits().partitions);
                call.cost(move |sizes| of_partitions(limit as f64, sizes.of(0)).sure_of(100.0 * sizes.of(0)));
                call.cost_closely(move |wires, most| {
                    let spec = wires.get(0).as_str().unwrap_or("");
                    if !of_partitions(0.0, spec.len() as f64).fits(most) {
                        return of_partitions(0.0, spec.len() as f64);
                    }
                    let affordable = most_partitions(most).min(limit);
                    let count = match PartitionList::resolve_within(spec, extent, affordable) {
                        Ok(list) => list.len(),
                        Err(error) if error.is_too_many() && affordable < limit => affordable + 1,
                        // It fails as it is, and then ends the row.
                        Err(_) => 0,
                    };
                    of_partitions(count as f64, spec.len() as f64)
                });
                Ok(Body::new(move |spec: &str| PartitionList::resolve_within(spec, extent, limit).map(boxed)))
            },
        )
        .needs(Need::Allocation),
        Node::function(
            "partition_count(list: ext) -> u64",
            "How many partitions a list holds.",
            |value: &dyn Extension| list(value).map(|list| list.len() as u64),
        )
        .of_any_size(),
        Node::function(
            "partition_at(list: ext, i: u64) -> ext",
            "Partition `i` of a list, in visiting order. Fails past the end.",
            |value: &dyn Extension, index: u64| -> Outcome<_> {
                let found =
                    usize::try_from(index).ok().and_then(|index| list(value).map(|list| list.get(index)).transpose());
                Ok(boxed(*found.ok_or("the index is past the end of the list")??))
            },
        )
        .giving_bytes(OPAQUE_SIZE)
        .needs(Need::Allocation),
        label("cardinality", "How many ordinals a partition holds.", Partition::size),
        label("start_of", "A partition's first ordinal.", |partition| partition.start),
        label("end_of", "One past a partition's last ordinal.", |partition| partition.end),
        label("idx_of", "A partition's number among those it was made with.", |partition| partition.idx),
        label("count_of", "How many partitions were made with this one.", |partition| partition.count),
        Node::function(
            "mod_in(n: u64, partition: ext) -> u64",
            "Wraps `n` into a partition. Fails if it is empty.",
            |number: u64, value: &dyn Extension| wrapped(number, value),
        )
        .of_any_size(),
        Node::function(
            "at(partition: ext, i: u64) -> u64",
            "Ordinal `i` of a partition. Fails past the end.",
            |value: &dyn Extension, index: u64| -> Outcome<_> {
                let partition = partition(value)?;
                (index < partition.size())
                    .then(|| partition.start + index)
                    .ok_or("the index is past the end of the partition")
            },
        )
        .of_any_size(),
        Node::function(
            "clamp_in(n: u64, partition: ext) -> u64",
            "The partition's ordinal that is nearest to `n`. Fails if it is empty.",
            |number: u64, value: &dyn Extension| {
                occupied(value).map(|partition| number.clamp(partition.start, partition.end - 1))
            },
        )
        .of_any_size(),
        Node::function(
            "random_in(partition: ext, seed: u64 @counter) -> u64",
            "An ordinal of a partition, chosen by the hash of `seed`. Fails if it is empty.",
            |value: &dyn Extension, seed: u64| wrapped(mix(seed), value),
        )
        .of_any_size(),
        Node::new(
            "subdivide(partition: ext, n: u64) -> ext",
            "A partition cut evenly into `n`. Fails unless `n` is from 1 to its size.",
            |call| {
                let limit = call.limits().partitions;
                call.cost(move |sizes| of_partitions(sizes.of(1).min(limit as f64), 0.0));
                Ok(Body::new(move |value: &dyn Extension, parts: u64| {
                    partition(value)?.subdivide(parts, limit).map(boxed).map_err(|error| error.0)
                }))
            },
        )
        .needs(Need::Allocation),
        Node::new(
            "streamer(#spec: str) -> ext",
            "A comprehension as a value that can be shown but not traversed.",
            |call| {
                let length = call.str(0).len();
                call.spend(Cost::new(200.0, 100.0) * length as f64)?;
                call.copies_at_most(OPAQUE_SIZE + length);
                let arena = bumpalo::Bump::new();
                let parser =
                    Parser::new(&arena, call.str(0), Default::default(), Default::default(), call.limits().nesting);
                if let Some(name) = parser.whole_header().map_err(|fault| fault.message)?.producer() {
                    return Err(format!("expected `NAME in SOURCE`, found `{}`", name.text));
                }
                let producer = boxed(Producer::of_text(format!("for {}", call.str(0))));
                Ok(Body::new(move || producer.clone()))
            },
        ),
    ]);
}
