// Products of rows with rows in double precision, in the upper triangle only.
// @launch 320 320 by 32 4
// @flops 32768000
// @read double 102400 -1 1
// @write double 102400
// @value uint 320
kernel void run(global const double *rows, global double *out, uint n) {
    uint j = get_global_id(0), i = get_global_id(1);
    if (j < i) return;
    double sum = 0;
    for (uint k = 0; k < n; k++) sum += rows[i * n + k] * rows[j * n + k];
    out[i * n + j] = sum;
}
