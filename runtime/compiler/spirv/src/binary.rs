//! The physical layout: a header, then instructions that begin with their length and opcode.
//!
//! Operands are taken as the translation needs them, and a missing one is an error. The `spirv` crate names the
//! numbers; the parser of `rspirv` is not used because it panics on damaged modules.

use spirv::Op;

use crate::error::{Result, fail, require};
use crate::{VERSIONS, limits};

/// The name of a result.
pub type Id = u32;

const HEADER_WORDS: usize = 5;

/// One instruction, and a cursor over its operands.
#[derive(Clone, Copy)]
pub struct Instruction<'m> {
    pub op: Op,
    /// From the start of the module, in bytes.
    pub offset: usize,
    /// The operands that have not been taken.
    pub rest: &'m [u32],
}

impl Instruction<'_> {
    pub fn optional(&mut self) -> Option<u32> {
        self.rest.split_off_first().copied()
    }

    pub fn word(&mut self) -> Result<u32> {
        self.words().map(|[word]| word)
    }

    pub fn words<const N: usize>(&mut self) -> Result<[u32; N]> {
        let Some((&words, rest)) = self.rest.split_first_chunk() else { fail!("an operand is missing") };
        self.rest = rest;
        Ok(words)
    }

    /// A literal number of a type's width.
    pub fn number(&mut self, bits: u32) -> Result<u64> {
        let low = u64::from(self.word()?);
        Ok(if bits > 32 { low | u64::from(self.word()?) << 32 } else { low & ((1 << bits) - 1) })
    }

    /// A member of one of the specification's enumerations, given that type's `from_u32`.
    pub fn named<T>(&mut self, decode: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word()?;
        let Some(member) = decode(word) else { fail!("the operand {word} has no meaning here") };
        Ok(member)
    }

    pub fn string(&mut self) -> Result<String> {
        let bytes: Vec<u8> =
            self.rest.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        require!(self.rest.split_off(..bytes.len() / 4 + 1).is_some(), "a string has no end");
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Runs a step, and blames this instruction if that fails.
    pub fn blame<T>(self, step: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        step(self).map_err(|error| error.at(self.op, self.offset))
    }
}

/// A module's words, after a check of its header.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    require!(bytes.len() <= limits::MODULE_BYTES, "the module exceeds {} MiB", limits::MODULE_BYTES >> 20);
    let (chunks, remainder) = bytes.as_chunks();
    let words: Vec<u32> = chunks.iter().copied().map(u32::from_ne_bytes).collect();
    require!(
        words.first() == Some(&spirv::MAGIC_NUMBER),
        "the data does not begin with SPIR-V's magic number"
    );
    require!(remainder.is_empty() && words.len() >= HEADER_WORDS, "the module is cut short");
    let (major, minor) = (words[1] >> 16, words[1] >> 8 & 0xff);
    require!(VERSIONS.contains(&(major, minor)), "SPIR-V {major}.{minor} is not supported; 1.0 to 1.4 are");
    Ok(words)
}

/// Splits what follows the header.
pub fn instructions(words: &[u32]) -> Result<Vec<Instruction<'_>>> {
    let (mut instructions, mut at) = (Vec::new(), HEADER_WORDS);
    while let Some(&first) = words.get(at) {
        let (length, opcode, offset) = (first as usize >> 16, first & 0xffff, 4 * at);
        let Some(rest) = words.get(at + 1..at + length) else {
            fail!("the instruction at byte {offset:#x} has a wrong length, or the module is cut short")
        };
        let Some(op) = Op::from_u32(opcode) else { fail!("unknown opcode {opcode} at byte {offset:#x}") };
        instructions.push(Instruction { op, offset, rest });
        at += length;
    }
    Ok(instructions)
}
