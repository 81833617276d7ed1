// A grid-stride dot product that ends in a tree reduction.
// @launch 8192 by 128
// @flops 4000000
// @read float 2000000 0 1
// @read float 2000000 0 1
// @write float 64
// @local 512
// @value int 2000000
kernel void run(global const float *a, global const float *b, global float *out, local float *sums, int n) {
    int me = get_local_id(0);
    float sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += a[i] * b[i];
    sums[me] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int width = get_local_size(0) / 2; width > 0; width /= 2) {
        if (me < width) sums[me] += sums[me + width];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (me == 0) out[get_group_id(0)] = sums[0];
}
