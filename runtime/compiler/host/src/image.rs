//! Images as kernels see them: the descriptor that an image argument points to, sampler bits, and formats.

mod format;

use std::slice;

pub use format::{Format, channel_order, channel_type};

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

/// A sampler is a 32-bit value: the union of one choice each of coordinates, addressing and filter.
/// These are the values of OpenCL C's `CLK_*` constants.
#[allow(missing_docs)]
pub mod sampler {
    pub const NORMALIZED_COORDS_FALSE: u32 = 0;
    pub const NORMALIZED_COORDS_TRUE: u32 = 1;
    pub const ADDRESS_NONE: u32 = 0;
    pub const ADDRESS_CLAMP_TO_EDGE: u32 = 2;
    pub const ADDRESS_CLAMP: u32 = 4;
    pub const ADDRESS_REPEAT: u32 = 6;
    pub const ADDRESS_MIRRORED_REPEAT: u32 = 8;
    pub const FILTER_NEAREST: u32 = 0x10;
    pub const FILTER_LINEAR: u32 = 0x20;
}

/// Components `first` and `first + 1` of the colour of pixel `x` in a row.
///
/// # Safety
/// `image` is a [`Descriptor`]'s address, and the pixel lies in that image.
pub(crate) unsafe extern "C" fn load_pixel(image: u64, row: u64, x: u64, first: u64, _: u64, _: u64) -> u64 {
    // SAFETY: the caller's promises.
    let (format, pixel) = unsafe {
        let (format, address) = locate(image, row, x);
        (format, slice::from_raw_parts(address, format.element_size()))
    };
    let component = |index| u64::from(format.decode(pixel, index as usize));
    component(first) | component(first + 1) << 32
}

/// Sets pixel `x` in a row to a colour, which comes as two components to a word.
///
/// # Safety
/// As for [`load_pixel`].
pub(crate) unsafe extern "C" fn store_pixel(
    image: u64,
    row: u64,
    x: u64,
    low: u64,
    high: u64,
    _: u64,
) -> u64 {
    let colour = [low, low >> 32, high, high >> 32].map(|word| word as u32);
    // SAFETY: the caller's promises.
    unsafe {
        let (format, address) = locate(image, row, x);
        address.copy_from_nonoverlapping(format.encode(colour).as_ptr(), format.element_size());
    }
    0
}

/// # Safety
/// `image` is a [`Descriptor`]'s address.
unsafe fn locate(image: u64, row: u64, x: u64) -> (Format, *mut u8) {
    // SAFETY: the caller's promise.
    let format = unsafe { (*(image as *const Descriptor)).format };
    (format, (row + x * format.element_size() as u64) as *mut u8)
}
