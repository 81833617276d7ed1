//! Calls, and the choice among overloads.
//!
//! As in clang, each argument's conversion has a rank, and the chosen overload must be no worse than any
//! other in every argument.

use std::cell::Cell;

use oxalis_builtins::{self as builtins, AddressSpace, Overload};
use smallvec::SmallVec;

use super::Checker;
use super::convert::{is_null, promoted};
use super::scope::{Entity, Name};
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::token::Symbol;
use crate::tree::{ExprKind, ExprRef, Function, Properties};
use crate::types::{Qualified, Qualifiers, Scalar, Signature, Space, Type};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Rank {
    Exact,
    AddsQualifiers,
    Promotion,
    Conversion,
    ScalarWidening,
    DropsQualifiers,
    IncompatiblePointer,
}

type Ranks = SmallVec<[Rank; 8]>;

#[derive(Clone, Copy)]
enum Candidate<'a> {
    Declared(&'a Function<'a>),
    Builtin(&'static Overload),
}

impl<'a> Checker<'a> {
    pub fn call(&mut self, name: Symbol, arguments: &mut [ExprRef<'a>], loc: Loc) -> Result<ExprRef<'a>> {
        for argument in arguments.iter_mut() {
            *argument = self.value(argument)?;
        }
        let function = match self.scopes.find(Name::Ordinary(name)) {
            Some(Entity::Functions(&[function])) if !function.properties.get().is_overloadable => function,
            Some(Entity::Functions(overloads)) => self.resolve(name, overloads, arguments, loc)?,
            Some(_) => fail!(loc, "'{}' is not a function", self.name(name)),
            None => match self.compiler_builtin(name, arguments, loc)? {
                Some(result) => return Ok(result),
                None => self.resolve(name, &[], arguments, loc)?,
            },
        };
        self.call_function(function, name, arguments, loc)
    }

    pub(super) fn call_function(
        &mut self,
        function: &'a Function<'a>,
        name: Symbol,
        arguments: &mut [ExprRef<'a>],
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        let Signature { result, parameters } = *function.signature;
        if parameters.len() != arguments.len() {
            fail!(loc, "'{}' takes {} arguments, not {}", self.name(name), parameters.len(), arguments.len());
        }
        for (argument, &parameter) in arguments.iter_mut().zip(parameters) {
            *argument = self.convert(argument, parameter)?;
        }
        if result != Type::Void {
            self.size_of(result, loc)?;
        }
        Ok(self.node(ExprKind::Call(function, self.list(arguments)), result, loc))
    }

    pub(super) fn resolve(
        &mut self,
        symbol: Symbol,
        declared: &[&'a Function<'a>],
        arguments: &[ExprRef<'a>],
        loc: Loc,
    ) -> Result<&'a Function<'a>> {
        let name = self.name(symbol);
        let builtins =
            if name.starts_with("__") && !self.in_library { &[] } else { builtins::overloads(name) };
        if declared.is_empty() && builtins.is_empty() {
            fail!(loc, "use of undeclared function '{name}'");
        }
        let mut viable = SmallVec::<[(Candidate<'a>, Ranks); 16]>::new();
        let of_declared = declared.iter().map(|&function| Candidate::Declared(function));
        for candidate in of_declared.chain(builtins.iter().map(Candidate::Builtin)) {
            let Some(ranks) = rank_arguments(candidate, arguments) else { continue };
            if ranks.iter().all(|&rank| rank == Rank::Exact) {
                return Ok(self.function_for(candidate, symbol, loc));
            }
            viable.push((candidate, ranks));
        }
        // A pointer of the wrong type is a last resort, however well the other arguments fit.
        let is_sound = |ranks: &Ranks| !ranks.contains(&Rank::IncompatiblePointer);
        if viable.iter().any(|(_, ranks)| is_sound(ranks)) {
            viable.retain(|(_, ranks)| is_sound(ranks));
        }
        let no_worse = |a: &Ranks, b: &Ranks| a.iter().zip(b).all(|(a, b)| a <= b);
        let best = viable.iter().reduce(|best, next| if no_worse(&best.1, &next.1) { best } else { next });
        let beats_all = |best: &&(Candidate<'a>, Ranks)| {
            // A program's own overload takes the place of a built-in that fits equally well.
            let replaces = |other| matches!((best.0, other), (Candidate::Declared(_), Candidate::Builtin(_)));
            let beats = |other: &(Candidate<'a>, Ranks)| {
                no_worse(&best.1, &other.1) && (best.1 != other.1 || replaces(other.0))
            };
            viable.iter().all(|other| std::ptr::eq(*best, other) || beats(other))
        };
        if let Some(&(candidate, _)) = best.filter(beats_all) {
            return Ok(self.function_for(candidate, symbol, loc));
        }
        let types = arguments.iter().map(|argument| argument.ty.to_string()).collect::<Vec<_>>().join(", ");
        match best {
            Some(_) => fail!(
                loc,
                "the call {name}({types}) is ambiguous; cast the arguments to one overload's types"
            ),
            None => fail!(loc, "no overload matches the call {name}({types})"),
        }
    }

    fn function_for(&mut self, candidate: Candidate<'a>, name: Symbol, loc: Loc) -> &'a Function<'a> {
        match candidate {
            Candidate::Declared(function) => function,
            Candidate::Builtin(overload) => self.instance(overload, name, loc),
        }
    }

    /// The unit's one function for an overload of a built-in.
    pub fn instance(&mut self, overload: &'static Overload, name: Symbol, loc: Loc) -> &'a Function<'a> {
        if let Some(function) = self.instances.get(&std::ptr::from_ref(overload)) {
            return function;
        }
        let adopt = |ty: &builtins::Type| match from_library(*ty) {
            Shape::Value(ty) => ty,
            Shape::Pointer(pointee) => self.pointer_to(pointee),
        };
        let parameters = self.arena.alloc_slice_fill_iter(overload.parameters.iter().map(adopt));
        let function = self.arena.alloc(Function {
            name: self.arena.alloc_str(&format!("{}.builtin{}", self.name(name), self.instances.len())),
            signature: self.arena.alloc(Signature { result: adopt(&overload.result), parameters }),
            properties: Cell::new(Properties { is_static: true, ..Properties::default() }),
            overload: Some(overload),
            body: Cell::new(None),
            id: Cell::new(None),
            loc,
        });
        self.instances.insert(overload, function);
        function
    }
}

/// A parameter's type, in a form that needs no allocation.
enum Shape<'a> {
    Value(Type<'a>),
    Pointer(Qualified<'a>),
}

fn from_library<'a>(ty: builtins::Type) -> Shape<'a> {
    Shape::Value(match ty {
        builtins::Type::Void => Type::Void,
        builtins::Type::Scalar(scalar) => Type::Scalar(scalar),
        builtins::Type::Vector(element, lanes) => Type::Vector(element, lanes),
        builtins::Type::Image(kind, access) => Type::Image(kind, access),
        builtins::Type::Sampler => Type::Sampler,
        builtins::Type::Event => Type::Event,
        builtins::Type::EventPointer => return Shape::Pointer(Type::Event.into()),
        builtins::Type::Pointer(builtins::Pointer {
            element,
            lanes,
            space,
            is_const,
            is_volatile,
            is_atomic,
        }) => {
            let space = match space {
                AddressSpace::Private => Space::Private,
                AddressSpace::Global => Space::Global,
                AddressSpace::Local => Space::Local,
                AddressSpace::Constant => Space::Constant,
            };
            let ty = if is_atomic { Type::Atomic(element) } else { Type::numeric(element, lanes) };
            let qualifiers = Qualifiers { is_const, is_volatile, ..Qualifiers::in_space(space) };
            return Shape::Pointer(Qualified { ty, qualifiers });
        }
    })
}

fn rank_arguments<'a>(candidate: Candidate<'a>, arguments: &[ExprRef<'a>]) -> Option<Ranks> {
    let count = match candidate {
        Candidate::Declared(function) => function.signature.parameters.len(),
        Candidate::Builtin(overload) => overload.parameters.len(),
    };
    let parameter = |index: usize| match candidate {
        Candidate::Declared(function) => match function.signature.parameters[index] {
            Type::Pointer(pointee) => Shape::Pointer(*pointee),
            ty => Shape::Value(ty),
        },
        Candidate::Builtin(overload) => from_library(overload.parameters[index]),
    };
    if count != arguments.len() {
        return None;
    }
    arguments.iter().enumerate().map(|(index, argument)| rank(argument, parameter(index))).collect()
}

fn rank<'a>(argument: ExprRef<'a>, parameter: Shape<'a>) -> Option<Rank> {
    Some(match (argument.ty, parameter) {
        (from, Shape::Value(to)) if from == to => Rank::Exact,
        (Type::Scalar(from), Shape::Value(Type::Scalar(to))) => {
            let promotes = promoted(from) == to || (from, to) == (Scalar::Float, Scalar::Double);
            if promotes { Rank::Promotion } else { Rank::Conversion }
        }
        (Type::Scalar(_), Shape::Value(Type::Vector(..))) => Rank::ScalarWidening,
        (Type::Pointer(_), Shape::Value(Type::BOOL)) => Rank::Conversion,
        (_, Shape::Value(Type::Sampler)) if argument.integer().is_some() => Rank::Conversion,
        (_, Shape::Value(Type::Event) | Shape::Pointer(_)) if is_null(argument) => Rank::Conversion,
        (Type::Pointer(from), Shape::Pointer(to)) if from.qualifiers.space() == to.qualifiers.space() => {
            match (from.ty == to.ty, to.qualifiers.includes(from.qualifiers)) {
                (true, true) if from.qualifiers.includes(to.qualifiers) => Rank::Exact,
                (true, true) => Rank::AddsQualifiers,
                (true, false) => Rank::DropsQualifiers,
                (false, _) if from.ty == Type::Void || to.ty == Type::Void => Rank::Conversion,
                (false, _) => Rank::IncompatiblePointer,
            }
        }
        _ => return None,
    })
}
