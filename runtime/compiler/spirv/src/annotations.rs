//! What a module says about its ids before it defines them: names, strings and decorations.

use rustc_hash::FxHashMap;
use spirv::{Decoration, FunctionParameterAttribute, Op};

use crate::binary::{Id, Instruction};
use crate::error::Result;

/// The decorations that change the translation. The others are hints, or promises that it does not use.
const KEPT: [Decoration; 13] = [
    Decoration::Alignment,
    Decoration::AlignmentId,
    Decoration::BuiltIn,
    Decoration::Constant,
    Decoration::CPacked,
    Decoration::FPRoundingMode,
    Decoration::LinkageAttributes,
    Decoration::NoSignedWrap,
    Decoration::NoUnsignedWrap,
    Decoration::Restrict,
    Decoration::SaturatedConversion,
    Decoration::SpecId,
    Decoration::Volatile,
];

#[derive(Default)]
pub struct Annotations<'m> {
    names: FxHashMap<Id, String>,
    /// Each with its cursor at the decoration's own operands.
    decorations: FxHashMap<(Id, Decoration), Instruction<'m>>,
    /// A bit for each `FuncParamAttr`.
    attributes: FxHashMap<Id, u32>,
}

impl<'m> Annotations<'m> {
    pub fn read(&mut self, mut inst: Instruction<'m>) -> Result<()> {
        let target = inst.word()?;
        match inst.op {
            Op::Name | Op::String => _ = self.names.insert(target, inst.string()?),
            Op::GroupDecorate => inst.rest.iter().for_each(|&member| self.inherit(member, target)),
            _ => match Decoration::from_u32(inst.word()?) {
                Some(Decoration::FuncParamAttr) => {
                    *self.attributes.entry(target).or_default() |= 1u32.unbounded_shl(inst.word()?);
                }
                Some(kind) if KEPT.contains(&kind) => _ = self.decorations.insert((target, kind), inst),
                _ => {}
            },
        }
        Ok(())
    }

    fn inherit(&mut self, member: Id, group: Id) {
        for kind in KEPT {
            if let Some(inst) = self.decoration(group, kind) {
                self.decorations.insert((member, kind), inst);
            }
        }
        if let Some(&bits) = self.attributes.get(&group) {
            *self.attributes.entry(member).or_default() |= bits;
        }
    }

    /// The text of an `OpName` or an `OpString`.
    pub fn name(&self, id: Id) -> Option<&str> {
        self.names.get(&id).map(String::as_str)
    }

    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<Instruction<'m>> {
        debug_assert!(KEPT.contains(&kind));
        self.decorations.get(&(id, kind)).copied()
    }

    pub fn has(&self, id: Id, kind: Decoration) -> bool {
        self.decoration(id, kind).is_some()
    }

    pub fn has_attribute(&self, id: Id, attribute: FunctionParameterAttribute) -> bool {
        self.attributes.get(&id).is_some_and(|bits| bits >> attribute as u32 & 1 != 0)
    }
}
