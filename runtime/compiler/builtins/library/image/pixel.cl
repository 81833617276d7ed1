// Between pixels and colours, for every format of `oxalis_host::image`. When the images that a launch reads,
// or those that it writes, agree on the channel order or type, that is a constant here and its tests vanish.
// Otherwise all work-items take the same branches.

// The channel order and type.
@ A=read,write
int2 __$A_format(constant int *image) {
    ulong shared = __host_$A_format();
    int order = shared >> 32, type = shared;
    return (int2)(order ? order : image[9], type ? type : image[10]);
}

@
int __channel_count(int order) {
    int has_four = (order == CLK_RGBA) | (order == CLK_BGRA) | (order == CLK_ARGB) | __is_srgb(order);
    return has_four ? 4 : (order == CLK_RG) | (order == CLK_RA) ? 2 : 1;
}

int __is_srgb(int order) { return (order == CLK_sRGBA) | (order == CLK_sBGRA); }

int __channel_bits(int type) {
    int has_8 = (type == CLK_UNORM_INT8) | (type == CLK_SNORM_INT8) | (type == CLK_SIGNED_INT8) | (type == CLK_UNSIGNED_INT8);
    return has_8 ? 8 : (type == CLK_FLOAT) | (type == CLK_SIGNED_INT32) | (type == CLK_UNSIGNED_INT32) ? 32 : 16;
}

int __is_snorm(int type) { return (type == CLK_SNORM_INT8) | (type == CLK_SNORM_INT16); }

// The stored value that means one in a normalised channel.
float __full_scale(int type) { return (1 << (__channel_bits(type) - __is_snorm(type))) - 1; }

// The alpha of the border colour.
int __is_opaque(constant int *image) {
    int order = __read_format(image).x;
    return (order == CLK_R) | (order == CLK_RG) | (order == CLK_LUMINANCE);
}

// A pixel's channels in stored order, without sign extension.
uint4 __load_channels(int2 format, global uchar *row, int x) {
    int bits = __channel_bits(format.y), size = bits * __channel_count(format.x);
    uint4 words = 0;
    if (size == 32) words.x = ((global uint *)row)[x];
    else if (size == 8) words.x = row[x];
    else if (size == 16) words.x = ((global ushort *)row)[x];
    else if (size == 64) words.xy = __ir_load(uint2, (global uint *)((global uint2 *)row + x));
    else words = __ir_load(uint4, (global uint *)((global uint4 *)row + x));
    if (bits == 8) return words.xxxx >> (uint4)(0, 8, 16, 24) & 0xffu;
    if (bits == 16) return words.xxyy >> (uint4)(0, 16, 0, 16) & 0xffffu;
    return words;
}

void __store_channels(int2 format, global uchar *row, int x, uint4 channels) {
    int bits = __channel_bits(format.y), size = bits * __channel_count(format.x);
    uint4 words = channels;
    if (bits == 8) words.x = channels.x | channels.y << 8 | channels.z << 16 | channels.w << 24;
    if (bits == 16) words.xy = channels.even | channels.odd << 16;
    // The narrow stores name only their own channels, so that the work on the others is dead.
    if (size == 32) ((global uint *)row)[x] = words.x;
    else if (size == 8) row[x] = channels.x;
    else if (size == 16) ((global ushort *)row)[x] = bits == 8 ? channels.x | channels.y << 8 : channels.x;
    else if (size == 64) __ir_store((global uint *)((global uint2 *)row + x), words.xy);
    else __ir_store((global uint *)((global uint4 *)row + x), words);
}

int4 __sign_extend(uint4 channels, int bits) { return as_int4(channels << (32 - bits)) >> (32 - bits); }
uint4 __low_bits(int4 channels, int bits) { return as_uint4(channels) & ~0u >> (32 - bits); }

float4 __decode_float(uint4 channels, int type) {
    if (type == CLK_FLOAT) return as_float4(channels);
    if (type == CLK_HALF_FLOAT) return __ir_half_to_float(__ir_convert(ushort4, channels));
    float unit = 1 / __full_scale(type);
    if (!__is_snorm(type)) return __ir_convert(float4, as_int4(channels)) * unit;
    return __ir_fgreater(__ir_convert(float4, __sign_extend(channels, __channel_bits(type))) * unit, -1);
}

int4 __decode_int(uint4 channels, int type) { return __sign_extend(channels, __channel_bits(type)); }
uint4 __decode_uint(uint4 channels, int type) { return channels; }

uint4 __encode(float4 values, int type) {
    if (type == CLK_FLOAT) return as_uint4(values);
    if (type == CLK_HALF_FLOAT) return __ir_convert(uint4, __ir_float_to_half(values));
    if (__is_snorm(type)) values = values == values ? values : (float4)0;
    float4 scaled = __ir_flesser(__ir_fgreater(values, __is_snorm(type) ? -1.0f : 0.0f), 1) * __full_scale(type);
    return __low_bits(__ir_convert(int4, __ir_rint(scaled)), __channel_bits(type));
}

uint4 __encode(int4 values, int type) {
    int bits = __channel_bits(type), greatest = 0x7fffffff >> (32 - bits);
    return __low_bits(__ir_smin(__ir_smax(values, ~greatest), greatest), bits);
}

uint4 __encode(uint4 values, int type) { return __ir_umin(values, ~0u >> (32 - __channel_bits(type))); }

// The powers 2.4 and 1 / 2.4 of the sRGB curve are polynomials in a square root and a fourth root.
// Black and white are exact, and alpha is linear.
float4 __from_srgb(float4 stored) {
    float3 c = stored.xyz, base = __ir_fma(c - 1, 1 / 1.055f, 1), x = __ir_sqrt(base) - 1;
    return (float4)(c <= 0.04045f ? c * (1 / 12.92f) : base * base * __ir_fma(x, __srgb_decode_tail(x), 1), stored.w);
}

float4 __to_srgb(float4 colour) {
    float3 c = __ir_flesser(__ir_fgreater(colour.xyz, 0), 1), x = __ir_sqrt(__ir_sqrt(c)) - 1;
    return (float4)(c < 0.0031308f ? c * 12.92f : __ir_fma(1.055f * x, __srgb_encode_tail(x), 1), colour.w);
}

// Integer colours mean nothing to an sRGB image.
@ E=int,uint K=from,to
$E4 __$K_srgb($E4 colour) { return colour; }

@ E=float,int,uint
$E4 __load_$E_pixel(constant int *image, global uchar *row, int x) {
    int2 format = __read_format(image);
    $E4 stored = __decode_$E(__load_channels(format, row, x), format.y);
    int order = format.x;
    if (__is_srgb(order)) return __from_srgb(order == CLK_sBGRA ? stored.zyxw : stored);
    if (order == CLK_RGBA) return stored;
    if (order == CLK_R) return ($E4)(stored.x, 0, 0, 1);
    if (order == CLK_RG) return ($E4)(stored.xy, 0, 1);
    if (order == CLK_BGRA) return stored.zyxw;
    if (order == CLK_ARGB) return stored.yzwx;
    if (order == CLK_A) return ($E4)(0, 0, 0, stored.x);
    if (order == CLK_RA) return ($E4)(stored.x, 0, 0, stored.y);
    return order == CLK_INTENSITY ? stored.xxxx : ($E4)(stored.xxx, 1);
}

void __store_pixel(constant int *image, global uchar *row, int x, $E4 colour) {
    int2 format = __write_format(image);
    int order = format.x;
    if (__is_srgb(order)) colour = __to_srgb(colour);
    if ((order == CLK_BGRA) | (order == CLK_sBGRA)) colour = colour.zyxw;
    if ((order == CLK_ARGB) | (order == CLK_A)) colour = colour.wxyz;
    if (order == CLK_RA) colour.y = colour.w;
    __store_channels(format, row, x, __encode(colour, format.y));
}
