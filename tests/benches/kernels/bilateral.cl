// An edge-preserving blur, with an exponential per tap.
// @launch 500 400
// @read float 203616 0 1
// @write float 200000
kernel void run(global const float *in, global float *out) {
    int x = get_global_id(0) + 2, y = get_global_id(1) + 2;
    float centre = in[y * 504 + x], sum = 0, total = 0;
    for (int j = y - 2; j <= y + 2; j++)
        for (int i = x - 2; i <= x + 2; i++) {
            float value = in[j * 504 + i], step = value - centre;
            float weight = exp(-8 * step * step - 0.2f * ((i - x) * (i - x) + (j - y) * (j - y)));
            sum += weight * value;
            total += weight;
        }
    out[(y - 2) * 500 + x - 2] = sum / total;
}
