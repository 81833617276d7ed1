// A fourth-order stencil in double precision, with a guard on a rounded-up range.
// @launch 1024 1000 by 64 4
// @flops 15000000
// @read double 1000000 0 1
// @read double 1000000 0 1
// @write double 1000000
// @value int 1000
constant double weights[3] = {-2.5, 4.0 / 3, -1.0 / 12};
kernel void run(global const double *now, global const double *before, global double *next, int n) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x >= 2 && x < n - 2 && y >= 2 && y < n - 2) {
        double curve = 2 * weights[0] * now[i];
        for (int d = 1; d <= 2; d++) curve += weights[d] * (now[i - d] + now[i + d] + now[i - d * n] + now[i + d * n]);
        next[i] = 2 * now[i] - before[i] + 0.2 * curve;
    }
}
