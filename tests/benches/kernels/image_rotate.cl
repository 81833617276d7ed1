// Rotates an image through a linear sampler with normalised coordinates.
// @launch 800 600
// @tolerance 0.01
// @image 800 600
// @write float 1920000
constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
kernel void run(read_only image2d_t in, global float4 *out) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 at = (float2)(x / 800.0f, y / 600.0f) - 0.5f;
    out[y * 800 + x] = read_imagef(in, smooth, (float2)(0.8f * at.x - 0.6f * at.y, 0.6f * at.x + 0.8f * at.y) + 0.5f);
}
