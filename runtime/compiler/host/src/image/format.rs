//! The supported image formats, and the conversion between their pixels and colours.
//!
//! A colour is four 32-bit words in the order red, green, blue, alpha: integers for the unnormalised integer
//! channel types, and the bits of floats for the rest.

use half::f16;

/// The values of `cl_channel_order`, which OpenCL C's `CLK_*` constants share.
#[allow(missing_docs)]
pub mod channel_order {
    pub const R: u32 = 0x10B0;
    pub const A: u32 = 0x10B1;
    pub const RG: u32 = 0x10B2;
    pub const RA: u32 = 0x10B3;
    pub const RGBA: u32 = 0x10B5;
    pub const BGRA: u32 = 0x10B6;
    pub const ARGB: u32 = 0x10B7;
    pub const INTENSITY: u32 = 0x10B8;
    pub const LUMINANCE: u32 = 0x10B9;
}

/// The values of `cl_channel_type`, which OpenCL C's `CLK_*` constants share.
#[allow(missing_docs)]
pub mod channel_type {
    pub const SNORM_INT8: u32 = 0x10D0;
    pub const SNORM_INT16: u32 = 0x10D1;
    pub const UNORM_INT8: u32 = 0x10D2;
    pub const UNORM_INT16: u32 = 0x10D3;
    pub const SIGNED_INT8: u32 = 0x10D7;
    pub const SIGNED_INT16: u32 = 0x10D8;
    pub const SIGNED_INT32: u32 = 0x10D9;
    pub const UNSIGNED_INT8: u32 = 0x10DA;
    pub const UNSIGNED_INT16: u32 = 0x10DB;
    pub const UNSIGNED_INT32: u32 = 0x10DC;
    pub const HALF_FLOAT: u32 = 0x10DD;
    pub const FLOAT: u32 = 0x10DE;
}

use channel_order::*;
use channel_type::*;

#[rustfmt::skip]
const EVERY_TYPE: &[u32] = &[
    UNORM_INT8, UNORM_INT16, SNORM_INT8, SNORM_INT16, HALF_FLOAT, FLOAT,
    SIGNED_INT8, SIGNED_INT16, SIGNED_INT32, UNSIGNED_INT8, UNSIGNED_INT16, UNSIGNED_INT32,
];
const REAL_TYPES: &[u32] = EVERY_TYPE.split_at(6).0;
const BYTE_TYPES: &[u32] = &[UNORM_INT8, SNORM_INT8, SIGNED_INT8, UNSIGNED_INT8];

/// Each channel order, with the channel types that it comes in.
const SUPPORTED: [(u32, &[u32]); 9] = [
    (RGBA, EVERY_TYPE),
    (BGRA, BYTE_TYPES),
    (ARGB, BYTE_TYPES),
    (R, EVERY_TYPE),
    (RG, EVERY_TYPE),
    (A, EVERY_TYPE),
    (RA, EVERY_TYPE),
    (INTENSITY, REAL_TYPES),
    (LUMINANCE, REAL_TYPES),
];

/// A supported format. Each can be read and written, in every kind of image.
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

    /// The bytes in a pixel, at most 16.
    pub fn element_size(self) -> usize {
        self.element_size as usize
    }

    /// The pixel for a colour, in the first [`element_size`](Self::element_size) bytes.
    pub fn encode(self, colour: [u32; 4]) -> [u8; 16] {
        let size = channel_size(self.channel_type);
        let mut pixel = [0; 16];
        for (channel, &component) in pixel.chunks_exact_mut(size).zip(components(self.order)) {
            channel
                .copy_from_slice(&encode_channel(self.channel_type, colour[component]).to_le_bytes()[..size]);
        }
        pixel
    }

    /// One component of a pixel's colour.
    pub(super) fn decode(self, pixel: &[u8], component: usize) -> u32 {
        let position = match (self.order, component) {
            (INTENSITY, _) | (LUMINANCE, 0..3) => Some(0),
            _ => components(self.order).iter().position(|&stored| stored == component),
        };
        let size = channel_size(self.channel_type);
        match position {
            Some(position) => {
                let bytes = pixel[position * size..][..size].iter();
                decode_channel(self.channel_type, bytes.rfold(0, |word, &byte| word << 8 | u32::from(byte)))
            }
            None if component < 3 => 0,
            None if REAL_TYPES.contains(&self.channel_type) => 1_f32.to_bits(),
            None => 1,
        }
    }
}

/// The colour component that each stored channel holds.
fn components(order: u32) -> &'static [usize] {
    match order {
        RGBA => &[0, 1, 2, 3],
        BGRA => &[2, 1, 0, 3],
        ARGB => &[3, 0, 1, 2],
        RG => &[0, 1],
        RA => &[0, 3],
        A => &[3],
        _ => &[0],
    }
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

fn decode_channel(channel_type: u32, channel: u32) -> u32 {
    let normalised = |value: f32, scale: f32| (value / scale).max(-1.0).to_bits();
    match channel_type {
        UNORM_INT8 => normalised(channel as f32, 255.0),
        UNORM_INT16 => normalised(channel as f32, 65535.0),
        SNORM_INT8 => normalised((channel as i8).into(), 127.0),
        SNORM_INT16 => normalised((channel as i16).into(), 32767.0),
        SIGNED_INT8 => channel as i8 as u32,
        SIGNED_INT16 => channel as i16 as u32,
        HALF_FLOAT => f16::from_bits(channel as u16).to_f32().to_bits(),
        _ => channel,
    }
}
