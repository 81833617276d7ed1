// One radix-4 pass of a Fourier transform on interleaved complex numbers.
// @launch 262144 by 64
// @read float 2097152 -1 1
// @write float 2097152
// @value int 64
float2 turn(float2 z, float angle) {
    float c, s = sincos(angle, &c);
    return (float2)(z.x * c - z.y * s, z.x * s + z.y * c);
}
kernel void run(global const float2 *in, global float2 *out, int span) {
    int i = get_global_id(0), quarter = get_global_size(0), k = i & (span - 1);
    float2 z[4];
    for (int n = 0; n < 4; n++) z[n] = turn(in[i + n * quarter], -M_PI_2_F * n * k / span);
    float2 sum = z[0] + z[2], difference = z[0] - z[2], odd = z[1] + z[3], twisted = (z[1] - z[3]).yx * (float2)(1, -1);
    out += 4 * (i - k) + k;
    out[0] = sum + odd;
    out[span] = difference + twisted;
    out[2 * span] = sum - odd;
    out[3 * span] = difference - twisted;
}
