//! Finished machine code as plain bytes that can be stored and loaded at any address.

/// Opens the stored form; the last byte is its version.
const MAGIC: [u8; 4] = *b"x64\x01";

/// Eight bytes that receive the address of a host function.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Relocation {
    pub offset: u32,
    pub function: u32,
}

/// A compiled program: the entry function, its callees and their constants.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Code {
    pub(crate) bytes: Vec<u8>,
    pub(crate) relocations: Vec<Relocation>,
}

impl Code {
    /// The size of the instructions and constants in bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// The stored form. It names host functions by index, so it is good for this build of Oxalis only.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut stored = MAGIC.to_vec();
        stored.extend((self.relocations.len() as u32).to_le_bytes());
        stored.extend(
            self.relocations.iter().flat_map(|each| [each.offset, each.function]).flat_map(u32::to_le_bytes),
        );
        stored.extend(&self.bytes);
        stored
    }

    /// Reads what [`Self::to_bytes`] wrote. Only the structure is checked: the container must have a checksum.
    pub fn from_bytes(stored: &[u8]) -> Option<Self> {
        let (count, rest) = stored.strip_prefix(&MAGIC)?.split_first_chunk()?;
        let (table, bytes) = rest.split_at_checked(u32::from_le_bytes(*count) as usize * 8)?;
        let words: Vec<u32> = table.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let relocations: Vec<_> =
            words.chunks(2).map(|pair| Relocation { offset: pair[0], function: pair[1] }).collect();
        let fits = |each: &Relocation| {
            each.offset as usize + 8 <= bytes.len() && (each.function as usize) < oxalis_host::FUNCTIONS.len()
        };
        (!bytes.is_empty() && relocations.iter().all(fits))
            .then(|| Self { bytes: bytes.to_vec(), relocations })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED: &[u8] = b"x64\x01\x01\0\0\0\x01\0\0\0\0\0\0\0\xc3\0\0\0\0\0\0\0\0";

    #[test]
    fn the_stored_form_is_stable() {
        let relocations = vec![Relocation { offset: 1, function: 0 }];
        let code = Code { bytes: vec![0xc3, 0, 0, 0, 0, 0, 0, 0, 0], relocations };
        assert_eq!(code.to_bytes(), STORED);
        assert_eq!(Code::from_bytes(STORED), Some(code));
    }

    #[test]
    fn truncated_code_is_refused() {
        assert!((0..STORED.len()).all(|length| Code::from_bytes(&STORED[..length]).is_none()));
    }
}
