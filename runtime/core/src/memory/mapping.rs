//! The mappings of a memory object. Mapping moves no bytes, so this is only bookkeeping.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::{Block, MapFlags, Memory};
use crate::{Result, bail};

/// A region of a memory object that the host may access from the end of the map command until it is unmapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// The region's first byte.
    pub pointer: *mut u8,
    /// Bytes from one row of an image to the next.
    pub row_pitch: usize,
    /// Bytes from one slice or layer of an image to the next; zero if it has none.
    pub slice_pitch: usize,
}

/// How many times each address is mapped.
pub(super) type Mappings = Mutex<BTreeMap<usize, u32>>;

impl Memory {
    /// How many mappings have yet to be unmapped.
    pub fn map_count(&self) -> u32 {
        self.0.mappings.lock().values().sum()
    }

    pub(crate) fn map(&self, flags: MapFlags, block: Block) -> Result<Mapping> {
        flags.check()?;
        self.flags().check_host_access(flags)?;
        *self.0.mappings.lock().entry(block.start.0.addr()).or_default() += 1;
        let (row_pitch, slice_pitch) =
            self.image_info().map_or((0, 0), |info| (info.desc.row_pitch, info.desc.slice_pitch));
        Ok(Mapping { pointer: block.start.0, row_pitch, slice_pitch })
    }

    pub(crate) fn unmap(&self, pointer: *mut u8) -> Result<()> {
        let mut mappings = self.0.mappings.lock();
        match mappings.get_mut(&pointer.addr()) {
            None => {
                bail!(InvalidValue, "mapped_ptr {pointer:p} is not a current mapping of the memory object")
            }
            Some(1) => _ = mappings.remove(&pointer.addr()),
            Some(count) => *count -= 1,
        }
        Ok(())
    }
}
