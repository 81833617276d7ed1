//! Expressions. A scalar, vector or pointer is lowered to a value, and an lvalue or aggregate to a place.

use oxalis_ir::{self as ir, Mem, Op, Value};
use smallvec::SmallVec;

use super::function::{Emitter, Place};
use crate::tree::{ExprKind, ExprRef, Function, Home};
use crate::types::{Qualified, Space, Type};

/// What an assignment writes: an object, or some lanes of a vector.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    place: Place,
    whole: ir::Type,
    lanes: Option<&'a [u8]>,
}

impl<'a> Emitter<'_, '_, 'a> {
    /// Evaluates an expression for its effects.
    pub fn effects(&mut self, expr: ExprRef<'a>) {
        match expr.kind {
            ExprKind::Constant(_) | ExprKind::Variable(_) => {}
            ExprKind::Swizzle(vector, _) => self.effects(vector),
            ExprKind::Sequence(operands) => operands.iter().for_each(|operand| self.effects(operand)),
            ExprKind::Statements(statements, last) => {
                self.statements(statements);
                last.into_iter().for_each(|last| self.effects(last));
            }
            ExprKind::Conditional(test, a, b) => self.choose(test, [a, b], ir::Type::VOID, |emitter, arm| {
                emitter.effects(arm);
                None
            }),
            _ if expr.place.is_some() => _ = self.place(expr),
            _ if expr.ty.is_aggregate() => _ = self.aggregate(expr),
            _ => _ = self.value(expr),
        }
    }

    /// Evaluates all but the last operand of a sequence or statement expression, and returns the last.
    fn leading_effects(&mut self, expr: ExprRef<'a>) -> Option<ExprRef<'a>> {
        match expr.kind {
            ExprKind::Sequence([others @ .., last]) => {
                others.iter().for_each(|operand| self.effects(operand));
                Some(last)
            }
            ExprKind::Statements(statements, last) => {
                self.statements(statements);
                last
            }
            _ => None,
        }
    }

    pub fn value(&mut self, expr: ExprRef<'a>) -> Value {
        let ty = expr.ty.ir();
        match expr.kind {
            ExprKind::Constant(lanes) => self.code.lanes(ty.elem, lanes),
            ExprKind::Op(ref op, operands) => {
                let values = self.operands(operands);
                self.locate(expr.loc);
                self.code.push(op.clone(), ty, &values)
            }
            ExprKind::Compose(parts) => self.compose(parts, expr),
            ExprKind::Swizzle(vector, lanes) => {
                let vector = self.value(vector);
                self.locate(expr.loc);
                self.pick(vector, lanes)
            }
            ExprKind::Load(place) => self.read_lvalue(place),
            ExprKind::Address(place) => self.place(place).address,
            ExprKind::Assign { place, value, yields_old } => self.assign(place, value, yields_old, expr),
            ExprKind::Current => {
                let innermost = self.targets.len() - 1;
                self.locate(expr.loc);
                let old = self.read(self.targets[innermost].0);
                *self.targets[innermost].1.insert(old)
            }
            ExprKind::Share(value, body) => {
                let value = self.value(value);
                let outer = self.shared.replace(value);
                let result = self.value(body);
                self.shared = outer;
                result
            }
            ExprKind::Shared => self.shared.expect("only `Checker::sharing` makes this"),
            ExprKind::And(..) | ExprKind::Or(..) => self.truth(expr),
            ExprKind::Expect(truth, _) => self.value(truth),
            ExprKind::Conditional(test, a, b) => {
                self.choose(test, [a, b], ty, |emitter, arm| Some(emitter.value(arm)));
                self.code[self.code.block].params[0]
            }
            ExprKind::Call(function, arguments) => self.call(function, arguments, None, expr),
            _ => {
                let last =
                    self.leading_effects(expr).expect("the checker gives every other value a last operand");
                self.value(last)
            }
        }
    }

    /// The target of a compound assignment is read last, after any call on the right has changed it.
    fn operands(&mut self, operands: &[ExprRef<'a>]) -> SmallVec<[Value; 4]> {
        if let [first, second] = *operands
            && first.uses_current
        {
            let second = self.value(second);
            return SmallVec::from_slice(&[self.value(first), second]);
        }
        operands.iter().map(|operand| self.value(operand)).collect()
    }

    fn compose(&mut self, parts: &[ExprRef<'a>], expr: ExprRef<'a>) -> Value {
        let values = self.operands(parts);
        self.locate(expr.loc);
        if let [low, high] = values[..]
            && self.code.ty(low) == self.code.ty(high)
            && self.code.ty(low).is_vector()
        {
            return self.code.shuffle(low, high, &Vec::from_iter(0..expr.ty.lanes()));
        }
        let mut lanes = SmallVec::<[Value; 16]>::new();
        for value in values {
            lanes.extend((0..self.code.ty(value).lanes).map(|lane| self.code.extract(value, lane)));
        }
        self.code.build(&lanes)
    }

    /// Reads lanes of a value. The padding of a three-lane vector reads as its last lane.
    fn pick(&mut self, vector: Value, lanes: &[u8]) -> Value {
        let last = self.code.ty(vector).lanes - 1;
        let lanes: SmallVec<[u8; 16]> = lanes.iter().map(|&lane| lane.min(last)).collect();
        match lanes[..] {
            [lane] => self.code.extract(vector, lane),
            _ if lanes.iter().copied().eq(0..=last) => vector,
            _ => self.code.shuffle(vector, vector, &lanes),
        }
    }

    pub fn place(&mut self, expr: ExprRef<'a>) -> Place {
        let declared = Qualified { ty: expr.ty, qualifiers: expr.place.unwrap_or_default() };
        let (address, space) = match expr.kind {
            ExprKind::Variable(variable) => self.variable(variable),
            ExprKind::Deref(pointer) => (self.value(pointer), declared.qualifiers.space()),
            ExprKind::Part(whole, offset) => {
                let base = self.place(whole);
                if offset.integer() == Some(0) {
                    (base.address, base.mem.space)
                } else {
                    let offset = self.value(offset);
                    self.locate(expr.loc);
                    (self.code.ptr_add(base.address, offset), base.mem.space)
                }
            }
            ExprKind::Load(object)
                if expr.ty.is_aggregate()
                    && object.place.is_some_and(|object| object.space() == Space::Private) =>
            {
                return self.place(object);
            }
            _ => return self.materialise(expr, declared),
        };
        Place {
            address,
            mem: Mem { space, align: declared.align() as u16, volatile: declared.qualifiers.is_volatile },
        }
    }

    /// Evaluates a literal or an rvalue into private memory.
    fn materialise(&mut self, expr: ExprRef<'a>, declared: Qualified<'a>) -> Place {
        let place = self.temporary(declared);
        match expr.kind {
            ExprKind::Literal(entries) => self.initialize(place, expr.ty, entries, expr.loc),
            _ => self.store_expression(place, expr),
        }
        place
    }

    /// Evaluates an aggregate, and returns a place that holds it until the next side effect.
    pub fn aggregate(&mut self, expr: ExprRef<'a>) -> Place {
        match expr.kind {
            ExprKind::Load(object) => self.place(object),
            ExprKind::Assign { place, value, .. } => {
                let from = self.aggregate(value);
                let to = self.place(place);
                self.locate(expr.loc);
                self.copy(to, from, expr.ty);
                to
            }
            ExprKind::Call(function, arguments) => {
                let result = self.temporary(expr.ty.into());
                self.call(function, arguments, Some(result.address), expr);
                result
            }
            ExprKind::Conditional(test, a, b) => {
                let result = self.temporary(expr.ty.into());
                self.choose(test, [a, b], ir::Type::VOID, |emitter, arm| {
                    emitter.store_expression(result, arm);
                    None
                });
                result
            }
            _ => match self.leading_effects(expr) {
                Some(last) => self.aggregate(last),
                None => self.place(expr),
            },
        }
    }

    fn target(&mut self, expr: ExprRef<'a>) -> Target<'a> {
        match expr.kind {
            ExprKind::Swizzle(vector, lanes) => Target { lanes: Some(lanes), ..self.target(vector) },
            _ => Target { place: self.place(expr), whole: expr.ty.ir(), lanes: None },
        }
    }

    fn read_lvalue(&mut self, expr: ExprRef<'a>) -> Value {
        if let ExprKind::Variable(variable) = expr.kind
            && let Home::Value(value) = variable.home.get()
        {
            return value;
        }
        let target = self.target(expr);
        self.locate(expr.loc);
        self.read(target)
    }

    fn read(&mut self, Target { place, whole, lanes }: Target<'a>) -> Value {
        match lanes {
            Some(&[lane]) if place.mem.space != Space::Private => {
                let part =
                    self.offset(place, u64::from(lane.min(whole.lanes - 1)) * u64::from(whole.elem.bytes()));
                self.load(part, whole.scalar())
            }
            Some(lanes) => {
                let vector = self.load(place, whole);
                self.pick(vector, lanes)
            }
            None => self.load(place, whole),
        }
    }

    fn write(&mut self, Target { place, whole, lanes }: Target<'a>, value: Value) {
        let Some(lanes) = lanes else { return self.store(place, value) };
        let written = lanes.iter().copied().zip(0..).filter(|&(lane, _)| lane < whole.lanes);
        // Other work-items may be writing the other lanes of a vector that is not private.
        if place.mem.space != Space::Private {
            for (lane, from) in written {
                let (part, scalar) = (
                    self.offset(place, u64::from(lane) * u64::from(whole.elem.bytes())),
                    self.code.extract(value, from),
                );
                self.store(part, scalar);
            }
            return;
        }
        let mut vector = self.load(place, whole);
        if lanes.len() == 1 {
            written.for_each(|(lane, _)| vector = self.code.insert(vector, lane, value));
        } else {
            let (mut spread, mut picks) = (vec![0; whole.lanes.into()], Vec::from_iter(0..whole.lanes));
            for (lane, from) in written {
                (spread[usize::from(lane)], picks[usize::from(lane)]) = (from, whole.lanes + lane);
            }
            let spread = self.pick(value, &spread);
            vector = self.code.shuffle(vector, spread, &picks);
        }
        self.store(place, vector);
    }

    fn assign(
        &mut self,
        place: ExprRef<'a>,
        value: ExprRef<'a>,
        yields_old: bool,
        expr: ExprRef<'a>,
    ) -> Value {
        let (target, new, old) = if value.uses_current {
            let target = self.target(place);
            self.targets.push((target, None));
            (target, self.value(value), self.targets.pop().and_then(|(_, old)| old))
        } else {
            // As with clang, `a[i++] = b[i]` reads the right side first.
            let new = self.value(value);
            (self.target(place), new, None)
        };
        self.locate(expr.loc);
        self.write(target, new);
        old.filter(|_| yields_old).unwrap_or(new)
    }

    /// An aggregate in private memory that nothing changes during a call, since the callee may read it in place.
    fn unchanging(&mut self, expr: ExprRef<'a>) -> Place {
        let is_unchanging = match expr.kind {
            ExprKind::Call(..) => true,
            ExprKind::Load(object) => object.within_variable().is_some_and(|(variable, _)| {
                variable.is_only_read() && matches!(variable.home.get(), Home::Memory(_))
            }),
            _ => false,
        };
        if is_unchanging { self.aggregate(expr) } else { self.materialise(expr, expr.ty.into()) }
    }

    fn call(
        &mut self,
        function: &'a Function<'a>,
        arguments: &[ExprRef<'a>],
        result: Option<Value>,
        expr: ExprRef<'a>,
    ) -> Value {
        let mut values: SmallVec<[Value; 8]> = result.into_iter().collect();
        for argument in arguments {
            values.push(if argument.ty.is_aggregate() {
                self.unchanging(argument).address
            } else {
                self.value(argument)
            });
        }
        let id = self.unit.function_id(function);
        self.unit.calls.last_mut().into_iter().for_each(|calls| calls.push((id, expr.loc)));
        self.locate(expr.loc);
        let returned = if result.is_some() { Type::Void } else { function.signature.result };
        self.code.push(Op::Call(id), returned.ir(), &values)
    }
}
