//! Statements and branching.
//!
//! There is always a current block. After a jump it is a fresh one that nothing reaches, which passes ignore.

use oxalis_ir::{self as ir, BinaryOp, Block, CompareOp, Op, Terminator, Value, Wrap};

use super::function::Emitter;
use super::tether::Departure;
use crate::tree::{Case, ExprKind, ExprRef, Label, Loop, Stmt};
use crate::types::Element;

/// A `switch` with more cases than this is split by a comparison.
const LONGEST_CASE_CHAIN: usize = 6;

impl<'a> Emitter<'_, '_, 'a> {
    pub fn statements(&mut self, statements: &[Stmt<'a>]) {
        for statement in statements {
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Stmt<'a>) {
        match *statement {
            Stmt::Expr(expr) => self.effects(expr),
            Stmt::Initialize(variable) => self.initialize_variable(variable),
            Stmt::If(arms, otherwise) => self.if_statement(arms, otherwise),
            Stmt::Loop(parts) => self.loop_statement(parts),
            Stmt::Switch(control, cases, default, body) => {
                let (value, default) = (self.value(control), self.label(default));
                self.dispatch(value, control.ty.element().is_some_and(Element::is_signed), cases, default);
                self.code.block = self.code.add_block();
                self.statements(body);
            }
            Stmt::Label(label) => {
                let block = self.label(label);
                self.enter(block);
            }
            Stmt::Goto(label) => {
                let block = self.label(label);
                self.code.jump(block, &[]);
                self.depart(Some(block));
            }
            Stmt::Return(value) => {
                self.leave(value);
                self.depart(None);
            }
        }
    }

    /// Notes the jump or return that has ended the current block, and starts a fresh one.
    fn depart(&mut self, to: Option<Block>) {
        if let Some((next, start)) = self.in_loop.filter(|&(next, _)| to != Some(next)) {
            let (function, values) =
                (ir::FuncId(self.unit.module.functions.len() as u32), start..self.code.values.len());
            self.unit.departures.push(Departure { function, block: self.code.block, next, values });
        }
        self.code.block = self.code.add_block();
    }

    /// Returns. A function that runs off its end gives zero.
    pub fn leave(&mut self, value: Option<ExprRef<'a>>) {
        let ty = self.code.result;
        let result = match (value, self.result) {
            (Some(value), _) if ty != ir::Type::VOID => Some(self.value(value)),
            (Some(value), Some(result)) => {
                self.store_expression(result, value);
                None
            }
            (Some(value), None) => {
                self.effects(value);
                None
            }
            (None, _) => (ty != ir::Type::VOID).then(|| self.code.constant(ty, 0)),
        };
        self.code.terminate(Terminator::Return(result));
    }

    fn label(&mut self, label: Label) -> Block {
        *self.labels[label.0 as usize].get_or_insert_with(|| self.code.add_block())
    }

    /// Falls through into a block.
    fn enter(&mut self, block: Block) {
        self.code.jump(block, &[]);
        self.code.block = block;
    }

    /// Ends the current block with a branch on a `bool`.
    fn branch(&mut self, test: ExprRef<'a>, then: Block, otherwise: Block) {
        match test.kind {
            ExprKind::Constant(truth) => self.code.jump(if truth[0] != 0 { then } else { otherwise }, &[]),
            ExprKind::And(a, b) | ExprKind::Or(a, b) => {
                let second = self.code.add_block();
                let (on_true, on_false) =
                    if matches!(test.kind, ExprKind::And(..)) { (second, otherwise) } else { (then, second) };
                self.branch(a, on_true, on_false);
                self.code.block = second;
                self.branch(b, then, otherwise);
            }
            ExprKind::Op(Op::Binary(BinaryOp::Xor, Wrap::ANY), [inner, flip])
                if flip.integer() == Some(1) =>
            {
                self.branch(inner, otherwise, then);
            }
            ExprKind::Expect(inner, usual) => {
                // Only a block of its own is marked, since the rare side may be where both sides meet.
                let rare = self.code.add_block();
                self.code[rare].cold = true;
                let (on_true, on_false, after) =
                    if usual { (then, rare, otherwise) } else { (rare, otherwise, then) };
                self.branch(inner, on_true, on_false);
                self.code.block = rare;
                self.code.jump(after, &[]);
            }
            _ => {
                let truth = self.value(test);
                self.code.branch(truth, then, otherwise);
            }
        }
    }

    /// Evaluates one of two arms. The block where they meet gets a parameter of type `ty`, unless that is void.
    pub fn choose<T>(
        &mut self,
        test: ExprRef<'a>,
        arms: [T; 2],
        ty: ir::Type,
        mut evaluate: impl FnMut(&mut Self, T) -> Option<Value>,
    ) {
        let [then, otherwise, join] = [(); 3].map(|()| self.code.add_block());
        if ty != ir::Type::VOID {
            self.code.add_param(join, ty);
        }
        self.branch(test, then, otherwise);
        for (block, arm) in [then, otherwise].into_iter().zip(arms) {
            self.code.block = block;
            let value = evaluate(self, arm);
            self.code.jump(join, value.as_slice());
        }
        self.code.block = join;
    }

    /// The value of `&&` or `||`.
    pub fn truth(&mut self, test: ExprRef<'a>) -> Value {
        self.choose(test, [1, 0], ir::Type::BOOL, |emitter, bit| {
            Some(emitter.code.constant(ir::Type::BOOL, bit))
        });
        self.code[self.code.block].params[0]
    }

    fn if_statement(&mut self, arms: &[(ExprRef<'a>, &'a [Stmt<'a>])], otherwise: &[Stmt<'a>]) {
        if arms.is_empty() {
            return self.statements(otherwise);
        }
        let join = self.code.add_block();
        for &(test, body) in arms {
            let (first, then, next) = (self.code.blocks.len(), self.code.add_block(), self.code.add_block());
            self.branch(test, then, next);
            self.code.block = then;
            self.statements(body);
            self.code.jump(join, &[]);
            if matches!(test.kind, ExprKind::Expect(_, false)) {
                self.code.blocks.values_mut().skip(first).for_each(|block| block.cold = true);
                self.code[next].cold = false;
            }
            self.code.block = next;
        }
        self.statements(otherwise);
        self.enter(join);
    }

    fn loop_statement(&mut self, parts: &Loop<'a>) {
        let (header, next, exit) = (self.code.add_block(), self.label(parts.next), self.label(parts.exit));
        self.code[header].unroll = parts.unroll;
        self.enter(header);
        if let Some(test) = parts.test.filter(|_| !parts.tests_last) {
            let body = self.code.add_block();
            self.branch(test, body, exit);
            self.code.block = body;
        }
        let outer = self.in_loop.replace((next, self.code.values.len()));
        self.statements(parts.body);
        self.in_loop = outer;
        self.enter(next);
        if let Some(step) = parts.step {
            self.effects(step);
        }
        match parts.test.filter(|_| parts.tests_last) {
            Some(test) => self.branch(test, header, exit),
            None => self.code.jump(header, &[]),
        }
        self.code.block = exit;
    }

    /// Ends the current block with a binary search among sorted cases.
    fn dispatch(&mut self, value: Value, signed: bool, cases: &[Case], default: Block) {
        let ty = self.code.ty(value);
        if cases.len() > LONGEST_CASE_CHAIN {
            let (low, high) = cases.split_at(cases.len() / 2);
            let pivot = self.code.constant(ty, high[0].low as u64);
            let is_low =
                self.code.compare(if signed { CompareOp::SLt } else { CompareOp::ULt }, value, pivot);
            let blocks = [self.code.add_block(), self.code.add_block()];
            self.code.branch(is_low, blocks[0], blocks[1]);
            for (block, half) in blocks.into_iter().zip([low, high]) {
                self.code.block = block;
                self.dispatch(value, signed, half, default);
            }
            return;
        }
        for case in cases {
            let low = self.code.constant(ty, case.low as u64);
            let matches = if case.low == case.high {
                self.code.compare(CompareOp::Eq, value, low)
            } else {
                let (above, span) = (
                    self.code.binary(BinaryOp::Sub, value, low),
                    self.code.constant(ty, (case.high - case.low) as u64),
                );
                self.code.compare(CompareOp::ULe, above, span)
            };
            let (target, next) = (self.label(case.label), self.code.add_block());
            self.code.branch(matches, target, next);
            self.code.block = next;
        }
        self.code.jump(default, &[]);
    }
}
