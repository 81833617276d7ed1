//! The operations that reach outside the registers: memory, atomics and host functions.

use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, fence};

use oxalis_ir::{Inst, Op, Scalar, Type, eval};

/// Reads one element.
///
/// # Safety
/// The address must be readable for the element's size.
pub unsafe fn read(address: u64, ty: Scalar) -> u64 {
    // SAFETY: as the caller promises.
    unsafe {
        match ty.bytes() {
            1 => (address as *const u8).read().into(),
            2 => (address as *const u16).read_unaligned().into(),
            4 => (address as *const u32).read_unaligned().into(),
            _ => (address as *const u64).read_unaligned(),
        }
    }
}

/// # Safety
/// The address must be writable for the element's size.
unsafe fn write(address: u64, ty: Scalar, bits: u64) {
    // SAFETY: as the caller promises.
    unsafe {
        match ty.bytes() {
            1 => (address as *mut u8).write(bits as u8),
            2 => (address as *mut u16).write_unaligned(bits as u16),
            4 => (address as *mut u32).write_unaligned(bits as u32),
            _ => (address as *mut u64).write_unaligned(bits),
        }
    }
}

/// Atomically replaces a number with what `change` makes of it, if anything, and returns the old one.
///
/// # Safety
/// The address must be aligned and writable for the number's size.
unsafe fn update(address: u64, ty: Scalar, change: impl Fn(u64) -> Option<u64>) -> u64 {
    macro_rules! update_as {
        ($cell:ty) => {{
            // SAFETY: as the caller promises.
            let cell = unsafe { <$cell>::from_ptr(address as *mut _) };
            let (Ok(old) | Err(old)) =
                cell.fetch_update(SeqCst, SeqCst, |old| Some(change(old.into())? as _));
            old.into()
        }};
    }
    match ty.bytes() {
        2 => update_as!(AtomicU16),
        4 => update_as!(AtomicU32),
        _ => update_as!(AtomicU64),
    }
}

/// The lanes that a load or store of `ty` touches, each with its address.
fn accessed<'a>(
    inst: &Inst,
    ty: Type,
    operand: impl Fn(usize) -> (Type, &'a [u64]),
) -> impl Iterator<Item = (usize, u64)> {
    let base = operand(0).1[0];
    let mask = (!matches!(inst.op, Op::Load(_) | Op::Store(_))).then(|| operand(inst.args.len() - 1).1);
    let (indices, scale) = match inst.op {
        Op::Gather(_, scale) | Op::Scatter(_, scale) => (Some(operand(1)), i64::from(scale)),
        _ => (None, i64::from(ty.elem.bytes())),
    };
    (0..usize::from(ty.lanes)).filter(move |&lane| mask.is_none_or(|mask| mask[lane] != 0)).map(move |lane| {
        let index = indices.map_or(lane as i64, |(ty, lanes)| ty.elem.signed(lanes[lane]));
        (lane, base.wrapping_add_signed(index.wrapping_mul(scale)))
    })
}

/// Performs an instruction that [`eval::apply`] does not know.
///
/// # Safety
/// The addresses among the operands must be valid for the instruction.
pub unsafe fn apply<'a>(inst: &Inst, operand: impl Fn(usize) -> (Type, &'a [u64]) + Copy, out: &mut [u64]) {
    let scalar = |n| operand(n).1[0];
    let elem = inst.ty.elem;
    // SAFETY: as the caller promises.
    unsafe {
        match inst.op {
            Op::Load(_) | Op::MaskedLoad(_) | Op::Gather(..) => {
                out.fill(0);
                accessed(inst, inst.ty, operand).for_each(|(lane, address)| out[lane] = read(address, elem));
                if inst.op.mem().is_some_and(|mem| mem.volatile) {
                    fence(Acquire);
                }
            }
            Op::Store(_) | Op::MaskedStore(_) | Op::Scatter(..) => {
                let (ty, lanes) = operand(if matches!(inst.op, Op::Scatter(..)) { 2 } else { 1 });
                accessed(inst, ty, operand).for_each(|(lane, address)| write(address, ty.elem, lanes[lane]));
            }
            Op::Copy { bytes, .. } => {
                (scalar(0) as *mut u8).copy_from(scalar(1) as *const u8, bytes as usize)
            }
            Op::Zero(_, bytes) => (scalar(0) as *mut u8).write_bytes(0, bytes as usize),
            Op::Atomic(op, _) => {
                let combine =
                    |old| op.binary().map_or(scalar(1), |op| eval::binary(op, elem, old, scalar(1)));
                out[0] = update(scalar(0), elem, |old| Some(combine(old)));
            }
            Op::CompareExchange(_) => {
                out[0] = update(scalar(0), elem, |old| (old == scalar(1)).then(|| scalar(2)))
            }
            Op::Fence => fence(SeqCst),
            Op::Host { index, .. } => {
                let [a, b, c, d, e, f] =
                    std::array::from_fn(|n| if n < inst.args.len() { scalar(n) } else { 0 });
                out[0] = (oxalis_host::FUNCTIONS[usize::from(index)].entry)(a, b, c, d, e, f);
            }
            _ => unreachable!("{} is not a memory operation", inst.op),
        }
    }
}
