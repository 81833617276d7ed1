// Sums of absolute differences on uchar16 rows, as in motion search.
// @launch 120 66
// @read uchar 2150000 0 256
// @read uchar 2150000 0 256
// @write uint 7920
// @value int 1936
kernel void run(global const uchar *now, global const uchar *before, global uint *best, int pitch) {
    int corner = 16 * (get_global_id(1) * pitch + get_global_id(0));
    uint least = UINT_MAX;
    for (int shift = 0; shift < 16; shift++) {
        ushort16 sums = 0;
        for (int row = 0; row < 16; row++) {
            int at = corner + row * pitch;
            sums += convert_ushort16(abs_diff(vload16(0, now + at), vload16(0, before + at + shift)));
        }
        ushort4 four = sums.lo.lo + sums.lo.hi + sums.hi.lo + sums.hi.hi;
        least = min(least, (uint)(four.x + four.y + four.z + four.w));
    }
    best[get_global_id(1) * get_global_size(0) + get_global_id(0)] = least;
}
