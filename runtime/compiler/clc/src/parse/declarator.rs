//! Declarators: the pointers, arrays and parameter lists that wrap a base type, and the name inside them.

use smallvec::SmallVec;

use super::attribute::{Attributes, VectorSize};
use super::specifier::{Specifiers, Spelling};
use super::{Keyword, Parser};
use crate::check::declare::Storage;
use crate::check::scope::Entity;
use crate::diagnostics::{Result, fail};
use crate::limits;
use crate::source::Loc;
use crate::token::{Punct, Symbol};
use crate::tree::Parameter;
use crate::types::{Block, IMAGES, Qualified, Qualifiers, Scalar, Signature, Space, Type};

/// Parameters and their names.
pub type Parameters<'a> = &'a [(Option<Symbol>, Parameter<'a>)];

pub struct Declarator<'a> {
    pub name: Option<Symbol>,
    pub loc: Loc,
    pub declared: Qualified<'a>,
    pub attributes: Attributes<'a>,
    /// Those of the function that this declares.
    pub parameters: Parameters<'a>,
    /// The qualifiers inside the outermost brackets, which go to the pointer that a parameter becomes.
    bracketed: Qualifiers,
}

/// One step from a base type towards the declared type.
enum Derivation<'a> {
    Pointer(Qualifiers),
    Array(Option<u64>, Qualifiers),
    Function(Parameters<'a>),
    Block(Qualifiers),
}

type Derivations<'a> = SmallVec<[Derivation<'a>; 2]>;

impl<'a> Parser<'_, 'a> {
    /// A declarator, with or without a name, and the attributes after it.
    pub(super) fn declarator(&mut self, specifiers: &Specifiers<'a>) -> Result<Declarator<'a>> {
        let Specifiers { base: declared, attributes, .. } = *specifiers;
        let mut declarator = Declarator {
            name: None,
            loc: self.loc(),
            declared,
            attributes,
            parameters: &[],
            bracketed: Qualifiers::default(),
        };
        let derivations = self.derivations(&mut declarator)?;
        self.attributes(&mut declarator.attributes)?;
        if let Some(size) = declarator.attributes.vector {
            declarator.declared.ty = vector_of(declared.ty, size, declarator.loc)?;
        }
        derivations.into_iter().try_for_each(|derivation| self.derive(&mut declarator, derivation))?;
        Ok(declarator)
    }

    pub(super) fn name_of(&self, declarator: &Declarator<'a>) -> Result<Symbol> {
        declarator.name.ok_or_else(|| self.expected("a name"))
    }

    pub(super) fn type_name(&mut self) -> Result<Qualified<'a>> {
        let specifiers = self.nested(|parser| parser.specifiers(Attributes::default()))?;
        let declarator = self.declarator(&specifiers)?;
        if declarator.name.is_some() || specifiers.storage != Storage::Automatic {
            fail!(declarator.loc, "expected a type, without a name or a storage class");
        } else if matches!(specifiers.spelling, Spelling::Inferred) {
            fail!(declarator.loc, "'__auto_type' can only declare a variable");
        }
        Ok(declarator.declared)
    }

    /// The steps of a declarator, in the order in which they apply to the base type.
    fn derivations(&mut self, declarator: &mut Declarator<'a>) -> Result<Derivations<'a>> {
        let mut steps = Derivations::new();
        self.attributes(&mut declarator.attributes)?;
        while self.eat(Punct::Star) {
            steps.push(Derivation::Pointer(self.qualifiers(&mut declarator.attributes)?));
        }
        if self.check.is_modern() && self.eat(Punct::Caret) {
            steps.push(Derivation::Block(self.qualifiers(&mut declarator.attributes)?));
        }
        let mut inner = Derivations::new();
        let next = self.ahead(1);
        if self.peek().is(Punct::LParen) && !next.is(Punct::RParen) && !self.starts_type(next) {
            inner = self.nested(|parser| parser.parenthesised(|parser| parser.derivations(declarator)))?;
        } else if self.is_name(self.peek()) {
            (declarator.loc, declarator.name) = (self.loc(), self.eat_name());
        }
        let pointers = steps.len();
        loop {
            if self.eat(Punct::LBracket) {
                steps.push(self.nested(|parser| parser.array_suffix(&mut declarator.attributes))?);
            } else if self.peek().is(Punct::LParen) {
                steps.push(Derivation::Function(self.parameter_list()?));
            } else {
                steps[pointers..].reverse();
                steps.extend(inner);
                return Ok(steps);
            }
        }
    }

    fn derive(&mut self, declarator: &mut Declarator<'a>, derivation: Derivation<'a>) -> Result<()> {
        let (inner, loc) = (declarator.declared, declarator.loc);
        if inner.ty.depth() >= limits::NESTING {
            fail!(loc, "this type is nested more than {} deep", limits::NESTING);
        }
        declarator.declared = match (derivation, inner.ty) {
            (Derivation::Block(qualifiers), Type::Function(signature)) => Qualified {
                ty: Type::Block(self.check.arena.alloc(Block { signature, closure: None })),
                qualifiers,
            },
            (Derivation::Block(_), ty) => fail!(loc, "'^' needs a function type, not '{ty}'"),
            (_, Type::Block(_)) => fail!(loc, "a block cannot be pointed to, returned or kept in an array"),
            (_, Type::Function(_)) => fail!(loc, "OpenCL C has no pointers to functions"),
            (_, ty @ (Type::Image(..) | Type::Pipe(..))) => {
                fail!(loc, "'{ty}' can only be the type of a parameter")
            }
            (_, Type::Sampler) => fail!(loc, "a sampler cannot be pointed to, returned or kept in an array"),
            (Derivation::Function(_), _) if inner.qualifiers.space.is_some() => {
                fail!(loc, "a function's result cannot have an address space; only what it points to can")
            }
            (Derivation::Function(_), ty @ Type::Array(_)) => fail!(loc, "a function cannot return '{ty}'"),
            (Derivation::Pointer(qualifiers), _) => {
                Qualified { ty: self.check.declared_pointer_to(inner), qualifiers }
            }
            (Derivation::Array(length, bracketed), element) => {
                declarator.bracketed = bracketed;
                Qualified { ty: self.check.array_of(element, length, loc)?, ..inner }
            }
            (Derivation::Function(list), result) => {
                declarator.parameters = list;
                let types = list.iter().map(|(_, parameter)| parameter.variable.declared.get().ty);
                let parameters = self.check.arena.alloc_slice_fill_iter(types);
                Type::Function(self.check.arena.alloc(Signature { result, parameters })).into()
            }
        };
        Ok(())
    }

    fn array_suffix(&mut self, attributes: &mut Attributes<'a>) -> Result<Derivation<'a>> {
        self.eat_keyword(Keyword::Storage(Storage::Static));
        let qualifiers = self.qualifiers(attributes)?;
        self.eat_keyword(Keyword::Storage(Storage::Static));
        if self.eat(Punct::RBracket) {
            return Ok(Derivation::Array(None, qualifiers));
        }
        let (loc, length) = (self.loc(), self.assignment()?);
        self.expect(Punct::RBracket)?;
        match self.check.promoted_integer(length)?.integer().map(u64::try_from) {
            Some(Ok(length)) => Ok(Derivation::Array(Some(length), qualifiers)),
            Some(Err(_)) => fail!(loc, "the length of an array cannot be negative"),
            None => {
                fail!(loc, "the length of an array must be constant; OpenCL C has no variable-length arrays")
            }
        }
    }

    pub(super) fn parameter_list(&mut self) -> Result<Parameters<'a>> {
        self.nested(|parser| parser.scoped(|parser| parser.parenthesised(Self::parameters)))
    }

    fn parameters(&mut self) -> Result<Parameters<'a>> {
        let mut list = Vec::new();
        while !self.peek().is(Punct::RParen) || !list.is_empty() {
            if self.peek().is(Punct::Ellipsis) {
                fail!(self.loc(), "OpenCL C has no variadic functions other than printf");
            }
            let specifiers = self.specifiers(Attributes::default())?;
            let declarator = self.declarator(&specifiers)?;
            if declarator.declared.ty == Type::Void && declarator.name.is_none() && list.is_empty() {
                break;
            }
            list.push((declarator.name, self.parameter(&specifiers, &declarator)?));
            if !self.eat(Punct::Comma) {
                break;
            }
        }
        Ok(self.check.list(&list))
    }

    fn parameter(
        &mut self,
        specifiers: &Specifiers<'a>,
        declarator: &Declarator<'a>,
    ) -> Result<Parameter<'a>> {
        let Declarator { mut declared, name, loc, .. } = *declarator;
        match declared.ty {
            Type::Array(array) => {
                let ty = self.check.declared_pointer_to(Qualified { ty: array.element, ..declared });
                declared = Qualified { ty, qualifiers: declarator.bracketed };
            }
            ty @ (Type::Void | Type::Function(_) | Type::Block(_)) => {
                fail!(loc, "a parameter cannot have type '{ty}'")
            }
            _ => {}
        }
        if specifiers.storage != Storage::Automatic {
            fail!(loc, "a parameter cannot have a storage class");
        } else if declared.qualifiers.space() != Space::Private {
            fail!(loc, "a parameter is always private; only what it points to can have an address space");
        }
        let variable =
            self.check.new_variable(name.map_or("", |name| self.check.name(name)), declared, None, loc);
        if let Some(name) = name {
            self.check.bind_new(name, Entity::Variable(variable), loc)?;
        }
        let type_name =
            if self.check.in_library { String::new() } else { self.type_spelling(specifiers, declared.ty) };
        Ok(Parameter { variable, type_name: self.check.arena.alloc_str(&type_name) })
    }

    /// A parameter's type without qualifiers or spaces, under the name that the program used.
    fn type_spelling(&self, specifiers: &Specifiers<'a>, ty: Type<'a>) -> String {
        match (ty, specifiers.spelling) {
            (Type::Image(kind, _), _) => IMAGES[kind as usize].1.to_owned(),
            (Type::Pipe(packet, _), Spelling::Plain | Spelling::Enum(_)) => {
                self.type_spelling(specifiers, *packet)
            }
            (_, Spelling::Typedef(name)) if ty == specifiers.base.ty => self.check.name(name).to_owned(),
            (Type::Scalar(_), Spelling::Enum(tag)) => format!("enum {}", self.check.name(tag)),
            (Type::Pointer(pointee), _) => self.type_spelling(specifiers, pointee.ty) + "*",
            _ => ty.to_string(),
        }
    }
}

fn vector_of(element: Type<'_>, size: VectorSize, loc: Loc) -> Result<Type<'_>> {
    let lanes = match size {
        VectorSize::Lanes(lanes) => lanes,
        VectorSize::Bytes(bytes) => bytes.checked_div(element.ir().bytes()).unwrap_or(0),
    };
    match (element, lanes) {
        (Type::Scalar(scalar), 2..=4 | 8 | 16) if scalar != Scalar::Bool => {
            Ok(Type::Vector(scalar, lanes as u8))
        }
        _ => fail!(loc, "there is no vector of {lanes} components of type '{element}'"),
    }
}
