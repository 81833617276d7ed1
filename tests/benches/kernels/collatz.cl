// Lengths of Collatz sequences: 64-bit values and very uneven trip counts.
// @launch 60000
// @write ushort 60000
kernel void run(global ushort *lengths) {
    ushort steps = 0;
    for (long n = get_global_id(0) + 1; n != 1; steps++) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    lengths[get_global_id(0)] = steps;
}
