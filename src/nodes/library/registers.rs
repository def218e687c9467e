//! Sixteen bytes, computed on lane by lane.

use bytemuck::{Pod, cast};

use super::nan::{narrow, narrow_inline, one_nan, one_wide_nan, one_wide_nan_inline};
use crate::codegen::micro::{Int, Lane, LaneOp, Lanes};
use crate::nodes::{Body, Call, Expansion, Node};

type Register = [u8; 16];

const NO_SUCH_LANE: &str = "there is no lane of that index";

fn lanewise<T: Pod>(shape: (&str, &str, Lane), op: LaneOp, apply: impl Fn(T, T) -> T + Send + Sync + 'static) -> Node {
    let body = Body::new(move |a: Register, b: Register| {
        let (mut a, b): (u128, u128) = (cast(a), cast(b));
        let others = bytemuck::cast_slice::<u128, T>(std::slice::from_ref(&b));
        for (lane, &other) in bytemuck::cast_slice_mut::<u128, T>(std::slice::from_mut(&mut a)).iter_mut().zip(others) {
            *lane = apply(*lane, other);
        }
        cast::<u128, Register>(a)
    });
    lanewise_node(shape, op, body)
}

#[inline(never)]
fn lanewise_node((name, view, lane): (&str, &str, Lane), op: LaneOp, body: Body) -> Node {
    let (verb, doc) = match op {
        LaneOp::Add => ("add", "The sum in each lane. Integers wrap."),
        LaneOp::Sub => ("sub", "The difference in each lane. Integers wrap."),
        LaneOp::Mul => ("mul", "The product in each lane. Integers wrap."),
    };
    let body = body.expand(move |e| e.give(e.lanes(0).lanewise(op, lane, e.lanes(1))));
    Node::with_body(&format!("reg_{verb}_{name}(a: {view}, b: {view}) -> {view}"), doc, body)
}

macro_rules! integer_lanes {
    ($nodes:ident, $($type:ident $count:literal $lane:ident,)*) => {$(
        let shape = (stringify!($type), concat!("reg_", stringify!($type), "x", $count), Lane::$lane);
        $nodes.extend([
            lanewise(shape, LaneOp::Add, $type::wrapping_add),
            lanewise(shape, LaneOp::Sub, $type::wrapping_sub),
            lanewise(shape, LaneOp::Mul, $type::wrapping_mul),
            Node::with_body(
                &format!("reg_splat_{}(k: u64) -> {}", shape.0, shape.1),
                "The low bits of `k` in every lane.",
                Body::new(|k: u64| cast::<_, Register>([k as $type; $count]))
                    .expand(|e| e.give(e.int(0).splat(Lane::$lane))),
            ),
        ]);
    )*};
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    integer_lanes!(nodes, i8 16 I8, i16 8 I16, i32 4 I32, i64 2 I64,);
    let (single, double) = (("f32", "reg_f32x4", Lane::F32), ("f64", "reg_f64x2", Lane::F64));
    nodes.extend([
        lanewise(single, LaneOp::Add, |a: f32, b| one_nan(a + b)),
        lanewise(single, LaneOp::Sub, |a: f32, b| one_nan(a - b)),
        lanewise(single, LaneOp::Mul, |a: f32, b| one_nan(a * b)),
        lanewise(double, LaneOp::Add, |a: f64, b| one_wide_nan(a + b)),
        lanewise(double, LaneOp::Sub, |a: f64, b| one_wide_nan(a - b)),
        lanewise(double, LaneOp::Mul, |a: f64, b| one_wide_nan(a * b)),
        Node::with_body(
            "reg_splat_f32(k: f64) -> reg_f32x4",
            "`k`, rounded to `f32`, in every lane.",
            Body::new(|k: f64| cast::<_, Register>([narrow(k); 4]))
                .expand(|e| e.give(narrow_inline(e.float(0)).splat(Lane::F32))),
        ),
        Node::with_body(
            "reg_splat_f64(k: f64) -> reg_f64x2",
            "`k` in both lanes.",
            Body::new(|k: f64| cast::<_, Register>([one_wide_nan(k); 2]))
                .expand(|e| e.give(one_wide_nan_inline(e.float(0)).splat(Lane::F64))),
        ),
        Node::with_body(
            "reg_dot_f32(a: reg_f32x4, b: reg_f32x4) -> f64",
            "The dot product, summed in pairs as `f32`.",
            Body::new(|a: Register, b: Register| {
                let (a, b): ([f32; 4], [f32; 4]) = (cast(a), cast(b));
                f64::from((a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3]))
            })
            .expand(dot_inline),
        ),
        Node::new(
            "reg_shuffle_bytes(x: reg128, #indices: u64... in 0..=15) -> reg128",
            "The bytes of `x` at 16 indices.",
            shuffle_bytes,
        ),
        Node::with_body(
            "reg_gather_f32(v: vec_f32, offset: u64) -> reg_f32x4",
            "Four elements, from `offset` on. Fails if there are fewer.",
            Body::new(|vector: &[f32], offset: u64| {
                let lanes = usize::try_from(offset).ok().and_then(|offset| vector.get(offset..)?.first_chunk::<4>());
                lanes.copied().map(cast::<_, Register>).ok_or("there are not four elements from that offset on")
            })
            .expand(|e| {
                let (length, lanes) = e.four_singles(0, e.int(1));
                e.fail_if((length - e.int(1).min(length)).lt(4));
                e.give(lanes);
            }),
        )
        .of_any_size(),
        Node::with_body(
            "vec_to_reg_f32(v: vec_f32) -> reg_f32x4",
            "The elements. Fails unless there are four.",
            Body::new(|vector: &[f32]| {
                <[f32; 4]>::try_from(vector).map(cast::<_, Register>).map_err(|_| "expected four elements")
            })
            .expand(|e| {
                let (length, lanes) = e.four_singles(0, e.word(0));
                e.fail_if(length.ne(4));
                e.give(lanes);
            }),
        )
        .of_any_size(),
        Node::with_body(
            "reg_to_vec_f32(r: reg_f32x4) -> vec_f32",
            "The four lanes.",
            Body::writer(|out: &mut Vec<f32>, register: Register| out.extend(cast::<_, [f32; 4]>(register)))
                .expand(|e| e.give(e.lanes(0))),
        )
        .giving_bytes(16),
    ]);
    add_lane_access(nodes);
}

fn add_lane_access(nodes: &mut Vec<Node>) {
    const DOC: &str = "Lane `i`. Fails if there is none.";
    nodes.extend([
        Node::with_body(
            "reg_lane_f32(r: reg_f32x4, i: u64) -> f64",
            DOC,
            Body::new(|register: Register, index: u64| lane::<f32, 4>(cast(register), index).map(f64::from))
                .expand(|e| e.give((lane_inline(e, 32) & 0xffff_ffff).widen_f32())),
        ),
        Node::with_body(
            "reg_lane_i16(r: reg_i16x8, i: u64) -> i16",
            DOC,
            Body::new(|register: Register, index: u64| lane::<i16, 8>(cast(register), index))
                .expand(|e| e.give((lane_inline(e, 16) << 48).signed_shr(48))),
        ),
        Node::with_body(
            "reg_lane_i64(r: reg_i64x2, i: u64) -> i64",
            DOC,
            Body::new(|register: Register, index: u64| lane::<i64, 2>(cast(register), index))
                .expand(|e| e.give(lane_inline(e, 64))),
        ),
        Node::with_body(
            "reg_with_lane_f32(r: reg_f32x4, i: u64, v: f64) -> reg_f32x4",
            "The register with `v` in lane `i`. Fails if there is no such lane.",
            Body::new(|register: Register, index: u64, value: f64| {
                let mut lanes: [u32; 4] = cast(register);
                lane(lanes, index).map(|_| {
                    lanes[index as usize] = narrow(value).to_bits();
                    cast::<_, Register>(lanes)
                })
            })
            .expand(|e| {
                let (register, index) = (e.lanes(0), e.int(1));
                let change = ((lane_inline(e, 32) & 0xffff_ffff) ^ narrow_inline(e.float(2))) << (index * 32);
                let [low, high] = [index.lt(2).select(change, 0), index.lt(2).select(0, change)];
                e.give((register.low_half() ^ low).join(register.high_half() ^ high));
            }),
        ),
    ]);
}

fn lane<T: Copy, const N: usize>(lanes: [T; N], index: u64) -> Result<T, &'static str> {
    usize::try_from(index).ok().and_then(|index| lanes.get(index).copied()).ok_or(NO_SUCH_LANE)
}

/// A word whose low `bits` are the lane of the first wire that the second names.
fn lane_inline<'b>(e: &Expansion<'b>, bits: u64) -> Int<'b> {
    let (register, index) = (e.lanes(0), e.int(1));
    e.fail_if(index.ge(128 / bits));
    let half = index.lt(64 / bits).select(register.low_half(), register.high_half());
    if bits == 64 { half } else { half >> (index * bits) }
}

fn dot_inline(e: &Expansion) {
    let products = e.lanes(0).lanewise(LaneOp::Mul, Lane::F32, e.lanes(1));
    let odd: Lanes = (products.low_half() >> 32).join(products.high_half() >> 32);
    let pairs = products.lanewise(LaneOp::Add, Lane::F32, odd);
    let sum = pairs.lanewise(LaneOp::Add, Lane::F32, pairs.high_half().splat(Lane::I64));
    e.give((sum.low_half() & 0xffff_ffff).widen_f32());
}

fn shuffle_bytes(call: &Call) -> Result<Body, String> {
    let indices: Vec<u8> = call.u64_constants().map(|index| index as u8).collect();
    let indices = Register::try_from(indices).map_err(|found| format!("expected 16 indices, found {}", found.len()))?;
    Ok(Body::new(move |bytes: Register| indices.map(|index| bytes[usize::from(index % 16)]))
        .expand(move |e| e.give(e.lanes(0).shuffle_bytes(indices))))
}
