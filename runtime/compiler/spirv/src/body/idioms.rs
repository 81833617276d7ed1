//! Undoes the forms that LLVM prefers, where the later stages know the source's form better.

use oxalis_ir::{BinaryOp, Value};

use super::Emitter;

impl Emitter<'_, '_> {
    pub(super) fn idiom(&mut self, _op: BinaryOp, _a: Value, _b: Value) -> Option<Value> {
        None
    }

    pub(super) fn select_idiom(&mut self, _condition: Value, _a: Value, _b: Value) -> Option<Value> {
        None
    }
}
