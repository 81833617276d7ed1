// A matrix product with tiles in local memory and a 4 by 4 block of results per work-item.
// @launch 128 128 by 8 8
// @flops 268435456
// @read float 262144 -1 1
// @read float 262144 -1 1
// @write float 262144
// @value int 512
#define SIDE 32
#define DEPTH 16
kernel void run(global const float *restrict a, global const float *restrict b, global float *restrict c, int n) {
    local float left[DEPTH][SIDE], right[DEPTH][SIDE];
    int x = get_local_id(0), y = get_local_id(1), me = y * 8 + x;
    int col = get_group_id(0) * SIDE, row = get_group_id(1) * SIDE;
    float sums[4][4] = {{0}};
    for (int start = 0; start < n; start += DEPTH) {
        for (int i = me; i < DEPTH * SIDE; i += 64) {
            left[i / SIDE][i % SIDE] = a[(start + i / SIDE) * n + row + i % SIDE];
            right[i / SIDE][i % SIDE] = b[(start + i / SIDE) * n + col + i % SIDE];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < DEPTH; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sums[i][j] += left[k][y + 8 * i] * right[k][x + 8 * j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(row + y + 8 * i) * n + col + x + 8 * j] = sums[i][j];
}
