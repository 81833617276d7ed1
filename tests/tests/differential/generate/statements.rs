//! Random statements. Barriers appear only where the whole group is certain to be.

use super::expressions::Reach;
use super::{Generator, Role};
use crate::number::{Scalar, Type};
use crate::program::{Expr, Jump, Kind, Loop, LoopForm, Place, Region, Stmt};

/// What may be generated at one point.
#[derive(Clone)]
pub struct Context {
    /// The whole group is here together, and must stay so.
    together: bool,
    reach: Reach,
    /// The possible jumps, and whether each must be taken by the whole group.
    jumps: Vec<(Jump, bool)>,
    nesting: u32,
    loops: u32,
}

impl Context {
    pub fn new(has_barriers: bool, end_label: usize, may_return: bool) -> Self {
        let jumps = [Some(Jump::Goto(end_label)), may_return.then_some(Jump::Return)];
        Self {
            together: has_barriers,
            reach: Reach { own_tile: has_barriers, ..Reach::default() },
            jumps: jumps.into_iter().flatten().map(|jump| (jump, has_barriers)).collect(),
            nesting: 0,
            loops: 0,
        }
    }

    /// The context one level in, where the group is still together or may not be.
    fn inner(&self, together: bool) -> Self {
        let mut inner = Self { together, nesting: self.nesting + 1, ..self.clone() };
        inner.jumps.retain(|&(_, by_all)| together || !by_all);
        inner
    }

    /// Adds jumps to a new construct. A `break` or `continue` replaces the outer one.
    fn with_jumps(mut self, jumps: &[Jump]) -> Self {
        self.jumps.retain(|(jump, _)| !jumps.contains(jump));
        self.jumps.extend(jumps.iter().map(|&jump| (jump, self.together)));
        self
    }
}

impl Generator {
    fn block(&mut self, context: &Context) -> Vec<Stmt> {
        (0..self.rng.usize(1..4)).map(|_| self.statement(context)).collect()
    }

    /// The context inside a construct, and what its condition may read.
    fn enter(&mut self, context: &Context) -> (Context, Reach) {
        let together = context.together && self.chance(50);
        (context.inner(together), Reach { uniform: together || self.chance(25), ..context.reach })
    }

    pub(super) fn statement(&mut self, context: &Context) -> Stmt {
        self.budget = self.budget.saturating_sub(1);
        let compound = self.budget > 0 && context.nesting < 5;
        let special = match self.rng.u8(..100) {
            0..14 if compound => Some(self.branch(context)),
            14..27 if compound && context.loops < 3 => Some(self.repetition(context)),
            27..30 if compound => Some(self.switch(context)),
            30..32 if compound => {
                let (label, (inner, _)) = (self.next_serial(), self.enter(context));
                Some(Stmt::Labelled(label, self.block(&inner.with_jumps(&[Jump::Goto(label)]))))
            }
            32..40 if context.nesting > 0 => self.conditional_jump(context),
            40..50 if context.together => {
                let inner = context.inner(false);
                Some(Stmt::Phase(
                    self.block(&Context { reach: Reach { shared_tile: true, ..inner.reach }, ..inner }),
                ))
            }
            50..57 => self.call_statement(context),
            57..61 => Some(self.atomic(context)),
            61..63 => {
                let [to, from] = [(); 2].map(|()| self.record());
                Some(Stmt::Assign(to, Expr::read(from)))
            }
            _ => None,
        };
        special.unwrap_or_else(|| self.assignment(context))
    }

    fn record(&mut self) -> Place {
        Place { cell: self.records[self.rng.usize(..self.records.len())].clone(), index: None }
    }

    fn assignment(&mut self, context: &Context) -> Stmt {
        let favourite = match self.rng.u8(..10) {
            0..3 if context.reach.own_tile && !context.reach.shared_tile => Role::OwnTile,
            3 if context.together => Role::Uniform,
            _ => Role::Plain,
        };
        let simple = favourite == Role::Plain && self.chance(40);
        let cells = self
            .cells
            .iter()
            .filter(|(cell, role)| *role == favourite && (!simple || cell.text.starts_with('v')));
        let cells: Vec<_> = cells.map(|(cell, _)| cell.clone()).collect();
        let (cell, reach) =
            (self.pick(&cells), Reach { uniform: favourite == Role::Uniform, ..context.reach });
        let (ty, place, depth) = (cell.ty, self.place(cell, reach, 1), self.rng.u32(..4));
        let mut value = self.expression(ty, reach, depth);
        if self.chance(40) {
            let sum = if ty.elem.is_float() { ty.elem } else { ty.elem.unsigned() };
            value = Expr::read(place.clone()).to(sum).binary("+", value.to(sum)).to(ty.elem);
        }
        Stmt::Assign(place, value)
    }

    fn branch(&mut self, context: &Context) -> Stmt {
        let (inner, reach) = self.enter(context);
        let condition = self.condition(reach, 1);
        Stmt::If(condition, self.block(&inner), if self.chance(50) { self.block(&inner) } else { Vec::new() })
    }

    fn conditional_jump(&mut self, context: &Context) -> Option<Stmt> {
        let last = context.jumps.len().checked_sub(1)?;
        let (jump, by_all) = context.jumps[self.rng.usize(..=last).max(self.rng.usize(..=last))];
        let reach = Reach { uniform: by_all || self.chance(20), ..context.reach };
        let mut then = if self.chance(30) { vec![self.assignment(context)] } else { Vec::new() };
        then.push(Stmt::Jump(jump));
        Some(Stmt::If(self.condition(reach, 1), then, Vec::new()))
    }

    fn switch(&mut self, context: &Context) -> Stmt {
        let (inner, reach) = self.enter(context);
        let inner = inner.with_jumps(&[Jump::Break]);
        let mut labels: Vec<_> = (0..6).map(Some).chain([None]).collect();
        self.rng.shuffle(&mut labels);
        labels.truncate(self.rng.usize(1..6));
        let value = self.expression(Scalar::UInt.into(), reach, 1).with("%", 6);
        let case = |label| {
            let mut body = self.block(&inner);
            body.extend(self.chance(70).then_some(Stmt::Jump(Jump::Break)));
            (label, body)
        };
        Stmt::Switch(value, labels.into_iter().map(case).collect())
    }

    /// The start, condition and step of a loop of a few trips whose counter stays in `0..256`.
    fn recurrence(&mut self, counter: &Expr, reach: Reach, tests_first: bool) -> [Expr; 3] {
        let (ty, step) = (counter.ty, self.pick(&[1, 1, 1, 2, 3]));
        let count = if self.chance(45) {
            Expr::literal(ty, self.rng.i128(0..7))
        } else {
            self.index(7, reach, 1).to(ty.elem)
        };
        let [start, condition, next] = match self.rng.u8(..6) {
            0 => [
                count.with("*", 5),
                counter.clone().compare(">", Expr::literal(ty, 0)),
                counter.clone().with(">>", 1),
            ],
            1 if tests_first => {
                [count, counter.clone().compare("!=", Expr::literal(ty, 0)), counter.clone().with("-", 1)]
            }
            2 => {
                let start = self.small(reach).to(ty.elem);
                let end = start.clone().with("+", self.rng.i128(1..4));
                [start, counter.clone().compare("<=", end), counter.clone().with("+", 1)]
            }
            _ => [Expr::literal(ty, 0), counter.clone().compare("<", count), counter.clone().with("+", step)],
        };
        [start.to(ty.elem), condition, next.to(ty.elem)]
    }

    fn repetition(&mut self, context: &Context) -> Stmt {
        let (inner, reach) = self.enter(context);
        let inner = Context { loops: context.loops + 1, ..inner };
        let kind = self.rng.u8(..60);
        let ty = Type::from(self.pick(&[
            Scalar::Int,
            Scalar::Int,
            Scalar::Int,
            Scalar::UInt,
            Scalar::ULong,
            Scalar::UChar,
        ]));
        let counter = Place { cell: self.variable(ty, Role::Counter), index: None };
        let [start, mut condition, next] = self.recurrence(&Expr::read(counter.clone()), reach, kind < 50);
        if self.chance(15) {
            condition = Expr::new(Scalar::Int, Kind::Logic("&&"), [condition, self.condition(reach, 1)]);
        }
        self.indices.push((counter.clone(), inner.together));
        let form = match kind {
            0..42 => LoopForm::For,
            42..50 => LoopForm::While,
            59 if !inner.together => {
                let leading = self.block(&Context { jumps: Vec::new(), ..inner.clone() });
                LoopForm::Irreducible { label: self.next_serial(), skip: self.condition(reach, 1), leading }
            }
            _ => LoopForm::Do,
        };
        let body = self.block(&inner.with_jumps(&[Jump::Continue, Jump::Break]));
        self.indices.pop();
        Stmt::Loop(Box::new(Loop { form, unroll: self.chance(15), counter, start, condition, next, body }))
    }

    fn call_statement(&mut self, context: &Context) -> Option<Stmt> {
        let usable =
            |&index: &usize| context.loops < 2 && (context.together || !self.callees[index].has_barriers);
        let function = self.rng.choice((0..self.callees.len()).filter(usable).collect::<Vec<_>>())?;
        let callee = &self.callees[function].function;
        let (params, result) = (callee.params.clone(), callee.result.as_ref()?.ty);
        let args = params.iter().map(|param| self.expression(param.ty, context.reach, 1)).collect();
        let result = Place { cell: self.variable(result, Role::Plain), index: None };
        Some(Stmt::Call { function, record: self.record(), args, result })
    }

    fn atomic(&mut self, context: &Context) -> Stmt {
        let is_word = |ty: Type| ty == Scalar::Int.into() || ty == Scalar::UInt.into();
        let own = self.cells.iter().find(|(cell, _)| cell.region == Region::Output && is_word(cell.ty));
        let (op, cell, gives_old) = match own.cloned().filter(|_| self.chance(30)) {
            Some((cell, _)) => (self.pick(&["add", "xchg", "cmpxchg", "max"]), cell, true),
            None => {
                let bins = self
                    .memory
                    .bins
                    .iter()
                    .filter(|(_, cell)| context.reach.own_tile || cell.region != Region::Local);
                let (op, cell) = self.pick(&bins.cloned().collect::<Vec<_>>());
                (op, cell, false)
            }
        };
        let reach = Reach { uniform: self.chance(30), ..context.reach };
        let (ty, target) = (cell.ty, self.place(cell, reach, 1));
        let args =
            (0..1 + usize::from(op == "cmpxchg")).map(|_| self.expression(ty, context.reach, 1)).collect();
        let old = gives_old.then(|| Place { cell: self.variable(ty, Role::Plain), index: None });
        Stmt::Atomic { op, target, args, old }
    }
}
