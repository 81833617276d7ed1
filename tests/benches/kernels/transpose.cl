// A transposition through a padded tile in local memory.
// @launch 1536 1536 by 16 16
// @read float 2359296 -1 1
// @write float 2359296
kernel void run(global const float *in, global float *out) {
    local float tile[16][17];
    size_t x = get_local_id(0), y = get_local_id(1), n = get_global_size(0);
    tile[y][x] = in[get_global_id(1) * n + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * 16 + y) * n + get_group_id(1) * 16 + x] = tile[x][y];
}
