//! Rearranging lanes and bits.

use oxalis_ir::{BinaryOp, Builder, CastOp, Op, Scalar, Value};
use smallvec::SmallVec;

use super::forms::Parts;

/// Some lanes of a vector, in any order.
pub fn pick(out: &mut Builder<'_>, vector: Value, lanes: impl Iterator<Item = u8>) -> Value {
    let picks: SmallVec<[u8; 64]> = lanes.collect();
    let ty = out.ty(vector);
    match picks[..] {
        _ if picks.iter().copied().eq(0..ty.lanes) => vector,
        [only] => out.extract(vector, only),
        _ if !ty.is_vector() => out.splat(picks.len() as u8, vector),
        _ => out.shuffle(vector, vector, &picks),
    }
}

/// A run of lanes.
pub fn slice(out: &mut Builder<'_>, vector: Value, first: u8, count: u8) -> Value {
    pick(out, vector, first..first + count)
}

/// Repeats each lane until there are `lanes` in all.
pub fn repeat_lanes(out: &mut Builder<'_>, vector: Value, lanes: u8) -> Value {
    let times = lanes / out.ty(vector).lanes;
    pick(out, vector, (0..lanes).map(|lane| lane / times))
}

/// Joins values of one type end to end.
pub fn concat(out: &mut Builder<'_>, pieces: &[Value]) -> Value {
    let lanes = out.ty(pieces[0]).lanes;
    if lanes == 1 || pieces.len() == 1 {
        return out.build(pieces);
    }
    let half = pieces.len().next_power_of_two() / 2;
    let (low, high) = (concat(out, &pieces[..half]), concat(out, &pieces[half..]));
    let (low_lanes, high_lanes) = (out.ty(low).lanes, out.ty(high).lanes);
    let high = pick(out, high, (0..low_lanes).map(|lane| lane.min(high_lanes - 1)));
    out.shuffle(low, high, &(0..low_lanes + high_lanes).collect::<SmallVec<[u8; 64]>>())
}

/// Lays components out as in memory: all of the first lane's, then all of the next lane's.
pub fn interleave(out: &mut Builder<'_>, components: &[Value]) -> Value {
    let (count, lanes) = (components.len() as u8, out.ty(components[0]).lanes);
    let joined = concat(out, components);
    pick(out, joined, (0..count * lanes).map(|index| index % count * lanes + index / count))
}

/// The reverse of [`interleave`].
pub fn deinterleave(out: &mut Builder<'_>, vector: Value, count: u8) -> Parts {
    let lanes = out.ty(vector).lanes / count;
    (0..count).map(|component| pick(out, vector, (0..lanes).map(|lane| lane * count + component))).collect()
}

/// Combines all the lanes of a vector, whose length is a power of two.
pub fn reduce(out: &mut Builder<'_>, op: BinaryOp, mut vector: Value) -> Value {
    while out.ty(vector).is_vector() {
        let half = out.ty(vector).lanes / 2;
        let (low, high) = (slice(out, vector, 0, half), slice(out, vector, half, half));
        vector = out.binary(op, low, high);
    }
    vector
}

/// A cast that reads through a truncation, since packing lanes and unpacking them again is slow.
pub fn convert(out: &mut Builder<'_>, op: CastOp, to: Scalar, value: Value) -> Value {
    let (narrow, signed) = (out.ty(value).elem, matches!(op, CastOp::SExt | CastOp::SToF));
    let widens = matches!(op, CastOp::ZExt | CastOp::SExt | CastOp::UToF | CastOp::SToF);
    let mut whole = match (&out[value].op, &out[value].args[..]) {
        (Op::Cast(CastOp::Trunc), &[whole])
            if widens && out.ty(whole).elem == Scalar::I32 && to.bits() >= 32 =>
        {
            whole
        }
        _ => return out.cast(op, to, value),
    };
    if signed {
        whole = out.binary_constant(BinaryOp::Shl, whole, (32 - narrow.bits()).into());
        whole = out.binary_constant(BinaryOp::AShr, whole, (32 - narrow.bits()).into());
    } else {
        whole = out.binary_constant(BinaryOp::And, whole, narrow.ones());
    }
    match to {
        Scalar::I32 => whole,
        Scalar::I64 => out.cast(op, to, whole),
        _ => out.cast(CastOp::SToF, to, whole),
    }
}

/// Reads the bytes of some components as components of another size.
pub fn recut(out: &mut Builder<'_>, components: &[Value], to: Scalar) -> Parts {
    let from = out.ty(components[0]);
    let integer = |elem: Scalar| Scalar::int(elem.bits()).expect("bools are never bitcast");
    let (old, new) = (from.elem.bits(), to.bits());
    let mut results = Parts::new();
    for group in components.chunks((new / old).max(1) as usize) {
        if old == new {
            results.push(group[0]);
            continue;
        }
        let bits: Parts =
            group.iter().map(|&part| out.bitcast(from.with_elem(integer(from.elem)), part)).collect();
        let shift = |out: &mut Builder<'_>, op, value, count: u32| match count {
            0 => value,
            _ => out.binary_constant(op, value, count.into()),
        };
        for index in 0..old / new {
            let low = shift(out, BinaryOp::LShr, bits[0], index * new);
            results.push(out.cast(CastOp::Trunc, integer(to), low));
        }
        if new > old {
            let mut whole = None;
            for (index, part) in (0..).zip(bits) {
                let extended = convert(out, CastOp::ZExt, integer(to), part);
                let placed = shift(out, BinaryOp::Shl, extended, index * old);
                whole = Some(whole.map_or(placed, |whole| out.binary(BinaryOp::Or, whole, placed)));
            }
            results.extend(whole);
        }
    }
    results.into_iter().map(|part| out.bitcast(from.with_elem(to), part)).collect()
}
