//! Scalar replacement: slots that are only accessed at constant offsets become SSA values.
//!
//! Overlapping accesses merge into one *piece*, and each piece is a variable. An access to part of a piece, as
//! with unions and vector components, becomes lane moves and bitcasts.

mod copies;
mod piece;
mod survey;

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{Builder, Function, IdVec, Op, Slot, Value};
use piece::Piece;
use survey::Survey;

use crate::edit::Replacements;
use crate::ssa::{Current, Ssa, Variable};

/// The largest aggregate that is worth taking apart, in bytes.
pub(crate) const MAX_AGGREGATE: u32 = 2048;

/// What [`run`] achieved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    /// No slot is left.
    Complete,
    /// Some slots went, and folding may free others.
    Partial,
    /// No slot went.
    Stuck,
}

pub(crate) fn run(function: &mut Function) -> Progress {
    if function.slots.values().all(|slot| slot.size == 0) {
        return Progress::Complete;
    }
    let cfg = Cfg::of(function);
    let mut survey = Survey::of(function, &cfg);
    if copies::expand(function, &cfg, &survey) {
        survey = Survey::of(function, &cfg);
    }
    let mut ssa = Ssa::new(&cfg);
    let mut pieces = IdVec::new();
    let mut promoted = false;
    for (slot, usage) in survey.slots.iter() {
        let layout = if usage.pinned { None } else { piece::partition(&usage.accesses) };
        if layout.is_some() {
            promoted |= std::mem::take(&mut function.slots[slot].size) != 0;
        }
        let declare = |piece: Piece| (piece, ssa.declare(piece.ty));
        pieces.push(layout.map(|layout| layout.into_iter().map(declare).collect()));
    }
    if !promoted {
        return Progress::Stuck;
    }
    Promoter { survey, pieces }.rewrite(function, &cfg, ssa);
    if function.slots.values().all(|slot| slot.size == 0) { Progress::Complete } else { Progress::Partial }
}

struct Promoter {
    survey: Survey,
    /// In ascending order, for the slots that go.
    pieces: IdVec<Slot, Option<Vec<(Piece, Variable)>>>,
}

impl Promoter {
    /// Where an instruction accesses a promoted slot, and the pieces that it touches.
    fn touched(&self, function: &Function, inst: Value) -> Option<(u32, &[(Piece, Variable)])> {
        let data = &function[inst];
        let bytes = match data.op {
            Op::Load(_) => data.ty.bytes(),
            Op::Store(_) => function.ty(data.args[1]).bytes(),
            Op::Zero(_, bytes) => bytes,
            _ => return None,
        };
        let (slot, offset) = self.survey.place(data.args[0])?;
        let pieces = self.pieces[slot].as_deref()?;
        let first = pieces.partition_point(|(piece, _)| piece.end() <= offset);
        let count = pieces[first..].iter().take_while(|(piece, _)| piece.start < offset + bytes).count();
        Some((offset, &pieces[first..first + count]))
    }

    fn rewrite(&self, function: &mut Function, cfg: &Cfg, mut ssa: Ssa<'_>) {
        for &block in &cfg.order {
            for &inst in &function[block].insts {
                let Some((offset, pieces)) = self.touched(function, inst) else { continue };
                for &(piece, variable) in pieces {
                    let written = match function[inst].op {
                        Op::Store(_) => function.ty(function[inst].args[1]).bytes(),
                        Op::Zero(_, bytes) => bytes,
                        _ => 0,
                    };
                    if offset > piece.start || offset + written < piece.end() {
                        ssa.note_read(variable, block);
                    }
                    if written != 0 {
                        ssa.note_write(variable, block);
                    }
                }
            }
        }
        let mut replacements = Replacements::default();
        ssa.rename(function, |function, block, current| {
            let mut builder = Builder::new(function, block);
            for inst in std::mem::take(&mut builder[block].insts) {
                if !self.rewrite_access(&mut builder, inst, current, &mut replacements) {
                    builder[block].insts.push(inst);
                }
            }
        });
        replacements.apply(function);
    }

    fn rewrite_access(
        &self,
        builder: &mut Builder<'_>,
        inst: Value,
        current: &mut Current,
        replacements: &mut Replacements,
    ) -> bool {
        let Some((offset, pieces)) = self.touched(builder, inst) else { return false };
        builder.loc = builder[inst].loc;
        for &(piece, variable) in pieces {
            let whole = current.get(variable);
            match builder[inst].op {
                Op::Load(_) => replacements.set(inst, piece.read(builder, whole, offset, builder.ty(inst))),
                Op::Zero(_, bytes) => {
                    current.set(variable, piece.clear(builder, whole, offset..offset + bytes))
                }
                _ => {
                    let part = replacements.get(builder[inst].args[1]);
                    current.set(variable, piece.write(builder, whole, offset, part));
                }
            }
        }
        true
    }
}
