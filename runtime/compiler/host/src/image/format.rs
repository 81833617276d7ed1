//! The supported image formats, and the pixel for a fill colour.
//!
//! A colour is four 32-bit words in the order red, green, blue, alpha: integers for the unnormalised integer
//! channel types, and the bits of floats for the rest.

use half::f16;

use super::channel_order::*;
use super::channel_type::*;

#[rustfmt::skip]
const EVERY_TYPE: &[u32] = &[
    UNORM_INT8, UNORM_INT16, SNORM_INT8, SNORM_INT16, HALF_FLOAT, FLOAT,
    SIGNED_INT8, SIGNED_INT16, SIGNED_INT32, UNSIGNED_INT8, UNSIGNED_INT16, UNSIGNED_INT32,
];
const REAL_TYPES: &[u32] = EVERY_TYPE.split_at(6).0;
const BYTE_TYPES: &[u32] = &[UNORM_INT8, SNORM_INT8, SIGNED_INT8, UNSIGNED_INT8];

/// Each channel order, with the channel types that it comes in.
const SUPPORTED: [(u32, &[u32]); 12] = [
    (RGBA, EVERY_TYPE),
    (BGRA, BYTE_TYPES),
    (ARGB, BYTE_TYPES),
    (R, EVERY_TYPE),
    (RG, EVERY_TYPE),
    (A, EVERY_TYPE),
    (RA, EVERY_TYPE),
    (INTENSITY, REAL_TYPES),
    (LUMINANCE, REAL_TYPES),
    (DEPTH, &[UNORM_INT16, FLOAT]),
    (sRGBA, &[UNORM_INT8]),
    (sBGRA, &[UNORM_INT8]),
];

/// A supported format. Each can be read and written, in every kind of image, except that depth is for
/// two-dimensional images and their arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Format {
    order: u32,
    channel_type: u32,
    element_size: u32,
}

impl Format {
    /// The format with this `cl_channel_order` and `cl_channel_type`, if it is supported.
    pub fn new(order: u32, channel_type: u32) -> Option<Self> {
        Self::all().find(|format| (format.order, format.channel_type) == (order, channel_type))
    }

    /// Every supported format.
    pub fn all() -> impl Iterator<Item = Self> {
        SUPPORTED.into_iter().flat_map(|(order, types)| {
            types.iter().map(move |&channel_type| {
                let element_size = (components(order).len() * channel_size(channel_type)) as u32;
                Self { order, channel_type, element_size }
            })
        })
    }

    /// The `cl_channel_order`.
    pub fn order(self) -> u32 {
        self.order
    }

    /// The `cl_channel_type`.
    pub fn channel_type(self) -> u32 {
        self.channel_type
    }

    /// Whether a pixel is one depth value.
    pub fn is_depth(self) -> bool {
        self.order == DEPTH
    }

    /// Whether red, green and blue are stored on the sRGB curve.
    pub fn is_srgb(self) -> bool {
        [sRGBA, sBGRA].contains(&self.order)
    }

    /// The bytes in a pixel, at most 16.
    pub fn element_size(self) -> usize {
        self.element_size as usize
    }

    /// The pixel for a colour, in the first [`element_size`](Self::element_size) bytes.
    pub fn encode(self, mut colour: [u32; 4]) -> [u8; 16] {
        if self.is_srgb() {
            colour[..3].iter_mut().for_each(|word| *word = to_srgb(f32::from_bits(*word)).to_bits());
        }
        let size = channel_size(self.channel_type);
        let mut pixel = [0; 16];
        for (channel, &component) in pixel.chunks_exact_mut(size).zip(components(self.order)) {
            channel
                .copy_from_slice(&encode_channel(self.channel_type, colour[component]).to_le_bytes()[..size]);
        }
        pixel
    }
}

/// The colour component that each stored channel holds.
#[allow(non_upper_case_globals, reason = "the specification's names")]
fn components(order: u32) -> &'static [usize] {
    match order {
        RGBA | sRGBA => &[0, 1, 2, 3],
        BGRA | sBGRA => &[2, 1, 0, 3],
        ARGB => &[3, 0, 1, 2],
        RG => &[0, 1],
        RA => &[0, 3],
        A => &[3],
        _ => &[0],
    }
}

fn to_srgb(linear: f32) -> f32 {
    if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * libm::powf(linear, 1.0 / 2.4) - 0.055 }
}

fn channel_size(channel_type: u32) -> usize {
    match channel_type {
        SNORM_INT8 | UNORM_INT8 | SIGNED_INT8 | UNSIGNED_INT8 => 1,
        SIGNED_INT32 | UNSIGNED_INT32 | FLOAT => 4,
        _ => 2,
    }
}

fn encode_channel(channel_type: u32, word: u32) -> u32 {
    let scaled = |scale: f32| (f32::from_bits(word) * scale).round_ties_even();
    match channel_type {
        UNORM_INT8 => scaled(255.0) as u8 as u32,
        UNORM_INT16 => scaled(65535.0) as u16 as u32,
        SNORM_INT8 => scaled(127.0) as i8 as u32,
        SNORM_INT16 => scaled(32767.0) as i16 as u32,
        SIGNED_INT8 => (word as i32).clamp(-128, 127) as u32,
        SIGNED_INT16 => (word as i32).clamp(-32768, 32767) as u32,
        UNSIGNED_INT8 => word.min(255),
        UNSIGNED_INT16 => word.min(65535),
        HALF_FLOAT => f16::from_f32(f32::from_bits(word)).to_bits().into(),
        _ => word,
    }
}
