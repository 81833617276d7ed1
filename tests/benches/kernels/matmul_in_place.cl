// A matrix product that accumulates in global memory, at an odd size.
// @launch 381 381
// @flops 110612682
// @read float 145161 -1 1
// @read float 145161 -1 1
// @write float 145161
// @value int 381
kernel void run(global float *a, global float *b, global float *c, int n) {
    int j = get_global_id(0), i = get_global_id(1);
    if (i >= n || j >= n) return;
    c[i * n + j] = 0;
    for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
