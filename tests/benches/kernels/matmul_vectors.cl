// A hand-vectorised matrix product: four rows of float8 per work-item.
// @launch 64 128
// @flops 268435456
// @read float 262144 -1 1
// @read float 262144 -1 1
// @write float 262144
// @value int 512
kernel void run(global const float *a, global const float8 *b, global float8 *c, int n) {
    int col = get_global_id(0), row = 4 * get_global_id(1), across = n / 8;
    float8 sums[4] = {0, 0, 0, 0};
    for (int k = 0; k < n; k++) {
        float8 strip = b[k * across + col];
        for (int i = 0; i < 4; i++) sums[i] = mad(a[(row + i) * n + k], strip, sums[i]);
    }
    for (int i = 0; i < 4; i++) c[(row + i) * across + col] = sums[i];
}
