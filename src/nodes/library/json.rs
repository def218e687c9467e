//! Nodes that build and read JSON trees.

use serde_json::{Map, Value as Tree};

use super::adapters;
use super::bills;
use super::primitives::{TextLimit, only};
use crate::nodes::template::widened;
use crate::nodes::{Arguments, Bill, Body, Call, JsonBuilder, Need, Node, Refusal, Shape, Sizes};
use crate::value::{
    JSON_MEMBER_SIZE, JSON_NODE_SIZE, JSON_TOO_DEEP, JSON_TOO_LARGE, PortType, ValueRef, read_json, write_base64,
    write_json_tree,
};

type Built<T = Tree> = Result<T, &'static str>;

const NOT_AN_OBJECT: &str = "expected a JSON object; `json_with` makes one of a value";

/// How much more a tree may grow. Without a bound a chain of these nodes could outgrow memory, or the stack that
/// copies, writes and drops the tree.
#[derive(Clone, Copy)]
struct Room {
    bytes: usize,
    depth: usize,
}

impl Room {
    fn of(call: &Call) -> Self {
        Self { bytes: call.limits().json_bytes, depth: call.limits().nesting }
    }

    fn spend(&mut self, bytes: usize) -> Built<()> {
        self.bytes = self.bytes.checked_sub(size_of::<Tree>() + bytes).ok_or(JSON_TOO_LARGE)?;
        Ok(())
    }

    /// Makes room for `tree` inside `depth` containers.
    fn take(&mut self, tree: &Tree, depth: usize) -> Built<()> {
        if depth > self.depth {
            return Err(JSON_TOO_DEEP);
        }
        self.spend(tree.as_str().map_or(0, str::len))?;
        match tree {
            Tree::Array(items) => items.iter().try_for_each(|item| self.take(item, depth + 1)),
            Tree::Object(members) => members.iter().try_for_each(|(key, member)| {
                self.spend(key.len())?;
                self.take(member, depth + 1)
            }),
            _ => Ok(()),
        }
    }

    fn child(&mut self, port: PortType, value: ValueRef) -> Built {
        let tree = tree_of(port, value);
        self.take(&tree, 1).map(|()| tree)
    }

    fn merge(&mut self, source: &Tree, into: &mut Map<String, Tree>) -> Built<()> {
        let members = match source {
            Tree::Object(members) => members,
            Tree::Null => return Ok(()),
            _ => return Err(NOT_AN_OBJECT),
        };
        self.take(source, 0)?;
        into.extend(members.iter().map(|(key, member)| (key.clone(), member.clone())));
        Ok(())
    }
}

/// The JSON form, but with bytes as base64.
fn tree_of(port: PortType, value: ValueRef) -> Tree {
    if let ValueRef::Bytes(bytes) = value {
        let mut text = String::new();
        write_base64(bytes, &mut text);
        text.into()
    } else {
        widened(port, value).to_json()
    }
}

/// The cost of a container that holds the JSON form of each wire.
fn of_container(sizes: Sizes) -> Bill {
    bills::of_tree(JSON_NODE_SIZE as f64 + (0..sizes.count()).map(|wire| bills::tree_size(sizes, wire)).sum::<f64>())
}

fn from_wires(call: &Call, build: impl Fn(Room, Arguments) -> Built + Send + Sync + 'static) -> Body {
    let room = Room::of(call);
    call.cost(of_container);
    call.weigh(30.0 * call.wires().len() as f32);
    Body::variadic(move |arguments, results| build(room, arguments).map(|tree| results.set_tree(0, tree)))
}

/// The body that reads JSON text.
fn parser(call: &Call) -> Body {
    let Room { bytes, depth } = Room::of(call);
    Body::new(move |text: &str| read_json(text, depth, bytes))
}

fn json_object(call: &Call) -> Result<Body, Refusal> {
    if let Some(port) = call.wires().iter().find(|port| !matches!(port, PortType::Json | PortType::Dyn)) {
        let cause = format!("expected JSON objects, found a value of type {port}");
        return Err(Refusal::new(cause).fix("write `json_with(\"KEY\", VALUE)`"));
    }
    Ok(from_wires(call, |mut room, parts| {
        let mut object = Map::new();
        for part in parts.iter() {
            let ValueRef::Json(tree) = part else { return Err(NOT_AN_OBJECT) };
            room.merge(tree, &mut object)?;
        }
        Ok(object.into())
    })
    .shaped(Shape::Json(JsonBuilder::Merged)))
}

fn cell_as_i32(cell: &Tree) -> Built<i32> {
    let number = match cell {
        Tree::String(text) => text.trim().parse().ok(),
        _ => cell.as_f64().filter(|&x| f64::from(x as i32) == x).map(|x| x as i32),
    };
    number.ok_or("a row's member is not an integer that fits i32")
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    let builders = [
        Node::new(
            "to_json(input: any) -> json",
            "The value as JSON: `None` is `null`, bytes are base64, and a string stays a string.",
            |call| {
                let port = call.wires()[0];
                let body = Body::new(move |value: Option<ValueRef>| tree_of(port, value.unwrap_or(ValueRef::None)));
                Ok(body.shaped(Shape::Json(JsonBuilder::Value)))
            },
        )
        .weighing(50)
        .costing(|sizes| bills::of_tree(bills::tree_size(sizes, 0))),
        Node::new(
            "json_with(#key: str, value: any) -> json",
            "An object of one member, as `to_json` makes it.",
            |call| {
                let (key, room, port) = (call.str(0).to_owned(), Room::of(call), call.wires()[0]);
                let member = (JSON_NODE_SIZE + JSON_MEMBER_SIZE + key.len()) as f64;
                call.cost(move |sizes| bills::of_tree(member + bills::tree_size(sizes, 0)));
                let body = Body::new(move |value: Option<ValueRef>| {
                    { room }.child(port, value.unwrap_or(ValueRef::None)).map(|member| {
                        let mut object = Map::with_capacity(1);
                        object.insert(key.clone(), member);
                        Tree::Object(object)
                    })
                });
                Ok(body.shaped(Shape::Json(JsonBuilder::Member(call.str(0).into()))))
            },
        )
        .weighing(50),
        Node::new("json_array(values: any...) -> json", "An array of the values, as `to_json` makes them.", |call| {
            let ports = call.wires().to_vec();
            let array = move |mut room: Room, values: Arguments| {
                values.iter().zip(&ports).map(|(value, &port)| room.child(port, value)).collect()
            };
            Ok(from_wires(call, array).taking_none().shaped(Shape::Json(JsonBuilder::Array)))
        }),
        Node::checked(
            "json_object(parts: any...) -> json",
            "One object with the members of each wire, which is an object or `null`. A later member replaces one of its name.",
            json_object,
        ),
        Node::new(
            "json_merge(left: json, right: json) -> json",
            "`left`, with the members of `right` set in it. Fails unless both are objects, or `right` is `null`.",
            |call| {
                let room = Room::of(call);
                let body = Body::new(move |left: &Tree, right: &Tree| -> Built {
                    if right.is_null() {
                        return Ok(left.clone());
                    }
                    let members = left.as_object().ok_or(NOT_AN_OBJECT)?;
                    let mut object = Map::with_capacity(members.len() + right.as_object().map_or(0, Map::len));
                    let mut room = room;
                    room.merge(left, &mut object)?;
                    room.merge(right, &mut object).map(|()| object.into())
                });
                Ok(body.shaped(Shape::Json(JsonBuilder::Merged)))
            },
        )
        .costing(of_container),
        Node::new(
            "json_field(input: json, #key: str) -> json",
            "The member named `key`, or `null`. Fails on an array.",
            |call| {
                let key = call.str(0).to_owned();
                call.work(key.len() as f64);
                Ok(Body::new(move |tree: &Tree| match tree {
                    Tree::Array(_) => Err("a JSON array has no named members"),
                    _ => Ok(tree.get(&key).cloned().unwrap_or_default()),
                }))
            },
        )
        .costing(|sizes| bills::of_tree(bills::tree_size(sizes, 0))),
        Node::new(
            "str_to_json(input: str) -> json",
            "The parsed text. Fails if it is not JSON, or if an integer would lose digits.",
            |call| Ok(parser(call)),
        )
        .costing(|sizes| bills::of_reading_json(sizes.of(0))),
    ];
    nodes.extend(builders.map(|node| node.needs(Need::Allocation)));
    nodes.extend([
        adapters::declare("json_to_str", PortType::Json, PortType::Str),
        adapters::declare("str_to_vec_i32", PortType::Str, PortType::VecI32),
        adapters::declare("str_to_vec_i64", PortType::Str, PortType::VecI64),
        adapters::declare("str_to_vec_f32", PortType::Str, PortType::VecF32).of_later_polydat(),
        adapters::declare("str_to_vec_f64", PortType::Str, PortType::VecF64),
        Node::new("json_to_str_pretty(input: json) -> str", "JSON text, indented by two spaces a level.", |call| {
            let limit = TextLimit::of_wire(call);
            // A container has two lines, each indented by two spaces a level.
            let deepest = call.limits().nesting as f64;
            call.cost(move |sizes| {
                let nodes = sizes.of(0) / JSON_NODE_SIZE as f64;
                let (text, indents) = (bills::of_text(sizes, 0), 4.0 * nodes * nodes.min(deepest));
                Bill::new(text.work + 3.0 * indents, text.size + indents).with_scratch(2.0 * (text.size + indents))
            });
            Ok(Body::with_scratch(move |bytes: &mut Vec<u8>, arguments, results| {
                bytes.clear();
                if let ValueRef::Json(tree) = arguments.get(0) {
                    // Neither a tree nor a `Vec` can make this fail.
                    _ = serde_json::to_writer_pretty(&mut *bytes, &**tree);
                }
                limit.check(bytes.len()).map(|()| results.set(0, ValueRef::Str(str::from_utf8(bytes).unwrap_or(""))))
            }))
        }),
        Node::new(
            "body_column_i32(body: any, #column: str) -> vec_i32",
            "The numbers in one column of JSON rows: an array, an object's `rows`, or one object. A row without the member is skipped, and a member that is no `i32` fails.",
            |call| {
                let column = call.str(0).to_owned();
                // Each row hashes the column's name.
                let work = 3.0 + column.len() as f64 / JSON_NODE_SIZE as f64;
                call.cost(move |sizes| Bill::new(work * sizes.total(), sizes.total() / 16.0));
                Ok(Body::writer(move |out: &mut Vec<i32>, body: Option<ValueRef>| {
                    let Some(ValueRef::Json(tree)) = body else { return Ok(()) };
                    let rows = tree.as_array().or_else(|| tree.get("rows")?.as_array());
                    let rows = rows.map_or(std::slice::from_ref(&**tree), Vec::as_slice);
                    for cell in rows.iter().filter_map(|row| row.get(&column)) {
                        out.push(cell_as_i32(cell)?);
                    }
                    Built::Ok(())
                }))
            },
        ),
    ]);
}

/// Appends the strings, numbers and booleans of `tree`, one a line.
pub(super) fn write_leaves(tree: &Tree, out: &mut String) {
    fn write_lines(tree: &Tree, out: &mut String) {
        match tree {
            Tree::Null => return,
            Tree::Array(items) => return items.iter().for_each(|item| write_lines(item, out)),
            Tree::Object(members) => return members.values().for_each(|member| write_lines(member, out)),
            Tree::String(text) => out.push_str(text),
            _ => write_json_tree(tree, out),
        }
        out.push('\n');
    }
    write_lines(tree, out);
    out.pop();
}

/// The one value of a result of one row and one column.
pub(super) fn only_leaf(tree: &Tree) -> Built<ValueRef<'_>> {
    let row = tree.as_array().map_or(Some(tree), |rows| only(rows.iter())).ok_or("expected exactly one row")?;
    let cell = row.as_object().map_or(Some(row), |cells| only(cells.values())).ok_or("expected exactly one column")?;
    (cell.as_str().map(ValueRef::Str))
        .or(cell.as_bool().map(ValueRef::Bool))
        .or(cell.as_u64().map(ValueRef::U64))
        .or(cell.as_i64().map(ValueRef::I64))
        .or(cell.as_f64().map(ValueRef::F64))
        .ok_or("expected a string, a number or a boolean")
}
