// Modular powers with 64-bit remainders.
// @launch 32768
// @read uint 32768 2 2e9
// @read uint 32768 1 4e9
// @write uint 32768
// @value uint 4294967291
kernel void run(global const uint *bases, global const uint *exponents, global uint *out, uint modulus) {
    ulong base = bases[get_global_id(0)], result = 1;
    for (uint rest = exponents[get_global_id(0)]; rest; rest >>= 1) {
        if (rest & 1) result = result * base % modulus;
        base = base * base % modulus;
    }
    out[get_global_id(0)] = result;
}
