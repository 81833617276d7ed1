// A triad on arrays larger than the caches. The best result is taken as the machine's bandwidth.
// @launch 8388608
// @flops 16777216
// @read float 8388608 -1 1
// @read float 8388608 -1 1
// @write float 8388608
kernel void run(global const float *a, global const float *b, global float *out) {
    size_t i = get_global_id(0);
    out[i] = a[i] + 3 * b[i];
}
