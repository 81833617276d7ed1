// A step of the game of life on bytes, with edges that wrap around.
// @launch 1500 1100
// @read uchar 1650000 0 2
// @write uchar 1650000
kernel void run(global const uchar *cells, global uchar *next) {
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
    int alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy) alive += cells[(y + dy + height) % height * width + (x + dx + width) % width];
    next[y * width + x] = alive == 3 || (alive == 2 && cells[y * width + x]);
}
