// A Monte Carlo count from a 64-bit shift-and-multiply generator.
// @launch 65536
// @read ulong 65536 1 1e18
// @write uint 65536
// @value int 100
uint next(ulong *state) {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state * 0x9e3779b97f4a7c15ul >> 49;
}
kernel void run(global const ulong *seeds, global uint *hits, int samples) {
    ulong state = seeds[get_global_id(0)];
    uint inside = 0;
    for (int i = 0; i < samples; i++) {
        uint x = next(&state), y = next(&state);
        if (x * x + y * y < 1u << 30) inside++;
    }
    hits[get_global_id(0)] = inside;
}
