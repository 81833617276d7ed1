// A convolution whose radius and weights come from the host.
// @launch 1000 750
// @flops 73500000
// @read float 760536 0 1
// @read float 49 -1 1
// @write float 750000
// @value int 7
kernel void run(global const float *in, constant float *weights, global float *out, int side) {
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), pitch = width + side - 1;
    float sum = 0;
    for (int j = 0; j < side; j++)
        for (int i = 0; i < side; i++) sum += weights[j * side + i] * in[(y + j) * pitch + x + i];
    out[y * width + x] = sum;
}
