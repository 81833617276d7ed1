//! The work of every read, write, copy and fill: bytes move into a block, in stretches that threads can share.

use std::ops::Range;
use std::ptr;

use super::{Block, Memory};
use crate::scheduler::{Outcome, Work};

/// The bytes in one unit of work; a multiple of every pattern's size.
const STRETCH: usize = 16 << 10;
/// The speed of one thread's copy from cache, and the cost of starting a row, for the scheduler's estimate.
const BYTES_PER_NANO: usize = 16;
const NANOS_PER_ROW: usize = 4;
/// Patterns are repeated to this length, which is the largest that OpenCL allows.
const PATTERN_BYTES: usize = 128;

/// Where the bytes come from.
pub(crate) enum Source {
    /// A block with as many rows as the target, of the same length.
    Block(Block),
    /// A pattern that starts anew in each row.
    Pattern(Box<[u8; PATTERN_BYTES]>),
}

impl Source {
    /// Repeats `pattern`, whose length must divide the target's rows.
    pub(crate) fn pattern(pattern: &[u8]) -> Result<Self, crate::Error> {
        let length = pattern.len();
        crate::ensure!(
            length.is_power_of_two() && length <= PATTERN_BYTES,
            InvalidValue,
            "pattern_size is {length}, not a power of two up to {PATTERN_BYTES}"
        );
        Ok(Self::Pattern(Box::new(std::array::from_fn(|index| pattern[index & (length - 1)]))))
    }
}

pub(crate) struct Transfer {
    source: Source,
    target: Block,
    /// The objects of the source and the target; the host's memory has none.
    objects: [Option<Memory>; 2],
}

impl Transfer {
    /// # Safety
    /// Each block must lie in one of `objects`, or else stay valid until the transfer is dropped.
    pub(crate) unsafe fn new(mut source: Source, mut target: Block, objects: [Option<&Memory>; 2]) -> Self {
        let flatten = |block: &mut Block| *block = Block::line(block.start, block.bytes());
        match &mut source {
            _ if target.rows() == 1 || !target.is_packed() => {}
            Source::Block(from) if from.is_packed() => [from, &mut target].into_iter().for_each(flatten),
            Source::Block(_) => {}
            Source::Pattern(_) => flatten(&mut target),
        }
        Self { source, target, objects: objects.map(Option::<&Memory>::cloned) }
    }

    pub(crate) fn source(&self) -> Option<(Option<&Memory>, &Block)> {
        match &self.source {
            Source::Block(block) => Some((self.objects[0].as_ref(), block)),
            Source::Pattern(_) => None,
        }
    }

    pub(crate) fn target(&self) -> (Option<&Memory>, &Block) {
        (self.objects[1].as_ref(), &self.target)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.target.bytes()
    }

    /// Moves `length` bytes of one row, from `column` on.
    fn move_bytes(&self, row: usize, column: usize, length: usize) {
        let to = self.target.row(row).offset(column).0;
        match &self.source {
            Source::Block(source) => {
                let from = source.row(row).offset(column).0;
                // A host may read or write a `USE_HOST_PTR` object through that very pointer.
                if from != to {
                    // SAFETY: both ranges lie in the blocks, which `new` was promised are valid.
                    unsafe { ptr::copy(from, to, length) };
                }
            }
            Source::Pattern(pattern) => {
                let phase = column % PATTERN_BYTES;
                let mut pattern = **pattern;
                pattern.rotate_left(phase);
                let whole = length - length % PATTERN_BYTES;
                // SAFETY: `length` bytes at `to` lie in the target, which `new` was promised is valid.
                unsafe {
                    for at in (0..whole).step_by(PATTERN_BYTES) {
                        ptr::copy_nonoverlapping(pattern.as_ptr(), to.add(at), PATTERN_BYTES);
                    }
                    ptr::copy_nonoverlapping(pattern.as_ptr(), to.add(whole), length - whole);
                }
            }
        }
    }
}

impl Work for Transfer {
    fn units(&self) -> u64 {
        self.bytes().div_ceil(STRETCH) as u64
    }

    fn nanos(&self) -> Option<u64> {
        Some((self.bytes() / BYTES_PER_NANO + self.target.rows() * NANOS_PER_ROW) as u64)
    }

    fn run(&self, units: Range<u64>) -> Outcome {
        let (mut at, end) = (units.start as usize * STRETCH, self.bytes().min(units.end as usize * STRETCH));
        let width = self.target.size[0];
        while at < end {
            let length = (width - at % width).min(end - at);
            self.move_bytes(at / width, at % width, length);
            at += length;
        }
        Ok(())
    }
}
