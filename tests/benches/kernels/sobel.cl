// Edge strength on bytes.
// @launch 1918 1078
// @read uchar 2073600 0 256
// @write uchar 2073600
// @value int 1920
kernel void run(global const uchar *in, global uchar *out, int pitch) {
    int at = (get_global_id(1) + 1) * pitch + get_global_id(0) + 1;
    global const uchar *above = in + at - pitch, *here = in + at, *below = in + at + pitch;
    int dx = above[1] - above[-1] + 2 * (here[1] - here[-1]) + below[1] - below[-1];
    int dy = below[-1] - above[-1] + 2 * (below[0] - above[0]) + below[1] - above[1];
    out[at] = min(abs(dx) + abs(dy), 255u);
}
