//! Predefined macros. Each is looked up when a program first mentions its name, so none costs anything
//! until it is used.

use oxalis_host::enqueue;
use oxalis_host::image::sampler;

use crate::features::{EXTENSIONS, FEATURES, belongs_to_extension};
use crate::options::{Options, Standard};

/// A macro whose value is computed at each use.
#[derive(Clone, Copy)]
pub enum Dynamic {
    File,
    Line,
    Counter,
    Query(Query),
}

/// What a `__has_...(NAME)` macro asks about.
#[derive(Clone, Copy)]
pub enum Query {
    Include,
    Attribute,
    Builtin,
    Feature,
}

impl Dynamic {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "__FILE__" => Self::File,
            "__LINE__" => Self::Line,
            "__COUNTER__" => Self::Counter,
            "__has_include" => Self::Query(Query::Include),
            "__has_attribute" => Self::Query(Query::Attribute),
            "__has_builtin" => Self::Query(Query::Builtin),
            "__has_feature" | "__has_extension" => Self::Query(Query::Feature),
            _ => return None,
        })
    }
}

/// What follows the name in the `#define` of a predefined macro.
pub fn definition(name: &str, options: &Options) -> Option<String> {
    let is_modern = options.standard >= Standard::Cl20;
    let body = match name {
        "__kernel_exec" | "kernel_exec" => {
            let attributes = "work_group_size_hint(X, 1, 1), vec_type_hint(typen)";
            return Some(format!("(X, typen) __kernel __attribute__(({attributes}))"));
        }
        "ATOMIC_VAR_INIT" if is_modern => return Some("(value) (value)".to_owned()),
        _ if is_modern && let Some(body) = since_2_0(name) => body.to_owned(),
        _ if is_modern && let Some(value) = name.strip_prefix("CLK_").and_then(enqueue::constant) => {
            format!("({value})")
        }
        "__OPENCL_C_VERSION__" => (options.standard as u32).to_string(),
        "__FAST_RELAXED_MATH__" if options.fast_relaxed_math => "1".to_owned(),
        "__FINITE_MATH_ONLY__" => u8::from(options.finite_math_only).to_string(),
        _ if name.starts_with("cl_") => EXTENSIONS.contains(&name).then(|| "1".to_owned())?,
        _ if name.starts_with("__opencl_c_") => {
            ((is_modern || belongs_to_extension(name)) && FEATURES.contains(&name)).then(|| "1".to_owned())?
        }
        _ if name.starts_with("CLK_") => flag(&name[4..])?.to_string(),
        _ if name.starts_with("M_") => match name[2..].rsplit_once('_') {
            Some((name, "F")) => format!("{:?}f", mathematical(name)? as f32),
            Some((name, "H")) => format!("{:?}h", mathematical(name)?),
            _ => format!("{:?}", mathematical(&name[2..])?),
        },
        _ => fixed(name)?.to_owned(),
    };
    Some(format!(" {body}"))
}

fn mathematical(name: &str) -> Option<f64> {
    use std::f64::consts::*;
    Some(match name {
        "E" => E,
        "LOG2E" => LOG2_E,
        "LOG10E" => LOG10_E,
        "LN2" => LN_2,
        "LN10" => LN_10,
        "PI" => PI,
        "PI_2" => FRAC_PI_2,
        "PI_4" => FRAC_PI_4,
        "1_PI" => FRAC_1_PI,
        "2_PI" => FRAC_2_PI,
        "2_SQRTPI" => FRAC_2_SQRT_PI,
        "SQRT2" => SQRT_2,
        "SQRT1_2" => FRAC_1_SQRT_2,
        _ => return None,
    })
}

/// Channel orders and types, in the order of their `cl_channel_order` and `cl_channel_type` values. A program
/// may name any of them, whether or not the device has it.
const CHANNEL_ORDERS: (u32, &str) = (
    0x10B0,
    "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA ABGR",
);
const CHANNEL_TYPES: (u32, &str) = (
    0x10D0,
    "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010 SIGNED_INT8 \
     SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT UNORM_INT24 \
     UNORM_INT_101010_2",
);

fn flag(name: &str) -> Option<u32> {
    Some(match name {
        "LOCAL_MEM_FENCE" => 1,
        "GLOBAL_MEM_FENCE" => 2,
        "IMAGE_MEM_FENCE" => 4,
        "NORMALIZED_COORDS_FALSE" => sampler::NORMALIZED_COORDS_FALSE,
        "NORMALIZED_COORDS_TRUE" => sampler::NORMALIZED_COORDS_TRUE,
        "ADDRESS_NONE" => sampler::ADDRESS_NONE,
        "ADDRESS_CLAMP_TO_EDGE" => sampler::ADDRESS_CLAMP_TO_EDGE,
        "ADDRESS_CLAMP" => sampler::ADDRESS_CLAMP,
        "ADDRESS_REPEAT" => sampler::ADDRESS_REPEAT,
        "ADDRESS_MIRRORED_REPEAT" => sampler::ADDRESS_MIRRORED_REPEAT,
        "FILTER_NEAREST" => sampler::FILTER_NEAREST,
        "FILTER_LINEAR" => sampler::FILTER_LINEAR,
        _ => [CHANNEL_ORDERS, CHANNEL_TYPES].into_iter().find_map(|(first, names)| {
            names.split(' ').zip(first..).find(|&(known, _)| known == name).map(|(_, value)| value)
        })?,
    })
}

/// The macros that OpenCL C 2.0 added, with the values that other compilers give them.
fn since_2_0(name: &str) -> Option<&'static str> {
    Some(match name {
        "ATOMIC_FLAG_INIT" | "CL_COMPLETE" => "0",
        "CL_RUNNING" => "1",
        "CL_SUBMITTED" => "2",
        "CL_QUEUED" | "MAX_WORK_DIM" => "3",
        "CLK_NULL_QUEUE" => "((queue_t)0)",
        "CLK_NULL_EVENT" => "((clk_event_t)0)",
        "CLK_NULL_RESERVE_ID" => "((reserve_id_t)0)",
        _ => return None,
    })
}

fn fixed(name: &str) -> Option<&'static str> {
    Some(match name {
        "__OXALIS__" | "__STDC__" | "__ENDIAN_LITTLE__" | "__LITTLE_ENDIAN__" | "__IMAGE_SUPPORT__" => "1",
        "FP_FAST_FMA" | "FP_FAST_FMAF" => "1",
        "__BYTE_ORDER__" | "__ORDER_LITTLE_ENDIAN__" => "1234",
        "__ORDER_BIG_ENDIAN__" => "4321",
        "__STDC_VERSION__" => "199901L",
        // Builds are reproducible, so that they can be cached.
        "__DATE__" => "\"Jan  1 1970\"",
        "__TIME__" => "\"00:00:00\"",
        "__OPENCL_VERSION__" | "CL_VERSION_3_1" => "310",
        "CL_VERSION_1_0" => "100",
        "CL_VERSION_1_1" => "110",
        "CL_VERSION_1_2" => "120",
        "CL_VERSION_2_0" => "200",
        "CL_VERSION_3_0" => "300",
        "NULL" => "((void *)0)",
        "CHAR_BIT" | "__CHAR_BIT__" | "__SIZEOF_POINTER__" | "__SIZEOF_SIZE_T__" | "__SIZEOF_LONG__" => "8",
        "__SIZEOF_INT__" => "4",
        "__SIZE_TYPE__" | "__UINTPTR_TYPE__" | "__UINT64_TYPE__" => "unsigned long",
        "__PTRDIFF_TYPE__" | "__INTPTR_TYPE__" | "__INT64_TYPE__" => "long",
        "__INT8_TYPE__" => "signed char",
        "__UINT8_TYPE__" => "unsigned char",
        "__INT16_TYPE__" => "short",
        "__UINT16_TYPE__" => "unsigned short",
        "__INT32_TYPE__" => "int",
        "__UINT32_TYPE__" => "unsigned int",
        "CHAR_MAX" | "SCHAR_MAX" => "127",
        "CHAR_MIN" | "SCHAR_MIN" => "(-127 - 1)",
        "UCHAR_MAX" => "255",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => "(-32767 - 1)",
        "USHRT_MAX" => "65535",
        "INT_MAX" | "FP_ILOGBNAN" => "2147483647",
        "INT_MIN" | "FP_ILOGB0" => "(-2147483647 - 1)",
        "UINT_MAX" => "0xffffffffU",
        "LONG_MAX" => "0x7fffffffffffffffL",
        "LONG_MIN" => "(-0x7fffffffffffffffL - 1)",
        "ULONG_MAX" => "0xffffffffffffffffUL",
        "INFINITY" | "HUGE_VALF" => "__builtin_astype(0x7f800000, float)",
        "HUGE_VAL" => "__builtin_astype(0x7ff0000000000000, double)",
        "NAN" => "__builtin_astype(0x7fffffff, float)",
        "HALF_RADIX" | "FLT_RADIX" | "DBL_RADIX" => "2",
        "HALF_DIG" => "3",
        "HALF_MANT_DIG" => "11",
        "HALF_MAX_10_EXP" => "4",
        "HALF_MAX_EXP" => "16",
        "HALF_MIN_10_EXP" => "(-4)",
        "HALF_MIN_EXP" => "(-13)",
        "HALF_MAX" => "0x1.ffcp15h",
        "HALF_MIN" => "0x1.0p-14h",
        "HALF_EPSILON" => "0x1.0p-10h",
        "FLT_DIG" => "6",
        "FLT_MANT_DIG" => "24",
        "FLT_MAX_10_EXP" => "38",
        "FLT_MAX_EXP" => "128",
        "FLT_MIN_10_EXP" => "(-37)",
        "FLT_MIN_EXP" => "(-125)",
        "FLT_MAX" | "MAXFLOAT" => "0x1.fffffep127f",
        "FLT_MIN" => "0x1.0p-126f",
        "FLT_EPSILON" => "0x1.0p-23f",
        "DBL_DIG" => "15",
        "DBL_MANT_DIG" => "53",
        "DBL_MAX_10_EXP" => "308",
        "DBL_MAX_EXP" => "1024",
        "DBL_MIN_10_EXP" => "(-307)",
        "DBL_MIN_EXP" => "(-1021)",
        // The suffix keeps these `double` under -cl-single-precision-constant.
        "DBL_MAX" => "0x1.fffffffffffffp1023L",
        "DBL_MIN" => "0x1.0p-1022L",
        "DBL_EPSILON" => "0x1.0p-52L",
        // Clang has most limits under a second name, such as `__FLT_MAX__`.
        _ => {
            let plain = name.strip_prefix("__")?.strip_suffix("__")?;
            let is_limit = ["SCHAR_MAX", "SHRT_MAX", "INT_MAX", "LONG_MAX", "FLT_", "DBL_"]
                .iter()
                .any(|start| plain.starts_with(start));
            return is_limit.then(|| fixed(plain))?;
        }
    })
}
