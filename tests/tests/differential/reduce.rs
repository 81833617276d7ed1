//! Shrinks a failing program by trying one small change after another.

use crate::program::{Expr, Jump, Kind, LoopForm, Program, Stmt};

/// Makes the change with a given number, counting the possible ones in a fixed order.
struct Change {
    remaining: usize,
}

impl Change {
    fn is_due(&mut self) -> bool {
        self.remaining = self.remaining.wrapping_sub(1);
        self.remaining == usize::MAX
    }

    fn statements(&mut self, stmts: &mut Vec<Stmt>) -> bool {
        // From the end, since later statements need earlier ones.
        for index in (0..stmts.len()).rev() {
            if self.is_due() {
                stmts.remove(index);
                return true;
            }
            // Without its barriers, a phase would race.
            let unwraps = !matches!(stmts[index], Stmt::Phase(_));
            for body in bodies(&mut stmts[index]).into_iter().filter(|body| unwraps && !has_jump(body)) {
                if self.is_due() {
                    let body = std::mem::take(body);
                    stmts.splice(index..=index, body);
                    return true;
                }
            }
            if bodies(&mut stmts[index]).into_iter().any(|body| self.statements(body)) {
                return true;
            }
        }
        false
    }

    fn expressions(&mut self, stmts: &mut [Stmt]) -> bool {
        stmts.iter_mut().any(|stmt| {
            operands(stmt).into_iter().any(|expr| self.expression(expr))
                || bodies(stmt).into_iter().any(|body| self.expressions(body))
        })
    }

    fn expression(&mut self, expr: &mut Expr) -> bool {
        // A whole record poses as a long vector, but has no literal.
        let is_record = matches!(&expr.kind, Kind::Read(cell) if cell.text.ends_with("passed)") || !cell.text.contains('.') && cell.text.starts_with("record"));
        if matches!(expr.kind, Kind::Literal(_)) || is_record {
            return false;
        }
        let below = expr.args.iter().flat_map(|arg| std::iter::once(arg).chain(&arg.args));
        let parts = below.filter(|part| part.ty == expr.ty && !matches!(part.kind, Kind::Implicit));
        let mut simpler =
            [0, 1].map(|number| Expr::literal(expr.ty, number)).into_iter().chain(parts.cloned());
        if let Some(simpler) = simpler.find(|_| self.is_due()) {
            *expr = simpler;
            return true;
        }
        expr.args.iter_mut().any(|arg| self.expression(arg))
    }
}

fn bodies(stmt: &mut Stmt) -> Vec<&mut Vec<Stmt>> {
    match stmt {
        Stmt::If(_, then, otherwise) => vec![then, otherwise],
        Stmt::Loop(repeated) => match &mut repeated.form {
            LoopForm::Irreducible { leading, .. } => vec![&mut repeated.body, leading],
            _ => vec![&mut repeated.body],
        },
        Stmt::Switch(_, cases) => cases.iter_mut().map(|(_, body)| body).collect(),
        Stmt::Labelled(_, body) | Stmt::Phase(body) => vec![body],
        _ => Vec::new(),
    }
}

fn has_jump(stmts: &[Stmt]) -> bool {
    stmts.to_vec().iter_mut().any(|stmt| {
        matches!(stmt, Stmt::Jump(jump) if *jump != Jump::Return)
            || bodies(stmt).iter().any(|body| has_jump(body))
    })
}

fn operands(stmt: &mut Stmt) -> Vec<&mut Expr> {
    match stmt {
        Stmt::Assign(place, value) => place.index.as_deref_mut().into_iter().chain([value]).collect(),
        Stmt::If(value, ..) | Stmt::Switch(value, _) => vec![value],
        Stmt::Loop(repeated) => vec![&mut repeated.start, &mut repeated.condition],
        Stmt::Call { args, .. } | Stmt::Atomic { args, .. } => args.iter_mut().collect(),
        _ => Vec::new(),
    }
}

/// A program that still `fails`, and that no single change makes smaller.
pub fn reduce(mut program: Program, fails: impl Fn(&Program) -> bool) -> Program {
    let mut progress = true;
    while std::mem::take(&mut progress) {
        for in_expressions in [false, true] {
            let mut number = 0;
            loop {
                let (mut candidate, mut change) = (program.clone(), Change { remaining: number });
                let mut bodies = candidate.functions.iter_mut().rev().map(|function| &mut function.body);
                if !bodies.any(|body| {
                    if in_expressions { change.expressions(body) } else { change.statements(body) }
                }) {
                    break;
                }
                if fails(&candidate) {
                    (program, progress) = (candidate, true);
                } else {
                    number += 1;
                }
            }
        }
    }
    program
}
