// A cross-shaped filter that reads an image through a nearest sampler.
// @launch 1024 768
// @image 1024 768
// @write float 3145728
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
kernel void run(read_only image2d_t in, global float4 *out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 around = read_imagef(in, nearest, at + (int2)(1, 0)) + read_imagef(in, nearest, at - (int2)(1, 0))
                  + read_imagef(in, nearest, at + (int2)(0, 1)) + read_imagef(in, nearest, at - (int2)(0, 1));
    out[at.y * get_image_width(in) + at.x] = clamp(5 * read_imagef(in, nearest, at) - around, 0.0f, 1.0f);
}
