//! Functions as the module sees them: their extent, signature and linkage. A body is translated only if it is reached.

use std::rc::Rc;

use oxalis_ir::{self as ir, FuncId, Function, Inlining, Linkage, Loc};
use spirv::{Decoration, FunctionControl, Op};

use crate::binary::{Id, Instruction};
use crate::error::{Result, fail, require};
use crate::types::Type;
use crate::unit::{Definition, Unit};
use crate::{body, limits};

/// A function of the module.
#[derive(Clone)]
pub struct Source<'m> {
    pub header: Instruction<'m>,
    pub result: Type,
    pub parameters: Rc<[(Id, Type)]>,
    /// From the first label to the last terminator; empty in an import.
    pub body: &'m [Instruction<'m>],
    control: FunctionControl,
    loc: Loc,
}

impl Source<'_> {
    /// The function that this one only passes its parameters to. LLVM wraps every kernel so.
    pub fn forwards_to(&self) -> Option<Id> {
        let mut body = self.body.iter().filter(|inst| !matches!(inst.op, Op::Line | Op::NoLine)).skip(1);
        let (call, leave) = (body.next()?, body.next()?);
        let [_, _, callee, arguments @ ..] = call.rest else { return None };
        let passes_all = arguments.iter().eq(self.parameters.iter().map(|(id, _)| id));
        (call.op == Op::FunctionCall && leave.op == Op::Return && passes_all).then_some(*callee)
    }
}

impl<'m> Unit<'m> {
    pub fn source(&self, id: Id) -> Result<Source<'m>> {
        let Some(Definition::Function(source)) = self.definitions.get(&id) else {
            fail!("%{id} is not a function")
        };
        Ok(source.clone())
    }

    /// Takes the rest of the function from `rest`.
    pub fn declare_function(
        &mut self,
        header: Instruction<'m>,
        rest: &mut &'m [Instruction<'m>],
    ) -> Result<()> {
        let [result, id, control, _function_type] = { header }.words()?;
        let length = rest.iter().take_while(|inst| inst.op != Op::FunctionEnd).count();
        let (inside, after) = rest.split_at(length);
        *rest = after.get(1..).unwrap_or_default();
        let (head, body) = inside.split_at(inside.iter().take_while(|inst| inst.op != Op::Label).count());
        let mut parameters = Vec::new();
        for mut inst in head.iter().copied().filter(|inst| inst.op == Op::FunctionParameter) {
            let [ty, parameter] = inst.words()?;
            parameters.push((parameter, self.object_type(ty)?));
        }
        require!(
            parameters.len() <= limits::PARAMETERS,
            "there are more than {} parameters",
            limits::PARAMETERS
        );
        self.recovers_private_pointers |= body.iter().any(|inst| {
            matches!(inst.op, Op::Load | Op::CompositeExtract | Op::ConvertUToPtr) && { *inst }
                .word()
                .and_then(|ty| self.ty(ty))
                .is_ok_and(Type::may_point_to_private)
        });
        let first_line = inside.iter().find(|inst| inst.op == Op::Line);
        let source = Source {
            header,
            result: self.ty(result)?,
            parameters: parameters.into(),
            body,
            control: FunctionControl::from_bits_truncate(control),
            loc: first_line.map_or(Ok(self.loc), |&line| self.line(line))?,
        };
        self.define(id, Definition::Function(source))?;
        if self.annotations.has(id, Decoration::LinkageAttributes) && !body.is_empty() {
            self.request(id)?;
        }
        Ok(())
    }

    /// A function's place in the module. Its body follows later.
    pub fn request(&mut self, id: Id) -> Result<FuncId> {
        if let Some(&known) = self.function_ids.get(&id) {
            return Ok(known);
        }
        let (source, (name, linkage)) = (self.source(id)?, self.linkage(id)?);
        require!(
            source.body.is_empty() == (linkage == Linkage::Imported),
            "'{name}' needs either a body or an import"
        );
        let result_pointer = source.result.is_aggregate().then_some(ir::Type::PTR);
        let parameters = result_pointer.into_iter().chain(source.parameters.iter().map(|(_, ty)| ty.ir()));
        let result = if source.result.is_aggregate() { ir::Type::VOID } else { source.result.ir() };
        let mut function = Function::new(name, &Vec::from_iter(parameters), result);
        (function.linkage, function.loc) = (linkage, source.loc);
        // `DontInline` is only a hint, which an unoptimised build puts on every function.
        if source.control.contains(FunctionControl::INLINE) {
            function.inlining = Inlining::Always;
        }
        let placed = self.module.functions.push(function);
        self.function_ids.insert(id, placed);
        self.pending.extend((!source.body.is_empty()).then_some(id));
        Ok(placed)
    }

    pub fn translate_function(&mut self, id: Id) -> Result<()> {
        let (source, placed) = (self.source(id)?, self.function_ids[&id]);
        let mut function = self.module.functions[placed].clone();
        source.header.blame(|_| body::translate(self, &mut function, &source))?;
        self.module.functions[placed] = function;
        Ok(())
    }
}
