//! Parameters, blocks, branches and calls.
//!
//! A block is translated once a branch to it has been, so a definition always comes before its uses, and dead blocks
//! cost nothing. `OpPhi` becomes a block parameter; for an aggregate, a slot that each predecessor fills.

use std::collections::hash_map::Entry;

use oxalis_ir::{self as ir, Block, CompareOp, Edge, Loc, Space, Terminator, Unroll, Value};
use rustc_hash::FxHashMap;
use spirv::{FunctionParameterAttribute, LoopControl, Op};

use super::memory::Place;
use super::{Emitter, Operand, are_alike};
use crate::binary::{Id, Instruction};
use crate::error::{Result, fail, require};
use crate::functions::Source;
use crate::mangled;
use crate::types::Type;

/// A `switch` with more cases than this is split by a comparison.
const LONGEST_CASE_CHAIN: usize = 6;

#[derive(Default)]
pub struct Flow<'m> {
    /// What follows each label.
    bodies: FxHashMap<Id, &'m [Instruction<'m>]>,
    /// The blocks that a branch has reached, with what their phis receive.
    targets: FxHashMap<Id, (Block, Vec<(Id, Operand)>)>,
    /// From a predecessor and a block to the value for each phi.
    incoming: FxHashMap<(Id, Id), Vec<Id>>,
    pending: Vec<Id>,
    label: Id,
    returns: Option<Type>,
}

fn is_terminator(op: Op) -> bool {
    matches!(
        op,
        Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue | Op::Unreachable
    )
}

impl<'m> Emitter<'_, 'm> {
    pub(super) fn body(&mut self, source: &Source<'m>) -> Result<()> {
        self.code.loc = self.code.function.loc;
        self.flow.returns = Some(source.result);
        self.receive_parameters(source)?;
        let mut first = None;
        for block in source.body.chunk_by(|_, next| next.op != Op::Label) {
            let label = { block[0] }.word()?;
            require!(self.flow.bodies.insert(label, &block[1..]).is_none(), "%{label} is defined twice");
            first.get_or_insert(label);
        }
        let entry = self.edge(first.unwrap_or_default())?;
        self.code.terminate(Terminator::Jump(entry));
        while let Some(label) = self.flow.pending.pop() {
            self.block(label)?;
        }
        Ok(())
    }

    fn receive_parameters(&mut self, source: &Source<'m>) -> Result<()> {
        let values = self.code.params()[usize::from(source.result.is_aggregate())..].to_vec();
        // Through another pointer the callee might change what its caller passed by value.
        let may_alias = self.unit.recovers_private_pointers
            || source.parameters.iter().any(|&(id, ty)| {
                ty.may_point_to_private()
                    && !self.unit.annotations.has_attribute(id, FunctionParameterAttribute::ByVal)
            });
        for (&(id, ty), mut value) in source.parameters.iter().zip(values) {
            let has = |attribute| self.unit.annotations.has_attribute(id, attribute);
            if has(FunctionParameterAttribute::ByVal)
                && (may_alias || !has(FunctionParameterAttribute::NoWrite))
            {
                let (space, pointee) = self.unit.pointee(ty)?;
                require!(
                    space == Space::Private,
                    "a pointer that is passed by value must be to private memory"
                );
                let copy = self.slot(pointee, self.unit.alignment(id, pointee)?);
                self.copy(copy, Place::private(value), pointee.size);
                value = copy.address;
            }
            self.define(id, Operand { ty, value })?;
        }
        Ok(())
    }

    fn block(&mut self, label: Id) -> Result<()> {
        let (block, phis) = self.flow.targets[&label].clone();
        (self.code.block, self.code.loc, self.flow.label) = (block, Loc::default(), label);
        for (id, Operand { ty, mut value }) in phis {
            if ty.is_aggregate() {
                value = self.load(Place::private(value), ty);
            }
            self.define(id, Operand { ty, value })?;
        }
        for &inst in self.flow.bodies[&label] {
            inst.blame(|inst| self.instruction(inst))?;
            if is_terminator(inst.op) {
                return Ok(());
            }
        }
        fail!("the block %{label} has no terminator")
    }

    /// Makes the IR block for a label, and indexes its phis by predecessor.
    fn discover(&mut self, label: Id) -> Result<()> {
        let Some(&body) = self.flow.bodies.get(&label) else {
            fail!("%{label} is not a block of this function")
        };
        let (block, mut phis) = (self.code.add_block(), Vec::new());
        for mut phi in body.iter().copied().filter(|inst| inst.op == Op::Phi) {
            let [type_id, id] = phi.words()?;
            let ty = self.unit.object_type(type_id)?;
            for &[value, from] in phi.rest.as_chunks().0 {
                let values = self.flow.incoming.entry((from, label)).or_default();
                // A switch may be named once for each of its cases.
                if values.len() == phis.len() {
                    values.push(value);
                }
            }
            let value = if ty.is_aggregate() {
                self.temporary(ty).address
            } else {
                self.code.add_param(block, ty.ir())
            };
            phis.push((id, Operand { ty, value }));
        }
        self.flow.targets.insert(label, (block, phis));
        self.flow.pending.push(label);
        Ok(())
    }

    /// The way from the current block to a label.
    fn edge(&mut self, label: Id) -> Result<Edge> {
        if !self.flow.targets.contains_key(&label) {
            self.discover(label)?;
        }
        let (block, phis) = self.flow.targets[&label].clone();
        let ids = self.flow.incoming.get(&(self.flow.label, label)).cloned().unwrap_or_default();
        require!(ids.len() == phis.len(), "a phi of %{label} has no value for this branch");
        let mut edge = Edge::new(block, &[]);
        for ((_, phi), id) in phis.into_iter().zip(ids) {
            if phi.ty.is_aggregate() {
                self.store_id(Place::private(phi.value), phi.ty, id)?;
            } else {
                let operand = self.lookup(id)?;
                require!(are_alike(operand.ty, phi.ty), "%{id} has the wrong type for a phi of %{label}");
                edge.args.push(operand.value);
            }
        }
        Ok(edge)
    }

    fn next_edge(&mut self) -> Result<Edge> {
        let label = self.inst.word()?;
        self.edge(label)
    }

    pub(super) fn branch(&mut self) -> Result<()> {
        let terminator = match self.inst.op {
            Op::Branch => Terminator::Jump(self.next_edge()?),
            _ => Terminator::Branch(self.operand_of(Type::BOOL)?, [self.next_edge()?, self.next_edge()?]),
        };
        self.code.terminate(terminator);
        Ok(())
    }

    pub(super) fn switch(&mut self) -> Result<()> {
        let selector = self.operand_if(|ty| ty.is_int() && ty.lanes() == 1)?;
        let (mut default, mut cases) = (self.inst.word()?, Vec::new());
        while !self.inst.rest.is_empty() {
            cases.push((self.inst.number(selector.ty.ir().elem.bits())?, self.inst.word()?));
        }
        cases.sort_by_key(|&(bits, _)| bits);
        // An extra way out of the function would look divergent.
        if let Some([Instruction { op: Op::Unreachable, .. }]) = self.flow.bodies.get(&default) {
            default = cases.pop().map_or(default, |(_, label)| label);
        }
        // One block for each target passes the values of its phis, however many cases lead there.
        let mut ways = FxHashMap::default();
        for label in cases.iter().map(|&(_, label)| label).chain([default]) {
            if let Entry::Vacant(vacant) = ways.entry(label) {
                let (edge, way) = (self.edge(label)?, self.code.add_block());
                self.code[*vacant.insert(way)].terminator = Terminator::Jump(edge);
            }
        }
        let cases = Vec::from_iter(cases.iter().map(|(bits, label)| (*bits, ways[label])));
        self.search(selector, &cases, ways[&default]);
        Ok(())
    }

    /// Ends the current block with a binary search among sorted cases.
    fn search(&mut self, selector: Operand, cases: &[(u64, Block)], default: Block) {
        if cases.len() > LONGEST_CASE_CHAIN {
            let (low, high) = cases.split_at(cases.len() / 2);
            let pivot = self.number(selector.ty, high[0].0).value;
            let is_low = self.code.compare(CompareOp::ULt, selector.value, pivot);
            let blocks = [self.code.add_block(), self.code.add_block()];
            self.code.branch(is_low, blocks[0], blocks[1]);
            for (block, half) in blocks.into_iter().zip([low, high]) {
                self.code.block = block;
                self.search(selector, half, default);
            }
            return;
        }
        for &(bits, target) in cases {
            let (wanted, next) = (self.number(selector.ty, bits).value, self.code.add_block());
            let matches = self.code.compare(CompareOp::Eq, selector.value, wanted);
            self.code.branch(matches, target, next);
            self.code.block = next;
        }
        self.code.jump(default, &[]);
    }

    pub(super) fn leave(&mut self) -> Result<()> {
        let (ty, held) = (self.flow.returns.unwrap_or(Type::VOID), self.code.result);
        let result = match self.inst.op {
            Op::ReturnValue if ty.is_aggregate() => {
                let id = self.inst.word()?;
                self.store_id(Place::private(self.code.params()[0]), ty, id)?;
                None
            }
            Op::ReturnValue => Some(self.operand_of(ty)?),
            _ => (held != ir::Type::VOID).then(|| self.code.constant(held, 0)),
        };
        self.code.terminate(Terminator::Return(result));
        Ok(())
    }

    pub(super) fn loop_hint(&mut self) -> Result<()> {
        let [_merge, _continue, mask] = self.inst.words()?;
        let control = LoopControl::from_bits_truncate(mask);
        let header = self.flow.targets[&self.flow.label].0;
        self.code[header].unroll = if control.contains(LoopControl::DONT_UNROLL) {
            Unroll::By(1)
        } else if control.contains(LoopControl::PARTIAL_COUNT) {
            // Its parameter is the last that SPIR-V 1.4 has.
            Unroll::By(self.inst.rest.last().map_or(1, |&count| count.max(1)))
        } else if control.contains(LoopControl::UNROLL) {
            Unroll::Full
        } else {
            Unroll::Auto
        };
        Ok(())
    }

    pub(super) fn locate(&mut self) -> Result<()> {
        self.code.loc = if self.inst.op == Op::Line { self.unit.line(self.inst)? } else { Loc::default() };
        Ok(())
    }

    pub(super) fn function_call(&mut self, ty: Type) -> Result<Value> {
        let id = self.inst.word()?;
        let source = self.unit.source(id)?;
        let count = source.parameters.len();
        require!(self.inst.rest.len() == count, "the function takes {count} arguments");
        require!(are_alike(ty, source.result), "the result has the wrong type");
        if source.body.is_empty()
            && let Some((name, signs)) = mangled::built_in(&self.unit.linkage(id)?.0)
            && signs.len() == count
        {
            let arguments = self
                .remaining()?
                .into_iter()
                .zip(signs)
                .map(|(operand, is_signed)| self.argument(operand, is_signed));
            let arguments = arguments.collect::<Result<Vec<_>>>()?;
            return self.call_with(name, &arguments);
        }
        let (callee, result) =
            (self.unit.request(id)?, ty.is_aggregate().then(|| self.temporary(ty).address));
        let mut values = ir::Args::from_iter(result);
        for &(_, parameter) in source.parameters.iter() {
            values.push(self.operand_of(parameter)?);
        }
        let call = self.code.push(ir::Op::Call(callee), self.unit.module.functions[callee].result, &values);
        Ok(result.unwrap_or(call))
    }
}
