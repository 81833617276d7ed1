//! Whether control can reach the end of a function. Where that is in doubt the answer is no, so that a program
//! which clang builds under `-Werror` builds here too.

use crate::tree::{Body, ExprKind, Label, Loop, Stmt};

pub fn can_run_off_the_end(body: &Body<'_>) -> bool {
    Flow { is_target: vec![false; body.labels as usize] }.passes(body.statements, true)
}

struct Flow {
    /// By label: whether a jump that can be reached goes there.
    is_target: Vec<bool>,
}

impl Flow {
    /// Whether the point after the statements can be reached, given that of the point before them.
    fn passes(&mut self, statements: &[Stmt<'_>], is_reached: bool) -> bool {
        statements.iter().fold(is_reached, |is_reached, statement| self.step(statement, is_reached))
    }

    fn step(&mut self, statement: &Stmt<'_>, is_reached: bool) -> bool {
        match *statement {
            // A statement expression may return, and `__builtin_unreachable()` is an empty sequence.
            Stmt::Expr(expr) => {
                is_reached && !matches!(expr.kind, ExprKind::Statements(..) | ExprKind::Sequence([]))
            }
            Stmt::Initialize(_) => is_reached,
            Stmt::If(arms, otherwise) => {
                let bodies = arms.iter().map(|arm| arm.1).chain([otherwise]);
                bodies.filter(|body| self.passes(body, is_reached)).count() > 0
            }
            Stmt::Loop(parts) => self.leaves(parts, is_reached),
            // Without a `default`, the cases may still cover an enumeration, so the exit is not taken to be a target.
            Stmt::Switch(_, cases, default, body) => {
                cases.iter().for_each(|case| self.jump(case.label, is_reached));
                if body.iter().any(|statement| matches!(*statement, Stmt::Label(label) if label == default)) {
                    self.jump(default, is_reached);
                }
                self.passes(body, false)
            }
            Stmt::Label(label) => is_reached || self.is_target[label.0 as usize],
            Stmt::Goto(label) => {
                self.jump(label, is_reached);
                false
            }
            Stmt::Return(_) => false,
        }
    }

    fn leaves(&mut self, parts: &Loop<'_>, is_reached: bool) -> bool {
        let known = parts.test.map_or(Some(1), |test| test.integer());
        let enters = is_reached && (parts.tests_last || known != Some(0));
        let repeats = self.passes(parts.body, enters) || self.is_target[parts.next.0 as usize];
        let tests = repeats || is_reached && !parts.tests_last;
        tests && known != Some(1) || self.is_target[parts.exit.0 as usize]
    }

    fn jump(&mut self, label: Label, is_reached: bool) {
        self.is_target[label.0 as usize] |= is_reached;
    }
}
