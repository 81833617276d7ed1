//! The `CLK_*` constants of OpenCL C that concern the supported images and samplers.

macro_rules! constants {
    ($($(#[$doc:meta])* $group:ident { $($name:ident = $value:literal,)* })*) => {
        $(
            $(#[$doc])*
            #[allow(missing_docs, non_upper_case_globals)]
            pub mod $group {
                $(pub const $name: u32 = $value;)*
            }
        )*

        /// The value of the constant that OpenCL C calls `CLK_` and then this name.
        pub fn constant(name: &str) -> Option<u32> {
            match name {
                $($(stringify!($name) => Some($value),)*)*
                _ => None,
            }
        }
    };
}

constants! {
    /// The values of `cl_channel_order`, which OpenCL C's `CLK_*` constants share.
    channel_order {
        R = 0x10B0,
        A = 0x10B1,
        RG = 0x10B2,
        RA = 0x10B3,
        RGBA = 0x10B5,
        BGRA = 0x10B6,
        ARGB = 0x10B7,
        INTENSITY = 0x10B8,
        LUMINANCE = 0x10B9,
        DEPTH = 0x10BD,
        sRGBA = 0x10C1,
        sBGRA = 0x10C2,
    }

    /// The values of `cl_channel_type`, which OpenCL C's `CLK_*` constants share.
    channel_type {
        SNORM_INT8 = 0x10D0,
        SNORM_INT16 = 0x10D1,
        UNORM_INT8 = 0x10D2,
        UNORM_INT16 = 0x10D3,
        SIGNED_INT8 = 0x10D7,
        SIGNED_INT16 = 0x10D8,
        SIGNED_INT32 = 0x10D9,
        UNSIGNED_INT8 = 0x10DA,
        UNSIGNED_INT16 = 0x10DB,
        UNSIGNED_INT32 = 0x10DC,
        HALF_FLOAT = 0x10DD,
        FLOAT = 0x10DE,
    }

    /// A sampler is a 32-bit value: the union of one choice each of coordinates, addressing and filter.
    /// These are the values of OpenCL C's `CLK_*` constants.
    sampler {
        NORMALIZED_COORDS_FALSE = 0,
        NORMALIZED_COORDS_TRUE = 1,
        ADDRESS_NONE = 0,
        ADDRESS_CLAMP_TO_EDGE = 2,
        ADDRESS_CLAMP = 4,
        ADDRESS_REPEAT = 6,
        ADDRESS_MIRRORED_REPEAT = 8,
        FILTER_NEAREST = 0x10,
        FILTER_LINEAR = 0x20,
    }
}
