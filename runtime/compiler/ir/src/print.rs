//! Writing the text form, which [`crate::parse`] describes.

use std::fmt::{self, Display, Formatter};

use crate::cfg::Cfg;
use crate::{Edge, Function, Inlining, Mem, Module, Op, Scalar, Terminator, Unroll, Value};

fn list<T>(
    f: &mut Formatter<'_>,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    for (index, item) in items.into_iter().enumerate() {
        f.write_str(if index == 0 { "" } else { ", " })?;
        write(f, item)?;
    }
    Ok(())
}

impl Display for Mem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}{}", self.space, self.align, if self.volatile { ".volatile" } else { "" })
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let flag = |set: bool, text: &'static str| if set { text } else { "" };
        match self {
            Op::Const(_) | Op::Lanes(_) => write!(f, "const"),
            Op::Slot(slot) => write!(f, "{slot}"),
            Op::Global(global) => write!(f, "{global}"),
            Op::Param => write!(f, "param"),
            Op::Unary(op) => write!(f, "{op}"),
            Op::Binary(op, wrap) => write!(f, "{op}{}{}", flag(wrap.nsw, ".nsw"), flag(wrap.nuw, ".nuw")),
            Op::Fma => write!(f, "fma"),
            Op::Compare(op) => write!(f, "{op}"),
            Op::Cast(op) => write!(f, "{op}"),
            Op::Bitcast => write!(f, "bitcast"),
            Op::Select => write!(f, "select"),
            Op::PtrAdd => write!(f, "ptradd"),
            Op::Splat => write!(f, "splat"),
            Op::Build => write!(f, "build"),
            Op::Extract(lane) => write!(f, "extract.{lane}"),
            Op::Insert(lane) => write!(f, "insert.{lane}"),
            Op::Shuffle(picks) => {
                write!(f, "shuffle").and(picks.iter().try_for_each(|pick| write!(f, ".{pick}")))
            }
            Op::Permute => write!(f, "permute"),
            Op::Any => write!(f, "any"),
            Op::All => write!(f, "all"),
            Op::MaskBits => write!(f, "maskbits"),
            Op::Load(mem) => write!(f, "load.{mem}"),
            Op::Store(mem) => write!(f, "store.{mem}"),
            Op::MaskedLoad(mem) => write!(f, "masked_load.{mem}"),
            Op::MaskedStore(mem) => write!(f, "masked_store.{mem}"),
            Op::Gather(mem, scale) => write!(f, "gather.{mem}.{scale}"),
            Op::Scatter(mem, scale) => write!(f, "scatter.{mem}.{scale}"),
            Op::Copy { to, from, bytes } => write!(f, "copy.{to}.{from}.{bytes}"),
            Op::Zero(mem, bytes) => write!(f, "zero.{mem}.{bytes}"),
            Op::Atomic(op, mem) => write!(f, "atomic.{op}.{mem}"),
            Op::CompareExchange(mem) => write!(f, "cmpxchg.{mem}"),
            Op::Fence => write!(f, "fence"),
            Op::Barrier => write!(f, "barrier"),
            Op::SubGroup(op) => write!(f, "sub_group.{op}"),
            Op::Query(query, dimension) => write!(f, "{query}.{dimension}"),
            Op::Call(callee) => write!(f, "call.{}", callee.0),
            Op::Host { index, pure } => write!(f, "host.{index}{}", flag(*pure, ".pure")),
        }
    }
}

fn element(f: &mut Formatter<'_>, ty: Scalar, bits: u64) -> fmt::Result {
    match ty {
        Scalar::F32 if !f32::from_bits(bits as u32).is_nan() => {
            write!(f, "{:?}", f32::from_bits(bits as u32))
        }
        Scalar::F64 if !f64::from_bits(bits).is_nan() => write!(f, "{:?}", f64::from_bits(bits)),
        Scalar::F32 | Scalar::F64 => write!(f, "{bits:#x}"),
        Scalar::Bool => write!(f, "{bits}"),
        _ => write!(f, "{}", ty.signed(bits)),
    }
}

impl Function {
    fn write_operand(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let ty = self.ty(value);
        match &self[value].op {
            Op::Const(bits) => element(f, ty.elem, *bits)?,
            Op::Lanes(lanes) => {
                write!(f, "[")?;
                list(f, lanes.iter(), |f, &bits| element(f, ty.elem, bits))?;
                write!(f, "]")?;
            }
            op if op.is_floating() => return write!(f, "{op}"),
            _ => return write!(f, "{value}"),
        }
        write!(f, ":{ty}")
    }

    fn write_operands(&self, f: &mut Formatter<'_>, values: &[Value]) -> fmt::Result {
        list(f, values, |f, &value| self.write_operand(f, value))
    }

    fn write_edge(&self, f: &mut Formatter<'_>, edge: &Edge) -> fmt::Result {
        write!(f, "{}", edge.to)?;
        if edge.args.is_empty() {
            return Ok(());
        }
        write!(f, "(")?;
        self.write_operands(f, &edge.args)?;
        write!(f, ")")
    }

    fn write_inst(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let inst = &self[value];
        write!(f, "    ")?;
        if inst.ty.elem != Scalar::Void {
            write!(f, "{value}: {} = ", inst.ty)?;
        }
        write!(f, "{}{}", inst.op, if inst.args.is_empty() { "" } else { " " })?;
        self.write_operands(f, &inst.args)?;
        if f.alternate() && inst.loc.line != 0 {
            write!(f, "  ; {}:{}", inst.loc.line, inst.loc.column)?;
        }
        writeln!(f)
    }

    fn write_terminator(&self, f: &mut Formatter<'_>, terminator: &Terminator) -> fmt::Result {
        match terminator {
            Terminator::Jump(_) => write!(f, "    jump ")?,
            Terminator::Branch(condition, _) => {
                write!(f, "    branch ")?;
                self.write_operand(f, *condition)?;
                write!(f, ", ")?;
            }
            Terminator::Return(value) => {
                write!(f, "    return{}", if value.is_some() { " " } else { "" })?;
                self.write_operands(f, value.as_slice())?;
            }
        }
        list(f, terminator.edges(), |f, edge| self.write_edge(f, edge))?;
        writeln!(f)
    }
}

/// Writes the reachable blocks. The alternate form adds source locations as comments.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let inlining = match self.inlining {
            Inlining::Auto => "",
            Inlining::Always => " inline",
            Inlining::Never => " noinline",
        };
        let keyword = if self.kernel.is_some() { "kernel" } else { "fn" };
        writeln!(f, "{keyword} {} -> {}{inlining} {{", self.name, self.result)?;
        for (slot, data) in self.slots.iter() {
            writeln!(f, "    slot {slot} {} {}", data.size, data.align)?;
        }
        for block in Cfg::of(self).order {
            let data = &self[block];
            write!(f, "{block}")?;
            if !data.params.is_empty() {
                write!(f, "(")?;
                list(f, &data.params, |f, &param| write!(f, "{param}: {}", self.ty(param)))?;
                write!(f, ")")?;
            }
            write!(f, ":{}", if data.cold { " cold" } else { "" })?;
            match data.unroll {
                Unroll::Auto => writeln!(f)?,
                Unroll::Full => writeln!(f, " unroll")?,
                Unroll::By(factor) => writeln!(f, " unroll.{factor}")?,
            }
            data.insts.iter().try_for_each(|&value| self.write_inst(f, value))?;
            self.write_terminator(f, &data.terminator)?;
        }
        writeln!(f, "}}")
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, global) in self.globals.iter() {
            write!(f, "var {id} {} {} {} {} [", global.space, global.size, global.align, global.offset)?;
            list(f, global.init.iter(), |f, byte| write!(f, "{byte}"))?;
            writeln!(f, "]  ; {}", global.name.escape_debug())?;
        }
        self.functions.values().try_for_each(|function| function.fmt(f))
    }
}
