//! Declarations of variables, typedefs and functions, and the rules about where each kind may live.

use std::cell::Cell;

use oxalis_ir::{Inlining, Linkage};

use super::Checker;
use super::convert::compatible;
use super::initializer::{Written, set_initializer};
use super::scope::{Entity, Name};
use crate::diagnostics::{Error, Result, fail};
use crate::source::Loc;
use crate::token::Symbol;
use crate::tree::{Function, Home, Properties, Variable};
use crate::types::{Qualified, Signature, Space, Type};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Storage {
    #[default]
    Automatic,
    Typedef,
    Extern,
    Static,
}

impl<'a> Checker<'a> {
    /// The type that an identifier names, if it names one.
    pub fn named_type(&self, name: Symbol) -> Option<Qualified<'a>> {
        match self.scopes.find(Name::Ordinary(name)) {
            Some(Entity::Typedef(declared)) => Some(declared),
            Some(_) => None,
            None => {
                let name = self.name(name);
                let mut declared = Qualified::from(Type::predeclared(name)?);
                declared.qualifiers.is_address_sized =
                    matches!(name, "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t");
                Some(declared)
            }
        }
    }

    /// Binds a name that the innermost scope must not have declared yet.
    pub fn bind_new(&mut self, name: Symbol, entity: Entity<'a>, loc: Loc) -> Result<()> {
        match (self.scopes.find_here(Name::Ordinary(name)), entity) {
            (Some(Entity::Typedef(old)), Entity::Typedef(new)) if old == new => {}
            (Some(_), _) => fail!(loc, "redefinition of '{}'", self.name(name)),
            (None, _) => {}
        }
        self.scopes.bind(Name::Ordinary(name), entity);
        Ok(())
    }

    pub fn declare_typedef(&mut self, name: Symbol, declared: Qualified<'a>, loc: Loc) -> Result<()> {
        if let Type::Record(record) = declared.ty
            && !record.has_tag()
        {
            record.alias.update(|first| first.or(Some(self.arena.alloc_str(self.name(name)))));
        }
        self.bind_new(name, Entity::Typedef(declared), loc)
    }

    pub fn new_variable(
        &self,
        name: &str,
        mut declared: Qualified<'a>,
        linkage: Option<Linkage>,
        loc: Loc,
    ) -> &'a Variable<'a> {
        declared.qualifiers.space.get_or_insert(Space::Private);
        self.arena.alloc(Variable {
            name: self.arena.alloc_str(name),
            declared: Cell::new(declared),
            linkage: Cell::new(linkage),
            initializer: Cell::new(None),
            is_ordered: Cell::new(false),
            exposures: Cell::new(0),
            home: Cell::new(Home::Unplaced),
            loc,
        })
    }

    /// Brings a variable into scope, ahead of its initialiser.
    pub fn declare_variable(
        &mut self,
        name: Symbol,
        mut declared: Qualified<'a>,
        storage: Storage,
        loc: Loc,
    ) -> Result<&'a Variable<'a>> {
        let is_static = self.function.is_none() || storage != Storage::Automatic;
        let is_block = matches!(declared.ty, Type::Block(_));
        let is_fixed = declared.qualifiers.is_const || declared.qualifiers.space.is_some();
        if declared.ty == Type::Sampler && self.function.is_none() && !is_fixed {
            self.diagnostics.error(Error::new(loc, "a sampler at program scope must be const or constant"));
        } else if storage == Storage::Static && self.function.is_some() && !self.is_modern() {
            self.needs_2_0(loc, "a static variable in a function");
        }
        if is_block && storage == Storage::Extern {
            fail!(loc, "a block variable cannot be extern");
        } else if (declared.ty == Type::Sampler || is_block) && is_static {
            declared.qualifiers.space.get_or_insert(Space::Constant);
        } else if is_static && self.is_modern() {
            declared.qualifiers.space.get_or_insert(Space::Global);
        }
        // Reported rather than returned, so that the name is declared and its uses add no more errors.
        if let Err(error) = self.check_placement(declared, is_static, loc) {
            self.diagnostics.error(error);
        }
        if self.function.is_none() && !is_block || storage == Storage::Extern {
            return self.declare_linked_variable(name, declared, storage, loc);
        }
        let linkage = (declared.qualifiers.space() != Space::Private).then_some(Linkage::Internal);
        let variable = self.new_variable(self.name(name), declared, linkage, loc);
        self.bind_new(name, Entity::Variable(variable), loc)?;
        Ok(variable)
    }

    fn check_placement(&self, declared: Qualified<'a>, is_static: bool, loc: Loc) -> Result<()> {
        let in_kernel = self.function.is_some_and(|function| function.properties.get().is_kernel);
        match (declared.ty.innermost(), declared.qualifiers.space()) {
            (Type::Image(..), _) => fail!(loc, "an image can only be a parameter"),
            (Type::Pipe(..), _) => fail!(loc, "a pipe can only be a parameter"),
            (Type::Event, space) if space != Space::Private => {
                fail!(loc, "an event must be in private memory")
            }
            (ty @ Type::Opaque(_), _) if is_static => {
                fail!(loc, "a program-scope, static or extern variable cannot have type '{ty}'")
            }
            (Type::Block(_), Space::Local) => fail!(loc, "a block cannot be in the local address space"),
            (_, Space::Generic) => {
                fail!(loc, "only what a pointer points to can be in the generic address space")
            }
            (Type::Sampler, Space::Global | Space::Local) => {
                fail!(loc, "a sampler cannot be in the global or local address space")
            }
            (_, Space::Constant) if is_static || self.in_library || !self.blocks.is_empty() => Ok(()),
            (_, Space::Global) if is_static && self.is_modern() => Ok(()),
            _ if is_static => {
                let spaces = if self.is_modern() { "global or constant" } else { "constant" };
                fail!(loc, "a program-scope, static or extern variable must be in the {spaces} address space")
            }
            (_, space @ (Space::Local | Space::Constant)) if !self.in_library => match self.scopes.depth() {
                _ if !in_kernel => {
                    fail!(loc, "only a kernel can declare variables in the {space} address space")
                }
                1 => Ok(()),
                _ => fail!(
                    loc,
                    "a variable in the {space} address space must be in the kernel's outermost block"
                ),
            },
            (_, Space::Global) => {
                fail!(loc, "a variable in a function cannot be in the global address space")
            }
            _ => Ok(()),
        }
    }

    fn declare_linked_variable(
        &mut self,
        name: Symbol,
        declared: Qualified<'a>,
        storage: Storage,
        loc: Loc,
    ) -> Result<&'a Variable<'a>> {
        let Some(&entity) = self.linked.get(&name) else {
            let linkage = if storage == Storage::Static { Linkage::Internal } else { Linkage::Imported };
            let variable = self.new_variable(self.name(name), declared, Some(linkage), loc);
            self.bind_new(name, Entity::Variable(variable), loc)?;
            self.linked.insert(name, Entity::Variable(variable));
            return Ok(variable);
        };
        match entity {
            Entity::Variable(variable)
                if variable.declared.get().qualifiers.space() != declared.qualifiers.space() =>
            {
                fail!(loc, "'{}' was declared before in another address space", self.name(name))
            }
            Entity::Variable(variable) if compatible(variable.declared.get().ty, declared.ty) => {
                if declared.ty.size().is_some() {
                    variable.declared.set(declared);
                }
                self.scopes.bind(Name::Ordinary(name), entity);
                Ok(variable)
            }
            _ => fail!(loc, "'{}' was declared before with another type", self.name(name)),
        }
    }

    /// Completes a declaration, with or without an initialiser.
    pub fn define_variable(
        &mut self,
        variable: &'a Variable<'a>,
        written: Option<Written<'a>>,
        storage: Storage,
        loc: Loc,
    ) -> Result<()> {
        let mut declared = variable.declared.get();
        if matches!(declared.ty, Type::Block(_)) {
            return self.define_block(variable, written, loc);
        }
        let Some(written) = written else {
            if storage == Storage::Extern {
                return Ok(());
            } else if declared.qualifiers.space() == Space::Constant && variable.initializer.get().is_none() {
                fail!(loc, "a variable in the constant address space must be initialised");
            }
            self.export(variable);
            return self.size_of(declared.ty, loc).map(drop);
        };
        if declared.qualifiers.space() == Space::Local {
            fail!(loc, "a variable in the local address space cannot have an initialiser");
        } else if matches!(declared.ty, Type::Atomic(_)) && declared.qualifiers.space() != Space::Global {
            fail!(
                loc,
                "only an atomic variable in the global address space can have an initialiser; use atomic_init"
            );
        } else if variable.initializer.get().is_some() {
            fail!(loc, "redefinition of '{}'", variable.name);
        }
        let entries = self.initializer(&mut declared.ty, written)?;
        variable.declared.set(declared);
        set_initializer(variable, entries)?;
        self.export(variable);
        Ok(())
    }

    /// Notes that this unit defines a variable, if other units can name it.
    fn export(&mut self, variable: &'a Variable<'a>) {
        if variable.linkage.get() == Some(Linkage::Imported) {
            // A header that defines a sampler is often included in several units.
            let is_sampler = variable.declared.get().ty == Type::Sampler;
            variable.linkage.set(Some(if is_sampler { Linkage::Weak } else { Linkage::Exported }));
            self.unit.variables.push(variable);
        }
    }

    /// Declares a function, or adds to what earlier declarations said about it.
    pub fn declare_function(
        &mut self,
        name: Symbol,
        signature: &'a Signature<'a>,
        properties: Properties<'a>,
        loc: Loc,
    ) -> Result<&'a Function<'a>> {
        let earlier = match (self.linked.get(&name), self.scopes.find_here(Name::Ordinary(name))) {
            (Some(Entity::Functions(earlier)), None | Some(Entity::Functions(_))) => *earlier,
            (None, None) => &[],
            _ => fail!(loc, "'{}' was declared before as something other than a function", self.name(name)),
        };
        let is_plain = |function: &Function<'a>| {
            !function.properties.get().is_overloadable && !properties.is_overloadable
        };
        let same = earlier
            .iter()
            .find(|function| function.signature.parameters == signature.parameters || is_plain(function));
        let (function, all) = match same {
            Some(function) if properties.is_static && !function.properties.get().is_static => {
                fail!(loc, "'{}' was declared before without 'static'", self.name(name))
            }
            Some(&function) if function.signature == signature => (function, earlier),
            Some(_) => fail!(loc, "'{}' was declared before with another type", self.name(name)),
            None if earlier.len() >= crate::limits::NESTING => {
                fail!(loc, "'{}' has too many overloads", self.name(name))
            }
            None => {
                let function = self.new_function(name, signature, properties, loc);
                (function, self.list(&[earlier, &[function]].concat()))
            }
        };
        function.properties.update(|old| self.merge(old, properties));
        self.linked.insert(name, Entity::Functions(all));
        self.scopes.bind(Name::Ordinary(name), Entity::Functions(all));
        self.check_function(self.name(name), function, loc)?;
        Ok(function)
    }

    fn new_function(
        &self,
        name: Symbol,
        signature: &'a Signature<'a>,
        properties: Properties<'a>,
        loc: Loc,
    ) -> &'a Function<'a> {
        let mut name = self.name(name).to_owned();
        if properties.is_overloadable && !properties.is_kernel {
            for parameter in signature.parameters {
                name += &format!(".{parameter}").replace(" *", "_ptr").replace(' ', "_");
            }
        }
        self.arena.alloc(Function {
            name: self.arena.alloc_str(&name),
            signature,
            properties: Cell::new(properties),
            overload: None,
            body: Cell::new(None),
            id: Cell::new(None),
            loc,
        })
    }

    fn merge(&self, old: Properties<'a>, new: Properties<'a>) -> Properties<'a> {
        Properties {
            is_kernel: old.is_kernel || new.is_kernel,
            is_static: old.is_static || new.is_static,
            is_weak: old.is_weak || new.is_weak,
            is_inline_only: old.is_inline_only && new.is_inline_only,
            is_overloadable: old.is_overloadable || new.is_overloadable,
            inlining: if new.inlining == Inlining::Auto { old.inlining } else { new.inlining },
            required_local_size: new.required_local_size.or(old.required_local_size),
            attributes: if new.attributes.is_empty() { old.attributes } else { new.attributes },
        }
    }
}
