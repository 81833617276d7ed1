//! Random expressions. Operations that could be undefined are wrapped so that they are not.

use std::rc::Rc;

use super::memory::INPUT_ELEMENTS;
use super::{Generator, Role};
use crate::number::{Scalar, Type};
use crate::program::{Cell, Expr, Kind, Place, Region};

/// What an expression may read.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    /// Only what is equal across the work-group.
    pub uniform: bool,
    pub own_tile: bool,
    pub shared_tile: bool,
}

impl Reach {
    fn allows(self, role: Role) -> bool {
        match role {
            Role::Constant | Role::Uniform => true,
            Role::Plain | Role::Counter => !self.uniform,
            Role::OwnTile => self.own_tile && !self.uniform,
            Role::SharedTile => self.shared_tile,
        }
    }
}

const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

impl Generator {
    /// The bits of a number, often a small one or one at the edge of its type.
    pub(super) fn bits(&mut self, elem: Scalar) -> u64 {
        if elem.is_float() {
            let (special, scale) = (
                self.pick(&[0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 1e30, 1e-40]),
                self.pick(&[1.0, 8.0, 1e3, 1e10]),
            );
            return elem.round(if self.chance(25) { special } else { (self.rng.f64() - 0.4) * scale });
        }
        let power = 1 << self.rng.usize(..8 * elem.size());
        let half = 1 << (8 * elem.size() - 1);
        let choices = [
            self.rng.i128(0..4),
            self.rng.i128(-4..20),
            self.rng.i128(..),
            self.rng.i128(..),
            power,
            power - 1,
            half - self.rng.i128(0..2),
        ];
        elem.wrap(self.pick(&choices))
    }

    fn literal(&mut self, ty: Type) -> Expr {
        Expr::new(ty, Kind::Literal(self.bits(ty.elem)), [])
    }

    fn small_literal(&mut self, range: std::ops::Range<i128>) -> Expr {
        Expr::literal(Scalar::Int, self.rng.i128(range))
    }

    /// A non-negative number below 256, of the kind that real kernels index with.
    pub(super) fn small(&mut self, reach: Reach) -> Expr {
        let usable: Vec<_> =
            self.indices.iter().filter(|(_, uniform)| *uniform || !reach.uniform).cloned().collect();
        if !usable.is_empty() && self.chance(70) {
            let latest = usable.len() - 1;
            return Expr::read(usable[self.rng.usize(..latest + 3).min(latest)].0.clone());
        }
        let queries: &[_] = match (self.range.local, reach.uniform) {
            (None, true) => &["global_size", "global_offset"],
            (None, false) => &["global_id"],
            (_, true) => &["global_size", "group_id", "local_size", "num_groups"],
            (_, false) => &["global_id", "local_id", "group_id"],
        };
        let query =
            Expr::new(Scalar::ULong, Kind::Query(self.pick(queries), self.pick(&[0, 0, 0, 1, 2])), []);
        if self.chance(70) {
            query.to(self.pick(&[Scalar::Int, Scalar::UInt, Scalar::ULong]))
        } else {
            self.small_literal(0..9)
        }
    }

    /// A value in `0..count`.
    pub(super) fn index(&mut self, count: usize, reach: Reach, depth: u32) -> Expr {
        if count == INPUT_ELEMENTS && self.chance(75) {
            let scaled = self.small(reach).binary("*", self.small_literal(1..4));
            let term = if self.chance(50) { scaled } else { self.small(reach) };
            let other = if self.chance(50) { self.small(reach) } else { self.small_literal(0..9) };
            return if self.chance(85) {
                term.binary("+", other)
            } else {
                Expr::literal(Scalar::Int, 1000).binary("-", term)
            };
        }
        let any = match self.rng.u8(..10) {
            0..5 => return self.small_literal(0..count as i128),
            8.. if depth > 0 => self.expression(Scalar::UInt.into(), reach, depth - 1),
            _ => self.small(reach).binary("+", self.small_literal(0..3)),
        };
        any.with("%", count as i128)
    }

    pub(super) fn place(&mut self, cell: Rc<Cell>, reach: Reach, depth: u32) -> Place {
        let index = cell.text.contains('#').then(|| self.index(cell.count, reach, depth).into());
        Place { cell, index }
    }

    /// A value that depends on no variable.
    pub(super) fn input_value(&mut self, ty: Type, uniform: bool) -> Expr {
        let inputs = self.cells.iter().filter(|(cell, _)| cell.ty == ty && cell.count == INPUT_ELEMENTS);
        let Some(cell) = inputs.map(|(cell, _)| cell.clone()).next().filter(|_| self.chance(75)) else {
            return self.literal(ty);
        };
        let start = self.small_literal(0..100);
        let index = if uniform { start } else { Expr::read(self.indices[0].0.clone()).binary("+", start) };
        Expr::read(Place { cell, index: Some(index.into()) })
    }

    fn leaf(&mut self, ty: Type, reach: Reach, depth: u32) -> Expr {
        if self.chance(15) {
            return self.literal(ty);
        } else if ty.lanes == 1 && self.chance(12) {
            return self.small(reach).to(ty.elem);
        }
        let (exact, private) = (self.chance(80), self.chance(50) && !reach.shared_tile);
        let suits = |cell: &Cell| {
            cell.ty.lanes == ty.lanes
                && (!exact || cell.ty == ty)
                && (!private || cell.region == Region::Private)
        };
        let usable: Vec<_> =
            self.cells.iter().filter(|(cell, role)| reach.allows(*role) && suits(cell)).cloned().collect();
        let shared = usable.iter().find(|(_, role)| *role == Role::SharedTile).filter(|_| self.chance(50));
        let Some((cell, _)) = shared.or_else(|| self.rng.choice(&usable)) else { return self.literal(ty) };
        Expr::read(self.place(cell.clone(), reach, depth)).to(ty.elem)
    }

    pub(super) fn condition(&mut self, reach: Reach, depth: u32) -> Expr {
        let op = self.pick(&COMPARISONS);
        match self.rng.u8(..10) {
            0..2 if depth > 0 => {
                let args = [self.condition(reach, depth - 1), self.condition(reach, depth - 1)];
                Expr::new(Scalar::Int, Kind::Logic(self.pick(&["&&", "||"])), args)
            }
            2..4 => self.small(reach).compare(op, self.small_literal(0..12)),
            4 => self.small(reach).compare(op, self.small(reach)),
            5..7 => {
                let ty = self.integer_type(1);
                self.expression(ty, reach, depth).with(self.pick(&["&", "%"]), self.rng.i128(1..5))
            }
            _ => {
                let [a, b] = [(); 2].map(|()| Type::from(self.any_type().elem));
                let b = if self.chance(70) { a } else { b };
                self.expression(a, reach, depth).compare(op, self.expression(b, reach, depth))
            }
        }
    }

    fn integer_type(&mut self, lanes: usize) -> Type {
        let elem = self.any_type().elem;
        Type { elem: if elem.is_float() { Scalar::Int } else { elem }, lanes }
    }

    pub(super) fn expression(&mut self, ty: Type, reach: Reach, depth: u32) -> Expr {
        if depth == 0 || self.chance(12) {
            return self.leaf(ty, reach, depth);
        }
        let depth = depth - 1;
        let value = match self.rng.u8(..20) {
            0..2 => self.choice(ty, reach, depth),
            2 if ty.lanes == 1 => self.condition(reach, depth),
            2 => self
                .expression(ty, reach, depth)
                .compare(self.pick(&COMPARISONS), self.expression(ty, reach, depth)),
            3..5 => {
                let from = ty.with(self.any_type().elem);
                let saturate = !ty.elem.is_float() && (from.elem.is_float() || self.chance(20));
                Expr::new(ty, Kind::Convert { saturate }, [self.expression(from, reach, depth)])
            }
            5..7 if let from @ Type { lanes: 2.., .. } = self.any_type() => {
                let picks = (0..ty.lanes).map(|_| self.rng.usize(..from.lanes)).collect();
                Expr::new(ty.with(from.elem), Kind::Swizzle(picks), [self.expression(from, reach, depth)])
            }
            7 if ty.lanes > 1 => {
                let lanes: Vec<_> = (0..ty.lanes).map(|_| self.leaf(ty.elem.into(), reach, 0)).collect();
                Expr::new(ty, Kind::Build, lanes)
            }
            _ if ty.elem.is_float() => self.real_operation(ty, reach, depth),
            _ => self.integer_operation(ty, reach, depth),
        };
        value.to(ty.elem)
    }

    fn choice(&mut self, ty: Type, reach: Reach, depth: u32) -> Expr {
        let [a, b] = self.expression(ty, reach, depth).balanced(self.expression(ty, reach, depth));
        let condition = if ty.lanes > 1 || self.chance(30) {
            a.clone().compare(self.pick(&COMPARISONS), b.clone())
        } else {
            self.condition(reach, depth)
        };
        Expr::new(a.ty, Kind::Choose, [condition, a, b])
    }

    fn call(&mut self, name: &'static str, count: usize, ty: Type, reach: Reach, depth: u32) -> Expr {
        let args: Vec<_> = (0..count).map(|_| self.expression(ty, reach, depth)).collect();
        Expr::new(if name == "abs" { ty.with(ty.elem.unsigned()) } else { ty }, Kind::Apply(name), args)
    }

    fn real_operation(&mut self, ty: Type, reach: Reach, depth: u32) -> Expr {
        match self.rng.u8(..10) {
            0 => self.call("fma", 3, ty, reach, depth),
            1 => Expr::new(ty, Kind::Apply("sqrt"), [self.call("fabs", 1, ty, reach, depth)]),
            2 => {
                let name = self.pick(&["-", "-", "fabs", "floor", "ceil", "trunc", "rint"]);
                self.call(name, 1, ty, reach, depth)
            }
            _ => {
                let other = if ty.lanes == 1 && self.chance(20) { self.any_type().elem.into() } else { ty };
                self.expression(ty, reach, depth)
                    .binary(self.pick(&["+", "+", "-", "*", "*", "/"]), self.expression(other, reach, depth))
            }
        }
    }

    fn integer_operation(&mut self, ty: Type, reach: Reach, depth: u32) -> Expr {
        const FUNCTIONS: [(&str, usize); 11] = [
            ("min", 2),
            ("max", 2),
            ("abs", 1),
            ("clz", 1),
            ("popcount", 1),
            ("rotate", 2),
            ("mul_hi", 2),
            ("hadd", 2),
            ("rhadd", 2),
            ("add_sat", 2),
            ("sub_sat", 2),
        ];
        if self.chance(15) {
            let (name, count) = self.pick(&FUNCTIONS);
            return self.call(name, count, ty, reach, depth);
        }
        let op = self
            .pick(&["+", "+", "+", "-", "-", "*", "*", "/", "%", "&", "|", "^", "^", "<<", ">>", ">>", "~"]);
        let a = self.expression(ty, reach, depth);
        let other = if ty.lanes == 1 && !matches!(op, "<<" | ">>") && self.chance(25) {
            self.integer_type(1)
        } else {
            ty
        };
        let b = if self.chance(35) { self.literal(other) } else { self.expression(other, reach, depth) };
        let common = if ty.lanes == 1 { ty.elem.max(other.elem).promoted() } else { ty.elem };
        let has_room = ty.elem.max(other.elem).size() < common.size();
        match op {
            "~" => a.unary(op),
            "+" | "-" if has_room => a.binary(op, b),
            "+" | "-" | "*" | "<<" => a.to(common.unsigned()).binary(op, b.to(common.unsigned())),
            "/" | "%" => match b.kind {
                Kind::Literal(bits) if !matches!(other.elem.integer(bits), -1 | 0) => a.binary(op, b),
                // Even and not zero, so not -1 either.
                _ => a.binary(op, b.with("&", -2).with("|", 2)),
            },
            _ => a.binary(op, b),
        }
    }
}
