// An inclusive scan that doubles its distance at each step.
// @launch 1048576 by 256
// @read int 1048576 -100 100
// @write int 1048576
kernel void run(global const int *in, global int *out) {
    local int sums[256];
    int me = get_local_id(0);
    sums[me] = in[get_global_id(0)];
    for (int distance = 1; distance < 256; distance *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int earlier = me >= distance ? sums[me - distance] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[me] += earlier;
    }
    out[get_global_id(0)] = sums[me];
}
