// An exclusive scan that sweeps up and down a tree, with strided local memory.
// @launch 524288 by 128
// @read uint 1048576 0 100
// @write uint 1048576
// @local 1024
kernel void run(global const uint *in, global uint *out, local uint *tree) {
    uint me = get_local_id(0), count = 2 * get_local_size(0), stride = 1;
    tree[2 * me] = in[2 * get_global_id(0)];
    tree[2 * me + 1] = in[2 * get_global_id(0) + 1];
    for (uint pairs = count / 2; pairs > 0; pairs /= 2, stride *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < pairs) tree[stride * (2 * me + 2) - 1] += tree[stride * (2 * me + 1) - 1];
    }
    if (me == 0) tree[count - 1] = 0;
    for (uint pairs = 1; pairs < count; pairs *= 2) {
        stride /= 2;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < pairs) {
            uint left = stride * (2 * me + 1) - 1, right = left + stride, carried = tree[left];
            tree[left] = tree[right];
            tree[right] += carried;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[2 * get_global_id(0)] = tree[2 * me];
    out[2 * get_global_id(0) + 1] = tree[2 * me + 1];
}
