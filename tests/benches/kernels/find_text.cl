// Counts a pattern's occurrences, leaving each comparison at its first mismatch.
// @launch 3000000
// @read char 3000016 97 101
// @read char 6 97 101
// @write int 1
// @value int 6
kernel void run(global const char *text, constant char *pattern, global int *count, int length) {
    size_t start = get_global_id(0);
    for (int i = 0; i < length; i++)
        if (text[start + i] != pattern[i]) return;
    atomic_inc(count);
}
