// A sparse product in compressed rows of 0 to 23 entries.
// @launch 100003
// @ascending int 100004 0 24
// @read int 2400100 0 100003
// @read float 2400100 -1 1
// @read float 100003 -1 1
// @write float 100003
kernel void run(global const int *starts, global const int *columns, global const float *values,
                global const float *x, global float *y) {
    int row = get_global_id(0);
    float sum = 0;
    for (int at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * x[columns[at]];
    y[row] = sum;
}
