//! The quick look at a module that creating a program takes: its layout and its specialisation constants.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use crate::SpecConstant;
use crate::binary::{Id, Instruction};
use crate::error::{Result, fail, require};

#[derive(Default)]
struct Survey {
    spec_ids: FxHashMap<Id, u32>,
    scalar_bytes: FxHashMap<Id, usize>,
    constants: Vec<SpecConstant>,
    has_memory_model: bool,
    in_function: bool,
}

pub fn run(instructions: &[Instruction<'_>]) -> Result<Vec<SpecConstant>> {
    let mut survey = Survey::default();
    instructions.iter().try_for_each(|inst| inst.blame(|inst| survey.visit(inst)))?;
    require!(survey.has_memory_model, "the module has no OpMemoryModel");
    require!(!survey.in_function, "the module ends inside a function");
    survey.constants.sort_by_key(|constant| constant.id);
    survey.constants.dedup_by_key(|constant| constant.id);
    Ok(survey.constants)
}

impl Survey {
    fn visit(&mut self, mut inst: Instruction<'_>) -> Result<()> {
        match inst.op {
            Op::MemoryModel => self.has_memory_model = true,
            Op::Function | Op::FunctionEnd => {
                self.in_function = !self.in_function;
                require!(self.in_function == (inst.op == Op::Function), "functions do not nest");
            }
            Op::Decorate => {
                let target = inst.word()?;
                if inst.word()? == Decoration::SpecId as u32 {
                    self.spec_ids.insert(target, inst.word()?);
                }
            }
            Op::GroupDecorate => {
                if let Some(&id) = self.spec_ids.get(&inst.word()?) {
                    self.spec_ids.extend(inst.rest.iter().map(|&target| (target, id)));
                }
            }
            Op::TypeBool => _ = self.scalar_bytes.insert(inst.word()?, 1),
            Op::TypeInt | Op::TypeFloat => {
                self.scalar_bytes.insert(inst.word()?, inst.word()?.div_ceil(8) as usize);
            }
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                let Some(&size @ 1..=8) = self.scalar_bytes.get(&inst.word()?) else {
                    fail!("a specialisation constant must be a scalar of at most 64 bits")
                };
                self.constants.extend(self.spec_ids.get(&inst.word()?).map(|&id| SpecConstant { id, size }));
            }
            _ => {}
        }
        Ok(())
    }
}
