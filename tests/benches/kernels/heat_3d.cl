// A seven-point stencil in three dimensions, at an odd size.
// @launch 125 125 125
// @flops 15625000
// @read float 2048383 0 1
// @write float 2048383
// @value int 127
#define AT(x, y, z) (((z) * n + (y)) * n + (x))
kernel void run(global const float *in, global float *out, int n) {
    int x = get_global_id(0) + 1, y = get_global_id(1) + 1, z = get_global_id(2) + 1;
    float around = in[AT(x - 1, y, z)] + in[AT(x + 1, y, z)] + in[AT(x, y - 1, z)] + in[AT(x, y + 1, z)]
                 + in[AT(x, y, z - 1)] + in[AT(x, y, z + 1)];
    out[AT(x, y, z)] = 0.4f * in[AT(x, y, z)] + 0.1f * around;
}
