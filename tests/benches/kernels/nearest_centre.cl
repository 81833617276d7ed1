// The assignment step of k-means, on points stored feature by feature.
// @launch 50000
// @flops 57600000
// @read float 800000 0 1
// @read float 384 0 1
// @write float 50000
// @value int 24
// @value int 16
kernel void run(global const float *points, global const float *centres, global float *out, int count, int features) {
    int point = get_global_id(0), total = get_global_size(0);
    float best = FLT_MAX;
    for (int centre = 0; centre < count; centre++) {
        float distance = 0;
        for (int f = 0; f < features; f++) {
            float step = points[f * total + point] - centres[centre * features + f];
            distance += step * step;
        }
        if (distance < best) best = distance;
    }
    out[point] = best;
}
