// Box and Muller's transform in double precision.
// @launch 262144
// @read double 524288 0.001 1
// @write double 524288
kernel void run(global const double2 *uniform, global double2 *out) {
    double2 pair = uniform[get_global_id(0)];
    double radius = sqrt(-2 * log(pair.x)), angle = 2 * M_PI * pair.y;
    out[get_global_id(0)] = radius * (double2)(cos(angle), sin(angle));
}
