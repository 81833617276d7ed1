// The counting step of a radix sort, in a private array with varying indices.
// @launch 16384
// @read uint 2097152 0 4e9
// @write uint 262144
// @value int 8
kernel void run(global const uint *keys, global uint *counts, int shift) {
    uint mine[16];
    for (int digit = 0; digit < 16; digit++) mine[digit] = 0;
    for (int i = 0; i < 128; i++) mine[keys[get_global_id(0) * 128 + i] >> shift & 15]++;
    for (int digit = 0; digit < 16; digit++) counts[digit * get_global_size(0) + get_global_id(0)] = mine[digit];
}
