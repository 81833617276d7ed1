// A 3 by 3 median by partial sorting of a private array, with clamped coordinates.
// @launch 1024 768 by 16 16
// @read ushort 786432 0 65536
// @write ushort 786432
kernel void run(global const ushort *in, global ushort *out) {
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
    ushort window[9];
    for (int i = 0; i < 9; i++)
        window[i] = in[clamp(y + i / 3 - 1, 0, height - 1) * width + clamp(x + i % 3 - 1, 0, width - 1)];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++)
            if (window[j] < window[i]) {
                ushort smaller = window[j];
                window[j] = window[i];
                window[i] = smaller;
            }
    out[y * width + x] = window[4];
}
