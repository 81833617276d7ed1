// Packed three-byte pixels to planes, in fixed point.
// @launch 2073600
// @read uchar 6220800 0 256
// @write uchar 2073600
// @write uchar 2073600
kernel void run(global const uchar *rgb, global uchar *luma, global uchar *chroma) {
    int i = get_global_id(0), red = rgb[3 * i], green = rgb[3 * i + 1], blue = rgb[3 * i + 2];
    int y = (77 * red + 150 * green + 29 * blue + 128) >> 8;
    luma[i] = y;
    chroma[i] = convert_uchar_sat((blue - y) * 9 / 16 + 128);
}
