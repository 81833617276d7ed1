// Ten independent chains of fused multiply-adds. The best result is taken as the machine's peak.
// @launch 4096 by 64
// @flops 655360000
// @write float 32768
// @value float 0.999
#define CHAINS(step) step(0) step(1) step(2) step(3) step(4) step(5) step(6) step(7) step(8) step(9)
#define DECLARE(n) float8 x##n = (float8)(0, 1, 2, 3, 4, 5, 6, 7) + (get_global_id(0) + n);
#define ADVANCE(n) x##n = fma(x##n, factor, factor);
#define ADD(n) + x##n
kernel void run(global float8 *out, float scale) {
    float8 factor = scale;
    CHAINS(DECLARE)
    for (int i = 0; i < 1000; i++) { CHAINS(ADVANCE) }
    out[get_global_id(0)] = CHAINS(ADD);
}
