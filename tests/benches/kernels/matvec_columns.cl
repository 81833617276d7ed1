// A product with a transposed matrix: each work-item walks down a column.
// @launch 2003
// @flops 8024018
// @read float 4012009 -1 1
// @read float 2003 -1 1
// @write float 2003
// @value int 2003
kernel void run(global const float *matrix, global const float *x, global float *y, int n) {
    int col = get_global_id(0);
    float sum = 0;
    for (int row = 0; row < n; row++) sum += matrix[row * n + col] * x[row];
    y[col] = sum;
}
