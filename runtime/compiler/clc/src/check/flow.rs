//! Whether control can reach the end of a function. Where that is in doubt the answer is no, so that a program
//! which clang builds under `-Werror` builds here too.

use crate::tree::{Body, Label, Loop, Stmt};

/// What the tree does not show, and the parser notes.
#[derive(Default)]
pub struct Doubts {
    /// The unit has declared something `noreturn`.
    pub in_unit: bool,
    /// This function has `__builtin_unreachable`, a statement expression, or cases that may cover an enumeration.
    pub in_function: bool,
}

pub fn can_run_off_the_end(body: &Body<'_>, doubts: &Doubts) -> bool {
    let mut flow = Flow { is_target: vec![false; body.labels as usize] };
    !doubts.in_unit && !doubts.in_function && flow.passes(body.statements, true)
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
            Stmt::Expr(_) | Stmt::Initialize(_) => is_reached,
            Stmt::If(arms, otherwise) => {
                let bodies = arms.iter().map(|arm| arm.1).chain([otherwise]);
                bodies.filter(|body| self.passes(body, is_reached)).count() > 0
            }
            Stmt::Loop(parts) => self.leaves(parts, is_reached),
            // Without a `default`, the cases may still cover an enumeration, so the exit is not taken to be a target.
            Stmt::Switch(value, cases, default, body) => {
                let has_default =
                    body.iter().any(|line| matches!(*line, Stmt::Label(label) if label == default));
                let others = has_default.then_some(default);
                let targets = match value.integer() {
                    Some(known) => {
                        let case = cases.iter().find(|case| (case.low..=case.high).contains(&known));
                        Vec::from_iter(case.map(|case| case.label).or(others))
                    }
                    None => cases.iter().map(|case| case.label).chain(others).collect(),
                };
                targets.into_iter().for_each(|label| self.jump(label, is_reached));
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
