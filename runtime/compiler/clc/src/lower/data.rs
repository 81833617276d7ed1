//! Variables outside private memory, and the bytes of their initial values.

use std::collections::BTreeMap;

use oxalis_ir::{Global, GlobalId, Id, Linkage, Relocation};

use super::Lowering;
use crate::diagnostics::{Result, fail};
use crate::limits;
use crate::tree::{ExprKind, Home, Initializer, Variable};
use crate::types::Space;

impl<'a> Lowering<'_, 'a> {
    pub(super) fn global_id(&mut self, variable: &'a Variable<'a>) -> GlobalId {
        if let Home::Global(id) = variable.home.get() {
            return id;
        }
        let id = GlobalId::new(self.variables.len());
        self.variables.push(variable);
        variable.home.set(Home::Global(id));
        id
    }

    /// Adds every variable that has an id to the module, and those that their initial values point to.
    pub(super) fn define_globals(&mut self) -> Result<()> {
        let mut total = 0;
        while let Some(&variable) = self.variables.get(self.module.globals.len()) {
            let declared = variable.declared.get();
            let size = declared.ty.size().unwrap_or(0);
            // A private variable gets here when it is a table that is only read.
            let space = match declared.qualifiers.space() {
                Space::Private => Space::Constant,
                space => space,
            };
            total += if space == Space::Local { 0 } else { size };
            if total > limits::STATIC_BYTES {
                fail!(
                    variable.loc,
                    "the program has more than {} MiB of constant data and program-scope variables",
                    limits::STATIC_BYTES >> 20
                );
            }
            let (init, relocations) = self.image(variable.initializer.get().unwrap_or_default());
            let global = Global {
                name: variable.name.to_owned(),
                linkage: variable.linkage.get().unwrap_or(Linkage::Internal),
                space,
                size,
                align: declared.align().max(declared.ty.align()) as u32,
                init: init.into(),
                relocations,
                loc: self.loc(variable.loc),
                offset: 0,
            };
            self.module.globals.push(global);
        }
        Ok(())
    }

    fn image(&mut self, entries: Initializer<'a>) -> (Vec<u8>, Vec<Relocation>) {
        let length = entries.iter().map(|(offset, value)| offset + value.stored_bytes()).max().unwrap_or(0);
        let (mut bytes, mut relocations) = (vec![0; length as usize], BTreeMap::new());
        for &(at, value) in entries {
            let target = &mut bytes[at as usize..];
            relocations.remove(&at);
            if let ExprKind::Bytes(text) = value.kind {
                target[..text.len()].copy_from_slice(text);
            } else if let ExprKind::Zeros = value.kind {
                target[..value.stored_bytes() as usize].fill(0);
                relocations.extract_if(at..at + value.stored_bytes(), |_, _| true).for_each(drop);
            } else if let Some(lanes) = value.constant() {
                for (lane, bits) in target.chunks_mut(value.ty.ir().elem.bytes() as usize).zip(lanes) {
                    lane.copy_from_slice(&bits.to_le_bytes()[..lane.len()]);
                }
            } else if let Some((variable, addend)) = value.address_constant() {
                relocations.insert(at, Relocation { at, target: self.global_id(variable), addend });
            }
        }
        (bytes, relocations.into_values().collect())
    }
}
