// A bitonic sort of each work-group's keys.
// @launch 262144 by 256
// @read uint 262144 0 4e9
// @write uint 262144
// @local 1024
kernel void run(global const uint *in, global uint *out, local uint *keys) {
    uint me = get_local_id(0);
    keys[me] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint run = 2; run <= get_local_size(0); run *= 2)
        for (uint gap = run / 2; gap > 0; gap /= 2) {
            uint other = me ^ gap;
            if (other > me) {
                uint low = keys[me], high = keys[other];
                if ((low > high) == !(me & run)) keys[me] = high, keys[other] = low;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    out[get_global_id(0)] = keys[me];
}
