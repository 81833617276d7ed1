// From coordinates to pixels. A sampler is usually a constant, and then only one path through here remains.
// No coordinates reach memory outside the image: unless the sampler clamps or wraps them, a read there
// gives the border colour, and a write there does nothing.

@
uint __addressing(uint sampler) { return sampler & (CLK_ADDRESS_REPEAT | CLK_ADDRESS_MIRRORED_REPEAT); }

int __layer(constant int *image, int at) { return __ir_smin(__ir_smax(at, 0), image[8] - 1); }
int __layer(constant int *image, float at) { return __layer(image, __to_index(__ir_rint(at))); }

// Bytes from the first pixel to the row of a pixel.
ulong __row_offset(constant int *image, int at) { return 0; }
ulong __row_offset(constant int *image, int2 at) { return (long)at.y * ((constant ulong *)image)[1]; }
ulong __row_offset(constant int *image, int3 at) { return __row_offset(image, at.xy) + __slice_offset(image, at.z); }
ulong __slice_offset(constant int *image, int slice) { return (long)slice * ((constant ulong *)image)[2]; }

int __column(int at) { return at; }
int __column(int2 at) { return at.x; }
int __column(int3 at) { return at.x; }

@ E=float,int,uint N=-,2,3
int$N __to_index(float$N whole) { return __ir_convert(int$N, __ir_flesser(__ir_fgreater(whole, -2), 0x1p30f)); }

int __is_inside(constant int *image, int$N at) { return $[&((uint)at$. < (uint)image[6 + $#])]; }

void __write(constant int *image, int$N at, $E4 colour) {
    if (__is_inside(image, at)) {
        __store_pixel(image, (global uchar *)*(constant ulong *)image + __row_offset(image, at), __column(at), colour);
    }
}

$E4 __sample_$E(constant int *image, uint sampler, int layer, int$N at) {
    uint addressing = __addressing(sampler);
    int$N size = __ir_load(int$N, image + 6);
    int clamps = (addressing == CLK_ADDRESS_CLAMP_TO_EDGE) | (addressing == CLK_ADDRESS_MIRRORED_REPEAT);
    if (addressing == CLK_ADDRESS_REPEAT) at = at < 0 ? at + size : at >= size ? at - size : at;
    // Axis by axis, which is the form in which the vectoriser sees that neighbours stay consecutive.
    if (clamps) at = (int$N)($[,__ir_smin(__ir_smax(at$., 0), size$. - 1)]);
    if (!(clamps | __is_inside(image, at))) return ($E4)(0, 0, 0, __is_opaque(image));
    global uchar *plane = (global uchar *)*(constant ulong *)image + __slice_offset(image, layer);
    return __load_$E_pixel(image, plane + __row_offset(image, at), __column(at));
}

// Coordinates in pixels, brought into the first repetition of the image.
float$N __unnormalise(constant int *image, uint sampler, float$N at) {
    if (__addressing(sampler) == CLK_ADDRESS_REPEAT) at -= __ir_floor(at);
    if (__addressing(sampler) == CLK_ADDRESS_MIRRORED_REPEAT) at = __ir_fabs(at - 2 * __ir_rint(0.5f * at));
    if (sampler & CLK_NORMALIZED_COORDS_TRUE) at *= __ir_convert(float$N, __ir_load(int$N, image + 6));
    return at;
}

float4 __sample_float(constant int *image, uint sampler, int layer, float$N at) {
    at = __unnormalise(image, sampler, at);
    if (!(sampler & CLK_FILTER_LINEAR)) return __sample_float(image, sampler, layer, __to_index(__ir_floor(at)));
    float$N below = __ir_floor(at - 0.5f), part = at - 0.5f - below;
    int$N first = __to_index(below);
    float4 sum = 0;
    for (int corner = 0; corner < 1 << $L; corner++) {
        int$N step = (int$N)($[,corner >> $# & 1]);
        float$N weights = step != 0 ? part : 1 - part;
        sum = __ir_fma(__sample_float(image, sampler, layer, first + step), $[*weights$.], sum);
    }
    return sum;
}

@ E=int,uint N=-,2,3
$E4 __sample_$E(constant int *image, uint sampler, int layer, float$N at) {
    return __sample_$E(image, sampler, layer, __to_index(__ir_floor(__unnormalise(image, sampler, at))));
}

// Half colours are converted and filtered as floats.
@ C=int,float N=-,2,3
half4 __sample_half(constant int *image, uint sampler, int layer, $C$N at) {
    return __narrow(__sample_float(image, sampler, layer, at));
}

void __write(constant int *image, int$N at, half4 colour) { __write(image, at, __widen(colour)); }
