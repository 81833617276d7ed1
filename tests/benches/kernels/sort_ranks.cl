// A sort in which each work-item counts the smaller keys of its group, and scatters its own.
// @launch 131072 by 128
// @read float 131072 0 1
// @write float 131072
kernel void run(global const float *in, global float *out) {
    local float keys[128];
    int me = get_local_id(0), rank = 0;
    float mine = keys[me] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < get_local_size(0); i++) rank += keys[i] < mine || (keys[i] == mine && i < me);
    out[get_group_id(0) * 128 + rank] = mine;
}
