//! Programs in SPIR-V, with the values that the host has given their specialisation constants.

use std::collections::BTreeMap;
use std::sync::Arc;

use oxalis_spirv::SpecConstant;

pub use oxalis_spirv::Error as InvalidIl;

/// A SPIR-V module whose layout is sound. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Il {
    bytes: Arc<[u8]>,
    /// In order of id.
    constants: Arc<[SpecConstant]>,
    values: BTreeMap<u32, u64>,
}

impl Il {
    /// Checks the module's header and layout. Its instructions are checked when it is built.
    pub fn new(bytes: &[u8]) -> Result<Self, InvalidIl> {
        let constants = oxalis_spirv::inspect(bytes)?.into();
        Ok(Self { bytes: bytes.into(), constants, values: BTreeMap::new() })
    }

    /// The module as it was given.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The size of the specialisation constant with this id, if there is one.
    pub fn constant_size(&self, id: u32) -> Option<usize> {
        let index = self.constants.binary_search_by_key(&id, |constant| constant.id).ok()?;
        Some(self.constants[index].size)
    }

    /// Sets a constant for later builds. `value` has its [size](Self::constant_size).
    pub fn specialize(&mut self, id: u32, value: &[u8]) {
        self.values.insert(id, value.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte)));
    }

    /// The text of a unit in a program binary: a count, that many pairs of id and value, then the module.
    pub(crate) fn to_text(&self) -> Vec<u8> {
        let mut text = (self.values.len() as u32).to_le_bytes().to_vec();
        for (id, value) in &self.values {
            text.extend(id.to_le_bytes());
            text.extend(value.to_le_bytes());
        }
        text.extend(&*self.bytes);
        text
    }
}

/// A constant's id and value.
type Specialization = (u32, u64);

/// The values and the module in a unit's text.
pub(crate) fn split_text(text: &[u8]) -> Option<(Vec<Specialization>, &[u8])> {
    let (count, mut rest) = text.split_first_chunk()?;
    let mut value = || {
        let (id, value);
        (id, rest) = rest.split_first_chunk()?;
        (value, rest) = rest.split_first_chunk()?;
        Some((u32::from_le_bytes(*id), u64::from_le_bytes(*value)))
    };
    let values = (0..u32::from_le_bytes(*count)).map(|_| value()).collect::<Option<_>>()?;
    Some((values, rest))
}
