//! Blocks: literals, what they capture, and calls.
//!
//! The language makes sure that each use of a block leads back to one literal, so a block's type names that
//! literal's function, and its value is only the *closure*: the captured values, laid out like a struct. The
//! function takes the closure first, and begins by copying each value into a constant variable of its own.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::Checker;
use super::initializer::{Written, set_initializer};
use crate::diagnostics::{Result, fail};
use crate::limits;
use crate::source::Loc;
use crate::tree::{Body, Closure, ExprKind, ExprRef, Function, Parameter, Properties, Stmt, Variable};
use crate::types::{Block, Qualified, Qualifiers, Signature, Space, Type};

/// A literal whose body is being checked.
pub struct OpenBlock<'a> {
    /// Names that scopes up to this deep declare are outside it.
    depth: usize,
    /// `None` until a `return` tells.
    result: Option<Type<'a>>,
    infers_result: bool,
    enclosing: Option<&'a Function<'a>>,
    /// Each captured value, and the variable that holds it inside.
    captures: Vec<(ExprRef<'a>, &'a Variable<'a>)>,
    copies: FxHashMap<*const Variable<'a>, &'a Variable<'a>>,
}

impl<'a> Checker<'a> {
    pub fn begin_block(&mut self, result: Option<Type<'a>>, loc: Loc) {
        self.block_count += 1;
        let outermost = self.blocks.first().map_or(self.function, |block| block.enclosing);
        let owner = outermost.and_then(|function| function.name.split('.').next()).unwrap_or("program");
        let name = self.arena.alloc_str(&format!("{owner}_block_{}", self.block_count));
        let unfinished = self.block_function(name, Signature { result: Type::Void, parameters: &[] }, loc);
        self.blocks.push(OpenBlock {
            depth: self.scopes.depth(),
            result,
            infers_result: result.is_none(),
            enclosing: self.function.replace(unfinished),
            captures: Vec::new(),
            copies: FxHashMap::default(),
        });
    }

    /// Ends the innermost literal, whether or not its body could be parsed, and gives its value.
    pub fn end_block(&mut self, body: Result<Body<'a>>, loc: Loc) -> Result<ExprRef<'a>> {
        let open = self.blocks.pop().expect("a block was begun");
        let name =
            std::mem::replace(&mut self.function, open.enclosing).map_or("", |unfinished| unfinished.name);
        let body = body?;
        let (mut entries, mut size, mut align) = (Vec::new(), 0u64, 1);
        for &(value, _) in &open.captures {
            let offset = size.next_multiple_of(value.ty.align());
            entries.push((offset, value));
            (size, align) = (offset + value.stored_bytes(), align.max(value.ty.align()));
        }
        if size > limits::OBJECT_BYTES {
            fail!(loc, "this block captures more than {} GiB", limits::OBJECT_BYTES >> 30);
        }
        let types: Vec<_> =
            body.parameters.iter().map(|parameter| parameter.variable.declared.get().ty).collect();
        let result = open.result.unwrap_or(Type::Void);
        let closure = &*self.arena.alloc(Closure {
            function: Cell::new(None),
            captures: self.list(&entries),
            size: size.max(1).next_multiple_of(align),
            align,
        });
        let signature = self.arena.alloc(Signature { result, parameters: self.list(&types) });
        let ty = Type::Block(self.arena.alloc(Block { signature, closure: Some(closure) }));

        let function = self.block_function(
            name,
            Signature { result, parameters: self.list(&[&[ty], &types[..]].concat()) },
            loc,
        );
        let variable = self.new_variable("block", ty.into(), None, loc);
        let statements = [&self.unpack(variable, &entries, &open.captures, loc)?, body.statements].concat();
        let parameters = [&[Parameter { variable, type_name: "block" }], body.parameters].concat();
        let body = Body { parameters: self.list(&parameters), statements: self.list(&statements), ..body };
        function.body.set(Some(self.arena.alloc(body)));
        closure.function.set(Some(function));
        let literal = self.literal_object(ty.into(), closure.captures, loc);
        self.value(literal)
    }

    fn block_function(&self, name: &'a str, signature: Signature<'a>, loc: Loc) -> &'a Function<'a> {
        self.arena.alloc(Function {
            name,
            signature: self.arena.alloc(signature),
            properties: Cell::new(Properties { is_static: true, ..Properties::default() }),
            overload: None,
            body: Cell::new(None),
            id: Cell::new(None),
            loc,
        })
    }

    /// The statements that initialise the copies from the closure.
    fn unpack(
        &mut self,
        closure: &'a Variable<'a>,
        entries: &[(u64, ExprRef<'a>)],
        captures: &[(ExprRef<'a>, &'a Variable<'a>)],
        loc: Loc,
    ) -> Result<Vec<Stmt<'a>>> {
        let unpack = |(&(offset, value), &(_, copy)): (&(u64, ExprRef<'a>), &(_, &'a Variable<'a>))| {
            let part = self.part(
                self.mention(closure, loc),
                self.constant(Type::LONG, offset, loc),
                value.ty.into(),
                loc,
            );
            let stored = self.value(part)?;
            set_initializer(copy, self.list(&[(0, stored)]))?;
            Ok(Stmt::Initialize(copy))
        };
        entries.iter().zip(captures).map(unpack).collect()
    }

    /// What stands here for a variable that a scope of some depth declares: itself, or the innermost block's copy.
    pub(super) fn captured(
        &mut self,
        mut variable: &'a Variable<'a>,
        depth: usize,
        loc: Loc,
    ) -> Result<&'a Variable<'a>> {
        if variable.linkage.get().is_some() {
            return Ok(variable);
        }
        for index in self.blocks.partition_point(|block| block.depth < depth)..self.blocks.len() {
            variable = match self.blocks[index].copies.get(&std::ptr::from_ref(variable)) {
                Some(copy) => copy,
                None => self.capture(index, variable, loc)?,
            };
        }
        Ok(variable)
    }

    fn capture(&mut self, block: usize, variable: &'a Variable<'a>, loc: Loc) -> Result<&'a Variable<'a>> {
        let value = self.value(self.mention(variable, loc))?;
        if let Type::Block(_) = value.ty {
            fail!(loc, "a block cannot capture the block variable '{}'", variable.name);
        }
        let qualifiers = Qualifiers { is_const: true, ..Qualifiers::default() };
        let copy = self.new_variable(variable.name, Qualified { ty: value.ty, qualifiers }, None, loc);
        // A constant stays one inside the block.
        if value.constant().is_some() {
            set_initializer(copy, self.list(&[(0, value)]))?;
        }
        self.blocks[block].captures.push((value, copy));
        self.blocks[block].copies.insert(variable, copy);
        Ok(copy)
    }

    /// Refuses a type that a block cannot return.
    pub fn check_result(&self, ty: Type<'a>, loc: Loc) -> Result<()> {
        match ty {
            Type::Void => Ok(()),
            Type::Array(_) | Type::Block(_) | Type::Image(..) | Type::Pipe(..) => {
                fail!(loc, "a block cannot return '{ty}'")
            }
            _ => self.size_of(ty, loc).map(drop),
        }
    }

    /// The type to which a `return` converts. In a block that names none, the first `return` sets it.
    pub fn result_type(&mut self, value: Option<ExprRef<'a>>, loc: Loc) -> Result<Type<'a>> {
        let Some(block) = self.blocks.last_mut() else {
            return Ok(self.function.map_or(Type::Void, |function| function.signature.result));
        };
        let given = value.map_or(Type::Void, |value| value.ty);
        let result = *block.result.get_or_insert(given);
        if block.infers_result && given != result {
            fail!(loc, "this block returns both '{result}' and '{given}'");
        }
        self.check_result(result, loc).map(|()| result)
    }

    pub fn call_block(
        &mut self,
        block: ExprRef<'a>,
        arguments: &[ExprRef<'a>],
        loc: Loc,
    ) -> Result<ExprRef<'a>> {
        let block = self.value(block)?;
        let (function, _) = literal_of(block)?;
        let (result, parameters) = (function.signature.result, &function.signature.parameters[1..]);
        if parameters.len() != arguments.len() {
            fail!(loc, "this block takes {} arguments, not {}", parameters.len(), arguments.len());
        }
        let mut passed = vec![block];
        for (argument, &parameter) in arguments.iter().zip(parameters) {
            passed.push(self.convert(argument, parameter)?);
        }
        Ok(self.node(ExprKind::Call(function, self.list(&passed)), result, loc))
    }

    /// Initialises a block variable, which from now on has the type of that very block.
    pub(super) fn define_block(
        &mut self,
        variable: &'a Variable<'a>,
        written: Option<Written<'a>>,
        loc: Loc,
    ) -> Result<()> {
        let Some(Written::Expr(block)) = written else {
            fail!(loc, "a block variable must be initialised with a block")
        };
        let declared = variable.declared.get();
        let block = self.convert(block, declared.ty)?;
        variable.declared.set(Qualified { ty: block.ty, ..declared });
        if declared.qualifiers.space() == Space::Private {
            set_initializer(variable, self.list(&[(0, block)]))
        } else {
            set_initializer(variable, literal_of(block)?.1.captures)
        }
    }
}

/// The function and closure of the literal that a block is.
pub(super) fn literal_of(block: ExprRef<'_>) -> Result<(&Function<'_>, &Closure<'_>)> {
    match block.ty {
        Type::Block(&Block { closure: Some(closure), .. }) if let Some(function) = closure.function.get() => {
            Ok((function, closure))
        }
        ty => fail!(block.loc, "expected a block, not '{ty}'"),
    }
}
