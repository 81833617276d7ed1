//! Variables outside functions, and the linkage that they share with functions.

use oxalis_ir::{Global, GlobalId, Linkage, Space};
use spirv::{BuiltIn, Decoration, LinkageType};

use crate::binary::{Id, Instruction};
use crate::constants::{Constant, Data, Image};
use crate::error::{Result, fail, require};
use crate::limits;
use crate::types::Type;
use crate::unit::{Definition, Unit};

impl Unit<'_> {
    /// The name of a variable or function, and who sees it.
    pub fn linkage(&mut self, id: Id) -> Result<(String, Linkage)> {
        let Some(mut operands) = self.annotations.decoration(id, Decoration::LinkageAttributes) else {
            let name = self.annotations.name(id).map_or_else(|| format!("%{id}"), str::to_owned);
            return Ok((name, Linkage::Internal));
        };
        // A group may give one long name to many ids.
        self.charge(operands.rest.len())?;
        let name = operands.string()?;
        let linkage = match operands.named(LinkageType::from_u32)? {
            LinkageType::Export => Linkage::Exported,
            LinkageType::Import => Linkage::Imported,
            LinkageType::LinkOnceODR => Linkage::Weak,
        };
        Ok((name, linkage))
    }

    /// That of the type, or the stricter one that a decoration asks for.
    pub fn alignment(&self, id: Id, ty: Type) -> Result<u32> {
        let operand =
            |kind| self.annotations.decoration(id, kind).map(|mut operands| operands.word()).transpose();
        let asked = match (operand(Decoration::Alignment)?, operand(Decoration::AlignmentId)?) {
            (_, Some(constant)) => self.integer(constant)?,
            (literal, None) => literal.unwrap_or(1).into(),
        };
        require!(
            asked.is_power_of_two() && asked <= limits::ALIGNMENT,
            "an alignment must be a power of two up to {}",
            limits::ALIGNMENT
        );
        Ok(ty.align.max(asked as u32))
    }

    pub fn declare_variable(&mut self, mut inst: Instruction<'_>) -> Result<()> {
        let [type_id, id, _class] = inst.words()?;
        let pointer = self.ty(type_id)?;
        if let Some(mut operands) = self.annotations.decoration(id, Decoration::BuiltIn) {
            return self.define(id, Definition::BuiltIn(operands.named(BuiltIn::from_u32)?, pointer));
        }
        let (space, ty) = self.pointee(pointer)?;
        let initializer = inst.optional();
        if matches!(space, Space::Private | Space::Generic) {
            let is_table = ty.is_aggregate() && self.annotations.has(id, Decoration::Constant);
            let Some(value) = initializer.filter(|_| is_table) else {
                fail!("a variable outside a function cannot have this storage class")
            };
            require!(self.constant(value)?.ty == ty, "the initializer has the wrong type");
            return self.define(id, Definition::Table(value, pointer));
        }
        let value = match initializer {
            Some(initializer) if space != Space::Local => self.constant(initializer)?.clone(),
            _ => Constant { ty, data: Data::Zero },
        };
        require!(value.ty == ty, "the initializer has the wrong type");
        let global = self.add_global(id, space, &value)?;
        self.define(id, Definition::Constant(Constant { ty: pointer, data: Data::Address(global, 0) }))
    }

    /// The variable in constant memory that holds an aggregate constant.
    pub fn image_of(&mut self, id: Id, value: &Constant) -> Result<GlobalId> {
        if let Some(&global) = self.images.get(&id) {
            return Ok(global);
        }
        let global = self.add_global(id, Space::Constant, value)?;
        self.images.insert(id, global);
        Ok(global)
    }

    fn add_global(&mut self, id: Id, space: Space, value: &Constant) -> Result<GlobalId> {
        let (name, linkage) = self.linkage(id)?;
        let size = u64::from(value.ty.size);
        self.static_bytes += if space == Space::Local { 0 } else { size };
        require!(
            self.static_bytes <= limits::STATIC_BYTES,
            "the module has more than {} MiB of variables",
            limits::STATIC_BYTES >> 20
        );
        let mut image = Image::default();
        self.write(value, 0, &mut image)?;
        let global = Global {
            name,
            linkage,
            space,
            size,
            align: self.alignment(id, value.ty)?,
            init: image.bytes.into(),
            relocations: image.relocations,
            loc: self.loc,
            offset: 0,
        };
        Ok(self.module.globals.push(global))
    }
}
