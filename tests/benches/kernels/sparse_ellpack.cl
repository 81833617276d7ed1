// A sparse product in ELLPACK layout, with padding entries to skip.
// @launch 131072 by 128
// @read int 2097152 -20000 131072
// @read float 2097152 -1 1
// @read float 131072 -1 1
// @write float 131072
// @value int 16
kernel void run(global const int *columns, global const float *values, global const float *x, global float *y,
                int entries) {
    int row = get_global_id(0), rows = get_global_size(0);
    float sum = 0;
    for (int k = 0; k < entries; k++) {
        int column = columns[k * rows + row];
        if (column >= 0) sum += values[k * rows + row] * x[column];
    }
    y[row] = sum;
}
