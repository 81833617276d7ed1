//! Vector literals and component selection.

use smallvec::SmallVec;

use super::Checker;
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::token::Symbol;
use crate::tree::{ExprKind, ExprRef};
use crate::types::{Qualified, Qualifiers, Scalar, Type};

type Lanes = SmallVec<[u8; 16]>;

impl<'a> Checker<'a> {
    /// Joins scalars and vectors. With `pad`, as between braces, lanes that are left over are zero.
    pub fn compose(
        &mut self,
        ty: Type<'a>,
        operands: &[ExprRef<'a>],
        pad: bool,
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        let scalar = Type::Scalar(ty.element().unwrap_or(Scalar::Int));
        let mut parts = SmallVec::<[ExprRef<'a>; 16]>::new();
        for &operand in operands {
            parts.push(self.convert(operand, operand.ty.with_element(ty.element().unwrap_or(Scalar::Int)))?);
        }
        let (given, wanted) =
            (parts.iter().map(|part| usize::from(part.ty.lanes())).sum(), ty.lanes().into());
        if given > wanted || given < wanted && !pad {
            fail!(loc, "'{ty}' has {wanted} components, but {given} are given");
        } else if given < wanted && given > 0 {
            self.warn(
                loc,
                format!("'{ty}' has {wanted} components, but {given} are given; the rest are zero"),
            );
        }
        parts.extend((given..wanted).map(|_: usize| self.constant(scalar, 0, loc)));
        let constants: Option<SmallVec<[&[u64]; 16]>> = parts.iter().map(|part| part.constant()).collect();
        Ok(match (&parts[..], constants) {
            ([only], _) => only,
            (_, Some(constants)) => self.node(ExprKind::Constant(self.list(&constants.concat())), ty, loc),
            (parts, None) => self.node(ExprKind::Compose(self.list(parts)), ty, loc),
        })
    }

    pub(super) fn swizzle(&mut self, vector: ExprRef<'a>, selector: Symbol, loc: Loc) -> Result<ExprRef<'a>> {
        let name = self.name(selector);
        match selected_lanes(name, vector.ty.lanes()) {
            Some(lanes) if matches!(lanes.len(), 1..=4 | 8 | 16) => Ok(self.pick(vector, &lanes, loc)),
            Some(lanes) => fail!(loc, "there is no vector of {} components", lanes.len()),
            None => fail!(loc, "'{}' has no component '{name}'", vector.ty),
        }
    }

    /// Some lanes of a vector, which stay an lvalue if it is one.
    pub(super) fn pick(&self, vector: ExprRef<'a>, lanes: &[u8], loc: Loc) -> ExprRef<'a> {
        let ty = Type::numeric(vector.ty.element().unwrap_or(Scalar::Int), lanes.len() as u8);
        let kind = match vector.kind {
            ExprKind::Constant(all) => {
                let picked = lanes.iter().map(|&lane| all.get(usize::from(lane)).copied().unwrap_or(0));
                ExprKind::Constant(self.arena.alloc_slice_fill_iter(picked))
            }
            ExprKind::Swizzle(whole, outer) => {
                let picked =
                    lanes.iter().map(|&lane| outer.get(usize::from(lane)).copied().unwrap_or(u8::MAX));
                ExprKind::Swizzle(whole, self.arena.alloc_slice_fill_iter(picked))
            }
            _ => ExprKind::Swizzle(vector, self.list(lanes)),
        };
        match vector.place {
            Some(outer) => {
                self.object(kind, Qualified { ty, qualifiers: Qualifiers { align: None, ..outer } }, loc)
            }
            None => self.node(kind, ty, loc),
        }
    }
}

fn selected_lanes(selector: &str, count: u8) -> Option<Lanes> {
    let padded = count.next_power_of_two();
    let by_letters = |letters: &str| -> Option<Lanes> {
        selector.chars().map(|letter| Some(letters.find(letter)? as u8)).collect()
    };
    let lanes = match selector {
        "lo" => return Some((0..padded / 2).collect()),
        "hi" => return Some((padded / 2..padded).collect()),
        "even" => return Some((0..padded).step_by(2).collect()),
        "odd" => return Some((1..padded).step_by(2).collect()),
        _ => match selector.strip_prefix(['s', 'S']) {
            Some(digits) => {
                digits.chars().map(|digit| Some(digit.to_digit(16)? as u8)).collect::<Option<_>>()?
            }
            None => by_letters("xyzw").or_else(|| by_letters("rgba"))?,
        },
    };
    (!lanes.is_empty() && lanes.iter().all(|&lane| lane < count)).then_some(lanes)
}
