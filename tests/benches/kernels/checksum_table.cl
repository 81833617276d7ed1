// A table-driven checksum of each work-item's own bytes.
// @launch 16384
// @read uchar 4194304 0 256
// @read uint 256 0 4e9
// @write uint 16384
// @value int 256
kernel void run(global const uchar *data, constant uint *table, global uint *out, int length) {
    global const uchar *at = data + get_global_id(0) * length, *end = at + length;
    uint sum = ~0u;
    while (at != end) sum = table[(sum ^ *at++) & 255] ^ sum >> 8;
    out[get_global_id(0)] = ~sum;
}
