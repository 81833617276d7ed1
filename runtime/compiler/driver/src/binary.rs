//! Program binaries and their stored form.
//!
//! A binary holds source, not machine code, so that every later version and any processor can load it; the disk
//! cache makes that fast. Version 1, with little-endian numbers:
//!
//! | Bytes | Content |
//! | --- | --- |
//! | 8 | `OXALISCL` |
//! | 4 | the version |
//! | 4 | 1 for an object, 2 for a library, 4 for an executable |
//! | any | per unit: a 4-byte language, then its options and its text, each after an 8-byte length |
//! | 32 | the SHA-256 of all the above |
//!
//! Language 1 is preprocessed OpenCL C. Language 2 is SPIR-V, after a 4-byte count of specialisation constants and
//! a 4-byte id and an 8-byte value for each.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::Kernel;

const MAGIC: &[u8; 8] = b"OXALISCL";
const VERSION: u32 = 1;

/// What a binary can be used for. The numbers are those of `cl_program_binary_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryKind {
    /// One compiled unit, to be linked.
    Object = 1,
    /// Several, to be linked.
    Library = 2,
    /// A whole program.
    Executable = 4,
}

/// What a unit is written in. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    OpenClC = 1,
    Spirv = 2,
}

/// A translation unit after preprocessing.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Unit {
    pub language: Language,
    pub options: String,
    pub text: Vec<u8>,
}

/// The result of a build, compilation or link, or a stored one that was loaded.
pub struct Binary {
    pub(crate) kind: BinaryKind,
    pub(crate) units: Vec<Arc<Unit>>,
    pub(crate) kernels: Vec<Arc<Kernel>>,
    pub(crate) blocks: Vec<Arc<Kernel>>,
    pub(crate) global_variable_bytes: u64,
}

/// Why bytes are not a program binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidBinary {
    /// They come from something else.
    #[error("the bytes are not an Oxalis program binary")]
    Foreign,
    /// They were cut or changed.
    #[error("the program binary is damaged")]
    Damaged,
    /// They come from a later release.
    #[error("the program binary has format version {0}, which needs a newer Oxalis")]
    Newer(u32),
}

impl Binary {
    pub(crate) fn unlinked(kind: BinaryKind, units: Vec<Arc<Unit>>) -> Self {
        Self { kind, units, kernels: Vec::new(), blocks: Vec::new(), global_variable_bytes: 0 }
    }

    /// What it can be used for.
    pub fn kind(&self) -> BinaryKind {
        self.kind
    }

    /// The kernels in source order. A loaded binary has none until [`crate::Compiler::rebuild`].
    pub fn kernels(&self) -> &[Arc<Kernel>] {
        &self.kernels
    }

    /// The kernels that only other kernels can enqueue.
    pub fn blocks(&self) -> &[Arc<Kernel>] {
        &self.blocks
    }

    /// Whether any unit was compiled with `-g`.
    pub fn is_debugged(&self) -> bool {
        self.units.iter().any(|unit| unit.options.split_whitespace().any(|option| option == "-g"))
    }

    /// The size of an executable's variables in the global address space.
    pub fn global_variable_bytes(&self) -> u64 {
        self.global_variable_bytes
    }

    /// The stored form. It depends only on the kind, sources and options.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        bytes.extend(VERSION.to_le_bytes());
        bytes.extend((self.kind as u32).to_le_bytes());
        for unit in &self.units {
            bytes.extend((unit.language as u32).to_le_bytes());
            for field in [unit.options.as_bytes(), &unit.text] {
                bytes.extend((field.len() as u64).to_le_bytes());
                bytes.extend(field);
            }
        }
        bytes.extend(Sha256::digest(&bytes));
        bytes
    }

    /// Reads the stored form.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, InvalidBinary> {
        let mut reader = Reader(bytes.strip_prefix(MAGIC).ok_or(InvalidBinary::Foreign)?);
        match reader.word() {
            Some(version) if version > VERSION => Err(InvalidBinary::Newer(version)),
            Some(VERSION) => reader.version_1(bytes).ok_or(InvalidBinary::Damaged),
            _ => Err(InvalidBinary::Damaged),
        }
    }
}

struct Reader<'b>(&'b [u8]);

impl<'b> Reader<'b> {
    fn word(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.0.split_off(..4)?.try_into().ok()?))
    }

    fn field(&mut self) -> Option<&'b [u8]> {
        let length = u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?);
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    fn version_1(mut self, whole: &[u8]) -> Option<Binary> {
        let checksum;
        (self.0, checksum) = self.0.split_last_chunk::<32>()?;
        if Sha256::digest(&whole[..whole.len() - checksum.len()])[..] != checksum[..] {
            return None;
        }
        let number = self.word()?;
        let kinds = [BinaryKind::Object, BinaryKind::Library, BinaryKind::Executable];
        let kind = kinds.into_iter().find(|&kind| kind as u32 == number)?;
        let mut units = Vec::new();
        while !self.0.is_empty() {
            let number = self.word()?;
            let language =
                [Language::OpenClC, Language::Spirv].into_iter().find(|&known| known as u32 == number)?;
            let options = str::from_utf8(self.field()?).ok()?.to_owned();
            units.push(Arc::new(Unit { language, options, text: self.field()?.to_vec() }));
        }
        Some(Binary::unlinked(kind, units))
    }
}
