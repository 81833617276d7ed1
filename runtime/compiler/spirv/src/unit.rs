//! One module's translation: its declarations in order, then the functions that its kernels and exports reach.
//!
//! Operands are checked as far as the translation depends on them. The IR's verifier has the last word, so that no
//! module, however damaged, gives ill-formed IR.

use oxalis_ir::{FuncId, Loc, Module};
use rustc_hash::FxHashMap;
use spirv::{AddressingModel, Capability, MemoryModel, Op};

use crate::annotations::Annotations;
use crate::binary::{Id, Instruction};
use crate::constants::Constant;
use crate::error::{Result, fail, require};
use crate::functions::Source;
use crate::kernel::Entries;
use crate::library::Library;
use crate::types::{Member, Type};
use crate::{CAPABILITIES, EXTENSIONS, idioms, limits};

/// What an id outside any function stands for.
pub enum Definition<'m> {
    Type(Type),
    /// Also the address of a variable.
    Constant(Constant),
    /// A built-in variable, with the type of a pointer to it.
    BuiltIn(spirv::BuiltIn, Type),
    /// A private table outside any function, which LLVM makes to copy from: its value, and the type of a pointer to it.
    Table(Id, Type),
    Function(Source<'m>),
    /// The instruction set `OpenCL.std`.
    Standard,
    /// A set of instructions that mean nothing at run time.
    DebugInfo,
}

#[derive(Default)]
pub struct Unit<'m> {
    pub module: Module,
    pub definitions: FxHashMap<Id, Definition<'m>>,
    pub annotations: Annotations<'m>,
    pub members: FxHashMap<Id, Vec<Member>>,
    pub pointees: FxHashMap<Id, Id>,
    pub specializations: FxHashMap<u32, u64>,
    pub entries: Entries<'m>,
    pub library: Library,
    /// The functions that have a place in the module.
    pub function_ids: FxHashMap<Id, FuncId>,
    /// Those whose bodies are still to be translated.
    pub pending: Vec<Id>,
    /// The ids by which the runtime knows the functions that kernels enqueue.
    pub blocks: FxHashMap<Id, u64>,
    /// The variables that hold aggregate constants.
    pub images: FxHashMap<Id, oxalis_ir::GlobalId>,
    /// Whether any function gets a pointer that may be to private memory out of memory or a number.
    pub recovers_private_pointers: bool,
    pub static_bytes: u64,
    /// Tells this unit from others in its program.
    pub identity: u64,
    /// Where the declaration being read is.
    pub loc: Loc,
    files: FxHashMap<Id, u16>,
    work: usize,
}

pub fn translate<'m>(
    mut rest: &'m [Instruction<'m>],
    specializations: &[(u32, u64)],
    identity: u64,
    library: Library,
) -> Result<Module> {
    let specializations = specializations.iter().copied().collect();
    let mut unit = Unit { specializations, identity, library, ..Unit::default() };
    while let Some(&inst) = rest.split_off_first() {
        inst.blame(|inst| match inst.op {
            Op::Function => unit.declare_function(inst, &mut rest),
            _ => unit.declare(inst),
        })?;
    }
    unit.request_roots()?;
    while let Some(id) = unit.pending.pop() {
        unit.translate_function(id)?;
    }

    unit.library.link_into(&mut unit.module)?;
    if let Err(error) = oxalis_ir::verify(&unit.module) {
        let report = error.to_string();
        fail!(
            "an operand has the wrong type or is out of scope ({})",
            report.lines().last().unwrap_or_default()
        );
    }
    unit.function_ids.values().for_each(|&id| idioms::run(&mut unit.module.functions[id]));
    unit.separate_kernels()?;
    debug_assert!(oxalis_ir::verify(&unit.module).is_ok());
    Ok(unit.module)
}

impl<'m> Unit<'m> {
    pub fn define(&mut self, id: Id, definition: Definition<'m>) -> Result<()> {
        require!(self.definitions.insert(id, definition).is_none(), "%{id} is defined twice");
        Ok(())
    }

    /// Counts work that the module's size does not bound closely.
    pub fn charge(&mut self, work: usize) -> Result<()> {
        self.work += work;
        require!(self.work <= limits::WORK, "the module expands to more than {} values", limits::WORK);
        Ok(())
    }

    /// The place that an `OpLine` names.
    pub fn line(&mut self, mut inst: Instruction<'_>) -> Result<Loc> {
        let [name, line, column] = inst.words()?;
        let file = *self.files.entry(name).or_insert_with(|| {
            self.module.files.push(self.annotations.name(name).unwrap_or_default().to_owned());
            u16::try_from(self.module.files.len() - 1).unwrap_or(u16::MAX)
        });
        Ok(Loc { file, line, column: column.clamp(1, u16::MAX.into()) as u16 })
    }

    fn declare(&mut self, mut inst: Instruction<'m>) -> Result<()> {
        use Op::*;
        match inst.op {
            Capability | Extension | MemoryModel => check_environment(inst)?,
            ExtInstImport => self.define(inst.word()?, instruction_set(&inst.string()?)?)?,
            EntryPoint | ExecutionMode | ExecutionModeId => self.entries.read(inst)?,
            String => {
                self.annotations.read(inst)?;
                inst.word()?;
                self.entries.note(inst.string()?);
            }
            Name | Decorate | DecorateId | GroupDecorate => self.annotations.read(inst)?,
            Line => self.loc = self.line(inst)?,
            NoLine => self.loc = Loc::default(),
            Nop | Source | SourceContinued | SourceExtension | ModuleProcessed | MemberName
            | DecorationGroup | MemberDecorate | GroupMemberDecorate | DecorateString
            | MemberDecorateString => {}
            ExtInst => {
                let [_, _, set] = inst.words()?;
                require!(self.is_debug_info(set), "this instruction belongs in a function");
            }
            TypeVoid | TypeBool | TypeInt | TypeFloat | TypeVector | TypeArray | TypeStruct | TypeOpaque
            | TypePointer | TypeForwardPointer | TypeFunction | TypeImage | TypeSampler
            | TypeSampledImage | TypeEvent | TypeDeviceEvent | TypeReserveId | TypeQueue | TypePipe => {
                self.declare_type(inst)?
            }
            Undef
            | Constant
            | ConstantTrue
            | ConstantFalse
            | ConstantNull
            | ConstantComposite
            | ConstantSampler
            | SpecConstant
            | SpecConstantTrue
            | SpecConstantFalse
            | SpecConstantComposite
            | SpecConstantOp => self.declare_constant(inst)?,
            Variable => self.declare_variable(inst)?,
            _ => fail!("this instruction is not supported outside a function"),
        }
        Ok(())
    }

    pub fn is_debug_info(&self, set: Id) -> bool {
        matches!(self.definitions.get(&set), Some(Definition::DebugInfo))
    }
}

fn instruction_set<'m>(name: &str) -> Result<Definition<'m>> {
    Ok(match name {
        "OpenCL.std" => Definition::Standard,
        "OpenCL.DebugInfo.100" | "DebugInfo" | "SPIRV.debug" => Definition::DebugInfo,
        _ if name.starts_with("NonSemantic.") => Definition::DebugInfo,
        _ => fail!("the instruction set {name:?} is not supported"),
    })
}

fn check_environment(mut inst: Instruction<'_>) -> Result<()> {
    match inst.op {
        Op::Capability => {
            let capability = inst.named(Capability::from_u32)?;
            require!(
                CAPABILITIES.contains(&(capability as u32)),
                "the capability {capability:?} is not supported"
            );
        }
        Op::Extension => {
            let name = inst.string()?;
            require!(EXTENSIONS.contains(&name.as_str()), "the extension {name:?} is not supported");
        }
        _ => {
            let models = (inst.named(AddressingModel::from_u32)?, inst.named(MemoryModel::from_u32)?);
            require!(
                models == (AddressingModel::Physical64, MemoryModel::OpenCL),
                "the models are {models:?}, and this device needs (Physical64, OpenCL)"
            );
        }
    }
    Ok(())
}
