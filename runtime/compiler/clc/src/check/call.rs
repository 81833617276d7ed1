//! Calls, and the choice among overloads.
//!
//! As in clang, each argument's conversion has a rank, and the chosen overload must be no worse than any
//! other in every argument.

use std::cell::Cell;

use oxalis_builtins::{self as builtins, AddressSpace, Overload};
use smallvec::SmallVec;

use super::Checker;
use super::convert::{has_null, is_null, promoted};
use super::scope::{Entity, Name};
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::token::Symbol;
use crate::tree::{ExprKind, ExprRef, Function, Properties};
use crate::types::{Qualified, Qualifiers, Scalar, Signature, Space, Type, encloses};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Rank {
    Exact,
    AddsQualifiers,
    ToGeneric,
    QualifiesToGeneric,
    Promotion,
    Conversion,
    ConversionToGeneric,
    ScalarWidening,
    DropsQualifiers,
    DropsQualifiersToGeneric,
    IncompatiblePointer,
    IncompatiblePointerToGeneric,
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
            *argument = self.plain_value(argument)?;
        }
        let function = match self.scopes.find(Name::Ordinary(name)) {
            Some(Entity::Functions(&[function])) if !function.properties.get().is_overloadable => {
                // A built-in of the same name stays in reach, as it must for a kernel called `fma`, unless the
                // function repeats its parameters and so is meant to take its place.
                let builtins = builtins::overloads(self.name(name));
                if builtins.is_empty() || builtins.iter().any(|builtin| has_parameters_of(function, builtin))
                {
                    function
                } else {
                    self.resolve(name, &[function], arguments, loc).unwrap_or(function)
                }
            }
            Some(Entity::Functions(overloads)) => self.resolve(name, overloads, arguments, loc)?,
            Some(Entity::Variable(variable)) if matches!(variable.declared.get().ty, Type::Block(_)) => {
                let block = self.identifier(name, loc)?;
                return self.call_block(block, arguments, loc);
            }
            Some(_) => fail!(loc, "'{}' is not a function", self.name(name)),
            None => match self.compiler_builtin(name, arguments, loc)? {
                Some(result) => return Ok(result),
                None => self.resolve(name, &[], arguments, loc)?,
            },
        };
        if function.overload.is_some() && !self.in_library {
            self.check_builtin_call(function, name, arguments, loc)?;
        }
        self.call_function(function, name, arguments, loc)
    }

    /// Refuses what the library's overloads allow but the language does not.
    fn check_builtin_call(
        &mut self,
        function: &Function<'a>,
        symbol: Symbol,
        arguments: &[ExprRef<'a>],
        loc: Loc,
    ) -> Result<()> {
        let name = self.name(symbol);
        if name.starts_with("atom")
            && let (Some(Type::Pointer(wanted)), Some(first)) =
                (function.signature.parameters.first(), arguments.first())
            && let Some(given) = first.ty.pointee().filter(|_| !is_null(first))
        {
            // Some runtimes take a generic pointer to a plain number, with a warning.
            let is_tolerated =
                given.qualifiers.space() == Space::Generic && !matches!(given.ty, Type::Atomic(_));
            match wanted.ty {
                Type::Atomic(_) if given.ty != wanted.ty && !is_tolerated => {
                    fail!(first.loc, "'{name}' has no overload for a pointer to '{}'", given.ty)
                }
                Type::Scalar(_) if wanted.qualifiers.space() == Space::Generic => {
                    fail!(first.loc, "'{name}' needs a pointer to global or local memory, not '{}'", first.ty)
                }
                _ => {}
            }
        }
        if !self.is_modern() && has_prefix(name, SINCE_2_0) {
            self.needs_2_0(loc, &format!("'{name}'"));
        }
        Ok(())
    }

    /// Calls a function of the library, private ones included, whatever the program has declared.
    pub(super) fn library_call(
        &mut self,
        name: &str,
        arguments: &mut [ExprRef<'a>],
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        let symbol = self.tables.symbols.intern(name.as_bytes());
        let function = self.choose(symbol, &[], builtins::overloads(name), arguments, loc)?;
        self.call_function(function, symbol, arguments, loc)
    }

    fn call_function(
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

    fn resolve(
        &mut self,
        symbol: Symbol,
        declared: &[&'a Function<'a>],
        arguments: &[ExprRef<'a>],
        loc: Loc,
    ) -> Result<&'a Function<'a>> {
        let name = self.name(symbol);
        let is_hidden =
            name.starts_with("__") || !declared.is_empty() && !self.is_modern() && is_recent(name);
        let builtins = if is_hidden && !self.in_library { &[] } else { builtins::overloads(name) };
        self.choose(symbol, declared, builtins, arguments, loc)
    }

    fn choose(
        &mut self,
        symbol: Symbol,
        declared: &[&'a Function<'a>],
        builtins: &'static [Overload],
        arguments: &[ExprRef<'a>],
        loc: Loc,
    ) -> Result<&'a Function<'a>> {
        let name = self.name(symbol);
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
        let is_sound = |ranks: &Ranks| ranks.iter().all(|&rank| rank < Rank::IncompatiblePointer);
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
            Candidate::Builtin(overload) => {
                self.instance(self.relaxed(overload, name).unwrap_or(overload), name, loc)
            }
        }
    }

    /// The faster and less precise form of a built-in, if it has one and the options allow it.
    fn relaxed(&self, overload: &Overload, name: Symbol) -> Option<&'static Overload> {
        if !self.options.unsafe_math || self.in_library {
            return None;
        }
        let relaxed = builtins::overloads(&format!("__relaxed_{}", self.name(name)));
        relaxed.iter().find(|relaxed| relaxed.parameters == overload.parameters)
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

/// How the names of the built-ins that OpenCL C 2.0 added begin, and those of later extensions.
const SINCE_2_0: &str = "atomic_compare_exchange atomic_exchange atomic_fetch_ atomic_flag_ atomic_init atomic_load \
                         atomic_store ctz get_enqueued_local_size get_global_linear_id get_local_linear_id ndrange_ \
                         work_group_";
const OF_EXTENSIONS: &str = "bit_reverse bitfield_ clock_read dot_ get_sub_group sub_group_";

fn has_prefix(name: &str, prefixes: &str) -> bool {
    prefixes.split(' ').any(|prefix| name.starts_with(prefix))
}

/// Whether a built-in came after OpenCL C 1.2, so that an older program's overloads of its name stand alone.
fn is_recent(name: &str) -> bool {
    has_prefix(name, SINCE_2_0) || has_prefix(name, OF_EXTENSIONS)
}

/// A parameter's type, in a form that needs no allocation.
enum Shape<'a> {
    Value(Type<'a>),
    Pointer(Qualified<'a>),
}

fn from_library<'a>(ty: builtins::Type) -> Shape<'a> {
    let pointer = |ty, space, is_const, is_volatile| {
        let space = match space {
            AddressSpace::Private => Space::Private,
            AddressSpace::Global => Space::Global,
            AddressSpace::Local => Space::Local,
            AddressSpace::Constant => Space::Constant,
            AddressSpace::Generic => Space::Generic,
        };
        Shape::Pointer(Qualified {
            ty,
            qualifiers: Qualifiers { is_const, is_volatile, ..Qualifiers::in_space(space) },
        })
    };
    match ty {
        builtins::Type::Void => Shape::Value(Type::Void),
        builtins::Type::Scalar(scalar) => Shape::Value(Type::Scalar(scalar)),
        builtins::Type::Vector(element, lanes) => Shape::Value(Type::Vector(element, lanes)),
        builtins::Type::Image(kind, access) => Shape::Value(Type::Image(kind, access)),
        builtins::Type::Sampler => Shape::Value(Type::Sampler),
        builtins::Type::Event => Shape::Value(Type::Event),
        builtins::Type::Opaque(kind) => Shape::Value(Type::Opaque(kind)),
        builtins::Type::EventPointer => pointer(Type::Event, AddressSpace::Generic, false, false),
        builtins::Type::OpaquePointer(kind, space) => pointer(Type::Opaque(kind), space, true, false),
        builtins::Type::VoidPointer(space) => pointer(Type::Void, space, true, true),
        builtins::Type::Pointer(to) => {
            let ty =
                if to.is_atomic { Type::Atomic(to.element) } else { Type::numeric(to.element, to.lanes) };
            pointer(ty, to.space, to.is_const, to.is_volatile)
        }
    }
}

fn has_parameters_of(function: &Function<'_>, builtin: &Overload) -> bool {
    let own = function.signature.parameters;
    own.len() == builtin.parameters.len()
        && own.iter().zip(&builtin.parameters).all(|(&own, &other)| match from_library(other) {
            Shape::Value(ty) => own == ty,
            Shape::Pointer(pointee) => own.pointee().is_some_and(|own| own.ty == pointee.ty),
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
        (_, Shape::Value(to)) if has_null(to) && is_null(argument) => Rank::Conversion,
        (_, Shape::Pointer(_)) if is_null(argument) => Rank::Conversion,
        (Type::Pointer(from), Shape::Pointer(to))
            if encloses(to.qualifiers.space(), from.qualifiers.space()) =>
        {
            let (within_space, to_generic) = match (from.ty == to.ty, to.qualifiers.includes(from.qualifiers))
            {
                (true, true) if from.qualifiers.includes(to.qualifiers) => (Rank::Exact, Rank::ToGeneric),
                (true, true) => (Rank::AddsQualifiers, Rank::QualifiesToGeneric),
                (true, false) => (Rank::DropsQualifiers, Rank::DropsQualifiersToGeneric),
                (false, _) if from.ty == Type::Void || to.ty == Type::Void => {
                    (Rank::Conversion, Rank::ConversionToGeneric)
                }
                (false, _) => (Rank::IncompatiblePointer, Rank::IncompatiblePointerToGeneric),
            };
            if from.qualifiers.space() == to.qualifiers.space() { within_space } else { to_generic }
        }
        _ => return None,
    })
}
