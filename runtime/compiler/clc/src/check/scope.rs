//! Nested scopes, as one table for each name space and a log of what to restore on leaving a scope.

use rustc_hash::FxHashMap;

use crate::token::Symbol;
use crate::tree::{Function, Variable};
use crate::types::{Qualified, Scalar, Type};

#[derive(Clone, Copy)]
pub enum Entity<'a> {
    Variable(&'a Variable<'a>),
    /// One function, or the overloads of a name.
    Functions(&'a [&'a Function<'a>]),
    Typedef(Qualified<'a>),
    Enumerator(i128, Scalar),
    /// A struct, union or enumeration.
    Tag(Type<'a>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name {
    Ordinary(Symbol),
    Tag(Symbol),
}

/// An entity and the depth of the scope that declared it.
type Binding<'a> = (Entity<'a>, usize);

#[derive(Default)]
pub struct Scopes<'a> {
    visible: FxHashMap<Name, Binding<'a>>,
    hidden: Vec<(Name, Option<Binding<'a>>)>,
    /// The length of `hidden` when each open scope began.
    starts: Vec<usize>,
}

impl<'a> Scopes<'a> {
    /// 0 at program scope.
    pub fn depth(&self) -> usize {
        self.starts.len()
    }

    pub fn enter(&mut self) {
        self.starts.push(self.hidden.len());
    }

    pub fn leave(&mut self) {
        self.leave_to(self.depth() - 1);
    }

    pub fn leave_to(&mut self, depth: usize) {
        let Some(&start) = self.starts.get(depth) else { return };
        self.starts.truncate(depth);
        for (name, previous) in self.hidden.drain(start..).rev() {
            match previous {
                Some(binding) => self.visible.insert(name, binding),
                None => self.visible.remove(&name),
            };
        }
    }

    pub fn clear(&mut self) {
        self.leave_to(0);
        self.visible.clear();
    }

    pub fn bind(&mut self, name: Name, entity: Entity<'a>) {
        let previous = self.visible.insert(name, (entity, self.depth()));
        if self.depth() > 0 {
            self.hidden.push((name, previous));
        }
    }

    pub fn find(&self, name: Name) -> Option<Entity<'a>> {
        self.visible.get(&name).map(|binding| binding.0)
    }

    /// The depth of the scope that declares a visible name.
    pub fn depth_of(&self, name: Name) -> usize {
        self.visible.get(&name).map_or(0, |binding| binding.1)
    }

    /// What the innermost scope itself declares under a name.
    pub fn find_here(&self, name: Name) -> Option<Entity<'a>> {
        self.visible.get(&name).filter(|binding| binding.1 == self.depth()).map(|binding| binding.0)
    }
}
