//! Images as kernels see them: the descriptor that an image argument points to, sampler bits, and formats.

mod constants;
mod format;

use std::mem::offset_of;

pub use constants::{channel_order, channel_type, constant, sampler};
pub use format::Format;

/// What an image argument points to. It must not change while a kernel runs.
///
/// Every kind of image has three axes here. An unused axis has size 1, and an array's layers are the third
/// axis, for one-dimensional arrays too. The library reads the fields by offset, in `library/image/`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Descriptor {
    /// The first pixel.
    pub data: *mut u8,
    /// Bytes from one row to the next.
    pub row_pitch: u64,
    /// Bytes from one slice or layer to the next.
    pub slice_pitch: u64,
    /// Width, height, and depth or number of layers.
    pub size: [u32; 3],
    /// The pixels' format.
    pub format: Format,
}

const _: () = assert!(offset_of!(Descriptor, size) == 6 * 4 && offset_of!(Descriptor, format) == 9 * 4);

/// `__host_read_format` and `__host_write_format`: the channel order (high half) and type (low half) that all
/// images read, or all images written, by this launch share. A half is zero if that is not known, as here.
/// The driver replaces these calls with constants.
pub(crate) extern "C" fn unknown_format(_: u64, _: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    0
}
