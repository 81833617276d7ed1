//! The shadow of one stretch of global memory. Arguments that overlap share a region.

use std::ops::Range;

use super::shadow::{Bits, Cell, zeroed};

pub struct Region {
    addresses: Range<u64>,
    /// The logarithm of the granule.
    shift: u32,
    pub read: Bits,
    pub written: Bits,
    /// What was written before the launch, unless all of it was.
    pub initialised: Option<Bits>,
    /// Empty if there can be no race here.
    pub cells: Box<[Cell]>,
}

impl Region {
    /// `initialised` holds disjoint addresses, or is `None` if that is of no interest.
    pub fn new(
        addresses: Range<u64>,
        shift: u32,
        may_race: bool,
        initialised: Option<&[Range<u64>]>,
    ) -> Option<Self> {
        let len = (addresses.end.div_ceil(1 << shift) - (addresses.start >> shift)) as usize;
        let mut region = Self {
            shift,
            read: Bits::new(len)?,
            written: Bits::new(len)?,
            initialised: None,
            cells: zeroed(if may_race { len } else { 0 })?,
            addresses,
        };
        if let Some(ranges) = initialised.filter(|ranges| *ranges != std::slice::from_ref(&region.addresses))
        {
            let bits = Bits::new(len)?;
            ranges.iter().for_each(|range| bits.insert(region.granules(range.clone())));
            region.initialised = Some(bits);
        }
        Some(region)
    }

    #[inline]
    pub fn granules(&self, addresses: Range<u64>) -> Range<usize> {
        let first = self.addresses.start >> self.shift;
        let end = (addresses.end + (1 << self.shift) - 1) >> self.shift;
        ((addresses.start >> self.shift) - first) as usize..(end - first) as usize
    }

    /// The members of a set, as offsets within some of the region's addresses.
    pub fn offsets(&self, set: &Bits, within: Range<u64>) -> Vec<Range<usize>> {
        let offset = |granule: usize| {
            let address = ((self.addresses.start >> self.shift) + granule as u64) << self.shift;
            (address.clamp(within.start, within.end) - within.start) as usize
        };
        set.runs(self.granules(within.clone()))
            .into_iter()
            .map(|run| offset(run.start)..offset(run.end))
            .collect()
    }
}

/// Sorts ranges and joins those that overlap or, if `touching` is set, merely touch.
pub fn merge(mut ranges: Vec<Range<u64>>, touching: bool) -> Vec<Range<u64>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let joins = next.start < kept.end + u64::from(touching);
        if joins {
            kept.end = kept.end.max(next.end);
        }
        joins
    });
    ranges
}
