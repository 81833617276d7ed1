// Between pixels and colours. The commonest formats are converted here, under branches that all work-items
// take alike; the host converts the rest. A format is written 0xOOTT, from the low bytes of its
// cl_channel_order (B0 is R, B2 RG, B5 RGBA, B6 BGRA, B9 luminance) and its cl_channel_type (D2 is
// UNORM_INT8, D9 SIGNED_INT32, DA UNSIGNED_INT8, DC UNSIGNED_INT32, DE FLOAT).

@
int __format(constant int *image) { return (image[9] & 255) << 8 | (image[10] & 255); }
int __is_opaque(constant int *image) { return (image[9] == 0x10B0) | (image[9] == 0x10B2) | (image[9] == 0x10B9); }

int4 __unpack_bytes(int word) { return (int4)(word & 255, word >> 8 & 255, word >> 16 & 255, (uint)word >> 24); }
uint __pack_bytes(uint4 bytes) { return bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24; }

float4 __load_float_pixel(constant int *image, global uchar *row, int x) {
    int format = __format(image), bytes;
    if (format == 0xB5DE) return __ir_load(float4, (global float *)((global float4 *)row + x));
    if (format == 0xB0DE) return (float4)(((global float *)row)[x], 0, 0, 1);
    if ((format == 0xB5D2) | (format == 0xB6D2)) bytes = ((global int *)row)[x];
    else if (format == 0xB0D2) bytes = row[x] | 0xff000000;
    else if (__builtin_expect(format == 0xB2D2, 1)) bytes = ((global ushort *)row)[x] | 0xff000000;
    else return as_float4(__load_on_host(image, row, x));
    float4 colour = __ir_convert(float4, __unpack_bytes(bytes)) * (1 / 255.0f);
    return format == 0xB6D2 ? colour.zyxw : colour;
}

uint4 __load_uint_pixel(constant int *image, global uchar *row, int x) {
    int format = __format(image);
    if (format == 0xB5DA) return as_uint4(__unpack_bytes(((global int *)row)[x]));
    if (format == 0xB0DA) return (uint4)(row[x], 0, 0, 1);
    return as_uint4(__load_int_pixel(image, row, x));
}

int4 __load_int_pixel(constant int *image, global uchar *row, int x) {
    int format = __format(image);
    if ((format == 0xB5D9) | (format == 0xB5DC)) return __ir_load(int4, (global int *)((global int4 *)row + x));
    if (__builtin_expect((format == 0xB0D9) | (format == 0xB0DC), 1)) return (int4)(((global int *)row)[x], 0, 0, 1);
    return __load_on_host(image, row, x);
}

int4 __load_on_host(constant int *image, global uchar *row, int x) {
    ulong low = __host_load_pixel((ulong)image, (ulong)row, (ulong)x, 0ul);
    ulong high = __host_load_pixel((ulong)image, (ulong)row, (ulong)x, 2ul);
    return (int4)((int)low, (int)(low >> 32), (int)high, (int)(high >> 32));
}

void __store_pixel(constant int *image, global uchar *row, int x, float4 colour) {
    int format = __format(image);
    if (format == 0xB5DE) __ir_store((global float *)((global float4 *)row + x), colour);
    else if (format == 0xB0DE) ((global float *)row)[x] = colour.x;
    else if (format == 0xB0D2) row[x] = __to_unorm8(colour.x);
    else if (format == 0xB2D2) ((global ushort *)row)[x] = __to_unorm8(colour.x) | __to_unorm8(colour.y) << 8;
    else if (__builtin_expect((format == 0xB5D2) | (format == 0xB6D2), 1)) {
        ((global uint *)row)[x] = __pack_bytes(__to_unorm8(format == 0xB6D2 ? colour.zyxw : colour));
    } else __store_on_host(image, row, x, as_uint4(colour));
}

void __store_pixel(constant int *image, global uchar *row, int x, uint4 colour) {
    int format = __format(image);
    if (format == 0xB5DA) ((global uint *)row)[x] = __pack_bytes(__ir_umin(colour, 255));
    else if (format == 0xB0DA) row[x] = __ir_umin(colour.x, 255);
    else __store_pixel(image, row, x, as_int4(colour));
}

void __store_pixel(constant int *image, global uchar *row, int x, int4 colour) {
    int format = __format(image);
    if ((format == 0xB5D9) | (format == 0xB5DC)) __ir_store((global int *)((global int4 *)row + x), colour);
    else if (__builtin_expect((format == 0xB0D9) | (format == 0xB0DC), 1)) ((global int *)row)[x] = colour.x;
    else __store_on_host(image, row, x, as_uint4(colour));
}

void __store_on_host(constant int *image, global uchar *row, int x, uint4 colour) {
    __host_store_pixel((ulong)image, (ulong)row, (ulong)x, upsample(colour.y, colour.x), upsample(colour.w, colour.z));
}

@ N=-,4
uint$N __to_unorm8(float$N x) {
    return as_uint$N(__ir_convert(int$N, __ir_rint(__ir_flesser(__ir_fgreater(x, 0), 1) * 255)));
}
