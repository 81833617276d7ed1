//! The mappings of a memory object. Mapping moves no bytes, unless `OXALIS_SHAKE` has given the device a copy.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Block, MapFlags, Memory, Source, Transfer};
use crate::{Result, bail, ensure};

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

/// A mapping as the runtime keeps it.
#[derive(Clone, Copy)]
pub(crate) struct MappedRegion {
    /// Where commands see it.
    pub(crate) block: Block,
    /// Where the host sees it.
    pub(crate) view: Block,
    pub(crate) writes: bool,
}

pub(super) type Mappings = Mutex<Mapped>;

/// Both by the address that the host was given.
#[derive(Default)]
pub(super) struct Mapped {
    regions: BTreeMap<usize, SmallVec<[MappedRegion; 1]>>,
    /// The views that are mapped for writing, of which no two overlap.
    written: BTreeMap<usize, Block>,
}

impl Memory {
    /// How many mappings have yet to be unmapped.
    pub fn map_count(&self) -> u32 {
        self.0.mappings.lock().regions.values().map(|regions| regions.len() as u32).sum()
    }

    /// Records a mapping. Returns it, and the work that the map command has to do.
    pub(crate) fn map(&self, flags: MapFlags, block: Block) -> Result<(MappedRegion, Option<Transfer>)> {
        flags.check()?;
        self.flags().check_host_access(flags)?;
        let view =
            Block { start: self.0.host_view.offset(block.start.0.addr() - self.0.data.0.addr()), ..block };
        let region = MappedRegion { block, view, writes: flags != MapFlags::READ };
        let (mut mapped, address) = (self.0.mappings.lock(), view.start.0.addr());
        // The specification has no such rule for shared virtual memory.
        if flags.writes() && self.svm_flags().is_none() {
            // Of a buffer's ranges only the nearest can overlap, whereas the rows of an image's regions interleave.
            let candidates = if self.image_info().is_none() { 1 } else { usize::MAX };
            let mut earlier = mapped.written.range(..address + view.span()).rev().take(candidates);
            ensure!(
                !earlier.any(|(_, other)| other.overlaps(&view)),
                InvalidOperation,
                "the region overlaps one that is still mapped for writing"
            );
            mapped.written.insert(address, view);
        }
        mapped.regions.entry(address).or_default().push(region);
        Ok((region, self.reconcile(block, view).filter(|_| flags != MapFlags::WRITE_INVALIDATE_REGION)))
    }

    /// Forgets a mapping. Returns it, and the work that the unmap command has to do.
    pub(crate) fn unmap(&self, pointer: *mut u8) -> Result<(MappedRegion, Option<Transfer>)> {
        let Mapped { regions: mappings, written } = &mut *self.0.mappings.lock();
        let Some(region) = mappings.get_mut(&pointer.addr()).and_then(SmallVec::pop) else {
            bail!(InvalidValue, "mapped_ptr {pointer:p} is not a current mapping of the memory object");
        };
        if mappings[&pointer.addr()].is_empty() {
            mappings.remove(&pointer.addr());
        }
        // Of several mappings at one address the application may mean any, so none is held against it any longer.
        written.remove(&pointer.addr());
        Ok((region, self.reconcile(region.view, region.block).filter(|_| region.writes)))
    }

    fn reconcile(&self, from: Block, to: Block) -> Option<Transfer> {
        // SAFETY: the object keeps both its data and the host's view of it alive.
        (from.start != to.start)
            .then(|| unsafe { Transfer::new(Source::Block(from), to, [Some(self), None]) })
    }

    pub(crate) fn mapping(&self, region: &MappedRegion) -> Mapping {
        let pitches = self.image_info().map(|info| (info.desc.row_pitch, info.desc.slice_pitch));
        let (row_pitch, slice_pitch) = pitches.unwrap_or_default();
        Mapping { pointer: region.view.start.0, row_pitch, slice_pitch }
    }
}
